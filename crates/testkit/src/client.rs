//! A blocking MCP client over a server's standard input and output.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use serde_json::{Value, json};

use crate::Launch;

/// A stateless server that asks more often than this is looping.
const MAX_ROUNDS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Era {
    /// 2025-11-25: `initialize` opens the session.
    Handshake,
    /// 2026-07-28: every request describes the client.
    Stateless,
}

/// A running server. Dropping it closes the server's input, as a client that quits does.
pub struct Client {
    child: Child,
    output: Box<dyn BufRead + Send>,
    era: Era,
    human: Option<bool>,
    last_id: u64,
    /// The reply to `initialize` or `server/discover`.
    pub greeting: Value,
    /// What the server has asked the human so far.
    pub questions: Vec<String>,
}

impl Client {
    pub(crate) fn open(launch: &Launch) -> Result<Self> {
        let mut child = launch
            .command()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot start `{}`", launch.program.display()))?;
        let output = BufReader::new(child.stdout.take().context("the server has no output")?);
        let mut client = Self {
            child,
            output: Box::new(output),
            era: launch.era,
            human: launch.human,
            last_id: 0,
            greeting: Value::Null,
            questions: Vec::new(),
        };
        if client.era == Era::Handshake {
            let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": client.capabilities(), "clientInfo": identity() });
            client.greeting = client.request("initialize", hello)?;
            client.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))?;
        } else {
            client.greeting = client.request("server/discover", json!({}))?;
        }
        Ok(client)
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// The definitions of the tools.
    pub fn tools(&mut self) -> Result<Vec<Value>> {
        Ok(serde_json::from_value(
            self.request("tools/list", json!({}))?["tools"].take(),
        )?)
    }

    /// The structured result of a call. A tool error or a protocol error is an `Err` with its text.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        self.call_with_progress(tool, arguments, |_, _| {})
    }

    /// Like [`Self::call`], and passes on each notification as a fraction and a message.
    pub fn call_with_progress(
        &mut self,
        tool: &str,
        arguments: Value,
        mut progress: impl FnMut(f64, &str),
    ) -> Result<Value> {
        let mut result = self.call_tool(tool, arguments, &mut progress)?;
        let value = result["structuredContent"].take();
        ensure!(
            serde_json::from_str::<Value>(text_of(&result))? == value,
            "the text does not mirror the structured result"
        );
        Ok(value)
    }

    /// The text of a call that must be refused.
    pub fn refusal(&mut self, tool: &str, arguments: Value) -> Result<String> {
        match self.attempt(tool, arguments)? {
            Ok(result) => bail!("`{tool}` was not refused: {result}"),
            Err(message) => Ok(message),
        }
    }

    /// The result of any tool, or the server's refusal. The outer error is a broken connection.
    pub fn attempt(&mut self, tool: &str, arguments: Value) -> Result<Result<Value, String>> {
        match self.call_tool(tool, arguments, &mut |_, _| {}) {
            Ok(result) => Ok(Ok(serde_json::from_str(text_of(&result))?)),
            Err(error) => error.downcast::<Refusal>().map(|refusal| Err(refusal.0)),
        }
    }

    /// Sends a call without waiting for its answer.
    pub fn send_call(&mut self, tool: &str, arguments: Value) -> Result<u64> {
        self.send_request(
            "tools/call",
            json!({ "name": tool, "arguments": arguments }),
        )
    }

    /// The structured results of so many calls that were sent, as they come. All must succeed.
    pub fn collect(&mut self, count: usize) -> Result<Vec<Value>> {
        let mut results = Vec::new();
        while results.len() < count {
            let mut message = self.next_message()?;
            if message["method"].is_null() {
                ensure!(
                    message["result"]["structuredContent"].is_object(),
                    "a call failed: {message}"
                );
                results.push(message["result"]["structuredContent"].take());
            }
        }
        Ok(results)
    }

    /// The PNG and the details that a picture tool returns.
    pub fn picture(&mut self, tool: &str, arguments: Value) -> Result<(Vec<u8>, Value)> {
        let result = self.call_tool(tool, arguments, &mut |_, _| {})?;
        let data = result["content"][0]["data"]
            .as_str()
            .context("the result holds no picture")?;
        Ok((
            base64::engine::general_purpose::STANDARD.decode(data)?,
            serde_json::from_str(text_of(&result))?,
        ))
    }

    /// Any request, answered with its `result`.
    pub fn request(&mut self, method: &str, parameters: Value) -> Result<Value> {
        let id = self.send_request(method, parameters)?;
        self.receive(id, &mut |_, _| {})
    }

    /// Sends a request without waiting for its answer, and returns its id.
    pub fn send_request(&mut self, method: &str, mut parameters: Value) -> Result<u64> {
        self.last_id += 1;
        let meta = &mut parameters["_meta"];
        meta["progressToken"] = self.last_id.into();
        if self.era == Era::Stateless {
            meta["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
            meta["io.modelcontextprotocol/clientCapabilities"] = self.capabilities();
            meta["io.modelcontextprotocol/clientInfo"] = identity();
        }
        self.send(&json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": parameters }))?;
        Ok(self.last_id)
    }

    /// Withdraws a request that [`Self::send_request`] sent.
    pub fn cancel(&mut self, id: u64) -> Result<()> {
        self.send(&json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } }))
    }

    /// Returns once the next message starts to arrive, and leaves it unread.
    pub fn wait_for_message(&mut self) -> Result<()> {
        Ok(self.output.fill_buf().map(drop)?)
    }

    /// The server's next message, whatever it is.
    pub fn next_message(&mut self) -> Result<Value> {
        let mut line = String::new();
        ensure!(
            self.output.read_line(&mut line)? > 0,
            "the server has stopped"
        );
        serde_json::from_str(&line)
            .with_context(|| format!("the server printed something other than JSON: {line}"))
    }

    /// Ends the server as a crash would.
    pub fn kill(mut self) -> Result<()> {
        Ok(self.child.kill()?)
    }

    /// Closes both pipes, as the crash of a client does, and waits until the server has gone.
    pub fn vanish(mut self) {
        self.output = Box::new(std::io::empty());
    }

    fn call_tool(
        &mut self,
        tool: &str,
        arguments: Value,
        progress: &mut dyn FnMut(f64, &str),
    ) -> Result<Value> {
        let mut parameters = json!({ "name": tool, "arguments": arguments });
        for _ in 0..MAX_ROUNDS {
            let id = self.send_request("tools/call", parameters.clone())?;
            let result = self.receive(id, progress)?;
            if result["isError"] == true {
                bail!(Refusal(text_of(&result).to_owned()));
            }
            let Some(requests) = result["inputRequests"].as_object() else {
                return Ok(result);
            };
            parameters["inputResponses"] = requests
                .iter()
                .map(|(key, request)| (key.clone(), self.answer(request)))
                .collect();
            parameters["requestState"] = result["requestState"].clone();
        }
        bail!("`{tool}` keeps asking for input")
    }

    fn receive(&mut self, id: u64, progress: &mut dyn FnMut(f64, &str)) -> Result<Value> {
        loop {
            let mut message = self.next_message()?;
            match message["method"].as_str() {
                Some("notifications/progress") => {
                    let note = &message["params"];
                    let fraction = note["progress"].as_f64().unwrap_or(0.0)
                        / note["total"].as_f64().unwrap_or(1.0);
                    progress(fraction, note["message"].as_str().unwrap_or_default());
                }
                Some("elicitation/create") => {
                    let answer = self.answer(&message);
                    self.send(&json!({ "jsonrpc": "2.0", "id": message["id"], "result": answer }))?;
                }
                None if message["id"] == id => {
                    return match message["error"]["message"].as_str() {
                        Some(error) => bail!(Refusal(error.to_owned())),
                        None => Ok(message["result"].take()),
                    };
                }
                _ => {}
            }
        }
    }

    /// Ticks every box of the form, or declines it.
    fn answer(&mut self, request: &Value) -> Value {
        let form = &request["params"];
        self.questions
            .push(form["message"].as_str().unwrap_or_default().to_owned());
        if self.human != Some(true) {
            return json!({ "action": "decline" });
        }
        let fields = form["requestedSchema"]["properties"]
            .as_object()
            .into_iter()
            .flatten();
        json!({ "action": "accept", "content": fields.map(|(name, _)| (name.clone(), true)).collect::<Value>() })
    }

    fn capabilities(&self) -> Value {
        if self.human.is_some() {
            json!({ "elicitation": { "form": {} } })
        } else {
            json!({})
        }
    }

    /// Sends any line, well-formed or not.
    pub fn send(&mut self, message: &impl std::fmt::Display) -> Result<()> {
        let input = self
            .child
            .stdin
            .as_mut()
            .context("the server has no input")?;
        input
            .write_all(format!("{message}\n").as_bytes())
            .context("the server has stopped")
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // `wait` closes the input first.
        let _ = self.child.wait();
    }
}

/// The server's own no, as opposed to a broken connection.
#[derive(Debug)]
struct Refusal(String);

impl std::fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

fn identity() -> Value {
    json!({ "name": "simgate-testkit", "version": env!("CARGO_PKG_VERSION") })
}

fn text_of(result: &Value) -> &str {
    result["content"]
        .as_array()
        .into_iter()
        .flatten()
        .find_map(|block| block["text"].as_str())
        .unwrap_or_default()
}
