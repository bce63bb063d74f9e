//! The stored files of batches, in `.batches` under the runs' folder.
//!
//! A batch is a fixed list of members. A member stands for one query with one set of settings,
//! and names its run. Batches with the same query and settings share the member.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use simgate_jail::JailedPath;
use simgate_verifier::{Run, sha256};

use super::BatchRequest;
use super::provenance::{EngineProbe, Provenance};
use crate::properties::bands::REFERENCE_TOLERANCE_EV;
use crate::run::pages::{self, BATCHES_FOLDER, Row, RowStatus};
use crate::run::{RunState, RunStatus};
use crate::settings::Settings;
use crate::sources;

const FORMAT_VERSION: u32 = 1;
const MAX_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StoredBatch {
    pub(super) id: String,
    pub(super) members: Vec<Member>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Member {
    pub(super) query: String,
    /// A digest of the query, the content of its file and the settings. See [`Member::current`].
    pub(super) key: String,
}

/// The outcome of starting a member.
#[derive(Debug, Default, Serialize, Deserialize)]
struct MemberState {
    run_id: Option<String>,
    /// Why the member's run could not be created or started.
    error: Option<String>,
    #[serde(default)]
    provenance: Provenance,
}

/// Rewrites the batch's table from the status files of its runs.
pub(crate) fn refresh_table(runs: &JailedPath, id: &str) -> Result<()> {
    let batch = StoredBatch::load(runs, id)?;
    let rows: Vec<_> = batch
        .members
        .iter()
        .map(|member| member.row(runs))
        .collect();
    pages::write_batch_table(runs, id, &rows)
}

impl StoredBatch {
    /// Stores the batch. Its id is a digest of its members, so equal requests give the same batch
    /// while the method, the engine and its data stay the same.
    pub(super) fn save(
        settings: &Settings,
        request: &BatchRequest,
        queries: &[&str],
        probe: &mut EngineProbe<'_>,
    ) -> Result<Self> {
        let members: Vec<_> = queries
            .iter()
            .map(|query| Member::current(settings, request, query, probe))
            .collect();
        let identities = members
            .iter()
            .map(|member| json!({ "query": member.query, "key": member.key }));
        let batch = Self {
            id: format!(
                "batch-{:.12}",
                sha256(Value::from_iter(identities).to_string())
            ),
            members,
        };
        batch_file(settings.runs(), &batch.id)?.write_stored(FORMAT_VERSION, &batch)?;
        Ok(batch)
    }

    pub(super) fn load(runs: &JailedPath, id: &str) -> Result<Self> {
        let file = batch_file(runs, id)?;
        ensure!(
            file.is_file(),
            "there is no such batch; use a `batch_id` that `run_batch` returned: {id:?}"
        );
        file.read_stored(MAX_BYTES, FORMAT_VERSION)
    }
}

impl Member {
    /// The member for `query` that has no run yet, or a run of the current method, engine and data
    /// that only batches have computed.
    ///
    /// The data digests cannot be part of the key, because a query's elements are known only after
    /// its structure is fetched. Instead, an outdated member has a successor, whose key is the
    /// digest of its own. The outdated member keeps its run, so earlier batches keep their rows.
    fn current(
        settings: &Settings,
        request: &BatchRequest,
        query: &str,
        probe: &mut EngineProbe<'_>,
    ) -> Self {
        let runs = settings.runs();
        let content = sources::file_digest(query, settings);
        let mut member = Self {
            query: query.to_owned(),
            key: sha256(json!([query, content, request.settings()]).to_string()),
        };
        while let Some(run) = member.run(runs)
            && (!probe.is_current(&member.state(runs).provenance) || has_other_settings(&run))
        {
            member.key = sha256(&member.key);
        }
        member
    }

    /// The member's run, or `None` if it has none or the run was deleted.
    pub(super) fn run(&self, runs: &JailedPath) -> Option<Run> {
        Run::open(runs, &self.state(runs).run_id?).ok()
    }

    pub(super) fn row(&self, runs: &JailedPath) -> Row {
        let MemberState { run_id, error, .. } = self.state(runs);
        let run = run_id.and_then(|id| Run::open(runs, &id).ok());
        let mut row = run.map_or_else(Row::default, |run| Row::read(run.folder()));
        row.query.clone_from(&self.query);
        // The stored error applies only until the run is started, which another tool may have done.
        if row.run_id.is_none() || row.status == RowStatus::Run(RunStatus::Fetched) {
            row.status = match error {
                Some(_) => RowStatus::Run(RunStatus::Error),
                None => RowStatus::NotStarted,
            };
            row.root_cause = error;
        }
        row
    }

    pub(super) fn record_run(
        &self,
        runs: &JailedPath,
        run_id: &str,
        provenance: Provenance,
    ) -> Result<()> {
        let state = MemberState {
            run_id: Some(run_id.to_owned()),
            error: None,
            provenance,
        };
        self.file(runs)?.write_stored(FORMAT_VERSION, &state)
    }

    pub(super) fn record_error(&self, runs: &JailedPath, error: &anyhow::Error) -> Result<()> {
        let state = MemberState {
            error: Some(format!("{error:#}")),
            ..self.state(runs)
        };
        self.file(runs)?.write_stored(FORMAT_VERSION, &state)
    }

    fn state(&self, runs: &JailedPath) -> MemberState {
        let stored = (self.file(runs)).and_then(|file| file.read_stored(MAX_BYTES, FORMAT_VERSION));
        stored.unwrap_or_default()
    }

    fn file(&self, runs: &JailedPath) -> Result<JailedPath> {
        runs.child(BATCHES_FOLDER)?
            .child("members")?
            .child(&self.key)
    }
}

/// True if tools other than a batch have changed the run, so that it may not answer the batch's request.
fn has_other_settings(run: &Run) -> bool {
    RunState::load(run).is_ok_and(|state| {
        state.computed().is_ok_and(|computed| {
            let tolerance_ev = computed.data.gap_tolerance_ev;
            computed.is_continued_by_hand
                || tolerance_ev.is_some_and(|own| own < REFERENCE_TOLERANCE_EV)
        })
    })
}

fn batch_file(runs: &JailedPath, id: &str) -> Result<JailedPath> {
    runs.child(BATCHES_FOLDER)?.child(&format!("{id}.json"))
}
