//! Reads a table of optical constants, as people, spreadsheets and refractiveindex.info write it.

use anyhow::{Context, Result, bail, ensure};
use num_complex::Complex64;
use simgate_text::table::{DELIMITERS, cells, parse_number};

use crate::constants::Constants;

const MAX_ROWS: usize = 100_000;
/// The wavelength in µm of a photon of 1 eV.
const UM_EV: f64 = 1.239_841_984;
const EXAMPLE: &str = "`wavelength (nm),n,k`";

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Wavelength(Option<Unit>),
    Index,
    Extinction,
    Other,
}

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    /// The unit's length in µm.
    Length(f64),
    ElectronVolt,
}

/// The values of n and of k, each with its wavelength as written.
#[derive(Default)]
struct Readings {
    unit: Option<Unit>,
    indices: Vec<(f64, f64)>,
    extinctions: Vec<(f64, f64)>,
}

impl Constants {
    /// Reads columns of wavelength, n and perhaps k. A table that names no unit is taken to be in
    /// µm or in nm, whichever makes it cover `wavelength_um`.
    pub fn from_table(text: &str, wavelength_um: f64) -> Result<Self> {
        let Readings {
            unit,
            indices,
            extinctions,
        } = read(text)?;
        ensure!(
            indices.len() >= 2,
            "the table needs two or more rows of numbers, under headings such as {EXAMPLE}"
        );
        let with_unit = |unit: Unit| {
            let mut rows = sorted(&indices, unit)?;
            if !extinctions.is_empty() {
                let losses = sorted(&extinctions, unit)?;
                ensure!(
                    losses.len() >= 2,
                    "the table has only one value of k; give one in each row"
                );
                let losses = Self::Table(losses);
                rows.retain(|&(at, _)| losses.covers([at, at]));
                for (at, index) in &mut rows {
                    index.im = losses.index(*at).re;
                }
            }
            ensure!(
                rows.len() >= 2,
                "the table has n and k together at fewer than two wavelengths"
            );
            Ok(Self::Table(rows))
        };
        if let Some(unit) = unit {
            return with_unit(unit);
        }
        for unit in [Unit::Length(1.0), Unit::Length(1e-3)] {
            let constants = with_unit(unit)?;
            if constants.covers([wavelength_um; 2]) {
                return Ok(constants);
            }
        }
        bail!(
            "the table does not reach {wavelength_um} µm, whether it is in µm or in nm; extend it, or name its unit as in {EXAMPLE}"
        )
    }
}

fn read(text: &str) -> Result<Readings> {
    let mut readings = Readings::default();
    let mut headings: Option<Vec<Column>> = None;
    for (line, number) in simgate_text::lines(text).zip(1..) {
        ensure!(
            number <= MAX_ROWS,
            "the table has more than {MAX_ROWS} lines; keep only the band that you need"
        );
        let Some(values) = numbers(line) else {
            let new = read_headings(line);
            let is_row = line
                .trim_start()
                .starts_with(|it: char| it.is_ascii_digit());
            ensure!(
                new.is_some() || !is_row || readings.indices.is_empty(),
                "line {number} is not a row of numbers; mend it: {line:.60?}"
            );
            headings = new.or(headings);
            continue;
        };
        let plain = [Column::Wavelength(None), Column::Index, Column::Extinction];
        let columns = headings
            .as_deref()
            .unwrap_or(&plain[..values.len().min(plain.len())]);
        ensure!(
            values.len() == columns.len(),
            "line {number} has {} numbers for {} columns; head the columns as in {EXAMPLE}, and with decimal commas put semicolons between them",
            values.len(),
            columns.len()
        );
        readings
            .add(columns, &values)
            .with_context(|| format!("cannot use line {number}"))?;
    }
    Ok(readings)
}

