//! The shapes of a model, and their conversions to and from those of a scene.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Expression;
use super::values::{Parameters, snap};
use crate::geometry::{Axis, Bounds, Point};
use crate::shape::{Cylinder, Polygon, Shape};

const MAX_POLYGON_POINTS: usize = 5000;
/// A point within this distance of a line lies on it.
const COLLINEAR_TOLERANCE_MM: f64 = 1e-9;

/// The space that a body fills.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ShapeDefinition {
    Box {
        start: [Expression; 3],
        stop: [Expression; 3],
    },
    Cylinder {
        start: [Expression; 3],
        stop: [Expression; 3],
        radius: Expression,
    },
    Polygon {
        normal: Axis,
        points: Vec<[Expression; 2]>,
        #[serde(default = "Expression::zero")]
        elevation: Expression,
        #[serde(default = "Expression::zero")]
        length: Expression,
    },
}

impl ShapeDefinition {
    pub(super) fn evaluate(&self, parameters: Parameters<'_>) -> Result<Shape> {
        let distinct_ends = |start, stop| -> Result<(Point, Point)> {
            let (start, stop) = (parameters.point(start)?, parameters.point(stop)?);
            ensure!(
                start != stop,
                "`start` and `stop` are the same point, so it has no size"
            );
            Ok((start, stop))
        };
        Ok(match self {
            Self::Box { start, stop } => {
                let (start, stop) = distinct_ends(start, stop)?;
                Shape::Box(Bounds::between(start, stop))
            }
            Self::Cylinder {
                start,
                stop,
                radius,
            } => {
                let (start, stop) = distinct_ends(start, stop)?;
                let radius = parameters.length(radius)?;
                ensure!(
                    radius > 0.0,
                    "`radius` must be positive (a thin wire is a box): {radius}"
                );
                Shape::Cylinder(Cylinder {
                    start,
                    stop,
                    radius,
                })
            }
            Self::Polygon {
                normal,
                points,
                elevation,
                length,
            } => {
                let points = outline(points, parameters)?.into();
                let elevation = parameters.length(elevation)?;
                let length = parameters.length(length)?;
                // A negative length extrudes downwards, so the elevation moves to the lower face.
                Shape::Polygon(Polygon {
                    normal: *normal,
                    points,
                    elevation: snap(elevation + length.min(0.0)),
                    length: length.abs(),
                })
            }
        })
    }

    pub(super) fn expressions_mut(&mut self) -> Vec<&mut Expression> {
        match self {
            Self::Box { start, stop } => start.iter_mut().chain(stop).collect(),
            Self::Cylinder {
                start,
                stop,
                radius,
            } => start.iter_mut().chain(stop).chain([radius]).collect(),
            Self::Polygon {
                points,
                elevation,
                length,
                ..
            } => points
                .iter_mut()
                .flatten()
                .chain([elevation, length])
                .collect(),
        }
    }
}

impl From<&Shape> for ShapeDefinition {
    fn from(shape: &Shape) -> Self {
        let point = |point: Point| point.map(Expression::from);
        match shape {
            Shape::Box(bounds) => Self::Box {
                start: point(bounds.min),
                stop: point(bounds.max),
            },
            Shape::Cylinder(cylinder) => Self::Cylinder {
                start: point(cylinder.start),
                stop: point(cylinder.stop),
                radius: cylinder.radius.into(),
            },
            Shape::Polygon(polygon) => Self::Polygon {
                normal: polygon.normal,
                points: polygon
                    .points
                    .iter()
                    .map(|vertex| vertex.map(Expression::from))
                    .collect(),
                elevation: polygon.elevation.into(),
                length: polygon.length.into(),
            },
        }
    }
}

fn outline(points: &[[Expression; 2]], parameters: Parameters<'_>) -> Result<Vec<[f64; 2]>> {
    ensure!(
        (3..=MAX_POLYGON_POINTS).contains(&points.len()),
        "a polygon needs 3 to {MAX_POLYGON_POINTS} points: {}",
        points.len()
    );
    let vertex = |[u, v]: &[Expression; 2]| Ok([parameters.length(u)?, parameters.length(v)?]);
    let points = points.iter().map(vertex).collect::<Result<Vec<_>>>()?;
    ensure!(
        !is_collinear(&points),
        "its points lie on one line, so it has no area"
    );
    Ok(points)
}

fn is_collinear(points: &[[f64; 2]]) -> bool {
    let [[first_u, first_v], others @ ..] = points else {
        return true;
    };
    let offsets = || others.iter().map(|[u, v]| [u - first_u, v - first_v]);
    let Some([line_u, line_v]) = offsets().find(|offset| *offset != [0.0; 2]) else {
        return true;
    };
    let max_cross_product = COLLINEAR_TOLERANCE_MM * line_u.hypot(line_v);
    offsets().all(|[u, v]| (line_u * v - line_v * u).abs() <= max_cross_product)
}
