//! `_run_state.json`: the workspace's latest job, for programs written against the original.
//!
//! Nothing here reads it to decide anything; the jobs keep their own state.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use simgate_jail::JailedPath;
use simgate_jobs::JobState;

use super::Task;
use crate::model::local_time;
use crate::workspace::{Project, RUN_STATE_FILE};

const FORMAT_VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;
const RUNNING: &str = "running";

#[derive(Serialize, Deserialize)]
struct RunState {
    format_version: u32,
    pid: u32,
    kind: String,
    cmd: Vec<String>,
    cwd: String,
    log: String,
    started: String,
    status: String,
    exit_code: Option<i32>,
    ended: Option<String>,
}

pub(super) fn begin(project: &Project, task: &Task) -> Result<()> {
    file(project)?.write_json(&RunState {
        format_version: FORMAT_VERSION,
        pid: std::process::id(),
        kind: task.kind().to_owned(),
        cmd: std::env::args_os()
            .map(|word| word.to_string_lossy().into_owned())
            .collect(),
        cwd: shown(project.folder()),
        log: shown(&project.folder().child(&task.log_name())?),
        started: local_time(),
        status: RUNNING.to_owned(),
        exit_code: None,
        ended: None,
    })
}

/// Records the end of the project's job, if the file still shows that job as running.
pub(super) fn settle(project: &Project, state: JobState) {
    let (status, exit_code) = match state {
        JobState::Finished => ("finished", Some(0)),
        JobState::Failed => ("failed", Some(1)),
        JobState::Cancelled => ("stopped", None),
        JobState::Queued | JobState::Running => return,
    };
    // The job's result does not depend on this copy, so a failure to update it is no error.
    let _ = file(project).and_then(|file| {
        let old: RunState = file.read_stored(MAX_BYTES, FORMAT_VERSION)?;
        if old.status != RUNNING || old.cwd != shown(project.folder()) {
            return Ok(());
        }
        let (status, ended) = (status.to_owned(), Some(local_time()));
        file.write_json(&RunState {
            status,
            exit_code,
            ended,
            ..old
        })
    });
}

fn file(project: &Project) -> Result<JailedPath> {
    project
        .folder()
        .parent()
        .context("the project is in no workspace")?
        .child(RUN_STATE_FILE)
}

fn shown(path: &JailedPath) -> String {
    path.absolute().display().to_string()
}
