//! Schemas, argument repair, limits on size, and panics, for both kinds of MCP client.

use serde_json::{Value, json};
use simgate_testkit::{assert_contains, check_tool_definitions};

use crate::{PROTOCOLS, Toy};

#[test]
fn definitions_are_portable_and_the_same_in_both_protocols() {
    let [old, new] = PROTOCOLS.map(|protocol| {
        Toy::new()
            .launch
            .protocol(protocol)
            .start()
            .unwrap()
            .tools()
            .unwrap()
    });
    assert_eq!(old, new);
    check_tool_definitions(&old, 10_000).unwrap();
    insta::assert_json_snapshot!(
        old.iter()
            .filter(|tool| tool["name"] == "echo" || tool["name"] == "buy")
            .collect::<Vec<_>>()
    );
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
    for protocol in PROTOCOLS {
        let toy = Toy::new();
        let mut client = toy.launch.clone().protocol(protocol).start().unwrap();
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
fn a_line_that_is_not_json_gets_an_error_and_does_not_affect_later_calls() {
    let mut client = Toy::new().launch.start().unwrap();
    let (deep, long) = (
        "[".repeat(100_000) + &"]".repeat(100_000),
        format!("\"{}\"", "x".repeat(17 << 20)),
    );
    // Python's `json` writes the first two.
    for value in ["NaN", "-Infinity", "1e999", r#""\ud800""#, &deep, &long] {
        let call = r#"{"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "echo", "arguments": {"x": "#;
        client
            .send(&format!("{call}{value}}}}}, \"id\": 900}}"))
            .unwrap();
        let reply = client.next_message().unwrap();
        assert_eq!(reply["id"], 900, "{value:.20}");
        assert!(reply["error"]["code"].is_i64());
        assert!(!client.tools().unwrap().is_empty());
    }
    client.send(&"hello").unwrap();
    assert_eq!(client.next_message().unwrap()["error"]["code"], -32700);
}

#[test]
fn a_repeated_large_reply_takes_one_file_which_clean_removes() {
    let toy = Toy::new();
    let mut client = toy.launch.start().unwrap();
    let [first, second] = [(); 2].map(|()| {
        let mut result = client
            .call("echo", json!({ "text": "x".repeat(100_000) }))
            .unwrap();
        std::path::PathBuf::from(result["truncated"]["whole_result"].take().as_str().unwrap())
    });
    assert_eq!(first, second);
    assert_contains(toy.launch.subcommand(&["clean"]).unwrap(), "100.");
    assert!(first.is_file());
    toy.launch.subcommand(&["clean", "--remove"]).unwrap();
    assert!(!first.exists() && toy.log().len() == 2);
}
