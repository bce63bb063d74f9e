//! Designs that are easily drawn wrong, and what the review says of them.

use serde_json::{Value, json};

use crate::replies::{assert_finding, number};
use crate::workspace::{Workspace, model};

fn review(model: &Value) -> Value {
    Workspace::with_model(model).call("oems_design_check", json!({}))
}

#[test]
fn a_cover_that_removes_copper_is_named_with_its_share() {
    // The cover lies on 8.1 mm of the patch's 28.2 mm.
    let review = review(&model("cover_eats_copper"));
    assert_finding(
        &review,
        "metal_removed",
        "warn",
        "`cover` has the higher priority, and removes 29 % of `patch`",
    );
}

#[test]
fn metal_that_is_cut_by_air_gets_the_mesh_of_the_same_metal_in_boxes() {
    for (cut, boxes) in [
        ("inset_aircut", "inset_boxes"),
        ("slot_aircut", "slot_boxes"),
    ] {
        assert_eq!(review(&model(cut))["verdict"], "pass");
        let [cut, boxes] = [cut, boxes]
            .map(|name| Workspace::with_model(&model(name)).call("oems_preview_mesh", json!({})));
        assert_eq!(cut["lines"], boxes["lines"]);
    }
}

#[test]
fn the_article_mesh_is_refused_where_it_cuts_a_trace_or_doubted_where_it_moves_a_wall() {
    let with_article = |name: &str| {
        let mut model = model(name);
        model["method"] = "article".into();
        review(&model)
    };
    assert_finding(
        &with_article("diag_trace"),
        "metal_on_mesh",
        "fail",
        "`neck`",
    );
    assert_finding(
        &with_article("cavity_carved"),
        "edges_on_mesh",
        "warn",
        "ends",
    );
    assert_finding(
        &with_article("line_copper"),
        "edges_on_mesh",
        "warn",
        "`line` ends",
    );
}

#[test]
fn a_via_or_a_wall_that_ends_short_of_its_layer_is_named() {
    let mut workspace = Workspace::with_tuned_patch();
    let via = |top: f64| json!({ "name": "via", "material": "pec", "start": [5, 3, 0], "stop": [5, 3, top], "radius": 0.3 });
    workspace.call("oems_add_cylinder", via(1.6));
    assert_eq!(
        workspace.call("oems_design_check", json!({}))["verdict"],
        "pass"
    );
    workspace.call("oems_add_cylinder", via(1.4));
    let review = workspace.call("oems_design_check", json!({}));
    assert_finding(
        &review,
        "via_contact",
        "warn",
        "`via` ends 0.2 mm short of `parche`",
    );

    let wall =
        json!({ "name": "via", "material": "pec", "start": [14, -5, 0.1], "stop": [14, 5, 1.6] });
    workspace.call("oems_add_box", wall);
    let review = workspace.call("oems_design_check", json!({}));
    assert_finding(
        &review,
        "via_contact",
        "warn",
        "0.1 mm short of `plano_tierra`",
    );
}

#[test]
fn edges_a_micrometre_apart_are_merged_or_refused_with_both_names() {
    for (name, status, names) in [
        ("near_edges", "warn", "`a` and `b`"),
        ("near_port", "info", "port 2 and port 1"),
        ("near_z", "info", "`sub` and `a`"),
    ] {
        let mut workspace = Workspace::with_model(&model(name));
        assert_finding(
            &workspace.call("oems_design_check", json!({})),
            "nearly_coincident",
            status,
            names,
        );
        let mesh = workspace.call("oems_preview_mesh", json!({}));
        assert!(
            mesh["min_cell_mm"]
                .as_array()
                .unwrap()
                .iter()
                .all(|cell| number(cell) > 0.3)
        );
    }
    let mut article = model("near_z");
    article["method"] = "article".into();
    assert_finding(
        &review(&article),
        "nearly_coincident",
        "fail",
        "`sub` and `a`",
    );
}

#[test]
fn pixels_that_touch_at_sides_and_corners_pass() {
    let mut model = model("near_edges");
    let mut random = fastrand::Rng::with_seed(4);
    let primitives = model["primitives"].as_array_mut().unwrap();
    primitives.truncate(2);
    for (x, y) in (-8..2).flat_map(|x| (-5..5).map(move |y| (x, y))) {
        if random.f64() < 0.7 || (x, y) == (-6, 0) {
            let name = format!("pixel_{}", primitives.len());
            primitives.push(json!({ "name": name, "material": "pec", "kind": "box", "start": [x, y, 1.524], "stop": [x + 1, y + 1, 1.524] }));
        }
    }
    let review = review(&model);
    assert_eq!(review["verdict"], "pass", "{review:#}");
}

#[test]
fn a_wrong_unit_is_named() {
    let mut workspace = Workspace::new();
    let template = workspace.call(
        "oems_create_antenna_template",
        json!({ "kind": "dipole", "freq_ghz": 915 }),
    );
    assert_finding(&template, "units", "warn", "915 MHz");
    assert_finding(
        &workspace.call("oems_design_check", json!({})),
        "units",
        "warn",
        "915 MHz",
    );

    let mut workspace = Workspace::with_tuned_patch();
    let in_metres =
        json!({ "L": 0.028, "W": 0.038, "h": 0.0016, "feed": 0.007, "gnd_x": 0.04, "gnd_y": 0.05 });
    workspace.call(
        "oems_set_parameters_batch",
        json!({ "parameters_json": in_metres.to_string() }),
    );
    let review = workspace.call("oems_design_check", json!({}));
    assert_finding(&review, "units", "fail", "metres");
    assert!(!review.to_string().contains("max_timesteps"));

    let mut workspace = Workspace::with_tuned_patch();
    workspace.call(
        "oems_create_metal",
        json!({ "sigma": 5.8e7, "thickness_um": 0.035 }),
    );
    assert_finding(
        &workspace.call("oems_design_check", json!({})),
        "units",
        "warn",
        "may be in mm",
    );
    workspace.call(
        "oems_set_frequency_range",
        json!({ "fmin_ghz": 1500, "fmax_ghz": 3500 }),
    );
    assert_finding(
        &workspace.call("oems_design_check", json!({})),
        "units",
        "fail",
        "band in MHz",
    );
}

#[test]
fn a_wall_can_be_put_at_a_distance_but_not_through_the_antenna() {
    let mut workspace = Workspace::with_model(&model("dipole_over_pec"));
    assert!(
        workspace.call("oems_design_check", json!({}))["checks"][0]["fix"]
            .to_string()
            .contains("walls_mm")
    );
    let faces = "PML_8 PML_8 PML_8 PML_8 PEC PML_8";
    for (position, verdict) in [(0, "pass"), (75, "fail")] {
        workspace.call(
            "oems_set_boundaries",
            json!({ "boundaries": faces, "walls_mm": { "zmin": position } }),
        );
        assert_eq!(
            workspace.call("oems_design_check", json!({}))["verdict"],
            verdict
        );
    }
    let absorbing = json!({ "boundaries": faces, "walls_mm": { "zmax": 200 } });
    workspace.assert_refused("oems_set_boundaries", absorbing, "`zmax` absorbs");
}
