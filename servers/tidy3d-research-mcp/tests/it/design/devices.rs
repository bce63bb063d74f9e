//! Devices built from their dimensions.

use serde_json::{Value, json};
use simgate_testkit::{assert_contains, assert_near};

use crate::account::with;
use crate::fixtures::read_json;
use crate::replies::real;
use crate::server::Server;

/// A device of a silicon strip, with some members set or added.
pub(crate) fn device(members: Value) -> Value {
    let mut device = json!({ "wavelength_um": 1.55, "width_um": 0.5, "thickness_um": 0.22, "core": "Si", "cladding": "SiO2" });
    device
        .as_object_mut()
        .unwrap()
        .extend(members.as_object().unwrap().clone());
    device
}

/// Each kind, on stacks with and without symmetry, in both polarizations and in two dimensions.
pub(crate) fn varied_devices() -> Vec<Value> {
    let devices = [
        json!({ "kind": "straight", "length_um": 5 }),
        json!({ "kind": "bend", "radius_um": 5 }),
        json!({ "kind": "taper", "length_um": 10, "end_width_um": 2, "polarization": "tm" }),
        json!({ "kind": "directional_coupler", "length_um": 10, "gap_um": 0.2 }),
        json!({ "kind": "mmi", "body_width_um": 2.5 }),
        json!({ "kind": "ring", "radius_um": 5, "gap_um": 0.25, "add_drop": true, "polarization": "tm" }),
        json!({ "kind": "directional_coupler", "length_um": 0, "gap_um": 0.1, "slab_um": 0.09, "sidewall_angle_deg": 5, "cladding": "air", "substrate": "SiO2" }),
        json!({ "kind": "ring", "radius_um": 12, "gap_um": 0.2, "core": "Si3N4", "width_um": 1, "thickness_um": 0.4, "sidewall_angle_deg": 3 }),
        json!({ "kind": "mmi", "body_width_um": 6, "core": "LiNbO3", "optic_axis": "y", "width_um": 1.2, "thickness_um": 0.6, "slab_um": 0.3, "sidewall_angle_deg": 25, "substrate": "SiO2", "cladding": "air" }),
        json!({ "kind": "bend", "radius_um": 3, "polarization": "tm", "wavelength_um": 1.31, "width_um": 0.4, "bandwidth_um": 0.15, "substrate": "SiO2", "cladding": "water" }),
        json!({ "kind": "taper", "length_um": 20, "end_width_um": 0.18, "steps_per_wavelength": 12 }),
        json!({ "kind": "ring", "radius_um": 4, "gap_um": 0.1, "thickness_um": null, "core": 2.85, "cladding": 1.444, "width_um": 0.35 }),
    ];
    devices.map(device).into()
}

#[test]
fn every_built_device_passes_the_review_with_the_wanted_mode_at_each_port() {
    let mut server = Server::new();
    for device in varied_devices() {
        let built = server.call("build_device", device.clone());
        assert_eq!(
            [&built["review_flags"], &built["not_checked"]],
            [&json!([]); 2],
            "{device}"
        );
        let ports = built["ports"].as_array().unwrap();
        assert_eq!(
            ports.len(),
            1 + built["port_names"].as_array().unwrap().len()
        );
        assert!(
            ports
                .iter()
                .all(|it| it["polarization"] == device["polarization"].as_str().unwrap_or("te"))
        );
    }
}

#[test]
fn a_weakly_coupled_ring_gets_time_to_ring_down_and_says_that_it_is_long() {
    let ring = device(json!({ "kind": "ring", "radius_um": 5, "gap_um": 0.1, "add_drop": true }));
    let flags = Server::new().call("build_device", ring)["review_flags"].clone();
    assert_eq!(
        Vec::from_iter(flags.as_array().unwrap().iter().map(|it| &it["check"])),
        ["long_run"]
    );
}

#[test]
fn a_device_has_its_dimensions_symmetry_and_estimates() {
    let mut server = Server::new();
    let arguments = device(
        json!({ "kind": "directional_coupler", "length_um": 10, "gap_um": 0.2, "core": 3.48, "cladding": 1.444 }),
    );
    let built = server.call("build_device", arguments.clone());
    let file = server
        .sandbox
        .workspace()
        .join(built["relative_path"].as_str().unwrap());
    let simulation = read_json(&file);
    assert_eq!(simulation["symmetry"], json!([0, 0, 1]));
    let corners = simulation["structures"][0]["geometry"]["vertices"]
        .as_array()
        .unwrap();
    assert!(corners.contains(&json!([-5.0, 0.1])) && corners.contains(&json!([5.0, 0.6])));
    // These are femwell's even and odd indices.
    assert_near(
        real(&built["estimates"]["coupling_length_um"]),
        1.55 / (2.0 * (2.460924 - 2.440652)),
        0.1,
    );
    server
        .client
        .picture("show", json!({ "relative_path": built["relative_path"] }))
        .unwrap();

    std::fs::write(&file, "my notes").unwrap();
    assert_contains(
        server.refusal("build_device", arguments.clone()),
        "has been edited and is kept",
    );
    for (name, value, cause) in [
        ("gap_um", Value::Null, "needs `gap_um`"),
        ("body_width_um", json!(3), "has no `body_width_um`"),
        ("width_um", json!(500), "not nm"),
        ("core", json!(1.2), "no guided TE mode"),
        ("bandwidth_um", json!(100), "`bandwidth_um`"),
    ] {
        assert_contains(
            server.refusal("build_device", with(arguments.clone(), name, value)),
            cause,
        );
    }
}
