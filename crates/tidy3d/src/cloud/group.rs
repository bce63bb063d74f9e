//! Prices, starts and follows the tasks of a study together.
//!
//! The price of all tasks is set aside in the ledger before the first is sent, and each task's share
//! moves to its own charge just before its request. A study that was interrupted therefore knows
//! which tasks were never sent, and still has the money for them.

use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use simgate_gate::{Admission, rounded};

use super::detail::{Pricing, Stage};
use super::estimate::ensure_not_rejected;
use super::records::{TaskId, TaskRecord};
use super::service::Service;
use super::start::{ensure_draft, open_findings};
use super::{Cloud, Waiter};

/// The tasks of one study.
pub(crate) struct Group<'a> {
    /// The id under which their price is set aside.
    pub(crate) id: &'a str,
    pub(crate) name: &'a str,
    pub(crate) task_ids: Vec<&'a str>,
    /// Tasks that were replaced after they failed. What they cost still counts against the cap.
    pub(crate) replaced_ids: Vec<&'a str>,
}

/// Where one task stands, by the service and the ledger.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum TaskState {
    Draft,
    /// Its submission got no reply, and the service still calls it a draft.
    Unconfirmed,
    Running,
    /// It succeeded or diverged.
    Finished,
    /// It was aborted or it failed.
    WithoutResult,
}

/// What a group has cost, and what its drafts would cost.
pub(crate) struct Price {
    pub(crate) committed: f64,
    /// `None` while a draft has no price.
    pub(crate) of_drafts: Option<f64>,
    /// The budget that is left, with what is set aside for this group.
    pub(crate) available: Option<f64>,
}

impl Cloud {
    /// Reads each task's state, and brings its bill up to date.
    pub(crate) fn states(
        &self,
        task_ids: &[&str],
        warnings: &mut Vec<String>,
    ) -> Result<Vec<TaskState>> {
        let service = Service::new()?;
        let state = |id: &&str| {
            let task = TaskId::new(id)?;
            let detail = service.detail(&task)?;
            warnings.extend(
                self.reconcile(&service, &task, &detail)
                    .map(|it| format!("`{task}`: {it}")),
            );
            Ok(match detail.stage {
                Stage::Draft if self.is_unconfirmed(&task) => TaskState::Unconfirmed,
                Stage::Draft if self.ledger.statement()?.charge(id).is_none() => TaskState::Draft,
                stage if stage.has_result() => TaskState::Finished,
                stage if stage.has_ended() => TaskState::WithoutResult,
                _ => TaskState::Running,
            })
        };
        task_ids.iter().map(state).collect()
    }

    /// Has every draft priced that has no price yet. This is free.
    pub(crate) fn price(&self, group: &Group<'_>, waiter: &Waiter<'_>) -> Result<Price> {
        let service = Service::new()?;
        let mut prices = Vec::new();
        for task in self.drafts(group)? {
            let mut detail = service.detail(&task)?;
            if detail.stage == Stage::Draft && detail.pricing.flexcredits().is_none() {
                detail = self.price_draft(&service, &task, waiter)?;
            }
            ensure_not_rejected(&service, &task, &detail)
                .with_context(|| format!("`{task}` cannot run"))?;
            prices.push(detail.pricing.flexcredits());
        }
        Ok(Price {
            committed: self.committed_to(group)?,
            of_drafts: prices
                .into_iter()
                .sum::<Option<f64>>()
                .map(|it| rounded(it + 0.0)),
            available: self.ledger.statement()?.without(group.id).remaining(),
        })
    }

