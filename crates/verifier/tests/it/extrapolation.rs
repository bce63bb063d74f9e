use simgate_verifier::Extrapolation;

fn ladder(order: f64) -> [f64; 3] {
    [1.0, 0.5, 0.25].map(|cell: f64| 7.0 - 0.3 * cell.powf(order))
}

#[test]
fn a_power_law_gives_its_limit() {
    for order in [0.6, 1.0, 2.0] {
        let found = Extrapolation::of(ladder(order), 2.0);
        assert!((found.limit.unwrap() - 7.0).abs() < 1e-12, "{order}");
    }
}

#[test]
fn the_uncertainty_covers_the_true_error() {
    for order in [0.2, 0.4, 0.6, 1.0, 2.0, 4.0] {
        let values = ladder(order);
        assert!(
            Extrapolation::of(values, 2.0).uncertainty > 7.0 - values[2],
            "{order}"
        );
    }
}

#[test]
fn a_swing_a_drift_and_a_constant_have_no_limit() {
    for (values, least) in [
        ([1.0, 1.2, 1.1], 0.2),
        ([1.0, 1.1, 1.3], 0.3),
        ([1.0; 3], 0.0),
    ] {
        let found = Extrapolation::of(values, 2.0);
        assert_eq!(found.limit, None);
        assert!(found.uncertainty >= least);
    }
}
