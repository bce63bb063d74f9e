//! Writes `observables.csv`: one row for each value, spectra first, in a bounded number of rows.

use std::io::Write;

use anyhow::Result;
use num_complex::Complex64;
use simgate_report::spreadsheet_text;
use simgate_verifier::Quantity;

use super::columns::{
    self, IMAGINARY_COLUMN, MONITOR_COLUMN, QUANTITY_COLUMN, REAL_COLUMN, UNIT_COLUMN,
    WAVELENGTH_COLUMN,
};
use super::metadata::{AxisEntry, Details, MonitorEntry, QuantityEntry};
use super::quoting;
use crate::dataset::{Dimension, Extremes, MonitorData, Observable, Point, largest_that_fits};
use crate::model::LIGHT_UM_PER_S;
use crate::quantities::Measured;

const MAX_ROWS: usize = 200_000;
/// The row limit of a spectrum: enough for 2000 frequencies of five modes in both directions.
const MAX_SPECTRUM_ROWS: usize = 20_000;
/// The row limit of a field: enough for 64 × 64 points of a plane.
const MAX_FIELD_ROWS: usize = 4096;
/// Fields are thinned to this size before any spectrum is.
const MIN_FIELD_ROWS: usize = 64;

/// What the table holds.
pub(super) struct Contents<'a> {
    pub(super) monitors: Vec<MonitorEntry>,
    /// Every observable, monitor by monitor.
    pub(super) measured: Vec<Measured<'a>>,
    /// For each monitor, the values that the run's record lists.
    pub(super) quoted: Vec<Vec<Quantity>>,
    pub(super) rows: usize,
    pub(super) thinning: Option<String>,
}

/// Reads every value once for its extremes, and writes those that the limits on rows allow.
pub(super) fn write(monitors: &[MonitorData], output: impl Write) -> Result<Contents<'_>> {
    let limits = RowLimits::of(monitors);
    let mut writer = csv::Writer::from_writer(output);
    writer.write_record(columns::header())?;
    let mut entries: Vec<MonitorEntry> = monitors.iter().map(empty_entry).collect();
    let mut measured: Vec<Vec<Measured<'_>>> = monitors.iter().map(|_| Vec::new()).collect();
    let mut quoted = vec![Vec::new(); monitors.len()];
    let mut rows = 0;
    let mut is_thinned = false;
    let mut observables = Vec::new();
    for (position, monitor) in monitors.iter().enumerate() {
        observables.extend(
            monitor
                .observables()
                .map(|observable| (position, observable)),
        );
    }
    // Spectra come first, since a reader pages through the table from its start.
    observables.sort_by_key(|(_, observable)| observable.is_field());
    for (position, observable) in observables {
        let monitor = &monitors[position];
        let chosen = observable.thinned(limits.max_rows(observable));
        let values = observable.sample(&chosen)?;
        let extremes = observable.extremes()?;
        write_rows(&mut writer, &monitor.name, observable, &chosen, &values)?;
        quoted[position].extend(quoting::of_run(monitor, observable, &chosen, &values, rows));
        entries[position].quantities.push(QuantityEntry {
            name: observable.name.clone(),
            unit: observable.label.unit.to_owned(),
            rows: values.len(),
            values: observable.len(),
            details: Some(details(observable, &chosen, &extremes, rows)),
        });
        measured[position].push(Measured {
            monitor,
            observable,
            extremes,
        });
        is_thinned |= values.len() < observable.len();
        rows += values.len();
    }
    writer.flush()?;
    Ok(Contents {
        monitors: entries,
        measured: measured.into_iter().flatten().collect(),
        quoted,
        rows,
        thinning: is_thinned.then(|| limits.describe()),
    })
}

/// The maximum number of rows for one quantity.
#[derive(Clone, Copy)]
struct RowLimits {
    spectrum: usize,
    field: usize,
}

impl RowLimits {
    fn of(monitors: &[MonitorData]) -> Self {
        let fits = |spectrum, field| {
            let observables = monitors.iter().flat_map(MonitorData::observables);
            let rows = observables.map(|observable| {
                observable
                    .len()
                    .min(Self { spectrum, field }.max_rows(observable))
            });
            rows.sum::<usize>() <= MAX_ROWS
        };
        let spectrum = largest_that_fits(MAX_SPECTRUM_ROWS, |rows| {
            fits(rows, rows.min(MIN_FIELD_ROWS))
        });
        let field = largest_that_fits(MAX_FIELD_ROWS, |rows| fits(spectrum, rows));
        Self { spectrum, field }
    }

    fn max_rows(self, observable: &Observable) -> usize {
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
    let mut row = vec![String::new(); IMAGINARY_COLUMN + 1];
    row[MONITOR_COLUMN] = spreadsheet_text(monitor);
    row[QUANTITY_COLUMN].clone_from(&observable.name);
    row[UNIT_COLUMN] = observable.label.unit.to_owned();
    for (index, value) in values.iter().enumerate() {
        for (dimension, coordinate) in observable.place_of(chosen, index) {
            row[columns::of(dimension)] = dimension.format_coordinate(coordinate);
            if dimension == Dimension::Frequency {
                // Nine digits hide the rounding of a wavelength that became a frequency.
                let rounded: f64 = format!("{:.8e}", LIGHT_UM_PER_S / coordinate).parse()?;
                row[WAVELENGTH_COLUMN] = rounded.to_string();
            }
        }
        row[REAL_COLUMN] = format!("{:?}", value.re);
        if observable.is_complex {
            row[IMAGINARY_COLUMN] = format!("{:?}", value.im);
        }
        writer.write_record(&row)?;
    }
    Ok(())
}

fn empty_entry(monitor: &MonitorData) -> MonitorEntry {
    MonitorEntry {
        name: monitor.name.clone(),
        kind: monitor.header.type_name.clone(),
        quantities: Vec::new(),
        left_out: monitor.left_out.clone(),
        touchstone_files: Vec::new(),
        unconfined_modes: monitor.modes.unconfined.clone(),
    }
}

fn details(
    observable: &Observable,
    chosen: &[Vec<Point>],
    extremes: &Extremes,
    first_row: usize,
) -> Details {
    let axes: Vec<AxisEntry> = observable
        .axes
        .iter()
        .zip(chosen)
        .map(|(axis, kept)| AxisEntry {
            name: axis.dimension.column().to_owned(),
            points: axis.len(),
            kept: kept.len(),
            ends: axis.ends(),
        })
        .collect();
    let peak_coordinates = extremes.peak.iter().flat_map(|peak| &peak.coordinates);
    let names = axes.iter().map(|axis| axis.name.clone());
    Details {
        definition: observable.label.meaning.map(str::to_owned),
        first_row,
        symmetry_expanded: observable.is_mirrored(),
        non_finite: extremes.non_finite,
        peak_magnitude: extremes.peak.as_ref().map(|peak| peak.magnitude),
        peak_at: names.zip(peak_coordinates.copied()).collect(),
        range: extremes.range,
        axes,
    }
}
