//! Folders for licensed files, which are removed however the job ends.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::Result;
use simgate_jail::JailedPath;
use simgate_variables::common::JOB_MARK;
use tempfile::TempDir;

use crate::store::Store;

/// The file in a job's folder that says where its private folders are.
const PLACE_FILE: &str = "private.json";

/// Makes a folder in `parent` that only this user can read. It is removed when it is dropped, and
/// also if this process is a worker and is killed.
pub fn private_folder(parent: &Path) -> Result<TempDir> {
    std::fs::create_dir_all(parent)?;
    let job_folder = JOB_MARK.path();
    if let Some(folder) = &job_folder {
        let place = JailedPath::root(folder)?.child(PLACE_FILE)?;
        place.write_json(&std::path::absolute(parent)?)?;
    }
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let prefix = name_prefix(&job_folder.unwrap_or_default());
    Ok(builder.prefix(&prefix).tempdir_in(parent)?)
}

/// Removes the private folders that the job's worker has left.
pub(crate) fn remove_left_over(store: &Store) -> Result<()> {
    if !store.has(PLACE_FILE) {
        return Ok(());
    }
    let parent = JailedPath::root(store.read::<PathBuf>(PLACE_FILE)?)?;
    let prefix = name_prefix(&store.folder.absolute());
    for entry in parent.list()? {
        if entry.path.name().starts_with(&prefix) {
            entry.path.remove()?;
        }
    }
    Ok(())
}

/// A folder's name tells its job, so that no other folder is ever removed.
fn name_prefix(job_folder: &Path) -> String {
    let mut hasher = DefaultHasher::new();
    job_folder.hash(&mut hasher);
    format!("run-{:016x}-", hasher.finish())
}
