//! Other ways to write the antenna of a `model.json` whose coordinates are plain numbers.

use std::array::from_fn;

use anyhow::{Context, Result, bail};
use fastrand::Rng;
use serde::Deserialize;
use serde_json::json;

use super::model::{Axis, Model, Point, Primitive, Shape};

/// Above the default priority of a metal.
const CUT_PRIORITY: i64 = 20;
const PAD_SIDE_MM: f64 = 2.0;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Change {
    Shifted,
    /// By 90° about the axis x or y, so that a board comes to lie in another plane.
    Turned,
    Mirrored,
    /// Every length grows by a factor, and every frequency falls by it.
    Scaled,
    /// Each metal box is drawn as two that touch.
    InParts,
    /// The last metal box is drawn too wide, and a box of air cuts the excess off.
    CutOut,
    /// A small pad at the board's edge lies at two places along x, both near the last box's edge.
    DistantPartMoved,
}

pub(super) struct Twins {
    pub(super) first: String,
    pub(super) second: String,
    /// The lengths of the second over those of the first.
    pub(super) scale: f64,
}

pub(super) fn twins(text: &str, change: Change, random: &mut Rng) -> Result<Twins> {
    let mut model: Model = serde_json::from_str(text)?;
    let mut first = text.to_owned();
    let mut scale = 1.0;
    match change {
        Change::Shifted => {
            let shift: Point = from_fn(|_| between(random, -50.0, 50.0));
            model.transform(|point| from_fn(|axis| point[axis] + shift[axis]));
        }
        Change::Turned if random.bool() => model.transform(|[x, y, z]| [x, -z, y]),
        Change::Turned => model.transform(|[x, y, z]| [z, y, -x]),
        Change::Mirrored => model.transform(|[x, y, z]| [-x, y, z]),
        Change::Scaled => {
            scale = between(random, 2.0, 6.0).powi(if random.bool() { 1 } else { -1 });
            model.transform(|point| point.map(|it| scale * it));
            model.divide_frequencies(scale);
        }
        Change::InParts => draw_in_parts(&mut model, random),
        Change::CutOut => cut_out(&mut model, between(random, 1.0, 3.0))?,
        Change::DistantPartMoved => {
            let mut other = model.clone();
            add_pad(&mut other, between(random, 0.1, 0.7))?;
            first = serde_json::to_string_pretty(&other)?;
            add_pad(&mut model, between(random, -0.7, -0.1))?;
        }
    }
    Ok(Twins {
        first,
        second: serde_json::to_string_pretty(&model)?,
        scale,
    })
}

/// A random number with three decimals.
fn between(random: &mut Rng, low: f64, high: f64) -> f64 {
    (1e3 * (low + (high - low) * random.f64())).round() / 1e3
}

fn draw_in_parts(model: &mut Model, random: &mut Rng) {
    for whole in std::mem::take(&mut model.primitives) {
        let (Shape::Box { start, stop }, true) = (&whole.shape, model.is_metal(&whole)) else {
            model.primitives.push(whole);
            continue;
        };
        let axis = Axis::nearest_to(from_fn(|axis| stop[axis] - start[axis])) as usize;
        let (mut first_stop, mut second_start) = (*stop, *start);
        first_stop[axis] = start[axis] + between(random, 0.2, 0.8) * (stop[axis] - start[axis]);
        second_start[axis] = first_stop[axis];
        for (number, start, stop) in [(1, *start, first_stop), (2, second_start, *stop)] {
            model.primitives.push(Primitive {
                name: format!("{}_{number}", whole.name),
                shape: Shape::Box { start, stop },
                ..whole.clone()
            });
        }
    }
}

fn cut_out(model: &mut Model, excess_mm: f64) -> Result<()> {
    let Some(Shape::Box { start, stop }) = model.primitives.last_mut().map(|it| &mut it.shape)
    else {
        bail!("the last primitive is no box");
    };
    // The air lies on the sheet, so it takes nothing from a substrate below.
    let shape = Shape::Box {
        start: [stop[0], start[1], start[2]],
        stop: [stop[0] + excess_mm, stop[1], stop[2] + 1.0],
    };
    stop[0] += excess_mm;
    let air = json!({ "type": "dielectric", "eps_r": 1 });
    model.materials.insert("air".to_owned(), air);
    model.primitives.push(Primitive {
        name: "cut".to_owned(),
        material: "air".to_owned(),
        priority: Some(CUT_PRIORITY),
        shape,
    });
    Ok(())
}

/// Adds a pad at the first box's edge in y, which ends `offset_mm` past the last box's edge in x.
fn add_pad(model: &mut Model, offset_mm: f64) -> Result<()> {
    let corner = |primitive: Option<&Primitive>| match primitive?.shape {
        Shape::Box { stop, .. } => Some(stop),
        _ => None,
    };
    let [_, y, _] = corner(model.primitives.first()).context("the board is no box")?;
    let [x, _, z] = corner(model.primitives.last()).context("the last primitive is no box")?;
    model.primitives.push(Primitive {
        name: "pad".to_owned(),
        material: "pec".to_owned(),
        priority: None,
        shape: Shape::Box {
            start: [x + offset_mm - PAD_SIDE_MM, y - PAD_SIDE_MM, z],
            stop: [x + offset_mm, y, z],
        },
    });
    Ok(())
}
