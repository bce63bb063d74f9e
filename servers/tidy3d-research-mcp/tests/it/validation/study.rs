//! `plan_convergence_study`.

use serde_json::{Value, json};

use super::{Validator, deviation, read, text};
use crate::assert_contains;

const TOOL: &str = "plan_convergence_study";

/// Prints the cells inside the absorbing layers along each axis, and the steps, of each file.
const OFFICIAL_SIZES: &str = "
import json, sys, tidy3d
tidy3d.config.logging.level = 'CRITICAL'
for name in sys.argv[1:]:
    simulation = tidy3d.Simulation.from_file(name)
    simulation.validate_pre_upload()
    inner = [n - sum(layers) for n, layers in zip(simulation.grid.num_cells, simulation.num_pml_layers)]
    print(json.dumps({'inner': inner, 'cells': int(simulation.num_cells), 'steps': simulation.num_time_steps}))
";

#[test]
fn the_official_client_finds_the_variants_as_much_finer_and_longer_as_asked() {
    let Validator {
        mut client,
        sandbox,
    } = Validator::new();
    let mut variants = Vec::new();
    for name in [
        "handwritten_defaults",
        "pec_mixed_grid",
        "plasmonic_drude",
        "bragg_mirror_1d",
    ] {
        let arguments = json!({ "simulation_json": text(&format!("valid/{name}.json")) });
        let study = client.call(TOOL, arguments.clone()).unwrap();
        assert_eq!(client.call(TOOL, arguments).unwrap(), study);
        variants.extend(study["variants"].as_array().unwrap().clone());
    }
    let paths = variants
        .iter()
        .map(|variant| variant["relative_path"].as_str().unwrap());
    let output = simgate_testkit::output_of(
        sandbox
            .official_python()
            .args(["-c", OFFICIAL_SIZES])
            .args(paths),
    )
    .unwrap();
    let sizes = serde_json::Deserializer::from_slice(&output).into_iter::<Value>();
    let sizes: Vec<Value> = sizes.map(Result::unwrap).collect();
    assert_eq!(sizes.len(), 16);

    let number = |value: &Value| value.as_f64().unwrap();
    for (index, (variant, official)) in variants.iter().zip(&sizes).enumerate() {
        let base = &sizes[index / 4 * 4];
        let ratio = |pointer| {
            number(official.pointer(pointer).unwrap()) / number(base.pointer(pointer).unwrap())
        };
        let expected = json!(ratio("/cells") * ratio("/steps"));
        assert!(
            deviation(&variant["relative_size"], &expected) < 0.05,
            "{variant} {expected}"
        );
        for axis in ["/inner/0", "/inner/1", "/inner/2"] {
            // Rounding up to whole cells and grading keep this from being exact.
            let is_flat = base.pointer(axis).unwrap() == 1;
            assert!(
                is_flat || deviation(&json!(ratio(axis)), &variant["grid_factor"]) < 0.2,
                "{variant} {axis}"
            );
        }
        if variant["grid_factor"] == 1.0 {
            assert!(deviation(&json!(ratio("/steps")), &variant["run_time_factor"]) < 0.01);
        }
    }
    let longer = sandbox
        .workspace()
        .join(variants[3]["relative_path"].as_str().unwrap());
    let longer: Value = serde_json::from_slice(&std::fs::read(longer).unwrap()).unwrap();
    assert!(deviation(&longer["shutoff"], &json!(1e-7)) < 1e-9);
}

#[test]
fn a_variant_over_a_limit_is_marked_invalid() {
    let mut simulation = read("valid/strip_waveguide.json");
    simulation["run_time"] = json!(4e-10);
    let arguments = json!({ "simulation_json": simulation, "grid_factors": [1.1] });
    let study = Validator::new().client.call(TOOL, arguments).unwrap();
    assert_eq!(study["variants"][1]["valid"], true);
    assert_contains(&study["variants"][2]["errors"], "time steps");
}

#[test]
fn bad_plans_are_refused_and_edited_variants_kept() {
    let Validator {
        mut client,
        sandbox,
    } = Validator::new();
    let sound = text("valid/minimal_dipole.json");
    for (arguments, cause) in [
        (
            json!({ "simulation_json": text("invalid/negative_size.json") }),
            "size[1]",
        ),
        (
            json!({ "simulation_json": sound, "grid_factors": [2, 1.5] }),
            "rising",
        ),
        (
            json!({ "simulation_json": sound, "grid_factors": [0.5] }),
            "above 1",
        ),
        (
            json!({ "simulation_json": sound, "run_time_factor": 1e9 }),
            "at most 10",
        ),
    ] {
        assert_contains(client.refusal(TOOL, arguments).unwrap(), cause);
    }
    assert!(!sandbox.workspace().join("studies").exists());

    let arguments = json!({ "simulation_json": sound });
    let study = client.call(TOOL, arguments.clone()).unwrap();
    let file = sandbox
        .workspace()
        .join(study["variants"][1]["relative_path"].as_str().unwrap());
    std::fs::write(&file, "my own work").unwrap();
    assert_contains(client.refusal(TOOL, arguments).unwrap(), "edited");
    assert_eq!(std::fs::read_to_string(file).unwrap(), "my own work");
}
