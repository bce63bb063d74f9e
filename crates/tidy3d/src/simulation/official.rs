//! A second validation by the official Python client, if the operator has configured one.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use simgate_jail::JailedPath;
use simgate_text::last_lines;
use simgate_variables::{Variable, tidy3d as variables};
use simgate_verifier::Finding;

use super::{EXAMPLE, Problem, Simulation};
use crate::notes::ReviewCheck;

const SCRIPT: &str = include_str!("official.py");
/// This limit leaves time to answer a tool call within 45 s.
const TIME_LIMIT: Duration = Duration::from_secs(40);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const MAX_WARNINGS: usize = 6;
const MAX_LOG_BYTES: u64 = 1 << 20;
const MAX_VERDICT_BYTES: u64 = 16 << 20;
/// Validation makes no request, but the operator's endpoints are passed to the client all the same.
const ENDPOINT_VARIABLES: [Variable; 4] = [
    variables::API_ENDPOINT,
    variables::WEBSITE_ENDPOINT,
    variables::AWS_ENDPOINT_URL_S3,
    variables::AWS_EC2_METADATA_DISABLED,
];

/// A Python interpreter that has the `tidy3d` package.
pub struct OfficialClient {
    python: PathBuf,
}

/// The contents of `verdict.json`, which `official.py` writes.
#[derive(Deserialize)]
struct Opinion {
    version: String,
    error: Option<String>,
    num_cells: Option<u64>,
    #[serde(default)]
    warnings: Vec<String>,
}

impl OfficialClient {
    /// Returns `None` unless the operator has named an interpreter.
    pub fn from_env() -> Option<Self> {
        let python = variables::PYTHON.path()?;
        Some(Self { python })
    }

    /// Checks that the client runs and accepts the built-in example.
    pub fn doctor(&self) -> Finding {
        const CHECK: &str = "official_client";
        let fix = format!(
            "set `{}` to a Python that has tidy3d, or unset it",
            variables::PYTHON
        );
        match self.ask(&Simulation::from_json(EXAMPLE)) {
            Ok(Opinion {
                version,
                error: None,
                ..
            }) => Finding::pass(CHECK, format!("tidy3d {version} gives a second opinion")),
            Ok(Opinion {
                error: Some(error), ..
            }) => Finding::fail(CHECK, error).with_fix(fix),
            Err(error) => Finding::fail(CHECK, format!("{error:#}")).with_fix(fix),
        }
    }

    /// Runs the client on a simulation. The script is fixed and the simulation is passed as data.
    /// The client gets no API key, and an empty configuration folder.
    fn ask(&self, simulation: &Simulation) -> Result<Opinion> {
        let temporary = tempfile::tempdir()?;
        let folder = JailedPath::root(temporary.path())?;
        folder.child("simulation.hdf5")?.write(simulation.hdf5()?)?;
        let log = folder.child("errors.txt")?;
        let python = match self.python.as_path() {
            path if path.components().count() > 1 => std::path::absolute(path)?,
            name => name.to_owned(),
        };
        let mut child = simgate_jobs::command(&python)
            .args(["-c", SCRIPT])
            .current_dir(temporary.path())
            .env(variables::BASE_DIR.name, temporary.path())
            .envs(
                ENDPOINT_VARIABLES
                    .iter()
                    .filter_map(|variable| Some((variable.name, variable.text()?))),
            )
            .stdout(Stdio::null())
            .stderr(log.append()?)
            .spawn()
            .with_context(|| format!("cannot start `{}`", python.display()))?;
        let started = Instant::now();
        while child.try_wait()?.is_none() {
            if started.elapsed() > TIME_LIMIT {
                child.kill()?;
                child.wait()?;
                bail!("it took more than {} s", TIME_LIMIT.as_secs());
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        let verdict = folder.child("verdict.json")?;
        let log = log.read_text(MAX_LOG_BYTES).unwrap_or_default();
        ensure!(
            verdict.is_file(),
            "it gave no verdict; {}",
            last_lines(&log)
        );
        verdict.read_json(MAX_VERDICT_BYTES)
    }
}

impl Simulation {
    /// Has the official client check a valid simulation too, if the operator has configured one.
    /// A refusal by the client makes the simulation invalid.
    #[must_use]
    pub fn with_second_opinion(mut self) -> Self {
        if let Some(client) = OfficialClient::from_env() {
            self.add_second_opinion(&client);
        }
        self
    }

    fn add_second_opinion(&mut self, client: &OfficialClient) {
        if !self.validation.valid {
            return;
        }
        let opinion = client.ask(self);
        let validation = &mut self.validation;
        let opinion = match opinion {
            Ok(opinion) => opinion,
            Err(error) => {
                let variable = variables::PYTHON;
                let note =
                    format!("$: the verdict of the official client in `{variable}`: {error:#}");
                return validation.not_checked.push(note);
            }
        };
        // The client's count of the warnings that it left out says nothing by itself.
        let warnings = opinion
            .warnings
            .iter()
            .filter(|it| !it.starts_with("Suppressed "));
        for warning in warnings.take(MAX_WARNINGS) {
            let flag = Finding::warn(
                ReviewCheck::OfficialClientWarning,
                format!("{warning:.600}"),
            );
            validation.add_flag(flag.with_fix(
                "follow the official client's advice, or tell the user why it does not apply",
            ));
        }
        let verdict = match (opinion.error, opinion.num_cells) {
            (None, Some(cells)) => format!("valid, with {cells} cells"),
            (error, _) => {
                validation.add_error(Problem {
                    path: "$".to_owned(),
                    message: format!(
                        "the official client refuses it: {:.1500}",
                        error.unwrap_or_default()
                    ),
                });
                "invalid".to_owned()
            }
        };
        validation
            .validated_by
            .push(format!("tidy3d {}: {verdict}", opinion.version));
    }
}
