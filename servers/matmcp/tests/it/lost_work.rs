//! Users' own files, damaged runs and killed jobs. The engines here are scripts that only wait.

use std::fs;
use std::path::Path;

use serde_json::json;
use simgate_testkit::{
    Client, ProcessKind, assert_contains, eventually, files_under, job_processes, write_program,
};

use crate::support::{Workspace, builtin, finish};

/// Starts a server whose VASP is `script`, in a folder with a space in its name.
fn with_vasp(workspace: &Workspace, folder: &Path, script: &str) -> Client {
    for symbol in ["Si", "O", "Nd", "Nd_3", "Yb", "Yb_2"] {
        fs::write(
            folder.join(format!("POTCAR.{symbol}")),
            format!("PAW_PBE {symbol};\n ZVAL = 4.0\n ENMAX = 245.0;"),
        )
        .unwrap();
    }
    let program = folder.join("vasp std");
    write_program(&program, script).unwrap();
    let launch = workspace
        .launch
        .clone()
        .env("MATMCP_VASP_COMMAND", format!("{} -v", program.display()));
    let launch = launch.env("MATMCP_VASP_POTCAR_DIR", folder);
    launch
        .env("MATMCP_VASP_SCRATCH", folder.join("scratch"))
        .start()
        .unwrap()
}

#[test]
fn a_users_files_in_a_run_are_neither_evidence_nor_removed() {
    let workspace = Workspace::new();
    let mut client = workspace.client();
    let id = builtin(&mut client, "Si");
    let folder = workspace.run_folder(&id);
    let names = [
        "notes.txt",
        ".DS_Store",
        "provisional/mine.png",
        "calculations/notes.txt",
    ];
    fs::create_dir(folder.join("provisional")).unwrap();
    fs::write(folder.join("verify.json"), "mine").unwrap();
    for text in ["first", "second"] {
        for name in names {
            fs::write(folder.join(name), text).unwrap();
        }
        assert_eq!(workspace.launch.audit(&folder).unwrap()["intact"], true);
        client.call("verify_run", json!({ "run_id": id })).unwrap();
        for name in names {
            assert_eq!(fs::read_to_string(folder.join(name)).unwrap(), text);
        }
    }
    assert_eq!(
        fs::read_to_string(folder.join("kept-1-verify.json")).unwrap(),
        "mine"
    );
}

