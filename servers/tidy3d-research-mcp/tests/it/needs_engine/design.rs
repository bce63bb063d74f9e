//! Built devices, media and modes, against the official client and Meep.

use std::process::Command;

use serde_json::{Value, json};
use simgate_testkit::{assert_contains, assert_near, meep_python, oracle, output_of};

use super::official_client::{run_script, script_path};
use crate::design::devices::{device, varied_devices};
use crate::replies::real;
use crate::server::Server;
use crate::validation::mistakes::setup;

impl Server {
    /// What `check_design.py` answers to one question.
    fn ask_official(&self, question: &str, input: &Value) -> Value {
        self.write_file("input.json", input.to_string().as_bytes());
        serde_json::from_str(&run_script(
            "check_design.py",
            &self.sandbox.workspace(),
            &[question],
        ))
        .unwrap()
    }
}

#[test]
fn the_official_client_accepts_every_built_device_and_drive_without_a_warning() {
    let mut server = Server::new();
    let built: Vec<Value> = varied_devices()
        .into_iter()
        .map(|it| server.call("build_device", it))
        .collect();
    let mut files: Vec<Value> = built.iter().map(|it| it["relative_path"].clone()).collect();
    let study = server.call("plan_study", json!({ "name": "mmi", "relative_paths": [files[4]], "drive_each_port": true, "max_wait_s": 600 }));
    assert_eq!(study["review_flags"], json!([]));
    let folder = server
        .sandbox
        .artifacts()
        .join("_studies")
        .join(study["study_id"].as_str().unwrap());
    files.extend((1..=3).map(|task| json!(folder.join(format!("simulation_{task}")))));
    let verdicts = server.ask_official("simulations", &json!(files));
    for (position, verdict) in verdicts.as_array().unwrap().iter().enumerate() {
        assert_eq!(verdict["warnings"], json!([]), "{}", files[position]);
    }
    for (built, verdict) in built.iter().zip(verdicts.as_array().unwrap()) {
        assert_near(
            real(&built["summary"]["num_cells"]) / real(&verdict["num_cells"]),
            1.0,
            0.05,
        );
    }
}

#[test]
fn the_official_client_finds_each_medium_passive_and_at_its_index() {
    let mut server = Server::new();
    let names = [
        "Si",
        "SiO2",
        "Si3N4",
        "LiNbO3",
        "InP",
        "GaAs",
        "Ge",
        "Al2O3",
        "Al2O3_film",
        "TiO2",
        "AlN",
        "Au",
        "Ag",
        "Al",
        "Cu",
        "water",
    ];
    let mut materials = Vec::new();
    for (wavelength_um, band_um) in [(1.55, [1.3, 1.7]), (0.633, [0.5, 0.75])] {
        materials.extend(names.map(|name| {
            server.call(
                "get_material",
                json!({ "name": name, "wavelength_um": wavelength_um, "band_um": band_um }),
            )
        }));
    }
    let answers = server.ask_official("media", &json!(materials));
    for (material, answer) in materials.iter().zip(answers.as_array().unwrap()) {
        assert!(
            real(&answer["least_loss"]) >= 0.0 && real(&answer["fastest_growth"]) <= 0.0,
            "{material}"
        );
        for part in ["n", "k"] {
            assert_near(
                real(&answer[part]),
                real(&material[part]),
                1.05 * real(&material["fit_error"][part]) + 1e-7,
            );
        }
    }
}

#[test]
fn a_bend_shifts_the_index_as_in_the_official_mode_solver() {
    let mut server = Server::new();
    let mut index = |radius_um: Value| {
        let guide = json!({ "kind": "strip", "width_um": 0.5, "thickness_um": 0.22, "core": 3.48, "cladding": 1.444, "bend_radius_um": radius_um });
        real(
            &server.call(
                "solve_modes",
                json!({ "guide": guide, "wavelength_um": 1.55, "num_modes": 1 }),
            )["modes"][0]["n_eff"],
        )
    };
    let shift = index(json!(3)) - index(Value::Null);
    // The official solver staircases, which largely cancels in the difference.
    assert_near(
        shift / real(&server.ask_official("bend", &json!(3))),
        1.0,
        0.1,
    );
}

#[test]
fn a_second_opinion_keeps_the_official_clients_warnings() {
    let mut server = Server::with_variable("TIDY3D_MCP_PYTHON", oracle("python").unwrap());
    let flags =
        server.validate(setup("mistakes/tilted_beam_few_frequencies", &[]))["review_flags"].clone();
    assert_eq!(flags[1]["check"], "official_client_warning");
    assert_contains(
        flags[1]["detail"].as_str().unwrap(),
        "Broadband, angled GaussianBeam",
    );
}

#[test]
fn a_built_coupler_couples_in_meep_as_the_mode_solver_predicts() {
    let mut server = Server::new();
    let coupler = json!({ "kind": "directional_coupler", "length_um": 3, "gap_um": 0.15, "thickness_um": null, "core": 2.85, "cladding": 1.444, "width_um": 0.35, "polarization": "tm" });
    let built = server.call("build_device", device(coupler));
    let file = server
        .sandbox
        .workspace()
        .join(built["relative_path"].as_str().unwrap());
    let printed = output_of(
        Command::new(meep_python().unwrap())
            .arg(script_path("run_meep.py"))
            .arg(file)
            .env("OMP_NUM_THREADS", "1"),
    )
    .unwrap();
    let printed = String::from_utf8(printed).unwrap();
    let powers: Value =
        serde_json::from_str(printed.lines().find(|it| it.starts_with('{')).unwrap()).unwrap();
    println!("Meep: {powers}; predicted: {}", built["estimates"]);
    // The crossed power is the squared sine of a phase, which grows with the coupling.
    let phase = |power: &Value| real(power).sqrt().asin();
    // Meep's own phase moves by 2.5 % between 28 and 40 cells per µm.
    assert_near(
        phase(&powers["cross"]) / phase(&built["estimates"]["cross_coupling"]),
        1.0,
        0.04,
    );
    assert_near(real(&powers["through"]) + real(&powers["cross"]), 1.0, 0.01);
}
