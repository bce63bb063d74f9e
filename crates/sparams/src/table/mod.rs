//! Reads a measured reflection from a table, as network analysers and spreadsheets save it.

mod heading;

use anyhow::{Context, Result, bail, ensure};
use num_complex::Complex64;
use simgate_text::table::{DELIMITERS, cells, parse_number};

use crate::network::Network;
use heading::{Heading, Kind, UNITS_HZ};

/// The headings are sought among this many lines at the top.
const MAX_LINES_BEFORE_DATA: usize = 200;
/// A table states no reference, and analysers have this one.
const REFERENCE_OHM: f64 = 50.0;

/// The columns that hold the reflection.
enum Columns {
    RealAndImaginary(usize, usize),
    Magnitude(usize, Kind),
}

impl Network {
    /// The one-port network of the reflection at `port`, counted from 1. Its phase is arbitrary,
    /// since many tables have none. If the table names no unit of frequency, the one is taken that
    /// makes it overlap `band_hz`.
    pub fn from_table(bytes: &[u8], port: usize, band_hz: [f64; 2]) -> Result<Self> {
        let text = simgate_text::decode(bytes);
        let (delimiter, heading_line, headings) = find_headings(&text)?;
        let frequency_column = (headings.iter())
            .position(|heading| heading.kind == Kind::Frequency)
            .context("no column is headed as the frequency")?;
        let columns = Columns::among(&headings, port)?;

        let mut points = Vec::new();
        for (line, number) in simgate_text::lines(&text).zip(1..).skip(heading_line + 1) {
            let cells = cells(line, delimiter);
            let value = |column: usize| {
                let cell = cells.get(column).map_or("", String::as_str);
                parse_number(cell).with_context(|| {
                    format!(
                        "line {number} has no number in column {}; mend it: {cell:.40?}",
                        column + 1
                    )
                })
            };
            // Keysight's analysers begin each further trace after `END`.
            if line.trim().eq_ignore_ascii_case("end") {
                break;
            }
            if cells.iter().all(|cell| parse_number(cell).is_none()) || line.starts_with(['!', '#'])
            {
                continue;
            }
            ensure!(
                cells.iter().skip(headings.len()).all(String::is_empty),
                "line {number} has more cells than there are headings; if its commas are decimal \
                 marks, save the table with semicolons between the columns"
            );
            points.push((value(frequency_column)?, columns.magnitude(value)?));
        }
        points.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        let (Some(&(first, _)), Some(&(last, _))) = (points.first(), points.last()) else {
            bail!("the table has no rows of numbers");
        };
        let overlaps = |unit: &f64| first * unit <= band_hz[1] && last * unit >= band_hz[0];
        let fitting = Vec::from_iter(UNITS_HZ.map(|(_, unit)| unit).into_iter().filter(overlaps));
        let unit_hz = match (headings[frequency_column].unit_hz, &fitting[..]) {
            (Some(unit), _) | (None, &[unit]) => unit,
            (None, _) => {
                bail!("the frequency has no unit; put one in its heading, as in `Frequency (MHz)`")
            }
        };
        let frequencies_hz = points.iter().map(|(frequency, _)| frequency * unit_hz);
        Ok(Self::from_fn(
            frequencies_hz.collect(),
            &[REFERENCE_OHM],
            |point, _, _| {
                let (_, magnitude) = points[point];
                Complex64::from(magnitude)
            },
        ))
    }
}

impl Columns {
    fn among(headings: &[Heading], port: usize) -> Result<Self> {
        let of_kind = |kind: Kind| {
            let is_wanted =
                |heading: &Heading| heading.kind == kind && heading.is_reflection_at(port);
            let mut columns = (0..headings.len()).filter(|&column| is_wanted(&headings[column]));
            let first = columns.next();
            ensure!(
                columns.next().is_none(),
                "several columns could be the reflection at port {port}; keep only one trace"
            );
            Ok(first)
        };
        if let (Some(real), Some(imaginary)) = (of_kind(Kind::Real)?, of_kind(Kind::Imaginary)?) {
            return Ok(Self::RealAndImaginary(real, imaginary));
        }
        for kind in [
            Kind::Decibels,
            Kind::ReturnLoss,
            Kind::Linear,
            Kind::StandingWaveRatio,
        ] {
            if let Some(column) = of_kind(kind)? {
                return Ok(Self::Magnitude(column, kind));
            }
        }
        bail!(
            "no heading says that its column is the reflection at port {port}, and in which form; head it \
             as in `S{port}{port} (dB)`, `S{port}{port} linear`, `Return loss` or `VSWR`, or as `re` and `im`"
        )
    }

    /// The linear |S| of a row, whose numbers `value` gives by column.
    fn magnitude(&self, value: impl Fn(usize) -> Result<f64>) -> Result<f64> {
        let from_decibels = |level: f64| 10_f64.powf(level / 20.0);
        let magnitude = match *self {
            Self::RealAndImaginary(real, imaginary) => value(real)?.hypot(value(imaginary)?),
            Self::Magnitude(column, Kind::Decibels) => from_decibels(value(column)?),
            // Return loss is written with either sign.
            Self::Magnitude(column, Kind::ReturnLoss) => from_decibels(-value(column)?.abs()),
            Self::Magnitude(column, Kind::StandingWaveRatio) => {
                (value(column)? - 1.0) / (value(column)? + 1.0)
            }
            Self::Magnitude(column, _) => value(column)?,
        };
        ensure!(
            magnitude >= 0.0 && magnitude.is_finite(),
            "the numbers do not fit their heading; check whether they are in dB"
        );
        Ok(magnitude)
    }
}

/// The delimiter, and the index and cells of the last line of headings before the first numbers.
fn find_headings(text: &str) -> Result<(u8, usize, Vec<Heading>)> {
    let mut found: Option<(u8, usize, Vec<Heading>)> = None;
    for (index, line) in simgate_text::lines(text)
        .enumerate()
        .take(MAX_LINES_BEFORE_DATA)
    {
        if let Some((delimiter, ..)) = found
            && cells(line, delimiter)
                .iter()
                .filter_map(|cell| parse_number(cell))
                .count()
                > 1
        {
            break;
        }
        let headed = DELIMITERS.into_iter().find_map(|delimiter| {
            let mut headings: Vec<Heading> = Vec::new();
            for cell in cells(line, delimiter) {
                match headings.last_mut() {
                    // Where spaces separate the columns, a unit in brackets stands apart.
                    Some(last) if delimiter == b' ' && cell.starts_with(['(', '[']) => {
                        last.extend(&cell)
                    }
                    _ => headings.push(Heading::new(&cell)),
                }
            }
            let has_frequency = headings.iter().any(|it| it.kind == Kind::Frequency);
            (headings.len() > 1 && has_frequency).then_some((delimiter, index, headings))
        });
        found = headed.or(found);
    }
    found.context("the table has no headings; put a line such as `Frequency (MHz),S11 (dB)` above its numbers")
}
