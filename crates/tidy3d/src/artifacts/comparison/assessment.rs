//! Judges one curve: whether it has converged, and its error bar.

use super::check::{Check, Outcome};
use super::curve::Curve;
use super::refinement::Refinement;
use super::series::Series;
use super::trend::Trend;
use super::watched::Watched;
use crate::quantities::EFFECTIVE_INDEX;

/// A `tolerance` may be this many times the default. No error bar of FDTD may be wider either.
const MAX_LOOSENING: f64 = 5.0;
/// An error bar may be this many times the tolerance, since a change is only a part of the error.
const ERROR_PER_TOLERANCE: f64 = 3.0;
/// The widest error bar of a mode solver's value, as a share of that value.
const MAX_MODE_ERROR_SHARE: f64 = 0.1;
/// The factor of safety on `staircase_error`, which takes the slope at the staircased size.
const STAIRCASE_SAFETY: f64 = 1.4;
/// The factor of safety on `plane_error`, whose rate of decay is an estimate.
const PLANE_SAFETY: f64 = 2.0;
/// The further factor of safety for a mode solver's series of which only the changes are known.
const CHANGES_ONLY_SAFETY: f64 = 2.0;

pub(super) struct Assessment {
    pub(super) outcomes: Vec<Outcome>,
    pub(super) uncertainty: Option<f64>,
    /// The sources of error that the uncertainty includes.
    pub(super) covers: Vec<&'static str>,
}

/// The limits for one quantity, in its unit.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    default_change: f64,
    /// The caller's tolerance, as far as it may go.
    given_change: Option<f64>,
}

impl Limits {
    pub(super) fn new(default_change: f64, given_change: Option<f64>) -> Self {
        Self {
            default_change,
            given_change: given_change.map(|given| given.min(MAX_LOOSENING * default_change)),
        }
    }

    /// The limits for a mode solver, where a tolerance can only add a demand.
    pub(super) fn for_modes(peak: f64, given_change: Option<f64>) -> Self {
        Self {
            default_change: MAX_MODE_ERROR_SHARE * peak,
            given_change: given_change.map(|given| given.min(MAX_MODE_ERROR_SHARE * peak)),
        }
    }

    pub(super) fn change(self) -> f64 {
        self.given_change.unwrap_or(self.default_change)
    }
}

/// One curve in its study.
pub(super) struct Case<'a> {
    pub(super) series: &'a Series,
    pub(super) refinement: &'a Refinement,
    pub(super) watched: &'a Watched,
    pub(super) curve: &'a Curve,
}

