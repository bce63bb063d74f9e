//! Checks that the engine will model every primitive as it is drawn.

use simgate_verifier::Finding;

use crate::check::Check;
use crate::geometry::{Axis, Bounds, Point, TOLERANCE};
use crate::mesh::Mesh;
use crate::scene::{Material, Mesher, Primitive, Scene};

/// The most primitives that get a finding each for being ignored.
const MAX_NAMED: usize = 5;
const FINER_MESH: &str = "a body must span a cell, and a sheet or a wire must lie along mesh lines; \
    raise the mesh divisor, or use the `fast` method, which fits the mesh to the metal";

/// The checks that need no mesh.
pub(super) fn check_shapes(scene: &Scene) -> Vec<Finding> {
    let mut findings: Vec<_> = scene
        .primitives
        .iter()
        .filter(|primitive| !is_keep_out(scene, primitive))
        .filter_map(check_material_suits_shape)
        .collect();
    let is_valid_wire = |primitive: &&Primitive| {
        primitive.is_bare_wire() && check_material_suits_shape(primitive).is_none()
    };
    let wires = scene.primitives.iter().filter(is_valid_wire);
    let wires: Vec<_> = wires.map(|wire| format!("`{}`", wire.name)).collect();
    if findings.is_empty() {
        findings.push(Finding::pass(
            Check::Shapes,
            "every shape suits its material",
        ));
    }
    if !wires.is_empty() {
        findings.push(
            Finding::info(
                Check::ThinWire,
                format!(
                    "a wire of zero radius takes its radius from the cells around it, so its \
                 resonance depends on the mesh, and no impedance or bandwidth is final: {:.200}",
                    wires.join(", ")
                ),
            )
            .with_fix("give the wire its real radius, as a cylinder"),
        );
    }
    findings
}

/// True for a sheet of air that outranks a sheet of metal in its plane, and so cuts it.
fn is_keep_out(scene: &Scene, primitive: &Primitive) -> bool {
    let bounds = primitive.shape.bounds();
    let is_cut = |metal: &Primitive| {
        let sheet = metal.shape.bounds();
        metal.priority < primitive.priority
            && sheet.sheet_normal() == bounds.sheet_normal()
            && sheet.touches(&bounds)
    };
    primitive.material.is_vacuum()
        && bounds.sheet_normal().is_some()
        && scene.conductors().any(is_cut)
}

/// A failure if the primitive's shape does not suit its material.
fn check_material_suits_shape(primitive: &Primitive) -> Option<Finding> {
    let name = &primitive.name;
    let flat_axis_count = primitive.shape.bounds().flat_axis_count();
    match primitive.material {
        Material::Metal => None,
        Material::ConductingSheet { .. } => (flat_axis_count != 1).then(|| {
            let detail =
                format!("`{name}` is of a lossy sheet but is no sheet, so its loss would vanish");
            Finding::fail(Check::Shapes, detail).with_fix(
                "draw it flat, since the material holds the thickness, or use plain metal",
            )
        }),
        Material::Dielectric { .. } => (flat_axis_count > 0).then(|| {
            Finding::fail(
                Check::Shapes,
                format!("the dielectric `{name}` has no volume"),
            )
            .with_fix("only metal can be a sheet or a wire, and a dielectric needs thickness; a keep-out must \
                 outrank copper in its plane, so add it again")
        }),
    }
}

/// Checks that each primitive contains a point at which the engine samples materials.
pub(super) fn check_on_mesh(scene: &Scene, mesh: &Mesh) -> Vec<Finding> {
    let scene = &crate::mesh::simplified(scene);
    let is_graded = scene.method.parts().mesher == Mesher::Graded;
    let films = crate::mesh::film_names(scene);
    let check = |primitive: &Primitive| match (is_graded, primitive.material.conducts()) {
        // A graded mesh takes the metal as a whole, so a small part of it need not hold a line.
        (true, true) => check_is_not_removed(scene, primitive),
        (true, false)
            if !scene.fills_space(primitive) || films.contains(&primitive.name.as_str()) =>
        {
            None
        }
        _ => check_is_sampled(scene, primitive, &mesh.lines),
    };
    let mut findings: Vec<_> = scene.primitives.iter().filter_map(check).collect();
    if findings.len() > MAX_NAMED {
        let more = findings.split_off(MAX_NAMED).len();
        let detail = format!("the engine would ignore {more} further primitives");
        findings.push(Finding::fail(Check::PrimitivesOnMesh, detail).with_fix(FINER_MESH));
    }
    if findings.is_empty() {
        findings.push(Finding::pass(
            Check::PrimitivesOnMesh,
            "the mesh resolves every primitive",
        ));
    }
    findings
}

