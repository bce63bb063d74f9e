//! The sandbox on Linux: Landlock for files and signals, and a seccomp filter for sockets.
//!
//! Both restrict the calling thread and every process that it starts. So a short-lived thread
//! confines itself and starts the script, and the rest of the server stays unrestricted.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use landlock::{
    ABI, Access, AccessFs, AccessNet, LandlockStatus, Ruleset, RulesetAttr, RulesetCreatedAttr,
    Scope, path_beneath_rules,
};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use simgate_gate::parse_switch;
use simgate_variables::openems::ALLOW_UNCONFINED;
use simgate_verifier::Finding;

use super::{CHECK, SandboxRules, no_sandbox_warning};

/// The newest Landlock ABI that this code was tested with. An older kernel enforces the rights that
/// it knows.
const LANDLOCK_ABI: ABI = ABI::V10;
const NO_LANDLOCK: &str = "this kernel has no Landlock or has it switched off";
/// System programs, libraries and the files that they read at start-up. The rest of `/proc` is left
/// out because it shows other processes' environment variables.
const SYSTEM_PATHS: &str = "/usr /bin /sbin /lib /lib32 /lib64 /nix/store /etc/alternatives /etc/fonts \
    /etc/ld.so.cache /etc/localtime /etc/matplotlibrc /var/cache/fontconfig /proc/cpuinfo \
    /proc/meminfo /proc/stat /sys/devices/system/cpu /dev/random /dev/urandom /dev/zero";

/// The restrictions that the kernel accepted.
struct Enforced {
    landlock: Option<ABI>,
    blocks_sockets: bool,
}

/// Runs `action` on a thread that `rules` restrict, together with the processes that it starts.
pub(in crate::script) fn confined<T: Send>(
    rules: &SandboxRules,
    action: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    on_confined_thread(rules, |enforced| {
        ensure!(
            enforced.landlock.is_some() || allows_unconfined()?,
            refusal()
        );
        action()
    })
}

fn allows_unconfined() -> Result<bool> {
    parse_switch(
        ALLOW_UNCONFINED.name,
        &ALLOW_UNCONFINED.text().unwrap_or_default(),
    )
}

fn refusal() -> String {
    format!(
        "no script runs here, since {NO_LANDLOCK}; the operator can set `{ALLOW_UNCONFINED}=1` to \
         run scripts with all of this user's rights"
    )
}

/// Reports what this machine enforces, found by confining a thread.
pub(in crate::script) fn finding() -> Finding {
    let enforced = match on_confined_thread(&SandboxRules::default(), Ok) {
        Ok(enforced) => enforced,
        Err(error) => return Finding::fail(CHECK, format!("no script can run: {error:#}")),
    };
    let Some(abi) = enforced.landlock else {
        return match allows_unconfined() {
            Ok(true) => no_sandbox_warning(NO_LANDLOCK),
            Ok(false) => Finding::warn(CHECK, refusal()),
            Err(error) => Finding::fail(CHECK, format!("{error:#}")),
        };
    };
    let mut gaps = Vec::new();
    if abi < ABI::V3 {
        gaps.push("empty a file elsewhere");
    }
    if abi < ABI::V6 {
        gaps.push("signal this user's other processes");
    }
    if !enforced.blocks_sockets {
        gaps.push("open sockets");
    }
    let files = "Landlock keeps a script to its own project and the installed programs";
    if gaps.is_empty() {
        Finding::pass(CHECK, format!("{files}, with no network"))
    } else {
        Finding::warn(
            CHECK,
            format!("{files}, but here it can still {}", gaps.join(", ")),
        )
        .with_fix("Linux 6.12 or later, with seccomp, enforces all of it")
    }
}