impl Readings {
    fn add(&mut self, columns: &[Column], values: &[f64]) -> Result<()> {
        let mut wavelength = 0.0;
        for (&column, &value) in columns.iter().zip(values) {
            if let Column::Wavelength(unit) = column {
                (self.unit, wavelength) = (unit.or(self.unit), value);
            }
        }
        ensure!(wavelength > 0.0, "a wavelength must be above 0");
        for (&column, &value) in columns.iter().zip(values) {
            match column {
                Column::Index => {
                    ensure!(
                        value > 0.0 && value < 1e4,
                        "n must be above 0 and under 10000; give the index, not the permittivity"
                    );
                    self.indices.push((wavelength, value));
                }
                Column::Extinction => {
                    ensure!(
                        (0.0..1e4).contains(&value),
                        "k must be from 0 to 10000; a negative one is gain, so change its sign if you mean loss"
                    );
                    self.extinctions.push((wavelength, value));
                }
                Column::Wavelength(_) | Column::Other => {}
            }
        }
        Ok(())
    }
}

/// The numbers of a line that holds two or more, and nothing else.
fn numbers(line: &str) -> Option<Vec<f64>> {
    // In `1,55 3,48` the commas are decimal marks, which the last delimiter finds.
    DELIMITERS.into_iter().find_map(|delimiter| {
        let cells = cells(line, delimiter);
        let filled = cells.iter().rposition(|cell| !cell.is_empty())?;
        let numbers: Option<Vec<f64>> = cells[..=filled]
            .iter()
            .map(|cell| parse_number(cell))
            .collect();
        numbers.filter(|numbers| numbers.len() >= 2)
    })
}

fn read_headings(line: &str) -> Option<Vec<Column>> {
    let line = line
        .trim_start_matches(['#', '%', ' '])
        .to_lowercase()
        .replace(['µ', 'μ'], "u");
    DELIMITERS
        .into_iter()
        .find_map(|delimiter| {
            // Where spaces separate the columns, a unit in brackets belongs to the word before it.
            let cells = cells(&line.replace(" (", "(").replace(" [", "["), delimiter);
            let columns: Vec<Column> = cells
                .iter()
                .filter(|it| !it.is_empty())
                .map(|it| column(it))
                .collect();
            let wavelengths = columns
                .iter()
                .filter(|it| matches!(it, Column::Wavelength(_)));
            (wavelengths.count() == 1 && columns.len() > 1).then_some(columns)
        })
        .filter(|columns| {
            columns
                .iter()
                .any(|it| matches!(it, Column::Index | Column::Extinction))
                || columns.len() <= 3
        })
}

fn column(heading: &str) -> Column {
    let words: Vec<&str> = heading.split(|it: char| !it.is_alphanumeric()).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let units: [(&[&str], Unit); 5] = [
        (&["nm", "nanometers", "nanometres"], Unit::Length(1e-3)),
        (
            &["um", "micron", "microns", "micrometers", "micrometres"],
            Unit::Length(1.0),
        ),
        (&["m"], Unit::Length(1e6)),
        (&["å", "angstrom", "angstroms"], Unit::Length(1e-4)),
        (&["ev"], Unit::ElectronVolt),
    ];
    let unit = units
        .iter()
        .find(|(names, _)| has(names))
        .map(|&(_, unit)| unit);
    if has(&["k", "kappa", "κ", "extinction", "im", "imag"]) {
        Column::Extinction
    } else if has(&["n", "index"]) {
        Column::Index
    } else if unit.is_some() || has(&["wavelength", "wl", "wvl", "lambda", "λ"]) {
        Column::Wavelength(unit)
    } else {
        Column::Other
    }
}

/// The values by ascending wavelength in µm, as the real parts of a table.
fn sorted(values: &[(f64, f64)], unit: Unit) -> Result<Vec<(f64, Complex64)>> {
    let in_um = |written: f64| match unit {
        Unit::Length(um) => written * um,
        Unit::ElectronVolt => UM_EV / written,
    };
    let mut rows: Vec<(f64, Complex64)> = values
        .iter()
        .map(|&(at, value)| (in_um(at), value.into()))
        .collect();
    rows.sort_by(|left, right| left.0.total_cmp(&right.0));
    rows.dedup();
    if let Some([(at, _), _]) = rows.array_windows().find(|[left, right]| left.0 == right.0) {
        bail!("the table has two different values at {at} µm; keep one");
    }
    Ok(rows)
}
