//! One run for each value of a parameter, and the table of their figures.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_jail::JailedPath;
use simgate_jobs::Job;
use simgate_verifier::{Finding, Status, Verdict};

use crate::model::Model;
use crate::results::{Figures, Summary, Table};
use crate::runs::{Request, Simulator};
use crate::workspace::Project;

const MAX_VALUES: usize = 200;
/// After the parameter's own.
const COLUMNS: [&str; 6] = [
    "f_res_ghz",
    "s11_min_db",
    "bw_mhz",
    "zin_re",
    "zin_im",
    "realized_gain_dbi",
];
const FAILED: &str = "ERROR";

/// The values that one parameter takes. The saved model is not changed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sweep {
    pub name: String,
    pub values: Vec<f64>,
    pub with_farfield: bool,
}

/// The table of a sweep.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SweepResults {
    parameter: String,
    verdict: Verdict,
    /// One for each point that did not simply pass.
    checks: Vec<Finding>,
    pub(crate) rows: Vec<SweepRow>,
    csv: String,
}

/// One point. A failed one has no figures.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct SweepRow {
    pub(crate) value: f64,
    /// For the tools that read results.
    pub(crate) tag: String,
    pub(crate) f_res_ghz: Option<f64>,
    s11_min_db: Option<f64>,
    bw_mhz: Option<f64>,
    zin_re: Option<f64>,
    zin_im: Option<f64>,
    realized_gain_dbi: Option<f64>,
}

impl Sweep {
    pub(crate) fn check(&self, model: &Model) -> Result<()> {
        model.effective_parameter(&self.name)?;
        model.scene()?;
        ensure!(
            (1..=MAX_VALUES).contains(&self.values.len()),
            "`values` must list 1 to {MAX_VALUES} numbers"
        );
        self.values.iter().try_for_each(|value| {
            ensure!(
                *value == 0.0 || (1e-12..1e12).contains(&value.abs()),
                "this value is out of any useful range: {value:e}"
            );
            Ok(())
        })
    }

    /// The table is written after each point, so that a stopped sweep keeps what it has.
    pub(crate) fn run(&self, simulator: &Simulator<'_>, model: &Model) -> Result<SweepResults> {
        let (mut rows, count) = (Vec::new(), self.values.len() as f64);
        for (index, &value) in self.values.iter().enumerate() {
            let progress = index as f64 / count..(index + 1) as f64 / count;
            let figures = self.solve(simulator, model, value, progress);
            rows.push(row(value, figures.ok().flatten().as_ref()));
            self.write_table(simulator.project, rows.clone())?;
        }
        simulator.project.sweep_results(&self.name)
    }

    /// The values that need a job each, as equal ones would write to the same folders.
    pub(crate) fn distinct_values(&self) -> Vec<f64> {
        let (mut values, mut seen) = (self.values.clone(), HashSet::new());
        values.retain(|value| seen.insert(value.to_bits()));
        values
    }

    /// The work of one of the jobs `points`. It gives its row, and adds it to those of the others.
    pub(crate) fn run_point(
        &self,
        simulator: &Simulator<'_>,
        model: &Model,
        value: f64,
        points: &[Job],
    ) -> Result<Vec<String>> {
        let own = row(
            value,
            self.solve(simulator, model, value, 0.0..1.0)?.as_ref(),
        );
        let known: Vec<Vec<String>> = points.iter().filter_map(|it| it.result().ok()).collect();
        let find = |value: &f64| {
            let mut rows = std::iter::once(&own).chain(&known);
            rows.find(|row| row.first() == Some(&value.to_string()))
                .cloned()
        };
        self.write_table(
            simulator.project,
            self.values.iter().filter_map(find).collect(),
        )?;
        Ok(own)
    }

    /// The table of the ended jobs `points`, one for each of [`Self::distinct_values`].
    pub(crate) fn gather(&self, project: &Project, points: &[Job]) -> Result<SweepResults> {
        let (mut rows, mut failures) = (HashMap::new(), Vec::new());
        for (value, job) in self.distinct_values().into_iter().zip(points) {
            let outcome = job.result().unwrap_or_else(|error| {
                failures.push((value, error));
                row(value, None)
            });
            rows.insert(value.to_bits(), outcome);
        }
        if failures.len() == points.len()
            && let Some((_, error)) = failures.pop()
        {
            return Err(error.context("no point of the sweep was solved"));
        }
        let rows = self.values.iter().filter_map(|it| rows.get(&it.to_bits()));
        self.write_table(project, rows.cloned().collect())?;
        let line =
            |(value, error): &(f64, anyhow::Error)| format!("{} = {value}: {error:#}\n", self.name);
        let log: String = failures.iter().map(line).collect();
        project.folder().child(&self.log_name())?.write(log)?;
        project.sweep_results(&self.name)
    }

