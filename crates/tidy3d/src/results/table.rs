//! Writes `observables.csv`: one row for each value, spectra first, in a bounded number of rows.

use std::io::Write;

use anyhow::Result;
use num_complex::Complex64;
use simgate_report::spreadsheet_text;
use simgate_verifier::Quantity;

use super::axis::{Dimension, Point, SPEED_OF_LIGHT, middle};
use super::file::MonitorData;
use super::metadata::{AxisEntry, Details, MonitorEntry, QuantityEntry};
use super::observable::{Observable, largest_that_fits, positions};

pub(super) const FILE: &str = "observables.csv";
/// After `monitor`, `quantity` and `unit` come the coordinates, and last the value.
pub(super) const WAVELENGTH_COLUMN: usize = 3;
pub(super) const REAL_COLUMN: usize = WAVELENGTH_COLUMN + 1 + Dimension::ALL.len();

const MAX_ROWS: usize = 200_000;
/// 2000 frequencies of five modes in both directions stay whole.
const MAX_SPECTRUM_ROWS: usize = 20_000;
/// A plane keeps 64 × 64 points.
const MAX_FIELD_ROWS: usize = 4096;
/// Fields give way to spectra down to this size.
const MIN_FIELD_ROWS: usize = 64;

/// The quantities that a record lists, at the middle frequency and for the first two modes.
const QUOTED: [&str; 7] = [
    "transmission",
    "cross_section",
    "mode_transmission",
    "total_diffraction_efficiency",
    "n_eff",
    "n_group",
    "te_fraction",
];
/// These stand in where a monitor has nothing relative to the input power.
const QUOTED_IN_WATTS: [&str; 2] = ["flux", "mode_power"];

/// What the table holds.
pub(super) struct Contents {
    pub(super) monitors: Vec<MonitorEntry>,
    pub(super) quoted: Vec<Quantity>,
    pub(super) rows: usize,
    pub(super) thinning: Option<String>,
}

/// Reads every value once for its extremes, and writes those that the budget allows.
pub(super) fn write(monitors: &[MonitorData], output: impl Write) -> Result<Contents> {
    let budget = Budget::of(monitors);
    let mut writer = csv::Writer::from_writer(output);
    let names = ["monitor", "quantity", "unit", "wavelength_um"].into_iter();
    writer.write_record(
        names
            .chain(Dimension::ALL.map(Dimension::column))
            .chain(["real", "imag"]),
    )?;
    let mut entries: Vec<MonitorEntry> = monitors.iter().map(empty_entry).collect();
    let (mut quoted, mut rows, mut is_thinned) = (Vec::new(), 0, false);
    for is_field in [false, true] {
        for (monitor, entry) in monitors.iter().zip(&mut entries) {
            let observables = monitor.observables.iter();
            for observable in observables.filter(|observable| observable.is_field() == is_field) {
                let chosen = observable.thinned(budget.for_one(observable));
                let values = observable.sample(&chosen)?;
                write_rows(&mut writer, &monitor.name, observable, &chosen, &values)?;
                quoted.extend(quote(monitor, observable, &chosen, &values, rows));
                entry
                    .quantities
                    .push(describe(observable, &chosen, rows, values.len())?);
                is_thinned |= values.len() < observable.len();
                rows += values.len();
            }
        }
    }
    writer.flush()?;
    Ok(Contents {
        monitors: entries,
        quoted,
        rows,
        thinning: is_thinned.then(|| budget.describe()),
    })
}

/// The most rows for one quantity.
#[derive(Clone, Copy)]
struct Budget {
    spectrum: usize,
    field: usize,
}

impl Budget {
    fn of(monitors: &[MonitorData]) -> Self {
        let fits = |spectrum, field| {
            let observables = monitors.iter().flat_map(|monitor| &monitor.observables);
            let rows = observables.map(|one| one.len().min(Self { spectrum, field }.for_one(one)));
            rows.sum::<usize>() <= MAX_ROWS
        };
        let spectrum = largest_that_fits(MAX_SPECTRUM_ROWS, |rows| {
            fits(rows, rows.min(MIN_FIELD_ROWS))
        });
        let field = largest_that_fits(MAX_FIELD_ROWS, |rows| fits(spectrum, rows));
        Self { spectrum, field }
    }

    fn for_one(self, observable: &Observable) -> usize {
        if observable.is_field() {
            self.field
        } else {
            self.spectrum
        }
    }

    fn describe(self) -> String {
        format!(
            "a field keeps at most {} values and any other quantity {}, at even steps of the index along its longest axes; nothing is averaged, and peaks and ranges cover every value",
            self.field, self.spectrum
        )
    }
}

fn write_rows(
    writer: &mut csv::Writer<impl Write>,
    monitor: &str,
    observable: &Observable,
    chosen: &[Vec<Point>],
    values: &[Complex64],
) -> Result<()> {
    let mut row = vec![String::new(); REAL_COLUMN + 2];
    row[0] = spreadsheet_text(monitor);
    row[1].clone_from(&observable.name);
    row[2] = observable.label.unit.to_owned();
    for (index, value) in values.iter().enumerate() {
        for (dimension, coordinate) in coordinates(observable, chosen, index) {
            row[WAVELENGTH_COLUMN + 1 + dimension as usize] = dimension.exact(coordinate);
            if dimension == Dimension::Frequency {
                // Nine digits hide the rounding of a wavelength that became a frequency.
                let rounded: f64 = format!("{:.8e}", SPEED_OF_LIGHT / coordinate).parse()?;
                row[WAVELENGTH_COLUMN] = rounded.to_string();
            }
        }
        row[REAL_COLUMN] = format!("{:?}", value.re);
        if observable.is_complex {
            row[REAL_COLUMN + 1] = format!("{:?}", value.im);
        }
        writer.write_record(&row)?;
    }
    Ok(())
}

