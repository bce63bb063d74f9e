//! Work that needs the engine, done as one background job for each project.

mod far_field;
mod simulator;
mod solved;
mod state;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use simgate_jobs::{Job, JobState, Jobs, Limits, Scheduler, Worker};
use simgate_verifier::Finding;

pub use self::far_field::{FarFieldRequest, FarFieldResults};
pub(crate) use self::simulator::{Request, Simulator, Solved};
pub(crate) use self::solved::{SolvedScene, digest_of, is_raw_data_of, mark_raw_data};
use crate::engine::Engine;
use crate::model::Model;
use crate::script::ScriptRun;
use crate::study::{self, Sweep, Tuning};
use crate::workspace::{JOBS_FOLDER, Project, Workspace};

/// What a job does. Each holds the model as it was when the caller asked.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Task {
    Simulation {
        model: Model,
        all_ports: bool,
        prediction: Option<String>,
    },
    Sweep {
        model: Model,
        sweep: Sweep,
    },
    /// One of the jobs that a sweep becomes on a cluster.
    SweepPoint {
        model: Model,
        sweep: Sweep,
        value: f64,
    },
    Tuning {
        model: Model,
        tuning: Tuning,
    },
    Convergence {
        model: Model,
    },
    FarField(FarFieldRequest),
    Script {
        script: ScriptRun,
        prediction: Option<String>,
    },
}

impl Task {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Simulation { .. } => "simulation",
            Self::Sweep { .. } | Self::SweepPoint { .. } => "sweep",
            Self::Tuning { .. } => "tuning",
            Self::Convergence { .. } => "convergence",
            Self::FarField(_) => "far_field",
            Self::Script { .. } => "script",
        }
    }

    /// What the student expects of the run.
    pub fn prediction(&self) -> Option<&str> {
        match self {
            Self::Simulation { prediction, .. } | Self::Script { prediction, .. } => {
                prediction.as_deref()
            }
            _ => None,
        }
    }

    /// Refuses at once what the job could only fail at.
    fn check(&self, project: &Project) -> Result<()> {
        match self {
            Self::Simulation { .. } | Self::SweepPoint { .. } => Ok(()),
            Self::Sweep { model, sweep } => sweep.check(model),
            Self::Tuning { model, tuning } => tuning.check(model),
            Self::Convergence { model } => model.scene().map(drop),
            Self::FarField(request) => request.check(project),
            Self::Script { script, .. } => script.check(project),
        }
    }

    fn ensure_installed(&self) -> Result<()> {
        match self {
            Self::FarField(_) => Ok(()),
            Self::Script { .. } => ScriptRun::ensure_installed(),
            _ => Engine::locate().map(drop),
        }
    }

    /// The pieces that can run side by side.
    fn parts(&self) -> Vec<Self> {
        let Self::Sweep { model, sweep } = self else {
            return Vec::new();
        };
        let point = |value| Self::SweepPoint {
            model: model.clone(),
            sweep: sweep.clone(),
            value,
        };
        sweep.distinct_values().into_iter().map(point).collect()
    }

    /// The file in the project's folder that gets the engine's messages.
    fn log_name(&self) -> String {
        match self {
            Self::Sweep { sweep, .. } => sweep.log_name(),
            Self::SweepPoint { sweep, value, .. } => {
                format!("sweep_logs/{}.log", sweep.tag(*value))
            }
            Self::Script { script, .. } => script.log_name(),
            _ => "simulation.log".to_owned(),
        }
    }

    fn perform(&self, project: &Project, worker: &Worker) -> Result<Value> {
        let simulator = || Simulator::new(project, worker, &self.log_name());
        Ok(match self {
            Self::Simulation {
                model, all_ports, ..
            } => {
                let request = Request {
                    all_ports: *all_ports,
                    ..Request::shown("")
                };
                simulator()?.run(model, &request)?;
                serde_json::to_value(project.shown("")?.results()?)?
            }
            Self::Sweep { model, sweep } => serde_json::to_value(match &worker.parts()?[..] {
                [] => sweep.run(&simulator()?, model)?,
                points => sweep.gather(project, points)?,
            })?,
            Self::SweepPoint {
                model,
                sweep,
                value,
            } => {
                let points = worker.parts()?;
                serde_json::to_value(sweep.run_point(&simulator()?, model, *value, &points)?)?
            }
            Self::Tuning { model, tuning } => {
                serde_json::to_value(tuning.run(&simulator()?, model)?)?
            }
            Self::Convergence { model } => {
                serde_json::to_value(study::check_convergence(&simulator()?, model)?)?
            }
            Self::FarField(request) => serde_json::to_value(request.run(project)?)?,
            Self::Script { script, .. } => serde_json::to_value(script.run(project, worker)?)?,
        })
    }
}

/// Whether openEMS is installed, and if not, how to get it.
pub fn check_engine() -> Finding {
    match Engine::find() {
        Ok(Engine { program, version }) => Finding::pass(
            "openems",
            format!("openEMS {version} is at `{}`", program.display()),
        ),
        Err(error) => Finding::fail("openems", format!("{error:#}")),
    }
}

/// Starts, finds and stops the jobs of a workspace.
#[derive(Debug)]
pub struct Runner {
    jobs: Jobs,
    time_limit: Duration,
}

impl Runner {
    pub fn new(workspace: &Workspace, time_limit: Duration, scheduler: Scheduler) -> Result<Self> {
        Ok(Self {
            jobs: Jobs::new(workspace.root().child(JOBS_FOLDER)?, scheduler)?,
            time_limit,
        })
    }

    pub fn start(&self, project: &Project, task: &Task) -> Result<Job> {
        if let Some(job) = self.job(project)? {
            ensure!(
                job.status()?.state.has_ended(),
                "project `{}` has a job running; follow it with `oems_simulation_status`, or end \
                 it with `oems_stop_simulation`",
                project.name()
            );
        }
        task.check(project)?;
        let (id, limits) = (project.name(), Limits::time(self.time_limit));
        if !self.jobs.scheduler().is_remote() {
            task.ensure_installed()?;
            return self.jobs.submit(id, task, limits);
        }
        match &task.parts()[..] {
            [] => self.jobs.submit(id, task, limits),
            parts => self.jobs.submit_in_parts(id, parts, task, limits),
        }
    }

    /// The project's latest job, whichever server started it.
    pub fn job(&self, project: &Project) -> Result<Option<Job>> {
        let job = self.jobs.find(project.name())?;
        if let Some(job) = &job {
            // A worker that was killed could not record its own end.
            state::settle(project, job.status()?.state);
        }
        Ok(job)
    }

    /// Ends the project's job, with the engine.
    pub fn stop(&self, project: &Project) -> Result<Option<Job>> {
        if let Some(job) = self.jobs.find(project.name())? {
            job.cancel()?;
        }
        self.job(project)
    }

    /// Does a job's work, in its worker process.
    pub fn work(worker: &Worker) -> Result<Value> {
        let project = Workspace::new(worker.workspace()?, None).project(Some(worker.id()))?;
        let task: Task = worker.task()?;
        if matches!(task, Task::SweepPoint { .. }) {
            return task.perform(&project, worker);
        }
        state::begin(&project, &task).context("cannot record the start of the job")?;
        let outcome = task.perform(&project, worker);
        state::settle(
            &project,
            if outcome.is_ok() {
                JobState::Finished
            } else {
                JobState::Failed
            },
        );
        outcome
    }
}
