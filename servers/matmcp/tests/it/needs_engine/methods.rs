//! The functionals beyond PBE, spin-orbit coupling, and what follows from a gap.
//!
//! Unless a comment says otherwise, a reference gap is from github.com/MaxGrossmann/mbpt_benchmark.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use simgate_testkit::{Client, assert_contains, assert_near, output_of, repository};

use crate::support::{
    LIH_GAP_EV, Workspace, check, coarse_start, finish, gpaw_python, lih_workflow, merged,
};

#[track_caller]
fn verified(client: &mut Client, request: Value) -> Value {
    let reply = finish(client, "run_verified_workflow", request);
    assert!(reply["band_gap_ev"].is_number(), "{reply:#}");
    reply
}

fn of_builtin(name: &str, method: Value) -> Value {
    merged(
        json!({ "query": name, "use_builtin": true, "npoints": 0 }),
        method,
    )
}

#[test]
fn a_second_method_is_a_run_of_its_own_that_reuses_the_first() {
    let workspace = Workspace::with_shared_gpaw();
    let mut client = workspace.client();
    let pbe = verified(&mut client, lih_workflow());
    let solved = workspace.requested_ground_states().len();

    let request = json!({ "run_id": pbe["run_id"], "functional": "hse06" });
    let hybrid = verified(&mut client, request);
    assert_eq!(hybrid["method"], "HSE06");
    assert_ne!(hybrid["run_id"], pbe["run_id"]);
    assert_near(&hybrid["band_gap_ev"], 3.99, 0.1);
    assert_eq!(workspace.requested_ground_states().len(), solved);
    assert_contains(
        &check(&hybrid, "gap_correction")["detail"],
        "PBE's orbitals",
    );
    assert_contains(&hybrid["method_error"]["meaning"], "HSE06 gaps");
    assert_eq!(check(&hybrid, "band_gap_vs_mp")["status"], "skip");

    let claim = json!({ "quantity": "band_gap_ev", "value": pbe["band_gap_ev"], "unit": "eV" });
    assert_near(&claim["value"], LIH_GAP_EV, 0.1);
    for (functional, status) in [("pbe", "supported"), ("hse06", "no_evidence")] {
        let claims =
            json!({ "run_id": pbe["run_id"], "functional": functional, "claims": [claim] });
        let answer = client.call("verify_claims", claims).unwrap();
        assert_eq!(answer["claims"][0]["status"], status);
    }
    let run = json!({ "run_id": hybrid["run_id"] });
    let refusal = client.refusal("calc_effective_masses", run).unwrap();
    assert_contains(&refusal, "band edges only");
}

#[test]
fn a_batch_ranks_only_final_values() {
    let workspace = Workspace::with_shared_gpaw();
    let request = coarse_start(json!({
        "queries": ["Unobtainium", "LiH"],
        "use_builtin": true,
        "rank_by": "band_gap",
    }));
    let ranking = &finish(&mut workspace.client(), "run_batch", request)["ranking"];
    assert_eq!(ranking["unranked"], 1, "{ranking:#}");
    assert_eq!(ranking["places"][0]["query"], "LiH");
    assert_near(&ranking["places"][0]["value"], LIH_GAP_EV, 0.1);
}

#[test]
fn pbesol_gives_the_published_gap_on_both_engines() {
    let workspace = Workspace::with_engines();
    let mut client = workspace.client();
    let on_gpaw = verified(
        &mut client,
        of_builtin("LiH", json!({ "functional": "pbesol" })),
    );
    assert_near(&on_gpaw["band_gap_ev"], 2.76, 0.05);

    let run = json!({ "run_id": on_gpaw["run_id"] });
    let on_qe = finish(&mut client, "cross_check", run);
    assert_eq!(on_qe["method"], "PBEsol");
    assert_near(&on_qe["band_gap_ev"], 2.76, 0.05);
}

/// Starts a server whose `variable` names a folder with one of Debian's example pseudopotentials.
fn with_pseudopotential(workspace: &Workspace, variable: &str, file: &str) -> Client {
    let folder = workspace.folder.path().join(format!("set of {file}"));
    fs::create_dir(&folder).unwrap();
    let examples = Path::new("/usr/share/espresso/pseudo");
    fs::copy(examples.join(file), folder.join(file)).unwrap();
    workspace.client_with(variable, folder)
}

