//! Tool definitions, the official client, calls that must be refused, and the key file.

use std::fs;

use serde_json::json;
use simgate_testkit::{
    Protocol, as_editors_save, assert_contains, check_tool_definitions, check_tool_reference,
    files_under,
};

use crate::support::{Workspace, builtin, merged};

const PROTOCOLS: [Protocol; 2] = [Protocol::Handshake, Protocol::Stateless];
/// In the home folder that [`Workspace::new`] gives the server.
const KEY_FILE: &str = "home/.config/matmcp/env";

#[test]
fn definitions_are_portable_and_the_same_in_both_protocols() {
    let workspace = Workspace::new();
    let [tools, stateless_tools] = PROTOCOLS.map(|protocol| {
        let mut client = workspace.launch.clone().protocol(protocol).start().unwrap();
        client.tools().unwrap()
    });
    assert_eq!(tools, stateless_tools);
    check_tool_definitions(&tools, 45_000).unwrap();
    let tools = workspace.launch.whole_tools().unwrap();
    check_tool_reference("matmcp", &tools, |_| "").unwrap();
    for tool in tools {
        insta::assert_json_snapshot!(tool["name"].as_str().unwrap(), tool);
    }
}

#[test]
fn bad_arguments_are_refused_and_start_nothing() {
    let workspace = Workspace::new();
    let mut client = workspace.client();
    let id = builtin(&mut client, "Si");
    for (fault, cause) in [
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
        let arguments = merged(json!({ "query": "Si", "use_builtin": true }), fault);
        let refusal = client.refusal("run_verified_workflow", arguments).unwrap();
        assert_contains(refusal, cause);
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
        let refusal = client.refusal(tool, json!({ "run_id": run_id })).unwrap();
        assert_contains(refusal, cause);
    }
    let listing = client.call("list_runs", json!({})).unwrap();
    assert_eq!(listing["total"], 1);
    assert_eq!(listing["runs"][0]["status"], "fetched");
}

#[test]
fn the_key_file_sets_variables_and_its_key_stays_secret() {
    const KEY: &str = "k3yk3yk3yk3yk3yk3yk3yk3yk3yk3y00";
    let workspace = Workspace::new();
    let lines = format!(
        "\u{feff}export MP_API_KEY=\"{KEY}\"\r\n# MATMCP_RUNS=no\r\n\r\nMATMCP_RUNS = from_file # here\r\n"
    );
    workspace.write(KEY_FILE, lines);
    let runs_from_file = workspace.folder.path().join("from_file");

    // The environment overrides the file.
    builtin(&mut workspace.client(), "Si");
    assert!(workspace.runs_folder().is_dir() && !runs_from_file.exists());

    let launch = workspace.launch.clone().without_env("MATMCP_RUNS");
    let mut client = launch.start().unwrap();
    let refusal = client
        .refusal("get_run_status", json!({ "run_id": KEY }))
        .unwrap();
    assert!(!refusal.contains(KEY), "{refusal}");
    let logs = files_under(&runs_from_file.join("_logs")).unwrap();
    let logged: String = logs
        .iter()
        .map(|log| fs::read_to_string(log).unwrap())
        .collect();
    assert!(
        logged.contains("get_run_status") && !logged.contains(KEY),
        "{logged}"
    );
}

#[test]
fn the_way_the_key_file_was_saved_changes_nothing() {
    let workspace = Workspace::new();
    let launch = workspace.launch.clone().without_env("MATMCP_RUNS");
    for bytes in as_editors_save("MATMCP_RUNS='año'\n") {
        workspace.write(KEY_FILE, bytes);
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

mod needs_engine {
    use super::*;

    #[test]
    fn the_official_client_lists_and_calls_tools() {
        for protocol in PROTOCOLS {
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
            let launch = workspace.launch.clone().protocol(protocol);
            let replies = launch.call_with_official_client(&calls).unwrap();
            let [
                fetched,
                listing,
                verified,
                status,
                artifacts,
                cancelled,
                projected,
            ] = &replies[..]
            else {
                panic!("{replies:#?}");
            };
            assert_eq!(fetched["n_atoms"], 3);
            assert_eq!(listing["total"], 2);
            assert_eq!(verified["blocking_failures"], json!(["relax_convergence"]));
            assert_eq!(status["formula"], "Si2");
            assert_contains(&artifacts["artifacts"], "structure.cif");
            assert_eq!(cancelled["status"], "fetched");
            assert_contains(&projected["error"], "call `calc_band_dos`");
        }
    }
}

#[test]
fn every_client_gets_the_settings_of_the_shell_and_no_key() {
    let workspace = Workspace::new();
    let id = builtin(&mut workspace.client(), "Si");
    for listing in workspace
        .launch
        .replay_clients("list_runs", &json!({}))
        .unwrap()
    {
        assert_contains(listing, id.as_str().unwrap());
    }
    let settings = [
        ("MATMCP_QE_PSEUDO_DIR", "/pseudo"),
        ("MATMCP_TIME_LIMIT_S", "77"),
        ("LD_LIBRARY_PATH", "/opt/mpi/lib"),
        ("PYTHONPATH", "/opt/gpaw"),
    ];
    let launch = (settings.iter()).fold(workspace.launch.clone(), |launch, (name, value)| {
        launch.env(name, value)
    });
    let launch = launch
        .env("MP_API_KEY", "s3cret-key")
        .env("HTTPS_PROXY", "http://me:s3cret@127.0.0.1:9");
    let entry = launch.subcommand(&["config", "--client", "codex"]).unwrap();
    for (name, value) in settings {
        assert_contains(&entry, &format!("{name} = \"{value}\""));
    }
    for part in [
        "MATMCP_OPTIMADE_URL = ",
        "SIMGATE_CORES = ",
        "\"MP_API_KEY\"",
        "\"HTTPS_PROXY\"",
    ] {
        assert_contains(&entry, part);
    }
    assert!(!entry.contains("s3cret"), "{entry}");
}
