//! Which rung of a ladder counts as converged.

use simgate_verifier::{Ladder, Rung, Status};

fn ladder(rungs: &[&[f64]]) -> Ladder {
    let mut ladder = Ladder::new(&[("gap_ev", 0.02)]);
    for (index, values) in rungs.iter().enumerate() {
        ladder.push(Rung::new(index.to_string()).with("gap_ev", values.iter().copied()));
    }
    ladder
}

#[test]
fn the_rung_is_the_coarsest_after_which_nothing_moves() {
    let cases: [(&[&[f64]], _, _); 7] = [
        (&[&[0.70]], None, Status::Skip),
        (&[&[0.70], &[0.59], &[0.58], &[0.58]], Some(1), Status::Pass),
        (&[&[0.70], &[0.70], &[0.58]], None, Status::Fail),
        (&[&[0.5, 0.6], &[0.5, 0.7]], None, Status::Fail),
        (&[&[0.5, 0.6], &[0.5, f64::NAN]], None, Status::Fail),
        (&[&[0.5, 0.6], &[0.5]], None, Status::Fail),
        (&[&[], &[]], None, Status::Fail),
    ];
    for (rungs, converged, status) in cases {
        let ladder = ladder(rungs);
        assert_eq!(
            (ladder.converged_rung(), ladder.finding("k").status),
            (converged, status),
            "{rungs:?}"
        );
    }
}
