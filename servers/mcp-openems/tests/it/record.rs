//! Claims, audits and pages of real runs, and the skill's examples.

use std::fs;

use serde_json::json;
use simgate_testkit::browse;

use crate::{Bench, assert_finding};

#[test]
fn a_runs_record_answers_claims_until_it_is_altered() {
    let mut bench = Bench::with_rough_patch();
    let run = bench.run();
    bench.call("oems_delete_port", json!({ "number": 1 }));
    let claims = json!([
        { "quantity": "f_res", "value": format!("{:.0}", 1e3 * crate::number(&run["f_res_ghz"])), "unit": "MHz" },
        { "quantity": "Dmax", "value": run["farfield"][0]["gain_dBi"], "unit": "dBi" },
    ]);
    let report = bench.call("verify_claims", json!({ "claims": claims }));
    assert_eq!(report["claims"][0]["status"], "supported");
    assert_eq!(
        report["claims"][1]["true_value"],
        run["farfield"][0]["Dmax_dBi"]
    );
    assert_finding(&report, "up_to_date", "warn", "changed");
    let failed = bench.run();
    assert_eq!(
        bench.call("verify_claims", json!({ "claims": claims }))["claims"][0]["status"],
        "no_evidence"
    );

    let [id, failed_id] = [&run, &failed].map(|it| it["run_id"].as_str().unwrap());
    let pages = browse(&bench.path("runs")).unwrap();
    assert_eq!(pages[id]["plots"].as_array().unwrap().len(), 3);
    assert!(pages[id]["text"].as_str().unwrap().contains("f_res_ghz"));
    assert!(
        pages[failed_id]["text"]
            .as_str()
            .unwrap()
            .contains("No result")
    );
    assert_eq!(
        run["record_html"],
        json!(bench.path(&format!("runs/{id}.html")))
    );

    let folders = [id, failed_id].map(|id| bench.path("runs").join(id));
    let [audit, of_failed] = folders.each_ref().map(|it| bench.launch.audit(it).unwrap());
    assert_eq!(
        (&audit["intact"], &of_failed["derived_verdict"]),
        (&json!(true), &json!("fail"))
    );
    fs::write(folders[0].join("s11.csv"), "").unwrap();
    assert_finding(
        &bench.launch.audit(&folders[0]).unwrap(),
        "evidence_intact",
        "fail",
        "s11.csv",
    );
    let report = bench.call("verify_claims", json!({ "run_id": id, "claims": claims }));
    assert_eq!(report["claims"][0]["status"], "no_evidence");
}

#[test]
fn the_examples_of_the_skill_end_in_supported_claims() {
    let results = Bench::new()
        .client
        .run_examples("skills/mcp-openems/SKILL.md", |_, _| {})
        .unwrap();
    assert_eq!(
        results.last().unwrap()["all_supported"],
        true,
        "{:#}",
        json!(results)
    );
}
