//! The shapes that a Gerber file flashes and strokes with.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};

use super::Object;
use super::macros::Macro;
use crate::Unit;
use crate::budget::Budget;
use crate::plane::{Rectangle, Region, Ring, circle, regular_polygon, stroke};
use crate::unit::number;

#[derive(Clone, Debug)]
pub(super) enum Aperture {
    Shape {
        rings: Vec<Ring>,
        /// The diameter of a round aperture.
        diameter: Option<f64>,
        is_profile: bool,
    },
    Block(Vec<Object>),
}

impl Aperture {
    /// From a definition such as `R,1.5X0.8`.
    pub(super) fn defined_as(
        definition: &str,
        macros: &HashMap<String, Macro>,
        unit: Unit,
        is_profile: bool,
        budget: &mut Budget,
    ) -> Result<Self> {
        let (template, values) = definition.split_once(',').unwrap_or((definition, ""));
        let values = values.split_terminator('X').map(number);
        let values: Vec<f64> = values.collect::<Result<_>>()?;
        let rings = match macros.get(template) {
            Some(own) => own.shape(&values, unit, budget)?,
            None => standard_shape(template, &values, unit)?,
        }
        .into_rings();
        budget.spend(rings.iter().map(Vec::len).sum())?;
        let diameter = values.first().filter(|_| template == "C");
        Ok(Self::Shape {
            rings,
            diameter: diameter.map(|size| size * unit.millimetres),
            is_profile,
        })
    }
}

fn standard_shape(template: &str, values: &[f64], unit: Unit) -> Result<Region> {
    const ORIGIN: [f64; 2] = [0.0; 2];
    let size = |value: f64| {
        ensure!(value >= 0.0, "an aperture's size is negative: {value}");
        Ok(value * unit.millimetres)
    };
    let (outline, hole) = match (template, values) {
        ("C", &[diameter, ref hole @ ..]) => (circle(ORIGIN, size(diameter)? / 2.0), hole),
        ("R", &[width, height, ref hole @ ..]) => {
            let rectangle = Rectangle::centred(ORIGIN, size(width)?, size(height)?);
            (rectangle.ring(), hole)
        }
        ("O", &[width, height, ref hole @ ..]) => {
            let diameter = size(width.min(height))?;
            let end = [size(width)?, size(height)?].map(|side| (side - diameter) / 2.0);
            (stroke(end.map(|length| -length), end, diameter), hole)
        }
        ("P", &[diameter, corners, ref rest @ ..]) => {
            let (degrees, hole) = rest.split_first().unwrap_or((&0.0, &[]));
            let (radius, corners) = (size(diameter)? / 2.0, corner_count(corners)?);
            let ring = regular_polygon(ORIGIN, radius, corners, degrees.to_radians());
            (ring, hole)
        }
        ("C" | "R" | "O" | "P", _) => bail!("the aperture lacks a size"),
        _ => bail!("no macro of this name has been defined: `{template:.40}`"),
    };
    let hole = match *hole {
        [] => Vec::new(),
        [diameter] => circle(ORIGIN, size(diameter)? / 2.0),
        [width, height] => Rectangle::centred(ORIGIN, size(width)?, size(height)?).ring(),
        _ => bail!("the aperture has too many values"),
    };
    Region::within([&outline])?.without(&Region::within([&hole])?)
}

pub(super) fn corner_count(value: f64) -> Result<u32> {
    let count = (3..=12).find(|&count| f64::from(count) == value);
    count.with_context(|| format!("a regular polygon has 3 to 12 corners: {value}"))
}
