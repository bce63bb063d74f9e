//! The steps that all long tools share: start a job, wait for a while, and report its state.

use anyhow::{Result, bail};
use serde::de::DeserializeOwned;
use simgate_harness::Call;
use simgate_jobs::JobState;
use simgate_openems::store::Project;
use simgate_openems::tasks::{JobReport, Task};

use crate::OpenEms;

impl OpenEms {
    /// Starts `task` as a job and waits for it. A job that fails within the wait is a tool error.
    pub(super) fn run_job<T: DeserializeOwned>(
        &self,
        call: &Call<'_>,
        project: &Project,
        task: &Task,
        wait: bool,
        max_wait_s: Option<f64>,
    ) -> Result<JobReport<T>> {
        let deadline = call.deadline(if wait { max_wait_s } else { Some(0.0) })?;
        let job = self.runner.start(project, task)?;
        let status = call.wait(&job, deadline)?;
        if status.state == JobState::Failed
            && let Some(error) = status.error
        {
            bail!(error);
        }
        JobReport::of(project, Some(&job))
    }
}
