//! Which material fills a point, by the engine's rule of priorities.

use crate::scene::{Bounds, Point, Primitive, Shape};

/// Coordinates closer than this, in millimetres, are the same.
pub(super) const TOLERANCE: f64 = 1e-6;

/// The primitives that reach into one region.
pub(super) struct Solids<'a>(Vec<(&'a Primitive, Bounds)>);

impl<'a> Solids<'a> {
    pub(super) fn near(
        primitives: impl IntoIterator<Item = &'a Primitive>,
        region: Bounds,
    ) -> Self {
        let overlaps = |bounds: &Bounds| {
            (0..3).all(|i| {
                bounds.min[i] <= region.max[i] + TOLERANCE
                    && bounds.max[i] >= region.min[i] - TOLERANCE
            })
        };
        let all = primitives.into_iter().map(|it| (it, it.shape.bounds()));
        Self(all.filter(|(_, bounds)| overlaps(bounds)).collect())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &(&'a Primitive, Bounds)> {
        self.0.iter()
    }

    /// The primitive of highest priority at `point`. A conductor wins a tie.
    pub(super) fn at(&self, point: Point) -> Option<&'a Primitive> {
        self.iter()
            .filter(|(it, bounds)| is_within(bounds, point) && contains(&it.shape, point))
            .map(|(primitive, _)| *primitive)
            .max_by_key(|it| (it.priority, it.material.conducts()))
    }

    pub(super) fn conductor_at(&self, point: Point) -> Option<&'a Primitive> {
        self.at(point).filter(|it| it.material.conducts())
    }
}

pub(super) fn is_within(bounds: &Bounds, point: Point) -> bool {
    (0..3).all(|i| (bounds.min[i] - TOLERANCE..=bounds.max[i] + TOLERANCE).contains(&point[i]))
}

/// Whether `point` is inside the shape or on its surface.
pub(super) fn contains(shape: &Shape, point: Point) -> bool {
    match shape {
        Shape::Box(bounds) => is_within(bounds, point),
        Shape::Cylinder {
            start,
            stop,
            radius,
        } => {
            let (along, across, length) = project(point, *start, *stop);
            (-TOLERANCE..=length + TOLERANCE).contains(&along) && across <= radius + TOLERANCE
        }
        Shape::Polygon {
            normal,
            points,
            elevation,
            length,
        } => {
            (elevation - TOLERANCE..=elevation + length + TOLERANCE)
                .contains(&point[normal.index()])
                && encloses(points, normal.across().map(|axis| point[axis.index()]))
        }
    }
}

/// The distances of `point` along and from the line through two ends, and that between the ends.
fn project<const N: usize>(point: [f64; N], start: [f64; N], stop: [f64; N]) -> (f64, f64, f64) {
    let length = (0..N)
        .map(|i| (stop[i] - start[i]).powi(2))
        .sum::<f64>()
        .sqrt();
    let unit: [f64; N] = std::array::from_fn(|i| (stop[i] - start[i]) / length);
    let along: f64 = (0..N).map(|i| (point[i] - start[i]) * unit[i]).sum();
    let across: f64 = (0..N)
        .map(|i| (point[i] - start[i] - along * unit[i]).powi(2))
        .sum();
    (along, across.sqrt(), length)
}

/// The non-zero winding rule, as in CSXCAD, with the outline counted as inside.
fn encloses(outline: &[[f64; 2]], point: [f64; 2]) -> bool {
    let mut winding = 0;
    for (&a, &b) in outline.iter().zip(outline.iter().cycle().skip(1)) {
        let (along, across, length) = project(point, a, b);
        if across <= TOLERANCE && (-TOLERANCE..=length + TOLERANCE).contains(&along) {
            return true;
        }
        let side = (b[0] - a[0]) * (point[1] - a[1]) - (b[1] - a[1]) * (point[0] - a[0]);
        match (a[1] <= point[1], b[1] <= point[1]) {
            (true, false) if side > 0.0 => winding += 1,
            (false, true) if side < 0.0 => winding -= 1,
            _ => {}
        }
    }
    winding != 0
}
