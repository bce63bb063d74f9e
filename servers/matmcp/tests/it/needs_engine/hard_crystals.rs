//! Crystals on which a basis, a vacuum or the lack of spin gives a plausible wrong answer.

use serde_json::{Value, json};
use simgate_testkit::{assert_contains, assert_near};

use crate::support::{Workspace, builtin, check, fetch, finish, merged};

/// Returns the provisional bands of the run `id` with these `settings`.
fn bands(client: &mut simgate_testkit::Client, id: &Value, settings: Value) -> Value {
    let request = merged(json!({ "run_id": id, "window_ev": 2 }), settings);
    finish(client, "calc_band_dos", request)["provisional"].take()
}

#[test]
fn a_layer_with_a_thin_vacuum_has_the_gap_of_the_isolated_layer_and_no_stress() {
    let workspace = Workspace::with_engines();
    let request = json!({ "query": workspace.with_crystal("hBN_thin_vacuum"), "npoints": 0 });
    let result = finish(&mut workspace.client(), "run_verified_workflow", request);
    assert_eq!(result["status"], "pass", "{result}");
    assert_contains(&result["note"], "vacuum was widened from 8.1");
    // C2DB's PBE gap of the layer is 4.67 eV, with other PAW data and its own lattice constant.
    workspace.assert_covers(&result["run_id"], "band_gap_ev", (4.67, 0.01), 0.05);
    let gap = workspace.quantity(&result["run_id"], "band_gap_ev");
    assert_contains(gap["uncertainty_covers"].to_string(), "vacuum");
    assert_eq!(check(&result, "cell_stress")["status"], "pass");
}

#[test]
fn solid_oxygen_is_found_to_be_a_magnetic_insulator() {
    let workspace = Workspace::with_engines();
    let mut client = workspace.client();
    let id = fetch(
        &mut client,
        json!({ "query": workspace.with_crystal("O2_solid") }),
    );
    let request = json!({ "run_id": id, "ecut": 300, "kpts_density": 8, "max_steps": 0 });
    finish(&mut client, "relax_structure", request);
    // The bands take minutes, so the moment is read from the ground state. The molecule's is a
    // triplet, and only a gap can hold the moment at a whole number.
    let state = workspace.result_file(&id, "calculations/state.json");
    let relaxation = &state["origin"]["computed"]["data"]["results"]["relaxation"];
    assert_near(&relaxation["ground"]["magnetic_moment"], 2.0, 0.002);
    let verdict = client.call("verify_run", json!({ "run_id": id })).unwrap();
    assert_contains(
        &check(&verdict, "magnetism")["detail"],
        "the ferromagnetic state lies",
    );
}

/// At 500 eV the basis loses 36 plane waves just off Γ, which lifts the valence band by 33 meV.
#[test]
fn magnesium_oxide_is_direct_despite_a_step_of_its_basis() {
    let workspace = Workspace::with_engines();
    let mut client = workspace.client();
    let id = builtin(&mut client, "MgO");
    let oxide = bands(&mut client, &id, json!({ "kpts_density": 9, "npoints": 0 }));
    assert_eq!(oxide["gap_type"], "direct", "{oxide}");
    assert_eq!(oxide["vbm"]["label"], "Γ");
    assert_eq!(oxide["near_direct"], false);
}

#[test]
fn lithium_chloride_is_direct_and_names_its_rival() {
    let workspace = Workspace::with_engines();
    let mut client = workspace.client();
    let id = builtin(&mut client, "LiCl");
    let salt = bands(
        &mut client,
        &id,
        json!({ "kpts_density": 15, "npoints": 0 }),
    );
    assert_eq!(salt["gap_type"], "direct", "{salt}");
    assert_eq!(salt["vbm"]["label"], "Γ");
    assert_contains(&salt["rival_gap"], "of K-Γ to Γ");
}

#[test]
fn typed_graphene_has_the_hexagonal_path_and_touching_bands() {
    let workspace = Workspace::with_engines();
    let mut client = workspace.client();
    let id = fetch(
        &mut client,
        json!({ "query": workspace.with_crystal("graphene_typed") }),
    );
    let graphene = bands(
        &mut client,
        &id,
        json!({ "ecut": 200, "kpts_density": 7, "npoints": 0 }),
    );
    assert_eq!(graphene["band_path"], "Γ-M-K-Γ");
    assert_eq!(graphene["gap_type"], "zero_gap", "{graphene}");
    // The coarse grid overweights K, and by itself would make the layer an antiferromagnet.
    assert!(graphene["magnetic_moment"].is_null(), "{graphene}");
    assert_eq!(graphene["vbm"]["label"], "K");
    assert!(graphene["indirect_gap_ev"].is_null(), "{graphene}");
}

#[test]
fn a_basis_that_is_too_small_is_named_and_does_not_pass() {
    let workspace = Workspace::with_engines();
    let request = json!({ "query": "C", "use_builtin": true, "ecut": 150, "kpts_density": 2, "max_retries": 0 });
    let result = finish(&mut workspace.client(), "run_verified_workflow", request);
    assert_eq!(result["verdict"], "fail", "{result}");
    assert_contains(&result["root_cause"], "the basis is too small");
}
