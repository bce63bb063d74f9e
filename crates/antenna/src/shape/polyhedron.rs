//! A solid within a closed surface of triangles.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, ensure};
use nalgebra::Vector3;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use simgate_space::BoxIndex;

use super::outline::cross;
use super::{Curvature, Edge, Geometry, Silhouette, SlantedSide};
use crate::geometry::{Axis, Bounds, Point, Side, TOLERANCE, describe, shifted};

pub const MAX_TRIANGLES: usize = 20_000;
/// Points within a triangle, as shares of its corners.
const SAMPLE_SHARES: [[f64; 3]; 3] = [[0.5, 0.3, 0.2], [1.0 / 3.0; 3], [0.2, 0.3, 0.5]];

/// What lies behind an odd number of the triangles, so an inner surface bounds a hollow.
#[derive(Clone, Serialize, Deserialize)]
pub struct Polyhedron {
    vertices: Vec<Point>,
    /// The corners of each triangle, by their positions in `vertices`.
    triangles: Vec<[usize; 3]>,
    #[serde(skip)]
    index: OnceLock<Arc<FacetIndex>>,
}

struct FacetIndex {
    bounds: Bounds,
    facets: BoxIndex<Facet>,
}

#[derive(Clone, Copy)]
struct Facet([Point; 3]);

impl Polyhedron {
    /// Refuses a surface that is not closed, since the engine would fill nothing with it.
    pub fn new(vertices: Vec<Point>, triangles: Vec<[usize; 3]>) -> Result<Self> {
        ensure!(
            (4..=MAX_TRIANGLES).contains(&triangles.len()),
            "a polyhedron needs 4 to {MAX_TRIANGLES} triangles: {}",
            triangles.len()
        );
        ensure!(
            triangles
                .iter()
                .flatten()
                .all(|&corner| corner < vertices.len()),
            "a triangle names a vertex that does not exist; they count from 0"
        );
        let sides = || {
            triangles
                .iter()
                .flat_map(|&[a, b, c]| [(a, b), (b, c), (c, a)])
        };
        let mut seen = HashSet::new();
        let faulty = (sides().find(|&side| side.0 == side.1 || !seen.insert(side)))
            .or_else(|| sides().find(|&(start, end)| !seen.contains(&(end, start))));
        if let Some((corner, _)) = faulty {
            anyhow::bail!(
                "its surface is not closed at {}; each side must belong to two triangles that face \
                 the same way",
                describe(vertices[corner])
            );
        }
        Ok(Self {
            vertices,
            triangles,
            index: OnceLock::new(),
        })
    }

    pub fn vertices(&self) -> &[Point] {
        &self.vertices
    }

    pub fn triangles(&self) -> &[[usize; 3]] {
        &self.triangles
    }

    /// A vertex of no triangle that the engine needs. Its test for the inside follows a line to one
    /// to two times the highest corner, which lies outside only if a coordinate there is positive.
    pub fn outer_vertex(&self) -> Option<Point> {
        (self.bounds().max.iter().all(|&high| high <= 0.0)).then_some([1.0; 3])
    }

    fn facets(&self) -> impl Iterator<Item = Facet> {
        let facet = |&[a, b, c]: &[usize; 3]| {
            let corner = |number: usize| self.vertices.get(number).copied();
            Some(Facet([corner(a)?, corner(b)?, corner(c)?]))
        };
        self.triangles.iter().filter_map(facet)
    }

    fn index(&self) -> &FacetIndex {
        self.index.get_or_init(|| {
            let bounds = self.facets().map(Facet::bounds).reduce(Bounds::union);
            let entry = |facet: Facet| (facet.bounds().grown(TOLERANCE), facet);
            Arc::new(FacetIndex {
                bounds: bounds.unwrap_or(Bounds::at([0.0; 3])),
                facets: self.facets().map(entry).collect(),
            })
        })
    }

    fn vertices_mut(&mut self) -> &mut [Point] {
        self.index.take();
        &mut self.vertices
    }
}

impl Facet {
    fn bounds(self) -> Bounds {
        let [a, b, c] = self.0;
        Bounds::between(a, b).union(Bounds::at(c))
    }

    fn sides(self) -> [[Point; 2]; 3] {
        let [a, b, c] = self.0;
        [[a, b], [b, c], [c, a]]
    }

    /// The unit normal by the right-hand rule, unless the triangle has no area.
    fn normal(self) -> Option<Point> {
        let [a, b, c] = self.0.map(Vector3::from);
        (b - a).cross(&(c - a)).try_normalize(0.0).map(Point::from)
    }

    fn touches(self, point: Point) -> bool {
        let Some(normal) = self.normal().map(Vector3::from) else {
            return false;
        };
        let point = Vector3::from(point);
        let is_within = |side: [Point; 2]| {
            let [start, end] = side.map(Vector3::from);
            (end - start).cross(&(point - start)).dot(&normal) >= -TOLERANCE * (end - start).norm()
        };
        (point - Vector3::from(self.0[0])).dot(&normal).abs() <= TOLERANCE
            && self.sides().into_iter().all(is_within)
    }

    /// True if a line from `point` up along z passes through the triangle. A side is judged in the
    /// same way for both its triangles, so a line through it passes exactly one of them.
    fn is_above(self, point @ [x, y, _]: Point) -> bool {
        let is_passed = |side: &[Point; 2]| {
            let [start, end] = side.map(|[x, y, _]| [x, y]);
            let rising = if start[1] < end[1] {
                [start, end]
            } else {
                [end, start]
            };
            (start[1] <= y) != (end[1] <= y) && cross(rising, [x, y]) > 0.0
        };
        let is_in_front = |normal: Point| {
            let ahead =
                (Vector3::from(self.0[0]) - Vector3::from(point)).dot(&Vector3::from(normal));
            ahead * normal[Axis::Z] > 0.0
        };
        self.sides().into_iter().filter(is_passed).count() == 1
            && self.normal().is_some_and(is_in_front)
    }
}

