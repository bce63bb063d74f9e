//! What is already known about a scene, so that it is not solved twice.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use simgate_jail::JailedPath;
use simgate_verifier::sha256;

use crate::scene::Scene;
use crate::study::Convergence;
use crate::workspace::Project;

const FORMAT_VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;
const FOLDER: &str = ".solved";
/// In a folder of raw data, the digest of the scene that it belongs to.
const RAW_DIGEST_FILE: &str = "scene.sha256";

/// An entry of the project's index. The index can be deleted at the cost of solving again.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct SolvedScene {
    format_version: u32,
    pub(super) run: Option<SolvedRun>,
    pub(crate) convergence: Option<Convergence>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct SolvedRun {
    pub(super) id: String,
    /// The versions of this program and of the engine, since either can change a result.
    pub(super) made_by: String,
    pub(super) all_ports: bool,
}

/// Equal for two scenes if and only if they would be solved alike.
pub(crate) fn digest_of(scene: &Scene) -> Result<String> {
    Ok(sha256(serde_json::to_vec(scene)?))
}

impl SolvedScene {
    /// A missing or unreadable entry knows nothing.
    pub(crate) fn read(project: &Project, digest: &str) -> Self {
        let stored = file(project, digest).and_then(|it| it.read_stored(MAX_BYTES, FORMAT_VERSION));
        stored.unwrap_or_default()
    }

    pub(crate) fn update(
        project: &Project,
        digest: &str,
        change: impl FnOnce(&mut Self),
    ) -> Result<()> {
        let mut entry = Self {
            format_version: FORMAT_VERSION,
            ..Self::read(project, digest)
        };
        change(&mut entry);
        file(project, digest)?.write_json(&entry)
    }
}

pub(crate) fn mark_raw_data(folder: &JailedPath, digest: &str) -> Result<()> {
    folder.child(RAW_DIGEST_FILE)?.write(digest)
}

/// The folder of the scene's raw data, unless a later run with the same tag has replaced it.
pub(super) fn find_raw_data(project: &Project, digest: &str) -> Result<Option<JailedPath>> {
    let folders = project
        .raw_data()?
        .list()?
        .into_iter()
        .map(|entry| entry.path);
    Ok(folders
        .into_iter()
        .find(|folder| is_raw_data_of(folder, digest)))
}

pub(crate) fn is_raw_data_of(folder: &JailedPath, digest: &str) -> bool {
    let mark = folder
        .child(RAW_DIGEST_FILE)
        .and_then(|file| file.read_text(MAX_BYTES));
    mark.is_ok_and(|found| found == digest)
}

fn file(project: &Project, digest: &str) -> Result<JailedPath> {
    project
        .folder()
        .child(FOLDER)?
        .child(&format!("{digest}.json"))
}
