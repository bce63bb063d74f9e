//! The workspace and its projects.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_gate::Effect;
use simgate_harness::{Call, NoArguments, Tool};
use simgate_openems::store::{FileListing, Project};
use simgate_openems::{engine, script};
use simgate_verifier::{Finding, Verdict};

use super::{Saved, both_modes, full_mode_only};
use crate::OpenEms;

pub(super) fn tools() -> Vec<Tool<OpenEms>> {
    vec![
        Tool::new(
            "oems_status",
            "Gives the mode, the workspace, its projects, whether openEMS is installed, \
             and whether scripts have a sandbox.",
            both_modes(Effect::Reads),
            status,
        ),
        Tool::new(
            "oems_list_workspace_files",
            "Lists up to 400 files of the workspace or of one project, without raw data and past runs.",
            both_modes(Effect::Reads),
            list_files,
        ),
        Tool::new(
            "oems_new_project",
            "Creates an empty project and makes it active.",
            full_mode_only(Effect::Creates),
            |server, _, ProjectName { name }| create(server, &name, None),
        ),
        Tool::new(
            "oems_open_project",
            "Makes a project active, so that other tools use it by default.",
            both_modes(Effect::Updates),
            |server, _, ProjectName { name }| Ok(activation_reply(&server.workspace.open(&name)?)),
        ),
        Tool::new(
            "oems_duplicate_project",
            "Copies a project's model, without its results, into a new active project.",
            full_mode_only(Effect::Creates),
            |server, _, Duplicate { new_name, project }| {
                create(server, &new_name, Some(&server.find_project(project)?))
            },
        ),
        Tool::new(
            "oems_close_project",
            "Leaves no project active. All is saved, and a running job goes on.",
            both_modes(Effect::Updates),
            close,
        ),
    ]
}

#[derive(Serialize, JsonSchema)]
struct Status {
    mode: &'static str,
    participant: Option<String>,
    workspace: String,
    active_project: Option<String>,
    projects: Vec<String>,
    /// Projects with a running job.
    running: Vec<String>,
    /// The installation's verdict.
    verdict: Verdict,
    checks: Vec<Finding>,
}

fn status(server: &OpenEms, _: &Call<'_>, _: NoArguments) -> Result<Status> {
    let projects = server.workspace.projects()?;
    let is_running = |name: &&String| {
        let project = server.workspace.project(Some(name));
        project.is_ok_and(|project| server.runner.is_running(&project))
    };
    let checks = vec![engine::check_installation(), script::check_sandbox()];
    Ok(Status {
        mode: server.mode,
        participant: Some(server.settings.participant.clone()).filter(|code| !code.is_empty()),
        workspace: server.workspace.root().absolute().display().to_string(),
        active_project: server.workspace.active(),
        running: projects.iter().filter(is_running).cloned().collect(),
        projects,
        verdict: Verdict::of(&checks),
        checks,
    })
}

#[derive(Deserialize, JsonSchema)]
struct ListFiles {
    /// An extension such as `.csv` (default: all).
    #[serde(default)]
    extension_filter: String,
    /// One project (default: the whole workspace).
    project: Option<String>,
}

fn list_files(server: &OpenEms, _: &Call<'_>, arguments: ListFiles) -> Result<FileListing> {
    let project = match arguments.project {
        Some(name) if !name.is_empty() => Some(server.find_project(Some(name))?),
        _ => None,
    };
    server
        .workspace
        .files(project.as_ref(), &arguments.extension_filter)
}

#[derive(Deserialize, JsonSchema)]
struct ProjectName {
    /// Up to 80 of A-Z, a-z, 0-9, `_`, `.` and `-`.
    name: String,
}

#[derive(Deserialize, JsonSchema)]
struct Duplicate {
    /// Up to 80 of A-Z, a-z, 0-9, `_`, `.` and `-`.
    new_name: String,
    /// The source (default: active).
    project: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Closed {
    /// The project that was active.
    project: Option<String>,
}

fn close(server: &OpenEms, _: &Call<'_>, _: NoArguments) -> Result<Closed> {
    let project = server.workspace.active();
    server.workspace.activate(None)?;
    Ok(Closed { project })
}

fn create(server: &OpenEms, name: &str, source: Option<&Project>) -> Result<Saved> {
    let project = server.workspace.create(name, source)?;
    server.runner.forget(&project)?;
    Ok(activation_reply(&project))
}

fn activation_reply(project: &Project) -> Saved {
    let message = format!(
        "the active project is in `{}`",
        project.folder().absolute().display()
    );
    Saved {
        project: project.name().to_owned(),
        message,
        checks: Vec::from_iter(project.check_keys()),
    }
}
