//! One quantity of a pair, as its two members give it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Pair;
use crate::reproduce::measure::{Measurement, Reading};
use crate::reproduce::table::rounded;

/// A row of `results.csv`. A value is empty unless it is final.
#[derive(Debug, Deserialize, Serialize)]
pub(super) struct Row {
    case: String,
    change: String,
    quantity: String,
    first: Option<f64>,
    first_uncertainty: Option<f64>,
    /// The frequency of a scaled antenna is converted back to the first one's size.
    second: Option<f64>,
    second_uncertainty: Option<f64>,
    pub(super) outcome: Outcome,
    /// Why a value is not final.
    cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Outcome {
    /// The two error bars overlap.
    Agree,
    Differ,
    OneWithheld,
    BothWithheld,
}

impl Row {
    pub(super) fn new(
        pair: &Pair,
        quantity: &str,
        first: &Measurement,
        second: &Measurement,
    ) -> Self {
        let figures = |measurement: &Measurement, factor: f64| {
            let Some(Reading { value, uncertainty }) = measurement.final_reading(quantity) else {
                return (None, None);
            };
            let uncertainty = uncertainty.map(|bar| rounded(factor * bar, 4));
            (Some(rounded(factor * value, 8)), uncertainty)
        };
        let withheld = [first, second]
            .into_iter()
            .find(|measurement| measurement.final_reading(quantity).is_none());
        let is_frequency = quantity.ends_with("_ghz");
        let (first, first_uncertainty) = figures(first, 1.0);
        let (second, second_uncertainty) =
            figures(second, if is_frequency { pair.scale } else { 1.0 });
        let mut row = Self {
            case: pair.case.name.clone(),
            change: pair.change.clone(),
            quantity: quantity.to_owned(),
            first,
            first_uncertainty,
            second,
            second_uncertainty,
            outcome: Outcome::BothWithheld,
            cause: withheld.map_or_else(String::new, Measurement::cause),
        };
        row.outcome = row.judge();
        row
    }

    pub(super) fn is_of(&self, pair: &Pair) -> bool {
        self.case == pair.case.name && self.change == pair.change
    }

    pub(super) fn judge(&self) -> Outcome {
        let bars = self.first_uncertainty.unwrap_or(0.0) + self.second_uncertainty.unwrap_or(0.0);
        match (self.first, self.second) {
            (Some(first), Some(second)) if (first - second).abs() <= bars => Outcome::Agree,
            (Some(_), Some(_)) => Outcome::Differ,
            (None, None) => Outcome::BothWithheld,
            _ => Outcome::OneWithheld,
        }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |value: Option<f64>, bar: Option<f64>| match value {
            Some(value) => format!("{value} ± {}", bar.unwrap_or(0.0)),
            None => "withheld".to_owned(),
        };
        let verdict = match self.outcome {
            Outcome::Agree => "they agree",
            Outcome::Differ => "they DIFFER",
            Outcome::OneWithheld | Outcome::BothWithheld => &self.cause,
        };
        write!(
            out,
            "{}: {} and {}: {verdict}",
            self.quantity,
            show(self.first, self.first_uncertainty),
            show(self.second, self.second_uncertainty),
        )
    }
}
