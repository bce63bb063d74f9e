//! The review flags what would mislead, and nothing else.

use serde_json::{Value, json};
use simgate_testkit::{assert_contains, assert_near};

use crate::fixtures::simulation_json;
use crate::server::Server;

impl Server {
    /// The names of the checks that flag a valid simulation, each once.
    pub(crate) fn flags(&mut self, simulation: &Value) -> Vec<String> {
        let ours = self.validate(simulation);
        assert_eq!(ours["valid"], true, "{ours}");
        let flags = ours["review_flags"].as_array().unwrap().iter();
        let mut checks: Vec<_> = flags
            .inspect(|flag| assert!(flag["fix"].is_string()))
            .map(|flag| flag["check"].as_str().unwrap().to_owned())
            .collect();
        checks.dedup();
        checks
    }
}

/// A fixture with the values at some JSON pointers replaced.
fn edited(name: &str, edits: &[(&str, Value)]) -> Value {
    let mut simulation = simulation_json(&format!("{name}.json"));
    for (pointer, value) in edits {
        *simulation.pointer_mut(pointer).unwrap() = value.clone();
    }
    simulation
}

#[test]
fn each_harmful_fixture_gets_its_own_flag_and_the_harmless_ones_none() {
    let mut server = Server::new();
    for (name, check) in [
        ("asymmetric_structure_with_symmetry", "asymmetric_structure"),
        ("coarse_grid", "coarse_grid"),
        ("monitor_outside_source_band", "monitor_outside_source_band"),
        ("no_monitors", "no_monitors"),
        ("oblique_wave_periodic", "bloch_vector_mismatch"),
        ("run_time_shorter_than_pulse", "run_time_shorter_than_pulse"),
        (
            "run_time_shorter_than_transit",
            "run_time_shorter_than_transit",
        ),
        ("structure_near_pml", "structure_near_pml"),
        ("thin_layer_unresolved", "thin_structure"),
        ("wrong_symmetry_for_dipole", "source_breaks_symmetry"),
    ] {
        assert_eq!(
            server.flags(&simulation_json(&format!("doubtful/{name}.json"))),
            [check],
            "{name}"
        );
    }
    for (name, check) in [
        ("geometry_in_metres", "geometry_in_wrong_units"),
        ("structure_hidden", "structure_hidden"),
    ] {
        let without_core = simulation_json(&format!("doubtful/{name}.json"));
        assert_eq!(server.flags(&without_core), ["no_guided_mode", check]);
    }
    // A dispersive dielectric runs through the PML in many public runs, of which none diverged.
    for name in ["structure_ends_at_boundary", "dispersive_into_pml"] {
        let harmless = simulation_json(&format!("doubtful/{name}.json"));
        assert_eq!(server.flags(&harmless), [""; 0], "{name}");
    }
}

#[test]
fn sound_simulations_raise_no_false_alarm() {
    let mut server = Server::new();
    let expected = simulation_json("expected.json");
    let cases = expected["cases"].as_object().unwrap().iter();
    // The official client warns of two valid fixtures.
    let quiet =
        cases.filter(|(name, case)| name.starts_with("valid/") && case["client_warnings"] == 0);
    let names: Vec<_> = quiet.map(|(name, _)| name).collect();
    assert_eq!(names.len(), 13);
    for name in names {
        assert_eq!(server.flags(&simulation_json(name)), [""; 0], "{name}");
    }
}

