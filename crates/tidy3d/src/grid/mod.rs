//! The grid and the time step that the official client would choose.

mod grading;
mod intervals;
mod requests;
pub(crate) mod sizing;
mod time;

use std::ops::Range;

pub(crate) use time::{run_time_s, time_step_s};

use crate::model::{
    AXES, AxisGrid, Bounds, Face, Grading, LIGHT_UM_PER_S, Model, Point, Side, StepTarget,
};
use crate::notes::{Notes, rounded};

/// A limit on memory: every grid line is stored. A cube with this side is far beyond the service.
const MAX_CELLS_PER_AXIS: f64 = 5e6;
/// A finer automatic grid is taken for a mistake of units.
const MIN_STEP_UM: f64 = 1e-6;
/// Sources share a central frequency if they agree to this relative tolerance.
const FREQUENCY_TOLERANCE: f64 = 1e-5;
const WAVELENGTH_PATH: &str = "grid_spec.wavelength";

pub(crate) struct Grid {
    /// Cell boundaries in µm, with the absorbing layers and both halves of a symmetric axis.
    pub(crate) lines: [Vec<f64>; 3],
}

impl Grid {
    /// Builds the grid. Returns `None` after noting an error or the reason why there is no grid.
    pub(crate) fn of(model: &Model, notes: &mut Notes) -> Option<Self> {
        let wavelength = match model.grid_spec.wavelength {
            None if model.grid_spec.axes.iter().any(is_automatic) => {
                Some(source_wavelength(model, notes)?)
            }
            given => given,
        };
        let mut axis_lines = |axis: usize| {
            let path = format!("grid_spec.grid_{}", AXES[axis]);
            lines(model, axis, wavelength)
                .map_err(|message| notes.error(path, message))
                .ok()
        };
        Some(Self {
            lines: [axis_lines(0)?, axis_lines(1)?, axis_lines(2)?],
        })
    }

    pub(crate) fn shape(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.lines[axis].len() - 1)
    }

    pub(crate) fn cell_count(&self) -> f64 {
        self.shape().iter().map(|cells| *cells as f64).product()
    }

    /// The domain with its absorbing layers.
    pub(crate) fn bounds(&self) -> Bounds {
        let shape = self.shape();
        Bounds {
            low: [0, 1, 2].map(|axis| self.lines[axis][0]),
            high: [0, 1, 2].map(|axis| self.lines[axis][shape[axis]]),
        }
    }

    /// The cells along `axis` that a box touches.
    pub(crate) fn cells(&self, region: &Bounds, axis: usize) -> Range<usize> {
        let lines = &self.lines[axis];
        let reached = |position: f64| lines.partition_point(|line| *line <= position);
        reached(region.low[axis]).saturating_sub(1)..reached(region.high[axis]).min(lines.len() - 1)
    }

    pub(crate) fn steps(&self, axis: usize, cells: Range<usize>) -> impl Iterator<Item = f64> {
        let lines = &self.lines[axis];
        cells.map(|cell| lines[cell + 1] - lines[cell])
    }

    /// The size along `axis` of the cell at a point.
    pub(crate) fn step_at(&self, point: Point, axis: usize) -> f64 {
        self.steps(axis, self.cells(&Bounds::around([point]), axis))
            .fold(0.0, f64::max)
    }

    pub(crate) fn min_step(&self, axis: usize) -> f64 {
        self.steps(axis, 0..self.shape()[axis])
            .fold(f64::INFINITY, f64::min)
    }

    /// The size of the outermost cell on a face.
    pub(crate) fn outermost_step(&self, face: Face) -> f64 {
        let cell = match face.side {
            Side::Lower => 0,
            Side::Upper => self.shape()[face.axis] - 1,
        };
        self.steps(face.axis, cell..cell + 1).sum()
    }
}

fn is_automatic(grid: &AxisGrid) -> bool {
    matches!(
        grid,
        AxisGrid::Graded(Grading {
            target: StepTarget::Automatic { .. },
            ..
        })
    )
}

/// The central wavelength that all sources share. Returns `None` after noting why there is none.
fn source_wavelength(model: &Model, notes: &mut Notes) -> Option<f64> {
    if model.sources.is_empty() {
        notes.error(
            WAVELENGTH_PATH,
            "is needed by `AutoGrid` while there is no source; add a source",
        );
        return None;
    }
    let Some(pulses) = model.pulses() else {
        notes.unchecked(
            WAVELENGTH_PATH,
            "the grid, the size limits and the review, until this is given",
        );
        return None;
    };
    let first = pulses.first()?.frequency_hz;
    if pulses
        .iter()
        .any(|pulse| (pulse.frequency_hz - first).abs() > FREQUENCY_TOLERANCE * first)
    {
        notes.error(
            WAVELENGTH_PATH,
            "is needed by `AutoGrid` when sources differ in `freq0`; give it in µm",
        );
        return None;
    }
    Some(LIGHT_UM_PER_S / first)
}

