//! The arguments that make the server's binary act as one of a job's processes.

use std::ffi::OsString;

use simgate_jail::JailedPath;

pub(crate) const SUPERVISE: &str = "supervise-job";
pub(crate) const SUPERVISE_ON_SLURM: &str = "supervise-slurm-job";
pub(crate) const WORK: &str = "work-job";
pub(crate) const CLEAN_UP: &str = "clean-up-job";
pub(crate) const DISPATCH: &str = "dispatch-jobs";

/// The arguments that run `subcommand` on `folder`, which is passed as its root and relative path.
pub(crate) fn arguments(subcommand: &str, folder: &JailedPath) -> [OsString; 4] {
    [
        subcommand.into(),
        "--".into(),
        folder.root_folder().into(),
        folder.relative().into(),
    ]
}
