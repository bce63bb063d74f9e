//! The tasks that this server uploaded: one file each, written once the upload is complete.

use std::fmt;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use simgate_jail::{JailedPath, Lock, is_not_found};

const FORMAT_VERSION: u32 = 1;
const MAX_RECORD_BYTES: u64 = 1 << 20;
const DIGEST_CHARACTERS: usize = 64;

/// A task's id that is safe in a URL and as a file name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct TaskId(String);

impl TaskId {
    pub(super) fn new(id: &str) -> Result<Self> {
        let id = id.trim();
        ensure!(
            super::is_plain_name(id),
            "`task_id` must be 1 to {} letters, digits, `-` and `_`, as `upload_simulation` or `list_tasks` gives it",
            super::MAX_NAME_BYTES
        );
        Ok(Self(id.to_owned()))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct TaskRecord {
    pub(super) task_id: String,
    pub(super) task_name: String,
    /// The simulation's digest, as its validation gave it.
    pub(super) digest: String,
    /// The API endpoint of the upload. The same id at another endpoint is another task.
    pub(super) endpoint: String,
    pub(super) uploaded_at: jiff::Timestamp,
    /// The names of the checks that the scientific review flagged.
    pub(super) review_flags: Vec<String>,
    /// What each of those flags says. Earlier releases did not keep this.
    #[serde(default)]
    pub(super) review_details: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) struct TaskRecords {
    folder: JailedPath,
}

impl TaskRecords {
    pub(super) fn new(folder: JailedPath) -> Self {
        Self { folder }
    }

    pub(super) fn add(&self, task: &TaskId, record: &TaskRecord) -> Result<()> {
        self.file(task)?.write_stored(FORMAT_VERSION, record)
    }

    /// True if a record with this id exists, for any endpoint.
    pub(super) fn contains(&self, task: &TaskId) -> Result<bool> {
        Ok(self.file(task)?.is_file())
    }

    /// The record of a task that this server uploaded to `endpoint`.
    pub(super) fn find(&self, task: &TaskId, endpoint: &str) -> Result<Option<TaskRecord>> {
        match read_record(&self.file(task)?) {
            Ok(record) => Ok(Some(record)
                .filter(|record| record.task_id == task.as_str() && record.endpoint == endpoint)),
            Err(error) if is_not_found(&error) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Like [`Self::find`], but fails if this server did not upload the task.
    pub(super) fn require_uploaded(&self, task: &TaskId, endpoint: &str) -> Result<TaskRecord> {
        self.find(task, endpoint)?.with_context(|| {
            format!(
                "this server did not upload `{task}` to the present endpoint, so it may not start or abort it; see `list_tasks`, or call `upload_simulation`"
            )
        })
    }

    /// Every record, the newest first, and the names of the files that cannot be read.
    pub(super) fn all(&self) -> Result<(Vec<TaskRecord>, Vec<String>)> {
        let (mut records, mut unreadable) = (Vec::new(), Vec::new());
        let files = self.folder.list()?.into_iter().map(|entry| entry.path);
        for file in files.filter(|file| file.name().ends_with(".json")) {
            match read_record(&file) {
                Ok(record) => records.push(record),
                Err(_) => unreadable.push(file.relative()),
            }
        }
        records.sort_by_key(|record| std::cmp::Reverse(record.uploaded_at));
        Ok((records, unreadable))
    }

    /// Keeps other calls and servers from starting or aborting the task while the lock is held.
    pub(super) fn lock(&self, task: &TaskId) -> Result<Lock> {
        self.lock_file(task)?.lock()
    }

    pub(super) fn is_locked(&self, task: &TaskId) -> Result<bool> {
        self.lock_file(task)?.is_locked()
    }

    fn lock_file(&self, task: &TaskId) -> Result<JailedPath> {
        self.folder.child(&format!("{task}.lock"))
    }

    fn file(&self, task: &TaskId) -> Result<JailedPath> {
        self.folder.child(&format!("{task}.json"))
    }
}

fn read_record(file: &JailedPath) -> Result<TaskRecord> {
    let record: TaskRecord = file.read_stored(MAX_RECORD_BYTES, FORMAT_VERSION)?;
    ensure!(
        record.digest.len() == DIGEST_CHARACTERS
            && record.digest.bytes().all(|byte| byte.is_ascii_hexdigit()),
        "`{file}` holds no digest of the simulation; upload it again"
    );
    Ok(record)
}
