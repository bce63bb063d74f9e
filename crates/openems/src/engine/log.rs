//! What the engine says of itself and of a model. It exits with 0 after every fault known here.

use simgate_verifier::Finding;

use super::input::body_name;
use crate::scene::{Material, Primitive, Scene, Shape};

/// The text of a warning, the check that it fails, what it means and what to do.
const FAULTS: [[&str; 4]; 5] = [
    [
        "Lumped Element with zero (snapped) length",
        "ports_on_mesh",
        "a port has no length on the mesh, so the engine left it out",
        "widen the port's gap",
    ],
    [
        "Lumped Element snapping failed",
        "ports_on_mesh",
        "both ends of a port fell on one mesh line, so the engine left the port out",
        "widen the port's gap",
    ],
    [
        "Not enough lines in direction",
        "boundaries_applied",
        "a PML had too few mesh lines, so the engine made that face a metal wall",
        "widen the air margin or raise the mesh divisor",
    ],
    [
        "unknown... set to PEC",
        "boundaries_applied",
        "the engine did not know a boundary and made that face a metal wall",
        "use openEMS 0.0.35 or later",
    ],
    [
        "fallback to PEC",
        "materials_applied",
        "the engine made a lossy conductor perfect, since it is not a flat sheet",
        "give the primitive zero thickness, or use a perfect metal",
    ],
];

/// The version in the banner, which is a commit for some builds.
pub(crate) fn version(banner: &str) -> Option<String> {
    let line = banner
        .lines()
        .find(|line| line.contains("openEMS") && line.contains("version"))?;
    let word = line.split_once("version")?.1.split_whitespace().next()?;
    Some(word.trim_start_matches('v').to_owned())
}

/// The end of a log, for an error message.
pub(super) fn last_lines(log: &str) -> String {
    let lines: Vec<_> = log
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect();
    match lines[lines.len().saturating_sub(3)..].join(" / ") {
        last if last.is_empty() => "it printed nothing".to_owned(),
        last => format!("its last words were: {last:.400}"),
    }
}

pub(crate) fn timestep_s(log: &str) -> Option<f64> {
    let (_, rest) = log.split_once("FDTD timestep is:")?;
    rest.split_whitespace().next()?.parse().ok()
}

pub(crate) fn reached_step_limit(log: &str) -> bool {
    log.contains("Max. number of timesteps was reached")
}

/// Every way in which the engine solved another model than the scene.
pub(crate) fn faults(log: &str, scene: &Scene) -> Vec<Finding> {
    let is_unused = |property: &str| log.contains(&format!("detected in property: {property}!"));
    let mut findings = Vec::new();
    for (index, primitive) in scene.primitives.iter().enumerate() {
        // A script names its properties itself.
        if is_unused(&body_name(index, primitive)) || is_unused(&primitive.name) {
            findings.push(ignored(primitive, scene));
        }
    }
    for number in scene.ports.iter().map(|port| port.number) {
        if is_unused(&format!("port_excite_{number}")) {
            let detail = format!("the engine ignored the source of port {number}");
            let fix = "move the port off the faces of the domain and out of other ports";
            findings.push(Finding::fail("ports_on_mesh", detail).with_fix(fix));
        }
    }
    let known = FAULTS.iter().filter(|[sign, ..]| log.contains(sign));
    findings
        .extend(known.map(|&[_, check, detail, fix]| Finding::fail(check, detail).with_fix(fix)));
    findings
}

fn ignored(primitive: &Primitive, scene: &Scene) -> Finding {
    let (name, bounds) = (&primitive.name, primitive.shape.bounds());
    let cover = scene.primitives.iter().find(|other| {
        other.name != *name
            && other.material == Material::Metal
            && other.priority >= primitive.priority
            && matches!(other.shape, Shape::Box(outer) if outer.union(bounds) == outer)
    });
    match cover {
        Some(cover) if primitive.material == Material::Metal => {
            let detail = format!(
                "`{name}` adds nothing, since it lies within `{}`",
                cover.name
            );
            Finding::warn("primitives_used", detail).with_fix("delete it, or move it")
        }
        _ => Finding::fail("primitives_used", format!("the engine ignored `{name}`")).with_fix(
            "give a dielectric some thickness, raise its priority if another primitive covers it, \
             or refine the mesh if it is smaller than a cell",
        ),
    }
}
