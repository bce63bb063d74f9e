//! The operator's settings for Slurm.

use serde::{Deserialize, Serialize};

/// The settings are stored with each job, which keeps those under which it was submitted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SlurmSettings {
    /// Options for `sbatch`.
    pub(crate) options: Vec<String>,
    /// The most cores that one job gets.
    pub(crate) cores: usize,
    /// The words to put before an MPI program, such as `srun`.
    pub(crate) launcher: Vec<String>,
    /// Lines such as `module load gpaw`. They are the only text of a job that a shell interprets.
    pub(crate) module_lines: Option<String>,
    /// How many jobs of the workspace Slurm may hold at once, running ones included.
    pub(crate) max_queued: usize,
    pub(crate) max_resubmissions: u32,
    /// How long a job may wait in Slurm's queue before it is withdrawn.
    pub(crate) max_pending_s: u32,
    /// The longest pause between two calls of `squeue`.
    pub(crate) poll_s: u32,
}

impl SlurmSettings {
    /// The clusters that the options name, with `--clusters` or `-M`.
    pub(crate) fn clusters(&self) -> Vec<String> {
        let mut words = self
            .options
            .iter()
            .flat_map(|option| match option.strip_prefix("-M") {
                Some(attached) => vec!["--clusters", attached],
                None => option.split('=').collect(),
            });
        words.find(|word| matches!(*word, "--cluster" | "--clusters"));
        let list = words.find(|word| !word.is_empty());
        let names = list.into_iter().flat_map(|list| list.split(','));
        names.map(str::to_owned).collect()
    }
}
