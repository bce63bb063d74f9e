//! Orders the runs of a convergence study, and checks that they form one.

use std::ops::Range;

use anyhow::{Result, ensure};
use serde_json::Value;
use simgate_text::listed;
use simgate_verifier::{Finding, Status, Verdict};

use super::check::{Check, MAX_LISTED};
use super::refinement::Ladder;
use crate::artifacts::artifact::Artifact;
use crate::format::{Path, find_arrays};
use crate::model::Medium;
use crate::model::read::SolvedSetup;
use crate::quantities::{METHOD_REVISION, RunCheck};

/// The fields that a study may vary, and those that have no effect on the result.
const NUMERICAL_SETTINGS: [&str; 6] = [
    "grid_spec",
    "run_time",
    "shutoff",
    "courant",
    "version",
    "plot_length_units",
];
/// A run whose final decay is this many times lower shows what the shorter run left out.
const MIN_DECAY_RATIO: f64 = 10.0;

pub(super) struct Series {
    /// The runs from the coarsest grid to the finest, and on each grid from shortest to longest.
    /// There is at least one.
    pub(super) runs: Vec<StudyRun>,
}

pub(super) struct StudyRun {
    pub(super) artifact: Artifact,
    setup_json: Value,
    pub(super) setup: SolvedSetup,
}

impl Series {
    pub(super) fn of(artifacts: Vec<Artifact>) -> Result<Self> {
        ensure!(!artifacts.is_empty(), "there are no runs to compare");
        let read_run = |artifact: Artifact| {
            ensure!(
                artifact.metadata.method_revision <= METHOD_REVISION,
                "a later release derived the quantities of `{}` in another way; normalize or download that result again",
                artifact.id()
            );
            let setup_json = artifact.setup()?;
            Ok(StudyRun {
                setup: SolvedSetup::read(&setup_json)?,
                setup_json,
                artifact,
            })
        };
        let mut runs: Vec<StudyRun> = artifacts.into_iter().map(read_run).collect::<Result<_>>()?;
        runs.sort_by(|left, right| {
            let cells = left.cells().total_cmp(&right.cells());
            cells
                .then(left.shape().cmp(&right.shape()))
                .then(right.decay().total_cmp(&left.decay()))
                .then(left.run_time_s().total_cmp(&right.run_time_s()))
                // The order in which the caller names the runs must not matter.
                .then(
                    left.artifact
                        .metadata
                        .source
                        .sha256
                        .cmp(&right.artifact.metadata.source.sha256),
                )
        });
        Ok(Self { runs })
    }

    pub(super) fn finest(&self) -> &StudyRun {
        &self.runs[self.runs.len() - 1]
    }

    pub(super) fn is_time_domain(&self) -> bool {
        self.finest().artifact.metadata.shutoff.is_some()
    }

    /// True if the FDTD solver may have staircased an interface: that of a metal, or any if
    /// `subpixel` is off.
    pub(super) fn is_staircased(&self) -> bool {
        let finest = self.finest();
        let bands = finest.artifact.metadata.frequency_axes();
        let frequencies_hz: Vec<f64> = bands.filter_map(|axis| axis.ends).flatten().collect();
        finest.setup.model.as_ref().is_none_or(|model| {
            let is_metal = |medium: &Medium| frequencies_hz.iter().any(|&it| medium.is_metal(it));
            !model.averages_dielectrics || model.used_media().iter().any(is_metal)
        })
    }

    /// The position of the longest run on each grid.
    pub(super) fn by_grid(&self) -> Vec<usize> {
        self.grids().iter().map(|runs| runs.end - 1).collect()
    }

    /// The positions of a shorter and of the longest run, on the finest grid that has both.
    pub(super) fn by_duration(&self) -> Option<[usize; 2]> {
        self.grids().into_iter().rev().find_map(|runs| {
            let longest = runs.end - 1;
            // Runs that the same `shutoff` ended are one run, whatever their `run_time`.
            let is_shorter = |&run: &usize| self.runs[run].decay() > self.runs[longest].decay();
            let much_shorter = runs.clone().rfind(|&run| self.is_much_longer(run, longest));
            Some([much_shorter.or(runs.into_iter().find(is_shorter))?, longest])
        })
    }

    pub(super) fn is_much_longer(&self, shorter: usize, longer: usize) -> bool {
        self.runs[shorter].decay() >= MIN_DECAY_RATIO * self.runs[longer].decay()
            && self.runs[shorter].decay() > 0.0
    }

