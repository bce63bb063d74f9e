//! A regular grid of k-points reduced by symmetry, and densities of states on it.

use std::array::from_fn;
use std::collections::{BTreeMap, HashMap};
use std::f64::consts::PI;

use crate::{Point, Zone};

/// Beyond this many widths the kernel is below 10⁻⁷ of its peak.
const KERNEL_REACH: f64 = 4.0;
const BINS_PER_WIDTH: f64 = 5.0;

/// A Γ-centred grid.
#[derive(Clone, Debug)]
pub struct Grid {
    size: [usize; 3],
    points: Vec<Point>,
    /// The share of the zone that the tetrahedra with these irreducible corners fill.
    tetrahedra: BTreeMap<[usize; 4], f64>,
}

impl Grid {
    pub(crate) fn new(zone: &Zone, size: [usize; 3]) -> Self {
        let size = size.map(|count| count.max(1));
        let nodes: Vec<[usize; 3]> = (0..size.iter().product())
            .map(|index: usize| {
                [
                    index / (size[1] * size[2]),
                    index / size[2] % size[1],
                    index % size[2],
                ]
            })
            .collect();
        let (mut points, mut by_key, mut owners) = (Vec::new(), HashMap::new(), HashMap::new());
        for &node in &nodes {
            let point = from_fn(|axis| node[axis] as f64 / size[axis] as f64);
            let owner = *by_key.entry(zone.key(point)).or_insert_with(|| {
                points.push(zone.fold(point));
                points.len() - 1
            });
            owners.insert(node, owner);
        }

        // Six tetrahedra share the shortest diagonal of each cell (Blöchl, Phys. Rev. B 49, 16223).
        let length =
            |signs: &[f64; 3]| zone.length(from_fn(|axis| signs[axis] / size[axis] as f64));
        let signs = [
            [1.0, 1.0, 1.0],
            [-1.0, 1.0, 1.0],
            [1.0, -1.0, 1.0],
            [1.0, 1.0, -1.0],
        ]
        .into_iter()
        .min_by(|first, second| length(first).total_cmp(&length(second)))
        .unwrap_or([1.0; 3]);
        let mut tetrahedra = BTreeMap::new();
        for &start in &nodes {
            for order in [
                [0, 1, 2],
                [0, 2, 1],
                [1, 0, 2],
                [1, 2, 0],
                [2, 0, 1],
                [2, 1, 0],
            ] {
                let (mut node, mut corners) = (start, [owners[&start]; 4]);
                for (corner, axis) in corners.iter_mut().zip(order) {
                    let step = if signs[axis] > 0.0 { 1 } else { size[axis] - 1 };
                    node[axis] = (node[axis] + step) % size[axis];
                    *corner = owners[&node];
                }
                corners.sort_unstable();
                *tetrahedra.entry(corners).or_default() += 1.0 / (6 * nodes.len()) as f64;
            }
        }
        Self {
            size,
            points,
            tetrahedra,
        }
    }

    pub fn size(&self) -> [usize; 3] {
        self.size
    }

    /// One point of each set of equivalent ones.
    pub fn points(&self) -> &[Point] {
        &self.points
    }

    /// The longest step along an axis that has more than one point.
    pub(crate) fn spacing(&self, zone: &Zone) -> f64 {
        (0..3)
            .filter(|&axis| self.size[axis] > 1)
            .map(|axis| {
                zone.length(from_fn(|other| {
                    f64::from(other == axis) / self.size[axis] as f64
                }))
            })
            .fold(0.0, f64::max)
    }

    /// States per eV and cell of one spin at each of the ascending energies `axis_ev`.
    ///
    /// `energies_ev` and the optional `weights` go by [`Self::points`] and band. Bands are linear in
    /// each tetrahedron, and the result is smoothed with exp(−(E / `width_ev`)²).
    pub fn density_of_states(
        &self,
        energies_ev: &[Vec<f64>],
        weights: Option<&[Vec<f64>]>,
        axis_ev: &[f64],
        width_ev: f64,
    ) -> Vec<f64> {
        let (Some(first), Some(last)) = (axis_ev.first(), axis_ev.last()) else {
            return Vec::new();
        };
        let (bin_width, reach) = (width_ev / BINS_PER_WIDTH, KERNEL_REACH * width_ev);
        let start = first - reach;
        let mut bins = vec![0.0; ((last + reach - start) / bin_width) as usize + 1];
        let count = bins.len();
        let covering = |low: f64, high: f64| {
            let index = |energy: f64| ((energy - start) / bin_width).floor();
            index(low) as usize..((index(high) + 1.0) as usize).min(count)
        };
        for (corners, share) in &self.tetrahedra {
            for band in 0..energies_ev[0].len() {
                let mut levels = corners.map(|corner| energies_ev[corner][band]);
                levels.sort_by(f64::total_cmp);
                let weight = weights.map_or(1.0, |weights| {
                    corners
                        .iter()
                        .map(|&corner| weights[corner][band])
                        .sum::<f64>()
                        / 4.0
                });
                let below = |bin: usize| share_below(levels, start + bin as f64 * bin_width);
                for bin in covering(levels[0] - bin_width, levels[3] + bin_width) {
                    bins[bin] += share * weight * (below(bin + 1) - below(bin));
                }
            }
        }
        let smoothed = |&energy: &f64| {
            let term = |bin: usize| {
                let offset = (start + (bin as f64 + 0.5) * bin_width - energy) / width_ev;
                bins[bin] * (-offset * offset).exp()
            };
            covering(energy - reach, energy + reach)
                .map(term)
                .sum::<f64>()
                / (PI.sqrt() * width_ev)
        };
        axis_ev.iter().map(smoothed).collect()
    }
}

/// The part of a tetrahedron with ascending corner energies that lies below `energy`
/// (Blöchl, Phys. Rev. B 49, 16223, appendix A).
fn share_below([e1, e2, e3, e4]: [f64; 4], energy: f64) -> f64 {
    if energy <= e1 {
        0.0
    } else if energy >= e4 {
        1.0
    } else if energy <= e2 {
        (energy - e1).powi(3) / ((e2 - e1) * (e3 - e1) * (e4 - e1))
    } else if energy <= e3 {
        let (rise, above) = (e2 - e1, energy - e2);
        let cubic = (e3 - e1 + e4 - e2) / ((e3 - e2) * (e4 - e2)) * above.powi(3);
        (rise * rise + 3.0 * rise * above + 3.0 * above * above - cubic) / ((e3 - e1) * (e4 - e1))
    } else {
        1.0 - (e4 - energy).powi(3) / ((e4 - e1) * (e4 - e2) * (e4 - e3))
    }
}
