//! Brings every way of writing one crystal, layer or wire into one cell.

use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use moyo::base::Lattice;
use nalgebra::Vector3;

use crate::structure::Structure;

/// This tolerance is above the rounding of a program's output, and below any deliberate distortion.
const PRINTED_TOLERANCE_ANGSTROM: f64 = 1e-3;
/// This tolerance is above the rounding of lengths that were typed with three decimals.
const TYPED_TOLERANCE_ANGSTROM: f64 = 2.5e-3;
/// Rounding moves two atoms that symmetry relates apart by up to this many units of the last digit.
const LAST_DIGITS_OF_MISMATCH: f64 = 3.0;
const MAX_TOLERANCE_ANGSTROM: f64 = 0.04;
/// The trigonal and hexagonal space groups. Their thirds and √3 cannot be typed exactly.
const THREEFOLD_GROUPS: RangeInclusive<i32> = 143..=194;
/// An empty slab of over this thickness is meant as vacuum. The layers of a crystal lie under 5 Å
/// apart, even in PBE, which hardly binds them.
const THINNEST_VACUUM_ANGSTROM: f64 = 6.0;
/// A thinner vacuum is widened to this, at which a convergence check starts.
const STARTING_VACUUM_ANGSTROM: f64 = 12.0;

/// The cell that is computed, and how it came from the given one.
pub struct StandardCell {
    pub structure: Structure,
    /// The distance in Å within which symmetry was made exact, if rounded numbers needed more than
    /// the usual tolerance.
    pub rounding_tolerance: Option<f64>,
    /// The given vacuum in Å, if it was widened.
    pub thin_vacuum: Option<f64>,
}

impl Structure {
    /// The primitive cell in the standard setting, with exact symmetry and with enough vacuum, which
    /// lies along the last axes. If an atom is fixed along only some axes, the axes are kept.
    pub fn standard_cell(&self) -> Result<StandardCell> {
        let is_partly_fixed = |fixed: [bool; 3]| fixed.contains(&true) && fixed.contains(&false);
        let keeps_axes = self.sites.iter().any(|site| is_partly_fixed(site.fixed));
        let mut structure = self.clone();
        let mut tolerance = PRINTED_TOLERANCE_ANGSTROM;
        if !keeps_axes {
            structure = self.folded().unwrap_or(structure).with_visible_vacuum()?;
            tolerance = structure.tolerance_for(self.last_digit_angstrom())?;
            structure = structure.reduced(tolerance)?;
        }
        let thin_vacuum = structure.widen_thin_vacuum();
        if !keeps_axes && !structure.is_bulk() {
            let upright = structure.with_upright_vacuum();
            let upright = upright.context("the cell has no volume")?;
            tolerance = tolerance.max(upright.tolerance_for(self.last_digit_angstrom())?);
            structure = upright.reduced(tolerance)?;
        }
        Ok(StandardCell {
            structure: structure.with_vacuum_last(),
            rounding_tolerance: (tolerance > PRINTED_TOLERANCE_ANGSTROM).then_some(tolerance),
            thin_vacuum,
        })
    }

    /// The size in Å of the last digit of the cell or the positions, whichever is coarser. It is 0
    /// if both have over four decimals.
    fn last_digit_angstrom(&self) -> f64 {
        let positions = || self.sites.iter().map(|site| Vector3::from(site.position));
        let lengths = self.lengths().into_iter().zip(self.empty_stretches());
        let longest_periodic_axis = lengths
            .filter(|&(_, stretch)| stretch <= THINNEST_VACUUM_ANGSTROM)
            .fold(0.0, |longest, (length, _)| length.max(longest));
        let of_cell = last_digit(self.cell.into_iter().flatten());
        let of_fractions = last_digit(positions().flat_map(<[f64; 3]>::from));
        let cartesian = positions().map(|position| self.lattice() * position);
        let of_cartesian = last_digit(cartesian.flat_map(<[f64; 3]>::from));
        of_cell
            .max(of_fractions * longest_periodic_axis)
            .max(of_cartesian)
    }