    pub(crate) fn log_name(&self) -> String {
        format!("sweep_{}.log", self.name)
    }

    pub(crate) fn tag(&self, value: f64) -> String {
        tag(&self.name, value)
    }

    /// A value that spoils the model is the review's to report, as a point with no figures.
    fn solve(
        &self,
        simulator: &Simulator<'_>,
        model: &Model,
        value: f64,
        progress: Range<f64>,
    ) -> Result<Option<Figures>> {
        let (mut point, tag) = (model.clone(), self.tag(value));
        point.far_field_mut().enabled = self.with_farfield;
        point.set_parameter(&self.name, value)?;
        let request = Request {
            progress,
            label: format!("{} = {value}: ", self.name),
            ..Request::shown(&tag)
        };
        Ok(simulator.run(&point, &request)?.summary.figures)
    }

    fn write_table(&self, project: &Project, rows: Vec<Vec<String>>) -> Result<()> {
        let columns = std::iter::once(self.name.clone()).chain(COLUMNS.map(str::to_owned));
        let table = Table {
            columns: columns.collect(),
            rows,
        };
        table.write(&table_file(project, &self.name)?)
    }
}

impl Project {
    /// The latest sweep of this parameter, as far as it has come.
    pub fn sweep_results(&self, parameter: &str) -> Result<SweepResults> {
        let file = table_file(self, parameter)?;
        ensure!(
            file.is_file(),
            "there is no sweep of `{parameter}`: `{file}` does not exist"
        );
        let mut rows = Vec::new();
        for cells in Table::read(&file)?.rows {
            let number = |column: usize| Table::number(cells.get(column)?);
            let value = number(0).with_context(|| format!("`{file}` is damaged; sweep again"))?;
            let [
                f_res_ghz,
                s11_min_db,
                bw_mhz,
                zin_re,
                zin_im,
                realized_gain_dbi,
            ] = [1, 2, 3, 4, 5, 6].map(number);
            let tag = tag(parameter, value);
            rows.push(SweepRow {
                value,
                tag,
                f_res_ghz,
                s11_min_db,
                bw_mhz,
                zin_re,
                zin_im,
                realized_gain_dbi,
            });
        }
        let mut checks: Vec<_> = rows
            .iter()
            .filter_map(|row| self.doubt(parameter, row))
            .collect();
        let solved = rows.iter().filter(|row| row.f_res_ghz.is_some()).count();
        let status = if solved == 0 {
            Status::Fail
        } else {
            Status::Pass
        };
        checks.push(Finding::new(
            "points_solved",
            status,
            format!("{solved} of {} points have results", rows.len()),
        ));
        let csv = file.absolute().display().to_string();
        Ok(SweepResults {
            parameter: parameter.to_owned(),
            verdict: Verdict::of(&checks),
            checks,
            rows,
            csv,
        })
    }

    /// The gravest finding of a point that did not simply pass.
    fn doubt(&self, parameter: &str, row: &SweepRow) -> Option<Finding> {
        let summary = self
            .results(&row.tag)
            .and_then(|folder| Summary::read(&folder))
            .ok()
            // A point whose job was lost has only the results of an earlier sweep.
            .filter(|summary| summary.figures.is_some() == row.f_res_ghz.is_some());
        let gravest = summary.and_then(|it| it.checks.into_iter().next());
        let cause = match gravest.filter(|it| matches!(it.status, Status::Warn | Status::Fail)) {
            Some(finding) => finding.detail,
            None if row.f_res_ghz.is_none() => "it failed; see the sweep's log".to_owned(),
            None => return None,
        };
        Some(Finding::warn(
            "point",
            format!("{parameter} = {}: {cause}", row.value),
        ))
    }
}

fn row(value: f64, figures: Option<&Figures>) -> Vec<String> {
    let cells = figures.map_or([FAILED; 6].map(str::to_owned), |figures| {
        let it = figures.resonance;
        let [resistance, reactance] = it.zin_at_fres_ohm.map(Some);
        let bandwidth = it.bw_10db.map(|band| band.bw_mhz);
        let gain = figures
            .farfield
            .first()
            .map(|field| field.realized_gain_dbi);
        let numbers = [
            Some(it.f_res_ghz),
            Some(it.s11_min_db),
            bandwidth,
            resistance,
            reactance,
            gain,
        ];
        numbers.map(|number| number.map(|it| it.to_string()).unwrap_or_default())
    });
    std::iter::once(value.to_string()).chain(cells).collect()
}

fn table_file(project: &Project, parameter: &str) -> Result<JailedPath> {
    project
        .results("")?
        .child(&format!("sweep_{parameter}.csv"))
}

fn tag(parameter: &str, value: f64) -> String {
    format!(
        "sweep_{parameter}_{}",
        value.to_string().replace('.', "p").replace('-', "m")
    )
}
