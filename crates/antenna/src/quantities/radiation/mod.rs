//! The figures of the far field, at each frequency that has one.

mod figure;

use simgate_verifier::{Finding, Gate, Quantity};

pub use self::figure::Figure;
use super::spelling::{name_with_unit, place_of_direction, place_of_frequency};
use super::{ConvergenceRule, Importance, Metric, Reading, Solved};
use crate::check::Check;
use crate::farfield::{self, FarField, MAX_AXIAL_RATIO_DB, Radiation, Sense};
use crate::loss;
use crate::scene::Scene;
use crate::solution::Solution;

pub(super) fn metrics() -> Vec<Metric> {
    let metric = |figure: Figure, check: &str, importance| {
        let name = name_with_unit(&figure.to_string(), figure.unit());
        Metric::new(name, figure.unit(), move |solved| read(solved, figure)).converging(
            ConvergenceRule {
                importance,
                ..ConvergenceRule::new(check, figure.tolerance())
            },
        )
    };
    let minor = |figure, check| metric(figure, check, Importance::Minor);
    vec![
        metric(Figure::PeakDirectivity, "directivity", Importance::Usual).checked_by(|solved| {
            check_far_fields(solved.scene, solved.solution, &solved.solution.far_fields)
        }),
        minor(Figure::Efficiency, "radiation_efficiency"),
        metric(Figure::Gain, "gain", Importance::Usual),
        minor(Figure::RealizedGain, "realized_gain").swept_as("realized_gain_dbi"),
        minor(Figure::AxialRatio, "axial_ratio"),
        minor(Figure::BeamTheta, "beam_theta"),
        minor(Figure::BeamPhi, "beam_phi"),
        minor(Figure::BeamwidthE, "beamwidth_e"),
        minor(Figure::BeamwidthH, "beamwidth_h"),
        minor(Figure::SideLobeLevel, "side_lobe_level"),
        minor(Figure::FrontToBack, "front_to_back_ratio"),
        minor(Figure::EnvelopeCorrelation(None), "envelope_correlation"),
    ]
}

/// The findings on far fields that belong to a solution, or are to be added to it.
pub fn check_far_fields(
    scene: &Scene,
    solution: &Solution,
    far_fields: &[FarField],
) -> Vec<Finding> {
    let mut findings = farfield::checks::all(far_fields);
    let doubts = far_fields
        .iter()
        .flat_map(|far_field| doubts_on(scene, solution, &far_field.figures));
    findings.extend(doubts.map(|(_, finding)| finding));
    if let Some((response, first)) = solution.response().zip(far_fields.first()) {
        findings.extend(farfield::checks::drive(scene, response.port, first));
    }
    findings
}

/// One field of the radiation figures, at each far-field frequency.
fn read(solved: &Solved<'_>, figure: Figure) -> Vec<Reading> {
    let field = name_with_unit(&figure.to_string(), figure.unit());
    let reading = |(index, far_field): (usize, &FarField)| {
        let reading = reading_of(solved, far_field, figure, figure.of(far_field)?);
        (!reading.is_only_a_bound).then(|| reading.in_field(format!("/farfield/{index}/{field}")))
    };
    let far_fields = solved.solution.far_fields.iter().enumerate();
    far_fields.filter_map(reading).collect()
}

/// A `value` of `figure`, with the checks that it rests on at the far field's own frequency.
///
/// The pattern rests on the radiated power alone, the efficiency on its ratio to the ports' power,
/// and a gain on both. A check has one finding for all frequencies, so a figure rests on it only if
/// that finding is about its own frequency, or passes.
pub(super) fn reading_of(
    solved: &Solved<'_>,
    far_field: &FarField,
    figure: Figure,
    value: f64,
) -> Reading {
    let mut reading = Reading::of(value).at_frequency(far_field.figures.f_ghz);
    reading.is_only_a_bound = figure == Figure::AxialRatio && value >= MAX_AXIAL_RATIO_DB;
    if let Figure::ActiveReflection(_) = figure {
        return (reading.resting_on(Check::Passivity))
            .doubted_by(Check::ThinWire, solved.has_bare_wire());
    }
    let needed = [
        (Check::PatternPower, figure != Figure::Efficiency),
        (Check::Efficiency, figure.counts_port_power()),
    ];
    let own = farfield::checks::all(std::slice::from_ref(far_field));
    let overall = farfield::checks::all(&solved.solution.far_fields);
    for (check, _) in needed.into_iter().filter(|&(_, is_needed)| is_needed) {
        let objects = |findings: &[Finding]| {
            (findings.iter()).any(|finding| finding.is_of(check) && finding.is_problem())
        };
        if objects(&own) {
            reading.doubts.push(check);
        } else if !objects(&overall) {
            reading = reading.resting_on(check);
        }
    }
    if figure.counts_port_power() {
        let doubts = doubts_on(solved.scene, solved.solution, &far_field.figures);
        reading.doubts.extend(doubts.map(|(check, _)| check));
    }
    reading
}

/// The sense of the polarisation in each main beam and each listed direction. Each quantity cites
/// its field in `file`.
pub(super) fn senses(solved: &Solved<'_>, file: &str) -> Vec<Quantity> {
    let mut quantities = Vec::new();
    for (index, far_field) in solved.solution.far_fields.iter().enumerate() {
        let figures = &far_field.figures;
        let frequency = place_of_frequency(figures.f_ghz);
        let checks = reading_of(solved, far_field, Figure::AxialRatio, 0.0).checks();
        let gate = checks.fold(Metric::base_gate(), Gate::and);
        let quantity = |places: &str, field: &str, sense: Sense| {
            Quantity::label(format!("sense@{places}"), sense.to_string())
                .found_in(file, format!("/farfield/{index}{field}/sense"))
                .resting_on(gate.clone())
        };
        quantities.extend(figures.sense.map(|sense| quantity(&frequency, "", sense)));
        for (number, towards) in figures.directions.iter().enumerate() {
            let direction = place_of_direction([towards.theta_deg, towards.phi_deg]);
            let (places, field) = (
                format!("{frequency},{direction}"),
                format!("/directions/{number}"),
            );
            quantities.extend(towards.sense.map(|sense| quantity(&places, &field, sense)));
        }
    }
    quantities
}

/// The warnings on the efficiency and the gains at one frequency, each with its check.
fn doubts_on(
    scene: &Scene,
    solution: &Solution,
    figures: &Radiation,
) -> impl Iterator<Item = (Check, Finding)> + use<> {
    let balance = farfield::checks::power_balance(scene, figures).or_else(|| {
        solution
            .lines
            .iter()
            .find_map(|line| line.check_power(figures.f_ghz))
    });
    let loss = loss::check_far_field(scene, solution.loss_ghz, figures);
    [
        (Check::PowerBalance, balance),
        (Check::DielectricLoss, loss),
    ]
    .into_iter()
    .filter_map(|(check, finding)| Some((check, finding?)))
}
