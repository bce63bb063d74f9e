//! Tools that run many tasks as one study.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use simgate_gate::{Effect, Policy};
use simgate_harness::{Call, Tool};
use simgate_tidy3d::cloud::Waiter;
use simgate_tidy3d::studies::{
    self, PlannedStudy, StudyEstimate, StudyProgress, StudyRequest, StudyStarted,
};
use simgate_variables::tidy3d::ALLOW_CLOUD_SUBMISSION;

use super::cloud::with_waiter;
use crate::Tidy3d;

/// The service gets this long to price a study, however many calls wait for that.
const PRICING_TIME: Duration = Duration::from_secs(10 * 60);
const TAKEN: &str = "another call has the outcome of this work; call again";

pub(crate) fn tools() -> Vec<Tool<Tidy3d>> {
    let behind_switch = |effect| {
        Policy::new(effect)
            .remote()
            .behind_switch(ALLOW_CLOUD_SUBMISSION.name)
            .confirmed()
    };
    vec![
        Tool::new(
            "plan_study",
            "Plans a sweep of parameters, a drive of each port, or a list of files as one study, and \
             validates every task. Uploads nothing. Then `estimate_study`, `start_study` and \
             `collect_study`.",
            Policy::new(Effect::Updates),
            plan,
        ),
        Tool::new(
            "estimate_study",
            "Uploads a study's tasks as free drafts and gives one estimate for all. A task that \
             ended without a result gets a new draft. If `status` is `running`, repeat the call.",
            behind_switch(Effect::Updates),
            estimate,
        ),
        Tool::new(
            "start_study",
            "SPENDS MONEY. Starts all of a study's drafts if their total is within \
             `max_flexcredits` and the budget and the user agrees, or else none. After any \
             interruption, repeat the call: no task is sent twice.",
            behind_switch(Effect::Spends).capped_by("max_flexcredits"),
            start,
        ),
        Tool::new(
            "collect_study",
            "Gives the state of a study's tasks, and downloads and judges the finished ones. At the \
             end it gives a table, a `result_id` for `show`, and Touchstone files checked for \
             reciprocity and passivity.",
            Policy::new(Effect::Updates).remote().confirmed(),
            collect,
        ),
    ]
}

fn plan(server: &Tidy3d, call: &Call<'_>, request: StudyRequest) -> Result<PlannedStudy> {
    let deadline = call.deadline(request.max_wait_s)?;
    let (name, folders) = (request.identity(), server.folders.clone());
    server.study_plans.start(
        &name,
        "validating the tasks",
        PlannedStudy::running(),
        move |_| studies::plan(&folders, &request),
    );
    server
        .study_plans
        .wait(&name, call, deadline)?
        .context(TAKEN)
}

#[derive(Deserialize, JsonSchema)]
struct EstimateArguments {
    /// The id that `plan_study` gave.
    study_id: String,
    /// True only if the user agreed to send these designs to the service.
    #[expect(dead_code, reason = "the tool's policy reads it")]
    confirm: bool,
    /// Seconds to wait before answering `running` (default 45).
    max_wait_s: Option<f64>,
}

fn estimate(
    server: &Tidy3d,
    call: &Call<'_>,
    arguments: EstimateArguments,
) -> Result<StudyEstimate> {
    let deadline = call.deadline(arguments.max_wait_s)?;
    let (name, studies) = (arguments.study_id.clone(), server.studies_for(call));
    server.study_estimates.start(
        &name,
        "uploading the tasks",
        StudyEstimate::running(&name),
        move |control| {
            let waiter = Waiter {
                deadline: Instant::now() + PRICING_TIME,
                progress: &|fraction, message| control.progress(fraction, message),
                is_cancelled: &|| control.is_cancelled(),
            };
            studies.estimate(&arguments.study_id, &waiter)
        },
    );
    server
        .study_estimates
        .wait(&name, call, deadline)?
        .context(TAKEN)
}

#[derive(Deserialize, JsonSchema)]
struct StartArguments {
    /// The id that `plan_study` gave.
    study_id: String,
    /// The highest total that the user accepts, in FlexCredits; above 0.
    #[expect(dead_code, reason = "the tool's policy reads it")]
    max_flexcredits: f64,
    /// True only if the user agreed to the cost.
    #[expect(dead_code, reason = "the tool's policy reads it")]
    confirm: bool,
    /// Seconds after which no further task is sent (default 45).
    max_wait_s: Option<f64>,
}

fn start(server: &Tidy3d, call: &Call<'_>, arguments: StartArguments) -> Result<StudyStarted> {
    with_waiter(call, arguments.max_wait_s, |waiter| {
        let require_consent = |question: &str| call.require_consent(question);
        server.studies_for(call).start(
            &arguments.study_id,
            call.admission(),
            require_consent,
            waiter,
        )
    })
}

#[derive(Deserialize, JsonSchema)]
struct CollectArguments {
    /// The id that `plan_study` gave.
    study_id: String,
    /// True only if the user agreed to store the results, which can take gigabytes.
    #[expect(dead_code, reason = "the tool's policy reads it")]
    confirm: bool,
    /// Seconds to wait for downloads before answering `running` (default 45).
    max_wait_s: Option<f64>,
}

fn collect(server: &Tidy3d, call: &Call<'_>, arguments: CollectArguments) -> Result<StudyProgress> {
    const ACTIVITY: &str = "downloading and judging the results";
    let deadline = call.deadline(arguments.max_wait_s)?;
    let (name, studies) = (arguments.study_id.clone(), server.studies_for(call));
    server.study_collections.start(
        &name,
        ACTIVITY,
        StudyProgress::running(&name),
        move |control| {
            studies.collect(&arguments.study_id, |fraction| {
                control.progress(fraction, ACTIVITY)
            })
        },
    );
    server
        .study_collections
        .wait(&name, call, deadline)?
        .context(TAKEN)
}
