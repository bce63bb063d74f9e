//! Cross-sections of a simulation, with its sources, monitors and absorbing layers.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use simgate_report::{Color, Drawing, Panels, Shape};

use super::{Simulation, annotations};
use crate::grid::Grid;
use crate::model::{
    AXES, BACKGROUND, Bounds, Face, Model, Section, Side, Structure, WorkLimit, transverse_axes,
};
use crate::notes::rounded;

/// The number of even cuts along each side of a plane, about one for each pixel.
const DIVISIONS: usize = 700;
/// The coarser division that is tried if the geometry is too intricate for [`DIVISIONS`].
const COARSE_DIVISIONS: usize = DIVISIONS / 4;
/// A flat axis is drawn this many times thinner than the longest side, on each side of its centre.
const FLAT_AXIS_DIVISOR: f64 = 20.0;
/// The colours of media. The remaining colours mark sources, monitors and absorbing layers.
const MEDIUM_COLORS: [Color; 5] = [
    Color::Blue,
    Color::Sky,
    Color::Purple,
    Color::Yellow,
    Color::Black,
];

pub struct CrossSection {
    pub png: Vec<u8>,
    /// A JSON object that says which planes are shown.
    pub details: Value,
}

impl Simulation {
    /// Draws the plane normal to `axis` (0 to 2), or every plane that has an area.
    ///
    /// Without a position, a plane passes through the structures. A simulation with errors is
    /// drawn too, as long as its geometry can be built.
    pub fn cross_section(
        &self,
        axis: Option<usize>,
        position_um: Option<f64>,
    ) -> Result<CrossSection> {
        let model = self.model()?;
        ensure!(
            axis.is_none_or(|axis| axis < 3),
            "the axis must be x, y or z"
        );
        ensure!(
            axis.is_some() || position_um.is_none(),
            "a position needs an axis; give both"
        );
        let flat = model.domain.flat_axes();
        let axes = match axis.or(flat.first().copied()) {
            Some(axis) => vec![axis],
            None => vec![2, 1, 0],
        };
        let view = view_bounds(model, self.examined.grid.as_ref());
        let mut panels = Panels::new();
        let mut planes = Vec::new();
        for axis in axes {
            let position = position_um.unwrap_or_else(|| default_position(model, axis));
            let low = model.domain.low[axis];
            let high = model.domain.high[axis];
            ensure!(
                (low..=high).contains(&position),
                "the domain spans {low} to {high} µm along {}, but the position is: {position}",
                AXES[axis]
            );
            let plane = view.slice(axis, position);
            panels = panels.panel(annotations::add(
                drawing(model, &plane, axis)?,
                model,
                &self.validation.ports,
                &plane,
                axis,
            ));
            planes.push(json!({ "axis": AXES[axis], "position_um": position }));
        }
        Ok(CrossSection {
            png: panels.png()?,
            details: json!({
                "planes": planes,
                "valid": self.validation.valid,
                "digest": self.validation.digest,
                "note": "Structures are drawn as written, before any mirroring. Dashed sources and monitors lie off the plane.",
            }),
        })
    }
}

/// The region to draw: the domain with its absorbing layers, and some thickness on a flat axis.
fn view_bounds(model: &Model, grid: Option<&Grid>) -> Bounds {
    let mut view = grid.map_or(model.domain, Grid::bounds);
    let longest = view.size().into_iter().fold(0.0, f64::max);
    for axis in model.domain.flat_axes() {
        view.low[axis] = model.center[axis] - longest / FLAT_AXIS_DIVISOR;
        view.high[axis] = model.center[axis] + longest / FLAT_AXIS_DIVISOR;
    }
    view
}

/// The centre of the domain if the last structure spans it, or else the middle of that structure.
fn default_position(model: &Model, axis: usize) -> f64 {
    let center = model.center[axis];
    let regions = model.structures.iter().rev();
    let mut regions =
        regions.filter_map(|structure| structure.geometry.bounds.intersection(&model.domain));
    match regions.next() {
        Some(region) if !(region.low[axis] < center && center < region.high[axis]) => {
            region.middle(axis)
        }
        _ => center,
    }
}

fn drawing(model: &Model, view: &Bounds, axis: usize) -> Result<Drawing> {
    let [u, v] = transverse_axes(axis);
    let mut shapes = structure_shapes(model, view, axis)?;
    shapes.extend(boundary_shapes(model, view, axis));
    shapes.extend(source_and_monitor_shapes(model, view, axis));
    let title = format!("{} = {} µm", AXES[axis], rounded(view.low[axis]));
    let drawing = Drawing::new(
        &title,
        &format!("{} (µm)", AXES[u]),
        &format!("{} (µm)", AXES[v]),
    )
    .x_range(view.low[u], view.high[u])
    .y_range(view.low[v], view.high[v]);
    Ok(shapes.into_iter().fold(drawing, Drawing::shape))
}

/// The projection of a region along `axis`.
fn rectangle(label: &str, region: &Bounds, axis: usize) -> Shape {
    let [u, v] = transverse_axes(axis);
    Shape::rectangle(
        label,
        (region.low[u], region.low[v]),
        (region.high[u], region.high[v]),
    )
}

/// The absorbing layers and the symmetry planes.
fn boundary_shapes(model: &Model, view: &Bounds, axis: usize) -> Vec<Shape> {
    let mut shapes = Vec::new();
    for face in transverse_axes(axis).into_iter().flat_map(Face::of_axis) {
        let along = face.axis;
        if let Some(layers) = model.boundary(face).layers() {
            let mut region = *view;
            match face.side {
                Side::Lower => region.high[along] = model.domain.low[along],
                Side::Upper => region.low[along] = model.domain.high[along],
            }
            let shape = rectangle(&layers.kind.to_string(), &region, axis);
            shapes.push(shape.color(Color::Grey).translucent());
        }
        if face.side == Side::Lower && model.is_symmetric(along) {
            let plane = view.slice(along, model.center[along]);
            shapes.push(
                rectangle("Symmetry plane", &plane, axis)
                    .color(Color::Grey)
                    .outlined()
                    .dashed(),
            );
        }
    }
    shapes
}

