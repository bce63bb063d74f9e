//! The files in a job's folder.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use simgate_jail::JailedPath;

use crate::environment;

/// Covers the whole folder; it is written in `job.json`.
const FORMAT_VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 64 << 20;

const REQUEST: &str = "job.json";
pub(crate) const STATUS: &str = "status.json";
pub(crate) const PROGRESS: &str = "progress.json";
pub(crate) const OUTCOME: &str = "outcome.json";
pub(crate) const LOG: &str = "worker.log";
/// Exists once someone has asked the job to stop.
pub(crate) const CANCEL: &str = "cancel";
/// Held by the submitter until the supervisor holds [`ALIVE_LOCK`].
pub(crate) const SUBMIT_LOCK: &str = "submit.lock";
pub(crate) const ALIVE_LOCK: &str = "alive.lock";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Queued,
    Running,
    Finished,
    /// The work returned an error, ran out of time or died.
    Failed,
    Cancelled,
}

/// Where a job stands.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct JobStatus {
    pub state: JobState,
    /// From 0 to 1, as the worker reckons it.
    #[serde(skip)]
    pub progress: f64,
    /// What the job is doing.
    #[serde(skip)]
    pub message: String,
    /// Why the job failed or was cancelled.
    pub error: Option<String>,
    pub submitted: Timestamp,
    pub started: Option<Timestamp>,
    pub ended: Option<Timestamp>,
    /// The worker's process id, once it runs.
    pub pid: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Request {
    format_version: u32,
    pub(crate) time_limit_s: f64,
    pub(crate) cores: usize,
    pub(crate) task: Value,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub(crate) fraction: f64,
    pub(crate) message: String,
}

/// What the work returned.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Result(Value),
    Error(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Store {
    pub(crate) folder: JailedPath,
}

impl JobState {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

impl JobStatus {
    pub(crate) fn queued() -> Self {
        Self {
            state: JobState::Queued,
            progress: 0.0,
            message: String::new(),
            error: None,
            submitted: Timestamp::now(),
            started: None,
            ended: None,
            pid: None,
        }
    }

    pub(crate) fn end(self, state: JobState, error: Option<String>) -> Self {
        Self {
            state,
            error,
            ended: Some(Timestamp::now()),
            ..self
        }
    }
}

impl Request {
    pub(crate) fn new(task: Value, time_limit: Duration, cores: usize) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            time_limit_s: time_limit.as_secs_f64(),
            cores,
            task,
        }
    }
}

impl Store {
    pub(crate) fn new(folder: JailedPath) -> Self {
        Self { folder }
    }

    /// The store that [`Self::own_process`] named on a command line.
    pub(crate) fn from_arguments(root: &Path, folder: &str) -> Result<Self> {
        Ok(Self::new(JailedPath::root(root)?.join(folder)?))
    }

    pub(crate) fn file(&self, name: &str) -> Result<JailedPath> {
        self.folder.child(name)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.file(name).is_ok_and(|file| file.is_file())
    }

    pub(crate) fn exists(&self) -> bool {
        self.has(REQUEST)
    }

    pub(crate) fn read<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        self.file(name)?.read_json(MAX_FILE_BYTES)
    }

    pub(crate) fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.file(name)?.write_json(value)
    }

    pub(crate) fn request(&self) -> Result<Request> {
        self.file(REQUEST)?
            .read_stored(MAX_FILE_BYTES, FORMAT_VERSION)
    }

    /// Makes this a queued job. The log of an earlier job with the same id stays.
    pub(crate) fn reset(&self, request: &Request) -> Result<()> {
        self.write(STATUS, &JobStatus::queued())?;
        for name in [PROGRESS, OUTCOME, CANCEL] {
            self.file(name)?.remove()?;
        }
        self.write(REQUEST, request)
    }

    /// The server's binary, set to act on this job and to print into its log.
    pub(crate) fn own_process(&self, program: &Path, subcommand: &str) -> Result<Command> {
        let log = self.file(LOG)?.append()?;
        let mut command = environment::own_command(program);
        command
            .args([subcommand, "--"])
            .arg(self.folder.root_folder())
            .arg(self.folder.relative());
        command
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log);
        Ok(command)
    }

    /// Ends the sentence that says how a process of this job died.
    pub(crate) fn death_advice(&self) -> String {
        format!(
            "see `{}`, then start it again",
            self.folder.absolute().join(LOG).display()
        )
    }
}
