//! Files that are packed, foreign, cut short, damaged, too large or outside the workspace.

use std::io::Write;

use serde_json::json;
use simgate_jail::JailedPath;
use simgate_tidy3d::results::from_download;
use simgate_verifier::{Run, Status, Verdict};

use super::synthetic::Synthetic;
use super::{Server, fixture_bytes, table};
use crate::assert_contains;

const WAVEGUIDE: &str = "synthetic_waveguide.hdf5";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Every folder and file of an artifact, whole or not.
fn artifacts(server: &Server) -> Vec<String> {
    let names = |folder| {
        std::fs::read_dir(folder)
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
    };
    let root = server.sandbox.artifacts();
    names(root.join("_incoming"))
        .chain(names(root).filter(|name| !name.starts_with(['_', '.']) && !name.ends_with(".html")))
        .collect()
}

#[test]
fn a_packed_file_gives_the_same_table_whatever_its_name() {
    let mut server = Server::new();
    let plain = server.normalize_fixture(WAVEGUIDE);
    server.put("Guía de onda (1).HDF5", &gzip(&fixture_bytes(WAVEGUIDE)));
    assert_eq!(
        table(&server.normalize("./Guía de onda (1).HDF5")),
        table(&plain)
    );
}

#[test]
fn unusable_files_get_their_cause_and_leave_nothing() {
    let whole = fixture_bytes(WAVEGUIDE);
    let packed = gzip(&whole);
    let mut foreign = hdf5_pure::FileBuilder::new();
    foreign.create_dataset("voltage").with_f64_data(&[1.0]);
    let flux = || Synthetic::new().flux("T", &[0.5]);
    let nested = (0..200).fold(json!(0), |inner, _| json!([inner]));
    let mut server = Server::new();
    for (bytes, cause) in [
        (Vec::new(), "not an HDF5 file"),
        (b"frequency,flux\n1,2\n".to_vec(), "not an HDF5 file"),
        (gzip(&[0; 1 << 16]), "not an HDF5 file"),
        (whole[..20].to_vec(), "cut short"),
        (whole[..whole.len() / 2].to_vec(), "cut short"),
        (whole[..whole.len() - 1].to_vec(), "cut short"),
        (packed[..packed.len() - 4].to_vec(), "cut short"),
        (foreign.finish().unwrap(), "Tidy3D did not write it"),
        (
            flux().with("/type", json!("Simulation")).bytes(),
            "use `validate_simulation`",
        ),
        (
            flux()
                .with("/type", json!("HeatChargeSimulationData"))
                .bytes(),
            "holds: HeatChargeSimulationData",
        ),
        (flux().with("/attrs", nested).bytes(), "recursion limit"),
        (
            flux()
                .with("/data/0/Ex", json!("ScalarFieldDataArray"))
                .bytes(),
            "lacks `/data/0/Ex",
        ),
        (flux().flux("T", &[0.5]).bytes(), "a name of its own"),
        (
            flux().with("/data", vec![0; 2001].into()).bytes(),
            "more than 2000 monitors",
        ),
    ] {
        server.put("bad.hdf5", &bytes);
        assert_contains(
            server.refusal(
                "normalize_local_result",
                json!({ "relative_path": "bad.hdf5" }),
            ),
            cause,
        );
        let root = JailedPath::root(server.sandbox.artifacts()).unwrap();
        assert_contains(
            format!(
                "{:#}",
                from_download(&root, "task", false, bytes.as_slice()).unwrap_err()
            ),
            cause,
        );
    }
    assert_eq!(artifacts(&server), [""; 0]);
}

#[cfg(unix)]
#[test]
fn an_oversized_file_is_refused_unread() {
    let mut server = Server::new();
    server.put("huge.hdf5", &fixture_bytes(WAVEGUIDE));
    let file = std::fs::File::options()
        .write(true)
        .open(server.sandbox.workspace().join("huge.hdf5"));
    // A hole, which takes no disk space.
    file.unwrap().set_len(65 << 30).unwrap();
    assert_contains(
        server.refusal(
            "normalize_local_result",
            json!({ "relative_path": "huge.hdf5" }),
        ),
        "larger than 64 GiB",
    );
    assert_eq!(artifacts(&server), [""; 0]);
}

#[cfg(unix)]
#[test]
fn no_path_or_id_leaves_its_folder() {
    let mut server = Server::new();
    let outside = server.sandbox.workspace().with_file_name("outside.hdf5");
    std::fs::write(&outside, fixture_bytes(WAVEGUIDE)).unwrap();
    std::os::unix::fs::symlink(&outside, server.sandbox.workspace().join("link.hdf5")).unwrap();
    for (path, cause) in [
        (outside.to_str().unwrap(), "absolute"),
        ("../outside.hdf5", "`..`"),
        ("link.hdf5", "symbolic link"),
    ] {
        assert_contains(
            server.refusal("normalize_local_result", json!({ "relative_path": path })),
            cause,
        );
    }
    for (id, cause) in [
        ("../workspace", "plain name"),
        ("_logs", "no artifact"),
        ("missing", "no such id"),
    ] {
        assert_contains(
            server.refusal("read_normalized_artifact", json!({ "artifact_id": id })),
            cause,
        );
    }
    assert_eq!(artifacts(&server), [""; 0]);
}

#[test]
fn damaged_bytes_give_an_error_or_a_whole_artifact_and_never_a_crash() {
    let whole = fixture_bytes("synthetic_diffraction.hdf5");
    let used: Vec<usize> = (0..whole.len()).filter(|&at| whole[at] != 0).collect();
    let mut random = fastrand::Rng::with_seed(6);
    let mut server = Server::new();
    let (mut made, mut refused) = (0, 0);
    for _ in 0..150 {
        let mut bytes = whole.clone();
        for _ in 0..4 {
            let at = used[random.usize(..used.len())] + random.usize(..3);
            bytes[at.min(whole.len() - 1)] = random.u8(..);
        }
        server.put("damaged.hdf5", &bytes);
        match server.client.call(
            "normalize_local_result",
            json!({ "relative_path": "damaged.hdf5" }),
        ) {
            Ok(_) => made += 1,
            Err(error) => {
                assert_contains(error, "cannot use `damaged.hdf5`");
                refused += 1;
            }
        }
    }
    assert!(made > 0 && refused > 0);
    assert_eq!(artifacts(&server).len(), made);
}

#[test]
fn a_download_keeps_its_file_and_the_services_word_on_divergence() {
    let mut server = Server::new();
    let root = JailedPath::root(server.sandbox.artifacts()).unwrap();
    let result = from_download(
        &root,
        "fdve-1",
        true,
        gzip(&fixture_bytes(WAVEGUIDE)).as_slice(),
    )
    .unwrap();
    assert_eq!(result.verdict, Verdict::Fail);
    let run = Run::open(&root, &result.artifact_id).unwrap();
    let record = run.record().unwrap().unwrap();
    assert!(record.manifest.contains_key("simulation_data.hdf5"));
    assert_eq!(run.check_evidence(&record).status, Status::Pass);
    let (_, details) = server
        .client
        .picture("show", json!({ "artifact_id": run.id() }))
        .unwrap();
    assert_eq!(details["checks"][0]["check"], "divergence");
}
