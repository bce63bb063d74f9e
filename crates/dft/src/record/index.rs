//! The list of every run, newest first.

use anyhow::Result;
use simgate_jail::JailedPath;
use simgate_report::{Cell, Page};

use super::{measure, or_blank, page_name, published, text};
use crate::state::State;

const COLUMNS: [&str; 8] = [
    "Run",
    "Query",
    "Formula",
    "Engine",
    "Status",
    "PBE gap",
    "Character",
    "Root cause",
];
/// The run's own page has the whole text.
const MAX_CAUSE_CHARACTERS: usize = 100;

pub(super) fn page(runs: &JailedPath) -> Result<Page> {
    let entries = runs.list()?;
    let folders = entries
        .iter()
        .rev()
        .filter(|entry| entry.is_folder && State::exists_in(&entry.path));
    let rows: Vec<_> = folders.map(|entry| row(&entry.path)).collect();
    Ok(Page::new("matmcp runs")
        .byline(format!("{} in all", rows.len()))
        .byline("A gap is shown only for a run that passed its checks")
        .table("Newest first", &COLUMNS, rows))
}

fn row(folder: &JailedPath) -> Vec<Cell> {
    let summary = published(folder, "status.json");
    let cause = text(&summary["root_cause"]);
    let cause = match cause.char_indices().nth(MAX_CAUSE_CHARACTERS) {
        Some((end, _)) => format!("{}…", &cause[..end]),
        None => cause.to_owned(),
    };
    vec![
        Cell::link(folder.name(), &page_name(folder.name())),
        text(&summary["query"]).into(),
        text(&summary["formula"]).into(),
        Cell::number(text(&summary["engine"])),
        Cell::status(summary["status"].as_str().unwrap_or("unknown")),
        or_blank(measure(&summary["band_gap_ev"], 3, "eV")),
        match summary["near_direct"].as_bool() {
            Some(true) => "near-direct",
            _ => text(&summary["gap_type"]),
        }
        .into(),
        cause.into(),
    ]
}
