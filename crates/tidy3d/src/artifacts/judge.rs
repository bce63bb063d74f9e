//! The checks of one run: divergence, field decay, the log and the stored values.

use std::collections::HashSet;

use anyhow::Result;
use simgate_text::listed;
use simgate_verifier::{Finding, Judgement, Rules, Run};
use strum::IntoEnumIterator;

use super::artifact::Artifact;
use super::metadata::{self, MAX_JSON_BYTES, Metadata};
use super::{mode_solve, outdated};
use crate::dataset::{Dimension, MonitorData, Observable, StoredArray, log};
use crate::model::{FAILING_DECAY, WARNING_DECAY};
use crate::quantities::{self, Evidence, Measured, ModeCheck, RunCheck};

/// The default of Tidy3D's `shutoff`.
pub(super) const DEFAULT_SHUTOFF: f64 = 1e-5;
pub(super) const LOG_FILE: &str = "solver.log";
/// The room for the log's warnings in their finding.
const MAX_WARNING_BYTES: usize = 6000;
const DIVERGENCE_FIX: &str = "keep dispersive and slanted structures out of the PML or use `Absorber` there, or lower `courant`, and run again";
/// The maximum number of cases that one finding names.
const MAX_LISTED: usize = 4;

/// The rules of this release. When a check's rule changes, add `.revised(check, revision)`.
fn rules() -> Rules {
    Rules::of(RunCheck::iter())
        .including(quantities::family_checks().map(|check| check.name))
        .including([outdated::CHECK])
        .revised(RunCheck::PowerBalance, 2)
        .revised(RunCheck::FiniteValues, 2)
        .revised(RunCheck::SetupReview, 2)
        .revised(ModeCheck::ModeConfinement, 2)
}

/// Judges one run. One run cannot show convergence, so none of its numbers is final.
pub(super) fn judge(
    evidence: &Evidence<'_>,
    metadata: &Metadata,
    power_balance: Option<Finding>,
    setup_review: Option<Finding>,
) -> Result<Judgement> {
    let mut checks = checks_of_metadata(metadata);
    checks.extend(power_balance);
    let log = evidence.file.log.as_deref();
    if evidence.file.is_time_domain() {
        checks.push(solver_log(log));
    } else {
        checks.extend(log.and_then(log_warnings));
    }
    checks.extend([finite_values(evidence)?, monitor_data(evidence)]);
    checks.extend(quantities::family_checks().filter_map(|check| (check.run)(evidence)));
    checks.extend(setup_review);
    let fix = "run finer grids and give the artifacts to `compare_results`";
    checks.push(convergence_not_shown().with_fix(fix));
    // The other faults of a diverged run follow from the divergence, and their remedies cost money.
    if metadata.has_diverged() {
        for check in &mut checks {
            check.fix.take_if(|fix| fix != DIVERGENCE_FIX);
        }
    }
    Ok(Judgement::new(checks, rules()))
}

pub(super) fn convergence_not_shown() -> Finding {
    let detail = "one run cannot show that its grid is fine enough";
    Finding::skip(RunCheck::Convergence, detail)
}

/// Repeats the checks of an artifact that need only its metadata and its log. The others need every
/// value of the solver's file, which a local artifact does not hold.
pub fn recheck(run: &Run) -> Result<Judgement> {
    if let Some(judgement) = mode_solve::recheck(run)? {
        return Ok(judgement);
    }
    let file = run.folder().child(metadata::FILE)?;
    let log_file = run.folder().child(LOG_FILE)?;
    // A comparison and a study's result have no metadata.
    if !file.is_file() {
        return Ok(Judgement::new(Vec::new(), rules()));
    }
    let mut metadata = Metadata::read(&file)?;
    // JSON stores a NaN or infinite decay as null, so a missing decay is read from the log.
    if metadata.final_field_decay.is_none() && log_file.is_file() {
        metadata.final_field_decay = log::final_decay(&log_file.read_text(MAX_JSON_BYTES)?);
    }
    let mut checks = checks_of_metadata(&metadata);
    let artifact = Artifact::of(run.clone()).ok();
    checks.extend(artifact.and_then(|artifact| artifact.method_warning));
    Ok(Judgement::new(checks, rules()))
}

