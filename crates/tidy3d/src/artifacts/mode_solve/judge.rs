//! Decides which numbers of a mode solve are final. Each value stands on its own error bar.

use simgate_text::listed;
use simgate_verifier::{Finding, Gate, Judgement, Quantity, Rules, Standing, Status};
use strum::IntoEnumIterator;

use super::{FILE, Stored};
use crate::artifacts::outcomes::{MAX_LISTED, Outcome, Outcomes};
use crate::modes::{Figure, PointFigures, Value};
use crate::notes::rounded;

const COVERS: [&str; 2] = ["mesh", "window"];
/// Bodies beyond the plane are named once they may shift an index by this much.
const NOTICEABLE_SHIFT: f64 = 1e-4;

#[derive(Clone, Copy, PartialEq, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "snake_case")]
enum Check {
    GuidedModes,
    MediaInRange,
    Surroundings,
    IndexConvergence,
    GroupIndexConvergence,
    LossConvergence,
    FieldConvergence,
    CouplingConvergence,
}

/// The checks that judge each value alone, and what to do if one does not pass.
const VALUE_CHECKS: [(Check, &str); 6] = [
    (
        Check::MediaInRange,
        "use media that hold at this wavelength, as `get_material` gives",
    ),
    (
        Check::IndexConvergence,
        "enlarge the plane if other bodies are near, or else leave out details that do not matter",
    ),
    (
        Check::GroupIndexConvergence,
        "move away from the mode's cutoff or crossing",
    ),
    (
        Check::LossConvergence,
        "quote the loss only as an order of magnitude",
    ),
    (
        Check::FieldConvergence,
        "round the corners of metals, and move away from a crossing of two modes",
    ),
    (
        Check::CouplingConvergence,
        "the guides couple too weakly to be measured; narrow the gap",
    ),
];

pub(super) struct Judged {
    pub(super) judgement: Judgement,
    pub(super) quantities: Vec<Quantity>,
}

/// A value with what its checks say of it.
struct Case {
    quantity: Quantity,
    outcomes: Vec<Outcome<Check>>,
}

impl Judged {
    pub(super) fn of(stored: &Stored) -> Self {
        let cases: Vec<Case> = (0..stored.points.len())
            .flat_map(|point| cases(stored, point))
            .collect();
        let outcomes = VALUE_CHECKS
            .map(|(check, _)| Outcomes::of(check, cases.iter().flat_map(|it| &it.outcomes)));
        let mut checks = vec![guided_modes(stored)];
        checks.extend(surroundings(stored));
        for ((_, fix), outcomes) in VALUE_CHECKS.into_iter().zip(&outcomes) {
            checks.extend(outcomes.findings(Status::Warn, fix));
        }
        let gated = |case: &Case| {
            let names = VALUE_CHECKS
                .iter()
                .zip(&outcomes)
                .flat_map(|((check, _), all)| {
                    let own = case.outcomes.iter().filter(move |it| it.check == *check);
                    own.map(|it| all.name_for(it.has_passed))
                });
            case.quantity.clone().resting_on(Gate::of(names))
        };
        Self {
            quantities: cases.iter().map(gated).collect(),
            judgement: Judgement::new(checks, Rules::of(Check::iter())),
        }
    }

    /// The standing of the value at this place of `modes.json`.
    pub(super) fn standing(&self, pointer: &str) -> Standing {
        let quantity = self.quantities.iter().find(|it| it.field == pointer);
        quantity.map_or(Standing::Withheld, |it| self.judgement.standing(&it.gate))
    }

    pub(super) fn is_all_final(&self) -> bool {
        self.quantities
            .iter()
            .all(|it| self.judgement.passes(&it.gate))
    }
}

pub(super) fn figure_pointer(point: usize, mode: usize, figure: Figure) -> String {
    format!("/points/{point}/modes/{mode}/{figure}/value")
}

pub(super) fn coupling_pointer(point: usize, coupling: usize) -> String {
    format!("/points/{point}/couplings/{coupling}/length_um/value")
}

/// The check of a figure, and the largest error bar with which it passes.
fn limit(figure: Figure, value: f64) -> (Check, f64) {
    match figure {
        Figure::NEff => (Check::IndexConvergence, 0.002),
        Figure::NGroup => (Check::GroupIndexConvergence, 0.01 * value.abs()),
        Figure::Loss => (Check::LossConvergence, (0.25 * value.abs()).max(0.01)),
        Figure::TeFraction => (Check::FieldConvergence, 0.02),
        Figure::EffectiveArea => (Check::FieldConvergence, 0.1 * value),
    }
}

