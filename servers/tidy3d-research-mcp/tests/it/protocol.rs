//! The tools' definitions, and the common subcommands.

use serde_json::json;
use simgate_testkit::{assert_contains, check_tool_definitions, check_tool_reference};

use crate::sandbox::{PROTOCOLS, Sandbox};
use crate::server::Server;

#[test]
fn each_definition_is_portable_and_the_same_in_both_protocols() {
    let sandbox = Sandbox::new();
    let launch = sandbox
        .launch
        .clone()
        .env("TIDY3D_MCP_ALLOW_CLOUD_SUBMISSION", "1");
    let [with_handshake, stateless] = PROTOCOLS.map(|protocol| {
        launch
            .clone()
            .protocol(protocol)
            .start()
            .unwrap()
            .tools()
            .unwrap()
    });
    assert_eq!(with_handshake, stateless);
    check_tool_definitions(&with_handshake, 30_000).unwrap();
    let tools = launch.whole_tools().unwrap();
    check_tool_reference("tidy3d-research-mcp", &tools, |_| "").unwrap();
    for tool in &tools {
        insta::assert_json_snapshot!(tool["name"].as_str().unwrap(), tool);
    }
}

#[test]
fn the_demo_needs_no_key_and_no_other_program() {
    let server = Server::with_variable("PATH", "");
    let demo = server.run_demo();
    assert_eq!(demo["validation"]["review_flags"], json!([]));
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
