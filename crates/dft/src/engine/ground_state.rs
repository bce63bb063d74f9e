//! The result of a self-consistent calculation.

use nalgebra::{Matrix3, Vector3};
use serde::{Deserialize, Serialize};
use simgate_crystal::Structure;

pub(crate) const GPA_PER_EV_PER_A3: f64 = 160.217_66;
/// Where the cell holds vacuum, stress is referred to this volume, which is typical of a solid.
const VOLUME_PER_ATOM_A3: f64 = 18.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct GroundState {
    /// The energy of the whole cell, extrapolated to zero smearing.
    pub(crate) energy_ev: f64,
    /// The Fermi level, on the scale of [`States::energies_ev`](super::States::energies_ev).
    pub(crate) fermi_ev: f64,
    /// The valence electrons of the cell.
    pub(crate) electrons: f64,
    /// The Cartesian force on each site.
    pub(crate) forces_ev_per_a: Vec<[f64; 3]>,
    /// dE/dε divided by the volume: negative when the cell is compressed and would expand.
    pub(crate) stress_ev_per_a3: [[f64; 3]; 3],
    /// The moment of the whole cell, in Bohr magnetons; 0 without spin.
    pub(crate) magnetic_moment: f64,
}

impl GroundState {
    /// The largest force on an atom, along the directions in which it may move.
    pub(crate) fn max_force_ev_per_a(&self, structure: &Structure) -> f64 {
        let forces = structure.sites.iter().zip(&self.forces_ev_per_a);
        forces
            .map(|(site, &force)| (structure.free_directions(site) * Vector3::from(force)).norm())
            .fold(0.0, f64::max)
    }

    /// The largest principal stress along the periodic directions.
    pub(crate) fn max_stress_gpa(&self, structure: &Structure) -> f64 {
        self.stress_gpa(structure).symmetric_eigenvalues().amax()
    }

    pub(crate) fn stress_gpa(&self, structure: &Structure) -> Matrix3<f64> {
        self.virial_ev(structure) / virial_ev_per_gpa(structure)
    }

    /// dE/dε, without the components that would strain vacuum.
    pub(crate) fn virial_ev(&self, structure: &Structure) -> Matrix3<f64> {
        let projector = structure.projector(structure.periodic_axes());
        projector * Matrix3::from(self.stress_ev_per_a3) * projector * structure.volume()
    }
}

/// The dE/dε of a stress of 1 GPa.
pub(crate) fn virial_ev_per_gpa(structure: &Structure) -> f64 {
    let volume = if structure.is_bulk() {
        structure.volume()
    } else {
        VOLUME_PER_ATOM_A3 * structure.sites.len() as f64
    };
    volume / GPA_PER_EV_PER_A3
}