#[test]
fn a_damaged_run_is_listed_as_such() {
    let workspace = Workspace::new();
    let mut client = workspace.client();
    let [cut, gone] = ["Si", "GaAs"].map(|name| workspace.run_folder(&builtin(&mut client, name)));
    fs::write(cut.join("calculations/state.json"), "{").unwrap();
    fs::remove_dir_all(gone.join("calculations")).unwrap();
    fs::remove_file(gone.join("status.json")).unwrap();
    builtin(&mut client, "LiH");
    let listing = client.call("list_runs", json!({})).unwrap();
    let mut statuses = Vec::from_iter(
        listing["runs"]
            .as_array()
            .unwrap()
            .iter()
            .map(|run| run["status"].to_string()),
    );
    statuses.sort();
    assert_eq!(statuses.join(" "), r#""damaged" "damaged" "fetched""#);
    assert_contains(
        fs::read_to_string(workspace.runs_folder().join("index.html")).unwrap(),
        "damaged",
    );
}

#[test]
fn unfinished_rows_have_no_verdict_and_an_edited_table_is_kept() {
    let (workspace, vasp) = (Workspace::new(), tempfile::tempdir().unwrap());
    let mut client = with_vasp(&workspace, vasp.path(), "exec sleep 600");
    let request =
        json!({ "queries": ["Si"], "use_builtin": true, "engine": "vasp", "max_wait_s": 0 });
    let id = json!({ "batch_id": client.call("run_batch", request).unwrap()["batch_id"] });
    let mut running = json!(null);
    eventually(|| {
        running = client
            .call(
                "get_batch_status",
                json!({ "batch_id": id["batch_id"], "max_wait_s": 0 }),
            )
            .unwrap();
        running["rows"][0]["status"] == "running"
            && !running["message"].to_string().contains("fetching")
    });
    let table = workspace.path(&running["csv"]);
    fs::write(&table, "my column").unwrap();
    let cancelled = client.call("cancel_batch", id).unwrap();
    assert_eq!(cancelled["rows"][0]["status"], "cancelled");
    assert!(running["rows"][0]["verdict"].is_null() && cancelled["rows"][0]["verdict"].is_null());
    let kept = table.with_file_name(format!("kept-1-{}", table.file_name().unwrap().display()));
    assert_eq!(fs::read_to_string(kept).unwrap(), "my column");
}

#[test]
fn a_killed_vasp_job_leaves_no_potcar_and_no_engine() {
    for killed in [
        &[ProcessKind::Worker][..],
        &[ProcessKind::Supervisor],
        &[ProcessKind::Supervisor, ProcessKind::Worker],
    ] {
        let (workspace, vasp) = (Workspace::new(), tempfile::tempdir().unwrap());
        let mut client = with_vasp(&workspace, vasp.path(), "touch began; exec sleep 600");
        let request =
            json!({ "query": "Si", "use_builtin": true, "engine": "vasp", "max_wait_s": 0 });
        client.call("run_verified_workflow", request).unwrap();
        let scratch = || files_under(&vasp.path().join("scratch")).unwrap_or_default();
        eventually(|| scratch().iter().any(|file| file.ends_with("began")));
        drop(client);
        for kind in killed {
            kind.kill(workspace.folder.path());
        }
        eventually(|| scratch().is_empty() && job_processes(workspace.folder.path()).is_empty());
    }
}

#[test]
fn a_lanthanide_has_its_f_shell_in_the_core_unless_it_takes_a_hubbard_u() {
    let (workspace, vasp) = (Workspace::new(), tempfile::tempdir().unwrap());
    let mut client = with_vasp(&workspace, vasp.path(), "grep PAW_PBE POTCAR; exit 1");
    for (element, u_ev, symbol) in [("Nd", 0, "Nd_3;"), ("Nd", 6, "Nd;"), ("Yb", 0, "Yb_2;")] {
        workspace.write(
            "POSCAR",
            crate::support::fcc_poscar(5.0, &[(element, 0.0), ("O", 0.5)]),
        );
        let request =
            json!({ "query": "POSCAR", "engine": "vasp", "hubbard_u": { element: u_ev } });
        assert_contains(
            &finish(&mut client, "run_verified_workflow", request)["root_cause"],
            symbol,
        );
    }
}

#[test]
fn each_further_failure_of_vasp_gets_its_cure() {
    for (message, cure) in [
        ("internal error in subroutine PRICEL", "ISYM = 0"),
        (
            "rotation matrix was not found (increase SYMPREC)",
            "SYMPREC = 1E-8",
        ),
        ("group operation missing", "ISYM = 0"),
        ("Fatal error detecting k-mesh", "SYMPREC = 1E-4"),
        ("not all point group operations", "ISYM = 0"),
        (
            "ERROR EDDIAG: Call to routine ZHEEV failed!",
            "ALGO = Exact",
        ),
        (
            "ERROR in EDDIAG: call to ZHEEV/ZHEEVX/DSYEV/DSYEVX failed",
            "ALGO = Normal",
        ),
        ("ERROR in subspace rotation PDSYEVX", "ALGO = Normal"),
        (
            "EDWAV: internal error, the gradient is not orthogonal",
            "ALGO = Normal",
        ),
    ] {
        let (workspace, vasp) = (Workspace::new(), tempfile::tempdir().unwrap());
        let script = format!("grep -q '{cure}' INCAR && echo cured || echo '{message}'");
        let request = json!({ "query": "Si", "use_builtin": true, "engine": "vasp" });
        let reply = finish(
            &mut with_vasp(&workspace, vasp.path(), &script),
            "run_verified_workflow",
            request,
        );
        assert_contains(&reply["attempts"][0]["error"], "VASP failed");
        assert_contains(&reply["root_cause"], "cured");
    }
}

#[test]
fn the_python_of_a_loaded_module_is_found_with_its_path() {
    let (workspace, module) = (Workspace::new(), tempfile::tempdir().unwrap());
    fs::create_dir(module.path().join("gpaw")).unwrap();
    let script =
        r#"[ "$1" = -c ] && read -r _ && echo "matmcp-reply {\"value\": \"from $PYTHONPATH\"}""#;
    write_program(&module.path().join("python3"), script).unwrap();
    let launch = workspace
        .launch
        .clone()
        .without_env("MATMCP_PYTHON")
        .env("PATH", module.path());
    let report = launch
        .env("PYTHONPATH", module.path())
        .subcommand(&["doctor"])
        .unwrap();
    assert_contains(report, &format!("GPAW from {}", module.path().display()));
}
