//! One model from review to sealed run: refused, found already solved, or solved now.

use std::io::Write;
use std::ops::Range;
use std::time::Instant;

use anyhow::Result;
use simgate_jail::JailedPath;
use simgate_jobs::Worker;
use simgate_verifier::{Finding, Run, Status, Verdict};

use super::solved::{self, SolvedRun, SolvedScene, digest_of};
use crate::engine::Engine;
use crate::mesh::{self, Mesh};
use crate::model::Model;
use crate::results::{Outcome, Summary};
use crate::review::Review;
use crate::scene::Scene;
use crate::solve::{self, Solution};
use crate::workspace::{MODEL_FILE, Project};

/// Runs the models of one job.
pub(crate) struct Simulator<'a> {
    pub(crate) project: &'a Project,
    worker: &'a Worker,
    engine: Engine,
    log: JailedPath,
}

/// How one model is to be run.
pub(crate) struct Request<'a> {
    pub(crate) tag: &'a str,
    /// Whether `results/` shows the run, and its results are drawn.
    pub(crate) is_shown: bool,
    pub(crate) all_ports: bool,
    /// How many times narrower the cells are than the model asks.
    pub(crate) refinement: f64,
    /// The part of the job's progress that this run is.
    pub(crate) progress: Range<f64>,
    /// Put before each progress message.
    pub(crate) label: String,
}

impl<'a> Request<'a> {
    pub(crate) fn shown(tag: &'a str) -> Self {
        let (progress, label) = (0.0..1.0, String::new());
        Self {
            tag,
            is_shown: true,
            all_ports: false,
            refinement: 1.0,
            progress,
            label,
        }
    }

    /// A step of a study, whose run is kept as evidence only.
    pub(crate) fn step(tag: &'a str, progress: Range<f64>, label: String) -> Self {
        Self {
            is_shown: false,
            progress,
            label,
            ..Self::shown(tag)
        }
    }
}

/// A sealed run.
pub(crate) struct Solved {
    pub(crate) summary: Summary,
    /// `None` if the verdict is `fail`.
    pub(crate) solution: Option<Solution>,
}

impl<'a> Simulator<'a> {
    pub(crate) fn new(project: &'a Project, worker: &'a Worker, log_name: &str) -> Result<Self> {
        let log = project.folder().join(log_name)?;
        log.write("")?;
        Ok(Self {
            project,
            worker,
            engine: Engine::find()?,
            log,
        })
    }

    /// A faulty model is an ordinary outcome. An error means that the engine could not run.
    pub(crate) fn run(&self, model: &Model, request: &Request<'_>) -> Result<Solved> {
        let started = Instant::now();
        let scene = model
            .scene()
            .ok()
            .map(|scene| refined(scene, request.refinement));
        let digest = scene.as_ref().map(digest_of).transpose()?;
        let reusable = scene.as_ref().zip(digest.as_ref());
        if let Some((run, mut solved)) = reusable.and_then(|it| self.earlier(it.0, it.1, request)) {
            solved.summary.reuse_as(request.tag, model.parameters());
            writeln!(
                self.log.append()?,
                "The model is unchanged since run {}.",
                run.id()
            )?;
            return self.show(&run, solved, request);
        }

        let review = scene
            .as_ref()
            .map_or_else(|| Review::of_model(model), Review::of_scene);
        let label = if request.tag.is_empty() {
            self.project.name()
        } else {
            request.tag
        };
        let run = Run::create(&self.project.runs()?, label)?;
        run.folder().child(MODEL_FILE)?.write_json(model)?;
        let raw = self.project.raw_data()?.child(if request.tag.is_empty() {
            "base"
        } else {
            request.tag
        })?;
        let solvable = scene.as_ref().filter(|_| review.failure().is_none());
        let attempt = solvable
            .map(|scene| self.solve(scene, &raw, &run, request))
            .transpose();

        let mut checks = review.checks;
        if let Err(error) = &attempt {
            checks.push(Finding::fail("engine", format!("{error:#}")));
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
            engine_version: &self.engine.version,
            started,
        };
        let summary = outcome.seal(&run)?;
        let is_sound = summary.verdict != Verdict::Fail;
        if let Some(digest) = digest.filter(|_| is_sound) {
            solved::mark_raw_data(&raw, &digest)?;
            let (id, made_by) = (run.id().to_owned(), self.versions());
            let latest = SolvedRun {
                id,
                made_by,
                all_ports: request.all_ports,
            };
            SolvedScene::update(self.project, &digest, |entry| entry.run = Some(latest))?;
        }
        let solution = solution.filter(|_| is_sound).cloned();
        let solved = self.show(&run, Solved { summary, solution }, request)?;
        attempt.map(|_| solved)
    }

    fn solve(
        &self,
        scene: &Scene,
        raw: &JailedPath,
        run: &Run,
        request: &Request<'_>,
    ) -> Result<Solution> {
        let Range { start, end } = request.progress;
        let report = |fraction: f64, message: &str| {
            let message = format!("{}{message}", request.label);
            self.worker
                .progress(start + fraction * (end - start), &message);
        };
        let options = solve::Options {
            threads: solve::useful_threads(&Mesh::of(scene)?, self.worker.cores()),
            all_ports: request.all_ports,
        };
        let solution = solve::solve(&self.engine, scene, raw, options, &report);
        let log = raw.child(solve::LOG_FILE)?;
        if log.is_file() {
            log.copy_to(&run.folder().child(solve::LOG_FILE)?)?;
            std::io::copy(&mut log.open()?, &mut self.log.append()?)?;
        }
        solution
    }

    /// A run of the same scene whose evidence is whole. Any doubt means solving again.
    fn earlier(&self, scene: &Scene, digest: &str, request: &Request<'_>) -> Option<(Run, Solved)> {
        let known = SolvedScene::read(self.project, digest).run?;
        let run = Run::open(&self.project.runs().ok()?, &known.id).ok()?;
        // A shown run promises the far field at any frequency, which needs the raw data.
        let needs_raw_data = request.is_shown && scene.far_field.enabled;
        let is_usable = known.made_by == self.versions()
            && known.all_ports == request.all_ports
            && run.check_evidence(&run.record().ok()??).status == Status::Pass
            && (!needs_raw_data || solved::find_raw_data(self.project, digest).ok()?.is_some());
        if !is_usable {
            return None;
        }
        let summary = Summary::read(run.folder()).ok()?;
        let solution = Some(Outcome::stored_solution(&run).ok()?);
        Some((run, Solved { summary, solution }))
    }

    fn show(&self, run: &Run, solved: Solved, request: &Request<'_>) -> Result<Solved> {
        if request.is_shown {
            self.project
                .shown(request.tag)?
                .mirror(run, &solved.summary)?;
        }
        Ok(solved)
    }

    pub(crate) fn engine(&self) -> simgate_verifier::Engine {
        simgate_verifier::Engine {
            name: "openEMS".to_owned(),
            version: self.engine.version.clone(),
        }
    }

    fn versions(&self) -> String {
        format!(
            "{} on openEMS {}",
            env!("CARGO_PKG_VERSION"),
            self.engine.version
        )
    }
}

/// Unrefined, the scene stays the very same, so that its earlier runs are found.
fn refined(scene: Scene, factor: f64) -> Scene {
    if factor == 1.0 {
        scene
    } else {
        mesh::refined(&scene, factor)
    }
}
