//! The tool calls that a careful user makes, with every setting at its default.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use simgate_testkit::{Client, Launch, files_under};

use super::record::Measurement;
use crate::progress;
use crate::reproduce::cases::Problem;

const PROJECT: &str = "antenna";
/// A wait that is longer than any of these jobs.
const MAX_WAIT_S: u64 = 12 * 3600;

pub(super) fn antenna_with_error_bars(
    server: &Launch,
    workspace: &Path,
    problem: &Problem,
) -> Result<Measurement> {
    let mut client = open_antenna(server, workspace, problem)?;
    antenna_job(&mut client, workspace, "oems_run_simulation")?;
    antenna_job(&mut client, workspace, "oems_check_convergence")
}

pub(super) fn crystal(server: &Launch, workspace: &Path, problem: &Problem) -> Result<Measurement> {
    let file_name = Path::new(&problem.file).file_name();
    let file_name = file_name.context("the case names no file")?;
    fs::write(workspace.join(file_name), &problem.text)?;
    let mut request: Value = match problem.arguments.as_str() {
        "" => json!({}),
        arguments => serde_json::from_str(arguments)?,
    };
    request["query"] = json!(file_name.to_string_lossy());
    request["max_wait_s"] = json!(MAX_WAIT_S);
    let reply = progress::call(&mut server.start()?, "run_verified_workflow", request)?;
    ensure!(
        !matches!(
            reply["status"].as_str(),
            Some("error" | "running" | "cancelled")
        ),
        "the workflow ended as {}: {}",
        reply["status"],
        reply["root_cause"]
    );
    Measurement::of_run(&workspace.join("runs"), &reply["run_id"])
}

/// Compares the result files in the folder `results`, one for each grid.
pub(super) fn mode_series(
    server: &Launch,
    workspace: &Path,
    results: &Path,
) -> Result<Measurement> {
    let mut client = server.start()?;
    let mut artifact_ids = Vec::new();
    for file in files_under(results)? {
        let name = file.strip_prefix(results)?;
        fs::copy(&file, workspace.join(name))?;
        let mut reply = client.call("normalize_local_result", json!({ "relative_path": name }))?;
        artifact_ids.push(reply["artifact_id"].take());
    }
    let reply = client.call("compare_results", json!({ "artifact_ids": artifact_ids }))?;
    let comparisons = workspace.join("artifacts").join("_comparisons");
    Measurement::of_run(&comparisons, &reply["comparison_id"])
}

fn open_antenna(server: &Launch, workspace: &Path, problem: &Problem) -> Result<Client> {
    fs::create_dir_all(workspace.join(PROJECT))?;
    fs::write(workspace.join(PROJECT).join("model.json"), &problem.text)?;
    let mut client = server.start()?;
    client.call("oems_open_project", json!({ "name": PROJECT }))?;
    // The job of an interrupted call outlives it, and a project has one job at a time.
    client.call(
        "oems_simulation_status",
        json!({ "max_wait_s": MAX_WAIT_S }),
    )?;
    Ok(client)
}

fn antenna_job(client: &mut Client, workspace: &Path, tool: &str) -> Result<Measurement> {
    let reply = progress::call(client, tool, json!({ "max_wait_s": MAX_WAIT_S }))?;
    let checks = reply["checks"].as_array().into_iter().flatten();
    let failures: Vec<_> = checks
        .filter(|finding| finding["status"] == "fail")
        .filter_map(|finding| finding["detail"].as_str())
        .collect();
    ensure!(
        reply["run_id"].is_string(),
        "`{tool}` solved nothing: {}",
        failures.join(" | ")
    );
    Measurement::of_run(&workspace.join(PROJECT).join("runs"), &reply["run_id"])
}
