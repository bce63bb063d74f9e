//! Fits one via to the grid, in the plane at right angles to it.
//!
//! Near a via the field obeys Laplace's equation in that plane. The grid is then a network of
//! conductances: one for each link, which stands for the capacitance of that link and for the
//! inverse inductance of the face above it. One node, or a few, are made metal. The conductances
//! that leave them are scaled until the rest of the network has the potential of a round wire of the
//! true radius at the true position.

use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::{PI, TAU};

/// The network reaches this many of the widest cells beyond the via, but at most this many lines.
const REACH_CELLS: f64 = 2.5;
const MAX_LINES_BEYOND: isize = 12;
/// The least factor of a conductance.
pub(super) const LEAST_FACTOR: f64 = 0.05;
/// The range of the change of a conductance beside the via. A smaller change is not made.
const SIDE_CHANGES: [f64; 2] = [-0.3, 1.0];
const LEAST_SIDE_CHANGE: f64 = 0.05;

/// A crossing of two lines, by their indices. Those beyond the domain continue its last cell.
pub(super) type Site = [isize; 2];

/// The link from `start` to the next site along the first axis (0) or the second (1).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Bond {
    pub(super) start: Site,
    pub(super) along: usize,
}

impl Bond {
    pub(super) fn end(self) -> Site {
        stepped(self.start, self.along, 1)
    }
}

/// The section of a via.
#[derive(Clone, Copy, Debug)]
pub(super) struct Circle {
    pub(super) centre: [f64; 2],
    pub(super) radius: f64,
}

/// The sites that are metal, and the factor of each conductance that changes.
pub(super) struct Fit {
    pub(super) metal: BTreeSet<Site>,
    pub(super) factors: BTreeMap<Bond, f64>,
}

/// The grid around one node, and the vias that share that node.
pub(super) struct Section<'a> {
    pub(super) lines: [&'a [f64]; 2],
    pub(super) site: Site,
    pub(super) circles: &'a [Circle],
    /// The largest factor at which the engine stays stable.
    pub(super) largest_factor: f64,
}

