//! The main spectrum of each monitor of each task, as tables.

use anyhow::Result;
use simgate_report::spreadsheet_text;
use simgate_verifier::Quantity;

use super::{Member, Outcome, matrix};
use crate::artifacts::artifact::Artifact;
use crate::dataset::{Dimension, Observable, Point, nearest};
use crate::model::LIGHT_UM_PER_S;
use crate::quantities;

/// The name of |S|² between two ports.
const S_POWER: &str = "s_power";

pub(super) struct Table<'a> {
    pub(super) parameters: &'a [String],
    pub(super) curves: Vec<Curve<'a>>,
}

pub(super) struct Curve<'a> {
    pub(super) member: &'a Member<'a>,
    pub(super) monitor: String,
    pub(super) quantity: String,
    pub(super) unit: String,
    /// Wavelengths in µm and values, by ascending wavelength.
    pub(super) points: Vec<(f64, f64)>,
}

impl<'a> Table<'a> {
    pub(super) fn of(parameters: &'a [String], outcomes: &[Outcome<'a>]) -> Result<Self> {
        let mut curves = Vec::new();
        for (member, artifact) in outcomes {
            if let Some(artifact) = artifact {
                curves.extend(curves_of(member, artifact)?);
            }
        }
        for curve in &mut curves {
            curve.points.retain(|(_, value)| value.is_finite());
            curve
                .points
                .sort_by(|left, right| left.0.total_cmp(&right.0));
        }
        curves.retain(|curve| !curve.points.is_empty());
        Ok(Self { parameters, curves })
    }

    /// One row for each wavelength of each curve.
    pub(super) fn whole(&self) -> Result<Vec<u8>> {
        self.csv(
            self.curves
                .iter()
                .flat_map(|curve| curve.points.iter().map(move |&point| (curve, point))),
        )
    }

    /// One row for each curve at its middle wavelength, and the quantities that cite them in `file`.
    pub(super) fn at_middle(&self, file: &str) -> Result<(Vec<u8>, Vec<Quantity>)> {
        let quantity = |(row, curve): (usize, &Curve<'_>)| {
            let (wavelength_um, value) = curve.middle();
            let name = format!(
                "{}: {} at {}, wavelength {wavelength_um} µm",
                curve.monitor,
                curve.quantity,
                curve.member.label.replace(':', " ")
            );
            Quantity::number(name, value, &curve.unit).found_in(file, format!("value, row {row}"))
        };
        let text = self.csv(self.curves.iter().map(|curve| (curve, curve.middle())))?;
        Ok((text, self.curves.iter().enumerate().map(quantity).collect()))
    }

    fn csv<'c>(&self, rows: impl Iterator<Item = (&'c Curve<'c>, (f64, f64))>) -> Result<Vec<u8>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let is_driven = self.curves.iter().any(|it| it.member.drive.is_some());
        // The parameters and the driven port tell the tasks apart, or else their files do.
        let last = if is_driven {
            Some("from")
        } else {
            self.parameters.is_empty().then_some("task")
        };
        let leading = self
            .parameters
            .iter()
            .map(|it| spreadsheet_text(it))
            .chain(last.map(str::to_owned));
        writer.write_record(
            leading.chain(
                ["monitor", "quantity", "unit", "wavelength_um", "value"].map(str::to_owned),
            ),
        )?;
        for (curve, (wavelength_um, value)) in rows {
            let member = curve.member;
            let name = member
                .drive
                .map_or(member.label, |it| &it.ports[it.driven].name);
            let leading = member
                .values
                .iter()
                .map(f64::to_string)
                .chain(last.map(|_| spreadsheet_text(name)));
            writer.write_record(leading.chain([
                spreadsheet_text(&curve.monitor),
                curve.quantity.clone(),
                curve.unit.clone(),
                wavelength_um.to_string(),
                format!("{value:?}"),
            ]))?;
        }
        Ok(writer.into_inner()?)
    }
}

