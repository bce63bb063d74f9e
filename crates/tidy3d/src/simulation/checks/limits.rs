//! The size of a simulation, and the limits that the official client applies before an upload.

use super::{sources, storage};
use crate::simulation::grid::Grid;
use crate::simulation::model::{AXES, Bounds, Model};
use crate::simulation::notes::{Notes, rounded};

const MAX_CELLS: f64 = 2e10;
const MAX_TIME_STEPS: f64 = 1e7;
const MAX_CELL_STEPS: f64 = 1e16;
const MAX_DATA_BYTES: f64 = 50e9;
/// Of a time monitor that is more than a point.
const MAX_FIELD_SAMPLES: f64 = 5000.0;
const MIN_MODE_CELLS: usize = 3;

/// Times are in s.
pub(crate) struct Size {
    /// The cells that symmetry leaves to compute.
    pub(crate) computed_cells: f64,
    pub(crate) time_step: f64,
    pub(crate) run_time: f64,
    pub(crate) steps: f64,
    pub(crate) data_bytes: f64,
}

/// Measures the simulation and applies the limits. `None` if the length of the run is not known.
pub(crate) fn size(model: &Model, grid: &Grid, notes: &mut Notes) -> Option<Size> {
    placement(model, grid, notes);
    let Some(run_time) = model.run_time() else {
        let shapes = model
            .sources
            .iter()
            .map(|source| source.node["source_time"].kind());
        if shapes.into_iter().all(|shape| shape == "ContinuousWave") {
            notes.error(
                "run_time",
                "a `RunTimeSpec` needs a pulse that ends; give seconds",
            );
        } else {
            notes.unchecked(
                "run_time",
                "the size limits and the review, until this is given in seconds",
            );
        }
        return None;
    };
    let time_step = grid.time_step(model);
    if !time_step.is_normal() {
        notes.error("grid_spec", "gives a single cell; use a finer grid");
        return None;
    }
    let halvings = model
        .symmetry
        .iter()
        .map(|parity| parity.abs())
        .sum::<f64>();
    let mut size = Size {
        computed_cells: grid.cell_count() / halvings.exp2(),
        time_step,
        run_time,
        steps: ((run_time + time_step) / time_step).ceil(),
        data_bytes: 0.0,
    };
    let mut limit = |path: &str, value: f64, most: f64, what: &str, fix: &str| {
        if value > most {
            let (value, most) = (rounded(value), rounded(most));
            notes.error(
                path,
                format!("gives {value} {what}, over the limit of {most}; {fix}"),
            );
        }
    };
    const COARSEN: &str = "shrink the domain or coarsen the grid";
    limit(
        "grid_spec",
        size.computed_cells,
        MAX_CELLS,
        "cells",
        COARSEN,
    );
    limit(
        "run_time",
        size.steps,
        MAX_TIME_STEPS,
        "time steps",
        "shorten it (it is in s) or coarsen the grid",
    );
    limit(
        "$",
        size.computed_cells * size.steps,
        MAX_CELL_STEPS,
        "cells × steps",
        COARSEN,
    );
    const RECORD_LESS: &str = "record fewer points, frequencies or times";
    let mut unknown = Vec::new();
    for monitor in &model.monitors {
        let Some(storage) = storage::of(model, grid, monitor, (time_step, size.steps)) else {
            unknown.push(&monitor.path);
            continue;
        };
        size.data_bytes += storage.kept;
        limit(
            &monitor.path,
            storage.working,
            MAX_DATA_BYTES,
            "bytes in the solver",
            RECORD_LESS,
        );
        if monitor.kind().ends_with("FieldTimeMonitor") && monitor.bounds.flat_axes().len() < 3 {
            let fix = "raise `interval`, or set `start` and `stop`";
            limit(
                &monitor.path,
                storage.samples,
                MAX_FIELD_SAMPLES,
                "samples",
                fix,
            );
        }
    }
    limit(
        "monitors",
        size.data_bytes,
        MAX_DATA_BYTES,
        "bytes of data",
        RECORD_LESS,
    );
    for path in unknown {
        notes.unchecked(path, "the size of this monitor's data");
    }
    Some(size)
}

fn placement(model: &Model, grid: &Grid, notes: &mut Notes) {
    for source in &model.sources {
        match source.kind() {
            "ModeSource" => mode_cells(model, grid, &source.bounds, &source.path, notes),
            "TFSF" => sources::total_field_cells(model, grid, source, notes),
            _ => {}
        }
    }
    for monitor in &model.monitors {
        if monitor.kind().ends_with("ModeMonitor") || monitor.kind() == "ModeTimeMonitor" {
            mode_cells(model, grid, &monitor.bounds, &monitor.path, notes);
        }
    }
}

fn mode_cells(model: &Model, grid: &Grid, plane: &Bounds, path: &str, notes: &mut Notes) {
    let is_wide = |axis: &usize| plane.size()[*axis] > 0.0 && model.size()[*axis] > 0.0;
    for axis in (0..3).filter(is_wide) {
        if grid.cells(plane, axis).len() < MIN_MODE_CELLS {
            let message = format!(
                "is under {MIN_MODE_CELLS} cells wide along {}; widen it",
                AXES[axis]
            );
            notes.error(path, message);
        }
    }
}
