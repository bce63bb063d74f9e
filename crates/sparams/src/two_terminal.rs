//! The impedance of a part with two terminals, from the S-parameters that its maker publishes.

use anyhow::{Result, bail, ensure};
use num_complex::Complex64;

use crate::network::Network;

const REFERENCE_OHM: f64 = 50.0;
/// The most by which a two-port's S-parameters may depart, at half of its frequencies, from those
/// of a single impedance. The pads of a fixture explain that much.
const MAX_DEPARTURE: f64 = 0.1;

/// How a part was connected when it was measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fixture {
    OnePort,
    /// From one port to the other.
    Series,
    /// From the line between the ports to ground.
    Shunt,
}

impl Network {
    /// The part's impedance at each frequency, and the fixture that the data show.
    ///
    /// Of a part in series, this is the series branch of the two-port's π circuit, which leaves out
    /// the capacitance of the fixture's pads. Of a shunt part it is the shunt branch of the T.
    pub fn two_terminal_impedance(&self) -> Result<(Fixture, Vec<Complex64>)> {
        let ports = self.ports();
        ensure!(
            (1..=2).contains(&ports),
            "a part with two terminals has one or two ports, and the file has {ports}"
        );
        let network = self.renormalized(&vec![REFERENCE_OHM; ports])?;
        let fixture = network.fixture()?;
        let impedances = network.matrices().map(|s| {
            let s11 = s[(0, 0)];
            if fixture == Fixture::OnePort {
                return REFERENCE_OHM * (1.0 + s11) / (1.0 - s11);
            }
            let (s21, s12, s22) = (s[(1, 0)], s[(0, 1)], s[(1, 1)]);
            if fixture == Fixture::Series {
                REFERENCE_OHM * ((1.0 + s11) * (1.0 + s22) - s12 * s21) / (2.0 * s21)
            } else {
                REFERENCE_OHM * 2.0 * s21 / ((1.0 - s11) * (1.0 - s22) - s12 * s21)
            }
        });
        Ok((fixture, impedances.collect()))
    }

    /// An impedance in series has S21 + S11 = 1, and one to ground has S21 − S11 = 1.
    fn fixture(&self) -> Result<Fixture> {
        if self.ports() == 1 {
            return Ok(Fixture::OnePort);
        }
        let median_departure = |sign: f64| {
            let mut departures: Vec<f64> = (self.matrices())
                .map(|s| {
                    let forward = s[(1, 0)] + sign * s[(0, 0)] - 1.0;
                    let backward = s[(0, 1)] + sign * s[(1, 1)] - 1.0;
                    forward.norm().max(backward.norm())
                })
                .collect();
            departures.sort_by(f64::total_cmp);
            let median = departures.get(departures.len() / 2);
            median.copied().unwrap_or(f64::INFINITY)
        };
        match [1.0, -1.0].map(median_departure) {
            [series, shunt] if series <= shunt.min(MAX_DEPARTURE) => Ok(Fixture::Series),
            [_, shunt] if shunt <= MAX_DEPARTURE => Ok(Fixture::Shunt),
            _ => bail!(
                "the two-port is neither one impedance in series nor one to ground; use a file of \
                 the bare part, with the fixture's lines taken out"
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PART_OHM: Complex64 = Complex64::new(2.0, 90.0);

    fn two_port(reference_ohm: f64, reflection: Complex64, through: Complex64) -> Network {
        Network::from_fn(vec![1e9], &[reference_ohm; 2], |_, to, from| {
            if to == from { reflection } else { through }
        })
    }

    #[test]
    fn each_fixture_gives_the_parts_impedance() {
        let z = PART_OHM / 75.0;
        let one_port = Network::from_fn(vec![1e9], &[75.0], |_, _, _| (z - 1.0) / (z + 1.0));
        let series = two_port(75.0, z / (z + 2.0), 2.0 / (z + 2.0));
        let shunt = two_port(75.0, -1.0 / (2.0 * z + 1.0), 2.0 * z / (2.0 * z + 1.0));
        for (network, expected) in [
            (one_port, Fixture::OnePort),
            (series, Fixture::Series),
            (shunt, Fixture::Shunt),
        ] {
            let (fixture, impedances) = network.two_terminal_impedance().unwrap();
            assert_eq!(fixture, expected);
            assert!((impedances[0] - PART_OHM).norm() < 1e-9, "{impedances:?}");
        }
    }

    #[test]
    fn a_length_of_line_is_no_part() {
        let line = two_port(50.0, Complex64::ZERO, Complex64::cis(-1.0));
        assert!(line.two_terminal_impedance().is_err());
    }
}
