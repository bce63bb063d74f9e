//! The tool list, both eras of the protocol, and a machine with no engine.

use serde_json::{Value, json};
use simgate_testkit::{Era, check_tool_definitions, check_tool_reference};

use crate::{Bench, PATIENCE_S, assert_finding};

#[test]
fn every_definition_is_portable_and_has_a_snapshot() {
    let mut bench = Bench::new();
    let tools = bench.client.tools().unwrap();
    check_tool_definitions(&tools).unwrap();
    let tutors = bench
        .launch
        .clone()
        .env("OPENEMS_MCP_MODE", "tutor")
        .start()
        .unwrap()
        .tools()
        .unwrap();
    let is_tutors = |name: &str| tutors.iter().any(|tool| tool["name"] == name);
    check_tool_reference("mcp-openems", &tools, |name| {
        if is_tutors(name) {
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
    let tools = Bench::new().client.tools().unwrap();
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

/// The official client checks each result against its tool's output schema.
#[test]
fn the_official_client_runs_a_simulation_in_both_eras() {
    let bench = Bench::with_rough_patch();
    let calls = [
        ("oems_status", json!({})),
        ("oems_query_setup", json!({})),
        ("oems_design_check", json!({})),
        ("oems_preview_mesh", json!({})),
        ("oems_run_simulation", json!({ "max_wait_s": PATIENCE_S })),
        ("oems_simulation_status", json!({})),
        ("oems_get_results", json!({})),
        ("oems_read_result_csv", json!({ "file_name": "s11.csv" })),
        (
            "verify_claims",
            json!({ "claims": [{ "quantity": "f_res_ghz", "value": 1 }] }),
        ),
        ("oems_show", json!({ "view": "smith" })),
        (
            "oems_sweep_parameter",
            json!({ "name": "h", "values": [0], "wait": true }),
        ),
    ];
    for era in [Era::Handshake, Era::Stateless] {
        let results = bench
            .launch
            .clone()
            .era(era)
            .call_with_official_client(&calls)
            .unwrap();
        for (call, result) in calls.iter().zip(&results) {
            assert_eq!(result["error"], Value::Null, "{}", call.0);
        }
        assert!(results[4]["f_res_ghz"].is_number());
        assert_eq!(results[4]["f_res_ghz"], results[5]["f_res_ghz"]);
    }
}

#[test]
fn without_the_engine_design_works_and_a_run_says_how_to_get_it() {
    let mut bench = Bench::with_tuned_patch();
    let bare = bench
        .launch
        .clone()
        .env("PATH", bench.folder.path())
        .without_env("CSXCAD_INSTALL_PATH");
    bench.client = bare.start().unwrap();
    assert_finding(
        &bench.call("oems_status", json!({})),
        "openems",
        "fail",
        "not installed",
    );
    assert_eq!(
        bench.call("oems_design_check", json!({}))["verdict"],
        "pass"
    );
    bench.assert_refused("oems_run_simulation", json!({}), "apt-get install openems");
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
