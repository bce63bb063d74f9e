//! Lumped elements and matching networks, as far as they need no solve.

use std::f64::consts::TAU;

use num_complex::Complex64;
use serde_json::{Value, json};
use simgate_testkit::assert_near;

use crate::replies::{assert_finding, number};
use crate::workspace::Workspace;

/// A short line of 50 Ω, with 10 nH and the capacitance `C` in series from its middle to ground.
pub(crate) fn line_with_trap() -> Workspace {
    let block = |name: &str, material: &str, half_width: f64, [low, high]: [f64; 2]| {
        json!({ "name": name, "material": material, "kind": "box",
            "start": [-5, -half_width, low], "stop": [5, half_width, high] })
    };
    let port = |number: u32, x: i32| {
        json!({ "number": number, "resistance": 50, "direction": "z",
            "start": [x, -0.55, 0], "stop": [x, 0.55, 0.508], "excite": number == 1 })
    };
    let mut workspace = Workspace::with_model(&json!({
        "method": "fast", "parameters": { "C": 0.2 },
        "frequency": { "fmin_ghz": 2, "fmax_ghz": 6 },
        "mesh": { "divisor": 15, "thin_layer_cells": 3 },
        "materials": { "pec": { "type": "metal" },
            "laminate": { "type": "dielectric", "eps_r": 3.55, "tan_d": 0, "tan_d_freq_ghz": 1 } },
        "primitives": [
            block("board", "laminate", 3.0, [0.0, 0.508]),
            block("ground", "pec", 3.0, [0.0, 0.0]),
            block("strip", "pec", 0.55, [0.508, 0.508]),
        ],
        "ports": [port(1, -5), port(2, 5)],
    }));
    workspace.call(
        "oems_add_element",
        trap(json!({ "resistance_ohm": 0.5, "inductance_nh": 10, "capacitance_pf": "C" })),
    );
    workspace
}

/// The arguments of an element under the middle of that line, with these added or replaced.
fn trap(changes: Value) -> Value {
    let mut arguments = json!({ "name": "trap", "start": [0, -0.55, 0], "stop": [0, 0.55, 0.508], "direction": "z" });
    for (name, value) in changes.as_object().unwrap() {
        arguments[name] = value.clone();
    }
    arguments
}

/// A file of 201 frequencies, as a Windows program saves it. `s` gives the values of one line.
pub(crate) fn touchstone([low, high]: [f64; 2], s: impl Fn(f64) -> Vec<Complex64>) -> String {
    let line = |step: u32| {
        let f_ghz = low + (high - low) * f64::from(step) / 200.0;
        let pair = |s: &Complex64| format!("{} {}", s.norm(), s.arg().to_degrees());
        format!(
            "{} {}\r\n",
            f_ghz * 1e3,
            Vec::from_iter(s(f_ghz).iter().map(pair)).join(" ")
        )
    };
    "\u{feff}! A part\r\n# MHZ S MA R 50\r\n".to_owned() + &String::from_iter((0..=200).map(line))
}

fn one_port(band_ghz: [f64; 2], impedance: impl Fn(f64) -> Complex64) -> String {
    touchstone(band_ghz, |f_ghz| {
        vec![(impedance(f_ghz) - 50.0) / (impedance(f_ghz) + 50.0)]
    })
}

#[test]
fn an_element_that_cannot_be_meant_is_refused_and_the_model_stays() {
    let mut workspace = line_with_trap();
    let coil = |f_ghz: f64| Complex64::new(1.0, TAU * f_ghz);
    for (name, content) in [
        ("narrow.s1p", one_port([3.0, 4.0], coil)),
        (
            "active.s1p",
            one_port([1.0, 8.0], |f_ghz| coil(f_ghz) - 20.0),
        ),
        ("empty.s1p", String::new()),
        ("good.s1p", one_port([1.0, 8.0], coil)),
    ] {
        std::fs::write(workspace.path(name), content).unwrap();
    }
    let before = workspace.text("model.json");
    for (changes, cause) in [
        (json!({}), "give any of"),
        (json!({ "inductance_nh": 1e-8 }), "in the unit of its name"),
        (json!({ "capacitance_pf": 0 }), "leave it out"),
        (
            json!({ "resistance_ohm": 0, "parallel": true }),
            "leave it out",
        ),
        (json!({ "resistance_ohm": -1 }), "`resistance_ohm` must be"),
        (
            json!({ "resistance_ohm": 1, "direction": "x" }),
            "must differ along",
        ),
        (
            json!({ "resistance_ohm": 1, "name": "strip" }),
            "the same name",
        ),
        (
            json!({ "resistance_ohm": 1, "file_name": "good.s1p" }),
            "or else `file_name`",
        ),
        (json!({ "file_name": "narrow.s1p" }), "covers 3 to 4 GHz"),
        (json!({ "file_name": "active.s1p" }), "no passive part"),
        (json!({ "file_name": "empty.s1p" }), "cannot read"),
        (json!({ "file_name": "missing.s1p" }), "there is no file"),
    ] {
        workspace.assert_refused("oems_add_element", trap(changes), cause);
    }
    workspace.assert_refused(
        "oems_delete_parameter",
        json!({ "name": "C" }),
        "element `trap`",
    );
    assert_eq!(workspace.text("model.json"), before);
}

