//! `doctor`, `setup`, and a machine without engines.

use serde_json::json;
use simgate_testkit::{Launch, write_program};

use crate::{Workspace, assert_contains};

/// Whether the subcommand succeeded, and all that it printed.
fn run(launch: &Launch, subcommand: &str) -> (bool, String) {
    let output = launch.command().arg(subcommand).output().unwrap();
    (
        output.status.success(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

/// The interpreter that has GPAW.
pub(crate) fn python(launch: &Launch) -> String {
    let (_, report) = run(launch, "doctor");
    let line = report
        .lines()
        .find(|line| line.starts_with("pass  gpaw"))
        .unwrap();
    line.split_once(", in ").unwrap().1.to_owned()
}

#[test]
fn setup_does_nothing_when_gpaw_is_there() {
    let (succeeded, report) = run(&Workspace::new().launch, "setup");
    assert!(
        succeeded && report.starts_with("Nothing to install: GPAW"),
        "{report}"
    );
}

#[test]
fn without_an_engine_every_route_says_how_to_get_one() {
    let workspace = Workspace::new();
    let launch = workspace
        .launch
        .clone()
        .env("MATMCP_PYTHON", workspace.folder.path().join("none"));
    let mut client = launch.start().unwrap();
    let refusal = client
        .refusal(
            "run_verified_workflow",
            json!({ "query": "Si", "use_builtin": true }),
        )
        .unwrap();
    assert_eq!(client.call("list_runs", json!({})).unwrap()["total"], 0);
    let reports = ["doctor", "setup", "demo"].map(|subcommand| run(&launch, subcommand));
    for (succeeded, report) in reports.into_iter().chain([(false, refusal)]) {
        assert!(!succeeded);
        assert_contains(&report, "GPAW is missing");
        assert_contains(&report, "`matmcp setup`");
    }
}

/// The installers are stand-ins that only show their arguments and fail.
#[test]
fn setup_takes_the_installer_that_is_on_the_path() {
    for (installer, start) in [
        ("mamba", "create -y -p"),
        ("pixi", "exec -c conda-forge micromamba create -y -p"),
    ] {
        let workspace = Workspace::new();
        let folder = workspace.folder.path();
        let broken = folder.join("matmcp/env/bin");
        std::fs::create_dir_all(&broken).unwrap();
        write_program(&broken.join("python"), "exit 1").unwrap();
        let launch = workspace
            .launch
            .clone()
            .without_env("MATMCP_PYTHON")
            .env("XDG_DATA_HOME", folder)
            .env("PATH", folder);
        assert_contains(
            run(&launch, "setup").1,
            "put micromamba, mamba, conda or pixi on PATH",
        );

        write_program(&folder.join(installer), "echo \"got $*\"; exit 1").unwrap();
        let (succeeded, report) = run(&launch, "setup");
        assert!(!succeeded);
        assert_contains(
            &report,
            &format!("got {start} {}/matmcp/env", folder.display()),
        );
        assert_contains(&report, "the installation failed");
    }
}
