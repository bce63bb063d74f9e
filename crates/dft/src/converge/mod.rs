//! Converges any [`Observable`] in the cutoff, then in the k-grid, and then in any vacuum.

mod axis;
mod ladder;
mod reading;
#[cfg(test)]
mod tests;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use simgate_verifier::{Finding, Status};

pub(crate) use self::axis::{Axis, MAX_CUTOFF_EV, MAX_KPTS_DENSITY};
pub(crate) use self::ladder::{Ladder, Rung};
pub(crate) use self::reading::{Observable, Reading};
use crate::cache::Conditions;

/// The ladders of one observable. Each runs at the settings that the one before recommends.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ladders {
    /// The starting conditions, whose convergence is being checked.
    pub(crate) conditions: Conditions,
    pub(crate) cutoff: Ladder,
    pub(crate) k_grid: Ladder,
    /// `None` for a bulk crystal.
    #[serde(default)]
    pub(crate) vacuum: Option<Ladder>,
}

impl Ladders {
    pub(crate) fn climb(observable: &mut impl Observable, conditions: &Conditions) -> Result<Self> {
        let cutoff = Ladder::climb(observable, Axis::Cutoff, conditions)?;
        let k_grid = Ladder::climb(observable, Axis::KGrid, &cutoff.recommended)?;
        let vacuum = (!conditions.structure.is_bulk())
            .then(|| Ladder::climb(observable, Axis::Vacuum, &k_grid.recommended))
            .transpose()?;
        Ok(Self {
            conditions: conditions.clone(),
            cutoff,
            k_grid,
            vacuum,
        })
    }

    /// The same rungs with the readings of another `observable`, which gives its uncertainties
    /// with no new ground state.
    pub(crate) fn retraced(&self, observable: &mut impl Observable) -> Result<Self> {
        observable.prepare_step(&self.conditions)?;
        let mut retraced = |ladder: &Ladder, axis| ladder.retraced(observable, axis);
        Ok(Self {
            conditions: self.conditions.clone(),
            cutoff: retraced(&self.cutoff, Axis::Cutoff)?,
            k_grid: retraced(&self.k_grid, Axis::KGrid)?,
            vacuum: (self.vacuum.as_ref())
                .map(|ladder| retraced(ladder, Axis::Vacuum))
                .transpose()?,
        })
    }

    pub(crate) fn by_axis(&self) -> impl Iterator<Item = (Axis, &Ladder)> {
        let vacuum = self.vacuum.as_ref().map(|ladder| (Axis::Vacuum, ladder));
        [(Axis::Cutoff, &self.cutoff), (Axis::KGrid, &self.k_grid)]
            .into_iter()
            .chain(vacuum)
    }

    /// The lowest converged settings, or else the finest that a run may use.
    pub(crate) fn recommended(&self) -> &Conditions {
        &self.vacuum.as_ref().unwrap_or(&self.k_grid).recommended
    }

    /// True if every ladder found converged settings, which need not be the starting ones.
    pub(crate) fn found_converged_settings(&self) -> bool {
        self.by_axis().all(|(_, ladder)| ladder.has_converged())
    }

    /// The reason why the starting settings are not converged, or `None` if they are converged.
    pub(crate) fn unconverged_reason(&self) -> Option<String> {
        let reasons: Vec<_> = self
            .first_steps()
            .filter(|(_, step)| step.status != Status::Pass)
            .map(|(axis, step)| format!("the {axis} is not converged {}", step.detail))
            .collect();
        (!reasons.is_empty()).then(|| reasons.join("; "))
    }

    /// The finding of `check`, which passes if the starting settings are converged. It states only
    /// changes, so it reveals no withheld value.
    pub(crate) fn finding(
        &self,
        check: impl std::fmt::Display,
        status_if_unconverged: Status,
    ) -> Finding {
        if let Some(reason) = self.unconverged_reason() {
            return Finding::new(check, status_if_unconverged, reason).with_fix(self.advice());
        }
        let steps: Vec<_> = self
            .first_steps()
            .map(|(axis, step)| format!("{axis} {}", step.detail))
            .collect();
        Finding::pass(check, steps.join("; "))
    }

    /// The error of a reading at the starting settings, from all ladders together.
    pub(crate) fn uncertainty(&self, name: &str) -> Option<f64> {
        self.by_axis()
            .map(|(axis, ladder)| ladder.uncertainty(axis, name))
            .sum()
    }

    /// The value of a reading at the starting settings.
    pub(crate) fn value(&self, name: &str) -> Option<f64> {
        self.cutoff.rungs.first()?.value(name)
    }

    /// The sources of error that [`Self::uncertainty`] includes, as a record names them.
    pub(crate) fn covers(&self) -> Vec<&'static str> {
        let vacuum = self.vacuum.as_ref().map(|_| "vacuum");
        ["cutoff", "k-points"].into_iter().chain(vacuum).collect()
    }

    fn advice(&self) -> String {
        let recommended = self.recommended().parameters;
        if !self.found_converged_settings() {
            "no settings within the limits converge; try another `engine`".to_owned()
        } else if recommended.extra_vacuum_a > self.conditions.parameters.extra_vacuum_a {
            "compute again without `ecut` and `kpts_density`, which takes the recommended settings and vacuum".to_owned()
        } else {
            format!(
                "compute with ecut={:.0} and kpts_density={}",
                recommended.ecut_ev.ceil(),
                recommended.kpts_density
            )
        }
    }

    fn first_steps(&self) -> impl Iterator<Item = (Axis, &Finding)> {
        self.by_axis()
            .filter_map(|(axis, ladder)| Some((axis, ladder.steps.first()?)))
    }
}
