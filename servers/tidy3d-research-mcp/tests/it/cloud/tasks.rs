//! A task from upload to artifact, and what the server reports on the way.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value, json};
use simgate_testkit::Response;

use super::fake::{ESTIMATE, PACKED_RESULT, gzip};
use super::{
    Account, DOWNLOAD, START, STATUS, confirmed, draft, id, list, order, result_file, simulation,
    upload, with,
};
use crate::{ERAS, assert_contains};

#[test]
fn a_task_goes_from_upload_to_a_judged_artifact() {
    let account = Account::with_budget("1");
    let mut server = account.server();
    let workspace = account.sandbox.workspace();
    std::fs::write(workspace.join("dipole.json"), simulation()).unwrap();
    std::fs::write(workspace.join("result.hdf5"), result_file()).unwrap();
    let file = json!({ "relative_path": "dipole.json" });
    let validation = server.call("validate_simulation", file.clone()).unwrap();

    let name = "guía \"1\" & <b>";
    let arguments = with(with(file, "task_name", name), "confirm", true);
    let uploaded = server.call("upload_simulation", arguments).unwrap();
    assert_eq!(uploaded["digest"], validation["digest"]);
    assert_eq!(uploaded["review_flags"], validation["review_flags"]);
    let task = uploaded["task_id"].as_str().unwrap();

    // The service needs two more looks before it has a price.
    let pricing = json!({ "data": { "status": "validating", "metadataStatus": "validating" } });
    account
        .fake
        .fail("/detail", 3, Response::json(200, &pricing));
    let estimate = server.call("estimate_task_cost", id(task)).unwrap();
    assert_eq!(estimate["estimated_flexcredits"], ESTIMATE);
    assert_contains(
        server.refusal(DOWNLOAD, confirmed(task)).unwrap(),
        "no result",
    );
    assert_eq!(account.fake.count("/submit"), 0);

    let started = server.call(START, order(task)).unwrap();
    assert_eq!(started["digest"], validation["digest"]);
    let private = json!({ "status": "running", "callbackUrl": "private", "userEmail": "private" });
    account.fake.set(task, private);
    let status = server.call(STATUS, id(task)).unwrap();
    assert_eq!(status["task_name"], name);
    assert_eq!(status["progress_percent"], 40.0);
    assert_eq!(status["field_decay"], 0.01);
    assert!(!status.to_string().contains("private"), "{status}");

    account.finish(task);
    let download = server.call(DOWNLOAD, confirmed(task)).unwrap();
    let local = json!({ "relative_path": "result.hdf5" });
    let local = server.call("normalize_local_result", local).unwrap();
    assert_eq!(download["verdict"], local["verdict"]);
    assert_eq!(download["checks"], local["checks"]);
    let artifact = json!({ "artifact_id": download["artifact_id"] });
    assert_contains(
        server.call("read_normalized_artifact", artifact).unwrap(),
        task,
    );

    let listed = list(&mut server);
    assert_eq!(listed["tasks"][0]["billed_flexcredits"], 0.1);
    assert_eq!(listed["remaining_budget_flexcredits"], 0.9);
    let aborted = server.call("abort_simulation", id(task)).unwrap();
    assert_eq!(aborted["stage"], "succeeded");
    assert_eq!(account.fake.count("/abort"), 0);
}

#[test]
fn every_result_fits_its_schema_in_the_official_mcp_client() {
    for era in ERAS {
        let account = Account::new();
        account.finish("done");
        let calls = [
            ("upload_simulation", draft()),
            ("estimate_task_cost", id("fdve-2")),
            (START, order("fdve-2")),
            (STATUS, id("fdve-2")),
            ("abort_simulation", id("fdve-2")),
            (DOWNLOAD, with(confirmed("done"), "max_wait_s", 0)),
            (DOWNLOAD, confirmed("done")),
            ("list_tasks", json!({})),
        ];
        let launch = account.launch.clone().era(era);
        let results = launch.call_with_official_client(&calls).unwrap();
        for result in &results {
            assert_eq!(result["error"], Value::Null);
        }
        assert_eq!(results[4]["stage"], "aborted");
        assert_eq!(results[6]["status"], "done");
    }
}

