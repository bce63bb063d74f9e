//! Environment variables are declared in `simgate-variables` alone, and the manual lists them all.

use std::fmt::Write;

use simgate_testkit::repository;
use simgate_variables::{Kind, Variable, common, matmcp, openems, scheduler, tidy3d};

use crate::product_sources;

const PAGE: &str = "docs/variables.md";
const INTRODUCTION: &str = "# Environment variables

This page is generated from `crates/variables`. An empty variable counts as unset. A server's `config` subcommand copies the settings that are set into a client's entry, but never a key.
";

/// Each section's heading, the text under it, and its variables.
const SECTIONS: [(&str, &str, &[Variable]); 5] = [
    ("mcp-openems", "", openems::ALL),
    (
        "matmcp",
        "These may also stand in `~/.config/matmcp/env`, as `NAME=value` lines. The environment overrides that file.\n\n",
        matmcp::ALL,
    ),
    ("tidy3d-research-mcp", "", tidy3d::ALL),
    ("Engines and jobs", "", common::ALL),
    (
        "Slurm",
        "Each name takes the prefix `MATMCP_` or `OPENEMS_MCP_`. See [running on a cluster](cluster.md).\n\n",
        scheduler::ALL,
    ),
];

#[test]
fn the_manual_lists_every_variable() {
    let mut page = INTRODUCTION.to_owned();
    for (heading, text, variables) in SECTIONS {
        write!(page, "\n## {heading}\n\n{text}").unwrap();
        page += "| Variable | Meaning | Default | In `config` |\n|---|---|---|---|\n";
        for variable in variables {
            let in_config = match variable.kind {
                Kind::Setting | Kind::Folder | Kind::Program => "yes",
                Kind::Secret | Kind::Ambient => "no",
                Kind::Internal => continue,
            };
            let (meaning, default) = (variable.meaning, variable.default);
            writeln!(
                page,
                "| `{variable}` | {meaning} | {default} | {in_config} |"
            )
            .unwrap();
        }
    }
    let file = repository().join(PAGE);
    if std::env::var("INSTA_UPDATE").is_ok_and(|value| value == "always") {
        std::fs::write(&file, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(file).unwrap() == page,
        "`{PAGE}` is out of date; run this test with `INSTA_UPDATE=always`"
    );
}

#[test]
fn no_other_crate_reads_the_environment_or_spells_a_variable() {
    let declared = [openems::ALL, matmcp::ALL, tidy3d::ALL, common::ALL].concat();
    let mut forbidden: Vec<_> = declared.iter().map(|name| format!("\"{name}\"")).collect();
    forbidden.push("env::var".to_owned());
    let mut found = Vec::new();
    for source in product_sources() {
        for text in &forbidden {
            if source.package != "variables" && source.code.contains(text) {
                found.push(format!("{}: {text}", source.path.display()));
            }
        }
    }
    assert!(found.is_empty(), "use `simgate_variables`: {found:#?}");
}

#[test]
fn only_the_tidy3d_server_can_name_its_key() {
    for source in product_sources() {
        let is_allowed = source.package.starts_with("tidy3d") || source.package == "variables";
        let names_the_key = source.code.contains("tidy3d::") || source.code.contains("\"SIMCLOUD");
        assert!(is_allowed || !names_the_key, "{:?}", source.path);
    }
}
