//! The index from the digest of a scene to its latest run and convergence study, which saves
//! solving a scene twice.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use simgate_jail::JailedPath;

use super::convergence::Convergence;
use super::project::Project;
use super::revision::{METHOD_REVISION, first_revision};

const FORMAT_VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;
const FOLDER: &str = ".solved";
/// The file in a folder of raw data that holds the digest of the data's scene.
const RAW_DIGEST_FILE: &str = "scene.sha256";

/// What the project's index holds for one digest. The index can be deleted at the cost of solving
/// again.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct IndexEntry {
    pub(crate) run: Option<SolvedRun>,
    pub(crate) convergence: Option<Convergence>,
}

/// The latest run of a scene that did not fail.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct SolvedRun {
    pub(crate) id: String,
    #[serde(flatten)]
    pub(crate) key: ReuseKey,
}

/// Everything besides the scene that determines a result. A run is reused only under an equal key.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ReuseKey {
    /// The versions of this program and of the engine.
    made_by: String,
    #[serde(default = "first_revision")]
    method_revision: u32,
    all_ports: bool,
}

impl ReuseKey {
    pub(crate) fn new(engine_version: &str, all_ports: bool) -> Self {
        Self {
            made_by: format!("{} on openEMS {engine_version}", env!("CARGO_PKG_VERSION")),
            method_revision: METHOD_REVISION,
            all_ports,
        }
    }
}

impl IndexEntry {
    /// A missing or unreadable entry reads as empty.
    pub(crate) fn read(project: &Project, digest: &str) -> Self {
        let stored = entry_file(project, digest)
            .and_then(|path| path.read_stored(MAX_BYTES, FORMAT_VERSION));
        stored.unwrap_or_default()
    }

    pub(crate) fn update(
        project: &Project,
        digest: &str,
        change: impl FnOnce(&mut Self),
    ) -> Result<()> {
        let mut entry = Self::read(project, digest);
        change(&mut entry);
        entry_file(project, digest)?.write_stored(FORMAT_VERSION, &entry)
    }
}

pub(crate) fn mark_raw_data(folder: &JailedPath, digest: &str) -> Result<()> {
    folder.child(RAW_DIGEST_FILE)?.write(digest)
}

/// The folder of the scene's raw data, unless a later run with the same tag has replaced it.
pub(crate) fn find_raw_data(project: &Project, digest: &str) -> Result<Option<JailedPath>> {
    let folders = project.raw_data()?.list()?;
    Ok(folders
        .into_iter()
        .map(|entry| entry.path)
        .find(|folder| is_raw_data_of(folder, digest)))
}

impl Project {
    /// The files that the engine has left in `sim/`, and the marks that say whose they are.
    pub fn raw_files(&self) -> Result<Vec<JailedPath>> {
        let is_raw = |file: &JailedPath| {
            let name = file.name();
            let is_probe = name.starts_with("port_") && !name.contains('.');
            is_probe || name.ends_with(".h5") || [RAW_DIGEST_FILE, "et", "ht"].contains(&name)
        };
        let files = self.raw_data()?.list_files()?.into_iter();
        Ok(files.map(|(_, entry)| entry.path).filter(is_raw).collect())
    }
}

pub(crate) fn is_raw_data_of(folder: &JailedPath, digest: &str) -> bool {
    let stored = folder
        .child(RAW_DIGEST_FILE)
        .and_then(|file| file.read_text(MAX_BYTES));
    stored.is_ok_and(|found| found == digest)
}

fn entry_file(project: &Project, digest: &str) -> Result<JailedPath> {
    project
        .folder()
        .child(FOLDER)?
        .child(&format!("{digest}.json"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_run_is_reused_only_for_the_same_revision_engine_and_ports() {
        let key = ReuseKey::new("0.0.35", false);
        let reread_with = |field: &str, value: serde_json::Value| {
            let mut stored = json!(key);
            stored[field] = value;
            serde_json::from_value::<ReuseKey>(stored).unwrap()
        };
        assert_eq!(reread_with("method_revision", METHOD_REVISION.into()), key);
        assert_ne!(
            reread_with("method_revision", (METHOD_REVISION + 1).into()),
            key
        );
        assert_ne!(ReuseKey::new("0.0.36", false), key);
        assert_ne!(ReuseKey::new("0.0.35", true), key);
    }
}
