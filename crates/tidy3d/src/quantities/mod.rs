//! The quantities that people quote, derived from the arrays that a monitor stored.
//!
//! Each family of quantities is one module with a [`Family`], listed in [`FAMILIES`]. That is all
//! it takes for its quantities to be tabulated, drawn, quoted, compared and claimed.

mod definition;
mod diffraction;
mod evidence;
mod far_field;
mod flux;
mod input_wave;
mod mode_amplitudes;
mod mode_confinement;
mod mode_field;
mod mode_index;
mod mode_perturbation;
mod mode_profile;
mod power_balance;

use anyhow::{Context, Result};

pub(crate) use definition::{Conditions, Definition, Family, FamilyCheck, Quoted};
pub(crate) use diffraction::evanescent_orders;
pub(crate) use evidence::{Evidence, Measured, RunCheck};
pub(crate) use input_wave::{InputWave, input_monitor};
pub(crate) use mode_amplitudes::S_PARAMETER;
pub(crate) use mode_confinement::{
    CONFINEMENT_FIX, EDGE_FIELD, ModeCheck, PLANE_ERROR, STAIRCASE_ERROR, below_cladding,
};
pub(crate) use mode_index::EFFECTIVE_INDEX;
pub(crate) use power_balance::{POWER_SHARES, PowerBalance, PowerShare};

use crate::dataset::{Excitation, ResultFile};
use crate::hdf5::Container;

/// A family can use the quantities of those above it. The order is also that of the table.
const FAMILIES: &[Family] = &[
    flux::FAMILY,
    mode_amplitudes::FAMILY,
    mode_index::FAMILY,
    mode_profile::FAMILY,
    mode_confinement::FAMILY,
    diffraction::FAMILY,
    far_field::FAMILY,
];

/// The revision of how quantities are derived. Raise it when an existing quantity's values change,
/// and say in `artifacts/outdated.rs` which earlier artifacts that touches.
pub(crate) const METHOD_REVISION: u32 = 2;

/// Reads a result file, and derives every quantity that its arrays allow.
pub(crate) fn read_and_derive(container: &Container) -> Result<ResultFile> {
    let mut file = ResultFile::read(container)?;
    let input = InputWave::of(&file)?;
    let conditions = Conditions {
        setup: &file.setup,
        excitation: &file.excitation,
        input: input.as_ref(),
        is_time_domain: file.is_time_domain(),
    };
    for monitor in &mut file.monitors {
        if monitor.is_apodized() && !matches!(file.excitation, Excitation::Unknown(_)) {
            let note = "quantities relative to the input, as `apodization` rescales the spectrum";
            monitor.left_out.push(note.to_owned());
        }
        for family in FAMILIES {
            let derived = (family.derive)(monitor, &conditions)
                .with_context(|| format!("cannot read monitor {:?}", monitor.name))?;
            monitor.derived.extend(derived);
        }
    }
    Ok(file)
}

/// The definition of the quantity with this name, or the defaults if no family defines it.
pub(crate) fn definition(name: &str) -> &'static Definition {
    const DEFAULTS: Definition = Definition::named("");
    let mut definitions = FAMILIES.iter().flat_map(|family| family.definitions);
    definitions
        .find(|definition| definition.name == name)
        .unwrap_or(&DEFAULTS)
}

/// The checks that belong to single families.
pub(crate) fn family_checks() -> impl Iterator<Item = &'static FamilyCheck> {
    FAMILIES.iter().flat_map(|family| family.checks)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use strum::IntoEnumIterator;

    use super::*;

    #[test]
    fn names_are_unique_and_every_gate_names_checks_that_run() {
        let of_families = family_checks().map(|check| check.name.to_string());
        let checks: HashSet<_> = of_families
            .chain(RunCheck::iter().map(|check| check.to_string()))
            .collect();
        let mut names = HashSet::new();
        for definition in FAMILIES.iter().flat_map(|family| family.definitions) {
            assert!(names.insert(definition.name), "{}", definition.name);
            for check in definition.rests_on {
                assert!(checks.contains(&check.to_string()), "{check}");
            }
        }
    }
}
