//! Mode solves through the server: planes, sweeps, artifacts and refusals.

use std::f64::consts::TAU;

use serde_json::{Value, json};
use simgate_testkit::{assert_contains, assert_near, output_of};

use crate::account::with;
use crate::replies::real;
use crate::server::Server;
use crate::validation::mistakes::setup;

/// femwell's indices of a 500 × 220 nm strip, from `simulaciones/mode-solver`.
const STRIP: [f64; 2] = [2.44964, 1.77264];

fn strip() -> Value {
    json!({ "kind": "strip", "width_um": 0.5, "thickness_um": 0.22, "core": 3.48, "cladding": 1.444 })
}

impl Server {
    fn solve(&mut self, arguments: Value) -> Value {
        self.call("solve_modes", with(arguments, "max_wait_s", 600))
    }

    fn solve_plane(&mut self, simulation: &Value, monitor: &str) -> Value {
        self.solve(json!({ "simulation_json": simulation.to_string(), "monitor": monitor, "wavelength_um": 1.55 }))
    }
}

/// The index of a symmetric slab's fundamental mode, where κ·tan(κd/2) = weight·γ.
fn slab_index(core: f64, cladding: f64, thickness_um: f64, [stretch, weight]: [f64; 2]) -> f64 {
    let (mut low, mut high) = (cladding, core);
    while high - low > 1e-10 {
        let n = low.midpoint(high);
        let (inside, outside) = (
            stretch * (core * core - n * n).sqrt(),
            (n * n - cladding * cladding).sqrt(),
        );
        let is_too_low =
            TAU / 1.55 * inside * thickness_um / 2.0 > (weight * outside / inside).atan();
        *(if is_too_low { &mut low } else { &mut high }) = n;
    }
    low
}

#[test]
fn one_strip_has_one_index_however_it_is_written() {
    let mut server = Server::new();
    let polygon = json!({ "type": "PolySlab", "slab_bounds": [-0.11, 0.11], "vertices": [[-9, -0.25], [9, -0.25], [9, 0.25], [-9, 0.25]] });
    let cut_out = json!({ "type": "ClipOperation", "operation": "difference", "geometry_a": { "type": "Box", "center": [0, 0.25, 0], "size": [20, 1, 0.22] }, "geometry_b": { "type": "Box", "center": [0, 1.25, 0], "size": [30, 2, 1] } });
    let (sine, cosine) = 0.3_f64.sin_cos();
    let turned = json!({ "type": "Transformed", "geometry": polygon, "transform": [[cosine, -sine, 0, 0], [sine, cosine, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]] });
    let along_y = json!({ "type": "Box", "size": [0.5, "Infinity", 0.22] });
    let variants: [Vec<(&str, Value)>; 6] = [
        vec![],
        vec![("/structures/0/geometry", polygon)],
        vec![("/structures/0/geometry", cut_out)],
        vec![
            ("/structures/0/geometry", turned),
            ("/monitors/0/center", json!([0, 0, 0])),
            ("/monitors/0/mode_spec/angle_theta", json!(0.3)),
        ],
        vec![
            ("/structures/0/geometry", along_y),
            ("/monitors/0/center", json!([0, 1, 0])),
            ("/monitors/0/size", json!([2, 0, 1.6])),
        ],
        vec![("/monitors/0/size", json!([0, 0.4, 0.2]))],
    ];
    for edits in variants {
        let solved = server.solve_plane(&setup("mistakes/source_points_away", &edits), "out");
        assert_eq!(solved["verdict"], "pass", "{solved}");
        for (mode, reference) in STRIP.into_iter().enumerate() {
            let mode = &solved["modes"][mode];
            assert_near(
                real(&mode["n_eff"]),
                reference,
                real(&mode["n_eff_uncertainty"]),
            );
        }
    }
    let tm_only = server.solve_plane(&setup("mistakes/te_wanted_tm_symmetry", &[]), "sources[0]");
    assert_near(real(&tm_only["modes"][0]["n_eff"]), STRIP[1], 5e-4);
    assert_eq!(
        [
            &tm_only["modes"][1]["guided"],
            &tm_only["modes"][1]["n_eff_uncertainty"]
        ],
        [&json!(false), &Value::Null]
    );
}

