//! Puts each port on the lines that the mesh has, and measures the inductance that this adds.
//!
//! A port is a conductor between its ends, so it has the inductance of a wire of some equivalent
//! radius. On the mesh that radius follows the cells, and so changes with every refinement. The
//! difference from the drawn radius is a series inductance, which is taken out of the results.

use std::f64::consts::TAU;

use crate::geometry::{Axis, Bounds, Point, Side, TOLERANCE};
use crate::mesh::lines::{RimRule, cell_around, lines_within, nearest_line};
use crate::mesh::{Mesh, growth_ratio};
use crate::metal::Metal;
use crate::scene::{LumpedPort, Port, PortKind, Primitive, Scene};
use crate::shape::Curvature;
use crate::units::VACUUM_PERMEABILITY;

/// A port of no width stands for a pin. Unless it continues a rod, its radius is at most this many
/// wavelengths in the densest dielectric, and at most the following fraction of its length.
const PIN_RADIUS_WAVELENGTHS: f64 = 0.01;
const PIN_RADIUS_LENGTHS: f64 = 0.25;
/// The lines within this many radii of a rod's axis lie in its metal.
const ROD_REACH: f64 = 1.06;
/// A square bar acts as a wire whose radius is 0.59 of its side, which is this much more than a
/// strip of the same perimeter.
const SQUARE_BAR_EXCESS: f64 = 0.18;
/// A port with fewer lines than this keeps as many on each side of its middle, so that it does not
/// move sideways.
const FEW_LINES: usize = 6;
/// The most lines by which a port's end moves outwards to reach its conductor.
const MAX_END_STEPS: usize = 2;

/// The ports on mesh lines, and the excess inductance of each. `conductors` are on mesh lines too.
pub(super) fn on_lines(
    mesh: &Mesh,
    drawn: &Scene,
    conductors: &[Primitive],
) -> (Vec<Port>, Vec<f64>) {
    let (drawn_metal, meshed_metal) = (Metal::of(&drawn.primitives), Metal::of(conductors));
    let on_lines = |port: &Port| {
        let PortKind::Lumped(lumped) = &port.kind;
        let gap = gap_on_lines(mesh, lumped, &drawn_metal, &meshed_metal);
        let mut moved = port.clone();
        for axis in Axis::ALL {
            let is_reversed = lumped.start[axis] > lumped.stop[axis];
            let [low, high] = gap.span(axis);
            let mut ends = if is_reversed {
                [high, low]
            } else {
                [low, high]
            }
            .into_iter();
            moved.remap(axis, &mut |end| ends.next().unwrap_or(end));
        }
        let excess_h = drawn_radius(drawn, lumped, &drawn_metal).map_or(0.0, |radius| {
            let length_m = lumped.gap().size()[lumped.direction] / 1e3;
            let on_mesh = radius_on_mesh(mesh, drawn, gap, lumped.direction);
            VACUUM_PERMEABILITY / TAU * length_m * (radius / on_mesh).ln()
        });
        (moved, excess_h)
    };
    drawn.ports.iter().map(on_lines).unzip()
}

