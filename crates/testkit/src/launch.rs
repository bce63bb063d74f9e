//! A server's program, and the bare environment in which real clients start it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::files::files_under;
use crate::process::output_of;

/// The variables that the official Python client passes on, and those that locate the engines.
const INHERITED_VARIABLES: &str = "HOME LOGNAME PATH SHELL TERM USER APPDATA LOCALAPPDATA SYSTEMROOT TEMP USERPROFILE \
    XDG_DATA_HOME SIMGATE_CORES CSXCAD_INSTALL_PATH OPENEMS_MCP_PYTHON MATMCP_PYTHON MATMCP_QE_COMMAND";

/// The two generations of the protocol that a server must speak.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// `initialize` opens the session.
    Handshake,
    /// Every request describes the client.
    Stateless,
}

impl Protocol {
    pub(crate) fn version(self) -> &'static str {
        match self {
            Self::Handshake => "2025-11-25",
            Self::Stateless => "2026-07-28",
        }
    }
}

/// How the person behind the client answers the server's questions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Human {
    /// The client does not offer elicitation.
    Absent,
    Agrees,
    Declines,
}

/// A server's program and environment, and the kind of client that will talk to it.
#[derive(Clone, Debug)]
pub struct Launch {
    pub(crate) program: PathBuf,
    variables: BTreeMap<OsString, OsString>,
    pub(crate) protocol: Protocol,
    pub(crate) human: Human,
}

impl Launch {
    pub fn new(program: impl Into<PathBuf>) -> Self {
        let inherited = INHERITED_VARIABLES
            .split_whitespace()
            .filter_map(|name| Some((name.into(), std::env::var_os(name)?)));
        Self {
            program: program.into(),
            variables: inherited.collect(),
            protocol: Protocol::Handshake,
            human: Human::Absent,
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
    pub fn protocol(self, protocol: Protocol) -> Self {
        Self { protocol, ..self }
    }

    /// Declares that the client can ask the human, who always gives this answer.
    #[must_use]
    pub fn with_human(self, agrees: bool) -> Self {
        let human = if agrees {
            Human::Agrees
        } else {
            Human::Declines
        };
        Self { human, ..self }
    }

    /// The server's command, to which a subcommand can be added.
    pub fn command(&self) -> Command {
        self.command_for(&self.program)
    }

    /// What a subcommand prints. It must succeed.
    pub fn subcommand(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8(output_of(
            self.command().args(arguments),
        )?)?)
    }

    /// The tools with the whole schemas of their results, which `tools/list` only outlines.
    pub fn whole_tools(&self) -> Result<Vec<Value>> {
        Ok(serde_json::from_str(&self.subcommand(&["tools"])?)?)
    }

    /// The report of the subcommand `audit` on a run's folder. The exit code must agree with it.
    pub fn audit(&self, folder: &Path) -> Result<Value> {
        let output = self.command().arg("audit").arg(folder).output()?;
        let audit: Value = serde_json::from_slice(&output.stdout)
            .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
        ensure!(audit["intact"] == output.status.success(), "{output:?}");
        Ok(audit)
    }

    /// Audits every sealed run under `folder`, and returns their number. All must be intact.
    pub fn audit_all(&self, folder: &Path) -> Result<usize> {
        let mut records = files_under(folder)?;
        records.retain(|file| file.ends_with("record.json"));
        for run in records.iter().filter_map(|record| record.parent()) {
            let audit = self.audit(run)?;
            ensure!(
                audit["intact"] == true,
                "`{}` is not intact: {audit:#}",
                run.display()
            );
        }
        Ok(records.len())
    }

    /// The command of another program, in the server's environment.
    pub(crate) fn command_for(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.variables);
        command
    }
}
