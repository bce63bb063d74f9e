//! Verdicts, and the record that seals them.

use serde_json::{Value, json};
use simgate_testkit::assert_contains;
use simgate_verifier::sha256;

use crate::fixtures::{WAVEGUIDE, read_json, result_bytes};
use crate::replies::{check, file_of, number, table};
use crate::server::Server;
use crate::synthetic::Synthetic;

#[test]
fn each_fixture_fails_the_checks_that_it_was_made_to_fail() {
    let mut server = Server::new();
    for (name, expected) in [
        ("real_mode_solver_strip.hdf5", &[][..]),
        (WAVEGUIDE, &[]),
        ("synthetic_diffraction.hdf5", &["power_balance"]),
        (
            "synthetic_symmetry_undecayed.hdf5",
            &["field_decay", "power_balance"],
        ),
        (
            "synthetic_projection_diverged.hdf5",
            &["divergence", "field_decay", "finite_values"],
        ),
    ] {
        let result = server.normalize_fixture(name);
        let failed = result["checks"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|check| check["status"] == "fail");
        assert_eq!(
            failed.map(|check| &check["check"]).collect::<Vec<_>>(),
            expected.iter().collect::<Vec<_>>(),
            "{name}"
        );
        assert_eq!(result["verdict"] == "fail", !expected.is_empty());
        assert_eq!(
            result["notice"].to_string().contains("do not quote"),
            !expected.is_empty()
        );
    }
}

#[test]
fn each_check_changes_its_status_at_its_limit() {
    let flux = |value| Synthetic::new().flux("T", &[0.0, value]);
    let decay = |decay, shutoff: f64| {
        flux(0.5)
            .ended([9; 3], decay)
            .with("/simulation/shutoff", shutoff.into())
    };
    let gain = json!({ "type": "Medium", "conductivity": -1e-3, "allow_gain": true });
    let hidden_nan = |index| if index == [1, 1, 1] { f64::NAN } else { 1.0 };
    let mut server = Server::new();
    for (file, name, status) in [
        (decay("1.00e-05", 1e-5), "field_decay", "pass"),
        (decay("2.00e-05", 1e-5), "field_decay", "warn"),
        (decay("2.00e-03", 1e-5), "field_decay", "fail"),
        (decay("5.00e-04", 1e-3), "field_decay", "warn"),
        (decay("9.00e-02", 0.1), "field_decay", "fail"),
        (decay("1.00e-07", 0.0), "field_decay", "pass"),
        (decay("5.00e-01", 0.0), "field_decay", "fail"),
        (decay("nan", 1e-5), "field_decay", "fail"),
        (flux(0.5).with("/log", Value::Null), "field_decay", "skip"),
        (flux(0.5).with("/log", Value::Null), "solver_log", "warn"),
        (decay("1e-9\nWARNING: a mode", 1e-5), "solver_log", "warn"),
        (flux(1.005), "power_balance", "pass"),
        (flux(1.03), "power_balance", "warn"),
        (flux(1.06), "power_balance", "fail"),
        (flux(-1.06), "power_balance", "fail"),
        (
            flux(1.5).with("/simulation/medium", gain),
            "power_balance",
            "warn",
        ),
        (flux(f64::NEG_INFINITY), "finite_values", "fail"),
        (
            flux(0.5).volume("E", 40, hidden_nan),
            "finite_values",
            "fail",
        ),
        (flux(0.0), "monitor_data", "warn"),
        (
            flux(0.5).with("/data/0/flux", json!("OtherDataArray")),
            "monitor_data",
            "warn",
        ),
        (
            flux(0.5).with("/data/0/monitor/name", json!("other")),
            "monitor_data",
            "warn",
        ),
        (Synthetic::new(), "monitor_data", "fail"),
        (
            flux(0.5).with("/diverged", json!(true)),
            "divergence",
            "fail",
        ),
        (flux(0.5), "setup_review", "pass"),
        (
            flux(0.5).with("/simulation/run_time", json!(1e-15)),
            "setup_review",
            "warn",
        ),
    ] {
        let result = server.normalize_bytes(&file.bytes());
        assert_eq!(check(&result, name)["status"], status, "{result:#}");
    }
    // The TM-like mode of this file has a plane of only 2 × 1.5 µm.
    let modes = server.normalize_fixture("real_mode_solver_strip.hdf5");
    assert_eq!(check(&modes, "mode_confinement")["status"], "warn");
    assert_contains(check(&modes, "mode_confinement"), "mode 1");
}

