//! Reads media, and stores each distinct medium once.

use nalgebra::Matrix3;
use num_complex::Complex64;

use super::{Reader, Stop, scalars};
use crate::format::{Misread, Node, Object, Path};
use crate::model::dispersion::{
    DebyeTerm, Dispersion, DrudeTerm, LorentzTerm, Pole, SellmeierTerm,
};
use crate::model::{Band, Isotropic, Material, Medium, MediumType};

impl Reader<'_> {
    /// Adds a medium unless an equal one is known, and returns its position in `media`.
    pub(super) fn add_medium(&mut self, object: &Object, path: &Path<'_>) -> Result<usize, Stop> {
        if object.is_a("MultiPhysicsMedium")?
            && let Some(optical) = object.get("optical")?
        {
            return self.add_medium(optical, &path.field("optical"));
        }
        let Ok(medium_type) = object.type_as::<MediumType>() else {
            let message = "has no optical properties; give a medium such as `Medium`";
            return Err(self.refuse(path, message));
        };
        // Custom media with equal JSON may have different arrays, so they are keyed by their paths.
        let key = if medium_type.is_custom() {
            path.pointer()
        } else {
            format!("{object:?}")
        };
        if let Some(&known) = self.known_media.get(&key) {
            return Ok(known);
        }
        let mut medium = medium(object)?;
        if medium_type == MediumType::CustomMedium
            && self.arrays.is_some()
            && matches!(object.get("permittivity")?, &Node::StoredArray)
        {
            medium.material = self.sampled_material(&path.field("permittivity"))?;
        }
        if matches!(medium.material, Material::NotModelled) {
            let what = "the permittivity; the grid and the review take it as 1, so the true cell count may be higher";
            self.notes.unchecked(path, what);
        }
        let position = self.media.len();
        self.known_media.insert(key, position);
        self.media.push(medium);
        Ok(position)
    }

    fn sampled_material(&mut self, path: &Path<'_>) -> Result<Material, Stop> {
        let values = self.stored_values(path)?;
        if values.iter().any(|value| value.re < 1.0 || value.im != 0.0) {
            let message = "must hold real values of at least 1";
            self.notes.error(path, message);
        }
        Ok(match values.iter().map(|value| value.re).reduce(f64::max) {
            Some(peak_permittivity) => Material::Sampled {
                peak_permittivity,
                sample_count: values.len(),
            },
            None => Material::NotModelled,
        })
    }
}

/// Reads an optical medium without its arrays. A custom medium is therefore not modelled.
pub(crate) fn medium(object: &Object) -> Result<Medium, Misread> {
    let mut medium = Medium {
        medium_type: object.type_as()?,
        name: None,
        material: material(object)?,
        valid_band: None,
        allows_gain: false,
        is_nonlinear_or_modulated: false,
        definition: object.definition(),
    };
    // `types.txt` declares these fields only for the types derived from `Material`.
    if object.is_a("Material")? {
        let range: Option<[f64; 2]> = object.get("frequency_range")?;
        medium.name = scalars::name(object)?;
        medium.valid_band = range.map(|[low_hz, high_hz]| Band { low_hz, high_hz });
        medium.allows_gain = object.get::<Option<bool>>("allow_gain")? == Some(true);
        medium.is_nonlinear_or_modulated =
            object.is_set("nonlinear_spec")? || object.is_set("modulation_spec")?;
    }
    if medium.medium_type == MediumType::AnisotropicMedium {
        for field in ["xx", "yy", "zz"] {
            let component = self::medium(object.object(field)?)?;
            let bands = [medium.valid_band, component.valid_band]
                .into_iter()
                .flatten();
            medium.valid_band = bands.reduce(Band::intersection);
        }
    }
    Ok(medium)
}

