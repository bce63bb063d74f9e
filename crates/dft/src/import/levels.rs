//! Fills the bands of an imported run by counting electrons. The run's Fermi level is not used for
//! this, because it can lie inside a band even where there is a gap.

use std::f64::consts::PI;

use serde::{Deserialize, Serialize};
use simgate_bands::{Edge, Gap, GapKind, gap_at_samples};

use super::KPointLayout;
use crate::engine::parsed::Levels;
use crate::properties::bands::densities::{DosCurves, DosResolution, TOTAL_CURVE, evenly_spaced};

/// An electron count this close to an integer is an integer. Engines print at least two decimals.
const INTEGER_TOLERANCE: f64 = 1e-3;
/// Beyond this many widths the Gaussian is about 10⁻⁷ of its peak.
const GAUSSIAN_CUTOFF_WIDTHS: f64 = 4.0;
/// Below this `kpts_density`, a band can cross the Fermi level unseen. It is 3×3×3 for silicon.
const MIN_DENSITY_A: f64 = 10.0;
/// Below this `kpts_density`, bands that touch cannot be told from a metal's.
const DENSITY_FOR_TOUCHING_A: f64 = 20.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FilledBands {
    pub(crate) filling: Filling,
    /// The labels of the k-points of the band edges, if they have labels.
    pub(crate) valence_label: Option<String>,
    pub(crate) conduction_label: Option<String>,
    /// The energy zero of plots and tables: the valence band maximum, or else the run's Fermi level.
    pub(crate) zero_ev: f64,
    /// The number of k-points.
    pub(crate) points: usize,
    pub(crate) has_path: bool,
    pub(crate) covers_zone: bool,
    /// True if the k-points are too few to tell a metal from an insulator.
    #[serde(default)]
    pub(crate) is_sparse: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Filling {
    Gap(Box<Gap>),
    Metal,
    NoEmptyBands,
    /// A fixed moment keeps electrons above empty states of the other spin.
    Excited,
    /// A partly filled level at so few k-points that the bands may touch there or overlap.
    Undecided,
}

impl FilledBands {
    pub(super) fn new(levels: &Levels, layout: &KPointLayout) -> Self {
        let is_sparse = |limit_a| {
            layout.covers_zone && layout.density_a.is_some_and(|density| density < limit_a)
        };
        let filling = match fill(levels) {
            Filling::Gap(gap) if gap.kind == GapKind::Zero && is_sparse(DENSITY_FOR_TOUCHING_A) => {
                Filling::Undecided
            }
            filling => filling,
        };
        let name = |edge: Edge| layout.name_at(edge.point).map(str::to_owned);
        let band_lists = levels.samples.iter().flat_map(|sample| &sample.energies_ev);
        let highest = band_lists.flatten().copied().fold(f64::MIN, f64::max);
        let gap = filling.gap();
        Self {
            valence_label: gap.and_then(|gap| name(gap.valence)),
            conduction_label: gap.and_then(|gap| name(gap.conduction)),
            zero_ev: (gap.map(|gap| gap.valence.energy_ev))
                .or(levels.fermi_ev)
                .unwrap_or(highest),
            points: levels.samples.len(),
            has_path: !layout.lines.is_empty(),
            covers_zone: layout.covers_zone,
            is_sparse: is_sparse(MIN_DENSITY_A),
            filling,
        }
    }

    /// The energy range of the plots, relative to `zero_ev`.
    pub(crate) fn window_ev(&self) -> (f64, f64) {
        let window_ev = DosResolution::DEFAULT.window_ev;
        let gap_ev = self.filling.gap().map_or(0.0, |gap| gap.gap_ev);
        (-window_ev, gap_ev + window_ev)
    }

    /// The density of states per eV and cell, with each level broadened by exp(−(E / width)²).
    pub(crate) fn densities(&self, levels: &Levels) -> DosCurves {
        let DosResolution {
            width_ev, points, ..
        } = DosResolution::DEFAULT;
        let (low, mut high) = self.window_ev();
        let spins = levels
            .samples
            .first()
            .map_or(0, |sample| sample.energies_ev.len());
        // Above the minimum of the highest computed band, states may be missing.
        let band_lists = levels.samples.iter().flat_map(|sample| &sample.energies_ev);
        let complete_up_to_ev = band_lists
            .filter_map(|bands| bands.last().copied())
            .fold(f64::MAX, f64::min);
        high = high.min((complete_up_to_ev - self.zero_ev).max(GAUSSIAN_CUTOFF_WIDTHS * width_ev));
        let axis_ev = evenly_spaced(low, high, points);
        let electrons_per_band = if spins == 1 && !levels.has_spinors {
            2.0
        } else {
            1.0
        };
        let scale =
            electrons_per_band / (levels.weights.iter().sum::<f64>() * PI.sqrt() * width_ev);
        let mut curves = vec![vec![0.0; points]; spins];
        for (sample, weight) in levels.samples.iter().zip(&levels.weights) {
            for (curve, energies) in curves.iter_mut().zip(&sample.energies_ev) {
                for level in energies.iter().map(|energy| energy - self.zero_ev) {
                    let [first, end] =
                        [-GAUSSIAN_CUTOFF_WIDTHS, GAUSSIAN_CUTOFF_WIDTHS].map(|widths| {
                            axis_ev.partition_point(|&energy| energy < level + widths * width_ev)
                        });
                    for (value, energy) in curve[first..end].iter_mut().zip(&axis_ev[first..]) {
                        *value += scale * weight * (-((energy - level) / width_ev).powi(2)).exp();
                    }
                }
            }
        }
        let total = (0..points).map(|index| curves.iter().map(|curve| curve[index]).sum());
        let mut by_name = vec![(TOTAL_CURVE.to_owned(), total.collect())];
        if spins == 2 {
            by_name.extend(["up", "down"].map(str::to_owned).into_iter().zip(curves));
        }
        DosCurves { axis_ev, by_name }
    }
}

impl Filling {
    pub(crate) fn gap(&self) -> Option<&Gap> {
        match self {
            Self::Gap(gap) => Some(gap),
            _ => None,
        }
    }
}

fn fill(levels: &Levels) -> Filling {
    let is_integer = |count: f64| (count - count.round()).abs() < INTEGER_TOLERANCE;
    let has_spin = levels
        .samples
        .iter()
        .any(|sample| sample.energies_ev.len() == 2);
    let moment = levels.fixed_moment.filter(|_| has_spin);
    let up_electrons = moment.map(|moment| (levels.electrons + moment) / 2.0);
    if !is_integer(levels.electrons) || !up_electrons.is_none_or(is_integer) {
        return Filling::Metal;
    }
    // With one spin channel, `gap_at_samples` puts two electrons in each band. A spinor band holds one,
    // so the count is doubled.
    let factor = if levels.has_spinors { 2 } else { 1 };
    let electrons = factor * levels.electrons.round() as usize;
    match gap_at_samples(&levels.samples, electrons, || ()) {
        Err(()) => Filling::NoEmptyBands,
        Ok(None) => Filling::Metal,
        Ok(Some(gap)) => {
            let mid_gap_ev = gap.valence.energy_ev + gap.gap_ev / 2.0;
            let first_sample = levels.samples.iter().take(1);
            let up_levels = first_sample.flat_map(|sample| &sample.energies_ev[0]);
            let up_below_gap = up_levels.filter(|&&energy| energy < mid_gap_ev).count();
            let conflicts_with_moment =
                up_electrons.is_some_and(|count| count.round() as usize != up_below_gap);
            if gap.kind != GapKind::Zero && conflicts_with_moment {
                Filling::Excited
            } else {
                Filling::Gap(Box::new(gap))
            }
        }
    }
}
