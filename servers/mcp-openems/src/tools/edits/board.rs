//! Drawing in a board's terms, and moving what has been drawn.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use simgate_antenna::model::{Course, Expression, Model, Placement, StackLayer};

use super::EditTool;

pub(super) fn tools() -> Vec<EditTool> {
    vec![
        EditTool::new(
            "oems_add_board_feature",
            "Adds or replaces a stack of layers, a track, a row of vias through all copper, or a \
             keep-out that clears the copper drawn so far.",
            add_feature,
        ),
        EditTool::cumulative(
            "oems_transform",
            "Mirrors, then turns about the origin, then shifts primitives and ports.",
            |model, placement: Placement| Ok(format!("moved {} parts", model.place(&placement)?)),
        ),
    ]
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Stack,
    Track,
    Vias,
    KeepOut,
}

#[derive(Deserialize, JsonSchema)]
struct AddFeature {
    /// The feature.
    kind: Kind,
    /// Its name.
    name: String,
    /// [x, y] in mm: a path, an outline or two corners.
    points: Vec<[Expression; 2]>,
    /// The copper (default: perfect).
    material: Option<String>,
    /// z in mm, of a stack's lowest copper (default 0; keep-out: all layers).
    elevation: Option<Expression>,
    /// Of a track or a via, in mm.
    width: Option<Expression>,
    /// Between vias, in mm.
    pitch: Option<f64>,
    /// Top down; a layer with no thickness is copper.
    #[serde(default)]
    stack: Vec<StackLayer>,
}

fn add_feature(model: &mut Model, arguments: AddFeature) -> Result<String> {
    let AddFeature {
        kind,
        name,
        points,
        material,
        elevation,
        width,
        pitch,
        stack,
    } = arguments;
    for (argument, is_misplaced) in [
        ("stack", !stack.is_empty() && kind != Kind::Stack),
        ("pitch", pitch.is_some() && kind != Kind::Vias),
        ("width", width.is_some() && kind == Kind::Stack),
        ("material", material.is_some() && kind == Kind::KeepOut),
    ] {
        ensure!(
            !is_misplaced,
            "`{argument}` does not apply to this `kind`; leave it out"
        );
    }
    let course = Course {
        points,
        elevation,
        width,
    };
    let copper = |model: &mut Model| material.unwrap_or_else(|| model.perfect_conductor());
    Ok(match kind {
        Kind::Stack => {
            let copper = copper(model);
            let elevations = model.draw_stack(&name, &copper, &course, &stack)?;
            let layers = elevations
                .iter()
                .zip(1..)
                .map(|(z, number)| format!("`{name}_{number}` at z = {z}"));
            format!("saved the layers {}", Vec::from_iter(layers).join(", "))
        }
        Kind::Track => {
            let copper = copper(model);
            model.draw_track(&name, &copper, &course)?;
            format!("saved track `{name}` of `{copper}`")
        }
        Kind::Vias => {
            let copper = copper(model);
            let count = model.draw_vias(&name, &copper, &course, pitch)?;
            format!("saved the vias `{name}_1` to `{name}_{count}`")
        }
        Kind::KeepOut => {
            let (count, priority) = model.draw_keep_out(&name, &course)?;
            format!(
                "saved keep-out `{name}_*`; layers cleared: {count}. Later tracks stay, as does metal \
                 of a priority above {priority}"
            )
        }
    })
}