fn lines(model: &Model, axis: usize, wavelength: Option<f64>) -> Result<Vec<f64>, String> {
    let center = model.center[axis];
    let size = model.size[axis];
    let mut lines = match &model.grid_spec.axes[axis] {
        &AxisGrid::Uniform { step } => {
            let cells = within_cell_limit((size / step).ceil().max(1.0))?;
            let step = if size > 0.0 { size / cells } else { step };
            let line = |index| center - size / 2.0 + index as f64 * step;
            (0..=cells as usize).map(line).collect()
        }
        AxisGrid::Lines(lines) => fitted(lines.clone(), center, size)?,
        AxisGrid::Steps { steps, start } => {
            let centered = center - steps.iter().sum::<f64>() / 2.0;
            fitted(accumulate(start.unwrap_or(centered), steps), center, size)?
        }
        AxisGrid::Graded(grading) => graded(model, axis, grading, wavelength)?,
    };
    if model.is_symmetric(axis) {
        lines = mirrored(&lines, center);
    }
    let [below, above] = Face::of_axis(axis).map(|face| {
        model
            .boundary(face)
            .layers()
            .map_or(0, |layers| layers.count)
    });
    within_cell_limit(lines.len() as f64 + below as f64 + above as f64)?;
    let lines = extended(&lines, below, above);
    if lines.len() < 2 || !lines.iter().all(|line| line.is_finite()) {
        return Err("gives no cell of finite size along this axis".to_owned());
    }
    Ok(lines)
}

fn graded(
    model: &Model,
    axis: usize,
    grading: &Grading,
    wavelength: Option<f64>,
) -> Result<Vec<f64>, String> {
    let intervals = intervals::along(model, axis, grading, wavelength)
        .ok_or("needs `grid_spec.wavelength`; give it in µm")?;
    let (Some(first), Some(last)) = (intervals.first(), intervals.last()) else {
        return Ok(Vec::new());
    };
    if model.size[axis] == 0.0 {
        let half_step = 0.5 * first.step;
        return Ok(vec![first.start - half_step, first.start + half_step]);
    }
    if !intervals
        .iter()
        .all(|interval| interval.step.is_normal() && interval.step > 0.0)
    {
        return Err("a medium has no finite index at the grid's wavelength".to_owned());
    }
    within_cell_limit(
        intervals
            .iter()
            .map(|interval| interval.length() / interval.step)
            .sum(),
    )?;
    let wraps = model.is_periodic(axis) && !model.is_symmetric(axis);
    let steps = grading::steps(&intervals, grading.max_ratio, wraps);
    let finest = steps.iter().copied().fold(f64::INFINITY, f64::min);
    if finest < MIN_STEP_UM {
        return Err(format!(
            "would have cells of {} µm, below the limit of 1e-6; give lengths in µm and frequencies in Hz",
            rounded(finest)
        ));
    }
    let mut lines = accumulate(first.start, &steps);
    lines.pop();
    lines.push(last.end);
    Ok(lines)
}

fn within_cell_limit(cells: f64) -> Result<f64, String> {
    if cells <= MAX_CELLS_PER_AXIS {
        return Ok(cells);
    }
    Err(format!(
        "would have {} cells along this axis, over the limit of 5e6; give lengths in µm and frequencies in Hz, or coarsen the grid",
        rounded(cells)
    ))
}

/// The grid lines of cells with the given sizes, beginning at `start`.
pub(crate) fn accumulate(start: f64, steps: &[f64]) -> Vec<f64> {
    let mut position = start;
    let later = steps.iter().map(|step| {
        position += step;
        position
    });
    [start].into_iter().chain(later).collect()
}

/// Trims or extends user-defined grid lines to the domain.
fn fitted(mut lines: Vec<f64>, center: f64, size: f64) -> Result<Vec<f64>, String> {
    // The official client widens the domain by one step of single precision.
    let low = f64::from(((center - size / 2.0) as f32).next_down());
    let high = f64::from(((center + size / 2.0) as f32).next_up());
    let too_few_lines = || "has fewer than two grid lines inside the domain".to_owned();
    if size == 0.0 {
        let cell = lines
            .array_windows()
            .rfind(|&&[start, end]| start <= high && low <= end);
        return cell.map(Vec::from).ok_or_else(too_few_lines);
    }
    lines.retain(|line| (low..=high).contains(line));
    let ([first, second, ..], [.., before, last]) = (&lines[..], &lines[..]) else {
        return Err(too_few_lines());
    };
    let below = within_cell_limit((first - low) / (second - first))?;
    let above = within_cell_limit((high - last) / (last - before))?;
    Ok(extended(&lines, below as usize, above as usize))
}

/// Extends the lines by repeating the outermost cells `below` and `above` times.
fn extended(lines: &[f64], below: usize, above: usize) -> Vec<f64> {
    let (&[first, second, ..], &[.., before, last]) = (lines, lines) else {
        return lines.to_vec();
    };
    let below = (1..=below)
        .rev()
        .map(|n| first - n as f64 * (second - first));
    let above = (1..=above).map(|n| last + n as f64 * (last - before));
    below.chain(lines.iter().copied()).chain(above).collect()
}

/// Shifts the lines so that the nearest is at the centre, and mirrors the upper half.
fn mirrored(lines: &[f64], center: f64) -> Vec<f64> {
    let distance = |index: &usize| (lines[*index] - center).abs();
    let nearest = (0..lines.len()).min_by(|a, b| distance(a).total_cmp(&distance(b)));
    let upper = &lines[nearest.unwrap_or(0)..];
    let offsets = upper.iter().map(|line| line - upper[0]);
    let below = offsets.clone().skip(1).rev().map(|offset| center - offset);
    below.chain(offsets.map(|offset| center + offset)).collect()
}
