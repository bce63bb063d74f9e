//! Puts each via on the lines that the mesh has, as a wire in a sleeve of material that gives it
//! its drawn radius and position.

use std::collections::{BTreeMap, BTreeSet};

use super::PartialCell;
use super::media::Media;
use super::via_section::{Circle, LEAST_FACTOR, Section, Site};
use crate::geometry::{Axis, Bounds, Point, Side};
use crate::mesh::Mesh;
use crate::mesh::lines::{lines_within, reaching};
use crate::mesh::sub_cell::SubCell;
use crate::mesh::wiring::{Link, Node, Wiring};
use crate::metal::{Metal, Via};
use crate::scene::{Primitive, Scene};
use crate::shape::Shape;

/// A sleeve may lower an inductance by the factor εr at the full time step. In air it may do so by
/// this factor, for which the time step falls to 0.7.
const FACTOR_IN_AIR: f64 = 2.0;
/// A factor that is nearer to 1 than this gets no box.
const LEAST_CHANGE: f64 = 0.005;
/// The points on the way from a via to its node at which a layer must be unbroken.
const PATH_POINTS: u32 = 16;
/// A box of a sleeve ends this fraction of a cell short of the lines at its ends.
const END_CLEARANCE: f64 = 0.1;

/// The vias of a scene on one mesh.
#[derive(Default)]
pub(in crate::mesh) struct MeshedVias {
    /// The wires that stand for the vias.
    pub(super) wires: Vec<Primitive>,
    /// The change of the factor of each face, by the axis of its via and the link at its low side.
    changes: BTreeMap<(Axis, Link), f64>,
    /// True if a via passes through air or foam. Only such a via may shorten the time step.
    has_via_in_air: bool,
}

impl MeshedVias {
    pub(super) fn on(mesh: &Mesh, scene: &Scene, sub_cell: &SubCell) -> Self {
        let mut meshed = Self::default();
        let metal = Metal::of(sub_cell.without_vias(scene));
        let mut groups: BTreeMap<(Axis, [Node; 2]), Vec<&Via>> = BTreeMap::new();
        for via in &sub_cell.vias {
            match ends_on_lines(mesh, &metal, via) {
                Some(ends) => groups.entry((via.axis, ends)).or_default().push(via),
                // The wire then misses the mesh, which is refined there.
                None => meshed.add_wire(scene, via, via.centre_line),
            }
        }
        let media = Media::of(scene);
        for ((_, ends), vias) in groups {
            meshed.add_group(mesh, scene, &metal, &media, ends, &vias);
        }
        meshed
    }

    fn add_wire(&mut self, scene: &Scene, via: &Via, line: Bounds) {
        self.wires.push(Primitive {
            shape: Shape::Box(line),
            ..scene.primitives[via.body].clone()
        });
    }

    /// Adds the vias that share the line between two nodes.
    fn add_group(
        &mut self,
        mesh: &Mesh,
        scene: &Scene,
        metal: &Metal<'_>,
        media: &Media<'_>,
        [low, high]: [Node; 2],
        vias: &[&Via],
    ) {
        let (via, axis) = (vias[0], vias[0].axis);
        let across @ [u, v] = axis.across();
        let node_at = |site: Site| {
            let mut node = low;
            for (side, index) in across.into_iter().zip(site) {
                node[side] = usize::try_from(index)
                    .ok()
                    .filter(|&line| line < mesh.lines[side].len())?;
            }
            Some(node)
        };
        let circle = |via: &&Via| Circle {
            centre: across.map(|side| via.centre_line.min[side]),
            radius: via.radius,
        };
        let cells = mesh.lines[axis][low[axis]..=high[axis]].array_windows();
        let eps_r = cells.map(|[start, stop]| {
            media
                .at(via.centre_line.flattened(axis, start.midpoint(*stop)).min)
                .eps_r
        });
        let eps_r = eps_r.reduce(f64::min).unwrap_or(1.0);
        self.has_via_in_air |= eps_r < FACTOR_IN_AIR;
        let section = Section {
            lines: [&mesh.lines[u], &mesh.lines[v]],
            site: across.map(|side| low[side] as isize),
            circles: &vias.iter().map(circle).collect::<Vec<_>>(),
            largest_factor: eps_r.max(FACTOR_IN_AIR),
        };
        let fit = section.fit(|site| {
            node_at(site).is_some_and(|node| stays_clear(metal, via, point_at(mesh, node)))
        });
        for node in fit.metal.iter().filter_map(|&site| node_at(site)) {
            self.add_wire(scene, via, moved_to(via, point_at(mesh, node)));
        }
        for (bond, factor) in fit.factors {
            let (Some(mut node), Some(_)) = (node_at(bond.start), node_at(bond.end())) else {
                continue;
            };
            for cell in low[axis]..high[axis] {
                node[axis] = cell;
                let link = Link {
                    node,
                    axis: across[bond.along],
                };
                *self.changes.entry((axis, link)).or_default() += factor - 1.0;
            }
        }
    }

