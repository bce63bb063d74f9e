//! The last guard on the size of what a model is sent.
//!
//! Tools aim for under 8 KB and put bulk data in files. What is still too large is shortened
//! here, visibly and in a way that keeps to the output schema.

use serde_json::{Value, json};
use simgate_jail::JailedPath;

/// Below the 40,000 characters at which the strictest common client drops a result's end.
const MAX_RESULT_BYTES: usize = 32_000;
/// Left for the note that says what was cut.
const NOTE_BYTES: usize = 2_000;
const MAX_NOTED_FIELDS: usize = 10;
const MAX_ERROR_BYTES: usize = 4_000;
/// Shorter arrays may be vectors of a fixed length, and shorter texts may be enum values.
const MIN_ITEMS: usize = 10;
const MIN_TEXT_BYTES: usize = 200;
/// Each round halves one field. A result of many mid-sized fields must not take for ever.
const MAX_ROUNDS: usize = 200;

/// Shortens an oversized result and says so under `truncated`. The whole one goes into `folder`.
pub(crate) fn result(mut value: Value, folder: &JailedPath) -> Result<Value, String> {
    let whole = value.to_string();
    if whole.len() <= MAX_RESULT_BYTES {
        return Ok(value);
    }
    let file = folder.child(&format!("result_{:016x}.json", fastrand::u64(..)));
    let saved = file
        .and_then(|file| {
            file.write(&whole)
                .map(|()| file.absolute().display().to_string())
        })
        .ok();
    let mut fields = Vec::new();
    for _ in 0..MAX_ROUNDS {
        let Some((pointer, _)) = largest_part(&value, "") else {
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
    let place = saved.map_or("ask for less".to_owned(), |path| {
        format!("read it in `{path}`")
    });
    Err(format!(
        "the call was carried out, but its result of {} bytes is too large to send; {place}",
        whole.len()
    ))
}

/// Keeps both ends of a long error, which hold the cause and the next step.
pub(crate) fn error(message: String) -> String {
    if message.len() <= MAX_ERROR_BYTES {
        return message;
    }
    let head = message.floor_char_boundary(MAX_ERROR_BYTES / 2);
    let tail = message.ceil_char_boundary(message.len() - MAX_ERROR_BYTES / 2);
    format!("{} … {}", &message[..head], &message[tail..])
}

/// The JSON pointer and size of the largest array or text that may be halved.
fn largest_part(value: &Value, pointer: &str) -> Option<(String, usize)> {
    let inner = |key: &str, part| {
        largest_part(
            part,
            &format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")),
        )
    };
    match value {
        Value::String(text) if text.len() > MIN_TEXT_BYTES => {
            Some((pointer.to_owned(), text.len()))
        }
        Value::Array(items) if items.len() > MIN_ITEMS => {
            Some((pointer.to_owned(), value.to_string().len()))
        }
        Value::Array(items) => items
            .iter()
            .enumerate()
            .filter_map(|(index, item)| inner(&index.to_string(), item))
            .max_by_key(|part| part.1),
        Value::Object(members) => members
            .iter()
            .filter_map(|(name, member)| inner(name, member))
            .max_by_key(|part| part.1),
        _ => None,
    }
}
