//! Finds Python and the MPI launchers on this machine.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use simgate_variables::matmcp::PYTHON;

use crate::settings::Settings;

/// Where a system package such as Debian's `gpaw` puts its command, whatever `PATH` says.
const SYSTEM_GPAW: &str = "/usr/bin/gpaw";

/// The variables that give each process one thread, since engines run in parallel through MPI.
pub(super) const SINGLE_THREADED: [(&str, &str); 2] =
    [("OMP_NUM_THREADS", "1"), ("OPENBLAS_NUM_THREADS", "1")];

/// UCX, a library for networks, otherwise takes half a second to watch the memory of a new process.
pub(super) const WITHOUT_NETWORK: [(&str, &str); 1] = [("UCX_MEM_EVENTS", "no")];

/// An interpreter that should have GPAW and ASE.
pub(crate) struct Python {
    pub(crate) program: PathBuf,
    /// The `mpirun` that its GPAW was built for.
    pub(crate) mpi_launcher: Option<PathBuf>,
    /// True if `matmcp setup` made it. The user's own modules are then kept out of it.
    pub(crate) is_from_setup: bool,
}

/// The environment that `matmcp setup` makes. It need not exist.
pub(crate) fn environment_folder() -> Result<PathBuf> {
    let data = dirs::data_local_dir().context("there is no user data folder; set `HOME`")?;
    Ok(data.join("matmcp").join("env"))
}

/// Finds Python: `MATMCP_PYTHON`, else the environment of `matmcp setup`, else that of another GPAW.
pub(crate) fn python(settings: &Settings) -> Result<Python> {
    let from_setup = environment_folder()
        .ok()
        .map(|folder| folder.join("bin").join("python"));
    let program = if let Some(name) = settings.variable(PYTHON) {
        which::which(&name).ok().with_context(|| {
            format!("GPAW is missing: `{PYTHON}` names no program; correct it, or unset it and run `matmcp setup`: {name}")
        })?
    } else if let Some(file) = from_setup.clone().filter(|file| file.is_file()) {
        file
    } else if let Some(file) = python_of_installed_gpaw() {
        file
    } else {
        bail!(
            "GPAW is missing; run `matmcp setup`, or set `{PYTHON}` to a Python that has GPAW and ASE"
        );
    };
    Ok(Python {
        mpi_launcher: matching_launcher(&program),
        is_from_setup: from_setup.as_ref() == Some(&program),
        program,
    })
}

/// The interpreter for a GPAW that `module load`, a virtual environment or the system provides.
fn python_of_installed_gpaw() -> Option<PathBuf> {
    let on_path = || which::which("python3").ok();
    let module_folders = simgate_variables::look_up("PYTHONPATH").unwrap_or_default();
    if std::env::split_paths(&module_folders).any(|it| it.is_absolute() && it.join("gpaw").is_dir())
    {
        return on_path();
    }
    let command = which::which("gpaw")
        .or_else(|_| which::which(SYSTEM_GPAW))
        .ok()?;
    (Some(command.with_file_name("python3")).filter(|file| file.is_file())).or_else(on_path)
}

/// The `mpirun` beside `python`, if its GPAW was built for that MPI.
///
/// A launcher of another MPI would start independent copies that overwrite each other's files, so
/// only a conda environment whose records show an Open MPI build of GPAW counts.
fn matching_launcher(python: &Path) -> Option<PathBuf> {
    let programs = python.parent()?;
    let records = std::fs::read_dir(programs.parent()?.join("conda-meta")).ok()?;
    let has_mpi = records.flatten().any(|record| {
        let name = record.file_name().to_string_lossy().into_owned();
        name.starts_with("gpaw-") && name.contains("openmpi")
    });
    Some(programs.join("mpirun")).filter(|launcher| has_mpi && launcher.is_file())
}

/// Open MPI's `launcher`, ready for the program and its arguments.
pub(crate) fn mpi_command(launcher: &Path, ranks: usize) -> Command {
    let mut command = simgate_jobs::command(launcher);
    // The job queue shares out the cores, so ranks are not pinned, and an idle rank yields its core.
    command
        .args([
            "--allow-run-as-root",
            "--oversubscribe",
            "--bind-to",
            "none",
        ])
        .args(["--mca", "mpi_yield_when_idle", "1", "--mca", "pml", "ob1"])
        // All ranks are on this machine, and shared memory needs no network.
        .args(["--mca", "btl", "^tcp,ofi,uct", "-np", &ranks.to_string()])
        .envs(WITHOUT_NETWORK);
    command
}

/// The operator's launcher, ready for the program and its arguments, or `None` for a single rank.
pub(crate) fn launcher_command(launcher: &[String], ranks: usize) -> Option<Command> {
    let (program, arguments) = launcher.split_first().filter(|_| ranks > 1)?;
    let mut command = simgate_jobs::command(program);
    command.args(arguments);
    Some(command)
}
