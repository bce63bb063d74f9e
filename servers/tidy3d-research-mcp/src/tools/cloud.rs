//! Tools that reach the Tidy3D service.

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_gate::{Effect, Policy};
use simgate_harness::{Call, Tool};
use simgate_tidy3d::cloud::{Download, Estimate, Started, TaskStatus, Upload, Waiter};
use simgate_tidy3d::simulation::Simulation;
use simgate_tidy3d::studies::{StudyProgress, is_study_id};
use simgate_variables::tidy3d::ALLOW_CLOUD_SUBMISSION;

use crate::Tidy3d;

pub(crate) fn tools() -> Vec<Tool<Tidy3d>> {
    let remote = |effect| Policy::new(effect).remote();
    let behind_switch = |effect| remote(effect).behind_switch(ALLOW_CLOUD_SUBMISSION.name);
    vec![
        Tool::new(
            "upload_simulation",
            "Validates a simulation and uploads it to the Tidy3D service as a draft. It starts \
             nothing and costs nothing, but the design leaves this machine, so it needs the \
             operator's switch and the user's agreement. If `status` is `running`, repeat the call.",
            behind_switch(Effect::Creates).confirmed(),
            upload,
        ),
        Tool::new(
            "estimate_task_cost",
            "Gives the service's estimate of the most that a task costs, in FlexCredits. It is \
             free. A null estimate means unknown, never zero.",
            remote(Effect::Reads),
            estimate,
        ),
        Tool::new(
            "start_simulation",
            "SPENDS MONEY. Starts a draft that this server uploaded, if a fresh estimate is within \
             `max_flexcredits` and the operator's budget, and the user agrees. The service sets \
             the final price. A task is submitted at most once; after an unclear outcome call \
             `get_simulation_status`, and do not upload a copy.",
            behind_switch(Effect::Spends)
                .confirmed()
                .capped_by("max_flexcredits"),
            start,
        ),
        Tool::new(
            "get_simulation_status",
            "Gives a task's stage, progress, field decay, estimate and bill, and why it failed if \
             it did. A final bill replaces the task's estimate in the budget.",
            remote(Effect::Reads),
            |server, _, Task { task_id }| server.cloud.status(&task_id),
        ),
        Tool::new(
            "abort_simulation",
            "Stops a task that this server uploaded, for good; with a `study_id` as `task_id`, all \
             tasks of that study. The service may bill the time already used, and there will be no \
             result.",
            behind_switch(Effect::Destroys),
            abort,
        ),
        Tool::new(
            "download_simulation_result",
            "Downloads a finished task's result into a private artifact, normalizes it and judges \
             it. Gives `artifact_id`, `verdict` and `checks`. If `status` is `running`, the \
             download goes on; repeat the call.",
            remote(Effect::Creates).confirmed(),
            download,
        ),
        Tool::new(
            "list_tasks",
            "Lists the tasks that this server uploaded, newest first, with their spending and what \
             is left of the budget. It reads local records only; `get_simulation_status` brings a \
             task's bill up to date.",
            Policy::new(Effect::Reads),
            |server, call, Page { offset }| server.cloud_for(call).list(offset.unwrap_or(0)),
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Task {
    /// The id that `upload_simulation` or `list_tasks` gave.
    task_id: String,
}

#[derive(Serialize, JsonSchema)]
struct Aborted {
    #[serde(flatten)]
    task: Option<TaskStatus>,
    /// For a study, its tasks in place of the fields of one.
    #[serde(skip_serializing_if = "Option::is_none")]
    study: Option<StudyProgress>,
}

fn abort(server: &Tidy3d, call: &Call<'_>, Task { task_id }: Task) -> Result<Aborted> {
    Ok(if is_study_id(&task_id) {
        Aborted {
            task: None,
            study: Some(server.studies_for(call).abort(&task_id)?),
        }
    } else {
        Aborted {
            task: Some(server.cloud.abort(&task_id)?),
            study: None,
        }
    })
}

#[derive(Deserialize, JsonSchema)]
struct Page {
    /// How many tasks to skip (default 0). A page has 20.
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct UploadArguments {
    /// A Tidy3D `Simulation` as JSON text. Give this or `relative_path`.
    simulation_json: Option<String>,
    /// A `.json`, `.hdf5` or `.hdf5.gz` simulation, relative to the workspace.
    relative_path: Option<String>,
    /// The name that the user will see, of 1 to 100 characters.
    task_name: String,
    /// True only if the user agreed to send this design to the service.
    #[expect(dead_code, reason = "the tool's policy reads it")]
    confirm: bool,
    /// Seconds to wait before answering `running` (default 45).
    max_wait_s: Option<f64>,
}

fn upload(server: &Tidy3d, call: &Call<'_>, arguments: UploadArguments) -> Result<Upload> {
    let deadline = call.deadline(arguments.max_wait_s)?;
    let simulation = Simulation::load(
        arguments.simulation_json.as_deref(),
        arguments.relative_path.as_deref(),
        &server.folders.workspace,
    )?;
    let running = Upload::running(&simulation, &arguments.task_name)?;
    let (name, cloud) = (running.identity(), server.cloud.clone());
    server
        .uploads
        .start(&name, "uploading the simulation", running, move |_| {
            cloud.upload(&simulation.with_second_opinion(), &arguments.task_name)
        });
    let upload = server.uploads.wait(&name, call, deadline)?;
    upload.context("another call has the outcome of this upload; see `list_tasks`")
}

#[derive(Deserialize, JsonSchema)]
struct EstimateArguments {
    /// The id that `upload_simulation` or `list_tasks` gave.
    task_id: String,
    /// Seconds to wait for the estimate before answering `running` (default 45).
    max_wait_s: Option<f64>,
}

fn estimate(server: &Tidy3d, call: &Call<'_>, arguments: EstimateArguments) -> Result<Estimate> {
    with_waiter(call, arguments.max_wait_s, |waiter| {
        server.cloud_for(call).estimate(&arguments.task_id, waiter)
    })
}

#[derive(Deserialize, JsonSchema)]
struct StartArguments {
    /// The id that `upload_simulation` gave.
    task_id: String,
    /// The highest estimate that the user accepts, in FlexCredits; above 0.
    #[expect(dead_code, reason = "the tool's policy reads it")]
    max_flexcredits: f64,
    /// True only if the user agreed to the cost.
    #[expect(dead_code, reason = "the tool's policy reads it")]
    confirm: bool,
    /// Seconds to wait for the fresh estimate (default 45). Without it nothing starts.
    max_wait_s: Option<f64>,
}

fn start(server: &Tidy3d, call: &Call<'_>, arguments: StartArguments) -> Result<Started> {
    with_waiter(call, arguments.max_wait_s, |waiter| {
        let require_consent = |question: &str| call.require_consent(question);
        server.cloud_for(call).start(
            &arguments.task_id,
            call.admission(),
            require_consent,
            waiter,
        )
    })
}

#[derive(Deserialize, JsonSchema)]
struct DownloadArguments {
    /// The id of a task that has succeeded or diverged.
    task_id: String,
    /// True only if the user agreed to store the result, which can take gigabytes.
    #[expect(dead_code, reason = "the tool's policy reads it")]
    confirm: bool,
    /// Seconds to wait before answering `running` (default 45).
    max_wait_s: Option<f64>,
}

fn download(server: &Tidy3d, call: &Call<'_>, arguments: DownloadArguments) -> Result<Download> {
    const ACTIVITY: &str = "downloading and judging the result";
    let deadline = call.deadline(arguments.max_wait_s)?;
    let running = Download::running(&arguments.task_id)?;
    let (name, cloud) = (running.task_id().to_owned(), server.cloud.clone());
    server
        .downloads
        .start(&name, ACTIVITY, running.clone(), move |control| {
            cloud.download(running, |download| {
                control.progress(download.fraction_done(), ACTIVITY);
                control.set_interim(download.clone());
            })
        });
    let download = server.downloads.wait(&name, call, deadline)?;
    download.context("another call has the outcome of this download; call again")
}

/// Runs `operation` with the call's time limit, progress reports and cancellation.
pub(super) fn with_waiter<T>(
    call: &Call<'_>,
    max_wait_s: Option<f64>,
    operation: impl FnOnce(&Waiter<'_>) -> Result<T>,
) -> Result<T> {
    let deadline = call.deadline(max_wait_s)?;
    // The ledger and the locks of the tasks keep these operations in order.
    call.end_turn();
    operation(&Waiter {
        deadline,
        progress: &|fraction, message| call.progress(fraction, message),
        is_cancelled: &|| call.is_cancelled(),
    })
}
