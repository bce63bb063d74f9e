//! Computes band gaps through matmcp's own tools, and compares them with other PBE calculations.
//!
//! A subject's `cases.csv` gives inputs and references, and each finished case replaces its row of
//! `results.csv`. The workspace is kept, so a second call repeats no finished calculation.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use simgate_testkit::{repository, target_folder};

use super::table::{read_table, write_table};
use crate::{Servers, progress};

/// How far the gaps of one structure on two engines may differ.
const ENGINE_TOLERANCE_EV: f64 = 0.05;
pub(super) const MAX_WAIT_S: u64 = 24 * 3600;

#[derive(Args)]
pub(crate) struct Arguments {
    subject: Subject,
    /// Names from the subject's `cases.csv`; all of them if left out
    cases: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Subject {
    /// The 2H layer of MoS2 on both engines
    #[value(name = "mos2-2h")]
    Mos2H,
    /// The 1T layer of MoS2, a metal
    #[value(name = "mos2-1t")]
    Mos2T,
    /// The five materials of the original matmcp's table
    FiveMaterials,
    /// 28 crystals and layers with PBE gaps from other calculations
    ReferenceGaps,
}

impl Subject {
    fn folder(self) -> Result<PathBuf> {
        let value = self
            .to_possible_value()
            .context("the subject has no name")?;
        Ok(repository().join(format!("simulaciones/dft-{}", value.get_name())))
    }
}

/// A row of `cases.csv`.
#[derive(Deserialize)]
struct Case {
    case: String,
    /// A built-in crystal, or a structure file in the subject's folder.
    query: String,
    engine: String,
    reference_ev: f64,
    tolerance_ev: f64,
    character: String,
    /// For each edge, the points or lines where it may lie, separated by `|`. Empty allows any.
    valence_top: String,
    conduction_bottom: String,
    /// The case that has the same structure on the other engine.
    agrees_with: Option<String>,
}

/// A row of `results.csv`.
#[derive(Deserialize, Serialize)]
struct Outcome {
    case: String,
    status: String,
    gap_ev: Option<f64>,
    uncertainty_ev: Option<f64>,
    reference_ev: f64,
    character: String,
    near_direct: bool,
    valence_top: String,
    conduction_bottom: String,
    ecut_ev: Option<f64>,
    kpts_density: Option<f64>,
    attempts: Option<u64>,
    warnings: String,
    /// Each way in which the result differs from the reference. Empty if it is reproduced.
    misses: String,
}

pub(crate) fn run(servers: &Servers, arguments: &Arguments) -> Result<()> {
    let folder = arguments.subject.folder()?;
    let cases: Vec<Case> = read_table(&folder.join("cases.csv"))?;
    let names: Vec<_> = cases.iter().map(|case| case.case.as_str()).collect();
    for name in &arguments.cases {
        ensure!(
            names.contains(&name.as_str()),
            "there is no case `{name}`; the cases are {}",
            names.join(", ")
        );
    }
    let workspace = workspace()?;
    let table = folder.join("results.csv");
    let mut missed = Vec::new();
    for case in cases
        .iter()
        .filter(|case| arguments.cases.is_empty() || arguments.cases.contains(&case.case))
    {
        let started = Instant::now();
        let reply = compute(servers, &workspace, &folder, case)?;
        let mut outcomes: Vec<Outcome> = if table.is_file() {
            read_table(&table)?
        } else {
            Vec::new()
        };
        let outcome = Outcome::new(case, &reply, &outcomes);
        println!(
            "{} ({:.0} s)",
            outcome.describe(),
            started.elapsed().as_secs_f64()
        );
        if !outcome.misses.is_empty() {
            missed.push(case.case.as_str());
        }
        outcomes.retain(|earlier| earlier.case != case.case);
        outcomes.push(outcome);
        outcomes.sort_by_key(|outcome| names.iter().position(|&name| name == outcome.case));
        write_table(&table, &outcomes)?;
    }
    println!(
        "Table: {}\nRecord: {}",
        table.display(),
        workspace.join("runs").join("index.html").display()
    );
    ensure!(missed.is_empty(), "not reproduced: {}", missed.join(", "));
    Ok(())
}

/// The folder that all subjects of matmcp share, so that each reuses the others' calculations.
pub(super) fn workspace() -> Result<PathBuf> {
    let workspace = target_folder().join("reproduce").join("matmcp");
    fs::create_dir_all(&workspace)?;
    Ok(workspace)
}

fn compute(servers: &Servers, workspace: &Path, folder: &Path, case: &Case) -> Result<Value> {
    let file = folder.join(&case.query);
    if file.is_file() {
        fs::copy(&file, workspace.join(&case.query))?;
    }
    let mut client = servers.launch_in("matmcp", workspace).start()?;
    let request = json!({ "query": case.query, "use_builtin": !file.is_file(), "engine": case.engine, "max_wait_s": MAX_WAIT_S });
    progress::call(&mut client, "run_verified_workflow", request)
}

/// True if a band edge's `label` is one of the `allowed` places of a case.
fn is_among(label: &str, allowed: &str) -> bool {
    // Between two named points, a label ends with its line, as in `0.84 of Γ-X`.
    let place = label.rsplit(' ').next();
    allowed.is_empty() || allowed.split('|').any(|it| Some(it) == place)
}

impl Outcome {
    /// `others` are the outcomes of the subject's other cases.
    fn new(case: &Case, reply: &Value, others: &[Self]) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let checks = reply["checks"].as_array().into_iter().flatten();
        let warnings: Vec<_> = checks
            .filter(|check| check["status"] == "warn")
            .map(|check| text(&check["check"]))
            .collect();
        let mut outcome = Self {
            case: case.case.clone(),
            status: text(&reply["status"]),
            gap_ev: reply["band_gap_ev"].as_f64(),
            uncertainty_ev: reply["gap_uncertainty_ev"].as_f64(),
            reference_ev: case.reference_ev,
            character: text(&reply["gap_type"]),
            near_direct: reply["near_direct"] == true,
            valence_top: text(&reply["vbm"]["label"]),
            conduction_bottom: text(&reply["cbm"]["label"]),
            ecut_ev: reply["final_params"]["ecut_ev"].as_f64(),
            kpts_density: reply["final_params"]["kpts_density"].as_f64(),
            attempts: reply["n_attempts"].as_u64(),
            warnings: warnings.join(" "),
            misses: String::new(),
        };
        outcome.misses = match outcome.gap_ev {
            Some(gap_ev) => outcome.differences(gap_ev, case, others).join("; "),
            None => format!("no gap was released: {}", text(&reply["root_cause"])),
        };
        outcome
    }

