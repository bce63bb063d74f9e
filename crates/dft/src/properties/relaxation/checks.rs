//! Checks that the forces and stress are small, and that the structure is still the same phase.

use simgate_verifier::{Finding, Status};

use super::{FORCE_LIMIT_EV_PER_A, MAX_DRIFT_ANGSTROM, Relaxation, STRESS_LIMIT_GPA};
use crate::properties::RunData;
use crate::properties::bands::Bands;

/// A larger relative change in the length of an axis may mean another phase.
const MAX_AXIS_STRAIN: f64 = 0.1;
const NOT_RELAXED: &str = "the structure has not been relaxed";

#[derive(Clone, Copy, Debug, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Check {
    RelaxConvergence,
    CellConvergence,
    StructureDrift,
    ImposedSymmetry,
}

pub(super) fn findings(run: &RunData) -> Vec<Finding> {
    let mut findings = vec![forces_and_stress(run), drift(run)];
    if let Some(relaxation) = run.get::<Relaxation>() {
        findings.extend(cell_convergence(relaxation));
        findings.extend(imposed_symmetry(relaxation));
    }
    findings
}

fn cell_convergence(relaxation: &Relaxation) -> Option<Finding> {
    relaxation.includes_cell.then(|| match &relaxation.cell {
        Some(cell) if cell.is_at_minimum() => {
            cell.ladders.finding(Check::CellConvergence, Status::Fail)
        }
        _ => Finding::fail(
            Check::CellConvergence,
            "the relaxation ended before the cell had reached the minimum of its energy",
        )
        .with_fix("call `relax_structure` with `relax_cell` again"),
    })
}

fn imposed_symmetry(relaxation: &Relaxation) -> Option<Finding> {
    let group = (relaxation.imposed_symmetry.as_ref()).filter(|&group| group != "P1")?;
    let detail = format!(
        "the starting symmetry, {group}, was imposed, so the structure may be a saddle point that a distortion would lower"
    );
    Some(
        Finding::info(Check::ImposedSymmetry, detail)
            .with_fix("to try one, move atoms by about 0.05 Å in the structure's file"),
    )
}

/// Forces are judged in the ground state that gave the bands, whatever a relaxation found before.
fn forces_and_stress(run: &RunData) -> Finding {
    let ground = match (run.get::<Bands>(), run.get::<Relaxation>()) {
        (Some(bands), _) => &bands.ground,
        (None, Some(relaxation)) => &relaxation.ground,
        (None, None) => {
            return Finding::fail(Check::RelaxConvergence, NOT_RELAXED)
                .with_fix("call `relax_structure`");
        }
    };
    let force = ground.max_force_ev_per_a(run.structure());
    let mut detail = format!("the largest force is {force:.3} eV/Å (limit {FORCE_LIMIT_EV_PER_A})");
    if run.structure().has_constraints() {
        detail += ", leaving out the fixed coordinates";
    }
    let mut is_relaxed = force <= FORCE_LIMIT_EV_PER_A;
    if run.is_cell_relaxed {
        let stress = ground.max_stress_gpa(run.structure());
        detail += &format!(" and the largest stress {stress:.2} GPa (limit {STRESS_LIMIT_GPA})");
        is_relaxed &= stress <= STRESS_LIMIT_GPA;
    }
    if run
        .get::<Relaxation>()
        .is_some_and(|relaxation| relaxation.is_unsettled)
    {
        detail += ", but the measured stiffness does not show a minimum there";
        is_relaxed = false;
    }
    if is_relaxed {
        Finding::pass(Check::RelaxConvergence, detail)
    } else {
        Finding::fail(Check::RelaxConvergence, detail)
            .with_fix("call `relax_structure` with the engine and parameters of the bands")
    }
}

fn drift(run: &RunData) -> Finding {
    if run.get::<Relaxation>().is_none() {
        return Finding::skip(Check::StructureDrift, NOT_RELAXED);
    }
    let (relaxed, start) = (run.structure(), &run.material.structure);
    let drift = relaxed.max_displacement_from(start);
    let axis_strain = relaxed
        .lengths()
        .into_iter()
        .zip(start.lengths())
        .map(|(after, before)| (after / before - 1.0).abs())
        .fold(0.0, f64::max);
    let detail = format!(
        "atoms moved by up to {drift:.3} Å, and axes by {:.1} %",
        100.0 * axis_strain
    );
    if drift > MAX_DRIFT_ANGSTROM || axis_strain > MAX_AXIS_STRAIN {
        Finding::warn(Check::StructureDrift, detail)
            .with_fix("look at `relaxed.cif`: it may be another phase than the one asked for")
    } else {
        Finding::pass(Check::StructureDrift, detail)
    }
}
