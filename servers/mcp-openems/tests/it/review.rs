//! Faults that the engine would not report, found before it runs.

use serde_json::{Value, json};

use crate::{Bench, assert_finding};

fn body(name: &str, material: &str, start: Value, stop: Value) -> (&'static str, Value) {
    (
        "oems_add_box",
        json!({ "name": name, "material": material, "start": start, "stop": stop }),
    )
}

fn port(start: Value, stop: Value) -> (&'static str, Value) {
    (
        "oems_add_lumped_port",
        json!({ "number": 1, "start": start, "stop": stop }),
    )
}

#[test]
fn each_fault_of_a_patch_fails_with_its_cause_and_is_not_solved() {
    let buried = json!({ "name": "buried", "material": "pec", "start": [1, 1, 0.4], "stop": [5, 5, 0.8], "priority": -1 });
    let via = json!({ "name": "via", "material": "pec", "start": ["-feed", 0, 0], "stop": ["-feed", 0, "h"], "radius": 0.5 });
    for ((tool, arguments), check, cause) in [
        // At the right heights, but beside the patch: only a check in three dimensions sees it.
        (
            port(json!([-17, 0, 0]), json!([-17, 0, "h"])),
            "port_contact",
            "`stop` end",
        ),
        (
            port(json!(["-feed", 0, 0.01]), json!(["-feed", 0, "h"])),
            "port_contact",
            "`start` end",
        ),
        (
            port(json!([0, 40, 0]), json!([0, 40, "h"])),
            "port_contact",
            "neither end",
        ),
        (("oems_add_cylinder", via), "port_short", "`via`"),
        (
            ("oems_add_box", buried),
            "primitives_on_mesh",
            "`sustrato` covers it",
        ),
        (
            body("film", "sustrato", json!([0, 0, 3]), json!([5, 5, 3])),
            "shapes",
            "no volume",
        ),
        (
            ("oems_delete_port", json!({ "number": 1 })),
            "excitation",
            "no port",
        ),
    ] {
        let mut bench = Bench::with_tuned_patch();
        bench.call(tool, arguments);
        for result in [bench.call("oems_design_check", json!({})), bench.run()] {
            assert_eq!(result["verdict"], "fail");
            assert_finding(&result, check, "fail", cause);
            assert!(result.get("f_res_ghz").is_none());
        }
        assert!(!bench.path("sim").exists());
    }
}

#[test]
fn a_shorting_pin_away_from_the_port_is_no_short() {
    let mut bench = Bench::with_tuned_patch();
    let (tool, pin) = body("pin", "pec", json!([-0.5, -0.5, 0]), json!([0.5, 0.5, "h"]));
    bench.call(tool, pin);
    assert_finding(
        &bench.call("oems_design_check", json!({})),
        "port_short",
        "pass",
        "",
    );
}

#[test]
fn a_port_on_a_polygon_or_a_cylinder_must_lie_inside_its_outline() {
    let triangle = json!({ "name": "parche", "material": "pec", "points": [[-14, -14], [14, -14], [14, 14]], "elevation": "h" });
    let disc = json!({ "name": "parche", "material": "pec", "start": [0, 0, "h"], "stop": [0, 0, "h+0.5"], "radius": 14 });
    for (tool, arguments) in [("oems_add_polygon", triangle), ("oems_add_cylinder", disc)] {
        let mut bench = Bench::with_tuned_patch();
        bench.call(tool, arguments);
        // Both points are inside the bounding box.
        for (x, y, status) in [(5, -5, "pass"), (-12, 12, "fail")] {
            let (tool, arguments) = port(json!([x, y, 0]), json!([x, y, "h"]));
            bench.call(tool, arguments);
            assert_finding(
                &bench.call("oems_design_check", json!({})),
                "port_contact",
                status,
                "",
            );
        }
    }
}

#[test]
fn an_empty_model_and_doubtful_settings_are_named() {
    let mut bench = Bench::new();
    assert_finding(&bench.run(), "band", "fail", "no frequency band");
    let mut bench = Bench::with_tuned_patch();
    bench.call("oems_set_air_margin", json!({ "margin_mm": 25 }));
    bench.call("oems_set_fdtd", json!({ "end_criteria_db": -20 }));
    let review = bench.call("oems_design_check", json!({}));
    assert_eq!(review["verdict"], "pass_with_warnings");
    assert_finding(&review, "air_margin", "warn", "quarter");
    assert_finding(&review, "end_criterion", "warn", "30 dB");
}

#[test]
fn a_failed_run_takes_the_earlier_results_out_of_view_but_keeps_them() {
    let mut bench = Bench::with_rough_patch();
    let first = bench.run();
    bench.call("oems_set_parameter", json!({ "name": "feed", "value": 17 }));
    assert_finding(
        &bench.call("oems_get_results", json!({})),
        "up_to_date",
        "warn",
        "has changed",
    );
    bench.run();
    assert!(
        bench
            .call("oems_get_results", json!({}))
            .get("f_res_ghz")
            .is_none()
    );
    bench.assert_refused("oems_show", json!({ "view": "s11" }), "open circuit");
    assert!(!bench.path("results/s11.csv").exists());
    assert!(
        bench
            .path(&format!(
                "runs/{}/s11.csv",
                first["run_id"].as_str().unwrap()
            ))
            .exists()
    );
}
