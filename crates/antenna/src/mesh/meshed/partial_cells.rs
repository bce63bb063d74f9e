//! Accounts for the part of a cell that a slanted or round surface covers.
//!
//! A staircase has the capacitance of its outer corners and the inductance of its inner ones, so it
//! slows a wave by several per cent. The conformal method mends that: a link with the free fraction
//! l gets 1/l times its capacitance, and a face with the free fraction s gets s times its
//! inductance. The engine has no such method, so each gets a tiny box of material around the points
//! at which the engine samples it.

use std::collections::{BTreeMap, BTreeSet};

use super::media::Media;
use super::outline::{Outline, Surface};
use crate::geometry::{Axis, Bounds, Point, Side, shifted};
use crate::mesh::Mesh;
use crate::mesh::lines::cell_around;
use crate::mesh::wiring::{Link, Node, Wiring};
use crate::scene::{Material, Scene};

/// The time step of a mesh with partial cells, as a fraction of that without.
const TIME_STEP_FACTOR: f64 = 0.7;
/// The most that one face may add to the square of the grid's highest frequency, as a fraction of
/// it. The shorter time step allows for three such faces on one link.
const MAX_STIFFENING: f64 = 0.34;
/// The share of a dielectric's slowing of the waves that a lower inductance may undo.
const DIELECTRIC_SHARE: f64 = 0.7;
/// The least free fraction of a link.
const LEAST_FREE: f64 = 0.02;
const BISECTIONS: usize = 8;
/// The engine samples a quarter of a cell from a link or a face. A box reaches this far, and is the
/// following fraction of a cell thick.
const SAMPLED_REACH: f64 = 0.3;
const BOX_THICKNESS: f64 = 0.02;
/// The engine's set-up slows with the number of boxes, so a mesh with more keeps its staircase.
const MAX_BOXES: usize = 40_000;

/// A box of material that changes one link's capacitance or one face's inductance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PartialCell {
    pub bounds: Bounds,
    pub eps_r: f64,
    pub tan_d: f64,
    pub mu_r: f64,
}

/// A link that a slanted or round surface crosses.
#[derive(Clone, Copy)]
struct CutLink {
    /// The fraction of its length that is outside the metal.
    free: f64,
    /// How much more a covered length counts than in a solid. The field at a rim is singular, and
    /// most of it does not pass along the link.
    weight: f64,
}

impl CutLink {
    /// The fraction of a solid's link or face that acts as the free fraction `free` does here.
    fn effective(self, free: f64) -> f64 {
        (free / (free + (1.0 - free) * self.weight)).max(LEAST_FREE)
    }
}

/// The links and faces that the outline crosses, and the fraction of the usual time step at which
/// they are stable. `wiring` holds the metal links, and `added` a further permittivity for some.
pub(super) fn of(
    mesh: &Mesh,
    scene: &Scene,
    outline: &Outline<'_>,
    wiring: &Wiring,
    added: &BTreeMap<Link, f64>,
) -> (Vec<PartialCell>, f64) {
    let grid = Grid { mesh, wiring };
    let mut links = BTreeMap::new();
    if !outline.follows_axes() {
        links.extend((wiring.links()).filter_map(|link| Some((link, grid.cut(outline, link)?))));
    }
    let faces: BTreeSet<(Node, Axis)> = links
        .keys()
        .flat_map(|&link| grid.faces_beside(link))
        .collect();
    let mut inductances: Vec<_> = faces
        .into_iter()
        .filter_map(|(corner, normal)| grid.inductance(&links, corner, normal))
        .collect();
    if links.len() + inductances.len() > MAX_BOXES {
        links.clear();
        inductances.clear();
    }
    let mut time_step_factor = 1.0;
    if outline.has_only_roundings() {
        keep_time_step(scene, &mut inductances);
    } else if !links.is_empty() {
        time_step_factor = TIME_STEP_FACTOR;
    }
    let changed: BTreeSet<Link> = links.keys().chain(added.keys()).copied().collect();
    let capacitances = changed.into_iter().map(|link| {
        let free = links.get(&link).map_or(1.0, |cut| cut.effective(cut.free));
        let mut cell = grid.capacitance(scene, outline, link, free);
        cell.eps_r =
            (cell.eps_r + added.get(&link).unwrap_or(&0.0) / free).max(cell.eps_r.min(1.0));
        cell
    });
    (capacitances.chain(inductances).collect(), time_step_factor)
}

