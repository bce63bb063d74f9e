//! The workflow on a stand-in for VASP that replays real outputs. No test runs a real VASP.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use simgate_testkit::{
    Client, assert_contains, assert_near, corpus, files_under, oracle, output_of, write_program,
};

use crate::support::{Workspace, builtin, check, finish};

/// Marks the content of a POTCAR, which VASP's licence forbids to pass on.
const LICENSED_TEXT: &str = "LICENSED";

/// Starts a server whose VASP is the shell `script`, with an invented PAW library in `installation`.
fn with_vasp(workspace: &Workspace, installation: &Path, script: &str) -> Client {
    for (symbol, valence, cutoff_ev) in [
        ("Si", 4, 245),
        ("Li_sv", 3, 499),
        ("Co", 9, 268),
        ("O", 6, 400),
    ] {
        let header = format!(
            "PAW_PBE {symbol}\r\n {LICENSED_TEXT}\r\n LEXCH = PE\r\n ZVAL = {valence}.0 mass\r\n ENMAX = {cutoff_ev}.0; ENMIN = 1"
        );
        fs::write(installation.join(format!("POTCAR.{symbol}")), header).unwrap();
    }
    write_program(&installation.join("vasp_std"), script).unwrap();
    workspace
        .launch
        .clone()
        .env("MATMCP_VASP_COMMAND", installation.join("vasp_std"))
        .env("MATMCP_VASP_POTCAR_DIR", installation)
        .env("MATMCP_VASP_SCRATCH", installation.join("scratch"))
        .start()
        .unwrap()
}

/// A script that prints the corpus's log of `error` for a self-consistent run until the INCAR has
/// the line `cure`, and otherwise runs `vasp_stand_in.py`.
fn stand_in(error: &str, cure: &str) -> String {
    let outputs = corpus().unwrap().join("vasp");
    let script =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/needs_engine/vasp_stand_in.py");
    format!(
        "cp POTCAR OUTCAR\ngrep -q -e '{cure}' -e 'ICHARG = 11' INCAR || exec cat '{}'\nexec '{}' '{}' '{}'",
        outputs
            .join(format!("stdout.{}", error.to_lowercase()))
            .display(),
        oracle("python").unwrap().display(),
        script.display(),
        outputs.join("vasprun_Si_bands.xml.gz").display()
    )
}

/// What pymatgen reads from the input files of each calculation in the workspace.
fn inputs(workspace: &Workspace) -> Vec<Value> {
    let files = files_under(workspace.folder.path()).unwrap();
    let incars = files.iter().filter(|file| file.ends_with("INCAR"));
    let mut python = Command::new(oracle("python").unwrap());
    python.args(["-c", include_str!("vasp_inputs_oracle.py")]);
    python.args(incars.filter_map(|incar| incar.parent()));
    serde_json::from_slice(&output_of(&mut python).unwrap()).unwrap()
}

#[test]
#[ignore = "needs SIMGATE_CORPUS"]
fn silicon_gives_the_real_runs_gap_after_a_repair_and_no_potcar_is_kept() {
    let (workspace, installation) = (Workspace::with_engines(), tempfile::tempdir().unwrap());
    let mut client = with_vasp(
        &workspace,
        installation.path(),
        &stand_in("BRMIX", "IMIX = 1"),
    );
    let request = json!({ "query": "Si", "use_builtin": true, "engine": "vasp", "npoints": 0 });
    let reply = finish(&mut client, "run_verified_workflow", request);
    assert_eq!(reply["engine"], "vasp-pw");
    assert_eq!(reply["gap_type"], "indirect", "{reply:#}");
    // pymatgen finds this gap in the file that is replayed.
    assert_near(&reply["band_gap_ev"], 0.6143, 1e-3);
    assert_contains(&reply["attempts"][0], "BRMIX");
    assert_contains(&reply["attempts"][0]["note"], "IMIX=1");

    for file in files_under(workspace.folder.path()).unwrap() {
        let content = fs::read(&file).unwrap();
        assert!(
            !String::from_utf8_lossy(&content).contains(LICENSED_TEXT),
            "{file:?}"
        );
    }
    let left_in_scratch = files_under(&installation.path().join("scratch")).unwrap();
    assert!(left_in_scratch.is_empty(), "{left_in_scratch:?}");
    let inputs = inputs(&workspace);
    assert!(inputs.iter().any(|input| input["style"] == "Reciprocal"));
    for input in inputs {
        assert_eq!(input["group"], 227);
        assert_near(&input["volume"], 5.4305f64.powi(3) / 4.0, 1e-6);
        let has_fixed_density = input["incar"]["ICHARG"] == 11;
        assert_eq!(has_fixed_density, input["style"] == "Reciprocal");
    }
}

#[test]
#[ignore = "needs SIMGATE_CORPUS"]
fn a_hybrid_with_coupling_takes_kpoints_opt_and_the_spinor_program() {
    let (workspace, installation) = (Workspace::with_engines(), tempfile::tempdir().unwrap());
    let script = stand_in("BRMIX", "ENCUT");
    let without_spinors = format!("grep -q LSORBIT INCAR && exit 1\n{script}");
    let mut client = with_vasp(&workspace, installation.path(), &without_spinors);
    write_program(&installation.path().join("vasp_ncl"), &script).unwrap();
    let request = json!({
        "query": "Si", "use_builtin": true, "engine": "vasp", "npoints": 0,
        "functional": "hse06", "spin_orbit": true,
    });
    let reply = finish(&mut client, "run_verified_workflow", request);
    assert_eq!(reply["method"], "HSE06+SOC", "{reply:#}");
    // The stand-in's hybrid adds 0.6 eV to the gap of the file that is replayed.
    assert_near(&reply["band_gap_ev"], 0.6143 + 0.6, 1e-3);
    assert_contains(
        &check(&reply, "gap_correction")["detail"],
        "self-consistently",
    );
    let inputs = inputs(&workspace);
    assert!(inputs.iter().any(|input| input["incar"]["HFSCREEN"] == 0.2));
}

