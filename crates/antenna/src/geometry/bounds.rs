//! An axis-aligned box.

use serde::{Deserialize, Serialize};
use simgate_space::AxisAlignedBox;

use super::{Axis, Face, Point, Side, TOLERANCE};

/// An axis-aligned box, with `min` ≤ `max` on each axis.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    pub min: Point,
    pub max: Point,
}

impl Bounds {
    /// The box with two opposite corners, given in any order.
    pub fn between(a: Point, b: Point) -> Self {
        Self {
            min: Axis::ALL.map(|axis| a[axis].min(b[axis])),
            max: Axis::ALL.map(|axis| a[axis].max(b[axis])),
        }
    }

    /// The box whose faces lie at the given positions.
    pub fn from_faces(position: impl Fn(Face) -> f64) -> Self {
        Self {
            min: Axis::ALL.map(|axis| position(axis.face(Side::Low))),
            max: Axis::ALL.map(|axis| position(axis.face(Side::High))),
        }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            min: Axis::ALL.map(|axis| self.min[axis].min(other.min[axis])),
            max: Axis::ALL.map(|axis| self.max[axis].max(other.max[axis])),
        }
    }

    /// The box that is a single point.
    pub fn at(point: Point) -> Self {
        Self::between(point, point)
    }

    /// The part that two boxes share, which must [touch](Self::touches).
    pub fn shared_with(self, other: Self) -> Self {
        Self::between(
            Axis::ALL.map(|axis| self.min[axis].max(other.min[axis])),
            Axis::ALL.map(|axis| self.max[axis].min(other.max[axis])),
        )
    }

    /// The box with every face moved outwards by `distance`.
    pub fn grown(self, distance: f64) -> Self {
        Self {
            min: self.min.map(|low| low - distance),
            max: self.max.map(|high| high + distance),
        }
    }

    /// The box projected along `axis` onto the plane at `position`.
    pub fn flattened(mut self, axis: Axis, position: f64) -> Self {
        self.min[axis] = position;
        self.max[axis] = position;
        self
    }

    pub fn size(&self) -> Point {
        Axis::ALL.map(|axis| self.max[axis] - self.min[axis])
    }

    pub fn longest_side(&self) -> f64 {
        self.size().into_iter().fold(0.0, f64::max)
    }

    /// The number of axes along which the box has no size: 1 for a sheet and 2 for a line.
    pub fn flat_axis_count(&self) -> usize {
        self.size().iter().filter(|&&side| side == 0.0).count()
    }

    /// The box's two ends along `axis`, indexed by [`Side`].
    pub fn span(&self, axis: Axis) -> [f64; 2] {
        [self.min[axis], self.max[axis]]
    }

    /// The normal of a sheet, or `None` for any other box.
    pub fn sheet_normal(&self) -> Option<Axis> {
        let is_flat = |axis: &Axis| self.min[*axis] == self.max[*axis];
        (Axis::ALL.into_iter().find(is_flat)).filter(|_| self.flat_axis_count() == 1)
    }

    pub fn centre(&self) -> Point {
        Axis::ALL.map(|axis| self.middle(axis))
    }

    pub fn middle(&self, axis: Axis) -> f64 {
        self.min[axis].midpoint(self.max[axis])
    }

    /// The coordinate of the plane in which `face` lies.
    pub fn position(&self, face: Face) -> f64 {
        self.span(face.axis())[face.side()]
    }

    /// How far `inner` stays inside `face`. It is negative if `inner` reaches beyond the face.
    pub fn clearance(&self, inner: &Self, face: Face) -> f64 {
        match face.side() {
            Side::Low => inner.position(face) - self.position(face),
            Side::High => self.position(face) - inner.position(face),
        }
    }

    /// True if `point` is inside the box or on its surface, within [`TOLERANCE`].
    pub fn contains_point(&self, point: Point) -> bool {
        let spans = |axis: Axis| {
            (self.min[axis] - TOLERANCE..=self.max[axis] + TOLERANCE).contains(&point[axis])
        };
        Axis::ALL.into_iter().all(spans)
    }

    /// True if no part of `other` lies outside this box.
    pub fn encloses(&self, other: Self) -> bool {
        self.union(other) == *self
    }

    /// True if the boxes overlap or touch, within [`TOLERANCE`].
    pub fn touches(&self, other: &Self) -> bool {
        Axis::ALL.into_iter().all(|axis| {
            self.min[axis] <= other.max[axis] + TOLERANCE
                && self.max[axis] >= other.min[axis] - TOLERANCE
        })
    }
}

impl AxisAlignedBox for Bounds {
    fn lower_corner(&self) -> Point {
        self.min
    }

    fn upper_corner(&self) -> Point {
        self.max
    }
}
