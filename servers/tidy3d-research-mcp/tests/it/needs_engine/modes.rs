//! Series of real mode solves, against closed forms.

use serde_json::{Value, json};
use simgate_testkit::assert_contains;

use crate::fixtures::read_json;
use crate::needs_engine::official_client::run_script;
use crate::replies::{assert_covers, check};
use crate::server::Server;

fn compare_files(server: &mut Server, names: [String; 3]) -> Value {
    let ids = names.map(|name| server.normalize(&format!("{name}.hdf5"))["artifact_id"].take());
    server.call("compare_results", json!({ "artifact_ids": ids }))
}

fn compare(server: &mut Server, case: &str) -> Value {
    compare_files(server, [0, 1, 2].map(|grid| format!("{case}_{grid}")))
}

#[test]
fn sound_series_cover_their_closed_forms_and_flawed_ones_are_withheld() {
    let mut server = Server::new();
    let workspace = server.sandbox.workspace();
    run_script("write_modes.py", &workspace, &[]);
    for (case, indices) in read_json(&workspace.join("indices.json"))
        .as_object()
        .unwrap()
    {
        let comparison = compare(&mut server, case);
        assert_eq!(comparison["converged"], true, "{case}: {comparison:#}");
        for (mode, exact) in indices.as_array().unwrap().iter().enumerate() {
            assert_covers(&comparison["results"][mode], exact.as_f64().unwrap());
        }
    }

    for (case, name, cause) in [
        ("width_only", "refinement", "not refined along z:"),
        ("cladding_only", "refinement", "not refined along y and z"),
        ("cramped", "mode_confinement", "not confined"),
        ("film", "refinement", "can miss it"),
    ] {
        let comparison = compare(&mut server, case);
        assert_eq!(comparison["results"], Value::Null, "{case}: {comparison:#}");
        assert_contains(&check(&comparison, name)["detail"], cause);
    }

    let mixed = ["slab_0", "thicker_slab_0", "slab_2"].map(str::to_owned);
    let comparison = compare_files(&mut server, mixed);
    assert_eq!(comparison["results"], Value::Null, "{comparison:#}");
    assert_contains(
        check(&comparison, "grid_convergence"),
        "differ in structure",
    );

    // With this symmetry the strip has one guided mode.
    let comparison = compare(&mut server, "unguided");
    assert_eq!(comparison["converged"], false);
    assert_covers(&comparison["results"][0], 2.450);
    assert_contains(&comparison["provisional"][0]["name"], "mode 1");
    assert_contains(&check(&comparison, "mode_confinement")["detail"], "mode 1");
}
