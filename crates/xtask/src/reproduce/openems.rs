//! The seven antennas of Flores Córdova 2026, table 2, solved with the `article` method.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use simgate_testkit::{Client, repository, target_folder};

use super::table::{read_table, write_table};
use crate::progress;
use crate::servers::Servers;

const FOLDER: &str = "simulaciones/openems-article-table";
const COMPUTED_FILE: &str = "computed.csv";
/// A wait that is longer than any of these runs.
pub(crate) const MAX_WAIT_S: f64 = 7200.0;
/// A published S11 minimum below this level depends on where the signal was cut off, so it is
/// enough that linear |S11| agrees.
const DEEP_MINIMUM_DB: f64 = -20.0;
const LINEAR_TOLERANCE: f64 = 0.02;
/// The table gives no directivity for the monopole. By image theory a lossless one has twice a
/// half-wave dipole's 1.64.
const MONOPOLE_DBI: f64 = 5.16;
const MONOPOLE_TOLERANCE_DB: f64 = 0.1;
const LOSSLESS_TOLERANCE_PCT: f64 = 2.0;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Rows of the table; all seven if left out
    cases: Vec<String>,
    /// Solve nothing, and compare the figures that were last computed
    #[arg(long)]
    compare_only: bool,
}

/// A row of the published table.
#[derive(Deserialize)]
pub(crate) struct Case {
    #[serde(rename = "case")]
    pub(crate) name: String,
    pub(crate) f_res_mhz: f64,
    s11_min_db: f64,
    dmax_dbi: Option<f64>,
    tol_f_pct: f64,
    tol_s11_db: f64,
    tol_dmax_db: Option<f64>,
}

/// What the server gave for a case.
#[derive(Serialize, Deserialize)]
pub(crate) struct Computed {
    case: String,
    pub(crate) f_res_mhz: f64,
    s11_min_db: f64,
    pub(crate) dmax_dbi: f64,
    efficiency_pct: f64,
    pub(crate) cells: u64,
}

pub(crate) fn run(servers: impl FnOnce() -> Result<Servers>, arguments: &Arguments) -> Result<()> {
    let cases = Case::named(&arguments.cases)?;
    let file = folder().join(COMPUTED_FILE);
    let mut computed: Vec<Computed> = if file.exists() {
        read_table(&file)?
    } else {
        Vec::new()
    };
    if !arguments.compare_only {
        let (servers, workspace) = (servers()?, target_folder().join(FOLDER));
        for case in &cases {
            println!("Solving {}", case.name);
            let result = solve(&mut case.open(&servers, &workspace)?)?;
            computed.retain(|row| row.case != case.name);
            computed.push(Computed::of(case, &result)?);
            computed.sort_by(|a, b| a.case.cmp(&b.case));
            write_table(&file, &computed)?;
        }
        println!("Plots and raw data are in {}", workspace.display());
    }

    println!(
        "{:<26}{:>17}{:>15}{:>13}{:>8}",
        "computed / published", "f_res MHz", "S11 dB", "Dmax dBi", "eff. %"
    );
    let mut misses = 0;
    for case in &cases {
        let name = &case.name;
        let row = (computed.iter().find(|row| row.case == *name)).with_context(|| {
            format!("`{name}` has not been computed; run without `--compare-only`")
        })?;
        let missed_figures = case.missed_figures(row);
        if !missed_figures.is_empty() {
            misses += 1;
        }
        println!(
            "{name:<26}{:>17}{:>15}{:>13}{:>8.1}  {}",
            format!("{:.1} / {:.1}", row.f_res_mhz, case.f_res_mhz),
            format!("{:.1} / {:.1}", row.s11_min_db, case.s11_min_db),
            format!("{:.2} / {:.2}", row.dmax_dbi, case.directivity_dbi()),
            row.efficiency_pct,
            if missed_figures.is_empty() {
                "ok".to_owned()
            } else {
                format!("MISSES {}", missed_figures.join(", "))
            },
        );
    }
    ensure!(
        misses == 0,
        "{misses} of {} cases are out of tolerance",
        cases.len()
    );
    Ok(())
}

