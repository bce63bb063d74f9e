//! What a convergence claim needs: every axis, every row and every curve on its own.

use serde_json::{Value, json};
use simgate_testkit::assert_contains;

use super::comparison::{compare, run};
use crate::replies::{assert_covers, check};
use crate::server::Server;
use crate::synthetic::{Synthetic, guide};

const GRIDS: [u32; 3] = [20, 30, 45];

fn series(values: [f64; 3]) -> [Synthetic; 3] {
    [0, 1, 2].map(|grid| run(GRIDS[grid], values[grid]))
}

/// A straight guide whose log gives no grid, so that the grid follows from `grid_spec`.
fn chip(grid_spec: Value) -> Synthetic {
    Synthetic::chip(&[guide([-9.0, 9.0], 0.0, 0.5)])
        .with("/log", json!("field decay: 9e-06"))
        .with("/simulation/grid_spec", grid_spec)
}

fn automatic(steps: [u32; 3]) -> Value {
    let [x, y, z] = steps.map(|steps| json!({ "type": "AutoGrid", "min_steps_per_wvl": steps }));
    json!({ "grid_x": x, "grid_y": y, "grid_z": z })
}

#[test]
fn no_tolerance_makes_a_drift_or_a_chance_agreement_final() {
    let mut server = Server::new();
    for values in [
        [0.2, 0.55, 0.9],
        [0.5, 0.52, 0.54],
        [0.5, 0.6, 0.601],
        [0.5, 0.53, 0.5],
    ] {
        let ids =
            series(values).map(|run| server.normalize_bytes(&run.bytes())["artifact_id"].take());
        let repeated = [&ids[2], &ids[0], &ids[2], &ids[1]];
        for tolerance in [Value::Null, json!(1), json!(5)] {
            let arguments = json!({ "artifact_ids": repeated, "tolerance": tolerance });
            let comparison = server.call("compare_results", arguments);
            assert_eq!(
                comparison["results"],
                Value::Null,
                "{values:?}: {comparison:#}"
            );
            assert_eq!(comparison["converged"], false);
        }
    }
    let settling = series(GRIDS.map(|cells| 0.5 + 30.0 / f64::from(cells * cells)));
    assert_eq!(
        compare(&mut server, &settling, json!({}))["converged"],
        false
    );
    let accepted = compare(&mut server, &settling, json!({ "tolerance": 0.02 }));
    assert!(accepted["results"][0]["uncertainty"].as_f64().unwrap() >= 30.0 / 45.0 / 45.0 - 1e-12);
}

#[test]
fn uneven_steps_of_a_first_order_series_are_covered() {
    let runs = [20, 30, 40].map(|cells| run(cells, 0.7 + 0.4 / f64::from(cells)));
    let comparison = compare(&mut Server::new(), &runs, json!({}));
    let error = comparison["results"][0]["uncertainty"].as_f64().unwrap();
    assert!((0.01..0.02).contains(&error), "{comparison:#}");
}

#[test]
fn the_error_bar_of_a_staircased_strip_covers_its_limit() {
    let mut server = Server::new();
    let ids = ["strip_10", "strip_15", "strip_30"]
        .map(|name| server.normalize_case(name)["artifact_id"].take());
    let comparison = server.call("compare_results", json!({ "artifact_ids": ids }));
    assert_covers(&comparison["results"][0], 2.450);
    assert_eq!(
        comparison["results"][0]["uncertainty_covers"],
        json!(["grid", "plane size"])
    );
    let strict = server.call(
        "compare_results",
        json!({ "artifact_ids": ids, "tolerance": 0.002 }),
    );
    assert_eq!(strict["results"], Value::Null);
}

