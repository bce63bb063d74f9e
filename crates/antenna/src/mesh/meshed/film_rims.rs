//! Gives the rim of a coated sheet the capacitance that the grid misses.
//!
//! The field is singular at a rim, so much of a film's effect arises nearer to it than the first
//! node. By the Wiener-Hopf solution for a half plane, layers move the place at which a rim acts by
//! (1/π)∫ ln(Y/Y₀) dk/k², where Y is their admittance for the wavenumber k along the sheet and Y₀
//! that without them. The same holds on the grid, up to its highest wavenumber. The difference of the
//! two shifts becomes a capacitance on the link that leaves the rim, so the inductance stays as it is.

use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::{FRAC_PI_4, PI};

use super::films::cells_in;
use super::media::{Media, Medium};
use crate::geometry::{Axis, Bounds, Point, Side};
use crate::mesh::Mesh;
use crate::mesh::lines::{RimRule, cell_around, nearest_line};
use crate::mesh::sub_cell::Film;
use crate::mesh::wiring::{Link, Wiring};
use crate::scene::Scene;

/// The range of the integrals, as the wavenumber times the cell, and their steps in its logarithm.
const WAVENUMBERS: [f64; 2] = [1e-3, 1e5];
const STEPS: u32 = 64;
/// A smaller change of a link's permittivity is not made.
const LEAST_CHANGE: f64 = 1e-4;

/// The permittivity to add to each link of `wiring` that leaves the rim of a coated sheet.
pub(super) fn added_permittivities(
    mesh: &Mesh,
    scene: &Scene,
    films: &[Film],
    wiring: &Wiring,
    ratio: f64,
) -> BTreeMap<Link, f64> {
    let mut added = BTreeMap::new();
    let media = Media::of(scene);
    for normal in Axis::ALL {
        let films = films.iter().filter(|film| film.normal == normal);
        let filled: BTreeSet<usize> = films
            .flat_map(|film| cells_in(mesh, film.bounds, normal))
            .collect();
        if filled.is_empty() {
            continue;
        }
        let is_in_sheet = |node| {
            let mut neighbours = wiring.neighbours(node);
            neighbours.any(|next: [usize; 3]| next[normal] == node[normal])
        };
        let leaves_rim =
            |link: &Link| link.axis != normal && is_in_sheet(link.node) != is_in_sheet(link.end());
        for link in wiring.links().filter(leaves_rim) {
            let segment = wiring.bounds(link);
            let sides = Side::BOTH
                .map(|side| Stack::beside(mesh, &media, &filled, segment.centre(), normal, side));
            if sides.iter().all(Stack::is_uniform) {
                continue;
            }
            let cell = segment.longest_side();
            let across = cell_around(&mesh.lines[normal], segment.min[normal]);
            let clearance = (cell - RimRule::new(across, ratio).depth(cell)).max(cell / 2.0);
            // The potential at the distance x beyond a rim is K√x, and a shift δ adds the energy of
            // the capacitance (ε₁ + ε₂)·πδ/4 at the potential K.
            let outer: f64 = sides.iter().map(|stack| stack.outer_eps_r).sum();
            let capacitance = outer * FRAC_PI_4 * missing_shift(&sides, cell) / clearance;
            let change = capacitance * cell / across;
            if change.abs() >= LEAST_CHANGE {
                added.insert(link, change);
            }
        }
    }
    added
}

/// The shift of a rim by the layers on its two sides, less the part that a grid with this cell has.
fn missing_shift(sides: &[Stack; 2], cell: f64) -> f64 {
    let integral = |highest: f64, integrand: &dyn Fn(f64) -> f64| {
        let step = (highest / WAVENUMBERS[0]).ln() / f64::from(STEPS);
        let wavenumbers =
            (0..STEPS).map(|index| WAVENUMBERS[0] / cell * ((f64::from(index) + 0.5) * step).exp());
        wavenumbers.map(|k| integrand(k) * k * step).sum::<f64>() / PI
    };
    let bare = sides.each_ref().map(Stack::without_layers);
    let log_ratio = |admittance: fn(&Stack, f64) -> f64, k: f64| {
        let total =
            |sides: &[Stack; 2]| sides.iter().map(|stack| admittance(stack, k)).sum::<f64>();
        (total(sides) / total(&bare)).ln() / (k * k)
    };
    let on_grid = |k: f64| log_ratio(Stack::grid_admittance, 2.0 * (k * cell / 2.0).sin() / cell);
    integral(WAVENUMBERS[1], &|k| log_ratio(Stack::admittance, k)) - integral(PI, &on_grid)
}

