//! Where a straight line meets the surfaces of solids.

use nalgebra::Vector3;
use simgate_modes::{Span, Trace};

use super::geometry::{Geometry, Solid, Walls};
use super::polygon::Corner;
use super::{BACKGROUND, Bounds, Model, Point, transverse_axes};

/// The points `origin + t · direction`.
#[derive(Clone, Copy)]
pub(crate) struct Line {
    pub(crate) origin: Point,
    pub(crate) direction: Point,
}

/// Solids with their media, in the order in which they overwrite each other.
pub(crate) struct Solids<'a>(pub(crate) Vec<(&'a Geometry, usize)>);

impl Line {
    /// The line through `point` on which t is the coordinate along `axis`.
    pub(crate) fn along(axis: usize, mut point: Point) -> Self {
        let mut direction = [0.0; 3];
        (point[axis], direction[axis]) = (0.0, 1.0);
        Self {
            origin: point,
            direction,
        }
    }

    pub(crate) fn at(&self, t: f64) -> Point {
        [0, 1, 2].map(|axis| self.origin[axis] + t * self.direction[axis])
    }
}

impl Model {
    /// The solids whose boxes touch `region`. Media that differ only in name get one index.
    pub(crate) fn solids_in(&self, region: &Bounds) -> Solids<'_> {
        /// Comparing media takes time in the square of their number.
        const MAX_COMPARED_MEDIA: usize = 64;
        let mut solids = Vec::new();
        for structure in self.painting_order() {
            if structure.geometry.bounds.intersects(region) {
                let mut earlier = self
                    .media
                    .iter()
                    .take(structure.medium.min(MAX_COMPARED_MEDIA));
                let twin = earlier.position(|it| {
                    !it.medium_type.is_custom() && it.is_like(self.medium_of(structure))
                });
                let parts = structure.geometry.parts().into_iter();
                let near = parts.filter(|part| part.bounds.intersects(region));
                solids.extend(near.map(|part| (part, twin.unwrap_or(structure.medium))));
            }
        }
        Solids(solids)
    }
}

impl Solids<'_> {
    /// The worst-case cost of testing one point, in the steps of a `WorkLimit`.
    pub(crate) fn cost(&self) -> f64 {
        self.0.iter().map(|(solid, _)| solid.cost).sum()
    }

    pub(crate) fn medium_at(&self, point: Point) -> usize {
        let topmost = self.0.iter().rfind(|(solid, _)| solid.contains(point));
        topmost.map_or(BACKGROUND, |&(_, medium)| medium)
    }

    /// The media on a line, for t within `span`.
    pub(crate) fn trace(&self, line: &Line, span: Span) -> Trace {
        let reach = Bounds::around(span.map(|t| line.at(t)));
        let near = Solids(
            self.0
                .iter()
                .copied()
                .filter(|(it, _)| it.bounds.intersects(&reach))
                .collect(),
        );
        let mut crossings = Vec::new();
        for (solid, _) in &near.0 {
            solid.add_crossings(line, &mut crossings);
        }
        Trace::of(span, crossings, |t| near.medium_at(line.at(t)))
    }
}

impl Geometry {
    /// Adds every t at which the line may enter or leave the solid. Some may be spare or not finite.
    fn add_crossings(&self, line: &Line, crossings: &mut Vec<f64>) {
        let Line { origin, direction } = *line;
        let faces = |axis: usize| {
            [self.bounds.low[axis], self.bounds.high[axis]]
                .map(|at| (at - origin[axis]) / direction[axis])
        };
        match &self.solid {
            Solid::Box => crossings.extend((0..3).flat_map(faces)),
            Solid::Sphere { center, radius } => {
                let offsets = [0, 1, 2].map(|axis| [origin[axis] - center[axis], direction[axis]]);
                crossings.extend(at_distance(&offsets, [*radius, 0.0]));
            }
            Solid::Cylinder {
                center,
                radius,
                walls,
            } => {
                let offsets = transverse_axes(walls.axis)
                    .map(|axis| [origin[axis] - center[axis], direction[axis]]);
                let [offset, rate] = walls.offset_on(line);
                crossings.extend(at_distance(&offsets, [radius + offset, rate]));
                crossings.extend(faces(walls.axis));
            }
            Solid::Slab { polygon, walls } => {
                let [u, v] = transverse_axes(walls.axis);
                let [origin, direction] =
                    [origin, direction].map(|it| Corner { x: it[u], y: it[v] });
                crossings.extend(polygon.crossings(origin, direction, walls.offset_on(line)));
                crossings.extend(faces(walls.axis));
            }
            Solid::Mesh(triangles) => {
                crossings.extend(triangles.iter().filter_map(|it| through(it, line)))
            }
            Solid::Transformed { inverse, inner } => {
                let line = Line {
                    origin: inverse.transform_point(&origin.into()).into(),
                    direction: inverse.transform_vector(&direction.into()).into(),
                };
                inner.add_crossings(&line, crossings);
            }
            Solid::Clip(_, operands) => operands
                .iter()
                .for_each(|it| it.add_crossings(line, crossings)),
            Solid::Group(members) => members
                .iter()
                .for_each(|it| it.add_crossings(line, crossings)),
        }
    }
}

impl Walls {
    /// The walls' offset at t = 0, and its change with t.
    fn offset_on(&self, line: &Line) -> [f64; 2] {
        [
            self.offset(line.origin[self.axis]),
            -self.slope * line.direction[self.axis],
        ]
    }
}

/// The two t at which a vector is as long as `radius`. Each is given as its value and its rate.
fn at_distance(components: &[[f64; 2]], radius: [f64; 2]) -> [f64; 2] {
    let product = |i: usize, j: usize| {
        components.iter().map(|it| it[i] * it[j]).sum::<f64>() - radius[i] * radius[j]
    };
    let (constant, half_linear, quadratic) = (product(0, 0), product(0, 1), product(1, 1));
    let root = (half_linear * half_linear - quadratic * constant).sqrt();
    // This form loses no digits, and holds also where the equation is linear.
    let larger = -(half_linear + root.copysign(half_linear));
    [larger / quadratic, constant / larger]
}

/// The t at which the line passes through a triangle or its rim.
fn through(corners: &[Point; 3], line: &Line) -> Option<f64> {
    const RIM: f64 = 1e-6;
    let [first, second, third] = corners.map(Vector3::from);
    let (side, other, direction) = (second - first, third - first, Vector3::from(line.direction));
    let start = Vector3::from(line.origin) - first;
    let volume = direction.cross(&other).dot(&side);
    let u = direction.cross(&other).dot(&start) / volume;
    let v = start.cross(&side).dot(&direction) / volume;
    (u >= -RIM && v >= -RIM && u + v <= 1.0 + RIM).then(|| start.cross(&side).dot(&other) / volume)
}
