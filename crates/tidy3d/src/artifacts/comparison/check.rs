//! The checks of a comparison, and the gates that they form.

use simgate_text::listed;
use simgate_verifier::{Finding, Gate, Rules, Status};
use strum::IntoEnumIterator;

/// The maximum number of cases that one finding names.
pub(super) const MAX_LISTED: usize = 4;
/// The revision of the checks that judge each curve alone, and each axis of the grid.
const REVISION: u32 = 2;

#[derive(Clone, Copy, PartialEq, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Check {
    RunsValid,
    SameSimulation,
    SameStructures,
    Refinement,
    GridConvergence,
    RemainingError,
    RunTimeConvergence,
    ModeConfinement,
}

/// The checks of the series as a whole, which every compared value rests on.
pub(super) fn series_gate() -> Gate {
    Gate::of([Check::RunsValid, Check::SameSimulation, Check::Refinement])
}

/// The rules of this release. When a check's rule changes, raise its revision.
pub(super) fn rules() -> Rules {
    let is_revised =
        |check: &Check| !matches!(check, Check::SameSimulation | Check::SameStructures);
    let revised = Check::iter().filter(is_revised);
    revised.fold(Rules::of(Check::iter()), |rules, check| {
        rules.revised(check, REVISION)
    })
}

/// True if `rules` judged all watched quantities as one, by the total number of cells.
pub(super) fn are_first_rules(rules: &Rules) -> bool {
    rules.revision(&Check::GridConvergence.to_string()) < Some(REVISION)
}

/// What one check says of one curve.
#[derive(Clone)]
pub(super) struct Outcome {
    pub(super) check: Check,
    pub(super) has_passed: bool,
    /// A clause that names the curve.
    pub(super) detail: String,
}

/// One check's outcomes for all curves.
///
/// A gate names checks, so where only some curves pass, they get a finding under a name of their
/// own, which ends in `_of_the_rest`.
pub(super) struct Outcomes<'a> {
    check: Check,
    passed: Vec<&'a str>,
    failed: Vec<&'a str>,
}

impl<'a> Outcomes<'a> {
    pub(super) fn of(check: Check, outcomes: impl Iterator<Item = &'a Outcome>) -> Self {
        let (passed, failed): (Vec<_>, Vec<_>) = outcomes
            .filter(|outcome| outcome.check == check)
            .partition(|outcome| outcome.has_passed);
        let details = |outcomes: Vec<&'a Outcome>| {
            let mut details: Vec<&str> = outcomes.iter().map(|it| it.detail.as_str()).collect();
            details.dedup();
            details
        };
        Self {
            check,
            passed: details(passed),
            failed: details(failed),
        }
    }

    /// `status` and `fix` are for the case that no curve passes. The list is empty if the check did
    /// not run.
    pub(super) fn findings(&self, status: Status, fix: &str) -> Vec<Finding> {
        let mut findings = Vec::new();
        if !self.failed.is_empty() {
            let status = if self.passed.is_empty() {
                status
            } else {
                Status::Warn
            };
            let detail = listed(&self.failed, MAX_LISTED);
            findings.push(Finding::new(self.check, status, detail).with_fix(fix));
        }
        if !self.passed.is_empty() {
            let detail = listed(&self.passed, MAX_LISTED);
            findings.push(Finding::pass(self.name_for(true), detail));
        }
        findings
    }

    /// The name that stands for the check in the gate of a curve.
    pub(super) fn name_for(&self, has_passed: bool) -> String {
        if has_passed && !self.failed.is_empty() {
            format!("{}_of_the_rest", self.check)
        } else {
            self.check.to_string()
        }
    }
}
