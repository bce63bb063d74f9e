//! The workflow on a stand-in for VASP, which replays real outputs. It has not met a real VASP.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use simgate_testkit::{Client, corpus, oracle, write_program};

use crate::{Workspace, assert_contains, assert_near, builtin, finish};

const SECRET: &str = "LICENSED";

/// A server whose VASP is the shell `script`, with an invented PAW library outside the workspace.
fn with_vasp(workspace: &Workspace, outside: &Path, script: &str) -> Client {
    for (symbol, valence, cutoff) in [
        ("Si", 4, 245),
        ("Li_sv", 3, 499),
        ("Co", 9, 268),
        ("O", 6, 400),
    ] {
        let header = format!(
            "PAW_PBE {symbol}\r\n {SECRET}\r\n LEXCH = PE\r\n ZVAL = {valence}.0 mass\r\n ENMAX = {cutoff}.0; ENMIN = 1"
        );
        fs::write(outside.join(format!("POTCAR.{symbol}")), header).unwrap();
    }
    write_program(&outside.join("vasp"), script).unwrap();
    (workspace.launch.clone())
        .env("MATMCP_VASP_COMMAND", outside.join("vasp"))
        .env("MATMCP_VASP_POTCAR_DIR", outside)
        .env("MATMCP_VASP_SCRATCH", outside.join("scratch"))
        .start()
        .unwrap()
}

fn stand_in(corpus: &Path, failure: &str) -> String {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/vasp_stand_in.py");
    let [python, script, vasp] =
        [oracle("python").unwrap(), script, corpus.join("vasp")].map(|it| it.display().to_string());
    format!("v='{vasp}'; exec '{python}' '{script}' \"$v/vasprun_Si_bands.xml.gz\" {failure}")
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| {
            if path.is_dir() {
                files_under(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

/// What pymatgen reads from each calculation of the workspace.
fn inputs(workspace: &Workspace) -> Vec<Value> {
    let files = files_under(workspace.folder.path());
    let folders = files
        .iter()
        .filter(|file| file.ends_with("INCAR"))
        .filter_map(|file| file.parent());
    let mut python = Command::new(oracle("python").unwrap());
    let output = simgate_testkit::output_of(
        python
            .args(["-c", include_str!("vasp_inputs_oracle.py")])
            .args(folders),
    )
    .unwrap();
    serde_json::from_slice(&output).unwrap()
}

#[test]
fn silicon_gives_the_real_runs_gap_after_a_repair_and_no_potcar_is_kept() {
    let Some(corpus) = corpus() else { return };
    let (workspace, outside) = (Workspace::new(), tempfile::tempdir().unwrap());
    let mut client = with_vasp(
        &workspace,
        outside.path(),
        &stand_in(&corpus, "$v/stdout.brmix IMIX=1"),
    );
    let request = json!({ "query": "Si", "use_builtin": true, "engine": "vasp", "npoints": 0 });
    let reply = finish(&mut client, "run_verified_workflow", request);
    assert_eq!(
        (&reply["engine"], &reply["gap_type"]),
        (&json!("vasp-pw"), &json!("indirect")),
        "{reply:#}"
    );
    // pymatgen's figure for the file that is replayed.
    assert_near(&reply["band_gap_ev"], 0.6143, 1e-3);
    assert_contains(&reply["attempts"][0], "BRMIX");
    assert_contains(&reply["attempts"][0]["note"], "IMIX=1");

    for file in files_under(workspace.folder.path()) {
        assert!(
            !String::from_utf8_lossy(&fs::read(&file).unwrap()).contains(SECRET),
            "{file:?}"
        );
    }
    assert_eq!(
        files_under(&outside.path().join("scratch")),
        [] as [PathBuf; 0]
    );
    let inputs = inputs(&workspace);
    assert!(inputs.iter().any(|input| input["style"] == "Reciprocal"));
    for input in inputs {
        assert_eq!(input["group"], 227);
        assert_near(&input["volume"], 5.4305f64.powi(3) / 4.0, 1e-6);
        assert_eq!(
            input["incar"]["ICHARG"] == 11,
            input["style"] == "Reciprocal"
        );
    }
}

#[test]
fn each_real_failure_is_cured_or_named_within_the_retry_limit() {
    let Some(corpus) = corpus() else { return };
    for (log, cure, failures) in [
        ("edddav", "ALGO=All", 1),
        ("eddrmm", "ALGO=All", 2),
        ("zbrent", "NELMIN=8", 1),
        ("dentet", "NOTHING=0", 3),
    ] {
        let (workspace, outside) = (Workspace::new(), tempfile::tempdir().unwrap());
        let script = stand_in(&corpus, &format!("$v/stdout.{log} {cure}"));
        let mut client = with_vasp(&workspace, outside.path(), &script);
        let run_id = builtin(&mut client, "Si");
        let request =
            json!({ "run_id": run_id, "engine": "vasp", "kpts_density": 4, "max_wait_s": 3600 });
        match client.attempt("relax_structure", request).unwrap() {
            Ok(reply) => assert!(reply["converged"] == true && log != "dentet"),
            Err(message) => assert!(message.contains("DENTET"), "{message}"),
        }
        let record =
            fs::read_to_string(workspace.run_folder(&run_id).join("attempts.json")).unwrap();
        assert_contains(&record, &log.to_uppercase());
        assert_eq!(record.matches("\"error\"").count(), failures, "{record}");
    }
}

#[test]
fn moments_and_hubbard_terms_follow_the_order_of_the_poscar() {
    let (workspace, outside) = (Workspace::new(), tempfile::tempdir().unwrap());
    let mut client = with_vasp(&workspace, outside.path(), "grep PAW_PBE POTCAR; exit 1");
    let request = json!({
        "query": "LiCoO2", "use_builtin": true, "engine": "vasp",
        "initial_moments": { "Co": 2 }, "hubbard_u": { "Co": 3.32 },
    });
    let reply = finish(&mut client, "run_verified_workflow", request);
    assert_contains(&reply["root_cause"], "VASP ended early");
    let input = &inputs(&workspace)[0];
    let mut species: Vec<_> = input["species"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it.as_str().unwrap())
        .collect();
    let on_cobalt = |species: &[&str], value: Value, other: Value| {
        Value::from_iter(species.iter().map(|name| {
            if *name == "Co" {
                value.clone()
            } else {
                other.clone()
            }
        }))
    };
    let numbers = |tag: &str| {
        Value::from_iter(
            input["incar"][tag]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it.as_f64()),
        )
    };
    assert_eq!(
        (&input["group"], &input["incar"]["ENCUT"].as_f64()),
        (&json!(166), &Some(650.0))
    );
    assert_eq!(
        numbers("MAGMOM"),
        on_cobalt(&species, json!(2.0), json!(0.0))
    );
    species.dedup();
    assert_eq!(
        numbers("LDAUU"),
        on_cobalt(&species, json!(3.32), json!(0.0))
    );
    assert_eq!(
        numbers("LDAUL"),
        on_cobalt(&species, json!(2.0), json!(-1.0))
    );
    let titles = species
        .iter()
        .map(|name| format!("PAW_PBE {}", name.replace("Li", "Li_sv")));
    assert_contains(&reply["root_cause"], &Vec::from_iter(titles).join(" "));

    let missing = json!({ "query": "GaAs", "use_builtin": true, "engine": "vasp" });
    assert_contains(
        &finish(&mut client, "run_verified_workflow", missing)["root_cause"],
        "no POTCAR for",
    );
}
