//! The list of every run, newest first.
//!
//! `index.html` has the newest runs and links to pages of older ones. Each older page ends in a digest
//! of its runs' names and modification times, so only pages that are out of date are rewritten.

use std::fmt::Write;

use anyhow::Result;
use simgate_jail::{Entry, JailedPath};
use simgate_verifier::sha256;

use super::INDEX_FILE;
use crate::{Cell, Page};

/// The number of runs on each older page. These pages are filled from the oldest run, so a new run
/// changes none of them. `index.html` holds the rest, which is fewer than twice this number.
const RUNS_PER_PAGE: usize = 500;
const MAX_PAGE_BYTES: u64 = 16 << 20;

/// How one kind of run is listed.
pub struct RunList<'a> {
    pub title: &'a str,
    pub columns: &'a [&'a str],
    /// Returns true if a folder holds a run.
    pub is_run: fn(&JailedPath) -> bool,
    /// Returns the table row for the run in a folder.
    pub cells: &'a dyn Fn(&JailedPath) -> Vec<Cell>,
}

impl RunList<'_> {
    /// The folder of each run, oldest first.
    pub fn folders(&self, runs: &JailedPath) -> Result<Vec<Entry>> {
        let mut folders = runs.list()?;
        folders.retain(|entry| entry.is_folder && (self.is_run)(&entry.path));
        Ok(folders)
    }

    /// Brings the list up to date. `add_header` adds to the top of `index.html`. The page that lists
    /// `changed_run` is always rewritten, since a modification time can miss a quick second change.
    pub fn write(
        &self,
        runs: &JailedPath,
        changed_run: Option<&str>,
        add_header: impl FnOnce(Page) -> Result<Page>,
    ) -> Result<()> {
        // The lock stops a slower writer from replacing a page with an older version. If a writer on
        // another machine does so, the page's digest is out of date, and the next writer repairs it.
        let _lock = runs.child(".index.lock")?.lock().ok();
        let folders = self.folders(runs)?;
        let older_page_count = (folders.len() / RUNS_PER_PAGE).saturating_sub(1);
        let (older, newest) = folders.split_at(older_page_count * RUNS_PER_PAGE);

        let mut links = Vec::new();
        for (index, page_runs) in older.chunks(RUNS_PER_PAGE).enumerate() {
            links.push(self.update_older_page(runs, index, page_runs, changed_run)?);
        }
        remove_older_pages_from(runs, older_page_count)?;

        let page = add_header(Page::new(self.title).byline(format!("{} in all", folders.len())))?
            .collapsed_table(
                "Older runs",
                &["Runs", "From", "To"],
                links.into_iter().rev(),
            );
        runs.child(INDEX_FILE)?
            .write(self.with_table(page, newest).html()?)
    }

    /// Rewrites the older page `index`, which lists `folders`, if it is out of date. Returns the row
    /// that links to it from `index.html`.
    fn update_older_page(
        &self,
        runs: &JailedPath,
        index: usize,
        folders: &[Entry],
        changed_run: Option<&str>,
    ) -> Result<Vec<Cell>> {
        let file = runs.child(&older_page_name(index))?;
        let digest = digest_comment(folders)?;
        let first = index * RUNS_PER_PAGE + 1;
        let range = format!("{first} to {}", first + RUNS_PER_PAGE - 1);
        let lists_changed_run = folders
            .iter()
            .any(|entry| Some(entry.path.name()) == changed_run);
        let is_up_to_date = !lists_changed_run
            && file
                .read(MAX_PAGE_BYTES)
                .is_ok_and(|html| html.ends_with(digest.as_bytes()));
        if !is_up_to_date {
            let page = Page::new(format!("{} {range}", self.title))
                .byline(Cell::link("Newest runs", INDEX_FILE));
            file.write(self.with_table(page, folders).html()? + &digest)?;
        }
        let run_id =
            |entry: Option<&Entry>| -> Cell { entry.map_or("", |entry| entry.path.name()).into() };
        let link = Cell::link(range, file.name());
        Ok(vec![link, run_id(folders.first()), run_id(folders.last())])
    }

    fn with_table(&self, page: Page, folders: &[Entry]) -> Page {
        let rows = folders.iter().rev().map(|entry| (self.cells)(&entry.path));
        page.table("Newest first", self.columns, rows)
    }
}

fn older_page_name(index: usize) -> String {
    format!("index-{}.html", index + 1)
}

/// Removes the pages from `first_index` on, which are left over after runs have been deleted.
fn remove_older_pages_from(runs: &JailedPath, first_index: usize) -> Result<()> {
    for file in (first_index..).map_while(|index| runs.child(&older_page_name(index)).ok()) {
        if !file.is_file() {
            break;
        }
        file.remove()?;
    }
    Ok(())
}

/// An HTML comment with a digest of the folders' names and modification times. Publishing a run
/// replaces files in its folder, which changes that time and so the digest.
fn digest_comment(folders: &[Entry]) -> Result<String> {
    let mut listing = String::new();
    for entry in folders {
        write!(listing, "{}{:?}", entry.path.name(), entry.modified)?;
    }
    Ok(format!("\n<!-- {} -->\n", sha256(listing)))
}
