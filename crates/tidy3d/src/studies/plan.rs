//! Turns a request into the simulations of a study. Nothing leaves this machine.

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use simgate_verifier::{Finding, Verdict, sha256};

use super::drives;
use super::stored::{Folder, ID_PREFIX, Study, Task};
use super::sweep::{self, Sweep};
use crate::artifacts::Drive;
use crate::folders::Folders;
use crate::simulation::{Depth, Simulation};

const MAX_TASKS: usize = 100;
const MAX_NAME_CHARACTERS: usize = 40;
const MAX_LISTED_TASKS: usize = 24;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct StudyRequest {
    /// The name that the user will see, of 1 to 40 characters.
    name: String,
    /// The simulation files in the workspace: one to sweep or drive, or several to run as they are.
    relative_paths: Vec<String>,
    /// The parameters. Every combination of their values is run, up to 100 tasks.
    sweep: Option<Vec<Sweep>>,
    /// True to drive each `ModeMonitor` in turn, which gives the S-matrix of mode 0.
    drive_each_port: Option<bool>,
    /// Seconds to wait before answering `running` (default 45).
    #[serde(skip_serializing)]
    pub max_wait_s: Option<f64>,
}

/// A study that is ready to be priced, or its planning's progress.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct PlannedStudy {
    /// `planned`, or `running`: repeat the call to keep waiting.
    status: &'static str,
    study_id: Option<String>,
    num_tasks: usize,
    /// The first tasks.
    tasks: Vec<String>,
    /// Cells times steps of all tasks. The cost grows with it.
    cell_steps: f64,
    /// The worst of the tasks' verdicts.
    verdict: Option<Verdict>,
    /// The first finding of each check, with its task.
    review_flags: Vec<Finding>,
    not_checked: Vec<String>,
    next_step: &'static str,
}

impl StudyRequest {
    /// A text that is the same for every repeat of this request.
    pub fn identity(&self) -> String {
        sha256(json!(self).to_string())
    }
}

impl PlannedStudy {
    pub fn running() -> Self {
        Self {
            status: "running",
            next_step: "repeat this call with the same arguments",
            ..Self::default()
        }
    }

    fn add(&mut self, label: &str, simulation: &Simulation) {
        let validation = simulation.validation();
        self.num_tasks += 1;
        self.tasks
            .extend((self.tasks.len() < MAX_LISTED_TASKS).then(|| label.to_owned()));
        self.cell_steps += validation.summary.as_ref().map_or(0.0, |it| it.cell_steps);
        for flag in &validation.review_flags {
            if !self
                .review_flags
                .iter()
                .any(|it| it.check == flag.check && it.status == flag.status)
            {
                self.review_flags.push(Finding {
                    detail: format!("{label}: {}", flag.detail),
                    ..flag.clone()
                });
            }
        }
        for line in &validation.not_checked {
            self.not_checked
                .extend((!self.not_checked.contains(line)).then(|| line.clone()));
        }
    }
}

