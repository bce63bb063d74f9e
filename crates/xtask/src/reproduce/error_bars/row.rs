//! One quantity of one case, beside its reference.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::references::Reference;
use crate::reproduce::cases::{Case, Group};
use crate::reproduce::measure::Measurement;
use crate::reproduce::table::rounded;

/// No final quantity may be further from its reference than this many error bars.
pub(super) const FAR_OFF_BARS: f64 = 3.0;

/// A row of `results.csv`.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct Row {
    pub(super) group: Group,
    pub(super) case: String,
    pub(super) quantity: String,
    pub(super) is_main: bool,
    /// Empty unless the quantity is final.
    pub(super) value: Option<f64>,
    pub(super) uncertainty: Option<f64>,
    pub(super) reference: f64,
    pub(super) reference_uncertainty: f64,
    /// The distance from the reference, in error bars.
    pub(super) bars_off: Option<f64>,
    pub(super) outcome: Outcome,
    /// Why the quantity is not final.
    pub(super) cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Outcome {
    Covered,
    Missed,
    FarOff,
    Withheld,
}

impl Row {
    pub(super) fn new(case: &Case, reference: &Reference, measurement: &Measurement) -> Self {
        let reading = measurement.final_reading(&reference.quantity);
        let mut row = Self {
            group: case.group,
            case: case.name.clone(),
            quantity: reference.quantity.clone(),
            is_main: case.quantities().next() == Some(&reference.quantity),
            value: reading.map(|reading| rounded(reading.value, 8)),
            uncertainty: reading.and_then(|reading| Some(rounded(reading.uncertainty?, 4))),
            reference: reference.value,
            reference_uncertainty: reference.uncertainty,
            bars_off: None,
            outcome: Outcome::Withheld,
            cause: match reading {
                Some(_) => String::new(),
                None => measurement.cause(),
            },
        };
        row.bars_off = row.error().map(|error| rounded(error / row.bar(), 3));
        row.outcome = row.judge();
        row
    }

    /// The reference's own uncertainty never widens the bar.
    pub(super) fn judge(&self) -> Outcome {
        match self.error() {
            None => Outcome::Withheld,
            Some(error) if error <= self.bar() => Outcome::Covered,
            Some(error) if error < FAR_OFF_BARS * self.bar() => Outcome::Missed,
            Some(_) => Outcome::FarOff,
        }
    }

    /// True if the bar misses the reference by less than the reference's own uncertainty.
    pub(super) fn is_doubtful_miss(&self) -> bool {
        self.error().is_some_and(|error| {
            error > self.bar() && error <= self.bar() + self.reference_uncertainty
        })
    }

    fn error(&self) -> Option<f64> {
        Some((self.value? - self.reference).abs())
    }

    /// A final quantity with no uncertainty covers nothing but its own value.
    fn bar(&self) -> f64 {
        self.uncertainty.unwrap_or(0.0)
    }
}

impl fmt::Display for Row {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Some(value), Some(bars_off)) = (self.value, self.bars_off) else {
            return write!(out, "{}: WITHHELD: {}", self.quantity, self.cause);
        };
        let verdict = match self.outcome {
            Outcome::Covered => "covered",
            _ => "MISSED",
        };
        write!(
            out,
            "{}: {value} ± {} against {} ± {}: {verdict}, {bars_off} bars off",
            self.quantity,
            self.bar(),
            self.reference,
            self.reference_uncertainty
        )
    }
}
