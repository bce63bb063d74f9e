//! Relaxed cells, constraints and symmetry.
//!
//! The lattice constants to compare with are those of WIEN2k, in ASE's `dcdft` collection.

use serde_json::json;
use simgate_testkit::{assert_contains, assert_near};

use crate::support::{Workspace, builtin, check, fetch, finish};

/// Argon's bulk modulus is 0.74 GPa, so a stress of 0.2 GPa is a tenth of its lattice constant.
#[test]
fn the_cell_of_a_soft_crystal_converges() {
    let workspace = Workspace::with_engines();
    let mut client = workspace.client();
    let id = builtin(&mut client, "Ar");
    // The cutoff starts where the Pulay stress is small, which only saves time.
    let request = json!({ "run_id": id, "ecut": 600, "kpts_density": 15, "relax_cell": true });
    let result = finish(&mut client, "relax_structure", request);
    assert_eq!(result["converged"], true, "{result}");
    workspace.assert_covers(&id, "lattice_a_a", (5.94, 0.03), 0.09);
    assert_eq!(result["imposed_symmetry"], "Fm-3m");

    let claims = json!([
        { "quantity": "lattice_a", "value": result["lattice_a_a"], "unit": "Å" },
        { "quantity": "lattice_a", "value": 5.41, "unit": "Å" },
    ]);
    let report = client
        .call("verify_claims", json!({ "run_id": id, "claims": claims }))
        .unwrap();
    assert_eq!(report["claims"][0]["status"], "supported");
    assert_eq!(report["claims"][1]["status"], "contradicted");
    let verdict = client.call("verify_run", json!({ "run_id": id })).unwrap();
    assert_contains(
        &check(&verdict, "imposed_symmetry")["detail"],
        "saddle point",
    );
}

/// PBE hardly binds the layers, so they must move apart from the measured 3.33 Å. The whole way
/// takes many minutes, so the relaxation is stopped early, and must then release no cell.
#[test]
fn pulay_stress_does_not_collapse_a_layered_crystal() {
    let workspace = Workspace::with_engines();
    let mut client = workspace.client();
    let id = fetch(
        &mut client,
        json!({ "query": workspace.with_crystal("rBN_bulk") }),
    );
    let request = json!({ "run_id": id, "kpts_density": 11, "relax_cell": true, "max_steps": 3 });
    let result = finish(&mut client, "relax_structure", request);
    assert_eq!(result["converged"], false);
    assert!(result["lattice_c_a"].is_null(), "{result}");
    // Each rhombohedral axis spans one layer spacing, and a/√3 in the plane.
    let cif = workspace.text(&result["relaxed_cif"]);
    let (_, rest) = cif.split_once("_cell_angle_alpha").unwrap();
    let angle: f64 = rest.split_whitespace().next().unwrap().parse().unwrap();
    let length = result["cell_lengths_a"][0].as_f64().unwrap();
    let spacing = length * ((1.0 + 2.0 * angle.to_radians().cos()) / 3.0).sqrt();
    assert!(spacing > 3.33, "{spacing}: {result}");
}

#[test]
fn aluminium_has_its_lattice_constant_and_its_density_of_states() {
    let workspace = Workspace::with_engines();
    let request =
        json!({ "query": workspace.with_crystal("Al"), "relax_cell": true, "npoints": 0 });
    let result = finish(&mut workspace.client(), "run_verified_workflow", request);
    assert_eq!(result["status"], "pass", "{result}");
    assert_eq!(check(&result, "magnetism")["status"], "pass");
    let id = &result["run_id"];
    workspace.assert_covers(id, "lattice_a_a", (4.040, 0.003), 0.025);
    // Quantum ESPRESSO gives this on 32×32×32 k-points.
    workspace.assert_covers(id, "dos_at_fermi_per_ev", (0.395, 0.0), 0.03);
}

#[test]
fn selective_dynamics_is_honoured() {
    let workspace = Workspace::with_engines();
    let mut client = workspace.client();
    let id = fetch(
        &mut client,
        json!({ "query": workspace.with_crystal("selective") }),
    );
    let request = json!({ "run_id": id, "ecut": 150, "kpts_density": 8 });
    let result = finish(&mut client, "relax_structure", request);
    assert_eq!(result["converged"], true, "{result}");
    let cif = workspace.text(&result["relaxed_cif"]);
    let sites = cif.lines().filter(|line| line.starts_with("Si"));
    let numbers = |line: &str| {
        line.split_whitespace()
            .filter_map(|word| word.parse().ok())
            .collect()
    };
    let sites: Vec<Vec<f64>> = sites.map(numbers).collect();
    assert_eq!(sites[0][..3], [0.0; 3]);
    assert_eq!(sites[1][1..3], [0.25, 0.24]);
    // The force constant is isotropic and the axes meet at 60°, so the first coordinate makes up
    // half of the 0.01 that the third lacks.
    assert_near(sites[1][0], 0.255, 0.001);
}
