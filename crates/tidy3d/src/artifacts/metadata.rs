//! What `metadata.json` holds.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_jail::JailedPath;
use simgate_text::listed;
use simgate_verifier::Verdict;

use crate::dataset::{Dimension, ModeCells, UnconfinedMode};

pub(super) const FILE: &str = "metadata.json";
pub(super) const FORMAT_VERSION: u32 = 1;
pub(super) const MAX_JSON_BYTES: u64 = 256 << 20;
/// The maximum number of names that an error message lists.
const MAX_OFFERED_NAMES: usize = 40;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(super) struct Metadata {
    /// The revision of how the quantities were derived.
    #[serde(default = "first_revision")]
    pub(super) method_revision: u32,
    pub(super) source: Source,
    /// `SimulationData` for a time-domain run, or the type of a mode solver's result.
    pub(super) result_type: String,
    pub(super) tidy3d_version: Option<String>,
    /// Cells along x, y and z.
    pub(super) grid_shape: Option<[u64; 3]>,
    /// A mode solver's cells along x, y and z, where the modes are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) mode_cells_um: Option<ModeCells>,
    pub(super) diverged: bool,
    pub(super) final_field_decay: Option<f64>,
    pub(super) shutoff: Option<f64>,
    /// The source's input power.
    pub(super) normalization: Option<String>,
    /// The share by which more power leaves a passive device than enters it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) excess_power: Option<f64>,
    /// The rows of `observables.csv`, without its header.
    pub(super) rows: usize,
    /// How arrays were thinned, if at all.
    pub(super) thinning: Option<String>,
    pub(super) monitors: Vec<MonitorEntry>,
}

/// The solver's file.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) unconfined_modes: Vec<UnconfinedMode>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct QuantityEntry {
    pub(super) name: String,
    pub(super) unit: String,
    /// Rows in the table; fewer than `values` if thinned.
    pub(super) rows: usize,
    pub(super) values: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) details: Option<Details>,
}

/// Figures taken over every value, before thinning.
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
    /// The minimum and maximum of a real quantity.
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

/// The revision of an artifact whose metadata names none.
fn first_revision() -> u32 {
    1
}

impl AxisEntry {
    pub(super) fn dimension(&self) -> Option<Dimension> {
        Dimension::ALL
            .into_iter()
            .find(|dimension| dimension.column() == self.name)
    }
}

impl MonitorEntry {
    pub(super) fn quantity(&self, name: &str) -> Option<&QuantityEntry> {
        self.quantities.iter().find(|entry| entry.name == name)
    }
}

impl Metadata {
    /// True for the artifact of this server's own mode solver, which has its error bars.
    pub(super) fn is_mode_solve(&self) -> bool {
        self.result_type == super::mode_solve::RESULT_TYPE
    }

    /// What a reader must know before quoting this run.
    pub(super) fn notice(&self, verdict: Verdict) -> &'static str {
        if verdict == Verdict::Fail {
            "This run failed a check. Its numbers serve to find the fault; do not quote them as results."
        } else if self.is_mode_solve() {
            "Quote each value with its uncertainty. A value that a warning names is provisional."
        } else {
            "Simulation evidence from one grid, so provisional. Convergence is the researcher's to establish: see `compare_results`."
        }
    }

    /// True if the solver said so, or the field decay is not finite.
    pub(super) fn has_diverged(&self) -> bool {
        self.diverged
            || self
                .final_field_decay
                .is_some_and(|decay| !decay.is_finite())
    }

    pub(super) fn read(file: &JailedPath) -> Result<Self> {
        file.read_stored(MAX_JSON_BYTES, FORMAT_VERSION)
    }

    pub(super) fn write(&self, file: &JailedPath) -> Result<()> {
        file.write_stored(FORMAT_VERSION, self)
    }

    pub(super) fn quantities(&self) -> impl Iterator<Item = &QuantityEntry> {
        self.monitors.iter().flat_map(|monitor| &monitor.quantities)
    }

    /// The frequency axis of each quantity that has one.
    pub(super) fn frequency_axes(&self) -> impl Iterator<Item = &AxisEntry> {
        self.quantities()
            .flat_map(|quantity| &quantity.details)
            .flat_map(|details| &details.axes)
            .filter(|axis| axis.dimension() == Some(Dimension::Frequency))
    }

    /// Keeps only the named monitor and the named quantity. `None` keeps all.
    pub(super) fn narrow(&mut self, monitor: Option<&str>, quantity: Option<&str>) -> Result<()> {
        if let Some(name) = monitor {
            let known = self.monitors.iter().map(|entry| entry.name.as_str());
            require_known("monitor", name, known)?;
            self.monitors.retain(|entry| entry.name == name);
        }
        if let Some(name) = quantity {
            let known = self.quantities();
            require_known("quantity", name, known.map(|entry| entry.name.as_str()))?;
            self.monitors.retain_mut(|entry| {
                entry.quantities.retain(|quantity| quantity.name == name);
                !entry.quantities.is_empty()
            });
        }
        Ok(())
    }
}

/// Fails unless `name` is among the `known` names, which the error lists.
pub(super) fn require_known<'a>(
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
        listed(known, MAX_OFFERED_NAMES)
    )
}
