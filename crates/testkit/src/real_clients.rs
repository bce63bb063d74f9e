//! Plays the handshake and the habits of each client that `config` knows.
//!
//! The messages are written after those clients' documentation and source. No client is run.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::launch::Launch;
use crate::process::output_of;

struct Habits {
    /// The client's name for `config --client`.
    name: &'static str,
    protocol: &'static str,
    capabilities: &'static str,
    /// The requests that it sends after the handshake, whether or not the server offers them.
    requests: &'static [&'static str],
    /// The argument that it adds to every call.
    extra_argument: Option<&'static str>,
    has_text_ids: bool,
    line_end: &'static str,
}

const PLAIN: Habits = Habits {
    name: "kimi",
    protocol: "2025-11-25",
    capabilities: "{}",
    requests: &[],
    extra_argument: None,
    has_text_ids: false,
    line_end: "\n",
};
const CLIENTS: [Habits; 7] = [
    Habits {
        name: "claude-code",
        capabilities: r#"{"roots": {}, "elicitation": {}}"#,
        requests: &["prompts/list", "resources/list"],
        ..PLAIN
    },
    Habits {
        name: "claude-desktop",
        protocol: "2024-11-05",
        requests: &["resources/list", "prompts/list", "ping"],
        ..PLAIN
    },
    Habits {
        name: "codex",
        protocol: "2025-06-18",
        capabilities: r#"{"elicitation": {"form": {}}}"#,
        requests: &["resources/list", "resources/templates/list"],
        ..PLAIN
    },
    Habits {
        name: "cursor",
        protocol: "2025-03-26",
        capabilities: r#"{"roots": {"listChanged": false}, "tools": true, "prompts": true}"#,
        requests: &["prompts/list"],
        has_text_ids: true,
        ..PLAIN
    },
    Habits {
        name: "vscode",
        capabilities: r#"{"roots": {"listChanged": true}, "sampling": {}, "elicitation": {"form": {}, "url": {}}}"#,
        requests: &["logging/setLevel", "prompts/list"],
        line_end: "\r\n",
        ..PLAIN
    },
    Habits {
        name: "gemini",
        protocol: "2025-06-18",
        capabilities: r#"{"roots": {"listChanged": true}}"#,
        requests: &["prompts/list"],
        extra_argument: Some("wait_for_previous"),
        ..PLAIN
    },
    PLAIN,
];
const CALLS_AT_ONCE: usize = 5;

impl Launch {
    /// For each client, starts the server from the entry that `config` prints, with no other
    /// variable and in another folder. Every request must get a reply, and each of several calls of
    /// `tool` that are sent at once must succeed. Returns the text of one such result per client.
    pub fn replay_clients(&self, tool: &str, arguments: &Value) -> Result<Vec<String>> {
        let replay = |habits: &Habits| {
            let replies = habits.converse(self, tool, arguments);
            replies.with_context(|| format!("as {}", habits.name))
        };
        CLIENTS.iter().map(replay).collect()
    }

    /// The command that `client` would start from the entry that `config` prints for it.
    pub fn configured_command(&self, client: &str) -> Result<Command> {
        let text = String::from_utf8(output_of(
            self.command().args(["config", "--client", client]),
        )?)?;
        let settings: BTreeMap<String, BTreeMap<String, Value>> = match client {
            "codex" => toml::from_str(&text)?,
            _ => serde_json::from_str(&text)?,
        };
        let entry = settings
            .values()
            .flat_map(BTreeMap::values)
            .next()
            .context("there is no entry")?;
        let variables: BTreeMap<String, String> = serde_json::from_value(entry["env"].clone())?;
        let mut command = Command::new(entry["command"].as_str().context("there is no command")?);
        command
            .env_clear()
            .envs(variables)
            .current_dir(std::env::temp_dir());
        Ok(command)
    }
}

impl Habits {
    fn converse(&self, launch: &Launch, tool: &str, arguments: &Value) -> Result<String> {
        let mut command = launch.configured_command(self.name)?;
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut input = server.stdin.take().context("the server has no input")?;
        let mut output =
            BufReader::new(server.stdout.take().context("the server has no output")?).lines();
        let mut send = |message: Value| write!(input, "{message}{}", self.line_end);
        let mut receive = || -> Result<Value> {
            Ok(serde_json::from_str(
                &output.next().context("the server has stopped")??,
            )?)
        };

        let greeting = json!({
            "protocolVersion": self.protocol,
            "capabilities": serde_json::from_str::<Value>(self.capabilities)?,
            "clientInfo": { "name": self.name, "version": "1" },
        });
        send(self.request(0, "initialize", &greeting))?;
        let answer = receive()?;
        ensure!(
            answer["result"]["protocolVersion"] == self.protocol,
            "{answer}"
        );
        send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))?;

        let mut call = json!({ "name": tool, "arguments": arguments });
        if let Some(name) = self.extra_argument {
            call["arguments"][name] = true.into();
        }
        let methods = (self.requests.iter().copied().chain(["tools/list"]))
            .chain(["tools/call"; CALLS_AT_ONCE]);
        let mut unanswered = BTreeMap::new();
        for (method, number) in methods.zip(1..) {
            let parameters = match method {
                "tools/call" => call.clone(),
                "logging/setLevel" => json!({ "level": "info" }),
                _ => json!({}),
            };
            let request = self.request(number, method, &parameters);
            unanswered.insert(request["id"].to_string(), method);
            send(request)?;
        }
        let mut text = String::new();
        while !unanswered.is_empty() {
            let reply = receive()?;
            let result = &reply["result"];
            match unanswered.remove(&reply["id"].to_string()) {
                Some("tools/list") => ensure!(result["tools"][0]["name"].is_string(), "{reply}"),
                Some("tools/call") => {
                    ensure!(result["isError"] != true, "{reply}");
                    let first = result["content"][0]["text"].as_str();
                    first
                        .with_context(|| reply.to_string())?
                        .clone_into(&mut text);
                }
                _ => {}
            }
        }
        drop(input);
        ensure!(server.wait()?.success(), "the server did not end cleanly");
        Ok(text)
    }

    fn request(&self, number: u32, method: &str, parameters: &Value) -> Value {
        let id = if self.has_text_ids {
            json!(format!("request-{number}"))
        } else {
            json!(number)
        };
        json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": parameters })
    }
}
