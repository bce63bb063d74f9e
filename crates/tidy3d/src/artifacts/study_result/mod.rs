//! The joint result of a study: a table, a plot, and the S-matrix of each set of drives.

mod curves;
mod matrix;
mod plot;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use simgate_jail::JailedPath;
use simgate_report::{Cell, Picture, record};
use simgate_text::listed;
use simgate_verifier::{Finding, Gate, Judgement, Rules, Run, Status, Verdict};
use strum::IntoEnumIterator;

use super::artifact::{Artifact, intact_file};
use super::outcomes::MAX_LISTED;
use super::picture::{Plot, View};
use super::subject;
use crate::model::Direction;
use curves::Table;

const FOLDER: &str = "_study_results";
const TABLE_FILE: &str = "table.csv";
const SUMMARY_FILE: &str = "summary.csv";
const PLOT_FILE: &str = "plot.png";
const MAX_SUMMARY_BYTES: u64 = 16 << 20;
const MAX_ROWS_IN_REPLY: usize = 100;

/// The ports of a device, and which of them a task drives.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Drive {
    pub(crate) ports: Vec<PortSide>,
    pub(crate) driven: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PortSide {
    /// The name of the port's monitor.
    pub(crate) name: String,
    /// The direction that leads into the device.
    pub(crate) inwards: Direction,
}

/// One task of a study.
pub(crate) struct Member<'a> {
    pub(crate) label: &'a str,
    /// One for each of the study's parameters.
    pub(crate) values: &'a [f64],
    pub(crate) drive: Option<&'a Drive>,
    pub(crate) artifact_id: Option<&'a str>,
}

/// A task with its artifact, unless it has none or that failed its checks.
type Outcome<'a> = (&'a Member<'a>, Option<Artifact>);

