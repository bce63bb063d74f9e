//! Set-ups that would waste a run are flagged with their cause, and sound ones are left alone.

use serde_json::{Value, json};
use simgate_testkit::{assert_contains, assert_near};

use crate::fixtures::{fixture, read_json};
use crate::server::Server;

/// A set-up with the members at some JSON pointers set or added.
pub(crate) fn setup(name: &str, edits: &[(&str, Value)]) -> Value {
    let mut simulation = read_json(&fixture(&format!("setups/{name}.json")));
    for (pointer, value) in edits {
        let (parent, member) = pointer.rsplit_once('/').unwrap();
        match (
            simulation.pointer_mut(parent).unwrap(),
            member.parse::<usize>(),
        ) {
            (Value::Array(items), Ok(index)) if index == items.len() => items.push(value.clone()),
            (Value::Array(items), Ok(index)) => items[index] = value.clone(),
            (parent, _) => parent[member] = value.clone(),
        }
    }
    simulation
}

/// The sound strip, without symmetry and with constant media.
fn strip(edits: &[(&str, Value)]) -> Value {
    setup(
        "mistakes/source_points_away",
        &[&[("/sources/0/direction", json!("+"))], edits].concat(),
    )
}

fn silicon(geometry: Value) -> Value {
    json!({ "geometry": geometry, "medium": { "type": "Medium", "permittivity": 12.11 } })
}

fn bar(center: [f64; 3], size: [f64; 3]) -> Value {
    json!({ "type": "Box", "center": center, "size": size })
}

#[test]
fn each_mistake_is_flagged_with_its_cause() {
    let mut server = Server::new();
    let cases = [
        ("angle_in_degrees", "angle_in_degrees", "573°"),
        (
            "anisotropic_outside_band",
            "medium_outside_its_range",
            "1.25 to 1.45 µm",
        ),
        (
            "beam_off_grating",
            "beam_misses_device",
            "patterned structures",
        ),
        ("domain_smaller_than_waist", "beam_clipped", "55.9 %"),
        ("gap_unresolved", "gap_unresolved", "0.02 µm along y"),
        ("grating_into_pml", "periodic_structure_in_pml", "+x PML"),
        (
            "grouped_disk_near_pml",
            "structure_near_pml",
            "0.05 µm before",
        ),
        ("guide_in_nm", "no_guided_mode", "500 × 220 µm"),
        ("index_as_permittivity", "index_as_permittivity", "3.48"),
        (
            "mode_plane_smaller_than_core",
            "mode_plane_too_small",
            "0.4 × 0.2 µm",
        ),
        (
            "mode_source_misses_guide",
            "no_guided_mode",
            "holds no core",
        ),
        ("monitor_on_source", "monitor_on_source", "(out)"),
        (
            "named_medium_is_vacuum",
            "medium_unlike_its_name",
            "is vacuum",
        ),
        (
            "outside_band_time_monitor",
            "medium_outside_its_range",
            "centred on 1.55 µm",
        ),
        (
            "plane_cuts_neighbour",
            "mode_plane_holds_other_guide",
            "cuts a second guide",
        ),
        ("plane_in_substrate", "mode_in_substrate", "n_eff 2.85"),
        (
            "planewave_smaller_than_cell",
            "plane_wave_smaller_than_cell",
            "0.2 of the cell's 0.35",
        ),
        ("shutoff_loose", "shutoff_too_loose", "31.6 %"),
        ("source_points_away", "source_points_away", "-x boundary"),
        (
            "te_wanted_tm_symmetry",
            "wrong_polarization",
            "`symmetry` rules that out",
        ),
        ("tfsf_cuts_particle", "tfsf_cuts_structure", "structures[0]"),
        ("thin_in_2d", "thin_structure", "flat z axis"),
        (
            "tilted_beam_few_frequencies",
            "too_few_source_frequencies",
            "3 frequencies",
        ),
        ("tm_beam_te_monitor", "wrong_polarization", "will read zero"),
    ];
    assert_eq!(
        std::fs::read_dir(fixture("setups/mistakes"))
            .unwrap()
            .count(),
        cases.len()
    );
    for (name, check, cause) in cases {
        let ours = server.validate(setup(&format!("mistakes/{name}"), &[]));
        let mut flags = ours["review_flags"].as_array().unwrap().iter();
        let flag = flags
            .find(|it| it["check"] == check)
            .unwrap_or_else(|| panic!("{name}: {ours}"));
        assert_contains(flag["detail"].as_str().unwrap(), cause);
        assert!(flag["fix"].is_string() && ours["verdict"] != "pass");
    }
    server.write_file(
        "lost.hdf5.gz",
        &std::fs::read(fixture("setups/custom_medium_lost.hdf5.gz")).unwrap(),
    );
    let lost = server.call(
        "validate_simulation",
        json!({ "relative_path": "lost.hdf5.gz" }),
    );
    assert_eq!(lost["review_flags"][0]["check"], "custom_medium_lost");
}

