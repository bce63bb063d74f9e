//! A running server with no key, for the tools that work on local files.

use serde_json::{Value, json};
use simgate_testkit::{Client, output_of};

use crate::fixtures::result_bytes;
use crate::sandbox::Sandbox;

/// Where [`Server::run_demo`] leaves the bundled result of a mode solver, in the workspace.
pub(crate) const DEMO_MODES: &str = "demo/strip_modes.hdf5.gz";

pub(crate) struct Server {
    pub(crate) client: Client,
    pub(crate) sandbox: Sandbox,
}

impl Server {
    pub(crate) fn new() -> Self {
        Self::start_in(Sandbox::new())
    }

    /// A server that has one more variable in its environment.
    pub(crate) fn with_variable(name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        let mut sandbox = Sandbox::new();
        sandbox.launch = sandbox.launch.env(name, value);
        Self::start_in(sandbox)
    }

    fn start_in(sandbox: Sandbox) -> Self {
        Self {
            client: sandbox.launch.start().unwrap(),
            sandbox,
        }
    }

    #[track_caller]
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.client.call(tool, arguments).unwrap()
    }

    #[track_caller]
    pub(crate) fn refusal(&mut self, tool: &str, arguments: Value) -> String {
        self.client.refusal(tool, arguments).unwrap()
    }

    /// Writes a file into the workspace.
    pub(crate) fn write_file(&self, name: &str, bytes: &[u8]) {
        std::fs::write(self.sandbox.workspace().join(name), bytes).unwrap();
    }

    /// What the subcommand `demo` prints.
    pub(crate) fn run_demo(&self) -> Value {
        let printed = output_of(self.sandbox.launch.command().arg("demo")).unwrap();
        serde_json::from_slice(&printed).unwrap()
    }

    #[track_caller]
    pub(crate) fn validate(&mut self, simulation: impl ToString) -> Value {
        let arguments = json!({ "simulation_json": simulation.to_string() });
        self.call("validate_simulation", arguments)
    }

    #[track_caller]
    pub(crate) fn normalize(&mut self, name: &str) -> Value {
        self.call("normalize_local_result", json!({ "relative_path": name }))
    }

    /// Each content gets a file of its own, because an artifact's pictures are drawn from its file.
    pub(crate) fn normalize_bytes(&mut self, bytes: &[u8]) -> Value {
        let name = format!("{:.8}.hdf5", simgate_verifier::sha256(bytes));
        self.write_file(&name, bytes);
        self.normalize(&name)
    }

    /// Normalizes a file under `fixtures/results/cases`.
    pub(crate) fn normalize_case(&mut self, case: &str) -> Value {
        let name = format!("{case}.hdf5.gz");
        self.write_file(&name, &result_bytes(&format!("cases/{name}")));
        self.normalize(&name)
    }

    pub(crate) fn normalize_fixture(&mut self, name: &str) -> Value {
        self.write_file(name, &result_bytes(name));
        self.normalize(name)
    }
}
