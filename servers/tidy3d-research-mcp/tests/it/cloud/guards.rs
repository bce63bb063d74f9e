//! Each guard before spending refuses alone, and the service sees no submission.

use serde_json::{Value, json};
use simgate_testkit::{Response, assert_contains, eventually};

use crate::account::{
    Account, DOWNLOAD, START, STATUS, SUBMISSION_SWITCH, all_text, committed, download_arguments,
    list_tasks, start_arguments, task_argument, upload, upload_arguments, with,
};
use crate::fake_service::{ESTIMATE, FakeService};
use crate::sandbox::PROTOCOLS;

#[test]
fn without_switch_and_confirmation_no_request_leaves() {
    let account = Account::new();
    let mut allowed = account.server();
    let task = upload(&mut allowed);
    let before = account.fake.count("");

    let mut switched_off = account
        .launch
        .clone()
        .without_env(SUBMISSION_SWITCH)
        .start()
        .unwrap();
    let guarded = [
        ("upload_simulation", upload_arguments()),
        (START, start_arguments(&task)),
    ];
    for (tool, arguments) in guarded
        .iter()
        .chain(&[("abort_simulation", task_argument(&task))])
    {
        assert_contains(
            switched_off.refusal(tool, arguments.clone()).unwrap(),
            SUBMISSION_SWITCH,
        );
    }
    for (tool, arguments) in guarded
        .iter()
        .chain(&[(DOWNLOAD, download_arguments(&task))])
    {
        for confirm in [json!(false), Value::Null, json!("yes"), json!(1)] {
            let refusal = allowed.refusal(tool, with(arguments.clone(), "confirm", confirm));
            assert_contains(refusal.unwrap(), "`confirm: true`");
        }
    }
    for cap in [
        json!(0),
        json!(-1),
        json!("Infinity"),
        json!("1e999"),
        Value::Null,
    ] {
        let refusal = allowed.refusal(START, with(start_arguments(&task), "max_flexcredits", cap));
        assert_contains(refusal.unwrap(), "positive, finite");
    }
    assert_eq!(account.fake.count(""), before);
}

#[test]
fn with_the_switch_off_the_server_still_reads() {
    let account = Account::new();
    account.fake.finish("from-the-web");
    let mut server = account
        .launch
        .clone()
        .env(SUBMISSION_SWITCH, "0")
        .start()
        .unwrap();
    let status = server.call(STATUS, task_argument("from-the-web")).unwrap();
    assert_eq!(status["stage"], "succeeded");
    assert_eq!(status["digest"], Value::Null);
    server
        .call("estimate_task_cost", task_argument("from-the-web"))
        .unwrap();
    let download = server
        .call(DOWNLOAD, download_arguments("from-the-web"))
        .unwrap();
    assert_eq!(download["status"], "done");
    let requests = account.fake.api.requests();
    assert!(requests.iter().all(|request| request.method == "GET"));
}

#[test]
fn bad_input_sends_nothing() {
    let account = Account::new();
    let mut server = account.server();
    let no_source = r#"{"size": [1, 1, 1], "run_time": 1e-12}"#;
    for (name, value, cause) in [
        ("simulation_json", no_source, "source"),
        ("simulation_json", "{", "JSON"),
        ("task_name", " ", "`task_name`"),
        ("task_name", "cheap\nSpend 0 FlexCredits?", "one line"),
        ("task_name", &"x".repeat(101), "1 to 100"),
    ] {
        let refusal = server.refusal("upload_simulation", with(upload_arguments(), name, value));
        assert_contains(refusal.unwrap(), cause);
    }
    for task in ["", "..", "a/submit?", "a#b", "a%2Fb", &"x".repeat(129)] {
        for (tool, arguments) in [
            ("estimate_task_cost", task_argument(task)),
            (START, start_arguments(task)),
            (STATUS, task_argument(task)),
            ("abort_simulation", task_argument(task)),
            (DOWNLOAD, download_arguments(task)),
        ] {
            assert_contains(server.refusal(tool, arguments).unwrap(), "`task_id` must");
        }
    }
    assert_eq!(account.fake.count(""), 0);
}