impl Section<'_> {
    /// `may_be_metal` says whether a further site may become part of the via.
    pub(super) fn fit(&self, may_be_metal: impl Fn(Site) -> bool) -> Fit {
        let first = self.fit_with(BTreeMap::new(), &may_be_metal);
        let sides = self.side_factors(&first);
        if sides.is_empty() {
            first
        } else {
            self.fit_with(sides, &may_be_metal)
        }
    }

    fn fit_with(
        &self,
        mut factors: BTreeMap<Bond, f64>,
        may_be_metal: &impl Fn(Site) -> bool,
    ) -> Fit {
        let conductance = |bond: Bond| self.conductance(bond) * factors.get(&bond).unwrap_or(&1.0);
        let sources = self.sources();
        let potentials = Potentials::solve(self, &sources, conductance);
        let own_potential = -self.mean_distance().ln() / TAU;
        let mut metal = BTreeSet::from([self.site]);
        loop {
            let mut feeds: BTreeMap<Site, Vec<(Bond, Site)>> = BTreeMap::new();
            for &inner in &metal {
                for (bond, outer) in bonds_at(inner).filter(|(_, outer)| !metal.contains(outer)) {
                    feeds.entry(outer).or_default().push((bond, inner));
                }
            }
            // A free site must get the current that it gets in the plain network.
            let factor_to = |outer: Site, bonds: &[(Bond, Site)]| {
                let (mut current, mut unscaled) = (*sources.get(&outer).unwrap_or(&0.0), 0.0);
                for &(bond, inner) in bonds {
                    current += conductance(bond) * (potentials.at(inner) - potentials.at(outer));
                    unscaled += self.conductance(bond) * (own_potential - potentials.at(outer));
                }
                if unscaled > 0.0 {
                    current / unscaled
                } else {
                    f64::INFINITY
                }
            };
            let needed: Vec<(Site, f64)> = (feeds.iter())
                .map(|(&outer, bonds)| (outer, factor_to(outer, bonds)))
                .collect();
            let count = metal.len();
            let too_near = needed.iter().filter(|&&(outer, factor)| {
                factor > self.largest_factor && potentials.is_inner(outer) && may_be_metal(outer)
            });
            metal.extend(too_near.map(|&(outer, _)| outer));
            if metal.len() == count {
                for (outer, factor) in needed {
                    let factor = factor.clamp(LEAST_FACTOR, self.largest_factor);
                    factors.extend(feeds[&outer].iter().map(|&(bond, _)| (bond, factor)));
                }
                return Fit { metal, factors };
            }
        }
    }

    /// The factors of the bonds that pass a single node, which give it the via's polarisability.
    ///
    /// A wire thinner than its cells has weak bonds, which would also hinder a field that only
    /// passes by, and so move a wall of vias by up to half a cell.
    fn side_factors(&self, fit: &Fit) -> BTreeMap<Bond, f64> {
        let mut factors = BTreeMap::new();
        if fit.metal.len() > 1 {
            return factors;
        }
        let wanted: f64 = self
            .circles
            .iter()
            .map(|via| TAU * via.radius.powi(2))
            .sum();
        for (along, aside) in [(0, 1), (1, 0)] {
            let pair_at =
                |site: Site| [stepped(site, along, -1), site].map(|start| Bond { start, along });
            let area = |bond: &Bond| self.conductance(*bond) * self.length(*bond).powi(2);
            let own = pair_at(self.site);
            let in_series = 2.0
                / own
                    .iter()
                    .map(|bond| fit.factors[bond].recip())
                    .sum::<f64>();
            // This is the depolarisation of two bonds in line: 0.37 on square cells, and 1 across
            // very flat ones.
            let share = self
                .conductance(own[0])
                .midpoint(self.conductance(own[1]))
                .atan()
                / PI;
            let depolarisation = share * (1.0 + 2.0 * share);
            let present = own.iter().map(area).sum::<f64>() * (in_series - 1.0)
                / (1.0 + depolarisation * (in_series - 1.0));
            let beside = [-1, 1].map(|step| pair_at(stepped(self.site, aside, step)));
            let beside = beside.as_flattened();
            let missing = (wanted - present) / beside.iter().map(area).sum::<f64>();
            let [least, most] = SIDE_CHANGES;
            let change =
                (missing / (1.0 - depolarisation * missing).max(f64::EPSILON)).clamp(least, most);
            if change.abs() >= LEAST_SIDE_CHANGE {
                factors.extend(beside.iter().map(|&bond| (bond, 1.0 + change)));
            }
        }
        factors
    }

    /// A unit current, shared between the node and its neighbours so that its centre is the vias'.
    fn sources(&self) -> BTreeMap<Site, f64> {
        let mut sources = BTreeMap::from([(self.site, 1.0)]);
        for via in self.circles {
            for along in 0..2 {
                let offset = via.centre[along] - self.point(self.site)[along];
                let next = stepped(self.site, along, if offset < 0.0 { -1 } else { 1 });
                let cell = self.point(next)[along] - self.point(self.site)[along];
                let share = offset / cell / self.circles.len() as f64;
                *sources.entry(next).or_default() += share;
                *sources.entry(self.site).or_default() -= share;
            }
        }
        sources
    }

    /// The radius of the one wire that acts as all the vias: their geometric mean distance.
    fn mean_distance(&self) -> f64 {
        let from = |via: &Circle| self.mean_log_distance(via.centre);
        (self.circles.iter().map(from).sum::<f64>() / self.circles.len() as f64).exp()
    }

    fn mean_log_distance(&self, [u, v]: [f64; 2]) -> f64 {
        let to = |via: &Circle| {
            (u - via.centre[0])
                .hypot(v - via.centre[1])
                .max(via.radius)
                .ln()
        };
        self.circles.iter().map(to).sum::<f64>() / self.circles.len() as f64
    }

    fn line(&self, along: usize, index: isize) -> f64 {
        let lines = self.lines[along];
        let cell = index.clamp(0, lines.len() as isize - 2);
        let (low, high) = (lines[cell as usize], lines[cell as usize + 1]);
        low + (high - low) * (index - cell) as f64
    }

    fn point(&self, site: Site) -> [f64; 2] {
        [0, 1].map(|along| self.line(along, site[along]))
    }

    fn length(&self, bond: Bond) -> f64 {
        self.point(bond.end())[bond.along] - self.point(bond.start)[bond.along]
    }

    fn conductance(&self, bond: Bond) -> f64 {
        let aside = 1 - bond.along;
        let [below, above] = [-1, 1].map(|step| self.line(aside, bond.start[aside] + step));
        (above - below) / 2.0 / self.length(bond)
    }

    /// The index of the line on which the network ends, in the direction of `step`.
    fn last_line(&self, along: usize, step: isize) -> isize {
        let cells = bonds_at(self.site).map(|(bond, _)| self.length(bond));
        let reach = REACH_CELLS * cells.fold(0.0, f64::max);
        let clearance = |index: isize| {
            let beyond = |via: &Circle| {
                (self.line(along, index) - via.centre[along]) * step as f64 - via.radius
            };
            self.circles
                .iter()
                .map(beyond)
                .fold(f64::INFINITY, f64::min)
        };
        let mut index = self.site[along] + 2 * step;
        let mut lines_beyond = 0;
        while clearance(index) < reach && lines_beyond < MAX_LINES_BEYOND {
            lines_beyond += isize::from(clearance(index) > 0.0);
            index += step;
        }
        index
    }
}

