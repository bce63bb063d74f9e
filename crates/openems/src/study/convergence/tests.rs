//! Error bars of series whose limits are known.

use simgate_antenna::quantities::{ConvergenceRule, Metric, Tolerance};
use simgate_antenna::samples::tuned_patch;
use simgate_antenna::scene::Method;
use simgate_verifier::{Gate, Status};

use super::series::WIDER_PORT;
use super::*;
use crate::store::convergence::MeshResult;

const REFINEMENTS: [f64; 3] = [1.0, REFINEMENT_RATIO, 2.0];

/// A ladder on which the named metrics took these values.
fn ladder(metrics: Vec<Metric>, series: &[(&str, [f64; 3])]) -> MeshLadder {
    let mesh = |index: usize| MeshResult {
        refinement: REFINEMENTS[index],
        run_id: None,
        cells: None,
        values: series
            .iter()
            .map(|&(name, values)| (name.to_owned(), Some(values[index])))
            .collect(),
    };
    let scene = Scene {
        method: Method::Article,
        ..tuned_patch()
    };
    let mut ladder = MeshLadder::new(metrics, &scene);
    ladder.meshes = (0..3).map(mesh).collect();
    ladder
}

fn study(f_res_mhz: [f64; 3], s11_min_db: [f64; 3]) -> Convergence {
    let series = [
        ("f_res_ghz", f_res_mhz.map(|mhz| mhz / 1e3)),
        ("s11_min_db", s11_min_db),
    ];
    ladder(quantities::metrics(), &series).conclude()
}

#[test]
fn any_metric_with_a_rule_is_extrapolated_and_rests_on_its_own_check() {
    let rule = ConvergenceRule::new("ratio", Tolerance::Absolute(0.5));
    let metric = Metric::new("ratio_db", "dB", |_| Vec::new()).converging(rule);
    // An error of second order in the cell size, about a limit of 12.
    let values = REFINEMENTS.map(|refinement| 12.0 + 0.8 / refinement.powi(2));
    let ladder = ladder(vec![metric], &[("ratio_db", values)]);
    let quantities = ladder.quantities(&ladder.conclude());
    let limit = quantities
        .iter()
        .find(|quantity| quantity.name == "ratio_extrapolated")
        .unwrap();
    simgate_testkit::assert_near(serde_json::json!(limit.value), 12.0, 1e-9);
    assert_eq!(limit.gate, Gate::of(["ratio"]));
}

#[test]
fn a_drifting_match_is_blamed_on_the_thin_port_and_keeps_the_resonances_error_bar() {
    let drifting = study([2461.76, 2469.60, 2471.56], [-30.0, -20.0, -15.0]);
    assert!(!drifting.converged && drifting.estimates["s11_min"].is_none());
    assert!(drifting.resonance().is_some());
    let finding = Convergence::finding(Some(&drifting));
    assert_eq!(finding.status, Status::Warn);
    assert_eq!(finding.fix.as_deref(), Some(WIDER_PORT));
}

/// The values are from the article's control study, whose mesh divisors rise by about √2.
#[test]
fn the_articles_patch_converges_on_its_published_limit_and_its_dipole_does_not() {
    let patch = study([2461.76, 2469.60, 2471.56], [-15.0; 3]);
    let resonance = patch.resonance().unwrap();
    assert!(patch.converged);
    assert!((resonance.value - 2.4730).abs() < resonance.uncertainty);
    assert!((2.46176f64 - 2.4730).abs() < resonance.own_mesh_uncertainty);

    let dipole = study([915.73, 926.68, 932.52], [-15.0; 3]);
    assert!(!dipole.converged && dipole.resonance().is_none());
    assert_eq!(Convergence::finding(Some(&dipole)).status, Status::Warn);
}

#[test]
fn three_meshes_that_agree_by_chance_still_get_an_error_bar() {
    let resonance = study([2450.0; 3], [-15.0; 3]).resonance().unwrap();
    assert!(resonance.uncertainty > 0.001);
}

#[test]
fn meshes_that_agree_do_not_hide_the_uncertain_inductance_of_the_port() {
    let mut ladder = ladder(quantities::metrics(), &[("f_res_ghz", [2.24; 3])]);
    ladder.variations.port_inductance = Some([("f_res_ghz".to_owned(), Some(2.23))].into());
    assert!(ladder.conclude().resonance().unwrap().uncertainty > 0.01);
}

#[test]
fn the_reflection_from_mur_faces_widens_the_error_bar_or_withholds_it() {
    let with_pml_at = |f_ghz: f64| {
        let mut ladder = ladder(
            quantities::metrics(),
            &[("f_res_ghz", [0.9000, 0.9010, 0.9015])],
        );
        ladder.variations.open_boundaries = Some([("f_res_ghz".to_owned(), Some(f_ghz))].into());
        ladder.conclude()
    };
    assert!(with_pml_at(0.903).resonance().unwrap().uncertainty > 0.003);
    let detuned = with_pml_at(0.910);
    assert!(detuned.resonance().is_none());
    assert!(detuned.checks[0].fix.as_ref().unwrap().contains("PML_8"));
}
