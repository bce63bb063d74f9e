//! The outline of the metal as the grid must have it, so that it acts as drawn.

use simgate_space::BoxIndex;

use crate::geometry::{Axis, Bounds, Face, Point};
use crate::mesh::graded::{MAX_ROD_CELLS, are_roundings};
use crate::mesh::lines::{RimRule, cell_around};
use crate::mesh::{Mesh, growth_ratio};
use crate::metal::{Metal, Slant};
use crate::scene::{Port, Primitive, Scene};
use crate::shape::Shape;

/// The nodes in a circle act as a wire that is thinner by this fraction of a cell.
const ROD_DEFICIT: f64 = 0.25;
/// A rim at 45° acts at a depth that is less by this fraction, since two links lead from each free
/// node to the metal. The value and its dependence on the angle are fitted to a turned square patch.
const DIAGONAL_DEPTH_LOSS: f64 = 0.4;
/// A point this fraction of a cell from a slanted side's place counts as on it.
const ON_SIDE: f64 = 0.05;
/// An arc of a round side departs from its tangent by at most this fraction of its length.
const ARC_DEPARTURE: f64 = 0.03;

/// The metal, with each slanted rim of a sheet set back by the depth at which a rim acts.
pub(super) struct Outline<'a> {
    pub(super) metal: Metal<'a>,
    sides: BoxIndex<SetBack>,
    /// The cylinders of metal that have no lines of their own.
    rods: Vec<&'a Primitive>,
    has_sides: bool,
    /// True if every slanted side belongs to a small rounding of a sheet.
    are_sides_roundings: bool,
    /// The surroundings of each port and wire. A rim keeps its place there, to stay in contact.
    contacts: BoxIndex<()>,
}

struct SetBack {
    slant: Slant,
    depth: f64,
    /// The distance from the drawn side within which the outline may lie.
    reach: f64,
}

/// A slanted or round surface of the metal.
#[derive(Clone, Copy)]
pub(super) enum Surface {
    /// The rim of a sheet with this normal.
    Rim(Axis),
    Solid,
}

impl<'a> Outline<'a> {
    /// `bodies` are those of `drawn` after [`with_thin_rod_widened`]. The cell sizes follow
    /// from `scene`.
    pub(super) fn new(mesh: &Mesh, bodies: &'a [Primitive], drawn: &Scene, scene: &Scene) -> Self {
        let ratio = growth_ratio(scene);
        let metal = Metal::of(bodies);
        let set_back = |slant: Slant| {
            let cells = Axis::ALL.map(|axis| cell_around(&mesh.lines[axis], slant.point[axis]));
            let [x, y, z] = Axis::ALL.map(|axis| cells[axis] * slant.normal[axis]);
            let cell = x.hypot(y).hypot(z);
            let depth = slant.sheet_normal.map_or(0.0, |normal| {
                let [u, v] = normal.across();
                let obliqueness = (2.0 * slant.normal[u] * slant.normal[v]).abs().sqrt();
                RimRule::new(cells[normal], ratio).depth(cell)
                    * (1.0 - DIAGONAL_DEPTH_LOSS * obliqueness)
            });
            let length = Axis::ALL
                .into_iter()
                .filter(|&axis| slant.normal[axis] != 0.0)
                .map(|axis| slant.extent.size()[axis]);
            let reach = depth
                + ON_SIDE * cell
                + ARC_DEPARTURE * length.fold(0.0, f64::hypot).min(10.0 * cell);
            let mut region = slant.extent.grown(reach);
            if let Some(normal) = slant.sheet_normal {
                region = region.flattened(normal, slant.point[normal]);
            }
            (
                region,
                SetBack {
                    slant,
                    depth,
                    reach,
                },
            )
        };
        let slants = metal.slants(0.0);
        let is_staircased = |(body, as_drawn): &(&Primitive, &Primitive)| {
            body.material.conducts()
                && matches!(body.shape, Shape::Cylinder(_))
                && thin_rod_cell(mesh, as_drawn).is_none()
        };
        let wires = bodies
            .iter()
            .filter(|body| body.is_bare_wire())
            .map(|wire| wire.shape.bounds());
        let contact = |bounds: Bounds| {
            let half_cell =
                |face: Face| cell_around(&mesh.lines[face.axis()], bounds.position(face)) / 2.0;
            (
                Bounds::from_faces(|face| {
                    bounds.position(face) + face.side().outward() * half_cell(face)
                }),
                (),
            )
        };
        Self {
            contacts: drawn
                .ports
                .iter()
                .map(Port::bounds)
                .chain(wires)
                .map(contact)
                .collect(),
            has_sides: !slants.is_empty(),
            are_sides_roundings: are_roundings(&slants, scene),
            sides: slants.into_iter().map(set_back).collect(),
            rods: bodies
                .iter()
                .zip(&drawn.primitives)
                .filter(is_staircased)
                .map(|(body, _)| body)
                .collect(),
            metal,
        }
    }

