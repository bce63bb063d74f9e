//! Finds the engines, and installs them when the operator asks for it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use simgate_verifier::Finding;

use crate::bridge::Bridge;
use crate::engine::EngineKind;
use crate::settings::Settings;

/// The conda-forge releases that the tests run on.
const PACKAGES: [&str; 5] = [
    "python=3.13",
    "gpaw=26.7.0",
    "ase=3.29.0",
    "qe=7.5",
    "sssp=1.1.2",
];
/// Where a system package such as Debian's `gpaw` puts its command and its interpreter.
const SYSTEM_GPAW: [&str; 2] = ["/usr/bin/gpaw", "/usr/bin/python3"];

/// An interpreter that should have GPAW and ASE.
pub(crate) struct Python {
    pub(crate) program: PathBuf,
    /// The `mpirun` that its GPAW was built for.
    pub(crate) mpi_launcher: Option<PathBuf>,
}

/// The environment that `matmcp setup` makes. It need not exist.
pub(crate) fn environment_folder() -> Result<PathBuf> {
    let data = dirs::data_local_dir().context("there is no user data folder; set `HOME`")?;
    Ok(data.join("matmcp").join("env"))
}

/// `MATMCP_PYTHON`, else the environment of `matmcp setup`, else the system's GPAW.
pub(crate) fn python(settings: &Settings) -> Result<Python> {
    let own = environment_folder().map(|folder| folder.join("bin").join("python"));
    let program = if let Some(name) = settings.variable("MATMCP_PYTHON") {
        which::which(&name).ok().with_context(|| {
            format!("GPAW is missing: `MATMCP_PYTHON` names no program; correct it, or unset it and run `matmcp setup`: {name}")
        })?
    } else if let Some(own) = own.ok().filter(|own| own.is_file()) {
        own
    } else if Path::new(SYSTEM_GPAW[0]).is_file() {
        SYSTEM_GPAW[1].into()
    } else {
        bail!(
            "GPAW is missing; run `matmcp setup`, or set `MATMCP_PYTHON` to a Python that has GPAW and ASE"
        );
    };
    Ok(Python {
        mpi_launcher: matching_launcher(&program),
        program,
    })
}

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
    // The job queue shares out the cores, so ranks are not pinned, and a waiting one gives way.
    command
        .args([
            "--allow-run-as-root",
            "--oversubscribe",
            "--bind-to",
            "none",
        ])
        .args(["--mca", "mpi_yield_when_idle", "1", "--mca", "pml", "ob1"])
        // All ranks are on this machine, and shared memory needs no network.
        .args(["--mca", "btl", "^tcp", "-np", &ranks.to_string()]);
    command
}

/// The operator's launcher, ready for the program and its arguments, if several `ranks` need one.
pub(crate) fn launcher_command(launcher: &[String], ranks: usize) -> Option<Command> {
    let (program, arguments) = launcher.split_first().filter(|_| ranks > 1)?;
    let mut command = simgate_jobs::command(program);
    command.args(arguments);
    Some(command)
}

/// Starts GPAW, and gives its release and interpreter.
fn describe_gpaw(settings: &Settings) -> Result<String> {
    let python = python(settings)?;
    let version: String = Bridge::new(settings, 1).call("gpaw_version", json!({}))?;
    let parallel = if python.mpi_launcher.is_some() {
        "with MPI"
    } else {
        "on one core"
    };
    Ok(format!(
        "GPAW {version} {parallel}, in {}",
        python.program.display()
    ))
}

/// What is found and what is missing.
pub fn doctor(settings: &Settings) -> Vec<Finding> {
    let gpaw = match describe_gpaw(settings) {
        Ok(found) => Finding::pass("gpaw", found),
        Err(error) => Finding::fail("gpaw", format!("{error:#}")),
    };
    let bridge = Bridge::new(settings, 1);
    let qe = match EngineKind::Qe
        .open(settings, &bridge, 1)
        .and_then(|mut engine| engine.version())
    {
        Ok(version) => Finding::pass("qe", version),
        Err(error) => Finding::warn("qe", format!("{error:#}")),
    };
    // VASP is licensed, so most installations lack it and nothing is wrong with them.
    let vasp = match EngineKind::Vasp
        .open(settings, &bridge, 1)
        .and_then(|mut engine| engine.version())
    {
        Ok(version) => Finding::info("vasp", format!("found, but not started: {version}")),
        Err(error) => Finding::info("vasp", format!("{error:#}")),
    };
    let key = match settings.variable("MP_API_KEY") {
        Some(_) => "`MP_API_KEY` is set",
        None => "`MP_API_KEY` is not set; built-in crystals, files and OPTIMADE need none",
    };
    vec![
        gpaw,
        qe,
        vasp,
        Finding::info("materials_project", key),
        Finding::info("runs", settings.runs().to_string()),
    ]
}

/// Installs the engines unless they are there, and tells `say` what it does.
pub fn set_up(settings: &Settings, say: &dyn Fn(&str)) -> Result<()> {
    let folder = environment_folder()?;
    let conda = conda_command(&folder);
    let is_named = settings.variable("MATMCP_PYTHON").is_some();
    match describe_gpaw(settings) {
        // The system's GPAW comes without Quantum ESPRESSO, so it is only the last resort.
        Ok(found)
            if is_named || conda.is_none() || python(settings)?.program.starts_with(&folder) =>
        {
            say(&format!("Nothing to install: {found}"));
            return Ok(());
        }
        Err(error) if is_named => return Err(error),
        _ => {}
    }
    for mut command in conda.map_or_else(apt_commands, |command| Ok(vec![command]))? {
        say(&format!("Running {command:?}"));
        let status = command.stdin(Stdio::null()).status()?;
        ensure!(
            status.success(),
            "the installation failed ({status}); mend the cause above and run `matmcp setup` again"
        );
    }
    say(&format!("Installed {}", describe_gpaw(settings)?));
    Ok(())
}

/// Installers are the operator's own tools, and keep the proxy settings of their environment.
fn conda_command(folder: &Path) -> Option<Command> {
    let mut command = match ["micromamba", "mamba", "conda"].into_iter().find_map(found) {
        Some(installer) => Command::new(installer),
        None => {
            // Pixi cannot fill a folder of our choice, but it can fetch a tool that does.
            let mut pixi = Command::new(found("pixi")?);
            pixi.args(["exec", "-c", "conda-forge", "micromamba"]);
            pixi
        }
    };
    command.args(["create", "-y", "-p"]).arg(folder);
    command
        .args(["--override-channels", "-c", "conda-forge"])
        .args(PACKAGES);
    Some(command)
}

fn found(program: &str) -> Option<PathBuf> {
    which::which(program).ok()
}

fn apt_commands() -> Result<Vec<Command>> {
    let apt = found("apt-get").context(
        "GPAW cannot be installed: put micromamba, mamba, conda or pixi on PATH and run `matmcp setup` again (on Windows, inside WSL)",
    )?;
    let steps: [&[&str]; 2] = [
        &["update"],
        &["install", "-y", "--no-install-recommends", "gpaw"],
    ];
    let as_root = |arguments| {
        let mut command = Command::new(found("sudo").unwrap_or_else(|| "env".into()));
        command.arg(&apt).args(arguments);
        command
    };
    Ok(steps.map(as_root).into())
}
