//! What `metadata.json` holds.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_verifier::Verdict;

pub(super) const FILE: &str = "metadata.json";
pub(super) const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Metadata {
    pub(super) format_version: u32,
    pub(super) source: Source,
    /// `SimulationData` for a time-domain run, or the type of a mode solver's result.
    pub(super) result_type: String,
    pub(super) tidy3d_version: Option<String>,
    /// Cells along x, y and z.
    pub(super) grid_shape: Option<[u64; 3]>,
    pub(super) diverged: bool,
    pub(super) final_field_decay: Option<f64>,
    pub(super) shutoff: Option<f64>,
    /// What the source put in.
    pub(super) normalization: Option<String>,
    /// The rows of `observables.csv`, without its header.
    pub(super) rows: usize,
    /// How arrays were cut down, if any was.
    pub(super) thinning: Option<String>,
    pub(super) monitors: Vec<MonitorEntry>,
}

/// The solver's file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Source {
    /// The cloud task, whose file the artifact keeps.
    pub(super) task_id: Option<String>,
    /// The file in the workspace, which is not copied.
    pub(super) relative_path: Option<String>,
    pub(super) sha256: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct MonitorEntry {
    pub(super) name: String,
    #[serde(rename = "type")]
    pub(super) kind: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) quantities: Vec<QuantityEntry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) left_out: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) touchstone_files: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct QuantityEntry {
    pub(super) name: String,
    pub(super) unit: String,
    /// Its rows in the table, fewer than `values` if it was thinned.
    pub(super) rows: usize,
    pub(super) values: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) details: Option<Details>,
}

/// Taken over every value, before thinning.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Details {
    /// Absent for an array that the solver stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) definition: Option<String>,
    pub(super) first_row: usize,
    pub(super) axes: Vec<AxisEntry>,
    pub(super) symmetry_expanded: bool,
    pub(super) non_finite: usize,
    pub(super) peak_magnitude: Option<f64>,
    pub(super) peak_at: BTreeMap<String, f64>,
    /// The least and the greatest value of a real quantity.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) range: Option<[f64; 2]>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct AxisEntry {
    pub(super) name: String,
    pub(super) points: usize,
    pub(super) kept: usize,
    /// The first and the last coordinate.
    pub(super) ends: Option<[f64; 2]>,
}

impl Metadata {
    /// Drops the monitors and quantities that have other names than those given.
    pub(super) fn narrow(&mut self, monitor: Option<&str>, quantity: Option<&str>) -> Result<()> {
        if let Some(name) = monitor {
            let known = self.monitors.iter().map(|entry| entry.name.as_str());
            require("monitor", name, known)?;
            self.monitors.retain(|entry| entry.name == name);
        }
        if let Some(name) = quantity {
            let known = self.monitors.iter().flat_map(|entry| &entry.quantities);
            require("quantity", name, known.map(|entry| entry.name.as_str()))?;
            self.monitors.retain_mut(|entry| {
                entry.quantities.retain(|quantity| quantity.name == name);
                !entry.quantities.is_empty()
            });
        }
        Ok(())
    }
}

/// Fails with the names that there are, unless `name` is one of them.
pub(super) fn require<'a>(
    what: &str,
    name: &str,
    known: impl Iterator<Item = &'a str>,
) -> Result<()> {
    let mut known: Vec<&str> = known.collect();
    if known.contains(&name) {
        return Ok(());
    }
    known.sort_unstable();
    known.dedup();
    bail!(
        "there is no {what} {name:?}; choose from: {}",
        listed(&known, 40)
    )
}

/// The first `most` items, and how many more there are.
pub(super) fn listed(items: &[impl AsRef<str>], most: usize) -> String {
    let shown: Vec<&str> = items.iter().take(most).map(AsRef::as_ref).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// What a reader must know before quoting a run with this verdict.
pub(super) fn notice(verdict: Verdict) -> &'static str {
    if verdict == Verdict::Fail {
        "This run failed a check. Its numbers serve to find the fault; do not quote them as results."
    } else {
        "Simulation evidence from one grid, so provisional. Convergence is the researcher's to establish: see `compare_results`."
    }
}
