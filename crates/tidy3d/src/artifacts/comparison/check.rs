//! The checks of a comparison, and the gates that they form.

use simgate_verifier::{Gate, Rules};
use strum::IntoEnumIterator;

use crate::artifacts::outcomes;
pub(super) use crate::artifacts::outcomes::MAX_LISTED;

/// The revision of the checks that judge each curve alone, and each axis of the grid.
const REVISION: u32 = 2;

#[derive(Clone, Copy, PartialEq, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Check {
    RunsValid,
    SameSimulation,
    SameStructures,
    Refinement,
    GridConvergence,
    RemainingError,
    RunTimeConvergence,
    ModeConfinement,
}

/// The checks of the series as a whole, which every compared value rests on.
pub(super) fn series_gate() -> Gate {
    Gate::of([Check::RunsValid, Check::SameSimulation, Check::Refinement])
}

/// The rules of this release. When a check's rule changes, raise its revision.
pub(super) fn rules() -> Rules {
    let is_revised =
        |check: &Check| !matches!(check, Check::SameSimulation | Check::SameStructures);
    let revised = Check::iter().filter(is_revised);
    revised.fold(Rules::of(Check::iter()), |rules, check| {
        rules.revised(check, REVISION)
    })
}

/// True if `rules` judged all watched quantities as one, by the total number of cells.
pub(super) fn are_first_rules(rules: &Rules) -> bool {
    rules.revision(&Check::GridConvergence.to_string()) < Some(REVISION)
}

pub(super) type Outcome = outcomes::Outcome<Check>;
pub(super) type Outcomes<'a> = outcomes::Outcomes<'a, Check>;
