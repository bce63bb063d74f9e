//! A periodic arrangement of atoms, and what follows from its geometry alone.

use std::fmt::Write;

use anyhow::{Context, Result};
use moyo::MoyoDataset;
use moyo::base::{Cell, Lattice};
use nalgebra::{Matrix3, Vector3};
use serde::{Deserialize, Serialize};
use simgate_bands::Zone;

/// An axis with a longer empty stretch, in Å, is taken as vacuum.
const VACUUM_ANGSTROM: f64 = 8.0;
/// Tight, so that k-points count as equivalent only if their energies agree to about 1 meV.
const SYMMETRY_TOLERANCE_ANGSTROM: f64 = 1e-4;

/// A crystal, or a layer, wire or molecule in a cell with vacuum.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Structure {
    /// The lattice vectors as rows, in Å.
    pub(crate) cell: [[f64; 3]; 3],
    pub(crate) sites: Vec<Site>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Site {
    /// The chemical symbol, such as `Mo`.
    pub(crate) element: String,
    /// In fractions of the lattice vectors. It need not lie between 0 and 1.
    pub(crate) position: [f64; 3],
    /// The initial collinear moment in Bohr magnetons.
    #[serde(default)]
    pub(crate) moment: f64,
}

impl Site {
    pub(crate) fn new(element: &str, position: [f64; 3]) -> Self {
        Self {
            element: element.to_owned(),
            position,
            moment: 0.0,
        }
    }
}

impl Structure {
    /// The lattice vectors as columns, so that it turns fractions into Å.
    pub(crate) fn lattice(&self) -> Matrix3<f64> {
        Matrix3::from(self.cell)
    }

    /// In Å³.
    pub(crate) fn volume(&self) -> f64 {
        self.lattice().determinant().abs()
    }

    /// In Å.
    pub(crate) fn lengths(&self) -> [f64; 3] {
        self.cell.map(|vector| Vector3::from(vector).norm())
    }

    /// α, β and γ in degrees.
    pub(crate) fn angles(&self) -> [f64; 3] {
        let vectors = self.cell.map(Vector3::from);
        [(1, 2), (0, 2), (0, 1)].map(|(i, j)| vectors[i].angle(&vectors[j]).to_degrees())
    }

    /// Each element once, in the order of the sites.
    pub(crate) fn elements(&self) -> Vec<&str> {
        let mut elements = Vec::new();
        for site in &self.sites {
            if !elements.contains(&site.element.as_str()) {
                elements.push(site.element.as_str());
            }
        }
        elements
    }

    pub(crate) fn count(&self, element: &str) -> usize {
        self.sites
            .iter()
            .filter(|site| site.element == element)
            .count()
    }

    /// The content of the cell, such as `Ti2O4`.
    pub(crate) fn formula(&self) -> String {
        let term = |element: &str| match self.count(element) {
            1 => element.to_owned(),
            count => format!("{element}{count}"),
        };
        self.elements().into_iter().map(term).collect()
    }

    /// Calculations have spin exactly when some site has an initial moment.
    pub(crate) fn is_spin_polarized(&self) -> bool {
        self.sites.iter().any(|site| site.moment != 0.0)
    }

    /// The unit normal of the plane that the other two axes span.
    pub(crate) fn normal(&self, axis: usize) -> Vector3<f64> {
        let vector = |offset: usize| Vector3::from(self.cell[(axis + offset) % 3]);
        vector(1).cross(&vector(2)).normalize()
    }

    /// For each axis, whether matter continues along it, with no vacuum between the images.
    pub(crate) fn periodic_axes(&self) -> [bool; 3] {
        [0, 1, 2].map(|axis| {
            let mut heights: Vec<_> = self
                .sites
                .iter()
                .map(|site| site.position[axis].rem_euclid(1.0))
                .collect();
            heights.sort_by(f64::total_cmp);
            heights.extend(heights.first().map(|lowest| lowest + 1.0));
            let widest = heights
                .windows(2)
                .map(|pair| pair[1] - pair[0])
                .fold(0.0, f64::max);
            widest * self.normal(axis).dot(&Vector3::from(self.cell[axis])).abs() <= VACUUM_ANGSTROM
        })
    }

    /// The Γ-centred grid with `density` / length points on each periodic axis (`density` in Å).
    /// A hexagonal layer gets a multiple of 3, so that the grid holds K.
    pub(crate) fn k_grid(&self, density: f64) -> [usize; 3] {
        let (lengths, periodic) = (self.lengths(), self.periodic_axes());
        let hexagonal_layer = periodic == [true, true, false]
            && (lengths[0] / lengths[1] - 1.0).abs() < 0.05
            && ((self.angles()[2] - 90.0).abs() - 30.0).abs() < 2.0;
        [0, 1, 2].map(|axis| {
            let count = ((density / lengths[axis]).round() as usize).max(1);
            match (periodic[axis], hexagonal_layer) {
                (false, _) => 1,
                // A single point is a deliberate choice, which the gate will judge.
                (true, true) if count > 1 => count.next_multiple_of(3),
                (true, _) => count,
            }
        })
    }

