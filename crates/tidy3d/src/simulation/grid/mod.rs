//! The grid and the time step that the official client would choose.

mod grading;
mod intervals;

use std::ops::Range;

use super::format::Node;
use super::model::{AXES, Bounds, LIGHT_UM_PER_S, Model};
use super::notes::{Notes, rounded};

/// Every boundary is held in memory. A cube of this side would be far beyond the service.
const MAX_CELLS_PER_AXIS: f64 = 5e6;
/// In µm. A finer automatic grid is taken for a mistake of units.
const MIN_STEP: f64 = 1e-6;

pub(crate) struct Grid {
    /// Cell boundaries in µm, with the absorbing layers and both halves of a symmetric axis.
    pub(crate) lines: [Vec<f64>; 3],
}

impl Grid {
    /// `None` after an error, or a note on why there is no grid.
    pub(crate) fn of(model: &Model, notes: &mut Notes) -> Option<Self> {
        let wavelength = wavelength(model, notes)?;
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

    pub(crate) fn min_step(&self, axis: usize) -> f64 {
        self.steps(axis, 0..self.shape()[axis])
            .fold(f64::INFINITY, f64::min)
    }

    /// In s: the Courant limit, lowered for conformal conductors and waves of fixed angle.
    pub(crate) fn time_step(&self, model: &Model) -> f64 {
        let axes = (0..3).filter(|&axis| self.shape()[axis] > 1);
        let fineness: f64 = axes.map(|axis| self.min_step(axis).powi(-2)).sum();
        let media = model.used_media();
        let index = media.iter().map(|medium| medium.front_index());
        let mut factor = model.node["courant"].number() * index.fold(1.0, f64::min);

        let has_pec = media.iter().any(|medium| medium.is_pec())
            || (model.sources.iter()).any(|source| !source.node["frame"].is_null())
            || !model.node["internal_absorbers"].items().is_empty();
        let has_metal = media.iter().any(|medium| {
            medium.node.kind() == "LossyMetalMedium" && !medium.node["penetrable"].is_true()
        });
        let subpixel = &model.node["subpixel"];
        let reduction = |present: bool, method: &str, default: f64| {
            let chosen = subpixel[method]["timestep_reduction"].optional();
            f64::from(present) * chosen.unwrap_or(default * f64::from(subpixel.is_true()))
        };
        factor *=
            1.0 - reduction(has_pec, "pec", 0.3).max(reduction(has_metal, "lossy_metal", 0.0));

        if let Some(wave) = model
            .sources
            .iter()
            .find(|source| source.is_fixed_angle_wave())
        {
            let squared = wave.tilt().cos().powi(2);
            factor *= 0.9 * squared * (3.0 / (2.0 + squared)).sqrt();
        }
        factor / (LIGHT_UM_PER_S * fineness.sqrt())
    }
}

/// The specification of one axis.
pub(crate) fn spec(model: &Model, axis: usize) -> &Node {
    &model.node["grid_spec"][["grid_x", "grid_y", "grid_z"][axis]]
}

/// The wavelength that automatic grids resolve; NaN if no axis needs one.
fn wavelength(model: &Model, notes: &mut Notes) -> Option<f64> {
    const PATH: &str = "grid_spec.wavelength";
    let given = &model.node["grid_spec"]["wavelength"];
    if !given.is_null() || (0..3).all(|axis| spec(model, axis).kind() != "AutoGrid") {
        return Some(given.number());
    }
    if model.sources.is_empty() {
        notes.error(
            PATH,
            "is needed by `AutoGrid` while there is no source; add a source",
        );
        return None;
    }
    let Some(pulses) = model.pulses() else {
        notes.unchecked(
            PATH,
            "the grid, the size limits and the review, until this is given",
        );
        return None;
    };
    let first = pulses[0].frequency;
    if pulses
        .iter()
        .any(|pulse| (pulse.frequency - first).abs() > 1e-5 * first)
    {
        notes.error(
            PATH,
            "is needed by `AutoGrid` when sources differ in `freq0`; give it in µm",
        );
        return None;
    }
    Some(LIGHT_UM_PER_S / first)
}

fn lines(model: &Model, axis: usize, wavelength: f64) -> Result<Vec<f64>, String> {
    let spec = spec(model, axis);
    let (center, size) = (model.center()[axis], model.size()[axis]);
    let mut lines = match spec.kind() {
        "UniformGrid" => {
            let cells = affordable((size / spec["dl"].number()).ceil().max(1.0))?;
            let step = if size > 0.0 {
                size / cells
            } else {
                spec["dl"].number()
            };
            let line = |index| center - size / 2.0 + index as f64 * step;
            (0..=cells as usize).map(line).collect()
        }
        "CustomGridBoundaries" => fitted(spec["coords"].numbers(), center, size)?,
        "CustomGrid" => {
            let steps = spec["dl"].numbers();
            let centered = center - steps.iter().sum::<f64>() / 2.0;
            let start = spec["custom_offset"].optional().unwrap_or(centered);
            fitted(accumulate(start, steps), center, size)?
        }
        _ => graded(model, axis, wavelength)?,
    };
    if model.symmetry[axis] != 0.0 {
        lines = mirrored(&lines, center);
    }
    let [below, above] = model.edges(axis).map(|edge| edge.layers());
    affordable(lines.len() as f64 + below as f64 + above as f64)?;
    let lines = extended(&lines, below, above);
    if lines.len() < 2 || !lines.iter().all(|line| line.is_finite()) {
        return Err("gives no cell of finite size along this axis".to_owned());
    }
    Ok(lines)
}

fn graded(model: &Model, axis: usize, wavelength: f64) -> Result<Vec<f64>, String> {
    let intervals = intervals::along(model, axis, wavelength);
    let (Some(first), Some(last)) = (intervals.first(), intervals.last()) else {
        return Ok(Vec::new());
    };
    if model.size()[axis] == 0.0 {
        return Ok([-0.5, 0.5]
            .map(|half| first.start + half * first.step)
            .to_vec());
    }
    if !intervals
        .iter()
        .all(|each| each.step.is_normal() && each.step > 0.0)
    {
        return Err("a medium has no finite index at the grid's wavelength".to_owned());
    }
    affordable(
        intervals
            .iter()
            .map(|each| (each.end - each.start) / each.step)
            .sum(),
    )?;
    let wraps = model.is_periodic(axis) && model.symmetry[axis] == 0.0;
    let steps = grading::steps(&intervals, spec(model, axis)["max_scale"].number(), wraps);
    let finest = steps.iter().copied().fold(f64::INFINITY, f64::min);
    if finest < MIN_STEP {
        return Err(format!(
            "would have cells of {} µm, below the limit of 1e-6; give lengths in µm and frequencies in Hz",
            rounded(finest)
        ));
    }
    let mut lines = accumulate(first.start, steps);
    lines.pop();
    lines.push(last.end);
    Ok(lines)
}

fn affordable(cells: f64) -> Result<f64, String> {
    if cells <= MAX_CELLS_PER_AXIS {
        return Ok(cells);
    }
    Err(format!(
        "would have {} cells along this axis, over the limit of 5e6; give lengths in µm and frequencies in Hz, or coarsen the grid",
        rounded(cells)
    ))
}

pub(crate) fn accumulate(start: f64, steps: Vec<f64>) -> Vec<f64> {
    let mut position = start;
    let later = steps.into_iter().map(|step| {
        position += step;
        position
    });
    [start].into_iter().chain(later).collect()
}

/// The caller's own lines, cut to the domain or continued to its sides.
fn fitted(mut lines: Vec<f64>, center: f64, size: f64) -> Result<Vec<f64>, String> {
    // The official client widens the domain by one step of single precision.
    let low = f64::from(((center - size / 2.0) as f32).next_down());
    let high = f64::from(((center + size / 2.0) as f32).next_up());
    let missed = || "has fewer than two grid lines inside the domain".to_owned();
    if size == 0.0 {
        let cell = lines
            .windows(2)
            .rfind(|cell| cell[0] <= high && low <= cell[1]);
        return cell.map(<[f64]>::to_vec).ok_or_else(missed);
    }
    lines.retain(|line| (low..=high).contains(line));
    let ([first, second, ..], [.., before, last]) = (&lines[..], &lines[..]) else {
        return Err(missed());
    };
    let below = affordable((first - low) / (second - first))?;
    let above = affordable((high - last) / (last - before))?;
    Ok(extended(&lines, below as usize, above as usize))
}

/// Repeats the outermost cells.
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

/// Moves the nearest line to the centre, and reflects what lies above it.
fn mirrored(lines: &[f64], center: f64) -> Vec<f64> {
    let distance = |index: &usize| (lines[*index] - center).abs();
    let nearest = (0..lines.len()).min_by(|a, b| distance(a).total_cmp(&distance(b)));
    let upper = &lines[nearest.unwrap_or(0)..];
    let reach = upper.iter().map(|line| line - upper[0]);
    let below = reach.clone().skip(1).rev().map(|reach| center - reach);
    below.chain(reach.map(|reach| center + reach)).collect()
}