/// Limits each inductance to what the dielectric around it allows at the full time step. A small
/// rounding changes too little to be worth a shorter one.
fn keep_time_step(scene: &Scene, faces: &mut Vec<PartialCell>) {
    let media = Media::of(scene);
    for face in faces.iter_mut() {
        let corners = [face.bounds.min, face.bounds.max];
        let [low, high] = corners.map(|corner| media.at(corner).eps_r.max(1.0));
        let allowed = 1.0 + DIELECTRIC_SHARE * (low.midpoint(high) - 1.0);
        face.mu_r = face.mu_r.max(allowed.recip());
    }
    faces.retain(|face| face.mu_r < 1.0 - LEAST_FREE);
}

struct Grid<'a> {
    mesh: &'a Mesh,
    wiring: &'a Wiring,
}

impl Grid<'_> {
    fn is_metal(&self, node: Node) -> bool {
        self.wiring.neighbours(node).next().is_some()
    }

    fn cell(&self, point: Point, axis: Axis) -> f64 {
        cell_around(&self.mesh.lines[axis], point[axis])
    }

    /// The link's free part, if it leaves the metal through a slanted or round surface.
    fn cut(&self, outline: &Outline<'_>, link: Link) -> Option<CutLink> {
        let (inner, outer) = match (self.is_metal(link.node), self.is_metal(link.end())) {
            (true, false) => (link.node, link.end()),
            (false, true) => (link.end(), link.node),
            _ => return None,
        };
        let segment = self.wiring.bounds(link);
        if !outline.may_cross(segment) {
            return None;
        }
        let (inner, outer) = (self.wiring.point(inner), self.wiring.point(outer));
        let at = |covered: f64| {
            shifted(
                inner,
                link.axis,
                covered * (outer[link.axis] - inner[link.axis]),
            )
        };
        let (mut covered, mut step) = (0.0, 0.5);
        for _ in 0..BISECTIONS {
            if outline.contains(at(covered + step)) {
                covered += step;
            }
            step /= 2.0;
        }
        let weight = match outline.surface_at(at(covered))? {
            Surface::Solid => 1.0,
            Surface::Rim(normal) if normal == link.axis => return None,
            Surface::Rim(normal) => {
                // This is the grid's conductance from the free node to a half plane, over the link's own.
                let aspect = self.cell(inner, normal) / segment.longest_side();
                (1.0 + aspect.hypot(1.0)) / aspect
            }
        };
        Some(CutLink {
            free: 1.0 - covered,
            weight,
        })
    }

    /// The four faces around a link, each by its lowest corner and its normal.
    fn faces_beside(&self, link: Link) -> impl Iterator<Item = (Node, Axis)> {
        link.axis.across().into_iter().flat_map(move |aside| {
            let normal = link.axis.normal_with(aside);
            let lines = [link.node[aside].checked_sub(1), Some(link.node[aside])]
                .into_iter()
                .flatten();
            lines
                .filter(move |line| line + 1 < self.wiring.lines[aside].len())
                .map(move |line| {
                    let mut corner = link.node;
                    corner[aside] = line;
                    (corner, normal)
                })
        })
    }

    /// The box that divides a link's capacitance by `free`.
    fn capacitance(
        &self,
        scene: &Scene,
        outline: &Outline<'_>,
        link: Link,
        free: f64,
    ) -> PartialCell {
        let bounds = self.mesh.sampled_box(self.wiring.bounds(link));
        // The link lies in the mean of the dielectrics around its free end.
        let end = self.wiring.point(if self.is_metal(link.node) {
            link.end()
        } else {
            link.node
        });
        let towards_metal = (bounds.middle(link.axis) - end[link.axis]) * BOX_THICKNESS;
        let end = shifted(end, link.axis, towards_metal);
        let [u, v] = link.axis.across();
        let (mut area, mut eps_r, mut loss) = (0.0, 0.0, 0.0);
        for (side_u, side_v) in Side::BOTH
            .into_iter()
            .flat_map(|first| Side::BOTH.map(|second| (first, second)))
        {
            let [step_u, step_v] = [(u, side_u), (v, side_v)].map(|(axis, side)| {
                side.outward() * self.mesh.cell_beyond(axis, end[axis], side) / 4.0
            });
            let point = shifted(shifted(end, u, step_u), v, step_v);
            let dielectrics = scene
                .dielectrics()
                .filter(|body| body.shape.contains(point));
            let material = dielectrics
                .max_by_key(|body| body.priority)
                .map(|body| body.material);
            let share = (step_u * step_v).abs();
            match material {
                Some(Material::Dielectric {
                    eps_r: own, tan_d, ..
                }) => {
                    eps_r += share * own;
                    loss += share * own * tan_d;
                }
                _ if outline.metal.contains(point) => continue,
                _ => eps_r += share,
            }
            area += share;
        }
        PartialCell {
            bounds,
            eps_r: if area > 0.0 { eps_r / area } else { 1.0 } / free,
            tan_d: if area > 0.0 { loss / eps_r } else { 0.0 },
            mu_r: 1.0,
        }
    }

    /// The box that scales a face's inductance by its free fraction, unless the whole face is free.
    fn inductance(
        &self,
        links: &BTreeMap<Link, CutLink>,
        corner: Node,
        normal: Axis,
    ) -> Option<PartialCell> {
        let [u, v] = normal.across();
        let node_at = |[step_u, step_v]: [usize; 2]| {
            let mut node = corner;
            node[u] += step_u;
            node[v] += step_v;
            node
        };
        let face = Bounds::between(
            self.wiring.point(corner),
            self.wiring.point(node_at([1, 1])),
        );
        let mut free_outline: Vec<[f64; 2]> = Vec::new();
        let mut cuts = Vec::new();
        let mut stiffness = 0.0;
        for &[from, to] in [[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]].array_windows() {
            let axis = if from[0] != to[0] { u } else { v };
            let cut = links
                .get(&Link {
                    node: node_at(from.min(to)),
                    axis,
                })
                .copied();
            let free = cut.map_or(1.0, |cut| cut.free);
            let at = |fraction: f64| {
                [0, 1].map(|index| {
                    from[index] as f64 + fraction * (to[index] as f64 - from[index] as f64)
                })
            };
            let ends_are_metal = (self.is_metal(node_at(from)), self.is_metal(node_at(to)));
            match ends_are_metal {
                (false, false) => free_outline.push(at(0.0)),
                (false, true) => free_outline.extend([at(0.0), at(free)]),
                (true, false) => free_outline.push(at(1.0 - free)),
                (true, true) => continue,
            }
            cuts.extend(cut);
            let width = face.size()[normal.normal_with(axis)];
            stiffness += cut.map_or(1.0, |cut| cut.effective(cut.free)) / width.powi(2);
        }
        let next = free_outline.iter().cycle().skip(1);
        let twice_area: f64 = free_outline
            .iter()
            .zip(next)
            .map(|([u0, v0], [u1, v1])| u0 * v1 - u1 * v0)
            .sum();
        // The field across a rim passes mainly along the shortest link, which has the least weight.
        let weight = cuts.iter().map(|cut| cut.weight).reduce(f64::min)?;
        let free_area = match (free_outline.len(), cuts.as_slice()) {
            // A wall that meets a flat lid leaves a rectangle, of which the outline has three corners.
            (3, [cut]) => cut.free,
            _ => twice_area / 2.0,
        };
        let free = CutLink { free: 1.0, weight }.effective(free_area);

        // A face with little inductance would ring faster than the time step allows. Its middle
        // is equally near two lines, so the wider of their cells is taken.
        let cell = |axis: Axis| self.cell(face.min, axis).max(self.cell(face.max, axis));
        let highest: f64 = Axis::ALL
            .into_iter()
            .map(|axis| 4.0 / cell(axis).powi(2))
            .sum();
        let least = (1.0 + MAX_STIFFENING * highest / stiffness).recip();
        (free < 1.0 - LEAST_FREE).then(|| PartialCell {
            bounds: self.mesh.sampled_box(face),
            eps_r: 1.0,
            tan_d: 0.0,
            mu_r: free.max(least),
        })
    }
}

impl Mesh {
    /// The box around the points at which the engine samples a link or a face, and around no others.
    pub(super) fn sampled_box(&self, element: Bounds) -> Bounds {
        Bounds::from_faces(|face| {
            let (axis, side) = (face.axis(), face.side());
            let reach = match element.size()[axis] {
                0.0 => SAMPLED_REACH * self.cell_beyond(axis, element.min[axis], side),
                length => BOX_THICKNESS * length,
            };
            element.middle(axis) + side.outward() * reach
        })
    }
}
