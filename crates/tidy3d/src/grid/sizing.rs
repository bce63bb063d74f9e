//! The refractive index by which the official client sizes a grid and a run.
//!
//! These are approximations, fit only for counting cells, steps and bytes and for the review's
//! estimates. Physics must use [`Medium::permittivity`], which never gives vacuum for a medium
//! that it does not model.

use num_complex::Complex64;

use crate::model::{Isotropic, Material, Medium, Permittivity};
use crate::tensor::principal_values;

/// The complex index along each principal axis.
///
/// A tensor counts as its largest principal value and an array as its peak. A conductor, a sheet
/// and an unknown medium count as vacuum.
pub(crate) fn indices(medium: &Medium, frequency_hz: f64) -> Vec<Complex64> {
    const VACUUM: Complex64 = Complex64::ONE;
    let permittivities = match (medium.permittivity(frequency_hz), &medium.material) {
        (Permittivity::Scalar(value), _) => vec![value],
        (Permittivity::Diagonal(values), _) => values.to_vec(),
        (Permittivity::Tensor(tensor), _) => {
            let values = principal_values(&tensor.map(|entry| entry.re));
            vec![values.map_or(f64::NAN, |values| values.max()).into()]
        }
        (
            Permittivity::NotModelled,
            Material::Sampled {
                peak_permittivity, ..
            },
        ) => {
            vec![peak_permittivity.into()]
        }
        (Permittivity::NotModelled, Material::Diagonal(parts)) if !medium.is_pec() => {
            let permittivity_of =
                |part: &Isotropic| part.permittivity(frequency_hz).unwrap_or(VACUUM);
            parts.iter().map(permittivity_of).collect()
        }
        (Permittivity::NotModelled, _) => vec![VACUUM],
    };
    permittivities.into_iter().map(Complex64::sqrt).collect()
}

/// The largest real part of [`indices`].
pub(crate) fn largest_index(medium: &Medium, frequency_hz: f64) -> f64 {
    let indices = indices(medium, frequency_hz).into_iter();
    indices.map(|index| index.re).fold(0.0, f64::max)
}

/// The smallest high-frequency index of the medium, capped at 1. It limits the time step.
pub(super) fn high_frequency_index(medium: &Medium) -> f64 {
    let limits = medium.components().iter().filter_map(|part| match part {
        Isotropic::Dielectric(model) => Some(model.at_infinity()),
        Isotropic::Pec | Isotropic::Pmc | Isotropic::LossyMetal { .. } => None,
    });
    limits.fold(1.0, f64::min).sqrt()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::format::samples;
    use crate::model::read;

    #[test]
    fn a_tensor_is_sized_by_its_largest_eigenvalue_and_a_conductor_as_vacuum() {
        let index = |name, json| {
            let medium = read::medium(&samples::conformed(name, &json)).unwrap();
            largest_index(&medium, 2e14)
        };
        // The upper block has the eigenvalues 3 ± 1.
        let tensor = json!({ "permittivity": [[3, 1, 0], [1, 3, 0], [0, 0, 2]] });
        assert!((index("FullyAnisotropicMedium", tensor) - 2.0).abs() < 1e-14);
        assert_eq!(index("PECMedium", json!({})), 1.0);
    }
}
