//! Generates the tool reference from the tools, and runs the examples in the manual.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::client::Client;
use crate::places::repository;

/// Long enough for every job of an example to end within its call.
const EXAMPLE_WAIT_S: u32 = 3600;

/// Fails unless `docs/tools/<server>.md` is what `tools` give. `INSTA_UPDATE=always` rewrites it,
/// as it does the snapshots. `remark` adds to a tool's line of effects.
pub fn check_tool_reference(
    server: &str,
    tools: &[Value],
    remark: impl Fn(&str) -> &'static str,
) -> Result<()> {
    let mut page = format!(
        "# Tools of {server}\n\nThis page is generated from the code. Required arguments are bold. \
         The [guide](../{server}.md) explains the results, and `{server} tools` prints their whole schemas.\n"
    );
    for tool in tools {
        let (name, schema) = (text(&tool["name"]), &tool["inputSchema"]);
        let hint = |name: &str| tool["annotations"][name] == true;
        // Only a tool that spends has `_meta`, in which it asks the client to involve the user.
        let effect = if tool["_meta"].is_object() {
            "Spends"
        } else if hint("readOnlyHint") {
            "Reads"
        } else if hint("destructiveHint") {
            "Replaces, deletes or stops"
        } else {
            "Writes"
        };
        let network = if hint("openWorldHint") {
            ", may use the network"
        } else {
            ""
        };
        let description = text(&tool["description"]);
        write!(
            page,
            "\n## `{name}`\n*{effect}{network}{}.* {description}\n",
            remark(&name)
        )?;
        list_arguments(&mut page, schema, "")?;
        let fields = list_fields(&tool["outputSchema"]);
        if !fields.is_empty() {
            write!(page, "\nResult: {fields}.\n")?;
        }
    }
    let file = repository().join(format!("docs/tools/{server}.md"));
    if std::env::var("INSTA_UPDATE").is_ok_and(|it| it == "always") {
        std::fs::write(&file, &page)?;
    }
    ensure!(
        std::fs::read_to_string(&file)? == page,
        "`{}` is out of date; run this test with `INSTA_UPDATE=always`",
        file.display()
    );
    Ok(())
}

fn list_arguments(page: &mut String, schema: &Value, indent: &str) -> Result<()> {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let is_required = schema["required"]
            .as_array()
            .is_some_and(|all| all.contains(&name.as_str().into()));
        let mark = if is_required { "**" } else { "" };
        let description = text(&property["description"]);
        writeln!(
            page,
            "{indent}- {mark}`{name}`{mark} ({}): {description}",
            type_in_words(property)
        )?;
        list_arguments(page, &property["items"], "  ")?;
    }
    Ok(())
}

/// The names of a result's fields, each followed by those of its own fields.
fn list_fields(schema: &Value) -> String {
    let mut fields = Vec::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        fields.push(match list_fields(property).as_str() {
            "" => format!("`{name}`"),
            inner => format!("`{name}` ({inner})"),
        });
    }
    let choices = schema["anyOf"].as_array().into_iter().flatten();
    fields.extend(choices.chain(schema.get("items")).map(list_fields));
    fields.retain(|field| !field.is_empty());
    fields.dedup();
    fields.join(", ")
}

fn type_in_words(schema: &Value) -> String {
    let alternatives = |choices: &Vec<Value>, name: fn(&Value) -> String| {
        Vec::from_iter(choices.iter().map(name)).join(" or ")
    };
    match (schema["enum"].as_array(), schema["anyOf"].as_array()) {
        (Some(words), _) => alternatives(words, |word| format!("`{}`", text(word))),
        (_, Some(choices)) => alternatives(choices, type_in_words),
        _ if schema["type"] == "array" => format!("list of {}", type_in_words(&schema["items"])),
        _ => text(&schema["type"]),
    }
}

/// A JSON string on one line.
fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().replace('\n', " ")
}

impl Client {
    /// Makes the calls in the `mcp` blocks of a page of the repository, one `tool {arguments}` a
    /// line, and gives their results. `"<name>"` stands for the latest result field of that name,
    /// and `"<name 2>"` for the second. `after` sees each tool's name and result.
    pub fn run_examples(
        &mut self,
        page: &str,
        mut after: impl FnMut(&str, &Value),
    ) -> Result<Vec<Value>> {
        let page = std::fs::read_to_string(repository().join(page))?;
        let blocks = page
            .split("```")
            .filter_map(|block| block.strip_prefix("mcp\n"));
        let (tools, mut results) = (self.tools()?, Vec::new());
        // The values of each result field so far, as JSON text, oldest first.
        let mut fields: HashMap<String, Vec<String>> = HashMap::new();
        for line in blocks.flat_map(str::lines) {
            let mut line = line.to_owned();
            for (name, values) in &fields {
                if let Some(latest) = values.last() {
                    line = line.replace(&format!("\"<{name}>\""), latest);
                }
                for (value, number) in values.iter().zip(1..) {
                    line = line.replace(&format!("\"<{name} {number}>\""), value);
                }
            }
            let (name, arguments) = line
                .split_once(' ')
                .context("an example has no arguments")?;
            let mut arguments: Value = serde_json::from_str(arguments).context(line.clone())?;
            let tool = tools
                .iter()
                .find(|tool| tool["name"] == name)
                .context(line.clone())?;
            if tool["inputSchema"]["properties"]["max_wait_s"].is_object() {
                arguments["max_wait_s"] = EXAMPLE_WAIT_S.into();
            }
            let result = self
                .try_call(name, arguments)?
                .map_err(anyhow::Error::msg)
                .context(line.clone())?;
            for (name, value) in result.as_object().into_iter().flatten() {
                fields
                    .entry(name.clone())
                    .or_default()
                    .push(value.to_string());
            }
            after(name, &result);
            results.push(result);
        }
        Ok(results)
    }
}
