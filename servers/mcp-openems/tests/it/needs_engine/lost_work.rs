//! What users write is kept, and a result says when it is of an earlier model.

use std::fs;

use serde_json::{Value, json};
use simgate_testkit::{ProcessKind, assert_contains, eventually, files_under, job_processes};

use crate::replies::assert_finding;
use crate::workspace::Workspace;

/// Starts a run that takes a minute, and returns once the engine is at work.
fn start_long_run(workspace: &mut Workspace) {
    workspace.call(
        "oems_set_mesh",
        json!({ "method": "article", "divisor": 30 }),
    );
    workspace.call("oems_run_simulation", json!({ "wait": false }));
    eventually(|| {
        status(workspace)["message"]
            .as_str()
            .unwrap()
            .contains("ns simulated")
    });
}

fn status(workspace: &mut Workspace) -> Value {
    workspace.call("oems_simulation_status", json!({ "max_wait_s": 0 }))
}

fn holds_text(workspace: &Workspace, text: &str) -> bool {
    let files = files_under(&workspace.path("")).unwrap();
    files
        .iter()
        .any(|file| fs::read_to_string(file).is_ok_and(|it| it.contains(text)))
}

#[test]
fn a_users_report_and_files_outlive_the_next_run() {
    let (mut workspace, _) = Workspace::with_solved_rough_patch();
    let report = workspace.call("oems_generate_markdown_report", json!({}));
    let report = workspace
        .folder
        .path()
        .join(report["file"].as_str().unwrap());
    let written = fs::read_to_string(&report).unwrap() + "Mis conclusiones";
    fs::write(&report, &written).unwrap();
    fs::write(workspace.path("results/s11.s1p"), "! my measurement").unwrap();
    fs::write(workspace.path("results/notes.txt"), "my notes").unwrap();

    workspace.call("oems_set_farfield", json!({ "enabled": false }));
    assert!(workspace.run()["f_res_ghz"].is_number());
    let second = workspace.call("oems_generate_markdown_report", json!({}));
    assert_contains(&second["file"], "reporte.2.md");
    assert_eq!(fs::read_to_string(&report).unwrap(), written);
    assert!(holds_text(&workspace, "! my measurement"));
    assert_eq!(workspace.text("results/notes.txt"), "my notes");
}

#[test]
fn every_view_of_a_result_says_when_the_model_has_changed() {
    let (mut workspace, _) = Workspace::with_solved_rough_patch();
    workspace.finish(
        "oems_sweep_parameter",
        json!({ "name": "L", "values": [28], "wait": true }),
    );
    fs::copy(
        workspace.path("results/s11.s1p"),
        workspace.path("measured.s1p"),
    )
    .unwrap();
    let views = [
        ("oems_get_results", json!({})),
        (
            "oems_compare_measurement",
            json!({ "file_name": "measured.s1p" }),
        ),
        ("oems_sweep_results", json!({ "name": "L" })),
        ("oems_read_result_csv", json!({ "file_name": "s11.csv" })),
        (
            "oems_farfield_evaluate",
            json!({ "freqs_ghz": [2.45], "max_wait_s": 1500 }),
        ),
        ("oems_simulation_status", json!({})),
    ];
    for (tool, arguments) in &views {
        let reply = workspace.call(tool, arguments.clone());
        assert!(
            !reply.to_string().contains("earlier model"),
            "{tool}: {reply}"
        );
    }
    workspace.call("oems_set_parameter", json!({ "name": "W", "value": 30 }));
    for (tool, arguments) in views {
        assert_finding(
            &workspace.call(tool, arguments),
            "up_to_date",
            "warn",
            "earlier model",
        );
    }
}

#[test]
fn a_script_that_is_edited_while_it_runs_keeps_the_edit() {
    let mut workspace = Workspace::with_rough_patch_and_no_far_field();
    workspace.call("oems_generate_script", json!({}));
    let wait = "import os, time\nprint('waiting', flush=True)\nopen('began', 'w').close()\ntime.sleep(3)\n";
    let script = workspace.text("simulate.py") + wait;
    fs::write(workspace.path("simulate.py"), &script).unwrap();
    workspace.call(
        "oems_run_script",
        json!({ "file_name": "simulate.py", "wait": false }),
    );
    eventually(|| {
        files_under(workspace.folder.path())
            .is_ok_and(|all| all.iter().any(|it| it.ends_with("began")))
    });
    let edited = script + "# mine\n";
    fs::write(workspace.path("simulate.py"), &edited).unwrap();
    let reply = workspace.finish("oems_simulation_status", json!({}));
    assert_eq!(workspace.text("simulate.py"), edited);
    assert_finding(&reply, "up_to_date", "warn", "earlier script");
}

