//! The openEMS program: finding it, writing its input, running it and reading its output.

mod cores;
mod dump;
mod estimate;
mod far_field;
mod input;
mod log;
#[cfg(test)]
mod needs_engine;
mod probes;
mod process;
mod recording;
mod solve;
mod unfolding;

use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use simgate_text::{decode, last_lines};
use simgate_variables::Variable;
use simgate_variables::openems::{ENGINE_FOLDER, INSTALL_FOLDER};
use simgate_verifier::Finding;

pub(crate) use self::cores::{Cores, JointProgress, Turn, held_cores, side_by_side, step_cost};
pub(crate) use self::estimate::estimated_s;
pub(crate) use self::far_field::RecordedFields;
pub(crate) use self::input::model_xml;
pub(crate) use self::probes::line_probe_files;
pub(crate) use self::solve::{LOG_FILE, SolveOptions, analyse, solve, solve_near_field};
use crate::check::ProjectCheck;

/// The name of the program, and of the engine in records.
pub(crate) const NAME: &str = "openEMS";
const HOW_TO_INSTALL: &str = "on Debian or Ubuntu run `sudo apt-get install openems`; elsewhere \
    unpack a release from https://openems.de and set `CSXCAD_INSTALL_PATH` to its folder";

/// A finding that says where openEMS is installed, or else how to install it.
pub fn check_installation() -> Finding {
    let described = Engine::find().and_then(|engine| {
        Ok(format!(
            "openEMS {} is at `{}`",
            engine.version()?,
            engine.program.display()
        ))
    });
    match described {
        Ok(detail) => Finding::pass(ProjectCheck::Openems, detail),
        Err(error) => Finding::fail(ProjectCheck::Openems, format!("{error:#}")),
    }
}

/// An installed openEMS.
#[derive(Clone, Debug)]
pub(crate) struct Engine {
    pub(crate) program: PathBuf,
    /// The version in the banner, such as `0.0.35`, once the program has printed it.
    version: OnceLock<String>,
}

impl Engine {
    pub(crate) fn find() -> Result<Self> {
        Ok(Self {
            program: Self::locate()?,
            version: OnceLock::new(),
        })
    }

    /// Searches the operator's folders, their `bin` folders and then the `PATH`, without starting
    /// the program.
    pub(crate) fn locate() -> Result<PathBuf> {
        let folders = [ENGINE_FOLDER, INSTALL_FOLDER]
            .into_iter()
            .filter_map(Variable::path)
            .flat_map(|folder| [folder.clone(), folder.join("bin")]);
        let program = folders
            .map(|folder| folder.join(NAME))
            .chain([PathBuf::from(NAME)])
            .find_map(|candidate| which::which(candidate).ok())
            .with_context(|| format!("openEMS is not installed; {HOW_TO_INSTALL}"))?;
        Ok(std::path::absolute(program)?)
    }

    /// Takes the version from the log of a run, which saves starting the program only for that.
    fn note_version(&self, log: &str) {
        if let Some(version) = log::version(log) {
            self.version.get_or_init(|| version);
        }
    }

    /// The version, or an error if the program does not start.
    pub(crate) fn version(&self) -> Result<&str> {
        if let Some(version) = self.version.get() {
            return Ok(version);
        }
        let program = &self.program;
        let does_not_start = || format!("`{}` does not start; {HOW_TO_INSTALL}", program.display());
        // With no arguments, openEMS prints its banner and usage, and exits with an error.
        let output = simgate_jobs::command(program)
            .output()
            .with_context(does_not_start)?;
        let version = log::version(&decode(&output.stdout))
            .with_context(|| last_lines(&decode(&output.stderr)))
            .with_context(does_not_start)?;
        Ok(self.version.get_or_init(|| version))
    }
}
