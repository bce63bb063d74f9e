//! Convergence across artifacts, and the studies that only look converged.

use serde_json::{Value, json};
use simgate_testkit::assert_contains;

use crate::fixtures::{WAVEGUIDE, read_json};
use crate::replies::{check, file_of};
use crate::server::Server;
use crate::synthetic::Synthetic;

/// A run with `cells` along each axis, whose transmission at the last wavelength is `last`.
pub(super) fn run(cells: u32, last: f64) -> Synthetic {
    let grid = json!({ "min_steps_per_wvl": cells, "type": "AutoGrid" });
    Synthetic::new()
        .flux("T", &[0.25, 0.5, last])
        .ended([cells; 3], "9e-06")
        .with("/simulation/grid_spec/grid_z", grid)
}

pub(super) fn compare(server: &mut Server, runs: &[Synthetic], mut arguments: Value) -> Value {
    arguments["artifact_ids"] = runs
        .iter()
        .map(|run| server.normalize_bytes(&run.bytes())["artifact_id"].take())
        .collect();
    server.call("compare_results", arguments)
}

#[test]
fn three_agreeing_grids_in_any_order_give_final_numbers_that_cover_the_limit() {
    let mut server = Server::new();
    let error = |cells: u32| 8.0 / f64::from(cells * cells);
    let second_order = |cells| run(cells, 0.7 + error(cells));
    let longer = second_order(20)
        .ended([20; 3], "1e-08")
        .with("/simulation/shutoff", json!(1e-8));
    let runs = [second_order(45), second_order(20), second_order(30), longer];
    let comparison = compare(&mut server, &runs, json!({}));
    assert_eq!(comparison["verdict"], "pass", "{comparison:#}");
    assert_eq!(check(&comparison, "run_time_convergence")["status"], "pass");
    assert_eq!(comparison["provisional"], Value::Null);
    let result = &comparison["results"][0];
    assert_eq!(
        (&result["value"], &result["standing"]),
        (&json!(0.5), &json!("final"))
    );
    assert!((error(45)..2.0 * error(45)).contains(&result["uncertainty"].as_f64().unwrap()));
    assert_eq!(
        &read_json(&file_of(&comparison, "record.json"))["quantities"][0],
        result
    );
    assert_eq!(
        compare(&mut server, &runs, json!({ "tolerance": 0.004 }))["converged"],
        false
    );
}

#[test]
fn small_steps_of_a_slow_drift_are_not_final() {
    let runs = [25, 30, 36].map(|cells| run(cells, 0.7 + 1.5 / f64::from(cells)));
    let comparison = compare(&mut Server::new(), &runs, json!({}));
    assert_eq!(check(&comparison, "grid_convergence")["status"], "pass");
    assert_eq!(check(&comparison, "remaining_error")["status"], "warn");
    assert_eq!(comparison["results"], Value::Null);
    assert!(
        comparison["provisional"][0]["uncertainty"]
            .as_f64()
            .unwrap()
            > 1.5 / 36.0
    );
}

