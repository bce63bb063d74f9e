//! The list of every run and batch.

use anyhow::Result;
use simgate_jail::{Entry, JailedPath};
use simgate_report::Cell;
use simgate_report::record::{RunList, page_name};

use super::batch_table::batch_ids;
use super::row::{COLUMNS, Row};
use crate::run::RunState;

const RUN_LIST: RunList<'_> = RunList {
    title: "matmcp runs",
    columns: &COLUMNS,
    is_run: RunState::is_run,
    cells: &|folder| Row::read(folder).cells(),
};

/// The folder of each run, oldest first.
pub(crate) fn run_folders(runs: &JailedPath) -> Result<Vec<Entry>> {
    RUN_LIST.folders(runs)
}

/// Rewrites the list. `changed` is the id of the run whose row has changed, if there is one.
pub(crate) fn write_index(runs: &JailedPath, changed: Option<&str>) -> Result<()> {
    let link = |id: String| vec![Cell::link(&id, &page_name(&id))];
    RUN_LIST.write(runs, changed, |page| {
        Ok(page
            .byline("A gap is shown only for a run that passed its checks")
            .table(
                "Batches",
                &["Batch"],
                batch_ids(runs)?.into_iter().map(link),
            ))
    })
}
