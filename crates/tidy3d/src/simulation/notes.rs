//! What the checks find, kept short enough to send to a model.

use std::collections::HashMap;
use std::fmt::Display;

use simgate_verifier::{Finding, Status, Verdict};

use super::validation::{Problem, Validation};

const MAX_ERRORS: usize = 15;
/// Of one check, or of one thing that is not checked.
const MAX_REPEATS: usize = 2;

#[derive(Default)]
pub(crate) struct Notes {
    errors: Vec<Problem>,
    error_count: usize,
    flags: Vec<Finding>,
    flag_counts: HashMap<&'static str, usize>,
    /// What is not checked, the first place where it occurs, and how often it does.
    unchecked: Vec<(String, String, usize)>,
}

impl Notes {
    pub(crate) fn error(&mut self, path: impl Display, message: impl Into<String>) {
        self.error_count += 1;
        if self.errors.len() < MAX_ERRORS {
            self.errors.push(Problem {
                path: path.to_string(),
                message: message.into(),
            });
        }
    }

    pub(crate) fn error_count(&self) -> usize {
        self.error_count
    }

    /// Something that often spoils a result.
    pub(crate) fn warn(&mut self, check: &'static str, detail: String, fix: &str) {
        self.flag(check, Status::Warn, detail, fix);
    }

    /// Something that makes the result useless.
    pub(crate) fn fail(&mut self, check: &'static str, detail: String, fix: &str) {
        self.flag(check, Status::Fail, detail, fix);
    }

    fn flag(&mut self, check: &'static str, status: Status, detail: String, fix: &str) {
        let count = self.flag_counts.entry(check).or_default();
        *count += 1;
        let is_worse = status == Status::Fail
            && !(self.flags.iter()).any(|flag| flag.check == check && flag.status == status);
        if *count <= MAX_REPEATS || is_worse {
            self.flags
                .push(Finding::new(check, status, detail).with_fix(fix));
        }
    }

    pub(crate) fn unchecked(&mut self, path: impl Display, what: impl Into<String>) {
        let what = what.into();
        match self.unchecked.iter_mut().find(|entry| entry.0 == what) {
            Some(entry) => entry.2 += 1,
            None => self.unchecked.push((what, path.to_string(), 1)),
        }
    }

    pub(crate) fn into_validation(mut self, digest: String) -> Validation {
        let more = |count: usize| format!(" (and {count} more like it)");
        if self.error_count > self.errors.len() {
            self.errors.push(Problem {
                path: "$".to_owned(),
                message: format!("has {} more errors", self.error_count - MAX_ERRORS),
            });
        }
        for (check, count) in self.flag_counts {
            let mut shown: Vec<_> = (self.flags.iter_mut())
                .filter(|flag| flag.check == check)
                .collect();
            let left_out = count - shown.len();
            if let Some(last) = shown.last_mut().filter(|_| left_out > 0) {
                last.detail += &more(left_out);
            }
        }
        self.flags.sort_by_key(|flag| flag.status != Status::Fail);
        let unchecked = |(what, path, count): (String, String, usize)| match count {
            1 => format!("{path}: {what}"),
            _ => format!("{path}: {what}{}", more(count - 1)),
        };
        let any = |status| self.flags.iter().any(|flag| flag.status == status);
        let verdict = if !self.errors.is_empty() || any(Status::Fail) {
            Verdict::Fail
        } else if any(Status::Warn) {
            Verdict::PassWithWarnings
        } else {
            Verdict::Pass
        };
        Validation {
            valid: self.errors.is_empty(),
            verdict,
            digest,
            summary: None,
            errors: self.errors,
            review_flags: self.flags,
            not_checked: self.unchecked.into_iter().map(unchecked).collect(),
            validated_by: vec![format!(
                "SimGate {}, by the rules of tidy3d {}",
                env!("CARGO_PKG_VERSION"),
                super::CLIENT_VERSION
            )],
        }
    }
}

/// A number to three significant digits.
pub(crate) fn rounded(value: f64) -> String {
    let scientific = format!("{value:.2e}");
    match scientific.parse::<f64>() {
        Ok(short) if short == 0.0 || (1e-3..1e5).contains(&short.abs()) => short.to_string(),
        Ok(short) => format!("{short:e}"),
        Err(_) => scientific,
    }
}