    /// The tolerance in Å that undoes rounding to digits of `last_digit` Å. A wide tolerance is
    /// taken only if it restores a threefold axis, so that it erases no deliberate distortion of a
    /// crystal whose numbers can be typed exactly.
    fn tolerance_for(&self, last_digit: f64) -> Result<f64> {
        let wide = (LAST_DIGITS_OF_MISMATCH * last_digit).min(MAX_TOLERANCE_ANGSTROM);
        let mut tolerance = PRINTED_TOLERANCE_ANGSTROM;
        if wide <= tolerance {
            return Ok(tolerance);
        }
        let mut group = self.space_group_number(tolerance)?;
        let typed = wide.min(TYPED_TOLERANCE_ANGSTROM);
        if let Ok(found) = self.space_group_number(typed)
            && found != group
        {
            (tolerance, group) = (typed, found);
        }
        let restores_threefold_axis = group < *THREEFOLD_GROUPS.start()
            && (self.space_group_number(wide)).is_ok_and(|found| THREEFOLD_GROUPS.contains(&found));
        Ok(if restores_threefold_axis {
            wide
        } else {
            tolerance
        })
    }

    fn vacuum_axis_count(&self) -> usize {
        let stretches = self.empty_stretches().into_iter();
        stretches
            .filter(|&stretch| stretch > THINNEST_VACUUM_ANGSTROM)
            .count()
    }

    /// The structure in its cell of shortest vectors, if that shows vacuum which skewed axes hide.
    fn with_visible_vacuum(self) -> Result<Self> {
        let shortest = Lattice::from_basis(self.cell).minkowski_reduce().ok();
        let reduced = shortest.and_then(|(lattice, _)| self.in_lattice(lattice.basis));
        let reduced = reduced.context("the cell is too skewed")?;
        let shows_more = reduced.vacuum_axis_count() > self.vacuum_axis_count();
        Ok(if shows_more { reduced } else { self })
    }

    /// The primitive cell, unless its axes cut across a layer and so hide the vacuum.
    fn reduced(self, tolerance: f64) -> Result<Self> {
        let primitive = self.primitive_cell(tolerance)?.with_visible_vacuum()?;
        let keeps_vacuum = primitive.vacuum_axis_count() >= self.vacuum_axis_count();
        Ok(if keeps_vacuum { primitive } else { self })
    }

    /// Widens each thin vacuum of a layer or wire, and returns the thinnest as it was. Molecules or
    /// atoms that lie far apart along every axis are left as the crystal that they form.
    fn widen_thin_vacuum(&mut self) -> Option<f64> {
        if self.vacuum_axis_count() == 3 {
            return None;
        }
        let mut thin = Vec::new();
        for (axis, stretch) in self.empty_stretches().into_iter().enumerate() {
            if stretch > THINNEST_VACUUM_ANGSTROM && stretch < STARTING_VACUUM_ANGSTROM - 0.01 {
                self.add_vacuum(axis, STARTING_VACUUM_ANGSTROM - stretch);
                thin.push(stretch);
            }
        }
        thin.into_iter().reduce(f64::min)
    }

    fn with_vacuum_last(mut self) -> Self {
        // Cyclic permutations keep the handedness, and one of them puts every periodic axis first.
        while !self
            .periodic_axes()
            .is_sorted_by(|earlier, later| earlier >= later)
        {
            self.cell.rotate_left(1);
            for site in &mut self.sites {
                site.position.rotate_left(1);
                site.fixed.rotate_left(1);
            }
        }
        self
    }
}

/// The unit of the last decimal if no number has over four, and otherwise 0. Fewer than two
/// decimals count as two, since such numbers are meant exactly.
fn last_digit(numbers: impl Iterator<Item = f64>) -> f64 {
    let numbers: Vec<_> = numbers.collect();
    let is_multiple =
        |number: f64, unit: f64| (number - (number / unit).round() * unit).abs() < 1e-10;
    [1e-2, 1e-3, 1e-4]
        .into_iter()
        .find(|&unit| numbers.iter().all(|&number| is_multiple(number, unit)))
        .unwrap_or_default()
}
