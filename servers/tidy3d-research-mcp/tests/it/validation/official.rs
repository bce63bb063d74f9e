//! Simulations with array data, and the second opinion.

use serde_json::{Value, json};
use simgate_testkit::oracle;

use super::{Validator, deviation, read, text};
use crate::{Sandbox, assert_contains};

fn with_python(python: impl AsRef<std::ffi::OsStr>) -> Validator {
    let sandbox = Sandbox::new();
    let launch = sandbox.launch.clone().env("TIDY3D_MCP_PYTHON", python);
    Validator {
        client: launch.start().unwrap(),
        sandbox,
    }
}

#[test]
fn array_data_comes_in_an_hdf5_file_that_the_official_client_wrote() {
    let Validator {
        mut client,
        sandbox,
    } = Validator::new();
    let output = simgate_testkit::output_of(
        sandbox
            .official_python()
            .args(["-c", include_str!("arrays.py")]),
    )
    .unwrap();
    let official_cells: Value = serde_json::from_slice(&output).unwrap();
    let mut judge = |name| {
        client
            .call("validate_simulation", json!({ "relative_path": name }))
            .unwrap()
    };

    let ours = judge("graded.hdf5");
    assert_eq!(ours["valid"], true, "{ours}");
    assert!(deviation(&ours["summary"]["num_cells"], &official_cells) < 0.05);
    assert_contains(&ours["not_checked"], "CustomMedium");
    assert_eq!(judge("graded.hdf5.gz")["summary"], ours["summary"]);
    assert_ne!(judge("weaker.hdf5")["digest"], ours["digest"]);
    assert_contains(&judge("graded.json")["errors"], "dropped");
    assert_contains(&judge("emptied.hdf5")["errors"], "dropped");
    assert_contains(&judge("negative.hdf5")["errors"], "at least 1");
    assert_contains(&judge("mesh_in_the_way.hdf5")["errors"], "crosses 2 media");
    assert_eq!(judge("mesh_aside.hdf5")["valid"], true);

    let study = client.refusal(
        "plan_convergence_study",
        json!({ "relative_path": "graded.hdf5" }),
    );
    assert_contains(study.unwrap(), "array data");
}

#[test]
fn the_official_client_adds_its_verdict() {
    let mut validator = with_python(oracle("python").unwrap());
    let ours = validator.judge(text("valid/handwritten_defaults.json"));
    assert_eq!(ours["valid"], true, "{ours}");
    assert_eq!(
        ours["validated_by"][1],
        "tidy3d 2.12.1: valid, with 194922 cells"
    );

    // Only the official client looks inside a nonlinearity.
    let mut simulation = read("valid/handwritten_defaults.json");
    simulation["structures"][0]["medium"]["nonlinear_spec"] =
        json!({ "type": "NonlinearSpec", "num_iters": 0 });
    let ours = validator.judge(&simulation);
    assert_eq!(ours["valid"], false);
    assert_contains(&ours["errors"], "num_iters");
}

#[test]
fn a_second_opinion_that_cannot_be_had_is_reported() {
    for python in ["no-such-python", "false"] {
        let ours = with_python(python).judge(text("valid/minimal_dipole.json"));
        assert_eq!(ours["valid"], true);
        assert_eq!(ours["validated_by"].as_array().unwrap().len(), 1);
        assert_contains(&ours["not_checked"], "TIDY3D_MCP_PYTHON");
    }
}