#[test]
fn only_own_tasks_with_a_digest_are_started_or_aborted() {
    let account = Account::new();
    let mut server = account.server();
    let (own, damaged) = (upload(&mut server), upload(&mut server));
    account.fake.set("foreign", json!({}));
    let file = format!("_cloud/tasks/{damaged}.json");
    let path = account.sandbox.artifacts().join(&file);
    let record = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    std::fs::write(path, with(record, "digest", "").to_string()).unwrap();
    // Another service, which has a task of the same id.
    let other = FakeService::start();
    other.set(&own, json!({}));
    let moved = account.launch.clone();
    let moved = moved.env("TIDY3D_WEB__API_ENDPOINT", other.api.url());

    let before = account.fake.count("");
    for (launch, task, cause) in [
        (&account.launch, "foreign", "did not upload"),
        (&account.launch, &damaged, "no digest"),
        (&moved, &own, "did not upload"),
    ] {
        let mut server = launch.start().unwrap();
        assert_contains(server.refusal(START, start_arguments(task)).unwrap(), cause);
        assert_contains(
            server
                .refusal("abort_simulation", task_argument(task))
                .unwrap(),
            cause,
        );
    }
    assert_eq!((account.fake.count(""), other.count("")), (before, 0));
    assert_eq!(list_tasks(&mut server)["unreadable"], json!([file]));
}

#[test]
fn the_cap_is_held_against_a_fresh_estimate() {
    let account = Account::new();
    let mut server = account.server();
    let task = upload(&mut server);
    let estimate = server
        .call("estimate_task_cost", task_argument(&task))
        .unwrap();
    assert_eq!(estimate["estimated_flexcredits"], ESTIMATE);

    account.fake.when_priced(json!({ "estFlexUnit": 1.0001 }));
    let refusal = server.refusal(START, start_arguments(&task)).unwrap();
    assert_contains(refusal, "estimate of 1.0001 is above the cap of 1");
    assert_eq!(
        (account.fake.count("/submit"), committed(&mut server)),
        (0, 0.0)
    );

    account.fake.when_priced(json!({ "estFlexUnit": 1.0 }));
    server.call(START, start_arguments(&task)).unwrap();
    assert_contains(
        server.refusal(START, start_arguments(&task)).unwrap(),
        "twice",
    );
    assert_eq!(
        (account.fake.count("/submit"), committed(&mut server)),
        (1, 1.0)
    );
}

#[test]
fn no_estimate_means_no_start() {
    let account = Account::new();
    let mut server = account.server();
    let task = upload(&mut server);
    for (pricing, estimate, status) in [
        ("processed", Value::Null, "unavailable"),
        ("processed", json!(0), "unavailable"),
        ("processed", json!(-0.5), "unavailable"),
        ("processed", json!("cheap"), "unavailable"),
        // A number counts only once the service says that it has finished.
        ("validating", json!(0.1), "running"),
    ] {
        let priced = json!({ "metadataStatus": pricing, "estFlexUnit": estimate });
        account.fake.when_priced(priced);
        let answer = server.call(
            "estimate_task_cost",
            with(task_argument(&task), "max_wait_s", 0),
        );
        let answer = answer.unwrap();
        assert_eq!(answer["status"], status);
        assert_eq!(answer["estimated_flexcredits"], Value::Null);
        let refusal = server.refusal(START, with(start_arguments(&task), "max_wait_s", 0));
        assert_contains(refusal.unwrap(), "no cost estimate");
    }

    let rejected = json!({ "metadataStatus": "error", "estFlexUnit": 0.1 });
    account.fake.set(&task, rejected.clone());
    account.fake.when_priced(rejected);
    let report = json!({ "validation_error": "too many cells" }).to_string();
    let name = "output/tidy3d_validation.json";
    account.fake.store(&task, name, report);
    for (tool, arguments) in [
        ("estimate_task_cost", task_argument(&task)),
        (START, start_arguments(&task)),
    ] {
        assert_contains(server.refusal(tool, arguments).unwrap(), "too many cells");
    }
    assert_eq!(account.fake.count("/submit"), 0);
}

