//! A sealed artifact, whose files are read only while they match their digests.

use anyhow::{Context, Result, ensure};
use csv::StringRecord;
use serde_json::Value;
use simgate_jail::JailedPath;
use simgate_verifier::{Finding, Record, Run, sha256_of_file};

use super::columns::TABLE_FILE;
use super::judge::{LOG_FILE, judge_metadata};
use super::metadata::{self, MAX_JSON_BYTES, Metadata, QuantityEntry};
use super::outdated;
use crate::dataset::ResultFile;
use crate::hdf5::Container;
use crate::quantities;

pub(super) const RESULT_FILE: &str = "simulation_data.hdf5";
/// The simulation, or the monitor of a mode solver's result, which holds no simulation.
pub(super) const SETUP_FILE: &str = "simulation.json";

/// A normalized result.
pub struct Artifact {
    run: Run,
    pub(super) record: Record,
    pub(super) metadata: Metadata,
    /// Set if an earlier release made the artifact, and a fault that is now mended can have touched it.
    pub(super) method_warning: Option<Finding>,
}

/// The rows of one quantity in the table. Spans sort in the table's order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RowSpan {
    first_row: usize,
    row_count: usize,
    /// The quantity's index in the caller's list.
    index: usize,
}

impl Artifact {
    /// Opens the artifact with this `id` in the folder `artifacts`.
    pub fn open(artifacts: &JailedPath, id: &str) -> Result<Self> {
        Self::of(Run::open(artifacts, id)?)
    }

    pub(super) fn of(run: Run) -> Result<Self> {
        let id = run.id();
        let record = run.record()?.with_context(|| {
            format!("this is no artifact; use an `artifact_id` that a tool returned: {id:?}")
        })?;
        let metadata = Metadata::read(&intact_file(&run, &record, metadata::FILE)?)?;
        let mut artifact = Self {
            run,
            record,
            metadata,
            method_warning: None,
        };
        artifact.method_warning = outdated::method_warning(&artifact);
        Ok(artifact)
    }

    pub(super) fn id(&self) -> &str {
        self.run.id()
    }

    pub(super) fn folder(&self) -> &JailedPath {
        self.run.folder()
    }

    /// The warnings from rules that are newer than the artifact.
    pub(super) fn later_warnings(&self) -> Vec<Finding> {
        let current = judge_metadata(&self.metadata);
        let mut warnings = self.record.judgement.later_warnings(&current);
        warnings.extend(self.method_warning.clone());
        warnings
    }

    /// The recorded findings, then the later warnings.
    pub(super) fn checks(&self) -> Vec<Finding> {
        [self.record.judgement.checks(), &self.later_warnings()].concat()
    }

    /// The findings that warn or fail. Every reply that holds the artifact's numbers includes them.
    pub(super) fn problems(&self) -> Vec<Finding> {
        self.checks()
            .into_iter()
            .filter(Finding::is_problem)
            .collect()
    }

    pub(super) fn intact_file(&self, name: &str) -> Result<JailedPath> {
        intact_file(&self.run, &self.record, name)
    }

    pub(super) fn setup(&self) -> Result<Value> {
        self.intact_file(SETUP_FILE)?.read_json(MAX_JSON_BYTES)
    }

    pub(super) fn log(&self) -> Result<String> {
        ensure!(
            self.record.manifest.contains_key(LOG_FILE),
            "the result file holds no log; leave `log` out"
        );
        self.intact_file(LOG_FILE)?.read_text(MAX_JSON_BYTES)
    }

    /// Visits the rows of each of `quantities`, in the table's order, and returns its header.
    ///
    /// `visit` gets the quantity's index in `quantities`, and its rows.
    pub(super) fn for_each_quantity(
        &self,
        quantities: &[&QuantityEntry],
        mut visit: impl FnMut(usize, Vec<StringRecord>),
    ) -> Result<StringRecord> {
        let mut reader = csv::Reader::from_reader(self.intact_file(TABLE_FILE)?.open()?);
        let header = reader.headers()?.clone();
        let mut spans = Vec::new();
        for (index, quantity) in quantities.iter().enumerate() {
            if let Some(details) = &quantity.details {
                spans.push(RowSpan {
                    first_row: details.first_row,
                    row_count: quantity.rows,
                    index,
                });
            }
        }
        spans.sort_unstable();
        let mut rows = reader.into_records();
        let mut next_row = 0;
        for RowSpan {
            first_row,
            row_count,
            index,
        } in spans
        {
            let span = rows
                .by_ref()
                .take(first_row + row_count - next_row)
                .skip(first_row - next_row);
            visit(index, span.collect::<Result<_, _>>()?);
            next_row = first_row + row_count;
        }
        Ok(header)
    }

    /// Opens the solver's file, which has the values that the table leaves out.
    pub(super) fn result_file(&self, workspace: &JailedPath) -> Result<ResultFile> {
        let source = &self.metadata.source;
        let path = match &source.relative_path {
            Some(relative) => workspace.join(relative)?,
            None => self.folder().child(RESULT_FILE)?,
        };
        ensure!(
            path.is_file() && sha256_of_file(&path)? == source.sha256,
            "`{path}` was changed or removed after this artifact was made; restore it, or normalize it again"
        );
        quantities::read_and_derive(&Container::open(path.open()?)?)
    }
}

/// The path of one of the run's files, if the file still matches its sealed digest.
pub(super) fn intact_file(run: &Run, record: &Record, name: &str) -> Result<JailedPath> {
    let path = run.folder().child(name)?;
    ensure!(
        record.manifest.get(name) == Some(&sha256_of_file(&path)?),
        "`{path}` was changed after the artifact was sealed; normalize or download the result again"
    );
    Ok(path)
}
