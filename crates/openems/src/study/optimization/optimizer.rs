//! A search between its solves: which models to solve next, and what their runs showed.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use simgate_antenna::goals::{
    Batch, Fidelity, ParameterSpace, Problem, Search, Specification, Trial,
};
use simgate_antenna::model::Model;
use simgate_antenna::review::Review;

use super::fidelity::Variants;
use super::{Optimization, earlier_runs};
use crate::store::Project;
use crate::study::step::{Step, StepOutcome, StoredRun};

/// All that a search must keep from one batch to the next.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Progress {
    pub(super) search: Search,
    pub(super) solves: usize,
    /// The run of each trial. The first `earlier_runs` were made before the search.
    pub(super) runs: Vec<TrialRun>,
    pub(super) earlier_runs: usize,
    /// The values of each design whose run failed, with the cause.
    pub(super) failures: Vec<(Vec<f64>, String)>,
    /// The designs that are being solved.
    batch: Option<Batch>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct TrialRun {
    pub(super) run_id: String,
    pub(super) values: Vec<f64>,
    pub(super) fidelity: Fidelity,
}

pub(super) struct Optimizer<'a> {
    pub(super) optimization: &'a Optimization,
    pub(super) project: &'a Project,
    pub(super) model: &'a Model,
    pub(super) space: ParameterSpace,
    pub(super) specification: Specification,
    variants: Variants,
    pub(super) progress: Progress,
    /// A trial for each of the progress's runs.
    pub(super) trials: Vec<Trial>,
}

impl<'a> Optimizer<'a> {
    /// A new search, which knows the runs that the project already has.
    pub(super) fn start(
        optimization: &'a Optimization,
        project: &'a Project,
        model: &'a Model,
    ) -> Result<Self> {
        let progress = Progress {
            search: Search::new(optimization.max_solves),
            solves: 0,
            runs: Vec::new(),
            earlier_runs: 0,
            failures: Vec::new(),
            batch: None,
        };
        let mut optimizer = Self::resume(optimization, project, model, progress)?;
        for run in earlier_runs::find(project, &optimizer.space, &optimizer.variants)? {
            let is_same =
                |other: &TrialRun| other.values == run.values && other.fidelity == run.fidelity;
            // An earlier run may lack a goal's quantity, or be damaged.
            if !optimizer.progress.runs.iter().any(is_same)
                && let Ok(trial) = optimizer.read(&run)
            {
                optimizer.add(run, trial);
            }
        }
        optimizer.progress.earlier_runs = optimizer.trials.len();
        Ok(optimizer)
    }

    pub(super) fn resume(
        optimization: &'a Optimization,
        project: &'a Project,
        model: &'a Model,
        progress: Progress,
    ) -> Result<Self> {
        let specification = Specification::new(&optimization.goals, &model.scene()?)?;
        let space = ParameterSpace::new(model, &optimization.parameters)?;
        let mut optimizer = Self {
            optimization,
            project,
            model,
            variants: Variants::new(model, &specification, space.names()),
            space,
            specification,
            progress,
            trials: Vec::new(),
        };
        let trials = optimizer
            .progress
            .runs
            .iter()
            .map(|run| optimizer.read(run));
        optimizer.trials = trials.collect::<Result<_>>()?;
        Ok(optimizer)
    }

    /// The models to solve next, or `None` once the search has ended.
    pub(super) fn next_steps(&mut self) -> Result<Option<Vec<Step>>> {
        let mut search = self.progress.search.clone();
        let batch = self.with_problem(|problem| search.next(problem))?;
        self.progress.search = search;
        let Some(batch) = batch else {
            return Ok(None);
        };
        let mesh = if batch.fidelity == Fidelity::Rough {
            "rough"
        } else {
            "full"
        };
        let step = |(point, number): (&Vec<f64>, usize)| {
            Ok(Step {
                model: self.model_at(&self.values_at(point), batch.fidelity)?,
                all_ports: self.specification.needs_all_ports(),
                tag: format!("optimize_{mesh}_{number}"),
                label: format!("solve {}, {mesh} mesh: ", self.progress.solves + number),
            })
        };
        let steps = batch
            .points
            .iter()
            .zip(1..)
            .map(step)
            .collect::<Result<_>>()?;
        self.progress.batch = Some(batch);
        Ok(Some(steps))
    }

    /// Takes in the outcomes of the latest steps, in their order.
    pub(super) fn record(&mut self, outcomes: Vec<StepOutcome>) -> Result<()> {
        let Some(Batch { points, fidelity }) = self.progress.batch.take() else {
            return Ok(());
        };
        for (point, outcome) in points.into_iter().zip(outcomes) {
            self.progress.solves += usize::from(outcome.was_solved);
            let values = self.values_at(&point);
            let cause = match outcome.run {
                Ok(run_id) => {
                    let stored = StoredRun::open(self.project, &run_id)?;
                    // The trial keeps the point that was asked for, so it is never asked for again.
                    match self
                        .specification
                        .trial(&stored.solved()?, point.clone(), fidelity)
                    {
                        Ok(trial) => {
                            self.add(
                                TrialRun {
                                    run_id,
                                    values,
                                    fidelity,
                                },
                                trial,
                            );
                            continue;
                        }
                        Err(error) => format!("{error:#}"),
                    }
                }
                Err(cause) => cause,
            };
            self.progress.search.reject(&point, fidelity);
            self.progress.failures.push((values, cause));
        }
        Ok(())
    }

    /// Calls `work` with the search's problem as it stands.
    pub(super) fn with_problem<T>(&self, work: impl FnOnce(&Problem<'_>) -> T) -> Result<T> {
        Ok(work(&Problem {
            targets: self.specification.targets(),
            start: &self.space.point(&self.space.values_in(self.model)?),
            trials: &self.trials,
            solves_left: (self.optimization.max_solves).saturating_sub(self.progress.solves),
            is_valid: &|point, fidelity| self.fault_at(&self.values_at(point), fidelity).is_none(),
        }))
    }

    /// The values at a point. Those of the model and of its runs are kept to the last digit, so
    /// that their runs can be reused.
    pub(super) fn values_at(&self, point: &[f64]) -> Vec<f64> {
        let own = self.space.values_in(self.model).into_iter();
        let mut known = own.chain(self.progress.runs.iter().map(|run| run.values.clone()));
        let found = known.find(|it| self.space.contains(it) && self.space.point(it) == point);
        found.unwrap_or_else(|| self.space.values(point))
    }

    pub(super) fn model_at(&self, values: &[f64], fidelity: Fidelity) -> Result<Model> {
        self.variants
            .model(fidelity)
            .with_values(self.space.names(), values)
    }

    /// Why the design with these values fails its review, if it does.
    pub(super) fn fault_at(&self, values: &[f64], fidelity: Fidelity) -> Option<String> {
        match self.model_at(values, fidelity) {
            Ok(model) => Some(Review::of_model(&model).failure()?.detail.clone()),
            Err(error) => Some(format!("{error:#}")),
        }
    }

    fn read(&self, run: &TrialRun) -> Result<Trial> {
        let stored = StoredRun::open(self.project, &run.run_id)?;
        (self.specification).trial(
            &stored.solved()?,
            self.space.point(&run.values),
            run.fidelity,
        )
    }

    fn add(&mut self, run: TrialRun, trial: Trial) {
        self.progress.runs.push(run);
        self.trials.push(trial);
    }
}
