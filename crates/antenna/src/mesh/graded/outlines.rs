//! The edges and slanted sides that shape the mesh. The many short sides of a rounded corner, a
//! track's end or a pad count as one rounding, which needs no finer cells than a square corner.

use simgate_space::BoxIndex;

use super::CellSizes;
use super::cells::SizedEdge;
use crate::geometry::{Axis, Bounds};
use crate::metal::{EdgeKind, FreeEdge, Metal, Slant};
use crate::scene::Scene;

/// The largest rounding, in unrefined edge cells. The two lengths below are in those too.
const MAX_ROUNDING: f64 = 3.0;
/// Slanted sides that are nearer to each other than this belong to one curve.
const CURVE_GAP: f64 = 1.0 / 32.0;
/// A shorter edge that touches a curve is one of its facets, and lies along an axis only by chance.
const MAX_FACET: f64 = 1.0 / 8.0;

/// The outlines of the metal, each part with what its cell follows from.
pub(super) struct Outlines<'a> {
    /// The free edges at right angles to each axis.
    pub(super) edges: [Vec<SizedEdge<'a>>; 3],
    /// Each slanted side, with the size of its rounding if it belongs to one.
    pub(super) slants: Vec<(Slant, Option<f64>)>,
}

impl<'a> Outlines<'a> {
    pub(super) fn of(metal: &Metal<'a>, sizes: CellSizes) -> Self {
        let slants = metal.slants(sizes.slant_reach());
        let arcs = slants.iter().filter(|slant| sizes.is_part_of_arc(slant));
        let arcs: BoxIndex<()> = arcs.map(|slant| (slant.extent, ())).collect();
        let is_facet = |free: &FreeEdge<'_>| {
            free.kind != EdgeKind::Face
                && free.edge.extent.longest_side() < MAX_FACET * sizes.unrefined_edge()
                && arcs.intersecting(&free.edge.extent).next().is_some()
        };
        let edges = Axis::ALL.map(|axis| {
            let mut edges = metal.free_edges(axis);
            edges.retain(|free| !is_facet(free));
            sizes.at_edges(&edges, axis)
        });
        let roundings = rounding_sizes(&slants, sizes);
        Self {
            edges,
            slants: slants.into_iter().zip(roundings).collect(),
        }
    }
}

/// True if each of the scene's `slants` belongs to a rounding.
pub(in crate::mesh) fn are_roundings(slants: &[Slant], scene: &Scene) -> bool {
    rounding_sizes(slants, CellSizes::of(scene))
        .iter()
        .all(Option::is_some)
}

/// For each slant, the size of the curve that it belongs to, if that is a small one on a sheet.
fn rounding_sizes(slants: &[Slant], sizes: CellSizes) -> Vec<Option<f64>> {
    let extents = slants.iter().map(|slant| slant.extent);
    let index: BoxIndex<usize> = extents.zip(0..).collect();
    let mut roundings = vec![None; slants.len()];
    let mut is_seen = vec![false; slants.len()];
    for first in 0..slants.len() {
        if std::mem::replace(&mut is_seen[first], true) {
            continue;
        }
        let (mut curve, mut pending) = (Vec::new(), vec![first]);
        while let Some(side) = pending.pop() {
            curve.push(side);
            let around = slants[side]
                .extent
                .grown(CURVE_GAP * sizes.unrefined_edge());
            let near = index.intersecting(&around).copied();
            pending.extend(near.filter(|&next| !std::mem::replace(&mut is_seen[next], true)));
        }
        let extent = curve
            .iter()
            .map(|&side| slants[side].extent)
            .reduce(Bounds::union);
        let size = extent.map(|extent| extent.longest_side());
        for side in curve {
            roundings[side] = size.filter(|&size| {
                size <= MAX_ROUNDING * sizes.unrefined_edge() && slants[side].sheet_normal.is_some()
            });
        }
    }
    roundings
}
