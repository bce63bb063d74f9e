//! Chooses the points of a quantity that one picture shows, and draws them.

use anyhow::{Context, Result, ensure};
use simgate_report::{Chart, HeatMap, Series};

use super::view::{Part, View, with_unit};
use crate::artifacts::subject::MODE_SOLVER_MONITOR;
use crate::dataset::{
    Axis, Dimension, Observable, PS_PER_S, Point, StoredArray, check_wavelength, middle, nearest,
};
use crate::model::LIGHT_UM_PER_S;

/// The limit on points along a side of a heat map, which is more than the side has pixels.
const MAX_MAP_POINTS: usize = 700;
const MAX_LINE_POINTS: usize = 20_000;
/// The maximum number of values that are read to find the strongest lines.
const MAX_VALUES: usize = 1_000_000;
const MAX_LINES: usize = 8;
/// A line with fewer points than this gets markers, so that its segments are not taken for data.
const MIN_POINTS_WITHOUT_MARKERS: usize = 30;
pub(in crate::artifacts) const INTENSITY: &str = "E_squared";

/// The points of a quantity that one picture shows.
pub(super) struct Slice<'a> {
    observable: &'a Observable,
    part: Part,
    /// The points that are shown on each axis, in ascending order.
    chosen: Vec<Vec<Point>>,
    /// The indices of the axes that are plotted: one for lines, two for a heat map.
    along: Vec<usize>,
    /// The coordinates at which the slice is taken, as text for the title.
    fixed: Vec<String>,
}

impl<'a> Slice<'a> {
    fn title(&self, mark: &str, monitor: &str) -> String {
        let colon = if self.fixed.is_empty() { "" } else { ": " };
        let monitor = monitor.replace(MODE_SOLVER_MONITOR, "Mode solver");
        format!("{mark}, {monitor:.30}{colon}{}", self.fixed_coordinates())
    }

    pub(super) fn fixed_coordinates(&self) -> String {
        self.fixed.join(", ")
    }

    pub(super) fn of(observable: &'a Observable, view: &View) -> Result<Self> {
        let axes = &observable.axes;
        let DrawingAxes { along, cut } = drawing_axes(axes, view)?;
        let is_map = along.len() == 2;
        let max_points = if is_map {
            MAX_MAP_POINTS
        } else {
            MAX_LINE_POINTS
        };
        let mut chosen = Vec::new();
        let mut fixed = Vec::new();
        for (index, axis) in axes.iter().enumerate() {
            // A spectrum has a line for each mode or order, and a far field a line for each φ.
            let has_lines = !is_map
                && match axis.dimension {
                    Dimension::Mode => view.mode_index.is_none() && !observable.is_field(),
                    dimension => dimension.is_discrete() || dimension == Dimension::Phi,
                };
            let mut points = if along.contains(&index) {
                axis.thinned(max_points)
            } else if has_lines {
                axis.points().collect()
            } else {
                let position = view.position_um.filter(|_| cut == Some(index));
                let point = fixed_point(observable, index, view, position)?;
                if axis.len() > 1 || axis.dimension == Dimension::Frequency {
                    fixed.push(axis.dimension.describe(point.coordinate));
                }
                vec![point]
            };
            points.sort_by(|left, right| left.coordinate.total_cmp(&right.coordinate));
            points.dedup_by_key(|point| point.coordinate);
            chosen.push(points);
        }
        ensure!(
            chosen.iter().map(Vec::len).fold(1, usize::saturating_mul) <= MAX_VALUES,
            "`{}` has too many lines to draw; give a `mode_index`, or draw its total",
            observable.name
        );
        Ok(Self {
            observable,
            part: view.part.unwrap_or_else(|| default_part(observable)),
            chosen,
            along,
            fixed,
        })
    }

