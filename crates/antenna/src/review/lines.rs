//! Checks that a port on a line has the conductors of that line, and that its mode can travel.

use simgate_verifier::Finding;

use crate::check::Check;
use crate::geometry::{Bounds, Point, Side, describe};
use crate::metal::Metal;
use crate::scene::{Line, LineKind, Mesher, Primitive, Scene};
use crate::units::LIGHT_SPEED;

/// The places at which the cross-section is examined, in lengths of the port.
const SECTIONS: [f64; 4] = [0.1, 0.4, 0.65, 0.9];
/// A point that is meant to lie just inside or outside the port is this fraction of its half width
/// away from its side.
const NEAR_SIDE: f64 = 0.02;
/// Nearer to its cut-off than this factor, a waveguide's wave is too slow to be measured.
const CUT_OFF_MARGIN: f64 = 1.05;

/// `walls` are the scene's PEC faces.
pub(super) fn check(scene: &Scene, walls: &[Primitive], label: &str, line: &Line) -> Vec<Finding> {
    // A script holds its line as the mesh has it, and the probes are checked on that.
    let is_as_drawn = scene.method.parts().mesher == Mesher::Graded;
    let mut findings =
        Vec::from_iter(is_as_drawn.then(|| check_conductors(scene, walls, label, line)));
    if line.kind == LineKind::Waveguide {
        findings.extend(check_modes(scene, label, line));
    }
    findings
}

fn check_conductors(scene: &Scene, walls: &[Primitive], label: &str, line: &Line) -> Finding {
    let metal = Metal::of(scene.primitives.iter().chain(walls));
    let mut expected = SECTIONS
        .into_iter()
        .flat_map(|share| expected_metal(line, line.section(share * line.length())));
    let Some((point, is_metal)) = expected.find(|&(at, is_metal)| metal.contains(at) != is_metal)
    else {
        return Finding::pass(
            Check::LinePort,
            format!("{label} lies on a {} line", line.kind),
        );
    };
    let detail = format!(
        "{label} does not lie on a {} line: there is {} at {}",
        line.kind,
        if is_metal { "no metal" } else { "metal" },
        describe(point)
    );
    Finding::fail(Check::LinePort, detail).with_fix(match line.kind {
        LineKind::Microstrip => "the port's box reaches from the ground to the strip, all along it",
        LineKind::Coplanar => {
            "the port's box holds the strip and both slots, from one ground's edge to the other's"
        }
        LineKind::Coaxial => {
            "the port's box is the one around the dielectric between the conductors"
        }
        LineKind::Waveguide => "the port's box is the inside of the guide, from wall to wall",
    })
}

/// Points of a cross-section, each with whether the line has metal there.
fn expected_metal(line: &Line, section: Bounds) -> Vec<(Point, bool)> {
    let centre = section.centre();
    let towards = |axis, share: f64, is_metal: bool| {
        Side::BOTH.map(|side| {
            let mut point = centre;
            point[axis] += share * (section.span(axis)[side] - centre[axis]);
            (point, is_metal)
        })
    };
    let sides = |axis, share| {
        [
            towards(axis, share, true),
            towards(axis, 1.0 - NEAR_SIDE, false),
        ]
        .concat()
    };
    let (field, lateral) = (line.field, line.lateral());
    let (centre_is_metal, others) = match line.kind {
        LineKind::Microstrip => (false, towards(field, 1.0, true).to_vec()),
        LineKind::Coplanar => (true, sides(field, 1.0 + NEAR_SIDE)),
        LineKind::Coaxial => (
            true,
            [
                sides(field, 1.0 + NEAR_SIDE),
                sides(lateral, 1.0 + NEAR_SIDE),
            ]
            .concat(),
        ),
        LineKind::Waveguide => (false, [sides(field, 1.0), sides(lateral, 1.0)].concat()),
    };
    [vec![(centre, centre_is_metal)], others].concat()
}

/// The port knows only the TE₁₀ mode of a guide that is filled evenly.
fn check_modes(scene: &Scene, label: &str, line: &Line) -> Option<Finding> {
    let index_at = |point: Point| {
        let bodies = scene
            .dielectrics()
            .filter(|body| body.shape.contains(point));
        (bodies.max_by_key(|body| body.priority))
            .map_or(1.0, |body| body.material.refractive_index())
    };
    let index = index_at(line.probed().centre());
    let mut inside = (SECTIONS.into_iter())
        .flat_map(|share| expected_metal(line, line.section(share * line.length())))
        .filter(|&(_, is_metal)| !is_metal);
    if inside.any(|(point, _)| index_at(point) != index) {
        let detail = format!("the guide is not filled evenly in {label}, so its mode is not TE10");
        let fix = "put the port on a stretch that is empty, or filled from wall to wall";
        return Some(Finding::fail(Check::LinePort, detail).with_fix(fix));
    }
    let size = line.bounds().size();
    let (width, height) = (size[line.lateral()], size[line.field]);
    let cut_off_ghz = |half_wave_mm: f64| LIGHT_SPEED / (2.0 * half_wave_mm * index);
    let (first_ghz, second_ghz) = (cut_off_ghz(width), cut_off_ghz(height.max(width / 2.0)));
    let detail =
        format!("the guide of {label} carries one mode from {first_ghz:.4} to {second_ghz:.4} GHz");
    if scene.band.fmin_ghz < CUT_OFF_MARGIN * first_ghz {
        let fix = "start the band at least 5 % above the cut-off";
        return Some(Finding::fail(Check::LinePort, detail).with_fix(fix));
    }
    (scene.band.fmax_ghz > second_ghz).then(|| {
        Finding::warn(
            Check::LinePort,
            detail + ", and power in a higher mode counts as lost",
        )
        .with_fix("end the band below the second cut-off")
    })
}
