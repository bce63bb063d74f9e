//! The shapes of bodies. Each shape implements [`Geometry`] in a file of its own.

mod cuboid;
mod cylinder;
mod holes;
mod outline;
mod polygon;
mod polyhedron;
mod sphere;

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::cylinder::Cylinder;
pub use self::holes::single_ring;
pub use self::outline::Outline;
pub use self::polygon::Polygon;
pub use self::polyhedron::{MAX_TRIANGLES, Polyhedron};
pub use self::sphere::Sphere;
use crate::geometry::{Axis, Bounds, Point, Side};

/// The space that a primitive fills. It dereferences to its [`Geometry`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    /// A box that is flat along one axis is a sheet, and along two axes a wire of zero radius.
    Box(Bounds),
    Cylinder(Cylinder),
    Polygon(Polygon),
    Sphere(Sphere),
    Polyhedron(Polyhedron),
}

/// What the meshers, the review, the stop rule and the pictures need to know of a shape.
///
/// No method has a default, so a new shape cannot be taken for its bounding box by omission.
pub trait Geometry {
    /// The smallest box around the shape.
    fn bounds(&self) -> Bounds;

    /// The shape as a box, if it is drawn as one.
    fn as_box(&self) -> Option<Bounds>;

    /// True if `point` is inside the shape or on its surface.
    fn contains(&self, point: Point) -> bool;

    /// The coordinates along `axis` of the outline's corners, other than those of the bounds.
    fn corners(&self, axis: Axis) -> Vec<f64>;

    /// The straight edges and flat faces at right angles to `axis`.
    fn edges(&self, axis: Axis) -> Vec<Edge>;

    /// The slanted sides, and the arcs of a round side, which any grid staircases.
    fn slanted_sides(&self) -> Vec<SlantedSide>;

    /// Replaces each coordinate along `axis` that defines the shape.
    fn remap(&mut self, axis: Axis, map: &mut dyn FnMut(f64) -> f64);

    /// How the shape's round surface, if it has one, lies with respect to `axis`.
    fn curvature(&self, axis: Axis) -> Curvature;

    /// The length of the longest path that a current takes from one end to the other.
    fn longest_current_path(&self) -> f64;

    /// The shape as seen along the third axis, with `right` and `up` in the plane of the picture.
    fn silhouette(&self, right: Axis, up: Axis) -> Silhouette;

    /// Every coordinate and length that defines the shape.
    fn lengths_mut(&mut self) -> Vec<&mut f64>;

    /// The shape within a scene's canonical form. Stored digests depend on every byte of it.
    fn canonical_form(&self) -> Value;
}

impl Deref for Shape {
    type Target = dyn Geometry;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Box(shape) => shape,
            Self::Cylinder(shape) => shape,
            Self::Polygon(shape) => shape,
            Self::Sphere(shape) => shape,
            Self::Polyhedron(shape) => shape,
        }
    }
}

impl DerefMut for Shape {
    fn deref_mut(&mut self) -> &mut Self::Target {
        match self {
            Self::Box(shape) => shape,
            Self::Cylinder(shape) => shape,
            Self::Polygon(shape) => shape,
            Self::Sphere(shape) => shape,
            Self::Polyhedron(shape) => shape,
        }
    }
}

/// A straight edge or a flat face of a body, at right angles to one axis.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    /// The coordinate along that axis.
    pub position: f64,
    /// The side of the body that the edge is on. At a `High` edge the body lies below `position`.
    pub side: Side,
    /// The bounding box of the edge, which is flat along that axis.
    pub extent: Bounds,
}

impl Edge {
    /// The two faces of a box along `axis`.
    fn ends_of(bounds: Bounds, axis: Axis) -> Vec<Self> {
        let end = |side: Side| {
            let position = bounds.span(axis)[side];
            Self {
                position,
                side,
                extent: bounds.flattened(axis, position),
            }
        };
        Side::BOTH.map(end).to_vec()
    }
}

/// A part of a body's surface that is at right angles to no axis.
#[derive(Clone, Debug)]
pub struct SlantedSide {
    pub extent: Bounds,
    /// A unit vector at right angles to the side, which may point in or out.
    pub normal: Point,
    /// Some points of the side, away from its ends.
    pub points: Vec<Point>,
}

/// How a round surface lies with respect to one axis.
#[derive(Clone, Copy, Debug)]
pub enum Curvature {
    /// The shape has only flat faces.
    None,
    /// The surface runs parallel to the axis, between two flat ends.
    Along { radius: f64 },
    /// The axis cuts through the round section, whose middle is at `centre`.
    Across { centre: f64, radius: f64 },
    /// The surface runs parallel to no axis.
    Slanted { radius: f64 },
}

/// The outline of a shape in a picture, in coordinates (right, up).
#[derive(Clone, Debug, PartialEq)]
pub enum Silhouette {
    Rectangle {
        low: (f64, f64),
        high: (f64, f64),
    },
    Outline(Vec<(f64, f64)>),
    WithHoles {
        outline: Vec<(f64, f64)>,
        holes: Vec<Vec<(f64, f64)>>,
    },
    Triangles(Vec<[(f64, f64); 3]>),
}
