//! How a quantity is declared.

use std::fmt::Display;

use simgate_verifier::{Finding, Gate};

use crate::check::Check;
use crate::farfield::FarField;
use crate::response::Response;
use crate::scene::{Primitive, Scene};
use crate::solution::Solution;
use crate::units::frequency_label;

/// A scene with a solution that has a response: all that a quantity is computed from.
#[derive(Clone, Copy, Debug)]
pub struct Solved<'a> {
    pub scene: &'a Scene,
    pub solution: &'a Solution,
    /// The response of the first excited port.
    pub response: &'a Response,
}

impl<'a> Solved<'a> {
    /// `None` if the engine gave no usable signal.
    pub fn new(scene: &'a Scene, solution: &'a Solution) -> Option<Self> {
        Some(Self {
            scene,
            solution,
            response: solution.response()?,
        })
    }

    /// True unless the deepest minimum of the reflection is only a ripple in a circuit's match.
    pub fn has_resonance(&self) -> bool {
        (self.response).is_resonance(&self.response.resonance, &self.solution.frequencies_ghz)
    }

    /// True if a wire has no radius, so that the mesh decides its inductance.
    pub(super) fn has_bare_wire(&self) -> bool {
        self.scene.primitives.iter().any(Primitive::is_bare_wire)
    }

    /// A reading at each far-field frequency at which `value` gives one.
    pub fn at_each_far_field(&self, value: impl Fn(&FarField) -> Option<f64>) -> Vec<Reading> {
        let reading = |far_field: &FarField| {
            Some(Reading {
                frequency_ghz: Some(far_field.figures.f_ghz),
                ..Reading::of(value(far_field)?)
            })
        };
        self.solution
            .far_fields
            .iter()
            .filter_map(reading)
            .collect()
    }
}

