//! One run of the engine, which can be watched and ended early.

use std::process::Child;

use anyhow::{Context, Result, ensure};
use simgate_jail::JailedPath;
use simgate_text::last_lines;

use super::Engine;

const INPUT_FILE: &str = "model.xml";
const OUTPUT_FILE: &str = "output.log";
/// The engine stops when a file of this name appears in its folder.
const ABORT_FILE: &str = "ABORT";
const MAX_LOG_BYTES: u64 = 64 << 20;

/// A started engine, which is killed if this is dropped while it runs.
pub(super) struct Process {
    child: Child,
    folder: JailedPath,
}

impl Process {
    /// Starts the engine in `folder`, where it writes all its output.
    pub(super) fn start(
        engine: &Engine,
        folder: &JailedPath,
        xml: &str,
        threads: usize,
    ) -> Result<Self> {
        folder.child(INPUT_FILE)?.write(xml)?;
        let output = folder.child(OUTPUT_FILE)?.append()?;
        let child = simgate_jobs::command(&engine.program)
            .args([INPUT_FILE, &format!("--numThreads={}", threads.max(1))])
            .current_dir(folder.absolute())
            .stderr(output.try_clone()?)
            .stdout(output)
            .spawn()
            .with_context(|| format!("cannot start `{}`", engine.program.display()))?;
        Ok(Self {
            child,
            folder: folder.clone(),
        })
    }

    /// The engine's output so far.
    pub(super) fn log(&self) -> Result<String> {
        read_log(&self.folder)
    }

    pub(super) fn has_ended(&mut self) -> Result<bool> {
        Ok(self.child.try_wait()?.is_some())
    }

    /// Asks the engine to close its files after the current time step, and waits for it.
    pub(super) fn finish(&mut self) -> Result<()> {
        self.folder.child(ABORT_FILE)?.append()?;
        let status = self.child.wait()?;
        ensure!(
            status.success(),
            "openEMS ended with {status}, and {}; if it was killed, use a smaller mesh",
            last_lines(&self.log()?)
        );
        Ok(())
    }
}

/// The output of the engine that was started in `folder`.
pub(super) fn read_log(folder: &JailedPath) -> Result<String> {
    folder.child(OUTPUT_FILE)?.read_text(MAX_LOG_BYTES)
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