impl Case {
    /// The rows with these names, or all of them for no names.
    pub(crate) fn named(names: &[String]) -> Result<Vec<Self>> {
        let mut cases: Vec<Self> = read_table(&folder().join("table2.csv"))?;
        let known: Vec<_> = cases.iter().map(|case| case.name.clone()).collect();
        for name in names {
            ensure!(
                known.contains(name),
                "`{name}` is no case; choose from {}",
                known.join(", ")
            );
        }
        cases.retain(|case| names.is_empty() || names.contains(&case.name));
        Ok(cases)
    }

    pub(crate) fn directivity_dbi(&self) -> f64 {
        self.dmax_dbi.unwrap_or(MONOPOLE_DBI)
    }

    pub(crate) fn model(&self) -> PathBuf {
        folder().join(&self.name).join("model.json")
    }

    /// A server whose active project is a fresh copy of this case, with no earlier run to reuse.
    pub(crate) fn open(&self, servers: &Servers, workspace: &Path) -> Result<Client> {
        let project = workspace.join(&self.name);
        if project.exists() {
            std::fs::remove_dir_all(&project)?;
        }
        std::fs::create_dir_all(&project)?;
        std::fs::copy(self.model(), project.join("model.json"))?;
        let mut client = servers.launch_in("mcp-openems", workspace).start()?;
        client.call("oems_open_project", json!({"name": self.name}))?;
        Ok(client)
    }

    /// The figures that are out of tolerance.
    fn missed_figures(&self, found: &Computed) -> Vec<&'static str> {
        let linear = |db: f64| 10_f64.powf(db / 20.0);
        let is_deep_match = self.s11_min_db < DEEP_MINIMUM_DB
            && (linear(found.s11_min_db) - linear(self.s11_min_db)).abs() <= LINEAR_TOLERANCE;
        let tolerance_db = self.tol_dmax_db.unwrap_or(MONOPOLE_TOLERANCE_DB);
        let checks = [
            (
                "resonance",
                (found.f_res_mhz / self.f_res_mhz - 1.0).abs() * 100.0 <= self.tol_f_pct,
            ),
            (
                "S11",
                (found.s11_min_db - self.s11_min_db).abs() <= self.tol_s11_db || is_deep_match,
            ),
            (
                "directivity",
                (found.dmax_dbi - self.directivity_dbi()).abs() <= tolerance_db,
            ),
            (
                "efficiency",
                self.dmax_dbi.is_some()
                    || (found.efficiency_pct - 100.0).abs() <= LOSSLESS_TOLERANCE_PCT,
            ),
        ];
        checks
            .into_iter()
            .filter(|(_, holds)| !holds)
            .map(|(name, _)| name)
            .collect()
    }
}

impl Computed {
    pub(crate) fn of(case: &Case, result: &Value) -> Result<Self> {
        let figure = |pointer: &str, scale: f64| -> Result<f64> {
            Ok((number(result, pointer)? * scale * 1e3).round() / 1e3)
        };
        Ok(Self {
            case: case.name.clone(),
            f_res_mhz: figure("/f_res_ghz", 1e3)?,
            s11_min_db: figure("/s11_min_db", 1.0)?,
            dmax_dbi: figure("/farfield/0/Dmax_dBi", 1.0)?,
            efficiency_pct: figure("/farfield/0/rad_efficiency_pct", 1.0)?,
            cells: number(result, "/cells")? as u64,
        })
    }
}

/// Runs the active project to its end.
pub(crate) fn solve(client: &mut Client) -> Result<Value> {
    progress::call(
        client,
        "oems_run_simulation",
        json!({"max_wait_s": MAX_WAIT_S}),
    )
}

pub(crate) fn number(result: &Value, pointer: &str) -> Result<f64> {
    let value = result.pointer(pointer).and_then(Value::as_f64);
    value.with_context(|| format!("the server gave no `{pointer}`: {result:#}"))
}

fn folder() -> PathBuf {
    repository().join(FOLDER)
}