    /// Starts the drafts if all of them fit the cap and the budget. Nothing is changed before
    /// `require_consent` has agreed. Returns the number of drafts for which time ran out.
    pub(crate) fn start_group(
        &self,
        group: &Group<'_>,
        admission: &Admission,
        require_consent: impl FnOnce(&str) -> Result<()>,
        waiter: &Waiter<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<usize> {
        let service = Service::new()?;
        let drafts = self.priced_drafts(&service, group)?;
        if drafts.is_empty() {
            self.ledger.free(group.id)?;
            return Ok(0);
        }
        let price = rounded(drafts.iter().map(|it| it.flexcredits).sum());
        let committed = self.committed_to(group)?;
        admission
            .permit(Some(rounded(committed + price)))
            .context("no task of the study was started")?;
        let statement = self.ledger.statement()?;
        // What is still set aside was agreed to before the study was interrupted.
        let is_agreed = statement
            .charge(group.id)
            .is_some_and(|aside| aside.reserved >= price);
        let offer = admission.permit(Some(price))?;
        statement
            .without(group.id)
            .ensure_within_budget(&offer)
            .context("no task of the study was started")?;
        if !is_agreed {
            require_consent(&question(group, &drafts, price, committed))?;
        }
        ensure!(
            !(waiter.is_cancelled)(),
            "the call was cancelled, so nothing was started"
        );
        self.ledger.set_aside(group.id, offer)?;
        for (position, draft) in drafts.iter().enumerate() {
            if position > 0 && (Instant::now() >= waiter.deadline || (waiter.is_cancelled)()) {
                return Ok(drafts.len() - position);
            }
            (waiter.progress)(position as f64 / drafts.len() as f64, "starting the tasks");
            match self.start_member(&service, group, draft, admission) {
                Ok(warning) => warnings.extend(warning.map(|it| format!("`{}`: {it}", draft.task))),
                // A task whose outcome is unknown keeps its own charge, and holds up no other.
                Err(error) if self.is_unconfirmed(&draft.task) => {
                    warnings.push(format!("{error:#}"))
                }
                Err(error) => {
                    let unsent = drafts[position..].iter().map(|it| it.flexcredits);
                    self.ledger
                        .set_aside(group.id, admission.permit(Some(rounded(unsent.sum())))?)?;
                    return Err(error.context(format!("{position} of {} tasks were started; call `start_study` again for the rest, or `abort_simulation` with the study's id", drafts.len())));
                }
            }
        }
        self.ledger.free(group.id)?;
        warnings.extend(service.warnings());
        Ok(0)
    }

    /// Frees what is set aside for the group, and stops each of its tasks that was sent.
    pub(crate) fn abort_group(&self, group: &Group<'_>) -> Result<()> {
        self.ledger.free(group.id)?;
        let statement = self.ledger.statement()?;
        let sent = group
            .task_ids
            .iter()
            .filter(|id| statement.charge(id).is_some());
        // Every task is tried, even if one cannot be stopped.
        let outcomes: Vec<_> = sent.map(|id| self.abort(id)).collect();
        outcomes
            .into_iter()
            .try_for_each(|outcome| outcome.map(drop))
    }

    /// The bills and reserved estimates of the group's tasks.
    pub(crate) fn committed_to(&self, group: &Group<'_>) -> Result<f64> {
        let statement = self.ledger.statement()?;
        let charges = group
            .task_ids
            .iter()
            .chain(&group.replaced_ids)
            .filter_map(|id| statement.charge(id));
        Ok(rounded(
            charges.fold(0.0, |sum, charge| sum + charge.amount()),
        ))
    }

    /// The tasks that were never sent.
    fn drafts(&self, group: &Group<'_>) -> Result<Vec<TaskId>> {
        let statement = self.ledger.statement()?;
        let unsent = group
            .task_ids
            .iter()
            .filter(|id| statement.charge(id).is_none());
        unsent.map(|id| TaskId::new(id)).collect()
    }

    fn priced_drafts(&self, service: &Service, group: &Group<'_>) -> Result<Vec<Draft>> {
        let mut drafts = Vec::new();
        for task in self.drafts(group)? {
            let record = self.records.require_uploaded(&task, service.endpoint())?;
            self.ensure_no_unconfirmed_copy(&record)?;
            let detail = service.detail(&task)?;
            // The user may have started a task on Tidy3D's web site.
            if detail.stage.proves_submission() {
                continue;
            }
            ensure_draft(service, &task, &detail)
                .context("call `estimate_study`, which replaces a task that has no result")?;
            let Pricing::Done(Some(flexcredits)) = detail.pricing else {
                bail!(
                    "`{task}` has no estimate, so no task of the study was started; call `estimate_study`"
                );
            };
            drafts.push(Draft {
                task,
                record,
                flexcredits,
            });
        }
        Ok(drafts)
    }

    /// Sends one task, unless its price has risen since the user agreed.
    fn start_member(
        &self,
        service: &Service,
        group: &Group<'_>,
        draft: &Draft,
        admission: &Admission,
    ) -> Result<Option<String>> {
        let task = &draft.task;
        let _lock = self.records.lock(task)?;
        self.ensure_never_submitted(task)?;
        let latest = service.detail(task)?;
        ensure_draft(service, task, &latest)?;
        let permit = admission.permit(latest.pricing.flexcredits())?;
        ensure!(
            permit.amount() <= draft.flexcredits,
            "the estimate of `{task}` rose from {} to {} FlexCredits meanwhile",
            draft.flexcredits,
            permit.amount()
        );
        let reservation = self.ledger.reserve_from(group.id, task.as_str(), permit)?;
        let warning = self.submit(service, task, reservation)?;
        self.ledger.confirm(task.as_str(), None)?;
        Ok(warning)
    }
}

struct Draft {
    task: TaskId,
    record: TaskRecord,
    flexcredits: f64,
}

/// The question to the user. The cost comes first, and the name, which the agent chose, comes last.
fn question(group: &Group<'_>, drafts: &[Draft], price: f64, committed: f64) -> String {
    let earlier = if committed > 0.0 {
        format!(" Its earlier tasks have cost {committed}.")
    } else {
        String::new()
    };
    format!(
        "Spend an estimated {price} FlexCredits on {} Tidy3D runs of a study?{earlier} The service sets the final price.\n{}Study {}, named {:?}",
        drafts.len(),
        open_findings(drafts.iter().map(|it| &it.record)),
        group.id,
        group.name
    )
}
