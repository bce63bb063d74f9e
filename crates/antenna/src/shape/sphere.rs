//! A solid sphere.

use std::f64::consts::{PI, TAU};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Curvature, Edge, Geometry, Silhouette, SlantedSide};
use crate::geometry::{Axis, Bounds, Point, TOLERANCE, to_nanometre};

/// The number of bands from pole to pole into which the surface is divided. An even number keeps
/// each patch within one octant, so that its corners bound it.
const BANDS: u32 = 24;
const OUTLINE_SIDES: u32 = 72;

/// `radius` is positive.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sphere {
    pub centre: Point,
    pub radius: f64,
}

impl Sphere {
    fn surface_point(&self, direction: Point) -> Point {
        Axis::ALL.map(|axis| self.centre[axis] + self.radius * direction[axis])
    }
}

impl Geometry for Sphere {
    fn bounds(&self) -> Bounds {
        let [min, max] = [-1.0, 1.0].map(|sign| self.surface_point([sign; 3]).map(to_nanometre));
        Bounds { min, max }
    }

    fn as_box(&self) -> Option<Bounds> {
        None
    }

    fn contains(&self, point: Point) -> bool {
        let [x, y, z] = Axis::ALL.map(|axis| point[axis] - self.centre[axis]);
        (x * x + y * y + z * z).sqrt() <= self.radius + TOLERANCE
    }

    fn corners(&self, axis: Axis) -> Vec<f64> {
        vec![self.centre[axis]]
    }

    /// The tangent planes count as faces.
    fn edges(&self, axis: Axis) -> Vec<Edge> {
        Edge::ends_of(self.bounds(), axis)
    }

    fn slanted_sides(&self) -> Vec<SlantedSide> {
        let patch = |(band, sector): (u32, u32)| {
            let direction = |down: f64, around: f64| {
                let theta = PI * (f64::from(band) + down) / f64::from(BANDS);
                let phi = PI * (f64::from(sector) + around) / f64::from(BANDS);
                [
                    theta.sin() * phi.cos(),
                    theta.sin() * phi.sin(),
                    theta.cos(),
                ]
            };
            let diagonal = |around: f64| {
                let [upper, lower] = [direction(0.0, around), direction(1.0, 1.0 - around)];
                Bounds::between(self.surface_point(upper), self.surface_point(lower))
            };
            SlantedSide {
                extent: diagonal(0.0).union(diagonal(1.0)),
                normal: direction(0.5, 0.5),
                points: vec![self.surface_point(direction(0.5, 0.5))],
            }
        };
        let patches = (0..BANDS).flat_map(|band| (0..2 * BANDS).map(move |sector| (band, sector)));
        patches.map(patch).collect()
    }

    fn remap(&mut self, axis: Axis, map: &mut dyn FnMut(f64) -> f64) {
        self.centre[axis] = map(self.centre[axis]);
    }

    fn curvature(&self, axis: Axis) -> Curvature {
        Curvature::Across {
            centre: self.centre[axis],
            radius: self.radius,
        }
    }

    fn longest_current_path(&self) -> f64 {
        PI * self.radius
    }

    fn silhouette(&self, right: Axis, up: Axis) -> Silhouette {
        let vertex = |index: u32| {
            let (sine, cosine) = (TAU * f64::from(index) / f64::from(OUTLINE_SIDES)).sin_cos();
            (
                self.centre[right] + self.radius * cosine,
                self.centre[up] + self.radius * sine,
            )
        };
        Silhouette::Outline((0..OUTLINE_SIDES).map(vertex).collect())
    }

    fn lengths_mut(&mut self) -> Vec<&mut f64> {
        self.centre.iter_mut().chain([&mut self.radius]).collect()
    }

    fn canonical_form(&self) -> Value {
        let Self { centre, radius } = self;
        json!({ "Sphere": { "centre": centre, "radius": radius } })
    }
}
