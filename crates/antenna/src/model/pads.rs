//! The named pads of an imported board, at which a port or an element can be placed.

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::edit::not_found;
use super::values::Parameters;
use super::{Expression, Model};
use crate::geometry::{Axis, Bounds, Point, TOLERANCE, shifted, to_nanometre};
use crate::metal::Metal;

/// The way between two pads is searched for the copper's edges in this many steps, and each edge is
/// then narrowed down by halving.
const SEARCH_STEPS: u32 = 2000;
const HALVINGS: u32 = 40;

/// A pad on one layer. It goes with its primitive when that is moved, replaced or deleted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pad {
    /// The part and its pin, as in `U1.3`. Several pads may share a name.
    pub name: String,
    pub primitive: String,
    pub start: [Expression; 3],
    pub stop: [Expression; 3],
}

/// The place of a port or of an element.
#[derive(Clone, Debug, PartialEq)]
pub struct Gap {
    pub start: [Expression; 3],
    pub stop: [Expression; 3],
    pub direction: Axis,
}

impl Model {
    /// The gap between two pads, or between one pad and the nearest layer that has copper there.
    /// It stops at the first pad, which is thus the positive end.
    pub fn gap_at_pads(&self, names: &[String]) -> Result<Gap> {
        let bodies = self.bodies()?;
        let metal = Metal::of(&bodies);
        match names {
            [name] => self.gap_below(&metal, name),
            [first, second] => self.gap_between(&metal, first, second),
            _ => bail!("`pads` must name one pad or two"),
        }
    }

    fn pads_named(&self, name: &str) -> Result<Vec<(&Pad, Bounds)>> {
        let parameters = Parameters(&self.parameters);
        let mut found = Vec::new();
        for pad in self
            .pads
            .iter()
            .filter(|pad| pad.name.eq_ignore_ascii_case(name))
        {
            let bounds =
                Bounds::between(parameters.point(&pad.start)?, parameters.point(&pad.stop)?);
            found.push((pad, bounds));
        }
        if found.is_empty() {
            let part = |name: &str| name.split('.').next().map(str::to_lowercase);
            let mut known = Vec::from_iter(IndexSet::<_>::from_iter(
                self.pads.iter().map(|it| &it.name),
            ));
            known.sort_by_key(|other| part(other) != part(name));
            return Err(not_found("pad", name, known.into_iter()));
        }
        Ok(found)
    }

    fn gap_below(&self, metal: &Metal<'_>, name: &str) -> Result<Gap> {
        let pads = self.pads_named(name)?;
        let (pad, bounds) = pads[0];
        ensure!(
            pads.iter().all(|(_, other)| other.touches(&bounds)),
            "`{name}` lies on several layers or in several places; name a second pad, or pass \
             `start` and `stop`"
        );
        let centre = bounds.centre();
        let mut crossings = Vec::new();
        for conductor in metal.conductors() {
            let layer = conductor.shape.bounds();
            let depth =
                centre[Axis::Z].clamp(layer.min[Axis::Z], layer.max[Axis::Z]) - centre[Axis::Z];
            if metal.is_left_at(conductor, shifted(centre, Axis::Z, depth)) {
                let is_sheet = layer.sheet_normal() == Some(Axis::Z);
                let is_here = depth.abs() <= TOLERANCE;
                ensure!(
                    is_sheet || !is_here,
                    "`{}` passes through `{name}`; name a second pad, or pass `start` and `stop`",
                    conductor.name
                );
                crossings.extend((is_sheet && !is_here).then_some((depth.abs(), &conductor.name)));
            }
        }
        let (_, nearest) = (crossings.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)))
            .with_context(|| format!("no other layer has copper at `{name}`; name a second pad"))?;
        let layer = self.primitives.iter().find(|it| it.name == *nearest);
        let elevation = layer
            .and_then(|it| it.shape.elevation())
            .context("the layer is not flat")?;
        let end = |z: &Expression| {
            let middle = |axis: Axis| {
                Expression::weighted_sum([(0.5, &pad.start[axis]), (0.5, &pad.stop[axis])])
            };
            [middle(Axis::X), middle(Axis::Y), z.clone()]
        };
        Ok(Gap {
            start: end(elevation),
            stop: end(&pad.start[Axis::Z]),
            direction: Axis::Z,
        })
    }

    /// The gap is that of the copper, which a track or a pour may make narrower than the pads'. It
    /// is half as wide as the pads, which keeps it clear of their rounded corners.
    fn gap_between(&self, metal: &Metal<'_>, first: &str, second: &str) -> Result<Gap> {
        let others = self.pads_named(second)?;
        let offset = |a: Bounds, b: Bounds, axis: Axis| (a.middle(axis) - b.middle(axis)).abs();
        let distance = |a, b| offset(a, b, Axis::X).hypot(offset(a, b, Axis::Y));
        let (pad, own, other) = (self.pads_named(first)?.into_iter())
            .flat_map(|(pad, own)| others.iter().map(move |&(_, other)| (pad, own, other)))
            .filter(|&(_, own, other)| offset(own, other, Axis::Z) <= TOLERANCE)
            .min_by(|a, b| distance(a.1, a.2).total_cmp(&distance(b.1, b.2)))
            .with_context(|| format!("`{first}` and `{second}` share no layer; name only one"))?;
        let shared = |axis: Axis| {
            [
                own.min[axis].max(other.min[axis]),
                own.max[axis].min(other.max[axis]),
            ]
        };
        let (direction, across) = [(Axis::X, Axis::Y), (Axis::Y, Axis::X)]
            .into_iter()
            .filter(|&(_, across)| shared(across)[0] < shared(across)[1])
            .max_by(|a, b| offset(own, other, a.0).total_cmp(&offset(own, other, b.0)))
            .with_context(|| {
                format!("`{first}` and `{second}` face each other along neither x nor y; pass `start` and `stop`")
            })?;
        let [low, high] = shared(across);
        let [own_centre, other_centre] = [own, other].map(|pad| {
            let mut centre = pad.centre();
            centre[across] = low.midpoint(high);
            centre
        });
        let end = |from: Point, to: Point, sign: f64| {
            let mut point = from;
            point[direction] = edge_of_copper(metal, from, to, direction).with_context(|| {
                format!("there is no gap between the copper of `{first}` and of `{second}`")
            })?;
            point[across] += sign * (high - low) / 4.0;
            let [x, y, _] = point.map(|length| to_nanometre(length).into());
            anyhow::Ok([x, y, pad.start[Axis::Z].clone()])
        };
        Ok(Gap {
            start: end(other_centre, own_centre, -1.0)?,
            stop: end(own_centre, other_centre, 1.0)?,
            direction,
        })
    }
}

/// Where the copper under `from` ends on the way to `to`, if it does.
fn edge_of_copper(metal: &Metal<'_>, from: Point, to: Point, axis: Axis) -> Option<f64> {
    let step = (to[axis] - from[axis]) / f64::from(SEARCH_STEPS);
    let is_copper = |steps: f64| metal.contains(shifted(from, axis, steps * step));
    let mut outside = (0..=SEARCH_STEPS)
        .map(f64::from)
        .find(|&steps| !is_copper(steps))?;
    let mut inside = Some(outside - 1.0).filter(|&steps| steps >= 0.0)?;
    for _ in 0..HALVINGS {
        let middle = inside.midpoint(outside);
        *(if is_copper(middle) {
            &mut inside
        } else {
            &mut outside
        }) = middle;
    }
    Some(from[axis] + inside * step - TOLERANCE * step.signum())
}
