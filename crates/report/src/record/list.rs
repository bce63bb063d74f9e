//! The list of every run, newest first.
//!
//! `index.html` has the newest runs and links to pages of older ones. Each page ends in a digest of
//! what it was made from, so only pages that are out of date are made again.

use std::fmt::Write;

use anyhow::Result;
use simgate_jail::{Entry, JailedPath};
use simgate_verifier::sha256;

use super::INDEX_FILE;
use crate::{Cell, Page};

/// Pages fill from the oldest run on, so a new run changes none of them. `index.html` has between
/// one and two times as many.
const RUNS_PER_PAGE: usize = 500;
const MAX_PAGE_BYTES: u64 = 16 << 20;

/// How one kind of run is listed.
pub struct RunList<'a> {
    pub title: &'a str,
    pub columns: &'a [&'a str],
    pub is_run: fn(&JailedPath) -> bool,
    /// The row of the run in a folder.
    pub cells: fn(&JailedPath) -> Vec<Cell>,
}

impl RunList<'_> {
    /// The folder of each run, oldest first.
    pub fn folders(&self, runs: &JailedPath) -> Result<Vec<Entry>> {
        let mut folders = runs.list()?;
        folders.retain(|entry| entry.is_folder && (self.is_run)(&entry.path));
        Ok(folders)
    }

    /// Brings the list up to date; `head` adds to the top of its first page. The page of the
    /// `changed` run is made in any case, since a folder's time cannot tell two quick changes apart.
    pub fn write(
        &self,
        runs: &JailedPath,
        changed: Option<&str>,
        head: impl FnOnce(Page) -> Result<Page>,
    ) -> Result<()> {
        // Otherwise a slower writer could replace a page with an older one. If one on another machine
        // does, the page's digest is out of date, and the next writer mends it.
        let _lock = runs.child(".index.lock")?.lock().ok();
        let folders = self.folders(runs)?;
        let full_pages = (folders.len() / RUNS_PER_PAGE).saturating_sub(1);
        let (older, newest) = folders.split_at(full_pages * RUNS_PER_PAGE);

        let mut links = Vec::new();
        for (index, part) in older.chunks(RUNS_PER_PAGE).enumerate() {
            let file = runs.child(&older_page(index))?;
            let (mark, first) = (mark(part)?, index * RUNS_PER_PAGE + 1);
            let range = format!("{first} to {}", first + RUNS_PER_PAGE - 1);
            if part.iter().any(|entry| Some(entry.path.name()) == changed)
                || !(file.read(MAX_PAGE_BYTES)).is_ok_and(|html| html.ends_with(mark.as_bytes()))
            {
                let page = Page::new(format!("{} {range}", self.title))
                    .byline(Cell::link("Newest runs", INDEX_FILE));
                file.write(self.with_table(page, part).html()? + &mark)?;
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

        let page = head(Page::new(self.title).byline(format!("{} in all", folders.len())))?
            .folded_table(
                "Older runs",
                &["Runs", "From", "To"],
                links.into_iter().rev(),
            );
        runs.child(INDEX_FILE)?
            .write(self.with_table(page, newest).html()?)
    }

    fn with_table(&self, page: Page, folders: &[Entry]) -> Page {
        let rows = folders.iter().rev().map(|it| (self.cells)(&it.path));
        page.table("Newest first", self.columns, rows)
    }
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
