//! The decision whether a run's numbers may be given as results.

use std::ops::Deref;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Finding, Status, Verdict};

/// Findings, and the names of those that form the gate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    gate: Vec<String>,
    checks: Vec<Finding>,
}

/// A value that a [`Judgement`] released. It cannot be built or read from a file any other way.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Final<T>(T);

impl Judgement {
    /// `gate` names the checks that must have run and found no fault before anything is final.
    /// With no gate, nothing is.
    pub fn new(checks: Vec<Finding>, gate: &[&str]) -> Self {
        Self {
            gate: gate.iter().map(|&name| name.to_owned()).collect(),
            checks,
        }
    }

    pub fn checks(&self) -> &[Finding] {
        &self.checks
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::of(&self.checks)
    }

    /// Whether nothing failed, and each check of the gate is present and says only `pass`.
    pub fn releases(&self) -> bool {
        let passed = |name: &String| {
            let mut findings = self
                .checks
                .iter()
                .filter(|finding| finding.check == *name)
                .peekable();
            findings.peek().is_some() && findings.all(|finding| finding.status == Status::Pass)
        };
        self.verdict() != Verdict::Fail && !self.gate.is_empty() && self.gate.iter().all(passed)
    }

    /// Makes `value` final, or withholds it.
    pub fn release<T>(&self, value: T) -> Option<Final<T>> {
        self.releases().then_some(Final(value))
    }
}

impl<T> Deref for Final<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
