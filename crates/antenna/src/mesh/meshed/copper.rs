//! Gives a lossy sheet the resistance that it has in its surroundings.
//!
//! The engine's sheet carries equal currents on its two faces, and the grid cannot resolve the
//! current that crowds at a rim. Both make the loss too low: by half under a patch. So each part of
//! a sheet gets the conductivity and the thickness that restore its resistance.

use std::f64::consts::{FRAC_2_PI, PI};

use crate::geometry::{Axis, Bounds, Side, shifted};
use crate::mesh::Mesh;
use crate::mesh::lines::{cell_around, nearest_line};
use crate::mesh::wiring::Wiring;
use crate::metal::Metal;
use crate::scene::{Boundary, Material, Primitive};

/// The current on the last line of a sheet is that of this many cells next to the rim.
const RIM_CELLS: f64 = 0.8;
/// The engine doubles the resistance of the last line by itself.
const ENGINE_RIM_FACTOR: f64 = 2.0;

/// The boxes of a lossy sheet, each with its material, the rims first. `own` is the sheet's wiring,
/// and `all` that of all metal.
pub(super) fn boxes(
    mesh: &Mesh,
    metal: &Metal<'_>,
    sheet: &Primitive,
    own: &Wiring,
    all: &Wiring,
) -> Vec<(Bounds, Material)> {
    let bounds = sheet.shape.bounds();
    let (
        Some(normal),
        Material::ConductingSheet {
            sigma,
            thickness_um,
        },
    ) = (bounds.sheet_normal(), sheet.material)
    else {
        // The review refuses a lossy sheet that is not flat.
        return vec![(bounds, sheet.material)];
    };
    let mut pieces = Vec::new();
    for along in normal.across() {
        let aside = normal.normal_with(along);
        let mut rims = Wiring::around(&mesh.lines, bounds);
        rims.add(bounds, |segment| {
            segment.size()[along] > 0.0
                && own.covers(segment)
                && is_on_rim(mesh, all, segment, aside)
        });
        for rim in rims.boxes() {
            let cell = cell_around(&mesh.lines[aside], rim.min[aside]);
            let factor = rim_factor(cell, thickness_um / 1e3) / ENGINE_RIM_FACTOR;
            // This scales the sheet's impedance by `factor` at every frequency.
            let material = Material::ConductingSheet {
                sigma: sigma / factor.powi(2),
                thickness_um: thickness_um * factor,
            };
            pieces.push((rim, material));
        }
    }
    for piece in own.boxes() {
        let factor = 1.0 + imbalance(mesh, metal, all, piece, normal).powi(2);
        // This scales the surface impedance by `factor`, and keeps the resistance to direct current.
        let material = Material::ConductingSheet {
            sigma: sigma / factor.powi(2),
            thickness_um: thickness_um * factor.powi(2),
        };
        pieces.push((piece, material));
    }
    pieces
}

/// True if the metal does not continue from a link to one of its two neighbours along `aside`.
fn is_on_rim(mesh: &Mesh, all: &Wiring, segment: Bounds, aside: Axis) -> bool {
    Side::BOTH.into_iter().any(|side| {
        let step = side.outward() * mesh.cell_beyond(aside, segment.min[aside], side);
        !all.covers(Bounds::between(
            segment.min,
            shifted(segment.min, aside, step),
        ))
    })
}

/// The loss on the last line of a sheet, over that of its current spread evenly across a cell.
///
/// The current rises as 1/√x towards a rim, so its loss diverges as ln x. For a square edge the
/// integral stops at thickness/(4π·e^π) from the rim.
fn rim_factor(cell: f64, thickness: f64) -> f64 {
    let stopping_distance = thickness / (4.0 * PI * PI.exp());
    let logarithm = (RIM_CELLS * cell / stopping_distance).ln();
    (logarithm / (4.0 * RIM_CELLS)).max(RIM_CELLS.recip())
}

/// The difference of the currents on a sheet's two faces, over their sum: 0 in free space, and 1
/// where the field is all on one side. It follows from the strip's image in the nearest conductor.
fn imbalance(mesh: &Mesh, metal: &Metal<'_>, all: &Wiring, piece: Bounds, normal: Axis) -> f64 {
    let widths = normal
        .across()
        .map(|axis| run_length(mesh, all, piece, axis));
    let width = widths[0].min(widths[1]);
    let plane = piece.min[normal];
    let from_side = |side: Side| {
        let face = normal.face(side);
        let wall = mesh.domain().position(face);
        let column = piece.union(piece.flattened(normal, wall));
        let conductors = (metal.conductors_near(column))
            .map(|other| other.shape.bounds().span(normal)[side.opposite()]);
        let distance = conductors
            .chain((mesh.boundaries[face] == Boundary::Pec).then_some(wall))
            .map(|position| (position - plane) * side.outward())
            .filter(|&distance| distance > 0.0)
            .fold(f64::INFINITY, f64::min);
        FRAC_2_PI * (width / (4.0 * distance)).atan()
    };
    (from_side(Side::High) - from_side(Side::Low)).abs()
}

/// The length along `axis` of the unbroken metal through the middle of `piece`.
fn run_length(mesh: &Mesh, all: &Wiring, piece: Bounds, axis: Axis) -> f64 {
    let on_line =
        |axis: Axis| mesh.lines[axis][nearest_line(&mesh.lines[axis], piece.middle(axis))];
    let start = Axis::ALL.map(on_line);
    let reach = |side: Side| {
        let mut end = start;
        loop {
            let cell = mesh.cell_beyond(axis, end[axis], side);
            let next = shifted(end, axis, side.outward() * cell);
            if !all.covers(Bounds::between(end, next)) {
                // The rim lies about a third of a cell beyond the last line.
                return (end[axis] - start[axis]).abs() + cell / 3.0;
            }
            end = next;
        }
    };
    reach(Side::Low) + reach(Side::High)
}
