//! No tool and no file gives a gap unless the checks that it rests on have passed.

use std::fs;

use serde_json::{Value, json};
use simgate_testkit::{Client, assert_contains, assert_near};

use crate::support::{
    LIH_GAP_EV, Workspace, builtin, check, coarse_start, finish, lih_workflow, merged,
};

const FIELDS_WITH_A_GAP: [&str; 7] = [
    "band_gap_ev",
    "gap_ev",
    "direct_gap_ev",
    "gap_type",
    "vbm",
    "d_band_center",
    "provisional",
];
const PREFIXES_OF_FILES_WITH_A_GAP: [&str; 5] =
    ["bands.", "dos.", "pdos.png", "pdos.csv", "provisional"];

#[track_caller]
fn assert_no_gap(reply: &Value) {
    let text = reply.to_string();
    for field in FIELDS_WITH_A_GAP {
        assert!(
            !text.contains(&format!("\"{field}\":")),
            "`{field}` is in {text}"
        );
    }
    // The finding `gap_character` quotes the gap.
    for part in [r#""check":"gap_character""#, "bands.png"] {
        assert!(!text.contains(part), "`{part}` is in {text}");
    }
}

/// Asserts that neither the reading tools nor the run's result files give its gap.
#[track_caller]
fn assert_withheld(workspace: &Workspace, client: &mut Client, id: &Value) {
    let run = json!({ "run_id": id });
    for tool in ["get_run_status", "get_run_artifacts"] {
        assert_no_gap(&client.call(tool, run.clone()).unwrap());
    }
    let listing = client.call("list_runs", json!({})).unwrap();
    let mut rows = listing["runs"].as_array().unwrap().iter();
    assert_no_gap(rows.find(|row| row["run_id"] == *id).unwrap());
    assert_contains(
        client.refusal("show_plot", run.clone()).unwrap(),
        "withheld",
    );
    assert_contains(
        client.refusal("cross_check", run).unwrap(),
        "no verified result",
    );
    for entry in fs::read_dir(workspace.run_folder(id)).unwrap() {
        let file = entry.unwrap().path();
        let name = file.file_name().unwrap().to_string_lossy();
        for prefix in PREFIXES_OF_FILES_WITH_A_GAP {
            assert!(!name.starts_with(prefix), "{name}");
        }
        if name.ends_with(".json") {
            assert_no_gap(&serde_json::from_slice(&fs::read(&file).unwrap()).unwrap());
        }
    }
}

/// Returns the id of a new run of LiH that has passed.
fn verified_run(client: &mut Client) -> Value {
    let mut result = finish(client, "run_verified_workflow", lih_workflow());
    assert_eq!(result["status"], "pass", "{result}");
    result["run_id"].take()
}

#[test]
fn a_coarse_start_without_retries_is_rejected() {
    let workspace = Workspace::with_shared_gpaw();
    let mut client = workspace.client();
    let request = merged(lih_workflow(), json!({ "max_retries": 0 }));
    let result = finish(&mut client, "run_verified_workflow", request);
    assert_eq!(result["status"], "rejected_unconverged");
    assert_eq!(result["n_attempts"], 1);
    assert_contains(
        &result["root_cause"],
        "the cutoff is not converged from 200 eV, 1×1×1",
    );
    assert_contains(&result["root_cause"], "the k-grid is not converged");
    assert_no_gap(&result);
    assert_withheld(&workspace, &mut client, &result["run_id"]);
    let plot = json!({ "run_id": result["run_id"], "plot": "convergence" });
    client.picture("show_plot", plot).unwrap();
}

#[test]
fn a_coarse_start_is_retried_with_the_recommended_settings() {
    let workspace = Workspace::with_shared_gpaw();
    let result = finish(
        &mut workspace.client(),
        "run_verified_workflow",
        lih_workflow(),
    );
    assert_eq!(result["status"], "pass", "{result}");
    // The reference is published to 0.01 eV.
    let tolerance_ev = result["gap_uncertainty_ev"].as_f64().unwrap() + 0.01;
    assert_near(&result["band_gap_ev"], LIH_GAP_EV, tolerance_ev);
    assert_eq!(result["gap_type"], "direct");
    assert_eq!(result["cbm"]["label"], "X");
    let (first, second) = (&result["attempts"][0], &result["attempts"][1]);
    assert_eq!(first["params_converged"], false);
    assert_contains(&first["note"], "trying again at");
    assert!(second["kpts_density"].is_number());
    assert_eq!(first["recommended"]["kpts_density"], second["kpts_density"]);
}

