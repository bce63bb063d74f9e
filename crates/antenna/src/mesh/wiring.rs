//! The edges of a grid that are metal. They are all that the engine knows of a conductor.

use std::ops::Range;

use super::lines::{lines_within, reaching};
use crate::geometry::{Axis, Bounds, Point, Side};
use crate::metal::Metal;
use crate::scene::Primitive;

/// A crossing of three lines, by the index of its line on each axis.
pub(super) type Node = [usize; 3];

/// The edge of the grid from `node` to the next node along `axis`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Link {
    pub(super) node: Node,
    pub(super) axis: Axis,
}

impl Link {
    pub(super) fn end(self) -> Node {
        let mut end = self.node;
        end[self.axis] += 1;
        end
    }
}

/// A box of nodes, with its first and its last index on each axis.
type NodeBox = [[usize; 2]; 3];

/// The metal links among some lines of a grid.
#[derive(Clone)]
pub(super) struct Wiring {
    pub(super) lines: [Vec<f64>; 3],
    /// For each node, whether its link along each axis is metal.
    links: Vec<[bool; 3]>,
}

impl Wiring {
    /// A wiring with no metal, on the lines within `region` and the next one on each side.
    pub(super) fn around(lines: &[Vec<f64>; 3], region: Bounds) -> Self {
        let lines =
            Axis::ALL.map(|axis| lines[axis][reaching(&lines[axis], region.span(axis))].to_vec());
        Self {
            links: vec![[false; 3]; lines.iter().map(Vec::len).product()],
            lines,
        }
    }

    pub(super) fn node_count(&self) -> usize {
        self.links.len()
    }

    /// The position of a node in a list with one item for each node.
    pub(super) fn index(&self, [x, y, z]: Node) -> usize {
        (x * self.lines[Axis::Y].len() + y) * self.lines[Axis::Z].len() + z
    }

    pub(super) fn point(&self, node: Node) -> Point {
        Axis::ALL.map(|axis| self.lines[axis][node[axis]])
    }

    /// The segment that a link covers.
    pub(super) fn bounds(&self, link: Link) -> Bounds {
        Bounds::between(self.point(link.node), self.point(link.end()))
    }

    pub(super) fn has(&self, link: Link) -> bool {
        self.links[self.index(link.node)][link.axis]
    }

    /// Makes metal of each link whose middle lies in `region` and whose segment passes `is_metal`.
    /// Returns true if any link was new.
    pub(super) fn add(&mut self, region: Bounds, is_metal: impl Fn(Bounds) -> bool) -> bool {
        let mut has_added = false;
        let ranges = Axis::ALL.map(|axis| reaching(&self.lines[axis], region.span(axis)));
        for link in links_of(ranges.map(|range| [range.start, range.end - 1])) {
            let segment = self.bounds(link);
            if !self.has(link) && region.contains_point(segment.centre()) && is_metal(segment) {
                let index = self.index(link.node);
                self.links[index][link.axis] = true;
                has_added = true;
            }
        }
        has_added
    }

    /// Adds the links whose middle lies in `conductor`, and whose ends pass `is_metal`.
    pub(super) fn add_conductor(
        &mut self,
        metal: &Metal<'_>,
        conductor: &Primitive,
        is_metal: impl Fn(Point) -> bool,
    ) {
        let bounds = conductor.shape.bounds();
        // A link that lies within a box needs no test, which saves most of the work.
        let whole_box = metal.whole_box(conductor);
        self.add(bounds, |segment| {
            whole_box.is_some_and(|whole| whole.encloses(segment))
                || (metal.is_left_at(conductor, segment.centre())
                    && is_metal(segment.min)
                    && is_metal(segment.max))
        });
    }

    /// Makes metal of each link that lies wholly in `region`. Returns true if any link was new.
    pub(super) fn fill(&mut self, region: Bounds) -> bool {
        self.add(region, |segment| {
            region.contains_point(segment.min) && region.contains_point(segment.max)
        })
    }

