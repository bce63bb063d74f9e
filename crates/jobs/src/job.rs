//! A submitted job, as any server sees it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;

use crate::backlog::{Backlog, Dispatch};
use crate::slurm::Attempt;
use crate::store::{self, JobState, JobStatus, Outcome, Progress, Store};
use crate::{SlurmJob, tree};

const CANCEL_POLL: Duration = Duration::from_millis(20);
/// Slurm gives a job 30 s between asking it to end and killing it.
const CANCEL_PATIENCE: Duration = Duration::from_secs(40);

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
        let (mut status, dispatch) = self.look()?;
        let on_slurm = dispatch.as_ref().filter(|it| it.slurm.is_some());
        if let Some(dispatch) = on_slurm {
            status.slurm = Attempt::latest(&self.store, dispatch)?.and_then(|it| it.job());
        }
        // The job's own word is newer than Slurm's last answer.
        if let Some(slurm) = &mut status.slurm {
            let state = match status.state {
                JobState::Running if slurm.state == "PENDING" => Some("RUNNING"),
                JobState::Finished => Some("COMPLETED"),
                JobState::Cancelled => Some("CANCELLED"),
                JobState::Failed if ["PENDING", "RUNNING"].contains(&&*slurm.state) => {
                    Some("FAILED")
                }
                _ => None,
            };
            if let Some(state) = state {
                (slurm.state, slurm.reason) = (state.to_owned(), None);
            }
        }
        let progress: Progress = self.store.read(store::PROGRESS).unwrap_or_default();
        (status.progress, status.message) = match (status.state, &status.slurm) {
            (JobState::Finished, _) => (1.0, "finished".to_owned()),
            (JobState::Queued, Some(slurm)) => (0.0, slurm.to_string()),
            (JobState::Queued, None) if on_slurm.is_some() => {
                (0.0, "waiting to be handed to Slurm".to_owned())
            }
            (JobState::Queued, None) => Self::progress_of_all(&self.parts()?)?
                .unwrap_or_else(|| (0.0, "waiting for free cores".to_owned())),
            (JobState::Running, Some(slurm)) => {
                let message = format!("{slurm}: {}", progress.message);
                (
                    progress.fraction,
                    message.trim_end_matches([':', ' ']).to_owned(),
                )
            }
            _ => (progress.fraction, progress.message),
        };
        Ok(status)
    }

    /// Like asking for the status, but cheaper.
    pub fn has_ended(&self) -> Result<bool> {
        Ok(self.look()?.0.state.has_ended())
    }

    /// The fraction that many jobs have done together, and how many stand where, such as
    /// `3 RUNNING, 40 PENDING (Priority)`. `None` once all have ended.
    pub fn progress_of_all(jobs: &[Self]) -> Result<Option<(f64, String)>> {
        let (mut counts, mut done, mut have_ended) = (BTreeMap::new(), 0.0, true);
        for job in jobs {
            let status = job.status()?;
            let has_ended = status.state.has_ended();
            let place = match status.slurm.filter(|_| !has_ended) {
                Some(SlurmJob { state, reason, .. }) => {
                    reason.map_or(state.clone(), |reason| format!("{state} ({reason})"))
                }
                None => format!("{:?}", status.state).to_lowercase(),
            };
            *counts.entry(place).or_insert(0) += 1;
            done += if has_ended { 1.0 } else { status.progress };
            have_ended &= has_ended;
        }
        let counts = counts
            .iter()
            .map(|(place, count)| format!("{count} {place}"));
        let counts = counts.collect::<Vec<_>>().join(", ");
        Ok((!have_ended).then(|| (done / jobs.len() as f64, format!("jobs: {counts}"))))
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
        Self::cancel_all(std::slice::from_ref(self))?;
        self.status()
    }

    /// Like [`Self::cancel`] for each, but they stop side by side.
    pub fn cancel_all(jobs: &[Self]) -> Result<()> {
        let mut stopping = Vec::new();
        // The last go first, or they would start in the place of those before them.
        for job in jobs.iter().rev() {
            for job in std::iter::once(job.clone()).chain(job.parts()?.into_iter().rev()) {
                if !job.has_ended()? {
                    job.ask_to_stop()?;
                    stopping.push(job);
                }
            }
        }
        let asked = Instant::now();
        for job in stopping {
            while !job.has_ended()? {
                ensure!(
                    asked.elapsed() < CANCEL_PATIENCE,
                    "`{}` was told to stop but still runs; ask for its status later",
                    job.id()
                );
                std::thread::sleep(CANCEL_POLL);
            }
        }
        Ok(())
    }

    pub(crate) fn parts(&self) -> Result<Vec<Self>> {
        let count = self.store.dispatch()?.map_or(0, |dispatch| dispatch.parts);
        let parts = (0..count).map(|index| self.store.part(index).map(Self::new));
        parts.collect()
    }

    fn ask_to_stop(&self) -> Result<()> {
        // An empty file needs no space, so this works on a full disk too.
        self.store.file(store::CANCEL)?.append()?;
        if let Some(dispatch) = self.store.dispatch()? {
            let _no_submitter = self.store.file(store::SUBMIT_LOCK)?.lock()?;
            if self.store.attempt(dispatch.first_attempt)?.claim_folder()? {
                let cause = Some(store::CANCELLED.to_owned());
                self.store.end(JobState::Cancelled, cause)?;
            }
        }
        Ok(())
    }

    /// The true state, having made sure that a job which has not ended has someone to end it.
    fn look(&self) -> Result<(JobStatus, Option<Dispatch>)> {
        let (status, dispatch) = (self.store.status()?, self.store.dispatch()?);
        if status.state.has_ended() {
            return Ok((status, dispatch));
        }
        if let Some(waiting) = dispatch
            .as_ref()
            .filter(|it| it.needs_dispatcher(&self.store))
        {
            // In a read-only workspace the job can still be looked at.
            let _ = Backlog::of(&self.store)?.keep(&self.store, waiting);
        } else if !self.store.file(store::ALIVE_LOCK)?.is_locked()? {
            return Ok((self.settle()?, dispatch));
        }
        Ok((status, dispatch))
    }

    /// Decides about a job that seemed to have no supervisor: it may be just starting, just have
    /// ended, or be dead.
    fn settle(&self) -> Result<JobStatus> {
        // In a read-only workspace there is no lock to be had, but no submitter either.
        let _no_submitter = self.store.file(store::SUBMIT_LOCK)?.lock().ok();
        let alive = self.store.file(store::ALIVE_LOCK)?.is_locked()?;
        let (status, dispatch) = (self.store.status()?, self.store.dispatch()?);
        let is_in_backlog = dispatch.is_some_and(|it| it.needs_dispatcher(&self.store));
        if alive || is_in_backlog || status.state.has_ended() {
            return Ok(status);
        }
        // Read first, since work whose engines are being killed may still return something.
        let outcome = self.store.read(store::OUTCOME);
        tree::kill(&self.store);
        let status = match outcome {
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
