//! Total and projected densities of states, and the centre of the d band.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_bands::{Grid, Sample};

use super::spectrum::Filling;
use super::{Laboratory, Spectrum};

/// Narrow enough that smoothing does not shift a value at one energy, or an integral up to it.
const SHARP_WIDTH_EV: f64 = 0.02;
/// A d channel with fewer electrons for each atom is no d band.
const MIN_D_ELECTRONS: f64 = 0.2;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Resolution {
    /// How far the energies reach below the valence top and above the conduction bottom.
    pub(crate) window_ev: f64,
    pub(crate) width_ev: f64,
    pub(crate) points: usize,
}

/// States per eV and cell.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Curves {
    /// From [`Spectrum::zero_ev`]. It ends early where states above the computed bands may begin.
    pub(crate) axis_ev: Vec<f64>,
    pub(crate) by_name: Vec<(String, Vec<f64>)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Projected {
    pub(crate) curves: Curves,
    pub(crate) width_ev: f64,
    pub(crate) d_band_center: Option<DBandCenter>,
}

/// The mean energy of the fullest d channel, from the Fermi level.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct DBandCenter {
    /// Over the occupied states in `window`.
    pub(crate) value_ev: f64,
    pub(crate) channel: String,
    window: [f64; 2],
    n_atoms: usize,
    /// Electrons in the cell.
    occupied_d_integral: f64,
    /// With the empty states, as far as the curves reach.
    full_window_value_ev: f64,
}

impl Resolution {
    pub(crate) const USUAL: Self = Self {
        window_ev: 8.0,
        width_ev: 0.15,
        points: 1000,
    };

    fn axis(self, gap_ev: f64, energies: &[Vec<Vec<f64>>]) -> Vec<f64> {
        let complete_ev = energies
            .iter()
            .flatten()
            .filter_map(|bands| bands.last().copied())
            .fold(f64::INFINITY, f64::min);
        evenly(
            -self.window_ev,
            (gap_ev + self.window_ev).min(complete_ev - self.width_ev),
            self.points,
        )
    }
}

/// The total DOS, with a curve for each spin if there are two, and its unsmoothed value at the zero.
pub(super) fn total(
    grid: &Grid,
    samples: &[Sample],
    (zero_ev, gap_ev): (f64, f64),
    resolution: Resolution,
) -> (Curves, f64) {
    let energies = by_spin(samples.iter().map(|sample| &sample.energies_ev), zero_ev);
    let axis_ev = resolution.axis(gap_ev, &energies);
    let mut by_name = vec![(
        "total".to_owned(),
        both_spins(grid, &energies, None, &axis_ev, resolution.width_ev),
    )];
    if energies.len() == 2 {
        for (name, spin) in ["up", "down"].into_iter().zip(&energies) {
            by_name.push((
                name.to_owned(),
                grid.density_of_states(spin, None, &axis_ev, resolution.width_ev),
            ));
        }
    }
    let at_zero = both_spins(grid, &energies, None, &[0.0], SHARP_WIDTH_EV)
        .iter()
        .sum();
    (Curves { axis_ev, by_name }, at_zero)
}

pub(crate) fn project(
    laboratory: &mut Laboratory<'_>,
    spectrum: &Spectrum,
    resolution: Resolution,
) -> Result<Projected> {
    let structure = &spectrum.conditions.structure;
    let grid = structure.zone()?.grid(spectrum.scan);
    let bands = Filling::of(laboratory, &spectrum.conditions)?.window_bands(resolution.window_ev);
    let states = laboratory.states(&spectrum.conditions, grid.points(), bands, true)?;
    let energies = by_spin(
        states.iter().map(|point| &point.energies_ev),
        spectrum.zero_ev(),
    );
    let axis_ev = resolution.axis(spectrum.gap_ev(), &energies);
    let top_ev = axis_ev.last().copied().unwrap_or_default();
    let fermi_ev = spectrum.gap_ev() / 2.0;

    let (mut by_name, mut centres) = (Vec::new(), Vec::new());
    for name in states
        .iter()
        .take(1)
        .flat_map(|point| point.projections.keys())
    {
        let weights = by_spin(
            states
                .iter()
                .filter_map(|point| point.projections.get(name)),
            0.0,
        );
        let curve = |axis_ev: &[f64], width_ev| {
            both_spins(&grid, &energies, Some(&weights), axis_ev, width_ev)
        };
        by_name.push((name.clone(), curve(&axis_ev, resolution.width_ev)));
        if let Some(element) = name.strip_suffix("-d") {
            let up_to = |top_ev: f64| {
                let axis_ev = evenly(fermi_ev - resolution.window_ev, top_ev, 4000);
                count_and_mean(&axis_ev, &curve(&axis_ev, SHARP_WIDTH_EV))
            };
            let (electrons, mean_ev) = up_to(fermi_ev);
            centres.push(DBandCenter {
                value_ev: mean_ev - fermi_ev,
                channel: name.clone(),
                window: [-resolution.window_ev, 0.0],
                n_atoms: structure.count(element),
                occupied_d_integral: electrons,
                full_window_value_ev: up_to(top_ev).1 - fermi_ev,
            });
        }
    }
    ensure!(
        !by_name.is_empty(),
        "the engine has no atomic orbitals for these elements; use the other engine"
    );
    centres.retain(|centre| centre.occupied_d_integral > MIN_D_ELECTRONS * centre.n_atoms as f64);
    let fullest = centres.into_iter().max_by(|first, second| {
        first
            .occupied_d_integral
            .total_cmp(&second.occupied_d_integral)
    });
    Ok(Projected {
        curves: Curves { axis_ev, by_name },
        width_ev: resolution.width_ev,
        d_band_center: fullest,
    })
}

/// Turns values by point, spin and band into values less `zero` by spin, point and band.
fn by_spin<'a>(points: impl Iterator<Item = &'a Vec<Vec<f64>>>, zero: f64) -> Vec<Vec<Vec<f64>>> {
    let mut spins = Vec::new();
    for point in points {
        spins.resize(point.len(), Vec::new());
        for (spin, bands) in spins.iter_mut().zip(point) {
            spin.push(bands.iter().map(|value| value - zero).collect());
        }
    }
    spins
}

fn both_spins(
    grid: &Grid,
    energies: &[Vec<Vec<f64>>],
    weights: Option<&[Vec<Vec<f64>>]>,
    axis_ev: &[f64],
    width_ev: f64,
) -> Vec<f64> {
    let mut sum = vec![0.0; axis_ev.len()];
    for (spin, bands) in energies.iter().enumerate() {
        let weights = weights.map(|weights| weights[spin].as_slice());
        for (sum, value) in sum
            .iter_mut()
            .zip(grid.density_of_states(bands, weights, axis_ev, width_ev))
        {
            *sum += value * 2.0 / energies.len() as f64;
        }
    }
    sum
}

pub(crate) fn evenly(low: f64, high: f64, count: usize) -> Vec<f64> {
    (0..count)
        .map(|index| low + (high - low) * index as f64 / (count - 1) as f64)
        .collect()
}

/// The integral of `density` over an even axis, and its mean energy.
fn count_and_mean(axis_ev: &[f64], density: &[f64]) -> (f64, f64) {
    let sum: f64 = density.iter().sum();
    let moment: f64 = axis_ev
        .iter()
        .zip(density)
        .map(|(energy, value)| energy * value)
        .sum();
    (sum * (axis_ev[1] - axis_ev[0]), moment / sum)
}
