//! Tells an unsealed state that the server wrote from one that was edited.
//!
//! A run has no record while its job runs, and for a moment whenever it is published. For that time
//! the digest of its state is kept beside the runs. Without it, deleting a record would be a way to
//! have any edit sealed.

use anyhow::Result;
use simgate_jail::JailedPath;
use simgate_verifier::{Finding, Run, sha256};

use super::{Origin, RunState};
use crate::settings::Settings;

const FOLDER: &str = ".unsealed";
const MAX_BYTES: u64 = 1024;

/// Notes that `state` is about to replace the run's present state. A killed process leaves either.
pub(super) fn announce(settings: &Settings, run: &Run, state: &RunState) -> Result<()> {
    let mut digests = vec![digest(state)?];
    if let Ok(present) = RunState::load(run)
        && (run.is_sealed() || is_own(settings, run, &present))
    {
        digests.push(digest(&present)?);
    }
    file(settings, run)?.write(digests.join("\n"))
}

/// Ends the custody of a run that has been sealed.
pub(super) fn end(settings: &Settings, run: &Run) -> Result<()> {
    file(settings, run)?.remove()
}

/// Saves the state of a run whose job goes on.
pub(crate) fn save_unsealed(settings: &Settings, run: &Run, state: &RunState) -> Result<()> {
    announce(settings, run, state)?;
    state.save(run)
}

/// True if the server wrote `state` and has not yet sealed it.
pub(crate) fn is_own(settings: &Settings, run: &Run, state: &RunState) -> bool {
    let announced = file(settings, run).and_then(|file| file.read_text(MAX_BYTES));
    let digests = announced.ok().zip(digest(state).ok());
    digests.is_some_and(|(announced, digest)| announced.lines().any(|line| line == digest))
}

/// Drops the results of a running run's `state` unless the server wrote it. The run's finished
/// calculations have digests of their own, so the results come back at little cost.
pub(crate) fn drop_foreign_results(settings: &Settings, run: &Run, state: &mut RunState) {
    if !is_own(settings, run, state)
        && let Origin::Computed(computed) = &mut state.origin
    {
        computed.data.remove_all_results();
    }
}

/// The finding on whether the files of a run that has ended are as they were sealed.
pub(crate) fn evidence(run: &Run) -> Result<Finding> {
    Ok(match run.record()? {
        Some(record) => run.check_evidence(&record),
        None => Finding::fail(
            "evidence_intact",
            "changed or missing since the run: record.json",
        )
        .with_fix("restore this file, or run again"),
    })
}

fn digest(state: &RunState) -> Result<String> {
    Ok(sha256(serde_json::to_vec(state)?))
}

fn file(settings: &Settings, run: &Run) -> Result<JailedPath> {
    settings.runs().child(FOLDER)?.child(run.id())
}
