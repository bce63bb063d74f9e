//! The mode solver against femwell, on the guides of `simulaciones/mode-solver`.

use serde_json::json;
use simgate_testkit::repository;

use crate::fixtures::read_json;
use crate::server::Server;

#[test]
fn every_error_bar_is_small_and_covers_an_independent_solver() {
    let folder = repository().join("simulaciones/mode-solver");
    let mut table = csv::Reader::from_path(folder.join("references.csv")).unwrap();
    let references: Vec<(String, usize, f64, f64, f64, f64)> =
        table.deserialize().map(Result::unwrap).collect();
    let cases = read_json(&folder.join("cases.json"));
    let mut server = Server::new();
    assert!(cases.as_object().unwrap().len() >= 20);
    for (name, case) in cases.as_object().unwrap() {
        let mut arguments = json!({ "wavelength_um": case["wavelength_um"], "num_modes": case["num_modes"], "max_wait_s": 600 });
        match case.get("guide") {
            Some(guide) => arguments["guide"] = guide.clone(),
            None => arguments["simulation_json"] = case["simulation"].to_string().into(),
        }
        let solved = server.call("solve_modes", arguments);
        let rows: Vec<_> = references.iter().filter(|row| row.0 == *name).collect();
        assert_eq!(case["num_modes"], rows.len(), "{name}");
        for &(_, mode, n_eff, n_eff_error, k_eff, k_eff_error) in rows {
            let ours = |field: &str| solved["modes"][mode][field].as_f64().unwrap();
            let (difference, bar) = (ours("n_eff") - n_eff, ours("n_eff_uncertainty"));
            println!("{name},{mode},{},{bar},{difference:.1e}", ours("n_eff"));
            assert!(
                bar <= 0.002 && difference.abs() <= bar + n_eff_error,
                "{name}: {solved}"
            );
            let db_per_cm = 40.0 * std::f64::consts::PI * std::f64::consts::LOG10_E * 1e4
                / case["wavelength_um"].as_f64().unwrap();
            let allowed =
                ours("loss_uncertainty_db_per_cm") + db_per_cm * (k_eff_error + 1e-4 * k_eff);
            assert!(
                (ours("loss_db_per_cm") - db_per_cm * k_eff).abs() <= allowed,
                "{name}: {solved}"
            );
        }
    }
}
