//! Jobs as real processes: they outlive the server, wait for cores, and leave nothing running.

use serde_json::{Value, json};
use simgate_testkit::{Client, assert_contains, eventually, is_running};

use crate::Toy;

/// A script that starts a child, an orphan in a session of its own, and a child with no
/// environment. It writes their ids, in that order, to the file `pids`.
pub(crate) const START_PROCESS_TREE: &str = "exec >/dev/null 2>&1; sleep 600 & echo $! > found; \
    (setsid sleep 600 & echo $! >> found); env -i sleep 600 & echo $! >> found; mv found pids; wait";
/// A script that runs until [`release`] is called.
pub(crate) const WAIT_FOR_RELEASE: &str =
    "until [ -e release ]; do sleep 0.05; done; echo released";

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

pub(crate) fn release(toy: &Toy) {
    std::fs::write(toy.folder().join("release"), "").unwrap();
}

/// Waits for [`START_PROCESS_TREE`] to have started its processes, and returns their ids.
pub(crate) fn tree_pids(toy: &Toy) -> [u32; 3] {
    let file = toy.folder().join("pids");
    eventually(|| file.exists());
    let pids: Vec<u32> = std::fs::read_to_string(file)
        .unwrap()
        .lines()
        .map(|line| line.parse().unwrap())
        .collect();
    pids.try_into().unwrap()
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
    start(&mut first, "a", WAIT_FOR_RELEASE);
    first.kill().unwrap();

    let mut second = toy.launch.start().unwrap();
    eventually(|| status(&mut second, "a")["status"] == "running");
    assert_contains(
        second
            .refusal("start", json!({ "id": "a", "script": "true" }))
            .unwrap(),
        "still running",
    );
    release(&toy);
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
    let call = json!({ "name": "start", "arguments": { "id": "a", "script": WAIT_FOR_RELEASE, "max_wait_s": 1e300 } });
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
    release(&toy);
    let mut client = toy.launch.start().unwrap();
    eventually(|| status(&mut client, "a")["status"] == "finished");
}

#[test]
fn cancelling_kills_every_process_of_the_job() {
    let toy = Toy::new();
    let mut client = toy.launch.start().unwrap();
    start(&mut client, "a", START_PROCESS_TREE);
    let pids = tree_pids(&toy);
    assert!(pids.iter().all(|&pid| is_running(pid)));
    assert_eq!(
        client.call("cancel", json!({ "id": "a" })).unwrap()["status"],
        "cancelled"
    );
    assert!(!pids.into_iter().any(is_running));
}

#[test]
fn the_time_limit_kills_every_process_of_the_job() {
    let toy = Toy::new();
    let report = toy
        .launch
        .start()
        .unwrap()
        .call(
            "start",
            json!({ "id": "a", "script": START_PROCESS_TREE, "time_limit_s": 3 }),
        )
        .unwrap();
    assert_contains(&report["error"], "time limit of 3 s");
    assert!(!tree_pids(&toy).into_iter().any(is_running));
}

#[test]
fn a_job_whose_worker_or_supervisor_dies_fails_and_leaves_no_process() {
    for (kills_worker, kills_supervisor) in [(true, false), (false, true), (true, true)] {
        let toy = Toy::new();
        let mut client = toy.launch.start().unwrap();
        start(&mut client, "a", START_PROCESS_TREE);
        let pids = tree_pids(&toy);
        eventually(|| status(&mut client, "a")["pid"].is_u64());
        let worker = status(&mut client, "a")["pid"].as_u64().unwrap() as u32;
        let mut killed = Vec::new();
        if kills_worker {
            killed.push(worker);
        }
        if kills_supervisor {
            killed.push(parent_of(worker));
        }
        kill(&killed);
        if killed.len() == 1 {
            // The surviving process cleans up before any server asks for the status.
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
    start(&mut client, "first", WAIT_FOR_RELEASE);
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
    release(&toy);
    eventually(|| status(&mut client, "a")["status"] == "finished");
    assert_eq!(
        std::fs::read_to_string(toy.folder().join("order")).unwrap(),
        "z\na\n"
    );
}

#[test]
fn a_job_in_parts_runs_its_last_step_after_every_part_has_ended() {
    let toy = Toy::new();
    let launch = toy.launch.clone().env("SIMGATE_CORES", "2");
    let mut client = launch.start().unwrap();
    let parts = [format!("{WAIT_FOR_RELEASE} > slow"), "exit 1".to_owned()];
    let request = json!({ "id": "a", "parts": parts, "script": "cat slow", "max_wait_s": 0 });
    client.call("start", request).unwrap();
    eventually(|| status(&mut client, "a")["message"] == "jobs: 1 failed, 1 running");
    release(&toy);
    eventually(|| status(&mut client, "a")["status"] == "finished");
    assert_eq!(status(&mut client, "a")["output"], "released\n");
}

#[test]
fn child_processes_inherit_no_secrets() {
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

/// This is what a client on Windows does when it quits, and there resuming is the default.
#[test]
fn a_job_that_dies_with_its_client_is_resumed_by_the_next_server() {
    let toy = Toy::new();
    let launch = toy.launch.clone().env("SIMGATE_RESUME_JOBS", "1");
    let mut first = launch.start().unwrap();
    let script = format!("echo $$ > shell; mv shell began; {WAIT_FOR_RELEASE}");
    start(&mut first, "a", &script);
    let began = toy.folder().join("began");
    eventually(|| began.exists());
    let shell = std::fs::read_to_string(&began)
        .unwrap()
        .trim()
        .parse()
        .unwrap();
    let worker = parent_of(shell);
    first.kill().unwrap();
    let family = [parent_of(worker), worker, shell]
        .map(|pid| pid.to_string())
        .join(" ");
    let kill_all = format!("kill -STOP {family}; kill -KILL {family}");
    std::process::Command::new("sh")
        .args(["-c", &kill_all])
        .status()
        .unwrap();
    eventually(|| !is_running(worker));

    let mut second = launch.start().unwrap();
    eventually(|| status(&mut second, "a").to_string().contains("resumed"));
    release(&toy);
    eventually(|| status(&mut second, "a")["output"] == "released\n");
}
