//! Every test, on the real engines.

use anyhow::Result;
use simgate_testkit::{FUZZ_VARIABLE, target_folder};

use crate::{Servers, setup, shell};

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let packages = [
        setup::OPENEMS,
        setup::OPENEMS_BINDING,
        setup::PYTHON,
        setup::NEC2C,
        setup::CHROMIUM,
        setup::SLURM,
    ];
    setup::announce(
        &packages,
        &[
            setup::DFT_PLAN,
            "the Python oracles of `.ci/oracles*.txt`, in the target folder",
        ],
    );
    setup::system_packages(&packages)?;
    setup::oracles()?;

    // Building the tests builds the servers too, and `matmcp` installs its own engines.
    let test = || {
        let mut command = shell::cargo();
        command.args(["test", "--workspace", "--locked"]);
        command
    };
    shell::run(test().arg("--no-run"))?;
    setup::dft_engines(&Servers::prebuilt(&target_folder().join("debug"))?.program("matmcp"))?;
    // Tests already run side by side, and engines that spin on shared cores slow down many times over.
    shell::run(
        test()
            .arg("--no-fail-fast")
            .args(arguments)
            .env("SIMGATE_CORES", "1"),
    )
}

/// The tests named `fuzz_*`, for longer. Their build checks every sum for overflow.
pub(crate) fn fuzz(seconds: u32) -> Result<()> {
    shell::run(
        shell::cargo()
            .args([
                "test",
                "--workspace",
                "--locked",
                "--no-fail-fast",
                "fuzz_",
                "--",
                "--nocapture",
            ])
            .env(FUZZ_VARIABLE, seconds.to_string()),
    )
}
