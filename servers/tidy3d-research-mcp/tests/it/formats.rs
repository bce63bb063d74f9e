//! What version 1 stored opens whole, with the same figures. The archives are never made anew.

use serde_json::json;
use simgate_testkit::{assert_contains, assert_near, unpack};

use crate::account::{Account, BUDGET, START, list_tasks, start_arguments, with};
use crate::fixtures::{fixture, read_json};
use crate::replies::check;
use crate::server::Server;

const STUDIES: &str = "version_1_studies.tar.gz";

#[test]
fn an_artifact_of_version_1_opens() {
    let mut server = Server::new();
    unpack(&fixture("version_1.tar.gz"), server.sandbox.folder.path()).unwrap();
    let id = "20261226-093220_strip-modes_2c87";
    let page = server.call(
        "read_normalized_artifact",
        json!({ "artifact_id": id, "quantity": "n_eff" }),
    );
    // The official client reads 2.55447527 from the file that it was made of.
    assert_contains(&page["observables_csv"], ",2.55447527");
    let audit = server
        .sandbox
        .launch
        .audit(&server.sandbox.artifacts().join(id))
        .unwrap();
    assert_eq!(audit["intact"], true);
    server
        .client
        .picture("show", json!({ "artifact_id": id }))
        .unwrap();
    assert_eq!(
        server.call("compare_results", json!({ "artifact_ids": [id, id] }))["converged"],
        false
    );
}

#[test]
fn comparisons_and_tasks_of_version_1_give_the_same_replies_and_pass_the_audit() {
    let mut server = Server::with_variable(BUDGET, "2");
    unpack(&fixture(STUDIES), server.sandbox.folder.path()).unwrap();
    let audited = server.sandbox.launch.audit_all(&server.sandbox.artifacts());
    // There are six artifacts and two comparisons.
    assert_eq!(audited.unwrap(), 8);
    let replies = fixture("version_1_studies.replies.jsonl");
    let calls = server.client.replay_recorded_calls(&replies).unwrap();
    assert_eq!(calls.len(), 14);
}

#[test]
fn only_results_that_a_mended_fault_can_have_touched_say_so() {
    let mut server = Server::new();
    for archive in ["method_1.tar.gz", "version_1.tar.gz", STUDIES] {
        unpack(&fixture(archive), server.sandbox.folder.path()).unwrap();
    }
    let audited = server.sandbox.launch.audit_all(&server.sandbox.artifacts());
    assert_eq!(audited.unwrap(), 15);
    let claims = json!([{ "quantity": "verdict", "label": "pass" }]);
    for (id, fault) in [
        ("20270101-053727_synthetic-l5_75ad", Some("S-parameters")),
        (
            "20270101-053728_synthetic-evanescent-orders_dc8e",
            Some("evanescent"),
        ),
        ("20261226-093220_strip-modes_2c87", Some("plane")),
        ("20261231-075056_diverged_3524", Some("divergence")),
        (
            "20270101-053729_comparison_a7c8",
            Some("would not be final"),
        ),
        ("20270101-053728_synthetic-drift-45_da8e", None),
        ("20261231-075056_fdve-1_fd33", None),
        ("20261231-075056_comparison_0d07", None),
    ] {
        let mut replies =
            vec![server.call("verify_claims", json!({ "run_id": id, "claims": claims }))];
        if !id.contains("comparison") {
            replies.push(server.call("read_normalized_artifact", json!({ "artifact_id": id })));
        }
        for reply in replies {
            match fault {
                Some(fault) => assert_contains(&check(&reply, "method_revision")["detail"], fault),
                None => assert!(
                    !reply["checks"].to_string().contains("method_revision"),
                    "{id}"
                ),
            }
        }
    }
}

#[test]
fn a_new_artifact_completes_a_study_of_version_1() {
    let mut server = Server::new();
    unpack(&fixture(STUDIES), server.sandbox.folder.path()).unwrap();
    let finest = server.normalize("grid_45.hdf5");
    let ids = json!([
        "20261231-075055_grid-20_3dc3",
        "20261231-075055_grid-30_cd09",
        finest["artifact_id"]
    ]);
    let comparison = server.call("compare_results", json!({ "artifact_ids": ids }));
    assert_eq!(comparison["verdict"], "pass", "{comparison:#}");
    assert_eq!(comparison["results"][0]["standing"], "final");
}

#[test]
fn the_ledger_of_version_1_still_guards_its_tasks() {
    let account = Account::with_budget("1");
    unpack(&fixture(STUDIES), account.sandbox.folder.path()).unwrap();
    for task in ["fdve-1", "fdve-2", "fdve-3", "fdve-4"] {
        // A record names the service that has its task, and the fake's port is new in each test.
        let file = account
            .sandbox
            .artifacts()
            .join(format!("_cloud/tasks/{task}.json"));
        let record = with(read_json(&file), "endpoint", account.fake.api.url() + "/");
        std::fs::write(file, record.to_string()).unwrap();
        // The service calls every task a draft, so only the ledger knows better.
        account.fake.set(task, json!({}));
    }
    let mut server = account.server();
    for (task, cause) in [
        ("fdve-1", "twice"),
        ("fdve-2", "twice"),
        ("fdve-3", "may have been submitted before"),
    ] {
        assert_contains(server.refusal(START, start_arguments(task)).unwrap(), cause);
    }
    let started = server.call(START, start_arguments("fdve-4")).unwrap();
    // Before this start, 0.1 was billed and twice 0.3 reserved.
    assert_near(&started["remaining_budget_flexcredits"], 0.0, 1e-9);
    assert_eq!(account.fake.billed_submissions(), 1);
}

#[test]
fn records_of_format_version_1_still_open() {
    let account = Account::with_budget("1");
    let folder = account.sandbox.artifacts().join("_cloud");
    std::fs::create_dir_all(folder.join("tasks")).unwrap();
    for file in ["ledger.json", "tasks/fdve-1.json"] {
        let stored = fixture("cloud/version_1").join(file);
        std::fs::copy(stored, folder.join(file)).unwrap();
    }
    let listed = list_tasks(&mut account.server());
    assert_eq!(listed["tasks"][0]["task_name"], "demo");
    assert_eq!(listed["tasks"][0]["state"], "billed");
    assert_eq!(listed["remaining_budget_flexcredits"], 0.9);
}
