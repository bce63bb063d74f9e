//! Affine maps of the plane.

use super::{Point, Ring};

/// The map that takes the unit vectors to `x_axis` and `y_axis`, and then adds `origin`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Transform {
    x_axis: Point,
    y_axis: Point,
    origin: Point,
}

impl Transform {
    pub(crate) const IDENTITY: Self = Self::scaling(1.0, 1.0);

    pub(crate) const fn scaling(x: f64, y: f64) -> Self {
        Self {
            x_axis: [x, 0.0],
            y_axis: [0.0, y],
            origin: [0.0; 2],
        }
    }

    /// An anticlockwise turn about the origin.
    pub(crate) fn rotation(degrees: f64) -> Self {
        let (sine, cosine) = degrees.to_radians().sin_cos();
        Self {
            x_axis: [cosine, sine],
            y_axis: [-sine, cosine],
            origin: [0.0; 2],
        }
    }

    pub(crate) fn translation(origin: Point) -> Self {
        Self {
            origin,
            ..Self::IDENTITY
        }
    }

    /// This map, followed by `next`.
    pub(crate) fn then(self, next: Self) -> Self {
        Self {
            x_axis: next.vector(self.x_axis),
            y_axis: next.vector(self.y_axis),
            origin: next.point(self.origin),
        }
    }

    pub(crate) fn point(self, point: Point) -> Point {
        let [x, y] = self.vector(point);
        [x + self.origin[0], y + self.origin[1]]
    }

    /// The image of a ring, which keeps its sense of rotation even in a mirror.
    pub(crate) fn ring(self, ring: &[Point]) -> Ring {
        let mut image: Ring = ring.iter().map(|&point| self.point(point)).collect();
        if super::cross([0.0; 2], self.x_axis, self.y_axis) < 0.0 {
            image.reverse();
        }
        image
    }

    /// The larger of the factors by which the two axes grow.
    pub(crate) fn stretch(self) -> f64 {
        let length = |[x, y]: Point| x.hypot(y);
        length(self.x_axis).max(length(self.y_axis))
    }

    fn vector(self, [x, y]: Point) -> Point {
        [
            x * self.x_axis[0] + y * self.y_axis[0],
            x * self.x_axis[1] + y * self.y_axis[1],
        ]
    }
}
