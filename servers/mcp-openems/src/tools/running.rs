//! Running the engine, following it and stopping it.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use simgate_antenna::scene::PortWeight;
use simgate_gate::Effect;
use simgate_harness::{Call, Tool};
use simgate_openems::simulate::{
    FarFieldRequest, FarFieldResults, NearFieldRequest, NearFieldResults,
};
use simgate_openems::store::Results;
use simgate_openems::tasks::{AnyOutcome, JobReport, Task};

use super::{InProject, both_modes, full_mode_only};
use crate::OpenEms;

pub(super) fn tools() -> Vec<Tool<OpenEms>> {
    vec![
        Tool::new(
            "oems_run_simulation",
            "Reviews the design, solves it with openEMS and judges the result. Gives the verdict, \
             the resonance, S11, impedance, bandwidth and far field. An unchanged model is not \
             solved again. If it outlasts the wait, it goes on in the background.",
            both_modes(Effect::Creates),
            run,
        ),
        Tool::new(
            "oems_simulation_status",
            "Says where the project's latest job stands, and gives its outcome once it has finished. \
             It serves runs, sweeps, tunings and convergence checks alike.",
            both_modes(Effect::Reads),
            status,
        ),
        Tool::new(
            "oems_stop_simulation",
            "Stops the project's running job. Runs that it has finished are kept.",
            both_modes(Effect::Destroys),
            |server, _, InProject { project }| {
                let project = server.find_project(project)?;
                let job = server.runner.stop(&project)?;
                JobReport::<AnyOutcome>::of(&project, job.as_ref())
            },
        ),
        Tool::new(
            "oems_farfield_evaluate",
            "Computes gain, efficiency, beam and polarisation at other frequencies, in given \
             directions or with the ports steered by weights, from a finished run that had the far \
             field on. Nothing is solved again.",
            both_modes(Effect::Creates),
            evaluate_far_field,
        ),
        Tool::new(
            "oems_near_field",
            "Solves a finished run again for the current on its metal, which `oems_show` then draws, \
             and writes its fields for ParaView.",
            full_mode_only(Effect::Creates),
            solve_near_field,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct RunSimulation {
    /// Whether to wait for the result (default true).
    wait: Option<bool>,
    /// Seconds to wait before answering `running` (default 45).
    max_wait_s: Option<f64>,
    /// False runs `simulate.py` as it is, in place of the model (default true). Tutor mode always does.
    regenerate: Option<bool>,
    /// Drives each port in turn and writes the whole S-matrix as `.sNp` (default false).
    #[serde(default)]
    all_ports: bool,
    /// What the student expects, in their own words. It is logged and returned with the outcome.
    prediction: Option<String>,
    /// Default: active.
    project: Option<String>,
}

fn run(server: &OpenEms, call: &Call<'_>, arguments: RunSimulation) -> Result<JobReport<Results>> {
    let RunSimulation {
        wait,
        max_wait_s,
        all_ports,
        prediction,
        project,
        regenerate,
    } = arguments;
    let project = server.find_project(project)?;
    let prefers_script = regenerate == Some(false);
    let task = Task::simulation(&project, prefers_script, all_ports, prediction)?;
    server.run_job(call, &project, &task, wait.unwrap_or(true), max_wait_s)
}

#[derive(Deserialize, JsonSchema)]
struct AskStatus {
    /// Seconds to wait for the job to end (default 0).
    #[serde(default)]
    max_wait_s: f64,
    /// Default: active.
    project: Option<String>,
}

fn status(
    server: &OpenEms,
    call: &Call<'_>,
    arguments: AskStatus,
) -> Result<JobReport<AnyOutcome>> {
    let deadline = call.deadline(Some(arguments.max_wait_s))?;
    let project = server.find_project(arguments.project)?;
    let job = server.runner.job(&project)?;
    if let Some(job) = &job
        && arguments.max_wait_s > 0.0
    {
        call.wait(job, deadline)?;
    }
    JobReport::of(&project, job.as_ref())
}

#[derive(Deserialize, JsonSchema)]
struct EvaluateFarField {
    /// Up to 32 frequencies in GHz, inside the simulated band (default: the run's own).
    #[serde(default)]
    freqs_ghz: Vec<f64>,
    /// [from, to] in GHz, to cover in 5 to 11 frequencies.
    band_ghz: Option<[f64; 2]>,
    /// Up to 64 of [theta, phi] in degrees.
    #[serde(default)]
    directions: Vec<[f64; 2]>,
    /// The ports to drive together. Each must have been excited, or the run made with `all_ports`.
    #[serde(default)]
    weights: Vec<PortWeight>,
    /// The co-polar field's angle from x towards y (default: the main beam's axis).
    co_polar_deg: Option<f64>,
    /// Writes the complex pattern over the whole sphere as CSV, in steps of 1 to 30 degrees.
    export_step_deg: Option<f64>,
    /// The tag of a sweep's point (default: the plain run).
    #[serde(default)]
    tag: String,
    /// Seconds to wait before answering `running` (default 45).
    max_wait_s: Option<f64>,
    /// Default: active.
    project: Option<String>,
}

fn evaluate_far_field(
    server: &OpenEms,
    call: &Call<'_>,
    arguments: EvaluateFarField,
) -> Result<JobReport<FarFieldResults>> {
    let EvaluateFarField {
        freqs_ghz,
        band_ghz,
        directions,
        weights,
        co_polar_deg,
        export_step_deg,
        tag,
        max_wait_s,
        project,
    } = arguments;
    let task = Task::FarField(FarFieldRequest {
        tag,
        freqs_ghz,
        band_ghz,
        directions,
        weights,
        co_polar_deg,
        export_step_deg,
    });
    server.run_job(
        call,
        &server.find_project(project)?,
        &task,
        true,
        max_wait_s,
    )
}

#[derive(Deserialize, JsonSchema)]
struct SolveNearField {
    /// In GHz (default: that of the run's far field, or its resonance).
    freq_ghz: Option<f64>,
    /// The tag of a sweep's point, or `steered` (default: the plain run).
    #[serde(default)]
    tag: String,
    /// Seconds to wait before answering `running` (default 45).
    max_wait_s: Option<f64>,
    /// Default: active.
    project: Option<String>,
}

fn solve_near_field(
    server: &OpenEms,
    call: &Call<'_>,
    arguments: SolveNearField,
) -> Result<JobReport<NearFieldResults>> {
    let SolveNearField {
        freq_ghz,
        tag,
        max_wait_s,
        project,
    } = arguments;
    let task = Task::NearField(NearFieldRequest { tag, freq_ghz });
    server.run_job(
        call,
        &server.find_project(project)?,
        &task,
        true,
        max_wait_s,
    )
}
