//! The CSV tables of `simulaciones/`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(super) fn read_table<T: DeserializeOwned>(file: &Path) -> Result<Vec<T>> {
    let rows = csv::Reader::from_path(file).and_then(|reader| reader.into_deserialize().collect());
    rows.with_context(|| format!("cannot read `{}`", file.display()))
}

/// The rows of a table of results, which does not exist before its first case is computed.
pub(super) fn read_table_if_any<T: DeserializeOwned>(file: &Path) -> Result<Vec<T>> {
    if file.is_file() {
        read_table(file)
    } else {
        Ok(Vec::new())
    }
}

pub(super) fn write_table<T: Serialize>(file: &Path, rows: &[T]) -> Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        writer.serialize(row)?;
    }
    Ok(fs::write(file, writer.into_inner()?)?)
}

/// Rounds to `digits` significant digits, which keeps a table readable.
pub(super) fn rounded(value: f64, digits: usize) -> f64 {
    let decimals = digits.saturating_sub(1);
    format!("{value:.decimals$e}").parse().unwrap_or(value)
}
