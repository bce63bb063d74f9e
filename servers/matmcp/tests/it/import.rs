//! Calculations that were made elsewhere, judged with no engine.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use simgate_testkit::{Client, copy_folder, corpus, oracle, repository};

use crate::{Workspace, assert_contains, assert_near, check};

fn without_engines(workspace: &Workspace) -> Client {
    let launch = workspace.launch.clone().env("PATH", "");
    launch
        .env("XDG_DATA_HOME", workspace.folder.path())
        .start()
        .unwrap()
}

fn import(client: &mut Client, path: &str) -> Value {
    client
        .call("import_calculation", json!({ "path": path }))
        .unwrap()
}

#[test]
fn every_public_file_gives_its_gap_or_its_diagnosis() {
    let Some(corpus) = corpus() else { return };
    let workspace = Workspace::new();
    let (mut client, mut names) = (without_engines(&workspace), Vec::new());
    for engine in ["vasp", "qe"] {
        copy_folder(&corpus.join(engine), &workspace.folder.path().join(engine)).unwrap();
        let files = fs::read_dir(corpus.join(engine)).unwrap();
        names.extend(files.map(|file| format!("{engine}/{}", file.unwrap().file_name().display())));
    }

    for (name, failed, words) in [
        ("vasp/vasprun.unconverged.xml.gz", "scf_convergence", "NELM"),
        ("vasp/vasprun.bad.xml.gz", "output_complete", "cut off"),
        (
            "vasp/vasprun.sc_overflow.xml.gz",
            "numeric_overflow",
            "****",
        ),
        ("vasp/stdout.brmix", "engine_errors", "BRMIX"),
        ("vasp/stdout.dentet", "engine_errors", "DENTET"),
        ("vasp/stdout.edddav", "engine_errors", "EDDDAV"),
        ("vasp/stdout.eddrmm", "engine_errors", "EDDRMM"),
        ("vasp/stdout.zbrent", "engine_errors", "ZBRENT"),
        (
            "qe/failed_scf_not_converged.xml",
            "scf_convergence",
            "did not converge",
        ),
    ] {
        let reply = import(&mut client, name);
        assert_contains(&check(&reply, failed)["detail"], words);
        assert_eq!(
            (&reply["verdict"], &reply["provisional"]),
            (&json!("fail"), &Value::Null),
            "{reply:#}"
        );
        names.retain(|other| other != name);
    }

    let output = Command::new(oracle("python").unwrap())
        .args(["-c", include_str!("gaps_oracle.py")])
        .args(&names)
        .current_dir(&corpus)
        .output()
        .unwrap();
    let expected: Vec<Value> = serde_json::from_slice(&output.stdout).expect("the oracle failed");
    assert_eq!(expected.len(), 13);
    for (name, expected) in names.iter().zip(expected) {
        let reply = import(&mut client, name);
        let values = &reply["provisional"];
        assert!(
            reply["band_gap_ev"].is_null() && values.is_object(),
            "{name}: {reply:#}"
        );
        match expected["gap"].as_f64() {
            Some(gap) => assert_near(&values["band_gap_ev"], gap, 1e-3),
            None => assert_contains(&check(&reply, "band_edges")["detail"], "no empty bands"),
        }
        assert_eq!(
            values["gap_type"] == "metallic",
            expected["gap"] == 0.0,
            "{name}"
        );
        if let Some(energy) = expected["energy"]
            .as_f64()
            .filter(|_| values["total_energy_ev"].is_number())
        {
            assert_near(&values["total_energy_ev"], energy, 1e-3);
        }
        assert!(workspace.path(&values["bands_png"]).is_file());
    }
}

#[test]
fn a_real_runs_folder_and_its_log_agree_and_stay_provisional() {
    let workspace = Workspace::new();
    let folder = workspace.folder.path().join("si");
    let engines = dirs::data_local_dir().unwrap().join("matmcp/env");
    fs::create_dir(&folder).unwrap();
    let status = Command::new(engines.join("bin/pw.x"))
        .arg("-in")
        .arg(repository().join("crates/dft/tests/fixtures/silicon_relaxation.in"))
        .env("ESPRESSO_PSEUDO", engines.join("share/sssp/efficiency"))
        .env("OMP_NUM_THREADS", "1")
        .current_dir(&folder)
        .stdout(fs::File::create(folder.join("relax.out")).unwrap())
        .status();
    assert!(status.unwrap().success());
    let log = fs::read_to_string(folder.join("relax.out")).unwrap();
    let (_, levels) = log.rsplit_once("lowest unoccupied level (ev):").unwrap();
    let levels: Vec<f64> = levels
        .split_whitespace()
        .take(2)
        .map(|it| it.parse().unwrap())
        .collect();

    let mut client = without_engines(&workspace);
    let replies = ["si", "si/relax.out"].map(|path| import(&mut client, path));
    for reply in &replies {
        assert_near(
            &reply["provisional"]["band_gap_ev"],
            levels[1] - levels[0],
            1e-3,
        );
        assert_eq!(
            check(reply, "ionic_convergence")["status"],
            "pass",
            "{reply:#}"
        );
        assert_eq!(check(reply, "forces")["status"], "pass");
        let run = json!({ "run_id": reply["run_id"] });
        assert_eq!(
            client.picture("show_plot", run.clone()).unwrap().1["provisional"],
            true
        );
        assert_contains(client.refusal("relax_structure", run).unwrap(), "imported");
        let claim =
            json!({ "quantity": "band_gap_ev", "value": reply["provisional"]["band_gap_ev"] });
        let claims = json!({ "run_id": reply["run_id"], "claims": [claim] });
        assert_contains(
            &client.call("verify_claims", claims).unwrap()["claims"][0]["detail"],
            "provisional",
        );
    }
    let energy = replies[0]["provisional"]["total_energy_ev"]
        .as_f64()
        .unwrap();
    assert_near(&replies[1]["provisional"]["total_energy_ev"], energy, 1e-3);

    fs::write(folder.join("killed.txt"), &log[..log.len() / 2]).unwrap();
    assert_contains(
        &import(&mut client, "si/killed.txt")["root_cause"],
        "cut off",
    );
    fs::write(folder.join("notes.txt"), "notes").unwrap();
    for (path, cause) in [
        ("si/notes.txt", "no output of VASP"),
        ("runs", "holds no"),
        ("../si", ".."),
    ] {
        assert_contains(
            client
                .refusal("import_calculation", json!({ "path": path }))
                .unwrap(),
            cause,
        );
    }
}