#[test]
fn no_flawed_study_gives_a_final_number() {
    let mut server = Server::new();
    let with = |last: Synthetic| vec![run(20, 0.7), run(30, 0.7), last];
    let other_band = Synthetic::new()
        .flux("T", &[0.25, 0.5])
        .ended([45; 3], "9e-06");
    for (runs, name, status) in [
        (with(run(45, 0.72)), "grid_convergence", "fail"),
        (with(run(45, f64::NAN)), "grid_convergence", "fail"),
        (with(other_band), "grid_convergence", "fail"),
        (with(run(31, 0.7)), "refinement", "fail"),
        (with(run(30, 0.7)), "refinement", "warn"),
        (
            vec![run(20, 0.7), run(20, 0.7), run(20, 0.7)],
            "grid_convergence",
            "skip",
        ),
        (
            with(run(45, 0.7).with("/diverged", json!(true))),
            "runs_valid",
            "fail",
        ),
        (
            with(run(45, 0.7).with("/simulation/size", json!([1, 1, 7]))),
            "same_simulation",
            "fail",
        ),
        (
            [
                with(run(45, 0.7)),
                vec![run(20, 0.8).ended([20; 3], "1e-08")],
            ]
            .concat(),
            "run_time_convergence",
            "fail",
        ),
        (
            with(run(45, 0.7).ended([45; 3], "5e-04")),
            "field_decay",
            "warn",
        ),
    ] {
        let comparison = compare(&mut server, &runs, json!({}));
        assert_eq!(check(&comparison, name)["status"], status, "{comparison:#}");
        assert_eq!(
            (&comparison["converged"], &comparison["results"]),
            (&json!(false), &Value::Null),
            "{comparison:#}"
        );
        assert_ne!(comparison["verdict"], "pass");
        assert_eq!(comparison["provisional"][0]["standing"], "provisional");
    }
}

#[test]
fn what_cannot_be_compared_is_refused() {
    let mut server = Server::new();
    let id = server.normalize_fixture(WAVEGUIDE)["artifact_id"].take();
    for (arguments, cause) in [
        (json!({ "artifact_ids": [id] }), "from 2 to 12"),
        (
            json!({ "artifact_ids": [id, id], "tolerance": 0 }),
            "above 0",
        ),
        (
            json!({ "artifact_ids": [id, id], "quantity": "Ey" }),
            "move with the grid",
        ),
        (json!({ "artifact_ids": [id, "other"] }), "no such id"),
    ] {
        assert_contains(server.refusal("compare_results", arguments), cause);
    }
}

#[test]
fn only_a_converged_comparison_supports_a_number() {
    let mut server = Server::new();
    let comparison = compare(
        &mut server,
        &[20, 30, 45].map(|cells| run(cells, 0.7)),
        json!({}),
    );
    let record = read_json(&file_of(&comparison, "record.json"));
    // Every wavelength can be claimed, not only the one that the reply shows.
    let values = record["quantities"]
        .as_array()
        .unwrap()
        .iter()
        .zip([50, 25, 71]);
    let claims = Value::from_iter(
        values.map(|(it, value)| json!({ "quantity": it["name"], "value": value, "unit": "%" })),
    );
    let artifact = &comparison["runs"][2]["artifact_id"];
    for (run_id, expected) in [
        (
            &comparison["comparison_id"],
            ["supported", "supported", "contradicted"],
        ),
        (artifact, ["no_evidence"; 3]),
    ] {
        let report = server.call(
            "verify_claims",
            json!({ "run_id": run_id, "claims": claims }),
        );
        let statuses = report["claims"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| &it["status"]);
        assert_eq!(Vec::from_iter(statuses), expected, "{report:#}");
    }

    let (artifacts, artifact) = (server.sandbox.artifacts(), artifact.as_str().unwrap());
    for folder in [file_of(&comparison, ""), artifacts.join(artifact)] {
        assert_eq!(
            server.sandbox.launch.audit(&folder).unwrap()["intact"],
            true
        );
        std::fs::write(folder.join("observables.csv"), "").unwrap();
        assert_eq!(
            server.sandbox.launch.audit(&folder).unwrap()["intact"],
            false
        );
    }
}

#[test]
fn the_skills_examples_on_results_end_in_a_supported_claim() {
    let mut server = Server::new();
    for (name, cells) in [("base", 20), ("grid_x1.5", 30), ("grid_x2", 40)] {
        server.write_file(&format!("{name}.hdf5"), &run(cells, 0.7).bytes());
    }
    let page = "skills/tidy3d-research/references/workflow.md";
    let results = server.client.run_examples(page, |_, _| {}).unwrap();
    assert_eq!(
        results.last().unwrap()["all_supported"],
        true,
        "{:#}",
        json!(results)
    );
}
