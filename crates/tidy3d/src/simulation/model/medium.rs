//! Media and their permittivity, with time dependence exp(-iωt).

use std::f64::consts::TAU;

use num_complex::Complex64;

use super::LIGHT_UM_PER_S;
use crate::simulation::format::Node;

/// In F/µm.
const VACUUM_PERMITTIVITY: f64 = 8.854_187_8e-18;

pub(crate) struct Medium {
    pub(crate) node: Node,
    /// The largest value of a `CustomMedium`'s array.
    pub(crate) peak_permittivity: Option<f64>,
}

impl Medium {
    /// The parts along each axis of an anisotropic medium, or else the medium itself.
    fn components(&self) -> Vec<&Node> {
        match self.node.kind() {
            "AnisotropicMedium" => ["xx", "yy", "zz"].map(|part| &self.node[part]).to_vec(),
            "Medium2D" => vec![&self.node["ss"], &self.node["tt"]],
            _ => vec![&self.node],
        }
    }

    fn has(&self, kinds: &[&str]) -> bool {
        self.components()
            .iter()
            .any(|part| kinds.contains(&part.kind()))
    }

    pub(crate) fn is_pec(&self) -> bool {
        self.has(&["PECMedium"])
    }

    /// Whether the solver keeps the fields out of it.
    pub(crate) fn is_impenetrable(&self) -> bool {
        self.has(&["PECMedium", "PMCMedium", "LossyMetalMedium"])
    }

    pub(crate) fn is_anisotropic(&self) -> bool {
        self.node.kind().contains("Anisotropic")
    }

    pub(crate) fn is_custom(&self) -> bool {
        self.node.kind().starts_with("Custom")
    }

    pub(crate) fn is_dispersive(&self) -> bool {
        let has_terms =
            |part: &&Node| !(part["poles"].items().is_empty() && part["coeffs"].items().is_empty());
        self.components().iter().any(has_terms)
            || (self.is_custom() && self.node.kind() != "CustomMedium")
    }

    /// Whether [`Self::indices`] knows this medium; otherwise it gives vacuum.
    pub(crate) fn is_modelled(&self) -> bool {
        let unknown = self.is_custom() || self.node.kind() == "AnisotropicMediumFromMedium2D";
        !unknown || self.peak_permittivity.is_some()
    }

    /// The complex refractive index along each principal axis. A conductor counts as vacuum.
    pub(crate) fn indices(&self, frequency: f64) -> Vec<Complex64> {
        let node = &self.node;
        let permittivities = if let Some(peak) = self.peak_permittivity {
            vec![peak.into()]
        } else if self.is_pec() || node.kind() == "Medium2D" {
            vec![Complex64::ONE]
        } else if node.kind() == "FullyAnisotropicMedium" {
            vec![largest_principal_value(&node["permittivity"]).into()]
        } else {
            let parts = self.components().into_iter();
            parts.map(|part| permittivity(part, frequency)).collect()
        };
        permittivities.into_iter().map(Complex64::sqrt).collect()
    }

    /// The largest real index.
    pub(crate) fn index(&self, frequency: f64) -> f64 {
        let indices = self.indices(frequency).into_iter();
        indices.map(|index| index.re).fold(0.0, f64::max)
    }

    /// The index, capped at 1, that the fastest signals see. It limits the time step.
    pub(crate) fn front_index(&self) -> f64 {
        let parts = self.components().into_iter();
        let limits = parts.filter_map(|part| part["eps_inf"].optional());
        limits.fold(1.0, f64::min).sqrt()
    }
}

fn permittivity(node: &Node, frequency: f64) -> Complex64 {
    let (i, f) = (Complex64::I, frequency);
    let sum = |field: &str, term: &dyn Fn(&Node) -> Complex64| -> Complex64 {
        node[field].items().iter().map(term).sum()
    };
    let at_infinity = node["eps_inf"].number();
    match node.kind() {
        "Medium" | "PerturbationMedium" => Complex64::new(
            node["permittivity"].number(),
            node["conductivity"].number() / (TAU * f * VACUUM_PERMITTIVITY),
        ),
        "PoleResidue" | "PerturbationPoleResidue" => {
            let term = |pair: &Node| {
                let [pole, residue] =
                    [0, 1].map(|k| Complex64::new(pair[k][0].number(), pair[k][1].number()));
                residue / (i * TAU * f + pole) + residue.conj() / (i * TAU * f + pole.conj())
            };
            at_infinity - sum("poles", &term)
        }
        "Sellmeier" => {
            let squared = (LIGHT_UM_PER_S / f).powi(2);
            let term =
                |term: &Node| (term[0].number() * squared / (squared - term[1].number())).into();
            1.0 + sum("coeffs", &term)
        }
        "Lorentz" => {
            let term = |term: &Node| {
                let [strength, resonance, damping] = term.array();
                strength * resonance.powi(2) / (resonance.powi(2) - 2.0 * i * f * damping - f * f)
            };
            at_infinity + sum("coeffs", &term)
        }
        "Drude" => {
            let term = |term: &Node| term[0].number().powi(2) / (f * f + i * f * term[1].number());
            at_infinity - sum("coeffs", &term)
        }
        "Debye" => {
            let term = |term: &Node| term[0].number() / (1.0 - i * f * term[1].number());
            at_infinity + sum("coeffs", &term)
        }
        _ => Complex64::ONE,
    }
}

/// Of a symmetric 3 × 3 matrix, by the trigonometric solution of its characteristic cubic.
fn largest_principal_value(rows: &Node) -> f64 {
    let [[a, b, c], [_, d, e], [_, _, f]]: [[f64; 3]; 3] = [0, 1, 2].map(|row| rows[row].array());
    let mean = (a + d + f) / 3.0;
    let (a, d, f) = (a - mean, d - mean, f - mean);
    let spread = ((a * a + d * d + f * f + 2.0 * (b * b + c * c + e * e)) / 6.0).sqrt();
    if spread == 0.0 {
        return mean;
    }
    let determinant = a * (d * f - e * e) - b * (b * f - c * e) + c * (b * e - c * d);
    let angle = (determinant / (2.0 * spread.powi(3)))
        .clamp(-1.0, 1.0)
        .acos()
        / 3.0;
    mean + 2.0 * spread * angle.cos()
}
