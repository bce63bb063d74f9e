//! The table of a batch, as `<batch id>.csv` and `<batch id>.html`.

use anyhow::Result;
use simgate_jail::JailedPath;
use simgate_report::record::{INDEX_FILE, page_name};
use simgate_report::{Cell, Page, spreadsheet_text};
use simgate_verifier::{sha256, sha256_of_file};

use super::row::{COLUMNS, Row};

/// The subfolder of the runs' folder that holds `<batch id>.json` for each batch.
pub(crate) const BATCHES_FOLDER: &str = ".batches";
const MAX_DIGESTS_BYTES: u64 = 1024;

pub(crate) fn batch_csv(runs: &JailedPath, id: &str) -> Result<JailedPath> {
    runs.child(&format!("{id}.csv"))
}

pub(crate) fn batch_page(runs: &JailedPath, id: &str) -> Result<JailedPath> {
    runs.child(&page_name(id))
}

/// The id of each batch, newest first.
pub(super) fn batch_ids(runs: &JailedPath) -> Result<Vec<String>> {
    let mut files = runs.child(BATCHES_FOLDER)?.list()?;
    files.sort_by_key(|file| std::cmp::Reverse(file.modified));
    let ids = files
        .iter()
        .filter_map(|file| file.path.name().strip_suffix(".json"));
    Ok(ids.map(str::to_owned).collect())
}

pub(crate) fn write_batch_table(runs: &JailedPath, id: &str, rows: &[Row]) -> Result<()> {
    let (table, page) = (batch_csv(runs, id)?, batch_page(runs, id)?);
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        writer.serialize(Row {
            query: spreadsheet_text(&row.query),
            root_cause: row.root_cause.as_deref().map(spreadsheet_text),
            ..row.clone()
        })?;
    }
    write_unless_edited(runs, &table, &writer.into_inner()?)?;

    let with_gap = rows.iter().filter(|row| row.band_gap_ev.is_some()).count();
    let html = Page::new(id)
        .byline(format!(
            "{with_gap} of {} materials have a result",
            rows.len()
        ))
        .byline(Cell::link("CSV", table.name()))
        .byline(Cell::link("All runs", INDEX_FILE))
        .table(
            "In the order of the queries",
            &COLUMNS,
            rows.iter().map(Row::cells),
        )
        .html()?;
    page.write(html)
}

/// Writes a table. One that the user has edited since it was written is kept under another name.
fn write_unless_edited(runs: &JailedPath, table: &JailedPath, content: &[u8]) -> Result<()> {
    let folder = runs.child(BATCHES_FOLDER)?.child("tables")?;
    let _lock = folder.child("lock")?.lock().ok();
    let digests = folder.child(table.name())?;
    let mut own = sha256(content);
    if table.is_file() {
        let present = sha256_of_file(table)?;
        match digests.read_text(MAX_DIGESTS_BYTES) {
            Ok(written) if !written.contains(&present) => table.keep_aside()?,
            // Both digests are noted, since a process that is killed leaves either table.
            _ => own += &format!(" {present}"),
        }
    }
    digests.write(own)?;
    table.write(content)
}
