//! A solid circular cylinder.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Curvature, Edge, Geometry, Polygon, Silhouette, SlantedSide};
use crate::geometry::{Axis, Bounds, Point, SegmentOffset, shifted, to_nanometre};

/// The number of straight segments with which half an end cap is drawn.
const STEPS_PER_HALF_TURN: u32 = 24;
/// The number of arcs into which the round side is divided. A multiple of four keeps each arc
/// within one quadrant, so that its ends bound it.
const ARCS: u32 = 32;
const SECTION_SIDES: u32 = 72;

/// A cylinder whose axis runs from `start` to `stop`, in any direction. `radius` is positive.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cylinder {
    pub start: Point,
    pub stop: Point,
    pub radius: f64,
}

impl Cylinder {
    /// The axis along which the cylinder runs, unless it is slanted.
    pub fn axis(&self) -> Option<Axis> {
        let mut advancing =
            (Axis::ALL.into_iter()).filter(|&axis| self.start[axis] != self.stop[axis]);
        advancing.next().filter(|_| advancing.next().is_none())
    }

    /// The section at right angles to `axis`, as a polygon of the same area.
    pub(crate) fn section(&self, axis: Axis, elevation: f64) -> Polygon {
        let step = TAU / f64::from(SECTION_SIDES);
        let radius = self.radius * (step / step.sin()).sqrt();
        let vertex = |index: u32| {
            let point = towards(self.start, axis, step * f64::from(index), radius);
            axis.across().map(|across| point[across])
        };
        Polygon {
            normal: axis,
            points: Vec::from_iter((0..SECTION_SIDES).map(vertex)).into(),
            elevation,
            length: 0.0,
        }
    }

    fn start_to_stop(&self) -> Point {
        Axis::ALL.map(|axis| self.stop[axis] - self.start[axis])
    }

    fn length_squared(&self) -> f64 {
        self.start_to_stop().iter().map(|part| part * part).sum()
    }
}

/// The point at `distance` from `centre`, in the direction of `angle` about `axis`.
fn towards(centre: Point, axis: Axis, angle: f64, distance: f64) -> Point {
    let [u, v] = axis.across();
    let along_u = shifted(centre, u, distance * angle.cos());
    shifted(along_u, v, distance * angle.sin())
}

impl Geometry for Cylinder {
    fn bounds(&self) -> Bounds {
        let along = self.start_to_stop();
        let length_squared = self.length_squared();
        let mut bounds = Bounds::between(self.start, self.stop);
        for axis in Axis::ALL {
            // An end cap reaches r·sin(angle between the cylinder and this axis).
            let sine = (1.0 - along[axis] * along[axis] / length_squared)
                .max(0.0)
                .sqrt();
            bounds.min[axis] = to_nanometre(bounds.min[axis] - self.radius * sine);
            bounds.max[axis] = to_nanometre(bounds.max[axis] + self.radius * sine);
        }
        bounds
    }

    fn as_box(&self) -> Option<Bounds> {
        None
    }

    fn contains(&self, point: Point) -> bool {
        SegmentOffset::of(point, self.start, self.stop).is_within(self.radius)
    }

    fn corners(&self, axis: Axis) -> Vec<f64> {
        vec![self.start[axis], self.stop[axis]]
    }

    /// Across the cylinder, its tangent planes count as faces.
    fn edges(&self, axis: Axis) -> Vec<Edge> {
        Edge::ends_of(self.bounds(), axis)
    }

    fn slanted_sides(&self) -> Vec<SlantedSide> {
        let Some(axis) = self.axis() else {
            return Vec::new();
        };
        let arc = |index: u32| {
            let angle = |fraction: f64| TAU * (f64::from(index) + fraction) / f64::from(ARCS);
            let middle = towards(self.bounds().centre(), axis, angle(0.5), self.radius);
            SlantedSide {
                extent: Bounds::between(
                    towards(self.start, axis, angle(0.0), self.radius),
                    towards(self.stop, axis, angle(1.0), self.radius),
                ),
                normal: towards([0.0; 3], axis, angle(0.5), 1.0),
                points: vec![middle],
            }
        };
        (0..ARCS).map(arc).collect()
    }

    fn remap(&mut self, axis: Axis, map: &mut dyn FnMut(f64) -> f64) {
        self.start[axis] = map(self.start[axis]);
        self.stop[axis] = map(self.stop[axis]);
    }

    fn curvature(&self, axis: Axis) -> Curvature {
        let radius = self.radius;
        match self.axis() {
            None => Curvature::Slanted { radius },
            Some(own_axis) if own_axis == axis => Curvature::Along { radius },
            Some(_) => Curvature::Across {
                centre: self.start[axis],
                radius,
            },
        }
    }

    fn longest_current_path(&self) -> f64 {
        self.bounds().longest_side()
    }

    /// Each end is seen as an ellipse, of which the outer half belongs to the outline.
    fn silhouette(&self, right: Axis, up: Axis) -> Silhouette {
        let along = self.start_to_stop();
        let depth = along[right.normal_with(up)].abs();
        let foreshortened_radius = self.radius * depth / self.length_squared().sqrt();
        let (sine, cosine) = along[up].atan2(along[right]).sin_cos();
        let half_ellipse = |end: Point, first_angle: f64| {
            (0..=STEPS_PER_HALF_TURN).map(move |step| {
                let angle = first_angle + PI * f64::from(step) / f64::from(STEPS_PER_HALF_TURN);
                let forward = foreshortened_radius * angle.cos();
                let aside = self.radius * angle.sin();
                (
                    end[right] + forward * cosine - aside * sine,
                    end[up] + forward * sine + aside * cosine,
                )
            })
        };
        let outline =
            half_ellipse(self.stop, -FRAC_PI_2).chain(half_ellipse(self.start, FRAC_PI_2));
        Silhouette::Outline(outline.collect())
    }

    fn lengths_mut(&mut self) -> Vec<&mut f64> {
        let ends = self.start.iter_mut().chain(&mut self.stop);
        ends.chain([&mut self.radius]).collect()
    }

    fn canonical_form(&self) -> Value {
        let Self {
            start,
            stop,
            radius,
        } = self;
        json!({ "Cylinder": { "start": start, "stop": stop, "radius": radius } })
    }
}
