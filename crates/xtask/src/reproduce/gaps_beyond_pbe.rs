//! The gaps of 25 crystals by each of matmcp's methods, against other calculations and experiment.
//!
//! Each finished gap replaces its row of `results.csv`, and renews `summary.csv`. The workspace is
//! kept, so a second call repeats no finished calculation.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use simgate_testkit::repository;

use super::cases::select;
use super::matmcp::{MAX_WAIT_S, workspace};
use super::table::{read_table, read_table_if_any, rounded, write_table};
use crate::{Servers, progress};

const SEMILOCAL_TOLERANCE_EV: f64 = 0.1;
/// A hybrid's gap may differ from its reference by the larger of these two.
const HYBRID_TOLERANCE_EV: f64 = 0.25;
const HYBRID_TOLERANCE_SHARE: f64 = 0.05;
/// Each method that has references must reproduce at least this many of them.
const LEAST_REPRODUCED: usize = 22;

#[derive(Args)]
pub(crate) struct Arguments {
    /// Formulas from `cases.csv`; all of them if left out
    crystals: Vec<String>,
    /// The methods, separated by commas; all of them if left out
    #[arg(long, value_delimiter = ',')]
    methods: Vec<Method>,
}

/// A method is stored under the name that matmcp's replies give it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Deserialize, Serialize)]
enum Method {
    #[serde(rename = "PBE")]
    Pbe,
    #[serde(rename = "PBE+SOC")]
    SpinOrbit,
    #[serde(rename = "HSE06")]
    Hse06,
    #[serde(rename = "PBEsol")]
    Pbesol,
    #[serde(rename = "LDA")]
    Lda,
    #[serde(rename = "GLLB-SC")]
    Gllbsc,
}

/// A row of `cases.csv`.
#[derive(Deserialize)]
struct Crystal {
    formula: String,
    pbe_ev: f64,
    pbe_spin_orbit_ev: f64,
    pbesol_ev: f64,
    hse06_ev: f64,
    measured_ev: f64,
}

/// A row of `results.csv`.
#[derive(Debug, PartialEq, Deserialize, Serialize)]
struct Outcome {
    formula: String,
    method: Method,
    gap_ev: Option<f64>,
    uncertainty_ev: Option<f64>,
    reference_ev: Option<f64>,
    /// Empty where the method has no reference.
    reproduced: Option<bool>,
    measured_ev: f64,
    /// Why no gap was released.
    cause: String,
}

/// A row of `summary.csv`. Its errors are from the measured gaps, over the released ones.
#[derive(Debug, PartialEq, Deserialize, Serialize)]
struct Summary {
    method: Method,
    released: usize,
    reproduced: Option<usize>,
    mean_error_ev: f64,
    mean_absolute_error_ev: f64,
    mean_error_pct: f64,
    mean_absolute_error_pct: f64,
}

fn folder() -> PathBuf {
    repository().join("simulaciones/dft-gaps-beyond-pbe")
}

pub(crate) fn run(servers: &Servers, arguments: &Arguments) -> Result<()> {
    let crystals: Vec<Crystal> = read_table(&folder().join("cases.csv"))?;
    let wanted = select(&crystals, &arguments.crystals, |crystal| {
        vec![crystal.formula.clone()]
    })?;
    let methods = match &arguments.methods[..] {
        [] => Method::value_variants(),
        some => some,
    };
    let workspace = workspace()?;
    let table = folder().join("results.csv");
    for crystal in wanted {
        for &method in methods {
            let outcome = compute(servers, &workspace, crystal, method)?;
            println!("{}", outcome.describe());
            let mut outcomes: Vec<Outcome> = read_table_if_any(&table)?;
            outcomes.retain(|row| (&row.formula, row.method) != (&crystal.formula, method));
            outcomes.push(outcome);
            outcomes.sort_by_key(|row| {
                let place = crystals.iter().position(|it| it.formula == row.formula);
                (place, row.method)
            });
            write_table(&table, &outcomes)?;
            write_table(&folder().join("summary.csv"), &summaries(&outcomes))?;
        }
    }
    print!("{}", fs::read_to_string(folder().join("summary.csv"))?);
    for summary in summaries(&read_table(&table)?) {
        ensure!(
            (summary.reproduced).is_none_or(|count| count >= LEAST_REPRODUCED),
            "{:?} reproduces fewer than {LEAST_REPRODUCED} references; see `{}`",
            summary.method,
            table.display()
        );
    }
    Ok(())
}

fn compute(
    servers: &Servers,
    workspace: &Path,
    crystal: &Crystal,
    method: Method,
) -> Result<Outcome> {
    let mut client = servers.launch_in("matmcp", workspace).start()?;
    let request = json!({
        "query": crystal.formula,
        "use_builtin": true,
        "functional": method.functional(),
        "spin_orbit": method == Method::SpinOrbit,
        // The search for the edges covers the whole zone, so the gap needs no band path.
        "npoints": 0,
        "max_wait_s": MAX_WAIT_S,
    });
    let reply = progress::call(&mut client, "run_verified_workflow", request)?;
    Ok(Outcome::new(crystal, method, &reply))
}

