//! Jobs that the dispatcher is to start or is following. A waiting one costs no process.

use std::process::Stdio;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use simgate_jail::{JailedPath, Lock};

use crate::environment::Origin;
use crate::slurm::Slurm;
use crate::store::{self, JobState, Store};
use crate::{Job, Subcommand, platform};

const FOLDER: &str = ".backlog";
const DISPATCHERS_FOLDER: &str = ".dispatchers";

/// How a job is to be started, in its `dispatch.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Dispatch {
    /// Tells this job from earlier ones with the same id.
    pub(crate) token: String,
    submitted_ns: i128,
    /// Earlier jobs with the same id keep their attempts.
    pub(crate) first_attempt: u32,
    pub(crate) origin: Origin,
    /// `None` for this machine.
    pub(crate) slurm: Option<Slurm>,
    /// How many jobs must end before this one starts.
    pub(crate) parts: usize,
}

/// One empty file for each job that has not ended, named so that they sort by age.
pub(crate) struct Backlog {
    jobs: JailedPath,
}

/// A job of the backlog.
pub(crate) struct Entry {
    pub(crate) store: Store,
    pub(crate) dispatch: Dispatch,
    pub(crate) marker: JailedPath,
}

impl Dispatch {
    pub(crate) fn new(
        store: &Store,
        origin: Origin,
        slurm: Option<Slurm>,
        parts: usize,
    ) -> Result<Self> {
        Ok(Self {
            token: format!("{:08x}", fastrand::u32(..)),
            submitted_ns: Timestamp::now().as_nanosecond(),
            first_attempt: store.unused_attempt(1)?,
            origin,
            slurm,
            parts,
        })
    }

    /// `None` while the job waits to be started.
    pub(crate) fn latest_attempt(&self, store: &Store) -> Result<Option<u32>> {
        let unused = store.unused_attempt(self.first_attempt)?;
        Ok((unused > self.first_attempt).then(|| unused - 1))
    }

    /// False once a supervisor on this machine has taken over.
    pub(crate) fn needs_dispatcher(&self, store: &Store) -> bool {
        self.slurm.is_some() || !(store.attempt(self.first_attempt)).is_ok_and(|it| it.is_folder())
    }
}

impl Backlog {
    pub(crate) fn new(jobs: JailedPath) -> Self {
        Self { jobs }
    }

    pub(crate) fn of(store: &Store) -> Result<Self> {
        store.jobs_folder().map(Self::new)
    }

    /// Makes sure that the job is listed, and that a dispatcher runs on this machine.
    pub(crate) fn keep(&self, store: &Store, dispatch: &Dispatch) -> Result<()> {
        let marker = self.marker(store, dispatch)?;
        let is_listed = marker.is_file();
        if is_listed && self.own_file("alive")?.is_locked()? {
            return Ok(());
        }
        let _no_change_of_dispatcher = self.hold()?;
        marker.append()?;
        if self.own_file("alive")?.is_locked()? {
            return Ok(());
        }
        let mut command = dispatch.origin.command(&dispatch.origin.program);
        command
            .args(Subcommand::arguments(Subcommand::DISPATCH, &self.jobs))
            .stdin(Stdio::null())
            .stderr(self.own_file("log")?.append()?);
        platform::start_detached(command).context("cannot start the dispatcher of jobs")
    }

    /// Held while a dispatcher starts or decides to end, so that no new job is overlooked.
    pub(crate) fn hold(&self) -> Result<Lock> {
        self.own_file("start")?.lock()
    }

    /// Held by this machine's dispatcher.
    pub(crate) fn take_over(&self) -> Result<Lock> {
        self.own_file("alive")?.lock()
    }

    /// Oldest first.
    pub(crate) fn markers(&self) -> Result<Vec<JailedPath>> {
        let entries = self.jobs.child(FOLDER)?.list()?;
        Ok(entries.into_iter().map(|entry| entry.path).collect())
    }

    /// `None` if the job has been replaced or deleted.
    pub(crate) fn entry(&self, marker: &JailedPath) -> Option<Entry> {
        let id = marker.name().splitn(3, '-').nth(2)?;
        let store = Store::new(self.jobs.child(id).ok()?);
        let dispatch = store.dispatch().ok()??;
        (self.marker(&store, &dispatch).ok()?.name() == marker.name()).then(|| Entry {
            marker: marker.clone(),
            store,
            dispatch,
        })
    }

    fn marker(&self, store: &Store, dispatch: &Dispatch) -> Result<JailedPath> {
        let (time, token, id) = (dispatch.submitted_ns, &dispatch.token, store.folder.name());
        let name = format!("{time:020}-{token}-{id}");
        self.jobs.child(FOLDER)?.child(&name)
    }

    /// Locks are trusted only within one machine, so each has its own.
    fn own_file(&self, kind: &str) -> Result<JailedPath> {
        let name = format!("{}.{kind}", platform::host_name());
        self.jobs.child(DISPATCHERS_FOLDER)?.child(&name)
    }
}

impl Entry {
    /// Also true of a job that has been replaced or deleted.
    pub(crate) fn has_ended(&self) -> bool {
        let current = self.store.dispatch().ok().flatten();
        if current.is_none_or(|current| current.token != self.dispatch.token) {
            return true;
        }
        Job::new(self.store.clone()).has_ended().unwrap_or(true)
    }

    pub(crate) fn fail_on(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.end(JobState::Failed, format!("{error:#}"));
        }
    }

    pub(crate) fn cancelled(&self) {
        self.end(JobState::Cancelled, store::CANCELLED.to_owned());
    }

    pub(crate) fn end(&self, state: JobState, cause: String) {
        if !self.has_ended()
            && let Err(error) = self.store.end(state, Some(cause))
        {
            eprintln!("{error:#}");
        }
    }
}
