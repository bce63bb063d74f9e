//! Schemas, argument repair, bounded results and panics, in both eras.

use serde_json::{Value, json};
use simgate_testkit::check_tool_definitions;

use crate::{ERAS, Toy, assert_contains};

#[test]
fn definitions_are_portable_and_the_same_in_both_eras() {
    let [old, new] = ERAS.map(|era| Toy::new().launch.era(era).start().unwrap().tools().unwrap());
    assert_eq!(old, new);
    check_tool_definitions(&old).unwrap();
    insta::assert_json_snapshot!(
        old.iter()
            .filter(|tool| tool["name"] == "echo" || tool["name"] == "buy")
            .collect::<Vec<_>>()
    );
}

#[test]
fn the_official_client_accepts_results_pictures_errors_and_shortened_results() {
    for era in ERAS {
        let toy = Toy::new();
        let calls = [
            ("echo", json!({ "count": 3 })),
            ("show", json!({})),
            ("echo", json!({ "count": -1 })),
            ("echo", json!({ "points": vec![[0.5, 0.25]; 4000] })),
        ];
        let results = toy
            .launch
            .clone()
            .era(era)
            .call_with_official_client(&calls)
            .unwrap();
        assert_eq!(results[0]["count"], 3);
        assert_eq!(results[1]["shows"], "nothing");
        assert_contains(&results[2]["error"], "argument `count`");
        assert_eq!(results[3]["truncated"]["fields"], json!(["/points"]));
    }
}

#[test]
fn values_sent_as_json_text_are_decoded_where_no_text_is_expected() {
    let toy = Toy::new();
    let mut client = toy.launch.start().unwrap();
    for (sent, field, read) in [
        (json!("7"), "count", json!(7)),
        (json!(7.0), "count", json!(7)),
        (json!(null), "points", json!([])),
        (json!("[[1, \"2.5\"]]"), "points", json!([[1.0, 2.5]])),
        (json!(["[1, 2]"]), "points", json!([[1.0, 2.0]])),
        (json!("[1]"), "text", json!("[1]")),
        (json!({ "a": 1 }), "text", json!(r#"{"a":1}"#)),
        (json!("red"), "colour", json!("red")),
    ] {
        assert_eq!(
            client.call("echo", json!({ field: sent })).unwrap()[field],
            read
        );
    }
    for (arguments, cause) in [
        (json!({ "count": 7.5 }), "argument `count`"),
        (json!({ "points": [[1, "NaN"]] }), "argument `points[0][1]`"),
        (json!({ "colour": "blue" }), "`red` or `green`"),
        (
            json!({ "cuont": 1 }),
            "this tool takes: text, count, points, colour",
        ),
    ] {
        assert_contains(client.refusal("echo", arguments).unwrap(), cause);
    }
}

#[test]
fn a_large_result_is_shortened_and_kept_whole_on_disk() {
    let toy = Toy::new();
    let mut client = toy.launch.start().unwrap();
    let text = "ñ".repeat(100_000);
    let result = client
        .call("echo", json!({ "text": text, "count": 4 }))
        .unwrap();
    assert!(result.to_string().len() <= 32_000);
    assert_eq!(result["count"], 4);
    let whole = std::fs::read(result["truncated"]["whole_result"].as_str().unwrap()).unwrap();
    assert_eq!(
        serde_json::from_slice::<Value>(&whole).unwrap()["text"],
        text
    );
    assert!(
        client
            .refusal("echo", json!({ "count": text }))
            .unwrap()
            .len()
            < 4100
    );
}

#[test]
fn a_panic_ends_one_call_and_not_the_server() {
    for era in ERAS {
        let toy = Toy::new();
        let mut client = toy.launch.clone().era(era).start().unwrap();
        assert_contains(
            client.refusal("crash", json!({})).unwrap(),
            "bug in the server",
        );
        assert_eq!(client.picture("show", json!({})).unwrap().0, b"\x89PNG");
        let prompt = client
            .request("prompts/get", json!({ "name": "greet" }))
            .unwrap();
        assert_eq!(prompt["messages"][0]["content"]["text"], "Say hello.");
    }
}

#[test]
fn a_line_that_is_not_json_costs_only_its_own_call() {
    let mut client = Toy::new().launch.start().unwrap();
    // Python's `json` writes the first two, and no parser should recurse into the third.
    for number in ["NaN", "-Infinity", &"[".repeat(100_000), "1e999"] {
        let call = r#"{"jsonrpc": "2.0", "id": 900, "method": "tools/call", "params": {"name": "echo", "arguments": {"x": "#;
        client.send(&format!("{call}{number}}}}}}}")).unwrap();
        assert!(!client.tools().unwrap().is_empty());
    }
}
