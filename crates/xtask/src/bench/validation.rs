//! How soon a fresh process gives a verdict on a simulation: ours, and the official client's.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use simgate_testkit::{Launch, Loopback, Response, Usage, measure, oracle, repository};

use super::results::isolated;
use crate::servers::Servers;

const FIXTURES: &str = "servers/tidy3d-research-mcp/tests/fixtures/simulations/valid";
const CASES: [&str; 3] = [
    "minimal_dipole.json",
    "strip_waveguide.json",
    "grating_coupler.json",
];
const OUR_RUNS: usize = 21;
const OFFICIAL_RUNS: usize = 3;
const OFFICIAL: &str = "import sys, tidy3d
simulation = tidy3d.Simulation.from_file(sys.argv[1])
simulation.validate_pre_upload()
print(simulation.num_cells)";

pub(crate) fn run(servers: &Servers, arguments: &[String]) -> Result<()> {
    ensure!(arguments.is_empty(), "this benchmark takes no arguments");
    println!(
        "From starting the process to its verdict and exit; median of {OUR_RUNS} runs, and of {OFFICIAL_RUNS} for the official client (target: 200 times sooner, or under 1 s with mode ports)"
    );
    println!(
        "{:<24}{:>10}{:>10}{:>12}{:>14}{:>14}",
        "simulation", "ours ms", "ours MiB", "official s", "official MiB", "times sooner"
    );
    let fixtures = repository().join(FIXTURES);
    let scratch = tempfile::tempdir()?;
    let service = Loopback::start(|_| Response::hang_up())?;
    let isolated = |launch| isolated(launch, scratch.path(), &service.url());
    for case in CASES {
        let mut ours = isolated(servers.launch("tidy3d-research-mcp"))
            .env("TIDY3D_MCP_WORKSPACE_DIR", &fixtures)
            .command();
        ours.args(["call", "validate_simulation"])
            .arg(json!({ "relative_path": case }).to_string());
        let mut official = isolated(Launch::new(oracle("python")?)).command();
        official.args(["-c", OFFICIAL]).arg(fixtures.join(case));
        let ours = median(&mut ours, OUR_RUNS)?;
        let official = median(&mut official, OFFICIAL_RUNS)?;

        let verdict: Value = serde_json::from_str(&ours.stdout)?;
        let cells: f64 = official
            .stdout
            .lines()
            .last()
            .context("the official client printed nothing")?
            .parse()?;
        let our_cells = verdict["summary"]["num_cells"].as_f64().unwrap_or(0.0);
        ensure!(
            verdict["valid"] == true && (our_cells / cells - 1.0).abs() < 0.05,
            "the verdicts on {case} differ: {verdict}"
        );
        println!(
            "{case:<24}{:>10.1}{:>10.1}{:>12.2}{:>14.0}{:>14.0}",
            ours.wall_s * 1e3,
            ours.peak_mib,
            official.wall_s,
            official.peak_mib,
            official.wall_s / ours.wall_s
        );
    }
    ensure!(service.requests().is_empty(), "validation made a request");
    Ok(())
}

pub(super) fn median(command: &mut Command, runs: usize) -> Result<Usage> {
    let mut all = (0..runs)
        .map(|_| measure(command))
        .collect::<Result<Vec<_>>>()?;
    all.sort_by(|a, b| a.wall_s.total_cmp(&b.wall_s));
    Ok(all.swap_remove(runs / 2))
}
