//! What version 1 stored opens whole. The archive is never made anew.

use serde_json::json;
use simgate_testkit::{repository, unpack};

use crate::{Workspace, assert_near};

#[test]
fn the_runs_and_the_batch_of_version_1_open() {
    let workspace = Workspace::new();
    let archive = repository().join("servers/matmcp/tests/fixtures/version_1.tar.gz");
    unpack(&archive, workspace.folder.path()).unwrap();
    let mut client = workspace.client();
    let runs = client.call("list_runs", json!({})).unwrap()["runs"].take();
    let statuses: Vec<_> = runs
        .as_array()
        .unwrap()
        .iter()
        .map(|run| &run["status"])
        .collect();
    assert_eq!(statuses, ["imported", "pass"]);
    for run in runs.as_array().unwrap() {
        let audit = workspace
            .launch
            .audit(&workspace.run_folder(&run["run_id"]))
            .unwrap();
        assert_eq!(audit["intact"], true, "{audit}");
    }

    // PBE's gap of silicon (github.com/MaxGrossmann/mbpt_benchmark).
    let id = &runs[1]["run_id"];
    assert_near(&runs[1]["band_gap_ev"], 0.56, 0.03);
    let claims =
        json!({ "run_id": id, "claims": [{ "quantity": "gap_type", "label": "indirect" }] });
    assert_eq!(
        client.call("verify_claims", claims).unwrap()["all_supported"],
        true
    );
    assert_eq!(
        client.call("verify_run", json!({ "run_id": id })).unwrap()["verdict"],
        "pass"
    );
    let batch = client
        .call(
            "get_batch_status",
            json!({ "batch_id": "batch-f8a2d1174e33" }),
        )
        .unwrap();
    assert_eq!(&batch["rows"][0]["run_id"], id);
}