#[test]
fn slabs_in_two_dimensions_and_of_a_crystal_match_their_closed_forms() {
    let mut server = Server::new();
    let grating = server.solve_plane(&setup("mistakes/plane_in_substrate", &[]), "wg");
    let (core, cladding) = (12.11_f64.sqrt(), 2.085_f64.sqrt());
    assert_near(
        real(&grating["modes"][0]["n_eff"]),
        slab_index(core, cladding, 0.22, [1.0; 2]),
        1e-4,
    );
    assert_near(
        real(&grating["modes"][1]["n_eff"]),
        slab_index(core, cladding, 0.22, [1.0, 12.11 / 2.085]),
        2e-4,
    );
    // Zelmon's formulas give these indices at 1.55 µm.
    let (ordinary, extraordinary): (f64, f64) = (2.21111, 2.13756);
    for (axis, [along_x, along_y, along_z]) in [
        ("y", [ordinary, extraordinary, ordinary]),
        ("z", [ordinary, ordinary, extraordinary]),
    ] {
        let guide = json!({ "kind": "slab", "thickness_um": 0.3, "core": "LiNbO3", "cladding": 1.444, "optic_axis": axis });
        let modes = &server.solve(json!({ "guide": guide, "wavelength_um": 1.55 }))["modes"];
        assert_near(
            real(&modes[0]["n_eff"]),
            slab_index(along_y, 1.444, 0.3, [1.0; 2]),
            1e-4,
        );
        assert_near(
            real(&modes[1]["n_eff"]),
            slab_index(
                along_z,
                1.444,
                0.3,
                [along_x / along_z, (along_x / 1.444).powi(2)],
            ),
            1e-4,
        );
        assert!(
            modes[0]["effective_thickness_um"].is_number()
                && modes[0].get("effective_area_um2").is_none()
        );
    }
}

#[test]
fn a_pair_gives_its_coupling_length() {
    let pair = with(with(strip(), "kind", "pair"), "gap_um", 0.2);
    let solved = Server::new().solve(json!({ "guide": pair, "wavelength_um": 1.55 }));
    // These are femwell's even and odd indices.
    assert_near(
        real(&solved["coupling_length_um"]),
        1.55 / (2.0 * (2.460924 - 2.440652)),
        0.05,
    );
    assert_near(
        real(&solved["couplings"][1]["coupling_length_um"]),
        1.55 / (2.0 * (1.826043 - 1.713490)),
        0.01,
    );
    assert_near(real(&solved["couplings"][0]["max_transfer"]), 1.0, 1e-3);
}

#[test]
fn a_sweep_follows_each_mode_through_a_crossing() {
    let mut server = Server::new();
    // TE1 overtakes TM0 near 650 nm. In a symmetric cladding they cross without mixing.
    let solved = server.solve(json!({ "guide": with(strip(), "width_um", json!([0.8, 0.55, 0.6, 0.7])), "wavelength_um": 1.55, "num_modes": 3 }));
    let mut table = csv::Reader::from_reader(solved["sweep_csv"].as_str().unwrap().as_bytes());
    let rows: Vec<csv::StringRecord> = table.records().map(Result::unwrap).collect();
    let branches: Vec<&str> = rows.iter().map(|row| &row[3]).collect();
    assert_eq!(branches.concat(), "012012021021");
    assert!(
        rows.iter()
            .all(|row| (row[8].parse::<f64>().unwrap() < 0.5) == (&row[3] == "1"))
    );
    let id = &solved["artifact_id"];
    let (_, details) = server
        .client
        .picture("show", json!({ "artifact_id": id }))
        .unwrap();
    assert_eq!(details["shows"], "n_eff");
    let view = json!({ "artifact_id": id, "monitor": "width 0.7 um", "quantity": "Ez", "part": "real", "mode_index": 2 });
    server.client.picture("show", view).unwrap();
    let page = server.call(
        "read_normalized_artifact",
        json!({ "artifact_id": id, "quantity": "branch" }),
    );
    assert_eq!(page["total_rows"], 12);
}

#[test]
fn the_group_index_is_the_slope_of_a_sweep_of_wavelengths() {
    let guide = with(with(strip(), "core", "Si3N4"), "cladding", "SiO2");
    let guide = with(with(guide, "width_um", 1.2), "thickness_um", 0.6);
    let solved = Server::new()
        .solve(json!({ "guide": guide, "wavelength_um": [1.53, 1.55, 1.57], "num_modes": 1 }));
    let rows: Vec<Vec<f64>> = solved["sweep_csv"]
        .as_str()
        .unwrap()
        .lines()
        .skip(1)
        .map(|line| line.split(',').filter_map(|it| it.parse().ok()).collect())
        .collect();
    assert_near(
        rows[1][6],
        rows[1][4] - 1.55 * (rows[2][4] - rows[0][4]) / 0.04,
        1e-3,
    );
}