fn coordinates(
    observable: &Observable,
    chosen: &[Vec<Point>],
    index: usize,
) -> Vec<(Dimension, f64)> {
    let axes = observable
        .axes
        .iter()
        .zip(chosen)
        .zip(positions(chosen, index));
    axes.map(|((axis, points), at)| (axis.dimension, points[at].coordinate))
        .collect()
}

fn quote(
    monitor: &MonitorData,
    observable: &Observable,
    chosen: &[Vec<Point>],
    values: &[Complex64],
    first_row: usize,
) -> Vec<Quantity> {
    let name = observable.name.as_str();
    let is_relative = || {
        QUOTED[..3]
            .iter()
            .any(|name| monitor.observable(name).is_some())
    };
    let is_quoted = QUOTED.contains(&name) || (QUOTED_IN_WATTS.contains(&name) && !is_relative());
    let frequency = observable
        .axes
        .iter()
        .position(|axis| axis.dimension == Dimension::Frequency);
    let Some(centre) = frequency
        .filter(|_| is_quoted)
        .and_then(|axis| middle(&chosen[axis]))
    else {
        return Vec::new();
    };
    let is_wanted = |&(dimension, coordinate): &(Dimension, f64)| match dimension {
        Dimension::Frequency => coordinate == centre.coordinate,
        Dimension::Mode => coordinate < 2.0,
        _ => true,
    };
    let quantity = |(index, value): (usize, &Complex64)| {
        let place = coordinates(observable, chosen, index);
        place.iter().all(is_wanted).then(|| {
            let names = [&monitor.name, name, observable.label.unit];
            located(names, &place, value.re, first_row + index)
        })
    };
    values.iter().enumerate().filter_map(quantity).collect()
}

/// Those of a quantity's `rows`, from its first on, that hold a real number.
pub(super) fn quantities(
    monitor: &str,
    entry: &QuantityEntry,
    rows: &[csv::StringRecord],
) -> Vec<Quantity> {
    let quantity = |(index, row): (usize, &csv::StringRecord)| {
        let details = entry
            .details
            .as_ref()
            .filter(|_| row.get(REAL_COLUMN + 1) == Some(""))?;
        let coordinate = |axis: &AxisEntry| {
            let dimension = Dimension::ALL
                .into_iter()
                .find(|it| it.column() == axis.name)?;
            Some((
                dimension,
                Dimension::read(row.get(WAVELENGTH_COLUMN + 1 + dimension as usize)?)?,
            ))
        };
        let place: Vec<_> = details.axes.iter().map(coordinate).collect::<Option<_>>()?;
        let value = row.get(REAL_COLUMN)?.parse().ok()?;
        Some(located(
            [monitor, &entry.name, &entry.unit],
            &place,
            value,
            details.first_row + index,
        ))
    };
    rows.iter().enumerate().filter_map(quantity).collect()
}

fn located(
    [monitor, name, unit]: [&str; 3],
    place: &[(Dimension, f64)],
    value: f64,
    row: usize,
) -> Quantity {
    let place: Vec<_> = place
        .iter()
        .map(|&(dimension, at)| dimension.describe(at))
        .collect();
    Quantity::number(
        format!("{monitor}: {name} at {}", place.join(", ")),
        value,
        unit,
    )
    .found_in(FILE, format!("real, row {row}"))
}

fn empty_entry(monitor: &MonitorData) -> MonitorEntry {
    MonitorEntry {
        name: monitor.name.clone(),
        kind: monitor.kind.clone(),
        quantities: Vec::new(),
        left_out: monitor.left_out.clone(),
        touchstone_files: Vec::new(),
    }
}

fn describe(
    observable: &Observable,
    chosen: &[Vec<Point>],
    first_row: usize,
    rows: usize,
) -> Result<QuantityEntry> {
    let extremes = observable.extremes()?;
    let columns = || {
        observable
            .axes
            .iter()
            .map(|axis| axis.dimension.column().to_owned())
    };
    let axes = observable
        .axes
        .iter()
        .zip(chosen)
        .zip(columns())
        .map(|((axis, kept), name)| AxisEntry {
            name,
            points: axis.len(),
            kept: kept.len(),
            ends: axis
                .len()
                .checked_sub(1)
                .map(|last| [0, last].map(|end| axis.point(end).coordinate)),
        });
    let peak_at = extremes.peak.iter().flat_map(|(_, place)| place).copied();
    Ok(QuantityEntry {
        name: observable.name.clone(),
        unit: observable.label.unit.to_owned(),
        rows,
        values: observable.len(),
        details: Some(Details {
            definition: observable.label.meaning.map(str::to_owned),
            first_row,
            axes: axes.collect(),
            symmetry_expanded: observable.is_mirrored(),
            non_finite: extremes.non_finite,
            peak_magnitude: extremes.peak.as_ref().map(|(magnitude, _)| *magnitude),
            peak_at: columns().zip(peak_at).collect(),
            range: extremes.range.map(Into::into),
        }),
    })
}
