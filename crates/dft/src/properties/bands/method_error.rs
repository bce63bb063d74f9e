//! How far a method's gaps typically lie from measured ones, by the project's own table.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::Method;

/// `cargo xtask reproduce gaps-beyond-pbe` writes this table.
const SUMMARY: &str = include_str!("../../../../../simulaciones/dft-gaps-beyond-pbe/summary.csv");

#[derive(Deserialize)]
struct Row {
    method: String,
    released: usize,
    mean_error_pct: f64,
    mean_absolute_error_pct: f64,
    mean_absolute_error_ev: f64,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(super) struct MethodError {
    /// The mean size of the difference, as a share of the measured gap.
    typical_pct: f64,
    /// The mean difference, which is negative where the method's gaps are too small.
    bias_pct: f64,
    pub(super) meaning: String,
}

impl MethodError {
    /// That of the method, or else of its functional alone. A Hubbard U is the caller's choice, so
    /// the table says nothing of it.
    pub(super) fn of(method: &Method) -> Option<Self> {
        if !method.hubbard_u_ev.is_empty() {
            return None;
        }
        let row_of = |name: String| {
            let rows = csv::Reader::from_reader(SUMMARY.as_bytes()).into_deserialize::<Row>();
            rows.flatten().find(|row| row.method == name)
        };
        let row = row_of(method.label()).or_else(|| row_of(method.functional.to_string()))?;
        Some(Self {
            typical_pct: row.mean_absolute_error_pct,
            bias_pct: row.mean_error_pct,
            meaning: format!(
                "{} gaps are typically {} % ({} eV) from the measured ones, over {} cubic semiconductors and insulators; the error bar leaves this out",
                row.method, row.mean_absolute_error_pct, row.mean_absolute_error_ev, row.released
            ),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cache::Conditions;
    use crate::engine::Functional;

    #[test]
    fn every_functional_has_its_own_row_with_and_without_coupling() {
        use Functional::{Gllbsc, Hse06, Lda, Pbe, Pbesol};
        let mut method = Conditions::of_silicon().method;
        for functional in [Pbe, Pbesol, Lda, Gllbsc, Hse06] {
            for spin_orbit in [false, true] {
                (method.functional, method.spin_orbit) = (functional, spin_orbit);
                let meaning = MethodError::of(&method).unwrap().meaning;
                let named = meaning.split([' ', '+']).next().unwrap();
                assert_eq!(named, functional.to_string());
            }
        }
        method.hubbard_u_ev.insert("Ni".to_owned(), 6.0);
        assert!(MethodError::of(&method).is_none());
    }
}
