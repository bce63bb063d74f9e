//! The verified workflow on many materials: an ordinary run and job for each, and one table.

mod provenance;
mod ranking;
mod request;
mod store;

use std::collections::BTreeMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;
use simgate_jobs::Job;
use simgate_verifier::{Run, Status};

use self::ranking::Ranking;
use provenance::{EngineProbe, Provenance};
pub use request::{BatchRequest, Order};
pub(super) use store::refresh_table;
use store::{Member, StoredBatch};

use super::Runs;
use crate::engine::bridge::Bridge;
use crate::run::RunStatus;
use crate::run::pages::{self, Row, RowStatus};
use crate::sources;

/// More rows would make a reply too long for a client.
const ROWS_PER_REPLY: usize = 50;

/// A stored batch, with access to its runs.
#[derive(Clone)]
pub struct Batch {
    runs: Runs,
    stored: StoredBatch,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct BatchReport {
    ok: bool,
    batch_id: String,
    status: BatchStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    total: usize,
    /// How many materials have each status.
    counts: BTreeMap<String, usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ranking: Option<Ranking>,
    /// In the order of the queries. `get_run_status` gives a run's warnings and plots.
    rows: Vec<Row>,
    /// The `offset` of further rows, for `get_batch_status`.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
    /// The whole table.
    csv: String,
    record_html: String,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum BatchStatus {
    Running,
    /// Every material has a result or a root cause.
    Finished,
    /// Some were cancelled or never started.
    Incomplete,
}

impl Batch {
    /// Stores the batch that `request` describes, and starts nothing.
    pub fn create(runs: &Runs, request: &BatchRequest) -> Result<Self> {
        let queries = request.checked_queries()?;
        runs.ensure_installed(request.engine())?;
        let bridge = Bridge::new(runs.settings(), 1);
        let mut probe = EngineProbe::new(
            runs,
            &bridge,
            request.engine(),
            request.method().data_kind(),
        );
        let stored = StoredBatch::save(runs.settings(), request, &queries, &mut probe)?;
        Ok(Self {
            runs: runs.in_batch(&stored.id),
            stored,
        })
    }

    /// Starts the materials that have no run, then restarts the runs that failed or were cancelled.
    ///
    /// Structures are fetched here, because a job gets no database key. `should_continue` is called
    /// with the fraction done. If it returns false, no further job starts.
    pub fn start_missing(
        &self,
        request: &BatchRequest,
        should_continue: impl Fn(f64) -> bool,
    ) -> Result<()> {
        let bridge = Bridge::new(self.runs.settings(), 1);
        let mut probe = EngineProbe::new(
            &self.runs,
            &bridge,
            request.engine(),
            request.method().data_kind(),
        );
        let members = self.stored.members.iter().zip(self.up_to_date_rows());
        let mut pending: Vec<_> = members.filter(|(_, row)| needs_starting(row)).collect();
        pending.sort_by_key(|(_, row)| row.status != RowStatus::NotStarted);
        for (index, (member, _)) in pending.iter().enumerate() {
            let goes_on = || should_continue(index as f64 / pending.len() as f64);
            if !goes_on() {
                // The latest job may have started after the others were cancelled.
                self.cancel()?;
                break;
            }
            self.start_member(member, request, &mut probe, goes_on)?;
        }
        self.write_pages(&self.published_rows())
    }

    pub fn id(&self) -> &str {
        &self.stored.id
    }

    pub fn open(runs: &Runs, id: &str) -> Result<Self> {
        Ok(Self {
            stored: StoredBatch::load(runs.settings().runs(), id)?,
            runs: runs.in_batch(id),
        })
    }

    /// The fraction done and a summary of the jobs' states, or `None` once all have ended.
    pub fn progress(&self) -> Result<Option<(f64, String)>> {
        Job::progress_of_all(&self.jobs()?)
    }

    pub fn cancel(&self) -> Result<()> {
        Job::cancel_all(&self.jobs()?)
    }

    /// The rows from `offset` on, each checked against its run's evidence. `is_fetching` says that
    /// [`Self::start_missing`] is at work.
    pub fn report(&self, offset: usize, is_fetching: bool, order: &Order) -> Result<BatchReport> {
        let progress = self.progress()?;
        let mut rows = self.up_to_date_rows();
        let shown = offset.min(rows.len())..offset.saturating_add(ROWS_PER_REPLY).min(rows.len());
        for row in &mut rows[shown.clone()] {
            if row.band_gap_ev.is_some() {
                *row = self.row_from_evidence(row);
            }
        }
        // A write error is ignored, so that a batch in a read-only workspace can be read.
        let _ = self.write_pages(&rows);

        let mut counts = BTreeMap::new();
        for row in &rows {
            *counts.entry(row.status.to_string()).or_insert(0) += 1;
        }
        let activity = progress.map(|(_, activity)| activity);
        let (status, message) = status_and_message(&rows, activity, is_fetching);
        let settings = self.runs.settings();
        let csv = settings.display_path(&pages::batch_csv(settings.runs(), &self.stored.id)?);
        let record_html =
            settings.display_path(&pages::batch_page(settings.runs(), &self.stored.id)?);
        Ok(BatchReport {
            ok: true,
            batch_id: self.stored.id.clone(),
            status,
            message,
            total: rows.len(),
            ranking: (order.rank_by.as_deref())
                .map(|name| self.ranking(name, &rows, order.lowest_first)),
            counts,
            next_offset: (shown.end < rows.len()).then_some(shown.end),
            rows: rows[shown].to_vec(),
            csv,
            record_html,
        })
    }

    fn ranking(&self, name: &str, rows: &[Row], is_lowest_first: bool) -> Ranking {
        let quantity = |row: &Row| {
            let run = Run::open(self.runs.settings().runs(), row.run_id.as_ref()?).ok()?;
            let record = run.record().ok()??;
            let found = record.final_quantity(name)?.clone();
            (run.check_evidence(&record).status == Status::Pass).then_some(found)
        };
        let found: Vec<_> = rows.iter().map(|row| (row, quantity(row))).collect();
        Ranking::of(name, &found, is_lowest_first)
    }

    /// A failure to fetch or start is stored as the member's root cause, so the batch continues.
    fn start_member(
        &self,
        member: &Member,
        request: &BatchRequest,
        probe: &mut EngineProbe<'_>,
        goes_on: impl Fn() -> bool,
    ) -> Result<()> {
        let folder = self.runs.settings().runs();
        // Another batch may share this member, and may have started it in the meantime.
        let _lock = self.runs.lock_name(&member.key)?;
        if !needs_starting(&member.row(folder)) {
            return Ok(());
        }
        let id = match member.run(folder) {
            Some(run) => run.id().to_owned(),
            None => match self.fetch(&member.query, request, probe) {
                Ok((id, provenance)) => {
                    member.record_run(folder, &id, provenance)?;
                    id
                }
                Err(error) => return member.record_error(folder, &error),
            },
        };
        if !goes_on() {
            return Ok(());
        }
        match self.runs.start_workflow(request.workflow_request(&id)) {
            Ok(_) => Ok(()),
            Err(error) => member.record_error(folder, &error),
        }
    }

    /// Creates a run for `query`, and returns its id and provenance.
    fn fetch(
        &self,
        query: &str,
        request: &BatchRequest,
        probe: &mut EngineProbe<'_>,
    ) -> Result<(String, Provenance)> {
        let material = sources::find(query, request.use_builtin, self.runs.settings())?;
        let provenance = probe.provenance(&material.structure.elements());
        let fetch = request.fetch_request(query, &material.structure);
        let report = self.runs.create_with_material(&fetch, material)?;
        Ok((report.run.id().to_owned(), provenance))
    }

    fn jobs(&self) -> Result<Vec<Job>> {
        let mut jobs = Vec::new();
        for member in &self.stored.members {
            if let Some(run) = member.run(self.runs.settings().runs()) {
                jobs.extend(self.runs.job(run.id())?);
            }
        }
        Ok(jobs)
    }

    /// The rows as the runs last published them, unchecked.
    fn published_rows(&self) -> Vec<Row> {
        let row = |member: &Member| member.row(self.runs.settings().runs());
        self.stored.members.iter().map(row).collect()
    }

    /// The rows, after closing each run whose job ended without publishing a final status.
    fn up_to_date_rows(&self) -> Vec<Row> {
        let job_has_ended = |row: &Row| {
            let job = row.run_id.as_ref().and_then(|id| self.runs.job(id).ok()?);
            job.is_none_or(|job| job.has_ended().unwrap_or(true))
        };
        let mut rows = self.published_rows();
        for row in &mut rows {
            let may_be_stale = matches!(
                row.status,
                RowStatus::Run(RunStatus::Running | RunStatus::Damaged)
            );
            if may_be_stale && job_has_ended(row) {
                *row = self.row_from_evidence(row);
            }
        }
        rows
    }

    /// Rebuilds `row` from its run's report, which checks the run's files against their digests.
    fn row_from_evidence(&self, row: &Row) -> Row {
        let rebuild = || -> Result<Row> {
            let run_id = row.run_id.as_deref().unwrap_or_default();
            let summary = self.runs.report(run_id)?.summary();
            Ok(serde_json::from_value(serde_json::to_value(summary)?)?)
        };
        rebuild().unwrap_or_else(|error| Row {
            query: row.query.clone(),
            run_id: row.run_id.clone(),
            status: RowStatus::Run(RunStatus::Error),
            root_cause: Some(format!("{error:#}")),
            ..Row::default()
        })
    }

    fn write_pages(&self, rows: &[Row]) -> Result<()> {
        let folder = self.runs.settings().runs();
        pages::write_batch_table(folder, &self.stored.id, rows)?;
        pages::write_index(folder, None)
    }
}

/// The batch's status and the caller's next step. `activity` describes the jobs while any is running.
fn status_and_message(
    rows: &[Row],
    activity: Option<String>,
    is_fetching: bool,
) -> (BatchStatus, Option<String>) {
    const CALL_AGAIN: &str =
        "call `run_batch` again with the same arguments, which starts only what is missing";
    let has = |status| rows.iter().any(|row| row.status == status);
    if let Some(activity) = activity.or(is_fetching.then(|| "fetching structures".to_owned())) {
        let next_step = if has(RowStatus::NotStarted) && !is_fetching {
            CALL_AGAIN
        } else {
            "call `get_batch_status` for the table"
        };
        let message = format!("{next_step}; now: {activity}");
        (BatchStatus::Running, Some(message))
    } else if has(RowStatus::NotStarted)
        || has(RowStatus::Run(RunStatus::Cancelled))
        || has(RowStatus::Run(RunStatus::Running))
    {
        (BatchStatus::Incomplete, Some(CALL_AGAIN.to_owned()))
    } else {
        let message = has(RowStatus::Run(RunStatus::Error))
            .then(|| format!("once the causes of the errors are mended, {CALL_AGAIN}"));
        (BatchStatus::Finished, message)
    }
}

/// A rejected run is not restarted, because the same settings would be rejected again.
fn needs_starting(row: &Row) -> bool {
    matches!(
        row.status,
        RowStatus::NotStarted | RowStatus::Run(RunStatus::Error | RunStatus::Cancelled)
    )
}
