//! Findings of a check that judges many values, each on its own.

use std::fmt::Display;

use simgate_text::listed;
use simgate_verifier::{Finding, Status};

/// The maximum number of cases that one finding names.
pub(super) const MAX_LISTED: usize = 4;

/// What one check says of one value or curve.
#[derive(Clone)]
pub(super) struct Outcome<C> {
    pub(super) check: C,
    pub(super) has_passed: bool,
    /// A clause that names it.
    pub(super) detail: String,
}

/// One check's outcomes for all values.
///
/// A gate names checks, so where only some values pass, they get a finding under a name of their
/// own, which ends in `_of_the_rest`.
pub(super) struct Outcomes<'a, C> {
    check: C,
    passed: Vec<&'a str>,
    failed: Vec<&'a str>,
}

impl<'a, C: Copy + Display + PartialEq + 'a> Outcomes<'a, C> {
    pub(super) fn of(check: C, outcomes: impl Iterator<Item = &'a Outcome<C>>) -> Self {
        let (passed, failed): (Vec<_>, Vec<_>) = outcomes
            .filter(|outcome| outcome.check == check)
            .partition(|outcome| outcome.has_passed);
        let details = |outcomes: Vec<&'a Outcome<C>>| {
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

    /// `status` and `fix` are for the case that no value passes. The list is empty if the check did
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

    /// The name that stands for the check in the gate of a value.
    pub(super) fn name_for(&self, has_passed: bool) -> String {
        if has_passed && !self.failed.is_empty() {
            format!("{}_of_the_rest", self.check)
        } else {
            self.check.to_string()
        }
    }
}
