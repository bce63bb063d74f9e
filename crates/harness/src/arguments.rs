//! Repairs and decodes the arguments of a tool call.

use anyhow::{Result, anyhow, bail};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::schema;

/// From 2⁵³ on, a float does not identify one whole number.
const MAX_EXACT_INTEGER: f64 = (1u64 << 53) as f64;
/// Gemini CLI adds this argument to every schema for its own scheduling, and forwards it.
const CLIENT_ARGUMENT: &str = "wait_for_previous";

/// Reads arguments that came inside other arguments, just as a tool's own are read.
pub fn read_arguments<A: DeserializeOwned + JsonSchema>(
    arguments: Map<String, Value>,
) -> Result<A> {
    decode(repair(arguments, &schema::input::<A>())?.into())
}

/// Undoes the changes that clients make to values, such as sending `[1, 2]` as `"[1, 2]"`.
///
/// A null argument counts as left out. An unknown argument is refused, since ignoring a misspelt
/// name would give a plausible result for the wrong input.
pub(crate) fn repair(
    mut arguments: Map<String, Value>,
    schema: &Value,
) -> Result<Map<String, Value>> {
    arguments.shift_remove(CLIENT_ARGUMENT);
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

/// Deserializes the arguments. An error names the argument that does not fit.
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
    // A schema without a type accepts anything, so the value cannot be known to be wrong.
    if choices.iter().any(|choice| choice["type"].is_null()) {
        return;
    }
    let choice = |name: &str| choices.iter().find(|choice| choice["type"] == name);

    // JSON text is decoded if no string is expected, or if it holds an array where one is allowed.
    if let Value::String(text) = value
        && let Ok(decoded) = serde_json::from_str::<Value>(text)
        && (choice("string").is_none() || (decoded.is_array() && choice("array").is_some()))
    {
        *value = decoded;
    }
    match (value, choice("array"), choice("object")) {
        (Value::Array(items), Some(schema), _) => {
            for item in items {
                repair_value(item, &schema["items"]);
            }
        }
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
        // Some clients do the reverse, and decode an argument that is meant to be JSON text.
        (value @ Value::Object(_), ..) if choice("string").is_some() => {
            *value = value.to_string().into()
        }
        // Some clients send the integer 7 as 7.0.
        (value @ Value::Number(_), ..) if choice("integer").is_some() && value.is_f64() => {
            if let Some(number) = value.as_f64()
                && number.fract() == 0.0
                && number.abs() < MAX_EXACT_INTEGER
            {
                *value = (number as i64).into();
            }
        }
        _ => {}
    }
}
