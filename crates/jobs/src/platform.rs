//! The one thing that differs between platforms: starting a process that outlives its parent.

use std::process::Command;

/// Puts the child in a group of its own, because clients end a server by signalling its group.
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
