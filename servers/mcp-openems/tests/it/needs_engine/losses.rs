//! The loss of copper and of dielectrics, against closed forms.

use serde_json::json;
use simgate_testkit::assert_near;

use crate::replies::{assert_finding, number};
use crate::workspace::{Workspace, model};

const LINE_LENGTH_M: f64 = 0.06;

/// The power that a solved two-port neither reflects nor passes on, in dB for each metre of line.
fn attenuation_db_per_m(workspace: &Workspace, f_ghz: f64) -> f64 {
    let table = workspace.text("results/s_params.csv");
    let cells = |row: &str| {
        row.split(',')
            .map(|cell| cell.parse().unwrap())
            .collect::<Vec<f64>>()
    };
    let row = table
        .lines()
        .skip(1)
        .map(cells)
        .find(|row| row[0] >= f_ghz)
        .unwrap();
    let returned: f64 = row[1..]
        .iter()
        .map(|level_db| 10_f64.powf(level_db / 10.0))
        .sum();
    -10.0 * returned.log10() / LINE_LENGTH_M
}

#[test]
fn a_copper_line_has_wheelers_loss_and_no_resonance() {
    let mut workspace = Workspace::with_model(&model("line_copper"));
    let results = workspace.run();
    assert_eq!(results["verdict"], "pass", "{results:#}");
    // A line of perfect metal shows what the ports radiate.
    let mut perfect = model("line_copper");
    perfect["materials"]["cu"] = json!({ "type": "metal" });
    let mut without_copper = Workspace::with_model(&perfect);
    without_copper.run();
    let [total, radiated] = [&workspace, &without_copper].map(|it| attenuation_db_per_m(it, 3.0));
    // The incremental inductance rule gives 1.23 dB/m at 3 GHz.
    assert_near(total - radiated, 1.23, 0.1 * 1.23);

    assert!(results["bw_10db"].is_null());
    assert_eq!(
        workspace.claim("f_res_ghz", &results["f_res_ghz"]),
        "no_evidence"
    );
    let level = &results["quantities"]["transmission_at_centre_db"];
    assert_eq!(
        workspace.claim("transmission_at_centre_db", level),
        "supported"
    );
}

#[test]
fn the_dielectric_loss_of_a_line_rises_with_the_frequency() {
    let mut model = model("line_copper");
    model["materials"]["cu"] = json!({ "type": "metal" });
    model["materials"]["sub"] =
        json!({ "type": "dielectric", "eps_r": 3.55, "tan_d": 0.02, "tan_d_freq_ghz": 10 });
    let mut workspace = Workspace::with_model(&model);
    workspace.run();
    // α = 27.3·εr·(εeff − 1)·tan δ / ((εr − 1)·√εeff·λ₀), with εeff = 2.79 by Hammerstad and Jensen.
    for f_ghz in [2.0, 3.5, 5.0] {
        let expected = 27.3 * 3.55 * 1.79 * 0.02 / (2.55 * 2.79_f64.sqrt()) * f_ghz / 0.299_792;
        assert_near(
            attenuation_db_per_m(&workspace, f_ghz),
            expected,
            0.04 * expected,
        );
    }
}

#[test]
fn a_loss_tangent_holds_at_the_resonance_whatever_frequency_it_names() {
    let efficiency_pct = |tan_d_freq_ghz: Option<f64>| {
        let mut model = model("tand_default");
        if let Some(f_ghz) = tan_d_freq_ghz {
            model["materials"]["sub"]["tan_d_freq_ghz"] = f_ghz.into();
        }
        number(&Workspace::with_model(&model).run()["farfield"][0]["rad_efficiency_pct"])
    };
    let at_resonance = efficiency_pct(Some(5.8));
    // The cavity model gives 1/(1 + Q·tan δ), with a radiation Q of 15 to 20 for this patch.
    assert_near(at_resonance, 74.0, 4.0);
    for named in [None, Some(4.6)] {
        assert_near(efficiency_pct(named), at_resonance, 0.5);
    }
}

#[test]
fn the_efficiency_is_withheld_where_the_port_accepts_next_to_nothing() {
    let mut model = model("lossless_patch");
    model["mesh"] = json!({ "divisor": 15, "thin_layer_cells": 3 });
    let mut workspace = Workspace::with_model(&model);
    let at_resonance = workspace.run()["farfield"][0].take();
    assert_near(&at_resonance["rad_efficiency_pct"], 100.0, 2.0);

    let later = workspace.finish("oems_farfield_evaluate", json!({ "freqs_ghz": [1.2] }));
    assert_finding(&later, "power_balance", "warn", "at 1.2000 GHz");
    let efficiency = &later["farfield"][0]["rad_efficiency_pct"];
    assert_eq!(
        workspace.claim("rad_efficiency_pct@1.2GHz", efficiency),
        "no_evidence"
    );
    let name = format!(
        "rad_efficiency_pct@{:.3}GHz",
        number(&at_resonance["f_ghz"])
    );
    assert_eq!(
        workspace.claim(&name, &at_resonance["rad_efficiency_pct"]),
        "supported"
    );
}