#[test]
fn a_solve_is_sealed_claimed_and_audited() {
    let mut server = Server::new();
    let solved = server.solve(json!({ "guide": strip(), "wavelength_um": 1.55 }));
    let claims = json!([{ "quantity": "n_eff at 1.55 um, mode 0", "value": 2.45 }, { "quantity": "n_eff at 1.55 um, mode 1", "value": 1.9 }]);
    let verify = json!({ "run_id": solved["artifact_id"], "claims": claims });
    let report = server.call("verify_claims", verify.clone());
    assert_eq!(
        [
            &report["claims"][0]["status"],
            &report["claims"][1]["status"]
        ],
        ["supported", "contradicted"]
    );
    let folder = solved["folder"].as_str().unwrap();
    output_of(server.sandbox.launch.command().args(["audit", folder])).unwrap();
    let file = format!("{folder}/modes.json");
    std::fs::write(
        &file,
        std::fs::read_to_string(&file)
            .unwrap()
            .replace("2.449", "2.549"),
    )
    .unwrap();
    assert_eq!(
        server.call("verify_claims", verify)["claims"][0]["status"],
        "no_evidence"
    );
    assert!(output_of(server.sandbox.launch.command().args(["audit", folder])).is_err());
}

#[test]
fn doubtful_media_and_near_bodies_are_named() {
    let mut server = Server::new();
    let outside = server.solve_plane(&setup("mistakes/outside_band_time_monitor", &[]), "t");
    assert_eq!(outside["modes"][0]["provisional"][0], "n_eff");
    assert_contains(outside["checks"].to_string(), "1.25 to 1.45 µm");
    let heater = json!({ "geometry": { "type": "Box", "center": [0, 0, 1], "size": [9, 2, 0.1] }, "medium": { "type": "PECMedium" } });
    let near = server.solve_plane(
        &setup("mistakes/source_points_away", &[("/structures/1", heater)]),
        "out",
    );
    assert_contains(near["checks"].to_string(), "bodies beyond the plane");
    assert_eq!(near["modes"][1]["provisional"][0], "n_eff");
    let empty = server.solve_plane(
        &setup("mistakes/mode_source_misses_guide", &[]),
        "sources[0]",
    );
    assert_eq!(
        [&empty["verdict"], &empty["modes"][0]["guided"]],
        [&json!("fail"), &json!(false)]
    );
}

#[test]
fn what_cannot_be_solved_is_refused_with_the_cause() {
    let mut server = Server::new();
    let with_core = |medium: Value| json!({ "simulation_json": setup("mistakes/source_points_away", &[("/structures/0/medium", medium)]).to_string() });
    let guide = |name: &str, value: Value| json!({ "guide": with(strip(), name, value), "wavelength_um": 1.55 });
    let tilted = json!({ "type": "FullyAnisotropicMedium", "name": "crystal", "permittivity": [[5, 1, 0], [1, 5, 0], [0, 0, 5]] });
    for (arguments, cause) in [
        (
            with_core(json!({ "type": "PECMedium", "name": "electrode" })),
            "the PECMedium \"electrode\"",
        ),
        (with_core(tilted), "\"crystal\", whose principal axes"),
        (
            with(with_core(json!({ "type": "Medium" })), "monitor", "in"),
            "which has: sources[0], out",
        ),
        (guide("width_um", json!(500)), "not nm"),
        (guide("core", json!("unobtainium")), "Si, SiO2"),
        (guide("core", json!("LiNbO3")), "`optic_axis`"),
        (guide("kind", json!("rib")), "needs `slab_um`"),
        (guide("gap_um", json!(0.1)), "has no `gap_um`"),
        (guide("sidewall_angle_deg", json!(85)), "from the vertical"),
        (
            guide("width_um", json!(vec![0.5; 101])),
            "from 1 to 100 points",
        ),
        (
            with(guide("core", json!("Si")), "wavelength_um", 1550),
            "outside the range",
        ),
        (json!({ "guide": strip() }), "give `wavelength_um`"),
    ] {
        assert_contains(server.refusal("solve_modes", arguments), cause);
    }
}
