//! What child processes get: variables without secrets, and a share of the cores.

use std::ffi::OsStr;
use std::num::NonZeroUsize;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use simgate_calllog::is_secret_name;

use crate::tree::MARK_VARIABLE;

const CORES_VARIABLE: &str = "SIMGATE_CORES";
/// The operator's comma-separated list of further variables that engines need.
const EXTRA_VARIABLE: &str = "SIMGATE_ENGINE_VARIABLES";

/// What a program needs to find its libraries, its home and a place for temporary files.
const ENGINE_NAMES: &str = "PATH HOME USER LOGNAME LANG TZ TMPDIR TEMP TMP DISPLAY WAYLAND_DISPLAY XAUTHORITY \
    LD_LIBRARY_PATH DYLD_LIBRARY_PATH PYTHONPATH PYTHONHOME CSXCAD_INSTALL_PATH OPENEMS_INSTALL_PATH \
    SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT USERPROFILE APPDATA LOCALAPPDATA PROGRAMDATA";
/// The families that tune locales, numerical libraries, MPI and the engines.
const ENGINE_PREFIXES: &str = "LC_ XDG_ OMP_ OPENBLAS_ MKL_ OMPI_ OPAL_ PMI_ PMIX_ PRTE_ I_MPI_ MPICH_ UCX_ FI_ SLURM_ GPAW_ ESPRESSO_";

/// A command for an engine, a script or any other program that is not ours.
///
/// It inherits only listed variables, since a secret can have any name. Its standard input is empty
/// and its output is a pipe for the caller to read or redirect, as a server's own carry the protocol.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let extra = std::env::var(EXTRA_VARIABLE)
        .unwrap_or_default()
        .to_uppercase();
    let mut command = filtered(program, |name| {
        name == MARK_VARIABLE
            || ENGINE_NAMES.split_whitespace().any(|listed| listed == name)
            || ENGINE_PREFIXES
                .split_whitespace()
                .any(|prefix| name.starts_with(prefix))
            || extra.split(',').any(|listed| listed.trim() == name)
    });
    command.stdin(Stdio::null()).stdout(Stdio::piped());
    command
}

/// A command for the server's own binary, which needs the server's settings.
pub(crate) fn own_command(program: impl AsRef<OsStr>) -> Command {
    filtered(program, |name| name != MARK_VARIABLE)
}

fn filtered(program: impl AsRef<OsStr>, wanted: impl Fn(&str) -> bool) -> Command {
    let variables = std::env::vars_os().filter(|(name, value)| {
        let (name, value) = (
            name.to_string_lossy().to_uppercase(),
            value.to_string_lossy(),
        );
        let has_login = value.contains("://") && value.contains('@');
        wanted(&name) && !is_secret_name(&name) && !has_login
    });
    let mut command = Command::new(program);
    command.env_clear().envs(variables);
    command
}

/// The cores that all jobs of a workspace share: `SIMGATE_CORES`, or the physical ones available.
pub fn cores() -> Result<usize> {
    let setting = std::env::var(CORES_VARIABLE).unwrap_or_default();
    if setting.trim().is_empty() {
        // Solvers gain nothing from a core's second thread, and Open MPI refuses to use it.
        let available = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        return Ok(sysinfo::System::physical_core_count()
            .map_or(available, |physical| physical.clamp(1, available)));
    }
    let cores: NonZeroUsize = setting.trim().parse().ok().with_context(|| {
        format!("`{CORES_VARIABLE}` must be a whole number from 1, but it is: {setting:?}")
    })?;
    Ok(cores.get())
}
