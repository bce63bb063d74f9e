//! Writing, reading and running Python scripts.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use simgate_gate::Effect;
use simgate_harness::{Call, Tool};
use simgate_openems::script::{self, ScriptOutput, ScriptRun};
use simgate_openems::store::SCRIPT_FILE;
use simgate_openems::tasks::{JobReport, Task};

use super::{both_modes, full_mode_only};
use crate::OpenEms;

pub(super) fn tools() -> Vec<Tool<OpenEms>> {
    vec![
        Tool::new(
            "oems_generate_script",
            "Writes the model as `simulate.py`, a readable script that runs without the server. \
             The server's own runs do not need it.",
            full_mode_only(Effect::Destroys),
            |server, _, arguments: Generate| {
                let project = server.find_project(arguments.project)?;
                script::generate_script(&project, arguments.overwrite_edited, arguments.return_code)
            },
        ),
        Tool::new(
            "oems_read_script",
            "Gives the numbered lines of a project's Python file. In a `simulate.py` the design is \
             at the top.",
            both_modes(Effect::Reads),
            |server, _, arguments: Read| {
                let file_name = arguments.file_name.as_deref().unwrap_or(SCRIPT_FILE);
                let project = server.find_project(arguments.project)?;
                script::read_script(&project, file_name, arguments.first_line.unwrap_or(1))
            },
        ),
        Tool::new(
            "oems_run_script",
            "Runs a project's Python file as a job, in a sandbox where there is one. What it \
             simulates is reviewed and judged as by `oems_run_simulation`. A Python error comes \
             back with its line.",
            both_modes(Effect::Creates),
            run,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Generate {
    /// Returns the script's text too.
    #[serde(default)]
    return_code: bool,
    /// Replaces a script that was edited by hand, keeping a copy (default false). Ask the user first.
    #[serde(default)]
    overwrite_edited: bool,
    /// Default: active.
    project: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Read {
    /// In the project's folder (default `simulate.py`).
    file_name: Option<String>,
    /// The line to begin at (default 1).
    first_line: Option<usize>,
    /// Default: active.
    project: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct RunScript {
    /// In the project's folder, such as `simulate.py`.
    file_name: String,
    /// One word each: `--dry`, `--post-only`, `--no-ff`, `--tag` T, `--ff-freq` GHZ. Only `full`
    /// mode takes others, such as `--set` NAME=VALUE.
    script_args: Option<Vec<String>>,
    /// Whether to wait for the result (default true).
    wait: Option<bool>,
    /// Seconds to wait before answering `running` (default 45).
    max_wait_s: Option<f64>,
    /// What the student expects, in their own words. It is logged and returned with the outcome.
    prediction: Option<String>,
    /// Default: active.
    project: Option<String>,
}

fn run(server: &OpenEms, call: &Call<'_>, arguments: RunScript) -> Result<JobReport<ScriptOutput>> {
    let RunScript {
        file_name,
        script_args,
        wait,
        max_wait_s,
        prediction,
        project,
    } = arguments;
    let project = server
        .workspace
        .project_of_file(project.as_deref(), &file_name)?;
    let script = ScriptRun::new(
        &project,
        &file_name,
        script_args.unwrap_or_default(),
        server.is_tutor(),
    )?;
    server.run_job(
        call,
        &project,
        &Task::Script { script, prediction },
        wait.unwrap_or(true),
        max_wait_s,
    )
}
