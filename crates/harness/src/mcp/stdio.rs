//! MCP's messages as lines on standard input and output.
//!
//! rmcp's own transport drops a line that it cannot parse, which leaves the client waiting.

use std::io::{self, BufRead, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ErrorCode, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::envelope::Envelope;

const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// Reading pauses while this many messages wait for the server.
const MAX_WAITING_MESSAGES: usize = 64;

pub(super) struct Stdio {
    lines: mpsc::Receiver<Line>,
    closed: Arc<AtomicBool>,
}

enum Line {
    Message(Box<ClientJsonRpcMessage>),
    /// The error that answers a line which is no message.
    Refused(Value),
    /// A blank line, or a notification that cannot be read. Neither is answered.
    Ignored,
}

impl Stdio {
    /// Starts the thread that reads standard input.
    pub(super) fn open() -> Self {
        let (sender, lines) = mpsc::channel(MAX_WAITING_MESSAGES);
        let closed = Arc::new(AtomicBool::new(false));
        let closed_flag = closed.clone();
        std::thread::spawn(move || {
            let mut input = io::stdin().lock();
            while let Ok(Some(line)) = read_line(&mut input)
                && sender.blocking_send(line).is_ok()
            {}
            closed_flag.store(true, Ordering::Relaxed);
        });
        Self { lines, closed }
    }

    /// A flag that is set when the input has closed, so that waiting calls can stop at once.
    pub(super) fn closed(&self) -> Arc<AtomicBool> {
        self.closed.clone()
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(write_line(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            match self.lines.recv().await? {
                Line::Message(message) => return Some(*message),
                Line::Refused(error) => write_line(&error).ok()?,
                Line::Ignored => {}
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_line(message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    let mut output = io::stdout().lock();
    output.write_all(&line)?;
    output.flush()
}

/// Returns `None` at the end of the input. An oversized line is never held in memory whole.
fn read_line(input: &mut impl BufRead) -> io::Result<Option<Line>> {
    let mut read_part = |bytes: &mut Vec<u8>| {
        bytes.clear();
        io::Read::take(&mut *input, MAX_MESSAGE_BYTES as u64).read_until(b'\n', bytes)
    };
    let is_cut = |bytes: &[u8]| bytes.len() == MAX_MESSAGE_BYTES && !bytes.ends_with(b"\n");
    let mut bytes = Vec::new();
    if read_part(&mut bytes)? == 0 {
        return Ok(None);
    }
    if !is_cut(&bytes) {
        return Ok(Some(parse(&bytes)));
    }
    let mut envelope = Envelope::of(&bytes);
    while is_cut(&bytes) {
        read_part(&mut bytes)?;
        envelope.read(&bytes);
    }
    let cause = format!(
        "the message is longer than {} MiB; put its data in a file, and pass the file's path",
        MAX_MESSAGE_BYTES >> 20
    );
    Ok(Some(refuse(&envelope, ErrorCode::INVALID_REQUEST, &cause)))
}

fn parse(bytes: &[u8]) -> Line {
    let Some(text) = simgate_text::decode_strictly(bytes) else {
        let cause = "the message is not UTF-8; set the client's encoding to that";
        return refuse(&Envelope::of(bytes), ErrorCode::PARSE_ERROR, cause);
    };
    if text.trim().is_empty() {
        return Line::Ignored;
    }
    let (code, cause) = match serde_json::from_str::<Value>(&text) {
        Ok(value) => match ClientJsonRpcMessage::deserialize(&value) {
            // A request whose id is neither text nor a whole number is read as a notification.
            Ok(ClientJsonRpcMessage::Notification(_)) if !value["id"].is_null() => (
                ErrorCode::INVALID_REQUEST,
                "the request's `id` must be text or a whole number".to_owned(),
            ),
            Ok(message) => return Line::Message(Box::new(message)),
            Err(_) => (
                ErrorCode::INVALID_REQUEST,
                "this is no MCP message; send one JSON-RPC 2.0 object on each line".to_owned(),
            ),
        },
        Err(error) => (
            ErrorCode::PARSE_ERROR,
            format!(
                "the message is not valid JSON, which has only finite numbers and whole \
                 characters, and here at most 127 levels; mend it and send it again: {error}"
            ),
        ),
    };
    refuse(&Envelope::of(bytes), code, &cause)
}

fn refuse(envelope: &Envelope, code: ErrorCode, cause: &str) -> Line {
    if envelope.needs_no_reply() {
        return Line::Ignored;
    }
    let error = json!({ "code": code, "message": cause });
    Line::Refused(json!({ "jsonrpc": "2.0", "id": envelope.id(), "error": error }))
}
