//! The physics of a calculation, and which methods each engine supports.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use simgate_crystal::Structure;
use simgate_crystal::formula::atomic_number;

/// The approximations of a calculation. Unlike the cutoff and the k-grid, they cannot be converged.
///
/// A new field must also enter the cache's key, in `cache/key.rs`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Method {
    pub(crate) functional: Functional,
    /// Dudarev's U − J by element: on the f shell of a lanthanide, else on the d shell.
    pub(crate) hubbard_u_ev: BTreeMap<String, f64>,
    pub(crate) spin: Spin,
}

/// The exchange-correlation functional.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Functional {
    #[strum(to_string = "PBE")]
    Pbe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Spin {
    Unpolarized,
    Collinear,
}

/// The features of an engine that this crate supports.
pub(crate) struct Capabilities {
    pub(super) functionals: &'static [Functional],
    pub(super) spins: &'static [Spin],
    /// True if projections on atomic orbitals cost next to nothing and cannot fail.
    pub(crate) has_cheap_projections: bool,
}

impl Method {
    /// PBE, with collinear spin exactly if some site of `structure` has an initial moment.
    pub(crate) fn pbe(structure: &Structure, hubbard_u_ev: BTreeMap<String, f64>) -> Self {
        Self {
            functional: Functional::Pbe,
            hubbard_u_ev,
            spin: if structure.has_moments() {
                Spin::Collinear
            } else {
                Spin::Unpolarized
            },
        }
    }

    pub(crate) fn has_spin(&self) -> bool {
        self.spin != Spin::Unpolarized
    }

    /// The method's name, such as `PBE+U`.
    pub(crate) fn label(&self) -> String {
        if self.hubbard_u_ev.is_empty() {
            self.functional.to_string()
        } else {
            format!("{}+U", self.functional)
        }
    }
}

/// The shell of an element that takes a Hubbard U, which is the same in every engine.
pub(crate) struct HubbardShell {
    pub(super) principal: u8,
    pub(super) angular_momentum: u8,
}

impl HubbardShell {
    pub(crate) fn of(element: &str) -> Result<Self> {
        let (principal, angular_momentum) = match atomic_number(element) {
            Some(21..=36) => (3, 2),
            Some(39..=54) => (4, 2),
            Some(57 | 72..=86) => (5, 2),
            Some(89) => (6, 2),
            Some(58..=71) => (4, 3),
            Some(90..=103) => (5, 3),
            _ => bail!(
                "{element} has no d or f shell to take a Hubbard U; leave it out of `hubbard_u`"
            ),
        };
        Ok(Self {
            principal,
            angular_momentum,
        })
    }

    pub(super) fn letter(&self) -> char {
        if self.angular_momentum == 3 { 'f' } else { 'd' }
    }
}

impl Capabilities {
    pub(crate) fn ensure_supports(&self, method: &Method) -> Result<()> {
        ensure!(
            self.functionals.contains(&method.functional),
            "this engine lacks the {} functional; choose another `engine`",
            method.functional
        );
        ensure!(
            self.spins.contains(&method.spin),
            "this engine lacks {} spin; choose another `engine`",
            method.spin
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use simgate_crystal::builders::body_centred_cubic;

    use super::*;

    #[test]
    fn a_method_that_the_engine_lacks_is_refused() {
        let without_spin = Capabilities {
            functionals: &[Functional::Pbe],
            spins: &[Spin::Unpolarized],
            has_cheap_projections: false,
        };
        let mut iron = body_centred_cubic("Fe", 2.87);
        without_spin
            .ensure_supports(&Method::pbe(&iron, BTreeMap::new()))
            .unwrap();
        iron.sites[0].moment = 2.2;
        let refusal = without_spin.ensure_supports(&Method::pbe(&iron, BTreeMap::new()));
        assert!(refusal.unwrap_err().to_string().contains("collinear spin"));
    }
}
