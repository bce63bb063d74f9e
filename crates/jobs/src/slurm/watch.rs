//! Follows the jobs that Slurm holds, with one question for all of them.
//!
//! A job that ends by itself says so in its folder. Slurm is asked only about the others.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::commands::{self, Listed};
use super::states::{FORGOTTEN, Fate, can_never_start, fate};
use super::{Attempt, Launch, Slurm};
use crate::backlog::Entry;
use crate::store::{self, JobState};

/// After a submission or a cancellation. It doubles up to the operator's `poll_s`.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
/// How many `poll_s` a job may be gone before it counts as lost. At the default this outlasts the
/// 60 s for which NFS can hide a file that the job wrote.
const GRACE_POLLS: u32 = 3;
/// How many `poll_s` Slurm may be silent before waiting jobs are given up: an hour at the default.
const SILENT_POLLS: u32 = 120;

pub(crate) struct Watch {
    asked: Instant,
    pause: Duration,
    /// Set when Slurm last failed to answer.
    silent_since: Option<Instant>,
    /// By the name of the attempt.
    gone_since: HashMap<String, Instant>,
    /// The ids that `scancel` has been given.
    told_to_stop: Vec<u64>,
}

struct Watched<'a> {
    entry: &'a Entry,
    settings: &'a Slurm,
    attempt: Attempt,
    name: String,
}

impl Watch {
    pub(crate) fn new() -> Self {
        Self {
            asked: Instant::now(),
            pause: FIRST_PAUSE,
            silent_since: None,
            gone_since: HashMap::new(),
            told_to_stop: Vec::new(),
        }
    }

    /// Whether a job may be handed over, or would only add to those that Slurm has not answered for.
    pub(crate) fn is_answering(&self) -> bool {
        self.silent_since.is_none()
    }

    pub(crate) fn note(&mut self, launch: &Launch) {
        self.pause = FIRST_PAUSE;
        if matches!(launch, Launch::Uncertain) {
            self.silent_since.get_or_insert_with(Instant::now);
        }
    }

    /// Passes on requests to stop and, if it is time, asks Slurm and acts on its answer.
    pub(crate) fn step(&mut self, entries: &[Entry]) {
        let on_slurm = || entries.iter().filter(|it| it.dispatch.slurm.is_some());
        let Some(poll_s) = (on_slurm().flat_map(|it| &it.dispatch.slurm))
            .map(|settings| settings.poll_s)
            .min()
        else {
            // The next job finds out for itself whether Slurm is back.
            *self = Self::new();
            return;
        };
        let stopping = on_slurm().filter(|entry| entry.store.has(store::CANCEL));
        self.stop(stopping.filter_map(Watched::of).collect());
        if self.asked.elapsed() >= self.pause {
            self.pause = (2 * self.pause).min(Duration::from_secs(poll_s.into()));
            self.ask(on_slurm().filter_map(Watched::of).collect());
            self.asked = Instant::now();
        }
    }

    fn stop(&mut self, jobs: Vec<Watched<'_>>) {
        let mut ids: Vec<_> = jobs.iter().filter_map(Watched::id).collect();
        ids.retain(|id| !self.told_to_stop.contains(id));
        // If this fails, the job still sees the request in its folder.
        let _ = commands::cancel(&ids);
        if !ids.is_empty() {
            self.pause = FIRST_PAUSE;
        }
        self.told_to_stop.extend(ids);
        for job in jobs {
            if (job.entry.store.status()).is_ok_and(|status| status.state == JobState::Queued) {
                job.entry.cancelled();
            }
        }
    }

    fn ask(&mut self, jobs: Vec<Watched<'_>>) {
        let queue = match commands::queue() {
            Ok(queue) => queue,
            Err(error) => {
                let silence = self.silent_since.get_or_insert_with(Instant::now).elapsed();
                for job in &jobs {
                    job.entry.fail_on(job.bear_silence(&error, silence));
                }
                return;
            }
        };
        self.silent_since = None;
        let forgotten = jobs.iter().filter(|job| !queue.contains_key(&job.name));
        let history = commands::history(&forgotten.filter_map(Watched::id).collect::<Vec<_>>());
        for job in &jobs {
            let listed = queue.get(&job.name).cloned().unwrap_or_else(|| {
                let id = job.id().unwrap_or_default();
                Listed {
                    id,
                    state: history.get(&id).map_or(FORGOTTEN, |it| it).to_owned(),
                    reason: String::new(),
                }
            });
            job.entry.fail_on(self.judge(job, &listed));
        }
    }

