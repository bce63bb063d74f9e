//! How a server is started: in the bare environment that real clients give it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::{Client, Era};

/// What the official Python client passes on, and the settings that say where the engines are.
const INHERITED: &str = "HOME LOGNAME PATH SHELL TERM USER APPDATA LOCALAPPDATA SYSTEMROOT TEMP USERPROFILE \
    XDG_DATA_HOME SIMGATE_CORES CSXCAD_INSTALL_PATH OPENEMS_MCP_PYTHON MATMCP_PYTHON MATMCP_QE_COMMAND";

/// A server's program and environment.
#[derive(Clone, Debug)]
pub struct Launch {
    pub(crate) program: PathBuf,
    variables: BTreeMap<OsString, OsString>,
    pub(crate) era: Era,
    pub(crate) human: Option<bool>,
}

impl Launch {
    pub fn new(program: impl Into<PathBuf>) -> Self {
        let inherited = INHERITED
            .split_whitespace()
            .filter_map(|name| Some((name.into(), std::env::var_os(name)?)));
        Self {
            program: program.into(),
            variables: inherited.collect(),
            era: Era::Handshake,
            human: None,
        }
    }

    #[must_use]
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables
            .insert(name.into(), value.as_ref().to_owned());
        self
    }

    #[must_use]
    pub fn without_env(mut self, name: &str) -> Self {
        self.variables.remove(OsStr::new(name));
        self
    }

    #[must_use]
    pub fn era(self, era: Era) -> Self {
        Self { era, ..self }
    }

    /// Declares that the client can ask the human, who always gives this answer.
    #[must_use]
    pub fn with_human(self, agrees: bool) -> Self {
        Self {
            human: Some(agrees),
            ..self
        }
    }

    /// The server's command, to which a subcommand can be added.
    pub fn command(&self) -> Command {
        self.command_for(&self.program)
    }

    /// What the subcommand `audit` finds in a run's folder. Its exit code must say the same.
    pub fn audit(&self, folder: &Path) -> Result<Value> {
        let output = self.command().arg("audit").arg(folder).output()?;
        let audit: Value = serde_json::from_slice(&output.stdout)
            .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
        ensure!(audit["intact"] == output.status.success(), "{output:?}");
        Ok(audit)
    }

    /// Starts the server and opens a session.
    pub fn start(&self) -> Result<Client> {
        Client::open(self)
    }

    pub(crate) fn command_for(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.variables);
        command
    }
}
