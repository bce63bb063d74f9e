//! The table of a batch, as `<batch id>.csv` and `<batch id>.html`.

use anyhow::Result;
use simgate_jail::JailedPath;
use simgate_report::record::{INDEX_FILE, page_name};
use simgate_report::{Cell, Page, spreadsheet_text};

use super::line::{COLUMNS, Line};

/// The CSV file and the page.
pub(crate) fn batch_files(runs: &JailedPath, id: &str) -> Result<[JailedPath; 2]> {
    Ok([
        runs.child(&format!("{id}.csv"))?,
        runs.child(&page_name(id))?,
    ])
}

pub(crate) fn write_batch_table(runs: &JailedPath, id: &str, lines: &[Line]) -> Result<()> {
    let [table, page] = batch_files(runs, id)?;
    let mut writer = csv::Writer::from_writer(Vec::new());
    for line in lines {
        writer.serialize(Line {
            query: spreadsheet_text(&line.query),
            root_cause: line.root_cause.as_deref().map(spreadsheet_text),
            ..line.clone()
        })?;
    }
    table.write(writer.into_inner()?)?;

    let gaps = lines.iter().filter(|it| it.band_gap_ev.is_some()).count();
    let html = Page::new(id)
        .byline(format!("{gaps} of {} materials have a result", lines.len()))
        .byline(Cell::link("CSV", table.name()))
        .byline(Cell::link("All runs", INDEX_FILE))
        .table(
            "In the order of the queries",
            &COLUMNS,
            lines.iter().map(Line::cells),
        )
        .html()?;
    page.write(html)
}
