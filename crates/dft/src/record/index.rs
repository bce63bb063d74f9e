//! The list of every run, newest first.
//!
//! `index.html` has the newest runs and links to pages of older ones. Each page ends in a digest of
//! what it was made from, so only pages that are out of date are made again.

use std::fmt::Write;

use anyhow::Result;
use simgate_jail::{Entry, JailedPath};
use simgate_report::{Cell, Page};
use simgate_verifier::sha256;

use super::line::{COLUMNS, Line};
use super::{MAX_FILE_BYTES, page_name};
use crate::batch;
use crate::state::State;

pub(super) const INDEX_FILE: &str = "index.html";
/// Pages fill from the oldest run on, so a new run changes none of them. `index.html` has between
/// one and two times as many.
const RUNS_PER_PAGE: usize = 500;

/// The folder of each run, oldest first.
pub(crate) fn run_folders(runs: &JailedPath) -> Result<Vec<Entry>> {
    let mut folders = runs.list()?;
    folders.retain(|entry| entry.is_folder && State::exists_in(&entry.path));
    Ok(folders)
}

/// Brings the list up to date. The page of the `changed` run is made in any case, since a folder's
/// time is too coarse to tell two quick changes apart.
pub(crate) fn write_index(runs: &JailedPath, changed: Option<&str>) -> Result<()> {
    // Otherwise a slower writer could replace a page with an older one. If one on another machine
    // does, the page's digest is out of date, and the next writer mends it.
    let _lock = runs.child(".index.lock")?.lock().ok();
    let folders = run_folders(runs)?;
    let full_pages = (folders.len() / RUNS_PER_PAGE).saturating_sub(1);
    let (older, newest) = folders.split_at(full_pages * RUNS_PER_PAGE);

    let mut links = Vec::new();
    for (index, part) in older.chunks(RUNS_PER_PAGE).enumerate() {
        let file = runs.child(&older_page(index))?;
        let (mark, first) = (mark(part)?, index * RUNS_PER_PAGE + 1);
        let range = format!("{first} to {}", first + RUNS_PER_PAGE - 1);
        if part.iter().any(|entry| Some(entry.path.name()) == changed)
            || !(file.read(MAX_FILE_BYTES)).is_ok_and(|html| html.ends_with(mark.as_bytes()))
        {
            let page = Page::new(format!("matmcp runs {range}"))
                .byline(Cell::link("Newest runs", INDEX_FILE));
            file.write(with_table(page, part).html()? + &mark)?;
        }
        let name = |entry: Option<&Entry>| entry.map_or("", |it| it.path.name()).into();
        let link = Cell::link(range, file.name());
        links.push(vec![link, name(part.first()), name(part.last())]);
    }
    // Deleted runs leave pages over.
    for file in (full_pages..).map_while(|index| runs.child(&older_page(index)).ok()) {
        if !file.is_file() {
            break;
        }
        file.remove()?;
    }

    let batch_link = |id: String| vec![Cell::link(&id, &page_name(&id))];
    let page = Page::new("matmcp runs")
        .byline(format!("{} in all", folders.len()))
        .table(
            "Batches",
            &["Batch"],
            batch::ids(runs)?.into_iter().map(batch_link),
        )
        .folded_table(
            "Older runs",
            &["Runs", "From", "To"],
            links.into_iter().rev(),
        );
    runs.child(INDEX_FILE)?
        .write(with_table(page, newest).html()?)
}

fn with_table(page: Page, folders: &[Entry]) -> Page {
    let rows = folders.iter().rev().map(|it| Line::read(&it.path).cells());
    page.byline("A gap is shown only for a run that passed its checks")
        .table("Newest first", &COLUMNS, rows)
}

fn older_page(index: usize) -> String {
    format!("index-{}.html", index + 1)
}

/// Publishing a run replaces files in its folder, and so changes the folder's time.
fn mark(folders: &[Entry]) -> Result<String> {
    let mut facts = String::new();
    for entry in folders {
        write!(facts, "{}{:?}", entry.path.name(), entry.modified)?;
    }
    Ok(format!("\n<!-- {} -->\n", sha256(facts)))
}