#[test]
fn a_guide_is_flagged_if_it_enters_the_pml_at_a_slant() {
    let mut server = Server::new();
    let turned = |degrees: f64| {
        let (sin, cos) = degrees.to_radians().sin_cos();
        json!({
            "type": "Transformed",
            "geometry": { "type": "Box", "size": [8, 0.5, 0.22] },
            "transform": [[cos, -sin, 0, 0], [sin, cos, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]],
        })
    };
    // The half-width is 0.25 µm up to x = `start`, and 0.6 µm from `end` on. The PML starts at 3 µm.
    let taper = |start: f64, end: f64| {
        let upper = [[-5.0, 0.25], [start, 0.25], [end, 0.6], [5.0, 0.6]];
        let lower = upper.iter().rev().map(|[x, y]| [*x, -y]);
        let vertices: Vec<_> = upper.into_iter().chain(lower).collect();
        json!({ "type": "PolySlab", "vertices": vertices, "slab_bounds": [-0.11, 0.11], "sidewall_angle": 0.1 })
    };
    let guide = |geometry| {
        edited(
            "valid/strip_waveguide",
            &[("/structures/0/geometry", geometry)],
        )
    };
    for slanted in [turned(5.0), taper(1.0, 4.0)] {
        assert_eq!(server.flags(&guide(slanted)), ["slanted_structure_in_pml"]);
    }
    for straight in [turned(0.0), taper(0.0, 2.7)] {
        assert_eq!(server.flags(&guide(straight)), [""; 0]);
    }
    let mut absorbed = guide(turned(5.0));
    let absorber = json!({ "type": "Absorber" });
    absorbed["boundary_spec"]["x"] = json!({ "plus": absorber, "minus": absorber });
    assert_eq!(server.flags(&absorbed), [""; 0]);
}

/// By image theory a dipole survives on a magnetic wall (+1) if it is electric and lies in it, or
/// magnetic and normal to it. An electric wall (-1) is the reverse.
#[test]
fn a_dipole_is_flagged_exactly_where_its_image_cancels_it() {
    let mut server = Server::new();
    for polarization in ["Ex", "Ey", "Ez", "Hx", "Hy", "Hz"] {
        for symmetry in [1, -1] {
            let survives = ["Ex", "Ez", "Hy"].contains(&polarization) == (symmetry == 1);
            let edits = [
                ("/symmetry", json!([0, symmetry, 0])),
                ("/sources/0/polarization", json!(polarization)),
            ];
            let flags = server.flags(&edited("valid/minimal_dipole", &edits));
            assert_eq!(
                flags.is_empty(),
                survives,
                "{polarization} {symmetry}: {flags:?}"
            );
        }
    }
}

#[test]
fn further_mistakes_are_flagged() {
    let mut server = Server::new();
    let (strip, dipole) = ("valid/strip_waveguide", "valid/minimal_dipole");
    let even = ("/symmetry", json!([0, 0, -1]));
    let steady = json!({ "type": "ContinuousWave", "freq0": 1.93e14, "fwidth": 2e13 });
    let cases = [
        (
            strip,
            vec![("/sources/0/mode_index", json!(1))],
            "mode_index_out_of_range",
        ),
        (
            strip,
            vec![("/sources/0/source_time", steady)],
            "continuous_wave_normalization",
        ),
        (
            strip,
            vec![("/boundary_spec/y/plus/num_layers", json!(3))],
            "thin_absorber",
        ),
        (
            strip,
            vec![("/medium/frequency_range", json!([3e14, 5e14]))],
            "medium_outside_its_range",
        ),
        (strip, vec![("/run_time", json!(1e-10))], "long_run"),
        (
            dipole,
            vec![even.clone(), ("/sources/0/center/2", json!(0.3))],
            "source_is_mirrored",
        ),
        (
            dipole,
            vec![even, ("/sources/0/center/2", json!(-0.3))],
            "source_breaks_symmetry",
        ),
        (
            "valid/plasmonic_drude",
            vec![("/sources/0/pol_angle", json!(0.7))],
            "source_breaks_symmetry",
        ),
        (
            "doubtful/structure_ends_at_boundary",
            vec![("/boundary_spec/x/plus/extrude_structures", json!(false))],
            "structure_ends_in_pml",
        ),
    ];
    for (name, edits, check) in cases {
        assert_eq!(server.flags(&edited(name, &edits)), [check]);
    }
    let without_core = edited(strip, &[("/structures/0/geometry/center/1", json!(9))]);
    assert_eq!(
        server.flags(&without_core),
        ["no_guided_mode", "structure_outside_domain"]
    );
}

