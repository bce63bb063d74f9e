//! Relaxation, metals, spin, the Hubbard term and the d band, each on its cheapest real case.

use serde_json::{Value, json};
use simgate_testkit::{assert_contains, assert_near};

use crate::support::{Workspace, builtin, check, fcc_poscar, fetch, finish};

#[test]
fn a_displaced_atom_returns_to_its_site() {
    let workspace = Workspace::with_engines();
    workspace.write("POSCAR", fcc_poscar(5.43, &[("Si", 0.0), ("Si", 0.26)]));
    let mut client = workspace.client();
    let id = fetch(&mut client, json!({ "query": "POSCAR" }));
    let relaxation = |max_steps: u32| json!({ "run_id": id, "ecut": 150, "kpts_density": 8, "max_steps": max_steps });
    let unmoved = finish(&mut client, "relax_structure", relaxation(0));
    assert_eq!(unmoved["converged"], false);
    let verdict = client.call("verify_run", json!({ "run_id": id })).unwrap();
    assert_eq!(verdict["blocking_failures"], json!(["relax_convergence"]));

    let relaxed = finish(&mut client, "relax_structure", relaxation(5));
    assert_eq!(relaxed["converged"], true);
    // Each atom moves by half of 0.01 of the body diagonal, which is 9.4 Å long.
    let verdict = client.call("verify_run", json!({ "run_id": id })).unwrap();
    assert_contains(&check(&verdict, "structure_drift")["detail"], "up to 0.04");
}

#[test]
fn a_cell_relaxes_to_the_lattice_constant_of_pbe() {
    let workspace = Workspace::with_engines();
    let mut client = workspace.client();
    let id = builtin(&mut client, "Si");
    let request = json!({ "run_id": id, "kpts_density": 20, "relax_cell": true });
    finish(&mut client, "relax_structure", request);
    // The cell starts at 5.43 Å, and WIEN2k gives 5.4695 Å (ASE's `dcdft` collection). The PAW data
    // differ from that by up to 0.01 Å.
    workspace.assert_covers(&id, "lattice_a_a", (5.4695, 0.01), 0.02);
}

#[test]
fn hydrogen_without_spin_is_a_metal_with_a_half_filled_band() {
    let workspace = Workspace::with_engines();
    workspace.write("POSCAR", fcc_poscar(5.0, &[("H", 0.0)]));
    let request =
        json!({ "query": "POSCAR", "ecut": 200, "npoints": 0, "initial_moments": { "H": 0 } });
    let mut client = workspace.client();
    let metal = finish(&mut client, "run_verified_workflow", request);
    assert_eq!(metal["gap_type"], "metallic", "{metal}");
    assert_eq!(metal["band_gap_ev"], 0.0);
    assert!(metal["vbm"].is_null());
    assert_contains(
        &check(&metal, "convergence_gate")["detail"],
        "levels_ev changes",
    );
    let densities = workspace.table(&metal["dos_csv"]);
    assert_near(densities.states("total_per_ev", -8.0..2.0), 2.0, 0.01);
    // The curve's smoothing moves a few hundredths of a state across the Fermi level.
    assert_near(densities.states("total_per_ev", -8.0..0.0), 1.0, 0.05);

    // The caller asked for no moment, so the lower magnetic state is only reported.
    let magnetism = check(&metal, "magnetism");
    assert_eq!(magnetism["status"], "warn");
    assert_contains(&magnetism["detail"], "yet this run has no spin");
}

/// Silver's one band at the Fermi level is so steep that a smeared grid misplaces that level.
#[test]
fn silver_converges_although_its_band_is_steep() {
    let workspace = Workspace::with_engines();
    let request = json!({ "query": workspace.with_crystal("Ag"), "npoints": 0 });
    let result = finish(&mut workspace.client(), "run_verified_workflow", request);
    // The value is that of `simulaciones/error-bars/references/crystals.py`.
    workspace.assert_covers(
        &result["run_id"],
        "dos_at_fermi_per_ev",
        (0.2666, 0.0002),
        0.015,
    );
}

