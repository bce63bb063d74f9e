//! Jobs on a Slurm cluster, sent from a login node that shares its file system.

mod attempt;
mod commands;
mod states;
mod watch;

use serde::{Deserialize, Serialize};

pub use attempt::SlurmJob;
pub(crate) use attempt::{Attempt, Launch};
pub(crate) use commands::{ensure_installed, try_out};
pub(crate) use watch::Watch;

/// The operator's settings. A job keeps those under which it was submitted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Slurm {
    /// For `sbatch`.
    pub(crate) options: Vec<String>,
    pub(crate) cores: usize,
    /// The words before an MPI program, such as `srun`.
    pub(crate) launcher: Vec<String>,
    /// The only shell text of a job.
    pub(crate) module_lines: Option<String>,
    /// How many jobs of the workspace Slurm may hold at once, running ones included.
    pub(crate) max_queued: usize,
    pub(crate) max_resubmissions: u32,
    pub(crate) max_pending_s: u32,
    /// The longest pause between two questions to Slurm.
    pub(crate) poll_s: u32,
}
