//! Takes a study from its drafts to its result. Each step can be repeated after an interruption.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Serialize;
use simgate_gate::{Admission, rounded};
use simgate_jail::JailedPath;
use simgate_verifier::Finding;

use super::stored::{Folder, Study};
use crate::artifacts::{self, Artifact, Member, StudyResult};
use crate::cloud::{Cloud, Download, TaskState, Waiter};

const MAX_TASK_NAME_CHARACTERS: usize = 100;
const MAX_LISTED_TASKS: usize = 30;

/// The studies in one folder, as one caller may run them.
#[derive(Clone)]
pub struct Studies {
    pub private: JailedPath,
    pub cloud: Cloud,
}

/// What a study may cost, or its upload's progress.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct StudyEstimate {
    study_id: String,
    /// `ready`, `running` (repeat the call) or `unavailable`.
    status: &'static str,
    num_tasks: usize,
    /// The most that all tasks cost, with those already started. Null means unknown, never zero.
    estimated_flexcredits: Option<f64>,
    /// Null if no budget holds.
    remaining_budget_flexcredits: Option<f64>,
    /// The first finding of each check on the tasks that this call uploaded.
    review_flags: Vec<Finding>,
    next_step: &'static str,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct StudyStarted {
    study_id: String,
    /// `submitted`, or `running`: repeat the call to start the rest.
    status: &'static str,
    num_tasks: usize,
    /// The bills and reserved estimates of its tasks.
    committed_flexcredits: f64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    next_step: &'static str,
}

/// Where a study stands, and its result once every task has ended.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct StudyProgress {
    study_id: String,
    /// `done`; `running` while this call's downloads go on; or `waiting` for tasks.
    status: &'static str,
    /// The number of tasks in each state.
    counts: BTreeMap<String, usize>,
    /// The first tasks, those without a result first.
    tasks: Vec<ListedTask>,
    committed_flexcredits: f64,
    #[serde(flatten)]
    result: Option<StudyResult>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    next_step: &'static str,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
struct ListedTask {
    label: String,
    task_id: Option<String>,
    /// `not_uploaded`, `draft`, `unconfirmed`, `running`, `finished` or `without_result`.
    state: String,
    artifact_id: Option<String>,
}

const REPEAT: &str = "the work goes on; repeat this call with the same arguments";

impl StudyEstimate {
    pub fn running(study_id: &str) -> Self {
        Self {
            study_id: study_id.to_owned(),
            status: "running",
            next_step: REPEAT,
            ..Self::default()
        }
    }
}

impl StudyProgress {
    pub fn running(study_id: &str) -> Self {
        Self {
            study_id: study_id.to_owned(),
            status: "running",
            next_step: REPEAT,
            ..Self::default()
        }
    }
}

