//! A model's versions, many edits in one call, and keys that the server does not know.

use serde_json::{Value, json};
use simgate_testkit::assert_contains;

use crate::replies::{assert_finding, finding};
use crate::workspace::Workspace;

fn version(workspace: &mut Workspace) -> Value {
    workspace.call("oems_model_history", json!({}))["total"].take()
}

#[test]
fn every_replaced_model_can_be_had_back() {
    let mut workspace = Workspace::with_tuned_patch();
    let by_hand = workspace.text("model.json").replace("37.58", "39.5") + "\n\n";
    std::fs::write(workspace.path("model.json"), &by_hand).unwrap();
    let mut earlier = vec![(version(&mut workspace), by_hand)];
    for length in [20, 25] {
        workspace.call(
            "oems_create_microstrip_patch_template",
            json!({ "L_mm": length }),
        );
        earlier.push((version(&mut workspace), workspace.text("model.json")));
    }
    std::fs::write(workspace.path("model.json"), "{ broken").unwrap();
    for (number, text) in earlier {
        workspace.call("oems_model_history", json!({ "restore": number }));
        assert_eq!(workspace.text("model.json"), text);
    }
    workspace.assert_refused(
        "oems_model_history",
        json!({ "restore": 99 }),
        "no version 99",
    );
}

#[test]
fn many_edits_are_applied_whole_or_not_at_all() {
    let mut workspace = Workspace::with_tuned_patch();
    let (before, versions) = (workspace.text("model.json"), version(&mut workspace));
    let set = |number: u32| json!({ "tool": "oems_set_parameter", "arguments": { "name": format!("w{number}"), "value": number } });
    let mut edits = Vec::from_iter((1..=20).map(set));
    for (bad, cause) in [
        (
            json!({ "tool": "oems_delete_primitive", "arguments": { "name": "none" } }),
            "edit 21",
        ),
        (
            json!({ "tool": "oems_set_mesh", "arguments": { "Divisor": 9 } }),
            "Divisor",
        ),
        (json!({ "tool": "oems_run_simulation" }), "must be one of"),
    ] {
        edits.push(bad);
        workspace.assert_refused("oems_edit_model", json!({ "edits": edits }), cause);
        assert_eq!(workspace.text("model.json"), before);
        edits.pop();
    }
    workspace.call("oems_edit_model", json!({ "edits": edits }));
    assert_eq!(workspace.json("model.json")["parameters"]["w20"], 20.0);
    assert_eq!(version(&mut workspace), versions.as_u64().unwrap() + 1);
}

#[test]
fn an_unknown_key_is_named_and_outlives_an_edit() {
    let mut workspace = Workspace::with_tuned_patch();
    assert_eq!(
        workspace.call("oems_design_check", json!({}))["verdict"],
        "pass"
    );
    let mut model = workspace.json("model.json");
    for material in model["materials"].as_object_mut().unwrap().values_mut() {
        let is_metal = material["type"] == "metal";
        material[if is_metal { "sigma" } else { "tan_delta" }] = 0.02.into();
    }
    model["mesh"]["Divisor"] = 30.into();
    model["primitives"][0]["rotate"] = 45.into();
    model["_note"] = "mine".into();
    std::fs::write(workspace.path("model.json"), model.to_string()).unwrap();

    let saved = workspace.call("oems_set_parameter", json!({ "name": "extra", "value": 1 }));
    assert_finding(&saved, "unknown_keys", "warn", "mesh.Divisor");
    let review = workspace.call("oems_design_check", json!({}));
    let warning = finding(&review, "unknown_keys", "warn");
    for key in ["tan_delta", "sigma", "Divisor", "rotate"] {
        assert_contains(warning, key);
        assert_contains(workspace.text("model.json"), key);
    }
    assert!(!warning.contains("_note"));
    assert_eq!(workspace.json("model.json")["_note"], "mine");
}
