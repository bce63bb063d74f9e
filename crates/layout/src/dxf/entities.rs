//! The entities of a drawing as lines and areas in millimetres, with its blocks expanded.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use super::curves::{Polyline, Spline, Vertex, ellipse, sweep_between};
use super::hatch;
use super::records::{Drawing, Record};
use crate::Unit;
use crate::budget::Budget;
use crate::plane::{Point, Region, Ring, Transform, arc, circle};
use crate::unit::number;

const MAX_BLOCK_DEPTH: usize = 16;
/// The layer whose entities, within a block, take the layer of the block's insertion.
const DEFAULT_LAYER: &str = "0";
const ANNOTATIONS: [&str; 15] = [
    "ATTDEF",
    "ATTRIB",
    "DIMENSION",
    "ARC_DIMENSION",
    "IMAGE",
    "LEADER",
    "MLEADER",
    "MULTILEADER",
    "MTEXT",
    "POINT",
    "RAY",
    "TEXT",
    "TOLERANCE",
    "VIEWPORT",
    "XLINE",
];
/// The entities whose coordinates are those of the drawing, whatever their extrusion direction.
const IN_WORLD_COORDINATES: [&str; 4] = ["LINE", "SPLINE", "ELLIPSE", "3DFACE"];
const CLOSED_FLAG: u32 = 1;
const SPATIAL_POLYLINE_FLAG: u32 = 8;
const MESH_FLAGS: u32 = 16 | 64;
const CONTROL_VERTEX_FLAG: u32 = 16;
const EXTERNAL_BLOCK_FLAG: u32 = 4;

/// What one layer shows.
#[derive(Debug, Default)]
pub(super) struct Figures {
    /// Lines that may join into outlines.
    pub(super) paths: Vec<Vec<Point>>,
    pub(super) outlines: Vec<Ring>,
    /// Anticlockwise outlines of filled areas, with clockwise holes.
    pub(super) filled: Vec<Ring>,
    /// The kinds of the entities that may be copper and cannot be read.
    pub(super) unread: Vec<String>,
}

#[derive(Debug, Default)]
pub(super) struct Sketch {
    /// The layers that have shapes, by their names in capitals.
    pub(super) layers: BTreeMap<String, Figures>,
    /// How many entities of each kind are no shapes.
    pub(super) annotations: BTreeMap<&'static str, usize>,
}

/// Where the entities of the drawing or of a block go.
#[derive(Clone, Copy)]
struct Placement<'a> {
    transform: Transform,
    layer: &'a str,
    depth: usize,
}

enum Figure {
    Path(Vec<Point>),
    Outline(Ring),
    Filled(Vec<Ring>),
    Unread,
}

impl Sketch {
    pub(super) fn of(drawing: &Drawing<'_>, unit: Unit, budget: &mut Budget) -> Result<Self> {
        let mut sketch = Self::default();
        let placement = Placement {
            transform: Transform::scaling(unit.millimetres, unit.millimetres),
            layer: DEFAULT_LAYER,
            depth: 0,
        };
        for entity in &drawing.entities {
            (sketch.add(drawing, entity, placement, budget))
                .with_context(|| format!("a {:.40} of the drawing", entity.kind))?;
        }
        Ok(sketch)
    }

    fn add(
        &mut self,
        drawing: &Drawing<'_>,
        entity: &Record<'_>,
        placement: Placement<'_>,
        budget: &mut Budget,
    ) -> Result<()> {
        budget.spend(1 + entity.groups.len() / 4 + entity.vertices.len())?;
        let is_hidden = entity.number_or(67, 0.0)? == 1.0 || entity.number_or(60, 0.0)? == 1.0;
        let annotation = ANNOTATIONS.into_iter().find(|kind| *kind == entity.kind);
        if let Some(kind) = annotation.or(is_hidden.then_some("hidden or paper-space entity")) {
            *self.annotations.entry(kind).or_default() += 1;
            return Ok(());
        }
        let own_layer = entity.text(8).filter(|name| *name != DEFAULT_LAYER);
        let layer = own_layer.unwrap_or(placement.layer);
        let own_plane = plane_of(entity)?;
        let transform = own_plane
            .unwrap_or(Transform::IDENTITY)
            .then(placement.transform);
        if entity.kind == "INSERT" && own_plane.is_some() {
            let depth = placement.depth + 1;
            return self.insert(
                drawing,
                entity,
                Placement {
                    transform,
                    layer,
                    depth,
                },
                budget,
            );
        }
        // Curves are divided at their final size, so that the chords keep their tolerance.
        let scale = transform.stretch();
        let transform = Transform::scaling(1.0 / scale, 1.0 / scale).then(transform);
        let figure = match own_plane {
            Some(_) => figure(entity, scale, budget)?,
            None => Figure::Unread,
        };
        let figures = self
            .layers
            .entry(format!("{layer:.255}").to_uppercase())
            .or_default();
        let (list, rings) = match figure {
            Figure::Path(points) => (&mut figures.paths, vec![points]),
            Figure::Outline(ring) => (&mut figures.outlines, vec![ring]),
            Figure::Filled(rings) => (&mut figures.filled, rings),
            Figure::Unread => {
                figures.unread.push(format!("{:.40}", entity.kind));
                return Ok(());
            }
        };
        list.extend(rings.iter().map(|ring| transform.ring(ring)));
        budget.spend(rings.iter().map(Vec::len).sum())
    }

