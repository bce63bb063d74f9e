//! Serves a session over stdio. rmcp speaks the protocol version with which the client starts.

mod client;
mod envelope;
mod stdio;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use anyhow::{Context, Result};
use base64::Engine;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, GetPromptRequestParams,
    GetPromptResponse, GetPromptResult, Implementation, ListPromptsResult, ListToolsResult,
    PaginatedRequestParams, Prompt, PromptMessage, Role, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::sync::Mutex;

use crate::consent::OpenQuestions;
use crate::server::{Failure, Server, Session};
use crate::tool::{Reply, Tool};
use crate::truncate;
use client::Client;
use stdio::Stdio;

struct Handler<S> {
    session: Arc<Session<S>>,
    questions: OpenQuestions,
    input_closed: Arc<AtomicBool>,
    /// A call holds this lock until it has taken effect. The lock is fair, so calls take effect in
    /// the order in which they were sent.
    turn: Arc<Mutex<()>>,
}

/// Serves until the client closes standard input.
pub(crate) fn serve<S: Server>(session: Session<S>) -> Result<()> {
    let stdio = Stdio::open();
    let handler = Handler {
        session: Arc::new(session),
        questions: OpenQuestions::default(),
        input_closed: stdio.closed(),
        turn: Arc::default(),
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?;
    let outcome = runtime.block_on(async {
        match handler.serve(stdio).await {
            Ok(service) => service
                .waiting()
                .await
                .map(drop)
                .context("the server stopped"),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error)
                .context("the client did not open an MCP session; see `--help` for use by hand"),
        }
    });
    // A tool that still runs would otherwise keep the process alive.
    runtime.shutdown_background();
    outcome
}

impl<S: Server> ServerHandler for Handler<S> {
    fn get_info(&self) -> ServerConfig {
        let server = self.session.server();
        let capabilities = if server.prompts().is_empty() {
            ServerCapabilities::builder().enable_tools().build()
        } else {
            ServerCapabilities::builder()
                .enable_tools()
                .enable_prompts()
                .build()
        };
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new(S::NAME, S::VERSION))
            .with_instructions(server.instructions())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            self.session
                .tools()
                .iter()
                .map(Tool::listed_definition)
                .collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let internal =
            |error: &dyn std::error::Error| ErrorData::internal_error(error.to_string(), None);
        let received = Instant::now();
        let turn = self.turn.clone().lock_owned().await;
        if context.ct.is_cancelled() {
            let message = "the call was cancelled before its turn, so nothing was done";
            return Ok(CallToolResult::error(vec![ContentBlock::text(message)]).into());
        }
        let (client, relay) = Client::new(
            &context,
            (received, turn),
            self.questions.take_answer(&request),
            self.input_closed.clone(),
        );
        let session = self.session.clone();
        let (name, arguments) = (
            request.name.clone(),
            request.arguments.clone().unwrap_or_default(),
        );
        let work = tokio::task::spawn_blocking(move || {
            let outcome = session
                .dispatch(&name, arguments, &client)
                .and_then(|reply| tool_result(reply, &session));
            (outcome, client.into_open_question())
        });
        relay.run(&context, &self.session).await;
        match work.await.map_err(|error| internal(&error))? {
            (Ok(result), _) => Ok(result.into()),
            (Err(_), Some(question)) => self
                .questions
                .ask(&request, question)
                .map(Into::into)
                .map_err(|error| internal(&error)),
            (Err(Failure::Tool(message)), None) => {
                Ok(CallToolResult::error(vec![ContentBlock::text(message)]).into())
            }
            (Err(Failure::UnknownTool(message)), None) => {
                Err(ErrorData::invalid_params(message, None))
            }
        }
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        let prompts = self.session.server().prompts().into_iter();
        Ok(ListPromptsResult::with_all_items(
            prompts
                .map(|prompt| Prompt::new(prompt.name, Some(prompt.description), None))
                .collect(),
        ))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let mut prompts = self.session.server().prompts().into_iter();
        let Some(prompt) = prompts.find(|prompt| prompt.name == request.name) else {
            let message = "unknown prompt; list the prompts for their names";
            return Err(ErrorData::invalid_params(message, None));
        };
        let message = PromptMessage::new_text(Role::User, prompt.text);
        Ok(GetPromptResult::new(vec![message]).into())
    }
}

/// Some clients show the model the structured value and others the text, so each holds everything.
fn tool_result<S>(reply: Reply, session: &Session<S>) -> Result<CallToolResult, Failure> {
    let value = truncate::result(reply.value, &session.log_folder).map_err(Failure::Tool)?;
    Ok(match reply.png {
        None => CallToolResult::structured(value),
        Some(png) => CallToolResult::success(vec![
            ContentBlock::image(
                base64::engine::general_purpose::STANDARD.encode(png),
                "image/png",
            ),
            ContentBlock::text(value.to_string()),
        ]),
    })
}
