//! What depends on the platform: the host's name, and starting a process that outlives its parent.

use std::io::{Read, Write};
use std::process::{Command, Stdio};

/// `@` and this machine's name, reduced to characters that are safe in a file name.
pub fn host_name() -> String {
    let name = sysinfo::System::host_name().unwrap_or_default();
    let is_plain = |character: &char| character.is_ascii_alphanumeric() || *character == '-';
    std::iter::once('@')
        .chain(name.chars().filter(is_plain))
        .collect()
}

/// Starts a process that outlives this one. Returns once it has called [`report_start`] or died.
pub(crate) fn start_detached(mut command: Command) -> std::io::Result<()> {
    detach(&mut command);
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    if let Some(mut ready) = child.stdout.take() {
        let _ = ready.read_exact(&mut [0]);
    }
    // Waiting keeps an ended child from staying a zombie.
    std::thread::spawn(move || child.wait());
    Ok(())
}

/// Lets the parent's [`start_detached`] return. An error is ignored, since the parent may be gone.
pub(crate) fn report_start() {
    let _ = std::io::stdout().write_all(b"\n");
}

/// Gives the child its own process group, because clients end a server by signalling its group.
#[cfg(unix)]
pub(crate) fn detach(command: &mut Command) {
    std::os::unix::process::CommandExt::process_group(command, 0);
}

/// Gives the child a hidden console of its own, so that closing the client's does not end it.
#[cfg(windows)]
pub(crate) fn detach(command: &mut Command) {
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x0000_0200;
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    std::os::windows::process::CommandExt::creation_flags(
        command,
        CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW,
    );
}
