//! Ends ports in loads after the fact, by adding up the excitations of a linear network.

use nalgebra::{DMatrix, DVector};
use num_complex::Complex64;

use crate::reflection::PortState;

/// A port that is to end in a load, and the states of all ports while that port is excited.
#[derive(Clone, Copy, Debug)]
pub struct Termination<'a> {
    pub port: usize,
    /// The load's reflection, relative to the port's reference resistance.
    pub reflection: Complex64,
    pub excitation: &'a [PortState],
}

/// How much of each termination's excitation must be added to `source`, so that every terminated
/// port gets the wave that its load would reflect: a = Γ·b.
///
/// Returns `None` if no sum does that, as at a resonance with no loss at all.
pub fn terminating_factors(
    source: &[PortState],
    terminations: &[Termination<'_>],
) -> Option<Vec<Complex64>> {
    let count = terminations.len();
    if count == 0 {
        return Some(Vec::new());
    }
    let excess = |states: &[PortState], row: usize| {
        let Termination {
            port, reflection, ..
        } = terminations[row];
        states[port].incident() - reflection * states[port].outgoing()
    };
    let of_excitations = DMatrix::from_fn(count, count, |row, column| {
        excess(terminations[column].excitation, row)
    });
    let of_source = DVector::from_fn(count, |row, _| -excess(source, row));
    let factors = of_excitations.lu().solve(&of_source)?;
    Some(factors.as_slice().to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_load_behind_a_series_resistor_adds_to_it() {
        let state = |volts: f64, amperes: f64| PortState {
            voltage: volts.into(),
            current: amperes.into(),
            reference_ohm: 50.0,
        };
        // One ampere flows through 30 Ω and then through the other port's 50 Ω.
        let forward = [state(80.0, 1.0), state(50.0, -1.0)];
        let backward = [state(50.0, -1.0), state(80.0, 1.0)];
        let load = Complex64::new(5.0, 120.0);
        let termination = Termination {
            port: 1,
            reflection: (load - 50.0) / (load + 50.0),
            excitation: &backward,
        };
        let factors = terminating_factors(&forward, &[termination]).unwrap();
        let input = forward[0].plus(factors[0], &backward[0]);
        assert!((input.voltage / input.current - (load + 30.0)).norm() < 1e-9);
    }
}
