//! Starts one task, which spends. The steps are, in order: check that this
//! server uploaded the task, check a fresh estimate against the cap and the budget, ask the user,
//! write the ledger, and send one request.
//!
//! A task in the ledger is never submitted again. After a lost reply or a crash, the status
//! `draft` may just mean that the service is slow, and it might bill a second submission too.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use schemars::JsonSchema;
use serde::Serialize;
use simgate_gate::{Admission, Reservation};
use simgate_text::listed;

use super::detail::{Stage, TaskDetail};
use super::estimate::ensure_not_rejected;
use super::records::TaskRecord;
use super::service::Service;
use super::{Cloud, TaskId, Waiter};

const UNKNOWN_OUTCOME: &str = "It will not be submitted again, and its estimate stays reserved. Call `get_simulation_status`; if it is still a draft after some minutes, call `abort_simulation`, and only then upload it anew";

/// A task that the service has accepted.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Started {
    task_id: String,
    /// Always `submitted`.
    status: &'static str,
    digest: String,
    /// The amount reserved until the final bill.
    estimated_flexcredits: f64,
    /// Null if no budget holds.
    remaining_budget_flexcredits: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    next_step: &'static str,
}

impl Cloud {
    /// Starts a draft. Nothing is changed before `require_consent` has agreed to its question.
    pub fn start(
        &self,
        task_id: &str,
        admission: &Admission,
        require_consent: impl FnOnce(&str) -> Result<()>,
        waiter: &Waiter<'_>,
    ) -> Result<Started> {
        let task = TaskId::new(task_id)?;
        let mut service = Service::new()?;
        service.set_deadline(Some(waiter.deadline));
        let record = self.records.require_uploaded(&task, service.endpoint())?;
        self.ensure_never_submitted(&task)?;
        self.ensure_no_unconfirmed_copy(&record)?;
        ensure_draft(&service, &task, &service.detail(&task)?)?;

        let priced = self.price_draft(&service, &task, waiter)?;
        ensure_draft(&service, &task, &priced)?;
        let offer = admission.permit(priced.pricing.flexcredits())?;
        self.ledger.statement()?.ensure_within_budget(&offer)?;
        require_consent(&question(&record, offer.amount()))?;

        // The human may have taken hours, and another call may have come first.
        let _lock = self.records.lock(&task)?;
        // A submission that is given up early would have an unknown outcome.
        service.set_deadline(None);
        self.ensure_never_submitted(&task)?;
        let latest = service.detail(&task)?;
        ensure_draft(&service, &task, &latest)?;
        let permit = admission.permit(latest.pricing.flexcredits())?;
        let estimate = permit.amount();
        ensure!(
            estimate <= offer.amount(),
            "the estimate rose from {} to {estimate} FlexCredits meanwhile, so nothing was started; tell the user, then call again",
            offer.amount()
        );
        ensure!(
            !(waiter.is_cancelled)(),
            "the call was cancelled, so nothing was started"
        );
        let reservation = self.ledger.reserve(task.as_str(), permit)?;
        let mut warnings = Vec::new();
        warnings.extend(self.submit(&service, &task, reservation)?);

        // The money is spent, so from here on nothing may read as a failure to start.
        if let Err(error) = self.ledger.confirm(task.as_str(), None) {
            warnings.push(format!("{error:#}"));
        }
        warnings.extend(service.warnings());
        let statement = self.ledger.statement().ok();
        Ok(Started {
            task_id: record.task_id,
            status: "submitted",
            digest: record.digest,
            estimated_flexcredits: estimate,
            remaining_budget_flexcredits: statement.and_then(|statement| statement.remaining()),
            warnings,
            next_step: "call `get_simulation_status` every minute or so until the task has ended",
        })
    }

    pub(super) fn ensure_never_submitted(&self, task: &TaskId) -> Result<()> {
        match self.ledger.statement()?.charge(task.as_str()) {
            None => Ok(()),
            Some(charge) if charge.confirmed => bail!(
                "`{task}` was submitted before, and no task is submitted twice; call `get_simulation_status`"
            ),
            Some(_) => bail!("`{task}` may have been submitted before. {UNKNOWN_OUTCOME}"),
        }
    }

    /// Fails if another upload of the same simulation has an unconfirmed submission. Uploading again
    /// is the obvious way to retry, and would pay twice for one simulation.
    pub(super) fn ensure_no_unconfirmed_copy(&self, record: &TaskRecord) -> Result<()> {
        let charges = self.ledger.statement()?.charges;
        for charge in charges.iter().filter(|charge| !charge.confirmed) {
            let other = TaskId::new(&charge.id)?;
            let copy = self.records.find(&other, &record.endpoint)?;
            // A locked task is still waiting for its reply, and may get it at any moment.
            let may_be_running = copy.is_some_and(|copy| copy.digest == record.digest)
                && !self.records.is_locked(&other)?
                && self.is_unconfirmed(&other);
            ensure!(
                !may_be_running,
                "the same simulation may be running as `{other}`, whose submission got no reply; call `get_simulation_status` on that task, and `abort_simulation` if it stays a draft"
            );
        }
        Ok(())
    }

    /// Sends the submission. Gives a warning if the request failed but the task's status shows that
    /// it started, and releases the reservation if it certainly did not.
    pub(super) fn submit(
        &self,
        service: &Service,
        task: &TaskId,
        reservation: Reservation,
    ) -> Result<Option<String>> {
        let Err(failure) = service.submit(&reservation) else {
            return Ok(None);
        };
        let cause = failure.cause;
        if let Ok(detail) = service.detail(task)
            && detail.stage.proves_submission()
        {
            let status = detail.status;
            return Ok(Some(format!("{cause}, but the task is `{status}`")));
        }
        ensure!(
            failure.had_no_effect,
            "{cause}, so `{task}` may or may not have started. {UNKNOWN_OUTCOME}"
        );
        self.ledger.release(reservation)?;
        bail!("nothing was started: {cause}; {}", failure.advice)
    }
}

pub(super) fn ensure_draft(service: &Service, task: &TaskId, detail: &TaskDetail) -> Result<()> {
    ensure_not_rejected(service, task, detail)?;
    ensure!(
        detail.stage == Stage::Draft,
        "only a draft can be started, and `{task}` is {:?}; call `get_simulation_status`",
        detail.status
    );
    Ok(())
}

/// The question to the user. The cost comes first, and the task's name, which the agent chose, comes
/// last and in quotes.
fn question(record: &TaskRecord, flexcredits: f64) -> String {
    let review = open_findings([record]);
    format!(
        "Spend an estimated {flexcredits} FlexCredits on a Tidy3D run? The service sets the final price.\n{review}Task {}, digest {:.12}, named {:?}",
        record.task_id, record.digest, record.task_name
    )
}

/// The review's findings on some tasks, as lines of a question. Each check is quoted once.
pub(super) fn open_findings<'a>(records: impl IntoIterator<Item = &'a TaskRecord>) -> String {
    const MAX_QUOTED: usize = 8;
    let mut details = BTreeMap::new();
    for record in records {
        for (position, check) in record.review_flags.iter().enumerate() {
            details
                .entry(check.as_str())
                .or_insert(record.review_details.get(position));
        }
    }
    if details.is_empty() {
        return String::new();
    }
    let mut text = format!(
        "The review flagged: {}.\n",
        listed(details.keys(), details.len())
    );
    // A detail can hold names from the simulation, which must not start lines of their own.
    for detail in details.into_values().flatten().take(MAX_QUOTED) {
        text += &format!("- {:.400}\n", detail.replace(char::is_control, " "));
    }
    text
}