    pub(super) fn runs_valid(&self, ladder: Option<&Ladder>) -> Finding {
        const CHECK: Check = Check::RunsValid;
        let failed = self
            .runs
            .iter()
            .filter(|run| run.artifact.record.verdict == Verdict::Fail);
        let failed: Vec<&str> = failed.map(|run| run.artifact.id()).collect();
        if !failed.is_empty() {
            let detail = format!(
                "these runs failed their own checks: {}",
                listed(&failed, MAX_LISTED)
            );
            return Finding::fail(CHECK, detail)
                .with_fix("read their checks; mend the cause, or leave them out");
        }
        for run in &self.runs {
            if let Some(warning) = &run.artifact.method_warning {
                return Finding {
                    check: CHECK.to_string(),
                    detail: format!("`{}` is out of date: {}", run.artifact.id(), warning.detail),
                    ..warning.clone()
                };
            }
        }
        // Two runs that were truncated in the same way can agree on a wrong spectrum.
        let two_finest = self.by_grid().into_iter().rev().take(2);
        let middle = ladder.map(|ladder| ladder.runs[1]);
        let mut deciding = two_finest.chain(middle).map(|run| &self.runs[run]);
        if let Some(run) = deciding.find(|run| run.may_be_truncated()) {
            let id = run.artifact.id();
            let detail = format!("the fields of `{id}` are not known to have decayed");
            return Finding::warn(CHECK, detail)
                .with_fix("run the two finest grids until they reach `shutoff`");
        }
        Finding::pass(CHECK, "no run failed a check of its own")
    }

    pub(super) fn same_simulation(&self) -> Vec<Finding> {
        const CHECK: Check = Check::SameSimulation;
        let Some((first, others)) = self.runs.split_first() else {
            return Vec::new();
        };
        for other in others {
            if let Some(pointer) = first_difference(&first.setup_json, &other.setup_json, "") {
                let detail = format!(
                    "`{}` and `{}` differ at `{pointer:.200}`",
                    first.artifact.id(),
                    other.artifact.id()
                );
                let fix = "compare runs that differ only in `grid_spec`, `run_time`, `shutoff` or `courant`";
                return vec![Finding::fail(CHECK, detail).with_fix(fix)];
            }
        }
        let mut has_arrays = false;
        find_arrays(&first.setup_json, &Path::Root, &mut |_| has_arrays = true);
        let not_compared = if first.setup.is_monitor_only {
            Some("a mode solver's file does not hold its structures")
        } else {
            has_arrays.then_some("custom data arrays are not compared")
        };
        let mut findings = vec![Finding::pass(
            CHECK,
            "as far as their files say, the runs differ in numerical settings only",
        )];
        findings.extend(not_compared.map(|reason| {
            Finding::warn(Check::SameStructures, reason)
                .with_fix("make sure yourself that they were the same in all runs")
        }));
        findings
    }

    /// The positions of the runs on each grid.
    fn grids(&self) -> Vec<Range<usize>> {
        let mut start = 0;
        let groups = self
            .runs
            .chunk_by(|left, right| left.shape() == right.shape());
        let positions = |runs: &[StudyRun]| {
            start += runs.len();
            start - runs.len()..start
        };
        groups.map(positions).collect()
    }
}

impl StudyRun {
    pub(super) fn shape(&self) -> Option<[u64; 3]> {
        self.artifact.metadata.grid_shape
    }

    /// True if the run's field-decay check warned or could not run.
    fn may_be_truncated(&self) -> bool {
        self.artifact.checks().iter().any(|check| {
            check.is_of(RunCheck::FieldDecay) && matches!(check.status, Status::Warn | Status::Skip)
        })
    }

    /// The total number of cells, or 0 if the grid is not known.
    fn cells(&self) -> f64 {
        self.shape().map_or(0.0, |shape| {
            shape.iter().map(|&cells| cells as f64).product()
        })
    }

    /// The final field decay. A run that reports none counts as not decayed at all.
    fn decay(&self) -> f64 {
        self.artifact.metadata.final_field_decay.unwrap_or(1.0)
    }

    fn run_time_s(&self) -> f64 {
        self.setup.run_time_s.unwrap_or(0.0)
    }
}

/// The JSON pointer of the first difference that is not a numerical setting.
fn first_difference(left: &Value, right: &Value, pointer: &str) -> Option<String> {
    match (left, right) {
        (Value::Object(left_map), Value::Object(right_map)) => {
            let is_compared = |key: &&String| {
                let is_numerical = pointer.is_empty() && NUMERICAL_SETTINGS.contains(&key.as_str());
                // `attrs` holds a user's notes, which the solver ignores.
                *key != "attrs" && !is_numerical
            };
            let only_right = right_map.keys().filter(|key| !left_map.contains_key(*key));
            let mut keys = left_map.keys().chain(only_right).filter(is_compared);
            keys.find_map(|key| {
                first_difference(&left[key], &right[key], &format!("{pointer}/{key}"))
            })
        }
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
            let mut pairs = left.iter().zip(right).enumerate();
            pairs.find_map(|(index, (left, right))| {
                first_difference(left, right, &format!("{pointer}/{index}"))
            })
        }
        (Value::Number(left), Value::Number(right)) if left.as_f64() == right.as_f64() => None,
        _ => (left != right).then(|| pointer.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::artifacts::tests::example;

    #[test]
    fn an_artifact_of_another_method_is_not_compared() {
        let (mut artifact, _folder) = example();
        artifact.metadata.method_revision += 1;
        let error = Series::of(vec![artifact]).err().unwrap().to_string();
        assert!(error.contains("in another way"), "{error}");
    }
}
