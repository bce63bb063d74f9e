//! Cleans up after a job whose supervisor and worker are killed together, as by `pkill`.

use std::path::Path;
use std::process::{Child, Stdio};

use anyhow::Result;

use crate::store::{self, Store};
use crate::{environment, invocation, platform};

/// The shell waits for the end of its input, a pipe that closes when the supervisor dies. It takes
/// the program and the job from variables, so that no search for the server's name finds it.
const SCRIPT: &str =
    r#"trap '' HUP INT TERM; read _; exec "$PROGRAM" "$COMMAND" -- "$ROOT" "$JOB""#;

/// A waiting shell, which is stopped when this is dropped.
pub(crate) struct Watchdog(Child);

impl Watchdog {
    /// Returns `None` where there is no shell, as on Windows.
    pub(crate) fn start(program: &Path, store: &Store) -> Option<Self> {
        let mut shell = environment::own_command("/bin/sh");
        shell
            .args(["-c", SCRIPT])
            .env("PROGRAM", program)
            .env("COMMAND", invocation::CLEAN_UP)
            .env("ROOT", store.folder.root_folder())
            .env("JOB", store.folder.relative())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        platform::detach(&mut shell);
        shell.spawn().ok().map(Self)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// What the watchdog runs. A job that has been started again in the meantime is left alone.
pub(crate) fn clean_up(store: &Store) -> Result<()> {
    // Taking the lock would make the folder of a job that has been deleted.
    let _submitting = (store.exists())
        .then(|| store.file(store::SUBMIT_LOCK)?.lock())
        .transpose()?;
    if !store.file(store::ALIVE_LOCK)?.is_locked()? {
        crate::tree::end_job(store);
    }
    Ok(())
}