fn source_and_monitor_shapes(model: &Model, view: &Bounds, axis: usize) -> Vec<Shape> {
    let position = view.low[axis];
    let mut shapes = Vec::new();
    let monitors = model
        .monitors
        .iter()
        .map(|monitor| ("Monitor", Color::Orange, monitor.bounds));
    let sources = model
        .sources
        .iter()
        .map(|source| ("Source", Color::Red, source.bounds));
    for (label, color, bounds) in monitors.chain(sources) {
        let Some(projected) = bounds.slice(axis, position).intersection(view) else {
            continue;
        };
        let shape = rectangle(label, &projected, axis).color(color).outlined();
        let is_cut = (bounds.low[axis]..=bounds.high[axis]).contains(&position);
        if is_cut {
            shapes.push(shape);
        } else if projected.flat_axes().len() < 3 {
            // A dot cannot be dashed, so a point off the plane is left out.
            shapes.push(shape.dashed());
        }
    }
    shapes
}

/// Polygons that cover every medium but the background.
fn structure_shapes(model: &Model, view: &Bounds, axis: usize) -> Result<Vec<Shape>> {
    let order = model.painting_order();
    let section = [DIVISIONS, COARSE_DIVISIONS]
        .into_iter()
        .find_map(|divisions| {
            Section::of(
                order.iter().copied(),
                view,
                axis,
                view,
                divisions,
                &WorkLimit::default(),
            )
        })
        .context("the geometry is too intricate to draw; use the official client's `plot`")?;
    let mut strips = strips(&section);
    strips.extend(sheets(&order, view, axis));
    let solids = strips.iter().filter(|strip| strip.medium != BACKGROUND);
    Ok(solids.map(|strip| strip.shape(model)).collect())
}

/// Joins the patches of a section into strips, so that the drawing has few shapes.
fn strips(section: &Section<'_>) -> Vec<Strip> {
    let columns = &section.columns.positions;
    let rows = &section.rows.positions;
    let media: Vec<usize> = section
        .patches
        .iter()
        .map(|patch| patch.map_or(BACKGROUND, |top| top.medium))
        .collect();
    let lines: Vec<&[usize]> = media.chunks(section.columns.patch_count()).collect();
    // Equal rows form a band. Each run of one medium in it continues a strip of the band below, or
    // starts a new one.
    let mut closed = Vec::new();
    let mut open: Vec<Strip> = Vec::new();
    let mut row = 0;
    for band in lines.chunk_by(|a, b| a == b) {
        let mut below = std::mem::take(&mut open);
        let mut start = 0;
        for run in band[0].chunk_by(|a, b| a == b) {
            let end = start + run.len();
            let left = columns[start];
            let right = columns[end];
            let continued = below.iter().position(|strip| {
                let touches = |below: &Rectangle| below.left < right && left < below.right;
                strip.medium == run[0] && strip.rectangles.last().is_some_and(touches)
            });
            let new_strip = Strip {
                medium: run[0],
                rectangles: Vec::new(),
            };
            let mut strip = continued.map_or(new_strip, |index| below.swap_remove(index));
            strip.rectangles.push(Rectangle {
                left,
                right,
                bottom: rows[row],
                top: rows[row + band.len()],
            });
            open.push(strip);
            start = end;
        }
        closed.append(&mut below);
        row += band.len();
    }
    closed.append(&mut open);
    closed
}

/// The lines in which sheets cross the plane. They cover no patch of a section.
fn sheets(order: &[&Structure], view: &Bounds, axis: usize) -> Vec<Strip> {
    let mut sheets = Vec::new();
    let [u, v] = transverse_axes(axis);
    for structure in order {
        for part in structure.geometry.parts() {
            let is_sheet = [u, v].iter().any(|&side| part.bounds.size()[side] == 0.0);
            if let Some(line) = part.bounds.intersection(view).filter(|_| is_sheet) {
                let rectangles = vec![Rectangle {
                    left: line.low[u],
                    right: line.high[u],
                    bottom: line.low[v],
                    top: line.high[v],
                }];
                sheets.push(Strip {
                    medium: structure.medium,
                    rectangles,
                });
            }
        }
    }
    sheets
}

/// A stack of rectangles of one medium, each touching the one below.
struct Strip {
    medium: usize,
    rectangles: Vec<Rectangle>,
}

struct Rectangle {
    left: f64,
    right: f64,
    bottom: f64,
    top: f64,
}

impl Strip {
    fn shape(&self, model: &Model) -> Shape {
        let medium = &model.media[self.medium];
        let label = match &medium.name {
            Some(name) => format!("{name:.30}"),
            None => format!("{} {}", medium.medium_type, self.medium),
        };
        let left_side = self.rectangles.iter().flat_map(|rectangle| {
            [
                (rectangle.left, rectangle.bottom),
                (rectangle.left, rectangle.top),
            ]
        });
        let right_side = self.rectangles.iter().rev().flat_map(|rectangle| {
            [
                (rectangle.right, rectangle.top),
                (rectangle.right, rectangle.bottom),
            ]
        });
        Shape::polygon(&label, left_side.chain(right_side))
            .color(MEDIUM_COLORS[(self.medium - 1) % MEDIUM_COLORS.len()])
    }
}
