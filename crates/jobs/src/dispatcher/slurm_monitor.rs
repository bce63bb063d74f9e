//! Follows the jobs that Slurm holds, with one call of `squeue` for all of them.
//!
//! A job that ends normally records that in its own folder. Slurm's answer matters for the others:
//! those that wait, or that the cluster has ended.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::backlog_job::BacklogJob;
use crate::slurm::commands::{self, JobId, QueueRow};
use crate::slurm::state::{REVOKED, StateClass, UNKNOWN, can_never_start, classify};
use crate::slurm::{Attempt, Submission};
use crate::slurm_settings::SlurmSettings;
use crate::status::{JobState, SlurmJob};
use crate::store;

/// The pause between polls after a submission or a cancellation. It doubles up to `poll_s`.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
/// A job that Slurm shows as gone counts as lost after this many `poll_s`. At the default that is
/// longer than the 60 s for which NFS can hide the status that the job wrote.
const GRACE_POLLS: u32 = 3;
/// Waiting jobs fail if Slurm has not answered for this many `poll_s`, an hour at the default.
const TIMEOUT_POLLS: u32 = 120;

pub(super) struct SlurmMonitor {
    last_poll: Instant,
    pause: Duration,
    /// Since when Slurm has not answered, or `None` if it answers.
    silent_since: Option<Instant>,
    /// When each attempt, by name, was first seen to be gone.
    gone_since: HashMap<String, Instant>,
    /// The ids that `scancel` has been given.
    cancelled_ids: Vec<JobId>,
}

/// The latest attempt of a job on Slurm.
struct MonitoredAttempt<'a> {
    job: &'a BacklogJob,
    settings: &'a SlurmSettings,
    attempt: Attempt,
    /// The attempt's job name in Slurm.
    name: String,
}

impl SlurmMonitor {
    pub(super) fn new() -> Self {
        Self {
            last_poll: Instant::now(),
            pause: FIRST_PAUSE,
            silent_since: None,
            gone_since: HashMap::new(),
            cancelled_ids: Vec::new(),
        }
    }

    /// False while Slurm does not answer. No job is submitted then, since it could get lost.
    pub(super) fn slurm_is_answering(&self) -> bool {
        self.silent_since.is_none()
    }

    pub(super) fn note_submission(&mut self, submission: &Submission) {
        self.pause = FIRST_PAUSE;
        if matches!(submission, Submission::Uncertain) {
            self.silent_since.get_or_insert_with(Instant::now);
        }
    }

    /// Passes cancellations on to Slurm and, if the pause is over, polls it and acts on its answer.
    pub(super) fn step(&mut self, jobs: &[BacklogJob]) {
        let on_slurm = || jobs.iter().filter(|job| job.is_on_slurm());
        let settings = jobs.iter().filter_map(|job| job.dispatch.slurm.as_ref());
        let Some(poll_s) = settings.map(|settings| settings.poll_s).min() else {
            // With no job on Slurm the state is reset, so that the next job tries Slurm again.
            *self = Self::new();
            return;
        };
        let cancelled = on_slurm().filter(|job| job.store.has(store::CANCEL));
        self.cancel_in_slurm(cancelled.filter_map(MonitoredAttempt::of).collect());
        if self.last_poll.elapsed() >= self.pause {
            self.pause = (2 * self.pause).min(Duration::from_secs(poll_s.into()));
            self.poll(on_slurm().filter_map(MonitoredAttempt::of).collect());
            self.last_poll = Instant::now();
        }
    }

    fn cancel_in_slurm(&mut self, attempts: Vec<MonitoredAttempt<'_>>) {
        let mut ids: Vec<_> = attempts.iter().filter_map(MonitoredAttempt::id).collect();
        ids.retain(|id| !self.cancelled_ids.contains(id));
        commands::cancel(&ids);
        if !ids.is_empty() {
            self.pause = FIRST_PAUSE;
        }
        self.cancelled_ids.extend(ids);
        // A queued job has no supervisor to record its end.
        for MonitoredAttempt { job, .. } in attempts {
            if (job.store.status()).is_ok_and(|status| status.state == JobState::Queued) {
                job.mark_cancelled();
            }
        }
    }

    fn poll(&mut self, attempts: Vec<MonitoredAttempt<'_>>) {
        let clusters = attempts.iter().flat_map(MonitoredAttempt::clusters);
        let queue = match commands::queue(&clusters.collect()) {
            Ok(queue) => queue,
            Err(error) => {
                let silence = self.silent_since.get_or_insert_with(Instant::now).elapsed();
                for monitored in &attempts {
                    monitored.record_silence(&error);
                    let outcome = monitored.fail_if_slurm_timed_out(&error, silence);
                    monitored.job.fail_on_error(outcome);
                }
                return;
            }
        };
        self.silent_since = None;
        let unlisted = attempts
            .iter()
            .filter(|monitored| !queue.contains_key(&monitored.name));
        let history = commands::history(
            &unlisted
                .filter_map(MonitoredAttempt::id)
                .collect::<Vec<_>>(),
        );
        for monitored in &attempts {
            let row = queue.get(&monitored.name).cloned().unwrap_or_else(|| {
                let id = monitored.id().unwrap_or_default();
                QueueRow {
                    state: history.get(&id).map_or(UNKNOWN, String::as_str).to_owned(),
                    id,
                    reason: String::new(),
                }
            });
            monitored
                .job
                .fail_on_error(self.act_on_state(monitored, &row));
        }
    }

