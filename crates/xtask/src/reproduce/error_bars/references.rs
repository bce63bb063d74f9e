//! The table `references.csv`, and the scripts that fill it.

use std::fs::OpenOptions;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use simgate_testkit::{oracle, output_of};

use crate::reproduce::cases::{Case, Group, folder};
use crate::reproduce::measure::Measurer;
use crate::reproduce::table::read_table;

/// A row of `references.csv`.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct Reference {
    pub(super) case: String,
    pub(super) quantity: String,
    pub(super) value: f64,
    pub(super) uncertainty: f64,
    pub(super) source: String,
}

/// A reference for each of the case's quantities, or nothing if one is missing.
pub(super) fn of(case: &Case) -> Result<Option<Vec<Reference>>> {
    let table: Vec<Reference> = read_table(&file())?;
    let find =
        |quantity| (table.iter()).rfind(|row| row.case == case.name && row.quantity == quantity);
    Ok(case.quantities().map(|name| find(name).cloned()).collect())
}

/// Adds each case's references to the table as soon as they are known.
pub(super) fn compute_missing(measurer: &Measurer<'_>, cases: &[&Case]) -> Result<()> {
    for case in cases {
        if of(case)?.is_some() {
            continue;
        }
        println!("{}", case.name);
        let references = run_script(measurer, case)
            .with_context(|| format!("cannot compute the references of `{}`", case.name))?;
        let mut writer = csv::WriterBuilder::new()
            .has_headers(false)
            .from_writer(OpenOptions::new().append(true).open(file())?);
        for row in references {
            println!("  {}: {} ± {}", row.quantity, row.value, row.uncertainty);
            writer.serialize(row)?;
        }
        writer.flush()?;
    }
    Ok(())
}

fn run_script(measurer: &Measurer<'_>, case: &Case) -> Result<Vec<Reference>> {
    let interpreter = match case.group {
        Group::Crystals => gpaw_python()?,
        Group::Antennas | Group::Modes => oracle("python")?,
    };
    let mut command = measurer.python(&interpreter).command();
    let rows = output_of(
        command
            .arg(folder().join(&case.reference_script))
            .arg(&case.name),
    )?;
    let reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .from_reader(rows.as_slice());
    Ok(reader.into_deserialize().collect::<Result<_, _>>()?)
}

/// The Python that `matmcp` uses, so that both read the same PAW data.
fn gpaw_python() -> Result<PathBuf> {
    let installed = || Some(dirs::data_local_dir()?.join("matmcp/env/bin/python"));
    (std::env::var_os("MATMCP_PYTHON").map(PathBuf::from))
        .or_else(installed)
        .filter(|python| python.is_file())
        .context("there is no Python with GPAW; run `matmcp setup`, or set `MATMCP_PYTHON`")
}

fn file() -> PathBuf {
    folder().join("references.csv")
}
