//! How many bytes a monitor stores, as the official client estimates it.

use std::collections::HashSet;

use crate::grid::{Grid, sizing};
use crate::model::{
    BACKGROUND, Bounds, LIGHT_UM_PER_S, ModeSpec, Model, Monitor, MonitorKind, Sampling,
    transverse_axes,
};

const REAL_BYTES: f64 = 4.0;
const COMPLEX_BYTES: f64 = 8.0;
/// The three components each of E and H.
const FIELD_COMPONENTS: f64 = 6.0;
/// A monitor with fewer points along an axis is not downsampled along it.
const MIN_POINTS_TO_DOWNSAMPLE: usize = 4;

pub(super) struct Storage {
    pub(super) result_bytes: f64,
    /// The memory that the solver needs for the monitor during the run.
    pub(super) solver_bytes: f64,
}

/// The number of frequencies or times that a monitor records.
pub(super) fn sample_count(monitor: &Monitor, time_step_s: f64, steps: f64) -> f64 {
    match &monitor.sampling {
        Sampling::Frequencies(frequencies) => frequencies.len() as f64,
        Sampling::Times {
            start_s,
            stop_s,
            stride,
        } => {
            let first = (start_s / time_step_s).ceil();
            let end = stop_s.map_or(steps, |stop| steps.min((stop / time_step_s).floor() + 1.0));
            ((end - first).max(0.0) / stride).floor()
        }
    }
}

/// The bytes that a monitor needs, or `None` for a kind of monitor whose data is not modelled.
pub(super) fn of(model: &Model, grid: &Grid, monitor: &Monitor, samples: f64) -> Option<Storage> {
    let regions = monitor.regions().into_iter();
    let regions = regions.filter(|region| region.intersects(&model.domain));
    let points: f64 = regions
        .map(|region| point_count(grid, monitor, region))
        .sum();
    let value_bytes = if monitor.records_in_time() {
        REAL_BYTES
    } else {
        COMPLEX_BYTES
    };
    let one_component = value_bytes * points * samples;
    let whole_field = FIELD_COMPONENTS * one_component;
    let mode_fields = |spec: &ModeSpec| {
        let precision = if spec.has_double_precision { 2.0 } else { 1.0 };
        whole_field * spec.mode_count as f64 * precision
    };
    let stored = |stores_fields: bool, bytes: f64| if stores_fields { bytes } else { 0.0 };
    let far_field = |directions: f64| FIELD_COMPONENTS * COMPLEX_BYTES * samples * directions;
    let (result_bytes, solver_bytes) = match &monitor.kind {
        MonitorKind::Field(components) => {
            // The solver holds all three components of a field of which one is asked for.
            let fields: HashSet<_> = components.iter().map(|component| component.field).collect();
            let held = 3.0 * fields.len() as f64;
            (
                one_component * components.len() as f64,
                one_component * held,
            )
        }
        MonitorKind::Permittivity => (3.0 * one_component, 3.0 * one_component),
        MonitorKind::Medium => (6.0 * one_component, 6.0 * one_component),
        MonitorKind::Flux(_) if monitor.records_in_time() => (
            REAL_BYTES * samples,
            FIELD_COMPONENTS * COMPLEX_BYTES * points,
        ),
        MonitorKind::Flux(_) => (REAL_BYTES * samples, whole_field),
        MonitorKind::Mode {
            spec,
            stores_fields,
        } => {
            // Each mode has an index, and an amplitude in each direction.
            let spectra = 3.0 * COMPLEX_BYTES * samples * spec.mode_count as f64;
            let fields = mode_fields(spec);
            (spectra + stored(*stores_fields, fields), fields)
        }
        MonitorKind::ModeSolver(spec) => (mode_fields(spec), mode_fields(spec)),
        MonitorKind::GaussianOverlap { stores_fields } => {
            let spectra = 2.0 * COMPLEX_BYTES * samples;
            (spectra + stored(*stores_fields, whole_field), whole_field)
        }
        MonitorKind::Projection(projection) => {
            (far_field(projection.points.count() as f64), whole_field)
        }
        MonitorKind::Diffraction(_) => (far_field(order_count(model, monitor)), whole_field),
        MonitorKind::MicrowaveMode(_)
        | MonitorKind::MicrowaveModeSolver(_)
        | MonitorKind::ModeTime
        | MonitorKind::ThinLensOverlap
        | MonitorKind::SurfaceField => return None,
    };
    Some(Storage {
        result_bytes,
        solver_bytes,
    })
}

/// The number of points recorded in a region. A monitor records one cell beyond its box, and one
/// before the box unless it colocates.
fn point_count(grid: &Grid, monitor: &Monitor, region: Bounds) -> f64 {
    let extra_cells = if monitor.colocates { 1 } else { 2 };
    let along = |axis: usize| {
        if region.size()[axis] == 0.0 || grid.shape()[axis] == 1 {
            return 1.0;
        }
        let mut widened = region;
        widened.low[axis] -= f64::from(f32::EPSILON) / 2.0;
        widened.high[axis] += f64::from(f32::EPSILON) / 2.0;
        let count = grid.cells(&widened, axis).len() + extra_cells;
        let stride = monitor.point_strides[axis].max(1);
        if count < MIN_POINTS_TO_DOWNSAMPLE || count - 1 <= stride {
            return count as f64;
        }
        ((count - 1).div_ceil(stride) + 1) as f64
    };
    (0..3).map(along).product()
}

/// The size of the smallest table that holds every propagating diffraction order.
fn order_count(model: &Model, monitor: &Monitor) -> f64 {
    let normal = monitor.bounds.flat_axes().first().copied().unwrap_or(0);
    let plane = monitor.bounds.intersection(&model.domain);
    let media = plane.and_then(|plane| model.media_on(&plane, normal));
    let medium = media.and_then(|media| media.last().copied());
    let medium = &model.media[medium.unwrap_or(BACKGROUND)];
    let waves_per_um = monitor
        .frequencies_hz()
        .iter()
        .map(|hz| sizing::largest_index(medium, *hz) * hz / LIGHT_UM_PER_S)
        .fold(0.0, f64::max);
    let along = |axis: usize| {
        let waves = waves_per_um * model.size[axis];
        let shift = model.boundaries[axis].sides.upper.bloch_vector();
        1.0 + (waves - shift).floor().max(0.0) + (waves + shift).floor().max(0.0)
    };
    transverse_axes(normal).into_iter().map(along).product()
}
