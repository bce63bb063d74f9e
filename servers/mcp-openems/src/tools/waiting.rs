//! What every long tool does: start a job, wait for a while, and say where it stands.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use simgate_harness::Call;
use simgate_jobs::{Job, JobState, SlurmJob};
use simgate_openems::{Project, Task};

use crate::OpenEms;

/// A job's state and, once it has finished, the fields of its outcome.
#[derive(Serialize, JsonSchema)]
pub(super) struct Report<T> {
    status: Status,
    /// `simulation`, `sweep`, `tuning`, `convergence`, `far_field` or `script`.
    job: Option<&'static str>,
    /// From 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    progress: Option<f64>,
    /// What the job is doing, or why it ended without an outcome.
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    /// Where the job stands in the cluster's queue.
    #[serde(skip_serializing_if = "Option::is_none")]
    slurm: Option<SlurmJob>,
    /// What the student expected, to be compared with the outcome.
    #[serde(skip_serializing_if = "Option::is_none")]
    prediction: Option<String>,
    #[serde(flatten)]
    outcome: Option<T>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Status {
    Idle,
    Running,
    Finished,
    Failed,
    Stopped,
}

impl<T: DeserializeOwned> Report<T> {
    pub(super) fn of(job: Option<&Job>) -> Result<Self> {
        let Some(job) = job else {
            let message = Some("this project has had no job".to_owned());
            return Ok(Self {
                status: Status::Idle,
                job: None,
                progress: None,
                message,
                slurm: None,
                prediction: None,
                outcome: None,
            });
        };
        let (now, task) = (job.status()?, job.task::<Task>()?);
        let (status, message, outcome) = match now.state {
            JobState::Queued | JobState::Running => {
                let message = format!("{}; follow it with `oems_simulation_status`", now.message);
                (Status::Running, Some(message), None)
            }
            JobState::Finished => (Status::Finished, None, Some(job.result()?)),
            JobState::Failed => (Status::Failed, now.error, None),
            JobState::Cancelled => (Status::Stopped, now.error, None),
        };
        let progress = (!now.state.has_ended()).then_some((now.progress * 100.0).round() / 100.0);
        let prediction = task.prediction().map(str::to_owned);
        Ok(Self {
            status,
            job: Some(task.kind()),
            progress,
            message,
            slurm: now.slurm,
            prediction,
            outcome,
        })
    }
}

impl OpenEms {
    /// Starts `task`. A job that cannot be carried out is a tool error, as if it had been no job.
    pub(super) fn run<T: DeserializeOwned>(
        &self,
        call: &Call<'_>,
        project: &Project,
        task: &Task,
        wait: bool,
        max_wait_s: Option<f64>,
    ) -> Result<Report<T>> {
        let max_wait = call.max_wait(if wait { max_wait_s } else { Some(0.0) })?;
        let job = self.runner.start(project, task)?;
        let status = call.wait(&job, max_wait)?;
        if let Some(error) = status.error.filter(|_| status.state == JobState::Failed) {
            anyhow::bail!(error);
        }
        Report::of(Some(&job))
    }
}
