//! A result file: its monitors, and the arrays that each of them stored.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::axis::{Axis, Dimension};
use super::derive;
use super::excitation::Excitation;
use super::observable::{Label, Observable};
use super::symmetry;
use crate::hdf5::Container;

const MAX_MONITORS: usize = 2000;
/// Every row of the table repeats the name.
const MAX_NAME_BYTES: usize = 256;

pub(super) struct ResultFile {
    /// The root model, without its arrays.
    pub(super) root: Value,
    pub(super) excitation: Excitation,
    pub(super) monitors: Vec<MonitorData>,
}

pub(super) struct MonitorData {
    pub(super) name: String,
    /// Tidy3D's name for the data, such as `FluxData`.
    pub(super) kind: String,
    /// The derived quantities, then the stored arrays.
    pub(super) observables: Vec<Observable>,
    /// What the file holds, or users expect, that is not among the observables, and why.
    pub(super) left_out: Vec<String>,
}

impl ResultFile {
    pub(super) fn read(container: &Container) -> Result<Self> {
        let root: Value = serde_json::from_str(&container.json()?)
            .context("the file's `JSON_STRING` is not JSON; save or download the file again")?;
        let pointers: Vec<String> = match (root["type"].as_str(), root["data"].as_array()) {
            (Some("SimulationData"), Some(data)) => (0..data.len())
                .map(|index| format!("/data/{index}"))
                .collect(),
            (Some("ModeSolverData"), _) => vec![String::new()],
            (Some("ModeSimulationData"), _) => vec!["/modes_raw".to_owned()],
            (Some("Simulation"), _) => {
                bail!(
                    "this file holds a simulation, not its result; use `validate_simulation` on it"
                )
            }
            (kind, _) => bail!(
                "only the results of FDTD runs and of the mode solver are read, but this file holds: {:.60}",
                kind.unwrap_or("no Tidy3D type")
            ),
        };
        ensure!(
            pointers.len() <= MAX_MONITORS,
            "the file has more than {MAX_MONITORS} monitors, the most that are read"
        );
        let excitation = Excitation::of(&root["simulation"]);
        let mut monitors: Vec<MonitorData> = Vec::new();
        for pointer in pointers {
            let data = root.pointer(&pointer).unwrap_or(&Value::Null);
            let name = data["monitor"]["name"].as_str().unwrap_or_default();
            ensure!(
                (1..=MAX_NAME_BYTES).contains(&name.len())
                    && monitors.iter().all(|monitor| monitor.name != name),
                "the monitor at `{pointer}/monitor` needs a name of its own, of at most {MAX_NAME_BYTES} bytes"
            );
            let monitor = MonitorData::read(container, &pointer, name, data, &excitation)
                .with_context(|| format!("cannot read monitor {name:?}"))?;
            monitors.push(monitor);
        }
        Ok(Self {
            root,
            excitation,
            monitors,
        })
    }

    /// Whether this comes from a time-domain run, not from a mode solver.
    pub(super) fn is_time_domain(&self) -> bool {
        self.root["type"] == "SimulationData"
    }

    pub(super) fn log(&self) -> Option<&str> {
        self.root["log"].as_str()
    }

    /// What was solved, as far as the file says.
    pub(super) fn setup(&self) -> &Value {
        self.root.get("simulation").unwrap_or(&self.root["monitor"])
    }

    /// The cells along x, y and z, where the solver has recorded them.
    pub(super) fn grid_shape(&self) -> Option<[u64; 3]> {
        if self.is_time_domain() {
            let (_, rest) = self.log()?.split_once("Nx, Ny, Nz:")?;
            return serde_json::from_str(rest.split_inclusive(']').next()?).ok();
        }
        let modes = self.root.get("modes_raw").unwrap_or(&self.root);
        let cells = |axis: &str| {
            let boundaries = modes["grid_expanded"]["boundaries"][axis].as_array()?;
            (boundaries.len() as u64).checked_sub(1)
        };
        Some([cells("x")?, cells("y")?, cells("z")?])
    }
}