#[test]
fn the_review_names_an_element_that_is_open_or_shares_a_ports_gap() {
    let mut workspace = line_with_trap();
    let review = workspace.call("oems_design_check", json!({}));
    assert_finding(&review, "port_contact", "pass", "element `trap` joins");
    for (start, stop, check, words) in [
        (
            [0.0, 2.0, 0.0],
            [0.0, 2.0, 0.508],
            "port_contact",
            "element `trap` is an open circuit",
        ),
        (
            [5.0, -0.55, 0.0],
            [5.0, 0.55, 0.508],
            "ports_on_mesh",
            "element `trap` and port 2",
        ),
    ] {
        let moved = trap(json!({ "start": start, "stop": stop, "resistance_ohm": 50 }));
        workspace.call("oems_add_element", moved);
        assert_finding(
            &workspace.call("oems_design_check", json!({})),
            check,
            "fail",
            words,
        );
    }
}

#[test]
fn an_element_is_repeated_deleted_and_restored() {
    let mut workspace = line_with_trap();
    let repetition = json!({ "primitives": ["trap"], "count": 2, "step": [2, 0, 0] });
    workspace.call("oems_repeat_element", repetition);
    let elements = workspace.json("model.json")["elements"].take();
    assert_eq!(elements[1]["name"], "trap_2");
    assert_eq!(elements[1]["start"], json!([2.0, -0.55, 0.0]));

    let version = workspace.call("oems_model_history", json!({}))["versions"][0]["version"].take();
    workspace.call("oems_delete_primitive", json!({ "name": "trap" }));
    assert_eq!(
        workspace.json("model.json")["elements"],
        json!([elements[1]])
    );
    workspace.call("oems_model_history", json!({ "restore": version }));
    assert_eq!(workspace.json("model.json")["elements"], elements);
}

/// The impedance at the source's end of a proposed network, by series and parallel combination.
fn input_ohm(network: &Value, load: Complex64, f_ghz: f64) -> Complex64 {
    let parts = network["parts"].as_array().unwrap().iter().rev();
    parts.fold(load, |behind, part| {
        let reactance = match part["inductance_nh"].as_f64() {
            Some(inductance_nh) => TAU * f_ghz * inductance_nh,
            None => -1e3 / (TAU * f_ghz * number(&part["capacitance_pf"])),
        };
        let own = Complex64::new(number(&part["resistance_ohm"]), reactance);
        if part["placement"] == "series" {
            own + behind
        } else {
            own * behind / (own + behind)
        }
    })
}

#[test]
fn measured_antennas_are_matched_as_the_proposals_say() {
    let mut workspace = Workspace::new();
    // Each is a series resonator: its resistance, Q and resonance, and then the band to match.
    for (resistance, quality, resonance_ghz, band_ghz) in [
        (12.0, 8.0, 2.7, [2.4, 2.48]),
        (220.0, 3.0, 0.8, [0.863, 0.87]),
        (20.0, 5.0, 5.0, [5.15, 5.35]),
        (8.0, 10.0, 0.03, [0.0269, 0.0274]),
    ] {
        let antenna = |f_ghz: f64| {
            resistance
                * Complex64::new(
                    1.0,
                    quality * (f_ghz / resonance_ghz - resonance_ghz / f_ghz),
                )
        };
        let file = one_port([0.8 * band_ghz[0], 1.2 * band_ghz[1]], antenna);
        std::fs::write(workspace.path("antenna.s1p"), file).unwrap();
        let request = json!({ "band_ghz": band_ghz, "file_name": "antenna.s1p" });
        let proposal = workspace.call("oems_match", request);
        assert_finding(&proposal, "band_matched", "pass", "");
        let networks = proposal["networks"].as_array().unwrap();
        assert_eq!(networks.len(), 3);
        for network in networks {
            let reflections = (0..=20).map(|step| {
                let f_ghz = band_ghz[0] + (band_ghz[1] - band_ghz[0]) * f64::from(step) / 20.0;
                let input = input_ohm(network, antenna(f_ghz), f_ghz);
                ((input - 50.0) / (input + 50.0)).norm()
            });
            let stated = 10_f64.powf(number(&network["s11_max_db"]) / 20.0);
            assert_near(stated, reflections.fold(0.0, f64::max), 0.005);
            assert!(number(&network["network_efficiency_pct"]) < 100.0);
        }
    }
    let (png, _) = workspace
        .client
        .picture("oems_show", json!({ "view": "matching" }))
        .unwrap();
    assert_eq!(png, std::fs::read(workspace.path("matching.png")).unwrap());
    let outside = json!({ "band_ghz": [2.4, 2.5], "file_name": "antenna.s1p" });
    workspace.assert_refused("oems_match", outside, "at which the impedance is known");
}