/// The potential of the plain network, whose outer sites have that of the vias in free space.
struct Potentials {
    first: Site,
    last: Site,
    values: Vec<f64>,
}

impl Potentials {
    fn solve(
        section: &Section<'_>,
        sources: &BTreeMap<Site, f64>,
        conductance: impl Fn(Bond) -> f64,
    ) -> Self {
        let [first, last] = [-1, 1].map(|step| [0, 1].map(|along| section.last_line(along, step)));
        let mut potentials = Self {
            first,
            last,
            values: Vec::new(),
        };
        let band = potentials.row_length();
        let mut rows = Vec::new();
        let sites = (first[0]..=last[0]).flat_map(|u| (first[1]..=last[1]).map(move |v| [u, v]));
        for site in sites {
            let mut row = vec![0.0; 2 * band + 1];
            let mut value = *sources.get(&site).unwrap_or(&0.0);
            if potentials.is_inner(site) {
                for (bond, other) in bonds_at(site) {
                    row[band] += conductance(bond);
                    row[band + potentials.index(other) - potentials.index(site)] -=
                        conductance(bond);
                }
            } else {
                row[band] = 1.0;
                value = -section.mean_log_distance(section.point(site)) / TAU;
            }
            rows.push(row);
            potentials.values.push(value);
        }
        solve_banded(&mut rows, &mut potentials.values, band);
        potentials
    }

    fn row_length(&self) -> usize {
        (self.last[1] - self.first[1] + 1) as usize
    }

    fn index(&self, site: Site) -> usize {
        (site[0] - self.first[0]) as usize * self.row_length() + (site[1] - self.first[1]) as usize
    }

    fn is_inner(&self, site: Site) -> bool {
        (0..2).all(|along| self.first[along] < site[along] && site[along] < self.last[along])
    }

    fn at(&self, site: Site) -> f64 {
        self.values[self.index(site)]
    }
}

/// Solves a diagonally dominant system in place. Each row holds `band` entries on each side of its
/// diagonal.
fn solve_banded(rows: &mut [Vec<f64>], values: &mut [f64], band: usize) {
    for pivot in 0..rows.len() {
        let (done, later) = rows.split_at_mut(pivot + 1);
        let pivot_row = &done[pivot][band..];
        for (distance, row) in (1..=band).zip(later) {
            let factor = row[band - distance] / pivot_row[0];
            if factor != 0.0 {
                for (entry, above) in row[band - distance..].iter_mut().zip(pivot_row) {
                    *entry -= factor * above;
                }
                values[pivot + distance] -= factor * values[pivot];
            }
        }
    }
    for (index, row) in rows.iter().enumerate().rev() {
        let known = row[band + 1..].iter().zip(&values[index + 1..]);
        let known: f64 = known.map(|(entry, value)| entry * value).sum();
        values[index] = (values[index] - known) / row[band];
    }
}

fn stepped(mut site: Site, along: usize, step: isize) -> Site {
    site[along] += step;
    site
}

/// The four bonds of a site, each with the site at its other end.
fn bonds_at(site: Site) -> impl Iterator<Item = (Bond, Site)> {
    (0..2).flat_map(move |along| {
        let [before, after] = [-1, 1].map(|step| stepped(site, along, step));
        [
            (
                Bond {
                    start: before,
                    along,
                },
                before,
            ),
            (Bond { start: site, along }, after),
        ]
    })
}
