//! Checks for numbers that were most likely given in the wrong unit.

use simgate_verifier::{Finding, Status};

use crate::check::Check;
use crate::scene::{Band, Material, Primitive, Scene};
use crate::units::to_significant_digits;

/// A structure of fewer wavelengths than this cannot resonate or radiate, and its run would not end.
const FEWEST_WAVELENGTHS: f64 = 1.0 / 300.0;
/// A structure of more wavelengths than this has no mesh that a machine could hold.
const MOST_WAVELENGTHS: f64 = 150.0;
/// Above the W band a design frequency is rare, and above 300 GHz it is far more often in MHz.
const RARE_GHZ: f64 = 110.0;
const UNLIKELY_GHZ: f64 = 300.0;
/// Metals have conductivities of about 1 to 60 MS/m, and a foil of 3 oz is 0.105 mm thick.
const CONDUCTIVITY_IN_MEGASIEMENS: std::ops::RangeInclusive<f64> = 1.0..=100.0;
const THINNEST_FOIL_UM: f64 = 0.11;
const METAL_SIEMENS_PER_METRE: f64 = 1e7;

pub(super) fn check(scene: &Scene) -> Vec<Finding> {
    let material = scene.primitives.iter().find_map(check_material);
    let size = check_size(scene).or_else(|| check_frequency(scene.band));
    size.into_iter().chain(material).collect()
}

fn check_size(scene: &Scene) -> Option<Finding> {
    let size = scene.bounds()?.longest_side();
    let wavelength = scene.band.shortest_wavelength();
    let slip = if size * scene.largest_refractive_index() < FEWEST_WAVELENGTHS * wavelength {
        "its lengths may be in metres, or its band a thousand times too low, as when a value in GHz is taken for MHz"
    } else if size > MOST_WAVELENGTHS * wavelength {
        "its lengths may be in micrometres or mils, or its band in MHz"
    } else {
        return None;
    };
    let [size, wavelength] = [size, wavelength].map(|length| to_significant_digits(length, 3));
    let detail = format!(
        "the structure is {size} mm across and the wavelength {wavelength} mm, which suggests a wrong unit: {slip}"
    );
    Some(
        Finding::fail(Check::Units, detail)
            .with_fix("lengths are in mm, and a model's frequencies in GHz"),
    )
}

/// A finding if the band is so high that it was probably meant in MHz.
pub fn check_frequency(band: Band) -> Option<Finding> {
    let centre = to_significant_digits(band.centre_ghz(), 4);
    let status = if centre > UNLIKELY_GHZ {
        Status::Warn
    } else {
        Status::Info
    };
    let detail = format!(
        "the band is centred on {centre} GHz, which suggests a wrong unit: it may be {centre} MHz"
    );
    let fix = format!(
        "frequencies are in GHz, so {centre} MHz is {}",
        to_significant_digits(centre / 1e3, 4)
    );
    (centre > RARE_GHZ).then(|| Finding::new(Check::Units, status, detail).with_fix(fix))
}

fn check_material(primitive: &Primitive) -> Option<Finding> {
    let (slip, fix) = match primitive.material {
        Material::ConductingSheet { sigma, .. } if CONDUCTIVITY_IN_MEGASIEMENS.contains(&sigma) => {
            (
                format!("a conductivity of {sigma} S/m, which may be in MS/m"),
                "`sigma` is in S/m: copper has 5.8e7",
            )
        }
        Material::ConductingSheet {
            sigma,
            thickness_um,
        } if thickness_um < THINNEST_FOIL_UM && sigma > METAL_SIEMENS_PER_METRE => (
            format!("a thickness of {thickness_um} µm, which may be in mm"),
            "`thickness_um` is in micrometres: a common foil has 35",
        ),
        Material::Dielectric { eps_r, tan_d, .. } if tan_d >= 1.0 && eps_r < 12.0 => (
            format!("a loss tangent of {tan_d}, which may be in per cent"),
            "`tan_d` is a plain ratio: FR-4 has about 0.02",
        ),
        _ => return None,
    };
    let detail = format!("`{}` has {slip}; check the unit", primitive.name);
    Some(Finding::warn(Check::Units, detail).with_fix(fix))
}
