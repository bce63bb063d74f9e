//! Warnings about settings that make a result unreliable or a run slow.
//!
//! The thresholds are those of the original mcp-openems.

use simgate_verifier::Finding;

use crate::check::Check;
use crate::scene::{Mesher, Scene};

const MAX_BAND_RATIO: f64 = 4.0;
/// A quarter of a wavelength, less the rounding of a margin that was measured on a mesh.
const MIN_AIR_MARGIN_WAVELENGTHS: f64 = 0.245;
const MIN_DIVISOR: f64 = 15.0;
const MIN_CELLS_IN_DIELECTRIC: f64 = 10.0;
const MIN_THIN_LAYER_CELLS: u32 = 3;
const MAX_END_CRITERION_DB: f64 = -30.0;

pub(super) fn check(scene: &Scene) -> Vec<Finding> {
    let warnings = [
        check_band_width(scene),
        check_air_margin(scene),
        check_divisor(scene),
        check_cells_in_dielectric(scene),
        check_thin_layer_cells(scene),
        check_end_criterion(scene),
        check_far_field_frequencies(scene),
    ];
    let mut findings: Vec<_> = warnings.into_iter().flatten().collect();
    if findings.is_empty() {
        findings.push(Finding::pass(
            Check::Settings,
            "band, margin, mesh and end criterion are sound",
        ));
    }
    if !scene.far_field.enabled {
        findings.push(Finding::info(
            Check::FarField,
            "the far field is off: no pattern and no gain",
        ));
    }
    findings
}

fn check_band_width(scene: &Scene) -> Option<Finding> {
    (scene.band.fmax_ghz / scene.band.fmin_ghz > MAX_BAND_RATIO).then(|| {
        Finding::warn(
            Check::Band,
            "the band is over two octaves wide, which makes the mesh large",
        )
        .with_fix("the top of the band sets the cell size and its bottom the air margin; narrow it")
    })
}

fn check_air_margin(scene: &Scene) -> Option<Finding> {
    let is_open = scene
        .boundaries
        .is_none_or(|faces| faces.iter().any(|face| face.absorbs()));
    let min_margin_mm = MIN_AIR_MARGIN_WAVELENGTHS * scene.band.longest_wavelength();
    (is_open && scene.air_margin_mm? < min_margin_mm).then(|| {
        Finding::warn(
            Check::AirMargin,
            "the air margin is under a quarter of the longest wavelength",
        )
        .with_fix(
            "an absorbing face inside the near field detunes the antenna; use the automatic margin",
        )
    })
}

fn check_divisor(scene: &Scene) -> Option<Finding> {
    (scene.mesh.divisor < MIN_DIVISOR).then(|| {
        Finding::warn(
            Check::MeshDivisor,
            "the mesh has fewer than 15 cells in a wavelength",
        )
        .with_fix("coarse cells slow the waves and shift the resonance; raise the divisor")
    })
}

/// Only the uniform mesher needs this check, since the graded mesher allows for permittivity.
fn check_cells_in_dielectric(scene: &Scene) -> Option<Finding> {
    let is_uniform = scene.method.parts().mesher == Mesher::Uniform;
    let highest_eps_r = scene.permittivities().reduce(f64::max)?;
    (is_uniform && scene.mesh.divisor / highest_eps_r.sqrt() < MIN_CELLS_IN_DIELECTRIC).then(|| {
        Finding::warn(
            Check::MeshInDielectric,
            "the mesh has fewer than 10 cells in a wavelength inside the dielectric",
        )
        .with_fix("a wave is shorter there by the root of the permittivity; raise the divisor")
    })
}

fn check_thin_layer_cells(scene: &Scene) -> Option<Finding> {
    let has_dielectric = scene.permittivities().next().is_some();
    (has_dielectric && scene.mesh.thin_layer_cells < MIN_THIN_LAYER_CELLS).then(|| {
        Finding::warn(
            Check::ThinLayer,
            "a thin dielectric gets fewer than 3 cells across",
        )
        .with_fix("the fringing field varies through the substrate; raise `thin_layer_cells`")
    })
}

fn check_end_criterion(scene: &Scene) -> Option<Finding> {
    (scene.fdtd.end_criteria_db > MAX_END_CRITERION_DB).then(|| {
        Finding::warn(
            Check::EndCriterion,
            "the run may stop before the energy has fallen by 30 dB",
        )
        .with_fix("a signal that is cut short puts ripple on S11; lower the end criterion")
    })
}

fn check_far_field_frequencies(scene: &Scene) -> Option<Finding> {
    let is_outside_band = |&f_ghz: &f64| !scene.band.contains(f_ghz);
    (scene.far_field.enabled && scene.far_field.freqs_ghz.iter().any(is_outside_band)).then(|| {
        Finding::warn(
            Check::FarField,
            "a far-field frequency lies outside the band",
        )
        .with_fix("the pulse has no energy there; choose frequencies inside the band")
    })
}