fn place(stored: &Stored, point: &PointFigures) -> String {
    let tidy = |value: f64| (value * 1e6).round() / 1e6;
    let wavelength = format!("wavelength {} µm", tidy(point.wavelength_um));
    match point.width_um.filter(|_| stored.has_several_widths()) {
        Some(width_um) => format!("width {} µm, {wavelength}", tidy(width_um)),
        None => wavelength,
    }
}

fn cases(stored: &Stored, position: usize) -> Vec<Case> {
    const COUPLING_SHARE: f64 = 0.05;
    let point = &stored.points[position];
    let place = place(stored, point);
    let media = Outcome {
        check: Check::MediaInRange,
        has_passed: point.doubtful_media.is_empty(),
        detail: point.doubtful_media.first().map_or(
            "every medium holds at the wavelength".to_owned(),
            String::clone,
        ),
    };
    let case = |name: String,
                value: Value,
                unit: &str,
                pointer: String,
                (check, limit): (Check, f64),
                rule: &str| {
        let has_passed = value.uncertainty() <= limit;
        let detail = if has_passed {
            format!("three or more meshes and two windows agree to {rule}")
        } else {
            format!(
                "{name} is {} ± {}",
                rounded(value.value),
                rounded(value.uncertainty())
            )
        };
        let quantity = Quantity::number(format!("{}: {name}", stored.plane), value.value, unit);
        Case {
            quantity: quantity
                .with_uncertainty(value.uncertainty(), &COVERS)
                .found_in(FILE, pointer),
            outcomes: vec![
                media.clone(),
                Outcome {
                    check,
                    has_passed,
                    detail,
                },
            ],
        }
    };
    let mut cases = Vec::new();
    for (index, coupling) in point.couplings.iter().enumerate() {
        let name = format!("coupling_length at {place}, mode {}", coupling.modes[0]);
        let limit = (
            Check::CouplingConvergence,
            COUPLING_SHARE * coupling.length_um.value,
        );
        cases.push(case(
            name,
            coupling.length_um,
            "um",
            coupling_pointer(position, index),
            limit,
            "5 %",
        ));
    }
    for (index, mode) in point.modes.iter().enumerate() {
        for figure in Figure::iter() {
            let (name, value) = (
                format!("{figure} at {place}, mode {index}"),
                mode.get(figure),
            );
            let rule = match figure {
                Figure::NEff => "0.002",
                Figure::NGroup => "1 %",
                Figure::Loss => "25 % or 0.01 dB/cm",
                Figure::TeFraction | Figure::EffectiveArea => {
                    "0.02 in the TE fraction and 10 % in the area"
                }
            };
            cases.push(case(
                name,
                value,
                figure.unit(point.is_slab),
                figure_pointer(position, index, figure),
                limit(figure, value.value),
                rule,
            ));
        }
    }
    cases
}

fn guided_modes(stored: &Stored) -> Finding {
    let empty: Vec<&PointFigures> = stored
        .points
        .iter()
        .filter(|it| it.modes.is_empty())
        .collect();
    let Some(first) = empty.first() else {
        return Finding::pass(Check::GuidedModes, "the cross-section guides light");
    };
    let status = if empty.len() == stored.points.len() {
        Status::Fail
    } else {
        Status::Warn
    };
    let places = listed(
        empty.iter().map(|it| format!("[{}]", place(stored, it))),
        MAX_LISTED,
    );
    let detail = format!(
        "no mode is guided in a cladding of index {} at {places}",
        rounded(first.cladding_index)
    );
    Finding::new(Check::GuidedModes, status, detail).with_fix("check that the plane holds a core that is denser than its cladding and above its cutoff, and that `symmetry` admits its mode")
}

fn surroundings(stored: &Stored) -> Option<Finding> {
    let shifts = stored
        .points
        .iter()
        .flat_map(|it| &it.modes)
        .map(|it| it.shift_by_surroundings);
    let shift = shifts.fold(0.0, f64::max);
    let detail = format!(
        "bodies beyond the plane are left out, with any leakage into them or absorption by them; they may shift an index by {shift:.1e}, which its error bar includes"
    );
    let status = if shift > NOTICEABLE_SHIFT {
        Status::Warn
    } else {
        Status::Info
    };
    (shift > 0.0).then(|| {
        Finding::new(Check::Surroundings, status, detail)
            .with_fix("enlarge the plane to include them")
    })
}