/// Validates every simulation of the study, and stores them. An invalid one fails the whole plan.
pub fn plan(folders: &Folders, request: &StudyRequest) -> Result<PlannedStudy> {
    let name = request.name.trim();
    ensure!(
        (1..=MAX_NAME_CHARACTERS).contains(&name.chars().count())
            && !name.contains(char::is_control),
        "`name` must be one line of 1 to {MAX_NAME_CHARACTERS} characters"
    );
    let mut planned = PlannedStudy::default();
    let (mut tasks, mut simulations) = (Vec::<Task>::new(), Vec::new());
    request.for_each_simulation(folders, |label, values, drive, simulation| {
        ensure!(
            tasks.len() < MAX_TASKS,
            "a study has at most {MAX_TASKS} tasks; sweep fewer values"
        );
        simulation
            .ensure_valid()
            .with_context(|| format!("cannot plan the task `{label}`"))?;
        let digest = simulation.validation().digest.clone();
        if let Some(twin) = tasks.iter().find(|it| it.digest == digest) {
            bail!(
                "the tasks `{}` and `{label}` are the same simulation; leave one out",
                twin.label
            );
        }
        planned.add(&label, &simulation);
        tasks.push(Task {
            label,
            values,
            drive,
            digest,
            task_id: None,
            replaced_ids: Vec::new(),
            artifact_id: None,
        });
        simulations.push(simulation);
        Ok(())
    })?;
    let id = format!(
        "{ID_PREFIX}{:.12}",
        sha256(json!(Vec::from_iter(tasks.iter().map(|it| &it.digest))).to_string())
    );
    let folder = Folder::create(&folders.private, &id)?;
    for (position, simulation) in simulations.iter().enumerate() {
        folder.add_simulation(position, simulation)?;
    }
    planned.next_step = "this study was planned before, and keeps its tasks; call `collect_study` to see where it stands";
    if !folder.has_study()? {
        let parameters = request
            .sweep
            .iter()
            .flatten()
            .map(|it| it.parameter.clone())
            .collect();
        folder.write(&Study {
            id: id.clone(),
            name: name.to_owned(),
            parameters,
            tasks,
            result: None,
        })?;
        planned.next_step =
            "tell the user of any review flags; with their consent, call `estimate_study`";
    }
    planned
        .review_flags
        .sort_by_key(|flag| flag.status.severity_rank());
    let valid = Finding::pass("valid", "every task is valid");
    Ok(PlannedStudy {
        status: "planned",
        study_id: Some(id),
        verdict: Some(Verdict::of(&[&planned.review_flags[..], &[valid]].concat())),
        ..planned
    })
}

impl StudyRequest {
    /// Visits each task's label, values, drive and simulation.
    fn for_each_simulation(
        &self,
        folders: &Folders,
        mut visit: impl FnMut(String, Vec<f64>, Option<Drive>, Simulation) -> Result<()>,
    ) -> Result<()> {
        let workspace = &folders.workspace;
        let sweeps = self.sweep.as_deref().unwrap_or_default();
        let drives_ports = self.drive_each_port == Some(true);
        ensure!(
            (1..=MAX_TASKS).contains(&self.relative_paths.len()),
            "`relative_paths` must name from 1 to {MAX_TASKS} files"
        );
        if sweeps.is_empty() && !drives_ports {
            let mut paths = self.relative_paths.iter();
            return paths.try_for_each(|path| {
                visit(
                    path.clone(),
                    Vec::new(),
                    None,
                    Simulation::load(None, Some(path), workspace)?,
                )
            });
        }
        ensure!(
            self.relative_paths.len() == 1,
            "`sweep` and `drive_each_port` take one file in `relative_paths`"
        );
        let count = sweeps
            .iter()
            .map(|it| it.values.len())
            .fold(1, usize::saturating_mul);
        ensure!(
            count <= MAX_TASKS,
            "`sweep` makes {count} tasks, and a study has at most {MAX_TASKS}; sweep fewer values"
        );
        let original =
            Simulation::load_to(Depth::Model, None, Some(&self.relative_paths[0]), workspace)?;
        original.model()?;
        ensure!(
            !original.has_arrays(),
            "a simulation with array data cannot be varied here; write its variants with the official client, and give them all as `relative_paths`"
        );
        sweep::check(sweeps, &original, workspace)?;
        for values in sweep::combinations(sweeps) {
            let parts: Vec<String> = sweeps
                .iter()
                .zip(&values)
                .map(|(it, value)| format!("{} {value}", it.parameter))
                .collect();
            let cannot = || format!("cannot plan the task `{}`", parts.join(", "));
            let json =
                sweep::variant(original.json(), sweeps, &values, workspace).with_context(cannot)?;
            let simulation = Simulation::of_value(&json, Depth::Review);
            if !drives_ports {
                visit(parts.join(", "), values, None, simulation)?;
                continue;
            }
            simulation.ensure_valid().with_context(cannot)?;
            for (drive, json) in drives::of_each_port(&simulation)? {
                let label = [
                    &parts[..],
                    &[format!("from {}", drive.ports[drive.driven].name)],
                ]
                .concat()
                .join(", ");
                visit(
                    label,
                    values.clone(),
                    Some(drive),
                    Simulation::of_value(&json, Depth::Review),
                )?;
            }
        }
        Ok(())
    }
}
