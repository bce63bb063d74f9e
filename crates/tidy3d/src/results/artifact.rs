//! A sealed artifact, whose files are read only while they match their digests.

use anyhow::{Context, Result, ensure};
use csv::StringRecord;
use serde_json::Value;
use simgate_jail::JailedPath;
use simgate_verifier::{Finding, Record, Run, Status, sha256_of_file};

use super::file::ResultFile;
use super::metadata::{self, Metadata, QuantityEntry};
use super::table;
use crate::hdf5::Container;

pub(super) const RESULT_FILE: &str = "simulation_data.hdf5";
/// The simulation, or the monitor of a mode solver's result, which holds no simulation.
pub(super) const SETUP_FILE: &str = "simulation.json";
pub(super) const LOG_FILE: &str = "solver.log";
pub(super) const MAX_JSON_BYTES: u64 = 256 << 20;

/// A normalized result.
pub struct Artifact {
    run: Run,
    pub(super) record: Record,
    pub(super) metadata: Metadata,
}

impl Artifact {
    /// The artifact under `artifacts` with a caller's `id`.
    pub fn open(artifacts: &JailedPath, id: &str) -> Result<Self> {
        let run = Run::open(artifacts, id)?;
        let record = run.record()?.with_context(|| {
            format!("this is no artifact; use an `artifact_id` that a tool returned: {id:?}")
        })?;
        let metadata = intact(&run, &record, metadata::FILE)?
            .read_stored(MAX_JSON_BYTES, metadata::FORMAT_VERSION)?;
        Ok(Self {
            run,
            record,
            metadata,
        })
    }

    pub(super) fn id(&self) -> &str {
        self.run.id()
    }

    pub(super) fn folder(&self) -> &JailedPath {
        self.run.folder()
    }

    /// The checks that warn or fail, which go wherever the numbers go.
    pub(super) fn alarms(&self) -> Vec<Finding> {
        let checks = self.record.judgement.checks().iter();
        checks
            .filter(|check| matches!(check.status, Status::Warn | Status::Fail))
            .cloned()
            .collect()
    }

    pub(super) fn setup(&self) -> Result<Value> {
        intact(&self.run, &self.record, SETUP_FILE)?.read_json(MAX_JSON_BYTES)
    }

    /// Visits the rows of each of `quantities`, in the table's order, and returns its header.
    pub(super) fn for_each_quantity(
        &self,
        quantities: &[&QuantityEntry],
        mut visit: impl FnMut(usize, Vec<StringRecord>),
    ) -> Result<StringRecord> {
        let mut reader =
            csv::Reader::from_reader(intact(&self.run, &self.record, table::FILE)?.open()?);
        let header = reader.headers()?.clone();
        let mut spans: Vec<_> = quantities
            .iter()
            .enumerate()
            .filter_map(|(index, quantity)| {
                Some((quantity.details.as_ref()?.first_row, quantity.rows, index))
            })
            .collect();
        spans.sort_unstable();
        let (mut rows, mut position) = (reader.into_records(), 0);
        for (first, count, index) in spans {
            let span = rows
                .by_ref()
                .take(first + count - position)
                .skip(first - position);
            visit(index, span.collect::<Result<_, _>>()?);
            position = first + count;
        }
        Ok(header)
    }

    /// The solver's file, with every value.
    pub(super) fn source(&self, workspace: &JailedPath) -> Result<ResultFile> {
        let source = &self.metadata.source;
        let path = match &source.relative_path {
            Some(relative) => workspace.join(relative)?,
            None => self.folder().child(RESULT_FILE)?,
        };
        ensure!(
            path.is_file() && sha256_of_file(&path)? == source.sha256,
            "`{path}` was changed or removed after this artifact was made; restore it, or normalize it again"
        );
        ResultFile::read(&Container::open(path.open()?)?)
    }
}

fn intact(run: &Run, record: &Record, name: &str) -> Result<JailedPath> {
    let path = run.folder().child(name)?;
    ensure!(
        record.manifest.get(name) == Some(&sha256_of_file(&path)?),
        "`{path}` was changed after the artifact was sealed; normalize or download the result again"
    );
    Ok(path)
}