    /// Gives a PNG whose title starts with `mark`.
    pub(super) fn draw(&self, mark: &str, monitor: &str) -> Result<Vec<u8>> {
        let title = &self.title(mark, monitor);
        let values: Vec<f64> = self
            .observable
            .sample(&self.chosen)?
            .into_iter()
            .map(|value| self.part.of(value))
            .collect();
        let scaled = |index: usize| {
            let dimension = self.observable.axes[index].dimension;
            let points = self.chosen[index]
                .iter()
                .map(|point| in_display_unit(dimension, point.coordinate));
            (axis_label(dimension), points.collect::<Vec<_>>())
        };
        let (x_label, x) = scaled(self.along[0]);
        if let [first, second] = self.along[..] {
            let (y_label, y) = scaled(second);
            let map =
                HeatMap::new(title, x_label, y_label, &self.value_label()).samples(&x, &y, &values);
            let is_angular = self.observable.axes[first].dimension == Dimension::Theta;
            return if is_angular { map } else { map.to_scale() }.png();
        }
        let series = if x.len() < MIN_POINTS_WITHOUT_MARKERS {
            Series::line_with_points
        } else {
            Series::line
        };
        let mut chart = Chart::new(title, x_label, &self.value_label());
        for (label, points) in self.lines(&x, &values) {
            chart = chart.series(series(&label, points));
        }
        chart.png()
    }

    /// The label and the points of the lines with the highest peaks, in the array's order.
    fn lines(&self, x: &[f64], values: &[f64]) -> Vec<(String, Vec<(f64, f64)>)> {
        let along = self.along[0];
        // `values` is row-major, so a line is named by its first index and advances by `stride`.
        let stride: usize = self.chosen[along + 1..].iter().map(Vec::len).product();
        let line = |first: usize| {
            values[first..]
                .iter()
                .step_by(stride)
                .take(x.len())
                .copied()
        };
        let peak = |&first: &usize| line(first).map(f64::abs).fold(0.0, f64::max);
        let mut line_starts: Vec<usize> = (0..values.len())
            .filter(|index| (index / stride).is_multiple_of(x.len()))
            .collect();
        // A non-negative float sorts in the same order as its bits, which unlike it are `Ord`.
        line_starts.sort_by_cached_key(|first| std::cmp::Reverse(peak(first).to_bits()));
        line_starts.truncate(MAX_LINES);
        line_starts.sort_unstable();
        let label = |first: usize| {
            let place = self.observable.place_of(&self.chosen, first).into_iter();
            let varies = |index: usize| index != along && self.chosen[index].len() > 1;
            let names: Vec<_> = place
                .enumerate()
                .filter(|(index, _)| varies(*index))
                .map(|(_, (dimension, coordinate))| dimension.describe(coordinate))
                .collect();
            names.join(", ")
        };
        line_starts
            .into_iter()
            .map(|first| (label(first), x.iter().copied().zip(line(first)).collect()))
            .collect()
    }

    pub(super) fn lines_left_out(&self) -> usize {
        let others = self
            .chosen
            .iter()
            .enumerate()
            .filter(|(index, _)| !self.along.contains(index));
        let lines: usize = others.map(|(_, points)| points.len()).product();
        lines.saturating_sub(MAX_LINES)
    }

    pub(super) fn is_thinned(&self) -> bool {
        self.along
            .iter()
            .any(|&index| self.chosen[index].len() < self.observable.axes[index].len())
    }

    pub(super) fn value_label(&self) -> String {
        let name = self.observable.name.as_str();
        // An underscore marks a subscript in a symbol, and a space in any other name.
        let is_symbol = name == INTENSITY || name.starts_with("n_") || name.starts_with("eps_");
        let name = if is_symbol {
            name.to_owned()
        } else {
            name.replace('_', " ")
        };
        let unit = self.observable.label.unit;
        match self.part {
            Part::Real if name == INTENSITY => with_unit("|E|²", unit),
            Part::Real if !self.observable.is_complex => with_unit(&name, unit),
            part => part.label(&name, unit),
        }
    }
}

fn default_part(observable: &Observable) -> Part {
    let array = observable.name.parse::<StoredArray>();
    if !observable.is_complex || array.is_ok_and(StoredArray::is_read_by_real_part) {
        Part::Real
    } else {
        Part::Magnitude
    }
}

/// The roles of a quantity's axes in a picture, as indices into its axes.
struct DrawingAxes {
    /// The axes that are plotted.
    along: Vec<usize>,
    /// The axis that is normal to the cut, if there is a cut.
    cut: Option<usize>,
}

