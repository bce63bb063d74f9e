//! Normalized values against the official client and closed forms.

use serde_json::{Value, json};
use simgate_tidy3d::results::EXAMPLE;

use super::synthetic::Synthetic;
use super::{Row, Server, check, file_of, number, read_json, reals, select, table};
use crate::fixture;

const MODE_SOLVER: &str = "<<<MODE_SOLVER_MONITOR>>>";

#[test]
fn every_array_of_the_fixtures_equals_the_official_clients() {
    let expected = read_json(&fixture("results/expected.json"));
    let mut server = Server::new();
    let mut compared = 0;
    for (name, file) in expected["files"].as_object().unwrap() {
        let result = server.normalize_fixture(name);
        let (table, metadata) = (
            table(&result),
            read_json(&file_of(&result, "metadata.json")),
        );
        assert_eq!(metadata["result_type"], file["root_type"]);
        assert_eq!(metadata["final_field_decay"], file["final_decay"]);
        assert_eq!(metadata["shutoff"], file["shutoff"]);
        let monitors = file
            .get("monitors")
            .cloned()
            .unwrap_or_else(|| json!({ MODE_SOLVER: file }));
        for (monitor, data) in monitors.as_object().unwrap() {
            let entry = named(&metadata["monitors"], monitor);
            let whole = data.get("symmetry_expanded").unwrap_or(&data["stored"]);
            for (array, facts) in [whole, &data["derived"]]
                .into_iter()
                .filter_map(Value::as_object)
                .flatten()
            {
                let quantity = match (array.as_str(), entry["type"].as_str().unwrap()) {
                    ("power", "ModeData") => "mode_power",
                    ("power", "DiffractionData") => "diffraction_power",
                    ("power", _) => "far_field_power",
                    (same, _) => same,
                };
                let what = format!("{name}: {monitor}: {quantity}");
                assert_summary(
                    named(&entry["quantities"], quantity),
                    &select(&table, monitor, quantity),
                    facts,
                    &what,
                );
                compared += 1;
            }
        }
    }
    assert_eq!(compared, 50);
}

#[test]
fn files_that_the_official_client_writes_read_as_it_reads_them() {
    let mut server = Server::new();
    server.put("strip.hdf5.gz", EXAMPLE);
    let cells = ["2", "4", "8", "16", "32"];
    simgate_testkit::output_of(
        server
            .sandbox
            .official_python()
            .args(["-c", include_str!("official.py")])
            .args(cells),
    )
    .unwrap();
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
        slabs.extend(
            name.starts_with("slab")
                .then(|| result["artifact_id"].clone()),
        );
    }

    let coarse = server.call("compare_results", json!({ "artifact_ids": slabs[..3] }));
    assert_eq!(coarse["converged"], false, "{coarse:#}");
    let fine = server.call("compare_results", json!({ "artifact_ids": slabs[2..] }));
    let index = &fine["results"][0];
    let error = (index["value"].as_f64().unwrap() - slab_index()).abs();
    assert!(
        error < index["uncertainty"].as_f64().unwrap() && error < 0.002,
        "{fine:#}"
    );
}

/// TE0 of 200 nm of index 2 in air at 1.5 µm, by bisection of κ·tan(κd/2) = γ.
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
fn transmission_follows_the_amplitude_and_direction_of_the_source() {
    let mut server = Server::new();
    let base = Synthetic::new().flux("T", &[-0.8]);
    let source = |pointer: &str, value: Value| {
        base.clone()
            .with(&format!("/simulation/sources/0/{pointer}"), value)
    };
    let two_sources = Value::from(vec![base.root["simulation"]["sources"][0].clone(); 2]);
    for (file, expected) in [
        (base.clone(), vec![-0.8]),
        (source("direction", json!("-")), vec![0.8]),
        (
            base.clone().with("/data/0/monitor/normal_dir", json!("-")),
            vec![0.8],
        ),
        (source("source_time/amplitude", json!(2)), vec![-0.2]),
        (source("type", json!("PointDipole")), vec![]),
        (
            base.clone()
                .with("/simulation/normalize_index", Value::Null),
            vec![],
        ),
        (
            base.clone().with("/simulation/sources", two_sources),
            vec![],
        ),
    ] {
        let result = server.normalize_bytes(&file.bytes());
        let table = table(&result);
        assert_eq!(
            reals(&table, "T", "transmission"),
            expected,
            "{}",
            file.root
        );
        assert_eq!(reals(&table, "T", "flux"), [-0.8]);
        assert_eq!(
            check(&result, "power_balance")["status"] == "skip",
            expected.is_empty()
        );
    }
    let scattering =
        source("type", json!("TFSF")).with("/simulation/sources/0/source_time/amplitude", json!(2));
    assert_eq!(
        reals(
            &table(&server.normalize_bytes(&scattering.bytes())),
            "T",
            "cross_section"
        ),
        [-0.2]
    );
}