/// Bcc chromium has one atom in its primitive cell, and no ferromagnetic state.
#[test]
fn chromium_is_found_to_be_an_antiferromagnet() {
    let workspace = Workspace::with_engines();
    workspace.write(
        "POSCAR",
        "Cr\n2.87\n1 0 0\n0 1 0\n0 0 1\nCr\n2\nDirect\n0 0 0\n.5 .5 .5\n",
    );
    let mut client = workspace.client();
    let id = fetch(&mut client, json!({ "query": "POSCAR" }));
    let request = json!({ "run_id": id, "ecut": 300, "kpts_density": 17 });
    finish(&mut client, "relax_structure", request);
    let verdict = client.call("verify_run", json!({ "run_id": id })).unwrap();
    assert_contains(
        &check(&verdict, "magnetism")["detail"],
        "the antiferromagnetic state lies",
    );
}

/// The atoms are far apart. Helium gives the minority spin an electron, without which its levels
/// would be meaningless.
#[test]
fn hydrogen_with_spin_is_an_insulator_with_one_unpaired_electron() {
    let workspace = Workspace::with_engines();
    workspace.write("POSCAR", fcc_poscar(6.0, &[("H", 0.0), ("He", 0.5)]));
    let mut client = workspace.client();
    let id = fetch(
        &mut client,
        json!({ "query": "POSCAR", "initial_moments": { "H": 1 } }),
    );
    let request =
        json!({ "run_id": id, "ecut": 150, "kpts_density": 8, "npoints": 0, "window_ev": 10 });
    let magnet = &finish(&mut client, "calc_band_dos", request)["provisional"];
    assert_near(&magnet["magnetic_moment"], 1.0, 0.01);
    // The gap lies between the two spins of hydrogen's 1s band.
    assert_eq!(magnet["vbm"]["spin"], 0);
    assert_eq!(magnet["cbm"]["spin"], 1);
    let densities = workspace.table(&magnet["dos_csv"]);
    let (helium_1s, hydrogen_1s) = (-10.0..-3.0, -3.0..1.0);
    assert_near(densities.states("up_per_ev", helium_1s.clone()), 1.0, 0.001);
    assert_near(densities.states("down_per_ev", helium_1s), 1.0, 0.001);
    assert_near(
        densities.states("up_per_ev", hydrogen_1s.clone()),
        1.0,
        0.001,
    );
    assert_near(densities.states("down_per_ev", hydrogen_1s), 0.0, 0.001);
}

fn d_band_of_copper(hubbard_u_ev: f64) -> Value {
    let workspace = Workspace::with_shared_gpaw();
    workspace.write("POSCAR", fcc_poscar(3.63, &[("Cu", 0.0)]));
    let mut client = workspace.client();
    let id = fetch(
        &mut client,
        json!({ "query": "POSCAR", "hubbard_u": { "Cu": hubbard_u_ev } }),
    );
    let bands =
        json!({ "run_id": id, "ecut": 300, "kpts_density": 13, "npoints": 0, "window_ev": 6 });
    finish(&mut client, "calc_band_dos", bands);
    let mut projected = finish(
        &mut client,
        "calc_pdos",
        json!({ "run_id": id, "window_ev": 6 }),
    );
    projected["provisional"]["d_band_center"].take()
}

/// The expected values come from GPAW's own `raw_pdos`, run by a separate script: the same coarse
/// density, 12×12×12 k-points, and energies from -6 to 0 eV. Their zero is where `raw_dos` holds the
/// eleven electrons.
#[test]
fn a_hubbard_term_lowers_and_fills_the_d_band_of_copper() {
    let plain = d_band_of_copper(0.0);
    assert_eq!(plain["channel"], "Cu-d");
    assert_near(&plain["value_ev"], -2.894, 0.02);
    assert_near(&plain["occupied_d_integral"], 9.38, 0.1);

    let with_u = d_band_of_copper(4.0);
    assert_near(&with_u["value_ev"], -3.486, 0.02);
    assert_near(&with_u["occupied_d_integral"], 9.59, 0.03);
}
