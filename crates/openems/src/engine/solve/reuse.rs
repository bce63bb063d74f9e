//! Finds a pass that the engine has already made, so that a changed element needs no new solve.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use simgate_antenna::signals::SignalCut;
use simgate_jail::JailedPath;
use simgate_verifier::{Finding, sha256};

use crate::engine::probes::Probes;

const FORMAT_VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;
const FILE: &str = "pass.json";

/// What a finished pass leaves in its folder, beside the engine's output.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct FinishedPass {
    /// The digest of everything that decided the pass.
    pub(super) key: String,
    /// The digest of the probes' files, which shows whether they are as the engine left them.
    pub(super) signals: String,
    pub(super) cut: SignalCut,
    pub(super) checks: Vec<Finding>,
    pub(super) timesteps: u64,
    /// The size of each file, which shows whether a dump was deleted or cut short.
    pub(super) sizes: Vec<(String, u64)>,
}

impl FinishedPass {
    pub(super) fn save(&self, folder: &JailedPath) -> Result<()> {
        folder.child(FILE)?.write_stored(FORMAT_VERSION, self)
    }

    /// The pass with this key, if `folder` holds it or a copy could be made there from the folder
    /// of the same name under another tag.
    pub(super) fn find(folder: &JailedPath, key: &str, probes: &[Probes]) -> Option<Self> {
        if let Ok(own) = Self::read(folder, key, probes) {
            return Some(own);
        }
        let tags = folder.parent()?.parent()?.list().ok()?;
        tags.iter().find_map(|tag| {
            let other = tag.path.child(folder.name()).ok()?;
            let pass = Self::read(&other, key, probes).ok()?;
            folder.remove().ok()?;
            for (name, _) in &pass.sizes {
                let (from, to) = (other.child(name).ok()?, folder.child(name).ok()?);
                from.copy_to(&to).ok()?;
            }
            // Another run may have replaced that folder while it was being copied.
            Self::read(&other, key, probes).ok()?;
            pass.save(folder).ok()?;
            Self::read(folder, key, probes).ok()
        })
    }

    fn read(folder: &JailedPath, key: &str, probes: &[Probes]) -> Result<Self> {
        let pass: Self = folder.child(FILE)?.read_stored(MAX_BYTES, FORMAT_VERSION)?;
        ensure!(pass.key == key, "the pass is another");
        ensure!(
            pass.sizes == file_sizes(folder)? && pass.signals == signals_digest(folder, probes)?,
            "the files of the pass have changed"
        );
        Ok(pass)
    }
}

pub(super) fn file_sizes(folder: &JailedPath) -> Result<Vec<(String, u64)>> {
    let files = folder.list_files()?.into_iter();
    let outputs = files.filter(|(name, _)| name != FILE);
    Ok(outputs.map(|(name, entry)| (name, entry.bytes)).collect())
}

pub(super) fn signals_digest(folder: &JailedPath, probes: &[Probes]) -> Result<String> {
    let mut digests = String::new();
    for name in probes.iter().flat_map(Probes::files) {
        let content = folder.child(&name)?.read(u64::MAX);
        digests += &sha256(content.context("a probe's file is missing")?);
    }
    Ok(sha256(digests))
}

/// Empties a simulation's folder, except for the folders of its passes.
pub(super) fn clear_all_but_passes(sim_folder: &JailedPath) -> Result<()> {
    for entry in sim_folder.list()? {
        if !(entry.is_folder && entry.path.child(FILE)?.is_file()) {
            entry.path.remove()?;
        }
    }
    Ok(())
}