impl Studies {
    /// Uploads each task that has no draft, or whose task ended without a result, and prices them.
    pub fn estimate(&self, id: &str, waiter: &Waiter<'_>) -> Result<StudyEstimate> {
        let (folder, mut study) = Folder::open(&self.private, id)?;
        let states = self.states(&study, &mut Vec::new())?;
        let mut review_flags: Vec<Finding> = Vec::new();
        for (position, state) in states.into_iter().enumerate() {
            if state.is_some_and(|it| it != TaskState::WithoutResult) {
                continue;
            }
            (waiter.progress)(
                position as f64 / study.tasks.len() as f64,
                "uploading the tasks",
            );
            let task = &mut study.tasks[position];
            let mut simulation = folder.simulation(position, task)?;
            // The official client takes seconds, and the tasks differ only in some numbers.
            if position == 0 {
                simulation = simulation.with_second_opinion();
            }
            let name = format!(
                "{}: {}",
                study.name,
                task.label.replace(char::is_control, " ")
            );
            let upload = self
                .cloud
                .upload(&simulation, &format!("{name:.MAX_TASK_NAME_CHARACTERS$}"))?;
            task.replaced_ids
                .extend(std::mem::replace(&mut task.task_id, upload.task_id));
            for flag in &simulation.validation().review_flags {
                review_flags.extend(
                    review_flags
                        .iter()
                        .all(|it| it.check != flag.check)
                        .then(|| flag.clone()),
                );
            }
            folder.write(&study)?;
        }
        let price = self.cloud.price(&study.group(), waiter)?;
        let (status, next_step) = match price.of_drafts {
            None => (
                "unavailable",
                "the service has named no price for some task, so the study cannot start; call again later",
            ),
            Some(0.0) => ("ready", "every task has been started; call `collect_study`"),
            Some(cost) if price.available.is_some_and(|it| cost > it) => (
                "ready",
                "this does not fit the budget, so no task would start; make the study smaller, or ask the operator for a higher budget",
            ),
            Some(_) => (
                "ready",
                "tell the user this cost and that the service sets the final price; if they agree, call `start_study` with their limit",
            ),
        };
        Ok(StudyEstimate {
            study_id: study.id,
            status,
            num_tasks: study.tasks.len(),
            estimated_flexcredits: price.of_drafts.map(|it| rounded(it + price.committed)),
            remaining_budget_flexcredits: price.available,
            review_flags,
            next_step,
        })
    }

    pub fn start(
        &self,
        id: &str,
        admission: &Admission,
        require_consent: impl FnOnce(&str) -> Result<()>,
        waiter: &Waiter<'_>,
    ) -> Result<StudyStarted> {
        let (_folder, study) = Folder::open(&self.private, id)?;
        ensure!(
            study.tasks.iter().all(|it| it.task_id.is_some()),
            "the study has not been uploaded and priced, so nothing was started; call `estimate_study`"
        );
        let (group, mut warnings) = (study.group(), Vec::new());
        let (status, next_step) = match self.cloud.start_group(
            &group,
            admission,
            require_consent,
            waiter,
            &mut warnings,
        )? {
            0 => (
                "submitted",
                "call `collect_study` every minute or so until it is done",
            ),
            _ => (
                "running",
                "time ran out before all tasks were sent; repeat this call, which sends none twice",
            ),
        };
        Ok(StudyStarted {
            study_id: study.id.clone(),
            status,
            num_tasks: study.tasks.len(),
            committed_flexcredits: self.cloud.committed_to(&group)?,
            warnings,
            next_step,
        })
    }

    /// Stops every task that was sent, and frees the budget of the others.
    pub fn abort(&self, id: &str) -> Result<StudyProgress> {
        let (_folder, study) = Folder::open(&self.private, id)?;
        self.cloud.abort_group(&study.group())?;
        let mut warnings = Vec::new();
        let states = self.states(&study, &mut warnings)?;
        let mut progress = self.progress(&study, &states, warnings)?;
        (progress.status, progress.next_step) = (
            "aborted",
            "`collect_study` gives the results of the tasks that had finished",
        );
        Ok(progress)
    }

    /// Downloads the tasks that have finished. Once none is left to wait for, it seals the result.
    pub fn collect(&self, id: &str, report: impl Fn(f64)) -> Result<StudyProgress> {
        let (folder, mut study) = Folder::open(&self.private, id)?;
        let mut warnings = Vec::new();
        let states = self.states(&study, &mut warnings)?;
        for (position, state) in states.iter().enumerate() {
            report(position as f64 / states.len() as f64);
            let task = &mut study.tasks[position];
            let is_stored = task
                .artifact_id
                .as_ref()
                .is_some_and(|id| Artifact::open(&self.private, id).is_ok());
            if let (Some(task_id), Some(TaskState::Finished), false) =
                (&task.task_id, state, is_stored)
            {
                let download = self.cloud.download(Download::running(task_id)?, |_| {});
                match download.and_then(|it| it.result.context("it gave no artifact")) {
                    Ok(artifact) => task.artifact_id = Some(artifact.artifact_id),
                    Err(error) => {
                        task.artifact_id = None;
                        warnings.push(format!("`{task_id}`: {error:#}"));
                    }
                }
                folder.write(&study)?;
            }
        }
        let mut progress = self.progress(&study, &states, warnings)?;
        let is_pending = states
            .iter()
            .any(|it| matches!(it, Some(TaskState::Running | TaskState::Unconfirmed)));
        if !is_pending && study.tasks.iter().any(|it| it.artifact_id.is_some()) {
            progress.result = Some(self.result(&folder, &mut study)?);
            if study.tasks.iter().all(|it| it.artifact_id.is_some()) {
                (progress.status, progress.next_step) = (
                    "done",
                    "`show` draws the result; its numbers are from one grid, so they are provisional",
                );
            }
        }
        Ok(progress)
    }

