//! The tools that change a model: one change at a time, many at once, or back to an earlier version.

mod board;
mod elements;
mod geometry;
mod materials;
mod parameters;
mod settings;

use std::marker::PhantomData;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use simgate_antenna::model::Model;
use simgate_gate::Effect;
use simgate_harness::{Call, Tool, read_arguments};
use simgate_openems::store::{History, Project, Workspace};

use super::{Saved, full_mode_only};
use crate::OpenEms;

const MAX_EDITS: usize = 1000;

type Apply = dyn Fn(&mut Model, &Files<'_>, Map<String, Value>) -> Result<String>;

/// The files that the user has put in a project's folder or in the workspace.
struct Files<'a> {
    workspace: &'a Workspace,
    project: &'a Project,
}

impl Files<'_> {
    fn read(&self, name: &str) -> Result<Vec<u8>> {
        self.workspace.read_input(self.project, name)
    }
}

/// A change of a model, which is both a tool and a step of `oems_edit_model`.
struct EditTool {
    name: &'static str,
    tool: Tool<OpenEms>,
    apply: Box<Apply>,
}

pub(super) fn tools() -> Vec<Tool<OpenEms>> {
    let whole_model = [
        Tool::new(
            "oems_edit_model",
            "Makes many changes in one call: all, or none if one is bad. Each \
             is a call of an `oems_set_*`, `oems_add_*`, `oems_delete_*`, repeat, transform or material tool.",
            full_mode_only(Effect::Alters),
            edit_model,
        ),
        Tool::new(
            "oems_model_history",
            "Lists the versions that the model has had, hand edits included, or restores one. \
             Restoring is itself a version, so nothing is lost.",
            full_mode_only(Effect::Replaces),
            history,
        ),
    ];
    let single = edit_tools().into_iter().map(|edit| edit.tool);
    single.chain(whole_model).collect()
}

fn edit_tools() -> Vec<EditTool> {
    let subjects = [
        settings::tools(),
        parameters::tools(),
        materials::tools(),
        board::tools(),
        geometry::tools(),
        elements::tools(),
    ];
    subjects.into_iter().flatten().collect()
}

impl EditTool {
    /// `change` returns what it did, in words.
    fn new<A: DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        description: &'static str,
        change: fn(&mut Model, A) -> Result<String>,
    ) -> Self {
        Self::reading_files(name, description, move |model, _, own| change(model, own))
    }

    /// The same for a change that adds up if it is repeated.
    fn cumulative<A: DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        description: &'static str,
        change: fn(&mut Model, A) -> Result<String>,
    ) -> Self {
        Self::with_effect(name, description, Effect::Alters, move |model, _, own| {
            change(model, own)
        })
    }

    /// The same for a change that reads the user's files.
    fn reading_files<A: DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        description: &'static str,
        change: impl Fn(&mut Model, &Files<'_>, A) -> Result<String> + Copy + Send + Sync + 'static,
    ) -> Self {
        Self::with_effect(name, description, Effect::Replaces, change)
    }

    fn with_effect<A: DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        description: &'static str,
        effect: Effect,
        change: impl Fn(&mut Model, &Files<'_>, A) -> Result<String> + Copy + Send + Sync + 'static,
    ) -> Self {
        let handler = move |server: &OpenEms, _: &Call<'_>, arguments: WithProject<A>| {
            let own = read_arguments(arguments.own)?;
            save(server, arguments.project, |model, files| {
                change(model, files, own)
            })
        };
        Self {
            name,
            tool: Tool::with_closure(name, description, full_mode_only(effect), handler),
            apply: Box::new(move |model, files, arguments| {
                change(model, files, read_arguments(arguments)?)
            }),
        }
    }
}

// The edit's own arguments are read in a second step, since serde cannot name a wrong argument
// inside a flattened struct.
#[derive(Deserialize, JsonSchema)]
#[serde(bound = "")]
#[schemars(bound = "A: JsonSchema")]
struct WithProject<A> {
    #[serde(flatten)]
    #[schemars(with = "A")]
    own: Map<String, Value>,
    /// Default: active.
    project: Option<String>,
    #[serde(skip)]
    own_type: PhantomData<A>,
}

#[derive(Deserialize, JsonSchema)]
struct Named {
    /// Its name.
    name: String,
}

#[derive(Deserialize, JsonSchema)]
struct EditModel {
    /// Up to 1000 changes, in order.
    edits: Vec<Edit>,
    /// Default: active.
    project: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Edit {
    /// Such as `oems_add_box`.
    tool: String,
    /// That tool's arguments, without `project`.
    #[serde(default)]
    arguments: Map<String, Value>,
}

fn edit_model(
    server: &OpenEms,
    _: &Call<'_>,
    EditModel { edits, project }: EditModel,
) -> Result<Saved> {
    ensure!(
        (1..=MAX_EDITS).contains(&edits.len()),
        "`edits` must list 1 to {MAX_EDITS} changes"
    );
    let known = edit_tools();
    save(server, project, |model, files| {
        let mut messages = Vec::new();
        for (Edit { tool, arguments }, number) in edits.into_iter().zip(1..) {
            let edit = known
                .iter()
                .find(|edit| edit.name == tool)
                .with_context(|| {
                    let names = Vec::from_iter(known.iter().map(|edit| edit.name)).join(", ");
                    format!("edit {number} must be one of {names}, but it is: {tool:?}")
                })?;
            let done = (edit.apply)(model, files, arguments);
            messages.push(done.with_context(|| format!("edit {number}, `{tool}`"))?);
        }
        Ok(messages.join("; "))
    })
}

fn save(
    server: &OpenEms,
    project: Option<String>,
    change: impl FnOnce(&mut Model, &Files<'_>) -> Result<String>,
) -> Result<Saved> {
    let project = server.find_project(project)?;
    let files = Files {
        workspace: &server.workspace,
        project: &project,
    };
    Ok(Saved {
        message: project.edit(|model| change(model, &files))?,
        checks: Vec::from_iter(project.check_keys()),
        project: project.name().to_owned(),
    })
}

#[derive(Deserialize, JsonSchema)]
struct AskHistory {
    /// The version to bring back (default: only list).
    restore: Option<u64>,
    /// The newest versions to skip. A page has 30.
    #[serde(default)]
    offset: usize,
    /// Default: active.
    project: Option<String>,
}

fn history(server: &OpenEms, _: &Call<'_>, arguments: AskHistory) -> Result<History> {
    let project = server.find_project(arguments.project)?;
    if let Some(version) = arguments.restore {
        project.restore(version)?;
    }
    project.history(arguments.offset)
}