#[test]
fn priority_decides_which_structure_is_hidden() {
    let raised = edited(
        "doubtful/structure_hidden",
        &[("/structures/0/priority", json!(1))],
    );
    assert_eq!(Server::new().flags(&raised), [""; 0]);
}

#[test]
fn what_is_not_modelled_is_listed() {
    let layer = json!([{ "axis": 2, "size": [1, 1, 0.2] }]);
    let nonlinear = json!({ "type": "NonlinearSpec", "models": [] });
    let surface = json!({ "type": "SurfaceFieldMonitor", "name": "skin", "size": [1, 1, 1], "freqs": [2e14] });
    let ours = Server::new().validate(edited(
        "valid/strip_waveguide",
        &[
            ("/grid_spec/layer_refinement_specs", layer),
            ("/structures/0/medium/nonlinear_spec", nonlinear),
            ("/monitors/1", surface),
            ("/version", json!("2.7.0")),
        ],
    ));
    assert_eq!(ours["valid"], true, "{ours}");
    for part in [
        "cell count may be higher",
        "medium.nonlinear_spec",
        "SurfaceFieldMonitor",
        "version: ",
    ] {
        assert_contains(&ours["not_checked"], part);
    }
}

#[test]
fn a_wave_in_two_dimensions_is_reviewed_too() {
    let mut server = Server::new();
    let periodic = json!({ "plus": { "type": "Periodic" }, "minus": { "type": "Periodic" } });
    let flat = [("/size/1", json!(0)), ("/boundary_spec/y", periodic)];
    let mut tilted = edited("doubtful/oblique_wave_periodic", &flat);
    assert_eq!(server.flags(&tilted), ["bloch_vector_mismatch"]);

    tilted["sources"][0]["angle_theta"] = json!(0);
    assert_eq!(server.flags(&tilted), [""; 0]);
    tilted["sources"][0]["center"] = tilted["structures"][1]["geometry"]["center"].clone();
    assert_eq!(server.flags(&tilted), ["inhomogeneous_plane"]);
}

#[test]
fn the_verdict_is_the_worst_of_the_errors_and_the_flags() {
    let mut server = Server::new();
    for (name, is_valid, verdict) in [
        ("valid/strip_waveguide.json", true, "pass"),
        (
            "doubtful/monitor_outside_source_band.json",
            true,
            "pass_with_warnings",
        ),
        // The service would accept and bill this run, which records nothing.
        ("doubtful/no_monitors.json", true, "fail"),
        ("invalid/negative_size.json", false, "fail"),
    ] {
        let ours = server.validate(simulation_json(name));
        assert_eq!(ours["valid"], is_valid, "{name}");
        assert_eq!(ours["verdict"], verdict, "{name}");
    }
}

#[test]
fn the_suggested_run_time_is_three_pulses_long_and_clears_the_flag() {
    let mut server = Server::new();
    let mut simulation = simulation_json("doubtful/run_time_shorter_than_pulse.json");
    let ours = server.validate(&simulation);
    let fix = ours["review_flags"][0]["fix"].as_str().unwrap();
    let suggested_s = fix.split(' ').find_map(|word| word.parse::<f64>().ok());
    let suggested_s = suggested_s.unwrap_or_else(|| panic!("no run time is suggested: {fix}"));

    // The envelope's standard deviation is 1/(2π·fwidth). The pulse peaks after `offset` of them,
    // and is over four later.
    let pulse = &simulation["sources"][0]["source_time"];
    let sigma_s = 1.0 / (std::f64::consts::TAU * pulse["fwidth"].as_f64().unwrap());
    let pulse_s = (pulse["offset"].as_f64().unwrap() + 4.0) * sigma_s;
    // The suggestion has three significant digits.
    assert_near(suggested_s / pulse_s, 3.0, 0.015);

    simulation["run_time"] = json!(suggested_s);
    assert_eq!(server.flags(&simulation), [""; 0]);
}