#[test]
fn each_functional_has_its_tag_and_its_paw_data() {
    for (functional, tag, title) in [("pbesol", "PS", "PAW_PBE"), ("lda", "CA", "PAW_LDA")] {
        let (workspace, installation) = (Workspace::new(), tempfile::tempdir().unwrap());
        let lda_set = installation.path().join("POT_LDA_PAW_54");
        fs::create_dir(&lda_set).unwrap();
        let header = "PAW_LDA Si\n LEXCH = CA\n ZVAL = 4.0\n ENMAX = 245.0";
        fs::write(lda_set.join("POTCAR.Si"), header).unwrap();
        let script = "grep PAW_ POTCAR; grep GGA INCAR; exit 1";
        let mut client = with_vasp(&workspace, installation.path(), script);
        let request = json!({ "query": "Si", "use_builtin": true, "engine": "vasp", "functional": functional });
        let reply = finish(&mut client, "run_verified_workflow", request);
        assert_contains(&reply["root_cause"], title);
        assert_contains(&reply["root_cause"], &format!("GGA = {tag}"));
    }
}

/// Relaxes silicon on the [`stand_in`], which must fail `failures` times. Returns the reply or refusal.
fn relax_despite(error: &str, cure: &str, failures: usize) -> Result<Value, String> {
    let (workspace, installation) = (Workspace::with_engines(), tempfile::tempdir().unwrap());
    let mut client = with_vasp(&workspace, installation.path(), &stand_in(error, cure));
    let id = builtin(&mut client, "Si");
    let request = json!({ "run_id": id, "engine": "vasp", "kpts_density": 4, "max_wait_s": 3600 });
    let outcome = client.try_call("relax_structure", request).unwrap();
    let attempts = fs::read_to_string(workspace.run_folder(&id).join("attempts.json")).unwrap();
    assert_contains(&attempts, error);
    assert_eq!(
        attempts.matches("\"error\"").count(),
        failures,
        "{attempts}"
    );
    outcome
}

#[test]
#[ignore = "needs SIMGATE_CORPUS"]
fn each_real_failure_is_cured_or_named_within_the_retry_limit() {
    for (error, cure, failures) in [
        ("EDDDAV", "ALGO = All", 1),
        ("EDDRMM", "ALGO = All", 2),
        ("ZBRENT", "NELMIN = 8", 1),
    ] {
        assert_eq!(
            relax_despite(error, cure, failures).unwrap()["converged"],
            true
        );
    }
    let incurable = relax_despite("DENTET", "a line that no INCAR has", 3);
    assert_contains(incurable.unwrap_err(), "DENTET");
}

#[test]
fn moments_and_hubbard_terms_follow_the_order_of_the_poscar() {
    let (workspace, installation) = (Workspace::new(), tempfile::tempdir().unwrap());
    // The root cause quotes what this VASP prints: the titles of its potentials, in their order.
    let mut client = with_vasp(
        &workspace,
        installation.path(),
        "grep PAW_PBE POTCAR; exit 1",
    );
    let request = json!({
        "query": "LiCoO2", "use_builtin": true, "engine": "vasp",
        "initial_moments": { "Co": 2 }, "hubbard_u": { "Co": 3.32 },
    });
    let reply = finish(&mut client, "run_verified_workflow", request);
    assert_contains(&reply["root_cause"], "VASP ended early");

    let input = &inputs(&workspace)[0];
    assert_eq!(input["group"], 166);
    assert_eq!(input["incar"]["ENCUT"].as_f64(), Some(650.0));
    let sites: Vec<String> = serde_json::from_value(input["species"].clone()).unwrap();
    let mut species = sites.clone();
    species.dedup();
    let assert_tag = |tag: &str, elements: &[String], on_cobalt: f64, on_others: f64| {
        let found: Vec<f64> = serde_json::from_value(input["incar"][tag].clone()).unwrap();
        let expected = elements.iter().map(|element| match element.as_str() {
            "Co" => on_cobalt,
            _ => on_others,
        });
        assert_eq!(found, Vec::from_iter(expected), "{tag}");
    };
    assert_tag("MAGMOM", &sites, 2.0, 0.0);
    assert_tag("LDAUU", &species, 3.32, 0.0);
    assert_tag("LDAUL", &species, 2.0, -1.0);
    let titles = reply["root_cause"]
        .as_str()
        .unwrap()
        .split("PAW_PBE ")
        .skip(1);
    let potentials = titles.filter_map(|title| title.split_whitespace().next());
    let expected = species.iter().map(|name| name.replace("Li", "Li_sv"));
    assert_eq!(Vec::from_iter(potentials), Vec::from_iter(expected));

    let lacks_potentials = json!({ "query": "GaAs", "use_builtin": true, "engine": "vasp" });
    let reply = finish(&mut client, "run_verified_workflow", lacks_potentials);
    assert_contains(&reply["root_cause"], "no POTCAR for");
}
