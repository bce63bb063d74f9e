//! The operator's settings, from environment variables.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use simgate_antenna::scene::Method;
use simgate_gate::parse_switch;
use simgate_jail::JailedPath;
use simgate_jobs::Scheduler;
use simgate_variables::look_up;
use simgate_variables::openems::{ISOLATE, METHOD, PARTICIPANT, TIME_LIMIT_S, WORKSPACE};

use crate::store::Workspace;

/// The default limit on a job: long enough for a sweep on a large mesh, and short enough to end a
/// forgotten job overnight.
const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(12 * 3600);

/// How the operator has set the server up.
#[derive(Debug)]
pub struct Settings {
    pub workspace: JailedPath,
    /// The student's code, which is empty if there is none.
    pub participant: String,
    /// True if only the participant's projects can be seen.
    isolate: bool,
    /// The method of new projects.
    method: Method,
    /// The time after which a job is stopped.
    pub time_limit: Duration,
    pub scheduler: Scheduler,
}

impl Settings {
    pub fn read() -> Result<Self> {
        let participant = PARTICIPANT.text().unwrap_or_default();
        let isolate = parse_switch(ISOLATE.name, &ISOLATE.text().unwrap_or_default())?;
        ensure!(
            !isolate || !participant.is_empty(),
            "`{ISOLATE}` needs a participant; set `{PARTICIPANT}`"
        );
        let method = METHOD.text().map_or(Ok(Method::Fast), |name| name.parse());
        Ok(Self {
            workspace: JailedPath::root(workspace_folder()?)?,
            participant,
            isolate,
            method: method.with_context(|| format!("`{METHOD}` names no method"))?,
            time_limit: time_limit()?,
            scheduler: Scheduler::read("OPENEMS_MCP", look_up)?,
        })
    }

    /// Opens the workspace with these settings' isolation and method.
    pub fn open_workspace(&self) -> Workspace {
        let isolated_participant = self.isolate.then_some(self.participant.as_str());
        Workspace::new(self.workspace.clone(), isolated_participant).with_method(self.method)
    }
}

/// The workspace's folder. The default is where the original server keeps its projects.
fn workspace_folder() -> Result<PathBuf> {
    if let Some(folder) = WORKSPACE.text() {
        return Ok(folder.into());
    }
    if cfg!(windows) {
        return Ok(r"C:\OPENEMS_MCP_WORK".into());
    }
    let home =
        dirs::home_dir().with_context(|| format!("there is no home folder; set `{WORKSPACE}`"))?;
    Ok(home.join("openems-mcp-work"))
}

fn time_limit() -> Result<Duration> {
    let Some(text) = TIME_LIMIT_S.text() else {
        return Ok(DEFAULT_TIME_LIMIT);
    };
    let seconds = text.parse().ok().filter(|seconds| *seconds > 0);
    seconds.map(Duration::from_secs).with_context(|| {
        format!("`{TIME_LIMIT_S}` must be a whole number of seconds from 1, but it is: {text:?}")
    })
}
