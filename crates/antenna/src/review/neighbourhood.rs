//! Traces the metal around a lumped port, on a small grid that is independent of the mesh.

use std::collections::HashSet;

use crate::geometry::{Axis, Bounds, Point, TOLERANCE};
use crate::metal::Metal;
use crate::scene::{LumpedPort, Primitive};

/// The grid has this many equal steps on each axis, so that it follows curved and slanted outlines.
const UNIFORM_STEPS: u32 = 12;
/// The most lines on one axis that come from outlines. It bounds the work where many bodies meet.
const MAX_OUTLINE_LINES: usize = 32;
/// Metal within this distance of a port's end touches that end, and is not inside the gap.
const END_CLEARANCE: f64 = 3.0 * TOLERANCE;

/// A point of the grid, by the index of its line on each axis.
type Node = [usize; 3];

/// The bodies around a port, and a grid with a line on each of their faces.
pub(super) struct Neighbourhood<'a> {
    port: &'a LumpedPort,
    metal: Metal<'a>,
    lines: [Vec<f64>; 3],
}

impl<'a> Neighbourhood<'a> {
    /// The neighbourhood that extends `reach_mm` beyond the port's gap on every side.
    pub(super) fn new(
        primitives: impl Iterator<Item = &'a Primitive>,
        port: &'a LumpedPort,
        reach_mm: f64,
    ) -> Self {
        let gap = port.gap();
        let region = gap.grown(reach_mm);
        let near: Vec<_> = primitives
            .filter(|body| body.shape.bounds().touches(&region))
            .collect();
        let lines = Axis::ALL.map(|axis| grid_lines(&near, gap, region, axis));
        Self {
            port,
            metal: Metal::of(near),
            lines,
        }
    }

    /// A conductor that touches the port's face at `end`.
    pub(super) fn conductor_on_end(&self, end: Point) -> Option<&'a Primitive> {
        self.first_conductor(self.end_face(end))
    }

    /// A conductor that lies strictly between the port's two ends.
    pub(super) fn conductor_in_gap(&self) -> Option<&'a Primitive> {
        let mut interior = self.port.gap();
        interior.min[self.port.direction] += END_CLEARANCE;
        interior.max[self.port.direction] -= END_CLEARANCE;
        self.first_conductor(self.nodes_in(interior))
    }

    /// Searches depth first for a path of metal from one end of the port to the other.
    ///
    /// Returns the conductor on which that path crosses the middle of the gap.
    pub(super) fn bridge(&self) -> Option<&'a Primitive> {
        let axis = self.port.direction;
        let middle = self.port.start[axis].midpoint(self.port.stop[axis]);
        let start_nodes = self.end_face(self.port.start);
        let stop_nodes: HashSet<Node> = self.end_face(self.port.stop).into_iter().collect();
        let mut visited: HashSet<Node> = start_nodes.iter().copied().collect();
        let mut pending: Vec<_> = start_nodes.into_iter().map(|node| (node, None)).collect();
        while let Some((node, mut crossing)) = pending.pop() {
            let point = self.point(node);
            let Some(conductor) = self.metal.conductor_at(point) else {
                continue;
            };
            if (point[axis] - middle).abs() <= TOLERANCE {
                crossing = Some(conductor);
            }
            if stop_nodes.contains(&node) {
                return crossing.or(Some(conductor));
            }
            for next in self.adjacent_nodes(node) {
                if !visited.contains(&next) && self.has_metal_between(node, next) {
                    visited.insert(next);
                    pending.push((next, crossing));
                }
            }
        }
        None
    }

    fn point(&self, node: Node) -> Point {
        Axis::ALL.map(|axis| self.lines[axis][node[axis]])
    }

    fn nodes_in(&self, bounds: Bounds) -> Vec<Node> {
        let indices = |axis: Axis| {
            let lines = &self.lines[axis];
            let first = lines.partition_point(|&line| line < bounds.min[axis] - TOLERANCE);
            let end = lines.partition_point(|&line| line <= bounds.max[axis] + TOLERANCE);
            first..end
        };
        let mut nodes = Vec::new();
        for x in indices(Axis::X) {
            for y in indices(Axis::Y) {
                nodes.extend(indices(Axis::Z).map(|z| [x, y, z]));
            }
        }
        nodes
    }

    /// The nodes of the port's face at `end`.
    fn end_face(&self, end: Point) -> Vec<Node> {
        let axis = self.port.direction;
        self.nodes_in(self.port.gap().flattened(axis, end[axis]))
    }

    fn first_conductor(&self, nodes: Vec<Node>) -> Option<&'a Primitive> {
        nodes
            .into_iter()
            .find_map(|node| self.metal.conductor_at(self.point(node)))
    }

    /// The nodes that are one step from `node` along an axis.
    fn adjacent_nodes(&self, node: Node) -> Vec<Node> {
        let mut adjacent = Vec::new();
        for axis in Axis::ALL {
            let below = node[axis].checked_sub(1);
            let above = Some(node[axis] + 1).filter(|&index| index < self.lines[axis].len());
            for index in below.into_iter().chain(above) {
                let mut next = node;
                next[axis] = index;
                adjacent.push(next);
            }
        }
        adjacent
    }

    fn has_metal_between(&self, from: Node, to: Node) -> bool {
        let (from, to) = (self.point(from), self.point(to));
        let midpoint = Axis::ALL.map(|axis| from[axis].midpoint(to[axis]));
        self.metal.contains(midpoint)
    }
}

/// The lines of one axis: at the outlines nearest the gap, at the gap's ends and middle, and at
/// uniform steps across `region`.
fn grid_lines(bodies: &[&Primitive], gap: Bounds, region: Bounds, axis: Axis) -> Vec<f64> {
    let centre = gap.middle(axis);
    let mut lines = Vec::new();
    for body in bodies {
        lines.extend(body.shape.bounds().span(axis));
        lines.extend(body.shape.corners(axis));
    }
    lines.retain(|line| (region.min[axis]..=region.max[axis]).contains(line));
    let distance = |line: &f64| (line - centre).abs();
    lines.sort_by(|a, b| distance(a).total_cmp(&distance(b)).then(a.total_cmp(b)));
    lines.dedup();
    lines.truncate(MAX_OUTLINE_LINES);

    lines.extend([gap.min[axis], centre, gap.max[axis]]);
    let step = region.size()[axis] / f64::from(UNIFORM_STEPS);
    lines.extend((0..=UNIFORM_STEPS).map(|index| region.min[axis] + f64::from(index) * step));
    lines.sort_by(f64::total_cmp);
    lines.dedup_by(|a, b| (*a - *b).abs() < TOLERANCE / 2.0);
    lines
}
