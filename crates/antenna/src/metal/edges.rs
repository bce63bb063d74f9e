//! The straight edges and flat faces at which the metal really ends.

use super::{Metal, OFF_SURFACE};
use crate::geometry::{Axis, Bounds, Side, shifted};
use crate::scene::Primitive;
use crate::shape::{Curvature, Edge};

/// The most intervals along each side of a face that are tested. It bounds the work where many
/// bodies meet.
const MAX_INTERVALS: usize = 32;

/// A part of an edge or a face with metal behind it and none in front.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FreeEdge<'a> {
    pub(crate) edge: Edge,
    pub(crate) kind: EdgeKind,
    pub(crate) conductor: &'a Primitive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EdgeKind {
    /// The rim of a sheet with this normal, where the field is singular.
    Rim { normal: Axis },
    /// The face of a solid or of a sheet, the tip of a wire, or the fold between two sheets.
    Face,
}

impl<'a> Metal<'a> {
    /// The free edges at right angles to `axis`, both drawn and left by cuts.
    pub(crate) fn free_edges(&self, axis: Axis) -> Vec<FreeEdge<'a>> {
        let mut free = Vec::new();
        for &conductor in &self.conductors {
            let bounds = conductor.shape.bounds();
            let mut edges = flat_edges(conductor, axis);
            if bounds.size()[axis] == 0.0 {
                // A wire is only a line along its other two axes, so it has no face there.
                edges.retain(|_| !conductor.is_bare_wire());
                free.extend(edges.into_iter().map(|edge| FreeEdge {
                    edge,
                    kind: EdgeKind::Face,
                    conductor,
                }));
                continue;
            }
            let cut_edges = (self.cuts_of(conductor, bounds)).flat_map(|cut| flat_edges(cut, axis));
            let left_by_cuts = cut_edges.filter(|edge| edge.extent.touches(&bounds));
            edges.extend(left_by_cuts.map(|edge| Edge {
                side: edge.side.opposite(),
                extent: edge.extent.shared_with(bounds),
                ..edge
            }));
            for edge in edges {
                free.extend(self.free_parts(conductor, edge, axis));
            }
        }
        free
    }

    fn free_parts(&self, conductor: &'a Primitive, edge: Edge, axis: Axis) -> Vec<FreeEdge<'a>> {
        let [u, v] = axis.across();
        let [along_u, along_v] =
            [u, v].map(|across| self.intervals(edge.extent, across, MAX_INTERVALS));
        let mut parts = Vec::new();
        for span_u in &along_u {
            for span_v in &along_v {
                let mut extent = edge.extent;
                [extent.min[u], extent.max[u]] = *span_u;
                [extent.min[v], extent.max[v]] = *span_v;
                let step = edge.side.outward() * OFF_SURFACE;
                let is_free = self.is_left_at(conductor, shifted(extent.centre(), axis, -step))
                    && !self.contains(shifted(extent.centre(), axis, step));
                if is_free {
                    parts.push(FreeEdge {
                        edge: Edge { extent, ..edge },
                        kind: self.kind_of(conductor, extent),
                        conductor,
                    });
                }
            }
        }
        parts
    }

    fn kind_of(&self, conductor: &Primitive, extent: Bounds) -> EdgeKind {
        let is_folded = |normal: Axis| {
            let beside =
                |side: Side| shifted(extent.centre(), normal, side.outward() * OFF_SURFACE);
            Side::BOTH
                .into_iter()
                .any(|side| self.contains(beside(side)))
        };
        match conductor.shape.bounds().sheet_normal() {
            Some(normal) if !is_folded(normal) => EdgeKind::Rim { normal },
            _ => EdgeKind::Face,
        }
    }
}

/// A body's edges at right angles to `axis`, without the tangent planes of a round surface.
fn flat_edges(body: &Primitive, axis: Axis) -> Vec<Edge> {
    match body.shape.curvature(axis) {
        Curvature::None | Curvature::Along { .. } => body.shape.edges(axis),
        Curvature::Across { .. } | Curvature::Slanted { .. } => Vec::new(),
    }
}
