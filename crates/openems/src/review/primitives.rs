//! Whether the engine will see every primitive as it was meant.

use simgate_verifier::Finding;

use super::solid::{Solids, TOLERANCE, contains};
use crate::mesh::is_bare_wire;
use crate::scene::{Bounds, Material, Point, Primitive, Scene};

/// What can be told from the shapes alone.
pub(super) fn check_shapes(scene: &Scene) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut wires = Vec::new();
    for primitive in &scene.primitives {
        let name = &primitive.name;
        let flat_axes = primitive
            .shape
            .bounds()
            .size()
            .iter()
            .filter(|it| **it == 0.0)
            .count();
        match (primitive.material, flat_axes) {
            (Material::Dielectric { .. }, 1..) => findings.push(
                Finding::fail("shapes", format!("the dielectric `{name}` has no volume"))
                    .with_fix("only metal can be a sheet or a wire; a dielectric needs thickness"),
            ),
            (Material::ConductingSheet { .. }, 0 | 2..) => findings.push(
                Finding::fail(
                    "shapes",
                    format!(
                        "`{name}` is of a lossy sheet but is no sheet, so its loss would vanish"
                    ),
                )
                .with_fix(
                    "draw it flat, since the material holds the thickness, or use plain metal",
                ),
            ),
            _ if is_bare_wire(primitive) => wires.push(format!("`{name}`")),
            _ => {}
        }
    }
    if findings.is_empty() {
        findings.push(Finding::pass("shapes", "every shape suits its material"));
    }
    if !wires.is_empty() {
        findings.push(Finding::info(
            "thin_wire",
            format!(
                "a wire of zero radius takes its radius from the cells around it, so its \
                 resonance depends on the mesh: {:.200}",
                wires.join(", ")
            ),
        ));
    }
    findings
}

/// Whether each primitive holds one of the points at which the engine samples materials.
pub(super) fn check_on_mesh(scene: &Scene, lines: &[Vec<f64>; 3]) -> Vec<Finding> {
    let mut findings: Vec<_> = scene
        .primitives
        .iter()
        .filter_map(|it| why_ignored(scene, it, lines))
        .collect();
    if findings.is_empty() {
        findings.push(Finding::pass(
            "primitives_on_mesh",
            "the mesh resolves every primitive",
        ));
    }
    findings
}

fn why_ignored(scene: &Scene, primitive: &Primitive, lines: &[Vec<f64>; 3]) -> Option<Finding> {
    let bounds = primitive.shape.bounds();
    let mut rivals = None;
    let mut cover = None;
    for point in samples(primitive, &bounds, lines).filter(|it| contains(&primitive.shape, *it)) {
        let rivals = rivals.get_or_insert_with(|| {
            let stronger = scene
                .primitives
                .iter()
                .filter(|it| it.priority > primitive.priority);
            Solids::near(stronger, bounds)
        });
        cover = Some(rivals.at(point)?);
    }
    let name = &primitive.name;
    Some(match cover {
        Some(cover) => Finding::fail(
            "primitives_on_mesh",
            format!(
                "the engine would ignore `{name}`: `{}` covers it",
                cover.name
            ),
        )
        .with_fix("where bodies overlap, only the one of highest priority counts"),
        None => Finding::fail(
            "primitives_on_mesh",
            format!("the engine would ignore `{name}`: it falls between the mesh lines"),
        )
        .with_fix("a body must span a cell, and a sheet or a wire must lie along mesh lines"),
    })
}

/// Metal is sampled at the middle of each cell edge, and a dielectric a quarter cell from there.
fn samples(
    primitive: &Primitive,
    bounds: &Bounds,
    lines: &[Vec<f64>; 3],
) -> impl Iterator<Item = Point> {
    let offsets: &[f64] = if primitive.material.conducts() {
        &[0.0]
    } else {
        &[0.25, 0.75]
    };
    let positions = move |i: usize, fractions: &[f64]| -> Vec<f64> {
        let cells = lines[i].windows(2);
        let inside = cells.flat_map(|it| fractions.iter().map(|f| it[0] + f * (it[1] - it[0])));
        let last = lines[i].last().copied().filter(|_| fractions == [0.0]);
        let range = bounds.min[i] - TOLERANCE..=bounds.max[i] + TOLERANCE;
        inside.chain(last).filter(|it| range.contains(it)).collect()
    };
    (0..3).flat_map(move |along| {
        let [x, y, z] = [0, 1, 2].map(|i| positions(i, if i == along { &[0.5] } else { offsets }));
        (0..x.len() * y.len() * z.len()).map(move |n| {
            [
                x[n % x.len()],
                y[n / x.len() % y.len()],
                z[n / x.len() / y.len()],
            ]
        })
    })
}
