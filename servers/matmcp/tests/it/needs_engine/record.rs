//! The record's pages, as Chromium shows them from the disk.

use serde_json::json;
use simgate_testkit::{assert_contains, browse};

use crate::support::{Workspace, fcc_poscar, finish, lih_workflow};

const CONVERGENCE_PLOT: &str = "The change from each setting to the next";

#[test]
fn every_run_has_a_page_and_only_a_verified_one_shows_a_gap() {
    let workspace = Workspace::with_shared_gpaw();
    let mut client = workspace.client();
    let passed = finish(&mut client, "run_verified_workflow", lih_workflow());
    let gap = format!("{:.3}", passed["band_gap_ev"].as_f64().unwrap());
    assert!(workspace.path(&passed["record_html"]).is_file());
    // GPAW has no data for actinium, so this run fails. Its file's name must be escaped in HTML.
    let name = "<i>&amp;\"#1.vasp";
    workspace.write(name, fcc_poscar(5.3, &[("Ac", 0.0)]));
    let failed = finish(
        &mut client,
        "run_verified_workflow",
        json!({ "query": name }),
    );
    let [passed_id, failed_id] = [&passed, &failed].map(|reply| reply["run_id"].as_str().unwrap());

    let pages = browse(&workspace.runs_folder()).unwrap();
    let list = pages["index"]["text"].as_str().unwrap();
    let is_newest_first = list.find(failed_id).unwrap() < list.find(passed_id).unwrap();
    assert!(is_newest_first, "{list}");
    assert_contains(list, &format!("{gap} eV\tdirect"));
    assert_contains(list, name);
    assert_eq!(
        pages[passed_id]["plots"],
        json!([
            "The computed cell",
            "Band structure",
            "Density of states",
            CONVERGENCE_PLOT
        ])
    );
    for part in [&gap, "Convergence gate", "Attempts", "bands.csv"] {
        assert_contains(&pages[passed_id]["text"], part);
    }
    let root_cause = failed["root_cause"].as_str().unwrap();
    for part in [
        "error",
        "No result",
        name,
        &root_cause.lines().next().unwrap().replace('`', ""),
    ] {
        assert_contains(pages[failed_id]["text"].as_str().unwrap(), part);
    }

    // A tolerance that no calculation meets turns the verdict to `fail`.
    let strict = json!({ "run_id": passed_id, "gap_tol_ev": 1e-6 });
    assert_eq!(
        client.call("verify_run", strict).unwrap()["verdict"],
        "fail"
    );
    let pages = browse(&workspace.runs_folder()).unwrap();
    assert_contains(&pages["index"]["text"], "rejected by verifier");
    assert_contains(&pages[passed_id]["text"], "Reference gap");
    assert_eq!(
        pages[passed_id]["plots"],
        json!(["The computed cell", CONVERGENCE_PLOT])
    );
    for withheld in [&gap, "bands.csv", "dos.csv"] {
        assert!(!pages.to_string().contains(withheld), "{withheld}: {pages}");
    }
}

#[test]
fn a_verified_result_outlives_a_cheaper_attempt_a_failed_one_and_clean() {
    let workspace = Workspace::with_engines();
    let mut client = workspace.client();
    let passed = finish(&mut client, "run_verified_workflow", lih_workflow());
    let (id, gap) = (&passed["run_id"], &passed["band_gap_ev"]);
    assert!(gap.is_number(), "{passed}");

    let cheap = finish(
        &mut client,
        "calc_band_dos",
        json!({ "run_id": id, "ecut": 150, "npoints": 0 }),
    );
    assert_contains(&cheap["message"], "discarded");
    assert_eq!(&cheap["band_gap_ev"], gap);
    let mut broken = workspace.client_with("MATMCP_PYTHON", "false");
    let failed = finish(
        &mut broken,
        "run_verified_workflow",
        json!({ "run_id": id }),
    );
    assert_eq!(failed["status"], "error");
    assert_eq!(
        &client.call("list_runs", json!({})).unwrap()["runs"][0]["band_gap_ev"],
        gap
    );

    let densities = || {
        let files = simgate_testkit::files_under(&workspace.runs_folder()).unwrap();
        Vec::from_iter(files.into_iter().filter(|file| file.ends_with("gs.gpw")))
    };
    let density = densities().remove(0);
    std::fs::write(&density, "changed").unwrap();
    assert_eq!(
        workspace.launch.audit(&workspace.run_folder(id)).unwrap()["intact"],
        false
    );
    workspace.launch.subcommand(&["clean", "--remove"]).unwrap();
    assert!(densities().is_empty());
    assert_eq!(
        workspace
            .launch
            .audit_all(&workspace.runs_folder())
            .unwrap(),
        1
    );
    let more = finish(
        &mut client,
        "calc_band_dos",
        json!({ "run_id": id, "npoints": 20 }),
    );
    simgate_testkit::assert_near(&more["band_gap_ev"], gap.as_f64().unwrap(), 1e-3);
}
