//! The server through stdio, on the real engine.

#![cfg(test)]

mod class;
mod classroom;
mod collection;
mod design;
#[cfg(target_os = "linux")]
mod faults;
mod formats;
mod jobs;
mod protocol;
mod record;
mod results;
mod review;
mod scripts;
#[cfg(target_os = "linux")]
mod slurm;
mod studies;
mod tutor;

use std::path::PathBuf;

use serde_json::{Value, json};
use simgate_testkit::{Client, Launch};
use tempfile::TempDir;

/// Longer than any run takes on a loaded machine.
const PATIENCE_S: u32 = 1500;

/// A workspace of its own, with a server on it and the project `p` active.
struct Bench {
    client: Client,
    launch: Launch,
    folder: TempDir,
}

impl Bench {
    fn new() -> Self {
        let folder = tempfile::Builder::new()
            .prefix("taller de señales ")
            .tempdir()
            .unwrap();
        let launch =
            Launch::new(env!("CARGO_BIN_EXE_mcp-openems")).env("OPENEMS_WORKSPACE", folder.path());
        let mut bench = Self {
            client: launch.start().unwrap(),
            launch,
            folder,
        };
        bench.call("oems_new_project", json!({ "name": "p" }));
        bench
    }

    /// The tuned FR-4 patch of Flores Córdova 2026, table 2.
    fn with_tuned_patch() -> Self {
        let mut bench = Self::new();
        bench.call(
            "oems_create_microstrip_patch_template",
            json!({ "L_mm": 28.0, "W_mm": 37.58, "feed_mm": 6.8 }),
        );
        bench
    }

    /// A patch on so coarse a mesh that it solves in a second, for tests that need any run.
    fn with_rough_patch() -> Self {
        let mut bench = Self::with_tuned_patch();
        bench.call(
            "oems_set_mesh",
            json!({ "divisor": 8, "thin_layer_cells": 2 }),
        );
        bench
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.client.call(tool, arguments).unwrap()
    }

    /// Calls a long tool and waits for its end.
    #[track_caller]
    fn finish(&mut self, tool: &str, mut arguments: Value) -> Value {
        arguments["max_wait_s"] = PATIENCE_S.into();
        let result = self.call(tool, arguments);
        assert_eq!(result["status"], "finished", "{result:#}");
        result
    }

    #[track_caller]
    fn run(&mut self) -> Value {
        self.finish("oems_run_simulation", json!({}))
    }

    #[track_caller]
    fn assert_refused(&mut self, tool: &str, arguments: Value, cause: &str) {
        let message = self.client.refusal(tool, arguments).unwrap();
        assert!(
            message.contains(cause),
            "`{tool}` should say {cause:?}: {message}"
        );
    }

    /// A file of the project `p`.
    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("p").join(name)
    }

    #[track_caller]
    fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.text(name)).unwrap()
    }
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[track_caller]
fn assert_near(found: &Value, expected: f64, tolerance: f64) {
    assert!(
        (number(found) - expected).abs() <= tolerance,
        "{found} is not {expected} ± {tolerance}"
    );
}

/// Asserts that a result has a finding of this check and status that mentions `words`.
#[track_caller]
fn assert_finding(result: &Value, check: &str, status: &str, words: &str) {
    let matches = |it: &Value| {
        it["check"] == check
            && it["status"] == status
            && it["detail"].as_str().unwrap().contains(words)
    };
    let checks = &result["checks"];
    assert!(
        checks.as_array().unwrap().iter().any(matches),
        "no {status} of `{check}` with {words:?} in {checks:#}"
    );
}
