//! Claims, audits and pages of real runs.

use std::fs;

use serde_json::json;
use simgate_testkit::browse;

use crate::replies::{assert_finding, number};
use crate::workspace::Workspace;

#[test]
fn a_runs_record_answers_claims_until_it_is_altered() {
    let (mut workspace, _) = Workspace::with_solved_rough_patch();
    let run = workspace.call("oems_get_results", json!({}));
    workspace.call("oems_delete_port", json!({ "number": 1 }));
    let claims = json!([
        { "quantity": "f_res", "value": format!("{:.0}", 1e3 * number(&run["f_res_ghz"])), "unit": "MHz" },
        { "quantity": "Dmax", "value": run["farfield"][0]["gain_dBi"], "unit": "dBi" },
    ]);
    let report = workspace.call("verify_claims", json!({ "claims": claims }));
    assert_eq!(report["claims"][0]["status"], "supported");
    assert_eq!(
        report["claims"][1]["true_value"],
        run["farfield"][0]["Dmax_dBi"]
    );
    assert_finding(&report, "up_to_date", "warn", "changed");
    let failed = workspace.run();
    assert_eq!(
        workspace.call("verify_claims", json!({ "claims": claims }))["claims"][0]["status"],
        "no_evidence"
    );

    let [id, failed_id] = [&run, &failed].map(|it| it["run_id"].as_str().unwrap());
    let pages = browse(&workspace.path("runs")).unwrap();
    assert_eq!(pages[id]["plots"].as_array().unwrap().len(), 4);
    for part in [
        "Resonance",
        "The error of the mesh",
        "What was solved",
        "37.58",
    ] {
        simgate_testkit::assert_contains(&pages[id]["text"], part);
    }
    assert!(
        pages[failed_id]["text"]
            .as_str()
            .unwrap()
            .contains("No result")
    );
    assert_eq!(
        run["record_html"],
        json!(workspace.path(&format!("runs/{id}.html")))
    );

    let [folder, failed_folder] = [id, failed_id].map(|id| workspace.path("runs").join(id));
    assert_eq!(workspace.launch.audit(&folder).unwrap()["intact"], true);
    assert_eq!(
        workspace.launch.audit(&failed_folder).unwrap()["derived_verdict"],
        "fail"
    );
    fs::write(folder.join("s11.csv"), "").unwrap();
    assert_finding(
        &workspace.launch.audit(&folder).unwrap(),
        "evidence_intact",
        "fail",
        "s11.csv",
    );
    let report = workspace.call("verify_claims", json!({ "run_id": id, "claims": claims }));
    assert_eq!(report["claims"][0]["status"], "no_evidence");
}
