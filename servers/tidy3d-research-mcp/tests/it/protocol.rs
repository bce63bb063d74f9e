//! The tools' definitions, the official MCP client, and the common subcommands.

use serde_json::{Value, json};
use simgate_testkit::{check_tool_definitions, check_tool_reference};
use simgate_tidy3d::{results, simulation};

use crate::{ERAS, Sandbox, assert_contains};

#[test]
fn each_definition_is_portable_and_the_same_in_both_eras() {
    let sandbox = Sandbox::new();
    let launch = sandbox
        .launch
        .clone()
        .env("TIDY3D_MCP_ALLOW_CLOUD_SUBMISSION", "1");
    let [old, new] = ERAS.map(|era| launch.clone().era(era).start().unwrap().tools().unwrap());
    assert_eq!(old, new);
    check_tool_definitions(&old).unwrap();
    check_tool_reference("tidy3d-research-mcp", &old, |_| "").unwrap();
    for tool in &old {
        insta::assert_json_snapshot!(tool["name"].as_str().unwrap(), tool);
    }
}

#[test]
fn the_official_client_does_the_main_job_in_both_eras() {
    let sandbox = Sandbox::new();
    std::fs::write(sandbox.workspace().join("modes.hdf5.gz"), results::EXAMPLE).unwrap();
    let file = json!({ "relative_path": "modes.hdf5.gz" });
    let first = sandbox
        .launch
        .start()
        .unwrap()
        .call("normalize_local_result", file.clone())
        .unwrap();
    let id = &first["artifact_id"];
    let calls = [
        (
            "validate_simulation",
            json!({ "simulation_json": simulation::EXAMPLE }),
        ),
        ("normalize_local_result", file),
        (
            "read_normalized_artifact",
            json!({ "artifact_id": id, "quantity": "n_eff" }),
        ),
        (
            "read_normalized_artifact",
            json!({ "artifact_id": id, "offset": "40" }),
        ),
        ("compare_results", json!({ "artifact_ids": [id, id] })),
        ("show", json!({ "artifact_id": id })),
        (
            "normalize_local_result",
            json!({ "relative_path": "missing.hdf5" }),
        ),
    ];
    for era in ERAS {
        let replies = sandbox
            .launch
            .clone()
            .era(era)
            .call_with_official_client(&calls)
            .unwrap();
        assert_eq!(replies[0]["valid"], true);
        assert_eq!(replies[1]["verdict"], "pass");
        assert_eq!(replies[2]["total_rows"], 3);
        assert_eq!(replies[3]["next_offset"], 80);
        assert_eq!(replies[4]["converged"], false);
        assert_eq!(replies[5]["shows"], "n_eff");
        assert_contains(&replies[6]["error"], "cannot read `missing.hdf5`");
    }
}

#[test]
fn the_demo_needs_no_key_and_no_other_program() {
    let sandbox = Sandbox::new();
    let output = sandbox
        .launch
        .clone()
        .env("PATH", "")
        .command()
        .arg("demo")
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let demo: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(demo["validation"]["valid"], true);
    assert_eq!(demo["result"]["verdict"], "pass");
    // The official client reads 2.55447527 from the same file.
    assert_contains(&demo["n_eff_csv"], ",2.55447527");
    assert!(
        std::fs::read(demo["picture"].as_str().unwrap())
            .unwrap()
            .starts_with(b"\x89PNG")
    );
}

#[test]
fn the_doctor_names_a_folder_that_cannot_be_used() {
    let sandbox = Sandbox::new();
    assert!(
        sandbox
            .launch
            .command()
            .arg("doctor")
            .output()
            .unwrap()
            .status
            .success()
    );
    let file = sandbox.workspace().join("file");
    std::fs::write(&file, "").unwrap();
    let launch = sandbox.launch.clone().env("TIDY3D_MCP_ARTIFACT_DIR", file);
    let output = launch.command().arg("doctor").output().unwrap();
    assert!(!output.status.success());
    assert_contains(
        String::from_utf8(output.stdout).unwrap(),
        "set `TIDY3D_MCP_ARTIFACT_DIR`",
    );
}
