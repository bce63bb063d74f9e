//! The operator's settings, from environment variables.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use simgate_gate::parse_switch;
use simgate_jail::JailedPath;
use simgate_jobs::Scheduler;
use simgate_openems::Method;

pub(crate) const MODE: &str = "OPENEMS_MCP_MODE";
const WORKSPACE: &str = "OPENEMS_WORKSPACE";
const PARTICIPANT: &str = "OPENEMS_MCP_PARTICIPANT";
const ISOLATE: &str = "OPENEMS_MCP_ISOLATE";
const TIME_LIMIT: &str = "OPENEMS_MCP_TIME_LIMIT_S";
const METHOD: &str = "OPENEMS_MCP_METHOD";
const PYTHON: &str = "OPENEMS_MCP_PYTHON";
const ENGINE_FOLDER: &str = "CSXCAD_INSTALL_PATH";

/// Long enough for a sweep on a large mesh, and short enough to end a forgotten job overnight.
const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(12 * 3600);

pub(crate) struct Settings {
    pub(crate) workspace: JailedPath,
    /// Empty if there is none.
    pub(crate) participant: String,
    pub(crate) isolate: bool,
    /// Of new projects.
    pub(crate) method: Method,
    /// Of one job.
    pub(crate) time_limit: Duration,
    pub(crate) scheduler: Scheduler,
}

impl Settings {
    pub(crate) fn read() -> Result<Self> {
        let workspace = match variable(WORKSPACE) {
            Some(folder) => PathBuf::from(folder),
            // Where the original server keeps its projects.
            None if cfg!(windows) => PathBuf::from(r"C:\OPENEMS_MCP_WORK"),
            None => dirs::home_dir()
                .with_context(|| format!("there is no home folder; set `{WORKSPACE}`"))?
                .join("openems-mcp-work"),
        };
        let participant = variable(PARTICIPANT).unwrap_or_default();
        let isolate = parse_switch(ISOLATE, &variable(ISOLATE).unwrap_or_default())?;
        ensure!(
            !isolate || !participant.is_empty(),
            "`{ISOLATE}` needs a participant; set `{PARTICIPANT}`"
        );
        let time_limit = variable(TIME_LIMIT).map(|text| {
            let seconds = text
                .parse()
                .ok()
                .filter(|seconds| *seconds > 0)
                .map(Duration::from_secs);
            seconds.with_context(|| {
                format!(
                    "`{TIME_LIMIT}` must be a whole number of seconds from 1, but it is: {text:?}"
                )
            })
        });
        let time_limit = time_limit.transpose()?.unwrap_or(DEFAULT_TIME_LIMIT);
        let method = variable(METHOD).map_or(Ok(Method::Fast), |name| name.parse());
        Ok(Self {
            method: method.with_context(|| format!("`{METHOD}` names no method"))?,
            workspace: JailedPath::root(workspace)?,
            participant,
            isolate,
            time_limit,
            scheduler: Scheduler::read("OPENEMS_MCP", variable)?,
        })
    }

    /// What a client's entry needs in order to start the server as it runs now.
    pub(crate) fn variables(&self) -> Vec<(&'static str, String)> {
        let workspace = (WORKSPACE, self.workspace.absolute().display().to_string());
        let others = [
            MODE,
            PARTICIPANT,
            ISOLATE,
            TIME_LIMIT,
            METHOD,
            PYTHON,
            ENGINE_FOLDER,
        ]
        .into_iter();
        std::iter::once(workspace)
            .chain(others.filter_map(|name| Some((name, variable(name)?))))
            .collect()
    }
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}
