//! Which package may use which, as `docs/architecture.md` states it.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use serde_json::Value;
use simgate_testkit::output_of;

use crate::product_sources;

/// From the top down. A package may use only those of later layers.
const LAYERS: [&[&str]; 7] = [
    &["matmcp", "mcp-openems", "tidy3d-research-mcp"],
    &["dft", "openems", "tidy3d", "harness"],
    &["antenna", "crystal", "modes", "materials"],
    &["report", "jobs", "gate"],
    &["verifier", "sparams", "bands", "layout", "calllog"],
    &["jail"],
    &["text", "space", "variables"],
];

/// The crates that compute on values and start no process.
const PHYSICS: [&str; 8] = [
    "antenna",
    "layout",
    "crystal",
    "modes",
    "materials",
    "sparams",
    "bands",
    "verifier",
];

fn cargo(arguments: &str) -> String {
    let output = output_of(Command::new(env!("CARGO")).args(arguments.split(' ')));
    String::from_utf8(output.unwrap()).unwrap()
}

/// What each package needs directly at run time, without the prefix `simgate-`.
fn dependencies() -> BTreeMap<String, BTreeSet<String>> {
    let metadata = cargo("metadata --no-deps --offline --format-version 1");
    let metadata: Value = serde_json::from_str(&metadata).unwrap();
    let name = |package: &Value| {
        let name = package["name"].as_str().unwrap();
        name.trim_start_matches("simgate-").to_owned()
    };
    let mut all = BTreeMap::new();
    for package in metadata["packages"].as_array().unwrap() {
        let declared = package["dependencies"].as_array().unwrap().iter();
        let at_run_time = declared.filter(|dependency| dependency["kind"].is_null());
        all.insert(name(package), at_run_time.map(name).collect());
    }
    all
}

#[test]
fn a_package_uses_only_lower_layers() {
    let all = dependencies();
    let layer = |name: &str| LAYERS.iter().position(|layer| layer.contains(&name));
    for (name, needed) in &all {
        if matches!(name.as_str(), "xtask" | "testkit") {
            continue;
        }
        let own = layer(name).unwrap_or_else(|| panic!("`{name}` is in no layer"));
        for other in needed.iter().filter(|other| all.contains_key(*other)) {
            assert!(layer(other) > Some(own), "`{name}` must not use `{other}`");
        }
    }
}

#[test]
fn some_libraries_have_only_the_listed_users() {
    let all = dependencies();
    for (library, allowed) in [
        ("rmcp", "harness"),
        ("tokio", "harness"),
        ("reqwest", "dft tidy3d"),
        ("rstar", "space"),
        ("encoding_rs", "text"),
        ("dft", "matmcp"),
        ("openems", "mcp-openems"),
        ("tidy3d", "tidy3d-research-mcp"),
    ] {
        let users = all.iter().filter(|(_, needed)| needed.contains(library));
        let users: Vec<_> = users.map(|(name, _)| name.as_str()).collect();
        assert_eq!(users.join(" "), allowed, "the users of `{library}`");
    }
}

#[test]
fn mcp_openems_links_no_http_client() {
    let tree = cargo("tree --offline --package mcp-openems --edges normal --prefix none");
    let linked: Vec<_> = tree
        .lines()
        .filter_map(|line| line.split(' ').next())
        .collect();
    assert!(linked.contains(&"rmcp"), "{tree}");
    for client in ["reqwest", "hyper", "ureq", "rustls"] {
        assert!(!linked.contains(&client), "{client}");
    }
}

#[test]
fn the_physics_crates_start_no_process() {
    let all = dependencies();
    for name in PHYSICS {
        assert!(!all[name].contains("jobs"), "`{name}` must not use `jobs`");
    }
    for source in product_sources() {
        if PHYSICS.contains(&source.package.as_str()) {
            assert!(!source.code.contains("process::"), "{:?}", source.path);
        }
    }
}
