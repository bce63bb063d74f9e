//! Directivity, efficiency and gain, at each frequency that has a far field.

use simgate_verifier::Finding;

use super::{ConvergenceRule, Metric, Reading, Solved, Tolerance};
use crate::check::Check;
use crate::farfield::{self, Radiation};
use crate::loss;
use crate::scene::Scene;
use crate::solution::Solution;

const DIRECTIVITY_TOLERANCE_DB: f64 = 0.15;
const GAIN_TOLERANCE_DB: f64 = 0.25;

/// Directivity rests on the radiated power alone, efficiency on its ratio to the port's power, and
/// a gain on both.
pub(super) fn metrics() -> Vec<Metric> {
    let directivity = Metric::new("Dmax_dBi", "dBi", |solved| {
        read(solved, "Dmax_dBi", |figures| figures.dmax_dbi)
    })
    .checked_by(|solved| {
        let far_fields = &solved.solution.far_fields;
        let mut findings = farfield::checks::all(far_fields);
        let doubts = far_fields
            .iter()
            .flat_map(|far_field| doubts_on(solved.scene, solved.solution, &far_field.figures));
        findings.extend(doubts.map(|(_, finding)| finding));
        findings
    })
    .resting_on(Check::PatternPower)
    .converging(ConvergenceRule::new(
        "directivity",
        Tolerance::Absolute(DIRECTIVITY_TOLERANCE_DB),
    ));
    let efficiency = Metric::new("rad_efficiency_pct", "%", |solved| {
        read(solved, "rad_efficiency_pct", |figures| {
            figures.rad_efficiency_pct
        })
    })
    .resting_on(Check::Efficiency);
    let gain = Metric::new("gain_dBi", "dBi", |solved| {
        read(solved, "gain_dBi", |figures| figures.gain_dbi)
    })
    .resting_on(Check::PatternPower)
    .resting_on(Check::Efficiency)
    .converging(ConvergenceRule::new(
        "gain",
        Tolerance::Absolute(GAIN_TOLERANCE_DB),
    ));
    let realized_gain = Metric::new("realized_gain_dBi", "dBi", |solved| {
        read(solved, "realized_gain_dBi", |figures| {
            figures.realized_gain_dbi
        })
    })
    .resting_on(Check::PatternPower)
    .resting_on(Check::Efficiency)
    .swept_as("realized_gain_dbi");
    vec![directivity, efficiency, gain, realized_gain]
}

/// One field of the radiation figures, at each far-field frequency.
fn read(solved: &Solved<'_>, field: &str, value: fn(&Radiation) -> f64) -> Vec<Reading> {
    let readings = solved.at_each_far_field(|far_field| Some(value(&far_field.figures)));
    let cite = |(index, mut reading): (usize, Reading)| {
        // Directivity does not depend on the power that the port accepts.
        if field != "Dmax_dBi" {
            let figures = &solved.solution.far_fields[index].figures;
            reading
                .doubts
                .extend(doubts_on(solved.scene, solved.solution, figures).map(|(check, _)| check));
        }
        reading.in_field(format!("/farfield/{index}/{field}"))
    };
    readings.into_iter().enumerate().map(cite).collect()
}

/// The warnings on the efficiency and the gains at one frequency, each with its check.
pub fn doubts_on(
    scene: &Scene,
    solution: &Solution,
    figures: &Radiation,
) -> impl Iterator<Item = (Check, Finding)> + use<> {
    let balance = farfield::checks::power_balance(scene, figures);
    let loss = loss::check_far_field(scene, solution.loss_ghz, figures);
    [
        (Check::PowerBalance, balance),
        (Check::DielectricLoss, loss),
    ]
    .into_iter()
    .filter_map(|(check, finding)| Some((check, finding?)))
}