#[test]
fn every_axis_and_region_that_matters_must_be_refined() {
    let with_core = |steps: u32, step_um: f64| {
        let mut spec = automatic([steps; 3]);
        let geometry = json!({ "type": "Box", "size": [20, 0.7, 0.4] });
        spec["override_structures"] = json!([{ "type": "MeshOverrideStructure", "geometry": geometry, "dl": [null, null, step_um] }]);
        spec
    };
    let mut server = Server::new();
    let mut refinement = |spec: &dyn Fn(u32) -> Value| {
        let runs = [10, 15, 22].map(|steps| chip(spec(steps)).port_flux("T", [4.0, 0.0], 0.9));
        let comparison = compare(&mut server, &runs, json!({}));
        let finding = check(&comparison, "refinement").clone();
        assert_eq!(
            comparison["converged"],
            finding["status"] == "pass",
            "{comparison:#}"
        );
        finding
    };
    assert_eq!(refinement(&|steps| automatic([steps; 3]))["status"], "pass");
    assert_eq!(
        refinement(&|steps| with_core(steps, 0.4 / f64::from(steps)))["status"],
        "pass"
    );
    assert_contains(
        refinement(&|steps| automatic([steps, steps, 10])),
        "not refined along z:",
    );
    assert_contains(
        refinement(&|steps| with_core(steps, 0.04)),
        "not refined along z from",
    );

    // A plane wave on flat layers varies along one axis only.
    let layer = json!([{
        "geometry": { "type": "Box", "size": ["Infinity", "Infinity", 0.4] },
        "medium": { "type": "Medium", "permittivity": 4 },
    }]);
    let runs = GRIDS.map(|cells| {
        let file = run(cells, 0.7).with("/simulation/structures", layer.clone());
        file.with("/log", json!("field decay: 9e-06"))
    });
    assert_eq!(compare(&mut server, &runs, json!({}))["converged"], true);
}

#[test]
fn each_monitor_and_mode_stands_alone() {
    let runs = [(10, 0.1), (15, 0.2), (22, 0.3)].map(|(steps, drifting)| {
        let modes = [
            (2.4, 0.6, 0.0),
            (1.8, drifting, 0.0),
            (1.3, drifting / 9.0, 0.0),
        ];
        chip(automatic([steps; 3]))
            .modes("out", [4.0, 0.0], &modes)
            .port_flux("T", [4.5, 0.0], 0.6 + drifting)
    });
    let mut server = Server::new();
    let comparison = compare(&mut server, &runs, json!({}));
    assert_eq!(comparison["converged"], false);
    let claims = [
        ("mode_transmission at direction +, mode 0", "0.60"),
        ("mode_transmission at direction +, mode 1", "0.30"),
        ("T: transmission", "0.90"),
    ];
    let claims = claims.map(|(quantity, value)| json!({ "quantity": quantity, "value": value }));
    let arguments = json!({ "run_id": comparison["comparison_id"], "claims": claims });
    let report = server.call("verify_claims", arguments);
    let statuses = [0, 1, 2].map(|claim| &report["claims"][claim]["status"]);
    assert_eq!(
        statuses,
        ["supported", "no_evidence", "no_evidence"],
        "{comparison:#}"
    );
}

#[test]
fn a_row_that_the_table_leaves_out_is_judged() {
    // The table keeps 20,000 of these, and the middle one is not among them.
    const COUNT: usize = 20_001;
    let runs = GRIDS.map(|cells| {
        let mut values = vec![0.5; COUNT];
        values[COUNT / 2] = f64::from(cells) / 50.0;
        Synthetic::new()
            .flux("T", &values)
            .ended([cells; 3], "9e-06")
    });
    let mut server = Server::new();
    let ids = runs.map(|run| server.normalize_bytes(&run.bytes())["artifact_id"].take());
    let page = server.call(
        "read_normalized_artifact",
        json!({ "artifact_id": ids[2], "quantity": "transmission", "wavelength_um": 11.5 }),
    );
    assert_contains(&page["observables_csv"], ",0.5\\n");
    let comparison = server.call("compare_results", json!({ "artifact_ids": ids }));
    assert_contains(check(&comparison, "grid_convergence"), "changes by 3.00e-1");

    for file in std::fs::read_dir(server.sandbox.workspace()).unwrap() {
        std::fs::remove_file(file.unwrap().path()).unwrap();
    }
    let comparison = server.call("compare_results", json!({ "artifact_ids": ids }));
    assert_eq!(comparison["results"], Value::Null);
    assert_contains(check(&comparison, "grid_convergence"), "restore it");
}

#[test]
fn the_wavelengths_of_a_narrow_spectrum_have_names_of_their_own() {
    let runs = GRIDS.map(|cells| {
        let file = Synthetic::new().flux_at("T", &[1.5, 1.50001, 1.50002], &[0.9, 0.1, 0.8]);
        file.ended([cells; 3], "9e-06")
    });
    let comparison = compare(&mut Server::new(), &runs, json!({}));
    assert_contains(&comparison["results"][0]["name"], "wavelength 1.50001 µm");
}
