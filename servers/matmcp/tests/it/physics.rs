//! Relaxation, metals, spin, the Hubbard term and the d band, each on its cheapest real case.

use serde_json::{Value, json};
use simgate_testkit::Client;

use crate::{Workspace, assert_contains, assert_near, builtin, check, finish, integral};

/// Writes a POSCAR with an fcc lattice of constant `a` and `sites` along its body diagonal.
fn write_fcc(workspace: &Workspace, a: f64, element: &str, sites: &[f64]) {
    let positions: String = sites.iter().map(|x| format!("{x} {x} {x}\n")).collect();
    let text = format!(
        "fcc\n{a}\n0 .5 .5\n.5 0 .5\n.5 .5 0\n{element}\n{}\nDirect\n{positions}",
        sites.len()
    );
    std::fs::write(workspace.folder.path().join("POSCAR"), text).unwrap();
}

fn fetch(client: &mut Client, arguments: Value) -> Value {
    client.call("fetch_structure", arguments).unwrap()["run_id"].take()
}

#[test]
fn a_displaced_atom_returns_to_its_site() {
    let workspace = Workspace::new();
    write_fcc(&workspace, 5.43, "Si", &[0.0, 0.26]);
    let mut client = workspace.client();
    let id = fetch(&mut client, json!({ "query": "POSCAR" }));
    let mut request = json!({ "run_id": id, "ecut": 150, "kpts_density": 8, "max_steps": 0 });
    assert_eq!(
        finish(&mut client, "relax_structure", request.clone())["converged"],
        false
    );
    let verdict = client.call("verify_run", json!({ "run_id": id })).unwrap();
    assert_eq!(verdict["blocking_failures"], json!(["relax_convergence"]));

    request["max_steps"] = json!(5);
    assert_eq!(
        finish(&mut client, "relax_structure", request)["converged"],
        true
    );
    // Each atom goes half of 0.01 of the body diagonal, which is 9.4 Å long.
    let verdict = client.call("verify_run", json!({ "run_id": id })).unwrap();
    assert_contains(&check(&verdict, "structure_drift")["detail"], "up to 0.04");
}

#[test]
fn a_cell_relaxes_to_the_lattice_constant_of_pbe() {
    let workspace = Workspace::new();
    let mut client = workspace.client();
    let request =
        json!({ "run_id": builtin(&mut client, "Si"), "kpts_density": 20, "relax_cell": true });
    let result = finish(&mut client, "relax_structure", request);
    // From 5.43 Å to the 5.4695 Å of WIEN2k (ASE's `dcdft` collection).
    for length in result["cell_lengths_a"].as_array().unwrap() {
        assert_near(length, 5.4695 / 2.0_f64.sqrt(), 0.012);
    }
}

/// Hydrogen atoms far apart: a half-filled narrow band without spin, and an insulator with it.
#[test]
fn one_electron_makes_a_metal_unless_it_has_spin() {
    let workspace = Workspace::new();
    write_fcc(&workspace, 5.0, "H", &[0.0]);
    let mut client = workspace.client();
    let request = json!({ "query": "POSCAR", "ecut": 200, "npoints": 0 });
    let metal = finish(&mut client, "run_verified_workflow", request);
    assert_eq!(
        (&metal["gap_type"], &metal["band_gap_ev"]),
        (&json!("metallic"), &json!(0.0)),
        "{metal}"
    );
    assert!(metal["vbm"].is_null());
    assert_contains(
        &check(&metal, "convergence_gate")["detail"],
        "levels_ev changes",
    );
    let [axis, total] =
        ["energy_ev", "total_per_ev"].map(|name| workspace.column(&metal["dos_csv"], name));
    assert_near(&integral(&axis, &total, -8.0, 2.0), 2.0, 0.01);
    assert_near(&integral(&axis, &total, -8.0, 0.0), 1.0, 0.2);

    let id = fetch(
        &mut client,
        json!({ "query": "POSCAR", "initial_moments": { "H": 1 } }),
    );
    let request =
        json!({ "run_id": id, "ecut": 200, "kpts_density": 10, "npoints": 0, "window_ev": 3 });
    let magnet = &finish(&mut client, "calc_band_dos", request)["provisional"];
    assert_near(&magnet["magnetic_moment"], 1.0, 0.01);
    assert_eq!(magnet["vbm"]["spin"], 0);
    assert_ne!(magnet["gap_type"], "metallic");
    let [axis, up, down] = ["energy_ev", "up_per_ev", "down_per_ev"]
        .map(|name| workspace.column(&magnet["dos_csv"], name));
    assert_near(&integral(&axis, &up, -3.0, 1.0), 1.0, 0.01);
    assert_near(&integral(&axis, &down, -3.0, 1.0), 0.0, 0.001);
}

#[test]
fn a_hubbard_term_lowers_a_full_d_band() {
    let workspace = Workspace::new();
    write_fcc(&workspace, 3.63, "Cu", &[0.0]);
    let mut client = workspace.client();
    let [plain, with_u] = [0.0, 4.0].map(|u| {
        let id = fetch(
            &mut client,
            json!({ "query": "POSCAR", "hubbard_u": { "Cu": u } }),
        );
        finish(
            &mut client,
            "calc_band_dos",
            json!({ "run_id": id, "ecut": 300, "kpts_density": 13, "npoints": 0, "window_ev": 6 }),
        );
        finish(
            &mut client,
            "calc_pdos",
            json!({ "run_id": id, "window_ev": 6 }),
        )["provisional"]["d_band_center"]
            .take()
    });
    // GPAW's own `raw_pdos` in the same coarse density, on 10×10×10 points from -6 to 0 eV.
    assert_eq!(plain["channel"], "Cu-d");
    assert_near(&plain["value_ev"], -2.270, 0.02);
    assert_near(&plain["occupied_d_integral"], 9.30, 0.1);
    // Dudarev's term lowers a full shell by U / 2, less what screening gives back.
    let shift = with_u["value_ev"].as_f64().unwrap() - plain["value_ev"].as_f64().unwrap();
    assert!((-2.0..-0.2).contains(&shift), "{shift}");
}
