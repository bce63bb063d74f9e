//! Formatting, lints and types.

use anyhow::{Context, Result};
use simgate_testkit::{MCP_ORACLE, ORACLES, oracle, target_folder};

use crate::{setup, shell};

const WINDOWS: &str = "x86_64-pc-windows-msvc";
const WINDOWS_TOOLCHAIN_VERSION: &str = "1.95";
/// Python source, with the environment whose packages it imports.
const PYTHON_SOURCES: [(&str, &str); 5] = [
    ("crates/openems/src/script/python", ORACLES),
    ("crates/testkit/src", MCP_ORACLE),
    ("crates/dft/src", ORACLES),
    ("crates/tidy3d/src", ORACLES),
    ("crates/xtask/src/bench", ORACLES),
];

pub(crate) fn run() -> Result<()> {
    shell::run(shell::cargo().args(["fmt", "--all", "--check"]))?;
    python()?;
    shell::run(shell::cargo().args([
        "clippy",
        "--workspace",
        "--all-targets",
        "--locked",
        "--",
        "--deny",
        "warnings",
    ]))?;
    windows()
}

fn python() -> Result<()> {
    setup::system_packages(&[setup::PYTHON])?;
    setup::oracles()?;
    shell::run(shell::command(oracle("ruff")?).arg("check"))?;
    shell::run(shell::command(oracle("ruff")?).args(["format", "--check"]))?;
    for (folder, environment) in PYTHON_SOURCES {
        let python = target_folder().join(environment).join("bin/python");
        shell::run(
            shell::command(oracle("mypy")?)
                .arg("--python-executable")
                .arg(python)
                .arg(folder),
        )?;
    }
    Ok(())
}

/// Type-checks `mcp-openems` with conda-forge's toolchain, which leaves the user's own untouched.
fn windows() -> Result<()> {
    let toolchain = target_folder().join("windows-toolchain");
    if !toolchain.join("lib/rustlib").join(WINDOWS).is_dir() {
        let manager = ["micromamba", "mamba", "conda"]
            .into_iter()
            .find_map(|name| which::which(name).ok())
            .context("the Windows check needs micromamba, mamba or conda on PATH; install one")?;
        let packages = ["rust".to_owned(), format!("rust-std-{WINDOWS}")]
            .map(|name| format!("{name}={WINDOWS_TOOLCHAIN_VERSION}"));
        shell::run(
            shell::command(manager)
                .args(["create", "-q", "-y", "-c", "conda-forge", "-p"])
                .arg(&toolchain)
                .args(packages),
        )?;
    }
    let mut check = shell::command(toolchain.join("bin/cargo"));
    // rustup points this at its own compiler, whose library rustc would load and take for its home.
    check
        .env_remove("LD_LIBRARY_PATH")
        .env("RUSTC", toolchain.join("bin/rustc"))
        .env("CARGO_TARGET_DIR", target_folder().join("windows"));
    shell::run(check.args([
        "check",
        "--locked",
        "--package",
        "mcp-openems",
        "--target",
        WINDOWS,
    ]))
}
