//! Tool definitions, the official client, and calls that must be refused.

use serde_json::json;
use simgate_testkit::{Era, as_editors_save, check_tool_definitions, check_tool_reference};

use crate::{Workspace, assert_contains, builtin};

const ERAS: [Era; 2] = [Era::Handshake, Era::Stateless];

#[test]
fn definitions_are_portable_and_the_same_in_both_eras() {
    let workspace = Workspace::new();
    let [old, new] = ERAS.map(|era| {
        workspace
            .launch
            .clone()
            .era(era)
            .start()
            .unwrap()
            .tools()
            .unwrap()
    });
    assert_eq!(old, new);
    check_tool_definitions(&old).unwrap();
    check_tool_reference("matmcp", &old, |_| "").unwrap();
    for tool in old {
        insta::assert_json_snapshot!(tool["name"].as_str().unwrap(), tool);
    }
}

#[test]
fn the_official_client_lists_and_calls_tools() {
    for era in ERAS {
        let workspace = Workspace::new();
        let run = json!({ "run_id": builtin(&mut workspace.client(), "Si") });
        let calls = [
            (
                "fetch_structure",
                json!({ "query": "MoS2", "use_builtin": true }),
            ),
            ("list_runs", json!({})),
            ("verify_run", run.clone()),
            ("get_run_status", run.clone()),
            ("get_run_artifacts", run.clone()),
            ("cancel_run", run.clone()),
            ("calc_pdos", run),
        ];
        let results = workspace
            .launch
            .clone()
            .era(era)
            .call_with_official_client(&calls)
            .unwrap();
        assert_eq!(results[0]["n_atoms"], 3);
        assert_eq!(results[1]["total"], 2);
        assert_eq!(
            results[2]["blocking_failures"],
            json!(["relax_convergence"])
        );
        assert_eq!(results[3]["formula"], "Si2");
        assert_contains(&results[4]["artifacts"], "structure.cif");
        assert_eq!(results[5]["status"], "fetched");
        assert_contains(&results[6]["error"], "call `calc_band_dos`");
    }
}

#[test]
fn bad_arguments_are_refused_and_start_nothing() {
    let workspace = Workspace::new();
    let mut client = workspace.client();
    let id = builtin(&mut client, "Si");
    for (extra, cause) in [
        (json!({ "ecut": 30 }), "`ecut` must be from 100 to 2500"),
        (json!({ "kpts_density": 0 }), "`kpts_density` must be"),
        (
            json!({ "max_retries": 3 }),
            "`max_retries` must be from 0 to 2",
        ),
        (json!({ "max_wait_s": -1 }), "`max_wait_s`"),
        (json!({ "engine": "castep" }), "`engine`"),
        (json!({ "run_id": id }), "either `query`"),
        (
            json!({ "hubbard_u": { "Fe": 4 } }),
            "only the structure's elements (Si)",
        ),
        (
            json!({ "hubbard_u": { "Si": -1 } }),
            "`hubbard_u` must be from 0 to 15",
        ),
        (json!({ "site_moments": [1] }), "needs 2 values"),
        (json!({ "query": "Unobtainium" }), "no built-in crystal"),
    ] {
        let mut arguments = json!({ "query": "Si", "use_builtin": true });
        arguments
            .as_object_mut()
            .unwrap()
            .extend(extra.as_object().unwrap().clone());
        assert_contains(
            client.refusal("run_verified_workflow", arguments).unwrap(),
            cause,
        );
    }
    for (tool, run_id, cause) in [
        ("relax_structure", json!("../runs"), "a path is not allowed"),
        (
            "get_run_status",
            json!("20260101-000000_si_0000"),
            "no such id",
        ),
        ("verify_run", json!("_logs"), "not a run"),
        ("cross_check", id.clone(), "no verified result"),
        ("show_plot", id, "no `bands.png`"),
    ] {
        assert_contains(
            client.refusal(tool, json!({ "run_id": run_id })).unwrap(),
            cause,
        );
    }
    let listing = client.call("list_runs", json!({})).unwrap();
    assert_eq!(
        (&listing["total"], &listing["runs"][0]["status"]),
        (&json!(1), &json!("fetched"))
    );
}

#[test]
fn the_key_file_sets_variables_and_its_key_stays_secret() {
    const KEY: &str = "k3yk3yk3yk3yk3yk3yk3yk3yk3yk3y00";
    let workspace = Workspace::new();
    let home = workspace.folder.path();
    std::fs::create_dir_all(home.join(".config/matmcp")).unwrap();
    let lines = format!(
        "\u{feff}export MP_API_KEY=\"{KEY}\"\r\n# MATMCP_RUNS=no\r\n\r\nMATMCP_RUNS = filed # here\r\n"
    );
    std::fs::write(home.join(".config/matmcp/env"), lines).unwrap();
    let launch = workspace.launch.clone().env("HOME", home);

    builtin(&mut launch.start().unwrap(), "Si");
    assert!(home.join("runs").is_dir() && !home.join("filed").exists());
    let mut client = launch.without_env("MATMCP_RUNS").start().unwrap();
    let refusal = client
        .refusal("get_run_status", json!({ "run_id": KEY }))
        .unwrap();
    assert!(!refusal.contains(KEY), "{refusal}");
    for log in std::fs::read_dir(home.join("filed/_logs")).unwrap() {
        assert!(
            !std::fs::read_to_string(log.unwrap().path())
                .unwrap()
                .contains(KEY)
        );
    }
}

#[test]
fn the_way_the_key_file_was_saved_changes_nothing() {
    let workspace = Workspace::new();
    let home = workspace.folder.path();
    std::fs::create_dir_all(home.join(".config/matmcp")).unwrap();
    let launch = workspace
        .launch
        .clone()
        .env("HOME", home)
        .without_env("MATMCP_RUNS");
    for bytes in as_editors_save("MATMCP_RUNS='año'\n") {
        std::fs::write(home.join(".config/matmcp/env"), bytes).unwrap();
        let request = json!({ "query": "Si", "use_builtin": true });
        let fetched = launch
            .start()
            .unwrap()
            .call("fetch_structure", request)
            .unwrap();
        assert!(
            fetched["cif"].as_str().unwrap().starts_with("año/"),
            "{fetched}"
        );
    }
}
