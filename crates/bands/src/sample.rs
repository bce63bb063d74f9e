//! The energies at one k-point, and how electrons fill them.

use serde::{Deserialize, Serialize};

use crate::{Edge, Point};

/// The lowest bands at one k-point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub point: Point,
    /// By spin and band. With one spin, each band holds two electrons.
    pub energies_ev: Vec<Vec<f64>>,
}

impl Sample {
    /// The last state that `electrons` fill here, and the first that they leave empty.
    /// `None` if there are too few bands to tell.
    pub fn frontier(&self, electrons: usize) -> Option<[Edge; 2]> {
        let copies = if self.energies_ev.len() == 1 { 2 } else { 1 };
        let mut states = Vec::new();
        for (spin, energies) in self.energies_ev.iter().enumerate() {
            for (band, &energy_ev) in energies.iter().enumerate() {
                let state = Edge {
                    point: self.point,
                    spin,
                    band,
                    energy_ev,
                };
                states.extend(std::iter::repeat_n(state, copies));
            }
        }
        states.sort_by(|first, second| first.energy_ev.total_cmp(&second.energy_ev));
        let frontier = [
            *states.get(electrons.checked_sub(1)?)?,
            *states.get(electrons)?,
        ];
        // A spin whose bands end below the first empty state may have more in between.
        let reaches = |energies: &Vec<f64>| {
            energies
                .last()
                .is_some_and(|&top| top >= frontier[1].energy_ev)
        };
        self.energies_ev.iter().all(reaches).then_some(frontier)
    }
}
