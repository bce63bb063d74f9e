//! A server's entry in the settings of each MCP client.

mod environment;

use std::io::Write;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use simgate_variables::common;

use crate::server::{Server, Session};
use crate::terminal::print;
use environment::Environment;

#[derive(clap::Args)]
pub(crate) struct Config {
    /// The client whose format to use; without it, the common `mcpServers` block
    #[arg(long, ignore_case = true)]
    client: Option<Client>,
    /// For a client on Windows: start the server in this WSL distribution
    #[arg(long)]
    wsl: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    #[value(alias = "vs-code")]
    Vscode,
    #[value(alias = "gemini-cli")]
    Gemini,
    #[value(alias = "kimi-code")]
    Kimi,
}

impl Config {
    /// Prints only the entry to standard output, so that it can be redirected to a file.
    pub(crate) fn print<S: Server>(&self, session: &Session<S>) -> Result<()> {
        let environment = Environment::of(session);
        let program = std::env::current_exe().context("cannot find the server's own program")?;
        let program = program.to_string_lossy();
        let mut entry = if self.wsl {
            entry_through_wsl(&program, &environment)
        } else {
            entry(&program, &environment, self.client)
        };
        if matches!(
            self.client,
            Some(Client::ClaudeCode | Client::Cursor | Client::Vscode)
        ) {
            entry["type"] = "stdio".into();
        }
        let named = json!({ S::CONFIG_KEY: entry });
        print(match self.client {
            Some(Client::Codex) => toml::to_string(&json!({ "mcp_servers": named }))?,
            Some(Client::Vscode) => format!("{:#}", json!({ "servers": named })),
            _ => format!("{:#}", json!({ "mcpServers": named })),
        });
        for advice in self.advice(&environment) {
            let _ = writeln!(std::io::stderr(), "{advice}");
        }
        Ok(())
    }

    fn advice(&self, environment: &Environment) -> Vec<String> {
        let mut advice = Vec::from_iter(self.client.map(|client| {
            let file = client.settings_file();
            format!("Merge this into {file}, and restart the client.")
        }));
        if matches!(self.client, Some(Client::Gemini)) {
            advice.push(
                "Gemini CLI starts no server in a folder that you have not trusted; `/permissions` changes that."
                    .to_owned(),
            );
        }
        if !environment.secrets.is_empty() {
            let names = environment.secrets.join(", ");
            advice.push(if self.wsl || self.client == Some(Client::ClaudeDesktop) {
                format!(
                    "The server will not get these secrets; keep a key in the official client's own file: {names}"
                )
            } else {
                format!("These secrets are not written out, so start the client where they are set: {names}")
            });
        }
        advice
    }
}

fn entry(program: &str, environment: &Environment, client: Option<Client>) -> Value {
    let references = environment
        .secrets
        .iter()
        .filter_map(|name| Some((name.clone(), client?.reference_to(name)?)));
    let variables = environment.settings.iter().cloned().chain(references);
    let mut entry = json!({ "command": program, "args": [], "env": Value::from_iter(variables) });
    let forwarded = [&environment.secrets[..], &environment.optional].concat();
    // Codex passes on only the variables that `env_vars` names.
    if client == Some(Client::Codex) && !forwarded.is_empty() {
        entry["env_vars"] = forwarded.into();
    }
    entry
}

/// Windows' variables do not reach WSL, so `env` sets them. With `--exec`, no shell interprets the
/// arguments.
fn entry_through_wsl(program: &str, environment: &Environment) -> Value {
    let mut words = Vec::new();
    if let Some(distribution) = common::WSL_DISTRO_NAME.text() {
        words.extend(["--distribution".to_owned(), distribution]);
    }
    words.extend(["--exec", "/usr/bin/env"].map(str::to_owned));
    let settings = environment.settings.iter();
    words.extend(settings.map(|(name, value)| format!("{name}={value}")));
    words.push(program.to_owned());
    json!({ "command": "wsl.exe", "args": words })
}

impl Client {
    /// The text that this client replaces by the value of its own variable, if it has such a form
    /// and would not pass the variable on by itself.
    fn reference_to(self, name: &str) -> Option<String> {
        match self {
            Self::Gemini => Some(format!("${name}")),
            Self::Cursor | Self::Vscode => Some(format!("${{env:{name}}}")),
            Self::ClaudeCode | Self::ClaudeDesktop | Self::Codex | Self::Kimi => None,
        }
    }

    fn settings_file(self) -> &'static str {
        match self {
            Self::ClaudeCode => "`.mcp.json` in your project's folder",
            Self::ClaudeDesktop => {
                "`claude_desktop_config.json` (Settings, Developer, Edit Config)"
            }
            Self::Codex => "`~/.codex/config.toml`",
            Self::Cursor => "`~/.cursor/mcp.json`",
            Self::Vscode => "`.vscode/mcp.json` in your project's folder",
            Self::Gemini => "`~/.gemini/settings.json`",
            Self::Kimi => "`~/.kimi-code/mcp.json`",
        }
    }
}
