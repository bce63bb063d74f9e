//! Checks that a port is excited, and that each port spans a gap between two conductors.
//!
//! A loop or an inverted-F joins the ends of its port on purpose. So a path of metal between the
//! ends counts as a short only if it is very small compared with the wavelength.

use simgate_verifier::Finding;

use super::lines;
use super::neighbourhood::Neighbourhood;
use crate::check::Check;
use crate::geometry::{Bounds, Face, TOLERANCE};
use crate::scene::{Boundary, LineKind, LumpedPort, Material, PortKind, Primitive, Scene};
use crate::shape::Shape;

/// A path of metal that stays within this many shortest wavelengths of the port is a short.
const SHORT_REACH: f64 = 1.0 / 200.0;
/// A path of metal that stays within this many shortest wavelengths of the port gets a warning.
const NEAR_SHORT_REACH: f64 = 1.0 / 40.0;

const NEEDS_GAP: &str = "a voltage needs a gap: the two conductors must not meet at the port";
const SMALL_LOOP: &str =
    "a short path of metal is a small inductance across the port; is it meant?";
const WALL_AT_DISTANCE: &str = "a PEC face touches the structure unless it is given a position; \
    to put the ground at a distance, call `oems_set_boundaries` with `walls_mm`, such as {\"zmin\": 0}";

pub(super) fn check(scene: &Scene) -> Vec<Finding> {
    let mut findings = vec![check_excitation(scene)];
    let electric_walls = walls(scene, Boundary::Pec);
    findings.extend(check_wall_positions(scene));
    for port in &scene.ports {
        if let Some(line) = &port.line {
            findings.extend(lines::check(scene, &electric_walls, &port.label(), line));
            // The side walls of a guide join the ends of its source on purpose.
            if line.kind == LineKind::Waveguide {
                continue;
            }
        }
        findings.extend(match &port.kind {
            PortKind::Lumped(lumped) => {
                check_lumped_port(scene, &electric_walls, &port.label(), lumped)
            }
        });
    }
    findings
}

fn check_excitation(scene: &Scene) -> Finding {
    if scene.ports.iter().all(|port| port.element.is_some()) {
        return Finding::fail(
            Check::Excitation,
            "the model has no port, so nothing feeds it",
        )
        .with_fix("add a lumped port across the feed gap");
    }
    match scene.ports.iter().filter(|port| port.excite).count() {
        0 => Finding::fail(
            Check::Excitation,
            "no port is excited, so every field stays zero",
        )
        .with_fix("excite one port"),
        1 => Finding::pass(Check::Excitation, "one port is excited"),
        _ if scene.far_field.enabled && !scene.far_field.weights.is_empty() => Finding::pass(
            Check::Excitation,
            "the excited ports are driven in turn, and their far fields are added by the weights",
        ),
        _ => Finding::warn(
            Check::Excitation,
            "several ports are excited: each is driven in turn, not together as in an array, \
             and the summary describes the first",
        )
        .with_fix("for an array, give `weights` in `oems_set_farfield`; else excite one port, and use `all_ports` for the whole S-matrix"),
    }
}

fn check_lumped_port(
    scene: &Scene,
    electric_walls: &[Primitive],
    label: &str,
    port: &LumpedPort,
) -> Vec<Finding> {
    let within = |wavelengths: f64| {
        let bodies = scene.primitives.iter().chain(electric_walls);
        Neighbourhood::new(bodies, port, wavelengths * scene.band.shortest_wavelength())
    };
    let close = within(SHORT_REACH);
    let mut findings = vec![
        check_contact(label, port, &close),
        check_short(label, &close, &within(NEAR_SHORT_REACH)),
    ];
    findings.extend(check_magnetic_walls(scene, label, port));
    findings
}

