//! Background work that outlives the server, on this machine or on Slurm.
//!
//! A job is a folder and two processes of the server's own binary. The supervisor watches the
//! clock and the cancel request, and records the end. The worker computes. Each stops the whole
//! process tree when the other dies, so no engine is left running unowned.
//!
//! A single local job gets its supervisor at once. All others wait in a backlog, from which one
//! dispatcher process starts them here or hands them to Slurm.

mod backlog;
mod bounded;
mod dispatcher;
mod environment;
mod job;
mod platform;
mod queue;
mod scheduler;
mod slurm;
mod store;
mod subcommand;
mod supervisor;
mod tree;
mod worker;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use simgate_jail::JailedPath;

pub use bounded::BoundedChild;
pub use environment::{command, cores};
pub use job::Job;
pub use platform::host_name;
pub use scheduler::Scheduler;
pub use slurm::SlurmJob;
pub use store::{JobState, JobStatus};
pub use subcommand::Subcommand;
pub use worker::Worker;

use backlog::{Backlog, Dispatch};
use environment::Origin;
use store::{Request, Store};

/// The jobs of one workspace.
#[derive(Clone, Debug)]
pub struct Jobs {
    folder: JailedPath,
    /// Looked up at the start: once an upgrade has replaced the file, Linux no longer gives its path.
    program: PathBuf,
    scheduler: Scheduler,
}

/// What a job may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    time: Duration,
    cores: Option<usize>,
    uses_mpi: bool,
}

/// How a job comes to run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    Soonest,
    InTurn,
    AfterParts(usize),
}

impl Limits {
    /// All cores, for at most `time` from when the job leaves the queue.
    pub fn time(time: Duration) -> Self {
        Self {
            time,
            cores: None,
            uses_mpi: false,
        }
    }

    /// At most `cores`, so that other jobs can run beside this one.
    #[must_use]
    pub fn with_cores(self, cores: usize) -> Self {
        Self {
            cores: Some(cores),
            ..self
        }
    }

    /// The cores are MPI ranks, and not threads of one process.
    #[must_use]
    pub fn with_mpi(self) -> Self {
        Self {
            uses_mpi: true,
            ..self
        }
    }
}

impl Jobs {
    /// Keeps jobs in `folder`, which nothing else may use. No id may hold a `+`.
    pub fn new(folder: JailedPath, scheduler: Scheduler) -> Result<Self> {
        Ok(Self {
            folder,
            program: std::env::current_exe().context("cannot find the server's own program")?,
            scheduler,
        })
    }

    pub fn scheduler(&self) -> &Scheduler {
        &self.scheduler
    }

    /// Queues `task` under `id`. A job with that id that has ended is replaced.
    pub fn submit(&self, id: &str, task: &impl Serialize, limits: Limits) -> Result<Job> {
        self.place(self.store(id)?, task, limits, Start::Soonest)
    }

    /// Like [`Self::submit`], for one of many: it has no process while it waits.
    pub fn submit_in_turn(&self, id: &str, task: &impl Serialize, limits: Limits) -> Result<Job> {
        self.place(self.store(id)?, task, limits, Start::InTurn)
    }

    /// Queues a job for each of `parts`. When they have ended, `task` runs on this machine to
    /// gather their results. The job that is returned stands for them all.
    pub fn submit_in_parts<T: Serialize>(
        &self,
        id: &str,
        parts: &[T],
        task: &T,
        limits: Limits,
    ) -> Result<Job> {
        let store = self.store(id)?;
        let _no_other_parts = store.file(store::PARTS_LOCK)?.lock()?;
        ensure_idle(&store)?;
        // A server that died while it submitted may have left some.
        let stores = (0..parts.len()).map(|index| store.part(index));
        let stores = stores.collect::<Result<Vec<_>>>()?;
        let earlier = stores.iter().filter(|part| part.exists());
        Job::cancel_all(&earlier.cloned().map(Job::new).collect::<Vec<_>>())?;
        // So that no part takes the results of earlier ones for those of its siblings.
        stores.iter().try_for_each(Store::clear)?;
        for (part, task) in stores.into_iter().zip(parts) {
            self.place(part, task, limits, Start::InTurn)?;
        }
        self.place(
            store,
            task,
            limits.with_cores(1),
            Start::AfterParts(parts.len()),
        )
    }

    /// The job with this id, whichever server submitted it.
    pub fn find(&self, id: &str) -> Result<Option<Job>> {
        let store = self.store(id)?;
        Ok(store.exists().then(|| Job::new(store)))
    }

    fn store(&self, id: &str) -> Result<Store> {
        self.folder.child(id).map(Store::new)
    }

    fn place(
        &self,
        store: Store,
        task: &impl Serialize,
        limits: Limits,
        start: Start,
    ) -> Result<Job> {
        let (slurm, parts) = match start {
            Start::AfterParts(parts) => (None, parts),
            Start::Soonest | Start::InTurn => (self.scheduler.slurm.clone(), 0),
        };
        let all_cores = match &slurm {
            Some(slurm) => slurm::ensure_installed(&self.scheduler.prefix).map(|()| slurm.cores)?,
            None => cores()?,
        };
        let cores = limits.cores.map_or(all_cores, |it| it.clamp(1, all_cores));
        let request = Request::new(serde_json::to_value(task)?, limits, cores);
        let origin = Origin::here(&self.program, &self.scheduler.prefix);

        let _submitting = store.file(store::SUBMIT_LOCK)?.lock()?;
        ensure_idle(&store)?;
        if slurm.is_none() && start == Start::Soonest {
            store.reset(&request, None)?;
            supervisor::start(&store, &origin)?;
        } else {
            let dispatch = Dispatch::new(&store, origin, slurm, parts)?;
            store.reset(&request, Some(&dispatch))?;
            Backlog::of(&store)?.keep(&store, &dispatch)?;
        }
        Ok(Job::new(store))
    }
}

fn ensure_idle(store: &Store) -> Result<()> {
    let is_in_backlog = store
        .dispatch()?
        .is_some_and(|it| it.needs_dispatcher(store))
        && !store.status()?.state.has_ended();
    ensure!(
        !store.file(store::ALIVE_LOCK)?.is_locked()? && !is_in_backlog,
        "`{}` is still running; wait for it or cancel it",
        store.folder.name()
    );
    Ok(())
}
