//! No gap without a passed gate, by any route. LiH is the cheapest crystal that has one.

use serde_json::{Value, json};
use simgate_testkit::Client;

use crate::{Workspace, assert_contains, assert_near, builtin, check, finish};

/// PBE at the measured lattice constant (Borlido et al., J. Chem. Theory Comput. 15, 5069).
const GAP_EV: f64 = 3.0;

#[track_caller]
fn assert_no_gap(reply: &Value) {
    let text = reply.to_string();
    for field in [
        "band_gap_ev",
        "gap_ev",
        "direct_gap_ev",
        "gap_type",
        "vbm",
        "d_band_center",
        "provisional",
    ] {
        assert!(
            !text.contains(&format!("\"{field}\":")),
            "`{field}` is in {text}"
        );
    }
    assert!(
        !text.contains("gap_character") && !text.contains("bands.png"),
        "{text}"
    );
}

#[track_caller]
fn assert_withheld(workspace: &Workspace, client: &mut Client, id: &Value) {
    let run = json!({ "run_id": id });
    for tool in ["get_run_status", "get_run_artifacts"] {
        assert_no_gap(&client.call(tool, run.clone()).unwrap());
    }
    let listing = client.call("list_runs", json!({})).unwrap();
    assert_no_gap(
        listing["runs"]
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["run_id"] == *id)
            .unwrap(),
    );
    assert_contains(
        client.refusal("show_plot", run.clone()).unwrap(),
        "withheld",
    );
    assert_contains(
        client.refusal("cross_check", run).unwrap(),
        "no verified result",
    );
    for entry in std::fs::read_dir(workspace.run_folder(id)).unwrap() {
        let (path, name) = entry
            .map(|entry| (entry.path(), entry.file_name().into_string().unwrap()))
            .unwrap();
        assert!(
            !["bands.", "dos.", "pdos.png", "pdos.csv", "provisional"]
                .iter()
                .any(|start| name.starts_with(start)),
            "{name}"
        );
        if name.ends_with(".json") {
            assert_no_gap(&serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap());
        }
    }
}

/// One test, so that its parts share their calculations.
#[test]
fn a_gap_is_released_only_while_its_proof_holds() {
    let workspace = Workspace::new();
    let mut client = workspace.client();
    a_bad_start_without_retries_is_refused(&workspace, &mut client);
    let id = a_bad_start_is_repaired(&mut client);
    a_failed_verification_withdraws_the_gap(&workspace, &mut client, &id);
    single_steps_go_from_provisional_to_final_to_withheld(&workspace, &mut client);
    altered_evidence_is_not_sealed_again(&workspace, &mut client, &id);
}

fn bad_start() -> Value {
    json!({ "query": "LiH", "use_builtin": true, "ecut": 200, "kpts_density": 1, "npoints": 0 })
}

fn a_bad_start_without_retries_is_refused(workspace: &Workspace, client: &mut Client) {
    let mut request = bad_start();
    request["max_retries"] = json!(0);
    let result = finish(client, "run_verified_workflow", request);
    assert_eq!(
        (&result["status"], &result["n_attempts"]),
        (&json!("rejected_unconverged"), &json!(1))
    );
    assert_contains(
        &result["root_cause"],
        "the cutoff is not converged from 200 eV, 1×1×1",
    );
    assert_contains(&result["root_cause"], "the k-grid is not converged");
    assert_no_gap(&result);
    assert_withheld(workspace, client, &result["run_id"]);
    client
        .picture(
            "show_plot",
            json!({ "run_id": result["run_id"], "plot": "convergence" }),
        )
        .unwrap();
}

