//! Calculations that were made elsewhere. The server judges them with no engine.

use std::path::PathBuf;

use serde_json::{Value, json};
use simgate_testkit::{Client, assert_contains, copy_folder, corpus};

use crate::support::{Workspace, check};

/// A file of the corpus that holds a failed calculation.
struct Failure {
    file: &'static str,
    check: &'static str,
    detail: &'static str,
}

const fn failure(file: &'static str, check: &'static str, detail: &'static str) -> Failure {
    Failure {
        file,
        check,
        detail,
    }
}

const FAILURES: [Failure; 9] = [
    failure("vasp/vasprun.unconverged.xml.gz", "scf_convergence", "NELM"),
    failure("vasp/vasprun.bad.xml.gz", "output_complete", "cut off"),
    failure(
        "vasp/vasprun.sc_overflow.xml.gz",
        "numeric_overflow",
        "****",
    ),
    failure("vasp/stdout.brmix", "engine_errors", "BRMIX"),
    failure("vasp/stdout.dentet", "engine_errors", "DENTET"),
    failure("vasp/stdout.edddav", "engine_errors", "EDDDAV"),
    failure("vasp/stdout.eddrmm", "engine_errors", "EDDRMM"),
    failure("vasp/stdout.zbrent", "engine_errors", "ZBRENT"),
    failure(
        "qe/failed_scf_not_converged.xml",
        "scf_convergence",
        "did not converge",
    ),
];
const CORPUS_FOLDERS: [&str; 2] = ["vasp", "qe"];

/// Starts a server that can find no program at all.
fn client_without_programs(workspace: &Workspace) -> Client {
    workspace.client_with("PATH", "")
}

fn import(client: &mut Client, path: &str) -> Value {
    let request = json!({ "path": path });
    client.call("import_calculation", request).unwrap()
}

/// Copies the corpus's calculations into `workspace`, and returns the corpus's folder.
fn copy_corpus(workspace: &Workspace) -> PathBuf {
    let corpus = corpus().unwrap();
    for folder in CORPUS_FOLDERS {
        copy_folder(&corpus.join(folder), &workspace.folder.path().join(folder)).unwrap();
    }
    corpus
}

#[test]
#[ignore = "needs SIMGATE_CORPUS"]
fn every_public_failure_is_diagnosed_and_gives_no_numbers() {
    let workspace = Workspace::new();
    copy_corpus(&workspace);
    let mut client = client_without_programs(&workspace);
    for failure in FAILURES {
        let reply = import(&mut client, failure.file);
        assert_contains(&check(&reply, failure.check)["detail"], failure.detail);
        assert_eq!(reply["verdict"], "fail", "{reply:#}");
        assert!(reply["provisional"].is_null(), "{reply:#}");
    }
}

#[test]
fn a_path_that_holds_no_calculation_is_refused() {
    let workspace = Workspace::new();
    workspace.write("si/notes.txt", "notes");
    let mut client = client_without_programs(&workspace);
    for (path, cause) in [
        ("si/notes.txt", "no output of VASP"),
        ("si", "holds no"),
        ("../si", ".."),
    ] {
        let refusal = client.refusal("import_calculation", json!({ "path": path }));
        assert_contains(refusal.unwrap(), cause);
    }
}

mod needs_engine {
    use std::fs;
    use std::process::Command;

    use simgate_testkit::{assert_near, oracle, output_of, repository};

    use super::*;
    use crate::support::engine_environment;