impl MonitorData {
    fn read(
        container: &Container,
        pointer: &str,
        name: &str,
        data: &Value,
        excitation: &Excitation,
    ) -> Result<Self> {
        let mut monitor = Self {
            name: name.to_owned(),
            kind: format!("{:.60}", data["type"].as_str().unwrap_or_default()),
            observables: Vec::new(),
            left_out: Vec::new(),
        };
        for (array, class) in data.as_object().into_iter().flatten() {
            let Some(class) = class.as_str().filter(|class| class.ends_with("DataArray")) else {
                continue;
            };
            match Dimension::of_class(class).zip(stored_label(array)) {
                Some((dimensions, label)) => {
                    let pointer = format!("{pointer}/{array}");
                    let values = container.array(&pointer)?;
                    let mut axes = read_axes(container, &pointer, dimensions, &values.shape)?;
                    symmetry::expand(data, array, &mut axes)?;
                    let is_complex = values.is_complex();
                    let reader = move |start, piece: &mut _| values.read(start, piece);
                    monitor
                        .observables
                        .push(Observable::new(array, label, is_complex, axes, reader));
                }
                None => monitor
                    .left_out
                    .push(format!("`{array:.60}` is of a kind that is not read")),
            }
        }
        let derived = derive::quantities(&mut monitor, data, excitation)?;
        monitor.observables.splice(0..0, derived);
        Ok(monitor)
    }

    pub(super) fn observable(&self, name: &str) -> Option<&Observable> {
        self.observables
            .iter()
            .find(|observable| observable.name == name)
    }
}

fn read_axes(
    container: &Container,
    pointer: &str,
    dimensions: &[Dimension],
    shape: &[usize],
) -> Result<Vec<Axis>> {
    let axis = |&dimension: &Dimension| {
        Ok(Axis {
            dimension,
            stored: container.coordinate(pointer, dimension.stored_name())?,
            mirrored: None,
        })
    };
    let axes: Vec<Axis> = dimensions.iter().map(axis).collect::<Result<_>>()?;
    ensure!(
        axes.iter().map(Axis::len).eq(shape.iter().copied())
            && axes
                .iter()
                .flat_map(|axis| &axis.stored)
                .all(|value| value.is_finite()),
        "the coordinates of `{pointer}` do not fit its values; save or download the file again"
    );
    Ok(axes)
}

/// The unit of a stored array, if the array is one that we know.
fn stored_label(name: &str) -> Option<Label> {
    let unit = match name {
        "Ex" | "Ey" | "Ez" | "Er" | "Etheta" | "Ephi" => "V/um",
        "Hx" | "Hy" | "Hz" | "Hr" | "Htheta" | "Hphi" => "A/um",
        "flux" => "W",
        "amps" => "sqrt(W)",
        "dispersion_raw" => "ps/(nm km)",
        "eps_xx"
        | "eps_yy"
        | "eps_zz"
        | "mu_xx"
        | "mu_yy"
        | "mu_zz"
        | "n_complex"
        | "n_group_raw"
        | "grid_primal_correction"
        | "grid_dual_correction" => "",
        _ => return None,
    };
    Some(Label {
        unit,
        meaning: None,
    })
}

/// A number as Tidy3D writes it, with infinity as text.
pub(super) fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

/// A list of numbers, or one number as a list; empty if anything else is there.
pub(super) fn numbers(value: &Value) -> Vec<f64> {
    let items = value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice);
    items
        .iter()
        .map(number)
        .collect::<Option<_>>()
        .unwrap_or_default()
}

/// The axis across a flat source or monitor.
pub(super) fn normal_axis(object: &Value) -> Option<usize> {
    let size = numbers(&object["size"]);
    let mut flat = (0..size.len().min(3)).filter(|&axis| size[axis] == 0.0);
    flat.next().filter(|_| flat.next().is_none())
}
