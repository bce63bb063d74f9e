//! Shapes that a mesh easily gets wrong, against closed forms, nec2c and their plainer twins.

use std::process::Command;

use serde_json::{Value, json};
use simgate_testkit::assert_near;

use crate::replies::number;
use crate::workspace::{Workspace, model};

/// The speed of light in millimetres times gigahertz.
const LIGHT_SPEED: f64 = 299.792_458;

#[track_caller]
fn solve(model: &Value) -> Value {
    let results = Workspace::with_model(model).run();
    assert_eq!(results["verdict"], "pass", "{results:#}");
    results
}

/// nec2c's frequency of least reflection on 50 Ω, among 100 from `start_mhz` in steps of 1 MHz.
fn nec2c_resonance_ghz(geometry: &str, start_mhz: u32) -> f64 {
    let folder = tempfile::tempdir().unwrap();
    let cards = format!("CE\n{geometry}\nFR 0 100 0 0 {start_mhz} 1\nXQ\nEN\n");
    std::fs::write(folder.path().join("in"), cards).unwrap();
    let mut nec2c = Command::new("nec2c");
    assert!(
        nec2c
            .args(["-iin", "-oout"])
            .current_dir(&folder)
            .status()
            .unwrap()
            .success()
    );
    let output = std::fs::read_to_string(folder.path().join("out")).unwrap();
    let reflection = |section: &str| {
        let row = section.lines().nth(3).unwrap().split_whitespace();
        let row: Vec<f64> = row.map(|word| word.parse().unwrap()).collect();
        // The impedance follows the tag, the segment, and the complex voltage and current.
        let (resistance, reactance) = (row[6], row[7]);
        (resistance - 50.0).hypot(reactance) / (resistance + 50.0).hypot(reactance)
    };
    let reflections = output
        .split("ANTENNA INPUT PARAMETERS")
        .skip(1)
        .map(reflection);
    let (megahertz, _) = (start_mhz..)
        .zip(reflections)
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .unwrap();
    assert!((start_mhz + 1..start_mhz + 99).contains(&megahertz));
    f64::from(megahertz) / 1e3
}

#[test]
fn an_antenna_with_a_narrow_slanted_tip_resonates_as_the_straight_one() {
    let [slanted, straight] = ["diag_antenna", "diag_antenna_straight"].map(|name| {
        let mut model = model(name);
        model["mesh"] = json!({ "divisor": 15 });
        number(&solve(&model)["f_res_ghz"])
    });
    assert_near(slanted, straight, 0.03 * straight);
}

#[test]
fn a_narrow_slanted_trace_passes_its_signal() {
    let mut model = model("diag_trace");
    model["mesh"] = json!({ "divisor": 15 });
    let level_db = number(&solve(&model)["quantities"]["transmission_at_centre_db"]);
    assert!(level_db > -3.0, "{level_db}");
}

#[test]
fn a_cavity_carved_from_a_block_has_its_closed_form_frequency() {
    let te101_ghz = LIGHT_SPEED / 2.0 * f64::hypot(1.0 / 23.0, 1.0 / 25.0);
    // The probe loads the cavity a little.
    assert_near(
        &solve(&model("cavity_carved"))["f_res_ghz"],
        te101_ghz,
        0.005 * te101_ghz,
    );
}

#[test]
fn an_inset_patch_and_a_slot_that_are_cut_by_air_resonate_as_when_drawn_in_boxes() {
    for names in [
        ["inset_aircut", "inset_boxes"],
        ["slot_aircut", "slot_boxes"],
    ] {
        let [cut, boxes] = names.map(|name| {
            let mut model = model(name);
            model["mesh"] = json!({ "divisor": 15 });
            model["nf2ff"]["enabled"] = false.into();
            solve(&model)
        });
        let magnitude = |results: &Value| 10_f64.powf(number(&results["s11_min_db"]) / 20.0);
        assert_near(&cut["f_res_ghz"], number(&boxes["f_res_ghz"]), 0.002);
        assert_near(magnitude(&cut), magnitude(&boxes), 0.01);
    }
}

