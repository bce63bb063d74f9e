//! The tools on Quantum ESPRESSO.

use serde_json::json;
use simgate_testkit::{assert_contains, assert_near, write_program};

use crate::support::{Workspace, builtin, engine_environment, finish};

#[test]
fn silicon_has_its_indirect_gap_and_eight_valence_electrons() {
    let workspace = Workspace::with_engines();
    let mut client = workspace.client();
    let request =
        json!({ "query": "Si", "use_builtin": true, "engine": "qe", "ecut": 250, "npoints": 0 });
    let reply = finish(&mut client, "run_verified_workflow", request);
    assert_eq!(reply["engine"], "qe-pw");
    assert_eq!(reply["gap_type"], "indirect", "{reply}");
    // github.com/MaxGrossmann/mbpt_benchmark gives 0.56 eV at this lattice constant.
    assert_near(&reply["band_gap_ev"], 0.56, 0.03);

    let request = json!({ "run_id": reply["run_id"], "window_ev": 14 });
    let projected = finish(&mut client, "calc_pdos", request);
    assert_eq!(projected["projections"], json!(["Si-p", "Si-s"]));
    let table = workspace.table(&projected["pdos_csv"]);
    let electrons = |channel| table.states(channel, -14.0..0.3);
    // The valence states lie almost wholly within the atoms' s and p orbitals.
    assert_near(
        electrons("Si-s_per_ev") + electrons("Si-p_per_ev"),
        8.0,
        0.15,
    );
}

#[test]
fn an_scf_that_fails_with_exit_code_zero_is_retried_with_its_cause() {
    let workspace = Workspace::with_engines();
    // Only the first attempt allows 100 iterations, and this wrapper cuts them to one.
    let script = format!(
        "[ -f pw.in ] && sed -i.old 's/maxstep = 100/maxstep = 1/' pw.in\nexec '{}' \"$@\"",
        engine_environment().join("bin/pw.x").display()
    );
    let wrapper = workspace.folder.path().join("one-iteration.sh");
    write_program(&wrapper, &script).unwrap();
    let mut client = workspace.client_with("MATMCP_QE_COMMAND", wrapper);
    let id = builtin(&mut client, "Si");
    let request = json!({ "run_id": id, "engine": "qe", "ecut": 150, "kpts_density": 8 });
    let relaxed = finish(&mut client, "relax_structure", request);
    assert_eq!(relaxed["converged"], true);
    let attempts =
        std::fs::read_to_string(workspace.run_folder(&id).join("attempts.json")).unwrap();
    assert_contains(&attempts, "convergence NOT achieved");
    assert_contains(&attempts, "gentler mixing");
}

#[test]
fn debians_release_gives_silicons_gap_and_refuses_a_hubbard_u() {
    let workspace = Workspace::with_engines();
    let mut client = workspace.client_with("MATMCP_QE_COMMAND", "/usr/bin/pw.x");
    let request =
        json!({ "query": "Si", "use_builtin": true, "engine": "qe", "ecut": 250, "npoints": 0 });
    let reply = finish(&mut client, "run_verified_workflow", request);
    // github.com/MaxGrossmann/mbpt_benchmark gives 0.56 eV at this lattice constant.
    assert!(reply["band_gap_ev"].is_number(), "{reply}");
    assert_near(&reply["band_gap_ev"], 0.56, 0.03);

    let version =
        workspace.result_file(&reply["run_id"], "record.json")["engine"]["version"].take();
    if version.as_str().unwrap().starts_with("6.") {
        let request = json!({ "query": "LiCoO2", "use_builtin": true, "engine": "qe", "hubbard_u": { "Co": 3.3 } });
        let reply = finish(&mut client, "run_verified_workflow", request);
        assert_contains(&reply["root_cause"], "needs Quantum ESPRESSO 7.1");
    }
}
