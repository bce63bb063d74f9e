//! Tools that solve several times: sweep, tuning, optimisation, tolerances and convergence.

use anyhow::Result;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use simgate_antenna::goals::Goal;
use simgate_gate::Effect;
use simgate_harness::{Call, Tool};
use simgate_openems::store::{Convergence, SweepResults, ToleranceResults};
use simgate_openems::study::{
    Optimization, OptimizationResults, Sweep, ToleranceStudy, Tuning, TuningResults,
};
use simgate_openems::tasks::{JobReport, Task};

use super::full_mode_only;
use crate::OpenEms;

const DEFAULT_S11_MAX_DB: f64 = -10.0;
const DEFAULT_TOLERANCE_PCT: f64 = 0.5;
const DEFAULT_MAX_SOLVES: usize = 12;
const DEFAULT_MAX_OPTIMIZING_SOLVES: usize = 30;

pub(super) fn tools() -> Vec<Tool<OpenEms>> {
    let creates = full_mode_only(Effect::Creates);
    vec![
        Tool::new(
            "oems_sweep_parameter",
            "Solves the model once for each value of a parameter, and leaves the model as it is. \
             Read the table with `oems_sweep_results`. To hit a target, `oems_tune` is quicker.",
            creates,
            sweep,
        ),
        Tool::new(
            "oems_tune",
            "Adjusts the named parameters until the antenna resonates at `target_ghz` with S11 at \
             or below `s11_max_db` there, confirms that with a full run, and saves them. If the \
             target is out of reach it gives the cause and leaves the model as it was.",
            full_mode_only(Effect::Replaces),
            tune,
        ),
        Tool::new(
            "oems_optimize",
            "Changes parameters within bounds until all goals hold on the model's own mesh, and \
             saves them. Otherwise it gives the best design and what blocks it, and leaves the \
             model as it was. A repeated call goes on from the runs already made.",
            full_mode_only(Effect::Replaces),
            optimize,
        ),
        Tool::new(
            "oems_tolerance_study",
            "Gives the spread of the resonance and of the goals, and the yield, when dimensions \
             and materials scatter. It takes two solves for each, and two more.",
            creates,
            study_tolerances,
        ),
        Tool::new(
            "oems_check_convergence",
            "Solves the model on its own mesh and two finer ones, and gives resonance, match, \
             bandwidth, gain and the beam's figures each with an uncertainty, or says that it does not \
             converge. It takes about as long as 10 to 20 runs.",
            creates,
            check_convergence,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct SweepParameter {
    /// A parameter of the model.
    name: String,
    /// Up to 200 values; lengths are in mm.
    values: Vec<f64>,
    /// Whether to wait for the table (default false).
    #[serde(default)]
    wait: bool,
    /// With `wait`, the seconds before answering `running` (default 45).
    max_wait_s: Option<f64>,
    /// Whether each point gets a far field, and so a gain (default false).
    #[serde(default)]
    with_farfield: bool,
    /// Further columns, named as in `oems_get_results`, such as `axial_ratio_db@2.45GHz`.
    #[serde(default)]
    quantities: Vec<String>,
    /// Default: active.
    project: Option<String>,
}

fn sweep(
    server: &OpenEms,
    call: &Call<'_>,
    arguments: SweepParameter,
) -> Result<JobReport<SweepResults>> {
    let SweepParameter {
        name,
        values,
        wait,
        max_wait_s,
        with_farfield,
        quantities,
        project,
    } = arguments;
    let project = server.find_project(project)?;
    let task = Task::Sweep {
        model: project.model()?,
        sweep: Sweep {
            name,
            values,
            with_farfield,
            quantities,
        },
    };
    server.run_job(call, &project, &task, wait, max_wait_s)
}

#[derive(Deserialize, JsonSchema)]
struct Tune {
    /// One to four parameters: a length for the resonance and, for the match, a feed position,
    /// such as ["L", "feed"].
    parameters: Vec<String>,
    /// The target resonance in GHz, inside the simulated band.
    target_ghz: f64,
    /// The highest S11 in dB that is accepted at the target (default -10).
    s11_max_db: Option<f64>,
    /// The resonance's tolerance in per cent (default 0.5).
    tolerance_pct: Option<f64>,
    /// The run limit, 2 to 50 (default 12).
    max_solves: Option<usize>,
    /// Seconds to wait before answering `running` (default 45).
    max_wait_s: Option<f64>,
    /// Default: active.
    project: Option<String>,
}

fn tune(server: &OpenEms, call: &Call<'_>, arguments: Tune) -> Result<JobReport<TuningResults>> {
    let tuning = Tuning {
        parameters: arguments.parameters,
        target_ghz: arguments.target_ghz,
        s11_max_db: arguments.s11_max_db.unwrap_or(DEFAULT_S11_MAX_DB),
        tolerance_pct: arguments.tolerance_pct.unwrap_or(DEFAULT_TOLERANCE_PCT),
        max_solves: arguments.max_solves.unwrap_or(DEFAULT_MAX_SOLVES),
    };
    let project = server.find_project(arguments.project)?;
    let task = Task::Tuning {
        model: project.model()?,
        tuning,
    };
    server.run_job(call, &project, &task, true, arguments.max_wait_s)
}

#[derive(Deserialize, JsonSchema)]
struct Optimize {
    /// [low, high] for each of 1 to 8 parameters, such as {"L": [26, 31]}.
    parameters: IndexMap<String, [f64; 2]>,
    /// Each has `at_most` or `at_least`.
    goals: Vec<Goal>,
    /// The run limit (default 30).
    max_solves: Option<usize>,
    /// Seconds to wait before answering `running` (default 45).
    max_wait_s: Option<f64>,
    /// Default: active.
    project: Option<String>,
}

fn optimize(
    server: &OpenEms,
    call: &Call<'_>,
    arguments: Optimize,
) -> Result<JobReport<OptimizationResults>> {
    let project = server.find_project(arguments.project)?;
    let task = Task::Optimization {
        model: project.model()?,
        optimization: Optimization {
            parameters: arguments.parameters,
            goals: arguments.goals,
            max_solves: arguments
                .max_solves
                .unwrap_or(DEFAULT_MAX_OPTIMIZING_SOLVES),
        },
        progress: None,
    };
    server.run_job(call, &project, &task, true, arguments.max_wait_s)
}

#[derive(Deserialize, JsonSchema)]
struct StudyTolerances {
    /// Standard deviations of parameters and of materials, such as {"L": 0.05, "fr4.eps_r": 0.1}.
    spreads: IndexMap<String, f64>,
    /// As for `oems_optimize` (default: none).
    #[serde(default)]
    goals: Vec<Goal>,
    /// Seconds to wait before answering `running` (default 45).
    max_wait_s: Option<f64>,
    /// Default: active.
    project: Option<String>,
}

fn study_tolerances(
    server: &OpenEms,
    call: &Call<'_>,
    arguments: StudyTolerances,
) -> Result<JobReport<ToleranceResults>> {
    let project = server.find_project(arguments.project)?;
    let task = Task::Tolerance {
        model: project.model()?,
        study: ToleranceStudy {
            spreads: arguments.spreads,
            goals: arguments.goals,
        },
    };
    server.run_job(call, &project, &task, true, arguments.max_wait_s)
}

#[derive(Deserialize, JsonSchema)]
struct CheckConvergence {
    /// Further quantities, named as in `oems_get_results`, such as `S21_db@2.4GHz` or `f_res_2_ghz`.
    #[serde(default)]
    quantities: Vec<String>,
    /// Seconds to wait before answering `running` (default 45).
    max_wait_s: Option<f64>,
    /// Default: active.
    project: Option<String>,
}

fn check_convergence(
    server: &OpenEms,
    call: &Call<'_>,
    arguments: CheckConvergence,
) -> Result<JobReport<Convergence>> {
    let project = server.find_project(arguments.project)?;
    let task = Task::Convergence {
        model: project.model()?,
        quantities: arguments.quantities,
    };
    server.run_job(call, &project, &task, true, arguments.max_wait_s)
}