fn material(object: &Object) -> Result<Material, Misread> {
    let dielectric = |model| Material::Isotropic(Isotropic::Dielectric(model));
    let component = |field: &str| match material(object.object(field)?)? {
        Material::Isotropic(part) => Ok(part),
        _ => Err(object.misread(field)),
    };
    let matrix = |field: &str| {
        let rows: [[f64; 3]; 3] = object.get(field)?;
        Ok::<_, Misread>(Matrix3::from_row_slice(rows.as_flattened()))
    };
    Ok(match object.type_as()? {
        MediumType::Medium | MediumType::PerturbationMedium => dielectric(Dispersion::Constant {
            permittivity: object.number("permittivity")?,
            conductivity: object.number("conductivity")?,
        }),
        MediumType::PoleResidue | MediumType::PerturbationPoleResidue => {
            dielectric(pole_residue(object)?)
        }
        MediumType::Sellmeier => dielectric(sellmeier(object)?),
        MediumType::Lorentz => dielectric(lorentz(object)?),
        MediumType::Drude => dielectric(drude(object)?),
        MediumType::Debye => dielectric(debye(object)?),
        MediumType::Pec => Material::Isotropic(Isotropic::Pec),
        MediumType::Pmc => Material::Isotropic(Isotropic::Pmc),
        MediumType::LossyMetalMedium => Material::Isotropic(Isotropic::LossyMetal {
            is_penetrable: object.flag("penetrable")?,
        }),
        MediumType::AnisotropicMedium => {
            Material::Diagonal([component("xx")?, component("yy")?, component("zz")?])
        }
        MediumType::FullyAnisotropicMedium => Material::Tensor {
            permittivity: matrix("permittivity")?,
            conductivity: matrix("conductivity")?,
        },
        MediumType::Medium2D => Material::Sheet([component("ss")?, component("tt")?]),
        MediumType::AnisotropicMediumFromMedium2D
        | MediumType::CustomMedium
        | MediumType::CustomPoleResidue
        | MediumType::CustomSellmeier
        | MediumType::CustomLorentz
        | MediumType::CustomDebye
        | MediumType::CustomDrude
        | MediumType::CustomAnisotropicMedium => Material::NotModelled,
    })
}

fn pole_residue(object: &Object) -> Result<Dispersion, Misread> {
    let poles: Vec<[Complex64; 2]> = object.get("poles")?;
    let term = |[pole, residue]: [Complex64; 2]| Pole { pole, residue };
    Ok(Dispersion::PoleResidue {
        at_infinity: object.number("eps_inf")?,
        terms: poles.into_iter().map(term).collect(),
    })
}

fn sellmeier(object: &Object) -> Result<Dispersion, Misread> {
    let terms = terms(object, |[strength, resonance_um2]| SellmeierTerm {
        strength,
        resonance_um2,
    })?;
    Ok(Dispersion::Sellmeier { terms })
}

fn lorentz(object: &Object) -> Result<Dispersion, Misread> {
    Ok(Dispersion::Lorentz {
        at_infinity: object.number("eps_inf")?,
        terms: terms(object, |[strength, resonance_hz, damping_hz]| LorentzTerm {
            strength,
            resonance_hz,
            damping_hz,
        })?,
    })
}

fn drude(object: &Object) -> Result<Dispersion, Misread> {
    Ok(Dispersion::Drude {
        at_infinity: object.number("eps_inf")?,
        terms: terms(object, |[plasma_hz, damping_hz]| DrudeTerm {
            plasma_hz,
            damping_hz,
        })?,
    })
}

fn debye(object: &Object) -> Result<Dispersion, Misread> {
    Ok(Dispersion::Debye {
        at_infinity: object.number("eps_inf")?,
        terms: terms(object, |[strength, relaxation_s]| DebyeTerm {
            strength,
            relaxation_s,
        })?,
    })
}

fn terms<const N: usize, T>(object: &Object, term: fn([f64; N]) -> T) -> Result<Vec<T>, Misread> {
    let coefficients: Vec<[f64; N]> = object.get("coeffs")?;
    Ok(coefficients.into_iter().map(term).collect())
}
