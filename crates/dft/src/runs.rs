//! The runs of a workspace, as the server sees them: it starts jobs and reads what they leave.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use simgate_jail::Lock;
use simgate_jobs::{Job, JobState, Jobs, Limits};
use simgate_verifier::{Finding, Run, Status};

use crate::bridge::Bridge;
use crate::engine::EngineKind;
use crate::requests::{FetchRequest, Task, WorkflowRequest, within};
use crate::results::{Dossier, REFERENCE_TOLERANCE_EV, RunSummary, Standing, publish};
use crate::settings::Settings;
use crate::state::{Activity, State, Twin};
use crate::{installation, sources};

const TIME_LIMIT_VARIABLE: &str = "MATMCP_TIME_LIMIT_S";
const USUAL_TIME_LIMIT: Duration = Duration::from_secs(24 * 3600);
/// A small cell cannot keep more MPI ranks busy.
const CORES_PER_ATOM: usize = 4;

pub struct Runs {
    settings: Settings,
    jobs: Jobs,
}

impl Runs {
    /// It creates no folder.
    pub fn new(settings: Settings) -> Result<Self> {
        Ok(Self {
            jobs: Jobs::new(settings.runs().child(".jobs")?)?,
            settings,
        })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Starts a run with the structure that `request` names. It happens here and not in a job,
    /// because a job's process gets no key.
    pub fn fetch(&self, request: &FetchRequest) -> Result<Dossier> {
        let mut material = sources::find(&request.query, request.use_builtin, &self.settings)?;
        let hubbard_u_ev = request.apply_to(&mut material.structure)?;
        ensure!(
            material.structure.periodic_axes() != [false; 3],
            "the structure has vacuum along every axis, and a molecule has no bands; give a crystal, layer or wire"
        );
        self.create(State::new(&request.query, material, hubbard_u_ev))
    }

    /// Queues `task`. The job's id is that of its run.
    pub fn start(&self, mut task: Task) -> Result<Job> {
        task.check()?;
        let id = match (task.run_id(), &task) {
            (None, Task::Workflow(request)) => {
                self.ensure_installed(request.engine.unwrap_or_default())?;
                self.fetch(&request.fetch())?.run.id().to_owned()
            }
            (id, _) => id.unwrap_or_default().to_owned(),
        };
        let (run, mut state, _lock) = self.open_for_change(&id)?;
        state.engine = match &task {
            Task::Project(_) => state.bands()?.conditions.engine,
            _ => task.engine().unwrap_or(state.engine),
        };
        self.ensure_installed(state.engine)?;
        if let (Task::Workflow(request), Some(Task::Workflow(earlier))) = (&mut task, &state.task) {
            request.inherit(earlier);
        }
        let limits = Limits::time(self.time_limit()?)
            .with_cores(CORES_PER_ATOM * state.structure().sites.len());
        (state.task, state.activity) = (Some(task.clone()), Activity::Running);
        publish(&self.settings, &run, &state)?;
        self.jobs.submit(&id, &task, limits)
    }

    /// Repeats a run that has a result on the other engine, as a new run.
    pub fn cross_check(&self, id: &str) -> Result<Job> {
        let dossier = self.dossier(id)?;
        ensure!(
            dossier.standing() == Standing::Final,
            "`{id}` has no verified result to check; finish it with `run_verified_workflow`"
        );
        let (state, spectrum) = (&dossier.state, dossier.state.bands()?);
        let conditions = &spectrum.conditions;
        let engine = if conditions.engine == EngineKind::Gpaw {
            EngineKind::Qe
        } else {
            EngineKind::Gpaw
        };
        self.ensure_installed(engine)?;
        let mut material = state.material.clone();
        material.structure = conditions.structure.clone();
        let mut twin = State::new(&state.query, material, state.hubbard_u_ev.clone());
        twin.twin = Some(Twin {
            run_id: id.to_owned(),
            engine: conditions.engine,
            gap_ev: spectrum.gap_ev(),
            is_metal: spectrum.gap.is_none(),
        });
        // A cutoff means something else to other atomic data, but a k-grid does not.
        self.start(Task::Workflow(WorkflowRequest {
            run_id: Some(self.create(twin)?.run.id().to_owned()),
            engine: Some(engine),
            kpts_density: Some(conditions.parameters.kpts_density),
            relax_cell: Some(state.cell_relaxed),
            npoints: Some(spectrum.path_points),
            ..WorkflowRequest::default()
        }))
    }

    /// Judges the run, and releases or withdraws its files to match.
    pub fn verify(&self, id: &str, gap_tolerance_ev: Option<f64>) -> Result<Dossier> {
        within("gap_tol_ev", gap_tolerance_ev, 0.0..=100.0)?;
        let (run, _lock) = self.lock(id)?;
        let mut state = self.idle_state(&run)?;
        // Sealing altered files would make them evidence.
        if evidence(&run)?.is_none_or(|evidence| evidence.status == Status::Pass) {
            state.gap_tolerance_ev = Some(gap_tolerance_ev.unwrap_or(REFERENCE_TOLERANCE_EV));
            publish(&self.settings, &run, &state)?;
        }
        Ok(Dossier::new(&self.settings, &run, state, evidence(&run)?))
    }

    /// The run's latest job, if it has had one.
    pub fn job(&self, id: &str) -> Result<Option<Job>> {
        self.jobs.find(Run::open(self.settings.runs(), id)?.id())
    }

    /// The run as it stands, with its files checked against their digests.
    pub fn dossier(&self, id: &str) -> Result<Dossier> {
        let (run, _lock) = self.lock(id)?;
        let state = self.settled_state(&run)?;
        let is_running = state.activity == Activity::Running;
        let mut dossier = Dossier::new(
            &self.settings,
            &run,
            state,
            if is_running { None } else { evidence(&run)? },
        );
        dossier.job = self
            .job(id)?
            .filter(|_| is_running)
            .map(|job| job.status())
            .transpose()?;
        Ok(dossier)
    }

    /// The number of runs, and `limit` of them from `offset` on, newest first. A folder that
    /// cannot be read as a run is left out.
    pub fn list(&self, offset: usize, limit: usize) -> Result<(usize, Vec<RunSummary>)> {
        let mut folders = self.settings.runs().list()?;
        folders.retain(|entry| State::exists_in(&entry.path));
        let page = folders.iter().rev().skip(offset).take(limit);
        Ok((
            folders.len(),
            page.filter_map(|entry| Some(self.dossier(entry.path.name()).ok()?.summary()))
                .collect(),
        ))
    }

    fn create(&self, state: State) -> Result<Dossier> {
        let run = Run::create(self.settings.runs(), &state.query)?;
        publish(&self.settings, &run, &state)?;
        Ok(Dossier::new(&self.settings, &run, state, None))
    }

    /// Keeps two calls, also of two servers, from changing a run at once.
    fn lock(&self, id: &str) -> Result<(Run, Option<Lock>)> {
        let run = Run::open(self.settings.runs(), id)?;
        // In a read-only workspace there is no lock to be had, but no writer either.
        let lock = self.settings.runs().child(".locks")?.child(id)?.lock().ok();
        Ok((run, lock))
    }

    fn open_for_change(&self, id: &str) -> Result<(Run, State, Option<Lock>)> {
        let (run, lock) = self.lock(id)?;
        let state = self.idle_state(&run)?;
        if let Some(evidence) = evidence(&run)?.filter(|evidence| evidence.status != Status::Pass) {
            bail!(
                "the run's files are no longer its own; restore them, or start a new run; {}",
                evidence.detail
            );
        }
        Ok((run, state, lock))
    }

    fn idle_state(&self, run: &Run) -> Result<State> {
        let state = self.settled_state(run)?;
        ensure!(
            state.activity != Activity::Running,
            "`{}` is still computing; wait for it with `get_run_status`, or stop it with `cancel_run`",
            run.id()
        );
        Ok(state)
    }

    /// A run counts as running exactly as long as its job does. One whose job was stopped is closed here.
    fn settled_state(&self, run: &Run) -> Result<State> {
        let job = self
            .jobs
            .find(run.id())?
            .map(|job| job.status())
            .transpose()?;
        let mut state = State::load(run)?;
        if job.as_ref().is_some_and(|job| !job.state.has_ended()) {
            state.activity = Activity::Running;
        } else if state.activity == Activity::Running || run.record()?.is_none() {
            state.activity = match (job, state.activity) {
                (Some(job), _) if job.state == JobState::Cancelled => Activity::Cancelled,
                (Some(job), _) if job.state == JobState::Failed => {
                    Activity::Failed(job.error.unwrap_or_default())
                }
                (_, Activity::Running) => Activity::Failed("the job was never started".to_owned()),
                (_, activity) => activity,
            };
            publish(&self.settings, run, &state)?;
        }
        Ok(state)
    }

    /// Every engine needs Python too, for ASE's band paths.
    fn ensure_installed(&self, engine: EngineKind) -> Result<()> {
        engine.open(&self.settings, &Bridge::new(&self.settings, 1), 1)?;
        installation::python(&self.settings).map(drop)
    }

    fn time_limit(&self) -> Result<Duration> {
        let Some(text) = self.settings.variable(TIME_LIMIT_VARIABLE) else {
            return Ok(USUAL_TIME_LIMIT);
        };
        let limit = text.trim().parse().ok().map(Duration::from_secs);
        limit.with_context(|| {
            format!(
                "`{TIME_LIMIT_VARIABLE}` must be a whole number of seconds, but it is: {text:?}"
            )
        })
    }
}

/// `None` while the run is not sealed.
fn evidence(run: &Run) -> Result<Option<Finding>> {
    Ok(run.record()?.map(|record| run.check_evidence(&record)))
}
