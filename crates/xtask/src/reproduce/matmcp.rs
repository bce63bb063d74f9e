//! Band gaps through matmcp's own tools, against published values.
//!
//! A subject's `cases.csv` gives inputs and references, and each finished case replaces its row of
//! `results.csv`. The workspace is kept, so a second call repeats no finished calculation.

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use simgate_testkit::{repository, target_folder};

use crate::{Servers, progress};

const ENGINE_TOLERANCE_EV: f64 = 0.05;
const MAX_WAIT_S: u64 = 24 * 3600;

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
    /// 28 crystals with published PBE gaps
    ReferenceGaps,
}

#[derive(Deserialize)]
struct Case {
    case: String,
    /// A built-in crystal, or a structure file in the subject's folder.
    query: String,
    engine: String,
    reference_ev: f64,
    tolerance_ev: f64,
    character: String,
    /// The labels that the edge may have, with `|` between them; empty for any.
    valence_top: String,
    conduction_bottom: String,
    /// The case on the other engine.
    agrees_with: Option<String>,
}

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
    /// Empty if the reference is reproduced.
    misses: String,
}

pub(crate) fn run(servers: &Servers, arguments: &Arguments) -> Result<()> {
    let subject = arguments
        .subject
        .to_possible_value()
        .context("the subject has no name")?;
    let folder = repository()
        .join("simulaciones")
        .join(format!("dft-{}", subject.get_name()));
    let cases: Vec<Case> = read_table(&folder.join("cases.csv"))?;
    let names: Vec<_> = cases.iter().map(|case| case.case.as_str()).collect();
    for name in &arguments.cases {
        ensure!(
            names.contains(&name.as_str()),
            "there is no case `{name}`; the cases are {}",
            names.join(", ")
        );
    }
    let workspace = target_folder().join("reproduce").join("matmcp");
    fs::create_dir_all(&workspace)?;
    let table = folder.join("results.csv");
    let mut missed = Vec::new();
    for case in cases
        .iter()
        .filter(|case| arguments.cases.is_empty() || arguments.cases.contains(&case.case))
    {
        let started = Instant::now();
        let mut outcome = Outcome::new(case, &compute(servers, &workspace, &folder, case)?);
        let mut outcomes: Vec<Outcome> = if table.is_file() {
            read_table(&table)?
        } else {
            Vec::new()
        };
        outcome.misses = outcome.misses(case, &outcomes).join("; ");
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

fn compute(servers: &Servers, workspace: &Path, folder: &Path, case: &Case) -> Result<Value> {
    let file = folder.join(&case.query);
    if file.is_file() {
        fs::copy(&file, workspace.join(&case.query))?;
    }
    let mut client = servers.launch_in("matmcp", workspace).start()?;
    let request = json!({ "query": case.query, "use_builtin": !file.is_file(), "engine": case.engine, "max_wait_s": MAX_WAIT_S });
    progress::call(&mut client, "run_verified_workflow", request)
}

fn read_table<T: DeserializeOwned>(file: &Path) -> Result<Vec<T>> {
    let rows = csv::Reader::from_path(file).and_then(|reader| reader.into_deserialize().collect());
    rows.with_context(|| format!("cannot read `{}`", file.display()))
}

fn write_table(file: &Path, outcomes: &[Outcome]) -> Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for outcome in outcomes {
        writer.serialize(outcome)?;
    }
    Ok(fs::write(file, writer.into_inner()?)?)
}

impl Outcome {
    fn new(case: &Case, reply: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let checks = reply["checks"].as_array().into_iter().flatten();
        let warnings: Vec<_> = checks
            .filter(|check| check["status"] == "warn")
            .map(|check| text(&check["check"]))
            .collect();
        Self {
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
            misses: text(&reply["root_cause"]),
        }
    }

    fn misses(&self, case: &Case, others: &[Self]) -> Vec<String> {
        let Some(gap_ev) = self.gap_ev else {
            return vec![format!("no gap was released: {}", self.misses)];
        };
        let mut misses = Vec::new();
        if (gap_ev - case.reference_ev).abs() > case.tolerance_ev {
            misses.push(format!(
                "the gap is over {} eV from the reference",
                case.tolerance_ev
            ));
        }
        if self.character != case.character && !(self.near_direct && case.character == "direct") {
            misses.push(format!("the reference is {}", case.character));
        }
        let edges = [
            (&self.conduction_bottom, &case.conduction_bottom),
            (&self.valence_top, &case.valence_top),
        ];
        // Near-direct means that two valence maxima are level within the uncertainty.
        for (found, allowed) in edges.into_iter().take(if self.near_direct { 1 } else { 2 }) {
            // A point between two named ones has a label that ends with its line.
            if !allowed.is_empty()
                && !allowed
                    .split('|')
                    .any(|label| found.split(' ').next_back() == Some(label))
            {
                misses.push(format!("an edge is not at {allowed}"));
            }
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