#[test]
fn a_failed_verification_withdraws_the_gap() {
    let workspace = Workspace::with_shared_gpaw();
    let mut client = workspace.client();
    let id = verified_run(&mut client);
    let strict = json!({ "run_id": id, "gap_tol_ev": 0.001 });
    let verdict = client.call("verify_run", strict).unwrap();
    assert_eq!(verdict["status"], "rejected_by_verifier");
    assert_eq!(verdict["blocking_failures"], json!(["band_gap_vs_mp"]));
    assert_no_gap(&verdict);
    assert_withheld(&workspace, &mut client, &id);

    // A caller cannot loosen the tolerance beyond its default.
    let loose = json!({ "run_id": id, "gap_tol_ev": 9 });
    let verdict = client.call("verify_run", loose).unwrap();
    assert_contains(
        &check(&verdict, "band_gap_vs_mp")["detail"],
        "within 0.3 eV",
    );
    assert!(workspace.run_folder(&id).join("bands.png").is_file());
}

#[test]
fn single_steps_go_from_provisional_through_withheld_to_final() {
    let workspace = Workspace::with_shared_gpaw();
    let mut client = workspace.client();
    let id = builtin(&mut client, "LiH");
    let run = json!({ "run_id": id });
    let unchecked = finish(&mut client, "calc_band_dos", coarse_start(run.clone()));
    assert!(unchecked["band_gap_ev"].is_null(), "{unchecked}");
    assert!(
        unchecked["provisional"]["band_gap_ev"].is_number(),
        "{unchecked}"
    );
    assert_eq!(unchecked["params_verified"], false);
    let (_, plot) = client.picture("show_plot", run.clone()).unwrap();
    assert_eq!(plot["provisional"], true);

    let loose = json!({ "run_id": id, "tol_mev_per_atom": 1000 });
    let ladders = finish(&mut client, "check_convergence", loose);
    assert_eq!(ladders["converged"], true);
    assert_eq!(ladders["tol_mev_per_atom"], 5.0);
    assert_withheld(&workspace, &mut client, &id);

    let request = json!({ "run_id": id, "npoints": 0 });
    let converged = finish(&mut client, "calc_band_dos", request);
    assert_eq!(converged["params_verified"], true);
    assert_eq!(converged["ecut_ev"], ladders["recommended_ecut_ev"]);
    assert_near(&converged["band_gap_ev"], LIH_GAP_EV, 0.05);
    assert!(finish(&mut client, "calc_pdos", run.clone())["pdos_csv"].is_string());

    // The pass does not carry over to other settings, so their numbers are not the ones shown.
    let cheaper = finish(&mut client, "calc_band_dos", coarse_start(run));
    assert_contains(&cheaper["message"], "discarded");
    for field in ["ecut_ev", "band_gap_ev"] {
        assert_eq!(cheaper[field], converged[field]);
    }
}

#[test]
fn altered_evidence_is_not_sealed_again() {
    let workspace = Workspace::with_shared_gpaw();
    let mut client = workspace.client();
    let id = verified_run(&mut client);
    let run = json!({ "run_id": id });
    let table = workspace.run_folder(&id).join("bands.csv");
    let original = fs::read(&table).unwrap();
    fs::write(&table, "edited").unwrap();
    // The second `verify_run` would pass if the first had sealed the edit.
    for tool in ["verify_run", "verify_run", "get_run_status"] {
        let reply = client.call(tool, run.clone()).unwrap();
        assert_eq!(reply["blocking_failures"], json!(["evidence_intact"]));
        assert_no_gap(&reply);
    }
    assert_contains(
        client.refusal("calc_pdos", run.clone()).unwrap(),
        "bands.csv",
    );
    fs::write(&table, original).unwrap();
    assert_eq!(client.call("verify_run", run).unwrap()["verdict"], "pass");
}
