//! Spectra, time signals, profiles and fields as pictures, drawn from the solver's own file.

use anyhow::{Context, Result, ensure};
use num_complex::Complex64;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use simgate_jail::JailedPath;
use simgate_report::{Chart, HeatMap, Picture, Series};
use simgate_verifier::Verdict;

use super::artifact::Artifact;
use super::axis::{Axis, Dimension, Point, SPEED_OF_LIGHT, check_wavelength, middle, nearest};
use super::file::{MonitorData, ResultFile};
use super::metadata::{notice, require};
use super::observable::{Label, Observable, positions};

/// More than a picture has pixels.
const MAX_MAP_POINTS: usize = 700;
const MAX_LINE_POINTS: usize = 20_000;
/// The most values that are read to find the strongest lines.
const MAX_VALUES: usize = 1_000_000;
const MAX_LINES: usize = 8;
/// Fewer points than this are marked, so that a line between them is not taken for data.
const FEW_POINTS: usize = 30;
const MAX_OVERVIEW_PICTURES: usize = 4;
const MAX_OVERVIEW_VALUES: usize = 250_000;
/// The official client's name for a monitor that no user made.
const MODE_SOLVER: &str = "<<<MODE_SOLVER_MONITOR>>>";
const INTENSITY: &str = "E_squared";

/// What to draw. Whatever is `None` gets a default, which the picture's details name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct View {
    pub monitor: Option<String>,
    pub quantity: Option<String>,
    pub part: Option<Part>,
    pub wavelength_um: Option<f64>,
    pub time_s: Option<f64>,
    pub mode_index: Option<u32>,
    /// The normal of the cut through a volume, from 0 for x to 2 for z.
    pub axis: Option<usize>,
    pub position_um: Option<f64>,
}

/// How a complex value becomes a real one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Magnitude,
    Real,
    Imaginary,
    Phase,
}

/// A picture of a result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plot {
    pub png: Vec<u8>,
    /// A JSON object that says what is drawn, and under which verdict.
    pub details: Value,
}

impl Artifact {
    /// `workspace` holds the solver's file, unless the artifact was downloaded.
    pub fn picture(&self, workspace: &JailedPath, view: &View) -> Result<Plot> {
        let file = self.source(workspace)?;
        if let Some(name) = &view.monitor {
            require(
                "monitor",
                name,
                file.monitors.iter().map(|monitor| monitor.name.as_str()),
            )?;
        }
        let is_named = |monitor: &&MonitorData| {
            view.monitor
                .as_ref()
                .is_none_or(|name| *name == monitor.name)
        };
        let offered: Vec<(&str, Observable)> = file
            .monitors
            .iter()
            .filter(is_named)
            .flat_map(drawable)
            .collect();
        if let Some(name) = &view.quantity {
            require(
                "quantity",
                name,
                offered.iter().map(|(_, one)| one.name.as_str()),
            )?;
        }
        let (monitor, observable) = offered
            .iter()
            .find(|(_, one)| view.quantity.as_ref().is_none_or(|name| *name == one.name))
            .context(
                "there is no data to draw; `read_normalized_artifact` says what was left out",
            )?;

        let slice = Slice::of(observable, view)?;
        let verdict = self.record.verdict;
        // A picture gets passed on without the reply that came with it.
        let standing = if verdict == Verdict::Fail {
            "FAILED RUN"
        } else {
            "PROVISIONAL"
        };
        let title = format!("{standing}, {}", slice.title(monitor));
        let others = offered
            .iter()
            .filter(|(name, _)| name == monitor)
            .map(|(_, one)| &one.name);
        Ok(Plot {
            png: slice.draw(&title)?,
            details: json!({
                "artifact_id": self.id(),
                "verdict": verdict,
                "checks": self.alarms(),
                "notice": notice(verdict),
                "monitor": monitor,
                "shows": slice.value_label(),
                "at": slice.fixed.join(", "),
                "thinned": slice.is_thinned(),
                "lines_left_out": slice.line_count().saturating_sub(MAX_LINES),
                "quantities": others.collect::<Vec<_>>(),
            }),
        })
    }
}

/// The main quantity of the first monitors, for an artifact's page. `show` draws larger arrays.
pub(super) fn overview(file: &ResultFile) -> Vec<Picture> {
    let main = file
        .monitors
        .iter()
        .filter_map(|monitor| drawable(monitor).into_iter().next());
    let picture = |(monitor, observable): (&str, Observable)| {
        let slice = Slice::of(&observable, &View::default()).ok()?;
        let png = slice.draw(&slice.title(monitor)).ok()?;
        Some(Picture::embedded(
            format!("{monitor}: {}", observable.name),
            &png,
        ))
    };
    main.filter(|(_, observable)| observable.len() <= MAX_OVERVIEW_VALUES)
        .take(MAX_OVERVIEW_PICTURES)
        .filter_map(picture)
        .collect()
}