#[test]
fn a_task_that_is_no_draft_is_not_started() {
    let account = Account::new();
    let mut server = account.server();
    let task = upload(&mut server);
    for status in ["running", "success", "aborted", "a-new-word"] {
        account.fake.set(&task, json!({ "status": status }));
        assert_contains(
            server.refusal(START, start_arguments(&task)).unwrap(),
            "only a draft",
        );
    }
    assert_eq!(account.fake.count("/submit"), 0);
}

#[test]
fn the_human_sees_the_cost_and_decides() {
    for protocol in PROTOCOLS {
        let account = Account::new();
        let uploaded = account
            .server()
            .call("upload_simulation", upload_arguments())
            .unwrap();
        let task = uploaded["task_id"].as_str().unwrap();
        let launch = account.launch.clone().protocol(protocol);

        let mut declines = launch.clone().with_human(false).start().unwrap();
        assert_contains(
            declines.refusal(START, start_arguments(task)).unwrap(),
            "did not agree",
        );
        assert_eq!(
            (account.fake.count("/submit"), committed(&mut declines)),
            (0, 0.0)
        );

        let mut agrees = launch.with_human(true).start().unwrap();
        let too_low = with(start_arguments(task), "max_flexcredits", 0.1);
        assert_contains(agrees.refusal(START, too_low).unwrap(), "above the cap");
        agrees.call(START, start_arguments(task)).unwrap();
        assert_eq!(account.fake.count("/submit"), 1);
        let [question] = agrees.questions.as_slice() else {
            panic!("{:?}", agrees.questions);
        };
        assert_contains(question, "Spend an estimated 0.3 FlexCredits");
        assert_contains(question, &uploaded["digest"].as_str().unwrap()[..12]);
    }
}

#[test]
fn an_answer_does_not_cover_a_price_that_rose_meanwhile() {
    for protocol in PROTOCOLS {
        let account = Account::new();
        let launch = account.launch.clone().protocol(protocol).with_human(true);
        let mut server = launch.start().unwrap();
        let task = upload(&mut server);
        // The status is read twice before the question is asked.
        account.fake.intercept("/detail", 2, |_, usual| usual());
        let dearer = json!({ "status": "draft", "metadataStatus": "success", "estFlexUnit": 0.9 });
        let dearer = Response::json(200, &json!({ "data": dearer }));
        account.fake.fail("/detail", usize::MAX, dearer);

        // A stateless client repeats the whole call, and so is asked again.
        match server.call(START, start_arguments(&task)) {
            Ok(_) => assert_contains(&server.questions[1], "0.9 FlexCredits"),
            Err(refusal) => assert_contains(refusal, "rose from 0.3 to 0.9"),
        }
        assert_contains(&server.questions[0], "0.3 FlexCredits");
        assert_eq!(account.fake.count("/submit"), server.questions.len() - 1);
    }
}

#[test]
fn a_start_whose_client_has_left_spends_nothing() {
    let account = Account::new();
    let mut server = account.server();
    let task = upload(&mut server);
    let hold = account.fake.hold("/metadata");
    let call = json!({ "name": START, "arguments": start_arguments(&task) });
    let request = server.send_request("tools/call", call).unwrap();
    eventually(|| account.fake.count("/metadata") == 1);
    server.cancel(request).unwrap();
    // Messages are read in order, so an answer shows that the cancellation has arrived.
    server.tools().unwrap();
    drop(hold);

    let logs = account.sandbox.artifacts().join("_logs");
    eventually(|| all_text(&logs).contains("the call was cancelled"));
    assert_eq!(
        (account.fake.count("/submit"), committed(&mut server)),
        (0, 0.0)
    );
}