impl Geometry for Polyhedron {
    fn bounds(&self) -> Bounds {
        self.index().bounds
    }

    fn as_box(&self) -> Option<Bounds> {
        None
    }

    fn contains(&self, point: Point) -> bool {
        let FacetIndex { bounds, facets } = self.index();
        if !bounds.contains_point(point) {
            return false;
        }
        let line = Bounds::between(point, shifted(point, Axis::Z, bounds.size()[Axis::Z]));
        let mut is_inside = false;
        for facet in facets.intersecting(&line) {
            if facet.bounds().contains_point(point) && facet.touches(point) {
                return true;
            }
            is_inside ^= facet.is_above(point);
        }
        is_inside
    }

    fn corners(&self, axis: Axis) -> Vec<f64> {
        let mut corners: Vec<_> = self
            .facets()
            .flat_map(|it| it.0)
            .map(|it| it[axis])
            .collect();
        corners.sort_by(f64::total_cmp);
        corners.dedup();
        corners
    }

    /// The triangles of one plane that face the same way count as one face.
    fn edges(&self, axis: Axis) -> Vec<Edge> {
        let mut faces: BTreeMap<(u64, bool), Edge> = BTreeMap::new();
        for facet in self
            .facets()
            .filter(|it| it.bounds().sheet_normal() == Some(axis))
        {
            let extent = facet.bounds();
            let position = extent.min[axis];
            let centre = Point::from(facet.0.map(Vector3::from).iter().sum::<Vector3<f64>>() / 3.0);
            let is_high = self.contains(shifted(centre, axis, -10.0 * TOLERANCE));
            let side = if is_high { Side::High } else { Side::Low };
            (faces.entry((position.to_bits(), is_high)))
                .and_modify(|face| face.extent = face.extent.union(extent))
                .or_insert(Edge {
                    position,
                    side,
                    extent,
                });
        }
        faces.into_values().collect()
    }

    fn slanted_sides(&self) -> Vec<SlantedSide> {
        let side = |facet: Facet| {
            let point_at = |shares: [f64; 3]| {
                Axis::ALL.map(|axis| {
                    (facet.0.iter().zip(shares))
                        .map(|(it, share)| it[axis] * share)
                        .sum()
                })
            };
            Some(SlantedSide {
                extent: Some(facet.bounds()).filter(|extent| extent.flat_axis_count() == 0)?,
                normal: facet.normal()?,
                points: SAMPLE_SHARES.map(point_at).to_vec(),
            })
        };
        self.facets().filter_map(side).collect()
    }

    fn remap(&mut self, axis: Axis, map: &mut dyn FnMut(f64) -> f64) {
        for vertex in self.vertices_mut() {
            vertex[axis] = map(vertex[axis]);
        }
    }

    fn curvature(&self, _: Axis) -> Curvature {
        Curvature::None
    }

    /// The way along three sides of the bounds.
    fn longest_current_path(&self) -> f64 {
        self.bounds().size().iter().sum()
    }

    fn silhouette(&self, right: Axis, up: Axis) -> Silhouette {
        let depth = right.normal_with(up);
        let facing = (self.facets()).filter(|it| it.normal().is_some_and(|it| it[depth] > 0.0));
        let projected = facing.map(|facet| facet.0.map(|corner| (corner[right], corner[up])));
        Silhouette::Triangles(projected.collect())
    }

    fn lengths_mut(&mut self) -> Vec<&mut f64> {
        self.vertices_mut().iter_mut().flatten().collect()
    }

    fn canonical_form(&self) -> Value {
        json!({ "Polyhedron": { "vertices": self.vertices, "triangles": self.triangles } })
    }
}

impl PartialEq for Polyhedron {
    fn eq(&self, other: &Self) -> bool {
        self.vertices == other.vertices && self.triangles == other.triangles
    }
}

impl fmt::Debug for Polyhedron {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.canonical_form().fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The points with |x| + |y| + |z| ≤ `radius`, with vertices numbered from `first`.
    fn octahedron(radius: f64, first: usize) -> (Vec<Point>, Vec<[usize; 3]>) {
        let tips = Axis::ALL.map(|axis| [radius, -radius].map(|it| shifted([0.0; 3], axis, it)));
        let faces = [
            [0, 2, 4],
            [2, 1, 4],
            [1, 3, 4],
            [3, 0, 4],
            [2, 0, 5],
            [1, 2, 5],
            [3, 1, 5],
            [0, 3, 5],
        ];
        (
            tips.concat(),
            faces.map(|face| face.map(|it| it + first)).to_vec(),
        )
    }

    #[test]
    fn a_hollow_octahedron_holds_its_points_even_in_line_with_edges_and_corners() {
        let (outer, inner) = (octahedron(4.0, 0), octahedron(2.0, 6));
        let body =
            Polyhedron::new([outer.0, inner.0].concat(), [outer.1, inner.1].concat()).unwrap();
        for step in 0..19 * 19 * 19 {
            let point = [step / 361, step / 19 % 19, step % 19].map(|it| f64::from(it - 9) / 2.0);
            let distance: f64 = point.iter().map(|it| it.abs()).sum();
            assert_eq!(
                body.contains(point),
                (2.0..=4.0).contains(&distance),
                "{point:?}"
            );
        }
    }

    #[test]
    fn an_open_surface_is_refused() {
        let (vertices, mut triangles) = octahedron(1.0, 0);
        triangles.pop();
        let error = Polyhedron::new(vertices, triangles).unwrap_err();
        assert!(error.to_string().contains("not closed"), "{error}");
    }
}
