//! The design seen along each axis, on its mesh.

use std::f64::consts::TAU;

use simgate_report::{Color, Drawing, Panels, Shape as Outline};

use crate::mesh::Mesh;
use crate::scene::{Axis, Bounds, Point, Primitive, Scene, Shape};

/// The air that is shown around the structure, as a part of its largest side.
const SURROUNDINGS: f64 = 0.15;
const METAL_COLORS: [Color; 4] = [Color::Orange, Color::Blue, Color::Purple, Color::Black];
const DIELECTRIC_COLORS: [Color; 3] = [Color::Green, Color::Sky, Color::Yellow];
/// With more primitives than this, the legend names only their kinds.
const MAX_NAMED: usize = 8;

pub(super) fn views(name: &str, scene: &Scene, mesh: &Mesh, whole_domain: bool) -> Panels {
    let [min, max] = mesh.info().sim_box_mm;
    let mut window = Bounds { min, max };
    if let Some(structure) = scene.bounds().filter(|_| !whole_domain) {
        let air = SURROUNDINGS * structure.size().into_iter().fold(0.0, f64::max);
        window = Bounds {
            min: structure.min.map(|it| it - air),
            max: structure.max.map(|it| it + air),
        };
    }
    let sides = [
        ("from above", Axis::X, Axis::Y),
        ("from the front", Axis::X, Axis::Z),
        ("from the side", Axis::Y, Axis::Z),
    ];
    sides
        .into_iter()
        .fold(Panels::new(), |panels, (side, right, up)| {
            let label = |axis: Axis| format!("{} (mm)", axis.name());
            let (u, v) = (right.index(), up.index());
            let drawing = Drawing::new(&format!("{name} {side}"), &label(right), &label(up))
                .mesh(&mesh.lines[u], &mesh.lines[v])
                .x_range(window.min[u], window.max[u])
                .y_range(window.min[v], window.max[v]);
            panels.panel(
                outlines(scene, u, v)
                    .into_iter()
                    .fold(drawing, Drawing::shape),
            )
        })
}

/// Dielectrics, then metal from far to near, then ports, in the plane of the axes `u` and `v`.
fn outlines(scene: &Scene, u: usize, v: usize) -> Vec<Outline> {
    let depth = |it: &Primitive| it.shape.bounds().max[3 - u - v];
    let (mut metals, mut dielectrics) = (
        METAL_COLORS.iter().cycle(),
        DIELECTRIC_COLORS.iter().cycle(),
    );
    let is_named = scene.primitives.len() <= MAX_NAMED;
    let mut bodies: Vec<_> = scene
        .primitives
        .iter()
        .map(|primitive| {
            let conducts = primitive.material.conducts();
            let (label, color) = match (is_named, conducts) {
                (true, true) => (primitive.name.as_str(), metals.next()),
                (true, false) => (primitive.name.as_str(), dielectrics.next()),
                (false, true) => ("Metal", METAL_COLORS.first()),
                (false, false) => ("Dielectric", DIELECTRIC_COLORS.first()),
            };
            let outline = silhouette(label, &primitive.shape, u, v).translucent();
            (
                conducts,
                depth(primitive),
                outline.color(color.copied().unwrap_or(Color::Grey)),
            )
        })
        .collect();
    bodies.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));

    let ports = scene.ports.iter().flat_map(|port| {
        let label = if scene.ports.len() == 1 {
            "Port"
        } else {
            "Ports"
        };
        let [start, stop] = [port.start, port.stop].map(|end| (end[u], end[v]));
        let middle = (start.0.midpoint(stop.0), start.1.midpoint(stop.1));
        [
            Outline::rectangle("", start, stop),
            Outline::point(label, middle),
        ]
        .map(|it| it.color(Color::Red))
    });
    bodies.into_iter().map(|body| body.2).chain(ports).collect()
}

fn silhouette(label: &str, shape: &Shape, u: usize, v: usize) -> Outline {
    match shape {
        Shape::Polygon { normal, points, .. } if ![u, v].contains(&normal.index()) => {
            let is_swapped = normal.across()[0].index() != u;
            Outline::polygon(
                label,
                points
                    .iter()
                    .map(|&[a, b]| if is_swapped { (b, a) } else { (a, b) }),
            )
        }
        Shape::Cylinder {
            start,
            stop,
            radius,
        } => Outline::polygon(label, cylinder(*start, *stop, *radius, u, v)),
        Shape::Box(_) | Shape::Polygon { .. } => {
            let Bounds { min, max } = shape.bounds();
            Outline::rectangle(label, (min[u], min[v]), (max[u], max[v]))
        }
    }
}

/// Each end is seen as an ellipse, of which the outer half belongs to the outline.
fn cylinder(start: Point, stop: Point, radius: f64, u: usize, v: usize) -> Vec<(f64, f64)> {
    const HALF_TURN: u32 = 24;
    let along: Point = std::array::from_fn(|i| stop[i] - start[i]);
    let length = along.iter().map(|it| it * it).sum::<f64>().sqrt();
    let foreshortened = radius * along[3 - u - v].abs() / length;
    let (sine, cosine) = along[v].atan2(along[u]).sin_cos();
    let half = |end: Point, first_angle: f64| {
        (0..=HALF_TURN).map(move |step| {
            let angle = first_angle + TAU / 2.0 * f64::from(step) / f64::from(HALF_TURN);
            let (forward, aside) = (foreshortened * angle.cos(), radius * angle.sin());
            (
                end[u] + forward * cosine - aside * sine,
                end[v] + forward * sine + aside * cosine,
            )
        })
    };
    half(stop, -TAU / 4.0)
        .chain(half(start, TAU / 4.0))
        .collect()
}
