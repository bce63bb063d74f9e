//! Takes one model from its review to a sealed run, reusing an earlier run where it can.

use std::io::Write;
use std::ops::Range;
use std::time::Instant;

use anyhow::Result;
use simgate_antenna::mesh::Mesh;
use simgate_antenna::model::Model;
use simgate_antenna::quantities::{self, Figures, Solved};
use simgate_antenna::review::Review;
use simgate_antenna::scene::Scene;
use simgate_antenna::solution::Solution;
use simgate_jail::JailedPath;
use simgate_jobs::Worker;
use simgate_verifier::{Finding, Record, Run, Status, Verdict};

use crate::check::ProjectCheck;
use crate::engine::{self, Cores, Engine, SolveOptions};
use crate::store::outcome::Outcome;
use crate::store::project::MODEL_FILE;
use crate::store::revision::METHOD_REVISION;
use crate::store::solved_index::{self, IndexEntry, ReuseKey, SolvedRun};
use crate::store::summary::{SUMMARY_FILE, Summary};
use crate::store::{Project, ResultFolder, evidence};
use crate::views;

/// Runs the models of one job.
pub(crate) struct Simulator<'a> {
    pub(crate) project: &'a Project,
    pub(super) worker: &'a Worker,
    pub(super) cores: Cores,
    engine: Engine,
    log: JailedPath,
}

/// How one model is to be run.
pub(crate) struct RunRequest<'a> {
    pub(crate) tag: &'a str,
    /// True if the run is copied to `results/` and its pictures are drawn.
    pub(crate) is_published: bool,
    pub(crate) all_ports: bool,
    /// Changes the model's scene before it is solved, as to a finer mesh.
    pub(crate) adapt: &'a (dyn Fn(Scene) -> Scene + Sync),
    /// The range of the job's progress that this run covers.
    pub(crate) progress: Range<f64>,
    /// The prefix of each progress message.
    pub(crate) label: String,
}

impl<'a> RunRequest<'a> {
    /// A run that is published under `tag`.
    pub(crate) fn shown(tag: &'a str) -> Self {
        Self {
            tag,
            is_published: true,
            all_ports: false,
            adapt: &|scene| scene,
            progress: 0.0..1.0,
            label: String::new(),
        }
    }

    /// A step of a study, whose run is kept as evidence only.
    pub(crate) fn step(tag: &'a str, progress: Range<f64>, label: String) -> Self {
        Self {
            is_published: false,
            progress,
            label,
            ..Self::shown(tag)
        }
    }
}

/// What a run gets of its job.
pub(super) struct Share<'a> {
    /// The cores that the run may use. A large mesh waits for more.
    pub(super) cores: usize,
    /// The tag of the folder for the raw data, which no other run is using.
    pub(super) raw_tag: &'a str,
    /// Takes the fraction of the run that is done, and a message.
    pub(super) report: &'a (dyn Fn(f64, &str) + Sync),
}

/// A run that has ended.
pub(crate) struct SealedRun {
    pub(crate) summary: Summary,
    /// `None` if the verdict is `fail`.
    result: Option<(Scene, Solution)>,
}

impl SealedRun {
    /// The scene and solution from which quantities are measured, unless the run failed.
    pub(crate) fn solved(&self) -> Option<Solved<'_>> {
        let (scene, solution) = self.result.as_ref()?;
        Solved::new(scene, solution)
    }
}

impl<'a> Simulator<'a> {
    pub(crate) fn new(project: &'a Project, worker: &'a Worker, log_name: &str) -> Result<Self> {
        let log = project.folder().join(log_name)?;
        log.write("")?;
        Ok(Self {
            project,
            worker,
            cores: Cores::new(worker.cores()),
            engine: Engine::find()?,
            log,
        })
    }

    /// An invalid model gives a sealed run that failed. An error means that the engine could not
    /// run.
    pub(crate) fn run(&self, model: &Model, request: &RunRequest<'_>) -> Result<SealedRun> {
        let Range { start, end } = request.progress;
        let share = Share {
            cores: self.cores.total(),
            raw_tag: request.tag,
            report: &|fraction, message| {
                self.worker
                    .progress(start + fraction * (end - start), message)
            },
        };
        self.run_with(model, request, &share)
    }