impl Method {
    fn functional(self) -> &'static str {
        match self {
            Self::Pbe | Self::SpinOrbit => "pbe",
            Self::Hse06 => "hse06",
            Self::Pbesol => "pbesol",
            Self::Lda => "lda",
            Self::Gllbsc => "gllbsc",
        }
    }

    fn reference_ev(self, crystal: &Crystal) -> Option<f64> {
        match self {
            Self::Pbe => Some(crystal.pbe_ev),
            Self::SpinOrbit => Some(crystal.pbe_spin_orbit_ev),
            Self::Hse06 => Some(crystal.hse06_ev),
            Self::Pbesol => Some(crystal.pbesol_ev),
            Self::Lda | Self::Gllbsc => None,
        }
    }

    fn tolerance_ev(self, reference_ev: f64) -> f64 {
        match self {
            Self::Hse06 => HYBRID_TOLERANCE_EV.max(HYBRID_TOLERANCE_SHARE * reference_ev),
            _ => SEMILOCAL_TOLERANCE_EV,
        }
    }
}

impl Outcome {
    fn new(crystal: &Crystal, method: Method, reply: &Value) -> Self {
        let (gap_ev, reference_ev) = (reply["band_gap_ev"].as_f64(), method.reference_ev(crystal));
        let reproduces = |reference_ev: f64| {
            let tolerance_ev = method.tolerance_ev(reference_ev);
            gap_ev.is_some_and(|gap_ev| (gap_ev - reference_ev).abs() <= tolerance_ev)
        };
        Self {
            formula: crystal.formula.clone(),
            method,
            gap_ev,
            uncertainty_ev: reply["gap_uncertainty_ev"].as_f64(),
            reference_ev,
            reproduced: reference_ev.map(reproduces),
            measured_ev: crystal.measured_ev,
            cause: reply["root_cause"].as_str().unwrap_or_default().to_owned(),
        }
    }

    fn describe(&self) -> String {
        let result = match self.gap_ev {
            Some(gap_ev) => format!("{gap_ev:.3} eV"),
            None => format!("withheld, since {}", self.cause),
        };
        let reference = (self.reference_ev).map(|gap_ev| format!("; the reference is {gap_ev} eV"));
        format!(
            "{} with {:?}: {result}{}",
            self.formula,
            self.method,
            reference.unwrap_or_default()
        )
    }
}

/// One for each method that has released a gap.
fn summaries(outcomes: &[Outcome]) -> Vec<Summary> {
    let summary = |&method: &Method| {
        let rows = || outcomes.iter().filter(move |row| row.method == method);
        let error_of = |row: &Outcome| Some((row.gap_ev? - row.measured_ev, row.measured_ev));
        let errors: Vec<_> = rows().filter_map(error_of).collect();
        let mean = |of: fn(&(f64, f64)) -> f64| {
            rounded(errors.iter().map(of).sum::<f64>() / errors.len() as f64, 2)
        };
        (!errors.is_empty()).then(|| Summary {
            method,
            released: errors.len(),
            reproduced: rows().map(|row| row.reproduced.map(usize::from)).sum(),
            mean_error_ev: mean(|(error_ev, _)| *error_ev),
            mean_absolute_error_ev: mean(|(error_ev, _)| error_ev.abs()),
            mean_error_pct: mean(|(error_ev, measured_ev)| 100.0 * error_ev / measured_ev),
            mean_absolute_error_pct: mean(|(error_ev, measured_ev)| {
                100.0 * error_ev.abs() / measured_ev
            }),
        })
    };
    Method::value_variants()
        .iter()
        .filter_map(summary)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// matmcp quotes the summary in its replies, so no edit may part it from the gaps.
    #[test]
    fn the_stored_tables_follow_from_the_gaps() {
        let crystals: Vec<Crystal> = read_table(&folder().join("cases.csv")).unwrap();
        let outcomes: Vec<Outcome> = read_table(&folder().join("results.csv")).unwrap();
        let methods = Method::value_variants();
        assert_eq!(outcomes.len(), crystals.len() * methods.len());
        for (crystal, rows) in crystals.iter().zip(outcomes.chunks(methods.len())) {
            for (&method, row) in methods.iter().zip(rows) {
                let reply = json!({
                    "band_gap_ev": row.gap_ev,
                    "gap_uncertainty_ev": row.uncertainty_ev,
                    "root_cause": row.cause,
                });
                assert_eq!(row, &Outcome::new(crystal, method, &reply));
            }
        }
        let stored: Vec<Summary> = read_table(&folder().join("summary.csv")).unwrap();
        assert_eq!(stored, summaries(&outcomes));
    }
}
