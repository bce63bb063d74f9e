//! The pages for a browser: `index.html` in the runs' folder, and `<run id>.html` for each run.
//!
//! They are made from a run's published files, so they can show nothing that the gate withheld.
//! They lie outside the runs' own folders, which are sealed.

mod index;
mod run_page;

use anyhow::Result;
use serde_json::Value;
use simgate_jail::JailedPath;
use simgate_report::Cell;
use simgate_verifier::Run;

use crate::settings::Settings;
use crate::state::FORMAT_VERSION;

const INDEX_FILE: &str = "index.html";
const MAX_FILE_BYTES: u64 = 16 << 20;

/// Brings the run's page and the list of all runs up to date.
pub(crate) fn write_pages(settings: &Settings, run: &Run) -> Result<()> {
    page_file(settings, run)?.write(run_page::page(run.folder())?.html()?)?;
    // Otherwise a slower writer could replace the list with an older one.
    let _lock = settings.runs().child(".index.lock")?.lock()?;
    settings
        .runs()
        .child(INDEX_FILE)?
        .write(index::page(settings.runs())?.html()?)
}

pub(crate) fn page_file(settings: &Settings, run: &Run) -> Result<JailedPath> {
    settings.runs().child(&page_name(run.id()))
}

fn page_name(run_id: &str) -> String {
    format!("{run_id}.html")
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
