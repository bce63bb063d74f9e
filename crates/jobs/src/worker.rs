//! The process that does a job's work.

use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;
use simgate_jail::JailedPath;

use crate::store::{self, Outcome, Progress, Request, Store};
use crate::{Job, tree};

/// Progress is saved at most this often, however often it is reported.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// Held while the outcome is saved, and for good once the worker has begun to stop its engines:
/// what the work returns after that is no outcome.
static ENDING: Mutex<()> = Mutex::new(());

/// What the work knows about its job.
#[derive(Debug)]
pub struct Worker {
    store: Store,
    request: Request,
    progress: Sender<Progress>,
}

impl Worker {
    /// For a part, the id of the whole job.
    pub fn id(&self) -> &str {
        self.store.id()
    }

    /// All parts of the job, in the order of their submission. A job that is in one piece has none.
    pub fn parts(&self) -> Result<Vec<Job>> {
        Job::new(self.store.whole()?).parts()
    }

    /// The operator's words to put before an MPI program, such as `srun`. Often there are none.
    pub fn launcher(&self) -> Result<Vec<String>> {
        let slurm = self.store.dispatch()?.and_then(|dispatch| dispatch.slurm);
        let words = slurm.map(|slurm| slurm.launcher).unwrap_or_default();
        let cores = self.cores().to_string();
        Ok(words
            .iter()
            .map(|it| it.replace("{cores}", &cores))
            .collect())
    }

    /// The task that was submitted.
    pub fn task<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.request.task).context("cannot read the job's task")
    }

    /// The root of the jail that holds the jobs' folder.
    pub fn workspace(&self) -> Result<JailedPath> {
        JailedPath::root(self.store.folder.root_folder())
    }

    /// The cores that the queue has set aside for this job.
    pub fn cores(&self) -> usize {
        self.request.cores
    }

    /// How long the job may take in all.
    pub fn time_limit(&self) -> Duration {
        Duration::try_from_secs_f64(self.request.time_limit_s).unwrap_or(Duration::MAX)
    }

    /// Reports how far the work is, from 0 to 1. It is cheap, and never waits for the disk.
    pub fn progress(&self, fraction: f64, message: &str) {
        let fraction = if fraction.is_nan() {
            0.0
        } else {
            fraction.clamp(0.0, 1.0)
        };
        let _ = self.progress.send(Progress {
            fraction,
            message: message.to_owned(),
        });
    }
}

/// Does the job with `perform`, and saves what that returns.
pub(crate) fn work(store: &Store, perform: impl FnOnce(&Worker) -> Result<Value>) -> Result<()> {
    let watched = store.clone();
    std::thread::spawn(move || stop_with_supervisor(&watched));

    let (progress, reports) = mpsc::channel();
    let worker = Worker {
        request: store.request()?,
        store: store.clone(),
        progress,
    };
    let reported = store.clone();
    std::thread::spawn(move || save_progress(&reported, &reports));

    let outcome = match perform(&worker) {
        Ok(value) => Outcome::Result(value),
        Err(error) => Outcome::Error(format!("{error:#}")),
    };
    let _not_stopping = ENDING.lock();
    store.write(store::OUTCOME, &outcome)
}

/// Standard input is a pipe that only the supervisor's death closes.
fn stop_with_supervisor(store: &Store) {
    let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
    let _no_outcome = ENDING.lock();
    tree::kill(store);
    std::process::exit(1);
}

fn save_progress(store: &Store, reports: &Receiver<Progress>) {
    while let Ok(report) = reports.recv() {
        // Lost progress is no reason to stop the work.
        let _ = store.write(
            store::PROGRESS,
            &reports.try_iter().last().unwrap_or(report),
        );
        std::thread::sleep(PROGRESS_INTERVAL);
    }
}
