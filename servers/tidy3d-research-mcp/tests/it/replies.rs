//! Reading the server's replies, and the tables of its artifacts.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

/// A row of a table, by the names of its columns.
pub(crate) type Row = HashMap<String, String>;

/// A file in the folder that a tool's result names.
pub(crate) fn file_of(result: &Value, name: &str) -> PathBuf {
    Path::new(result["folder"].as_str().unwrap()).join(name)
}

pub(crate) fn parse_table(csv: &str) -> Vec<Row> {
    csv::Reader::from_reader(csv.as_bytes())
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

/// The `observables.csv` of the artifact that `result` names.
pub(crate) fn table(result: &Value) -> Vec<Row> {
    parse_table(&std::fs::read_to_string(file_of(result, "observables.csv")).unwrap())
}

pub(crate) fn select<'a>(table: &'a [Row], monitor: &str, quantity: &str) -> Vec<&'a Row> {
    table
        .iter()
        .filter(|row| row["monitor"] == monitor && row["quantity"] == quantity)
        .collect()
}

/// A cell as a number. An empty cell is 0, and the directions `+` and `-` are ±1.
pub(crate) fn number(row: &Row, column: &str) -> f64 {
    match row[column].as_str() {
        "" => 0.0,
        "+" => 1.0,
        "-" => -1.0,
        text => text.parse().unwrap(),
    }
}

/// The real parts of one quantity of one monitor.
pub(crate) fn reals(table: &[Row], monitor: &str, quantity: &str) -> Vec<f64> {
    select(table, monitor, quantity)
        .into_iter()
        .map(|row| number(row, "real"))
        .collect()
}

/// The first finding of the check `name`.
#[track_caller]
pub(crate) fn check<'a>(result: &'a Value, name: &str) -> &'a Value {
    let found = result["checks"]
        .as_array()
        .unwrap()
        .iter()
        .find(|check| check["check"] == name);
    found.unwrap_or_else(|| panic!("there is no check {name} in {result:#}"))
}

/// Asserts that a quantity is final, and that its error bar holds `exact`.
#[track_caller]
pub(crate) fn assert_covers(quantity: &Value, exact: f64) {
    assert_eq!(quantity["standing"], "final", "{quantity:#}");
    let error = (quantity["value"].as_f64().unwrap() - exact).abs();
    assert!(
        error <= quantity["uncertainty"].as_f64().unwrap(),
        "{exact} and {quantity:#}"
    );
}

/// The relative difference of `found` from `expected`.
pub(crate) fn deviation(found: &Value, expected: &Value) -> f64 {
    (found.as_f64().unwrap() / expected.as_f64().unwrap() - 1.0).abs()
}

/// The folders of the finished artifacts.
pub(crate) fn artifact_folders(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let is_artifact =
        |path: &PathBuf| !path.file_name().unwrap().to_string_lossy().starts_with('_');
    paths
        .filter(|path| path.is_dir() && is_artifact(path))
        .collect()
}

/// A number of a reply.
#[track_caller]
pub(crate) fn real(value: &Value) -> f64 {
    value
        .as_f64()
        .unwrap_or_else(|| panic!("{value} is no number"))
}
