//! Numbers from expressions, and the ranges that they must lie in.

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use indexmap::IndexMap;

use super::Expression;
use crate::geometry::Point;

/// The largest accepted length, one kilometre.
pub const MAX_LENGTH_MM: f64 = 1e6;
/// The accepted frequencies, 100 kHz to 10 THz. A value given in hertz by mistake falls outside.
const FREQUENCY_GHZ: RangeInclusive<f64> = 1e-4..=1e4;

/// A model's parameters, with which its expressions are evaluated.
#[derive(Clone, Copy)]
pub(super) struct Parameters<'a>(pub(super) &'a IndexMap<String, f64>);

impl Parameters<'_> {
    /// The value of the field `name`, which must lie in `range`.
    pub(super) fn number(
        self,
        name: &str,
        expression: &Expression,
        range: RangeInclusive<f64>,
    ) -> Result<f64> {
        within(name, expression.evaluate(self.0)?, range)
    }

    pub(super) fn point(self, [x, y, z]: &[Expression; 3]) -> Result<Point> {
        Ok([self.length(x)?, self.length(y)?, self.length(z)?])
    }

    pub(super) fn corner(self, [u, v]: &[Expression; 2]) -> Result<[f64; 2]> {
        Ok([self.length(u)?, self.length(v)?])
    }

    pub(super) fn length(self, expression: &Expression) -> Result<f64> {
        let value = expression.evaluate(self.0)?;
        ensure!(
            value.abs() <= MAX_LENGTH_MM,
            "a length is in mm and at most 1 km: {value:e}"
        );
        Ok(snap(value))
    }
}

/// Rounds to 1e-9 mm, so that `0.1 + 0.2` and `0.3` are one mesh line, and turns -0.0 into 0.0.
pub(super) fn snap(length_mm: f64) -> f64 {
    (length_mm * 1e9).round() / 1e9 + 0.0
}

/// The value of the field `name`, if it is an accepted frequency.
pub(super) fn frequency(name: &str, value_ghz: f64) -> Result<f64> {
    within(name, value_ghz, FREQUENCY_GHZ)
}

/// The value of the field `name`, if it lies in `range`.
pub(super) fn within(name: &str, value: f64, range: RangeInclusive<f64>) -> Result<f64> {
    let (low, high) = (range.start(), range.end());
    ensure!(
        range.contains(&value),
        "`{name}` must be from {low} to {high}: {value:?}"
    );
    Ok(value)
}