    fn insert(
        &mut self,
        drawing: &Drawing<'_>,
        insert: &Record<'_>,
        placement: Placement<'_>,
        budget: &mut Budget,
    ) -> Result<()> {
        let name = insert.name();
        ensure!(
            placement.depth <= MAX_BLOCK_DEPTH,
            "the block `{name:.60}` holds itself, or blocks are nested over {MAX_BLOCK_DEPTH} \
             deep; explode them"
        );
        let block = (drawing.blocks.get(&name))
            .with_context(|| format!("the block `{name:.60}` is not defined"))?;
        budget.spend(block.header.groups.len() / 4)?;
        ensure!(
            !block.header.has_flag(EXTERNAL_BLOCK_FLAG)?,
            "the block `{name:.60}` lies in another file; bind it into the drawing"
        );
        let value = |code, default| insert.number_or(code, default);
        let base = [
            block.header.number_or(10, 0.0)?,
            block.header.number_or(20, 0.0)?,
        ];
        let sized = Transform::translation(base.map(|length| -length))
            .then(Transform::scaling(value(41, 1.0)?, value(42, 1.0)?));
        let placed = Transform::rotation(value(50, 0.0)?)
            .then(Transform::translation([value(10, 0.0)?, value(20, 0.0)?]))
            .then(placement.transform);
        let [columns, rows] = [value(70, 1.0)?, value(71, 1.0)?].map(|it| (it as usize).max(1));
        let steps = [value(44, 0.0)?, value(45, 0.0)?];
        budget.spend(columns.saturating_mul(rows))?;
        for column in 0..columns {
            for row in 0..rows {
                let shift = [column as f64 * steps[0], row as f64 * steps[1]];
                let transform = sized.then(Transform::translation(shift)).then(placed);
                for entity in &block.entities {
                    self.add(
                        drawing,
                        entity,
                        Placement {
                            transform,
                            ..placement
                        },
                        budget,
                    )?;
                }
            }
        }
        Ok(())
    }
}

/// The map from an entity's own coordinates, or `None` if it does not lie parallel to the xy plane.
/// An entity that is seen from below has its x axis reversed.
fn plane_of(entity: &Record<'_>) -> Result<Option<Transform>> {
    let is_spatial = entity.kind == "POLYLINE" && entity.has_flag(SPATIAL_POLYLINE_FLAG)?;
    let tilt = entity
        .number_or(210, 0.0)?
        .hypot(entity.number_or(220, 0.0)?);
    if is_spatial || IN_WORLD_COORDINATES.contains(&entity.kind.as_str()) {
        return Ok((entity.kind != "ELLIPSE" || tilt < 1e-6).then_some(Transform::IDENTITY));
    }
    let facing = entity.number_or(230, 1.0)?.signum();
    Ok((tilt < 1e-6).then_some(Transform::scaling(facing, 1.0)))
}

