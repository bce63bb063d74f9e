//! The subcommands that every server has.

use serde_json::{Value, json};
use simgate_testkit::assert_contains;

use crate::Toy;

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
fn call_waits_for_the_job_and_applies_the_policy_and_the_log() {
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
fn doctor_fails_while_something_is_missing_and_demo_and_config_print_json() {
    let mut toy = Toy::new();
    let workspace = toy.folder().join("new");
    toy.launch = toy
        .launch
        .env("TOY_WORKSPACE", &workspace)
        .env("SIMGATE_CORES", "1");
    assert_eq!(
        run(&toy, &["doctor"]),
        (
            false,
            "fail  workspace: it is missing\n      call any tool\npass  scheduler: jobs run on this machine; cores: 1\n".to_owned()
        )
    );
    assert_eq!(run_for_json(&toy, &["demo"]).1["output"], "hello\n");
    assert!(run(&toy, &["doctor"]).0);

    let entry = run_for_json(&toy, &["config"]).1["mcpServers"]["toy"].take();
    assert_eq!(
        entry["command"],
        json!(toy.launch.command().get_program().to_str())
    );
    let path = std::env::var("PATH").unwrap();
    assert_eq!(
        entry["env"],
        json!({ "TOY_WORKSPACE": workspace, "SIMGATE_CORES": "1", "PATH": path })
    );
}

#[test]
fn config_prints_each_clients_format_and_keeps_special_characters_in_a_path() {
    let mut toy = Toy::new();
    let workspace = toy.folder().join(r#"año "x" \ $HOME"#);
    toy.launch = toy
        .launch
        .env("TOY_WORKSPACE", &workspace)
        .env("WSL_DISTRO_NAME", "Debian");
    for (client, key) in [
        ("claude-code", "mcpServers"),
        ("claude-desktop", "mcpServers"),
        ("codex", "mcp_servers"),
        ("cursor", "mcpServers"),
        ("vscode", "servers"),
        ("gemini", "mcpServers"),
        ("Kimi", "mcpServers"),
    ] {
        let text = run(&toy, &["config", "--client", client]).1;
        let settings: Value = match client {
            "codex" => toml::from_str(&text).unwrap(),
            _ => serde_json::from_str(&text).unwrap(),
        };
        assert_eq!(
            settings[key]["toy"]["env"]["TOY_WORKSPACE"],
            json!(workspace),
            "{client}"
        );
    }
    assert!(!run(&toy, &["config", "--client", "other"]).0);

    // WSL runs the words after `--exec`, with none of the client's variables.
    let entry = run_for_json(&toy, &["config", "--wsl"]).1["mcpServers"]["toy"].take();
    let words: Vec<String> = serde_json::from_value(entry["args"].clone()).unwrap();
    assert_eq!(entry["command"], "wsl.exe");
    assert_eq!(words[..3], ["--distribution", "Debian", "--exec"]);
    let mut inside = std::process::Command::new(&words[3]);
    let output = inside
        .env_clear()
        .args(&words[4..])
        .args(["call", "echo"])
        .output();
    assert!(output.unwrap().status.success() && workspace.join("_logs").is_dir());
}
