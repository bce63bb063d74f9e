//! Following and stopping a task. Whatever is learnt about its bill goes into the ledger.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Serialize;

use super::detail::{Pricing, Stage, TaskDetail};
use super::service::{Progress, Service};
use super::{Cloud, TaskId};

/// A task's state. No other field of the service's reply is passed on.
#[derive(Debug, Serialize, JsonSchema)]
pub struct TaskStatus {
    task_id: String,
    task_name: Option<String>,
    /// The service's own word.
    status: String,
    stage: Stage,
    ended: bool,
    /// Percent of `run_time`. A run ends once its field decays.
    progress_percent: Option<f64>,
    /// The field's present intensity over its peak.
    field_decay: Option<f64>,
    estimated_flexcredits: Option<f64>,
    /// Null until the service bills, which may be after the end.
    billed_flexcredits: Option<f64>,
    solver_version: Option<String>,
    /// Null unless this server uploaded the task.
    digest: Option<String>,
    /// Why the task failed, in the service's words.
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    next_step: &'static str,
}

impl Cloud {
    /// Gives the status of any task of the account.
    pub fn status(&self, task_id: &str) -> Result<TaskStatus> {
        let task = TaskId::new(task_id)?;
        let service = Service::new()?;
        let detail = service.detail(&task)?;
        Ok(self.describe(&service, &task, detail))
    }

    /// Stops a task that this server uploaded. A task that has ended is left as it is.
    pub fn abort(&self, task_id: &str) -> Result<TaskStatus> {
        let task = TaskId::new(task_id)?;
        let service = Service::new()?;
        self.records.require_uploaded(&task, service.endpoint())?;
        let _lock = self.records.lock(&task)?;
        let before = match service.detail(&task) {
            Ok(detail) if detail.is_over() => {
                return Ok(self.describe(&service, &task, detail));
            }
            // A run must be stoppable even while its status cannot be read.
            other => other.ok(),
        };
        if let Some(before) = &before {
            self.reconcile(&service, &task, before);
        }
        service.abort(&task)?;
        let after = service.detail(&task).map_err(|error| {
            error.context("the service accepted the abort, but the task's status is not known")
        })?;
        let never_ran = before.is_some_and(|before| before.stage == Stage::Draft)
            && after.stage == Stage::Aborted;
        if never_ran && self.is_unconfirmed(&task) {
            self.ledger.confirm(task.as_str(), Some(0.0))?;
        }
        Ok(self.describe(&service, &task, after))
    }

    /// Brings the ledger up to date, and gives a warning if that fails or the bill is too high.
    ///
    /// An error of the ledger stops spending, but must not stop reading or aborting.
    pub(super) fn reconcile(
        &self,
        service: &Service,
        task: &TaskId,
        detail: &TaskDetail,
    ) -> Option<String> {
        let outcome = self.record_bill(service, task, detail);
        outcome.err().map(|error| format!("{error:#}"))
    }

    fn record_bill(&self, service: &Service, task: &TaskId, detail: &TaskDetail) -> Result<()> {
        let statement = self.ledger.statement()?;
        if self.records.find(task, service.endpoint())?.is_none() {
            return Ok(());
        }
        let Some(charge) = statement.charge(task.as_str()) else {
            return Ok(());
        };
        // Before the end a price can still grow, so it may raise the charge but not lower it.
        let billed = detail
            .billed_flexcredits
            .filter(|billed| detail.stage.has_ended() || *billed > charge.amount());
        let is_outcome_known = detail.stage.proves_submission() || detail.stage.has_ended();
        let has_changed = billed.is_some_and(|billed| charge.billed != Some(billed))
            || (is_outcome_known && !charge.confirmed);
        if has_changed {
            self.ledger.confirm(task.as_str(), billed)?;
        }
        ensure!(
            billed.is_none_or(|billed| billed <= charge.reserved),
            "the service billed more than its estimate of {} FlexCredits; tell the user",
            charge.reserved
        );
        Ok(())
    }

    /// True if a submission was sent, and nothing has shown yet what became of it.
    pub(super) fn is_unconfirmed(&self, task: &TaskId) -> bool {
        self.ledger.statement().is_ok_and(|statement| {
            let charge = statement.charge(task.as_str());
            charge.is_some_and(|charge| !charge.confirmed)
        })
    }

    fn describe(&self, service: &Service, task: &TaskId, detail: TaskDetail) -> TaskStatus {
        let mut warnings = service.warnings();
        warnings.extend(self.reconcile(service, task, &detail));
        let record = self.records.find(task, service.endpoint()).ok().flatten();
        let progress = match detail.stage {
            Stage::Running => service.progress(task),
            _ => Progress::default(),
        };
        let failure = match (detail.pricing, detail.stage) {
            (Pricing::Rejected, _) => service.rejection(task),
            (_, Stage::Failed) => service.run_error(task),
            _ => None,
        };
        let next_step = match detail.stage {
            Stage::Draft if self.is_unconfirmed(task) => {
                "a submission of this task got no reply; if it is still a draft after some minutes, call `abort_simulation`, and only then upload it anew"
            }
            Stage::Draft => {
                "the service has not queued it; `list_tasks` shows whether it was submitted"
            }
            Stage::Queued | Stage::Running | Stage::Stopping => "ask again in a minute or so",
            Stage::Succeeded => "call `download_simulation_result`, which judges the result",
            Stage::Diverged => {
                "the fields diverged, so the numbers are no result; `download_simulation_result` can help to find the cause"
            }
            Stage::Aborted | Stage::Failed => "there is no result; a new run needs a new upload",
            Stage::Unknown => {
                "this status is not known here; look at the task on Tidy3D's web site"
            }
        };
        TaskStatus {
            task_id: task.to_string(),
            task_name: detail.name,
            status: detail.status,
            stage: detail.stage,
            ended: detail.stage.has_ended(),
            progress_percent: progress.percent_done,
            field_decay: progress.field_decay,
            estimated_flexcredits: detail.pricing.flexcredits(),
            billed_flexcredits: detail.billed_flexcredits,
            solver_version: detail.solver_version,
            digest: record.map(|record| record.digest),
            failure,
            warnings,
            next_step,
        }
    }
}
