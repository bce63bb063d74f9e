//! Media and their permittivity.

use nalgebra::Matrix3;
use num_complex::Complex64;

use super::dispersion::{Dispersion, conduction_loss};
use super::waveform::Band;
use crate::format::Definition;

pub(crate) struct Medium {
    pub(crate) medium_type: MediumType,
    pub(crate) name: Option<String>,
    pub(crate) material: Material,
    /// The frequencies over which the dispersion model is valid.
    pub(crate) valid_band: Option<Band>,
    pub(crate) allows_gain: bool,
    /// True if the medium is nonlinear or modulated in time, which `material` leaves out.
    pub(crate) is_nonlinear_or_modulated: bool,
    pub(super) definition: Definition,
}

/// The optical media of Tidy3D, by the names of their types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
pub(crate) enum MediumType {
    Medium,
    PoleResidue,
    Sellmeier,
    Lorentz,
    Debye,
    Drude,
    #[strum(serialize = "PECMedium")]
    Pec,
    #[strum(serialize = "PMCMedium")]
    Pmc,
    LossyMetalMedium,
    AnisotropicMedium,
    FullyAnisotropicMedium,
    Medium2D,
    AnisotropicMediumFromMedium2D,
    PerturbationMedium,
    PerturbationPoleResidue,
    CustomMedium,
    CustomPoleResidue,
    CustomSellmeier,
    CustomLorentz,
    CustomDebye,
    CustomDrude,
    CustomAnisotropicMedium,
}

/// How a medium responds to the field.
pub(crate) enum Material {
    Isotropic(Isotropic),
    /// One response along each of x, y and z.
    Diagonal([Isotropic; 3]),
    /// The conductivity is in S/µm.
    Tensor {
        permittivity: Matrix3<f64>,
        conductivity: Matrix3<f64>,
    },
    /// A sheet of no thickness, with one response along each of its two axes.
    Sheet([Isotropic; 2]),
    /// A permittivity that varies in space, of which only the largest value is read.
    Sampled {
        peak_permittivity: f64,
        sample_count: usize,
    },
    NotModelled,
}

pub(crate) enum Isotropic {
    Dielectric(Dispersion),
    Pec,
    Pmc,
    /// A good conductor, which is a surface impedance unless it is penetrable.
    LossyMetal {
        is_penetrable: bool,
    },
}

/// The relative permittivity of a uniform medium at one frequency.
pub(crate) enum Permittivity {
    Scalar(Complex64),
    Diagonal([Complex64; 3]),
    Tensor(Matrix3<Complex64>),
    /// The medium is a conductor, a sheet, not uniform or of an unknown kind.
    NotModelled,
}

impl Medium {
    pub(crate) fn permittivity(&self, frequency_hz: f64) -> Permittivity {
        let permittivity_of = |part: &Isotropic| part.permittivity(frequency_hz);
        match &self.material {
            Material::Isotropic(part) => {
                permittivity_of(part).map_or(Permittivity::NotModelled, Permittivity::Scalar)
            }
            Material::Diagonal(parts) => match parts.each_ref().map(permittivity_of) {
                [Some(x), Some(y), Some(z)] => Permittivity::Diagonal([x, y, z]),
                _ => Permittivity::NotModelled,
            },
            Material::Tensor {
                permittivity,
                conductivity,
            } => Permittivity::Tensor(permittivity.zip_map(conductivity, |real, conductivity| {
                Complex64::new(real, conduction_loss(conductivity, frequency_hz))
            })),
            Material::Sheet(_) | Material::Sampled { .. } | Material::NotModelled => {
                Permittivity::NotModelled
            }
        }
    }

    /// The medium's type and name, for messages.
    pub(crate) fn label(&self) -> String {
        match &self.name {
            Some(name) => format!("the {} \"{name:.40}\"", self.medium_type),
            None => format!("the {}", self.medium_type),
        }
    }

    /// The isotropic responses that the medium is made of. A tensor or an array has none.
    pub(crate) fn components(&self) -> &[Isotropic] {
        match &self.material {
            Material::Isotropic(part) => std::slice::from_ref(part),
            Material::Diagonal(parts) => parts,
            Material::Sheet(parts) => parts,
            Material::Tensor { .. } | Material::Sampled { .. } | Material::NotModelled => &[],
        }
    }

    /// True if any component is a perfect electric conductor.
    pub(crate) fn is_pec(&self) -> bool {
        self.components()
            .iter()
            .any(|part| matches!(part, Isotropic::Pec))
    }

    /// True if any component is a perfect conductor or a lossy metal.
    pub(crate) fn is_conductor(&self) -> bool {
        self.components()
            .iter()
            .any(|part| !matches!(part, Isotropic::Dielectric(_)))
    }

    pub(crate) fn is_sheet(&self) -> bool {
        matches!(self.material, Material::Sheet(_))
    }

    pub(crate) fn is_anisotropic(&self) -> bool {
        matches!(
            self.medium_type,
            MediumType::AnisotropicMedium
                | MediumType::FullyAnisotropicMedium
                | MediumType::AnisotropicMediumFromMedium2D
                | MediumType::CustomAnisotropicMedium
        )
    }

    /// True if the medium has poles. Every custom medium but `CustomMedium` counts as dispersive,
    /// since its arrays are not read.
    pub(crate) fn is_dispersive(&self) -> bool {
        let has_poles =
            |part: &Isotropic| matches!(part, Isotropic::Dielectric(model) if model.has_poles());
        self.components().iter().any(has_poles)
            || (self.medium_type.is_custom() && self.medium_type != MediumType::CustomMedium)
    }

    /// True for a plain `Medium` with no conductivity.
    pub(crate) fn is_lossless_constant(&self) -> bool {
        self.medium_type == MediumType::Medium
            && matches!(
                self.material,
                Material::Isotropic(Isotropic::Dielectric(Dispersion::Constant {
                    conductivity: 0.0,
                    ..
                }))
            )
    }

    /// True if the two media differ in nothing but their names.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.definition.is_like(&other.definition)
    }
}

impl MediumType {
    /// True if the medium is given by arrays that are stored beside the JSON.
    pub(crate) fn is_custom(self) -> bool {
        matches!(
            self,
            Self::CustomMedium
                | Self::CustomPoleResidue
                | Self::CustomSellmeier
                | Self::CustomLorentz
                | Self::CustomDebye
                | Self::CustomDrude
                | Self::CustomAnisotropicMedium
        )
    }
}

impl Isotropic {
    /// The relative permittivity, or `None` for a conductor.
    pub(crate) fn permittivity(&self, frequency_hz: f64) -> Option<Complex64> {
        match self {
            Self::Dielectric(model) => Some(model.permittivity(frequency_hz)),
            Self::Pec | Self::Pmc | Self::LossyMetal { .. } => None,
        }
    }
}