/// A monitor's quantities, with |E|² before the components where they share their points.
fn drawable(monitor: &MonitorData) -> Vec<(&str, Observable)> {
    let mut all = monitor.observables.clone();
    if let [Some(x), Some(y), Some(z)] = ["Ex", "Ey", "Ez"].map(|name| monitor.observable(name)) {
        let label = Label::derived("V^2/um^2", "|E|^2");
        let squared = Observable::combine(INTENSITY, label, [x, y, z], |_, field| {
            field.iter().map(Complex64::norm_sqr).sum()
        });
        let first_stored = all
            .iter()
            .take_while(|one| one.label.meaning.is_some())
            .count();
        all.splice(first_stored..first_stored, squared);
    }
    all.into_iter()
        .filter(|one| one.len() > 0)
        .map(|one| (monitor.name.as_str(), one))
        .collect()
}

/// The points of a quantity that one picture shows.
struct Slice<'a> {
    observable: &'a Observable,
    part: Part,
    /// For each axis, in ascending order.
    chosen: Vec<Vec<Point>>,
    /// The axes along which it is drawn: one for lines, two for a map.
    along: Vec<usize>,
    /// The coordinates that were picked among several.
    fixed: Vec<String>,
}

impl<'a> Slice<'a> {
    fn title(&self, monitor: &str) -> String {
        let colon = if self.fixed.is_empty() { "" } else { ": " };
        let monitor = monitor.replace(MODE_SOLVER, "Mode solver");
        format!("{monitor:.30}{colon}{}", self.fixed.join(", "))
    }

