//! The environment variables that child processes inherit, and the number of cores for jobs.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use simgate_calllog::is_secret_name;
use simgate_variables::common::{CORES, ENGINE_VARIABLES, JOB_MARK};
use simgate_variables::has_login;

/// The variables by which a program finds its libraries, its home and its temporary folder.
const ENGINE_NAMES: &str = "PATH HOME USER LOGNAME LANG TZ TMPDIR TEMP TMP DISPLAY WAYLAND_DISPLAY XAUTHORITY \
    LD_LIBRARY_PATH DYLD_LIBRARY_PATH PYTHONPATH PYTHONHOME CSXCAD_INSTALL_PATH OPENEMS_INSTALL_PATH \
    SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT USERPROFILE APPDATA LOCALAPPDATA PROGRAMDATA";
/// The prefixes of the variables that configure locales, numerical libraries, MPI and the engines.
const ENGINE_PREFIXES: &str = "LC_ XDG_ OMP_ OPENBLAS_ MKL_ OMPI_ OPAL_ PMI_ PMIX_ PRTE_ I_MPI_ MPICH_ UCX_ FI_ SLURM_ GPAW_ ESPRESSO_";

/// The server that submitted a job, with its settings. Another server's dispatcher may start the
/// job, and must give it these settings in place of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub(crate) program: PathBuf,
    /// The server's working folder.
    pub(crate) folder: PathBuf,
    /// The prefix of the server's own variables, such as `MATMCP`.
    pub(crate) prefix: String,
    variables: BTreeMap<String, String>,
}

impl Origin {
    pub(crate) fn of_this_process(program: &Path, prefix: &str) -> Self {
        let settings = command_inheriting(program, |name| is_setting(name, prefix));
        let variables = settings.get_envs().filter_map(|(name, value)| {
            Some((name.to_str()?.to_owned(), value?.to_str()?.to_owned()))
        });
        Self {
            program: program.to_owned(),
            folder: std::env::current_dir().unwrap_or_else(|_| ".".into()),
            prefix: prefix.to_owned(),
            variables: variables.collect(),
        }
    }

    /// A command that has the submitting server's settings, and this process's other variables.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = command_inheriting(program, |name| {
            name != JOB_MARK.name && !is_setting(name, &self.prefix)
        });
        command.envs(&self.variables);
        command
    }
}

/// True for a variable that is stored with a job. No other is written to disk, since a secret can
/// have any name.
fn is_setting(name: &str, prefix: &str) -> bool {
    let has_prefix = |prefix| (name.strip_prefix(prefix)).is_some_and(|rest| rest.starts_with('_'));
    // `SLURM_JWT` is a credential, and Slurm sets the other `SLURM_` variables itself.
    let is_for_engines = is_engine_variable(name) && !name.starts_with("SLURM_");
    name != JOB_MARK.name && (has_prefix(prefix) || has_prefix("SIMGATE") || is_for_engines)
}

/// True for a variable by which the user has set up engines or Slurm, as `module load` does, and
/// which holds beyond the present login.
pub fn is_engine_setting(name: &str) -> bool {
    const NAMES: &str = "PATH PYTHONPATH PYTHONHOME DYLD_LIBRARY_PATH SLURM_CONF SLURM_CLUSTERS";
    const PREFIXES: &str =
        "SBATCH_ OMP_ OPENBLAS_ MKL_ OMPI_MCA_ I_MPI_ MPICH_ UCX_ FI_ GPAW_ ESPRESSO_";
    is_listed(&name.to_uppercase(), NAMES, PREFIXES)
}

fn is_engine_variable(name: &str) -> bool {
    is_listed(name, ENGINE_NAMES, ENGINE_PREFIXES)
}

/// True if `name` is among `names` or the operator's own, or begins with one of `prefixes`.
fn is_listed(name: &str, names: &str, prefixes: &str) -> bool {
    let extra = ENGINE_VARIABLES.text().unwrap_or_default();
    names.split_whitespace().any(|known| known == name)
        || (prefixes.split_whitespace()).any(|prefix| name.starts_with(prefix))
        || (extra.split(',')).any(|known| known.trim().eq_ignore_ascii_case(name))
}

/// A command for an engine, a script or any other program that is not ours.
///
/// It inherits only the variables that engines need, since a secret can have any name. Its standard
/// input is empty and its output is piped, since the server's own streams carry the protocol.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = command_inheriting(program, |name| {
        name == JOB_MARK.name || is_engine_variable(name)
    });
    command.stdin(Stdio::null()).stdout(Stdio::piped());
    command
}

/// A command for the server's own binary, which needs the server's settings.
pub(crate) fn own_command(program: impl AsRef<OsStr>) -> Command {
    command_inheriting(program, |name| name != JOB_MARK.name)
}

/// A command that inherits the `wanted` variables, except those that look like secrets.
fn command_inheriting(program: impl AsRef<OsStr>, wanted: impl Fn(&str) -> bool) -> Command {
    let variables = simgate_variables::environment().filter(|(name, value)| {
        let (name, value) = (
            name.to_string_lossy().to_uppercase(),
            value.to_string_lossy(),
        );
        wanted(&name) && !is_secret_name(&name) && !has_login(&name, &value)
    });
    let mut command = Command::new(program);
    command.env_clear().envs(variables);
    command
}

/// The number of cores that all jobs of a workspace share: `SIMGATE_CORES`, or else the physical
/// cores available.
pub fn cores() -> Result<usize> {
    let setting = CORES.text().unwrap_or_default();
    if setting.is_empty() {
        // Solvers gain nothing from a core's second thread, and Open MPI refuses to use it.
        let available = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        return Ok(sysinfo::System::physical_core_count()
            .map_or(available, |physical| physical.clamp(1, available)));
    }
    let cores: NonZeroUsize = setting.parse().ok().with_context(|| {
        format!("`{CORES}` must be a whole number from 1, but it is: {setting:?}")
    })?;
    Ok(cores.get())
}
