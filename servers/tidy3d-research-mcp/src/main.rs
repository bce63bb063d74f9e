//! An MCP server that validates Tidy3D simulations and judges their results.

mod tools;

use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Value, json};
use simgate_harness::{Background, Call, Disposable, NoCommands, Server, Session, Tool};
use simgate_jail::JailedPath;
use simgate_tidy3d::artifacts::ModeReply;
use simgate_tidy3d::cloud::{Cloud, Download, Upload};
use simgate_tidy3d::folders::Folders;
use simgate_tidy3d::studies::{PlannedStudy, Studies, StudyEstimate, StudyProgress};
use simgate_tidy3d::{artifacts, pictures, simulation};
use simgate_variables::{Variable, tidy3d};
use simgate_verifier::{Finding, Judgement, Run, sha256, sha256_of_file};

const INSTRUCTIONS: &str = "Designs photonic devices, and prepares, runs and judges Tidy3D (FDTD) \
    simulations from declarative data. Units are um, s, Hz and rad. `get_material`, `solve_modes` and \
    `build_device` work on this machine, for free. Call `validate_simulation` before any run, and mend \
    its errors and review flags, since a run costs money. Then `upload_simulation`, \
    `estimate_task_cost`, tell the user the cost, `start_simulation`, `get_simulation_status` and \
    `download_simulation_result`; for a sweep or an S-matrix, begin with `plan_study`. Set `confirm` \
    only after the user has agreed. For a result file already in the workspace use \
    `normalize_local_result`. Quote numbers from `read_normalized_artifact`, always with the verdict and \
    any check that did not pass; `show` draws a simulation or a result. One FDTD run is simulation \
    evidence, not a converged value: `plan_convergence_study` and `compare_results` establish that, and \
    `verify_claims` checks your statements.";

fn main() -> ExitCode {
    simgate_harness::run::<Tidy3d>()
}

struct Tidy3d {
    folders: Folders,
    cloud: Cloud,
    uploads: Background<Upload>,
    downloads: Background<Download>,
    mode_solves: Background<ModeReply>,
    study_plans: Background<PlannedStudy>,
    study_estimates: Background<StudyEstimate>,
    study_collections: Background<StudyProgress>,
}

impl Tidy3d {
    fn cloud_for(&self, call: &Call<'_>) -> Cloud {
        self.cloud.for_caller(call.can_ask_user())
    }

    fn studies_for(&self, call: &Call<'_>) -> Studies {
        Studies {
            private: self.folders.private.clone(),
            cloud: self.cloud_for(call),
        }
    }
}

impl Server for Tidy3d {
    const NAME: &'static str = "tidy3d-research-mcp";
    const VERSION: &'static str = env!("CARGO_PKG_VERSION");
    const ABOUT: &'static str = env!("CARGO_PKG_DESCRIPTION");
    const CONFIG_KEY: &'static str = "tidy3d-research";
    const VARIABLES: &'static [Variable] = tidy3d::ALL;

    type Command = NoCommands;

    fn open(_mode: &'static str) -> Result<Self> {
        let folders = Folders::from_env()?;
        let cloud = Cloud::from_env(&folders.private)?;
        Ok(Self {
            folders,
            cloud,
            uploads: Background::default(),
            downloads: Background::default(),
            mode_solves: Background::default(),
            study_plans: Background::default(),
            study_estimates: Background::default(),
            study_collections: Background::default(),
        })
    }

    fn tools() -> Vec<Tool<Self>> {
        tools::all()
    }

    fn instructions(&self) -> String {
        format!(
            "{INSTRUCTIONS} The workspace is `{}`.",
            self.folders.workspace
        )
    }

    fn log_folder(&self) -> Result<JailedPath> {
        self.folders.private.child("_logs")
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        let switch = if Cloud::allows_submission() { "1" } else { "0" };
        vec![
            (
                tidy3d::WORKSPACE_DIR.name,
                self.folders.workspace.to_string(),
            ),
            (tidy3d::ARTIFACT_DIR.name, self.folders.private.to_string()),
            (tidy3d::ALLOW_CLOUD_SUBMISSION.name, switch.to_owned()),
        ]
    }

    fn disposable(&self) -> Result<Vec<Disposable>> {
        Ok(vec![
            Disposable {
                description: "copies of the pictures that `show` drew",
                paths: pictures::stored(&self.folders)?,
            },
            Disposable {
                description: "downloads that broke off over a day ago",
                paths: artifacts::abandoned(&self.folders.private)?,
            },
        ])
    }

    fn doctor(&self) -> Vec<Finding> {
        let mut findings = self.folders.doctor();
        findings.extend(simulation::OfficialClient::from_env().map(|client| client.doctor()));
        findings.extend(self.cloud.doctor());
        findings
    }

    fn recheck(run: &Run) -> Result<Judgement> {
        artifacts::recheck(run)
    }

    fn demo(session: &Session<Self>) -> Result<Value> {
        let validation = session.call(
            "validate_simulation",
            json!({ "simulation_json": simulation::EXAMPLE }),
        )?;
        let modes = session.call("solve_modes", json!({ "simulation_json": simulation::EXAMPLE, "monitor": "out", "wavelength_um": 1.55, "num_modes": 1 }))?;
        let field = session.call("show", json!({ "artifact_id": modes["artifact_id"] }))?;
        let relative_path = "demo/strip_modes.hdf5.gz";
        let file = session.server().folders.workspace.join(relative_path)?;
        if file.is_file() && sha256_of_file(&file)? != sha256(artifacts::EXAMPLE) {
            file.keep_aside()?;
        }
        file.write(artifacts::EXAMPLE)?;
        let result = session.call(
            "normalize_local_result",
            json!({ "relative_path": relative_path }),
        )?;
        let id = &result["artifact_id"];
        let page = session.call(
            "read_normalized_artifact",
            json!({ "artifact_id": id, "quantity": "n_eff" }),
        )?;
        let picture = session.call(
            "show",
            json!({ "artifact_id": id, "quantity": "E_squared" }),
        )?;
        Ok(json!({
            "validation": validation,
            "modes": modes,
            "mode_picture": field["file"],
            "result": result,
            "n_eff_csv": page["observables_csv"],
            "picture": picture["file"],
        }))
    }

    fn command(command: NoCommands) -> Result<()> {
        match command {}
    }

    fn secrets(&self) -> Vec<String> {
        self.cloud.secrets()
    }
}
