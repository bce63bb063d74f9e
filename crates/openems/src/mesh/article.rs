//! The mesh of Flores Córdova 2026: cells of one vacuum size everywhere, whatever the permittivity.

use anyhow::Result;

use super::features::{self, Lie};
use super::{Lines, Mesh, check_line_count};
use crate::scene::{Axis, Boundary, Bounds, LIGHT_SPEED, Scene};

/// Lines closer than this many millimetres are one line.
const SAME_LINE: f64 = 1e-6;

pub(super) fn mesh(scene: &Scene, bounds: Bounds) -> Result<Mesh> {
    let mut mesh = Mesh {
        lines: Default::default(),
        boundaries: scene.boundaries.unwrap_or([Boundary::Mur; 6]),
        resolution_mm: LIGHT_SPEED / scene.band.fmax_ghz / scene.mesh.divisor,
        air_margin_mm: (scene.air_margin_mm).unwrap_or(LIGHT_SPEED / scene.band.fmin_ghz / 4.0),
    };
    for axis in Axis::ALL {
        let i = axis.index();
        // A PML lies inside this margin.
        let margin = |face: usize| f64::from(mesh.boundaries[face].absorbs()) * mesh.air_margin_mm;
        let ends = [
            bounds.min[i] - margin(2 * i),
            bounds.max[i] + margin(2 * i + 1),
        ];
        check_line_count((ends[1] - ends[0]) / mesh.resolution_mm)?;
        let fixed = fixed_lines(scene, axis, ends, mesh.resolution_mm)?;
        mesh.lines[i] = fill(&fixed, mesh.resolution_mm, scene.mesh.smooth_ratio);
        check_line_count(mesh.lines[i].len() as f64)?;
    }
    Ok(mesh)
}

fn fixed_lines(scene: &Scene, axis: Axis, ends: [f64; 2], resolution: f64) -> Result<Vec<f64>> {
    let i = axis.index();
    let edge_cell = resolution / 2.0;
    let mut exact: Vec<f64> = (scene.ports.iter())
        .flat_map(|port| [port.start[i], port.stop[i]])
        .chain(ends)
        .collect();
    let mut derived = Vec::new();
    for primitive in &scene.primitives {
        let (shape, conducts) = (&primitive.shape, primitive.material.conducts());
        let (low, high) = (shape.bounds().min[i], shape.bounds().max[i]);
        let mut divide = |cells: f64| -> Result<()> {
            check_line_count(derived.len() as f64 + cells)?;
            let steps = 1..cells as usize;
            derived.extend(steps.map(|step| low + (high - low) * step as f64 / cells));
            Ok(())
        };
        if !conducts && high - low < resolution {
            divide(f64::from(scene.mesh.thin_layer_cells))?;
        }
        match features::lie(shape, axis) {
            Some(Lie::Across { centre, .. }) => exact.extend([low, centre, high]),
            Some(Lie::Along) => exact.extend([low, high]),
            Some(Lie::Slanted { radius }) => {
                // Wider cells would break the staircase into pieces.
                divide(((high - low) / radius).ceil())?;
                exact.extend([low, high]);
            }
            None => {
                let thirds = conducts && axis != Axis::Z && high - low >= edge_cell;
                for edge in features::edges(shape, axis) {
                    if thirds {
                        derived.extend(edge.thirds(edge_cell));
                    } else {
                        exact.push(edge.position);
                    }
                }
                let corners = features::slanted_spans(shape, axis).into_iter().flatten();
                let mut spaced = Lines::default();
                corners.for_each(|corner| spaced.add(corner, edge_cell / 2.0));
                derived.extend(spaced.0);
            }
        }
    }
    check_line_count((exact.len() + derived.len()) as f64 / 4.0)?;
    let mut lines = Lines::default();
    for position in exact.into_iter().chain(derived) {
        if (ends[0]..=ends[1]).contains(&position) {
            lines.add(position, SAME_LINE);
        }
    }
    Ok(lines.0)
}

/// Divides every gap wider than `largest`, the narrowest first, so that each meets the cells
/// that its neighbours already have.
fn fill(fixed: &[f64], largest: f64, ratio: f64) -> Vec<f64> {
    let mut gaps: Vec<Vec<f64>> = fixed.windows(2).map(|it| vec![it[1] - it[0]]).collect();
    let mut order: Vec<usize> = (0..gaps.len()).filter(|&i| gaps[i][0] > largest).collect();
    order.sort_by(|&a, &b| gaps[a][0].total_cmp(&gaps[b][0]));
    for i in order {
        let before = i.checked_sub(1).and_then(|before| gaps[before].last());
        let after = gaps.get(i + 1).and_then(|cells| cells.first());
        let neighbours = [before, after].map(|cell| cell.map_or(largest, |&it| it.min(largest)));
        gaps[i] = cells_across(gaps[i][0], neighbours, largest, ratio);
    }
    let mut lines = Vec::new();
    for (&start, cells) in fixed.iter().zip(&gaps) {
        lines.extend(cells.iter().scan(start, |next, cell| {
            Some(std::mem::replace(next, *next + cell))
        }));
    }
    lines.extend(fixed.last());
    lines
}

/// Cells grow from both ends, the smaller side first, until they cover `width`; then all shrink
/// to fit.
fn cells_across(width: f64, neighbours: [f64; 2], largest: f64, ratio: f64) -> Vec<f64> {
    // Each side's growth is eased so that a whole number of steps arrives at the largest cell.
    let growth = neighbours.map(|cell| {
        let steps = (largest / cell).log(ratio).ceil().max(1.0);
        (largest / cell).powf(steps.recip())
    });
    let mut last = neighbours;
    let mut sides = [Vec::new(), Vec::new()];
    let mut covered = 0.0;
    while covered < width * (1.0 - 1e-12) {
        let side = usize::from(last[1] < last[0]);
        last[side] = (last[side] * growth[side]).min(largest);
        sides[side].push(last[side]);
        covered += last[side];
    }
    let cells = sides[0].iter().chain(sides[1].iter().rev());
    cells.map(|cell| cell * width / covered).collect()
}