#[derive(Clone, Copy, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "snake_case")]
enum Check {
    TasksComplete,
    RunsValid,
    SMatrix,
    Reciprocity,
    Passivity,
    Convergence,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct StudyResult {
    /// The id for `show` and `verify_claims`.
    pub(crate) result_id: String,
    verdict: Verdict,
    checks: Vec<Finding>,
    /// Each task's main quantities at the middle wavelength. They are provisional. Null if the verdict is `fail`.
    table_csv: Option<String>,
    /// The folder of `table.csv`, which has every wavelength, of `plot.png` and of the Touchstone files.
    folder: String,
    touchstone_files: Vec<String>,
    record_html: String,
}

/// Judges the tasks' artifacts together, and seals the result.
pub(crate) fn seal_study(
    artifacts: &JailedPath,
    name: &str,
    parameters: &[String],
    members: &[Member<'_>],
) -> Result<StudyResult> {
    let mut outcomes: Vec<Outcome<'_>> = Vec::new();
    for member in members {
        outcomes.push((
            member,
            member
                .artifact_id
                .map(|id| Artifact::open(artifacts, id))
                .transpose()?,
        ));
    }
    let mut checks = vec![completeness(&outcomes), validity(&outcomes)];
    let engine = outcomes
        .iter()
        .find_map(|(_, it)| Some(it.as_ref()?.record.engine.clone()))
        .context("no task has a result")?;
    for (_, artifact) in &mut outcomes {
        artifact.take_if(|it| it.record.verdict == Verdict::Fail);
    }
    let matrices = matrix::of_drives(&outcomes)?;
    checks.extend(matrices.findings());
    checks.push(
        Finding::skip(Check::Convergence, "each task ran on one grid").with_fix(
            "for a final number, run that task on finer grids and call `compare_results`",
        ),
    );
    let table = Table::of(parameters, &outcomes)?;
    let png = plot::draw(name, &table, Verdict::of(&checks))?;

    let run = Run::create(&artifacts.child(FOLDER)?, name)?;
    let folder = run.folder();
    // A Touchstone file leaves without its verdict.
    if Verdict::of(&checks) != Verdict::Fail {
        matrices.write(folder)?;
    }
    folder.child(TABLE_FILE)?.write(table.whole()?)?;
    let (summary, quantities) = table.at_middle(SUMMARY_FILE)?;
    folder.child(SUMMARY_FILE)?.write(summary)?;
    folder.child(PLOT_FILE)?.write(&png)?;
    let gated = quantities
        .into_iter()
        .map(|it| it.resting_on(Gate::of([Check::RunsValid, Check::Convergence])));
    run.seal(
        engine,
        Judgement::new(checks, Rules::of(Check::iter())),
        gated.collect(),
    )?;
    let facts = [
        ("Tasks", members.len().to_string()),
        ("Parameters", parameters.join(", ")),
    ];
    let facts = facts
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| (name.to_owned(), Cell::from(value)));
    let subject = subject::with_facts(facts.collect(), Vec::new());
    record::publish(
        &run,
        name,
        "Tidy3D studies",
        subject,
        vec![Picture::embedded("The study's main quantities", &png)],
    )?;
    StudyResult::read(artifacts, run.id())
}

impl StudyResult {
    pub(crate) fn read(artifacts: &JailedPath, id: &str) -> Result<Self> {
        let results = artifacts.child(FOLDER)?;
        let run = Run::open(&results, id)?;
        let record = run.record()?.context("the result is not sealed")?;
        ensure!(
            run.check_evidence(&record).status == Status::Pass,
            "the result was changed after it was sealed"
        );
        let summary = run
            .folder()
            .child(SUMMARY_FILE)?
            .read_text(MAX_SUMMARY_BYTES)?;
        let mut table: String = summary
            .lines()
            .take(1 + MAX_ROWS_IN_REPLY)
            .flat_map(|line| [line, "\n"])
            .collect();
        if table.len() < summary.len() {
            table += &format!("# the other rows are in `{SUMMARY_FILE}`\n");
        }
        Ok(Self {
            result_id: id.to_owned(),
            verdict: record.verdict,
            checks: record.judgement.checks().to_vec(),
            table_csv: (record.verdict != Verdict::Fail).then_some(table),
            folder: run.folder().absolute().display().to_string(),
            touchstone_files: record
                .manifest
                .into_keys()
                .filter(|name| name.starts_with(matrix::FILE_STEM))
                .collect(),
            record_html: results
                .child(&record::page_name(id))?
                .absolute()
                .display()
                .to_string(),
        })
    }
}

/// The sealed result with this id, if there is one.
pub(super) fn find(artifacts: &JailedPath, id: &str) -> Option<Run> {
    Run::open(&artifacts.child(FOLDER).ok()?, id).ok()
}

pub(super) fn picture(run: &Run, view: &View) -> Result<Plot> {
    const MAX_PLOT_BYTES: u64 = 16 << 20;
    ensure!(
        *view == View::default(),
        "a study's result has one plot; leave out the other arguments, or give a task's `artifact_id`"
    );
    let record = run
        .record()?
        .context("the result is not sealed; call `collect_study` again")?;
    let problems: Vec<_> = record
        .judgement
        .checks()
        .iter()
        .filter(|it| it.is_problem())
        .collect();
    Ok(Plot {
        png: intact_file(run, &record, PLOT_FILE)?.read(MAX_PLOT_BYTES)?,
        details: json!({ "artifact_id": run.id(), "verdict": record.verdict, "checks": problems }),
    })
}

fn completeness(outcomes: &[Outcome<'_>]) -> Finding {
    let missing: Vec<_> = outcomes
        .iter()
        .filter(|(_, it)| it.is_none())
        .map(|(member, _)| format!("[{}]", member.label))
        .collect();
    if missing.is_empty() {
        return Finding::pass(
            Check::TasksComplete,
            format!("all {} tasks have a result", outcomes.len()),
        );
    }
    Finding::warn(
        Check::TasksComplete,
        format!(
            "these tasks have no result: {}",
            listed(missing, MAX_LISTED)
        ),
    )
    .with_fix("call `estimate_study` and `start_study` to run them")
}

fn validity(outcomes: &[Outcome<'_>]) -> Finding {
    let artifacts = || {
        outcomes
            .iter()
            .filter_map(|(member, it)| Some((member, it.as_ref()?)))
    };
    let described = |(member, artifact): (&&Member<'_>, &Artifact)| {
        let worst = artifact
            .problems()
            .into_iter()
            .min_by_key(|it| it.status.severity_rank())?;
        let consequence = if worst.status == Status::Fail {
            "fails, and is left out"
        } else {
            "warns"
        };
        Some((
            worst.status,
            format!(
                "[{}] `{}` {consequence}: {:.200}",
                member.label, worst.check, worst.detail
            ),
        ))
    };
    let mut problems: Vec<_> = artifacts().filter_map(described).collect();
    problems.sort_by_key(|(status, _)| status.severity_rank());
    if problems.is_empty() {
        return Finding::pass(Check::RunsValid, "every result passes its own checks");
    }
    let status = if artifacts().all(|(_, it)| it.record.verdict == Verdict::Fail) {
        Status::Fail
    } else {
        Status::Warn
    };
    Finding::new(
        Check::RunsValid,
        status,
        listed(problems.into_iter().map(|it| it.1), MAX_LISTED),
    )
    .with_fix("read those tasks' artifacts for the remedies")
}