    /// True if no surface of the metal is slanted or round.
    pub(super) fn follows_axes(&self) -> bool {
        !self.has_sides && self.rods.is_empty()
    }

    /// True if the only slanted or round surfaces are small roundings of sheets.
    pub(super) fn has_only_roundings(&self) -> bool {
        self.are_sides_roundings && self.rods.is_empty()
    }

    pub(super) fn contains(&self, point: Point) -> bool {
        let is_deep_enough = |side: &SetBack| {
            let at = |distance: f64| {
                Axis::ALL.map(|axis| point[axis] + distance * side.slant.normal[axis])
            };
            side.depth == 0.0
                || (self.metal.contains(at(side.depth)) && self.metal.contains(at(-side.depth)))
        };
        let is_at_contact = || {
            self.contacts
                .intersecting(&Bounds::at(point))
                .next()
                .is_some()
        };
        self.metal.contains(point) && (self.sides_at(point).all(is_deep_enough) || is_at_contact())
    }

    /// True if a slanted or round surface may pass through `region`.
    pub(super) fn may_cross(&self, region: Bounds) -> bool {
        self.sides.intersecting(&region).next().is_some()
            || self
                .rods
                .iter()
                .any(|rod| rod.shape.bounds().touches(&region))
    }

    /// The slanted or round surface on which a point of the outline lies, if any.
    pub(super) fn surface_at(&self, point: Point) -> Option<Surface> {
        let side = self.sides_at(point).next();
        let on_side = side.map(|side| side.slant.sheet_normal.map_or(Surface::Solid, Surface::Rim));
        on_side.or_else(|| {
            self.rods
                .iter()
                .any(|rod| rod.shape.contains(point))
                .then_some(Surface::Solid)
        })
    }

    fn sides_at(&self, point: Point) -> impl Iterator<Item = &SetBack> {
        self.sides
            .intersecting(&Bounds::at(point))
            .filter(move |side| {
                let offset =
                    |axis: Axis| (point[axis] - side.slant.point[axis]) * side.slant.normal[axis];
                Axis::ALL.into_iter().map(offset).sum::<f64>().abs() <= side.reach
            })
    }
}

/// The body, or for a thin rod a wider one whose nodes act as the drawn radius.
pub(super) fn with_thin_rod_widened(mesh: &Mesh, body: &Primitive) -> Primitive {
    let mut widened = body.clone();
    if let (Some(cell), Shape::Cylinder(rod)) = (thin_rod_cell(mesh, body), &mut widened.shape) {
        rod.radius += (ROD_DEFICIT * cell).min(rod.radius / 2.0);
    }
    widened
}

/// The cell across a metal cylinder that lies along an axis and has lines of its own.
fn thin_rod_cell(mesh: &Mesh, body: &Primitive) -> Option<f64> {
    let Shape::Cylinder(rod) = &body.shape else {
        return None;
    };
    let cell_along =
        |axis: Axis| cell_around(&mesh.lines[axis], rod.start[axis] + rod.radius / 2.0);
    let [u, v] = rod.axis()?.across().map(cell_along);
    Some(u.min(v)).filter(|cell| body.material.conducts() && rod.radius < MAX_ROD_CELLS * cell)
}