    /// The sealed result, which is made again only if a task's artifact has changed.
    fn result(&self, folder: &Folder, study: &mut Study) -> Result<StudyResult> {
        let ids: Vec<Option<String>> = study
            .tasks
            .iter()
            .map(|it| it.artifact_id.clone())
            .collect();
        let earlier = study.result.as_ref().filter(|(_, from)| *from == ids);
        if let Some(result) = earlier.and_then(|(id, _)| StudyResult::read(&self.private, id).ok())
        {
            return Ok(result);
        }
        let members = study.tasks.iter().map(|task| Member {
            label: &task.label,
            values: &task.values,
            drive: task.drive.as_ref(),
            artifact_id: task.artifact_id.as_deref(),
        });
        let result = artifacts::seal_study(
            &self.private,
            &study.name,
            &study.parameters,
            &Vec::from_iter(members),
        )?;
        study.result = Some((result.result_id.clone(), ids));
        folder.write(study)?;
        Ok(result)
    }

    /// The state of each task, or `None` for one that has not been uploaded.
    fn states(&self, study: &Study, warnings: &mut Vec<String>) -> Result<Vec<Option<TaskState>>> {
        let mut states = self
            .cloud
            .states(&study.group().task_ids, warnings)?
            .into_iter();
        Ok(study
            .tasks
            .iter()
            .map(|task| task.task_id.as_ref().and_then(|_| states.next()))
            .collect())
    }

    fn progress(
        &self,
        study: &Study,
        states: &[Option<TaskState>],
        warnings: Vec<String>,
    ) -> Result<StudyProgress> {
        let mut counts = BTreeMap::new();
        let mut tasks = Vec::new();
        for (task, state) in study.tasks.iter().zip(states) {
            let state = state.map_or("not_uploaded".to_owned(), |it| it.to_string());
            *counts.entry(state.clone()).or_default() += 1;
            tasks.push(ListedTask {
                label: task.label.clone(),
                task_id: task.task_id.clone(),
                state,
                artifact_id: task.artifact_id.clone(),
            });
        }
        tasks.sort_by_key(|task| task.artifact_id.is_some());
        tasks.truncate(MAX_LISTED_TASKS);
        let any = |state: Option<TaskState>| states.contains(&state);
        let next_step = if any(Some(TaskState::Unconfirmed)) {
            "a submission got no reply; if that task stays `unconfirmed` for some minutes, call `abort_simulation` on it, then `estimate_study` and `start_study`, which replace it"
        } else if any(None) {
            "call `estimate_study`, which uploads the tasks"
        } else if any(Some(TaskState::Draft)) {
            "call `start_study`, which starts the drafts"
        } else if any(Some(TaskState::Running)) {
            "ask again in a minute or so"
        } else if any(Some(TaskState::WithoutResult)) {
            "`get_simulation_status` says why a task has no result; `estimate_study` and `start_study` run it again, within the same cap"
        } else {
            "a download failed, as `warnings` says; call again, which costs nothing"
        };
        Ok(StudyProgress {
            study_id: study.id.clone(),
            status: "waiting",
            counts,
            tasks,
            committed_flexcredits: self.cloud.committed_to(&study.group())?,
            result: None,
            warnings,
            next_step,
        })
    }
}