#[test]
fn a_microstrip_has_one_impedance_whatever_the_width_of_its_ports() {
    for half_width in [0.575, 0.2, 0.0] {
        // The line is a quarter of a wavelength long near 0.75 GHz, where Z₀² = Z_in · 50 Ω.
        let mut model = model("line_copper");
        model["materials"]["cu"] = json!({ "type": "metal" });
        model["frequency"]["fmin_ghz"] = 0.6.into();
        for port in model["ports"].as_array_mut().unwrap() {
            (port["start"][1], port["stop"][1]) = (json!(-half_width), json!(half_width));
        }
        let mut workspace = Workspace::with_model(&model);
        workspace.run();
        let table = workspace.text("results/s11.csv");
        let rows = table.lines().skip(1).map(|row| {
            row.split(',')
                .map(|cell| cell.parse().unwrap())
                .collect::<Vec<f64>>()
        });
        let Some([_, _, _, _, resistance, _]) = rows
            .into_iter()
            .find(|row| row[0] > 0.75)
            .map(|row| <[f64; 6]>::try_from(row).unwrap())
        else {
            panic!("the band ends below 0.75 GHz");
        };
        // Hammerstad and Jensen's formula gives 49.6 Ω for 1.15 mm on 0.508 mm with εr 3.55.
        assert_near((50.0 * resistance).sqrt(), 49.6, 0.015 * 49.6);
    }
}

#[test]
fn a_stitching_via_that_passes_the_tip_of_an_arm_hardly_moves_its_resonance() {
    let [before, after] = [24.0, 24.6].map(|x| {
        let mut model = model("ifa_via_at_24");
        let mut primitives = model["primitives"].as_array_mut().unwrap().iter_mut();
        let via = primitives
            .find(|primitive| primitive["name"] == "via3")
            .unwrap();
        (via["start"][0], via["stop"][0]) = (json!(x), json!(x));
        number(&solve(&model)["f_res_ghz"])
    });
    assert_near(before, after, 0.002 * after);
}

#[test]
fn a_dipole_above_a_distant_ground_agrees_with_nec2c() {
    let mut model = model("dipole_over_pec");
    model["walls_mm"] = json!({ "zmin": 0 });
    let results = solve(&model);
    let expected = nec2c_resonance_ghz(
        "GW 1 31 -0.07 0 0.075 0.07 0 0.075 0.001\nGE 1\nGN 1\nEK\nEX 0 1 16 0 1 0",
        910,
    );
    assert_near(&results["f_res_ghz"], expected, 0.015 * expected);
    // Image theory gives a half-wave dipole 7.5 dBi at a quarter of a wavelength above the ground.
    assert_near(&results["farfield"][0]["Dmax_dBi"], 7.5, 0.3);
}

#[test]
fn the_monopole_template_converges_near_nec2c() {
    let mut workspace = Workspace::new();
    workspace.call(
        "oems_create_antenna_template",
        json!({ "kind": "monopole", "freq_ghz": 1, "radius_mm": 1 }),
    );
    let study = workspace.finish("oems_check_convergence", json!({}));
    assert_eq!(study["converged"], true, "{study:#}");
    let expected = nec2c_resonance_ghz(
        "GW 1 15 0 0 0 0 0 0.06985 0.001\nGE 1\nGN 1\nEK\nEX 0 1 1 0 1 0",
        960,
    );
    // nec2c's wire has neither a flat cap nor the capacitance of a gap, which both lower the frequency.
    assert_near(&study["f_res_ghz"]["value"], expected, 0.015 * expected);
    assert_near(&study["Dmax_dBi"]["value"], 5.16, 0.1);
}