/// The layers on one side of a sheet, from the farthest to the nearest.
struct Stack {
    /// For each cell, the layers of its far half and of its near half.
    cells: Vec<[Vec<(f64, Medium)>; 2]>,
    outer_eps_r: f64,
}

impl Stack {
    /// The stack from `point` through the cells that are `filled` by a film, and one more.
    fn beside(
        mesh: &Mesh,
        media: &Media<'_>,
        filled: &BTreeSet<usize>,
        point: Point,
        normal: Axis,
        side: Side,
    ) -> Self {
        let lines = &mesh.lines[normal];
        let line = nearest_line(lines, point[normal]);
        let outwards: Vec<usize> = match side {
            Side::Low => (0..line).rev().collect(),
            Side::High => (line..lines.len() - 1).collect(),
        };
        let count = outwards
            .iter()
            .take_while(|cell| filled.contains(cell))
            .count()
            + 1;
        let halves = |&cell: &usize| {
            let middle = Bounds::at(point).flattened(normal, lines[cell].midpoint(lines[cell + 1]));
            [side, side.opposite()].map(|half| {
                let end = middle.flattened(normal, [lines[cell], lines[cell + 1]][half]);
                let mut layers = media.layers(middle.union(end), normal);
                if side == Side::High {
                    layers.reverse();
                }
                layers
            })
        };
        let cells: Vec<_> = outwards.iter().take(count).rev().map(halves).collect();
        let farthest = cells.iter().flatten().flatten().next();
        Self {
            outer_eps_r: farthest.map_or(1.0, |(_, medium)| medium.eps_r),
            cells,
        }
    }

    fn layers(&self) -> impl Iterator<Item = &(f64, Medium)> {
        self.cells.iter().flatten().flatten()
    }

    fn is_uniform(&self) -> bool {
        self.layers()
            .all(|(_, medium)| medium.eps_r == self.outer_eps_r)
    }

    fn without_layers(&self) -> Self {
        let mut cells = self.cells.clone();
        for (_, medium) in cells.iter_mut().flatten().flatten() {
            medium.eps_r = self.outer_eps_r;
        }
        Self { cells, ..*self }
    }

    /// The flux into the stack, for a unit potential that varies with the wavenumber `k`.
    fn admittance(&self, k: f64) -> f64 {
        self.layers()
            .fold(self.outer_eps_r * k, |beyond, (thickness, medium)| {
                let (own, tanh) = (medium.eps_r * k, (k * thickness).tanh());
                own * (beyond + own * tanh) / (own + beyond * tanh)
            })
    }

    /// The same on the grid, where each cell is a π network.
    fn grid_admittance(&self, k: f64) -> f64 {
        let width = |cell: &[Vec<(f64, Medium)>; 2]| {
            cell.iter()
                .flatten()
                .map(|(thickness, _)| thickness)
                .sum::<f64>()
        };
        let outer_cell = self.cells.first().map_or(0.0, width);
        let beyond = self.outer_eps_r * k * (k * outer_cell / 2.0).hypot(1.0);
        self.cells.iter().fold(beyond, |beyond, cell| {
            let [far, near] = cell.each_ref().map(|half| {
                half.iter()
                    .map(|(thickness, medium)| k * k * thickness * medium.eps_r)
                    .sum::<f64>()
            });
            let series: f64 = cell
                .iter()
                .flatten()
                .map(|(thickness, medium)| thickness / medium.eps_r)
                .sum();
            near + (series + (beyond + far).recip()).recip()
        })
    }
}
