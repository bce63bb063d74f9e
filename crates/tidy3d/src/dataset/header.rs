//! Reads the JSON of a result file. This is the only place that names a result's fields.

use anyhow::{Result, bail};
use serde_json::Value;

use crate::format::{FromNode, Lenient, Misread, Node, Object, names_an_array};
use crate::model::{Medium, Monitor, Parity, Point, read};

/// The kinds of result file that are read, by the names of their types.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
pub(crate) enum ResultKind {
    #[strum(serialize = "SimulationData")]
    TimeDomain,
    #[strum(serialize = "ModeSolverData")]
    ModeSolver,
    #[strum(serialize = "ModeSimulationData")]
    ModeSimulation,
}

/// The kinds of monitor data that quantities are derived from, by the names of their types.
#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString)]
pub(crate) enum DataKind {
    #[strum(serialize = "FluxData")]
    Flux,
    #[strum(
        serialize = "ModeData",
        serialize = "ModeSolverData",
        serialize = "MicrowaveModeData",
        serialize = "MicrowaveModeSolverData",
        serialize = "FieldOverlapData"
    )]
    Modes,
    #[strum(serialize = "DiffractionData")]
    Diffraction,
    #[strum(disabled)]
    Other,
}

pub(super) struct FileHeader<'a> {
    pub(super) kind: ResultKind,
    /// The simulation, or the monitor of a mode solver's result, which holds no simulation.
    pub(super) setup: &'a Value,
    pub(super) log: Option<String>,
    pub(super) diverged: bool,
    /// The JSON of each monitor's data, by its JSON pointer.
    pub(super) monitors: Vec<(String, &'a Value)>,
}

pub(crate) struct MonitorHeader {
    /// Tidy3D's name for the data, such as `FluxData`.
    pub(crate) type_name: String,
    pub(crate) kind: DataKind,
    /// `None` if the monitor is of a kind that is not modelled, or cannot be read.
    pub(crate) settings: Option<Monitor>,
    /// The grating of a diffraction monitor. Other monitors have none.
    pub(crate) grating: Option<Grating>,
    pub(super) symmetry: [Option<Parity>; 3],
    pub(super) symmetry_center: Option<Point>,
    /// The grid lines over the monitor, on both sides of each symmetry plane.
    pub(super) grid_lines: Option<[Vec<f64>; 3]>,
}

/// The periods and the medium that fix the direction of each diffraction order.
pub(crate) struct Grating {
    /// The periodicity along the monitor's local x.
    pub(crate) along_x: Periodicity,
    /// The periodicity along the monitor's local y.
    pub(crate) along_y: Periodicity,
    /// `None` if the monitor's medium cannot be read.
    pub(crate) medium: Option<Medium>,
}

#[derive(Clone)]
pub(crate) struct Periodicity {
    pub(crate) period_um: f64,
    /// The Bloch vector in units of 2π over the period: one value, or one for each frequency.
    pub(crate) bloch_vectors: Vec<f64>,
}

/// An array that a monitor's JSON names.
pub(super) struct NamedArray<'a> {
    pub(super) name: &'a str,
    /// The array's class, which fixes its dimensions.
    pub(super) class: &'a str,
}

impl<'a> FileHeader<'a> {
    pub(super) fn read(root: &'a Value) -> Result<Self> {
        let result = Lenient::new("Result", root)?;
        let type_name = result.json("type")?.as_str().unwrap_or("no Tidy3D type");
        if type_name == "Simulation" {
            bail!("this file holds a simulation, not its result; use `validate_simulation` on it");
        }
        let Ok(kind) = type_name.parse() else {
            bail!(
                "only the results of FDTD runs and of the mode solver are read, but this file holds: {type_name:.60}"
            );
        };
        let monitors = match kind {
            ResultKind::TimeDomain => result
                .json_items("data")?
                .iter()
                .enumerate()
                .map(|(position, data)| (format!("/data/{position}"), data))
                .collect(),
            ResultKind::ModeSolver => vec![(String::new(), root)],
            ResultKind::ModeSimulation => {
                vec![("/modes_raw".to_owned(), result.json("modes_raw")?)]
            }
        };
        let setup = match kind {
            ResultKind::ModeSolver => result.json("monitor")?,
            ResultKind::TimeDomain | ResultKind::ModeSimulation => result.json("simulation")?,
        };
        Ok(Self {
            kind,
            setup,
            log: result.get("log")?,
            diverged: result.get::<Option<bool>>("diverged")? == Some(true),
            monitors,
        })
    }
}

