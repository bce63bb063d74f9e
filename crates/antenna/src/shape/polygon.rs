//! A polygon, flat or extruded along an axis.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Curvature, Edge, Geometry, Silhouette, SlantedSide};
use crate::geometry::{Axis, Bounds, Point, SegmentOffset, Side, TOLERANCE, shifted, to_nanometre};

/// An outline extruded along `normal` from `elevation` to `elevation + length`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Polygon {
    pub normal: Axis,
    /// The vertices, in the axes [`Axis::across`] the normal.
    pub points: Vec<[f64; 2]>,
    pub elevation: f64,
    /// The extrusion length, which is never negative. Zero gives a sheet.
    pub length: f64,
}

impl Polygon {
    /// The vertices in space, at the polygon's elevation.
    fn vertices(&self) -> impl Iterator<Item = Point> + Clone {
        let [first, second] = self.normal.across();
        self.points.iter().map(move |&[u, v]| {
            let mut vertex = [self.elevation; 3];
            vertex[first] = u;
            vertex[second] = v;
            vertex
        })
    }

    /// The start and the end of each side.
    fn sides(&self) -> impl Iterator<Item = (Point, Point)> {
        self.vertices().zip(self.vertices().cycle().skip(1))
    }

    /// True if `point` projects into the outline or onto it, by CSXCAD's non-zero winding rule.
    fn surrounds(&self, point: Point) -> bool {
        let in_plane @ [u, v] = self.normal.across().map(|axis| point[axis]);
        let mut winding = 0;
        let Some(mut start) = self.points.last() else {
            return false;
        };
        for end in &self.points {
            let ([start_u, start_v], [end_u, end_v]) = (*start, *end);
            start = end;
            // Most sides lie wholly above or below the point.
            let (low, high) = (v - TOLERANCE, v + TOLERANCE);
            if (start_v < low && end_v < low) || (start_v > high && end_v > high) {
                continue;
            }
            if SegmentOffset::of(in_plane, [start_u, start_v], *end).is_within(0.0) {
                return true;
            }
            // This cross product is positive if the point lies to the left of the side.
            let cross = (end_u - start_u) * (v - start_v) - (end_v - start_v) * (u - start_u);
            let (starts_below, ends_below) = (start_v <= v, end_v <= v);
            if starts_below && !ends_below && cross > 0.0 {
                winding += 1;
            } else if ends_below && !starts_below && cross < 0.0 {
                winding -= 1;
            }
        }
        winding != 0
    }
}

impl Geometry for Polygon {
    fn bounds(&self) -> Bounds {
        let mut bounds = Bounds {
            min: [f64::INFINITY; 3],
            max: [f64::NEG_INFINITY; 3],
        };
        for vertex in self.vertices() {
            bounds = bounds.union(Bounds {
                min: vertex,
                max: vertex,
            });
        }
        bounds.min[self.normal] = to_nanometre(self.elevation);
        bounds.max[self.normal] = to_nanometre(self.elevation + self.length);
        bounds
    }

    fn as_box(&self) -> Option<Bounds> {
        None
    }

    fn contains(&self, point: Point) -> bool {
        let height = self.elevation - TOLERANCE..=self.elevation + self.length + TOLERANCE;
        height.contains(&point[self.normal]) && self.surrounds(point)
    }

    fn corners(&self, axis: Axis) -> Vec<f64> {
        if axis == self.normal {
            return Vec::new();
        }
        self.vertices().map(|vertex| vertex[axis]).collect()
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
        for [u, v] in &mut self.points {
            let coordinate = if is_first { u } else { v };
            *coordinate = map(*coordinate);
        }
    }

    fn curvature(&self, _: Axis) -> Curvature {
        Curvature::None
    }

    /// Half the perimeter, which for a meander is its length through all turns, plus the extrusion.
    fn longest_current_path(&self) -> f64 {
        let [u, v] = self.normal.across();
        let side_length =
            |(start, end): (Point, Point)| (start[u] - end[u]).hypot(start[v] - end[v]);
        self.sides().map(side_length).sum::<f64>() / 2.0 + self.length
    }

    fn silhouette(&self, right: Axis, up: Axis) -> Silhouette {
        if right.normal_with(up) == self.normal {
            Silhouette::Outline(
                self.vertices()
                    .map(|vertex| (vertex[right], vertex[up]))
                    .collect(),
            )
        } else {
            self.bounds().silhouette(right, up)
        }
    }

    fn lengths_mut(&mut self) -> Vec<&mut f64> {
        let outline = self.points.iter_mut().flatten();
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
