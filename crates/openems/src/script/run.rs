//! A script as a job: reviewed before the engine starts, and judged by the engine's raw data.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use simgate_jail::JailedPath;
use simgate_jobs::Worker;
use simgate_verifier::{Finding, Run, Verdict};

use super::arguments::ScriptOptions;
use super::file::{is_python, python_file};
use super::interpreter::Interpreter;
use super::launch::ScriptProcess;
use super::observation::Observation;
use super::stage::{StagedProject, input_files};
use crate::store::outcome::Outcome;
use crate::store::revision::METHOD_REVISION;
use crate::store::script_file::{ScriptOrigin, digest};
use crate::store::{Project, ResultFolder, SCRIPT_FILE, evidence};
use crate::views;

const OUTPUT_TAIL_CHARACTERS: usize = 1500;
const MAX_LISTED_FILES: usize = 40;
/// The part of the job's time limit kept for judging and recording, so that the script reaches its
/// limit before the job does.
const JUDGING_TIME: Duration = Duration::from_secs(30);
/// The progress that a job reports once the script has ended.
const JUDGING_PROGRESS: f64 = 0.95;

/// A Python file of a project, and its arguments.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScriptRun {
    file: String,
    arguments: Vec<String>,
    /// True if the script runs as the project's simulation, and so writes to `simulation.log`.
    is_simulation: bool,
}

/// A script's outcome.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ScriptOutput {
    verdict: Verdict,
    checks: Vec<Finding>,
    /// The end of the output. Its figures are the script's own, unchecked.
    output: String,
    /// Files that the script wrote in the project.
    own_files: Vec<String>,
    /// The other fields of the run's results, if the script simulated.
    #[serde(flatten)]
    #[schemars(skip)]
    results: Map<String, Value>,
}

impl ScriptRun {
    /// The project's `simulate.py`, with no arguments.
    pub(crate) fn plain() -> Self {
        Self {
            file: SCRIPT_FILE.to_owned(),
            arguments: Vec::new(),
            is_simulation: true,
        }
    }

    /// Checks the file and the arguments. With `forbid_design_changes`, only arguments that cannot
    /// change the design are accepted.
    pub fn new(
        project: &Project,
        file_name: &str,
        arguments: Vec<String>,
        forbid_design_changes: bool,
    ) -> Result<Self> {
        let options = ScriptOptions::read(&arguments)?;
        ensure!(
            !(options.may_change_design && forbid_design_changes),
            "in tutor mode a script runs with the student's own values, so `--set` and unknown arguments are \
             refused; the only ones are `--dry`, `--post-only`, `--no-ff`, `--tag T` and `--ff-freq GHZ`. To try \
             another value, the student edits the script"
        );
        let file = python_file(project, file_name)?.relative();
        let folder_prefix = format!("{}/", project.name());
        Ok(Self {
            file: file[folder_prefix.len()..].to_owned(),
            arguments,
            is_simulation: false,
        })
    }

    /// The file in the project's folder that receives the script's output.
    pub(crate) fn log_name(&self) -> String {
        if self.is_simulation {
            return "simulation.log".to_owned();
        }
        let name = self.file.rsplit('/').next().unwrap_or_default();
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        format!("{stem}.log")
    }

    pub(crate) fn check(&self, project: &Project) -> Result<()> {
        python_file(project, &self.file).map(drop)
    }

    pub(crate) fn ensure_installed() -> Result<()> {
        Interpreter::find().map(drop)
    }

