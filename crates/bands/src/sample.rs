//! The energies at one k-point, and how electrons fill them.

use serde::{Deserialize, Serialize};

use crate::zone::Point;

/// The lowest bands at one k-point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub point: Point,
    /// The energies, indexed by spin and then by band. With one spin, a band holds two electrons.
    pub energies_ev: Vec<Vec<f64>>,
}

/// An electronic state at a band edge.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Edge {
    pub point: Point,
    pub spin: usize,
    /// The band's index, counted from 0.
    pub band: usize,
    pub energy_ev: f64,
}

/// The highest occupied and the lowest unoccupied state at one k-point.
#[derive(Clone, Copy)]
pub(crate) struct Frontier {
    pub(crate) valence: Edge,
    pub(crate) conduction: Edge,
    /// The smallest gap within one spin, since light does not flip a spin.
    direct_gap_ev: f64,
}

impl Sample {
    /// The states `[highest occupied, lowest unoccupied]` when `electrons` fill the bands. Returns
    /// `None` if there are too few bands to tell.
    pub fn frontier(&self, electrons: usize) -> Option<[Edge; 2]> {
        let electrons_per_band = if self.energies_ev.len() == 1 { 2 } else { 1 };
        let mut states = Vec::new();
        for (spin, energies) in self.energies_ev.iter().enumerate() {
            for (band, &energy_ev) in energies.iter().enumerate() {
                let state = Edge {
                    point: self.point,
                    spin,
                    band,
                    energy_ev,
                };
                states.extend(std::iter::repeat_n(state, electrons_per_band));
            }
        }
        states.sort_by(|first, second| first.energy_ev.total_cmp(&second.energy_ev));
        let valence = *states.get(electrons.checked_sub(1)?)?;
        let conduction = *states.get(electrons)?;
        // If a spin's computed bands end below the conduction state, it may have more states there.
        let has_enough_bands = |energies: &Vec<f64>| {
            energies
                .last()
                .is_some_and(|&top| top >= conduction.energy_ev)
        };
        self.energies_ev
            .iter()
            .all(has_enough_bands)
            .then_some([valence, conduction])
    }

    /// The smallest gap between an occupied and an empty state of one spin, when `electrons` fill
    /// the bands. Returns `None` if there are too few bands to tell.
    pub fn direct_gap_ev(&self, electrons: usize) -> Option<f64> {
        Frontier::of(self, electrons).map(|frontier| frontier.direct_gap_ev)
    }
}

impl Frontier {
    pub(crate) fn of(sample: &Sample, electrons: usize) -> Option<Self> {
        let [valence, conduction] = sample.frontier(electrons)?;
        let within_spin = |energies: &Vec<f64>| {
            let filled = energies.partition_point(|&energy| energy <= valence.energy_ev);
            Some(energies.get(filled)? - energies.get(filled.checked_sub(1)?)?)
        };
        let direct_gap_ev = if valence.spin == conduction.spin {
            None
        } else {
            let gaps = sample.energies_ev.iter().filter_map(within_spin);
            gaps.reduce(f64::min)
        };
        Some(Self {
            valence,
            conduction,
            direct_gap_ev: direct_gap_ev.unwrap_or(conduction.energy_ev - valence.energy_ev),
        })
    }

    pub(crate) fn point(&self) -> Point {
        self.valence.point
    }

    /// Minus the valence energy, so that minimizing it finds the valence band maximum.
    pub(crate) fn negated_valence_ev(&self) -> f64 {
        -self.valence.energy_ev
    }

    pub(crate) fn conduction_ev(&self) -> f64 {
        self.conduction.energy_ev
    }

    pub(crate) fn direct_gap_ev(&self) -> f64 {
        self.direct_gap_ev
    }

    /// The gap at this k-point, whatever the spins of its edges.
    pub(crate) fn vertical_gap_ev(&self) -> f64 {
        self.conduction.energy_ev - self.valence.energy_ev
    }

    /// True if both states are in one band, as for an odd number of electrons without spin.
    pub(crate) fn is_half_filled_band(&self) -> bool {
        self.valence.spin == self.conduction.spin && self.valence.band == self.conduction.band
    }
}
