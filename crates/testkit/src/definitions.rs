//! The rules that keep a tool usable in every client.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use serde_json::Value;

/// Clients allow a tool's name 60 to 64 characters, including the prefix that they add for the server.
const MAX_NAME_CHARACTERS: usize = 40;
/// Claude Code truncates a longer description.
const MAX_DESCRIPTION_BYTES: usize = 2048;
/// Codex strips the descriptions from a larger schema.
const MAX_INPUT_SCHEMA_BYTES: usize = 5000;
const UNPORTABLE_KEYWORDS: [&str; 6] = ["$ref", "$defs", "oneOf", "allOf", "prefixItems", "format"];
const HINTS: [&str; 4] = [
    "readOnlyHint",
    "destructiveHint",
    "idempotentHint",
    "openWorldHint",
];

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Input,
    Output,
}

/// Fails with every rule that the listed tools break. Together they may take `max_bytes`.
pub fn check_tool_definitions(tools: &[Value], max_bytes: usize) -> Result<()> {
    let bytes = serde_json::to_vec(tools)?.len();
    ensure!(
        bytes < max_bytes,
        "the tools take {bytes} bytes, over the limit of {max_bytes}"
    );
    ensure!(!tools.is_empty(), "there are no tools");
    let mut names = HashSet::new();
    let mut faults = Vec::new();
    for tool in tools {
        let name = tool["name"].as_str().unwrap_or_default();
        let mut require = |is_met: bool, fault: &str| {
            if !is_met {
                faults.push(format!("{name}: {fault}"));
            }
        };
        let description = tool["description"].as_str().unwrap_or_default();
        let input = &tool["inputSchema"];
        require(names.insert(name), "the name is used twice");
        require(name.len() <= MAX_NAME_CHARACTERS, "the name is too long");
        require(
            (1..=MAX_DESCRIPTION_BYTES).contains(&description.len()),
            "the description is empty or too long",
        );
        require(
            HINTS
                .iter()
                .all(|hint| tool["annotations"][hint].is_boolean()),
            "an annotation is missing",
        );
        require(
            input.to_string().len() <= MAX_INPUT_SCHEMA_BYTES,
            "the input schema is too large",
        );
        require(input["anyOf"].is_null(), "the input's root is a union");
        for (argument, schema) in input["properties"].as_object().into_iter().flatten() {
            require(
                schema["description"].is_string(),
                &format!("`{argument}` has no description"),
            );
        }
        check_schema(input, "input", Direction::Input, &mut require);
        if let Some(output) = tool.get("outputSchema") {
            check_schema(output, "output", Direction::Output, &mut require);
        }
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

fn check_schema(
    schema: &Value,
    place: &str,
    direction: Direction,
    require: &mut dyn FnMut(bool, &str),
) {
    require(schema.is_object(), &format!("{place} is a boolean schema"));
    for keyword in UNPORTABLE_KEYWORDS {
        require(
            schema.get(keyword).is_none(),
            &format!("{place} uses `{keyword}`"),
        );
    }
    require(
        schema["type"] != "array" || schema["items"].is_object(),
        &format!("{place} is an array without `items`"),
    );
    if direction == Direction::Input {
        require(
            schema["type"].is_string() || schema["anyOf"].is_array(),
            &format!("{place} has no single type"),
        );
        require(schema["type"] != "null", &format!("{place} offers null"));
    } else {
        require(
            schema["type"] != "number",
            &format!("{place} does not allow the null that NaN becomes"),
        );
    }
    for (name, inner) in schema["properties"].as_object().into_iter().flatten() {
        check_schema(inner, &format!("{place}.{name}"), direction, require);
    }
    let choices = schema["anyOf"].as_array().into_iter().flatten();
    for inner in choices
        .chain(schema.get("items"))
        .chain(schema.get("additionalProperties"))
    {
        check_schema(inner, &format!("{place}[]"), direction, require);
    }
}
