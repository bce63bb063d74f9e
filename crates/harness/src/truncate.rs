//! Limits the size of the results and errors that a model is sent.
//!
//! Tools aim for under 8 KB and put bulk data in files. A result that is still too large is
//! shortened here. It says so, and still fits the tool's output schema.

use serde_json::{Value, json};
use simgate_jail::JailedPath;
use simgate_verifier::sha256;

/// The limit is below the 40,000 characters at which the strictest common client cuts a result.
const MAX_RESULT_BYTES: usize = 32_000;
/// The bytes reserved for the note that says what was cut.
const NOTE_BYTES: usize = 2_000;
const MAX_NOTED_FIELDS: usize = 10;
const MAX_ERROR_BYTES: usize = 4_000;
/// Shorter arrays and texts are never cut: they may be vectors of a fixed length, or enum values.
const MIN_ITEMS: usize = 10;
const MIN_TEXT_BYTES: usize = 200;
/// Each round halves one field. The limit bounds the time spent on a result with many fields.
const MAX_ROUNDS: usize = 200;
const FILE_PREFIX: &str = "result_";

/// An array or a text that may be halved.
struct Part {
    /// The JSON pointer to the part.
    pointer: String,
    bytes: usize,
}

/// Shortens an oversized result and says so under `truncated`. The whole result is saved in
/// `folder`. The error is a message for the model, if the result cannot be made small enough.
pub(crate) fn result(mut value: Value, folder: &JailedPath) -> Result<Value, String> {
    let whole = value.to_string();
    if whole.len() <= MAX_RESULT_BYTES {
        return Ok(value);
    }
    let saved = save(&whole, folder).ok();
    let mut fields = Vec::new();
    for _ in 0..MAX_ROUNDS {
        let Some(Part { pointer, .. }) = largest_part(&value, "") else {
            break;
        };
        match value.pointer_mut(&pointer) {
            Some(Value::Array(items)) => items.truncate(items.len() / 2),
            Some(Value::String(text)) => {
                *text = format!("{}…", &text[..text.floor_char_boundary(text.len() / 2)])
            }
            _ => break,
        }
        if !fields.contains(&pointer) && fields.len() < MAX_NOTED_FIELDS {
            fields.push(pointer);
        }
        if value.to_string().len() <= MAX_RESULT_BYTES - NOTE_BYTES
            && let Value::Object(members) = &mut value
        {
            members.insert(
                "truncated".to_owned(),
                json!({ "fields": fields, "whole_result": saved }),
            );
            return Ok(value);
        }
    }
    let next_step = saved.map_or("ask for less".to_owned(), |path| {
        format!("read it in `{path}`")
    });
    Err(format!(
        "the call was carried out, but its result of {} bytes is too large to send; {next_step}",
        whole.len()
    ))
}

/// Shortens a long error. Both ends are kept, since they hold the cause and the next step.
pub(crate) fn error(message: String) -> String {
    if message.len() <= MAX_ERROR_BYTES {
        return message;
    }
    let head = message.floor_char_boundary(MAX_ERROR_BYTES / 2);
    let tail = message.ceil_char_boundary(message.len() - MAX_ERROR_BYTES / 2);
    format!("{} … {}", &message[..head], &message[tail..])
}

/// The files in `folder` that hold oversized results.
pub(crate) fn saved_results(folder: &JailedPath) -> anyhow::Result<Vec<JailedPath>> {
    let files = folder.list()?.into_iter().map(|entry| entry.path);
    let is_saved_result = |file: &JailedPath| {
        let digest =
            (file.name().strip_prefix(FILE_PREFIX)).and_then(|it| it.strip_suffix(".json"));
        digest.is_some_and(|digest| u64::from_str_radix(digest, 16).is_ok())
    };
    Ok(files.filter(is_saved_result).collect())
}

/// Writes a result to a file, and returns the file's absolute path. The file is named by its
/// content, so a repeated call adds none.
fn save(result: &str, folder: &JailedPath) -> anyhow::Result<String> {
    let file = folder.child(&format!("{FILE_PREFIX}{:.16}.json", sha256(result)))?;
    file.write(result)?;
    Ok(file.absolute().display().to_string())
}

/// The largest part of `value`, which lies at `pointer` in the whole result.
fn largest_part(value: &Value, pointer: &str) -> Option<Part> {
    let largest_in = |key: &str, child| {
        let escaped = key.replace('~', "~0").replace('/', "~1");
        largest_part(child, &format!("{pointer}/{escaped}"))
    };
    let whole = |bytes| {
        Some(Part {
            pointer: pointer.to_owned(),
            bytes,
        })
    };
    match value {
        Value::String(text) if text.len() > MIN_TEXT_BYTES => whole(text.len()),
        Value::Array(items) if items.len() > MIN_ITEMS => whole(value.to_string().len()),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .filter_map(|(index, item)| largest_in(&index.to_string(), item))
            .max_by_key(|part| part.bytes),
        Value::Object(members) => members
            .iter()
            .filter_map(|(name, member)| largest_in(name, member))
            .max_by_key(|part| part.bytes),
        _ => None,
    }
}
