//! The tool list, and a machine with no engine.

use serde_json::json;
use simgate_testkit::{assert_contains, check_tool_definitions, check_tool_reference};

use crate::replies::assert_finding;
use crate::workspace::Workspace;

#[test]
fn every_definition_is_portable_and_has_a_snapshot() {
    let mut workspace = Workspace::new();
    let tools = workspace.client.tools().unwrap();
    check_tool_definitions(&tools, 60_000).unwrap();
    let tools = workspace.launch.whole_tools().unwrap();
    let tutor_tools = workspace
        .launch
        .clone()
        .env("OPENEMS_MCP_MODE", "tutor")
        .start()
        .unwrap()
        .tools()
        .unwrap();
    let is_in_tutor_mode = |name: &str| tutor_tools.iter().any(|tool| tool["name"] == name);
    check_tool_reference("mcp-openems", &tools, |name| {
        if is_in_tutor_mode(name) {
            ""
        } else {
            "; not in tutor mode"
        }
    })
    .unwrap();
    for tool in &tools {
        insta::assert_json_snapshot!(tool["name"].as_str().unwrap(), tool);
    }
}

#[test]
fn the_originals_tools_are_all_there_and_take_a_project() {
    let without_project = "status open_project close_project new_project patch_calculator";
    let with_project = "list_workspace_files query_setup preview_mesh design_check open_viewer \
        run_simulation run_script generate_script simulation_status stop_simulation get_results read_result_csv \
        farfield_evaluate sweep_results generate_markdown_report duplicate_project \
        set_frequency_range set_boundaries set_air_margin set_fdtd set_mesh set_farfield \
        set_parameter set_parameters_batch delete_parameter create_dielectric create_fr4_material \
        create_metal delete_material add_box add_cylinder add_polygon delete_primitive \
        add_lumped_port delete_port create_microstrip_patch_template sweep_parameter";
    let tools = Workspace::new().client.tools().unwrap();
    for (names, takes_project) in [(without_project, false), (with_project, true)] {
        for name in names.split_whitespace() {
            let tool = tools
                .iter()
                .find(|tool| tool["name"] == format!("oems_{name}"));
            let project = &tool.expect(name)["inputSchema"]["properties"]["project"];
            assert_eq!(project.is_object(), takes_project, "{name}");
        }
    }
}

#[test]
fn without_the_engine_design_works_and_a_run_says_how_to_get_it() {
    let mut workspace = Workspace::with_tuned_patch();
    let bare = workspace.launch_without_engine();
    workspace.client = bare.start().unwrap();
    assert_finding(
        &workspace.call("oems_status", json!({})),
        "openems",
        "fail",
        "not installed",
    );
    assert_eq!(
        workspace.call("oems_design_check", json!({}))["verdict"],
        "pass"
    );
    workspace.assert_refused("oems_run_simulation", json!({}), "apt-get install openems");
    assert!(
        !bare
            .command()
            .arg("doctor")
            .output()
            .unwrap()
            .status
            .success()
    );
}

#[test]
fn every_client_finds_the_workspace_of_the_shell() {
    let workspace = Workspace::with_tuned_patch();
    let arguments = json!({ "project": "p" });
    for setup in workspace
        .launch
        .replay_clients("oems_query_setup", &arguments)
        .unwrap()
    {
        assert_contains(setup, "37.58");
    }
}

#[test]
fn calls_that_are_sent_at_once_take_effect_in_order() {
    let mut workspace = Workspace::new();
    for round in 0..30 {
        let client = &mut workspace.client;
        client
            .send_call("oems_new_project", json!({ "name": format!("p{round}") }))
            .unwrap();
        for value in [-1, round] {
            client
                .send_call(
                    "oems_set_parameter",
                    json!({ "name": "round", "value": value }),
                )
                .unwrap();
        }
    }
    workspace.client.collect(90).unwrap();
    for round in 0..30 {
        let setup = workspace.json(&format!("../p{round}/model.json"));
        assert_eq!(setup["parameters"]["round"], f64::from(round), "{setup}");
    }
}

#[test]
fn a_tool_that_can_replace_something_says_so() {
    let tools = Workspace::new().client.tools().unwrap();
    for name in [
        "oems_add_box",
        "oems_create_microstrip_patch_template",
        "oems_edit_model",
    ] {
        let tool = tools.iter().find(|tool| tool["name"] == name).unwrap();
        assert_eq!(tool["annotations"]["destructiveHint"], true, "{name}");
    }
}

#[test]
fn a_workspace_that_no_shell_has_expanded_lies_in_the_home_folder() {
    for written in ["~/antennas", "${HOME}/antennas", "%USERPROFILE%/antennas"] {
        let (workspace, home) = (Workspace::new(), tempfile::tempdir().unwrap());
        let launch = workspace.launch.clone().env("HOME", home.path());
        let mut client = launch.env("OPENEMS_WORKSPACE", written).start().unwrap();
        client
            .call("oems_new_project", json!({ "name": "q" }))
            .unwrap();
        assert!(
            home.path().join("antennas/q/model.json").is_file(),
            "{written}"
        );
    }
}

#[cfg(unix)]
#[test]
fn the_engine_is_found_where_its_install_page_puts_it() {
    let (workspace, folder) = (Workspace::new(), tempfile::tempdir().unwrap());
    let banner = "echo ' | openEMS 64bit -- version v0.0.36'";
    simgate_testkit::write_program(&folder.path().join("openEMS"), banner).unwrap();
    let launch = workspace
        .launch_without_engine()
        .env("CSXCAD_INSTALL_PATH", "");
    let mut client = launch
        .env("OPENEMS_INSTALL_PATH", folder.path())
        .start()
        .unwrap();
    assert_finding(
        &client.call("oems_status", json!({})).unwrap(),
        "openems",
        "pass",
        "0.0.36",
    );
}
