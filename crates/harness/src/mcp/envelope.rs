//! Finds the id of a message that cannot be parsed, so that the error reaches its caller.

use serde_json::{Map, Value};

/// An id or a method is shorter than this. Longer members hold data, and are skipped.
const MAX_MEMBER_BYTES: usize = 512;

/// The short members of a JSON object's top level, read from a stream of bytes.
#[derive(Default)]
pub(super) struct Envelope {
    members: Map<String, Value>,
    /// The beginning of the member that is being read.
    member: Vec<u8>,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl Envelope {
    pub(super) fn of(bytes: &[u8]) -> Self {
        let mut envelope = Self::default();
        envelope.read(bytes);
        envelope
    }

    /// Reads the next part of the message.
    pub(super) fn read(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let is_top_level = self.depth == 1 && !self.is_in_string;
            if is_top_level && matches!(byte, b',' | b'}') {
                self.end_member();
            } else if self.depth > 0 && self.member.len() < MAX_MEMBER_BYTES {
                self.member.push(byte);
            }
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'"' => self.is_in_string = !self.is_in_string,
                b'\\' => self.is_escaped = self.is_in_string,
                _ if self.is_in_string => {}
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
    }

    /// The request's id, or null if none was found.
    pub(super) fn id(&self) -> &Value {
        let id = self.members.get("id");
        id.filter(|id| id.is_string() || id.is_number())
            .unwrap_or(&Value::Null)
    }

    /// True for a whole notification, and for an answer to one of our own messages.
    pub(super) fn needs_no_reply(&self) -> bool {
        let has = |name| self.members.contains_key(name);
        let is_notification = has("method") && !has("id") && self.depth == 0;
        is_notification || has("result") || has("error")
    }

    fn end_member(&mut self) {
        let member = std::mem::take(&mut self.member);
        let mut name = serde_json::Deserializer::from_slice(&member).into_iter::<String>();
        if let Some(Ok(name)) = name.next()
            && matches!(name.as_str(), "id" | "method" | "result" | "error")
        {
            let object = serde_json::from_slice::<Value>(&[b"{", &member[..], b"}"].concat());
            let value = object.unwrap_or_default()[&name].clone();
            self.members.insert(name, value);
        }
    }
}
