//! The cloud tools against a loopback fake of the service. The real service is never contacted.

mod budget;
mod fake;
mod faults;
mod gate;
mod key;
mod official;
mod tasks;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use simgate_testkit::{Client, Launch};

use crate::{Sandbox, fixture};
use fake::{Fake, KEY, PACKED_RESULT, gzip};

const SWITCH: &str = "TIDY3D_MCP_ALLOW_CLOUD_SUBMISSION";
const BUDGET: &str = "TIDY3D_MCP_BUDGET_FLEXCREDITS";
const START: &str = "start_simulation";
const STATUS: &str = "get_simulation_status";
const DOWNLOAD: &str = "download_simulation_result";

/// A fake service, and a server that has its key and may submit to it.
struct Account {
    fake: Fake,
    sandbox: Sandbox,
    launch: Launch,
}

impl Account {
    fn new() -> Self {
        let fake = Fake::start();
        let sandbox = Sandbox::with_endpoint(&fake.api.url());
        let launch = sandbox.launch.clone();
        Self {
            launch: launch
                .env("AWS_ENDPOINT_URL_S3", fake.storage.url())
                .env("SIMCLOUD_APIKEY", KEY)
                // A loaded machine must not look like a stalled service.
                .env("TIDY3D_WEB__TIMEOUT", "300")
                .env(SWITCH, "1"),
            fake,
            sandbox,
        }
    }

    fn with_budget(budget: &str) -> Self {
        let mut account = Self::new();
        account.launch = account.launch.env(BUDGET, budget);
        account
    }

    fn server(&self) -> Client {
        self.launch.start().unwrap()
    }

    /// Lets the task succeed with the waveguide's result.
    fn finish(&self, task: &str) {
        let members = json!({ "status": "success", "realFlexUnit": 0.1 });
        self.fake.set(task, members);
        self.fake.store(task, PACKED_RESULT, gzip(&result_file()));
    }
}

fn simulation() -> String {
    std::fs::read_to_string(fixture("simulations/valid/minimal_dipole.json")).unwrap()
}

fn result_file() -> Vec<u8> {
    std::fs::read(fixture("results/synthetic_waveguide.hdf5")).unwrap()
}

fn draft() -> Value {
    json!({ "simulation_json": simulation(), "task_name": "demo", "confirm": true })
}

/// Uploads the dipole, and gives the task's id.
fn upload(server: &mut Client) -> String {
    let uploaded = server.call("upload_simulation", draft()).unwrap();
    uploaded["task_id"].as_str().unwrap().to_owned()
}

fn id(task: &str) -> Value {
    json!({ "task_id": task })
}

fn confirmed(task: &str) -> Value {
    json!({ "task_id": task, "confirm": true })
}

/// The arguments of a start whose cap is above the fake's estimate.
fn order(task: &str) -> Value {
    json!({ "task_id": task, "max_flexcredits": 1, "confirm": true })
}

fn with(mut arguments: Value, name: &str, value: impl Into<Value>) -> Value {
    arguments[name] = value.into();
    arguments
}

fn list(server: &mut Client) -> Value {
    server.call("list_tasks", json!({})).unwrap()
}

fn committed(server: &mut Client) -> f64 {
    list(server)["committed_flexcredits"].as_f64().unwrap()
}

/// Gives up only after so long that a loaded machine is no cause.
#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    for _ in 0..30_000 {
        if condition() {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("it never happened");
}

fn all_files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| {
            if path.is_dir() {
                all_files(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

fn all_text(folder: &Path) -> String {
    let text = |file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned();
    all_files(folder).into_iter().map(text).collect()
}
