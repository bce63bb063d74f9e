//! Spreads each film over the cells that hold it.
//!
//! A link along a film gets the mean permittivity of its cell, and a link across it the harmonic
//! mean. The engine samples the first a quarter of a cell from each line and the second in the middle
//! of the cell, so each gets a slab of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::PARTIAL_CELL_NAME;
use super::media::{Media, Medium};
use crate::geometry::{Axis, Bounds};
use crate::mesh::Mesh;
use crate::mesh::lines::reaching;
use crate::mesh::sub_cell::Film;
use crate::scene::{Material, Primitive, Scene};
use crate::shape::Shape;
use crate::units::to_significant_digits;

/// The digits to which a slab's material is rounded, so that mirrored slabs are equal.
const DIGITS: usize = 6;

/// One of the three slabs of a cell. Its spans are fractions of the cell.
struct Slab {
    span: [f64; 2],
    /// The part of the cell whose layers it stands for.
    averaged: [f64; 2],
    mean: fn(&[(f64, Medium)]) -> Medium,
}

const SLABS: [Slab; 3] = [
    Slab {
        span: [0.2, 0.3],
        averaged: [0.0, 0.5],
        mean: Medium::in_parallel,
    },
    Slab {
        span: [0.45, 0.55],
        averaged: [0.0, 1.0],
        mean: Medium::in_series,
    },
    Slab {
        span: [0.7, 0.8],
        averaged: [0.5, 1.0],
        mean: Medium::in_parallel,
    },
];

/// The dielectrics that stand for the films. They outrank every other.
pub(super) fn slabs(mesh: &Mesh, scene: &Scene, films: &[Film]) -> Vec<Primitive> {
    let media = Media::of(scene);
    let priority = scene
        .dielectrics()
        .map(|body| body.priority)
        .max()
        .unwrap_or_default();
    let tan_d_freq_ghz = scene
        .loss_frequency_ghz()
        .unwrap_or(scene.band.centre_ghz());
    let mut layers: BTreeMap<(Axis, usize), Vec<&Film>> = BTreeMap::new();
    for film in films {
        for cell in cells_in(mesh, film.bounds, film.normal) {
            layers.entry((film.normal, cell)).or_default().push(film);
        }
    }
    let mut slabs = Vec::new();
    for ((normal, cell), films) in layers {
        let [low, high] = [cell, cell + 1].map(|line| mesh.lines[normal][line]);
        let over = |mut bounds: Bounds, shares: [f64; 2]| {
            [bounds.min[normal], bounds.max[normal]] =
                shares.map(|share| low + share * (high - low));
            bounds
        };
        let footprint = films
            .iter()
            .fold(films[0].bounds, |all, film| all.union(film.bounds));
        for slab in &SLABS {
            let medium_in = |column: Bounds| {
                let segment = over(Bounds::at(column.centre()), slab.averaged);
                let is_there = |film: &&Film| {
                    let middle = segment.flattened(normal, film.bounds.middle(normal)).min;
                    film.bounds.touches(&segment)
                        && scene.primitives[film.body].shape.contains(middle)
                };
                (films.iter().any(is_there)).then(|| (slab.mean)(&media.layers(segment, normal)))
            };
            for (bounds, medium) in rectangles(mesh, footprint, normal, medium_in) {
                slabs.push(Primitive {
                    name: format!("{PARTIAL_CELL_NAME} {}", slabs.len()),
                    material: Material::Dielectric {
                        eps_r: to_significant_digits(medium.eps_r, DIGITS),
                        tan_d: to_significant_digits(medium.tan_d, DIGITS),
                        tan_d_freq_ghz,
                    },
                    priority: priority.saturating_add(1),
                    shape: Shape::Box(over(bounds, slab.span)),
                });
            }
        }
    }
    slabs
}

/// The cells along `axis` of which `bounds` fills a part.
pub(super) fn cells_in(mesh: &Mesh, bounds: Bounds, axis: Axis) -> BTreeSet<usize> {
    let lines = &mesh.lines[axis];
    let Range { start, end } = reaching(lines, bounds.span(axis));
    let is_filled =
        |&cell: &usize| lines[cell] < bounds.max[axis] && bounds.min[axis] < lines[cell + 1];
    (start..end - 1).filter(is_filled).collect()
}

/// The rectangles of cells within `footprint` that have one medium. They are mirrored if the cells are.
fn rectangles(
    mesh: &Mesh,
    footprint: Bounds,
    normal: Axis,
    medium_in: impl Fn(Bounds) -> Option<Medium>,
) -> Vec<(Bounds, Medium)> {
    let [u, v] = normal.across();
    let spans = |axis: Axis| -> Vec<[f64; 2]> {
        let span = |cell: usize| [mesh.lines[axis][cell], mesh.lines[axis][cell + 1]];
        cells_in(mesh, footprint, axis)
            .into_iter()
            .map(span)
            .collect()
    };
    let (mut rectangles, along_v): (Vec<(Bounds, Medium)>, _) = (Vec::new(), spans(v));
    for span_u in spans(u) {
        let cell = |&span_v: &[f64; 2]| {
            let mut bounds = footprint;
            [bounds.min[u], bounds.max[u]] = span_u;
            [bounds.min[v], bounds.max[v]] = span_v;
            (bounds, medium_in(bounds))
        };
        let row: Vec<_> = along_v.iter().map(cell).collect();
        for run in row.chunk_by(|a, b| a.1 == b.1) {
            let (first, Some(medium)) = run[0] else {
                continue;
            };
            let bounds = first.union(run[run.len() - 1].0);
            let before = rectangles.iter_mut().rfind(|(other, its_medium)| {
                other.max[u] == bounds.min[u]
                    && other.span(v) == bounds.span(v)
                    && *its_medium == medium
            });
            match before {
                Some((other, _)) => *other = other.union(bounds),
                None => rectangles.push((bounds, medium)),
            }
        }
    }
    rectangles
}
