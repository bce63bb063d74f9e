//! Background work that outlives the server.
//!
//! A job is a folder and two processes of the server's own binary. The supervisor waits for free
//! cores, watches the clock and the cancel request, and records the end. The worker computes.
//! Each stops the whole process tree when the other dies, so no engine is left running unowned.

mod bounded;
mod environment;
mod job;
mod platform;
mod queue;
mod store;
mod supervisor;
mod tree;
mod worker;

use std::io::Read;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use simgate_jail::JailedPath;

pub use bounded::BoundedChild;
pub use environment::{command, cores};
pub use job::Job;
pub use store::{JobState, JobStatus};
pub use supervisor::supervise;
pub use worker::{Worker, work};

use store::{Request, Store};

/// The subcommand under which the binary must call [`supervise`].
pub const SUPERVISE_SUBCOMMAND: &str = "supervise-job";
/// The subcommand under which the binary must call [`work`].
pub const WORK_SUBCOMMAND: &str = "work-job";

/// The jobs of one workspace.
#[derive(Clone, Debug)]
pub struct Jobs {
    folder: JailedPath,
    /// Looked up at the start: once an upgrade has replaced the file, Linux no longer gives its path.
    program: PathBuf,
}

/// What a job may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    time: Duration,
    cores: Option<usize>,
}

impl Limits {
    /// All cores, for at most `time` from when the job leaves the queue.
    pub fn time(time: Duration) -> Self {
        Self { time, cores: None }
    }

    /// At most `cores`, so that other jobs can run beside this one.
    #[must_use]
    pub fn with_cores(self, cores: usize) -> Self {
        Self {
            cores: Some(cores),
            ..self
        }
    }
}

impl Jobs {
    /// Keeps jobs in `folder`, which nothing else may use.
    pub fn new(folder: JailedPath) -> Result<Self> {
        Ok(Self {
            folder,
            program: std::env::current_exe().context("cannot find the server's own program")?,
        })
    }

    /// Queues `task` under `id`. A job with that id that has ended is replaced.
    pub fn submit(&self, id: &str, task: &impl Serialize, limits: Limits) -> Result<Job> {
        let store = Store::new(self.folder.child(id)?);
        let _submitting = store.file(store::SUBMIT_LOCK)?.lock()?;
        ensure!(
            !store.file(store::ALIVE_LOCK)?.is_locked()?,
            "`{id}` is still running; wait for it or cancel it"
        );
        let all_cores = cores()?;
        let cores = limits
            .cores
            .map_or(all_cores, |cores| cores.clamp(1, all_cores));
        store.reset(&Request::new(
            serde_json::to_value(task)?,
            limits.time,
            cores,
        ))?;

        let mut command = store.own_process(&self.program, SUPERVISE_SUBCOMMAND)?;
        platform::detach(&mut command);
        let mut supervisor = command
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start the job's process")?;
        // The supervisor writes a byte once it holds its lock. If it dies first, the job reads as failed.
        if let Some(mut ready) = supervisor.stdout.take() {
            let _ = ready.read_exact(&mut [0]);
        }
        // Waiting keeps an ended supervisor from staying a zombie.
        std::thread::spawn(move || supervisor.wait());
        Ok(Job::new(store))
    }

    /// The job with this id, whichever server submitted it.
    pub fn find(&self, id: &str) -> Result<Option<Job>> {
        let store = Store::new(self.folder.child(id)?);
        Ok(store.exists().then(|| Job::new(store)))
    }

    /// Every job, by id.
    pub fn list(&self) -> Result<Vec<Job>> {
        let stores = self
            .folder
            .list()?
            .into_iter()
            .map(|entry| Store::new(entry.path));
        Ok(stores.filter(Store::exists).map(Job::new).collect())
    }
}
