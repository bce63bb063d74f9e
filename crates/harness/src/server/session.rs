//! The path of every tool call: repair the arguments, check the policy, run the tool, remove
//! secrets, and write the call log.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use anyhow::{Result, anyhow, bail};
use serde_json::{Map, Value};
use simgate_calllog::{CallLog, Secrets};
use simgate_gate::{Effect, Permissions};
use simgate_jail::JailedPath;

use super::Server;
use crate::call::{Call, Caller};
use crate::terminal::Terminal;
use crate::tool::{Reply, Tool};
use crate::{arguments, truncate};

/// A server with the tools of its mode.
pub struct Session<S> {
    server: S,
    permissions: Permissions,
    tools: Vec<Tool<S>>,
    pub(crate) log_folder: JailedPath,
}

/// Why a call gave no result. Secrets have been removed from the message.
pub(crate) enum Failure {
    UnknownTool(String),
    Tool(String),
}

impl<S: Server> Session<S> {
    /// Opens the server with the settings in the environment.
    pub fn open() -> Result<Self> {
        let mut tools = S::tools();
        let permissions = Permissions::read(
            S::MODES,
            tools.iter().map(|tool| &tool.policy),
            simgate_variables::look_up,
        )?;
        tools.retain(|tool| permissions.offers(&tool.policy));
        let server = S::open(permissions.mode())?;
        Ok(Self {
            log_folder: server.log_folder()?,
            server,
            permissions,
            tools,
        })
    }

    pub fn server(&self) -> &S {
        &self.server
    }

    /// Calls a tool as the `call` subcommand does: it waits for the end, and shows progress on the
    /// terminal.
    pub fn call(&self, tool: &str, arguments: Value) -> Result<Value> {
        let Value::Object(arguments) = arguments else {
            bail!(r#"the arguments must be a JSON object, such as {{"name": "value"}}"#);
        };
        match self.dispatch(tool, arguments, &Terminal::new(tool)) {
            Ok(reply) => Ok(reply.value),
            Err(Failure::UnknownTool(message) | Failure::Tool(message)) => bail!(message),
        }
    }

    pub(crate) fn tools(&self) -> &[Tool<S>] {
        &self.tools
    }

    pub(crate) fn secrets(&self) -> Secrets {
        Secrets::with_environment(self.server.secrets())
    }

    /// Runs one call and logs it, whether it succeeds or not.
    pub(crate) fn dispatch(
        &self,
        name: &str,
        arguments: Map<String, Value>,
        caller: &dyn Caller,
    ) -> Result<Reply, Failure> {
        let started = Instant::now();
        let tool = self.tools.iter().find(|tool| tool.name == name);
        let outcome = match tool {
            Some(tool) => self.run_tool(tool, arguments.clone(), caller),
            None => Err(self.unknown_tool_error(name)),
        };

        let secrets = self.secrets();
        let outcome = outcome
            .map(|reply| Reply {
                value: secrets.remove_from_json(&reply.value),
                ..reply
            })
            .map_err(|error| truncate::error(secrets.remove_from_text(&format!("{error:#}"))));
        let logged_result = match &outcome {
            Ok(reply) => reply.value.to_string(),
            Err(error) => format!("Error: {error}"),
        };
        let record = simgate_calllog::Call {
            participant: self.server.participant(),
            mode: self.permissions.mode(),
            tool: name,
            project: self.server.project(&arguments),
            arguments: &Value::Object(arguments),
            ok: outcome.is_ok(),
            duration: started.elapsed(),
            result: &logged_result,
        };
        // A failure to log does not fail the call: the work is done, and the caller would repeat
        // it.
        if let Err(error) = CallLog::new(self.log_folder.clone()).append(&record, &secrets) {
            tracing::warn!("the call was not logged: {error:#}");
        }
        outcome.map_err(|message| match tool {
            Some(_) => Failure::Tool(message),
            None => Failure::UnknownTool(message),
        })
    }

    fn run_tool(
        &self,
        tool: &Tool<S>,
        arguments: Map<String, Value>,
        caller: &dyn Caller,
    ) -> Result<Reply> {
        let arguments = arguments::repair(arguments, &(tool.input_schema)())?;
        let call = Call::new(caller, self.permissions.admit(&tool.policy, &arguments)?);
        // The network is slow, and reading or adding something there disturbs no later call.
        if tool.policy.remote && matches!(tool.policy.effect, Effect::Reads | Effect::Creates) {
            call.end_turn();
        }
        let handle =
            AssertUnwindSafe(|| (tool.handler)(&self.server, &call, Value::Object(arguments)));
        catch_unwind(handle).unwrap_or_else(|panic| {
            let cause = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or_else(|| panic.downcast_ref::<&str>().copied());
            bail!(
                "`{}` hit a bug in the server; please report it: {}",
                tool.name,
                cause.unwrap_or("panic")
            )
        })
    }

    fn unknown_tool_error(&self, name: &str) -> anyhow::Error {
        let known: Vec<_> = self.tools.iter().map(|tool| tool.name).collect();
        anyhow!(
            "unknown tool {name:?}; in `{}` mode there are: {}",
            self.permissions.mode(),
            known.join(", ")
        )
    }
}
