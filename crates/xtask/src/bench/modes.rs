//! How soon a silicon strip's modes are solved: by us, and by the official client's local solver.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use simgate_testkit::{Launch, Loopback, Response, oracle};

use super::results::isolated;
use super::target::met_or_missed;
use super::validation::median;
use crate::servers::Servers;

const OUR_RUNS: usize = 11;
const OFFICIAL_RUNS: usize = 3;
const OFFICIAL: &str = include_str!("modes.py");
/// femwell's index of the strip, from `simulaciones/mode-solver`.
const REFERENCE_INDEX: f64 = 2.44964;
const TARGET_SPEED_UP: f64 = 10.0;
const TARGET_MIB: f64 = 200.0;

pub(crate) fn run(servers: &Servers, arguments: &[String]) -> Result<()> {
    ensure!(arguments.is_empty(), "this benchmark takes no arguments");
    let scratch = tempfile::tempdir()?;
    let service = Loopback::start(|_| Response::hang_up())?;
    let isolated = |launch| isolated(launch, scratch.path(), &service.url());
    let strip = json!({
        "guide": { "kind": "strip", "width_um": 0.5, "thickness_um": 0.22, "core": 3.48, "cladding": 1.444 },
        "wavelength_um": 1.55,
        "num_modes": 2,
    });
    let mut ours = isolated(servers.launch("tidy3d-research-mcp")).command();
    ours.args(["call", "solve_modes"]).arg(strip.to_string());
    let mut official = isolated(Launch::new(oracle("python")?)).command();
    official.args(["-c", OFFICIAL]);
    let ours = median(&mut ours, OUR_RUNS)?;
    let official = median(&mut official, OFFICIAL_RUNS)?;
    ensure!(service.requests().is_empty(), "a solver made a request");

    let reply: Value = serde_json::from_str(&ours.stdout)?;
    let our_index = reply["modes"][0]["n_eff"]
        .as_f64()
        .context("the server gave no index")?;
    let last_line = official
        .stdout
        .lines()
        .last()
        .context("the official client printed nothing")?;
    let [official_s, official_index]: [f64; 2] = serde_json::from_str(last_line)?;
    println!(
        "Two modes of a 500 x 220 nm silicon strip; median of {OUR_RUNS} runs, and of {OFFICIAL_RUNS} for the official client"
    );
    println!(
        "{:<44}{:>8}{:>10}{:>14}",
        "solver", "s", "peak MiB", "index error"
    );
    for (solver, seconds, mib, index) in [
        (
            "ours, whole process, with error bars",
            ours.wall_s,
            ours.peak_mib,
            our_index,
        ),
        (
            "official, 60 steps, import not counted",
            official_s,
            official.peak_mib,
            official_index,
        ),
    ] {
        println!(
            "{solver:<44}{seconds:>8.3}{mib:>10.0}{:>14.5}",
            index - REFERENCE_INDEX
        );
    }
    let speed_up = official_s / ours.wall_s;
    let outcome = met_or_missed(speed_up >= TARGET_SPEED_UP && ours.peak_mib < TARGET_MIB);
    println!(
        "{speed_up:.1} times sooner (target: {TARGET_SPEED_UP} times, under {TARGET_MIB} MiB: {outcome})"
    );
    Ok(())
}
