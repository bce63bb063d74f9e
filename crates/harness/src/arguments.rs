//! Reading a call's arguments as the client meant them.

use anyhow::{Result, anyhow, bail};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// Undoes what clients do to values on the way, such as sending `[1, 2]` as `"[1, 2]"`.
///
/// A null argument counts as left out. An unknown one is refused: a misspelt name that was
/// ignored would give a plausible result for the wrong input.
pub(crate) fn repair(
    mut arguments: Map<String, Value>,
    schema: &Value,
) -> Result<Map<String, Value>> {
    let properties = &schema["properties"];
    for (name, value) in &mut arguments {
        let Some(schema) = properties.get(name) else {
            let known: Vec<_> = properties
                .as_object()
                .into_iter()
                .flat_map(Map::keys)
                .map(String::as_str)
                .collect();
            let known = if known.is_empty() {
                "none".to_owned()
            } else {
                known.join(", ")
            };
            bail!("unknown argument (this tool takes: {known}): {name:?}");
        };
        repair_value(value, schema);
    }
    arguments.retain(|_, value| !value.is_null());
    Ok(arguments)
}

pub(crate) fn decode<A: DeserializeOwned>(arguments: Value) -> Result<A> {
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        let subject = match error.path().iter().next() {
            Some(_) => format!("argument `{}` is", error.path()),
            None => "the arguments are".to_owned(),
        };
        anyhow!(
            "{subject} not as the tool's schema describes: {}",
            error.inner()
        )
    })
}

fn repair_value(value: &mut Value, schema: &Value) {
    let choices = schema["anyOf"]
        .as_array()
        .map_or(std::slice::from_ref(schema), Vec::as_slice);
    if choices.iter().any(|choice| choice["type"].is_null()) {
        return;
    }
    let choice = |name: &str| choices.iter().find(|choice| choice["type"] == name);

    if let Value::String(text) = value
        && let Ok(decoded) = serde_json::from_str::<Value>(text)
        && (choice("string").is_none() || (decoded.is_array() && choice("array").is_some()))
    {
        *value = decoded;
    }
    match (value, choice("array"), choice("object")) {
        (Value::Array(items), Some(schema), _) => items
            .iter_mut()
            .for_each(|item| repair_value(item, &schema["items"])),
        (Value::Object(members), _, Some(schema)) => {
            for (name, member) in members {
                repair_value(
                    member,
                    schema["properties"]
                        .get(name)
                        .unwrap_or(&schema["additionalProperties"]),
                );
            }
        }
        // The reverse also happens: a client decodes an argument that is meant to be JSON text.
        (value @ Value::Object(_), ..) if choice("string").is_some() => {
            *value = value.to_string().into()
        }
        (value @ Value::Number(_), ..) if choice("integer").is_some() && value.is_f64() => {
            // Above 2^53 a float no longer names one whole number.
            if let Some(number) = value
                .as_f64()
                .filter(|number| number.fract() == 0.0 && number.abs() < 2f64.powi(53))
            {
                *value = (number as i64).into();
            }
        }
        _ => {}
    }
}
