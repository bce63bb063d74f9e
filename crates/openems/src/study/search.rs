//! The search of a tuning: probes along each parameter, Broyden's steps, and a confirming run.

use anyhow::{Result, anyhow, bail, ensure};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_antenna::model::Model;
use simgate_antenna::quantities::Solved;
use simgate_antenna::response::magnitude_at;
use simgate_antenna::review::Review;
use simgate_antenna::units::{decibels, to_significant_digits};

use super::broyden::{Jacobian, Residual};
use super::tuning::Tuning;
use crate::simulate::{RunRequest, Simulator};

/// Limits on the first logarithmic step of each parameter: large enough to stand out from meshing
/// noise, and small enough for the response to be linear.
const MIN_PROBE_STEP: f64 = 0.04;
const MAX_PROBE_STEP: f64 = 0.1;
/// A parameter may change by at most this factor from its start, or the design becomes another
/// antenna.
const MAX_CHANGE_FACTOR: f64 = 4.0;
/// A step below this, 0.02 %, is lost in meshing noise.
const MIN_STEP: f64 = 2e-4;
/// Significant digits of a tuned value: finer than any board is etched, and short enough to read.
const PARAMETER_DIGITS: usize = 5;
/// Keeps the logarithm finite when the input resistance is zero or negative.
const MIN_RESISTANCE_RATIO: f64 = 1e-6;
/// The share of the job's progress that comes before the confirming run.
const SEARCH_SHARE: f64 = 0.9;
/// The number of solves is unknown, so each leaves this share of the remaining progress.
const REMAINING_SHARE: f64 = 0.75;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Trial {
    pub(super) parameters: IndexMap<String, f64>,
    pub(super) f_res_ghz: f64,
    s11_min_db: f64,
    pub(super) s11_at_target_db: f64,
    zin_at_fres_ohm: [f64; 2],
    run_id: Option<String>,
    #[serde(skip)]
    residual: Residual,
}

impl Trial {
    pub(super) fn describe(&self) -> String {
        let values: Vec<_> = self
            .parameters
            .iter()
            .map(|(name, value)| format!("{name} = {value}"))
            .collect();
        let values = values.join(", ");
        let [resistance, _] = self.zin_at_fres_ohm;
        format!(
            "with {values} it resonates at {:.4} GHz with {resistance:.1} ohm, and S11 is {:.1} dB at the target",
            self.f_res_ghz, self.s11_at_target_db
        )
    }

    fn values(&self) -> Vec<f64> {
        self.parameters.values().copied().collect()
    }
}

/// The reason why a search cannot reach its target. Any other error means that it could not run.
#[derive(Debug)]
pub(super) struct OutOfReach {
    pub(super) cause: String,
    pub(super) fix: &'static str,
}

impl std::fmt::Display for OutOfReach {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.cause)
    }
}

fn out_of_reach(cause: impl Into<String>, fix: &'static str) -> anyhow::Error {
    anyhow!(OutOfReach {
        cause: cause.into(),
        fix
    })
}

const CHOOSE_OTHER_PARAMETERS: &str =
    "name a length that sets the resonance and, for the match, one that moves the feed";

pub(super) struct Search<'a> {
    tuning: &'a Tuning,
    simulator: &'a Simulator<'a>,
    model: &'a Model,
    pub(super) history: Vec<Trial>,
    pub(super) solves: usize,
}

impl<'a> Search<'a> {
    pub(super) fn new(tuning: &'a Tuning, simulator: &'a Simulator<'a>, model: &'a Model) -> Self {
        Self {
            tuning,
            simulator,
            model,
            history: Vec::new(),
            solves: 0,
        }
    }

    /// Finds values that meet the target and saves them, or fails with [`OutOfReach`].
    pub(super) fn run(&mut self) -> Result<Trial> {
        let found = self.find()?;
        self.confirm(&found)
    }