#[test]
fn both_engines_give_silicon_one_gap_and_split_off_energy_with_coupling() {
    let workspace = Workspace::with_engines();
    let variable = "MATMCP_QE_RELATIVISTIC_PSEUDO_DIR";
    let mut client = with_pseudopotential(&workspace, variable, "Si_r.upf");
    let request = of_builtin("Si", json!({ "spin_orbit": true }));
    let on_gpaw = verified(&mut client, request.clone());
    let run = json!({ "run_id": on_gpaw["run_id"] });
    let on_qe = finish(&mut client, "cross_check", run);
    assert_eq!(on_qe["method"], "PBE+SOC", "{on_qe:#}");
    for (quantity, tolerance_ev) in [("band_gap_ev", 0.02), ("split_off_ev", 0.003)] {
        let expected_ev = on_gpaw[quantity].as_f64().unwrap();
        assert_near(&on_qe[quantity], expected_ev, tolerance_ev);
    }

    let on_qe = merged(request, json!({ "engine": "qe" }));
    let scalar = with_pseudopotential(&workspace, variable, "Si.pbe-rrkj.UPF");
    for (mut client, cause) in [
        (scalar, "is not fully relativistic"),
        (workspace.client(), variable),
    ] {
        let reply = finish(&mut client, "run_verified_workflow", on_qe.clone());
        assert_contains(&reply["root_cause"], cause);
    }
}

#[test]
fn both_engines_give_diamond_one_gap_with_lda() {
    let workspace = Workspace::with_engines();
    let mut client =
        with_pseudopotential(&workspace, "MATMCP_QE_LDA_PSEUDO_DIR", "C.pz-rrkjus.UPF");
    let on_gpaw = verified(&mut client, of_builtin("C", json!({ "functional": "lda" })));
    let run = json!({ "run_id": on_gpaw["run_id"] });
    let on_qe = finish(&mut client, "cross_check", run);
    assert_eq!(on_qe["method"], "LDA", "{on_qe:#}");
    let gap_ev = on_gpaw["band_gap_ev"].as_f64().unwrap();
    assert_near(&on_qe["band_gap_ev"], gap_ev, 0.05);
}

#[test]
fn gllbsc_gives_the_gap_and_the_dielectric_constant_of_diamond() {
    let workspace = Workspace::with_engines();
    let request = of_builtin(
        "C",
        json!({ "functional": "gllbsc", "solar_thickness_um": 1 }),
    );
    let reply = verified(&mut workspace.client(), request);
    // GPAW's own tests quote 5.41 eV from Kuisma et al., Phys. Rev. B 82, 115106.
    assert_near(&reply["band_gap_ev"], 5.41, 0.1);
    assert!(reply["total_energy_ev"].is_null());

    let absorption = &reply["absorption"];
    let spectrum = workspace.table(&absorption["absorption_csv"]);
    // Diamond's refractive index in the infrared is 2.38, and no sunlight reaches its direct gap.
    assert_near(spectrum.column("epsilon_real")[0].sqrt(), 2.38, 0.12);
    assert_near(&absorption["solar_efficiency_pct"], 0.0, 1e-9);
    assert_near(
        &absorption["allowed_gap_ev"],
        reply["direct_gap_ev"].as_f64().unwrap(),
        0.01,
    );
}

#[test]
fn gallium_arsenide_has_its_split_off_band() {
    let workspace = Workspace::with_engines();
    let request = of_builtin("GaAs", json!({ "spin_orbit": true }));
    let reply = verified(&mut workspace.client(), request);
    assert_eq!(reply["method"], "PBE+SOC");
    assert_near(&reply["band_gap_ev"], 0.46, 0.1);
    // This is the measured split-off energy.
    assert_near(&reply["split_off_ev"], 0.34, 0.03);
}

#[test]
fn a_step_in_the_basis_does_not_spoil_the_hole_mass_of_magnesium_oxide() {
    let workspace = Workspace::with_engines();
    let request = of_builtin("MgO", json!({ "effective_masses": true }));
    let reply = verified(&mut workspace.client(), request);
    let along_axis = &reply["effective_masses"]["hole"]["by_direction"][0];
    assert_eq!(along_axis["direction"], json!([1.0, 0.0, 0.0]), "{reply:#}");
    // A plain GPAW script gives this heavy hole at 800 eV, with steps of 0.04 /Å.
    assert_near(&along_axis["masses"][0], 2.114, 0.1);
}

#[test]
fn no_method_depends_on_the_use_of_symmetry_or_on_the_fermi_level() {
    let mut python = Command::new(gpaw_python());
    python.args(["-B", "-c", include_str!("symmetry_oracle.py")]);
    python.arg(repository().join("crates/dft/src/engine"));
    python.env("OMP_NUM_THREADS", "1").stdin(Stdio::null());
    let gaps_ev: BTreeMap<String, [f64; 2]> =
        serde_json::from_slice(&output_of(&mut python).unwrap()).unwrap();
    assert_eq!(gaps_ev.len(), 10);
    for (method, [with_ev, without_ev]) in gaps_ev {
        assert!(
            (with_ev - without_ev).abs() < 0.01,
            "{method}: {with_ev}, {without_ev}"
        );
    }
}
