//! A meandered inverted-F on a stitched board, from its Gerber files to a verified match.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use simgate_testkit::{Client, FolderSnapshot, repository, target_folder};

use super::openems::{MAX_WAIT_S, number, solve};
use crate::progress;
use crate::servers::Servers;

const FOLDER: &str = "simulaciones/openems-meander";
const PROJECT: &str = "meander";
/// The highest reflection in the band of use.
const REFLECTION: &str = "S11_db@2.4-2.48GHz";
const MAX_REFLECTION_DB: f64 = -10.0;
const MIN_VIAS: f64 = 100.0;

/// A client that prints each call with its number.
struct CountedClient {
    client: Client,
    calls: usize,
}

impl CountedClient {
    fn call(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        self.count(tool);
        progress::call(&mut self.client, tool, arguments)
    }

    /// Calls a tool that answers with a picture, and returns the rest of its reply.
    fn call_for_picture(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        self.count(tool);
        let (_, details) = self.client.picture(tool, arguments)?;
        Ok(details)
    }

    fn count(&mut self, tool: &str) {
        self.calls += 1;
        println!("{:>2}. {tool}", self.calls);
    }
}

pub(crate) fn run(servers: &Servers) -> Result<()> {
    let workspace = target_folder().join(FOLDER);
    if workspace.exists() {
        fs::remove_dir_all(&workspace)?;
    }
    fs::create_dir_all(&workspace)?;
    let client = servers.launch_in("mcp-openems", &workspace).start()?;
    let mut counted = CountedClient { client, calls: 0 };
    let vias = import(&mut counted, &workspace)?;
    let preview = counted.call("oems_preview_mesh", json!({}))?;
    let stitched = counted.call("oems_run_simulation", json!({ "max_wait_s": MAX_WAIT_S }))?;
    let results = counted.call("oems_get_results", json!({ "quantities": [REFLECTION] }))?;
    let reflection_db = number(&results, &format!("/requested/{REFLECTION}"))?;
    let claim = json!({ "quantity": REFLECTION, "value": reflection_db, "unit": "dB" });
    let report = counted.call("verify_claims", json!({ "claims": [claim] }))?;
    println!(
        "{vias} vias, {} calls: S11 is at most {reflection_db:.1} dB from 2.40 to 2.48 GHz, and least at {:.0} MHz",
        counted.calls,
        1e3 * number(&stitched, "/f_res_ghz")?,
    );
    println!(
        "Costliest: {}",
        preview["costliest"].as_str().unwrap_or_default()
    );

    println!("Solving the same board without its vias");
    let client = &mut counted.client;
    client.call(
        "oems_duplicate_project",
        json!({ "new_name": "without_vias" }),
    )?;
    client.call("oems_delete_primitive", json!({ "name": "board_via*" }))?;
    let bare_preview = client.call("oems_preview_mesh", json!({}))?;
    let bare = solve(client)?;
    println!(
        "{:<14}{:>9}{:>8}{:>13}{:>10}{:>9}",
        "", "cells", "steps", "estimated s", "engine s", "solve s"
    );
    print_row("with vias", &preview, &stitched)?;
    print_row("without vias", &bare_preview, &bare)?;
    println!(
        "The vias make a solve {:.2} times as long. Plots and raw data are in {}",
        number(&stitched, "/elapsed_s")? / number(&bare, "/elapsed_s")?,
        workspace.display()
    );

    ensure!(vias >= MIN_VIAS, "the import gave only {vias} vias");
    ensure!(
        report["all_supported"] == true,
        "the reflection is not final: {report:#}"
    );
    ensure!(
        reflection_db <= MAX_REFLECTION_DB,
        "the reflection is above {MAX_REFLECTION_DB} dB: {reflection_db:.1}"
    );
    Ok(())
}

/// Makes the project from the board's files, and returns its number of vias.
fn import(counted: &mut CountedClient, workspace: &Path) -> Result<f64> {
    counted.call("oems_new_project", json!({ "name": PROJECT }))?;
    FolderSnapshot::of(&repository().join(FOLDER).join("gerber"))?
        .write_to(&workspace.join(PROJECT).join("gerber"))?;
    let dielectric = |name: &str, eps_r: f64| {
        let arguments =
            json!({ "name": name, "eps_r": eps_r, "tan_d": 0.02, "tan_d_freq_ghz": 2.44 });
        json!({ "tool": "oems_create_dielectric", "arguments": arguments })
    };
    let edits = json!([
        { "tool": "oems_set_frequency_range", "arguments": { "fmin_ghz": 1.9, "fmax_ghz": 3.0 } },
        dielectric("FR4", 4.3),
        dielectric("mask", 3.6),
        { "tool": "oems_create_metal", "arguments": { "name": "copper", "sigma": 5.8e7, "thickness_um": 35 } },
    ]);
    counted.call("oems_edit_model", json!({ "edits": edits }))?;
    let mask = json!({ "material": "mask", "thickness": 0.02 });
    let stack = json!([mask, {}, { "material": "FR4", "thickness": 1.6 }, {}, mask]);
    let board = json!({ "file_name": "gerber", "material": "copper", "stack": stack });
    let imported = counted.call_for_picture("oems_import_layout", board)?;
    counted.call(
        "oems_add_lumped_port",
        json!({ "number": 1, "pads": ["J1.1", "J1.2"] }),
    )?;
    number(&imported, "/vias")
}

fn print_row(name: &str, preview: &Value, run: &Value) -> Result<()> {
    println!(
        "{name:<14}{:>9}{:>8}{:>13.0}{:>10.1}{:>9.1}",
        number(run, "/cells")?,
        number(run, "/timesteps")?,
        number(preview, "/estimated_s")?,
        number(run, "/engine_s")?,
        number(run, "/elapsed_s")?,
    );
    Ok(())
}
