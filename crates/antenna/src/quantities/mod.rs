//! The numbers that a run releases. Each family has a folder, and one entry in [`metrics`].
//!
//! A registered [`Metric`] goes into the summary and the record with its own gate. It can then be
//! claimed, and is shown on the run's page. It also appears in sweeps if it has a sweep column, and
//! in convergence checks if it has a convergence rule.

mod bandwidth;
mod figures;
mod impedance;
mod metric;
mod radiation;
mod resonance;
#[cfg(test)]
mod tests;
mod transmission;

use simgate_verifier::{Finding, Rules};
use strum::IntoEnumIterator;

pub use self::figures::Figures;
pub use self::metric::{ConvergenceRule, Metric, Reading, Solved, Tolerance};
pub use self::radiation::doubts_on;
pub use self::resonance::RESONANCE_TOLERANCE;
use crate::check::Check;

/// Every metric, in the order of records and of the columns of a sweep.
pub fn metrics() -> Vec<Metric> {
    [
        resonance::metrics(),
        bandwidth::metrics(),
        impedance::metrics(),
        transmission::metrics(),
        radiation::metrics(),
    ]
    .concat()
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
