//! The hidden subcommands under which a server's binary acts as one of a job's processes.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;
use simgate_jail::JailedPath;

use crate::store::Store;
use crate::{Worker, dispatcher, supervisor, worker};

/// A binary that submits jobs must offer these, and [`run`](Self::run) them.
#[derive(Debug, clap::Subcommand)]
#[non_exhaustive]
pub enum Subcommand {
    #[command(name = Subcommand::SUPERVISE, hide = true)]
    Supervise { root: PathBuf, folder: String },
    #[command(name = Subcommand::ATTEMPT, hide = true)]
    Attempt {
        root: PathBuf,
        folder: String,
        number: u32,
    },
    #[command(name = Subcommand::WORK, hide = true)]
    Work { root: PathBuf, folder: String },
    #[command(name = Subcommand::DISPATCH, hide = true)]
    Dispatch { root: PathBuf, folder: String },
}

impl Subcommand {
    pub(crate) const SUPERVISE: &str = "supervise-job";
    pub(crate) const ATTEMPT: &str = "supervise-slurm-job";
    pub(crate) const WORK: &str = "work-job";
    pub(crate) const DISPATCH: &str = "dispatch-jobs";

    /// `perform` does a job's work, if this process is a worker.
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
            Self::Dispatch { root, folder } => dispatcher::dispatch(path(root, folder)?),
        }
    }

    pub(crate) fn arguments(name: &str, folder: &JailedPath) -> [OsString; 4] {
        [
            name.into(),
            "--".into(),
            folder.root_folder().into(),
            folder.relative().into(),
        ]
    }
}
