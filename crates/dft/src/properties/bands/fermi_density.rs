//! Converges a metal's Fermi level and the density of states there, which need far more k-points
//! than its electron density does.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use simgate_bands::{Grid, Sample};
use simgate_verifier::Finding;

use super::densities::{
    DosResolution, SHARP_WIDTH_EV, energies_by_spin, grid_uncertainty, spin_summed_dos, total_dos,
};
use super::search::{METAL_REFINEMENT, samples_caching_projections, scan_grid};
use super::{BandFilling, Bands, Check, fermi_level};
use crate::engine::grid_label;
use crate::properties::Computation;
use crate::properties::convergence::{Convergence, GAP_TOLERANCE_EV};

/// Each grid's fineness, relative to a metal's scan. Every second grid contains the earlier one.
const REFINEMENTS: [f64; 7] = [1.0, 4.0 / 3.0, 2.0, 8.0 / 3.0, 4.0, 16.0 / 3.0, 8.0];
/// The limit on a grid's irreducible k-points times the atoms. It allows 48×48×48 for an fcc metal.
const MAX_POINTS_TIMES_ATOMS: usize = 3000;
/// The grids have converged when their error is below this share of the density.
const RELATIVE_TOLERANCE: f64 = 0.05;
/// The tolerance of a semimetal's small density, in states per eV and atom.
const ABSOLUTE_TOLERANCE_PER_ATOM: f64 = 0.005;

/// The evidence for a metal's `dos_at_fermi_per_ev`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FermiDensity {
    /// The sizes of the grids, from coarse to fine.
    grids: Vec<[usize; 3]>,
    /// The error in states per eV and cell, or `None` if the grids did not converge.
    pub(super) uncertainty: Option<f64>,
    /// The last change of the extrapolated Fermi level.
    #[serde(default)]
    pub(super) level_change_ev: Option<f64>,
}

/// Refines the DOS of a metal whose settings have converged, and stores it with its bands.
pub(crate) fn converge_fermi_density(job: &mut Computation<'_>) -> Result<()> {
    let (Some(bands), Some(convergence)) =
        (job.run.get::<Bands>(), Convergence::of_bands(&job.run))
    else {
        return Ok(());
    };
    if bands.gap.is_some() || bands.fermi_density.is_some() {
        return Ok(());
    }
    let (cache, mut bands) = (&mut job.cache, bands.clone());
    let conditions = bands.conditions.clone();
    let (structure, zone) = (&conditions.structure, conditions.structure.zone()?);
    let filling = BandFilling::of(cache, &conditions)?;
    let resolution = DosResolution::with_window(bands.window_ev);
    let depth_ev = -bands
        .densities
        .axis_ev
        .first()
        .copied()
        .unwrap_or(-resolution.window_ev);
    let band_count = filling.window_bands(resolution.window_ev);
    let (mut grids, mut densities, mut from_grids) = (Vec::new(), Vec::new(), None);
    let (mut levels_ev, mut level_change_ev) = (Vec::new(), None);
    for refinement in REFINEMENTS {
        let grid = scan_grid(structure, &zone, METAL_REFINEMENT * refinement);
        if from_grids.is_some()
            || grid.points().len() * structure.sites.len() > MAX_POINTS_TIMES_ATOMS
        {
            break;
        }
        // Every periodic axis must gain points, or two grids would agree for no reason.
        let is_finer = |last: &[usize; 3]| {
            (0..3).all(|axis| last[axis] == 1 || grid.size()[axis] > last[axis])
        };
        if !grids.last().is_none_or(is_finer) {
            continue;
        }
        let samples = samples_caching_projections(cache, &conditions, grid.points(), band_count)?;
        let level_ev = fermi_level::on_grid(&grid, &samples, &filling);
        let density = density_at(&grid, &samples, level_ev, &filling);
        grids.push(grid.size());
        levels_ev.push(level_ev);
        densities.push(density);
        let limits_ev = fermi_level::extrapolated(&grids, &levels_ev);
        level_change_ev = (limits_ev.last_chunk()).map(|[before, last]| (last - before).abs());
        bands.counted_fermi_ev = Some(limits_ev.last().copied().unwrap_or(level_ev));
        bands.scan = grid.size();
        bands.dos_at_fermi_per_ev = density;
        bands.densities = total_dos(
            &grid,
            &samples,
            bands.zero_ev(),
            0.0,
            depth_ev,
            resolution,
            &filling,
        )
        .curves;
        let tolerance = (RELATIVE_TOLERANCE * density)
            .max(ABSOLUTE_TOLERANCE_PER_ATOM * structure.sites.len() as f64);
        let level_has_settled = level_change_ev.is_some_and(|change| change < GAP_TOLERANCE_EV);
        from_grids =
            grid_uncertainty(&densities).filter(|&error| error < tolerance && level_has_settled);
    }
    let mut uncertainty = None;
    if let Some(from_grids) = from_grids {
        // A coarse grid is enough to see how the density changes from one ground state to another.
        let grid = scan_grid(structure, &zone, 1.0);
        let from_settings = convergence.uncertainty_of(cache, &job.run, |cache, conditions| {
            let filling = BandFilling::of(cache, conditions)?;
            let samples = cache.samples(conditions, grid.points(), band_count)?;
            let level_ev = fermi_level::on_grid(&grid, &samples, &filling);
            Ok(density_at(&grid, &samples, level_ev, &filling))
        })?;
        uncertainty = from_settings.map(|from_settings| from_settings + from_grids);
    }
    bands.fermi_density = Some(FermiDensity {
        grids,
        uncertainty,
        level_change_ev,
    });
    job.run.store(bands);
    Ok(())
}

fn density_at(grid: &Grid, samples: &[Sample], energy_ev: f64, filling: &BandFilling) -> f64 {
    let energies = energies_by_spin(samples.iter().map(|sample| &sample.energies_ev), energy_ev);
    let at_zero = spin_summed_dos(grid, &energies, None, &[0.0], SHARP_WIDTH_EV);
    filling.dos_scale() * at_zero.iter().sum::<f64>()
}

impl FermiDensity {
    pub(super) fn finding(&self) -> Finding {
        let sizes: Vec<_> = self.grids.iter().copied().map(grid_label).collect();
        let subject = "the density of states at the Fermi level";
        match self.uncertainty {
            Some(_) => Finding::pass(
                Check::DosConvergence,
                format!("{subject} has converged on the grids {}", sizes.join(", ")),
            ),
            None => Finding::warn(
                Check::DosConvergence,
                format!(
                    "{subject} has not converged on the {} grids that the size limit allows",
                    sizes.len()
                ),
            )
            .with_fix("quote `dos_at_fermi_per_ev` only as a rough value"),
        }
    }
}