fn on_confined_thread<T: Send>(
    rules: &SandboxRules,
    action: impl FnOnce(Enforced) -> Result<T> + Send,
) -> Result<T> {
    let confine = || {
        let landlock = restrict_files(rules).context("cannot set up the script's sandbox")?;
        action(Enforced {
            landlock,
            blocks_sockets: block_sockets().is_ok(),
        })
    };
    std::thread::scope(|scope| scope.spawn(confine).join())
        .map_err(|_| anyhow!("the thread that starts the script died"))?
}

fn restrict_files(rules: &SandboxRules) -> Result<Option<ABI>> {
    let canonical = |path: &PathBuf| path.canonicalize().ok();
    let private: Vec<_> = rules.private.iter().filter_map(canonical).collect();
    let system = SYSTEM_PATHS.split_whitespace().map(PathBuf::from);
    let mut readable = rules.readable.clone();
    for folder in system
        .chain(rules.programs.iter().cloned())
        .filter_map(|path| canonical(&path))
    {
        grant_except_private(&folder, &private, &mut readable);
    }
    let writable = rules
        .writable
        .iter()
        .map(PathBuf::as_path)
        .chain([Path::new("/dev/null")]);
    let create_special_files =
        AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::MakeSock | AccessFs::MakeSym;
    let status = Ruleset::default()
        .handle_access(AccessFs::from_all(LANDLOCK_ABI))?
        .handle_access(AccessNet::from_all(LANDLOCK_ABI))?
        .scope(Scope::from_all(LANDLOCK_ABI))?
        .create()?
        .add_rules(path_beneath_rules(
            readable,
            AccessFs::from_read(LANDLOCK_ABI),
        ))?
        .add_rules(path_beneath_rules(
            writable,
            AccessFs::from_all(LANDLOCK_ABI) & !create_special_files,
        ))?
        .restrict_self()?;
    Ok(match status.landlock {
        LandlockStatus::Available { effective_abi, .. } => Some(effective_abi),
        _ => None,
    })
}

/// Grants `path` except for the private folders. Landlock rules have no exceptions, so a folder
/// that holds a private folder is granted entry by entry.
fn grant_except_private(path: &Path, private: &[PathBuf], granted: &mut Vec<PathBuf>) {
    if !private.iter().any(|folder| folder.starts_with(path)) {
        granted.push(path.to_owned());
    } else if !private.iter().any(|folder| folder == path) {
        let entries = path.read_dir().into_iter().flatten().flatten();
        for entry in entries
            .map(|entry| entry.path())
            .filter(|entry| !entry.is_symlink())
        {
            grant_except_private(&entry, private, granted);
        }
    }
}

/// Blocks sockets with seccomp, since Landlock covers TCP only from Linux 6.7, and other kinds of
/// socket later still.
fn block_sockets() -> Result<()> {
    // io_uring can make a socket without the system call.
    let calls = [libc::SYS_socket, libc::SYS_io_uring_setup];
    let filter = SeccompFilter::new(
        calls
            .into_iter()
            .map(|call| (call as _, Vec::new()))
            .collect(),
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EACCES.unsigned_abs()),
        std::env::consts::ARCH.try_into()?,
    )?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workspace_inside_a_program_folder_stays_unreadable() {
        let root = tempfile::tempdir().unwrap();
        let path = |name: &str| root.path().join(name);
        for name in [
            "lib/module.py",
            "class/other/simulate.py",
            "class/own/simulate.py",
        ] {
            std::fs::create_dir_all(path(name).parent().unwrap()).unwrap();
            std::fs::write(path(name), "").unwrap();
        }
        let rules = SandboxRules {
            programs: vec![root.path().to_owned()],
            private: vec![path("class")],
            readable: vec![path("class/own")],
            writable: Vec::new(),
        };
        let can_read = |name| confined(&rules, || Ok(std::fs::read(path(name))?)).is_ok();
        assert!(can_read("lib/module.py") && can_read("class/own/simulate.py"));
        assert!(!can_read("class/other/simulate.py"));
        assert!(
            std::fs::read(path("class/other/simulate.py")).is_ok(),
            "only that thread is bound"
        );
    }
}