    /// The boxes of the sleeves, and the fraction of the usual time step at which they are stable.
    pub(super) fn sleeves(
        &self,
        mesh: &Mesh,
        scene: &Scene,
        wiring: &Wiring,
    ) -> (Vec<PartialCell>, f64) {
        let media = Media::of(scene);
        let mut boxes: Vec<PartialCell> = Vec::new();
        let mut time_step_factor = 1.0_f64;
        let allowed_in_air = if self.has_via_in_air {
            FACTOR_IN_AIR
        } else {
            1.0
        };
        // The box that reaches up to each link, if the next face may continue it.
        let mut open: BTreeMap<(Axis, Link), usize> = BTreeMap::new();
        for (&(axis, link), change) in &self.changes {
            let mut above = link;
            above.node[axis] += 1;
            let face = Bounds::between(point_at(mesh, link.node), point_at(mesh, above.end()));
            let medium = media.at(face.centre());
            let factor = (1.0 + change).clamp(LEAST_FACTOR, medium.eps_r.max(allowed_in_air));
            let is_between_wires = Side::BOTH
                .into_iter()
                .all(|side| wiring.covers(face.flattened(link.axis, face.span(link.axis)[side])));
            if is_between_wires || (factor - 1.0).abs() < LEAST_CHANGE {
                continue;
            }
            time_step_factor = time_step_factor.min((medium.eps_r.max(1.0) / factor).sqrt());
            let mut bounds = mesh.sampled_box(face);
            let clearance = END_CLEARANCE * face.size()[axis];
            (bounds.min[axis], bounds.max[axis]) =
                (face.min[axis] + clearance, face.max[axis] - clearance);
            let cell = PartialCell {
                bounds,
                eps_r: (medium.eps_r * factor).max(1.0),
                tan_d: medium.tan_d,
                mu_r: factor.recip(),
            };
            let is_alike = |&index: &usize| {
                PartialCell {
                    bounds,
                    ..boxes[index]
                } == cell
            };
            let index = open
                .remove(&(axis, link))
                .filter(is_alike)
                .unwrap_or_else(|| {
                    boxes.push(cell);
                    boxes.len() - 1
                });
            boxes[index].bounds = boxes[index].bounds.union(bounds);
            // A box outranks the metal, so it must not pass through a layer.
            if !wiring.covers(face.flattened(axis, face.max[axis])) {
                open.insert((axis, above), index);
            }
        }
        (boxes, time_step_factor)
    }
}

/// The two ends of the nearest line of the grid that has the via's contacts.
fn ends_on_lines(mesh: &Mesh, metal: &Metal<'_>, via: &Via) -> Option<[Node; 2]> {
    let [u, v] = via.axis.across();
    let centre = via.centre_line.min;
    let along = lines_within(&mesh.lines[via.axis], via.centre_line.span(via.axis));
    let [lines_u, lines_v] = [u, v].map(|side| reaching(&mesh.lines[side], [centre[side]; 2]));
    let nodes: BTreeSet<Node> = lines_u
        .flat_map(|line_u| lines_v.clone().map(move |line_v| (line_u, line_v)))
        .map(|(line_u, line_v)| {
            let mut node = [along.clone().next().unwrap_or_default(); 3];
            (node[u], node[v]) = (line_u, line_v);
            node
        })
        .collect();
    let distance = |&node: &Node| {
        let point = point_at(mesh, node);
        (point[u] - centre[u]).hypot(point[v] - centre[v])
    };
    let low = (nodes.into_iter())
        .filter(|&node| keeps_contacts(metal, via, point_at(mesh, node)))
        .min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
    let mut high = low;
    high[via.axis] = along.last()?;
    Some([low, high])
}

/// True if each layer has metal all the way from the via to `point`, or else nowhere on that way.
fn keeps_contacts(metal: &Metal<'_>, via: &Via, point: Point) -> bool {
    contacts_on_way(metal, via, point).all(|(at_via, there)| at_via == there)
}

/// True if a further wire at `point` touches nothing new. Within the via it may overhang its pad.
fn stays_clear(metal: &Metal<'_>, via: &Via, point: Point) -> bool {
    let offsets = via
        .axis
        .across()
        .map(|side| point[side] - via.centre_line.min[side]);
    offsets[0].hypot(offsets[1]) <= via.radius || keeps_contacts(metal, via, point)
}

/// For points on each layer from the via to `point`: whether there is metal at the via, and there.
fn contacts_on_way(
    metal: &Metal<'_>,
    via: &Via,
    point: Point,
) -> impl Iterator<Item = (bool, bool)> {
    let way = via.centre_line.union(moved_to(via, point));
    let mut layers = via.layers.clone();
    let others = metal
        .conductors_near(way)
        .map(|body| body.shape.bounds().shared_with(way));
    layers.extend(others.map(|shared| shared.middle(via.axis)));
    layers.sort_by(f64::total_cmp);
    layers.dedup();
    layers.into_iter().flat_map(move |layer| {
        let [start, stop] =
            [via.centre_line, moved_to(via, point)].map(|line| line.flattened(via.axis, layer).min);
        let at_via = metal.contains(start);
        (1..=PATH_POINTS).map(move |step| {
            let share = f64::from(step) / f64::from(PATH_POINTS);
            let on_way = Axis::ALL.map(|axis| start[axis] + share * (stop[axis] - start[axis]));
            (at_via, metal.contains(on_way))
        })
    })
}

/// The via's centre line, moved sideways to pass through `point`.
fn moved_to(via: &Via, point: Point) -> Bounds {
    let across = via.axis.across().into_iter();
    across.fold(via.centre_line, |line, side| {
        line.flattened(side, point[side])
    })
}

fn point_at(mesh: &Mesh, node: Node) -> Point {
    Axis::ALL.map(|axis| mesh.lines[axis][node[axis]])
}
