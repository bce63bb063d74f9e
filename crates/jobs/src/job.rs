//! A submitted job, as any server sees it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;

use crate::store::{self, JobState, JobStatus, Outcome, Progress, Store};
use crate::tree;

const CANCEL_POLL: Duration = Duration::from_millis(20);
const CANCEL_PATIENCE: Duration = Duration::from_secs(20);

/// A handle on a job's folder. Dropping it does not affect the job.
#[derive(Clone, Debug)]
pub struct Job {
    store: Store,
}

impl Job {
    pub(crate) fn new(store: Store) -> Self {
        Self { store }
    }

    pub fn id(&self) -> &str {
        self.store.folder.name()
    }

    /// The task that was submitted.
    pub fn task<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_value(self.store.request()?.task).context("cannot read the job's task")
    }

    /// Where the job stands now. A job whose processes are gone reads as failed.
    pub fn status(&self) -> Result<JobStatus> {
        let mut status: JobStatus = self.store.read(store::STATUS)?;
        if !status.state.has_ended() && !self.store.file(store::ALIVE_LOCK)?.is_locked()? {
            status = self.settle()?;
        }
        let progress: Progress = self.store.read(store::PROGRESS).unwrap_or_default();
        (status.progress, status.message) = match status.state {
            JobState::Queued => (0.0, "waiting for free cores".to_owned()),
            JobState::Finished => (1.0, "finished".to_owned()),
            _ => (progress.fraction, progress.message),
        };
        Ok(status)
    }

    /// What a finished job returned; for any other job, an error with the cause.
    pub fn result<T: DeserializeOwned>(&self) -> Result<T> {
        let status = self.status()?;
        if let Some(error) = status.error {
            bail!(error);
        }
        ensure!(
            status.state.has_ended(),
            "`{}` has not finished; ask for its status later",
            self.id()
        );
        match self.store.read(store::OUTCOME)? {
            Outcome::Result(value) => {
                serde_json::from_value(value).context("cannot read the job's result")
            }
            Outcome::Error(error) => bail!(error),
        }
    }

    /// Stops the job with all its processes and waits until they are gone. An ended job stays as it is.
    pub fn cancel(&self) -> Result<JobStatus> {
        let asked = Instant::now();
        loop {
            let status = self.status()?;
            if status.state.has_ended() {
                return Ok(status);
            }
            // An empty file needs no space, so this works on a full disk too.
            self.store.file(store::CANCEL)?.append()?;
            ensure!(
                asked.elapsed() < CANCEL_PATIENCE,
                "`{}` was told to stop but still runs; ask for its status later",
                self.id()
            );
            std::thread::sleep(CANCEL_POLL);
        }
    }

    /// Decides about a job that seemed to have no supervisor: it may be just starting, just have
    /// ended, or be dead.
    fn settle(&self) -> Result<JobStatus> {
        // In a read-only workspace there is no lock to be had, but no submitter either.
        let _no_submitter = self.store.file(store::SUBMIT_LOCK)?.lock().ok();
        let alive = self.store.file(store::ALIVE_LOCK)?.is_locked()?;
        let status: JobStatus = self.store.read(store::STATUS)?;
        if alive || status.state.has_ended() {
            return Ok(status);
        }
        tree::kill(&self.store);
        let status = match self.store.read(store::OUTCOME) {
            Ok(Outcome::Result(_)) => status.end(JobState::Finished, None),
            Ok(Outcome::Error(error)) => status.end(JobState::Failed, Some(error)),
            Err(_) => {
                let error = format!(
                    "the job's process was killed, or the machine restarted; {}",
                    self.store.death_advice()
                );
                status.end(JobState::Failed, Some(error))
            }
        };
        // Saved only to spare the next reader this work, so a full disk does no harm.
        let _ = self.store.write(store::STATUS, &status);
        Ok(status)
    }
}