    fn of(observable: &'a Observable, view: &View) -> Result<Self> {
        let axes = &observable.axes;
        let (along, cut) = directions(axes, view)?;
        let is_map = along.len() == 2;
        let (mut chosen, mut fixed) = (Vec::new(), Vec::new());
        for (index, axis) in axes.iter().enumerate() {
            // A spectrum has a line for each mode or order, and a far field one for each angle of its cuts.
            let has_lines = !is_map
                && match axis.dimension {
                    Dimension::Mode => view.mode_index.is_none() && !observable.is_field(),
                    dimension => dimension.is_discrete() || dimension == Dimension::Phi,
                };
            let mut points = if along.contains(&index) {
                axis.thinned(if is_map {
                    MAX_MAP_POINTS
                } else {
                    MAX_LINE_POINTS
                })
            } else if has_lines {
                axis.points().collect()
            } else {
                let position = view.position_um.filter(|_| cut == Some(index));
                let point = pick(observable, index, view, position)?;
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
        let is_signed = !observable.is_complex
            || observable.name.starts_with("eps_")
            || observable.name == "n_complex";
        let part = view.part.unwrap_or(if is_signed {
            Part::Real
        } else {
            Part::Magnitude
        });
        Ok(Self {
            observable,
            part,
            chosen,
            along,
            fixed,
        })
    }

    fn draw(&self, title: &str) -> Result<Vec<u8>> {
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
                .map(|point| displayed(dimension, point.coordinate).1);
            (displayed(dimension, 1.0).0, points.collect::<Vec<_>>())
        };
        let (x_label, x) = scaled(self.along[0]);
        if let [first, second] = self.along[..] {
            let (y_label, y) = scaled(second);
            let map =
                HeatMap::new(title, x_label, y_label, &self.value_label()).samples(&x, &y, &values);
            let is_angular = self.observable.axes[first].dimension == Dimension::Theta;
            return if is_angular { map } else { map.to_scale() }.png();
        }
        let series = if x.len() < FEW_POINTS {
            Series::line_with_points
        } else {
            Series::line
        };
        let chart = Chart::new(title, x_label, &self.value_label());
        let lines = self.lines(&x, &values).into_iter();
        lines
            .fold(chart, |chart, (label, points)| {
                chart.series(series(&label, points))
            })
            .png()
    }

    /// The strongest lines, in their own order.
    fn lines(&self, x: &[f64], values: &[f64]) -> Vec<(String, Vec<(f64, f64)>)> {
        let along = self.along[0];
        let step: usize = self.chosen[along + 1..].iter().map(Vec::len).product();
        let line = |first: usize| values[first..].iter().step_by(step).take(x.len()).copied();
        let strength = |&first: &usize| line(first).map(f64::abs).fold(0.0, f64::max);
        let mut firsts: Vec<usize> = (0..values.len())
            .filter(|index| (index / step).is_multiple_of(x.len()))
            .collect();
        firsts.sort_by_cached_key(|first| std::cmp::Reverse(strength(first).to_bits()));
        firsts.truncate(MAX_LINES);
        firsts.sort_unstable();
        let label = |first: usize| {
            let places = self
                .observable
                .axes
                .iter()
                .zip(&self.chosen)
                .zip(positions(&self.chosen, first))
                .enumerate();
            let varied =
                places.filter(|(index, ((_, points), _))| *index != along && points.len() > 1);
            let names: Vec<_> = varied
                .map(|(_, ((axis, points), at))| axis.dimension.describe(points[at].coordinate))
                .collect();
            names.join(", ")
        };
        firsts
            .into_iter()
            .map(|first| (label(first), x.iter().copied().zip(line(first)).collect()))
            .collect()
    }

    fn line_count(&self) -> usize {
        let others = self
            .chosen
            .iter()
            .enumerate()
            .filter(|(index, _)| !self.along.contains(index));
        others.map(|(_, points)| points.len()).product()
    }

    fn is_thinned(&self) -> bool {
        self.along
            .iter()
            .any(|&index| self.chosen[index].len() < self.observable.axes[index].len())
    }

    fn value_label(&self) -> String {
        let name = &match self.observable.name.as_str() {
            symbol
                if symbol == INTENSITY
                    || symbol.starts_with("n_")
                    || symbol.starts_with("eps_") =>
            {
                symbol.to_owned()
            }
            words => words.replace('_', " "),
        };
        let unit = self
            .observable
            .label
            .unit
            .replace("um", "µm")
            .replace("^2", "²");
        let (name, unit) = match self.part {
            Part::Real if name == INTENSITY => ("|E|²".to_owned(), unit),
            Part::Real if !self.observable.is_complex => (name.clone(), unit),
            Part::Real => (format!("Re {name}"), unit),
            Part::Imaginary => (format!("Im {name}"), unit),
            Part::Magnitude => (format!("|{name}|"), unit),
            Part::Phase => (format!("phase of {name}"), "°".to_owned()),
        };
        if unit.is_empty() {
            name
        } else {
            format!("{name} ({unit})")
        }
    }
}

/// The axes to draw along, and the one that a cut crosses.
fn directions(axes: &[Axis], view: &View) -> Result<(Vec<usize>, Option<usize>)> {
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
        None => along
            .iter()
            .rev()
            .copied()
            .min_by_key(|&index| axes[index].len())
            .filter(|_| along.len() == 3),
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
    Ok((along, cut))
}

/// The one point of an axis that the picture is taken at.
fn pick(
    observable: &Observable,
    index: usize,
    view: &View,
    position_um: Option<f64>,
) -> Result<Point> {
    let axis = &observable.axes[index];
    let wanted = match axis.dimension {
        Dimension::Frequency => {
            view.wavelength_um
                .map(|wavelength| check_wavelength(wavelength, axis.stored.iter().copied()))
                .transpose()?;
            view.wavelength_um
                .map(|wavelength| SPEED_OF_LIGHT / wavelength)
        }
        Dimension::Time if view.time_s.is_none() => {
            observable.extremes()?.peak.map(|(_, place)| place[index])
        }
        Dimension::Time => within(axis, "time_s", view.time_s)?,
        Dimension::Mode => {
            within(axis, "mode_index", view.mode_index.map(f64::from))?.or(Some(0.0))
        }
        _ => within(axis, "position_um", position_um)?,
    };
    let point = match wanted {
        Some(coordinate) => nearest(axis.points(), coordinate),
        None => middle(&axis.points().collect::<Vec<_>>()),
    };
    point.context("this quantity has no values")
}

fn within(axis: &Axis, argument: &str, coordinate: Option<f64>) -> Result<Option<f64>> {
    let [first, last] = [0, axis.len() - 1].map(|end| axis.point(end).coordinate);
    if let Some(coordinate) = coordinate {
        ensure!(
            (first.min(last)..=first.max(last)).contains(&coordinate),
            "`{argument}` is outside the recorded {first:?} to {last:?}: {coordinate:?}"
        );
    }
    Ok(coordinate)
}

/// An axis's label, and a coordinate in the label's unit.
fn displayed(dimension: Dimension, coordinate: f64) -> (&'static str, f64) {
    match dimension {
        Dimension::Frequency => ("Wavelength (µm)", SPEED_OF_LIGHT / coordinate),
        Dimension::Time => ("Time (ps)", coordinate * 1e12),
        Dimension::X => ("x (µm)", coordinate),
        Dimension::Y => ("y (µm)", coordinate),
        Dimension::Z => ("z (µm)", coordinate),
        Dimension::Theta => ("θ (°)", coordinate.to_degrees()),
        Dimension::Phi => ("φ (°)", coordinate.to_degrees()),
        other => (other.column(), coordinate),
    }
}

impl Part {
    fn of(self, value: Complex64) -> f64 {
        match self {
            Self::Magnitude => value.norm(),
            Self::Real => value.re,
            Self::Imaginary => value.im,
            Self::Phase => value.arg().to_degrees(),
        }
    }
}
