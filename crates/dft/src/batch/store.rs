//! What is stored of batches, in `.batches` under the runs' folder.
//!
//! A batch is a fixed list of members. A member stands for one query with one set of settings,
//! whichever batches ask for it, and names its run.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;
use simgate_jail::JailedPath;
use simgate_verifier::{Run, sha256};

use super::BatchRequest;
use crate::record::{self, Line};
use crate::settings::Settings;
use crate::sources;

const FORMAT_VERSION: u32 = 1;
const MAX_BYTES: u64 = 16 << 20;
const FOLDER: &str = ".batches";
pub(super) const NOT_STARTED: &str = "not_started";

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Batch {
    format_version: u32,
    pub(super) id: String,
    pub(super) members: Vec<Member>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Member {
    pub(super) query: String,
    /// A digest of the query, the content of its file and the settings.
    pub(super) key: String,
}

/// What has become of a member.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Fate {
    format_version: u32,
    run_id: Option<String>,
    /// Why its run could not be made or started.
    error: Option<String>,
}

/// Newest first.
pub(crate) fn ids(runs: &JailedPath) -> Result<Vec<String>> {
    let mut files = runs.child(FOLDER)?.list()?;
    files.sort_by_key(|file| std::cmp::Reverse(file.modified));
    let names = files.iter().map(|file| file.path.name());
    Ok((names.filter_map(|name| Some(name.strip_suffix(".json")?.to_owned()))).collect())
}

/// Writes the table again from what the runs have published.
pub(crate) fn refresh_table(runs: &JailedPath, id: &str) -> Result<()> {
    let batch = Batch::load(runs, id)?;
    let lines: Vec<_> = batch.members.iter().map(|it| it.line(runs)).collect();
    record::write_batch_table(runs, id, &lines)
}

impl Batch {
    /// An equal request gives the same batch.
    pub(super) fn save(
        settings: &Settings,
        request: &BatchRequest,
        queries: &[&str],
    ) -> Result<Self> {
        let member = |&query: &&str| {
            let content = sources::file_digest(query, settings);
            Member {
                query: query.to_owned(),
                key: sha256(json!([query, content, request.settings()]).to_string()),
            }
        };
        let members: Vec<_> = queries.iter().map(member).collect();
        let batch = Self {
            format_version: FORMAT_VERSION,
            id: format!("batch-{:.12}", sha256(serde_json::to_vec(&members)?)),
            members,
        };
        file(settings.runs(), &batch.id)?.write_json(&batch)?;
        Ok(batch)
    }

    pub(super) fn load(runs: &JailedPath, id: &str) -> Result<Self> {
        let file = file(runs, id)?;
        ensure!(
            file.is_file(),
            "there is no such batch; use a `batch_id` that `run_batch` returned: {id:?}"
        );
        file.read_stored(MAX_BYTES, FORMAT_VERSION)
    }
}

impl Member {
    /// `None` also if the run has been deleted.
    pub(super) fn run(&self, runs: &JailedPath) -> Option<Run> {
        Run::open(runs, &self.fate(runs).run_id?).ok()
    }

    pub(super) fn line(&self, runs: &JailedPath) -> Line {
        let Fate { run_id, error, .. } = self.fate(runs);
        let run = run_id.and_then(|id| Run::open(runs, &id).ok());
        let mut line = run.map_or_else(Line::default, |run| Line::read(run.folder()));
        line.query.clone_from(&self.query);
        // The run may have been started by hand since.
        if line.run_id.is_none() || line.status == "fetched" {
            line.status = if error.is_some() {
                "error"
            } else {
                NOT_STARTED
            }
            .to_owned();
            line.root_cause = error;
        }
        line
    }

    pub(super) fn record(
        &self,
        runs: &JailedPath,
        run_id: Option<&str>,
        error: Option<anyhow::Error>,
    ) -> Result<()> {
        self.file(runs)?.write_json(&Fate {
            format_version: FORMAT_VERSION,
            run_id: run_id.map(str::to_owned),
            error: error.map(|error| format!("{error:#}")),
        })
    }

    fn fate(&self, runs: &JailedPath) -> Fate {
        let stored = (self.file(runs)).and_then(|file| file.read_stored(MAX_BYTES, FORMAT_VERSION));
        stored.unwrap_or_default()
    }

    fn file(&self, runs: &JailedPath) -> Result<JailedPath> {
        runs.child(FOLDER)?.child("members")?.child(&self.key)
    }
}

fn file(runs: &JailedPath, id: &str) -> Result<JailedPath> {
    runs.child(FOLDER)?.child(&format!("{id}.json"))
}
