//! Small things that tests of several servers need.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

/// Far more than anything takes on a loaded machine.
const PATIENCE: Duration = Duration::from_secs(300);

/// Waits until `holds`, and fails the test if that never comes.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "it never came true");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Writes an executable shell script.
#[cfg(unix)]
pub fn write_program(path: &Path, script: &str) -> Result<()> {
    fs::write(path, format!("#!/bin/sh\n{script}\n"))?;
    let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    Ok(fs::set_permissions(path, executable)?)
}

pub fn copy_folder(source: &Path, target: &Path) -> Result<()> {
    fs::create_dir_all(target)?;
    for entry in fs::read_dir(source)? {
        let entry = entry?;
        let copy = target.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            copy_folder(&entry.path(), &copy)?;
        } else {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}

/// Unpacks a `.tar.gz` file into an existing folder.
pub fn unpack(archive: &Path, folder: &Path) -> Result<()> {
    let mut tar = Command::new("tar");
    tar.args(["--no-same-owner", "-xzf"])
        .arg(archive)
        .arg("-C")
        .arg(folder);
    ensure!(
        tar.status()?.success(),
        "cannot unpack `{}`",
        archive.display()
    );
    Ok(())
}

/// The same text as editors, Windows and PowerShell save it.
pub fn as_editors_save(text: &str) -> [Vec<u8>; 7] {
    let windows = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{windows}");
    [
        format!("\u{feff}{text}").into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.into(),
        text.replace('\n', " \t\n").into(),
        format!("{text}\n \n").into(),
        text.trim_end().into(),
    ]
}

/// What a command prints. If it fails, the error holds its messages.
pub fn output_of(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(output.stdout)
}
