//! The mesh of Flores Córdova 2026: cells of one vacuum size everywhere, whatever the permittivity.

use anyhow::Result;

use super::Mesh;
use super::limits::check_line_count;
use super::lines::{Lines, SAME_LINE_MM, thirds_rule};
use super::smoothing::smooth;
use crate::geometry::{Axis, Bounds, Side};
use crate::scene::{Boundary, Scene};
use crate::shape::Curvature;

/// The default air margin, in longest wavelengths.
const AIR_MARGIN_WAVELENGTHS: f64 = 0.25;
/// Bodies share lines, so the line limit allows this many requested positions for each line.
const REQUESTS_PER_LINE: f64 = 4.0;

pub(super) fn mesh(scene: &Scene, bounds: Bounds) -> Result<Mesh> {
    let mut mesh = Mesh {
        lines: Default::default(),
        boundaries: scene.boundaries.unwrap_or([Boundary::Mur; 6]),
        resolution_mm: scene.band.shortest_wavelength() / scene.mesh.divisor,
        air_margin_mm: scene
            .air_margin_mm
            .unwrap_or(AIR_MARGIN_WAVELENGTHS * scene.band.longest_wavelength()),
    };
    for axis in Axis::ALL {
        // The cells of a PML are taken out of the air margin.
        let margin = |side: Side| {
            if mesh.boundaries[axis.face(side)].absorbs() {
                mesh.air_margin_mm
            } else {
                0.0
            }
        };
        let ends = [
            bounds.min[axis] - margin(Side::Low),
            bounds.max[axis] + margin(Side::High),
        ];
        check_line_count((ends[Side::High] - ends[Side::Low]) / mesh.resolution_mm)?;
        let fixed = fixed_lines(scene, axis, ends, mesh.resolution_mm)?;
        let smoothed = |lines: &[f64]| smooth(lines, mesh.resolution_mm, scene.mesh.smooth_ratio);
        // A short, steep taper can leave a cell that is too wide, which a second pass divides.
        let first_pass = smoothed(&fixed);
        mesh.lines[axis] = smoothed(&first_pass);
        check_line_count(mesh.lines[axis].len() as f64)?;
    }
    Ok(mesh)
}

/// The lines that the geometry requires between the domain's `ends`, before smoothing.
fn fixed_lines(scene: &Scene, axis: Axis, ends: [f64; 2], resolution: f64) -> Result<Vec<f64>> {
    let edge_cell = resolution / 2.0;
    // Exact lines lie on the geometry, and take precedence over derived lines that coincide.
    let mut exact: Vec<f64> = scene
        .ports
        .iter()
        .flat_map(|port| port.required_lines(axis))
        .chain(ends)
        .collect();
    let mut derived = Vec::new();
    for primitive in &scene.primitives {
        let shape = &primitive.shape;
        let conducts = primitive.material.conducts();
        let [low, high] = shape.bounds().span(axis);
        let mut divide = |cells: f64| -> Result<()> {
            check_line_count(derived.len() as f64 + cells)?;
            let steps = 1..cells as usize;
            derived.extend(steps.map(|step| low + (high - low) * step as f64 / cells));
            Ok(())
        };
        if !conducts && high - low < resolution {
            divide(f64::from(scene.mesh.thin_layer_cells))?;
        }
        match shape.curvature(axis) {
            Curvature::Across { centre, .. } => exact.extend([low, centre, high]),
            Curvature::Along { .. } => exact.extend([low, high]),
            Curvature::Slanted { radius } => {
                // Wider cells would break the staircase into pieces.
                divide(((high - low) / radius).ceil())?;
                exact.extend([low, high]);
            }
            Curvature::None => {
                let uses_thirds_rule = conducts && axis != Axis::Z && high - low >= edge_cell;
                for edge in shape.edges(axis) {
                    if uses_thirds_rule {
                        derived.extend(thirds_rule(&edge, edge_cell));
                    } else {
                        exact.push(edge.position);
                    }
                }
                let sides = shape.slanted_sides();
                let crossing = sides.iter().filter(|side| side.normal[axis] != 0.0);
                let corners = crossing.flat_map(|side| side.extent.span(axis));
                let mut spaced = Lines::default();
                for corner in corners {
                    spaced.add(corner, edge_cell / 2.0);
                }
                derived.extend(spaced.into_vec());
            }
        }
    }
    check_line_count((exact.len() + derived.len()) as f64 / REQUESTS_PER_LINE)?;
    let mut lines = Lines::default();
    for position in exact.into_iter().chain(derived) {
        if (ends[Side::Low]..=ends[Side::High]).contains(&position) {
            lines.add(position, SAME_LINE_MM);
        }
    }
    Ok(lines.into_vec())
}
