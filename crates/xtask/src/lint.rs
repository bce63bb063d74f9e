//! Formatting, lints and types.

use anyhow::Result;
use simgate_testkit::{MCP_ORACLE, ORACLES, oracle, repository, target_folder};

use crate::{setup, shell};

const WINDOWS: &str = "x86_64-pc-windows-msvc";
const WINDOWS_TOOLCHAIN_VERSION: &str = "1.95";
const WORKFLOWS: [&str; 2] = [".github/workflows/ci.yml", ".github/workflows/release.yml"];
/// Python source, with the environment whose packages it imports.
const PYTHON_SOURCES: [(&str, &str); 6] = [
    ("crates/openems/src/script/python", ORACLES),
    ("crates/testkit/src", MCP_ORACLE),
    ("crates/dft/src", ORACLES),
    ("crates/tidy3d/src", ORACLES),
    ("crates/xtask/src/bench", ORACLES),
    ("simulaciones/error-bars/references", ORACLES),
];

pub(crate) fn run() -> Result<()> {
    shell::run(shell::cargo().args(["fmt", "--all", "--check"]))?;
    python()?;
    skills_and_workflows()?;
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

fn skills_and_workflows() -> Result<()> {
    for skill in std::fs::read_dir(repository().join("skills"))? {
        shell::run(
            shell::command(oracle("agentskills")?)
                .arg("validate")
                .arg(skill?.path()),
        )?;
    }
    let checker = setup::conda_environment("actionlint", &["actionlint=1.7".to_owned()])?;
    shell::run(shell::command(checker.join("bin/actionlint")).args(WORKFLOWS))
}

/// Type-checks `mcp-openems` and xtask for Windows. The toolchain comes from conda-forge, so the
/// user's own is not changed.
fn windows() -> Result<()> {
    let packages = ["rust".to_owned(), format!("rust-std-{WINDOWS}")]
        .map(|name| format!("{name}={WINDOWS_TOOLCHAIN_VERSION}"));
    let toolchain = setup::conda_environment("windows-toolchain", &packages)?;
    let mut check = shell::command(toolchain.join("bin/cargo"));
    // rustup sets `LD_LIBRARY_PATH` to its own toolchain, which would then become this rustc's sysroot.
    check
        .env_remove("LD_LIBRARY_PATH")
        .env("RUSTC", toolchain.join("bin/rustc"))
        .env("CARGO_TARGET_DIR", target_folder().join("windows"));
    shell::run(check.args([
        "check",
        "--locked",
        "--package",
        "mcp-openems",
        "--package",
        "xtask",
        "--target",
        WINDOWS,
    ]))
}