    fn differences(&self, gap_ev: f64, case: &Case, others: &[Self]) -> Vec<String> {
        let mut misses = Vec::new();
        if (gap_ev - case.reference_ev).abs() > case.tolerance_ev {
            misses.push(format!(
                "the gap is over {} eV from the reference",
                case.tolerance_ev
            ));
        }
        if self.character != case.character {
            misses.push(format!("the reference is {}", case.character));
        }
        if !is_among(&self.valence_top, &case.valence_top) {
            misses.push(format!("the valence top is not at {}", case.valence_top));
        }
        if !is_among(&self.conduction_bottom, &case.conduction_bottom) {
            misses.push(format!(
                "the conduction bottom is not at {}",
                case.conduction_bottom
            ));
        }
        if let Some(name) = &case.agrees_with {
            let other = others
                .iter()
                .find(|other| other.case == *name)
                .and_then(|other| other.gap_ev);
            if other.is_none_or(|other| (gap_ev - other).abs() > ENGINE_TOLERANCE_EV) {
                misses.push(format!(
                    "case {name} has no gap within {ENGINE_TOLERANCE_EV} eV of this one"
                ));
            }
        }
        misses
    }

    fn describe(&self) -> String {
        let gap = self.gap_ev.map_or_else(
            || self.status.clone(),
            |gap| format!("{gap:.3} eV, {}", self.character),
        );
        let verdict = if self.misses.is_empty() {
            "reproduced"
        } else {
            &self.misses
        };
        format!(
            "{}: {gap}, against {} eV: {verdict}",
            self.case, self.reference_ev
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A stored row's `misses` must follow from its figures, so no edit can hide a mismatch.
    #[test]
    fn the_stored_tables_report_every_mismatch() {
        for subject in Subject::value_variants() {
            let folder = subject.folder().unwrap();
            let cases: Vec<Case> = read_table(&folder.join("cases.csv")).unwrap();
            let outcomes: Vec<Outcome> = read_table(&folder.join("results.csv")).unwrap();
            assert_eq!(outcomes.len(), cases.len());
            for (case, outcome) in cases.iter().zip(&outcomes) {
                assert_eq!(outcome.case, case.case);
                let misses = outcome.differences(outcome.gap_ev.unwrap(), case, &outcomes);
                assert_eq!(outcome.misses, misses.join("; "), "{}", case.case);
            }
        }
    }
}
