//! Points, axes, faces and boxes.

mod axis;
mod bounds;

pub use self::axis::{Axis, Face, Side};
pub use self::bounds::Bounds;

/// A position in millimetres, indexed by [`Axis`].
pub type Point = [f64; 3];

/// Coordinates closer than this, in millimetres, count as equal.
pub const TOLERANCE: f64 = 1e-6;

/// Rounds a length to a whole nanometre, so that 0.1 + 0.2 and 0.3 share a mesh line.
pub(crate) fn to_nanometre(millimetres: f64) -> f64 {
    (millimetres * 1e6).round() / 1e6
}

/// `point`, moved by `distance` along `axis`.
pub(crate) fn shifted(mut point: Point, axis: Axis, distance: f64) -> Point {
    point[axis] += distance;
    point
}

/// A point as messages give it.
pub(crate) fn describe([x, y, z]: Point) -> String {
    let [x, y, z] = [x, y, z].map(|length| crate::units::to_significant_digits(length, 4) + 0.0);
    format!("({x}, {y}, {z}) mm")
}

/// Where a point lies with respect to a line segment, in a plane or in space.
pub(crate) struct SegmentOffset {
    /// The distance along the segment from its start.
    along: f64,
    /// The distance from the line through the segment.
    across: f64,
    segment_length: f64,
}

impl SegmentOffset {
    pub(crate) fn of<const N: usize>(point: [f64; N], start: [f64; N], stop: [f64; N]) -> Self {
        let squares = (0..N).map(|i| (stop[i] - start[i]).powi(2));
        let segment_length = squares.sum::<f64>().sqrt();
        let unit: [f64; N] = std::array::from_fn(|i| (stop[i] - start[i]) / segment_length);
        let along: f64 = (0..N).map(|i| (point[i] - start[i]) * unit[i]).sum();
        let squares = (0..N).map(|i| (point[i] - start[i] - along * unit[i]).powi(2));
        Self {
            along,
            across: squares.sum::<f64>().sqrt(),
            segment_length,
        }
    }

    /// True if the point lies between the segment's ends and within `radius` of it.
    pub(crate) fn is_within(&self, radius: f64) -> bool {
        (-TOLERANCE..=self.segment_length + TOLERANCE).contains(&self.along)
            && self.across <= radius + TOLERANCE
    }
}
