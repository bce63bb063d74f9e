//! The references of an antenna that has no closed form, from far finer meshes inside a PML.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::references::Reference;
use crate::reproduce::cases::{Case, Problem};
use crate::reproduce::measure::{Measurement, Measurer};
use crate::reproduce::table::rounded;

/// The divisors of the three meshes, as shares of the finest one.
const DIVISOR_SHARES: [f64; 3] = [0.5, 0.7, 1.0];
/// A new project has 4 cells across a thin layer at the divisor 20.
const THIN_LAYER_CELLS_PER_DIVISOR: f64 = 4.0 / 20.0;

pub(super) fn references(
    measurer: &Measurer<'_>,
    case: &Case,
    finest_divisor: u32,
) -> Result<Vec<Reference>> {
    let problem = case.problem()?;
    let solve = |divisor| -> Result<_> {
        let measurement = measurer.solve_once(&refined(&problem, divisor)?)?;
        println!("  divisor {divisor} ({:.0} s)", measurement.seconds);
        Ok(measurement)
    };
    let divisors = DIVISOR_SHARES.map(|share| (share * f64::from(finest_divisor)).round());
    let [coarse, middle, fine] = divisors;
    let measurements = [solve(coarse)?, solve(middle)?, solve(fine)?];
    let reference = |quantity: &str| {
        let mut values = [0.0; 3];
        for (value, measurement) in values.iter_mut().zip(&measurements) {
            *value = rounded(value_of(measurement, quantity)?, 7);
        }
        let (value, uncertainty) = limit(values);
        Ok(Reference {
            case: case.name.clone(),
            quantity: quantity.to_owned(),
            value: rounded(value, 7),
            uncertainty: rounded(uncertainty, 2),
            source: format!("openEMS with a PML at the divisors {divisors:?}: {values:?}"),
        })
    };
    case.quantities().map(reference).collect()
}

/// A single run gives in decibels what a convergence check gives as a linear magnitude.
fn value_of(measurement: &Measurement, quantity: &str) -> Result<f64> {
    let value = |name: &str| Some(measurement.final_reading(name)?.value);
    value(quantity)
        .or_else(|| Some(10_f64.powf(value(&format!("{quantity}_db"))? / 20.0)))
        .with_context(|| format!("`{quantity}` is not final: {}", measurement.cause()))
}

fn refined(problem: &Problem, divisor: f64) -> Result<Problem> {
    let mut model: Value = serde_json::from_str(&problem.text)?;
    let thin_layer_cells = (THIN_LAYER_CELLS_PER_DIVISOR * divisor).round() as u32;
    model["mesh"] = json!({ "divisor": divisor, "thin_layer_cells": thin_layer_cells });
    model["fdtd"] = json!({ "max_timesteps": 1_000_000 });
    if model["boundaries"].is_null() {
        model["boundaries"] = json!(vec!["PML_8"; 6]);
    }
    Ok(Problem {
        name: format!("{}_divisor_{divisor}", problem.name),
        text: serde_json::to_string_pretty(&model)?,
        ..problem.clone()
    })
}

/// The value at cells of zero size and its uncertainty, from the values on the three meshes.
fn limit([coarse, middle, fine]: [f64; 3]) -> (f64, f64) {
    let change = fine - coarse;
    if (middle - coarse) * (fine - middle) <= 0.0 {
        return (
            fine,
            coarse.max(middle).max(fine) - coarse.min(middle).min(fine),
        );
    }
    // After a halving of the cells, an error of first order equals the change, and one of second
    // order is a third of it. The result spans both.
    (fine + 2.0 / 3.0 * change, change.abs() / 3.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_covers_errors_of_first_to_second_order() {
        for order in [1.0, 1.5, 2.0] {
            let (value, uncertainty) = limit(DIVISOR_SHARES.map(|it| 5.0 - (0.1 / it).powf(order)));
            assert!((value - 5.0).abs() <= uncertainty + 1e-12, "order {order}");
        }
        assert_eq!(limit([5.0, 5.5, 5.25]), (5.25, 0.5));
    }
}
