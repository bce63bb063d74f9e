//! Solves a problem through a server's tools, and keeps what the run's record says.
//!
//! Each problem has a workspace of its own under the target folder. Its name holds a digest of the
//! problem and of the server's binary, so a kept result is never taken for another of either.

mod record;
mod steps;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use simgate_testkit::{Launch, Loopback, Response, target_folder};

pub(super) use self::record::{Measurement, Reading};
use super::cases::{Group, Problem};
use crate::servers::Servers;

const KEPT_FILE: &str = "measurement.json";
const ENDPOINT_VARIABLES: [&str; 6] = [
    "MATMCP_OPTIMADE_URL",
    "MP_API_ENDPOINT",
    "TIDY3D_WEB__API_ENDPOINT",
    "TIDY3D_WEB__WEBSITE_ENDPOINT",
    "AWS_ENDPOINT_URL_S3",
    "AWS_ENDPOINT_URL",
];

pub(super) struct Measurer<'a> {
    servers: &'a Servers,
    /// No problem needs a remote service, so each endpoint is this fake, which serves nothing.
    no_service: Loopback,
}

impl<'a> Measurer<'a> {
    pub(super) fn new(servers: &'a Servers) -> Result<Self> {
        Ok(Self {
            servers,
            no_service: Loopback::start(|_| Response::new(404, ""))?,
        })
    }

    /// The quantities with error bars that a user gets under default settings.
    ///
    /// A refusal or a breakdown releases no quantity. It is not kept, so the next call tries again.
    pub(super) fn measure(&self, problem: &Problem) -> Result<Measurement> {
        let workspace = self.workspace(problem)?;
        let server = self.server(problem, &workspace);
        let measurement = kept(&workspace, || match problem.group {
            Group::Antennas => steps::antenna_with_error_bars(&server, &workspace, problem),
            Group::Crystals => steps::crystal(&server, &workspace, problem),
            Group::Modes => {
                let results = self.solve_mode_series(problem)?;
                steps::mode_series(&server, &workspace, &results)
            }
        });
        Ok(measurement.unwrap_or_else(|error| Measurement::of_error(&error)))
    }

    /// A Python interpreter that reaches no remote service and has no key.
    pub(super) fn python(&self, interpreter: &Path) -> Launch {
        self.offline(Launch::new(interpreter))
            .env("TIDY3D_BASE_DIR", kept_folder())
            .env("PYTHONDONTWRITEBYTECODE", "1")
            .env("PYTHONUTF8", "1")
            // The matrices are small, so further threads would only wait for one another.
            .env("OMP_NUM_THREADS", "1")
    }

    /// The folder of a series' result files. No server makes them, so they outlast its rebuilds.
    fn solve_mode_series(&self, problem: &Problem) -> Result<PathBuf> {
        let folder = folder_for("mode-solves", problem, &[])?;
        if !folder.exists() {
            fs::create_dir_all(kept_folder().join("mode-solves"))?;
            let partial = tempfile::tempdir_in(kept_folder())?;
            let mut command = self.python(&simgate_testkit::oracle("python")?).command();
            let script = super::cases::folder().join(&problem.file);
            simgate_testkit::output_of(command.arg(script).arg(&problem.name).arg(partial.path()))?;
            fs::rename(partial.keep(), &folder)?;
        }
        Ok(folder)
    }

    fn workspace(&self, problem: &Problem) -> Result<PathBuf> {
        let program = self.servers.program(problem.group.server());
        let binary =
            fs::read(&program).with_context(|| format!("cannot read `{}`", program.display()))?;
        let workspace = folder_for(problem.group.name(), problem, &binary)?;
        fs::create_dir_all(&workspace)?;
        Ok(workspace)
    }

    fn server(&self, problem: &Problem, workspace: &Path) -> Launch {
        self.offline(self.servers.launch_in(problem.group.server(), workspace))
            .env("TIDY3D_BASE_DIR", workspace)
    }

    fn offline(&self, launch: Launch) -> Launch {
        let url = self.no_service.url();
        ENDPOINT_VARIABLES
            .iter()
            .fold(launch, |launch, name| launch.env(name, &url))
            .env("AWS_EC2_METADATA_DISABLED", "true")
    }
}

/// The folder that holds every workspace.
pub(super) fn kept_folder() -> PathBuf {
    target_folder().join("reproduce").join("error-bars")
}

fn folder_for(kind: &str, problem: &Problem, binary: &[u8]) -> Result<PathBuf> {
    let digest = Sha256::new()
        .chain_update(serde_json::to_vec(problem)?)
        .chain_update(binary)
        .finalize();
    let short: String = digest
        .iter()
        .take(6)
        .map(|it| format!("{it:02x}"))
        .collect();
    Ok(kept_folder()
        .join(kind)
        .join(format!("{}-{short}", problem.name)))
}

/// The measurement that `workspace` holds, or else that of `solve`, which it holds from then on.
fn kept(workspace: &Path, solve: impl FnOnce() -> Result<Measurement>) -> Result<Measurement> {
    let file = workspace.join(KEPT_FILE);
    // A file that an interruption cut short counts as missing.
    if let Ok(Ok(measurement)) = fs::read(&file).map(|bytes| serde_json::from_slice(&bytes)) {
        return Ok(measurement);
    }
    let started = Instant::now();
    let mut measurement = solve()?;
    measurement.seconds = started.elapsed().as_secs_f64();
    fs::write(file, serde_json::to_vec_pretty(&measurement)?)?;
    Ok(measurement)
}

#[cfg(test)]
mod tests {
    use anyhow::bail;

    use super::*;
    use crate::reproduce::cases::Case;

    #[test]
    fn another_input_argument_or_binary_gets_another_workspace() {
        let problem = Case::all().unwrap()[0].problem().unwrap();
        let folder = |problem: &Problem, binary: &[u8]| folder_for("", problem, binary).unwrap();
        let (mut edited, mut relaxed) = (problem.clone(), problem.clone());
        edited.text.push(' ');
        relaxed.arguments = r#"{"relax_cell": true}"#.to_owned();
        let first = folder(&problem, b"server");
        assert_eq!(first, folder(&problem, b"server"));
        assert_ne!(first, folder(&problem, b"rebuilt"));
        assert_ne!(first, folder(&edited, b"server"));
        assert_ne!(first, folder(&relaxed, b"server"));
    }

    #[test]
    fn a_finished_measurement_is_kept_and_an_error_is_not() {
        let workspace = tempfile::tempdir().unwrap();
        assert!(kept(workspace.path(), || bail!("no engine")).is_err());
        let finished = || Ok(Measurement::of_error(&anyhow::anyhow!("a judgement")));
        kept(workspace.path(), finished).unwrap();
        let again = kept(workspace.path(), || bail!("solved twice")).unwrap();
        assert_eq!(again.cause(), "a judgement");
    }
}
