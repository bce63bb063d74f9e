//! The index of one material along one axis, over a range of wavelengths.

use num_complex::Complex64;

/// The shortest and the longest wavelength.
pub type Band = [f64; 2];

#[derive(Clone, Debug, PartialEq)]
pub enum Constants {
    /// n² = constant + Σ Bλ²/(λ² − C), with each term as (B, C) and C in µm².
    Sellmeier {
        constant: f64,
        terms: &'static [(f64, f64)],
        range: Band,
    },
    /// Rows of wavelength and index, by ascending wavelength. There are at least two.
    Table(Vec<(f64, Complex64)>),
}

impl Constants {
    pub fn range(&self) -> Band {
        match self {
            Self::Sellmeier { range, .. } => *range,
            Self::Table(rows) => [rows[0].0, rows[rows.len() - 1].0],
        }
    }

    pub fn covers(&self, [shortest, longest]: Band) -> bool {
        /// A range that was converted from other units is off by rounding.
        const SLACK: f64 = 1e-9;
        let [low, high] = self.range();
        low * (1.0 - SLACK) <= shortest && longest <= high * (1.0 + SLACK)
    }

    /// The index at a wavelength within the range.
    pub fn index(&self, wavelength_um: f64) -> Complex64 {
        match self {
            Self::Sellmeier {
                constant, terms, ..
            } => {
                let squared = wavelength_um.powi(2);
                let sum: f64 = terms.iter().map(|(b, c)| b * squared / (squared - c)).sum();
                (constant + sum).sqrt().into()
            }
            Self::Table(rows) => Complex64::new(
                interpolate(rows, wavelength_um, |index| index.re),
                interpolate(rows, wavelength_um, |index| index.im),
            ),
        }
    }
}

/// Monotone cubic interpolation. It is smooth, and stays between neighbouring rows, so k is never
/// negative.
fn interpolate(rows: &[(f64, Complex64)], wavelength_um: f64, part: fn(Complex64) -> f64) -> f64 {
    let last = rows.len() - 1;
    let step = |row: usize| rows[row + 1].0 - rows[row].0;
    let secant = |row: usize| (part(rows[row + 1].1) - part(rows[row].1)) / step(row);
    let slope = |row: usize| {
        if row == 0 || row == last {
            return secant(row.min(last - 1));
        }
        let (before, after) = (secant(row - 1), secant(row));
        if before * after <= 0.0 {
            return 0.0;
        }
        let (first, second) = (
            2.0 * step(row) + step(row - 1),
            step(row) + 2.0 * step(row - 1),
        );
        (first + second) / (first / before + second / after)
    };
    let row = rows
        .partition_point(|it| it.0 <= wavelength_um)
        .clamp(1, last)
        - 1;
    let share = ((wavelength_um - rows[row].0) / step(row)).clamp(0.0, 1.0);
    let rest = 1.0 - share;
    let curvature = rest * (slope(row) - secant(row)) - share * (slope(row + 1) - secant(row));
    rest * part(rows[row].1) + share * part(rows[row + 1].1) + step(row) * share * rest * curvature
}