    #[test]
    #[ignore = "needs SIMGATE_CORPUS"]
    fn every_sound_public_file_gives_the_gap_that_an_independent_reader_finds() {
        let workspace = Workspace::new();
        let corpus = copy_corpus(&workspace);
        let mut names = Vec::new();
        for folder in CORPUS_FOLDERS {
            for file in fs::read_dir(corpus.join(folder)).unwrap() {
                names.push(format!("{folder}/{}", file.unwrap().file_name().display()));
            }
        }
        names.retain(|name| FAILURES.iter().all(|failure| failure.file != name));
        let mut python = Command::new(oracle("python").unwrap());
        python.args(["-c", include_str!("gaps_oracle.py")]);
        let output = output_of(python.args(&names).current_dir(&corpus)).unwrap();
        let references: Vec<Value> = serde_json::from_slice(&output).unwrap();
        assert_eq!(references.len(), 13);

        let mut client = client_without_programs(&workspace);
        for (name, reference) in names.iter().zip(references) {
            let reply = import(&mut client, name);
            let values = &reply["provisional"];
            assert!(
                reply["band_gap_ev"].is_null() && values.is_object(),
                "{name}: {reply:#}"
            );
            match reference["gap"].as_f64() {
                Some(gap) => assert_near(&values["band_gap_ev"], gap, 1e-3),
                None => assert_contains(&check(&reply, "band_edges")["detail"], "no empty bands"),
            }
            let is_metal = reference["gap"] == 0.0;
            assert_eq!(values["gap_type"] == "metallic", is_metal, "{name}");
            // A calculation in a fixed density has no total energy.
            if let Some(energy) = reference["energy"].as_f64()
                && values["total_energy_ev"].is_number()
            {
                assert_near(&values["total_energy_ev"], energy, 1e-3);
            }
            assert!(workspace.path(&values["bands_png"]).is_file());
        }
    }

    /// Relaxes silicon with `pw.x` in the folder `si`, and returns the log `si/relax.out`.
    fn relax_silicon(workspace: &Workspace) -> String {
        let (folder, engines) = (workspace.folder.path().join("si"), engine_environment());
        fs::create_dir(&folder).unwrap();
        let mut pw = Command::new(engines.join("bin/pw.x"));
        pw.arg("-in")
            .arg(repository().join("crates/dft/tests/fixtures/silicon_relaxation.in"))
            .env("ESPRESSO_PSEUDO", engines.join("share/sssp/efficiency"))
            .env("OMP_NUM_THREADS", "1")
            .current_dir(&folder);
        let log = String::from_utf8(output_of(&mut pw).unwrap()).unwrap();
        workspace.write("si/relax.out", &log);
        log
    }

    /// The gap between the band edges that `pw.x` printed last.
    fn printed_gap_ev(log: &str) -> f64 {
        let (_, rest) = log.rsplit_once("lowest unoccupied level (ev):").unwrap();
        let mut levels = rest.split_whitespace().map(|word| word.parse::<f64>());
        let highest_occupied = levels.next().unwrap().unwrap();
        let lowest_unoccupied = levels.next().unwrap().unwrap();
        lowest_unoccupied - highest_occupied
    }

    #[test]
    fn a_real_runs_folder_and_its_log_agree_and_stay_provisional() {
        let workspace = Workspace::new();
        let log = relax_silicon(&workspace);
        let mut client = client_without_programs(&workspace);
        let from_folder = import(&mut client, "si");
        let from_log = import(&mut client, "si/relax.out");
        for reply in [&from_folder, &from_log] {
            let gap = &reply["provisional"]["band_gap_ev"];
            assert_near(gap, printed_gap_ev(&log), 1e-3);
            assert_eq!(check(reply, "ionic_convergence")["status"], "pass");
            assert_eq!(check(reply, "forces")["status"], "pass");
            let run = json!({ "run_id": reply["run_id"] });
            let (_, plot) = client.picture("show_plot", run.clone()).unwrap();
            assert_eq!(plot["provisional"], true);
            assert_contains(client.refusal("relax_structure", run).unwrap(), "imported");
            let claim = json!({ "quantity": "band_gap_ev", "value": gap });
            let claims = json!({ "run_id": reply["run_id"], "claims": [claim] });
            let report = client.call("verify_claims", claims).unwrap();
            assert_contains(&report["claims"][0]["detail"], "provisional");
        }
        let energy_ev = from_folder["provisional"]["total_energy_ev"]
            .as_f64()
            .unwrap();
        assert_near(&from_log["provisional"]["total_energy_ev"], energy_ev, 1e-3);

        workspace.write("si/killed.txt", &log[..log.len() / 2]);
        let killed = import(&mut client, "si/killed.txt");
        assert_contains(&killed["root_cause"], "cut off");
    }
}

