//! Finding and killing every process of a job.
//!
//! A process group would miss MPI ranks, which start groups of their own, and a process id may be
//! reused after a crash. So a job's processes are marked by an environment variable that names the
//! job, and its tree is the marked processes and their descendants. This works on every platform.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::process::Command;
use std::time::{Duration, Instant};

use simgate_jail::JailedPath;
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use crate::private_folder;
use crate::store::Store;

const MARK_VARIABLE: &str = simgate_variables::common::JOB_MARK.name;
/// Killing is given up after this long, since a process stuck on a dead network drive never dies.
const KILL_TIMEOUT: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(10);

/// Marks the command's process as belonging to the job in `folder`.
pub(crate) fn mark_job(command: &mut Command, folder: &JailedPath) {
    command.env(MARK_VARIABLE, folder.absolute());
}

/// Kills the processes of a job, as [`kill_marked`] does, and removes its private folders.
pub(crate) fn end_job(store: &Store) {
    let mut mark = OsString::from(format!("{MARK_VARIABLE}="));
    mark.push(store.folder.absolute());
    kill_marked(&mark);
    // A folder that cannot be removed must not hide how the job ended.
    let _ = private_folder::remove_left_over(store);
}

/// Kills the processes whose environment has `mark`, which is `NAME=value`, and their descendants.
/// It spares the calling process, and waits until the others are gone.
pub(crate) fn kill_marked(mark: &OsStr) {
    let started = Instant::now();
    // Repeating catches a child that was started between the listing and the kill.
    while kill_once(mark) > 0 && started.elapsed() < KILL_TIMEOUT {
        std::thread::sleep(POLL);
    }
}

/// Returns the number of processes that were signalled.
fn kill_once(mark: &OsStr) -> usize {
    let Ok(mut system) = System::new() else {
        return 0;
    };
    let details = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    let processes = system.processes();

    let mut tree: HashSet<Pid> = processes
        .values()
        .filter(|process| process.environ().iter().any(|variable| variable == mark))
        .map(|process| process.pid())
        .collect();
    // Each round adds one more generation of descendants.
    loop {
        let known = tree.len();
        for process in processes.values() {
            // Windows keeps the id of a dead parent, which a younger process may have taken over.
            let parent = process
                .parent()
                .filter(|parent| tree.contains(parent))
                .and_then(|parent| processes.get(&parent));
            if parent.is_some_and(|parent| parent.start_time() <= process.start_time()) {
                tree.insert(process.pid());
            }
        }
        if tree.len() == known {
            break;
        }
    }
    tree.remove(&Pid::from_u32(std::process::id()));
    let members = tree.iter().filter_map(|pid| processes.get(pid));
    members
        .filter(|process| process.status() != ProcessStatus::Zombie)
        .filter(|process| process.kill())
        .count()
}
