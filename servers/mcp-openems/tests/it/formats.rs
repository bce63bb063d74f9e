//! What version 1 stored opens whole, with the same figures. The archives are never made anew.

use serde_json::{Value, json};
use simgate_testkit::{assert_contains, assert_near};

use crate::replies::{assert_finding, number};
use crate::workspace::{Workspace, fixture};

#[test]
fn a_project_of_version_1_opens_with_its_runs() {
    let mut workspace = Workspace::with_stored_projects("version_1.tar.gz");
    workspace.call("oems_open_project", json!({ "name": "demo_patch" }));
    let results = workspace.call("oems_get_results", json!({}));
    // The published resonance is 2.473 GHz.
    assert_near(&results["f_res_ghz"], 2.473, 0.012);
    // If the model gave another scene than the run's, there would be a warning.
    assert_eq!(results["verdict"], "pass", "{results:#}");
    let claims = json!({ "claims": [{ "quantity": "Dmax", "value": 5.7, "unit": "dBi" }] });
    assert_eq!(
        workspace.call("verify_claims", claims)["all_supported"],
        true
    );
    let run = workspace
        .path("../demo_patch/runs")
        .join(results["run_id"].as_str().unwrap());
    assert_eq!(workspace.launch.audit(&run).unwrap()["intact"], true);
    for view in ["geometry", "smith", "pattern"] {
        workspace
            .client
            .picture("oems_show", json!({ "view": view }))
            .unwrap();
    }
    workspace.call("oems_generate_markdown_report", json!({}));
    workspace.call("oems_set_parameter", json!({ "name": "L", "value": 27 }));
}

fn with_stored_studies() -> Workspace {
    let mut workspace = Workspace::with_stored_projects("version_1_studies.tar.gz");
    std::fs::remove_dir_all(workspace.path("")).unwrap();
    workspace.client = workspace.launch_without_engine().start().unwrap();
    workspace
}

fn says_changed(reply: &Value) -> bool {
    let mut checks = reply["checks"].as_array().into_iter().flatten();
    checks.any(|finding| finding["check"] == "up_to_date" && finding["status"] != "pass")
}

#[test]
fn every_kind_of_run_of_version_1_gives_the_same_replies_and_passes_the_audit() {
    let mut workspace = with_stored_studies();
    assert_eq!(
        workspace.launch.audit_all(workspace.folder.path()).unwrap(),
        11
    );
    let replies = fixture("version_1_studies.replies.jsonl");
    let calls = workspace.client.replay_recorded_calls(&replies).unwrap();
    assert_eq!(calls.len(), 40);
    for call in calls {
        assert!(
            !says_changed(&call.reply),
            "{} {}: {:#}",
            call.tool,
            call.arguments,
            call.reply
        );
    }
    // One of the calls evaluated the far field from stored raw data, which sealed one more run.
    assert_eq!(
        workspace.launch.audit_all(workspace.folder.path()).unwrap(),
        12
    );
}

#[test]
fn results_of_version_1_are_out_of_date_only_while_the_design_differs() {
    let mut workspace = with_stored_studies();
    for project in ["shapes", "studies"] {
        for (length_mm, has_changed) in [(27, true), (28, false)] {
            workspace.call(
                "oems_set_parameter",
                json!({ "project": project, "name": "L", "value": length_mm }),
            );
            let results = workspace.call("oems_get_results", json!({ "project": project }));
            assert_eq!(says_changed(&results), has_changed, "{results:#}");
            assert_eq!(results["convergence_checked"], project == "studies");
        }
    }
    std::fs::write(workspace.folder.path().join("script/simulate.py"), "L = 1").unwrap();
    assert!(says_changed(
        &workspace.call("oems_get_results", json!({ "project": "script" }))
    ));
}

#[test]
fn runs_of_version_1_are_drawn_and_reported_and_their_script_is_known_as_generated() {
    let mut workspace = with_stored_studies();
    for arguments in [
        json!({ "project": "shapes", "view": "geometry" }),
        json!({ "project": "shapes", "view": "s11" }),
        json!({ "project": "shapes", "view": "pattern" }),
        json!({ "project": "studies", "view": "sweep", "name": "L" }),
        json!({ "project": "script", "view": "impedance" }),
    ] {
        let (png, _) = workspace.client.picture("oems_show", arguments).unwrap();
        assert!(png.starts_with(b"\x89PNG"));
    }
    for project in ["shapes", "studies"] {
        let here = json!({ "project": project });
        let f_res_ghz = number(&workspace.call("oems_get_results", here.clone())["f_res_ghz"]);
        workspace.call("oems_generate_markdown_report", here);
        let report =
            std::fs::read_to_string(workspace.folder.path().join(project).join("reporte.md"));
        assert_contains(report.unwrap(), &format!("{f_res_ghz:.4}"));
    }
    // A script that seemed to be edited by hand would be refused, or kept as a copy.
    let generated = workspace.call("oems_generate_script", json!({ "project": "shapes" }));
    assert_eq!(generated["previous_script"], Value::Null);
}

#[test]
fn a_run_of_version_1_says_so_if_a_mended_fault_could_have_touched_it() {
    let mut workspace = with_stored_studies();
    // This project has a cylinder, a slanted polygon and a lossy sheet.
    let results = workspace.call("oems_get_results", json!({ "project": "shapes" }));
    assert_finding(&results, "method_revision", "warn", "staircase");
    let claim = json!({ "quantity": "f_res_ghz", "value": results["f_res_ghz"] });
    let claims = json!({ "project": "shapes", "run_id": results["run_id"], "claims": [claim] });
    let report = workspace.call("verify_claims", claims);
    assert_eq!(report["all_supported"], true);
    assert_finding(&report, "method_revision", "warn", "loss of its copper");
}