fn gap_on_lines(mesh: &Mesh, port: &LumpedPort, drawn: &Metal<'_>, meshed: &Metal<'_>) -> Bounds {
    let mut gap = port.gap();
    let along = port.direction;
    // A pin that continues a rod is laid across the rod, which leaves little to correct.
    if let Some(radius) = rod_radius(port, drawn).filter(|_| gap.flat_axis_count() == 2) {
        let [across, _] = along.across();
        gap.min[across] -= ROD_REACH * radius;
        gap.max[across] += ROD_REACH * radius;
    }
    for axis in along.across() {
        let lines = &mesh.lines[axis];
        let ends = gap
            .span(along)
            .map(|end| gap.flattened(along, end).centre());
        let middle = nearest_line(lines, mesh.line_keeping_contacts(drawn, ends, axis));
        let within = lines_within(lines, gap.span(axis));
        let mut below = middle.saturating_sub(within.start);
        let mut above = within.end.saturating_sub(middle + 1);
        if within.len() < FEW_LINES {
            below = below.min(above);
            above = below;
        }
        (gap.min[axis], gap.max[axis]) = (lines[middle - below], lines[middle + above]);
    }

    let lines = &mesh.lines[along];
    let [low, mut high] = Side::BOTH.map(|side| {
        let nearest = nearest_line(lines, gap.span(along)[side]);
        let outward = side.outward() as isize;
        let steps = 0..=MAX_END_STEPS as isize;
        let mut candidates = steps.filter_map(|step| nearest.checked_add_signed(step * outward));
        let touches_metal = |&line: &usize| {
            let end = lines
                .get(line)
                .map(|&position| gap.flattened(along, position));
            end.is_some_and(|end| meshed.conductors_near(end).next().is_some())
        };
        candidates.find(touches_metal).unwrap_or(nearest)
    });
    if high <= low {
        high = (low + 1).min(lines.len() - 1);
    }
    // A sheet reaches a little into the end cell, and the port begins where the sheet ends. The
    // engine takes the line all the same.
    let [start, stop] = Side::BOTH.map(|side| {
        let line = lines[[low, high][side]];
        let pieces = meshed.conductors_near(gap.flattened(along, line));
        let reaches = pieces.map(|piece| {
            (line - piece.shape.bounds().span(along)[side.opposite()]) * side.outward()
        });
        let half_cell = mesh.cell_beyond(along, line, side.opposite()) / 2.0;
        line - side.outward()
            * reaches
                .filter(|&reach| reach < half_cell)
                .fold(0.0, f64::max)
    });
    (gap.min[along], gap.max[along]) = (start, stop);
    gap
}

/// The equivalent radius of the port as drawn. `None` on a wire of zero radius, which has none.
fn drawn_radius(scene: &Scene, port: &LumpedPort, metal: &Metal<'_>) -> Option<f64> {
    let section =
        |bounds: Bounds| bar_radius(port.direction.across().map(|axis| bounds.size()[axis]));
    if section(port.gap()) > 0.0 {
        return Some(section(port.gap()));
    }
    let wavelength = scene.band.shortest_wavelength() / scene.largest_refractive_index();
    let free_radius = (PIN_RADIUS_WAVELENGTHS * wavelength)
        .min(PIN_RADIUS_LENGTHS * port.gap().size()[port.direction]);
    let conductors = [port.start, port.stop]
        .into_iter()
        .filter_map(|end| metal.conductor_at(end));
    let radius = conductors
        .map(|conductor| section(conductor.shape.bounds()))
        .fold(rod_radius(port, metal).unwrap_or(free_radius), f64::min);
    (radius > 0.0).then_some(radius)
}

/// The radius of the thinner rod on whose axis the port lies, if there is one.
fn rod_radius(port: &LumpedPort, metal: &Metal<'_>) -> Option<f64> {
    let radius_at = |end: Point| {
        let shape = &metal.conductor_at(end)?.shape;
        let bounds = shape.bounds();
        let is_on_axis = (port.direction.across().into_iter())
            .all(|axis| (bounds.middle(axis) - end[axis]).abs() < TOLERANCE);
        match shape.curvature(port.direction) {
            Curvature::Along { radius } if is_on_axis && radius < bounds.size()[port.direction] => {
                Some(radius)
            }
            _ => None,
        }
    };
    [port.start, port.stop]
        .into_iter()
        .filter_map(radius_at)
        .reduce(f64::min)
}

/// The equivalent radius of the lines in `gap`. Like a sheet, they act as if they were a little
/// wider than they are.
fn radius_on_mesh(mesh: &Mesh, scene: &Scene, gap: Bounds, direction: Axis) -> f64 {
    let [u, v] = direction.across();
    let size = gap.size();
    let (wide, narrow) = if size[u] >= size[v] { (u, v) } else { (v, u) };
    let across = cell_around(&mesh.lines[narrow], gap.middle(narrow));
    let rule = RimRule::new(across, growth_ratio(scene));
    let depth = |side: Side| rule.depth(mesh.cell_beyond(wide, gap.span(wide)[side], side));
    bar_radius([size[u], size[v]]) + (depth(Side::Low) + depth(Side::High)) / 4.0
}

/// The radius of the round wire that has the inductance of a rectangular bar. It is a quarter of
/// the width for a strip.
fn bar_radius([width, height]: [f64; 2]) -> f64 {
    (width + height + SQUARE_BAR_EXCESS * 2.0 * (width * height).sqrt()) / 4.0
}
