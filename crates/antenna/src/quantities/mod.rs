//! The numbers that a run releases. Each family has a folder, and one entry in [`metrics`].
//!
//! A registered [`Metric`] goes into the summary and the record with its own gate. It can then be
//! claimed, and is shown on the run's page. It also appears in sweeps if it has a sweep column, and
//! in convergence checks if it has a convergence rule. Any other quantity is
//! [`Requested`] by its name, and computed from a stored solution.

mod bandwidth;
mod circuit;
mod figures;
mod impedance;
mod line;
mod metric;
mod names;
mod query;
mod radiation;
mod reading;
mod requested;
mod resonance;
mod rule;
mod spectral;
mod spelling;
#[cfg(test)]
mod tests;
mod transmission;

use simgate_verifier::{Finding, Gate, Rules};
use strum::IntoEnumIterator;

pub use self::figures::Figures;
pub use self::metric::{Metric, Solved};
pub use self::query::far_field_steps_ghz;
pub use self::radiation::{Figure, check_far_fields};
pub use self::reading::Reading;
pub use self::requested::Requested;
pub use self::resonance::RESONANCE_TOLERANCE;
pub use self::rule::{ConvergenceRule, Importance, Tolerance};
pub use self::spectral::{Sample, Spectral};
use crate::check::Check;

/// Every metric, in the order of records and of the columns of a sweep.
pub fn metrics() -> Vec<Metric> {
    [
        at_ports(),
        radiation::metrics(),
        vec![transmission::isolation()],
    ]
    .concat()
}

/// The metrics that need no far field.
fn at_ports() -> Vec<Metric> {
    [
        resonance::metrics(),
        bandwidth::metrics(),
        impedance::metrics(),
        transmission::metrics(),
        circuit::metrics(),
        line::metrics(),
    ]
    .concat()
}

/// A quantity's gate in a run with these findings. A mesh that moves the metal's edges puts every
/// figure in doubt, and so does a port whose waves are not those of its line.
pub fn gate_in_run(gate: Gate, findings: &[Finding]) -> Gate {
    let was_made = |check: &Check| findings.iter().any(|finding| finding.is_of(*check));
    let checks = [Check::EdgesOnMesh, Check::LineFit].into_iter();
    checks.filter(was_made).fold(gate, Gate::and)
}

/// The findings of the checks that the metrics declare.
pub fn checks(solved: &Solved<'_>) -> Vec<Finding> {
    metrics()
        .iter()
        .flat_map(|metric| metric.check(solved))
        .collect()
}

/// The rules by which this release judges a run.
///
/// When a check changes so that the same evidence can get another status, raise its revision here
/// with [`Rules::revised`]. Older runs then keep their verdicts, and gain a later warning.
pub fn rules() -> Rules {
    let gates = metrics().into_iter().map(|metric| metric.gate);
    let rules = gates.fold(Rules::of(Check::iter()), |rules, gate| {
        rules.including(gate.checks())
    });
    rules
        .revised(Check::ResonanceInBand, 2)
        .revised(Check::Efficiency, 2)
}
