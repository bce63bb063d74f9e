//! Verdicts and sizes beside those of the official client.

use serde_json::{Value, json};

use super::{Validator, deviation, read, text};
use crate::{assert_contains, fixture};

/// The official client reads this as vacuum; we refuse it.
const DROPPED_DATA: &str = "doubtful/custom_medium_becomes_vacuum.json";

#[test]
fn verdicts_and_sizes_equal_the_official_ones_on_every_fixture() {
    let mut validator = Validator::new();
    let expected = read("expected.json");
    let cases = expected["cases"].as_object().unwrap();
    assert_eq!(cases.len(), 45);
    for (name, official) in cases.iter().filter(|case| case.0 != DROPPED_DATA) {
        let ours = validator.judge(text(name));
        assert_eq!(
            ours["valid"],
            official["verdict"] == "valid",
            "{name}: {ours}"
        );
        if official["verdict"] != "valid" {
            // The official path also names each type, which starts with a capital.
            let steps = official["errors"][0]["loc"].as_array().unwrap().iter();
            let path: String = steps
                .map(|step| match step.as_str() {
                    Some(kind) if kind.starts_with(char::is_uppercase) => String::new(),
                    Some(field) => format!(".{field}"),
                    None => format!("[{step}]"),
                })
                .collect();
            assert_contains(&ours["errors"][0]["path"], path.trim_start_matches('.'));
            continue;
        }
        let summary = &ours["summary"];
        let bytes = official["monitor_bytes"].as_object().unwrap().values();
        let bytes: f64 = bytes.map(|bytes| bytes.as_f64().unwrap()).sum();
        for (found, expected) in [
            (&summary["num_cells"], &official["num_cells"]),
            (&summary["num_time_steps"], &official["num_time_steps"]),
            (&summary["time_step_s"], &official["dt"]),
            (
                &summary["source_band_hz"][1],
                &official["source_frequency_range"][1],
            ),
            (
                &json!(summary["data_size_bytes"].as_f64().unwrap() + 1.0),
                &json!(bytes + 1.0),
            ),
        ] {
            assert!(
                deviation(found, expected) < 0.05,
                "{name}: {found}, not {expected}"
            );
        }
    }
}

#[test]
fn dropped_array_data_is_refused() {
    let mut validator = Validator::new();
    for name in [DROPPED_DATA, "invalid/custom_source_data_lost.json"] {
        let ours = validator.judge(text(name));
        assert_eq!(ours["valid"], false);
        assert_contains(&ours["errors"][0]["message"], ".hdf5");
    }
}

/// `SIMGATE_MUTATIONS="SEED COUNT"` tries other mutations.
#[test]
fn verdicts_equal_the_official_ones_on_seeded_mutations() {
    let mut validator = Validator::new();
    let setting = std::env::var("SIMGATE_MUTATIONS").unwrap_or("1 600".to_owned());
    let output = simgate_testkit::output_of(
        (validator.sandbox.official_python())
            .args(["-c", include_str!("mutate.py")])
            .arg(fixture("simulations/valid"))
            .args(setting.split(' ')),
    )
    .unwrap();
    let (mut valid, mut invalid, mut same_grid) = (0, 0, 0);
    let (mut refused, mut missed, mut other_grid) = (Vec::new(), Vec::new(), Vec::new());
    for line in String::from_utf8(output).unwrap().lines() {
        let official: Value = serde_json::from_str(line).unwrap();
        let ours = validator.judge(official["text"].as_str().unwrap());
        let case = format!(
            "{} {}: {} {}",
            official["of"], official["changes"], official["error"], ours["errors"]
        );
        valid += usize::from(official["valid"] == true);
        invalid += usize::from(official["valid"] == false);
        match (official["valid"].as_bool(), ours["valid"] == true) {
            (Some(true), false) => refused.push(case),
            (Some(false), true) => missed.push(case),
            (Some(true), true) => {
                match deviation(&ours["summary"]["num_cells"], &official["num_cells"]) {
                    0.0 => same_grid += 1,
                    0.05.. => other_grid.push(case),
                    _ => {}
                }
            }
            _ => {}
        }
    }
    println!(
        "{valid} valid, {} refused; {invalid} invalid, {} missed; cell count equal on {same_grid}, off by 5 % on {}",
        refused.len(),
        missed.len(),
        other_grid.len()
    );
    assert!(valid + invalid >= 500 && valid >= 150 && invalid >= 150);
    assert!(refused.is_empty(), "{refused:#?}");
    assert!(missed.len() * 50 <= invalid, "{missed:#?}");
    assert!(other_grid.len() * 50 <= valid, "{other_grid:#?}");
}
