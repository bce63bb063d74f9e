//! How many bytes a monitor stores, as the official client estimates it.

use crate::simulation::grid::Grid;
use crate::simulation::model::{Bounds, LIGHT_UM_PER_S, Model, Monitor, across};

const REAL: f64 = 4.0;
const COMPLEX: f64 = 8.0;

pub(super) struct Storage {
    /// In the result.
    pub(super) kept: f64,
    /// In the solver, while it runs.
    pub(super) working: f64,
    /// Of a time monitor.
    pub(super) samples: f64,
}

/// `None` for a kind of monitor whose data is not modelled.
pub(super) fn of(
    model: &Model,
    grid: &Grid,
    monitor: &Monitor,
    (time_step, steps): (f64, f64),
) -> Option<Storage> {
    let node = &monitor.node;
    let regions = monitor
        .regions()
        .into_iter()
        .filter(|region| region.meets(&model.domain));
    let points: f64 = regions.map(|region| points(grid, monitor, region)).sum();
    let frequencies = monitor.frequencies.len() as f64;
    let first = (node["start"].number() / time_step).ceil();
    let end = node["stop"]
        .optional()
        .map_or(steps, |stop| steps.min((stop / time_step).floor() + 1.0));
    let samples = ((end - first).max(0.0) / node["interval"].optional().unwrap_or(1.0)).floor();

    let fields = node["fields"].items();
    let listed = fields.len() as f64;
    // The solver holds all three components of a field of which one is asked for.
    let held =
        ['E', 'H', 'N'].map(|letter| fields.iter().any(|field| field.text().starts_with(letter)));
    let held: f64 = held
        .into_iter()
        .map(|is_held| 3.0 * f64::from(is_held))
        .sum();
    let spectrum = COMPLEX * points * frequencies;
    let history = REAL * points * samples;
    let modes = node["mode_spec"]["num_modes"].number();
    let is_double = node["mode_spec"]["precision"].text() == "double";
    let mode_fields = 6.0 * spectrum * modes * if is_double { 2.0 } else { 1.0 };
    let keeps_fields = f64::from(!node["store_fields_direction"].is_null());
    let far_field = |first: &str, second: &str| {
        let directions = node[first].numbers().len() * node[second].numbers().len();
        (
            6.0 * COMPLEX * frequencies * directions as f64,
            6.0 * spectrum,
        )
    };
    let (kept, working) = match monitor.kind() {
        "FieldMonitor" => (spectrum * listed, spectrum * held),
        "FieldTimeMonitor" | "AuxFieldTimeMonitor" => (history * listed, history * held),
        "PermittivityMonitor" => (3.0 * spectrum, 3.0 * spectrum),
        "MediumMonitor" => (6.0 * spectrum, 6.0 * spectrum),
        "FluxMonitor" => (REAL * frequencies, 6.0 * spectrum),
        "FluxTimeMonitor" => (REAL * samples, 6.0 * COMPLEX * points),
        "ModeMonitor" => (
            3.0 * COMPLEX * frequencies * modes + keeps_fields * mode_fields,
            mode_fields,
        ),
        "ModeSolverMonitor" => (mode_fields, mode_fields),
        "GaussianOverlapMonitor" | "AstigmaticGaussianOverlapMonitor" => (
            2.0 * COMPLEX * frequencies + keeps_fields * 6.0 * spectrum,
            6.0 * spectrum,
        ),
        "FieldProjectionAngleMonitor" | "DirectivityMonitor" => far_field("theta", "phi"),
        "FieldProjectionCartesianMonitor" => far_field("x", "y"),
        "FieldProjectionKSpaceMonitor" => far_field("ux", "uy"),
        "DiffractionMonitor" => (
            6.0 * COMPLEX * frequencies * orders(model, monitor),
            6.0 * spectrum,
        ),
        _ => return None,
    };
    Some(Storage {
        kept,
        working,
        samples,
    })
}

/// A monitor records one cell beyond its box, and one before it unless it colocates.
fn points(grid: &Grid, monitor: &Monitor, region: Bounds) -> f64 {
    let node = &monitor.node;
    let colocates = node[if monitor.integrates() {
        "use_colocated_integration"
    } else {
        "colocate"
    }]
    .is_true();
    let along = |axis: usize| {
        if region.size()[axis] == 0.0 || grid.shape()[axis] == 1 {
            return 1.0;
        }
        let mut widened = region;
        widened.low[axis] -= f64::from(f32::EPSILON) / 2.0;
        widened.high[axis] += f64::from(f32::EPSILON) / 2.0;
        let count = grid.cells(&widened, axis).len() + 2 - usize::from(colocates);
        let interval = node["interval_space"][axis].whole().max(1);
        if count < 4 || count - 1 <= interval {
            return count as f64;
        }
        ((count - 1).div_ceil(interval) + 1) as f64
    };
    (0..3).map(along).product()
}

/// The size of the smallest table of diffraction orders that holds all that propagate.
fn orders(model: &Model, monitor: &Monitor) -> f64 {
    let normal = monitor.bounds.flat_axes().first().copied().unwrap_or(0);
    let plane = monitor.bounds.overlap(&model.domain);
    let media = plane.and_then(|plane| model.media_on(&plane, normal));
    let medium = &model.media[media.and_then(|media| media.last().copied()).unwrap_or(0)];
    let waves_per_um = monitor
        .frequencies
        .iter()
        .map(|hz| medium.index(*hz) * hz / LIGHT_UM_PER_S);
    let waves_per_um = waves_per_um.fold(0.0, f64::max);
    let along = |axis: usize| {
        let reach = waves_per_um * model.size()[axis];
        let shift = model.edges(axis)[1].node["bloch_vec"]
            .optional()
            .unwrap_or(0.0);
        1.0 + (reach - shift).floor().max(0.0) + (reach + shift).floor().max(0.0)
    };
    across(normal).into_iter().map(along).product()
}