#[test]
fn s_parameters_lose_the_sources_phase_and_are_conjugated_for_touchstone() {
    let mut bytes = super::fixture_bytes("synthetic_waveguide.hdf5");
    let (before, after) = (
        br#""amplitude":1.0,"phase":0.0"#,
        br#""amplitude":2.0,"phase":0.5"#,
    );
    let at = bytes
        .windows(before.len())
        .position(|window| window == before)
        .unwrap();
    bytes[at..at + after.len()].copy_from_slice(after);
    let mut server = Server::new();
    let result = server.normalize_bytes(&bytes);
    let table = table(&result);
    let polar = |row: &Row| {
        (
            number(row, "real").hypot(number(row, "imag")),
            number(row, "imag").atan2(number(row, "real")),
        )
    };
    let forward = |quantity| -> Vec<&Row> {
        select(&table, "modes", quantity)
            .into_iter()
            .filter(|row| row["direction"] == "+" && row["mode_index"] == "0")
            .collect()
    };
    let touchstone = std::fs::read_to_string(file_of(&result, "monitor_0_plus.s1p")).unwrap();
    let lines: Vec<&str> = touchstone
        .lines()
        .rev()
        .take_while(|line| !line.starts_with('#'))
        .collect();
    assert_eq!(lines.len(), 3);
    for (point, line) in lines.into_iter().enumerate() {
        let (size, angle) = polar(forward("amps")[point]);
        let (real, imaginary) = (
            size / 2.0 * (angle - 0.5).cos(),
            size / 2.0 * (angle - 0.5).sin(),
        );
        let row = forward("s_parameter")[point];
        let stored: Vec<f64> = line.split(' ').map(|text| text.parse().unwrap()).collect();
        for (ours, expected) in [
            (number(row, "real"), real),
            (number(row, "imag"), imaginary),
            (
                number(forward("s_parameter_db")[point], "real"),
                20.0 * (size / 2.0).log10(),
            ),
            (
                number(forward("mode_transmission")[point], "real"),
                size * size / 4.0,
            ),
            (stored[0], number(row, "frequency_hz") / 1e9),
            (stored[1], real),
            (stored[2], -imaginary),
        ] {
            assert!((ours - expected).abs() < 1e-8, "{ours} is not {expected}");
        }
    }
}

#[test]
fn a_large_field_is_thinned_and_its_peak_is_still_found() {
    let field = |[x, y, z]: [usize; 3]| {
        if [x, y, z] == [1, 2, 57] {
            -1e7
        } else {
            (x * 10_000 + y * 100 + z) as f64
        }
    };
    let mut server = Server::new();
    let result = server.normalize_bytes(
        &Synthetic::new()
            .volume("E", 60, field)
            .flux("T", &[0.5; 300])
            .bytes(),
    );
    let (table, metadata) = (
        table(&result),
        read_json(&file_of(&result, "metadata.json")),
    );
    assert_eq!(table[0]["quantity"], "transmission");
    assert_eq!(select(&table, "T", "flux").len(), 300);
    let rows = select(&table, "E", "Ex");
    assert_eq!(rows.len(), 4096);
    assert_eq!(number(rows[4095], "real"), 595_959.0);
    for row in rows {
        let index =
            ["x_um", "y_um", "z_um"].map(|column| (number(row, column) * 100.0).round() as usize);
        assert_eq!(number(row, "real"), field(index));
    }
    let details = &metadata["monitors"][0]["quantities"][0]["details"];
    assert_eq!(details["range"], json!([-1e7, 595_959.0]));
    assert_eq!(details["peak_at"]["z_um"], 0.57);
    assert_eq!(
        (&details["axes"][0]["points"], &details["axes"][0]["kept"]),
        (&json!(60), &json!(16))
    );
    crate::assert_contains(&metadata["thinning"], "at most 4096");
}

