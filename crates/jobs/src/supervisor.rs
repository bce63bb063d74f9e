//! The process that owns a job: it queues it, starts the worker and records how it ended.

use std::io::Write;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;

use crate::queue::Ticket;
use crate::store::{self, JobState, JobStatus, Outcome, Store};
use crate::{WORK_SUBCOMMAND, cores, tree};

const WORKER_POLL: Duration = Duration::from_millis(20);
const QUEUE_POLL: Duration = Duration::from_millis(100);

/// Runs the job in `folder` under `root` to its end.
pub fn supervise(root: &Path, folder: &str) -> Result<()> {
    let store = Store::from_arguments(root, folder)?;
    let _alive = store.file(store::ALIVE_LOCK)?.lock()?;
    let mut status: JobStatus = store.read(store::STATUS)?;
    let status = match run(&store, &mut status) {
        Ok(JobState::Cancelled) => status.end(
            JobState::Cancelled,
            Some("the job was cancelled".to_owned()),
        ),
        Ok(state) => status.end(state, None),
        Err(error) => status.end(JobState::Failed, Some(format!("{error:#}"))),
    };
    store.write(store::STATUS, &status)
}

fn run(store: &Store, status: &mut JobStatus) -> Result<JobState> {
    let request = store.request()?;
    let program = std::env::current_exe().context("cannot find the server's own program")?;
    let all_cores = cores()?;
    let ticket = Ticket::take(store, request.cores)?;
    // The submitter returns now, so jobs queue in the order of their calls. It may already be gone.
    let _ = std::io::stdout().write_all(b"\n");
    while !ticket.is_called(all_cores)? {
        if store.has(store::CANCEL) {
            return Ok(JobState::Cancelled);
        }
        std::thread::sleep(QUEUE_POLL);
    }

    let mut command = store.own_process(&program, WORK_SUBCOMMAND)?;
    tree::mark(&mut command, store);
    // The worker takes the closing of this pipe as news of our death.
    let mut worker = command
        .stdin(Stdio::piped())
        .spawn()
        .context("cannot start the worker")?;
    status.state = JobState::Running;
    status.started = Some(Timestamp::now());
    status.pid = Some(worker.id());
    let ending = store
        .write(store::STATUS, status)
        .and_then(|()| watch(store, &mut worker, request.time_limit_s));
    tree::kill(store);
    let _ = worker.kill();
    let _ = worker.wait();
    ending
}

fn watch(store: &Store, worker: &mut Child, time_limit_s: f64) -> Result<JobState> {
    let started = Instant::now();
    loop {
        if let Some(exit) = worker.try_wait()? {
            return match store.read(store::OUTCOME) {
                Ok(Outcome::Result(_)) => Ok(JobState::Finished),
                Ok(Outcome::Error(error)) => bail!(error),
                Err(_) => bail!("the worker died ({exit}); {}", store.death_advice()),
            };
        }
        if store.has(store::CANCEL) {
            return Ok(JobState::Cancelled);
        }
        if started.elapsed().as_secs_f64() > time_limit_s {
            bail!(
                "the job was stopped at its time limit of {time_limit_s} s; make it smaller, or raise the limit"
            );
        }
        std::thread::sleep(WORKER_POLL);
    }
}
