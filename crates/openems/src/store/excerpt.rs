//! A few rows of any table under `results/`.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Serialize;
use simgate_jail::JailedPath;
use simgate_verifier::Finding;

use super::project::Project;
use super::results::ResultFolder;
use super::sweep_table::SweepResults;
use super::tables::Table;

const MAX_EXCERPT_ROWS: usize = 2000;

/// Evenly spread rows of a table.
#[derive(Debug, Serialize, JsonSchema)]
pub struct TableExcerpt {
    file: String,
    columns: Vec<String>,
    /// A cell that holds no number is null.
    rows: Vec<Vec<Option<f64>>>,
    total_rows: usize,
    /// Every `step`-th row is given.
    step: usize,
    /// A warning if the table is of an earlier model.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    checks: Vec<Finding>,
}

impl TableExcerpt {
    /// Reads rows of a CSV file under `results/`. The name may begin with the project or
    /// `results/`.
    pub fn read(project: &Project, file_name: &str, max_rows: usize) -> Result<Self> {
        let results = project.results("")?;
        let project_prefix = format!("{}/", project.name());
        let name = file_name.strip_prefix(&project_prefix).unwrap_or(file_name);
        let file = results.join(name.strip_prefix("results/").unwrap_or(name))?;
        if !file.is_file() || !file.name().to_lowercase().ends_with(".csv") {
            let mut tables: Vec<_> = results
                .list_files()?
                .into_iter()
                .map(|(name, _)| name)
                .collect();
            tables.retain(|name| name.ends_with(".csv"));
            anyhow::bail!(
                "there is no table {file_name:?}; `results/` has: [{:.600}]",
                tables.join(", ")
            );
        }
        Self::of(&file, max_rows, design_warnings(project, &file))
    }

    fn of(file: &JailedPath, max_rows: usize, checks: Vec<Finding>) -> Result<Self> {
        ensure!(
            (1..=MAX_EXCERPT_ROWS).contains(&max_rows),
            "`max_rows` must be from 1 to {MAX_EXCERPT_ROWS}: {max_rows}"
        );
        let Table { columns, rows } = Table::read(file)?;
        let step = rows.len().div_ceil(max_rows).max(1);
        let numbers = |row: &Vec<String>| row.iter().map(|cell| Table::number(cell)).collect();
        Ok(Self {
            file: file.relative(),
            columns,
            rows: rows.iter().step_by(step).map(numbers).collect(),
            total_rows: rows.len(),
            step,
            checks,
        })
    }
}

/// The warnings of the sweep or the run that a table belongs to.
fn design_warnings(project: &Project, file: &JailedPath) -> Vec<Finding> {
    let swept = file
        .name()
        .strip_prefix("sweep_")
        .and_then(|rest| rest.strip_suffix(".csv"));
    if let Some(Ok(sweep)) = swept.map(|parameter| SweepResults::read(project, parameter)) {
        return sweep.design_warnings(project);
    }
    let folder = file
        .parent()
        .filter(|folder| project.results("").is_ok_and(|all| all != *folder));
    let results = ResultFolder::of(project, folder.as_ref().map_or("", JailedPath::name));
    results
        .map(|results| results.design_warnings())
        .unwrap_or_default()
}
