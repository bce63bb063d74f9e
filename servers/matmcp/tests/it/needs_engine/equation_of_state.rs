//! The equation of state. The references are the all-electron PBE values of `ase.collections.dcdft`.

use serde_json::json;
use simgate_testkit::{assert_contains, assert_near};

use crate::support::{Workspace, builtin, fcc_poscar, fetch, finish};

const SILICON_VOLUME_A3: f64 = 20.453;
const SILICON_MODULUS_GPA: f64 = 88.545;

#[test]
fn both_engines_find_silicons_minimum_from_a_cell_that_is_too_large() {
    let workspace = Workspace::with_engines();
    workspace.write("Si.vasp", fcc_poscar(5.7, &[("Si", 0.0), ("Si", 0.25)]));
    let mut client = workspace.client();
    let volumes_a3 = ["gpaw", "qe"].map(|engine| {
        let id = fetch(&mut client, json!({ "query": "Si.vasp" }));
        let request = json!({ "run_id": id, "engine": engine, "ecut": 300 });
        let reply = finish(&mut client, "calc_equation_of_state", request);
        // The engines' atomic data may move the volume by 0.5 % and the bulk modulus by 2 %.
        workspace.assert_covers(&id, "volume_per_atom_a3", (SILICON_VOLUME_A3, 0.1), 0.2);
        workspace.assert_covers(&id, "bulk_modulus_gpa", (SILICON_MODULUS_GPA, 2.0), 5.0);
        let pressures_gpa = workspace
            .table(&reply["equation_of_state_csv"])
            .column("pressure_gpa");
        assert!(pressures_gpa[0] > 0.0 && pressures_gpa[4] < 0.0);

        let claims = json!([
            { "quantity": "volume_per_atom", "value": reply["volume_per_atom_a3"], "unit": "Å³" },
            { "quantity": "bulk_modulus", "value": reply["bulk_modulus_gpa"], "unit": "GPa" },
            { "quantity": "bulk_modulus", "value": 99, "unit": "GPa" },
        ]);
        let request = json!({ "run_id": id, "claims": claims });
        let answer = client.call("verify_claims", request).unwrap();
        let statuses = [0, 1, 2].map(|claim| &answer["claims"][claim]["status"]);
        assert_eq!(statuses, ["supported", "supported", "contradicted"]);
        reply["volume_per_atom_a3"].as_f64().unwrap()
    });
    assert_near(volumes_a3[0], volumes_a3[1], 0.01 * SILICON_VOLUME_A3);
}

#[test]
fn what_has_no_equation_of_state_is_refused() {
    let workspace = Workspace::new();
    let mut client = workspace.client();
    let (layer, silicon) = (builtin(&mut client, "MoS2"), builtin(&mut client, "Si"));
    for (request, cause) in [
        (json!({ "run_id": layer }), "no volume of its own"),
        (
            json!({ "run_id": silicon, "functional": "hse06" }),
            "only gaps",
        ),
        (
            json!({ "run_id": silicon, "spin_orbit": true }),
            "does not enter the energy",
        ),
    ] {
        let refusal = client.refusal("calc_equation_of_state", request).unwrap();
        assert_contains(&refusal, cause);
    }
}
