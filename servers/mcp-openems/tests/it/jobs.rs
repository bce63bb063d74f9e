//! Runs in the background, and runs that are not needed.

use serde_json::json;

use crate::{Bench, assert_finding};

#[test]
fn a_run_outlives_its_server_and_another_finds_its_result() {
    let mut bench = Bench::with_rough_patch();
    let started = bench.call(
        "oems_run_simulation",
        json!({ "wait": false, "prediction": "2.4 GHz" }),
    );
    assert_eq!(started["status"], "running");
    std::mem::replace(&mut bench.client, bench.launch.start().unwrap())
        .kill()
        .unwrap();
    let ended = bench.finish("oems_simulation_status", json!({}));
    assert!(ended["f_res_ghz"].is_number());
    assert_eq!(ended["prediction"], "2.4 GHz");
    let state = bench.json("../_run_state.json");
    assert_eq!(
        (&state["status"], &state["exit_code"]),
        (&json!("finished"), &json!(0))
    );
    assert!(bench.text("simulation.log").contains("openEMS"));
}

#[test]
fn a_stopped_run_gives_no_result_and_frees_the_project() {
    let mut bench = Bench::with_tuned_patch();
    assert_eq!(
        bench.call("oems_simulation_status", json!({}))["status"],
        "idle"
    );
    // A minute of work, so that it cannot end by itself first.
    bench.call(
        "oems_set_mesh",
        json!({ "method": "article", "divisor": 30 }),
    );
    bench.call("oems_run_simulation", json!({ "wait": false }));
    loop {
        let status = bench.call("oems_simulation_status", json!({ "max_wait_s": 0.1 }));
        assert_eq!(status["status"], "running");
        if status["message"].as_str().unwrap().contains("ns simulated") {
            break;
        }
    }
    bench.assert_refused("oems_run_simulation", json!({}), "has a job running");
    assert_eq!(
        bench.call("oems_status", json!({}))["running"],
        json!(["p"])
    );
    assert_eq!(
        bench.call("oems_stop_simulation", json!({}))["status"],
        "stopped"
    );
    assert_eq!(bench.json("../_run_state.json")["status"], "stopped");
    bench.assert_refused("oems_get_results", json!({}), "no results");
    bench.call("oems_delete_port", json!({ "number": 1 }));
    assert_finding(&bench.run(), "excitation", "fail", "no port");
}

#[test]
fn an_unchanged_model_is_not_solved_again_unless_its_evidence_was_altered() {
    let mut bench = Bench::with_rough_patch();
    let first = bench.run();
    bench.call(
        "oems_set_parameter",
        json!({ "name": "unused", "value": 1 }),
    );
    std::fs::remove_dir_all(bench.path("results")).unwrap();
    let second = bench.run();
    assert_eq!(
        (&first["cached"], &second["cached"]),
        (&json!(false), &json!(true))
    );
    assert_eq!(
        (&first["run_id"], &first["files"]),
        (&second["run_id"], &second["files"])
    );

    let stored = format!("runs/{}/summary.json", first["run_id"].as_str().unwrap());
    let mut altered = bench.json(&stored);
    altered["f_res_ghz"] = 9.0.into();
    std::fs::write(bench.path(&stored), altered.to_string()).unwrap();
    let third = bench.run();
    assert_eq!(third["cached"], false);
    // The cut is decided from the samples alone, so a second solve gives the same digits.
    assert_eq!(third["f_res_ghz"], first["f_res_ghz"]);
}
