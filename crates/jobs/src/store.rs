//! The files in a job's folder.

use std::ffi::OsString;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use simgate_jail::JailedPath;

use crate::backlog::Dispatch;
use crate::{Limits, SlurmJob, Subcommand};

/// Covers the whole folder; it is written in `job.json`.
const FORMAT_VERSION: u32 = 1;
pub(crate) const MAX_FILE_BYTES: u64 = 64 << 20;

const REQUEST: &str = "job.json";
/// Only a job that goes through the backlog has it.
const DISPATCH: &str = "dispatch.json";
const ATTEMPTS_FOLDER: &str = "attempts";
pub(crate) const STATUS: &str = "status.json";
pub(crate) const PROGRESS: &str = "progress.json";
pub(crate) const OUTCOME: &str = "outcome.json";
pub(crate) const LOG: &str = "worker.log";
/// Exists once someone has asked the job to stop.
pub(crate) const CANCEL: &str = "cancel";
/// Held by the submitter until the supervisor holds [`ALIVE_LOCK`].
pub(crate) const SUBMIT_LOCK: &str = "submit.lock";
pub(crate) const ALIVE_LOCK: &str = "alive.lock";
pub(crate) const PARTS_LOCK: &str = "parts.lock";

/// Between the id of a job and the number of one of its parts.
/// Written and removed, to see whether the disk takes anything.
const PROBE: &str = "probe";
const PROBE_BYTES: usize = 64 << 10;
const PART_SEPARATOR: char = '+';
pub(crate) const CANCELLED: &str = "the job was cancelled";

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
    #[serde(skip)]
    pub slurm: Option<SlurmJob>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Request {
    format_version: u32,
    pub(crate) time_limit_s: f64,
    pub(crate) cores: usize,
    pub(crate) uses_mpi: bool,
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
            slurm: None,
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
    pub(crate) fn new(task: Value, limits: Limits, cores: usize) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            time_limit_s: limits.time.as_secs_f64(),
            cores,
            uses_mpi: limits.uses_mpi,
            task,
        }
    }
}

impl Store {
    pub(crate) fn new(folder: JailedPath) -> Self {
        Self { folder }
    }

    /// The folder of all jobs.
    pub(crate) fn jobs_folder(&self) -> Result<JailedPath> {
        self.folder.parent().context("a job has no parent folder")
    }

    /// The id that the job was submitted under, which its parts share.
    pub(crate) fn id(&self) -> &str {
        let name = self.folder.name();
        name.split_once(PART_SEPARATOR).map_or(name, |(id, _)| id)
    }

    /// The job that this one is a part of, or else itself.
    pub(crate) fn whole(&self) -> Result<Self> {
        self.jobs_folder()?.child(self.id()).map(Self::new)
    }

    pub(crate) fn part(&self, index: usize) -> Result<Self> {
        let name = format!("{}{PART_SEPARATOR}{index}", self.id());
        self.jobs_folder()?.child(&name).map(Self::new)
    }

    /// The folder whose creation gives the right to start the job once.
    pub(crate) fn attempt(&self, number: u32) -> Result<JailedPath> {
        self.file(ATTEMPTS_FOLDER)?.child(&number.to_string())
    }

    /// The lowest number from `first` on that no attempt has.
    pub(crate) fn unused_attempt(&self, first: u32) -> Result<u32> {
        let mut number = first;
        while self.attempt(number)?.is_folder() {
            number += 1;
        }
        Ok(number)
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

    pub(crate) fn dispatch(&self) -> Result<Option<Dispatch>> {
        self.has(DISPATCH).then(|| self.read(DISPATCH)).transpose()
    }

    /// As last written, even if its writer has died.
    pub(crate) fn status(&self) -> Result<JobStatus> {
        self.read(STATUS)
    }

    pub(crate) fn end(&self, state: JobState, error: Option<String>) -> Result<()> {
        self.write(STATUS, &self.status()?.end(state, error))
    }

    /// Removes what an ended job has left, apart from its log and its attempts.
    pub(crate) fn clear(&self) -> Result<()> {
        [DISPATCH, PROGRESS, OUTCOME, CANCEL]
            .iter()
            .try_for_each(|name| self.file(name)?.remove())
    }

    /// Makes this a queued job.
    pub(crate) fn reset(&self, request: &Request, dispatch: Option<&Dispatch>) -> Result<()> {
        self.file(DISPATCH)?.remove()?;
        self.write(STATUS, &JobStatus::queued())?;
        self.clear()?;
        self.write(REQUEST, request)?;
        dispatch.map_or(Ok(()), |dispatch| self.write(DISPATCH, dispatch))
    }

    /// Takes back the start of an attempt that Slurm has ended.
    pub(crate) fn queue_again(&self) -> Result<()> {
        self.file(OUTCOME)?.remove()?;
        let status = JobStatus {
            submitted: self.status()?.submitted,
            ..JobStatus::queued()
        };
        self.write(STATUS, &status)
    }

    /// What makes the server's binary act on this job.
    pub(crate) fn arguments(&self, subcommand: &str) -> [OsString; 4] {
        Subcommand::arguments(subcommand, &self.folder)
    }

    /// Sets the server's binary to act on this job, and to print into its log.
    pub(crate) fn direct(&self, command: &mut Command, subcommand: &str) -> Result<()> {
        let log = self.file(LOG)?.append()?;
        command
            .args(self.arguments(subcommand))
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log);
        Ok(())
    }

    /// Ends the sentence that says how a process of this job died.
    pub(crate) fn death_advice(&self) -> String {
        // A process that cannot write cannot leave its last words either.
        match self
            .file(PROBE)
            .and_then(|file| file.write([0; PROBE_BYTES]).and_then(|()| file.remove()))
        {
            Err(error) => format!("it may only have been unable to write: {error:#}"),
            Ok(()) => format!(
                "see `{}`, then start it again",
                self.folder.absolute().join(LOG).display()
            ),
        }
    }
}
