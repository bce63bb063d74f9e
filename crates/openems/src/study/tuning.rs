//! Adjusts parameters until the antenna resonates on a target and is matched there.

use anyhow::{Result, anyhow, bail, ensure};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_verifier::{Finding, Verdict};

use super::search::{Miss, Slopes};
use crate::model::Model;
use crate::results::{Results, decibels, magnitude_at};
use crate::review::Review;
use crate::runs::{Request, Simulator, Solved};

const MAX_PARAMETERS: usize = 4;
const MAX_SOLVES: usize = 50;
/// The first step of each parameter: large against the mesh's noise, and small enough to be linear.
const PROBE_STEPS: [f64; 2] = [0.04, 0.1];
/// Beyond this factor from its start, a parameter describes another antenna.
const MAX_FACTOR: f64 = 4.0;
/// A step this small, 0.02 %, is lost in the noise of the mesh.
const MIN_STEP: f64 = 2e-4;
const CHECK: &str = "target_reached";

/// What to adjust, and to what end.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tuning {
    pub parameters: Vec<String>,
    pub target_ghz: f64,
    /// At the target frequency.
    pub s11_max_db: f64,
    /// How far the resonance may lie from the target.
    pub tolerance_pct: f64,
    /// The confirming run counts too.
    pub max_solves: usize,
}

/// How a tuning ended. Unless it reached its target, the model is unchanged.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Tuned {
    reached: bool,
    verdict: Verdict,
    checks: Vec<Finding>,
    /// The values that were saved.
    parameters: Option<IndexMap<String, f64>>,
    /// Runs of the engine; a model that was solved before needs none.
    solves: usize,
    history: Vec<Trial>,
    /// Of the confirming run.
    results: Option<Results>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
struct Trial {
    parameters: IndexMap<String, f64>,
    f_res_ghz: f64,
    s11_min_db: f64,
    s11_at_target_db: f64,
    zin_at_fres_ohm: [f64; 2],
    run_id: Option<String>,
    #[serde(skip)]
    miss: Miss,
}

impl Tuning {
    pub(crate) fn check(&self, model: &Model) -> Result<()> {
        let names = &self.parameters;
        ensure!(
            (1..=MAX_PARAMETERS).contains(&names.len()),
            "`parameters` must name 1 to {MAX_PARAMETERS} parameters"
        );
        for (index, name) in names.iter().enumerate() {
            ensure!(
                !names[..index].contains(name),
                "`parameters` names one twice: `{name}`"
            );
            ensure!(
                model.effective_parameter(name)? != 0.0,
                "steps are relative, so `{name}` cannot start at 0; set it to a first guess"
            );
        }
        let band = model.scene()?.band;
        ensure!(
            band.fmin_ghz < self.target_ghz && self.target_ghz < band.fmax_ghz,
            "the target is out of reach: {} GHz lies outside the simulated band, {} to {} GHz; \
             set a band around the target first",
            self.target_ghz,
            band.fmin_ghz,
            band.fmax_ghz
        );
        ensure!(
            self.s11_max_db < 0.0,
            "`s11_max_db` must be negative, such as -10: {}",
            self.s11_max_db
        );
        ensure!(
            (0.05..=20.0).contains(&self.tolerance_pct),
            "`tolerance_pct` must be from 0.05 to 20: {}",
            self.tolerance_pct
        );
        ensure!(
            (2..=MAX_SOLVES).contains(&self.max_solves),
            "`max_solves` must be from 2 to {MAX_SOLVES}: {}",
            self.max_solves
        );
        Ok(())
    }