    fn judge(&mut self, job: &Watched<'_>, listed: &Listed) -> Result<()> {
        let Listed { id, state, reason } = listed;
        if job.entry.has_ended() {
            return Ok(());
        }
        if state != FORGOTTEN {
            job.record(listed);
        }
        let prefix = &job.entry.dispatch.origin.prefix;
        match fate(state) {
            Fate::Live => {}
            Fate::Pending if can_never_start(reason) => {
                let _ = commands::cancel(&[*id]);
                bail!(
                    "Slurm job {id} can never start ({reason}), so it was withdrawn; the operator must \
                     fit `{prefix}_SLURM_CORES`, `{prefix}_SLURM_TIME` and the other settings to the partition"
                );
            }
            Fate::Pending => {
                let limit_s = job.settings.max_pending_s;
                if job.attempt.pending_s(&job.entry.store)? > limit_s.into() {
                    let _ = commands::cancel(&[*id]);
                    bail!(
                        "Slurm job {id} did not start within {limit_s} s ({reason}), so it was withdrawn; \
                         start it again later, or have `{prefix}_SLURM_MAX_PENDING_S` raised"
                    );
                }
            }
            _ if job.entry.store.has(store::CANCEL) => job.entry.cancelled(),
            Fate::Cancelled => job.entry.end(
                JobState::Cancelled,
                format!("Slurm job {id} was cancelled outside this server"),
            ),
            Fate::Failed => bail!(
                "Slurm job {id} ended as {state}; {}",
                job.attempt.last_words()
            ),
            Fate::Interrupted => self.resubmit(job, state)?,
            Fate::Gone => {
                let since = self.gone_since.entry(job.name.clone());
                let grace = GRACE_POLLS * Duration::from_secs(job.settings.poll_s.into());
                if since.or_insert_with(Instant::now).elapsed() >= grace {
                    self.resubmit(job, "LOST")?;
                }
            }
        }
        Ok(())
    }

    fn resubmit(&mut self, job: &Watched<'_>, cause: &str) -> Result<()> {
        let Entry {
            store, dispatch, ..
        } = job.entry;
        let mut causes = job.attempt.job().unwrap_or_default().resubmitted_after;
        causes.push(cause.to_owned());
        if job.attempt.number - dispatch.first_attempt >= job.settings.max_resubmissions {
            bail!(
                "Slurm ended the job each time ({}), and no resubmission is left; finished steps are kept, \
                 so start it again, after a TIMEOUT with a longer `{}_SLURM_TIME`; {}",
                causes.join(", "),
                dispatch.origin.prefix,
                job.attempt.last_words()
            );
        }
        let launch = Attempt::launch(
            store,
            dispatch,
            job.settings,
            job.attempt.number + 1,
            causes,
        )?;
        self.note(&launch);
        match launch {
            Launch::OverLimit(error) => Err(error),
            Launch::Submitted | Launch::Uncertain => Ok(()),
        }
    }
}

impl<'a> Watched<'a> {
    fn of(entry: &'a Entry) -> Option<Self> {
        let attempt = Attempt::latest(&entry.store, &entry.dispatch).ok()??;
        Some(Self {
            settings: entry.dispatch.slurm.as_ref()?,
            name: attempt.name(&entry.store, &entry.dispatch),
            entry,
            attempt,
        })
    }

    fn id(&self) -> Option<u64> {
        self.attempt.job()?.job_id
    }

    fn record(&self, listed: &Listed) {
        self.update(|job| {
            (job.job_id, job.state) = (Some(listed.id), listed.state.clone());
            job.reason = Some(listed.reason.clone()).filter(|it| !matches!(&**it, "" | "None"));
        });
    }

    /// A running job does not need Slurm to answer, so only a waiting one is given up.
    fn bear_silence(&self, error: &anyhow::Error, silence: Duration) -> Result<()> {
        self.update(|job| job.reason = Some(format!("Slurm does not answer: {error:#}")));
        let patience = SILENT_POLLS * Duration::from_secs(self.settings.poll_s.into());
        if silence > patience && self.entry.store.status()?.state == JobState::Queued {
            bail!(
                "Slurm has not answered for {} s; start the job again once `squeue` works: {error:#}",
                silence.as_secs()
            );
        }
        Ok(())
    }

    /// The record only informs, so a failure to write it is no reason to end the job.
    fn update(&self, change: impl FnOnce(&mut super::SlurmJob)) {
        let known = self.attempt.job().unwrap_or_default();
        let mut job = known.clone();
        change(&mut job);
        if job != known {
            let _ = self.attempt.save(&job);
        }
    }
}
