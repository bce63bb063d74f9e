//! A script as a job: reviewed before the engine starts, and judged by the engine's raw data.

use std::fs::File;
use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use simgate_jail::JailedPath;
use simgate_jobs::Worker;
use simgate_verifier::{Finding, Run, Verdict};

use super::arguments::Options;
use super::built::{Built, digest_of};
use super::file::digest;
use super::interpreter::Interpreter;
use super::launch::{Event, Launch, Report};
use super::stage::{Stage, own_files};
use crate::results::Outcome;
use crate::review::first_failure;
use crate::runs::{is_raw_data_of, mark_raw_data};
use crate::solve::{self, Solution};
use crate::workspace::{Project, SCRIPT_FILE};

const MAX_LOG_BYTES: usize = 8 << 20;
const SHOWN_OUTPUT_CHARACTERS: usize = 1500;
const MAX_LISTED_FILES: usize = 40;
/// Left of the job's time limit for judging and recording, so that the script meets its own first.
const RESERVE: Duration = Duration::from_secs(30);

/// A Python file of a project, and its arguments.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScriptRun {
    file: String,
    arguments: Vec<String>,
    /// Whether it runs as the project's simulation, and so logs as one.
    is_simulation: bool,
}

/// The script of a run, as it was then.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct ScriptOrigin {
    file: String,
    arguments: Vec<String>,
    sha256: String,
}

impl ScriptOrigin {
    pub(crate) fn is_unchanged_in(&self, project: &Project) -> bool {
        let present = project
            .folder()
            .join(&self.file)
            .and_then(|file| digest(&file));
        present.is_ok_and(|it| it == self.sha256)
    }
}

/// What became of a script.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ScriptOutput {
    verdict: Verdict,
    checks: Vec<Finding>,
    /// The end of what it printed. Figures in it are the script's own and unchecked.
    output: String,
    /// Files of its own that it wrote in the project.
    own_files: Vec<String>,
    /// If it has simulated, the other fields of the run's results.
    #[serde(flatten)]
    #[schemars(skip)]
    results: Map<String, Value>,
}

/// What was seen of a script from its start to its end.
#[derive(Default)]
struct Watched {
    /// The last simulation that it set up.
    built: Option<Built>,
    checks: Vec<Finding>,
    /// Whether it came as far as asking for the engine.
    has_asked: bool,
    /// What it has printed since then.
    output: String,
    report: Report,
}

impl ScriptRun {
    /// The project's `simulate.py`, with no arguments.
    pub fn plain() -> Self {
        Self {
            file: SCRIPT_FILE.to_owned(),
            arguments: Vec::new(),
            is_simulation: true,
        }
    }

    /// With `keep_design`, only arguments that cannot change the design are accepted.
    pub fn new(
        project: &Project,
        file_name: &str,
        arguments: Vec<String>,
        keep_design: bool,
    ) -> Result<Self> {
        ensure!(
            !(Options::read(&arguments)?.may_change_design && keep_design),
            "in tutor mode a script runs with the student's own values, so `--set` and unknown arguments are \
             refused; the only ones are `--dry`, `--post-only`, `--no-ff`, `--tag T` and `--ff-freq GHZ`. To try \
             another value, the student edits the script"
        );
        let file = project.python_file(file_name)?.relative();
        Ok(Self {
            file: file[project.name().len() + 1..].to_owned(),
            arguments,
            is_simulation: false,
        })
    }

    /// The file in the project's folder that gets what the script prints.
    pub(crate) fn log_name(&self) -> String {
        if self.is_simulation {
            return "simulation.log".to_owned();
        }
        let name = self.file.rsplit('/').next().unwrap_or_default();
        format!(
            "{}.log",
            name.rsplit_once('.').map_or(name, |(stem, _)| stem)
        )
    }

    pub(crate) fn check(&self, project: &Project) -> Result<()> {
        project.python_file(&self.file).map(drop)
    }

    pub(crate) fn ensure_installed() -> Result<()> {
        Interpreter::find().map(drop)
    }