#[test]
fn a_round_cavity_bored_from_a_block_has_its_closed_form_frequency() {
    // Without lids of metal, the walls of the domain close the cavity.
    for lid in [0, 1] {
        let results = solve(&json!({
            "method": "fast",
            "frequency": { "fmin_ghz": 5.2, "fmax_ghz": 6.8 },
            "boundaries": ["PEC", "PEC", "PEC", "PEC", "PEC", "PEC"],
            "materials": { "pec": { "type": "metal" }, "gas": { "type": "dielectric", "eps_r": 1, "tan_d": 0.01 } },
            "primitives": [
                { "name": "block", "material": "pec", "kind": "box", "start": [-21, -21, -lid], "stop": [21, 21, 2 + lid], "priority": 1 },
                { "name": "bore", "material": "gas", "kind": "cylinder", "start": [0, 0, 0], "stop": [0, 0, 2], "radius": 19, "priority": 2 },
            ],
            "ports": [{ "number": 1, "resistance": 50, "direction": "z", "start": [16.5, -1, 0], "stop": [16.5, 1, 2], "excite": true }],
        }));
        // The port pulls the TM₀₁₀ mode up from 6.039 GHz; see `cavity_round` in
        // `simulaciones/error-bars/references/circuits.py`.
        let with_port_ghz = 6.0563;
        assert_near(&results["f_res_ghz"], with_port_ghz, 0.002 * with_port_ghz);
    }
}

/// The port fills the section of a parallel-plate line, so its cells hold much capacitance.
#[test]
fn a_port_as_wide_as_its_line_finds_the_closed_form_resonance() {
    let results = solve(&json!({
        "method": "fast",
        "frequency": { "fmin_ghz": 4, "fmax_ghz": 6 },
        "boundaries": ["PEC", "PEC", "PMC", "PMC", "PEC", "PEC"],
        "materials": {
            "air": { "type": "dielectric", "eps_r": 1, "tan_d": 0 },
            "ceramic": { "type": "dielectric", "eps_r": 9.8, "tan_d": 0.08, "tan_d_freq_ghz": 5 },
        },
        "primitives": [
            { "name": "line", "material": "air", "kind": "box", "start": [-15, -7.5, 0], "stop": [11, 7.5, 2] },
            { "name": "load", "material": "ceramic", "kind": "box", "start": [11, -7.5, 0], "stop": [25, 7.5, 2] },
        ],
        "ports": [{ "number": 1, "resistance": 50, "direction": "z", "start": [0, -7.5, 0], "stop": [0, 7.5, 2], "excite": true }],
    }));
    // This is `plate_line_stub` in `simulaciones/error-bars/references/circuits.py`.
    let transmission_lines_ghz = 5.1513;
    assert_near(&results["f_res_ghz"], transmission_lines_ghz, 0.025);
}

#[test]
fn a_patch_turned_on_its_board_keeps_its_resonance() {
    let [upright, turned] = [0.0_f64, 30.0].map(|degrees| {
        let (sine, cosine) = degrees.to_radians().sin_cos();
        let turn = |[x, y]: [f64; 2]| [x * cosine - y * sine, x * sine + y * cosine];
        let corners = [[14.0, 14.0], [-14.0, 14.0], [-14.0, -14.0], [14.0, -14.0]].map(turn);
        let [x, y] = turn([5.7, 0.0]);
        let mut model = model("near_z");
        model["frequency"] = json!({ "fmin_ghz": 2.3, "fmax_ghz": 3.3 });
        model["primitives"][2] = json!({ "name": "patch", "material": "pec", "kind": "polygon", "normal": "z", "elevation": 1.524, "points": corners });
        (model["ports"][0]["start"], model["ports"][0]["stop"]) = (json!([x, y, 0]), json!([x, y, 1.524]));
        model["nf2ff"]["enabled"] = false.into();
        number(&solve(&model)["f_res_ghz"])
    });
    assert_near(turned, upright, 0.003 * upright);
}
