//! The design seen along each axis, on its mesh.

use simgate_antenna::geometry::Axis;
use simgate_antenna::mesh::Mesh;
use simgate_antenna::scene::{Primitive, Scene};
use simgate_antenna::shape::Silhouette;
use simgate_report::{Color, Drawing, Panels, Shape as Outline};

/// The margin shown around the structure, as a fraction of its longest side.
const MARGIN: f64 = 0.15;
const METAL_COLORS: [Color; 4] = [Color::Orange, Color::Blue, Color::Purple, Color::Black];
const DIELECTRIC_COLORS: [Color; 3] = [Color::Green, Color::Sky, Color::Yellow];
/// With more primitives than this, the legend names only their kinds.
const MAX_NAMED_PRIMITIVES: usize = 8;

pub(super) fn views(name: &str, scene: &Scene, mesh: &Mesh, whole_domain: bool) -> Panels {
    let window = match scene.bounds() {
        Some(structure) if !whole_domain => structure.grown(MARGIN * structure.longest_side()),
        _ => mesh.domain(),
    };
    let sides = [
        ("from above", Axis::X, Axis::Y),
        ("from the front", Axis::X, Axis::Z),
        ("from the side", Axis::Y, Axis::Z),
    ];
    let label = |axis: Axis| format!("{axis} (mm)");
    let mut panels = Panels::new();
    for (side, right, up) in sides {
        let mut drawing = Drawing::new(&format!("{name} {side}"), &label(right), &label(up))
            .mesh(&mesh.lines[right], &mesh.lines[up])
            .x_range(window.min[right], window.max[right])
            .y_range(window.min[up], window.max[up]);
        for outline in primitive_outlines(scene, right, up)
            .into_iter()
            .chain(port_outlines(scene, right, up))
        {
            drawing = drawing.shape(outline);
        }
        panels = panels.panel(drawing);
    }
    panels
}

/// The primitives in the plane of two axes, in drawing order: dielectrics, then metal from far to
/// near.
fn primitive_outlines(scene: &Scene, right: Axis, up: Axis) -> Vec<Outline> {
    let depth = |primitive: &Primitive| primitive.shape.bounds().max[right.normal_with(up)];
    let mut metal_colors = METAL_COLORS.iter().cycle();
    let mut dielectric_colors = DIELECTRIC_COLORS.iter().cycle();
    let is_named = scene.primitives.len() <= MAX_NAMED_PRIMITIVES;
    let mut bodies: Vec<_> = scene
        .primitives
        .iter()
        .flat_map(|primitive| {
            let conducts = primitive.material.conducts();
            let (label, color) = match (is_named, conducts) {
                (true, true) => (primitive.name.as_str(), metal_colors.next()),
                (true, false) => (primitive.name.as_str(), dielectric_colors.next()),
                (false, true) => ("Metal", METAL_COLORS.first()),
                (false, false) => ("Dielectric", DIELECTRIC_COLORS.first()),
            };
            let color = color.copied().unwrap_or(Color::Grey);
            let outlines = outlines_of(label, primitive.shape.silhouette(right, up)).into_iter();
            outlines.map(move |outline| (primitive, outline.translucent().color(color)))
        })
        .collect();
    bodies.sort_by(|(a, _), (b, _)| {
        let by_kind = a.material.conducts().cmp(&b.material.conducts());
        by_kind.then(depth(a).total_cmp(&depth(b)))
    });
    bodies.into_iter().map(|(_, outline)| outline).collect()
}

pub(super) fn outlines_of(label: &str, silhouette: Silhouette) -> Vec<Outline> {
    match silhouette {
        Silhouette::Rectangle { low, high } => vec![Outline::rectangle(label, low, high)],
        Silhouette::Outline(points) => vec![Outline::polygon(label, points)],
        Silhouette::WithHoles { outline, holes } => {
            vec![Outline::polygon(label, outline).with_holes(holes)]
        }
        Silhouette::Triangles(triangles) => triangles
            .into_iter()
            .map(|it| Outline::polygon(label, it))
            .collect(),
    }
}

/// A rectangle for each port and element, and a point at its centre, since it may have no width.
fn port_outlines(scene: &Scene, right: Axis, up: Axis) -> Vec<Outline> {
    let label = if scene.ports.len() == 1 {
        "Port"
    } else {
        "Ports"
    };
    let mut outlines = Vec::new();
    let ports = (scene.ports.iter()).map(|port| (port.bounds(), label, Color::Red));
    let lines = scene.ports.iter().flat_map(|port| &port.line);
    let lines = lines.flat_map(|line| {
        let reference = line.section(line.reference_mm);
        [
            (line.probed(), "Probes", Color::Grey),
            (reference, "Reference plane", Color::Blue),
        ]
    });
    let elements = (scene.elements.iter()).map(|it| (it.bounds(), "Elements", Color::Black));
    for (bounds, label, color) in lines.chain(ports).chain(elements) {
        let [low, high] = [bounds.min, bounds.max].map(|corner| (corner[right], corner[up]));
        let middle = (bounds.middle(right), bounds.middle(up));
        outlines.push(Outline::rectangle("", low, high).translucent().color(color));
        outlines.push(Outline::point(label, middle).color(color));
    }
    outlines
}
