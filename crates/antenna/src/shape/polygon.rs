//! A polygon, flat or extruded along an axis.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::outline::sides_of;
use super::{Curvature, Edge, Geometry, Outline, Silhouette, SlantedSide};
use crate::geometry::{Axis, Bounds, Point, Side, TOLERANCE, shifted, to_nanometre};

/// An outline extruded along `normal` from `elevation` to `elevation + length`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Polygon {
    pub normal: Axis,
    /// The vertices, in the axes [`Axis::across`] the normal.
    pub points: Outline,
    pub elevation: f64,
    /// The extrusion length, which is never negative. Zero gives a sheet.
    pub length: f64,
}

impl Polygon {
    /// The vertices in space, at the polygon's elevation: first the outer ones, then each hole's.
    pub(crate) fn rings(&self) -> impl Iterator<Item = Vec<Point>> {
        let ring = |ring: &[[f64; 2]]| ring.iter().map(|&point| self.in_space(point)).collect();
        self.points.rings().map(ring)
    }

    fn in_space(&self, [u, v]: [f64; 2]) -> Point {
        let [first, second] = self.normal.across();
        let mut vertex = [self.elevation; 3];
        vertex[first] = u;
        vertex[second] = v;
        vertex
    }

    /// The start and the end of each side, those of the holes included.
    fn sides(&self) -> impl Iterator<Item = (Point, Point)> {
        let sides = self.points.rings().flat_map(sides_of);
        sides.map(|[start, end]| (self.in_space(start), self.in_space(end)))
    }
}

impl Geometry for Polygon {
    fn bounds(&self) -> Bounds {
        let [first, second] = self.normal.across();
        let mut bounds = Bounds {
            min: [to_nanometre(self.elevation); 3],
            max: [to_nanometre(self.elevation + self.length); 3],
        };
        let [low, high] = self.points.extent();
        [bounds.min[first], bounds.min[second]] = low;
        [bounds.max[first], bounds.max[second]] = high;
        bounds
    }

    fn as_box(&self) -> Option<Bounds> {
        None
    }

    fn contains(&self, point: Point) -> bool {
        let height = self.elevation - TOLERANCE..=self.elevation + self.length + TOLERANCE;
        height.contains(&point[self.normal])
            && (self.points).surrounds(self.normal.across().map(|axis| point[axis]))
    }

    fn corners(&self, axis: Axis) -> Vec<f64> {
        if axis == self.normal {
            return Vec::new();
        }
        let vertices = self.points.rings().flatten();
        vertices.map(|&point| self.in_space(point)[axis]).collect()
    }

    fn edges(&self, axis: Axis) -> Vec<Edge> {
        let bounds = self.bounds();
        if axis == self.normal {
            return Edge::ends_of(bounds, axis);
        }
        let other = self.normal.normal_with(axis);
        let cross_product =
            |(start, end): (Point, Point)| start[axis] * end[other] - end[axis] * start[other];
        let twice_signed_area: f64 = self.sides().map(cross_product).sum();
        let edge = |(start, end): (Point, Point)| {
            let mut extent = bounds.flattened(axis, start[axis]);
            extent.min[other] = start[other].min(end[other]);
            extent.max[other] = start[other].max(end[other]);
            // An anticlockwise outline has its inside on the left.
            let is_high = ((end[other] - start[other]) * twice_signed_area).is_sign_positive();
            Edge {
                position: start[axis],
                side: if is_high { Side::High } else { Side::Low },
                extent,
            }
        };
        self.sides()
            .filter(|(start, end)| start[axis] == end[axis] && start[other] != end[other])
            .map(edge)
            .collect()
    }

    fn slanted_sides(&self) -> Vec<SlantedSide> {
        let [u, v] = self.normal.across();
        let slanted = |(start, end): (Point, Point)| {
            let length = (end[u] - start[u]).hypot(end[v] - start[v]);
            let mut normal = [0.0; 3];
            normal[u] = (end[v] - start[v]) / length;
            normal[v] = (start[u] - end[u]) / length;
            let point_at = |fraction: f64| {
                Axis::ALL.map(|axis| start[axis] + fraction * (end[axis] - start[axis]))
            };
            SlantedSide {
                extent: Bounds::between(start, shifted(end, self.normal, self.length)),
                normal,
                points: [0.25, 0.5, 0.75].map(point_at).to_vec(),
            }
        };
        self.sides()
            .filter(|(start, end)| start[u] != end[u] && start[v] != end[v])
            .map(slanted)
            .collect()
    }

    fn remap(&mut self, axis: Axis, map: &mut dyn FnMut(f64) -> f64) {
        if axis == self.normal {
            let top = map(to_nanometre(self.elevation + self.length));
            self.elevation = map(self.elevation);
            self.length = to_nanometre(top - self.elevation);
            return;
        }
        let is_first = axis == self.normal.across()[0];
        for [u, v] in self.points.points_mut() {
            let coordinate = if is_first { u } else { v };
            *coordinate = map(*coordinate);
        }
    }

    fn curvature(&self, _: Axis) -> Curvature {
        Curvature::None
    }

    /// Half the longest perimeter, which for a meander or a slot is its length through all turns,
    /// plus the extrusion.
    fn longest_current_path(&self) -> f64 {
        let side_length = |[[u0, v0], [u1, v1]]: [[f64; 2]; 2]| (u0 - u1).hypot(v0 - v1);
        let perimeter = |ring| sides_of(ring).map(side_length).sum();
        self.points.rings().map(perimeter).fold(0.0, f64::max) / 2.0 + self.length
    }

    fn silhouette(&self, right: Axis, up: Axis) -> Silhouette {
        if right.normal_with(up) == self.normal {
            let project = |ring: Vec<Point>| ring.iter().map(|it| (it[right], it[up])).collect();
            let mut rings = self.rings().map(project);
            Silhouette::WithHoles {
                outline: rings.next().unwrap_or_default(),
                holes: rings.collect(),
            }
        } else {
            self.bounds().silhouette(right, up)
        }
    }

    fn lengths_mut(&mut self) -> Vec<&mut f64> {
        let outline = self.points.points_mut().flatten();
        outline
            .chain([&mut self.elevation, &mut self.length])
            .collect()
    }

    fn canonical_form(&self) -> Value {
        let Self {
            normal,
            points,
            elevation,
            length,
        } = self;
        json!({ "Polygon": { "normal": normal, "points": points, "elevation": elevation, "length": length } })
    }
}
