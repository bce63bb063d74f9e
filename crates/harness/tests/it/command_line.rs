//! The subcommands that every server has.

use serde_json::{Value, json};

use crate::{Toy, assert_contains};

fn run(toy: &Toy, arguments: &[&str]) -> (bool, String) {
    let output = toy.launch.command().args(arguments).output().unwrap();
    (
        output.status.success(),
        String::from_utf8(output.stdout).unwrap(),
    )
}

fn run_for_json(toy: &Toy, arguments: &[&str]) -> (bool, Value) {
    let (succeeded, output) = run(toy, arguments);
    (succeeded, serde_json::from_str(&output).unwrap())
}

#[test]
fn call_waits_to_the_end_and_meets_the_same_gate_and_log() {
    let toy = Toy::new();
    let start = json!({ "id": "a", "script": "sleep 0.3; echo done", "max_wait_s": 0 }).to_string();
    let (succeeded, result) = run_for_json(&toy, &["call", "start", &start]);
    assert_eq!((succeeded, &result["output"]), (true, &json!("done\n")));

    for (tool, arguments, cause) in [
        ("buy", "{}", "TOY_ALLOW_SPENDING"),
        ("echo", "{", "not JSON"),
        ("echo", "[]", "object"),
    ] {
        let (succeeded, result) = run_for_json(&toy, &["call", tool, arguments]);
        assert!(!succeeded);
        assert_contains(&result["error"], cause);
    }
    assert_eq!(toy.log().len(), 2);
}

#[test]
fn doctor_fails_until_all_is_found_and_demo_and_config_print_json() {
    let mut toy = Toy::new();
    let workspace = toy.folder().join("new");
    toy.launch = toy.launch.env("TOY_WORKSPACE", &workspace);
    assert_eq!(
        run(&toy, &["doctor"]),
        (
            false,
            "fail  workspace: it is missing\n      call any tool\n".to_owned()
        )
    );
    assert_eq!(run_for_json(&toy, &["demo"]).1["output"], "hello\n");
    assert!(run(&toy, &["doctor"]).0);

    let entry = run_for_json(&toy, &["config"]).1["mcpServers"]["toy"].take();
    assert_eq!(
        entry["command"],
        json!(toy.launch.command().get_program().to_str())
    );
    assert_eq!(entry["env"], json!({ "TOY_WORKSPACE": workspace }));
}
