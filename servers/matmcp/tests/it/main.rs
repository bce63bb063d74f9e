//! The real server over stdio, on the real engines.
#![cfg(test)]

mod batch;
mod databases;
#[cfg(target_os = "linux")]
mod faults;
mod formats;
mod gate;
mod import;
mod jobs;
mod physics;
mod protocol;
mod qe;
mod record;
mod setup;
mod silicon;
mod slurm;
mod structures;
mod vasp;

use std::path::PathBuf;

use serde_json::{Value, json};
use simgate_testkit::{Client, Launch, StructureDatabases};
use tempfile::TempDir;

/// A server with an empty workspace of its own, on one core.
struct Workspace {
    folder: TempDir,
    launch: Launch,
    /// Loopback fakes, so that no query leaves the machine.
    databases: StructureDatabases,
}

impl Workspace {
    fn new() -> Self {
        let folder = tempfile::Builder::new()
            .prefix("cálculo de bandas ")
            .tempdir()
            .unwrap();
        let launch = Launch::new(env!("CARGO_BIN_EXE_matmcp"))
            .env("MATMCP_REPO", folder.path())
            .env("MATMCP_RUNS", "runs")
            .env("SIMGATE_CORES", "1");
        let databases = StructureDatabases::start().unwrap();
        Self {
            folder,
            launch: databases.attach(launch),
            databases,
        }
    }

    fn client(&self) -> Client {
        self.launch.start().unwrap()
    }

    /// A path as a reply gives it.
    fn path(&self, shown: &Value) -> PathBuf {
        self.folder.path().join(shown.as_str().unwrap())
    }

    fn run_folder(&self, run_id: &Value) -> PathBuf {
        self.folder
            .path()
            .join("runs")
            .join(run_id.as_str().unwrap())
    }

    /// The `answer.json` of each ground state of a run.
    fn ground_states(&self, run_id: &Value) -> Vec<PathBuf> {
        let folders = std::fs::read_dir(self.run_folder(run_id).join("calculations")).unwrap();
        let answers = folders.map(|folder| folder.unwrap().path().join("ground/answer.json"));
        answers.filter(|answer| answer.is_file()).collect()
    }

    /// One column of a CSV file that a reply names.
    fn column(&self, shown: &Value, name: &str) -> Vec<f64> {
        let mut table = csv::Reader::from_path(self.path(shown)).unwrap();
        let index = table
            .headers()
            .unwrap()
            .iter()
            .position(|header| header == name)
            .unwrap();
        table
            .records()
            .map(|row| row.unwrap()[index].parse().unwrap())
            .collect()
    }
}

/// Calls a tool that starts a job, and waits for its end.
fn finish(client: &mut Client, tool: &str, mut arguments: Value) -> Value {
    arguments["max_wait_s"] = json!(3600);
    client.call(tool, arguments).unwrap()
}

/// The id of a new run with a built-in crystal.
fn builtin(client: &mut Client, name: &str) -> Value {
    let arguments = json!({ "query": name, "use_builtin": true });
    client.call("fetch_structure", arguments).unwrap()["run_id"].take()
}

fn check<'a>(reply: &'a Value, name: &str) -> &'a Value {
    let mut checks = reply["checks"].as_array().unwrap().iter();
    checks.find(|finding| finding["check"] == name).unwrap()
}

#[track_caller]
fn assert_near(value: &Value, expected: f64, tolerance: f64) {
    let near = |value: f64| (value - expected).abs() <= tolerance;
    assert!(
        value.as_f64().is_some_and(near),
        "{value} is not {expected} ± {tolerance}"
    );
}

#[track_caller]
fn assert_contains(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in: {text}");
}

/// The integral of `density` over the even `axis`, from `low` to `high`.
fn integral(axis: &[f64], density: &[f64], low: f64, high: f64) -> Value {
    let inside = axis
        .iter()
        .zip(density)
        .filter(|(energy, _)| (low..high).contains(*energy));
    json!(
        inside
            .map(|(_, value)| value * (axis[1] - axis[0]))
            .sum::<f64>()
    )
}