    /// The cell for a symmetry search. Sites with different initial moments count as different
    /// atoms, and each kind is numbered by its first site.
    pub(crate) fn symmetry_cell(&self) -> Cell {
        let kind = |site: &Site| {
            let same = |other: &&Site| other.element == site.element && other.moment == site.moment;
            self.sites.iter().take_while(|other| !same(other)).count() as i32
        };
        Cell::new(
            Lattice::from_basis(self.cell),
            self.sites.iter().map(|site| site.position.into()).collect(),
            self.sites.iter().map(kind).collect(),
        )
    }

    /// The Brillouin zone.
    pub(crate) fn zone(&self) -> Result<Zone> {
        let cell = self.symmetry_cell();
        let symmetry = MoyoDataset::with_default(&cell, SYMMETRY_TOLERANCE_ANGSTROM)
            .context("cannot find the structure's symmetry; check it for overlapping atoms")?;
        let rotations: Vec<[[i32; 3]; 3]> = symmetry
            .operations
            .iter()
            .map(|operation| operation.rotation.transpose().into())
            .collect();
        Ok(Zone::new(self.cell, self.periodic_axes(), &rotations))
    }

    /// How far, in Å, the atom that moved most lies from its place in `start`. A change of the
    /// cell and a jump to a periodic image do not count.
    pub(crate) fn drift_from(&self, start: &Self) -> f64 {
        let shift = |(now, before): (&Site, &Site)| {
            let change = Vector3::from(now.position) - Vector3::from(before.position);
            (self.lattice() * change.map(|fraction| fraction - fraction.round())).norm()
        };
        self.sites
            .iter()
            .zip(&start.sites)
            .map(shift)
            .fold(0.0, f64::max)
    }

    /// A CIF in space group P1.
    pub(crate) fn to_cif(&self) -> String {
        let mut text = format!("data_{}\n", self.formula());
        for (name, length) in ["a", "b", "c"].iter().zip(self.lengths()) {
            let _ = writeln!(text, "_cell_length_{name} {length:.8}");
        }
        for (name, angle) in ["alpha", "beta", "gamma"].iter().zip(self.angles()) {
            let _ = writeln!(text, "_cell_angle_{name} {angle:.8}");
        }
        text.push_str("_space_group_name_H-M_alt 'P 1'\n_space_group_IT_number 1\n");
        text.push_str("loop_\n_space_group_symop_operation_xyz\n'x, y, z'\nloop_\n");
        for column in [
            "type_symbol",
            "label",
            "fract_x",
            "fract_y",
            "fract_z",
            "occupancy",
        ] {
            let _ = writeln!(text, "_atom_site_{column}");
        }
        for (
            number,
            Site {
                element,
                position: [x, y, z],
                ..
            },
        ) in (1..).zip(&self.sites)
        {
            let _ = writeln!(
                text,
                "{element} {element}{number} {x:.10} {y:.10} {z:.10} 1"
            );
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use crate::sources::builtin;

    fn structure(name: &str) -> super::Structure {
        builtin::find(name).unwrap().structure
    }

    #[test]
    fn grids_follow_the_axis_lengths_and_skip_vacuum() {
        // 25 Å over 3.84 Å and over 3.18 Å, the latter raised to hold K.
        assert_eq!(structure("Si").k_grid(25.0), [7, 7, 7]);
        assert_eq!(structure("MoS2").k_grid(25.0), [9, 9, 1]);
        assert_eq!(structure("MoS2").k_grid(3.0), [1, 1, 1]);
        assert_eq!(structure("rutile").k_grid(25.0), [5, 5, 8]);
    }

    #[test]
    fn symmetry_reduces_grids_to_the_tabulated_counts() {
        // Γ-centred grids: 29 of 8×8×8 for fcc, and 19 of 12×12 for a hexagonal layer.
        let count = |name, size| structure(name).zone().unwrap().grid(size).points().len();
        assert_eq!(count("Si", [8, 8, 8]), 29);
        assert_eq!(count("GaAs", [8, 8, 8]), 29);
        assert_eq!(count("MoS2", [12, 12, 1]), 19);
    }

    #[test]
    fn a_jump_to_a_periodic_image_is_no_drift() {
        let start = structure("MoS2");
        let mut moved = start.clone();
        moved.sites[0].position[0] += 0.99;
        assert!((moved.drift_from(&start) - 0.0318).abs() < 1e-9);
    }
}