/// One kind of number that is measured on a solution.
#[derive(Clone, Debug)]
pub struct Metric {
    /// The name in records and claims. It ends with the unit, as in `f_res_ghz`.
    pub name: &'static str,
    /// The unit, which is empty for a pure number.
    pub unit: &'static str,
    /// The checks that must pass before the number is final.
    pub gate: Gate,
    /// The metric's column in the table of a sweep, if it has one.
    pub sweep_column: Option<&'static str>,
    /// How a convergence check judges the metric, if it does.
    pub convergence: Option<ConvergenceRule>,
    measure: fn(&Solved<'_>) -> Vec<Reading>,
    checks: fn(&Solved<'_>) -> Vec<Finding>,
}

impl Metric {
    /// `measure` returns no reading if the quantity does not exist. Studies use its first reading.
    ///
    /// Every metric rests on a run that was solved and whose signals decayed.
    pub fn new(
        name: &'static str,
        unit: &'static str,
        measure: fn(&Solved<'_>) -> Vec<Reading>,
    ) -> Self {
        Self {
            name,
            unit,
            gate: Gate::of([Check::Solved, Check::SignalDecay]),
            sweep_column: None,
            convergence: None,
            measure,
            checks: |_| Vec::new(),
        }
    }

    /// Adds a check to the gate: a [`Check`], or one from [`Self::checked_by`].
    #[must_use]
    pub fn resting_on(self, check: impl Display) -> Self {
        Self {
            gate: self.gate.and(check),
            ..self
        }
    }

    /// Declares checks that run on every solution, and again in an audit. A check that concerns
    /// only some quantities should warn, since a failure withholds every quantity of the run.
    #[must_use]
    pub fn checked_by(self, checks: fn(&Solved<'_>) -> Vec<Finding>) -> Self {
        Self { checks, ..self }
    }

    /// Gives the metric a column in the table of every sweep.
    #[must_use]
    pub fn swept_as(self, column: &'static str) -> Self {
        Self {
            sweep_column: Some(column),
            ..self
        }
    }

    /// Gives the metric an error bar in every convergence check.
    #[must_use]
    pub fn converging(self, rule: ConvergenceRule) -> Self {
        Self {
            convergence: Some(rule),
            ..self
        }
    }

    /// The readings that are finite, since JSON cannot hold NaN or infinity.
    pub fn readings(&self, solved: &Solved<'_>) -> Vec<Reading> {
        let mut readings = (self.measure)(solved);
        readings.retain(|reading| reading.value.is_finite());
        readings
    }

    /// The reading that a study compares from run to run.
    pub fn main_reading(&self, solved: &Solved<'_>) -> Option<Reading> {
        self.readings(solved).into_iter().next()
    }

    /// The checks that must pass before one of this metric's readings is final.
    pub fn gate_of(&self, reading: &Reading) -> Gate {
        reading.doubts.iter().fold(self.gate.clone(), Gate::and)
    }

    /// The name of one of this metric's readings in a record.
    pub fn name_of(&self, reading: &Reading) -> String {
        let name = reading.name_override.as_deref().unwrap_or(self.name);
        match reading.frequency_ghz {
            Some(frequency_ghz) => format!("{name}@{}GHz", frequency_label(frequency_ghz)),
            None => name.to_owned(),
        }
    }

    /// The name without its unit: `f_res` for `f_res_ghz`.
    pub fn stem(&self) -> &'static str {
        match self.name.rsplit_once('_') {
            Some((stem, _)) if !self.unit.is_empty() => stem,
            _ => self.name,
        }
    }

    pub(super) fn check(&self, solved: &Solved<'_>) -> Vec<Finding> {
        (self.checks)(solved)
    }
}

/// One value of a metric.
#[derive(Clone, Debug)]
pub struct Reading {
    pub value: f64,
    /// True if `value` is only a bound on the real value, so that its convergence means nothing.
    pub is_only_a_bound: bool,
    /// The checks that found fault with this reading, and not with the metric's other readings.
    pub doubts: Vec<Check>,
    /// The JSON pointer of the value within the figures, if they have a field for it. Any other
    /// reading is listed under their `quantities`.
    pub(super) field: Option<String>,
    name_override: Option<String>,
    frequency_ghz: Option<f64>,
}

impl Reading {
    pub fn of(value: f64) -> Self {
        Self {
            value,
            is_only_a_bound: false,
            doubts: Vec::new(),
            field: None,
            name_override: None,
            frequency_ghz: None,
        }
    }

    /// Keeps the reading from being final if `is_doubted`. The finding of `check` gives the cause.
    #[must_use]
    pub fn doubted_by(mut self, check: Check, is_doubted: bool) -> Self {
        self.doubts.extend(is_doubted.then_some(check));
        self
    }

    /// Names one of several readings, in place of the metric's name.
    #[must_use]
    pub fn named(self, name: String) -> Self {
        Self {
            name_override: Some(name),
            ..self
        }
    }

    #[must_use]
    pub(super) fn in_field(self, pointer: impl Into<String>) -> Self {
        Self {
            field: Some(pointer.into()),
            ..self
        }
    }
}

/// When a metric counts as converged with the mesh.
#[derive(Clone, Copy, Debug)]
pub struct ConvergenceRule {
    /// The name of the check, which also names the metric in its sentences.
    pub check: &'static str,
    pub tolerance: Tolerance,
    /// True if a study has no result unless this metric converges. Otherwise the study only warns.
    pub is_essential: bool,
    /// True if the metric drifts with a port of zero width, whose inductance grows with refinement.
    pub drifts_with_line_port: bool,
}

impl ConvergenceRule {
    pub fn new(check: &'static str, tolerance: Tolerance) -> Self {
        Self {
            check,
            tolerance,
            is_essential: false,
            drifts_with_line_port: false,
        }
    }
}

/// The largest uncertainty with which a metric counts as converged.
#[derive(Clone, Copy, Debug)]
pub enum Tolerance {
    /// A difference in the metric's unit.
    Absolute(f64),
    /// A fraction of the value on the finest mesh.
    Relative(f64),
    /// A difference in linear magnitude, for a level in decibels. Decibels would exaggerate any
    /// change in a deep minimum. `of` names the magnitude in messages, such as `|S11|`.
    LinearMagnitude { within: f64, of: &'static str },
}
