//! The record's pages, as Chromium shows them from the disk.

use std::fs;

use serde_json::json;
use simgate_testkit::browse;

use crate::{Workspace, assert_contains, finish};

#[test]
fn every_run_has_a_page_and_only_a_verified_one_shows_a_gap() {
    let workspace = Workspace::new();
    let mut client = workspace.client();
    let passed = finish(
        &mut client,
        "run_verified_workflow",
        json!({ "query": "LiH", "use_builtin": true, "npoints": 0 }),
    );
    let gap = format!("{:.3}", passed["band_gap_ev"].as_f64().unwrap());
    assert!(workspace.path(&passed["record_html"]).is_file());
    // GPAW has no data for actinium, so this run fails.
    let name = "<i>&amp;\"#1.vasp";
    fs::write(
        workspace.folder.path().join(name),
        "x\n5.3\n0 .5 .5\n.5 0 .5\n.5 .5 0\nAc\n1\nDirect\n0 0 0\n",
    )
    .unwrap();
    let failed = finish(
        &mut client,
        "run_verified_workflow",
        json!({ "query": name }),
    );
    let [passed_id, failed_id] = [&passed, &failed].map(|reply| reply["run_id"].as_str().unwrap());

    let pages = browse(&workspace.folder.path().join("runs")).unwrap();
    let list = pages["index"]["text"].as_str().unwrap();
    assert!(
        list.find(failed_id).unwrap() < list.find(passed_id).unwrap(),
        "{list}"
    );
    assert_contains(list, &format!("{gap} eV\tdirect"));
    assert_contains(list, name);
    assert_eq!(
        pages[passed_id]["plots"],
        json!([
            "Band structure",
            "Density of states",
            "The change from each setting to the next"
        ])
    );
    for part in [&gap, "convergence_gate", "Attempts", "bands.csv"] {
        assert_contains(&pages[passed_id]["text"], part);
    }
    let failure = pages[failed_id]["text"].as_str().unwrap();
    for part in [
        "error",
        "No result",
        name,
        failed["root_cause"]
            .as_str()
            .unwrap()
            .lines()
            .next()
            .unwrap(),
    ] {
        assert_contains(failure, part);
    }

    // A tolerance that no calculation meets turns the verdict to `fail`.
    let verdict = client
        .call(
            "verify_run",
            json!({ "run_id": passed_id, "gap_tol_ev": 1e-6 }),
        )
        .unwrap();
    assert_eq!(verdict["verdict"], "fail");
    let pages = browse(&workspace.folder.path().join("runs")).unwrap();
    assert_contains(&pages["index"]["text"], "rejected_by_verifier");
    assert_contains(&pages[passed_id]["text"], "band_gap_vs_mp");
    assert_eq!(
        pages[passed_id]["plots"],
        json!(["The change from each setting to the next"])
    );
    for hidden in [&gap, "bands.csv", "dos.csv"] {
        assert!(!pages.to_string().contains(hidden), "{hidden}: {pages}");
    }
}
