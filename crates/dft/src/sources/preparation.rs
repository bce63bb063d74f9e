//! Checks a structure from outside, and reduces it to its primitive cell.

use anyhow::{Context, Result, bail, ensure};
use moyo::MoyoDataset;
use moyo::base::Lattice;
use nalgebra::{Matrix3, Vector3};

use super::formula;
use crate::structure::{Site, Structure};

/// In a cell as it is given. Far more than a plane-wave run on one machine can afford.
pub(super) const MAX_ATOMS: usize = 1000;
/// The shortest bond, that of H₂, is 0.74 Å.
const MIN_DISTANCE_ANGSTROM: f64 = 0.5;
const MAX_LENGTH_ANGSTROM: f64 = 500.0;
/// Above the rounding of printed coordinates, and below any deliberate distortion.
const SYMMETRY_TOLERANCE_ANGSTROM: f64 = 1e-3;
/// Occupancies are printed with few digits.
const OCCUPANCY_TOLERANCE: f64 = 1e-3;

/// Refuses a site that is not filled by exactly one atom. Each has a name and an occupancy.
pub(super) fn ensure_ordered(sites: impl IntoIterator<Item = (String, f64)>) -> Result<()> {
    let partial: Vec<_> = sites
        .into_iter()
        .filter(|(_, occupancy)| (occupancy - 1.0).abs() > OCCUPANCY_TOLERANCE)
        .map(|(name, occupancy)| format!("{name} ({occupancy})"))
        .take(12)
        .collect();
    ensure!(
        partial.is_empty(),
        "partial occupancy cannot be calculated; give an ordered supercell with whole atoms in place of: {}",
        partial.join(", ")
    );
    Ok(())
}

pub(super) fn ensure_atom_count(count: usize) -> Result<()> {
    ensure!(count > 0, "there are no atoms");
    ensure!(
        count <= MAX_ATOMS,
        "there are more atoms than the limit of {MAX_ATOMS}; give a smaller cell"
    );
    Ok(())
}

/// The matrix that turns Å into fractions of `cell`, unless that is no usable cell.
pub(super) fn to_fractions(cell: [[f64; 3]; 3]) -> Result<Matrix3<f64>> {
    let lattice = Matrix3::from(cell);
    let is_usable = lattice
        .column_iter()
        .all(|vector| vector.norm() <= MAX_LENGTH_ANGSTROM)
        && lattice.determinant().abs() >= 1.0;
    lattice.try_inverse().filter(|_| is_usable).with_context(|| {
        format!("the cell must span at least 1 Å³ with vectors of at most {MAX_LENGTH_ANGSTROM} Å; check its lengths, angles and unit")
    })
}

/// The primitive cell of a sound structure, and a remark if it has fewer atoms than were given.
pub(super) fn prepare(given: &Structure) -> Result<(Structure, Option<String>)> {
    ensure_atom_count(given.sites.len())?;
    to_fractions(given.cell)?;
    for (number, site) in (1..).zip(&given.sites) {
        ensure!(
            formula::element(&site.element) == Some(&site.element),
            "atom {number} is of no known element: {:?}",
            site.element
        );
        let is_sane = |value: &f64| value.abs() < 1e3;
        ensure!(
            site.position.iter().chain([&site.moment]).all(is_sane),
            "atom {number} ({}) has a position or moment out of range",
            site.element
        );
    }
    ensure_apart(given)?;
    let primitive = primitive_cell(given)?;
    let (before, after) = (given.sites.len(), primitive.sites.len());
    let remark = (after < before)
        .then(|| format!("reduced from {before} atoms to the primitive cell of {after}"));
    Ok((primitive, remark))
}

fn ensure_apart(structure: &Structure) -> Result<()> {
    // In a reduced basis, rounding the fractions finds any image that is very near.
    let (reduced, _) = Lattice::from_basis(structure.cell)
        .minkowski_reduce()
        .context("the cell is too skewed")?;
    let shortest = reduced
        .basis
        .column_iter()
        .map(|vector| vector.norm())
        .fold(f64::MAX, f64::min);
    ensure!(
        shortest >= 2.0 * MIN_DISTANCE_ANGSTROM,
        "overlapping atoms: the cell repeats after only {shortest:.3} Å; check its lengths, angles and unit"
    );
    let change = to_fractions(reduced.basis.into())? * structure.lattice();
    for (second, later) in structure.sites.iter().enumerate() {
        for (first, earlier) in structure.sites[..second].iter().enumerate() {
            let offset = change * (Vector3::from(later.position) - Vector3::from(earlier.position));
            let distance =
                (reduced.basis * offset.map(|fraction| fraction - fraction.round())).norm();
            if distance < MIN_DISTANCE_ANGSTROM {
                bail!(
                    "overlapping atoms: atom {} ({}) and atom {} ({}) are {distance:.3} Å apart, under the limit of {MIN_DISTANCE_ANGSTROM} Å; remove or move one",
                    first + 1,
                    earlier.element,
                    second + 1,
                    later.element
                );
            }
        }
    }
    Ok(())
}

/// In the standard setting, with the symmetry made exact and any vacuum along the last axes.
fn primitive_cell(given: &Structure) -> Result<Structure> {
    let symmetry = MoyoDataset::with_default(&given.symmetry_cell(), SYMMETRY_TOLERANCE_ANGSTROM)
        .context("cannot find the structure's symmetry; check its cell and positions")?;
    let cell = &symmetry.prim_std_cell;
    // A site's kind is the index of the first given site like it.
    let mut sites: Vec<_> = cell.numbers.iter().zip(&cell.positions).collect();
    if sites.len() < given.sites.len() {
        sites.sort_by_key(|&(&kind, _)| kind);
    } else {
        sites = symmetry
            .mapping_std_prim
            .iter()
            .map(|&index| sites[index])
            .collect();
    }
    let site = |(&kind, &position): (&i32, &Vector3<f64>)| Site {
        position: position.into(),
        ..given.sites[kind as usize].clone()
    };
    let primitive = Structure {
        cell: cell.lattice.basis.into(),
        sites: sites.into_iter().map(site).collect(),
    };
    // A standard cell's axes may cut across a layer, which would hide its vacuum.
    let dimensions = |structure: &Structure| {
        structure
            .periodic_axes()
            .iter()
            .filter(|&&periodic| periodic)
            .count()
    };
    Ok(with_vacuum_last(
        if dimensions(&primitive) <= dimensions(given) {
            primitive
        } else {
            given.clone()
        },
    ))
}

fn with_vacuum_last(mut structure: Structure) -> Structure {
    // One of the cyclic orders, which keep the handedness, has every periodic axis first.
    while !structure
        .periodic_axes()
        .is_sorted_by(|earlier, later| earlier >= later)
    {
        structure.cell.rotate_left(1);
        for site in &mut structure.sites {
            site.position.rotate_left(1);
        }
    }
    structure
}