    pub(crate) fn run(&self, project: &Project, worker: &Worker) -> Result<ScriptOutput> {
        let (started, options) = (Instant::now(), Options::read(&self.arguments)?);
        let mut stage = Stage::new(project)?;
        if options.is_post_only {
            stage.add(&options.raw_folder())?;
        }
        let script = stage.project.join(&self.file)?;
        let origin = ScriptOrigin {
            file: self.file.clone(),
            sha256: digest(&script)?,
            arguments: self.arguments.clone(),
        };
        let mut sources = own_files(&stage.project)?;
        sources.retain(|(name, _)| super::file::is_python(name));
        let sources: Vec<_> = sources
            .into_iter()
            .map(|(name, file)| Ok((name, file.path.read(file.bytes)?)))
            .collect::<Result<_>>()?;

        let log = project.folder().child(&self.log_name())?;
        log.write("")?;
        let time_limit = worker
            .time_limit()
            .saturating_sub(RESERVE)
            .max(worker.time_limit() / 2);
        let launch = Launch::start(
            &stage,
            &self.file,
            &self.arguments,
            worker.cores(),
            time_limit,
        )?;
        let mut watched = Watched::of(launch, &mut log.append()?, worker)?;
        let skipped = watched
            .output
            .chars()
            .count()
            .saturating_sub(SHOWN_OUTPUT_CHARACTERS);
        let output: String = watched.output.chars().skip(skipped).collect();

        let should_simulate =
            self.file == SCRIPT_FILE && !options.is_dry && !options.may_change_design;
        if !watched.has_asked && !should_simulate && !options.is_post_only {
            if let Some(built) = watched.built.as_ref().filter(|_| options.is_dry) {
                project.write_preview(
                    &options.tag,
                    &built.scene,
                    &built.mesh,
                    &built.parameters,
                )?;
            }
            let (verdict, own_files) = (Verdict::of(&watched.checks), listed(stage.bring_back()?));
            return Ok(ScriptOutput {
                checks: watched.checks,
                verdict,
                output,
                own_files,
                results: Map::new(),
            });
        }

        worker.progress(0.95, "checking the results");
        let raw = project.folder().join(&options.raw_folder())?;
        let solution = watched
            .solution(&stage, &raw, &options)
            .unwrap_or_else(|error| {
                watched
                    .checks
                    .push(Finding::fail("raw_data", format!("{error:#}")));
                None
            });
        let run = Run::create(
            &project.runs()?,
            if options.tag.is_empty() {
                project.name()
            } else {
                &options.tag
            },
        )?;
        let evidence = run.folder().child("script")?;
        sources
            .iter()
            .try_for_each(|(name, source)| evidence.join(name)?.write(source))?;
        log.copy_to(&evidence.child("output.log")?)?;
        for (name, file) in stage.project.child("results")?.list_files()? {
            file.path
                .copy_to(&evidence.child("results")?.join(&name)?)?;
        }
        let files = listed(stage.bring_back()?);
        let (built, no_parameters) = (watched.built.as_ref(), IndexMap::new());
        let outcome = Outcome {
            project: project.name(),
            tag: &options.tag,
            parameters: built.map_or(&no_parameters, |it| &it.parameters),
            scene: built.map(|it| &it.scene),
            mesh: built.map(|it| &it.mesh),
            script: Some(origin),
            checks: watched.checks,
            solution: solution.as_ref(),
            engine_version: solution.as_ref().map_or("", |it| &it.engine_version),
            started,
        };
        let shown = project.shown(&options.tag)?;
        shown.mirror(&run, &outcome.seal(&run)?)?;
        let mut answer = serde_json::to_value(shown.results()?)?;
        (answer["output"], answer["own_files"]) = (Value::String(output), files.into());
        Ok(serde_json::from_value(answer)?)
    }
}

