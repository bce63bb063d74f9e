//! A workspace with a running server, for the tests of one model.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::{Value, json};
use simgate_testkit::{Client, FolderSnapshot, Launch, unpack};
use tempfile::TempDir;

/// A `max_wait_s` that is longer than any job takes on a loaded machine.
pub(crate) const MAX_WAIT_S: u32 = 1500;

/// A workspace of its own, with a server on it and the project `p` active.
pub(crate) struct Workspace {
    pub(crate) client: Client,
    pub(crate) launch: Launch,
    pub(crate) folder: TempDir,
}

impl Workspace {
    pub(crate) fn new() -> Self {
        let folder = tempfile::Builder::new()
            .prefix("taller de señales ")
            .tempdir()
            .unwrap();
        let launch =
            Launch::new(env!("CARGO_BIN_EXE_mcp-openems")).env("OPENEMS_WORKSPACE", folder.path());
        let mut workspace = Self {
            client: launch.start().unwrap(),
            launch,
            folder,
        };
        workspace.call("oems_new_project", json!({ "name": "p" }));
        workspace
    }

    /// The tuned FR-4 patch of Flores Córdova 2026, table 2.
    pub(crate) fn with_tuned_patch() -> Self {
        let mut workspace = Self::new();
        workspace.call(
            "oems_create_microstrip_patch_template",
            json!({ "L_mm": 28.0, "W_mm": 37.58, "feed_mm": 6.8 }),
        );
        workspace
    }

    /// A patch on so coarse a mesh that it solves in a second, for tests that need any run.
    pub(crate) fn with_rough_patch() -> Self {
        let mut workspace = Self::with_tuned_patch();
        workspace.call(
            "oems_set_mesh",
            json!({ "divisor": 8, "thin_layer_cells": 2 }),
        );
        workspace
    }

    /// The rough patch with no far field, which takes half the time to solve.
    pub(crate) fn with_rough_patch_and_no_far_field() -> Self {
        let mut workspace = Self::with_rough_patch();
        workspace.call("oems_set_farfield", json!({ "enabled": false }));
        workspace
    }

    /// A copy of the rough patch with its run, and the reply to that run. It is solved only once.
    ///
    /// The paths in the reply are not those of the copy.
    pub(crate) fn with_solved_rough_patch() -> (Self, Value) {
        static SOLVED: LazyLock<(FolderSnapshot, Value)> = LazyLock::new(|| {
            let mut workspace = Workspace::with_rough_patch();
            let reply = workspace.run();
            (FolderSnapshot::of(&workspace.path("")).unwrap(), reply)
        });
        let (project, reply) = &*SOLVED;
        let workspace = Self::new();
        project.write_to(&workspace.path("")).unwrap();
        (workspace, reply.clone())
    }

    /// A workspace whose project `p` has this model.
    pub(crate) fn with_model(model: &Value) -> Self {
        let workspace = Self::new();
        std::fs::write(workspace.path("model.json"), model.to_string()).unwrap();
        workspace
    }

    /// A workspace that also holds the projects of an archive under `tests/fixtures`.
    pub(crate) fn with_stored_projects(archive: &str) -> Self {
        let workspace = Self::new();
        unpack(&fixture(archive), workspace.folder.path()).unwrap();
        workspace
    }

    /// The launch of a server on this workspace that finds neither openEMS nor its Python binding.
    pub(crate) fn launch_without_engine(&self) -> Launch {
        self.launch
            .clone()
            .env("PATH", "")
            .env("OPENEMS_MCP_PYTHON", "missing")
            .without_env("CSXCAD_INSTALL_PATH")
    }

    /// Kills the server, and starts another from `launch`.
    pub(crate) fn restart_server(&mut self) {
        let new = self.launch.start().unwrap();
        std::mem::replace(&mut self.client, new).kill().unwrap();
    }

    #[track_caller]
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.client.call(tool, arguments).unwrap()
    }

    /// Calls a long tool, and waits until its job has finished.
    #[track_caller]
    pub(crate) fn finish(&mut self, tool: &str, arguments: Value) -> Value {
        let result = call_and_wait(&mut self.client, tool, arguments);
        assert_eq!(result["status"], "finished", "{result:#}");
        result
    }

    #[track_caller]
    pub(crate) fn run(&mut self) -> Value {
        self.finish("oems_run_simulation", json!({}))
    }

    /// The answer of `verify_claims` to one claim about the latest run, such as `supported`.
    #[track_caller]
    pub(crate) fn claim(&mut self, quantity: &str, value: &Value) -> String {
        let claims = json!({ "claims": [{ "quantity": quantity, "value": value }] });
        let report = self.call("verify_claims", claims);
        report["claims"][0]["status"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub(crate) fn assert_refused(&mut self, tool: &str, arguments: Value, cause: &str) {
        let message = self.client.refusal(tool, arguments).unwrap();
        assert!(
            message.contains(cause),
            "`{tool}` should say {cause:?}: {message}"
        );
    }

    /// A file of the project `p`.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("p").join(name)
    }

    #[track_caller]
    pub(crate) fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    pub(crate) fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.text(name)).unwrap()
    }
}

/// Calls a long tool, and waits for its job however loaded the machine is.
#[track_caller]
pub(crate) fn call_and_wait(client: &mut Client, tool: &str, mut arguments: Value) -> Value {
    arguments["max_wait_s"] = MAX_WAIT_S.into();
    client.call(tool, arguments).unwrap()
}

/// A model under `tests/fixtures/models`.
pub(crate) fn model(name: &str) -> Value {
    let text = std::fs::read_to_string(fixture(&format!("models/{name}.json")));
    serde_json::from_str(&text.unwrap()).unwrap()
}

/// A file under `tests/fixtures`.
pub(crate) fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures")
        .join(name)
}