fn a_bad_start_is_repaired(client: &mut Client) -> Value {
    let mut result = finish(client, "run_verified_workflow", bad_start());
    assert_eq!(result["status"], "pass", "{result}");
    assert_near(
        &result["band_gap_ev"],
        GAP_EV,
        result["gap_uncertainty_ev"].as_f64().unwrap() + 0.01,
    );
    assert_eq!(
        (&result["gap_type"], &result["cbm"]["label"]),
        (&json!("direct"), &json!("X"))
    );
    let [first, second] = [0, 1].map(|index| &result["attempts"][index]);
    assert_eq!(first["params_converged"], false);
    assert_contains(&first["note"], "trying again at");
    assert_eq!(first["recommended"]["kpts_density"], second["kpts_density"]);
    result["run_id"].take()
}

fn a_failed_verification_withdraws_the_gap(workspace: &Workspace, client: &mut Client, id: &Value) {
    let verdict = client
        .call("verify_run", json!({ "run_id": id, "gap_tol_ev": 0.001 }))
        .unwrap();
    assert_eq!(verdict["status"], "rejected_by_verifier");
    assert_eq!(verdict["blocking_failures"], json!(["band_gap_vs_mp"]));
    assert_no_gap(&verdict);
    assert_withheld(workspace, client, id);

    let verdict = client
        .call("verify_run", json!({ "run_id": id, "gap_tol_ev": 9 }))
        .unwrap();
    assert_contains(
        &check(&verdict, "band_gap_vs_mp")["detail"],
        "within 0.3 eV",
    );
    assert!(workspace.run_folder(id).join("bands.png").is_file());
}

fn single_steps_go_from_provisional_to_final_to_withheld(
    workspace: &Workspace,
    client: &mut Client,
) {
    let id = builtin(client, "LiH");
    let run = json!({ "run_id": id });
    let poor = json!({ "run_id": id, "ecut": 200, "kpts_density": 1, "npoints": 0 });
    let early = finish(client, "calc_band_dos", poor.clone());
    assert!(
        early["band_gap_ev"].is_null() && early["provisional"]["band_gap_ev"].is_number(),
        "{early}"
    );
    assert_eq!(early["params_verified"], false);
    assert_eq!(
        client.picture("show_plot", run.clone()).unwrap().1["provisional"],
        true
    );

    let ladders = finish(
        client,
        "check_convergence",
        json!({ "run_id": id, "tol_mev_per_atom": 1000 }),
    );
    assert_eq!(
        (&ladders["converged"], &ladders["tol_mev_per_atom"]),
        (&json!(true), &json!(5.0))
    );
    assert_withheld(workspace, client, &id);

    let good = finish(
        client,
        "calc_band_dos",
        json!({ "run_id": id, "npoints": 0 }),
    );
    assert_eq!(
        (&good["params_verified"], &good["ecut_ev"]),
        (&json!(true), &ladders["recommended_ecut_ev"])
    );
    assert_near(&good["band_gap_ev"], GAP_EV, 0.05);
    assert!(finish(client, "calc_pdos", run.clone())["pdos_csv"].is_string());

    // The pass does not carry over to other parameters.
    assert_no_gap(&finish(client, "calc_band_dos", poor));
    assert_no_gap(&finish(client, "calc_pdos", run));
    assert_withheld(workspace, client, &id);
}

fn altered_evidence_is_not_sealed_again(workspace: &Workspace, client: &mut Client, id: &Value) {
    let (run, table) = (
        json!({ "run_id": id }),
        workspace.run_folder(id).join("bands.csv"),
    );
    let original = std::fs::read(&table).unwrap();
    std::fs::write(&table, "improved").unwrap();
    for tool in ["verify_run", "verify_run", "get_run_status"] {
        let reply = client.call(tool, run.clone()).unwrap();
        assert_eq!(reply["blocking_failures"], json!(["evidence_intact"]));
        assert_no_gap(&reply);
    }
    assert_contains(
        client.refusal("calc_pdos", run.clone()).unwrap(),
        "bands.csv",
    );
    std::fs::write(&table, original).unwrap();
    assert_eq!(client.call("verify_run", run).unwrap()["verdict"], "pass");
}