fn drawing_axes(axes: &[Axis], view: &View) -> Result<DrawingAxes> {
    let place = |dimension| axes.iter().position(|axis| axis.dimension == dimension);
    let mut along: Vec<usize> = (0..axes.len())
        .filter(|&index| axes[index].dimension.is_spatial() && axes[index].len() > 1)
        .collect();
    let cut = match view.axis {
        Some(axis) => Some(
            Dimension::SPACE
                .get(axis)
                .and_then(|&dimension| place(dimension))
                .context("this quantity has no position to cut at; leave `axis` out")?,
        ),
        // A volume is cut across its shortest axis, and across the last of equally short ones.
        None if along.len() == Dimension::SPACE.len() => along
            .iter()
            .rev()
            .copied()
            .min_by_key(|&index| axes[index].len()),
        None => None,
    };
    ensure!(
        view.position_um.is_none() || cut.is_some(),
        "`position_um` needs the `axis` along which it is measured"
    );
    along.retain(|&index| Some(index) != cut);
    if let [theta, phi] = along[..]
        && axes[phi].dimension == Dimension::Phi
        && axes[phi].len() <= MAX_LINES
    {
        along = vec![theta];
    }
    if along.is_empty() {
        along.push(
            place(Dimension::Frequency)
                .or(place(Dimension::Time))
                .context("this quantity has no axis to draw along")?,
        );
    }
    Ok(DrawingAxes { along, cut })
}

/// The point at which the picture is taken on the axis with this `index`.
fn fixed_point(
    observable: &Observable,
    index: usize,
    view: &View,
    position_um: Option<f64>,
) -> Result<Point> {
    let axis = &observable.axes[index];
    let wanted = match axis.dimension {
        Dimension::Frequency => {
            if let Some(wavelength_um) = view.wavelength_um {
                check_wavelength(wavelength_um, axis.stored.iter().copied())?;
            }
            view.wavelength_um
                .map(|wavelength| LIGHT_UM_PER_S / wavelength)
        }
        Dimension::Time if view.time_s.is_none() => observable
            .extremes()?
            .peak
            .map(|peak| peak.coordinates[index]),
        Dimension::Time => require_in_range(axis, "time_s", view.time_s)?,
        Dimension::Mode => {
            require_in_range(axis, "mode_index", view.mode_index.map(f64::from))?.or(Some(0.0))
        }
        _ => require_in_range(axis, "position_um", position_um)?,
    };
    let point = match wanted {
        Some(coordinate) => nearest(axis.points(), coordinate),
        None => middle(&axis.points().collect::<Vec<_>>()),
    };
    point.context("this quantity has no values")
}

/// Returns `coordinate`, or an error that names `argument` if it is outside the axis.
fn require_in_range(axis: &Axis, argument: &str, coordinate: Option<f64>) -> Result<Option<f64>> {
    if let (Some(coordinate), Some([first, last])) = (coordinate, axis.ends()) {
        ensure!(
            (first.min(last)..=first.max(last)).contains(&coordinate),
            "`{argument}` is outside the recorded {first:?} to {last:?}: {coordinate:?}"
        );
    }
    Ok(coordinate)
}

fn axis_label(dimension: Dimension) -> &'static str {
    match dimension {
        Dimension::Frequency => "Wavelength (µm)",
        Dimension::Time => "Time (ps)",
        Dimension::X => "x (µm)",
        Dimension::Y => "y (µm)",
        Dimension::Z => "z (µm)",
        Dimension::Theta => "θ (°)",
        Dimension::Phi => "φ (°)",
        other => other.column(),
    }
}

/// Converts a coordinate to the unit of [`axis_label`].
fn in_display_unit(dimension: Dimension, coordinate: f64) -> f64 {
    match dimension {
        Dimension::Frequency => LIGHT_UM_PER_S / coordinate,
        Dimension::Time => coordinate * PS_PER_S,
        Dimension::Theta | Dimension::Phi => coordinate.to_degrees(),
        _ => coordinate,
    }
}
