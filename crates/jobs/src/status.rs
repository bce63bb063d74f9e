//! The state of a job, as callers see it.

use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Queued,
    Running,
    Finished,
    /// The work returned an error, ran out of time or died.
    Failed,
    Cancelled,
}

/// A job's state and progress. The fields that are not stored are filled in when it is read.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct JobStatus {
    pub state: JobState,
    /// The fraction of the work that is done, from 0 to 1, as the worker estimates it.
    #[serde(skip)]
    pub progress: f64,
    /// What the job is doing.
    #[serde(skip)]
    pub message: String,
    /// Why the job failed or was cancelled.
    pub error: Option<String>,
    pub submitted: Timestamp,
    pub started: Option<Timestamp>,
    pub ended: Option<Timestamp>,
    /// The worker's process id, once it runs.
    pub pid: Option<u32>,
    /// How often the job was started again after it had been cut off.
    #[serde(default)]
    pub restarts: u32,
    #[serde(skip)]
    pub slurm: Option<SlurmJob>,
}

/// A job as Slurm last showed it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SlurmJob {
    pub job_id: Option<u64>,
    /// The cluster that has the job, at a site with several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    /// Such as `PENDING` or `RUNNING`.
    pub state: String,
    /// Why it waits, such as `Priority`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// How each earlier submission ended, such as `TIMEOUT`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resubmitted_after: Vec<String>,
}

impl JobState {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

impl JobStatus {
    pub(crate) fn queued() -> Self {
        Self {
            state: JobState::Queued,
            progress: 0.0,
            message: String::new(),
            error: None,
            submitted: Timestamp::now(),
            started: None,
            ended: None,
            pid: None,
            restarts: 0,
            slurm: None,
        }
    }

    pub(crate) fn end(self, state: JobState, error: Option<String>) -> Self {
        Self {
            state,
            error,
            ended: Some(Timestamp::now()),
            ..self
        }
    }
}

impl fmt::Display for SlurmJob {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.job_id {
            Some(id) => write!(formatter, "Slurm job {id} is {}", self.state)?,
            None => write!(formatter, "on its way to Slurm")?,
        }
        if let Some(reason) = &self.reason {
            write!(formatter, " ({reason})")?;
        }
        if !self.resubmitted_after.is_empty() {
            let causes = self.resubmitted_after.join(", ");
            write!(formatter, ", resubmitted after {causes}")?;
        }
        Ok(())
    }
}
