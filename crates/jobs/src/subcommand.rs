//! The hidden subcommands under which a server's binary acts as one of a job's processes.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;
use simgate_jail::JailedPath;

use crate::store::Store;
use crate::worker::{self, Worker};
use crate::{dispatcher, invocation, supervisor, watchdog};

/// A binary that submits jobs must offer these, and [`run`](Self::run) them.
#[derive(Debug, clap::Subcommand)]
#[non_exhaustive]
pub enum Subcommand {
    #[command(name = invocation::SUPERVISE, hide = true)]
    Supervise { root: PathBuf, folder: String },
    #[command(name = invocation::SUPERVISE_ON_SLURM, hide = true)]
    Attempt {
        root: PathBuf,
        folder: String,
        number: u32,
    },
    #[command(name = invocation::WORK, hide = true)]
    Work { root: PathBuf, folder: String },
    #[command(name = invocation::CLEAN_UP, hide = true)]
    CleanUp { root: PathBuf, folder: String },
    #[command(name = invocation::DISPATCH, hide = true)]
    Dispatch { root: PathBuf, folder: String },
}

impl Subcommand {
    /// Runs the subcommand. If this process is a worker, `perform` does the job's work.
    pub fn run(self, perform: impl FnOnce(&Worker) -> Result<Value>) -> Result<()> {
        let path = |root, folder: String| JailedPath::root(root)?.join(&folder);
        match self {
            Self::Supervise { root, folder } => {
                supervisor::supervise(&Store::new(path(root, folder)?))
            }
            Self::Attempt {
                root,
                folder,
                number,
            } => supervisor::supervise_attempt(&Store::new(path(root, folder)?), number),
            Self::Work { root, folder } => worker::work(&Store::new(path(root, folder)?), perform),
            Self::CleanUp { root, folder } => watchdog::clean_up(&Store::new(path(root, folder)?)),
            Self::Dispatch { root, folder } => dispatcher::dispatch(path(root, folder)?),
        }
    }
}
