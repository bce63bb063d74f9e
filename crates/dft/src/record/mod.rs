//! The record pages of runs and batches.
//!
//! They are made from a run's published files, so they can show nothing that the gate withheld.

mod batch_table;
mod index;
mod line;
mod run_page;

use anyhow::Result;
use serde_json::Value;
use simgate_jail::JailedPath;
use simgate_report::Cell;
use simgate_report::record::page_name;
use simgate_verifier::Run;

pub(crate) use batch_table::{batch_files, write_batch_table};
pub(crate) use index::{run_folders, write_index};
pub(crate) use line::Line;

use crate::settings::Settings;
use crate::state::FORMAT_VERSION;

const MAX_FILE_BYTES: u64 = 16 << 20;

pub(crate) fn write_run_page(settings: &Settings, run: &Run) -> Result<()> {
    page_file(settings, run)?.write(run_page::page(run.folder())?.html()?)
}

pub(crate) fn page_file(settings: &Settings, run: &Run) -> Result<JailedPath> {
    settings.runs().child(&page_name(run.id()))
}

/// A result file of a run, or null if it has none that can be read.
fn published(run_folder: &JailedPath, name: &str) -> Value {
    run_folder
        .child(name)
        .and_then(|file| file.read_stored(MAX_FILE_BYTES, FORMAT_VERSION))
        .unwrap_or_default()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// `None` if `value` is no number.
fn measure(value: &Value, decimals: usize, unit: &str) -> Option<Cell> {
    Some(Cell::number(
        format!("{:.decimals$} {unit}", value.as_f64()?).trim_end(),
    ))
}

fn or_blank(cell: Option<Cell>) -> Cell {
    cell.unwrap_or_else(|| "".into())
}
