//! Result files that the official client writes, and an artifact's page in a browser.

use serde_json::json;
use simgate_testkit::{assert_contains, browse};

use crate::fixtures::read_json;
use crate::needs_engine::official_client::run_script;
use crate::official_arrays::{assert_coordinates, assert_values};
use crate::replies::{assert_covers, check, select, table};
use crate::server::{DEMO_MODES, Server};
use crate::synthetic::Synthetic;

#[test]
fn files_that_the_official_client_writes_read_as_it_reads_them() {
    let mut server = Server::new();
    server.run_demo();
    let workspace = server.sandbox.workspace();
    std::fs::copy(workspace.join(DEMO_MODES), workspace.join("strip.hdf5.gz")).unwrap();
    let cells_across_slab = ["2", "4", "8", "16", "32"];
    run_script("write_results.py", &workspace, &cells_across_slab);
    let mut slabs = Vec::new();
    for (name, monitors) in read_json(&server.sandbox.workspace().join("expected.json"))
        .as_object()
        .unwrap()
    {
        let result = server.normalize(name);
        assert_eq!(check(&result, "finite_values")["status"], "pass", "{name}");
        let table = table(&result);
        for (monitor, quantities) in monitors.as_object().unwrap() {
            for (quantity, array) in quantities.as_object().unwrap() {
                let (rows, what) = (
                    select(&table, monitor, quantity),
                    format!("{name}: {monitor}: {quantity}"),
                );
                assert_values(&rows, &array["values_row_major"], 1e-9, &what);
                assert_coordinates(&rows, &array["coords"], &what);
            }
        }
        if name.starts_with("slab") {
            slabs.push(result["artifact_id"].clone());
        }
    }

    let coarse = server.call("compare_results", json!({ "artifact_ids": slabs[..3] }));
    assert_covers(&coarse["results"][0], slab_index());
    let fine = server.call("compare_results", json!({ "artifact_ids": slabs[2..] }));
    let index = &fine["results"][0];
    let error = (index["value"].as_f64().unwrap() - slab_index()).abs();
    assert!(
        error < index["uncertainty"].as_f64().unwrap() && error < 0.002,
        "{fine:#}"
    );
}

/// The effective index of TE0 in a 200 nm slab of index 2 in air at 1.5 µm, by bisection of κ·tan(κd/2) = γ.
fn slab_index() -> f64 {
    let wavenumber = std::f64::consts::TAU / 1.5;
    let (mut low, mut high) = (1.0_f64, 2.0);
    for _ in 0..50 {
        let index = low.midpoint(high);
        let (inside, outside) = ((4.0 - index * index).sqrt(), (index * index - 1.0).sqrt());
        if inside * (wavenumber * inside * 0.1).tan() > outside {
            low = index;
        } else {
            high = index;
        }
    }
    low
}

#[test]
fn an_artifacts_page_shows_its_plot_and_calls_its_numbers_provisional() {
    let mut server = Server::new();
    let ids = [20, 30].map(|cells| {
        let file = Synthetic::new()
            .flux("T", &[0.25, 0.5, 0.7])
            .ended([cells; 3], "9e-06");
        server.normalize_bytes(&file.bytes())["artifact_id"].take()
    });
    server.call("compare_results", json!({ "artifact_ids": ids }));
    let pages = browse(&server.sandbox.artifacts()).unwrap();
    for id in ids {
        let page = &pages[id.as_str().unwrap()];
        assert_contains(page["text"].as_str().unwrap(), "0.5\tprovisional");
        assert_eq!(
            page["plots"],
            json!(["Cross-sections, in µm", "T: transmission"])
        );
    }
}
