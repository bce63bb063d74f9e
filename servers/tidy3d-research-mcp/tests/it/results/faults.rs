//! Whatever happens, an artifact appears whole or not at all.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::json;
use simgate_testkit::Disk;

use super::Server;
use super::synthetic::Synthetic;
use crate::assert_contains;

const NORMALIZE: &str = "normalize_local_result";
const KILLS: usize = 6;

fn artifacts(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let is_artifact =
        |path: &PathBuf| !path.file_name().unwrap().to_string_lossy().starts_with('_');
    paths
        .filter(|path| path.is_dir() && is_artifact(path))
        .collect()
}

#[test]
fn a_killed_server_or_a_vanished_client_leaves_no_half_artifact() {
    let (mut server, began) = (Server::new(), Instant::now());
    server.normalize_fixture("synthetic_waveguide.hdf5");
    let (duration, mut random) = (began.elapsed(), fastrand::Rng::with_seed(8));
    for round in 0..=KILLS {
        let mut client = server.sandbox.launch.start().unwrap();
        client
            .send_call(
                NORMALIZE,
                json!({ "relative_path": "synthetic_waveguide.hdf5" }),
            )
            .unwrap();
        std::thread::sleep(duration.mul_f64(random.f64()));
        if round < KILLS {
            client.kill().unwrap()
        } else {
            client.vanish()
        }
    }
    server.normalize("synthetic_waveguide.hdf5");
    for artifact in artifacts(&server.sandbox.artifacts()) {
        assert_eq!(
            server.sandbox.launch.audit(&artifact).unwrap()["intact"],
            true
        );
    }
}

#[test]
fn a_full_or_read_only_disk_is_named_and_spoils_no_artifact() {
    let (mut server, mut disk) = (Server::new(), Disk::new().unwrap());
    let launch = server
        .sandbox
        .launch
        .clone()
        .env("TIDY3D_MCP_ARTIFACT_DIR", disk.path());
    server.client = disk.attach(launch).unwrap().start().unwrap();
    let first = server.normalize_fixture("synthetic_waveguide.hdf5");
    let file = json!({ "relative_path": "synthetic_waveguide.hdf5" });
    for free_pages in [0, 2, 8] {
        disk.fill(free_pages).unwrap();
        assert_contains(server.refusal(NORMALIZE, file.clone()), "space");
        disk.empty().unwrap();
    }
    disk.make_read_only().unwrap();
    assert_contains(server.refusal(NORMALIZE, file), "permissions");
    assert_eq!(artifacts(&disk.file("")).len(), 1);
    let page = server.call(
        "read_normalized_artifact",
        json!({ "artifact_id": first["artifact_id"] }),
    );
    assert_eq!(page["verdict"], first["verdict"]);
}

#[test]
fn two_servers_take_a_hundred_calls_at_once() {
    let server = Server::new();
    server.put("x.hdf5", &Synthetic::new().flux("T", &[0.5]).bytes());
    let mut clients = [(); 2].map(|()| server.sandbox.launch.start().unwrap());
    for index in 0..100 {
        clients[index % 2]
            .send_call(NORMALIZE, json!({ "relative_path": "x.hdf5" }))
            .unwrap();
    }
    for mut client in clients {
        client.collect(50).unwrap();
    }
    let folder = server.sandbox.artifacts();
    assert_eq!(artifacts(&folder).len(), 100);
    assert_contains(
        std::fs::read_to_string(folder.join("index.html")).unwrap(),
        "100 in all",
    );
}
