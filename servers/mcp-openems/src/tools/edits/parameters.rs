//! The named numbers that expressions use.

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use simgate_antenna::model::Model;

use super::{EditTool, Named};

pub(super) fn tools() -> Vec<EditTool> {
    vec![
        EditTool::new(
            "oems_set_parameter",
            "Creates or changes a parameter. Geometry that is written with parameters, such as \
             \"-L/2\", can be tuned and swept.",
            set_parameter,
        ),
        EditTool::new(
            "oems_set_parameters_batch",
            "Sets several parameters: all, or none if one is bad.",
            set_parameters,
        ),
        EditTool::new(
            "oems_delete_parameter",
            "Deletes a parameter that nothing uses.",
            |model, Named { name }| {
                model.delete_parameter(&name)?;
                Ok(format!("deleted parameter `{name}`"))
            },
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct SetParameter {
    /// Such as `L` or `gnd_x`.
    name: String,
    /// A plain number; lengths are in mm.
    value: f64,
}

fn set_parameter(model: &mut Model, arguments: SetParameter) -> Result<String> {
    let SetParameter { name, value } = arguments;
    model.set_parameter(&name, value)?;
    Ok(format!("{name} = {value}"))
}

#[derive(Deserialize, JsonSchema)]
struct SetParameters {
    /// A JSON object of names and numbers, as text: {"L": 28, "feed": 6.8}.
    parameters_json: String,
}

fn set_parameters(model: &mut Model, arguments: SetParameters) -> Result<String> {
    let values: Map<String, Value> = serde_json::from_str(&arguments.parameters_json)
        .context(r#"`parameters_json` must be a JSON object such as {"L": 28, "feed": 6.8}"#)?;
    ensure!(!values.is_empty(), "`parameters_json` names no parameter");
    let assignments: Vec<_> = model
        .set_parameters(&values)?
        .into_iter()
        .map(|(name, value)| format!("{name} = {value}"))
        .collect();
    Ok(assignments.join(", "))
}
