//! What the geometry asks of a mesh along one axis: edges of sheets, and slanted outlines.

use crate::scene::{Axis, Bounds, Material, Primitive, Scene, Shape};

/// A straight rim of a conductor that is square to the axis.
#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub(super) position: f64,
    /// 1 if the metal lies below `position`, and −1 if above.
    pub(super) outward: f64,
    /// The rim itself, flat along the axis.
    pub(super) rim: Bounds,
}

impl Edge {
    /// The thirds rule: with a line a third of a cell inside the metal and the next two thirds
    /// outside, the grid's singular field is centred on the true edge.
    pub(super) fn thirds(&self, cell: f64) -> [f64; 2] {
        [-1.0, 2.0].map(|thirds| self.position + self.outward * thirds * cell / 3.0)
    }
}

/// The rims of a box, or the sides of a polygon, that are square to `axis`.
pub(super) fn edges(shape: &Shape, axis: Axis) -> Vec<Edge> {
    let bounds = shape.bounds();
    let i = axis.index();
    let edge = |position, outward, mut rim: Bounds| {
        (rim.min[i], rim.max[i]) = (position, position);
        Edge {
            position,
            outward,
            rim,
        }
    };
    let Some(sides) = sides(shape, axis) else {
        return vec![
            edge(bounds.min[i], -1.0, bounds),
            edge(bounds.max[i], 1.0, bounds),
        ];
    };
    let twice_area: f64 = sides.iter().map(|[a, b]| a[0] * b[1] - b[0] * a[1]).sum();
    let other = match shape {
        Shape::Polygon { normal, .. } => 3 - i - normal.index(),
        _ => i,
    };
    sides
        .iter()
        .filter(|[a, b]| a[0] == b[0] && a[1] != b[1])
        .map(|[a, b]| {
            let mut rim = bounds;
            (rim.min[other], rim.max[other]) = (a[1].min(b[1]), a[1].max(b[1]));
            // An anticlockwise outline has its inside on the left.
            edge(a[0], ((b[1] - a[1]) * twice_area).signum(), rim)
        })
        .collect()
}

/// The stretches of `axis` over which a polygon's outline is a staircase on any grid.
pub(super) fn slanted_spans(shape: &Shape, axis: Axis) -> Vec<[f64; 2]> {
    let sides = sides(shape, axis).unwrap_or_default();
    sides
        .iter()
        .filter(|[a, b]| a[0] != b[0] && a[1] != b[1])
        .map(|[a, b]| [a[0].min(b[0]), a[0].max(b[0])])
        .collect()
}

/// A polygon's sides, with the coordinate along `axis` first. `None` if it has no outline there.
fn sides(shape: &Shape, axis: Axis) -> Option<Vec<[[f64; 2]; 2]>> {
    let Shape::Polygon { normal, points, .. } = shape else {
        return None;
    };
    let first = normal.across().iter().position(|&it| it == axis)?;
    let turned = points.iter().map(|point| [point[first], point[1 - first]]);
    let sides = turned.clone().zip(turned.cycle().skip(1));
    Some(sides.map(|(a, b)| [a, b]).collect())
}

/// How a cylinder lies with respect to one axis.
pub(super) enum Lie {
    Along,
    /// Parallel to another axis.
    Across {
        centre: f64,
        radius: f64,
    },
    Slanted {
        radius: f64,
    },
}

/// `None` unless the shape is a cylinder.
pub(super) fn lie(shape: &Shape, axis: Axis) -> Option<Lie> {
    let &Shape::Cylinder {
        start,
        stop,
        radius,
    } = shape
    else {
        return None;
    };
    let centre = start[axis.index()];
    Some(match (0..3).filter(|&i| start[i] != stop[i]).count() {
        1 if centre == stop[axis.index()] => Lie::Across { centre, radius },
        1 => Lie::Along,
        _ => Lie::Slanted { radius },
    })
}

/// Whether this is a conductor of zero radius.
pub(crate) fn is_bare_wire(primitive: &Primitive) -> bool {
    let size = primitive.shape.bounds().size();
    primitive.material.conducts() && size.iter().filter(|&&side| side == 0.0).count() == 2
}

/// √εr, and 1 for a conductor.
pub(super) fn refractive_index(material: Material) -> f64 {
    match material {
        Material::Dielectric { eps_r, .. } => eps_r.max(1.0).sqrt(),
        _ => 1.0,
    }
}

/// The refractive index of the densest dielectric, or 1.
pub(crate) fn largest_index(scene: &Scene) -> f64 {
    let indices = scene
        .primitives
        .iter()
        .map(|it| refractive_index(it.material));
    indices.fold(1.0, f64::max)
}
