//! The simulations that drive each port of a device in turn.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::artifacts::{Drive, PortSide};
use crate::model::{Face, Model, Monitor, Side, SourceKind};
use crate::simulation::Simulation;

/// As in the official client's S-matrix, a source stands this many cells behind its monitor. The
/// half keeps it there on a finer or coarser grid.
const SOURCE_CELLS: f64 = 2.5;
/// A port's centre that is this close to a symmetry plane lies on it.
const ON_PLANE_UM: f64 = 1e-6;

/// Each mode monitor is a port. Its drive has one mode source behind that monitor, with the pulse of
/// the simulation's own source.
pub(super) fn of_each_port(simulation: &Simulation) -> Result<Vec<(Drive, Value)>> {
    let (model, json) = (simulation.model()?, simulation.json());
    let monitors: Vec<&Monitor> = model
        .monitors
        .iter()
        .filter(|it| it.records_mode_spectra())
        .collect();
    let [source] = &model.sources[..] else {
        bail!(
            "`drive_each_port` needs a simulation with one `ModeSource`, whose pulse each port gets"
        );
    };
    ensure!(
        matches!(&source.kind, SourceKind::Mode(mode) if mode.mode_index == 0)
            && !monitors.is_empty(),
        "`drive_each_port` needs a `ModeSource` of `mode_index` 0, and a `ModeMonitor` at each port; choose the mode with `sort_spec`"
    );
    ensure!(
        monitors
            .iter()
            .all(|it| it.frequencies_hz() == monitors[0].frequencies_hz() && !it.is_apodized),
        "the ports' monitors must have the same `freqs` and no apodization; make them alike"
    );
    let ports: Vec<PortSide> = monitors
        .iter()
        .map(|it| port_side(model, it))
        .collect::<Result<_>>()?;
    let mut common = json.clone();
    // All drives have the same symmetry and grid, so that each port's mode is the same in all.
    let keeps = |axis: usize| {
        monitors.iter().all(|it| {
            (it.center[axis] - model.center[axis]).abs() < ON_PLANE_UM
                && it.bounds.normal_axis() != Some(axis)
        })
    };
    common["symmetry"] = (0..3)
        .map(|axis| {
            model.symmetry[axis]
                .filter(|_| keeps(axis))
                .map_or(0, |it| it.sign() as i64)
        })
        .collect();
    let drive = |(driven, (monitor, port)): (usize, (&&Monitor, &PortSide))| {
        let mut listed = json["monitors"].as_array().into_iter().flatten();
        let written = listed
            .find(|it| it["name"] == monitor.name)
            .context("a monitor has no name")?;
        let axis = monitor
            .bounds
            .normal_axis()
            .context("a port is not a plane")?;
        let mut center = monitor.center;
        center[axis] -= port.inwards.sign()
            * SOURCE_CELLS
            * simulation
                .step_at(center, axis)
                .context("the simulation has no grid")?;
        let mut variant = common.clone();
        let source = &mut variant["sources"][0];
        (source["center"], source["size"]) = (json!(center), written["size"].clone());
        source["mode_spec"] = written.get("mode_spec").cloned().unwrap_or(json!({}));
        source["mode_spec"]["type"] = "ModeSpec".into();
        source["direction"] = port.inwards.to_string().into();
        let drive = Drive {
            ports: ports.clone(),
            driven,
        };
        Ok((drive, variant))
    };
    monitors.iter().zip(&ports).enumerate().map(drive).collect()
}

/// A port's guide runs straight out of the domain on one side. If it does on both, the nearer
/// boundary is outside.
fn port_side(model: &Model, monitor: &Monitor) -> Result<PortSide> {
    let axis = monitor
        .bounds
        .normal_axis()
        .context("a port is not a plane")?;
    let is_open = |side: &Side| {
        let face = Face { axis, side: *side };
        let way_out = monitor
            .bounds
            .union(monitor.bounds.slice(axis, model.domain.position_of(face)));
        model.boundary(face).absorbs() && model.is_uniform_along(&way_out, axis, &monitor.bounds)
    };
    let distance = |side: &Side| {
        (model.domain.position_of(Face { axis, side: *side }) - monitor.center[axis]).abs()
    };
    let outside = Side::BOTH
        .into_iter()
        .filter(is_open)
        .min_by(|left, right| distance(left).total_cmp(&distance(right)));
    let outside = outside.with_context(|| format!("{} is no port, since its guide does not run straight to an absorbing boundary; move it, or make it another kind of monitor", monitor.label()))?;
    Ok(PortSide {
        name: monitor.name.clone(),
        inwards: outside.opposite().outwards(),
    })
}
