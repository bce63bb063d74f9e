//! Which cross-sections of a simulation are drawn.

use serde_json::json;
use simgate_tidy3d::simulation::Simulation;

use super::text;
use crate::assert_contains;

fn simulation(name: &str) -> Simulation {
    Simulation::from_json(&text(&format!("{name}.json")))
}

#[test]
fn a_volume_gets_three_planes_and_a_flat_domain_one() {
    for (name, planes) in [
        ("valid/ring_resonator", 3),
        ("valid/strip_waveguide_symmetry", 3),
        ("valid/grating_coupler", 3),
        ("valid/photonic_crystal_2d", 1),
        ("valid/bragg_mirror_1d", 1),
        ("invalid/plane_wave_crosses_structure", 3),
    ] {
        let section = simulation(name).cross_section(None, None).unwrap();
        assert_eq!(section.details["planes"].as_array().unwrap().len(), planes);
        assert!(section.png.starts_with(b"\x89PNG"));
    }
}

#[test]
fn a_chosen_plane_is_drawn_and_an_impossible_one_refused() {
    let strip = simulation("valid/strip_waveguide");
    let section = strip.cross_section(Some(2), Some(0.1)).unwrap();
    assert_eq!(
        section.details["planes"],
        json!([{ "axis": "z", "position_um": 0.1 }])
    );
    let refusal = |simulation: &Simulation, axis, position| {
        simulation.cross_section(axis, position).err().unwrap()
    };
    assert_contains(refusal(&strip, Some(2), Some(5.0)), "-1.2 to 1.2");
    assert_contains(refusal(&strip, None, Some(0.0)), "needs an axis");
    assert_contains(
        refusal(&simulation("invalid/negative_size"), None, None),
        "size[1]",
    );
}
