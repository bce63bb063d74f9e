//! The declaration of a tool, from which its MCP definition and its guards follow.

use std::sync::Arc;

use anyhow::Result;
use rmcp::model::{MetaObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use simgate_gate::{Effect, Policy};

use crate::call::Call;
use crate::{arguments, schema};

type Handler<S> = Box<dyn Fn(&S, &Call<'_>, Value) -> Result<Reply> + Send + Sync>;

/// A tool of the server `S`.
pub struct Tool<S> {
    pub(crate) name: &'static str,
    pub(crate) policy: Policy,
    pub(crate) handler: Handler<S>,
    description: &'static str,
    /// The schemas are made on demand, so that the `call` subcommand makes only its own tool's.
    pub(crate) input_schema: fn() -> Value,
    output_schema: Option<fn() -> Value>,
}

/// The arguments of a tool that takes none.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct NoArguments {}

/// What a picture tool returns.
#[derive(Debug)]
pub struct Picture {
    pub png: Vec<u8>,
    /// A JSON object that is sent as text. It should name the file that holds the picture.
    pub details: Value,
}

/// What a tool returned, as JSON and perhaps a picture.
pub(crate) struct Reply {
    pub(crate) value: Value,
    pub(crate) png: Option<Vec<u8>>,
}

impl<S: 'static> Tool<S> {
    /// A tool with a structured result. `A` and `R` must be structs.
    ///
    /// The model sees only the doc comments of `A`'s fields, so those must give units, ranges and
    /// defaults. `handler` runs on a thread of its own and may block.
    pub fn new<A, R>(
        name: &'static str,
        description: &'static str,
        policy: Policy,
        handler: fn(&S, &Call<'_>, A) -> Result<R>,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
        R: Serialize + JsonSchema + 'static,
    {
        Self::with_closure(name, description, policy, handler)
    }

    /// Like [`Self::new`], for a handler that captures values.
    pub fn with_closure<A, R>(
        name: &'static str,
        description: &'static str,
        policy: Policy,
        handler: impl Fn(&S, &Call<'_>, A) -> Result<R> + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
        R: Serialize + JsonSchema + 'static,
    {
        let handler: Handler<S> = Box::new(move |server, call, arguments| {
            let result = handler(server, call, arguments::decode(arguments)?)?;
            Ok(Reply {
                value: serde_json::to_value(result)?,
                png: None,
            })
        });
        Self {
            name,
            description,
            policy,
            input_schema: schema::input::<A>,
            output_schema: Some(schema::output::<R>),
            handler,
        }
    }

    /// A tool that shows a PNG. It has no structured result, since some clients drop an image that
    /// comes with one.
    pub fn picture<A>(
        name: &'static str,
        description: &'static str,
        policy: Policy,
        handler: fn(&S, &Call<'_>, A) -> Result<Picture>,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
    {
        let handler: Handler<S> = Box::new(move |server, call, arguments| {
            let picture = handler(server, call, arguments::decode(arguments)?)?;
            Ok(Reply {
                value: picture.details,
                png: Some(picture.png),
            })
        });
        Self {
            name,
            description,
            policy,
            input_schema: schema::input::<A>,
            output_schema: None,
            handler,
        }
    }

    /// The tool as `tools/list` shows it. An agent pays for the list on every turn, so the result
    /// is only outlined.
    pub(crate) fn listed_definition(&self) -> rmcp::model::Tool {
        self.definition_with(self.output_schema.map(|schema| schema::outline(&schema())))
    }

    /// The tool with the whole schema of its result.
    pub(crate) fn definition(&self) -> rmcp::model::Tool {
        self.definition_with(self.output_schema.map(|schema| schema()))
    }

    fn definition_with(&self, output_schema: Option<Value>) -> rmcp::model::Tool {
        let object = |schema: Value| {
            Arc::new(if let Value::Object(schema) = schema {
                schema
            } else {
                Map::new()
            })
        };
        let effect = self.policy.effect;
        let annotations = ToolAnnotations::new()
            .read_only(effect == Effect::Reads)
            .destructive(matches!(
                effect,
                Effect::Replaces | Effect::Alters | Effect::Destroys | Effect::Spends
            ))
            .idempotent(matches!(
                effect,
                Effect::Reads | Effect::Updates | Effect::Replaces | Effect::Destroys
            ))
            .open_world(self.policy.remote);
        let mut tool =
            rmcp::model::Tool::new(self.name, self.description, object((self.input_schema)()))
                .with_annotations(annotations);
        tool.output_schema = output_schema.map(object);
        if effect == Effect::Spends {
            // This makes Claude Code ask the user on every call, whatever its permission rules say.
            let mut meta = MetaObject::new();
            meta.insert("anthropic/requiresUserInteraction".to_owned(), true.into());
            tool = tool.with_meta(meta);
        }
        tool
    }
}
