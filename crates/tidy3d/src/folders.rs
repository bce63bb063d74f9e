//! The two folders that the server works in.

use std::path::PathBuf;

use anyhow::{Context, Result};
use simgate_jail::JailedPath;
use simgate_variables::Variable;
use simgate_variables::tidy3d::{ARTIFACT_DIR, WORKSPACE_DIR};
use simgate_verifier::Finding;

#[derive(Clone)]
pub struct Folders {
    /// The researcher's files, which callers name by relative path.
    pub workspace: JailedPath,
    /// The server's files. Each artifact has a folder here, and every other name starts with `_`.
    pub private: JailedPath,
}

impl Folders {
    /// Opens the folders that the operator named, or else the default ones.
    pub fn from_env() -> Result<Self> {
        let private = dirs::data_local_dir().map(|data| data.join("tidy3d-research-mcp"));
        let workspace = dirs::home_dir().map(|home| home.join("tidy3d-workspace"));
        Ok(Self {
            private: open(ARTIFACT_DIR, private)?,
            workspace: open(WORKSPACE_DIR, workspace)?,
        })
    }

    /// Checks that both folders can be written.
    pub fn doctor(&self) -> Vec<Finding> {
        vec![
            check_writable("workspace", &self.workspace, WORKSPACE_DIR),
            check_writable("artifacts", &self.private, ARTIFACT_DIR),
        ]
    }
}

fn open(variable: Variable, default: Option<PathBuf>) -> Result<JailedPath> {
    let folder = variable.path().or(default);
    JailedPath::root(folder.with_context(|| format!("there is no home folder; set `{variable}`"))?)
}

fn check_writable(check: &str, folder: &JailedPath, variable: Variable) -> Finding {
    let probe = folder
        .child(&format!("_doctor_{}", std::process::id()))
        .and_then(|file| file.write("").and_then(|()| file.remove()));
    match probe {
        Ok(()) => Finding::pass(check, format!("`{folder}` can be written")),
        Err(error) => Finding::fail(check, format!("{error:#}"))
            .with_fix(format!("set `{variable}` to a folder of your own")),
    }
}