    /// True if `segment` is a metal link of this wiring.
    pub(super) fn covers(&self, segment: Bounds) -> bool {
        let first = |axis: Axis| lines_within(&self.lines[axis], segment.span(axis));
        let ranges = Axis::ALL.map(first);
        let along = Axis::ALL.into_iter().find(|&axis| ranges[axis].len() == 2);
        let is_on_lines = ranges.iter().all(|range| !range.is_empty());
        let node = ranges.map(|range| range.start);
        along.is_some_and(|axis| is_on_lines && self.has(Link { node, axis }))
    }

    /// Every link, metal or not.
    pub(super) fn links(&self) -> impl Iterator<Item = Link> + use<> {
        links_of(self.lines.each_ref().map(|lines| [0, lines.len() - 1]))
    }

    pub(super) fn metal_links(&self) -> impl Iterator<Item = Link> {
        self.links().filter(|&link| self.has(link))
    }

    /// The nodes that a metal link joins to `node`.
    pub(super) fn neighbours(&self, node: Node) -> impl Iterator<Item = Node> {
        let along = move |axis: Axis| {
            let forward = Link { node, axis };
            let backward = node[axis].checked_sub(1).map(|index| {
                let mut start = node;
                start[axis] = index;
                Link { node: start, axis }
            });
            [
                self.has(forward).then(|| forward.end()),
                backward
                    .filter(|&link| self.has(link))
                    .map(|link| link.node),
            ]
        };
        Axis::ALL.into_iter().flat_map(along).flatten()
    }

    /// True if a metal link ends at a node within `region`.
    pub(super) fn touches(&self, region: Bounds) -> bool {
        let ranges = Axis::ALL.map(|axis| lines_within(&self.lines[axis], region.span(axis)));
        nodes_of(ranges).any(|node| self.neighbours(node).next().is_some())
    }

    /// Boxes that together hold exactly the metal links. Each has a link that no earlier box has.
    pub(super) fn boxes(&self) -> Vec<Bounds> {
        let mut covered = vec![[false; 3]; self.links.len()];
        let mut boxes = Vec::new();
        for seed in self.metal_links() {
            if covered[self.index(seed.node)][seed.axis] {
                continue;
            }
            let nodes = self.largest_box_around(seed);
            for link in links_of(nodes) {
                covered[self.index(link.node)][link.axis] = true;
            }
            let corner = |side: Side| self.point(nodes.map(|span| span[side]));
            boxes.push(Bounds::between(corner(Side::Low), corner(Side::High)));
        }
        boxes
    }

    fn largest_box_around(&self, seed: Link) -> NodeBox {
        let mut nodes = Axis::ALL.map(|axis| [seed.node[axis], seed.end()[axis]]);
        for axis in Axis::ALL {
            for side in Side::BOTH {
                while let Some(next) = self.line_beyond(nodes[axis][side], axis, side) {
                    let mut layer = nodes;
                    layer[axis] = [next.min(nodes[axis][side]), next.max(nodes[axis][side])];
                    if !links_of(layer).all(|link| self.has(link)) {
                        break;
                    }
                    nodes[axis][side] = next;
                }
            }
        }
        nodes
    }

    fn line_beyond(&self, line: usize, axis: Axis, side: Side) -> Option<usize> {
        match side {
            Side::Low => line.checked_sub(1),
            Side::High => Some(line + 1).filter(|&next| next < self.lines[axis].len()),
        }
    }
}

fn nodes_of([xs, ys, zs]: [Range<usize>; 3]) -> impl Iterator<Item = Node> {
    xs.flat_map(move |x| {
        let zs = zs.clone();
        ys.clone()
            .flat_map(move |y| zs.clone().map(move |z| [x, y, z]))
    })
}

/// The links that have both ends in a box of nodes.
fn links_of(nodes: NodeBox) -> impl Iterator<Item = Link> {
    Axis::ALL.into_iter().flat_map(move |axis| {
        let mut starts = nodes.map(|[first, last]| first..last + 1);
        starts[axis].end -= 1;
        nodes_of(starts).map(move |node| Link { node, axis })
    })
}