    pub(crate) fn run(&self, simulator: &Simulator<'_>, model: &Model) -> Result<Tuned> {
        let mut search = Search {
            tuning: self,
            simulator,
            model,
            history: Vec::new(),
            solves: 0,
        };
        let found = search.find().and_then(|trial| search.confirm(&trial));
        let Search {
            history, solves, ..
        } = search;
        let (finding, parameters, results) = match found {
            Ok(trial) => {
                let results = simulator.project.shown("")?.results()?;
                (
                    Finding::pass(CHECK, trial.describe()),
                    Some(trial.parameters),
                    Some(results),
                )
            }
            Err(error) => {
                let OutOfReach { cause, fix } = error.downcast()?;
                let distance = |it: &&Trial| it.s11_at_target_db;
                let best = history
                    .iter()
                    .min_by(|a, b| distance(a).total_cmp(&distance(b)));
                let best = best
                    .map(|it| format!("; at best, {}", it.describe()))
                    .unwrap_or_default();
                let detail = format!(
                    "the target is out of reach, and the model is unchanged: {cause}{best}"
                );
                (Finding::fail(CHECK, detail).with_fix(fix), None, None)
            }
        };
        let checks = vec![finding];
        let verdict = results
            .as_ref()
            .map_or(Verdict::of(&checks), |it| it.summary.verdict);
        Ok(Tuned {
            reached: parameters.is_some(),
            verdict,
            checks,
            parameters,
            solves,
            history,
            results,
        })
    }

    fn is_on_frequency(&self, trial: &Trial) -> bool {
        100.0 * (trial.f_res_ghz / self.target_ghz - 1.0).abs() <= self.tolerance_pct
    }

    fn is_met(&self, trial: &Trial) -> bool {
        self.is_on_frequency(trial) && trial.s11_at_target_db <= self.s11_max_db
    }
}

impl Trial {
    fn describe(&self) -> String {
        let values: Vec<_> = self
            .parameters
            .iter()
            .map(|(name, value)| format!("{name} = {value}"))
            .collect();
        let (values, resistance) = (values.join(", "), self.zin_at_fres_ohm[0]);
        format!(
            "with {values} it resonates at {:.4} GHz with {resistance:.1} ohm, and S11 is {:.1} dB at the target",
            self.f_res_ghz, self.s11_at_target_db
        )
    }

    fn values(&self) -> Vec<f64> {
        self.parameters.values().copied().collect()
    }
}

/// Why a search gave up, as opposed to why it could not run.
#[derive(Debug)]
struct OutOfReach {
    cause: String,
    fix: &'static str,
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

const OTHER_PARAMETERS: &str =
    "name a length that sets the resonance and, for the match, one that moves the feed";

struct Search<'a> {
    tuning: &'a Tuning,
    simulator: &'a Simulator<'a>,
    model: &'a Model,
    history: Vec<Trial>,
    solves: usize,
}

