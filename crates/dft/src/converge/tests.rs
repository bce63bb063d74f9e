//! Ladders over observables with a closed form.

use super::*;

/// An observable given by a formula.
struct ClosedForm {
    /// The arguments are the cutoff in eV and the number of k-points on one axis.
    formula: fn(f64, f64) -> f64,
    tolerance: Option<f64>,
}

impl ClosedForm {
    fn new(formula: fn(f64, f64) -> f64, tolerance: Option<f64>) -> Self {
        Self { formula, tolerance }
    }
}

impl Observable for ClosedForm {
    fn read(&mut self, conditions: &Conditions, _: Axis) -> Result<Vec<Reading>> {
        let value = (self.formula)(conditions.parameters.ecut_ev, conditions.kpts()[0] as f64);
        Ok(vec![Reading::new("value", [value], self.tolerance)])
    }
}

fn climb(mut observable: ClosedForm) -> Ladders {
    Ladders::climb(&mut observable, &Conditions::of_silicon()).unwrap()
}

#[test]
fn the_error_bar_of_a_series_whose_steps_halve_is_its_distance_from_the_limit() {
    // The cutoff goes from 300 to 400 eV, so the value goes from 1/8 to 1/16 on its way to 0.
    let ladders = climb(ClosedForm::new(
        |cutoff, _| 0.5_f64.powf(cutoff / 100.0),
        Some(0.1),
    ));
    assert_eq!(ladders.finding("check", Status::Fail).status, Status::Pass);
    assert_eq!(ladders.uncertainty("value"), Some(0.125));
}

#[test]
fn unconverged_settings_do_not_pass_and_the_lowest_converged_ones_are_recommended() {
    // The steps from 300 eV change the value by 1/16, 1/32 and 1/64.
    let ladders = climb(ClosedForm::new(
        |cutoff, _| 0.5_f64.powf(cutoff / 100.0),
        Some(0.02),
    ));
    assert_eq!(ladders.finding("check", Status::Warn).status, Status::Warn);
    assert!(ladders.found_converged_settings());
    assert_eq!(ladders.recommended().parameters.ecut_ev, 500.0);
}

#[test]
fn a_drift_a_nan_and_a_missing_tolerance_never_converge() {
    for observable in [
        ClosedForm::new(|_, points| points, Some(0.5)),
        ClosedForm::new(|_, _| f64::NAN, Some(0.5)),
        ClosedForm::new(|_, _| 1.0, None),
    ] {
        let ladders = climb(observable);
        assert!(ladders.unconverged_reason().is_some() && !ladders.found_converged_settings());
    }
}

#[test]
fn two_cutoffs_that_agree_by_chance_do_not_pass() {
    // The value rests on a plateau from 300 to 400 eV, and then falls to its limit of 0.
    let ladders = climb(ClosedForm::new(
        |cutoff, _| f64::from(cutoff < 450.0),
        Some(0.1),
    ));
    assert!(
        ladders
            .unconverged_reason()
            .unwrap()
            .contains("but then from 400 eV")
    );
    assert_eq!(ladders.recommended().parameters.ecut_ev, 500.0);
}

#[test]
fn two_grids_that_agree_by_chance_do_not_pass() {
    // The grids have 5, 7, 9, 12 and 16 points on an axis.
    let oscillating = |_, points| match points as usize {
        5 => 1.0,
        7 | 9 => 0.3,
        _ => 0.0,
    };
    let ladders = climb(ClosedForm::new(oscillating, Some(0.1)));
    assert!(ladders.unconverged_reason().is_some());
    assert_eq!(ladders.recommended().kpts(), [12; 3]);
}

#[test]
fn a_coarser_grid_confirms_a_regular_series_and_a_small_second_step_widens_the_error_bar() {
    let regular = climb(ClosedForm::new(
        |_, points| 0.5_f64.powf(points),
        Some(0.01),
    ));
    assert_eq!(regular.unconverged_reason(), None);
    assert_eq!(regular.k_grid.rungs.len(), 2);
    assert!(regular.uncertainty("value").unwrap() > 0.5_f64.powi(7));

    let late = climb(ClosedForm::new(
        |cutoff, _| 0.01 * f64::from(cutoff < 450.0),
        Some(0.1),
    ));
    assert_eq!(late.unconverged_reason(), None);
    assert!(late.uncertainty("value").unwrap() >= 0.01);
}

#[test]
fn a_ladder_that_ends_at_its_limit_recommends_settings_that_the_tools_accept() {
    let ladders = climb(ClosedForm::new(|cutoff, points| cutoff + points, Some(0.5)));
    let recommended = ladders.recommended();
    assert!(recommended.parameters.ecut_ev <= MAX_CUTOFF_EV);
    assert!(recommended.parameters.kpts_density <= MAX_KPTS_DENSITY);
    assert!(!recommended.grid_is_too_large());
    let fix = ladders.finding("check", Status::Fail).fix.unwrap();
    assert!(fix.starts_with("no settings"), "{fix}");
}
