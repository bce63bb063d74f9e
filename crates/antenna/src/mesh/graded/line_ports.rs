//! The cells that a port on a line needs, for its probes and for its line's impedance.

use super::{CONDUCTOR_CELLS, CellSizes};
use crate::geometry::{Axis, Side, TOLERANCE, shifted};
use crate::mesh::grading::Zone;
use crate::metal::Metal;
use crate::scene::{Line, LineKind, Scene};
use crate::shape::Curvature;

/// The fewest cells along the probes.
const CELLS_ALONG_PROBES: f64 = 6.0;
/// The largest cell at a microstrip's rim, as a fraction of its width and of its height.
const STRIP_WIDTH_FRACTION: f64 = 1.0 / 3.0;
const STRIP_HEIGHT_FRACTION: f64 = 0.4;
/// The fewest cells across a coplanar slot, and across a coaxial line's dielectric.
const CELLS_ACROSS_SLOT: f64 = 3.5;
const CELLS_ACROSS_COAXIAL: f64 = 10.0;
/// The steps from the strip's middle to a ground in which a slot's width is measured.
const SLOT_STEPS: u32 = 500;

pub(super) fn zones(scene: &Scene, line: &Line, axis: Axis, sizes: CellSizes) -> Vec<Zone> {
    let probed = line.probed();
    let (span, size) = (probed.span(axis), probed.size());
    let zone = |span: [f64; 2], cell: f64| Zone {
        span,
        cell: cell / sizes.refinement,
    };
    let mut zones = Vec::new();
    match line.kind {
        // PEC faces may stand for the guide's walls, and then no conductor asks for these cells.
        LineKind::Waveguide => zones.extend(scene.bounds().map(|structure| Zone {
            span: structure.span(axis),
            cell: sizes.wavelength / CONDUCTOR_CELLS,
        })),
        _ if axis == line.axis => {}
        LineKind::Microstrip if axis == line.field => {}
        LineKind::Microstrip => {
            let cell =
                (STRIP_WIDTH_FRACTION * size[axis]).min(STRIP_HEIGHT_FRACTION * size[line.field]);
            zones.extend(span.map(|rim| zone([rim; 2], cell)));
        }
        LineKind::Coplanar => zones.extend(Side::BOTH.map(|side| {
            let slot = slot_width(scene, line, side);
            let inwards = if axis == line.field {
                -side.outward() * slot
            } else {
                0.0
            };
            let (edge, other) = (span[side], span[side] + inwards);
            zone([edge.min(other), edge.max(other)], slot / CELLS_ACROSS_SLOT)
        })),
        LineKind::Coaxial => zones.push(zone(span, size[axis] / CELLS_ACROSS_COAXIAL)),
    }
    if axis == line.axis {
        zones.push(Zone {
            span,
            cell: size[axis] / CELLS_ALONG_PROBES,
        });
    }
    zones
}

/// The centre and the radius along `axis` of a coaxial line's round inner conductor.
pub(super) fn pin(scene: &Scene, line: &Line, axis: Axis) -> Option<(f64, f64)> {
    let middle = line.probed().centre();
    let conductor = Metal::of(&scene.primitives).conductor_at(middle)?;
    match (line.kind, conductor.shape.curvature(axis)) {
        (LineKind::Coaxial, Curvature::Across { centre, radius })
            if 2.0 * radius < line.bounds().size()[axis] - TOLERANCE =>
        {
            Some((centre, radius))
        }
        _ => None,
    }
}

/// The distance from one side of a coplanar port to the strip, or to the middle if there is none.
fn slot_width(scene: &Scene, line: &Line, side: Side) -> f64 {
    let metal = Metal::of(&scene.primitives);
    let half_width = line.bounds().size()[line.field] / 2.0;
    let distances =
        (1..SLOT_STEPS).map(|step| half_width * f64::from(step) / f64::from(SLOT_STEPS));
    let is_metal = |inwards: &f64| {
        let from_middle = side.outward() * (half_width - inwards);
        metal.contains(shifted(line.probed().centre(), line.field, from_middle))
    };
    // A port that is a little too wide begins in the ground.
    let mut inwards = distances.skip_while(is_metal);
    let slot_start = inwards.next().unwrap_or_default();
    inwards.find(is_metal).unwrap_or(half_width) - slot_start
}
