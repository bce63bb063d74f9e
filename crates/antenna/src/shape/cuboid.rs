//! An axis-aligned box, as a shape.

use serde_json::{Value, json};

use super::{Curvature, Edge, Geometry, Silhouette, SlantedSide};
use crate::geometry::{Axis, Bounds, Point};

impl Geometry for Bounds {
    fn bounds(&self) -> Bounds {
        *self
    }

    fn as_box(&self) -> Option<Bounds> {
        Some(*self)
    }

    fn contains(&self, point: Point) -> bool {
        self.contains_point(point)
    }

    fn corners(&self, _: Axis) -> Vec<f64> {
        Vec::new()
    }

    fn edges(&self, axis: Axis) -> Vec<Edge> {
        Edge::ends_of(*self, axis)
    }

    fn slanted_sides(&self) -> Vec<SlantedSide> {
        Vec::new()
    }

    fn remap(&mut self, axis: Axis, map: &mut dyn FnMut(f64) -> f64) {
        self.min[axis] = map(self.min[axis]);
        self.max[axis] = map(self.max[axis]);
    }

    fn curvature(&self, _: Axis) -> Curvature {
        Curvature::None
    }

    fn longest_current_path(&self) -> f64 {
        self.longest_side()
    }

    fn silhouette(&self, right: Axis, up: Axis) -> Silhouette {
        Silhouette::Rectangle {
            low: (self.min[right], self.min[up]),
            high: (self.max[right], self.max[up]),
        }
    }

    fn lengths_mut(&mut self) -> Vec<&mut f64> {
        self.min.iter_mut().chain(&mut self.max).collect()
    }

    fn canonical_form(&self) -> Value {
        json!({ "Box": { "min": self.min, "max": self.max } })
    }
}