    fn find(&mut self) -> Result<Trial> {
        let names = &self.tuning.parameters;
        let start = names
            .iter()
            .map(|name| self.model.effective_parameter(name))
            .collect::<Result<Vec<_>>>()?;
        let mut jacobian = Jacobian::zero(names.len());
        let mut current = self.evaluate(&start)?;
        let mut round = 0;
        while !self.tuning.is_met(&current) {
            if self.history.len() + 1 >= self.tuning.max_solves {
                let cause = format!("{} solves did not find it", self.history.len());
                return Err(out_of_reach(
                    cause,
                    "start from the best values, allow more solves, or name other parameters",
                ));
            }
            let values = if round < names.len() {
                self.probe(&current, round, &start)?
            } else {
                self.newton_step(&current, &jacobian, &start)?
            };
            let next = self.evaluate(&values)?;
            let step: Vec<_> = values
                .iter()
                .zip(current.values())
                .map(|(new, old)| (new / old).ln())
                .collect();
            jacobian.update(&step, current.residual, next.residual);
            current = next;
            round += 1;
        }
        Ok(current)
    }

    /// Moves one parameter, in the direction that would correct the frequency if it were a resonant
    /// length. If the model is invalid there, the other direction is tried.
    fn probe(&self, current: &Trial, parameter: usize, start: &[f64]) -> Result<Vec<f64>> {
        let size = current
            .residual
            .frequency
            .abs()
            .clamp(MIN_PROBE_STEP, MAX_PROBE_STEP)
            .copysign(current.residual.frequency);
        let along = |size: f64| {
            (0..start.len())
                .map(|i| if i == parameter { size } else { 0.0 })
                .collect::<Vec<_>>()
        };
        let values = self
            .apply_step(current, &along(size), start)
            .or_else(|_| self.apply_step(current, &along(-size), start));
        values.map_err(|cause| out_of_reach(format!("{cause:#}"), CHOOSE_OTHER_PARAMETERS))
    }

    /// Takes Newton's step, or a half or a quarter of it if the model fails its review. A review
    /// needs no solve.
    fn newton_step(&self, current: &Trial, jacobian: &Jacobian, start: &[f64]) -> Result<Vec<f64>> {
        let step = jacobian.step(current.residual);
        let step = step.ok_or_else(|| {
            out_of_reach("these parameters have no effect", CHOOSE_OTHER_PARAMETERS)
        })?;
        let is_on_frequency = self.tuning.is_on_frequency(current);
        // A single parameter serves the frequency only, so it cannot deepen a shallow minimum.
        let needs_second_parameter =
            step.len() == 1 && is_on_frequency && current.s11_min_db > self.tuning.s11_max_db;
        let has_stalled = step.iter().all(|component| component.abs() < MIN_STEP);
        if needs_second_parameter || has_stalled {
            let goal = if is_on_frequency {
                "match"
            } else {
                "resonance"
            };
            let cause = format!("these parameters cannot improve the {goal} further");
            return Err(out_of_reach(cause, CHOOSE_OTHER_PARAMETERS));
        }
        let part = |fraction: f64| {
            self.apply_step(
                current,
                &step
                    .iter()
                    .map(|component| component * fraction)
                    .collect::<Vec<_>>(),
                start,
            )
        };
        let values = part(1.0).or_else(|_| part(0.5)).or_else(|_| part(0.25));
        values.map_err(|cause| out_of_reach(format!("{cause:#}"), CHOOSE_OTHER_PARAMETERS))
    }

