//! The service's price for a task. There is no local formula, so there is no fallback either.

use std::sync::PoisonError;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::detail::{Pricing, Stage, TaskDetail};
use super::service::Service;
use super::{Cloud, TaskId, Waiter};

const FIRST_POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The official client's polling interval.
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(2);
/// The limit on waiting for an estimate, whatever the caller's deadline.
const MAX_WAIT: Duration = Duration::from_secs(10 * 60);

/// What a task may cost.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Estimate {
    task_id: String,
    /// `ready`, `running` (ask again) or `unavailable`.
    status: &'static str,
    /// The cost of the whole `run_time`. Null means no estimate, not a free run.
    estimated_flexcredits: Option<f64>,
    /// Null if no budget holds.
    remaining_budget_flexcredits: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    next_step: &'static str,
}

impl Cloud {
    /// Gets the price of any task of the account. This is free.
    pub fn estimate(&self, task_id: &str, waiter: &Waiter<'_>) -> Result<Estimate> {
        let task = TaskId::new(task_id)?;
        let mut service = Service::new()?;
        service.set_deadline(Some(waiter.deadline));
        let mut detail = service.detail(&task)?;
        if detail.stage == Stage::Draft && detail.pricing.flexcredits().is_none() {
            detail = self.price_draft(&service, &task, waiter)?;
        }
        ensure_not_rejected(&service, &task, &detail)?;
        let remaining = self.ledger.statement()?.remaining();
        let (status, next_step) = match (detail.pricing, detail.stage) {
            (Pricing::Done(Some(cost)), Stage::Draft)
                if remaining.is_some_and(|remaining| cost > remaining) =>
            {
                (
                    "ready",
                    "this does not fit the budget; make the simulation smaller, or ask the operator for a higher budget",
                )
            }
            (Pricing::Done(Some(_)), Stage::Draft) => (
                "ready",
                "tell the user this cost and that the service sets the final price; if they agree, call `start_simulation` with their limit",
            ),
            (Pricing::Done(Some(_)), _) => (
                "ready",
                "the task is no longer a draft; call `get_simulation_status`",
            ),
            (Pricing::Pending, Stage::Draft) => (
                "running",
                "the service is still pricing the task; call `estimate_task_cost` again",
            ),
            _ => (
                "unavailable",
                "the service named no price, so the task cannot be started; try again later",
            ),
        };
        Ok(Estimate {
            task_id: task.to_string(),
            status,
            estimated_flexcredits: detail.pricing.flexcredits(),
            remaining_budget_flexcredits: remaining,
            warnings: service.warnings(),
            next_step,
        })
    }

    /// Asks for a new estimate unless one is being made, since asking again would start it over.
    /// Then waits for it until the waiter's time is over.
    pub(super) fn price_draft(
        &self,
        service: &Service,
        task: &TaskId,
        waiter: &Waiter<'_>,
    ) -> Result<TaskDetail> {
        let awaited = || {
            self.awaited_prices
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        if !awaited().remove(task) {
            service.request_estimate(task)?;
        }
        let detail = wait_for_price(service, task, waiter)?;
        if detail.pricing == Pricing::Pending {
            awaited().insert(task.clone());
        }
        Ok(detail)
    }
}

fn wait_for_price(service: &Service, task: &TaskId, waiter: &Waiter<'_>) -> Result<TaskDetail> {
    let deadline = waiter.deadline.min(Instant::now() + MAX_WAIT);
    let mut pause = FIRST_POLL_INTERVAL;
    loop {
        let detail = service.detail(task)?;
        let time_left = deadline.saturating_duration_since(Instant::now());
        let is_pending = detail.pricing == Pricing::Pending && detail.stage == Stage::Draft;
        if !is_pending || time_left.is_zero() || (waiter.is_cancelled)() {
            return Ok(detail);
        }
        (waiter.progress)(0.0, "the service is pricing the task");
        std::thread::sleep(pause.min(time_left));
        pause = MAX_POLL_INTERVAL.min(2 * pause);
    }
}

pub(super) fn ensure_not_rejected(
    service: &Service,
    task: &TaskId,
    detail: &TaskDetail,
) -> Result<()> {
    if detail.pricing == Pricing::Rejected {
        let reason = service.rejection(task);
        bail!(
            "the Tidy3D service rejected the simulation ({}); mend it and upload it again",
            reason.map_or("it gave no reason".to_owned(), |text| format!("{text:?}"))
        );
    }
    Ok(())
}