impl Search<'_> {
    fn find(&mut self) -> Result<Trial> {
        let names = &self.tuning.parameters;
        let start = names
            .iter()
            .map(|name| self.model.effective_parameter(name))
            .collect::<Result<Vec<_>>>()?;
        let mut slopes = Slopes::unknown(names.len());
        let mut here = self.try_out(&start)?;
        let mut round = 0;
        while !self.tuning.is_met(&here) {
            if self.history.len() + 1 >= self.tuning.max_solves {
                let cause = format!("{} solves did not find it", self.history.len());
                return Err(out_of_reach(
                    cause,
                    "start from the best values, allow more solves, or name other parameters",
                ));
            }
            let values = if round < names.len() {
                self.probe(&here, round, &start)?
            } else {
                self.advance(&here, &slopes, &start)?
            };
            let next = self.try_out(&values)?;
            let step: Vec<_> = values
                .iter()
                .zip(here.values())
                .map(|(new, old)| (new / old).ln())
                .collect();
            slopes.learn(&step, here.miss, next.miss);
            (here, round) = (next, round + 1);
        }
        Ok(here)
    }

    /// Moves one parameter, in the direction that helps if it is a resonant length.
    fn probe(&self, here: &Trial, parameter: usize, start: &[f64]) -> Result<Vec<f64>> {
        let size = here.miss[0]
            .abs()
            .clamp(PROBE_STEPS[0], PROBE_STEPS[1])
            .copysign(here.miss[0]);
        let along = |size: f64| {
            (0..start.len())
                .map(|i| if i == parameter { size } else { 0.0 })
                .collect::<Vec<_>>()
        };
        let moved = self
            .moved(here, &along(size), start)
            .or_else(|_| self.moved(here, &along(-size), start));
        moved.map_err(|cause| out_of_reach(format!("{cause:#}"), OTHER_PARAMETERS))
    }

    /// Takes Newton's step, or as much of it as leaves a sound model. The review costs no solve.
    fn advance(&self, here: &Trial, slopes: &Slopes, start: &[f64]) -> Result<Vec<f64>> {
        let step = slopes.step(here.miss);
        let step =
            step.ok_or_else(|| out_of_reach("these parameters have no effect", OTHER_PARAMETERS))?;
        // With the resonance on the target and its minimum too shallow, only the match is left.
        let is_shallow =
            here.s11_min_db > self.tuning.s11_max_db && self.tuning.is_on_frequency(here);
        if (is_shallow && step.len() == 1) || step.iter().all(|it| it.abs() < MIN_STEP) {
            let what = if self.tuning.is_on_frequency(here) {
                "match"
            } else {
                "resonance"
            };
            return Err(out_of_reach(
                format!("these parameters cannot improve the {what} further"),
                OTHER_PARAMETERS,
            ));
        }
        let part = |fraction: f64| {
            self.moved(
                here,
                &step.iter().map(|it| it * fraction).collect::<Vec<_>>(),
                start,
            )
        };
        let moved = part(1.0).or_else(|_| part(0.5)).or_else(|_| part(0.25));
        moved.map_err(|cause| out_of_reach(format!("{cause:#}"), OTHER_PARAMETERS))
    }

    /// The values after a logarithmic step, if the model is sound there.
    fn moved(&self, here: &Trial, step: &[f64], start: &[f64]) -> Result<Vec<f64>> {
        let names = &self.tuning.parameters;
        let scaled = |(value, step): (f64, &f64)| {
            if *step == 0.0 {
                value
            } else {
                five_digits(value * step.exp())
            }
        };
        let values: Vec<_> = here.values().into_iter().zip(step).map(scaled).collect();
        ensure!(
            values != here.values(),
            "the next step is too small to matter"
        );
        for ((name, value), start) in names.iter().zip(&values).zip(start) {
            ensure!(
                (value / start).ln().abs() <= MAX_FACTOR.ln(),
                "`{name}` would have to change by more than a factor of {MAX_FACTOR}"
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

    /// The search leaves the far field out, since it plays no part in the target.
    fn try_out(&mut self, values: &[f64]) -> Result<Trial> {
        let mut model = self.model.with_values(&self.tuning.parameters, values)?;
        model.far_field_mut().enabled = false;
        let number = self.history.len() + 1;
        // The number of solves is unknown, so each takes a fixed part of what is left.
        let done = |solves: usize| 0.9 * (1.0 - 0.75f64.powf(solves as f64));
        let request = Request::step(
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
            &Request::step("", 0.9..1.0, "confirming: ".to_owned()),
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
            Ok(())
        })?;
        self.simulator.run(
            &tuned,
            &Request {
                progress: 1.0..1.0,
                ..Request::shown("")
            },
        )?;
        Ok(trial)
    }

    fn solve(&mut self, model: &Model, request: &Request<'_>) -> Result<Trial> {
        let Solved { summary, solution } = self.simulator.run(model, request)?;
        self.solves += usize::from(!summary.cached && summary.engine_s.is_some());
        let solved = solution.as_ref().and_then(|it| Some((it, it.response()?)));
        let (solution, response) = solved.ok_or_else(|| {
            out_of_reach(
                format!("a run failed: {}", summary.cause()),
                "mend that fault first",
            )
        })?;
        let (target, resonance) = (self.tuning.target_ghz, response.resonance);
        let at_target = magnitude_at(
            &solution.frequencies_ghz,
            &response.s[response.port],
            target,
        );
        let port_ohm = model.scene()?.ports[response.port].resistance;
        let names = self.tuning.parameters.iter();
        let trial = Trial {
            parameters: names
                .map(|name| (name.clone(), model.parameters()[name]))
                .collect(),
            f_res_ghz: resonance.f_res_ghz,
            s11_min_db: resonance.s11_min_db,
            s11_at_target_db: decibels(at_target),
            zin_at_fres_ohm: resonance.zin_at_fres_ohm,
            run_id: summary.run_id,
            miss: [
                (resonance.f_res_ghz / target).ln(),
                (resonance.zin_at_fres_ohm[0] / port_ohm).max(1e-6).ln(),
            ],
        };
        self.history.push(trial.clone());
        Ok(trial)
    }
}

/// Finer than any board is etched, and short enough to read.
fn five_digits(value: f64) -> f64 {
    format!("{value:.4e}").parse().unwrap_or(value)
}