#[test]
fn the_table_is_bounded_and_fields_give_way_to_spectra() {
    let file = (0..50).fold(Synthetic::new(), |file, index| {
        file.volume(&format!("E{index}"), 16, |_| 1.0)
    });
    let mut server = Server::new();
    let result = server.normalize_bytes(&file.flux("T", &[0.5; 2000]).bytes());
    let text = std::fs::read_to_string(file_of(&result, "observables.csv")).unwrap();
    assert!((150_000..=200_001).contains(&text.lines().count()));
    assert_eq!(
        text.lines()
            .filter(|line| line.starts_with("T,flux"))
            .count(),
        2000
    );
    assert!(result.to_string().len() < 8000);
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    list.as_array()
        .unwrap()
        .iter()
        .find(|entry| entry["name"] == name)
        .unwrap()
}

fn column(dimension: &str) -> String {
    match dimension {
        "f" => "frequency_hz".to_owned(),
        "t" => "time_s".to_owned(),
        "x" | "y" | "z" | "r" => format!("{dimension}_um"),
        "theta" | "phi" => format!("{dimension}_rad"),
        other => other.replace("orders", "order"),
    }
}

fn scalar(value: &Value) -> f64 {
    match value.as_str() {
        Some("+") => 1.0,
        Some("-") => -1.0,
        Some(text) => text.parse().unwrap(),
        None => value.as_f64().unwrap(),
    }
}

fn pair(value: &Value) -> [f64; 2] {
    if value.is_array() {
        [scalar(&value[0]), scalar(&value[1])]
    } else {
        [scalar(value), 0.0]
    }
}

fn parts(row: &Row) -> [f64; 2] {
    [number(row, "real"), number(row, "imag")]
}

#[track_caller]
fn assert_close(ours: [f64; 2], theirs: [f64; 2], limit: f64, what: &str) {
    let close = |part: usize| {
        (ours[part] - theirs[part]).abs() <= limit
            || ours[part].to_string() == theirs[part].to_string()
    };
    assert!(close(0) && close(1), "{what}: {ours:?} is not {theirs:?}");
}

/// `tolerance` is a share of the largest value.
fn assert_values(rows: &[&Row], values: &Value, tolerance: f64, what: &str) {
    let values: Vec<_> = values.as_array().unwrap().iter().map(pair).collect();
    assert_eq!(rows.len(), values.len(), "{what}");
    let sizes = values.iter().flatten().map(|part| part.abs());
    let largest = sizes.filter(|size| size.is_finite()).fold(0.0, f64::max);
    for (row, value) in rows.iter().zip(values) {
        assert_close(parts(row), value, tolerance * largest, what);
    }
}

fn assert_coordinates(rows: &[&Row], coordinates: &Value, what: &str) {
    let mut step = 1;
    for (dimension, points) in coordinates.as_object().unwrap().iter().rev() {
        let points = points.as_array().unwrap();
        for (index, row) in rows.iter().enumerate() {
            assert_eq!(
                number(row, &column(dimension)),
                scalar(&points[index / step % points.len()]),
                "{what}"
            );
        }
        step *= points.len();
    }
}

fn assert_summary(entry: &Value, rows: &[&Row], facts: &Value, what: &str) {
    let details = &entry["details"];
    // The client computes in the precision of the file.
    let tolerance = if ["float32", "complex64"].contains(&facts["dtype"].as_str().unwrap())
        || what.contains("power")
    {
        1e-6
    } else {
        1e-12
    };
    let limit = tolerance * scalar(&facts["max_abs"]);
    assert_eq!(details["non_finite"], facts["non_finite"], "{what}");
    assert_close(
        pair(&details["peak_magnitude"]),
        pair(&facts["max_abs"]),
        limit,
        what,
    );
    for (index, dimension) in facts["dims"].as_array().unwrap().iter().enumerate() {
        let (axis, dimension) = (&details["axes"][index], dimension.as_str().unwrap());
        assert_eq!(axis["name"], column(dimension), "{what}");
        assert_eq!(axis["points"], facts["shape"][index], "{what}");
        assert_eq!(
            pair(&axis["ends"]),
            pair(&facts["coord_ends"][dimension]),
            "{what}"
        );
    }
    match facts.get("values_row_major") {
        Some(values) => assert_values(rows, values, tolerance, what),
        None => {
            assert_close(parts(rows[0]), pair(&facts["first"]), limit, what);
            assert_close(
                parts(rows[rows.len() - 1]),
                pair(&facts["last"]),
                limit,
                what,
            );
        }
    }
    if entry["rows"] == entry["values"] {
        let finite = rows
            .iter()
            .map(|row| parts(row))
            .filter(|parts| parts.iter().all(|part| part.is_finite()));
        let sum = finite.fold([0.0; 2], |sum, value| {
            [sum[0] + value[0], sum[1] + value[1]]
        });
        assert_close(sum, pair(&facts["sum"]), limit * rows.len() as f64, what);
    }
}
