//! Jobs as real processes: they outlive the server, queue, and leave nothing running.

use serde_json::{Value, json};
use simgate_testkit::{Client, eventually, is_running};

use crate::{Toy, assert_contains};

/// A child, an orphan in a session of its own, and a child with no environment.
pub(crate) const TREE: &str = "exec >/dev/null 2>&1; sleep 600 & echo $! > found; \
    (setsid sleep 600 & echo $! >> found); env -i sleep 600 & echo $! >> found; mv found pids; wait";
pub(crate) const UNTIL_RELEASED: &str = "until [ -e release ]; do sleep 0.05; done; echo released";

pub(crate) fn start(client: &mut Client, id: &str, script: &str) -> Value {
    client
        .call(
            "start",
            json!({ "id": id, "script": script, "max_wait_s": 0 }),
        )
        .unwrap()
}

pub(crate) fn status(client: &mut Client, id: &str) -> Value {
    client.call("status", json!({ "id": id })).unwrap()
}

pub(crate) fn tree_pids(toy: &Toy) -> Vec<u32> {
    let file = toy.folder().join("pids");
    eventually(|| file.exists());
    let pids: Vec<_> = std::fs::read_to_string(file)
        .unwrap()
        .lines()
        .map(|line| line.parse().unwrap())
        .collect();
    assert_eq!(pids.len(), 3);
    pids
}

pub(crate) fn kill(pids: &[u32]) {
    let pids: Vec<_> = pids.iter().map(u32::to_string).collect();
    std::process::Command::new("sh")
        .arg("-c")
        .arg(format!("kill -KILL {}", pids.join(" ")))
        .status()
        .unwrap();
}

pub(crate) fn parent_of(pid: u32) -> u32 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status
        .lines()
        .find_map(|line| line.strip_prefix("PPid:"))
        .unwrap()
        .trim()
        .parse()
        .unwrap()
}

#[test]
fn a_new_server_finds_the_job_of_a_killed_one() {
    let toy = Toy::new();
    let mut first = toy.launch.start().unwrap();
    start(&mut first, "a", UNTIL_RELEASED);
    first.kill().unwrap();

    let mut second = toy.launch.start().unwrap();
    eventually(|| status(&mut second, "a")["status"] == "running");
    assert_contains(
        second
            .refusal("start", json!({ "id": "a", "script": "true" }))
            .unwrap(),
        "still running",
    );
    std::fs::write(toy.folder().join("release"), "").unwrap();
    eventually(|| status(&mut second, "a")["status"] == "finished");
    assert_eq!(
        status(&mut toy.launch.start().unwrap(), "a")["output"],
        "released\n"
    );

    let again = second
        .call("start", json!({ "id": "a", "script": "exit 3" }))
        .unwrap();
    assert_eq!(again["status"], "failed");
    assert_contains(&again["error"], "exit status: 3");
}

#[test]
fn progress_rises_and_a_client_that_leaves_does_not_stop_the_job() {
    let toy = Toy::new();
    let mut client = toy.launch.start().unwrap();
    let call = json!({ "name": "start", "arguments": { "id": "a", "script": UNTIL_RELEASED, "max_wait_s": 1e300 } });
    client.send_request("tools/call", call).unwrap();
    let mut last = -1.0;
    while last != 50.0 {
        let progress = client.next_message().unwrap()["params"]["progress"]
            .as_f64()
            .unwrap();
        assert!(progress > last && progress <= 50.0);
        last = progress;
    }
    drop(client);
    assert_contains(&toy.log()[0]["result"], "running");
    std::fs::write(toy.folder().join("release"), "").unwrap();
    let mut client = toy.launch.start().unwrap();
    eventually(|| status(&mut client, "a")["status"] == "finished");
}

#[test]
fn cancelling_ends_the_whole_tree() {
    let toy = Toy::new();
    let mut client = toy.launch.start().unwrap();
    start(&mut client, "a", TREE);
    let pids = tree_pids(&toy);
    assert!(pids.iter().all(|&pid| is_running(pid)));
    assert_eq!(
        client.call("cancel", json!({ "id": "a" })).unwrap()["status"],
        "cancelled"
    );
    assert!(!pids.into_iter().any(is_running));
}

#[test]
fn the_time_limit_ends_the_whole_tree() {
    let toy = Toy::new();
    let report = toy
        .launch
        .start()
        .unwrap()
        .call(
            "start",
            json!({ "id": "a", "script": TREE, "time_limit_s": 3 }),
        )
        .unwrap();
    assert_contains(&report["error"], "time limit of 3 s");
    assert!(!tree_pids(&toy).into_iter().any(is_running));
}

#[test]
fn a_dead_worker_or_supervisor_reads_as_failed_and_leaves_nothing() {
    for victims in [&[0][..], &[1], &[0, 1]] {
        let toy = Toy::new();
        let mut client = toy.launch.start().unwrap();
        start(&mut client, "a", TREE);
        let pids = tree_pids(&toy);
        eventually(|| status(&mut client, "a")["pid"].is_u64());
        let worker = status(&mut client, "a")["pid"].as_u64().unwrap() as u32;
        let victims: Vec<_> = victims
            .iter()
            .map(|&index| [worker, parent_of(worker)][index])
            .collect();
        kill(&victims);
        if victims.len() == 1 {
            // The survivor cleans up with no server asking.
            eventually(|| !pids.iter().any(|&pid| is_running(pid)));
        }
        eventually(|| status(&mut client, "a")["status"] == "failed");
        eventually(|| !is_running(worker) && !pids.iter().any(|&pid| is_running(pid)));
    }
}

#[test]
fn jobs_wait_for_cores_in_order() {
    let toy = Toy::new();
    let mut client = toy
        .launch
        .clone()
        .env("SIMGATE_CORES", "1")
        .start()
        .unwrap();
    start(&mut client, "first", UNTIL_RELEASED);
    for id in ["z", "dropped", "a"] {
        assert_eq!(
            start(&mut client, id, &format!("echo {id} >> order"))["status"],
            "queued"
        );
    }
    assert_eq!(
        client.call("cancel", json!({ "id": "dropped" })).unwrap()["status"],
        "cancelled"
    );
    assert!(!toy.folder().join("order").exists());
    std::fs::write(toy.folder().join("release"), "").unwrap();
    eventually(|| status(&mut client, "a")["status"] == "finished");
    assert_eq!(
        std::fs::read_to_string(toy.folder().join("order")).unwrap(),
        "z\na\n"
    );
}

#[test]
fn children_get_no_secrets() {
    let toy = Toy::new();
    let launch = toy
        .launch
        .clone()
        .env("MP_API_KEY", "hidden-1")
        .env("ODDLY_NAMED", "hidden-2")
        .env("SLURM_TOKEN", "hidden-3");
    let launch = launch
        .env("LICENCE_FILE", "wanted")
        .env("SIMGATE_ENGINE_VARIABLES", "LICENCE_FILE");
    let script = "env > engine; cat /proc/$PPID/environ > worker";
    launch
        .start()
        .unwrap()
        .call("start", json!({ "id": "a", "script": script }))
        .unwrap();
    let [engine, worker] =
        ["engine", "worker"].map(|name| std::fs::read_to_string(toy.folder().join(name)).unwrap());
    assert_contains(&engine, "LICENCE_FILE=wanted");
    assert!(!engine.contains("hidden"), "{engine}");
    assert_contains(&worker, "TOY_WORKSPACE");
    assert!(
        !worker.contains("hidden-1") && !worker.contains("hidden-3"),
        "{worker}"
    );
}
