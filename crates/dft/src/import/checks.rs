//! The findings about an imported calculation. No finding states the gap, which may be withheld.

use nalgebra::Vector3;
use simgate_verifier::{Finding, Status};

use super::files::LogFailure;
use super::{FilledBands, Filling};
use crate::engine::parsed::{LoopOutcome, Motion, Overflow, ParsedOutput};
use crate::properties::relaxation::FORCE_LIMIT_EV_PER_A;

const NO_RESULT: &str = "the output holds no usable result";
const MAX_SHOWN_FAILURES: usize = 10;

#[derive(Clone, Copy, Debug, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Check {
    EngineErrors,
    OutputComplete,
    NumericOverflow,
    ScfConvergence,
    IonicConvergence,
    Forces,
    BandEdges,
    ConvergenceGate,
}

pub(super) fn all(
    output: &ParsedOutput,
    filled: Option<&FilledBands>,
    failures: &[LogFailure],
) -> Vec<Finding> {
    let mut checks = vec![completeness(output)];
    checks.extend(overflow(output));
    checks.extend([scf_convergence(output, filled), ionic_convergence(output)]);
    let is_usable = checks.iter().all(|finding| finding.status != Status::Fail);
    // The engine's own errors are the root cause, so they come first.
    checks.splice(0..0, engine_errors(failures, is_usable));
    checks.push(forces(output));
    checks.push(if is_usable {
        band_edges(filled)
    } else {
        Finding::skip(Check::BandEdges, NO_RESULT)
    });
    checks.push(
        Finding::warn(
            Check::ConvergenceGate,
            "one calculation cannot show that its cutoff and k-grid are converged",
        )
        .with_fix("for a verified PBE gap, give the structure to `run_verified_workflow`"),
    );
    checks
}

/// The largest force on an atom in eV/Å. `None` for a non-self-consistent run, whose forces are
/// meaningless.
pub(super) fn max_force(output: &ParsedOutput) -> Option<f64> {
    if output.is_fixed_density {
        return None;
    }
    let forces = output.forces_ev_per_a.as_ref()?;
    forces
        .iter()
        .map(|&force| Vector3::from(force).norm())
        .reduce(f64::max)
}

fn completeness(output: &ParsedOutput) -> Finding {
    match &output.interruption {
        Some(cause) => Finding::fail(Check::OutputComplete, cause)
            .with_fix("let the calculation run to its end, and import all of its output"),
        None => Finding::pass(Check::OutputComplete, "the output is whole"),
    }
}

fn overflow(output: &ParsedOutput) -> Option<Finding> {
    Some(match output.overflow? {
        Overflow::Transient => Finding::warn(
            Check::NumericOverflow,
            "the energy of an electronic iteration shows an overflow (`****` or `NaN`), from which the loop recovered",
        )
        .with_fix("check that a run with a sturdier solver ends in the same state"),
        Overflow::Persistent => Finding::fail(
            Check::NumericOverflow,
            "an overflow (`****` or `NaN`) stands in place of an ionic step's forces, energies or positions",
        )
        .with_fix("check the structure for atoms that are too close, and run again with a sturdier solver"),
    })
}

/// If the result is usable, errors in a log only warn: the log may be from an earlier attempt, or
/// the engine may have recovered.
fn engine_errors(failures: &[LogFailure], is_usable: bool) -> impl Iterator<Item = Finding> {
    let (status, remark) = if is_usable {
        (Status::Warn, "; the result itself is whole and converged")
    } else {
        (Status::Fail, "")
    };
    failures
        .iter()
        .take(MAX_SHOWN_FAILURES)
        .map(move |failure| {
            Finding::new(
                Check::EngineErrors,
                status,
                format!("{}{remark}", failure.detail),
            )
            .with_fix(failure.advice)
        })
}