    /// An error is the cause with which the job fails.
    fn act_on_state(&mut self, monitored: &MonitoredAttempt<'_>, row: &QueueRow) -> Result<()> {
        let MonitoredAttempt {
            job,
            settings,
            attempt,
            name,
        } = monitored;
        let QueueRow { id, state, reason } = row;
        if job.has_ended() {
            return Ok(());
        }
        if state != UNKNOWN {
            monitored.record(row);
        }
        let prefix = &job.dispatch.origin.prefix;
        match classify(state) {
            StateClass::Active => {}
            StateClass::Pending if can_never_start(reason) => {
                commands::cancel(std::slice::from_ref(id));
                bail!(
                    "Slurm job {id} can never start ({reason}), so it was withdrawn; the operator must \
                     fit `{prefix}_SLURM_CORES`, `{prefix}_SLURM_TIME` and the other settings to the partition"
                );
            }
            StateClass::Pending => {
                let limit_s = settings.max_pending_s;
                if attempt.pending_s(&job.store)? > limit_s.into() {
                    commands::cancel(std::slice::from_ref(id));
                    bail!(
                        "Slurm job {id} did not start within {limit_s} s ({reason}), so it was withdrawn; \
                         start it again later, or have `{prefix}_SLURM_MAX_PENDING_S` raised"
                    );
                }
            }
            _ if job.store.has(store::CANCEL) => job.mark_cancelled(),
            StateClass::Cancelled => job.end(
                JobState::Cancelled,
                format!("Slurm job {id} was cancelled outside this server"),
            ),
            StateClass::Failed => bail!(
                "Slurm job {id} ended as {state}; {}",
                attempt.output_advice()
            ),
            StateClass::Interrupted => self.resubmit(monitored, state)?,
            StateClass::Gone => {
                let since = self.gone_since.entry(name.clone());
                let grace = GRACE_POLLS * Duration::from_secs(settings.poll_s.into());
                if since.or_insert_with(Instant::now).elapsed() >= grace {
                    self.resubmit(monitored, "LOST")?;
                }
            }
        }
        Ok(())
    }

    fn resubmit(&mut self, monitored: &MonitoredAttempt<'_>, cause: &str) -> Result<()> {
        let MonitoredAttempt {
            job,
            settings,
            attempt,
            ..
        } = monitored;
        let BacklogJob {
            store, dispatch, ..
        } = job;
        let mut causes = attempt.slurm_job().unwrap_or_default().resubmitted_after;
        causes.push(cause.to_owned());
        if attempt.number - dispatch.first_attempt >= settings.max_resubmissions {
            bail!(
                "Slurm ended the job each time ({}), and no resubmission is left; finished steps are kept, \
                 so start it again, after a TIMEOUT with a longer `{}_SLURM_TIME`; {}",
                causes.join(", "),
                dispatch.origin.prefix,
                attempt.output_advice()
            );
        }
        let submission = Attempt::submit(store, dispatch, settings, attempt.number + 1, causes)?;
        self.note_submission(&submission);
        match submission {
            Submission::OverLimit(error) => Err(error),
            Submission::Accepted | Submission::Uncertain => Ok(()),
        }
    }
}

impl<'a> MonitoredAttempt<'a> {
    fn of(job: &'a BacklogJob) -> Option<Self> {
        let attempt = Attempt::latest(&job.store, &job.dispatch).ok()??;
        Some(Self {
            settings: job.dispatch.slurm.as_ref()?,
            name: attempt.name(&job.store, &job.dispatch),
            job,
            attempt,
        })
    }

    fn id(&self) -> Option<JobId> {
        let job = self.attempt.slurm_job()?;
        Some(JobId {
            number: job.job_id?,
            cluster: job.cluster,
        })
    }

    /// Where to look for the attempt. If `sbatch` did not answer, it may be on any that was named.
    fn clusters(&self) -> Vec<Option<String>> {
        let named = self.settings.clusters();
        match self.id() {
            Some(id) => vec![id.cluster],
            None if named.is_empty() => vec![None],
            None => named.into_iter().map(Some).collect(),
        }
    }

    fn record(&self, row: &QueueRow) {
        self.update_record(|slurm| {
            slurm.job_id = Some(row.id.number);
            // A revoked job goes on under the same number, which the whole federation knows.
            slurm.cluster = row.id.cluster.clone().filter(|_| row.state != REVOKED);
            slurm.state = row.state.clone();
            let has_reason = !matches!(row.reason.as_str(), "" | "None");
            slurm.reason = has_reason.then(|| row.reason.clone());
        });
    }

    fn record_silence(&self, error: &anyhow::Error) {
        self.update_record(|slurm| {
            slurm.reason = Some(format!("Slurm does not answer: {error:#}"))
        });
    }

    /// Only a queued job fails, since a running one does not need Slurm to answer.
    fn fail_if_slurm_timed_out(&self, error: &anyhow::Error, silence: Duration) -> Result<()> {
        let timeout = TIMEOUT_POLLS * Duration::from_secs(self.settings.poll_s.into());
        if silence > timeout && self.job.store.status()?.state == JobState::Queued {
            bail!(
                "Slurm has not answered for {} s; start the job again once `squeue` works: {error:#}",
                silence.as_secs()
            );
        }
        Ok(())
    }

    /// The record is only shown to the user, so a failure to write it does not end the job.
    fn update_record(&self, change: impl FnOnce(&mut SlurmJob)) {
        let stored = self.attempt.slurm_job().unwrap_or_default();
        let mut updated = stored.clone();
        change(&mut updated);
        if updated != stored {
            let _ = self.attempt.save(&updated);
        }
    }
}