impl Curve<'_> {
    pub(super) fn middle(&self) -> (f64, f64) {
        let centre = self.points[0]
            .0
            .midpoint(self.points[self.points.len() - 1].0);
        let nearer = |best: (f64, f64), it: &(f64, f64)| {
            if (it.0 - centre).abs() < (best.0 - centre).abs() {
                *it
            } else {
                best
            }
        };
        self.points.iter().fold(self.points[0], nearer)
    }
}

fn curves_of<'a>(member: &'a Member<'a>, artifact: &Artifact) -> Result<Vec<Curve<'a>>> {
    // Six digits are finer than any run, and keep the tables short.
    let short = |value: f64| format!("{value:.5e}").parse().unwrap_or(value);
    let curve =
        |monitor: &str, quantity: &str, unit: &str, frequencies_hz: &[f64], values: Vec<f64>| {
            Curve {
                member,
                monitor: monitor.to_owned(),
                quantity: quantity.to_owned(),
                unit: unit.to_owned(),
                points: frequencies_hz
                    .iter()
                    .map(|hz| (LIGHT_UM_PER_S / hz * 1e7).round() / 1e7)
                    .zip(values.into_iter().map(short))
                    .collect(),
            }
        };
    if let Some(drive) = member.drive {
        let Ok(column) = matrix::Column::of(drive, artifact)? else {
            return Ok(Vec::new());
        };
        let ports = drive.ports.iter().zip(&column.entries);
        return Ok(ports
            .map(|(port, entries)| {
                curve(
                    &port.name,
                    S_POWER,
                    "",
                    &column.frequencies_hz,
                    entries.iter().map(|it| it.norm_sqr()).collect(),
                )
            })
            .collect());
    }
    let mut curves = Vec::new();
    for monitor in &artifact.metadata.monitors {
        let Some(main) = monitor
            .quantities
            .iter()
            .find(|it| quantities::definition(&it.name).is_main)
        else {
            continue;
        };
        let array = artifact
            .tabulated(&[(&monitor.name, &main.name)])?
            .pop()
            .flatten();
        if let Some((place, frequencies_hz, values)) = array
            .map(|it| strongest_spectrum(&it))
            .transpose()?
            .flatten()
        {
            curves.push(curve(
                &monitor.name,
                &format!("{}{place}", main.name),
                &main.unit,
                &frequencies_hz,
                values,
            ));
        }
    }
    Ok(curves)
}

/// A direction in words, the positions along the spectrum, and the values there.
type Spectrum = (String, Vec<f64>, Vec<f64>);

/// The spectrum of mode 0 and of order 0, in the direction in which it is stronger.
/// An array over space has none.
fn strongest_spectrum(array: &Observable) -> Result<Option<Spectrum>> {
    let Some(frequencies) = array
        .axis(Dimension::Frequency)
        .filter(|_| !array.is_field())
    else {
        return Ok(None);
    };
    let directions: Vec<Option<Point>> = array
        .axis(Dimension::Direction)
        .map_or(vec![None], |it| it.points().map(Some).collect());
    let mut spectra = Vec::new();
    for direction in directions {
        let chosen = array.axes.iter().map(|axis| match axis.dimension {
            Dimension::Frequency => axis.points().collect(),
            Dimension::Direction => Vec::from_iter(direction),
            _ => Vec::from_iter(nearest(axis.points(), 0.0)),
        });
        let values: Vec<f64> = array
            .sample(&Vec::from_iter(chosen))?
            .iter()
            .map(|it| it.re)
            .collect();
        let place = direction.map_or(String::new(), |it| {
            format!(
                " ({})",
                Dimension::Direction.format_coordinate(it.coordinate)
            )
        });
        spectra.push((place, frequencies.stored.clone(), values));
    }
    let total = |(_, _, values): &(String, Vec<f64>, Vec<f64>)| values.iter().sum::<f64>();
    Ok(spectra
        .into_iter()
        .max_by(|left, right| total(left).total_cmp(&total(right))))
}
