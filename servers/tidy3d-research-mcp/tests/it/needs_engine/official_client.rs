//! Runs scripts with the official Tidy3D client, which takes seconds to import and so is imported once.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use serde_json::json;
use simgate_testkit::oracle;

use crate::fake_service::{FakeService, KEY};
use crate::sandbox::isolated_variables;

const END_MARK: &str = "<<the script has ended>>";

/// The only service that the official client can reach. It reads its endpoints when it is imported.
pub(super) static SERVICE: LazyLock<FakeService> = LazyLock::new(FakeService::start);

static FORK_SERVER: LazyLock<ForkServer> = LazyLock::new(ForkServer::start);

struct ForkServer {
    socket: PathBuf,
    /// The process ends when its input closes, which happens when the tests exit.
    _process: Child,
}

impl ForkServer {
    fn start() -> Self {
        let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("official-client-home");
        std::fs::create_dir_all(&home).unwrap();
        let mut process = Command::new(oracle("python").unwrap())
            .arg(script_path("fork_server.py"))
            .env_clear()
            .envs(isolated_variables(&home, &SERVICE.api.url()))
            .env("AWS_ENDPOINT_URL_S3", SERVICE.storage.url())
            .env("SIMCLOUD_APIKEY", KEY)
            .current_dir(&home)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let socket = lines
            .next()
            .expect("the official client cannot be imported; its traceback is above");
        Self {
            socket: socket.unwrap().into(),
            _process: process,
        }
    }
}

/// Runs a script of the folder `python` in `folder`, and returns what it printed.
#[track_caller]
pub(super) fn run_script(name: &str, folder: &Path, arguments: &[&str]) -> String {
    let mut connection = UnixStream::connect(&FORK_SERVER.socket).unwrap();
    let request = json!({
        "script": script_path(name), "folder": folder, "arguments": arguments, "end_mark": END_MARK,
    });
    writeln!(connection, "{request}").unwrap();
    let mut answer = String::new();
    connection.read_to_string(&mut answer).unwrap();
    match answer.strip_suffix(END_MARK) {
        Some(printed) => printed.to_owned(),
        None => panic!("`{name}` failed, and its traceback is above; it printed: {answer:.2000}"),
    }
}

pub(super) fn script_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/it/needs_engine/python")
        .join(name)
}
