//! The server as a client meets it, over stdio. Nothing here can reach the real service.

#![cfg(test)]

mod cloud;
mod protocol;
mod results;
mod validation;

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use simgate_testkit::{Era, Launch, oracle};

const ERAS: [Era; 2] = [Era::Handshake, Era::Stateless];

/// A server with folders of its own, no key and every endpoint on loopback.
struct Sandbox {
    folder: tempfile::TempDir,
    launch: Launch,
    endpoint: String,
    /// Holds the port of a sandbox that has no service, so that no other program can have it.
    _listener: Option<TcpListener>,
}

impl Sandbox {
    /// For tests in which no request may leave: the endpoints lead to a port that never answers.
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        Self {
            _listener: Some(listener),
            ..Self::with_endpoint(&endpoint)
        }
    }

    /// The API, the web site and S3 all lead to the test's own `endpoint`.
    fn with_endpoint(endpoint: &str) -> Self {
        assert!(endpoint.starts_with("http://127.0.0.1:"));
        let folder = tempfile::Builder::new()
            .prefix("año nuevo ")
            .tempdir()
            .unwrap();
        let workspace = folder.path().join("workspace");
        std::fs::create_dir(&workspace).unwrap();
        let launch = isolation(folder.path(), endpoint).into_iter().fold(
            Launch::new(env!("CARGO_BIN_EXE_tidy3d-research-mcp")),
            |launch, (name, value)| launch.env(name, value),
        );
        let launch = launch
            .env("TIDY3D_MCP_WORKSPACE_DIR", workspace)
            .env("TIDY3D_MCP_ARTIFACT_DIR", folder.path().join("artifacts"));
        Self {
            folder,
            launch,
            endpoint: endpoint.to_owned(),
            _listener: None,
        }
    }

    fn workspace(&self) -> PathBuf {
        self.folder.path().join("workspace")
    }

    fn artifacts(&self) -> PathBuf {
        self.folder.path().join("artifacts")
    }

    /// The Python that holds the official client, as isolated as the server.
    fn official_python(&self) -> Command {
        let mut command = Command::new(oracle("python").unwrap());
        command
            .env_clear()
            .envs(isolation(self.folder.path(), &self.endpoint))
            .current_dir(self.workspace());
        command
    }
}

/// Hides the user's own key and settings, and replaces the service.
fn isolation(home: &Path, endpoint: &str) -> [(&'static str, String); 10] {
    [
        ("HOME", home.to_str().unwrap()),
        ("TIDY3D_BASE_DIR", home.join("tidy3d").to_str().unwrap()),
        ("TIDY3D_WEB__API_ENDPOINT", endpoint),
        ("TIDY3D_WEB__WEBSITE_ENDPOINT", endpoint),
        ("AWS_ENDPOINT_URL_S3", endpoint),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("NO_PROXY", "127.0.0.1"),
        ("TIDY3D_LOCAL_CACHE__ENABLED", "false"),
        ("OMP_NUM_THREADS", "1"),
        ("OPENBLAS_NUM_THREADS", "1"),
    ]
    .map(|(name, value)| (name, value.to_owned()))
}

/// A file under `tests/fixtures`, such as `results/expected.json`.
fn fixture(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures")
        .join(relative)
}

#[track_caller]
fn assert_contains(text: impl std::fmt::Display, part: &str) {
    assert!(
        text.to_string().contains(part),
        "{part:?} is not in: {text}"
    );
}
