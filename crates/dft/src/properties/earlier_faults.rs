//! Names the faults of an earlier revision of our method that could have touched a stored result.

use simgate_bands::{Gap, GapKind};
use simgate_verifier::Finding;

use super::bands::Bands;
use super::relaxation::Relaxation;
use super::{RunData, magnetism};
use crate::cache::METHOD_REVISION;

pub(crate) const METHOD_REVISION_CHECK: &str = "method_revision";
/// The largest step of a band's energy that the first revision took for dispersion.
const BASIS_NOISE_EV: f64 = 0.08;
/// Such a step lies this near to a high-symmetry point, in 1/Å.
const BESIDE_PER_A: std::ops::Range<f64> = 0.002..0.1;
/// The symmetry that typed coordinates miss is found within this distance.
const ROUNDING_ANGSTROM: f64 = 0.02;
/// The first revision's tolerance for symmetry.
const EXACT_ANGSTROM: f64 = 1e-3;

/// The warning that names `faults`, or `None` if there are none.
pub(crate) fn method_revision_warning(faults: &[&str], fix: &str) -> Option<Finding> {
    let detail = format!(
        "an earlier revision of the method made this result, and {}",
        faults.join("; ")
    );
    (!faults.is_empty()).then(|| Finding::warn(METHOD_REVISION_CHECK, detail).with_fix(fix))
}

pub(super) fn finding(run: &RunData) -> Option<Finding> {
    let (relaxation, bands) = (run.get::<Relaxation>(), run.get::<Bands>());
    let mut faults = Vec::new();
    if run.method_revision < METHOD_REVISION && (relaxation.is_some() || bands.is_some()) {
        faults.extend(of_structure(run));
    }
    if let Some(relaxation) = relaxation.filter(|relaxation| relaxation.conditions.is_outdated()) {
        if run.is_cell_relaxed {
            faults.push("did not converge the cell against Pulay stress or its own stiffness");
        } else if bands.is_some_and(|bands| bands.gap.is_some())
            && relaxation.atoms_can_move().unwrap_or(true)
        {
            faults.push("left the error of the atoms' positions out of the gap's error bar");
        }
    }
    if let Some(bands) = bands.filter(|bands| bands.conditions.is_outdated()) {
        faults.extend(of_bands(bands));
    }
    method_revision_warning(&faults, "run it again, as a new run")
}

fn of_structure(run: &RunData) -> Vec<&'static str> {
    let (structure, mut faults) = (&run.material.structure, Vec::new());
    if run.material.source == "file" {
        if run
            .get::<Relaxation>()
            .is_some_and(|relaxation| relaxation.steps > 0)
        {
            faults.push("moved atoms without regard to any that the file fixed");
        }
        let group = |tolerance| structure.space_group_number(tolerance).ok();
        if group(ROUNDING_ANGSTROM) != group(EXACT_ANGSTROM) {
            faults.push("missed the symmetry of rounded coordinates");
        }
    }
    faults
}

fn of_bands(bands: &Bands) -> Vec<&'static str> {
    let (conditions, mut faults) = (&bands.conditions, Vec::new());
    if !conditions.structure.is_bulk() {
        faults.push("did not converge the vacuum");
    }
    if !conditions.method.has_spin()
        && magnetism::can_be_magnetic(&conditions.structure, bands.gap_ev())
    {
        faults.push("did not try magnetism, which these bands allow");
    }
    match &bands.gap {
        None => faults.push("did not converge the density of states at the Fermi level"),
        Some(gap) => {
            if conditions.method.has_spin() {
                faults.push("could pair opposite spins in the direct gap");
            }
            if may_follow_noise(bands, gap) {
                faults.push("could take the noise of the basis for a band edge or an indirect gap");
            }
        }
    }
    faults
}

fn may_follow_noise(bands: &Bands, gap: &Gap) -> bool {
    let is_beside_high_symmetry = bands.conditions.structure.zone().is_ok_and(|zone| {
        bands.path.high_symmetry_points().into_iter().any(|point| {
            [gap.valence, gap.conduction]
                .iter()
                .any(|edge| BESIDE_PER_A.contains(&zone.distance(edge.point, point)))
        })
    });
    is_beside_high_symmetry
        || (gap.kind == GapKind::Indirect && gap.direct_gap_ev - gap.gap_ev < BASIS_NOISE_EV)
}