fn scf_convergence(output: &ParsedOutput, filled: Option<&FilledBands>) -> Finding {
    let is_on_path = filled.is_some_and(|filled| filled.has_path && !filled.covers_zone);
    match &output.electronic {
        Some(end) if output.is_fixed_density && end.converged == Some(true) => Finding::skip(
            Check::ScfConvergence,
            "the bands were computed in the density of an earlier run",
        )
        .with_fix("import that run too"),
        Some(end) if is_on_path && end.converged == Some(true) => Finding::warn(
            Check::ScfConvergence,
            "the density was made self-consistent on a band path, whose k-points do not sample the zone, so they cannot tell the true density, energy or gap",
        )
        .with_fix("converge the density on a k-grid, and compute the path in that fixed density"),
        Some(end) => loop_convergence(
            Check::ScfConvergence,
            "the electronic loop",
            end,
            "run again with more iterations, gentler mixing or another eigensolver",
        ),
        None => Finding::skip(Check::ScfConvergence, NO_RESULT),
    }
}

fn ionic_convergence(output: &ParsedOutput) -> Finding {
    match &output.motion {
        Motion::Relaxation(end) => loop_convergence(
            Check::IonicConvergence,
            "the relaxation",
            end,
            "carry the relaxation on from its last structure",
        ),
        Motion::Snapshots => Finding::warn(
            Check::IonicConvergence,
            "the run is dynamics or a series of displacements, so the numbers are those of its last snapshot",
        )
        .with_fix("import a static run of the structure that is meant"),
        Motion::None if output.levels.is_none() => Finding::skip(Check::IonicConvergence, NO_RESULT),
        Motion::None => Finding::skip(Check::IonicConvergence, "the run moved no atoms"),
    }
}

fn loop_convergence(check: Check, subject: &str, end: &LoopOutcome, fix: &str) -> Finding {
    let detail = |verb: &str| format!("{subject} {verb}: {}", end.detail);
    match end.converged {
        Some(true) => Finding::pass(check, detail("converged")),
        Some(false) => Finding::fail(check, detail("did not converge")).with_fix(fix),
        None => Finding::warn(check, detail("may not have converged"))
            .with_fix("check the engine's log"),
    }
}

fn forces(output: &ParsedOutput) -> Finding {
    let Some(force) = max_force(output) else {
        return Finding::skip(Check::Forces, "the output holds no self-consistent forces");
    };
    let detail = format!(
        "the largest force on an atom that may move is {force:.3} eV/Å (limit {FORCE_LIMIT_EV_PER_A})"
    );
    if force <= FORCE_LIMIT_EV_PER_A {
        Finding::pass(Check::Forces, detail)
    } else {
        Finding::warn(Check::Forces, detail)
            .with_fix("relax the structure, or say that it is not relaxed")
    }
}

fn band_edges(filled: Option<&FilledBands>) -> Finding {
    let Some(filled) = filled else {
        return Finding::warn(
            Check::BandEdges,
            "the output lists no eigenvalues, so there is no gap",
        )
        .with_fix("import the run's XML file");
    };
    let counted = format!(
        "electrons were counted into the bands at the run's {} k-points",
        filled.points
    );
    match filled.filling {
        Filling::Undecided => too_few_points(&counted),
        Filling::Gap(_) | Filling::Metal if filled.is_sparse => too_few_points(&counted),
        Filling::Gap(_) => Finding::pass(
            Check::BandEdges,
            format!("{counted}; the true edges may lie between them, so the gap is an upper bound"),
        ),
        Filling::Metal => Finding::pass(
            Check::BandEdges,
            format!("{counted}, and leave a band partly filled: a metal"),
        ),
        Filling::NoEmptyBands => Finding::warn(
            Check::BandEdges,
            "the run has no empty bands above its electrons, so it cannot show a gap",
        )
        .with_fix("run again with more bands (`nbnd` or NBANDS)"),
        Filling::Excited => Finding::warn(
            Check::BandEdges,
            "the fixed moment keeps electrons above empty states of the other spin, so there is no gap to give",
        )
        .with_fix("run again with the moment left free"),
    }
}

fn too_few_points(counted: &str) -> Finding {
    Finding::warn(
        Check::BandEdges,
        format!("{counted}, and so sparse a sampling cannot tell a metal from bands that touch or have a gap"),
    )
    .with_fix("run again on a denser k-grid")
}