/// Checks that each end of the port touches a conductor.
fn check_contact(label: &str, port: &LumpedPort, close: &Neighbourhood<'_>) -> Finding {
    let cause = match (
        close.conductor_on_end(port.start),
        close.conductor_on_end(port.stop),
    ) {
        (Some(first), Some(second)) => {
            let detail = format!("{label} joins `{}` and `{}`", first.name, second.name);
            return Finding::pass(Check::PortContact, detail);
        }
        (None, None) => "neither end touches a conductor",
        (None, Some(_)) => "its `start` end touches no conductor",
        (Some(_), None) => "its `stop` end touches no conductor",
    };
    let detail = format!("{label} is an open circuit: {cause}");
    Finding::fail(Check::PortContact, detail).with_fix(
        "a port applies a voltage between two conductors, so each end must lie on metal in x, y \
         and z, where no dielectric of higher priority replaces it",
    )
}

/// Checks that no metal joins the port's ends nearby, or reaches into its gap.
fn check_short(label: &str, close: &Neighbourhood<'_>, wider: &Neighbourhood<'_>) -> Finding {
    if let Some(Primitive { name, .. }) = close.bridge() {
        let detail = format!("{label} is shorted: `{name}` joins its ends");
        let fix = if name.starts_with("PEC face") {
            WALL_AT_DISTANCE
        } else {
            NEEDS_GAP
        };
        Finding::fail(Check::PortShort, detail).with_fix(fix)
    } else if let Some(Primitive { name, .. }) = wider.bridge() {
        let detail = format!("{label} is nearly shorted: `{name}` joins its ends close by");
        let fix = if name.starts_with("PEC face") {
            WALL_AT_DISTANCE
        } else {
            SMALL_LOOP
        };
        Finding::warn(Check::PortShort, detail).with_fix(fix)
    } else if let Some(Primitive { name, .. }) = close.conductor_in_gap() {
        let detail = format!("`{name}` reaches into the gap of {label}");
        Finding::warn(Check::PortShort, detail)
            .with_fix("a port should span only the space between its two conductors")
    } else {
        Finding::pass(Check::PortShort, format!("no metal bridges {label}"))
    }
}

/// A failure if the port lies in a PMC face.
fn check_magnetic_walls(scene: &Scene, label: &str, port: &LumpedPort) -> Option<Finding> {
    let gap = port.gap();
    let contains_port =
        |wall: &Primitive| wall.shape.contains(gap.min) && wall.shape.contains(gap.max);
    let wall = walls(scene, Boundary::Pmc)
        .into_iter()
        .find(contains_port)?;
    let detail = format!(
        "{label} lies in the `{}`, where no current is measured",
        wall.name
    );
    Some(
        Finding::fail(Check::PortContact, detail)
            .with_fix("keep the port off the magnetic wall, or model both halves"),
    )
}

/// A failure if a wall was given a position that cuts the structure.
fn check_wall_positions(scene: &Scene) -> Option<Finding> {
    let structure = scene.bounds()?;
    let cuts = |&face: &Face| {
        let beyond = |wall: f64| (structure.position(face) - wall) * face.side().outward();
        scene.walls_mm[face].is_some_and(|wall| beyond(wall) > TOLERANCE)
    };
    let face = Face::ALL.into_iter().find(cuts)?;
    let detail = format!("the structure reaches through the wall at {face}");
    Some(
        Finding::fail(Check::BoundariesApplied, detail).with_fix("move the wall, or the structure"),
    )
}

/// The PEC or the PMC faces, as infinite sheets.
fn walls(scene: &Scene, kind: Boundary) -> Vec<Primitive> {
    let (Some(faces), Some(structure)) = (scene.boundaries, scene.extent()) else {
        return Vec::new();
    };
    let unbounded = Bounds {
        min: [f64::MIN; 3],
        max: [f64::MAX; 3],
    };
    let wall = |face: Face| Primitive {
        name: format!("{kind} face at {face}"),
        material: Material::Metal,
        priority: i32::MAX,
        shape: Shape::Box(unbounded.flattened(face.axis(), structure.position(face))),
    };
    Face::ALL
        .into_iter()
        .filter(|&face| faces[face] == kind)
        .map(wall)
        .collect()
}