/// Judges what the metadata alone shows, by the rules of this release.
pub(super) fn judge_metadata(metadata: &Metadata) -> Judgement {
    Judgement::new(checks_of_metadata(metadata), rules())
}

fn checks_of_metadata(metadata: &Metadata) -> Vec<Finding> {
    // Only a time-domain run has a `shutoff`.
    match metadata.shutoff {
        Some(shutoff) => vec![
            divergence(metadata.diverged),
            field_decay(metadata, shutoff),
        ],
        None => Vec::new(),
    }
}

fn divergence(diverged: bool) -> Finding {
    const CHECK: RunCheck = RunCheck::Divergence;
    if diverged {
        Finding::fail(CHECK, "the solver reports that the fields diverged").with_fix(DIVERGENCE_FIX)
    } else {
        Finding::pass(CHECK, "the solver reports no divergence")
    }
}

fn field_decay(metadata: &Metadata, shutoff: f64) -> Finding {
    const CHECK: RunCheck = RunCheck::FieldDecay;
    let Some(decay) = metadata.final_field_decay else {
        return Finding::skip(CHECK, "the file's log gives no field decay");
    };
    let limit = if shutoff > 0.0 {
        shutoff.min(WARNING_DECAY)
    } else {
        DEFAULT_SHUTOFF
    };
    let detail =
        format!("the run ended at {decay:.2e} of the peak intensity, with `shutoff` {shutoff:e}");
    let fix = "raise `run_time`, keep `shutoff` at 1e-5 or less, and run again";
    if !decay.is_finite() {
        Finding::fail(CHECK, format!("{detail}; the fields diverged")).with_fix(DIVERGENCE_FIX)
    } else if decay <= limit {
        Finding::pass(CHECK, detail)
    } else if metadata.frequency_axes().next().is_none() {
        let consequence = "only time signals were recorded, which this does not distort";
        Finding::info(CHECK, format!("{detail}; {consequence}"))
    } else if decay <= FAILING_DECAY {
        let consequence = "narrow resonances may be cut short";
        Finding::warn(CHECK, format!("{detail}; {consequence}")).with_fix(fix)
    } else {
        let consequence = if metadata.diverged {
            "the fields diverged"
        } else {
            "the spectra are those of a truncated signal"
        };
        Finding::fail(CHECK, format!("{detail}; {consequence}")).with_fix(fix)
    }
}

fn solver_log(log: Option<&str>) -> Finding {
    const CHECK: RunCheck = RunCheck::SolverLog;
    let Some(log) = log.filter(|log| log::final_decay(log).is_some()) else {
        let detail =
            "the file holds no log of the time stepping, so the run may have been cut short";
        return Finding::warn(CHECK, detail).with_fix("use the file as the service wrote it");
    };
    log_warnings(log).unwrap_or_else(|| Finding::pass(CHECK, "the log holds no warning"))
}

/// Quotes each distinct warning whole, as far as there is room.
fn log_warnings(log: &str) -> Option<Finding> {
    let warnings = log::warnings(log);
    let mut seen = HashSet::new();
    let distinct: Vec<&String> = warnings.iter().filter(|&it| seen.insert(it)).collect();
    let mut bytes = 0;
    let fitting = distinct.iter().take_while(|warning| {
        bytes += warning.len();
        bytes <= MAX_WARNING_BYTES
    });
    let quoted = listed(
        distinct.iter().map(|it| format!("\"{it}\"")),
        fitting.count(),
    );
    let detail = format!("the log holds warnings ({}): {quoted}", warnings.len());
    let fix = "read the whole log with `read_normalized_artifact` and `log`";
    (!warnings.is_empty()).then(|| Finding::warn(RunCheck::SolverLog, detail).with_fix(fix))
}

