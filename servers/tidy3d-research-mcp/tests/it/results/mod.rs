//! Results, through the server: values, verdicts, refusals, pages, pictures and comparisons.

mod comparison;
#[cfg(target_os = "linux")]
mod faults;
mod files;
mod formats;
mod judgement;
mod pages;
mod pictures;
mod synthetic;
mod values;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use simgate_testkit::Client;

use crate::{Sandbox, fixture};

/// A row of a table, by the names of its columns.
type Row = HashMap<String, String>;

struct Server {
    client: Client,
    sandbox: Sandbox,
}

impl Server {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        Self {
            client: sandbox.launch.start().unwrap(),
            sandbox,
        }
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.client.call(tool, arguments).unwrap()
    }

    fn refusal(&mut self, tool: &str, arguments: Value) -> String {
        self.client.refusal(tool, arguments).unwrap()
    }

    fn put(&self, name: &str, bytes: &[u8]) {
        std::fs::write(self.sandbox.workspace().join(name), bytes).unwrap();
    }

    fn normalize(&mut self, name: &str) -> Value {
        self.call("normalize_local_result", json!({ "relative_path": name }))
    }

    fn normalize_bytes(&mut self, bytes: &[u8]) -> Value {
        let name = format!("{:.8}.hdf5", simgate_verifier::sha256(bytes));
        self.put(&name, bytes);
        self.normalize(&name)
    }

    fn normalize_fixture(&mut self, name: &str) -> Value {
        self.put(name, &fixture_bytes(name));
        self.normalize(name)
    }
}

fn fixture_bytes(name: &str) -> Vec<u8> {
    std::fs::read(fixture("results").join(name)).unwrap()
}

/// A file in the folder that a tool's result names.
fn file_of(result: &Value, name: &str) -> PathBuf {
    Path::new(result["folder"].as_str().unwrap()).join(name)
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn parse(csv: &str) -> Vec<Row> {
    csv::Reader::from_reader(csv.as_bytes())
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

fn table(result: &Value) -> Vec<Row> {
    parse(&std::fs::read_to_string(file_of(result, "observables.csv")).unwrap())
}

fn select<'a>(table: &'a [Row], monitor: &str, quantity: &str) -> Vec<&'a Row> {
    table
        .iter()
        .filter(|row| row["monitor"] == monitor && row["quantity"] == quantity)
        .collect()
}

/// A cell as a number; 0 where it is empty.
fn number(row: &Row, column: &str) -> f64 {
    match row[column].as_str() {
        "" => 0.0,
        "+" => 1.0,
        "-" => -1.0,
        text => text.parse().unwrap(),
    }
}

fn reals(table: &[Row], monitor: &str, quantity: &str) -> Vec<f64> {
    select(table, monitor, quantity)
        .into_iter()
        .map(|row| number(row, "real"))
        .collect()
}

#[track_caller]
fn check<'a>(result: &'a Value, name: &str) -> &'a Value {
    let found = result["checks"]
        .as_array()
        .unwrap()
        .iter()
        .find(|check| check["check"] == name);
    found.unwrap_or_else(|| panic!("there is no check {name} in {result:#}"))
}
