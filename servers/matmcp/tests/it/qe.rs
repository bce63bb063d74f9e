//! The tools on Quantum ESPRESSO.

use serde_json::json;

use crate::{Workspace, assert_contains, assert_near, builtin, finish, integral};

#[test]
fn silicon_has_its_indirect_gap_and_eight_valence_electrons() {
    let workspace = Workspace::new();
    let mut client = workspace.client();
    let request =
        json!({ "query": "Si", "use_builtin": true, "engine": "qe", "ecut": 250, "npoints": 0 });
    let reply = finish(&mut client, "run_verified_workflow", request);
    assert_eq!(
        (&reply["engine"], &reply["gap_type"]),
        (&json!("qe-pw"), &json!("indirect")),
        "{reply}"
    );
    // github.com/MaxGrossmann/mbpt_benchmark gives 0.56 eV at this lattice constant.
    assert_near(&reply["band_gap_ev"], 0.56, 0.03);

    let projected = finish(
        &mut client,
        "calc_pdos",
        json!({ "run_id": reply["run_id"], "window_ev": 14 }),
    );
    assert_eq!(projected["projections"], json!(["Si-p", "Si-s"]));
    let energies = workspace.column(&projected["pdos_csv"], "energy_ev");
    let electrons = |name| {
        integral(
            &energies,
            &workspace.column(&projected["pdos_csv"], name),
            -14.0,
            0.3,
        )
    };
    // The valence states lie almost wholly within the atoms' s and p orbitals.
    let sum =
        electrons("Si-s_per_ev").as_f64().unwrap() + electrons("Si-p_per_ev").as_f64().unwrap();
    assert_near(&json!(sum), 8.0, 0.15);
}

#[cfg(unix)]
#[test]
fn a_loop_that_fails_with_exit_code_zero_is_retried_with_its_cause() {
    let workspace = Workspace::new();
    // The real program, allowed one iteration on the first try only.
    let program = dirs::data_local_dir().unwrap().join("matmcp/env/bin/pw.x");
    let script = workspace.folder.path().join("starved.sh");
    let starve = "[ -f pw.in ] && sed -i.old 's/maxstep = 100/maxstep = 1/' pw.in";
    let text = format!("{starve}\nexec '{}' \"$@\"", program.display());
    simgate_testkit::write_program(&script, &text).unwrap();
    let launch = workspace.launch.clone().env("MATMCP_QE_COMMAND", script);
    let mut client = launch.start().unwrap();
    let run_id = builtin(&mut client, "Si");
    let request = json!({ "run_id": run_id, "engine": "qe", "ecut": 150, "kpts_density": 8 });
    assert_eq!(
        finish(&mut client, "relax_structure", request)["converged"],
        true
    );
    let attempts =
        std::fs::read_to_string(workspace.run_folder(&run_id).join("attempts.json")).unwrap();
    assert_contains(&attempts, "convergence NOT achieved");
    assert_contains(&attempts, "gentler mixing");
}

#[test]
fn a_missing_part_is_named_with_the_way_to_get_it() {
    let workspace = Workspace::new();
    let missing = workspace.folder.path().join("missing");
    for (variable, cause) in [
        ("MATMCP_QE_COMMAND", "run `matmcp setup`"),
        ("MATMCP_QE_PSEUDO_DIR", "correct `MATMCP_QE_PSEUDO_DIR`"),
    ] {
        let mut client = workspace
            .launch
            .clone()
            .env(variable, &missing)
            .start()
            .unwrap();
        let request = json!({ "query": "Si", "use_builtin": true, "engine": "qe" });
        assert_contains(
            client.refusal("run_verified_workflow", request).unwrap(),
            cause,
        );
    }
}
