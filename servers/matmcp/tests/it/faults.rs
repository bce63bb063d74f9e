//! Kills, a full or read-only disk, crowds and bad arguments lose nothing and leave no engine behind.

use std::time::Instant;

use serde_json::{Value, json};
use simgate_testkit::{Disk, Victim, eventually, job_processes};

use crate::{Workspace, assert_contains, assert_near, builtin, finish};

const KILLS: usize = 8;

/// One ground state of a few seconds.
fn relaxation(run_id: &Value, ecut: f64) -> Value {
    json!({ "run_id": run_id, "ecut": ecut, "kpts_density": 1, "max_wait_s": 0 })
}

#[test]
fn a_run_carries_on_after_any_of_its_processes_is_killed() {
    let workspace = Workspace::new();
    let (mut client, folder) = (workspace.client(), workspace.folder.path());
    let (id, began) = (builtin(&mut client, "LiH"), Instant::now());
    let undisturbed = finish(&mut client, "relax_structure", relaxation(&id, 150.0));
    let (duration, mut random) = (began.elapsed(), fastrand::Rng::with_seed(8));
    let mut kills = 0;
    // A slightly other cutoff is a new calculation with the same plane waves.
    for ecut in (1..60).map(|attempt| 150.0 + 1e-3 * f64::from(attempt)) {
        client
            .call("relax_structure", relaxation(&id, ecut))
            .unwrap();
        std::thread::sleep(duration.mul_f64(0.9 * random.f64()));
        let victim = Victim::ALL[kills % Victim::ALL.len()];
        if victim == Victim::Server {
            std::mem::replace(&mut client, workspace.client())
                .kill()
                .unwrap();
        }
        kills += usize::from(victim == Victim::Server || victim.kill(folder));
        eventually(|| job_processes(folder).is_empty());
        let status = finish(&mut client, "get_run_status", json!({ "run_id": id }));
        assert!(
            status["status"] == "done" || status["root_cause"].is_string(),
            "{status}"
        );
        assert_eq!(
            workspace.launch.audit(&workspace.run_folder(&id)).unwrap()["intact"],
            true
        );
        if kills == KILLS {
            let resumed = finish(&mut client, "relax_structure", relaxation(&id, ecut));
            return assert_near(
                &resumed["total_energy_ev"],
                undisturbed["total_energy_ev"].as_f64().unwrap(),
                1e-3,
            );
        }
    }
    panic!("only {kills} kills met a process");
}

#[test]
fn a_full_or_read_only_disk_is_named_and_spoils_no_run() {
    let (workspace, mut disk) = (Workspace::new(), Disk::new().unwrap());
    let launch = disk
        .attach(workspace.launch.clone().env("MATMCP_REPO", disk.path()))
        .unwrap();
    let mut client = launch.start().unwrap();
    let id = builtin(&mut client, "LiH");
    let (run, silicon) = (
        json!({ "run_id": id }),
        json!({ "query": "Si", "use_builtin": true }),
    );
    for free_pages in [0, 3, 16] {
        disk.fill(free_pages).unwrap();
        let mut request = relaxation(&id, 150.0);
        request["max_wait_s"] = json!(3600);
        assert_contains(client.refusal("relax_structure", request).unwrap(), "space");
        eventually(|| job_processes(&disk.path()).is_empty());
        disk.empty().unwrap();
    }
    let relaxed = finish(&mut client, "relax_structure", relaxation(&id, 150.0));
    assert_eq!(relaxed["converged"], true);

    eventually(|| job_processes(&disk.path()).is_empty());
    disk.make_read_only().unwrap();
    assert_contains(
        client.refusal("fetch_structure", silicon).unwrap(),
        "permissions",
    );
    assert_eq!(client.call("get_run_status", run).unwrap(), relaxed);
    assert_eq!(client.call("list_runs", json!({})).unwrap()["total"], 1);
}

#[test]
fn two_servers_take_a_hundred_calls_at_once() {
    let workspace = Workspace::new();
    let mut clients = [workspace.client(), workspace.client()];
    for index in 0..100 {
        let silicon = json!({ "query": "Si", "use_builtin": true });
        clients[index % 2]
            .send_call("fetch_structure", silicon)
            .unwrap();
    }
    let fetched = clients
        .map(|mut client| client.collect(50).unwrap())
        .concat();
    let list = std::fs::read_to_string(workspace.folder.path().join("runs/index.html")).unwrap();
    assert_contains(&list, "100 in all");
    for run in &fetched {
        assert_contains(&list, run["run_id"].as_str().unwrap());
    }
}

#[test]
fn a_job_goes_on_when_its_client_vanishes() {
    let workspace = Workspace::new();
    let mut client = workspace.client();
    let id = builtin(&mut client, "LiH");
    let mut request = relaxation(&id, 150.0);
    request["max_wait_s"] = json!(3600);
    client.send_call("relax_structure", request).unwrap();
    assert_eq!(
        client.next_message().unwrap()["method"],
        "notifications/progress"
    );
    client.vanish();
    let status = finish(
        &mut workspace.client(),
        "get_run_status",
        json!({ "run_id": id }),
    );
    assert_eq!(status["converged"], true);
    eventually(|| job_processes(workspace.folder.path()).is_empty());
}

#[test]
fn no_argument_of_any_tool_finds_a_bug() {
    let workspace = Workspace::new();
    // With no engine, a request that passes every check is refused at the last moment.
    let mut client = workspace
        .launch
        .clone()
        .env("MATMCP_PYTHON", "missing")
        .start()
        .unwrap();
    let id = builtin(&mut client, "Si");
    let state = workspace.run_folder(&id).join("calculations/state.json");
    let before = std::cell::Cell::new(std::fs::read(&state).unwrap());
    let is_unchanged = || {
        let now = std::fs::read(&state).unwrap();
        before.replace(now.clone()) == now
    };
    let plausible = json!({ "run_id": id, "query": "Si", "queries": ["Si"], "use_builtin": true });
    client.try_bad_arguments(&plausible, is_unchanged).unwrap();
}