    pub(crate) fn run(&self, project: &Project, worker: &Worker) -> Result<ScriptOutput> {
        let started = Instant::now();
        let options = ScriptOptions::read(&self.arguments)?;
        let mut stage = StagedProject::new(project)?;
        if options.is_post_only {
            stage.copy_in(&options.raw_folder())?;
        }
        let sources = SourceSnapshot::read(self, &stage)?;
        let log = project.folder().child(&self.log_name())?;
        log.write("")?;
        let process = ScriptProcess::start(
            &stage,
            &self.file,
            &self.arguments,
            worker.cores(),
            script_time_limit(worker),
        )?;
        let mut observation = Observation::of(process, &mut log.append()?, worker)?;
        let output = output_tail(&observation.output);

        let should_simulate =
            self.file == SCRIPT_FILE && !options.is_dry && !options.may_change_design;
        if !observation.requested_engine && !should_simulate && !options.is_post_only {
            if options.is_dry
                && let Some(design) = observation.design
            {
                views::write_preview(project, &options.tag, &design.into())?;
            }
            return Ok(ScriptOutput {
                verdict: Verdict::of(&observation.checks),
                checks: observation.checks,
                output,
                own_files: first_files(stage.move_outputs_to_project()?),
                results: Map::new(),
            });
        }

        worker.progress(JUDGING_PROGRESS, "checking the results");
        let raw_folder = project.raw_data_of(&options.tag)?;
        let solution = observation.solution(&stage, &raw_folder, &options);
        let run = project.create_run(&options.tag)?;
        evidence::REVISION.write(&run, &METHOD_REVISION)?;
        sources.store_in(&run, &stage, &log)?;
        let files = first_files(stage.move_outputs_to_project()?);
        let design = observation.design.as_ref();
        let no_parameters = IndexMap::new();
        let outcome = Outcome {
            project: project.name(),
            tag: &options.tag,
            parameters: design.map_or(&no_parameters, |design| &design.parameters),
            scene: design.map(|design| &design.scene),
            mesh: design.map(|design| &design.mesh),
            script: Some(sources.origin),
            checks: observation.checks,
            solution: solution.as_ref(),
            engine_version: solution
                .as_ref()
                .map_or("", |solution| &solution.engine_version),
            started,
        };
        let results = ResultFolder::of(project, &options.tag)?;
        views::publish(&results, &run, &outcome.seal(&run)?)?;
        let mut reply = serde_json::to_value(results.results()?)?;
        reply["output"] = output.into();
        reply["own_files"] = files.into();
        Ok(serde_json::from_value(reply)?)
    }
}

/// The job's time limit less the reserve for judging, but at least half of that limit.
fn script_time_limit(worker: &Worker) -> Duration {
    let job_limit = worker.time_limit();
    job_limit.saturating_sub(JUDGING_TIME).max(job_limit / 2)
}

/// A project's Python files as they were before the script ran, since it can change its copies.
struct SourceSnapshot {
    origin: ScriptOrigin,
    /// The content of each file, by its path in the project.
    files: Vec<(String, Vec<u8>)>,
}

impl SourceSnapshot {
    fn read(script: &ScriptRun, stage: &StagedProject) -> Result<Self> {
        let origin = ScriptOrigin {
            file: script.file.clone(),
            sha256: digest(&stage.project.join(&script.file)?)?,
            arguments: script.arguments.clone(),
        };
        let mut files = Vec::new();
        for (name, file) in input_files(&stage.project)? {
            if is_python(&name) {
                files.push((name, file.path.read(file.bytes)?));
            }
        }
        Ok(Self { origin, files })
    }

    /// Stores the sources in a run, with the script's output and the result files that it wrote.
    fn store_in(&self, run: &Run, stage: &StagedProject, log: &JailedPath) -> Result<()> {
        let folder = run.folder().child("script")?;
        for (name, content) in &self.files {
            folder.join(name)?.write(content)?;
        }
        log.copy_to(&folder.child("output.log")?)?;
        for (name, file) in stage.project.child("results")?.list_files()? {
            file.path.copy_to(&folder.child("results")?.join(&name)?)?;
        }
        Ok(())
    }
}

fn output_tail(output: &str) -> String {
    let skipped = output
        .chars()
        .count()
        .saturating_sub(OUTPUT_TAIL_CHARACTERS);
    output.chars().skip(skipped).collect()
}

fn first_files(mut files: Vec<String>) -> Vec<String> {
    files.truncate(MAX_LISTED_FILES);
    files
}
