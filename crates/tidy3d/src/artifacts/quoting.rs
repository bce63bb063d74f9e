//! Turns rows of `observables.csv` into the named quantities that a record lists.

use csv::StringRecord;
use num_complex::Complex64;
use simgate_verifier::{Gate, Quantity};

use super::columns::{self, IMAGINARY_COLUMN, REAL_COLUMN, TABLE_FILE};
use super::metadata::{AxisEntry, QuantityEntry};
use crate::dataset::{DECIMALS, Dimension, MonitorData, Observable, Point, middle};
use crate::model::LIGHT_UM_PER_S;
use crate::quantities::{self, ModeCheck, RunCheck};

/// A value's coordinate on each axis.
pub(super) type Place = Vec<(Dimension, f64)>;

/// Names the values of one quantity of one monitor.
struct Namer<'a> {
    monitor: &'a str,
    quantity: &'a str,
    unit: &'a str,
    first_row: usize,
    wavelength_decimals: i32,
}

/// The name that all values of a monitor's quantity start with.
pub(super) fn series_name(monitor: &str, quantity: &str) -> String {
    format!("{monitor}: {quantity}")
}

/// True if `value` is one of the values of the series with this name.
pub(super) fn is_of_series(value: &Quantity, series: &str) -> bool {
    let rest = value.name.strip_prefix(series);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(" at "))
}

/// The values that one run's record lists, out of the `values` at the `chosen` points. The
/// leading mode comes first, in the direction in which it is stronger.
pub(super) fn of_run(
    monitor: &MonitorData,
    observable: &Observable,
    chosen: &[Vec<Point>],
    values: &[Complex64],
    first_row: usize,
) -> Vec<Quantity> {
    let definition = quantities::definition(&observable.name);
    if !definition.is_quoted_for(monitor) || observable.axis(Dimension::Time).is_some() {
        return Vec::new();
    }
    let mut axes = observable.axes.iter().zip(chosen);
    let frequencies = axes.find(|(axis, _)| axis.dimension == Dimension::Frequency);
    let centre = frequencies.and_then(|(_, points)| middle(points));
    let is_wanted = |&(dimension, coordinate): &(Dimension, f64)| match dimension {
        Dimension::Frequency => centre.is_some_and(|centre| centre.coordinate == coordinate),
        Dimension::Mode => monitor.modes.leading.contains(&(coordinate as u32)),
        _ => true,
    };
    let namer = Namer {
        monitor: &monitor.name,
        quantity: &observable.name,
        unit: observable.label.unit,
        first_row,
        wavelength_decimals: observable
            .axis(Dimension::Frequency)
            .map_or(DECIMALS, |axis| {
                wavelength_decimals(axis.ends(), axis.len())
            }),
    };
    let mut gate = definition.gate(Gate::of([RunCheck::Convergence]));
    if monitor.modes.is_checked {
        gate = gate.and(ModeCheck::ModeConfinement);
    }
    let ranked = |(index, value): (usize, &Complex64)| {
        let place = observable.place_of(chosen, index);
        let mode = place.iter().find(|(it, _)| *it == Dimension::Mode);
        let mut leading = monitor.modes.leading.iter();
        let rank = mode.and_then(|&(_, mode)| leading.position(|&it| it == mode as u32));
        let quantity = || namer.name(&place, value.re, index).resting_on(gate.clone());
        place
            .iter()
            .all(is_wanted)
            .then(|| (rank, value.re, quantity()))
    };
    let mut quoted: Vec<_> = values.iter().enumerate().filter_map(ranked).collect();
    quoted.sort_by(|left, right| left.0.cmp(&right.0).then(right.1.total_cmp(&left.1)));
    quoted.into_iter().map(|(.., quantity)| quantity).collect()
}

/// Joins the values of all monitors, so that a short reply has the first value of each. The
/// `input` monitor's follows the others', since it is the wave that enters.
pub(super) fn with_headlines_first(
    monitors: &[MonitorData],
    quoted: Vec<Vec<Quantity>>,
    input: Option<&str>,
) -> Vec<Quantity> {
    let mut ranked = Vec::new();
    for (monitor, values) in monitors.iter().zip(quoted) {
        let is_input = Some(monitor.name.as_str()) == input;
        let values = values.into_iter().enumerate();
        ranked.extend(values.map(|(position, value)| ((position > 0, is_input), value)));
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, value)| value).collect()
}

/// The finite real values among a quantity's `rows`, which must start at its first row.
pub(super) fn of_rows(
    monitor: &str,
    entry: &QuantityEntry,
    rows: &[StringRecord],
) -> Vec<(Place, Quantity)> {
    let Some(details) = &entry.details else {
        return Vec::new();
    };
    let mut axes = details.axes.iter();
    let frequencies = axes.find(|axis| axis.dimension() == Some(Dimension::Frequency));
    let namer = Namer {
        monitor,
        quantity: &entry.name,
        unit: &entry.unit,
        first_row: details.first_row,
        wavelength_decimals: frequencies
            .map_or(DECIMALS, |axis| wavelength_decimals(axis.ends, axis.points)),
    };
    let quantity = |(index, row): (usize, &StringRecord)| {
        let coordinate = |axis: &AxisEntry| {
            let dimension = axis.dimension()?;
            let text = row.get(columns::of(dimension))?;
            Some((dimension, Dimension::parse_coordinate(text)?))
        };
        let place: Vec<_> = details.axes.iter().map(coordinate).collect::<Option<_>>()?;
        let value: f64 = row.get(REAL_COLUMN)?.parse().ok()?;
        let is_real = row.get(IMAGINARY_COLUMN)?.is_empty();
        (is_real && value.is_finite()).then(|| (place.clone(), namer.name(&place, value, index)))
    };
    rows.iter().enumerate().filter_map(quantity).collect()
}

/// Enough decimals to tell the wavelengths of a narrow spectrum apart.
fn wavelength_decimals(ends_hz: Option<[f64; 2]>, count: usize) -> i32 {
    const MAX_DECIMALS: i32 = 8;
    let span_um = ends_hz.map_or(0.0, |[first, last]| {
        (LIGHT_UM_PER_S / first - LIGHT_UM_PER_S / last).abs()
    });
    // Even steps of the frequency are uneven in wavelength, so a tenth is kept in hand.
    let step_um = 0.9 * span_um / count.saturating_sub(1) as f64;
    if step_um.is_normal() {
        (-step_um.log10().floor() as i32).clamp(DECIMALS, MAX_DECIMALS)
    } else {
        DECIMALS
    }
}

impl Namer<'_> {
    /// Names the value at `place`. `index` is its row, counted from the quantity's first.
    fn name(&self, place: &[(Dimension, f64)], value: f64, index: usize) -> Quantity {
        let mut name = series_name(self.monitor, self.quantity);
        if !place.is_empty() {
            let parts: Vec<String> = place
                .iter()
                .map(|&(dimension, coordinate)| match dimension {
                    Dimension::Frequency => {
                        dimension.describe_to(coordinate, self.wavelength_decimals)
                    }
                    _ => dimension.describe(coordinate),
                })
                .collect();
            name += &format!(" at {}", parts.join(", "));
        }
        let field = format!("real, row {}", self.first_row + index);
        Quantity::number(name, value, self.unit).found_in(TABLE_FILE, field)
    }
}