#[test]
fn a_failed_or_diverged_run_is_never_a_result() {
    let account = Account::new();
    let mut server = account.server();
    account.fake.set("failed", json!({ "status": "run_error" }));
    let report = json!({ "msg": "out of memory" }).to_string();
    account
        .fake
        .store("failed", "output/tidy3d_error.json", report);
    let status = server.call(STATUS, id("failed")).unwrap();
    assert_eq!(status["failure"], "out of memory");
    assert_eq!(status["ended"], true);
    assert_contains(
        server.refusal(DOWNLOAD, confirmed("failed")).unwrap(),
        "no result",
    );

    // The file itself looks sound, and is stored only uncompressed.
    account
        .fake
        .set("diverged", json!({ "status": "diverged" }));
    let name = PACKED_RESULT.trim_end_matches(".gz");
    account.fake.store("diverged", name, result_file());
    let download = server.call(DOWNLOAD, confirmed("diverged")).unwrap();
    assert_eq!(download["verdict"], "fail");

    for (kind, cause) in [("FDTD", "has no result for"), ("HEAT", "only FDTD")] {
        let members = json!({ "status": "success", "taskType": kind });
        account.fake.set("empty", members);
        assert_contains(server.refusal(DOWNLOAD, confirmed("empty")).unwrap(), cause);
    }
}

#[test]
fn a_slow_download_goes_on_between_calls() {
    let account = Account::new();
    account.finish("done");
    // A storage that takes one request and sends the rest of the file when the test says so.
    let storage = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", storage.local_addr().unwrap());
    let packed = gzip(&result_file());
    let head = format!(
        "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n",
        packed.len()
    );
    let opened = std::thread::spawn(move || {
        let (mut stream, _) = storage.accept().unwrap();
        BufReader::new(&stream)
            .lines()
            .find(|line| line.as_ref().unwrap().is_empty());
        stream.write_all(head.as_bytes()).unwrap();
        stream
    });
    let launch = account.launch.clone().env("AWS_ENDPOINT_URL_S3", endpoint);
    let mut server = launch.start().unwrap();

    let hasty = with(confirmed("done"), "max_wait_s", 0);
    let running = server.call(DOWNLOAD, hasty).unwrap();
    assert_eq!(running["status"], "running");
    assert_eq!(running["total_bytes"], packed.len());
    assert_eq!(running["artifact_id"], Value::Null);
    opened.join().unwrap().write_all(&packed).unwrap();
    let done = server.call(DOWNLOAD, confirmed("done")).unwrap();
    assert!(done["artifact_id"].is_string(), "{done}");
    assert_eq!(account.fake.count("/file"), 1);
}

#[test]
fn tasks_are_listed_in_pages_without_key_or_network() {
    let account = Account::new();
    let mut server = account.server();
    let tasks: Vec<_> = (0..21).map(|_| upload(&mut server)).collect();
    let before = account.fake.count("");
    let mut server = account.sandbox.launch.start().unwrap();
    let first = list(&mut server);
    assert_eq!(first["tasks"][0]["task_id"], tasks[20]);
    assert_eq!(first["total_tasks"], 21);
    assert!(first.to_string().len() < 8000);
    let last = server.call("list_tasks", json!({ "offset": first["next_offset"] }));
    let last = last.unwrap();
    assert_eq!(last["tasks"][0]["task_id"], tasks[0]);
    assert_eq!(last["next_offset"], Value::Null);
    assert_eq!(account.fake.count(""), before);
}

#[test]
fn the_skills_examples_go_from_a_file_to_an_artifact() {
    let account = Account::new();
    std::fs::write(
        account.sandbox.workspace().join("device.json"),
        simulation(),
    )
    .unwrap();
    let let_it_finish = |tool: &str, result: &Value| {
        if tool == START {
            account.finish(result["task_id"].as_str().unwrap());
        }
    };
    let results = account
        .server()
        .run_examples("skills/tidy3d-research/SKILL.md", let_it_finish);
    assert_contains(
        &results.unwrap().last().unwrap()["observables_csv"],
        "transmission",
    );
}
