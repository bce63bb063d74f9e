//! A small file system that a test can fill or make read-only. It needs Linux's user namespaces.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::{Launch, write_program};

const BYTES: u64 = 96 << 20;
const PAGE_BYTES: u64 = 4096;

pub struct Disk {
    /// A shell in the only namespace that has the disk.
    shell: Child,
    folder: TempDir,
}

impl Disk {
    pub fn new() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let shell = Command::new("unshare")
            .args(["--map-root-user", "--mount", "sh"])
            .env("DISK", folder.path().join("disco de año"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut disk = Self { shell, folder };
        disk.run(&format!(
            r#"mkdir "$DISK" && mount -t tmpfs -o size={BYTES} none "$DISK""#
        ))
        .context("cannot mount a disk; allow user namespaces on this machine")?;
        Ok(disk)
    }

    /// Where an attached server finds the disk.
    pub fn path(&self) -> PathBuf {
        self.folder.path().join("disco de año")
    }

    /// Where the test finds a file on it.
    pub fn file(&self, name: impl AsRef<Path>) -> PathBuf {
        PathBuf::from(format!(
            "/proc/{}/root{}",
            self.shell.id(),
            self.path().display()
        ))
        .join(name)
    }

    pub fn attach(&self, mut launch: Launch) -> Result<Launch> {
        let wrapper = self.folder.path().join("server");
        let enter = format!(
            "exec nsenter --target {} --user --mount --preserve-credentials",
            self.shell.id()
        );
        write_program(&wrapper, &format!(r#"{enter} "$SERVER" "$@""#))?;
        let server = std::mem::replace(&mut launch.program, wrapper);
        Ok(launch.env("SERVER", server))
    }

    /// Fills the disk, but for so many pages of 4 KiB.
    pub fn fill(&self, free_pages: u64) -> Result<()> {
        let mut filler = fs::File::create(self.file("filler"))?;
        while filler.write_all(&[0; 1 << 16]).is_ok() {}
        let bytes = filler.metadata()?.len();
        Ok(filler.set_len(bytes.saturating_sub(free_pages * PAGE_BYTES))?)
    }

    pub fn empty(&self) -> Result<()> {
        Ok(fs::remove_file(self.file("filler"))?)
    }

    pub fn make_read_only(&mut self) -> Result<()> {
        self.run(r#"mount -o remount,bind,ro "$DISK""#)
    }

    fn run(&mut self, script: &str) -> Result<()> {
        writeln!(
            self.shell.stdin.as_mut().context("no shell")?,
            "{script}; echo $?"
        )?;
        let mut status = String::new();
        BufReader::new(self.shell.stdout.as_mut().context("no shell")?).read_line(&mut status)?;
        ensure!(status.trim() == "0", "this failed: {script}");
        Ok(())
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        // `wait` closes the shell's input first.
        let _ = self.shell.wait();
    }
}
