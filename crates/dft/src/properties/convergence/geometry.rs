//! What the error of a relaxed geometry does to a value.
//!
//! The forces and stress on each rung of a ladder say where that rung would relax to. With a value's
//! slope, that gives the value's change there. On the first rung this is the error of the residual
//! forces, and from rung to rung it is the error that the settings cause through the geometry.

use anyhow::Result;

use crate::cache::{CalculationCache, Conditions};
use crate::converge::{Axis, Ladders, Observable, Reading};
use crate::engine::GroundState;
use crate::properties::relaxation::{STIFFNESS_MARGIN, Slope, Stiffness};

const VALUE: &str = "value";

/// A number that depends on the geometry.
pub(super) struct Tracked {
    pub(super) name: &'static str,
    pub(super) value: f64,
    pub(super) tolerance: Option<f64>,
}

/// The slopes of a list of tracked numbers.
pub(super) struct GeometryEffect<'a> {
    /// `None` if the geometry was given, and not computed.
    stiffness: Option<&'a Stiffness>,
    slopes: Vec<Slope>,
}

/// One number that `read` computes under any conditions.
struct Number<'a, 'engine, F> {
    cache: &'a mut CalculationCache<'engine>,
    effect: GeometryEffect<'a>,
    read: F,
}

impl<'a> GeometryEffect<'a> {
    pub(super) fn new(stiffness: Option<&'a Stiffness>) -> Self {
        Self {
            stiffness,
            slopes: Vec::new(),
        }
    }

    pub(super) fn measure(
        &mut self,
        conditions: &Conditions,
        mut read: impl FnMut(&Conditions) -> Result<Vec<Tracked>>,
    ) -> Result<()> {
        if let Some(stiffness) = self.stiffness {
            let values = |conditions: &Conditions| {
                Ok(read(conditions)?
                    .iter()
                    .map(|tracked| tracked.value)
                    .collect())
            };
            self.slopes = stiffness.slopes(conditions, values)?;
        }
        Ok(())
    }

    /// A reading of each number, and one of its change on the way to the minimum that `ground` implies.
    pub(super) fn readings(
        &self,
        numbers: &[Tracked],
        conditions: &Conditions,
        ground: &GroundState,
    ) -> Vec<Reading> {
        let mut readings: Vec<_> = (numbers.iter())
            .map(|number| Reading::new(number.name, [number.value], number.tolerance))
            .collect();
        if let Some(stiffness) = self.stiffness {
            for (number, slope) in numbers.iter().zip(&self.slopes) {
                let change = stiffness.change_at_minimum(slope, &conditions.structure, ground);
                readings.push(Reading::new(
                    &through_geometry(number.name),
                    [change],
                    number.tolerance,
                ));
            }
        }
        readings
    }
}

impl<F> Observable for Number<'_, '_, F>
where
    F: FnMut(&mut CalculationCache<'_>, &Conditions) -> Result<Vec<Tracked>>,
{
    fn prepare_step(&mut self, coarse: &Conditions) -> Result<()> {
        (self.effect).measure(coarse, |conditions| (self.read)(self.cache, conditions))
    }

    fn read(&mut self, conditions: &Conditions, _: Axis) -> Result<Vec<Reading>> {
        let numbers = (self.read)(self.cache, conditions)?;
        let ground = self.cache.ground_state(conditions)?;
        Ok(self.effect.readings(&numbers, conditions, &ground))
    }
}

/// The error of the reading `name`, from the settings and from the relaxed geometry.
pub(super) fn uncertainty(ladders: &Ladders, name: &str) -> Option<f64> {
    let through_geometry = through_geometry(name);
    let residual = ladders.value(&through_geometry).unwrap_or_default().abs();
    let from_settings = ladders.uncertainty(&through_geometry).unwrap_or_default();
    Some(ladders.uncertainty(name)? + from_settings + STIFFNESS_MARGIN * residual)
}

/// As [`uncertainty`], for a number that `read` computes on the rungs of `ladders`.
pub(super) fn uncertainty_of(
    cache: &mut CalculationCache<'_>,
    ladders: &Ladders,
    stiffness: Option<&Stiffness>,
    mut read: impl FnMut(&mut CalculationCache<'_>, &Conditions) -> Result<f64>,
) -> Result<Option<f64>> {
    let mut number = Number {
        cache,
        effect: GeometryEffect::new(stiffness),
        read: |cache: &mut CalculationCache<'_>, conditions: &Conditions| {
            Ok(vec![Tracked {
                name: VALUE,
                value: read(cache, conditions)?,
                tolerance: None,
            }])
        },
    };
    Ok(uncertainty(&ladders.retraced(&mut number)?, VALUE))
}

fn through_geometry(name: &str) -> String {
    format!("{name} through the geometry")
}