/// A failure if the primitive contains no sample point, or is covered at every such point.
fn check_is_sampled(
    scene: &Scene,
    primitive: &Primitive,
    lines: &[Vec<f64>; 3],
) -> Option<Finding> {
    let bounds = primitive.shape.bounds();
    let mut higher_priority = None;
    let mut cover = None;
    for point in
        sample_points(primitive, &bounds, lines).filter(|point| primitive.shape.contains(*point))
    {
        let higher_priority = higher_priority.get_or_insert_with(|| {
            let stronger = scene
                .primitives
                .iter()
                .filter(|other| other.priority > primitive.priority);
            let near = stronger.filter(|other| other.shape.bounds().touches(&bounds));
            near.collect::<Vec<_>>()
        });
        // One uncovered point is enough for the engine to use the primitive, so `?` ends the check.
        cover = Some(
            *higher_priority
                .iter()
                .find(|other| other.shape.contains(point))?,
        );
    }
    let name = &primitive.name;
    Some(match cover {
        Some(cover) => covered(primitive, cover),
        None => Finding::fail(
            Check::PrimitivesOnMesh,
            format!("the engine would ignore `{name}`: it falls between the mesh lines"),
        )
        .with_fix(FINER_MESH),
    })
}

/// A failure if a box of dielectric removes the whole of a conductor.
fn check_is_not_removed(scene: &Scene, conductor: &Primitive) -> Option<Finding> {
    let bounds = conductor.shape.bounds();
    let removes = |cut: &&Primitive| {
        cut.priority > conductor.priority
            && cut.shape.as_box().is_some_and(|cut| cut.encloses(bounds))
    };
    Some(covered(conductor, scene.dielectrics().find(removes)?))
}

fn covered(primitive: &Primitive, cover: &Primitive) -> Finding {
    let detail = format!(
        "the engine would ignore `{}`: `{}` covers it",
        primitive.name, cover.name
    );
    Finding::fail(Check::PrimitivesOnMesh, detail)
        .with_fix("where bodies overlap, only the one of highest priority counts")
}

/// The points within `bounds` at which the engine samples the primitive's kind of material.
///
/// Metal, and air that cuts a sheet, is sampled at the middle of each cell edge. A dielectric is
/// sampled a quarter of a cell from there, along both axes across the edge.
fn sample_points(
    primitive: &Primitive,
    bounds: &Bounds,
    lines: &[Vec<f64>; 3],
) -> impl Iterator<Item = Point> {
    let coordinates = move |axis: Axis, edge_axis: Axis| {
        let mut positions = if axis == edge_axis {
            positions_in_cells(&lines[axis], &[0.5])
        } else if primitive.material.conducts() || bounds.sheet_normal().is_some() {
            lines[axis].clone()
        } else {
            positions_in_cells(&lines[axis], &[0.25, 0.75])
        };
        let range = bounds.min[axis] - TOLERANCE..=bounds.max[axis] + TOLERANCE;
        positions.retain(|position| range.contains(position));
        positions
    };
    Axis::ALL
        .into_iter()
        .flat_map(move |edge_axis| grid_points(Axis::ALL.map(|axis| coordinates(axis, edge_axis))))
}

/// The positions at the given fractions of the width of each cell.
fn positions_in_cells(lines: &[f64], fractions: &[f64]) -> Vec<f64> {
    let mut positions = Vec::new();
    for [low, high] in lines.array_windows() {
        positions.extend(
            fractions
                .iter()
                .map(|fraction| low + fraction * (high - low)),
        );
    }
    positions
}

/// Every point of a grid, with x running fastest. Points are made on demand, since the caller
/// usually needs only the first few.
fn grid_points([x, y, z]: [Vec<f64>; 3]) -> impl Iterator<Item = Point> {
    (0..x.len() * y.len() * z.len()).map(move |index| {
        let (row, column) = (index / x.len(), index % x.len());
        let (layer, row_in_layer) = (row / y.len(), row % y.len());
        [x[column], y[row_in_layer], z[layer]]
    })
}