/// The entity with every length multiplied by `scale`.
fn figure(entity: &Record<'_>, scale: f64, budget: &mut Budget) -> Result<Figure> {
    let length = |code| anyhow::Ok(entity.number(code)? * scale);
    let point = |x_code: u16| anyhow::Ok([length(x_code)?, length(x_code + 10)?]);
    Ok(match entity.kind.as_str() {
        "LINE" => Figure::Path(vec![point(10)?, point(11)?]),
        "CIRCLE" => Figure::Outline(circle(point(10)?, length(40)?)),
        "ARC" => {
            let [start, end] = [entity.number(50)?, entity.number(51)?].map(f64::to_radians);
            Figure::Path(arc(
                point(10)?,
                length(40)?,
                start,
                sweep_between(start, end),
            ))
        }
        "ELLIPSE" => {
            let [start, end] = [entity.number_or(41, 0.0)?, entity.number_or(42, 0.0)?];
            let ratio = entity.number(40)? * entity.number_or(230, 1.0)?.signum();
            let sweep = sweep_between(start, end);
            Figure::Path(ellipse(point(10)?, point(11)?, ratio, start, sweep))
        }
        "SPLINE" => {
            let coordinates = entity.numbers(10)?.into_iter().zip(entity.numbers(20)?);
            let spline = Spline {
                degree: entity.number(71)? as usize,
                knots: entity.numbers(40)?,
                control_points: coordinates.map(|(x, y)| [x * scale, y * scale]).collect(),
                weights: entity.numbers(41)?,
            };
            Figure::Path(spline.points(budget)?)
        }
        "LWPOLYLINE" => polyline_figure(&light_polyline(entity, scale)?, budget)?,
        "POLYLINE" if !entity.has_flag(MESH_FLAGS)? => {
            polyline_figure(&heavy_polyline(entity, scale)?, budget)?
        }
        kind @ ("SOLID" | "TRACE" | "3DFACE") => {
            let mut ring = vec![point(10)?, point(11)?, point(12)?];
            // A solid lists its corners in a zigzag, and a face around its rim.
            if entity.text(13).is_some() {
                ring.insert(if kind == "3DFACE" { 3 } else { 2 }, point(13)?);
            }
            Figure::Filled(Region::within_alternate(&[ring])?.into_rings())
        }
        "HATCH" => {
            let loops = hatch::loops(entity, scale, budget)?;
            Figure::Filled(Region::within_alternate(&loops)?.into_rings())
        }
        _ => Figure::Unread,
    })
}

fn polyline_figure(polyline: &Polyline, budget: &mut Budget) -> Result<Figure> {
    Ok(if polyline.has_width() {
        Figure::Filled(polyline.bands(budget)?)
    } else if polyline.is_closed {
        Figure::Outline(polyline.centre_line(budget)?)
    } else {
        Figure::Path(polyline.centre_line(budget)?)
    })
}

fn light_polyline(entity: &Record<'_>, scale: f64) -> Result<Polyline> {
    let width = entity.number_or(43, 0.0)? * scale;
    let mut vertices: Vec<Vertex> = Vec::new();
    for &(code, value) in &entity.groups {
        let length = || anyhow::Ok(number(value)? * scale);
        match (code, vertices.last_mut()) {
            (10, _) => vertices.push(Vertex {
                point: [length()?, f64::NAN],
                bulge: 0.0,
                widths: [width; 2],
            }),
            (20, Some(vertex)) => vertex.point[1] = length()?,
            (40, Some(vertex)) if width == 0.0 => vertex.widths = [length()?; 2],
            (41, Some(vertex)) if width == 0.0 => vertex.widths[1] = length()?,
            (42, Some(vertex)) => vertex.bulge = number(value)?,
            _ => {}
        }
    }
    ensure!(
        entity.number_or(90, vertices.len() as f64)? == vertices.len() as f64
            && vertices.iter().all(|vertex| !vertex.point[1].is_nan()),
        "it lacks some of its vertices, so the file is damaged; export it again"
    );
    Ok(Polyline {
        vertices,
        is_closed: entity.has_flag(CLOSED_FLAG)?,
    })
}

fn heavy_polyline(entity: &Record<'_>, scale: f64) -> Result<Polyline> {
    let [start_width, end_width] = [entity.number_or(40, 0.0)?, entity.number_or(41, 0.0)?];
    let mut vertices = Vec::new();
    for vertex in &entity.vertices {
        if !vertex.has_flag(CONTROL_VERTEX_FLAG)? {
            let widths = [
                vertex.number_or(40, start_width)?,
                vertex.number_or(41, end_width)?,
            ];
            vertices.push(Vertex {
                point: [vertex.number(10)? * scale, vertex.number(20)? * scale],
                bulge: vertex.number_or(42, 0.0)?,
                widths: widths.map(|width| width * scale),
            });
        }
    }
    Ok(Polyline {
        vertices,
        is_closed: entity.has_flag(CLOSED_FLAG)?,
    })
}