#[test]
fn a_script_in_another_encoding_is_named_as_such() {
    let mut workspace = Workspace::new();
    let utf_16 = Vec::from_iter(
        "\u{feff}print('a')\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes),
    );
    for (content, cause) in [(&utf_16[..], "UTF-16"), (b"print('se\xf1al')\n", "cp1252")] {
        fs::write(workspace.path("mine.py"), content).unwrap();
        let arguments = json!({ "file_name": "mine.py", "max_wait_s": 1500 });
        let outcome = workspace
            .client
            .try_call("oems_run_script", arguments)
            .unwrap();
        assert_contains(format!("{outcome:?}"), cause);
    }
}

#[test]
fn a_new_project_of_an_old_name_has_no_job_and_a_damaged_job_blocks_nothing() {
    let mut workspace = Workspace::with_rough_patch_and_no_far_field();
    workspace.run();
    let files = files_under(workspace.folder.path()).unwrap();
    fs::write(
        files
            .iter()
            .find(|file| file.ends_with("status.json"))
            .unwrap(),
        "{\"sta",
    )
    .unwrap();
    assert_contains(status(&mut workspace), "damaged");
    workspace.call("oems_status", json!({}));
    assert!(workspace.run()["f_res_ghz"].is_number());

    fs::remove_dir_all(workspace.path("")).unwrap();
    workspace.call("oems_new_project", json!({ "name": "p" }));
    assert_eq!(status(&mut workspace)["status"], "idle");
}

#[test]
fn a_job_whose_workspace_is_renamed_ends_and_makes_no_second_folder() {
    let mut workspace = Workspace::with_tuned_patch();
    start_long_run(&mut workspace);
    let elsewhere = tempfile::tempdir().unwrap();
    let (old, new) = (
        workspace.folder.path().to_owned(),
        elsewhere.path().join("renamed"),
    );
    fs::rename(&old, &new).unwrap();
    eventually(|| job_processes(&old).is_empty());
    assert!(!old.exists(), "{:?}", files_under(&old));

    workspace.launch = workspace.launch.env("OPENEMS_WORKSPACE", &new);
    workspace.restart_server();
    let ended = workspace.call("oems_simulation_status", json!({ "project": "p" }));
    assert_eq!(ended["status"], "failed");
    assert_contains(ended, "moved");
}

#[test]
fn a_killed_job_leaves_no_engine_and_is_listed_as_interrupted() {
    let mut workspace = Workspace::with_tuned_patch();
    start_long_run(&mut workspace);
    let folder = workspace.folder.path().to_owned();
    let own = job_processes(&folder)
        .into_iter()
        .filter(|(_, kind)| *kind != ProcessKind::Engine);
    let ids = Vec::from_iter(own.map(|(id, _)| id.to_string())).join(" ");
    let kill = format!("kill -STOP {ids}; kill -KILL {ids}");
    assert!(
        std::process::Command::new("sh")
            .args(["-c", &kill])
            .status()
            .unwrap()
            .success()
    );
    eventually(|| job_processes(&folder).is_empty());

    workspace.call(
        "oems_set_mesh",
        json!({ "method": "fast", "divisor": 8, "thin_layer_cells": 2 }),
    );
    workspace.run();
    assert_contains(workspace.text("runs/index.html"), "interrupted");
}

#[test]
fn clean_removes_the_dumps_and_leaves_the_evidence() {
    let (mut workspace, first) = Workspace::with_solved_rough_patch();
    let dumps = |workspace: &Workspace| {
        let files = files_under(&workspace.path("")).unwrap();
        files
            .iter()
            .filter(|file| file.extension().is_some_and(|it| it == "h5"))
            .count()
    };
    assert_contains(
        workspace.launch.subcommand(&["clean"]).unwrap(),
        "field dumps",
    );
    assert!(dumps(&workspace) > 0);
    workspace.launch.subcommand(&["clean", "--remove"]).unwrap();
    assert_eq!(dumps(&workspace), 0);
    assert_eq!(
        workspace.launch.audit_all(workspace.folder.path()).unwrap(),
        1
    );
    assert_eq!(
        workspace.call("oems_get_results", json!({}))["f_res_ghz"],
        first["f_res_ghz"]
    );
}

#[test]
fn without_landlock_a_script_runs_only_if_the_operator_allows_it() {
    let workspace = Workspace::new();
    fs::write(workspace.path("mine.py"), "open('ran.txt', 'w').close()").unwrap();
    for switch in ["", "1"] {
        let server = workspace
            .launch
            .clone()
            .env("OPENEMS_MCP_ALLOW_UNCONFINED", switch)
            .command();
        let output = std::process::Command::new("/usr/bin/python3")
            .args(["-c", include_str!("without_landlock.py")])
            .arg(server.get_program())
            .args([
                "call",
                "oems_run_script",
                r#"{"project": "p", "file_name": "mine.py"}"#,
            ])
            .envs(
                server
                    .get_envs()
                    .filter_map(|(name, value)| Some((name, value?))),
            )
            .output();
        let reply = String::from_utf8(output.unwrap().stdout).unwrap();
        assert_eq!(
            reply.contains("no script runs here"),
            switch.is_empty(),
            "{reply}"
        );
        assert_eq!(
            workspace.path("ran.txt").is_file(),
            !switch.is_empty(),
            "{reply}"
        );
    }
}