impl Case<'_> {
    pub(super) fn assess(&self) -> Assessment {
        let mut assessment = Assessment {
            outcomes: self.confinement().into_iter().collect(),
            uncertainty: None,
            covers: vec!["grid"],
        };
        let Some(ladder) = &self.refinement.ladder else {
            if let [.., coarse, fine] = self.series.by_grid()[..] {
                let change = self.curve.difference(coarse, fine);
                assessment
                    .outcomes
                    .push(self.change_within(Check::GridConvergence, change));
            }
            self.add_run_time(&mut assessment);
            return assessment;
        };
        let [coarse, middle, fine] = ladder.runs;
        let span = self.curve.difference(coarse, middle) + self.curve.difference(middle, fine);
        if !span.is_finite() {
            assessment
                .outcomes
                .push(self.change_within(Check::GridConvergence, span));
            return assessment;
        }
        let trend = Trend::of(self.curve, ladder);
        let limits = self.watched.limits;
        let mut widest = ERROR_PER_TOLERANCE * limits.change();
        if self.series.is_time_domain() {
            widest = widest.min(MAX_LOOSENING * limits.default_change);
            self.add_fdtd_grid(&trend, &mut assessment);
        } else {
            widest = widest.min(MAX_MODE_ERROR_SHARE * self.curve.peak);
            self.add_mode_grid(&trend, &mut assessment);
        }
        self.add_run_time(&mut assessment);
        let error = assessment.uncertainty.unwrap_or(f64::INFINITY);
        let detail = format!("may be off by {error:.2e} (limit {widest:.2e})");
        assessment
            .outcomes
            .push(self.outcome(Check::RemainingError, error <= widest, &detail));
        assessment
    }

    fn add_fdtd_grid(&self, trend: &Trend, assessment: &mut Assessment) {
        let change = trend.credible_change;
        let limits = self.watched.limits;
        let is_only_tolerated = limits.default_change < change && change <= limits.change();
        assessment
            .outcomes
            .push(if is_only_tolerated && !trend.is_settling {
                let detail = format!(
                    "changes by {change:.2e} and does not settle, which no `tolerance` mends"
                );
                self.outcome(Check::GridConvergence, false, &detail)
            } else {
                self.change_within(Check::GridConvergence, change)
            });
        let mut error = trend.smooth_error;
        if self.series.is_staircased() {
            error = error.max(trend.erratic_error);
        }
        let excess = self.series.finest().artifact.metadata.excess_power;
        if let Some(excess) = excess.filter(|_| self.watched.definition().is_relative_to_input) {
            error += match self.watched.changes.unit.as_str() {
                "dB" => 10.0 * (1.0 + excess).log10(),
                _ => excess * self.curve.peak,
            };
            assessment.covers.push("power balance");
        }
        assessment.uncertainty = Some(error);
    }

    /// A staircase makes a mode's index jump about, so its changes say little: three grids can agree
    /// on a core of the wrong size. The error bar therefore comes from the field.
    fn add_mode_grid(&self, trend: &Trend, assessment: &mut Assessment) {
        let limits = self.watched.limits;
        let finest = self.series.runs.len() - 1;
        let errors = self
            .curve
            .mode()
            .and_then(|mode| self.watched.mode_errors(mode));
        let (Some(errors), Some(ladder)) = (errors, &self.refinement.ladder) else {
            let change = trend.credible_change;
            assessment
                .outcomes
                .push(self.change_within(Check::GridConvergence, change));
            let error = trend.erratic_error * CHANGES_ONLY_SAFETY;
            assessment.uncertainty = Some(error.max(trend.smooth_error));
            return;
        };
        let index_error = |run: usize| {
            // A coarse grid can miss an interface, whose error its own field then does not show.
            let scaled = errors.staircase[finest] * self.refinement.coarseness[run];
            STAIRCASE_SAFETY * errors.staircase[run].max(scaled) + PLANE_SAFETY * errors.plane
        };
        let stray = (0..finest).find(|&run| {
            errors.index.difference(run, finest) > index_error(run) + index_error(finest)
        });
        assessment.outcomes.push(match (stray, limits.given_change) {
            (Some(run), _) => {
                let detail = format!(
                    "has an index that differs by {:.2e} in `{}`, more than the grids explain; the runs may differ in structure, symmetry or mode",
                    errors.index.difference(run, finest),
                    self.series.runs[run].artifact.id()
                );
                self.outcome(Check::GridConvergence, false, &detail)
            }
            (None, Some(_)) => self.change_within(Check::GridConvergence, trend.credible_change),
            (None, None) => {
                self.outcome(Check::GridConvergence, true, "changes no more than the grids explain")
            }
        });
        let mut error = index_error(finest);
        if self.watched.quantity != EFFECTIVE_INDEX.name {
            // If the index changed less than it may be off, the same goes for the mode's other values.
            let seen = Trend::of(errors.index, ladder).erratic_error;
            let by_changes = trend.erratic_error * (error / seen).max(1.0);
            error = by_changes.max(self.curve.peak * error / errors.index.peak);
        }
        assessment.uncertainty = Some(error);
        assessment.covers.push("plane size");
    }

    fn add_run_time(&self, assessment: &mut Assessment) {
        let Some([shorter, longer]) = self.series.by_duration() else {
            return;
        };
        let change = self.curve.difference(shorter, longer);
        assessment
            .outcomes
            .push(self.change_within(Check::RunTimeConvergence, change));
        if let Some(error) = assessment
            .uncertainty
            .as_mut()
            .filter(|_| change.is_finite())
        {
            *error += change;
            if self.series.is_much_longer(shorter, longer) {
                assessment.covers.push("run time");
            }
        }
    }

    /// Gives `None` for a curve that is no mode's, and for a mode of FDTD that drew no objection.
    fn confinement(&self) -> Option<Outcome> {
        const CHECK: Check = Check::ModeConfinement;
        let mut unconfined = self.watched.unconfined.iter();
        let problem = match self.curve.mode() {
            Some(mode) => unconfined.find(|it| it.mode == mode),
            // A sum over the modes.
            None => unconfined.find(|it| !it.is_incidental),
        };
        match problem {
            Some(problem) => {
                let detail = format!("is of a mode that is not confined ({})", problem.cause);
                Some(self.outcome(CHECK, false, &detail))
            }
            None if self.series.is_time_domain() => None,
            None if self.watched.has_mode_fields => {
                Some(self.outcome(CHECK, true, "is of a confined mode"))
            }
            None => {
                let detail =
                    "is of a mode whose field is not in the file; keep all of E and H in `fields`";
                Some(self.outcome(CHECK, false, detail))
            }
        }
    }

    fn change_within(&self, check: Check, change: f64) -> Outcome {
        let limit = self.watched.limits.change();
        let detail = if change.is_finite() {
            format!("changes by {change:.2e} (limit {limit:.2e})")
        } else {
            let cause = self.watched.why_not_read.as_deref();
            format!(
                "cannot be compared: {}",
                cause.unwrap_or("the runs do not have it at the same points")
            )
        };
        self.outcome(check, change <= limit, &detail)
    }

    fn outcome(&self, check: Check, has_passed: bool, detail: &str) -> Outcome {
        Outcome {
            check,
            has_passed,
            detail: format!(
                "{} {detail}",
                self.curve.describe(&self.watched.changes.name)
            ),
        }
    }
}
