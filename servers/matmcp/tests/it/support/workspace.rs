//! An empty workspace, and how to start a server in it.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use simgate_testkit::{Client, Launch, StructureDatabases, assert_near, files_under};
use tempfile::TempDir;

use super::table::Table;

pub(crate) struct Workspace {
    pub(crate) folder: TempDir,
    pub(crate) launch: Launch,
    /// Loopback fakes, so that no query leaves the machine.
    pub(crate) databases: StructureDatabases,
}

impl Workspace {
    /// The server finds no installed engine and no key file. Its Python is `false`, so a request is
    /// checked as usual, but a job fails at once.
    pub(crate) fn new() -> Self {
        let mut workspace = Self::with_engines();
        let home = workspace.folder.path().join("home");
        workspace.launch = workspace
            .launch
            .env("HOME", home)
            .env("MATMCP_PYTHON", "false")
            .without_env("MATMCP_QE_COMMAND")
            .without_env("XDG_DATA_HOME");
        workspace
    }

    /// The server runs the installed engines, on one core.
    pub(crate) fn with_engines() -> Self {
        // The name has a space and an accent, as users' folders do.
        let folder = TempDir::with_prefix("cálculo de bandas ").unwrap();
        let launch = Launch::new(env!("CARGO_BIN_EXE_matmcp"))
            .env("MATMCP_REPO", folder.path())
            .env("MATMCP_RUNS", "runs")
            .env("SIMGATE_CORES", "1");
        let databases = StructureDatabases::start().unwrap();
        Self {
            folder,
            launch: databases.attach(launch),
            databases,
        }
    }

    pub(crate) fn client(&self) -> Client {
        self.launch.start().unwrap()
    }

    /// Starts a server that has one more variable set.
    pub(crate) fn client_with(&self, variable: &str, value: impl AsRef<std::ffi::OsStr>) -> Client {
        self.launch.clone().env(variable, value).start().unwrap()
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let file = self.folder.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }

    /// Copies a structure of `tests/fixtures/crystals` into the workspace, and returns its query.
    pub(crate) fn with_crystal(&self, name: &str) -> String {
        let fixtures = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/crystals");
        let name = format!("{name}.vasp");
        self.write(&name, fs::read(fixtures.join(&name)).unwrap());
        name
    }

    /// Asserts that a quantity is final, that its error bar is below `max_error`, and that the bar
    /// covers `reference`, which is itself good to `reference_error`.
    #[track_caller]
    pub(crate) fn assert_covers(
        &self,
        run_id: &Value,
        name: &str,
        (reference, reference_error): (f64, f64),
        max_error: f64,
    ) {
        let quantity = self.quantity(run_id, name);
        assert_eq!(quantity["standing"], "final", "{quantity}");
        let error = quantity["uncertainty"].as_f64().unwrap();
        assert!(error < max_error, "{quantity}");
        assert_near(&quantity["value"], reference, error + reference_error);
    }

    /// The full form of a path that a reply gives.
    pub(crate) fn path(&self, in_reply: &Value) -> PathBuf {
        self.folder.path().join(in_reply.as_str().unwrap())
    }

    /// The text of a file that a reply names.
    pub(crate) fn text(&self, in_reply: &Value) -> String {
        fs::read_to_string(self.path(in_reply)).unwrap()
    }

    /// The CSV file that a reply names.
    pub(crate) fn table(&self, in_reply: &Value) -> Table {
        Table::read(&self.path(in_reply))
    }

    pub(crate) fn runs_folder(&self) -> PathBuf {
        self.folder.path().join("runs")
    }

    pub(crate) fn run_folder(&self, run_id: &Value) -> PathBuf {
        self.runs_folder().join(run_id.as_str().unwrap())
    }

    /// A JSON file at the top of a run's folder.
    pub(crate) fn result_file(&self, run_id: &Value, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.run_folder(run_id).join(name)).unwrap()).unwrap()
    }

    /// A quantity of a run's `record.json`.
    #[track_caller]
    pub(crate) fn quantity(&self, run_id: &Value, name: &str) -> Value {
        let record = self.result_file(run_id, "record.json");
        let mut quantities = record["quantities"].as_array().unwrap().iter();
        let found = quantities.find(|quantity| quantity["name"] == name);
        found
            .unwrap_or_else(|| panic!("`{name}` is not in {record:#}"))
            .clone()
    }

    /// The engine's log of each ground state of a run, sorted by path.
    pub(crate) fn ground_state_logs(&self, run_id: &Value) -> Vec<String> {
        let mut files = files_under(&self.run_folder(run_id)).unwrap();
        files.retain(|file| file.ends_with("ground/gpaw.txt") || file.ends_with("ground/pw.out"));
        files.sort();
        let logs = files.iter().map(fs::read_to_string);
        logs.map(Result::unwrap).collect()
    }
}
