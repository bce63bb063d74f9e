//! A convergence verdict across artifacts: the only source of final numbers.

mod assessment;
mod check;
mod curve;
mod outdated;
mod refinement;
mod series;
mod study;
mod trend;
mod watched;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_jail::JailedPath;
use simgate_report::record;
use simgate_verifier::{Final, Finding, Quantity, Run, Standing, Verdict};

pub(super) use outdated::method_warning;

use super::artifact::Artifact;
use super::columns::TABLE_FILE;
use super::subject;
use crate::folders::Folders;
use check::series_gate;
use series::Series;
use study::Study;
use watched::{Changes, Selection};

pub(super) const FOLDER: &str = "_comparisons";
const FILE: &str = "comparison.json";
const FORMAT_VERSION: u32 = 1;
const MAX_ARTIFACTS: usize = 12;
/// The maximum number of values in a reply.
const MAX_IN_REPLY: usize = 12;
/// The sources of error of each solver that a comparison can leave out.
const FDTD_ERRORS: [&str; 4] = [
    "run time",
    "distance to the PML",
    "plane size",
    "material data",
];
const MODE_SOLVER_ERRORS: [&str; 2] = ["plane size", "material data"];

/// Which runs to compare, and on what.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ComparisonRequest {
    /// From 2 to 12 artifacts of one simulation on different grids or with different run times, in any order. Final numbers need three grids, each finer along every axis.
    artifact_ids: Vec<String>,
    /// Watch only this monitor (default: all).
    monitor: Option<String>,
    /// Watch this quantity (default: each monitor's main one, such as `transmission` or `n_eff`).
    quantity: Option<String>,
    /// The largest change allowed at any point: absolute for a pure number or dB, else a share of the largest value. For FDTD the default is 0.01 (0.002 for `n_eff`), and at most five times that counts, only for a series that settles. For a mode solver it can only add a demand.
    tolerance: Option<f64>,
}

/// The runs' convergence verdict.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Comparison {
    /// The id for `verify_claims`.
    comparison_id: String,
    verdict: Verdict,
    /// True if every watched value is final.
    converged: bool,
    checks: Vec<Finding>,
    /// The runs, coarsest first.
    runs: Vec<RunSummary>,
    watched: Vec<Changes>,
    /// The finest run's watched quantities at the middle frequency that are final.
    results: Option<Final<Vec<Quantity>>>,
    /// Those that are not.
    provisional: Option<Vec<Quantity>>,
    /// The sources of error that the error bars leave out.
    not_covered: Vec<&'static str>,
    /// The folder of the sealed record.
    folder: String,
    /// The record's page, for a browser.
    record_html: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
struct RunSummary {
    artifact_id: String,
    verdict: Verdict,
    grid_shape: Option<[u64; 3]>,
    final_field_decay: Option<f64>,
}

/// What `comparison.json` holds.
#[derive(Serialize)]
struct StoredComparison<'a> {
    runs: &'a [RunSummary],
    watched: &'a [Changes],
}

/// Judges the artifacts as one convergence study, and seals the verdict.
pub fn compare(folders: &Folders, request: &ComparisonRequest) -> Result<Comparison> {
    let artifacts = &folders.private;
    let ids = &request.artifact_ids;
    ensure!(
        (2..=MAX_ARTIFACTS).contains(&ids.len()),
        "give from 2 to {MAX_ARTIFACTS} `artifact_ids`, not {}",
        ids.len()
    );
    ensure!(
        request.tolerance.is_none_or(|tolerance| tolerance > 0.0),
        "`tolerance` must be above 0"
    );
    let opened = ids.iter().map(|id| Artifact::open(artifacts, id));
    let opened: Vec<Artifact> = opened.collect::<Result<_>>()?;
    ensure!(
        !opened.iter().any(|it| it.metadata.is_mode_solve()),
        "an artifact of `solve_modes` has its own error bars, so it is not compared; give its id to `verify_claims`"
    );
    let series = Series::of(opened)?;
    let selection = Selection {
        monitor: request.monitor.as_deref(),
        quantity: request.quantity.as_deref(),
        tolerance: request.tolerance,
    };
    let study = Study::of(&series, &selection, &folders.workspace)?;
    seal(artifacts, &series, study)
}

fn seal(artifacts: &JailedPath, series: &Series, study: Study) -> Result<Comparison> {
    let run = Run::create(&artifacts.child(FOLDER)?, "comparison")?;
    let finest = &series.finest().artifact;
    let runs: Vec<RunSummary> = series
        .runs
        .iter()
        .map(|run| RunSummary {
            artifact_id: run.artifact.id().to_owned(),
            verdict: run.artifact.record.verdict,
            grid_shape: run.shape(),
            final_field_decay: run.artifact.metadata.final_field_decay,
        })
        .collect();
    let stored = StoredComparison {
        runs: &runs,
        watched: &study.watched,
    };
    let folder = run.folder();
    folder.child(FILE)?.write_stored(FORMAT_VERSION, &stored)?;
    // The quantities point at rows of the finest run's table.
    let table = finest.folder().child(TABLE_FILE)?;
    table.copy_to(&folder.child(TABLE_FILE)?)?;
    let not_covered = not_covered(series, &study.values);
    let record = run.seal(finest.record.engine.clone(), study.judgement, study.values)?;
    let subject = subject::of_study(finest, runs.len(), &not_covered);
    let page = record::publish(
        &run,
        "Convergence study",
        "Tidy3D comparisons",
        subject,
        Vec::new(),
    )?;

    let reply_count = match study.quoted_count {
        0 => MAX_IN_REPLY,
        quoted => quoted.min(MAX_IN_REPLY),
    };
    let in_reply = record.quantities.into_iter().take(reply_count);
    let (finals, provisional): (Vec<_>, Vec<_>) =
        in_reply.partition(|value| value.standing == Standing::Final);
    let results = (study.converged || !finals.is_empty()).then_some(finals);
    Ok(Comparison {
        comparison_id: run.id().to_owned(),
        verdict: record.verdict,
        converged: study.converged,
        checks: record.judgement.checks().to_vec(),
        runs,
        watched: study.watched,
        results: results.and_then(|finals| record.judgement.release(&series_gate(), finals)),
        provisional: (!study.converged).then_some(provisional),
        not_covered,
        folder: folder.absolute().display().to_string(),
        record_html: page.absolute().display().to_string(),
    })
}

fn not_covered(series: &Series, values: &[Quantity]) -> Vec<&'static str> {
    let sources: &[&str] = if series.is_time_domain() {
        &FDTD_ERRORS
    } else {
        &MODE_SOLVER_ERRORS
    };
    let is_covered = |source: &str| {
        let covers = |value: &Quantity| value.uncertainty_covers.iter().any(|it| it == source);
        !values.is_empty() && values.iter().all(covers)
    };
    sources
        .iter()
        .copied()
        .filter(|source| !is_covered(source))
        .collect()
}