    /// The parameter values after a logarithmic step, if the model passes its review there.
    fn apply_step(&self, current: &Trial, step: &[f64], start: &[f64]) -> Result<Vec<f64>> {
        let names = &self.tuning.parameters;
        let scaled = |(value, step): (f64, &f64)| {
            if *step == 0.0 {
                value
            } else {
                to_significant_digits(value * step.exp(), PARAMETER_DIGITS)
            }
        };
        let values: Vec<_> = current.values().into_iter().zip(step).map(scaled).collect();
        ensure!(
            values != current.values(),
            "the next step is too small to matter"
        );
        for ((name, value), start) in names.iter().zip(&values).zip(start) {
            ensure!(
                (value / start).ln().abs() <= MAX_CHANGE_FACTOR.ln(),
                "`{name}` would have to change by more than a factor of {MAX_CHANGE_FACTOR}"
            );
        }
        let model = self
            .model
            .with_values(names, &values)
            .map_err(|error| error.context("going further spoils the model"))?;
        if let Some(failure) = Review::of_model(&model).failure() {
            bail!("going further spoils the model: {}", failure.detail);
        }
        Ok(values)
    }

    /// Solves with these values. The far field is turned off, since the target does not depend on
    /// it.
    fn evaluate(&mut self, values: &[f64]) -> Result<Trial> {
        let mut model = self.model.with_values(&self.tuning.parameters, values)?;
        model.far_field_mut().enabled = false;
        let number = self.history.len() + 1;
        let done = |solves: usize| SEARCH_SHARE * (1.0 - REMAINING_SHARE.powf(solves as f64));
        let request = RunRequest::step(
            "tuning",
            done(number - 1)..done(number),
            format!("solve {number}: "),
        );
        self.solve(&model, &request)
    }

    /// Runs the model in full as it would be saved, and saves it only if that meets the target too.
    fn confirm(&mut self, found: &Trial) -> Result<Trial> {
        let names = &self.tuning.parameters;
        let tuned = self.model.with_values(names, &found.values())?;
        let trial = self.solve(
            &tuned,
            &RunRequest::step("", SEARCH_SHARE..1.0, "confirming: ".to_owned()),
        )?;
        if !self.tuning.is_met(&trial) {
            return Err(out_of_reach(
                "the confirming run misses it",
                "ask for a little more than is needed",
            ));
        }
        self.simulator.project.edit(|saved| {
            ensure!(
                saved.scene()? == self.model.scene()?,
                "it was edited during the tuning; the earlier model was tuned {}",
                trial.describe()
            );
            *saved = saved.with_values(names, &trial.values())?;
            Ok(format!("tuned {}", trial.describe()))
        })?;
        // This reuses the confirming run, and publishes it.
        self.simulator.run(
            &tuned,
            &RunRequest {
                progress: 1.0..1.0,
                ..RunRequest::shown("")
            },
        )?;
        Ok(trial)
    }

    fn solve(&mut self, model: &Model, request: &RunRequest<'_>) -> Result<Trial> {
        let run = self.simulator.run(model, request)?;
        let summary = &run.summary;
        if !summary.cached && summary.engine_s.is_some() {
            self.solves += 1;
        }
        let Solved {
            scene,
            solution,
            response,
        } = run.solved().ok_or_else(|| {
            out_of_reach(
                format!("a run failed: {}", summary.failure_cause()),
                "mend that fault first",
            )
        })?;
        let target_ghz = self.tuning.target_ghz;
        let resonance = response.resonance;
        let [resistance_ohm, _] = resonance.zin_at_fres_ohm;
        let at_target = magnitude_at(&solution.frequencies_ghz, response.reflection(), target_ghz);
        let port_ohm = scene.ports[response.port].reference_ohm();
        let names = self.tuning.parameters.iter();
        let trial = Trial {
            parameters: names
                .map(|name| (name.clone(), model.parameters()[name]))
                .collect(),
            f_res_ghz: resonance.f_res_ghz,
            s11_min_db: resonance.s11_min_db,
            s11_at_target_db: decibels(at_target),
            zin_at_fres_ohm: resonance.zin_at_fres_ohm,
            run_id: summary.run_id.clone(),
            residual: Residual {
                frequency: (resonance.f_res_ghz / target_ghz).ln(),
                resistance: (resistance_ohm / port_ohm).max(MIN_RESISTANCE_RATIO).ln(),
            },
        };
        self.history.push(trial.clone());
        Ok(trial)
    }
}
