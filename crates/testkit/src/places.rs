//! Folders and programs outside the package under test.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// The checkout's top folder.
pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .map(Path::to_owned)
        .unwrap_or_default()
}

/// Cargo's target folder, which also holds the oracles.
pub fn target_folder() -> PathBuf {
    repository().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// The Python environment, in the target folder, that holds the independent programs.
pub const ORACLES: &str = "oracles";
/// The official MCP client has an environment of its own, because tidy3d requires an older `mcp`.
pub const MCP_ORACLE: &str = "oracles-mcp";

/// A program of the oracles' environment, such as `python`.
pub fn oracle(program: &str) -> Result<PathBuf> {
    installed_program(ORACLES, program)
}

pub(crate) fn installed_program(environment: &str, program: &str) -> Result<PathBuf> {
    let path = target_folder().join(environment).join("bin").join(program);
    ensure!(
        path.is_file(),
        "`{}` is missing; `cargo xtask test` installs it",
        path.display()
    );
    Ok(path)
}

/// The folder of other projects' test files, for a test with `#[ignore = "needs SIMGATE_CORPUS"]`.
pub fn corpus() -> Result<PathBuf> {
    std::env::var_os("SIMGATE_CORPUS")
        .filter(|folder| !folder.is_empty())
        .map(PathBuf::from)
        .context(
            "this test needs `SIMGATE_CORPUS`; set it to the folder of other projects' test files",
        )
}

/// The conda environment, in the target folder, that holds Meep.
pub const MEEP: &str = "meep";

/// The Python that has Meep, an independent FDTD solver.
pub fn meep_python() -> Result<PathBuf> {
    let python = target_folder().join(MEEP).join("bin/python");
    ensure!(
        python.is_file(),
        "Meep is not installed; run `cargo xtask test`"
    );
    Ok(python)
}