#[test]
fn sound_work_draws_no_flag_and_has_all_its_ports_solved() {
    let mut server = Server::new();
    for file in std::fs::read_dir(fixture("setups/sound")).unwrap() {
        let ours = server.validate(read_json(&file.unwrap().path()));
        assert_eq!(
            [&ours["review_flags"], &ours["not_checked"]],
            [&json!([]); 2],
            "{ours}"
        );
    }
    // The strip's converged index is 2.4496.
    let ports = &server.validate(strip(&[]))["ports"];
    assert_near(ports[1]["n_eff"].as_f64().unwrap(), 2.4496, 0.003);
    assert_eq!(ports[0]["polarization"], "te");
}

#[test]
fn other_mistakes_at_ports_are_flagged_and_their_sound_twins_are_not() {
    let mut server = Server::new();
    let spec = |members: Value| {
        let mut spec = members;
        spec["type"] = "ModeSpec".into();
        spec
    };
    let neighbour = |y: f64, width: f64| {
        (
            "/structures/1",
            silicon(bar([0.0, y, 0.0], [99.0, width, 0.22])),
        )
    };
    let wide = ("/size", json!([6, 14, 2.4]));
    let tm = [
        ("/sources/0/mode_spec", spec(json!({ "num_modes": 2 }))),
        ("/sources/0/mode_index", json!(1)),
    ];
    let (sine, cosine) = 0.25_f64.sin_cos();
    let turned = json!({ "type": "Transformed", "geometry": bar([0.0; 3], [30.0, 0.5, 0.22]), "transform": [[cosine, -sine, 0, 0], [sine, cosine, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]] });
    let absorber = json!({ "minus": { "type": "Absorber" }, "plus": { "type": "Absorber" } });
    let slanted = [
        wide.clone(),
        ("/structures/0/geometry", turned),
        ("/boundary_spec/x", absorber),
        ("/sources/0/center/1", json!(-0.511)),
        ("/monitors/0/center/1", json!(0.511)),
    ];
    let angled = spec(json!({ "angle_theta": 0.25 }));
    let cases: [(&[&str], Vec<_>); 17] = [
        (
            &["no_guided_mode"],
            vec![(
                "/structures/0/geometry",
                bar([-5.0, 0.0, 0.0], [10.0, 0.5, 0.22]),
            )],
        ),
        (&["no_guided_mode"], vec![("/symmetry", json!([0, -1, -1]))]),
        (
            &["no_guided_mode"],
            vec![
                ("/sources/0/mode_spec", spec(json!({ "num_modes": 5 }))),
                ("/sources/0/mode_index", json!(4)),
            ],
        ),
        (
            &["higher_order_mode"],
            vec![
                ("/symmetry", json!([0, 1, 1])),
                ("/structures/0/geometry/size/1", json!(0.9)),
            ],
        ),
        (&[], vec![("/symmetry", json!([0, 1, -1]))]),
        (
            &["wrong_polarization"],
            vec![("/monitors/0/mode_spec", spec(json!({ "filter_pol": "tm" })))],
        ),
        (&["wrong_polarization"], tm.to_vec()),
        (
            &[],
            [
                &tm[..],
                &[("/monitors/0/mode_spec", spec(json!({ "num_modes": 2 })))],
            ]
            .concat(),
        ),
        (
            &["mode_plane_holds_other_guide"],
            vec![
                wide.clone(),
                neighbour(1.2, 0.8),
                ("/sources/0/size/1", json!(5)),
            ],
        ),
        (&[], vec![wide.clone(), neighbour(2.0, 0.8)]),
        (
            &["monitor_not_reached"],
            vec![
                wide.clone(),
                neighbour(5.0, 0.5),
                ("/monitors/0/center/1", json!(5)),
            ],
        ),
        (
            &["guide_ends_behind_port"],
            vec![
                ("/size/0", json!(10)),
                (
                    "/structures/0/geometry",
                    bar([-7.0, 0.0, 0.0], [20.0, 0.5, 0.22]),
                ),
            ],
        ),
        (&["guide_crosses_plane_at_angle"], slanted.to_vec()),
        (
            &[],
            [
                &slanted[..],
                &[
                    ("/sources/0/mode_spec", angled.clone()),
                    ("/monitors/0/mode_spec", angled),
                ],
            ]
            .concat(),
        ),
        (
            &["too_few_source_frequencies"],
            vec![("/monitors/0/freqs", json!([1.5e14, 1.934e14, 2.3e14]))],
        ),
        (
            &["apodization_after_run"],
            vec![(
                "/monitors/0/apodization",
                json!({ "start": 2, "width": 1e-13 }),
            )],
        ),
        (
            &["periodic_along_source"],
            vec![(
                "/boundary_spec/x",
                json!({ "minus": { "type": "Periodic" }, "plus": { "type": "Periodic" } }),
            )],
        ),
    ];
    for (position, (flags, edits)) in cases.into_iter().enumerate() {
        assert_eq!(server.flags(&strip(&edits)), flags, "case {position}");
    }
    let on_arc = |radius: f64| {
        let edits = [
            ("/monitors/0/center", json!([0.001, 5, 0])),
            ("/monitors/0/size", json!([0, 1, 1.6])),
            (
                "/monitors/0/mode_spec",
                spec(json!({ "bend_radius": radius, "bend_axis": 1 })),
            ),
        ];
        let without_bus = ("/structures/2/geometry/center/1", json!(6.4));
        setup(
            "sound/ring",
            &[
                &edits[..],
                &[without_bus, ("/sources/0/center/1", json!(6.4))],
            ]
            .concat(),
        )
    };
    assert_eq!(server.flags(&on_arc(-5.0)), ["bend_radius_reversed"]);
    assert_eq!(server.flags(&on_arc(5.0)), [""; 0]);
}

