//! How soon each server lists its tools, and how much memory it then holds.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;
use simgate_testkit::{Launch, memory_kib};

use crate::servers::{NAMES, Servers};

const STARTS: usize = 21;

pub(crate) fn run(servers: &Servers, arguments: &[String]) -> Result<()> {
    ensure!(arguments.is_empty(), "this benchmark takes no arguments");
    println!(
        "From starting the process to the reply to `tools/list`, {STARTS} starts (targets: 50 ms, 20 MiB)"
    );
    println!(
        "{:<22}{:<12}{:>10}{:>10}{:>10}",
        "server", "engines", "median ms", "worst ms", "idle MiB"
    );
    let empty = tempfile::tempdir()?;
    for name in NAMES {
        let installed = servers.launch_in(name, empty.path());
        let hidden = ["CSXCAD_INSTALL_PATH", "MATMCP_PYTHON", "XDG_DATA_HOME"]
            .into_iter()
            .fold(installed.clone(), Launch::without_env);
        for (engines, launch) in [
            ("installed", installed),
            (
                "none",
                hidden.env("PATH", empty.path()).env("HOME", empty.path()),
            ),
        ] {
            let (mut times_ms, mut idle_kib) = (Vec::new(), 0);
            for _ in 0..STARTS {
                let started = Instant::now();
                let mut client = launch.start()?;
                client.send_request("tools/list", json!({}))?;
                // Parsing the list is this unoptimised client's work, not the server's.
                client.wait_for_message()?;
                times_ms.push(started.elapsed().as_secs_f64() * 1e3);
                let reply = client.next_message()?;
                ensure!(reply["result"]["tools"].is_array(), "no tools: {reply}");
                idle_kib = idle_kib.max(memory_kib(client.pid(), "VmRSS")?);
            }
            times_ms.sort_by(f64::total_cmp);
            let (median, worst) = (times_ms[STARTS / 2], times_ms[STARTS - 1]);
            println!(
                "{name:<22}{engines:<12}{median:>10.1}{worst:>10.1}{:>10.1}",
                idle_kib as f64 / 1024.0
            );
        }
    }
    Ok(())
}
