//! What the official client does with the service's replies and its own settings, we do too.

use serde_json::json;
use simgate_testkit::{Response, assert_contains};

use crate::account::{
    Account, BUDGET, START, STATUS, committed, list_tasks, start_arguments, task_argument, upload,
    upload_arguments, with,
};
use crate::fake_service::KEY;

#[test]
fn every_client_gets_the_endpoint_of_the_shell_and_no_key() {
    let account = Account::with_budget("3.5");
    let task = upload(&mut account.server());
    for listing in account
        .launch
        .replay_clients("list_tasks", &json!({}))
        .unwrap()
    {
        assert_contains(&listing, &task);
        assert_contains(&listing, "3.5");
    }
    let launch = account
        .launch
        .clone()
        .env("TIDY3D_PROFILE", "nexus")
        .env("TIDY3D_RUN__PAY_TYPE", "vgpu");
    for client in ["codex", "gemini", "vscode"] {
        let entry = launch.subcommand(&["config", "--client", client]).unwrap();
        for part in [
            &account.fake.api.url(),
            &account.fake.storage.url(),
            "nexus",
            "vgpu",
            "SIMCLOUD_APIKEY",
        ] {
            assert_contains(&entry, part);
        }
        assert!(!entry.contains(KEY), "{entry}");
    }
}

#[test]
fn a_client_that_cannot_ask_has_a_default_budget() {
    let account = Account::new();
    account
        .fake
        .when_priced(json!({ "metadataStatus": "processed", "estFlexUnit": 6 }));
    let mut server = account.server();
    let [first, second, third] = [(); 3].map(|()| {
        with(
            start_arguments(&upload(&mut server)),
            "max_flexcredits",
            1000,
        )
    });
    assert_eq!(
        server.call(START, first).unwrap()["remaining_budget_flexcredits"],
        4.0
    );
    let refusal = server.refusal(START, second.clone()).unwrap();
    assert_contains(&refusal, "budget of 10");
    assert_contains(&refusal, BUDGET);

    let mut asking = account.launch.clone().with_human(true).start().unwrap();
    assert!(asking.call(START, second).unwrap()["remaining_budget_flexcredits"].is_null());
    let mut raised = account.launch.clone().env(BUDGET, "20").start().unwrap();
    assert_eq!(
        raised.call(START, third).unwrap()["remaining_budget_flexcredits"],
        2.0
    );
}

#[test]
fn the_configured_way_of_paying_is_sent() {
    let account = Account::new();
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("config")).unwrap();
    let mut server = account
        .launch
        .clone()
        .env("TIDY3D_BASE_DIR", folder.path())
        .start()
        .unwrap();
    let configure =
        |text: &str| std::fs::write(folder.path().join("config/config.toml"), text).unwrap();
    for (text, pay_type, priority) in [
        ("", "AUTO", json!(null)),
        (
            "[run]\npay_type = 'vgpu'\n[vgpu]\npriority = 7",
            "GPU_RESERVED",
            json!(7),
        ),
        (
            "[vgpu]\npay_type = 'FLEX_CREDIT'",
            "FLEX_CREDIT",
            json!(null),
        ),
    ] {
        configure(text);
        let task = upload(&mut server);
        server.call(START, start_arguments(&task)).unwrap();
        let requests = account.fake.api.requests();
        let body = requests
            .iter()
            .rfind(|it| it.path().ends_with("/submit"))
            .unwrap()
            .json();
        assert_eq!(
            [&body["payType"], &body["priority"]],
            [&json!(pay_type), &priority]
        );
    }
    configure("[run]\npay_type = 'cash'");
    assert_contains(
        server
            .refusal("upload_simulation", upload_arguments())
            .unwrap(),
        "`pay_type`",
    );
}

#[test]
fn a_warning_is_shown_a_free_run_costs_nothing_and_a_blocked_task_is_aborted() {
    let account = Account::new();
    let mut server = account.server();
    let (free, blocked) = (upload(&mut server), upload(&mut server));
    account.fake.intercept("/submit", 1, |_, usual| {
        usual();
        Response::json(
            200,
            &json!({ "data": {}, "warning": "your plan ends soon" }),
        )
    });
    assert_contains(
        &server.call(START, start_arguments(&free)).unwrap()["warnings"],
        "your plan ends soon",
    );
    account.fake.set(
        &free,
        json!({ "status": "success", "taskBlockInfo": { "chargeType": "free" } }),
    );
    assert_eq!(
        server.call(STATUS, task_argument(&free)).unwrap()["billed_flexcredits"],
        0.0
    );
    assert_eq!(committed(&mut server), 0.0);

    account.fake.set(&blocked, json!({ "status": "blocked" }));
    assert_eq!(
        server
            .call("abort_simulation", task_argument(&blocked))
            .unwrap()["status"],
        "aborted"
    );
}

#[test]
fn a_price_is_asked_for_once() {
    let account = Account::new();
    account
        .fake
        .when_priced(json!({ "metadataStatus": "processing" }));
    let mut server = account.server();
    let task = upload(&mut server);
    let mut estimate = || {
        server
            .call(
                "estimate_task_cost",
                with(task_argument(&task), "max_wait_s", 0),
            )
            .unwrap()
    };
    assert_eq!(
        [estimate()["status"].take(), estimate()["status"].take()],
        ["running"; 2]
    );
    account.fake.set(
        &task,
        json!({ "metadataStatus": "processed", "estFlexUnit": 0.5 }),
    );
    assert_eq!(
        [estimate()["status"].take(), estimate()["status"].take()],
        ["ready"; 2]
    );
    assert_eq!(account.fake.count("/metadata"), 1);
}

#[test]
fn a_slow_upload_answers_and_its_repeat_makes_no_second_draft() {
    let account = Account::new();
    let mut server = account.server();
    let slow = account.fake.hold("simulation.hdf5.gz");
    for _ in 0..2 {
        let reply = server.call(
            "upload_simulation",
            with(upload_arguments(), "max_wait_s", 0),
        );
        assert_eq!(reply.unwrap()["status"], "running");
    }
    drop(slow);
    assert_eq!(upload(&mut server), "fdve-1");
    assert_eq!(list_tasks(&mut server)["total_tasks"], 1);
    assert_eq!(account.fake.count("/tasks"), 1);
}

#[test]
fn clean_removes_pictures_and_leaves_the_artifacts_intact() {
    let account = Account::new();
    let demo: serde_json::Value =
        serde_json::from_str(&account.launch.subcommand(&["demo"]).unwrap()).unwrap();
    let [picture, artifact] = [&demo["picture"], &demo["result"]["folder"]]
        .map(|it| std::path::Path::new(it.as_str().unwrap()));
    account.launch.subcommand(&["clean"]).unwrap();
    assert!(picture.is_file());
    account.launch.subcommand(&["clean", "--remove"]).unwrap();
    assert!(!picture.exists());
    assert_eq!(account.launch.audit(artifact).unwrap()["intact"], true);
    let page = std::fs::read_to_string(demo["result"]["record_html"].as_str().unwrap()).unwrap();
    for raw in ["MODE_SOLVER", "unknown", "`"] {
        assert!(!page.contains(raw), "{raw}");
    }
}