/// A `vasprun.xml` of silicon's cell with two bands, whose gap is 1 eV + 10 eV × (k − 0.4)² at k.
/// Each k-point is its first coordinate and its weight.
fn vasprun(incar: &str, points: &[(f64, f64)], step: &str) -> String {
    let rows = |row: &dyn Fn(f64, f64) -> String| {
        String::from_iter(points.iter().map(|&(k, weight)| row(k, weight)))
    };
    let tags = String::from_iter(incar.split(';').map(|tag| {
        let (name, value) = tag.split_once('=').unwrap();
        format!("<i name='{name}'>{value}</i>")
    }));
    format!(
        "<modeling><incar>{tags}<i name='NELM'>60</i><i name='NELECT'>2</i></incar>\
         <kpoints><varray name='kpointlist'>{}</varray><varray name='weights'>{}</varray></kpoints>\
         <atominfo><array name='atoms'><set><rc><c>Si</c></rc></set></array></atominfo>\
         <structure name='initialpos'>{GEOMETRY}</structure>\
         <calculation>{step}<eigenvalues><array><set><set>{}</set></set></array></eigenvalues></calculation></modeling>",
        rows(&|k, _| format!("<v>{k} 0 0</v>")),
        rows(&|_, weight| format!("<v>{weight}</v>")),
        rows(&|k, _| format!(
            "<set><r>0 1</r><r>{} 0</r></set>",
            1.0 + 10.0 * (k - 0.4).powi(2)
        )),
    )
}

const GEOMETRY: &str = "<crystal><varray name='basis'><v>0 2.7 2.7</v><v>2.7 0 2.7</v><v>2.7 2.7 0</v></varray></crystal>\
    <varray name='positions'><v>0 0 0</v></varray>";
const GRID: [(f64, f64); 2] = [(0.0, 1.0), (0.5, 215.0)];

fn converged_step(force: &str) -> String {
    format!(
        "<scstep/><structure>{GEOMETRY}</structure><varray name='forces'><v>{force} 0 0</v></varray>"
    )
}

#[test]
fn a_hybrid_path_in_split_folders_and_a_gw_run_give_their_gaps() {
    let workspace = Workspace::new();
    let mut client = client_without_programs(&workspace);
    for (part, path) in [("01", [0.0, 0.1, 0.2]), ("02", [0.3, 0.4, 0.5])] {
        let points = [&GRID[..], &path.map(|k| (k, 0.0))].concat();
        let text = vasprun("GGA=PE;LHFCALC=T;NSW=0", &points, &converged_step("NaN"));
        workspace.write(&format!("hse/split-{part}/vasprun.xml"), text);
    }
    let reply = import(&mut client, "hse");
    assert_eq!(reply["provisional"]["band_gap_ev"], 1.0, "{reply:#}");
    assert_eq!(reply["n_kpoints"], 8);
    workspace.write("hse/split-04/vasprun.xml", "");
    let request = json!({ "path": "hse" });
    assert_contains(
        client.refusal("import_calculation", request).unwrap(),
        "lacks part 3",
    );

    workspace.write("gw/vasprun.xml", vasprun("GGA=PE;ALGO=EVGW0", &GRID, ""));
    let reply = import(&mut client, "gw");
    assert_eq!(reply["provisional"]["band_gap_ev"], 1.1, "{reply:#}");
    assert_eq!(reply["functional"], "GW on PBE");

    workspace.write(
        "pbe/vasprun.xml",
        vasprun("GGA=PE", &GRID, &converged_step("NaN")),
    );
    assert_eq!(import(&mut client, "pbe")["verdict"], "fail");
}

#[test]
fn a_functional_is_named_with_its_correction_and_without_a_comment() {
    let workspace = Workspace::new();
    let mut client = client_without_programs(&workspace);
    for (incar, name) in [
        ("GGA=PS ! for solids", "PBEsol"),
        ("GGA=PE#plain;IVDW=1", "PBE+D2"),
        ("GGA=PE;IVDW=12;LDAU=T", "PBE+D3(BJ)+U"),
        ("METAGGA=Scan;LUSE_VDW=T", "SCAN+rVV10"),
    ] {
        workspace.write("vasprun.xml", vasprun(incar, &GRID, &converged_step("0")));
        assert_eq!(import(&mut client, "vasprun.xml")["functional"], name);
    }
}
