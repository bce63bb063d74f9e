//! The two tiers of tests, and fuzzing.

use std::process::Command;

use anyhow::{Result, anyhow};
use simgate_testkit::{FUZZ_VARIABLE, MEEP, target_folder};

use crate::servers::Servers;
use crate::{setup, shell};

/// A test whose path holds this module needs an engine or another installed program.
const ENGINE_MODULE: &str = "needs_engine::";
/// Names the folder of other projects' test files. Without it, the tests on them are skipped.
const CORPUS_VARIABLE: &str = "SIMGATE_CORPUS";

const MEEP_PACKAGE: &str = "pymeep=1.34.0=nompi*";

/// Runs every test that needs nothing installed.
pub(crate) fn quick(arguments: &[String]) -> Result<()> {
    shell::run(run_tests(arguments).args(["--skip", ENGINE_MODULE]))
}

/// Installs the engines and oracles, and runs every test.
pub(crate) fn all(arguments: &[String]) -> Result<()> {
    let packages = [
        setup::OPENEMS,
        setup::OPENEMS_BINDING,
        setup::PYTHON,
        setup::NEC2C,
        setup::GERBV,
        setup::SYSTEM_QE,
        setup::QE_DATA,
        setup::CHROMIUM,
        setup::SLURM,
    ];
    setup::announce(
        &packages,
        &[
            setup::DFT_PLAN,
            "the Python oracles of `.ci/oracles*.txt`, and Meep from conda-forge, in the target folder",
        ],
    );
    // Installing mostly waits for downloads, so it overlaps with the build.
    std::thread::scope(|scope| {
        let installation = scope.spawn(|| {
            setup::system_packages(&packages)?;
            setup::oracles()?;
            setup::conda_environment(MEEP, &[MEEP_PACKAGE.to_owned()]).map(drop)
        });
        shell::run(cargo_test().arg("--no-run"))?;
        let installed = installation.join();
        installed.map_err(|_| anyhow!("the installation panicked; see above"))?
    })?;
    // Building the tests built the servers too, and `matmcp` installs its own engines.
    let servers = Servers::prebuilt(&target_folder().join("debug"))?;
    setup::dft_engines(&servers.program("matmcp"))?;
    shell::run(&mut run_tests(arguments))
}

/// Runs the tests named `fuzz_*` for longer. Their build checks every sum for overflow.
pub(crate) fn fuzz(seconds: u32) -> Result<()> {
    shell::run(
        cargo_test()
            .args(["--no-fail-fast", "fuzz_", "--", "--nocapture"])
            .env(FUZZ_VARIABLE, seconds.to_string()),
    )
}

/// The command ends after `--`, so further arguments go to the test programs.
fn run_tests(arguments: &[String]) -> Command {
    let mut command = cargo_test();
    command.arg("--no-fail-fast").args(arguments);
    if !arguments.iter().any(|argument| argument == "--") {
        command.arg("--");
    }
    if std::env::var_os(CORPUS_VARIABLE).is_some_and(|folder| !folder.is_empty()) {
        command.arg("--include-ignored");
    }
    // Tests already run side by side, and engines that spin on shared cores slow down many times over.
    command.env("SIMGATE_CORES", "1");
    command
}

fn cargo_test() -> Command {
    let mut command = shell::cargo();
    command.args(["test", "--workspace", "--locked"]);
    command
}
