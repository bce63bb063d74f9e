//! The openEMS program: finding it, writing its input, running it and reading what it leaves.

mod dump;
mod input;
mod log;
mod probes;
mod process;
mod pulse;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub(crate) use dump::{Dump, Field};
pub(crate) use input::{model_xml, run_xml};
pub(crate) use log::{faults, reached_step_limit, timestep_s, version};
pub(crate) use probes::{Cut, PortSignals, Spectra, Terminal};
pub(crate) use process::Process;
pub(crate) use pulse::Pulse;

const PROGRAM: &str = "openEMS";
const FOLDER_VARIABLE: &str = "CSXCAD_INSTALL_PATH";
const HOW_TO_GET: &str = "on Debian or Ubuntu run `sudo apt-get install openems`; elsewhere \
    unpack a release from https://openems.de and set `CSXCAD_INSTALL_PATH` to its folder";

/// An openEMS that starts.
#[derive(Clone, Debug)]
pub(crate) struct Engine {
    pub(crate) program: PathBuf,
    /// As its banner gives it, such as `0.0.35`.
    pub(crate) version: String,
}

impl Engine {
    pub(crate) fn find() -> Result<Self> {
        Self::at(Self::locate()?)
    }

    /// Looks in `CSXCAD_INSTALL_PATH` and its `bin`, and then on the `PATH`, and starts nothing.
    pub(crate) fn locate() -> Result<PathBuf> {
        let folder = std::env::var_os(FOLDER_VARIABLE).filter(|folder| !folder.is_empty());
        let folders = (folder.iter().map(Path::new)).flat_map(|it| [it.to_owned(), it.join("bin")]);
        let program = folders
            .map(|folder| folder.join(PROGRAM))
            .chain([PathBuf::from(PROGRAM)])
            .find_map(|candidate| which::which(candidate).ok())
            .with_context(|| format!("openEMS is not installed; {HOW_TO_GET}"))?;
        Ok(std::path::absolute(program)?)
    }

    fn at(program: PathBuf) -> Result<Self> {
        let broken = || format!("`{}` does not start; {HOW_TO_GET}", program.display());
        // With no arguments it prints its banner and its usage, and exits with an error.
        let output = (simgate_jobs::command(&program).output()).with_context(broken)?;
        let version = log::version(&String::from_utf8_lossy(&output.stdout))
            .with_context(|| log::last_lines(&String::from_utf8_lossy(&output.stderr)))
            .with_context(broken)?;
        Ok(Self { program, version })
    }
}
