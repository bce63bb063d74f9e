//! Writes the pages of sealed runs from their records alone.

use anyhow::{Context, Result};
use simgate_jail::JailedPath;
use simgate_verifier::{Record, Run, Standing, Status, Verdict};

use super::run_page::{label, spelled, value_cell};
use super::{Labels, RunList, RunPage, Subject, page_name};
use crate::{Cell, Picture};

/// The list of runs cuts the cause of a failure to this length.
const MAX_CAUSE_CHARS: usize = 100;

/// Writes the page of a sealed run, updates the list of runs, and returns the file of the page.
/// A run that failed shows no number and no plot.
pub fn publish(
    run: &Run,
    title: &str,
    list_title: &str,
    subject: Subject,
    pictures: Vec<Picture>,
) -> Result<JailedPath> {
    let record = run.record()?.context("the run is not sealed")?;
    let runs = run.folder().parent().context("the run is in no folder")?;
    let (labels, spellings) = (subject.labels, subject.spellings);
    let engine = match record.engine.version.as_str() {
        "" | "unknown" => record.engine.name.clone(),
        version => format!("{} {version}", record.engine.name),
    };
    let page = RunPage {
        title,
        status: record.verdict.to_string(),
        engine: Some(engine),
        subject,
        why_no_result: (record.verdict == Verdict::Fail)
            .then(|| failure_details(&record, spellings)),
        quantities: &record.quantities,
        pictures,
        checks: record.judgement.checks(),
    };
    let file = page.write(run, Ok)?;
    let list = RunList {
        title: list_title,
        columns: &[
            "Run",
            "Verdict",
            "Standing",
            "First quantity",
            "Value",
            "Root cause",
        ],
        is_run: |folder| Run::is_id(folder.name()) || Run::at(folder.clone()).is_sealed(),
        cells: &|folder| list_row(folder, labels, spellings),
    };
    list.write(&runs, Some(run.id()), Ok)?;
    Ok(file)
}

fn list_row(folder: &JailedPath, labels: Labels, spellings: Labels) -> Vec<Cell> {
    let link = Cell::link(folder.name(), &page_name(folder.name()));
    let record = match Run::at(folder.clone()).record() {
        Ok(Some(record)) if !record.is_altered => record,
        Ok(None) => {
            let cause = "it was interrupted, or was still running when this list was written";
            return without_result(folder.name().into(), "interrupted", cause);
        }
        Ok(Some(_)) | Err(_) => return without_result(link, "damaged", "its record is damaged"),
    };
    let (standing, first) = match record.verdict {
        Verdict::Fail => (Standing::Withheld, None),
        Verdict::Pass | Verdict::PassWithWarnings => match record.final_quantities().next() {
            Some(first) => (Standing::Final, Some(first)),
            None => (Standing::Provisional, record.quantities.first()),
        },
    };
    vec![
        link,
        Cell::status(record.verdict.to_string()),
        standing.to_string().into(),
        first
            .map_or_else(String::new, |it| label(it, labels, spellings))
            .into(),
        first.map_or_else(|| "".into(), value_cell),
        format!("{:.MAX_CAUSE_CHARS$}", failure_details(&record, spellings)).into(),
    ]
}

fn without_result(run: Cell, state: &str, cause: &str) -> Vec<Cell> {
    let empty = || Cell::from("");
    vec![
        run,
        Cell::status(state),
        empty(),
        empty(),
        empty(),
        cause.into(),
    ]
}

/// The details of the failed checks, joined by semicolons.
fn failure_details(record: &Record, spellings: Labels) -> String {
    let failures = record
        .judgement
        .checks()
        .iter()
        .filter(|finding| finding.status == Status::Fail);
    Vec::from_iter(failures.map(|finding| spelled(&finding.detail, spellings))).join("; ")
}