/// The name of the monitor that recorded `data`. It is empty if the JSON gives none.
pub(super) fn monitor_name(data: &Value) -> Result<&str, Misread> {
    let monitor = Lenient::new("MonitorData", data)?.json("monitor")?;
    let name = Lenient::new("Monitor", monitor)?.json("name")?;
    Ok(name.as_str().unwrap_or_default())
}

pub(super) fn named_arrays(data: &Value) -> impl Iterator<Item = NamedArray<'_>> {
    let members = data.as_object().into_iter().flatten();
    members.filter_map(|(name, value)| {
        let class = value.as_str().filter(|text| names_an_array(text))?;
        Some(NamedArray { name, class })
    })
}

impl MonitorHeader {
    pub(super) fn of_type(type_name: &str) -> Self {
        Self {
            type_name: type_name.to_owned(),
            kind: DataKind::Other,
            settings: None,
            grating: None,
            symmetry: [None; 3],
            symmetry_center: None,
            grid_lines: None,
        }
    }

    pub(super) fn read(position: usize, json: &Value) -> Result<Self, Misread> {
        let data = Lenient::new("MonitorData", json)?;
        let type_name: String = data.get("type")?;
        let kind = type_name.parse().unwrap_or(DataKind::Other);
        let monitor = data.get::<Object>("monitor");
        let settings = monitor.and_then(|monitor| read::monitor(position, &monitor));
        let symmetry: Option<[i64; 3]> = data.get("symmetry")?;
        let grid: Option<Object> = data.get("grid_expanded")?;
        Ok(Self {
            type_name: format!("{type_name:.60}"),
            kind,
            settings: settings.ok().flatten(),
            grating: (kind == DataKind::Diffraction)
                .then(|| grating(json))
                .transpose()?,
            symmetry: read::symmetry(symmetry.unwrap_or_default()),
            symmetry_center: data.get("symmetry_center")?,
            grid_lines: grid.as_ref().map(grid_lines).transpose()?,
        })
    }
}

fn grid_lines(grid: &Object) -> Result<[Vec<f64>; 3], Misread> {
    let lines = grid.object("boundaries")?;
    Ok([lines.get("x")?, lines.get("y")?, lines.get("z")?])
}

fn grating(json: &Value) -> Result<Grating, Misread> {
    let data = Lenient::new("DiffractionData", json)?;
    let [period_x, period_y] = data.get("sim_size")?;
    let BlochVectors { x, y } = data.get("bloch_vecs")?;
    let medium: Option<Object> = data.faultless("medium")?;
    let along = |period_um, bloch_vectors| Periodicity {
        period_um,
        bloch_vectors,
    };
    Ok(Grating {
        along_x: along(period_x, x),
        along_y: along(period_y, y),
        medium: medium.as_ref().map(read::medium).transpose()?,
    })
}

struct BlochVectors {
    x: Vec<f64>,
    y: Vec<f64>,
}

impl FromNode<'_> for BlochVectors {
    fn from_node(node: &Node) -> Option<Self> {
        let [x, y] = Vec::<&Node>::from_node(node)?[..] else {
            return None;
        };
        Some(Self {
            x: x.as_numbers()?,
            y: y.as_numbers()?,
        })
    }
}
