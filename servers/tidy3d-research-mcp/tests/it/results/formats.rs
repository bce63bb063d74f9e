//! What version 1 stored opens whole. The archive is never made anew.

use serde_json::json;
use simgate_testkit::unpack;

use super::Server;
use crate::{assert_contains, fixture};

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
