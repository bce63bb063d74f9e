//! The pages for a browser: `index.html` in a folder of runs, and `<run id>.html` for each run.
//!
//! They lie outside the runs' own folders, which are sealed.

mod list;
mod sealed;

use anyhow::Result;
use simgate_jail::JailedPath;
use simgate_verifier::Finding;

pub use self::list::RunList;
pub use self::sealed::publish;
use crate::{Cell, Page};

pub const INDEX_FILE: &str = "index.html";

pub fn page_name(run_id: &str) -> String {
    format!("{run_id}.html")
}

impl Page {
    /// The top of a run's page.
    pub fn of_run(title: &str, status: &str, run_id: &str) -> Self {
        Self::new(title)
            .byline(Cell::status(status))
            .byline(run_id)
            .byline(Cell::link("All runs", INDEX_FILE))
    }

    pub fn checks(self, checks: &[Finding]) -> Self {
        let row = |finding: &Finding| {
            vec![
                finding.check.as_str().into(),
                Cell::status(finding.status.to_string()),
                finding.detail.as_str().into(),
                finding.fix.clone().unwrap_or_default().into(),
            ]
        };
        let columns = ["Check", "Status", "Detail", "What to do"];
        self.table("Checks", &columns, checks.iter().map(row))
    }

    /// Links to the files of a run. Those in its subfolders are folded away.
    pub fn files(self, run_folder: &JailedPath) -> Result<Self> {
        let (mut top, mut deeper) = (Vec::new(), Vec::new());
        for (name, file) in run_folder.list_files()? {
            let rows = if name.contains('/') {
                &mut deeper
            } else {
                &mut top
            };
            rows.push(vec![
                Cell::link(&name, &format!("{}/{name}", run_folder.name())),
                Cell::number(format!("{:.1} kB", file.bytes as f64 / 1e3)),
            ]);
        }
        let (columns, heading) = (
            ["File", "Size"],
            "Engine inputs, logs and other intermediate files",
        );
        Ok(self
            .table("Files", &columns, top)
            .folded_table(heading, &columns, deeper))
    }
}