fn finite_values(evidence: &Evidence<'_>) -> Result<Finding> {
    const CHECK: RunCheck = RunCheck::FiniteValues;
    let stored = || {
        evidence
            .measured
            .iter()
            .filter(|measured| measured.observable.is_stored())
    };
    let mut broken = Vec::new();
    for measured in stored().filter(|measured| measured.extremes.non_finite > 0) {
        let count = broken_count(measured)?;
        if count > 0 {
            broken.push(format!("{count} in {}", measured.name()));
        }
    }
    Ok(if stored().next().is_none() {
        Finding::skip(CHECK, "there are no values")
    } else if broken.is_empty() {
        Finding::pass(CHECK, "every stored value is usable")
    } else {
        let detail = format!("values are NaN or infinite: {}", listed(broken, MAX_LISTED));
        Finding::fail(CHECK, detail).with_fix(
            "look for divergence, or for frequencies outside the source's band, and run again",
        )
    })
}

/// The number of values that are not finite, apart from those of waves that do not propagate: the
/// evanescent orders of a grating, and k-space outside the unit circle.
fn broken_count(measured: &Measured<'_>) -> Result<usize> {
    let array = measured.observable;
    let orders = quantities::evanescent_orders(measured.monitor, array)?;
    let directions = array
        .coordinate_on(Dimension::Ux)
        .zip(array.coordinate_on(Dimension::Uy));
    let is_evanescent = |point: usize| match (&orders, &directions) {
        (Some(is_evanescent), _) => is_evanescent(point),
        (None, Some((u_x, u_y))) => u_x(point).hypot(u_y(point)) >= 1.0,
        (None, None) => false,
    };
    if orders.is_none() && directions.is_none() {
        return Ok(measured.extremes.non_finite);
    }
    let mut count = 0;
    array.for_each_chunk(|start, values| {
        let points = (start..).zip(values);
        count += points
            .filter(|&(point, value)| !value.is_finite() && !is_evanescent(point))
            .count();
    })?;
    Ok(count)
}

fn monitor_data(evidence: &Evidence<'_>) -> Finding {
    const CHECK: RunCheck = RunCheck::MonitorData;
    let file = evidence.file;
    let mut problems = Vec::new();
    for monitor in &file.monitors {
        let (name, type_name) = (&monitor.name, &monitor.header.type_name);
        if monitor.stored.is_empty() {
            problems.push(format!("{name:?} holds {type_name}, which is not read"));
        } else if !has_signal(evidence, monitor) {
            problems.push(format!("{name:?} recorded no signal"));
        }
    }
    for name in &file.setup.monitor_names {
        if file.monitors.iter().all(|monitor| monitor.name != *name) {
            problems.push(format!("\"{name:.60}\" has no data in the file"));
        }
    }
    if file.monitors.is_empty() {
        Finding::fail(CHECK, "the file holds no monitor's data")
            .with_fix("add monitors and run again")
    } else if problems.is_empty() {
        Finding::pass(CHECK, "every monitor recorded a signal")
    } else {
        Finding::warn(CHECK, listed(problems, MAX_LISTED))
            .with_fix("check each monitor's place, and that `symmetry` does not cancel the source")
    }
}

fn has_signal(evidence: &Evidence<'_>, monitor: &MonitorData) -> bool {
    // A mode's index is there whether or not any light arrived, so only its amplitudes count.
    let amplitudes = monitor.array(StoredArray::Amplitudes);
    let is_signal = |observable: &Observable| {
        observable.is_stored() && amplitudes.is_none_or(|array| array.name == observable.name)
    };
    evidence
        .measured
        .iter()
        .filter(|measured| {
            std::ptr::eq(measured.monitor, monitor) && is_signal(measured.observable)
        })
        .any(|measured| measured.peak() > 0.0)
}
