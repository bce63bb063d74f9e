//! Figures that must not be final, and warnings that must stay with a run.

use serde_json::json;
use simgate_testkit::assert_near;

use crate::replies::{assert_finding, number};
use crate::workspace::{Workspace, model};

#[test]
fn a_stub_has_a_notch_and_no_resonance() {
    let mut model = model("notch");
    model["mesh"] = json!({ "divisor": 15, "thin_layer_cells": 3 });
    let mut workspace = Workspace::with_model(&model);
    let results = workspace.run();
    assert_eq!(
        workspace.claim("f_res_ghz", &results["f_res_ghz"]),
        "no_evidence"
    );
    assert!(results["bw_10db"].is_null());
    // The stub is a quarter of a wavelength, with εeff = 2.87 and 0.1 mm for its open end.
    let notch = &results["quantities"]["f_notch_ghz"];
    assert_near(notch, 299.8 / (4.0 * 12.1 * 2.87_f64.sqrt()), 0.08);
    assert_eq!(workspace.claim("f_notch_ghz", notch), "supported");
}

#[test]
fn the_impedance_of_a_wire_of_zero_radius_is_not_final() {
    let mut workspace = Workspace::new();
    workspace.call(
        "oems_create_antenna_template",
        json!({ "kind": "monopole", "freq_ghz": 1, "with_farfield": false }),
    );
    let wire = json!({ "name": "varilla", "material": "pec", "start": [0, 0, "gap"], "stop": [0, 0, "H"] });
    workspace.call("oems_add_box", wire);
    let results = workspace.run();
    assert_eq!(results["not_final"]["zin_re_ohm"], json!(["thin_wire"]));
    assert_eq!(
        workspace.claim("zin_re_ohm", &results["zin_at_fres_ohm"][0]),
        "no_evidence"
    );

    // No finer mesh settles it, and that stays known of the run after the model has moved on.
    let study = workspace.finish("oems_check_convergence", json!({}));
    assert_eq!(study["converged"], false);
    assert_finding(&study, "mesh_convergence", "fail", "zero radius");
    workspace.call("oems_set_parameter", json!({ "name": "H", "value": 68 }));
    workspace.run();
    let claim = json!({ "quantity": "f_res_ghz", "value": results["f_res_ghz"] });
    let report = workspace.call(
        "verify_claims",
        json!({ "run_id": results["run_id"], "claims": [claim] }),
    );
    assert_eq!(report["verdict"], "pass_with_warnings");
    assert_finding(&report, "up_to_date", "warn", "has changed");
    assert_finding(&report, "mesh_convergence", "warn", "zero radius");
}

#[test]
fn a_measurement_that_no_antenna_could_give_or_that_shows_no_match_is_flagged() {
    let (mut workspace, run) = Workspace::with_solved_rough_patch();
    let centre_mhz = (1e3 * number(&run["f_res_ghz"])).round() as i32;
    for (level_db, check, status) in [
        (34.0, "measurement_passive", "fail"),
        (-0.1, "match_agrees", "warn"),
    ] {
        // Each curve has a faint dip exactly at the simulated resonance.
        let row = |offset: i32| {
            format!(
                "{} {} 0\n",
                centre_mhz + offset,
                level_db + 1e-4 * f64::from(offset.abs())
            )
        };
        let file = "# MHz S DB R 50\n".to_owned() + &(-200..=200).map(row).collect::<String>();
        std::fs::write(workspace.path("vna.s1p"), file).unwrap();
        let comparison = workspace.call(
            "oems_compare_measurement",
            json!({ "file_name": "vna.s1p" }),
        );
        assert_finding(&comparison, check, status, "measured");
    }
}
