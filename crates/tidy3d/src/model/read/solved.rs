//! Reads the settings of the simulation that a result came from.
//!
//! The simulation has already run, so it is read even if validation would refuse it.

use serde_json::{Value, json};

use super::sources;
use crate::format::{self, Lenient, Misread, Object};
use crate::model::{Model, Monitor, Source};
use crate::notes::Notes;

/// The fields that give the device and its grid. A `ModeSimulation` has them too.
const MODEL_FIELDS: [&str; 11] = [
    "center",
    "size",
    "medium",
    "structures",
    "structure_priority_mode",
    "symmetry",
    "boundary_spec",
    "grid_spec",
    "subpixel",
    "sources",
    "normalize_index",
];

pub(crate) struct SolvedSetup {
    /// The release of the official client, if the file names it.
    pub(crate) version: Option<String>,
    /// `None` if the run time is not given in seconds.
    pub(crate) run_time_s: Option<f64>,
    pub(crate) shutoff: Option<f64>,
    pub(crate) sources: SolvedSources,
    /// True if spectra were divided by that of a source.
    pub(crate) is_normalized: bool,
    /// True if any medium, or any component of one, may have gain.
    pub(crate) allows_gain: bool,
    pub(crate) monitor_names: Vec<String>,
    /// True if the settings are a mode solver's monitor, which has no structures.
    pub(crate) is_monitor_only: bool,
    /// The device, its sources and its grid, without monitors or arrays, if they can be read.
    pub(crate) model: Option<Model>,
}

pub(crate) enum SolvedSources {
    None,
    One(Box<Source>),
    /// There is one source, and its settings cannot be read.
    Unreadable,
    Several,
}

impl SolvedSetup {
    /// `json` is a simulation, or the monitor of a mode solver's result.
    pub(crate) fn read(json: &Value) -> Result<Self, Misread> {
        let simulation = Lenient::new("Simulation", json)?;
        let sources = match simulation.json_items("sources")?.len() {
            0 => SolvedSources::None,
            1 => only_source(&simulation).map_or(SolvedSources::Unreadable, SolvedSources::One),
            _ => SolvedSources::Several,
        };
        let mut monitor_names = Vec::new();
        for monitor in simulation.json_items("monitors")? {
            let name = Lenient::new("Monitor", monitor)?.json("name")?;
            monitor_names.extend(name.as_str().map(str::to_owned));
        }
        let normalize_index = simulation.faultless::<Option<usize>>("normalize_index")?;
        Ok(Self {
            version: simulation.json("version")?.as_str().map(str::to_owned),
            run_time_s: simulation.faultless("run_time")?,
            shutoff: simulation.faultless("shutoff")?,
            sources,
            is_normalized: normalize_index.flatten().is_some(),
            allows_gain: allows_gain(json),
            monitor_names,
            is_monitor_only: json["type"] == "ModeSolverMonitor",
            model: model(json),
        })
    }
}

/// Those monitors of a simulation that can be read.
pub(crate) fn solved_monitors(json: &Value) -> Vec<Monitor> {
    let read = |(position, monitor): (usize, &Value)| {
        let data = json!({ "monitor": monitor });
        let object: Object = Lenient::new("MonitorData", &data)
            .ok()?
            .get("monitor")
            .ok()?;
        super::monitor(position, &object).ok()?
    };
    let listed = json["monitors"].as_array().into_iter().flatten();
    listed.enumerate().filter_map(read).collect()
}

fn model(json: &Value) -> Option<Model> {
    json.get("structures").or(json.get("sources"))?;
    // The format demands a run time, which nothing takes from this model.
    let mut simulation = json!({ "run_time": 1e-12 });
    for field in MODEL_FIELDS {
        if let Some(value) = json.get(field) {
            simulation[field] = value.clone();
        }
    }
    let mut notes = Notes::default();
    notes.allows_unknown_fields = true;
    super::model(
        &format::simulation(&simulation, &mut notes)?,
        None,
        &mut notes,
    )
}

fn only_source(simulation: &Lenient<'_>) -> Option<Box<Source>> {
    let listed: Vec<Object> = simulation.get("sources").ok()?;
    sources::source(0, listed.first()?).ok().map(Box::new)
}

/// Searches the whole JSON for `allow_gain`, since media that are not modelled can have gain too.
fn allows_gain(json: &Value) -> bool {
    match json {
        Value::Object(members) => json["allow_gain"] == true || members.values().any(allows_gain),
        Value::Array(items) => items.iter().any(allows_gain),
        _ => false,
    }
}
