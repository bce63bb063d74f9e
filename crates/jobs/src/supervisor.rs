//! The process that owns a job: it starts the worker and records how it ended.

use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;

use crate::environment::{self, Origin};
use crate::queue::Ticket;
use crate::store::{self, JobState, JobStatus, Outcome, Store};
use crate::{Subcommand, cores, platform, tree};

const WORKER_POLL: Duration = Duration::from_millis(20);
const QUEUE_POLL: Duration = Duration::from_millis(100);
/// On a compute node each look goes to the shared file system.
const REMOTE_POLL: Duration = Duration::from_millis(500);
/// Slurm ends a job by signalling all its processes in turn. If the engine is the first to go, the
/// worker takes that for a failure; a supervisor that lives this much longer knows that it was one.
const SIGNAL_DELAY: Duration = Duration::from_secs(1);

/// Starts a supervisor on this machine. If it dies before it holds its lock, the job reads as failed.
pub(crate) fn start(store: &Store, origin: &Origin) -> Result<()> {
    let mut command = origin.command(&origin.program);
    store.direct(&mut command, Subcommand::SUPERVISE)?;
    platform::start_detached(command).context("cannot start the job's process")
}

/// Waits for free cores, and runs the job to its end.
pub(crate) fn supervise(store: &Store) -> Result<()> {
    let _alive = store.file(store::ALIVE_LOCK)?.lock()?;
    let ending = wait_for_cores(store).and_then(|ticket| match ticket {
        Some(_held) => run(store, WORKER_POLL, &|| store.has(store::CANCEL)),
        None => Ok(JobState::Cancelled),
    });
    record(store, ending)
}

/// Runs the job on the compute node that Slurm has given to attempt `number`.
pub(crate) fn supervise_attempt(store: &Store, number: u32) -> Result<()> {
    // A node that was given up for dead may come back, and a withdrawn job may start after all.
    let token = store.dispatch()?.map(|dispatch| dispatch.token);
    let is_wanted = || {
        let dispatch = store.dispatch().ok().flatten();
        dispatch.is_some_and(|it| {
            Some(&it.token) == token.as_ref()
                && it.latest_attempt(store).is_ok_and(|it| it == Some(number))
        }) && store.status().is_ok_and(|it| !it.state.has_ended())
    };
    if !is_wanted() {
        return Ok(());
    }
    let must_stop = || store.has(store::CANCEL) || !is_wanted();
    let ending = run(store, REMOTE_POLL, &must_stop);
    std::thread::sleep(SIGNAL_DELAY);
    if is_wanted() {
        record(store, ending)?;
    }
    Ok(())
}

/// `None` if the job was cancelled first.
fn wait_for_cores(store: &Store) -> Result<Option<Ticket>> {
    let all_cores = cores()?;
    let ticket = Ticket::take(store, store.request()?.cores)?;
    // The submitter returns now, so jobs queue in the order of their calls.
    platform::report_start();
    while !ticket.is_called(all_cores)? {
        if store.has(store::CANCEL) {
            return Ok(None);
        }
        std::thread::sleep(QUEUE_POLL);
    }
    Ok(Some(ticket))
}

fn record(store: &Store, ending: Result<JobState>) -> Result<()> {
    match ending {
        Ok(JobState::Cancelled) => store.end(JobState::Cancelled, Some(store::CANCELLED.into())),
        Ok(state) => store.end(state, None),
        Err(error) => store.end(JobState::Failed, Some(format!("{error:#}"))),
    }
}

fn run(store: &Store, poll: Duration, must_stop: &dyn Fn() -> bool) -> Result<JobState> {
    if must_stop() {
        return Ok(JobState::Cancelled);
    }
    let (request, status) = (store.request()?, store.status()?);
    let program = std::env::current_exe().context("cannot find the server's own program")?;
    let mut command = environment::own_command(program);
    if let Some(dispatch) = store.dispatch()? {
        command.current_dir(dispatch.origin.folder);
    }
    store.direct(&mut command, Subcommand::WORK)?;
    tree::mark(&mut command, store);
    // The worker takes the closing of this pipe as news of our death.
    let mut worker = command
        .stdin(Stdio::piped())
        .spawn()
        .context("cannot start the worker")?;
    let status = JobStatus {
        state: JobState::Running,
        started: Some(Timestamp::now()),
        pid: Some(worker.id()),
        ..status
    };
    let ending = store
        .write(store::STATUS, &status)
        .and_then(|()| watch(store, &mut worker, request.time_limit_s, poll, must_stop));
    tree::kill(store);
    let _ = worker.kill();
    let _ = worker.wait();
    ending
}

fn watch(
    store: &Store,
    worker: &mut Child,
    time_limit_s: f64,
    poll: Duration,
    must_stop: &dyn Fn() -> bool,
) -> Result<JobState> {
    let started = Instant::now();
    loop {
        if let Some(exit) = worker.try_wait()? {
            return match store.read(store::OUTCOME) {
                Ok(Outcome::Result(_)) => Ok(JobState::Finished),
                Ok(Outcome::Error(error)) => bail!(error),
                Err(_) => bail!("the worker died ({exit}); {}", store.death_advice()),
            };
        }
        if must_stop() {
            return Ok(JobState::Cancelled);
        }
        if started.elapsed().as_secs_f64() > time_limit_s {
            bail!(
                "the job was stopped at its time limit of {time_limit_s} s; make it smaller, or raise the limit"
            );
        }
        std::thread::sleep(poll);
    }
}