#[test]
fn other_mistakes_with_waves_monitors_and_media_are_flagged() {
    let mut server = Server::new();
    let pulse = json!({ "type": "GaussianPulse", "freq0": 5.451e14, "fwidth": 1.363e14 });
    let dipole = json!({ "type": "PointDipole", "polarization": "Ez", "source_time": pulse });
    let wall = json!({ "minus": { "type": "PECBoundary" }, "plus": { "type": "PECBoundary" } });
    let named = |name: &str, permittivity: f64| {
        (
            "/structures/1/medium",
            json!({ "type": "Medium", "name": name, "permittivity": permittivity }),
        )
    };
    let cases: [(&str, &[&str], Vec<_>); 13] = [
        (
            "ring",
            &["run_time_shorter_than_ring_down"],
            vec![("/run_time", json!(2e-12))],
        ),
        (
            "grating_2d",
            &["angle_in_degrees"],
            vec![("/sources/0/pol_angle", json!(90))],
        ),
        (
            "grating_2d",
            &["source_points_away"],
            vec![
                ("/sources/0/direction", json!("+")),
                ("/monitors/0/size/2", json!(1.8)),
            ],
        ),
        (
            "grating_2d",
            &[],
            vec![
                ("/monitors/0/size/2", json!(5)),
                ("/monitors/0/mode_spec/target_neff", json!(2.85)),
            ],
        ),
        (
            "metalens_cell",
            &["monitor_faces_away"],
            vec![("/monitors/0/center/2", json!(-1.2))],
        ),
        (
            "metalens_cell",
            &["index_as_permittivity"],
            vec![named("Si3N4 core", 2.03)],
        ),
        (
            "metalens_cell",
            &["medium_unlike_its_name"],
            vec![named("gold", 5.76)],
        ),
        ("metalens_cell", &[], vec![named("Si etch", 1.0)]),
        (
            "mim_absorber",
            &["monitor_smaller_than_cell"],
            vec![("/monitors/0/size", json!([0.3, 0.3, 0]))],
        ),
        (
            "gold_tfsf",
            &["tfsf_cuts_monitor"],
            vec![("/monitors/0/size", json!([0.2, 0.2, 0.2]))],
        ),
        (
            "gold_tfsf",
            &["tfsf_misses_structure"],
            vec![
                ("/size", json!([2, 2, 2])),
                ("/structures/0/geometry/center", json!([0.3, 0, 0])),
            ],
        ),
        (
            "gold_tfsf",
            &["inside_metal"],
            vec![("/sources/0", dipole.clone())],
        ),
        (
            "gold_tfsf",
            &["no_absorber"],
            vec![
                ("/sources/0", dipole),
                ("/structures", json!([])),
                ("/boundary_spec", json!({ "x": wall, "y": wall, "z": wall })),
            ],
        ),
    ];
    for (position, (name, flags, edits)) in cases.into_iter().enumerate() {
        assert_eq!(
            server.flags(&setup(&format!("sound/{name}"), &edits)),
            flags,
            "case {position}"
        );
    }
}