#[test]
fn what_the_real_solver_writes_is_understood() {
    let mut server = Server::new();
    let cramped = server.normalize_case("cramped_plane");
    assert_eq!(check(&cramped, "mode_confinement")["status"], "warn");
    let roomy = server.normalize_case("strip_10");
    assert_eq!(roomy["verdict"], "pass", "{roomy:#}");
    let grating = server.normalize_case("synthetic_evanescent_orders");
    assert_eq!(grating["verdict"], "pass", "{grating:#}");

    // With a period of 1.9 µm the same orders propagate, so their NaN is a fault.
    let mut bytes = Vec::new();
    let packed = result_bytes("cases/synthetic_evanescent_orders.hdf5.gz");
    std::io::copy(&mut flate2::read::GzDecoder::new(&packed[..]), &mut bytes).unwrap();
    let before = br#""sim_size":[0.9"#;
    let at = bytes
        .windows(before.len())
        .position(|window| window == before)
        .unwrap();
    bytes[at..at + before.len()].copy_from_slice(br#""sim_size":[1.9"#);
    assert_eq!(
        check(&server.normalize_bytes(&bytes), "finite_values")["status"],
        "fail"
    );
}

#[test]
fn a_diverged_run_gets_advice_on_its_divergence_alone() {
    let mut server = Server::new();
    let flagged = server.normalize_fixture("synthetic_projection_diverged.hdf5");
    let exploded = Synthetic::new().flux("T", &[1e9]).ended([9; 3], "nan");
    for result in [flagged, server.normalize_bytes(&exploded.bytes())] {
        let checks = result["checks"].as_array().unwrap().iter();
        let fixes: Vec<&str> = checks.filter_map(|it| it["fix"].as_str()).collect();
        assert!(
            !fixes.is_empty() && fixes.iter().all(|fix| fix.contains("`courant`")),
            "{fixes:?}"
        );
    }
}

#[test]
fn every_warning_of_the_log_is_shown_whole_and_the_log_can_be_read() {
    let mut log = "\
[10:00:01] WARNING: Mode field at frequency index 0, mode index 1 does not decay
           at the plane boundaries.
           WARNING: A structure is closer to the PML than half of a wavelength,
           which can make the run diverge.
"
    .to_owned();
    for step in 0..300 {
        log += &format!("- Time step {step} / time 1e-13s, field decay: 1e-06\n");
    }
    let file = Synthetic::new().flux("T", &[0.5]).with("/log", json!(log));
    let mut server = Server::new();
    let result = server.normalize_bytes(&file.bytes());
    let detail = &check(&result, "solver_log")["detail"];
    assert_contains(detail, "does not decay at the plane boundaries.");
    assert_contains(
        detail,
        "half of a wavelength, which can make the run diverge.",
    );
    let (mut read, mut offset) = (String::new(), json!(0));
    while !offset.is_null() {
        let arguments =
            json!({ "artifact_id": result["artifact_id"], "log": true, "offset": offset });
        let mut page = server.call("read_normalized_artifact", arguments);
        read += &format!("{}\n", page["solver_log"].as_str().unwrap());
        offset = page["next_offset"].take();
    }
    assert_eq!(read, log);
}

#[test]
fn an_artifact_is_a_sealed_run_whose_numbers_point_into_its_table() {
    let mut server = Server::new();
    let result = server.normalize_fixture(WAVEGUIDE);
    assert_eq!(result["verdict"], "pass", "{result:#}");
    let audit = server.sandbox.launch.audit(&file_of(&result, "")).unwrap();
    assert_eq!(audit["intact"], true);
    let record = read_json(&file_of(&result, "record.json"));
    assert_eq!(record["engine"]["version"], "2.12.1");
    let digest = sha256(result_bytes(WAVEGUIDE));
    assert_eq!(
        read_json(&file_of(&result, "metadata.json"))["source"]["sha256"],
        digest
    );
    let table = table(&result);
    let quantities = record["quantities"].as_array().unwrap();
    assert_eq!(quantities.len(), 7);
    for quantity in quantities {
        assert_eq!(quantity["standing"], "provisional");
        let row: usize = quantity["field"]
            .as_str()
            .unwrap()
            .strip_prefix("real, row ")
            .unwrap()
            .parse()
            .unwrap();
        assert_eq!(quantity["value"], number(&table[row], "real"));
    }

    let path = file_of(&result, "observables.csv");
    std::fs::write(
        &path,
        std::fs::read_to_string(&path)
            .unwrap()
            .replace("0.97", "0.99"),
    )
    .unwrap();
    let refusal = server.refusal(
        "read_normalized_artifact",
        json!({ "artifact_id": result["artifact_id"] }),
    );
    assert_contains(refusal, "changed after the artifact was sealed");
}
