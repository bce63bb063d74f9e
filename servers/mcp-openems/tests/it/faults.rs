//! Kills, a full or read-only disk, crowds and bad arguments lose nothing and leave no engine behind.

use std::fs;
use std::time::Instant;

use serde_json::{Value, json};
use simgate_testkit::{Disk, Victim, copy_folder, eventually, job_processes};

use crate::{Bench, PATIENCE_S};

const KILLS: usize = 36;

/// A run gives the very same digits, or no number and a cause.
#[track_caller]
fn assert_same_or_nothing(outcome: &Value, undisturbed: &Value) {
    if outcome["f_res_ghz"].is_null() {
        assert!(
            outcome["message"].is_string() || outcome["verdict"] == "fail",
            "{outcome:#}"
        );
    } else {
        assert_eq!(
            outcome["f_res_ghz"], undisturbed["f_res_ghz"],
            "{outcome:#}"
        );
        assert_eq!(outcome["farfield"], undisturbed["farfield"], "{outcome:#}");
    }
}

#[test]
fn a_kill_at_any_moment_gives_the_same_result_or_none() {
    let mut bench = Bench::with_rough_patch();
    let (model, began) = (bench.text("model.json"), Instant::now());
    let undisturbed = bench.run();
    let (duration, mut random) = (began.elapsed(), fastrand::Rng::with_seed(8));
    let (workspace, mut kills) = (bench.folder.path().to_owned(), 0);
    let mut attempts = 0..10 * KILLS;
    while kills < KILLS {
        attempts.next().expect("too few kills met a process");
        // Without its index, the project solves the same model again.
        let _ = fs::remove_dir_all(bench.path(".solved"));
        bench.call("oems_run_simulation", json!({ "wait": false }));
        std::thread::sleep(duration.mul_f64(random.f64()));
        let victim = Victim::ALL[kills % Victim::ALL.len()];
        if victim == Victim::Server {
            std::mem::replace(&mut bench.client, bench.launch.start().unwrap())
                .kill()
                .unwrap();
        }
        kills += usize::from(victim == Victim::Server || victim.kill(&workspace));
        eventually(|| job_processes(&workspace).is_empty());
        let outcome = bench.call("oems_simulation_status", json!({}));
        assert!(
            outcome["status"] == "finished" || victim != Victim::Server,
            "{outcome:#}"
        );
        assert_same_or_nothing(&outcome, &undisturbed);
        if let Ok(shown) = bench.client.attempt("oems_get_results", json!({})).unwrap() {
            assert_same_or_nothing(&shown, &undisturbed);
        }
    }
    assert_eq!(bench.run()["f_res_ghz"], undisturbed["f_res_ghz"]);
    assert_eq!(bench.text("model.json"), model);
    for run in fs::read_dir(bench.path("runs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        if run.join("record.json").is_file() {
            assert_eq!(bench.launch.audit(&run).unwrap()["intact"], true);
        }
    }
}

#[test]
fn a_full_or_read_only_disk_is_named_and_gives_no_wrong_number() {
    let (mut bench, mut disk) = (Bench::with_rough_patch(), Disk::new().unwrap());
    let model = bench.text("model.json");
    copy_folder(&bench.path(""), &disk.file("p")).unwrap();
    let launch = disk.attach(bench.launch.clone().env("OPENEMS_WORKSPACE", disk.path()));
    bench.client = launch.unwrap().start().unwrap();
    bench.call("oems_open_project", json!({ "name": "p" }));
    let (undisturbed, edit) = (bench.run(), json!({ "name": "L", "value": 20 }));

    for free_pages in [0, 4, 12, 40, 120, 400] {
        for folder in ["p/.solved", "p/sim"] {
            let _ = fs::remove_dir_all(disk.file(folder));
        }
        disk.fill(free_pages).unwrap();
        if free_pages == 0 {
            bench.assert_refused("oems_set_parameter", edit.clone(), "disk space");
        }
        match bench
            .client
            .attempt("oems_run_simulation", json!({ "max_wait_s": PATIENCE_S }))
            .unwrap()
        {
            Ok(outcome) => assert_same_or_nothing(&outcome, &undisturbed),
            Err(message) => assert!(message.contains("space"), "{free_pages}: {message}"),
        }
        eventually(|| job_processes(&disk.path()).is_empty());
        disk.empty().unwrap();
    }
    assert_eq!(bench.run()["f_res_ghz"], undisturbed["f_res_ghz"]);

    eventually(|| job_processes(&disk.path()).is_empty());
    disk.make_read_only().unwrap();
    bench.assert_refused("oems_set_parameter", edit, "permissions");
    bench.assert_refused("oems_run_simulation", json!({}), "permissions");
    assert_eq!(
        bench.call("oems_get_results", json!({}))["f_res_ghz"],
        undisturbed["f_res_ghz"]
    );
    assert_eq!(
        fs::read_to_string(disk.file("p/model.json")).unwrap(),
        model
    );
}

#[test]
fn two_servers_take_a_hundred_edits_at_once_and_lose_none() {
    let bench = Bench::new();
    let mut clients = [(); 2].map(|()| bench.launch.start().unwrap());
    for index in 0..100 {
        let edit = json!({ "project": "p", "name": format!("x{index}"), "value": index });
        clients[index % 2]
            .send_call("oems_set_parameter", edit)
            .unwrap();
    }
    for mut client in clients {
        client.collect(50).unwrap();
    }
    let parameters = bench.json("model.json")["parameters"].take();
    assert!((0..100).all(|index| parameters[format!("x{index}")] == f64::from(index)));
    let logs = fs::read_dir(bench.path("../_logs")).unwrap();
    let log: String = logs
        .map(|file| fs::read_to_string(file.unwrap().path()).unwrap())
        .collect();
    let records = log
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(
        records
            .filter(|it| it["tool"] == "oems_set_parameter")
            .count(),
        100
    );
}

#[test]
fn a_run_goes_on_when_its_client_vanishes() {
    let mut bench = Bench::with_rough_patch();
    let mut client = bench.launch.start().unwrap();
    client
        .send_call(
            "oems_run_simulation",
            json!({ "project": "p", "max_wait_s": PATIENCE_S }),
        )
        .unwrap();
    assert_eq!(
        client.next_message().unwrap()["method"],
        "notifications/progress"
    );
    client.vanish();
    assert!(bench.finish("oems_simulation_status", json!({}))["f_res_ghz"].is_number());
    eventually(|| job_processes(bench.folder.path()).is_empty());
}

#[test]
fn no_argument_of_any_tool_finds_a_bug() {
    let mut bench = Bench::with_rough_patch();
    bench.run();
    // With no engine, a request that passes every check is refused at the last moment.
    let bare = bench
        .launch
        .clone()
        .env("PATH", "")
        .env("OPENEMS_MCP_PYTHON", "missing");
    let mut client = bare.without_env("CSXCAD_INSTALL_PATH").start().unwrap();
    let plausible = json!({
        "project": "p", "material": "pec", "start": [0, 0, 0], "stop": [1, 1, 1], "max_wait_s": PATIENCE_S,
        "fmin_ghz": 2, "fmax_ghz": 3, "file_name": "s11.csv", "freqs_ghz": [2.4], "target_ghz": 2.4,
    });
    // Each call starts from the sound model, whatever the last one was allowed to do to it.
    let (file, model) = (bench.path("model.json"), bench.text("model.json"));
    let restore = || {
        let found = fs::read_to_string(&file).unwrap();
        fs::write(&file, &model).unwrap();
        found == model
    };
    client.try_bad_arguments(&plausible, restore).unwrap();
}
