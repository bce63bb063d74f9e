//! Reads the engine's log. openEMS exits with status 0 after every problem recognised here, so the
//! log is the only sign of them.

use simgate_antenna::check::Check;
use simgate_antenna::scene::{Material, Primitive, Scene};
use simgate_verifier::Finding;

use super::input::property_name;

/// A warning which means that the engine solved a different model.
struct KnownWarning {
    text: &'static str,
    check: Check,
    detail: &'static str,
    fix: &'static str,
}

const KNOWN_WARNINGS: [KnownWarning; 5] = [
    KnownWarning {
        text: "Lumped Element with zero (snapped) length",
        check: Check::PortsOnMesh,
        detail: "a port has no length on the mesh, so the engine left it out",
        fix: "widen the port's gap",
    },
    KnownWarning {
        text: "Lumped Element snapping failed",
        check: Check::PortsOnMesh,
        detail: "both ends of a port fell on one mesh line, so the engine left the port out",
        fix: "widen the port's gap",
    },
    KnownWarning {
        text: "Not enough lines in direction",
        check: Check::BoundariesApplied,
        detail: "a PML had too few mesh lines, so the engine made that face a metal wall",
        fix: "widen the air margin or raise the mesh divisor",
    },
    KnownWarning {
        text: "unknown... set to PEC",
        check: Check::BoundariesApplied,
        detail: "the engine did not know a boundary and made that face a metal wall",
        fix: "use openEMS 0.0.35 or later",
    },
    KnownWarning {
        text: "fallback to PEC",
        check: Check::MaterialsApplied,
        detail: "the engine made a lossy conductor perfect, since it is not a flat sheet",
        fix: "give the primitive zero thickness, or use a perfect metal",
    },
];

/// The version in the banner. Some builds print a commit hash instead of a number.
pub(super) fn version(banner: &str) -> Option<String> {
    let line = banner
        .lines()
        .find(|line| line.contains("openEMS") && line.contains("version"))?;
    let word = line.split_once("version")?.1.split_whitespace().next()?;
    Some(word.trim_start_matches('v').to_owned())
}

pub(super) fn timestep_s(log: &str) -> Option<f64> {
    let (_, rest) = log.split_once("FDTD timestep is:")?;
    rest.split_whitespace().next()?.parse().ok()
}

pub(super) fn reached_step_limit(log: &str) -> bool {
    log.contains("Max. number of timesteps was reached")
}

/// A finding for each difference between the scene and the model that the engine solved.
pub(super) fn model_problems(log: &str, scene: &Scene) -> Vec<Finding> {
    let is_unused = |property: &str| log.contains(&format!("detected in property: {property}!"));
    let mut findings = Vec::new();
    for (index, primitive) in scene.primitives.iter().enumerate() {
        // A script names its properties itself.
        if is_unused(&property_name(index, primitive)) || is_unused(&primitive.name) {
            findings.push(unused_primitive(primitive, scene));
        }
    }
    for port in &scene.ports {
        if is_unused(&format!("port_excite_{}", port.number)) {
            let detail = format!("the engine ignored the source of {}", port.label());
            let fix = "move the port off the faces of the domain and out of other ports";
            findings.push(Finding::fail(Check::PortsOnMesh, detail).with_fix(fix));
        }
    }
    let printed = KNOWN_WARNINGS
        .iter()
        .filter(|warning| log.contains(warning.text));
    findings.extend(
        printed.map(|warning| Finding::fail(warning.check, warning.detail).with_fix(warning.fix)),
    );
    findings
}

/// Metal inside other metal is harmless and only warns. Any other unused primitive fails.
fn unused_primitive(primitive: &Primitive, scene: &Scene) -> Finding {
    let name = &primitive.name;
    let bounds = primitive.shape.bounds();
    let enclosing = scene.primitives.iter().find(|other| {
        other.name != *name
            && other.material == Material::Metal
            && other.priority >= primitive.priority
            && other
                .shape
                .as_box()
                .is_some_and(|outer| outer.encloses(bounds))
    });
    match enclosing {
        Some(enclosing) if primitive.material == Material::Metal => {
            let detail = format!(
                "`{name}` adds nothing, since it lies within `{}`",
                enclosing.name
            );
            Finding::warn(Check::PrimitivesUsed, detail).with_fix("delete it, or move it")
        }
        _ => Finding::fail(
            Check::PrimitivesUsed,
            format!("the engine ignored `{name}`"),
        )
        .with_fix(
            "give a dielectric some thickness, raise its priority if another primitive covers it, \
             or refine the mesh if it is smaller than a cell",
        ),
    }
}