    pub(super) fn run_with(
        &self,
        model: &Model,
        request: &RunRequest<'_>,
        share: &Share<'_>,
    ) -> Result<SealedRun> {
        let started = Instant::now();
        let scene = model.scene().ok().map(request.adapt);
        if let Some((run, mut sealed)) = scene
            .as_ref()
            .and_then(|scene| self.reusable(scene, request))
        {
            sealed.summary.reuse_as(request.tag, model.parameters());
            writeln!(
                self.log.append()?,
                "The model is unchanged since run {}.",
                run.id()
            )?;
            if request.is_published {
                let results = ResultFolder::of(self.project, request.tag)?;
                views::publish(&results, &run, &sealed.summary)?;
            }
            return Ok(sealed);
        }

        let review = scene
            .as_ref()
            .map_or_else(|| Review::of_model(model), Review::of_scene);
        let run = self.project.create_run(request.tag)?;
        run.folder().child(MODEL_FILE)?.write_json(model)?;
        evidence::REVISION.write(&run, &METHOD_REVISION)?;
        let raw_folder = self.project.raw_data_of(share.raw_tag)?;
        let solvable = scene.as_ref().zip(review.mesh.as_ref());
        let attempt = (solvable.filter(|_| review.failure().is_none()))
            .map(|(scene, mesh)| self.solve(scene, mesh, &raw_folder, &run, request, share))
            .transpose();

        let mut checks = review.checks;
        if let Err(error) = &attempt {
            checks.push(Finding::fail(ProjectCheck::Engine, format!("{error:#}")));
        }
        let solution = attempt.as_ref().ok().and_then(Option::as_ref);
        let outcome = Outcome {
            project: self.project.name(),
            tag: request.tag,
            parameters: model.parameters(),
            scene: scene.as_ref(),
            mesh: review.mesh.as_ref(),
            script: None,
            checks,
            solution,
            engine_version: self.engine.version().unwrap_or_default(),
            started,
        };
        let summary = outcome.seal(&run)?;
        let solved_scene = scene.filter(|_| summary.verdict != Verdict::Fail);
        if let Some(scene) = &solved_scene {
            self.add_to_index(scene, &run, &raw_folder, request)?;
        }
        // An engine that could not run says nothing about the model, so earlier results stay.
        let results = ResultFolder::of(self.project, request.tag)?;
        if request.is_published && (attempt.is_ok() || results.figures().is_err()) {
            views::publish(&results, &run, &summary)?;
        } else {
            views::write_page(self.project, &run, Vec::new())?;
        }
        Ok(SealedRun {
            summary,
            result: solved_scene.zip(attempt?),
        })
    }

    fn solve(
        &self,
        scene: &Scene,
        mesh: &Mesh,
        raw_folder: &JailedPath,
        run: &Run,
        request: &RunRequest<'_>,
        share: &Share<'_>,
    ) -> Result<Solution> {
        let report = |fraction: f64, message: &str| {
            (share.report)(fraction, &format!("{}{message}", request.label));
        };
        let cores = self
            .cores
            .reserve(share.cores.max(engine::held_cores(&mesh.info())));
        let options = SolveOptions {
            threads: cores.count,
            all_ports: request.all_ports,
            method_revision: METHOD_REVISION,
        };
        let solution = engine::solve(&self.engine, scene, mesh, raw_folder, options, &report);
        let log = raw_folder.child(engine::LOG_FILE)?;
        if log.is_file() {
            log.copy_to(&run.folder().child(engine::LOG_FILE)?)?;
            // One write keeps the logs of runs that end together apart.
            self.log.append()?.write_all(&log.read(u64::MAX)?)?;
        }
        // A program that does not start is a fault of the installation, which has its own advice.
        self.ensure_engine_starts()?;
        solution
    }

    pub(crate) fn ensure_engine_starts(&self) -> Result<()> {
        self.engine.version().map(drop)
    }

    fn add_to_index(
        &self,
        scene: &Scene,
        run: &Run,
        raw_folder: &JailedPath,
        request: &RunRequest<'_>,
    ) -> Result<()> {
        let digest = scene.digest();
        solved_index::mark_raw_data(raw_folder, &digest)?;
        let latest = SolvedRun {
            id: run.id().to_owned(),
            key: self.reuse_key(request),
        };
        IndexEntry::update(self.project, &digest, |entry| entry.run = Some(latest))
    }

    /// An earlier run of the same scene whose evidence is intact. Any read error gives `None`, so
    /// that the scene is solved again.
    fn reusable(&self, scene: &Scene, request: &RunRequest<'_>) -> Option<(Run, SealedRun)> {
        let digest = scene.digest();
        let indexed = IndexEntry::read(self.project, &digest).run?;
        let run = Run::open(&self.project.runs().ok()?, &indexed.id).ok()?;
        let record = run.record().ok()??;
        // The far field of a published run can be requested at any frequency, which needs the raw
        // data.
        let needs_raw_data = request.is_published && scene.far_field.enabled;
        let is_usable = indexed.key == self.reuse_key(request)
            && run.check_evidence(&record).status == Status::Pass
            && (!needs_raw_data
                || solved_index::find_raw_data(self.project, &digest)
                    .ok()?
                    .is_some());
        if !is_usable {
            return None;
        }
        let sealed = SealedRun {
            summary: Summary::read(run.folder()).ok()?,
            result: Some((scene.clone(), evidence::SOLUTION.read(&run).ok()?)),
        };
        has_every_quantity(&record, &sealed.solved()?).then_some((run, sealed))
    }

    pub(crate) fn engine(&self) -> simgate_verifier::Engine {
        simgate_verifier::Engine {
            name: engine::NAME.to_owned(),
            version: self.engine.version().unwrap_or_default().to_owned(),
        }
    }

    fn reuse_key(&self, request: &RunRequest<'_>) -> ReuseKey {
        ReuseKey::new(self.engine.version().unwrap_or_default(), request.all_ports)
    }
}

/// True unless the run was sealed before one of its metrics was registered.
fn has_every_quantity(record: &Record, solved: &Solved<'_>) -> bool {
    let (_, measured) = Figures::measure(solved, &quantities::metrics(), SUMMARY_FILE);
    measured
        .iter()
        .all(|new| record.quantities.iter().any(|old| old.name == new.name))
}