impl Watched {
    /// Follows a script to its end, or to the first simulation that fails its review.
    fn of(mut launch: Launch, log: &mut File, worker: &Worker) -> Result<Self> {
        let (mut watched, mut logged) = (Self::default(), 0);
        worker.progress(0.0, "building the geometry");
        loop {
            match launch.next_event()? {
                Event::Printed(line) => {
                    if let Some((_, step)) = line.split_once("] Timestep:") {
                        let step = step.split_whitespace().next().unwrap_or_default();
                        let goal_db = watched
                            .built
                            .as_ref()
                            .map_or(-40.0, |it| it.scene.fdtd.end_criteria_db);
                        worker.progress(
                            0.9 * (decay_db(&line) / -goal_db).min(1.0),
                            &format!("time step {step:.12}"),
                        );
                    }
                    logged += line.len();
                    if logged <= MAX_LOG_BYTES {
                        log.write_all(line.as_bytes())?;
                    }
                    // The start holds the engine's warnings, and the end its last words.
                    if watched.output.len() > MAX_LOG_BYTES {
                        watched
                            .output
                            .truncate(watched.output.floor_char_boundary(MAX_LOG_BYTES / 2));
                    }
                    watched.output += &line;
                }
                Event::Ready => {
                    watched.has_asked = true;
                    watched.review(&launch);
                    if first_failure(&watched.checks).is_some() {
                        return Ok(watched);
                    }
                    watched.output.clear();
                    launch.proceed();
                }
                Event::Ended => break,
            }
        }
        watched.report = launch.report()?;
        if !watched.has_asked && watched.report.error.is_none() && watched.report.has_setup() {
            watched.review(&launch);
        }
        watched.checks.push(match &watched.report.error {
            Some(error) => super::failure(error),
            None => Finding::pass("script", "the script ran to its end"),
        });
        Ok(watched)
    }

    fn review(&mut self, launch: &Launch) {
        (self.checks, self.built) = match launch.built() {
            Ok(built) => (built.review().checks, Some(built)),
            Err(error) => (vec![super::failure(format_args!("{error:#}"))], None),
        };
    }

    /// Moves the engine's data to `raw` and judges it. `None` if the checks already say why not.
    fn solution(
        &mut self,
        stage: &Stage,
        raw: &JailedPath,
        options: &Options,
    ) -> Result<Option<Solution>> {
        let has_failed = first_failure(&self.checks).is_some();
        let has_data = self.report.runs > 0 || options.is_post_only;
        let Some(built) = self.built.as_mut().filter(|_| has_data) else {
            ensure!(
                has_failed,
                "the script ends without running the engine: it never reaches `FDTD.Run`"
            );
            return Ok(None);
        };
        ensure!(
            built.scene.ports.iter().any(|port| port.excite),
            "only lumped ports can be checked; the script's own results are in the run's folder, under `script/results`"
        );
        let (digest, log) = (
            digest_of(&built.scene, &built.mesh)?,
            raw.child(solve::LOG_FILE)?,
        );
        if self.report.runs == 0 {
            ensure!(
                is_raw_data_of(raw, &digest) && built.omitted.is_empty(),
                "`{raw}` is not known to hold a simulation of the script as it is now; run it without `--post-only`"
            );
        } else if self.report.is_running {
            return Ok(None);
        } else {
            let data = self
                .report
                .data_folder
                .as_ref()
                .and_then(|path| stage.locate(path));
            let data = data.context(
                "the engine ran outside the project; give `FDTD.Run` a folder within it",
            )?;
            raw.remove()?;
            for file in data.list()?.into_iter().map(|entry| entry.path) {
                if ["port_", "nf2ff_"]
                    .iter()
                    .any(|start| file.name().starts_with(start))
                    && !super::file::is_python(file.name())
                {
                    file.rename_to(&raw.child(file.name())?)?;
                }
            }
            log.write(&self.output)?;
            mark_raw_data(raw, &digest)?;
        }
        if self.report.runs > 1 {
            let detail = format!(
                "the script ran {} simulations, and these results are the last one's",
                self.report.runs
            );
            self.checks.push(Finding::warn("script", detail));
        }
        let frequencies = &mut built.scene.far_field.freqs_ghz;
        for f_ghz in self
            .report
            .far_field_hz
            .iter()
            .take(crate::model::MAX_FAR_FIELD_FREQUENCIES)
            .map(|hz| hz.round() / 1e9)
        {
            frequencies.extend((!frequencies.contains(&f_ghz)).then_some(f_ghz));
        }
        solve::analyse(
            &built.scene,
            &built.mesh,
            raw,
            &log.read_text(2 * MAX_LOG_BYTES as u64)?,
        )
        .map(Some)
    }
}

/// From a progress line that ends as `(-41.09dB)` or `(- 0.00dB)`.
fn decay_db(line: &str) -> f64 {
    let figure = line
        .rsplit_once("(-")
        .and_then(|(_, rest)| rest.split_once("dB"));
    figure
        .and_then(|(number, _)| number.trim().parse().ok())
        .unwrap_or(0.0)
}

fn listed(mut files: Vec<String>) -> Vec<String> {
    files.truncate(MAX_LISTED_FILES);
    files
}
