//! A second opinion from the official Python client, where the operator has one.

use std::ffi::OsString;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use simgate_jail::JailedPath;
use simgate_verifier::Finding;

use super::{EXAMPLE, Problem, Simulation};
use simgate_verifier::Verdict;

const SCRIPT: &str = include_str!("official.py");
/// Under the 45 s within which a call should be answered.
const TIME_LIMIT: Duration = Duration::from_secs(40);
const POLL: Duration = Duration::from_millis(20);

/// A Python interpreter that has the `tidy3d` package.
pub struct OfficialClient {
    python: OsString,
}

#[derive(Deserialize)]
struct Opinion {
    version: String,
    error: Option<String>,
    num_cells: Option<u64>,
}

impl OfficialClient {
    /// The operator's setting that names the interpreter.
    pub const VARIABLE: &str = "TIDY3D_MCP_PYTHON";

    pub fn from_env() -> Option<Self> {
        let python = std::env::var_os(Self::VARIABLE).filter(|python| !python.is_empty())?;
        Some(Self { python })
    }

    /// Whether the client runs and accepts the built-in example.
    pub fn doctor(&self) -> Finding {
        const CHECK: &str = "official_client";
        let fix = format!(
            "set `{}` to a Python that has tidy3d, or unset it",
            Self::VARIABLE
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

    /// The script is fixed and the simulation is data. It gets no key, and settings of its own.
    fn ask(&self, simulation: &Simulation) -> Result<Opinion> {
        let temporary = tempfile::tempdir()?;
        let folder = JailedPath::root(temporary.path())?;
        folder.child("simulation.hdf5")?.write(simulation.hdf5()?)?;
        let log = folder.child("errors.txt")?;
        let python = match std::path::Path::new(&self.python) {
            path if path.components().count() > 1 => std::path::absolute(path)?,
            name => name.to_owned(),
        };
        let mut child = simgate_jobs::command(&python)
            .args(["-c", SCRIPT])
            .current_dir(temporary.path())
            .env("TIDY3D_BASE_DIR", temporary.path())
            .envs(std::env::vars_os().filter(|(name, _)| is_endpoint(name)))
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
            std::thread::sleep(POLL);
        }
        let verdict = folder.child("verdict.json")?;
        let log = log.read_text(1 << 20).unwrap_or_default();
        ensure!(
            verdict.is_file(),
            "it ended with: {:.300}",
            log.lines().last().unwrap_or("no message")
        );
        verdict.read_json(16 << 20)
    }
}

/// Validation makes no request, but the client still keeps to the operator's endpoints.
fn is_endpoint(name: &OsString) -> bool {
    let names = [
        "TIDY3D_WEB__API_ENDPOINT",
        "TIDY3D_WEB__WEBSITE_ENDPOINT",
        "AWS_ENDPOINT_URL_S3",
        "AWS_EC2_METADATA_DISABLED",
    ];
    names.iter().any(|endpoint| name == endpoint)
}

impl Simulation {
    /// Adds the official client's verdict to that of a valid simulation. Either may refuse it.
    pub fn add_second_opinion(&mut self, client: &OfficialClient) {
        if !self.validation.valid {
            return;
        }
        let opinion = client.ask(self);
        let validation = &mut self.validation;
        let opinion = match opinion {
            Ok(opinion) => opinion,
            Err(error) => {
                let variable = OfficialClient::VARIABLE;
                let note =
                    format!("$: the verdict of the official client in `{variable}`: {error:#}");
                return validation.not_checked.push(note);
            }
        };
        let verdict = match (opinion.error, opinion.num_cells) {
            (None, Some(cells)) => format!("valid, with {cells} cells"),
            (error, _) => {
                validation.valid = false;
                validation.verdict = Verdict::Fail;
                validation.errors.push(Problem {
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
