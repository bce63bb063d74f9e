//! What a run says about its magnetism.

use simgate_verifier::{Finding, Rules};

use super::{Order, SpinTrial, can_be_magnetic, has_empty_spin};
use crate::properties::RunData;
use crate::properties::bands::Bands;

const CHECK: &str = "magnetism";
const GIVE_MOMENTS: &str =
    "run again with `initial_moments`, or with moments in an extended XYZ file";

pub(in crate::properties) fn add_rules(rules: Rules) -> Rules {
    rules.revised(CHECK, 2)
}

pub(in crate::properties) fn finding(run: &RunData) -> Option<Finding> {
    let bands = run.get::<Bands>();
    if bands.is_some_and(|bands| has_empty_spin(&bands.ground)) {
        let detail = "one spin holds no electron, so the engine's levels of that spin mean nothing";
        return Some(Finding::warn(CHECK, detail).with_fix("do not quote the gap"));
    }
    if let Some(trial) = &run.spin_trial {
        return Some(of_trial(trial, run.method.has_spin()));
    }
    let bands = bands?;
    if run.method.has_spin() {
        let detail = "the given moments were the start, and other magnetic orders were not tried";
        return Some(Finding::info(CHECK, detail));
    }
    // For bands of an earlier revision, the check `method_revision` says this.
    let is_untried =
        !bands.conditions.is_outdated() && can_be_magnetic(run.structure(), bands.gap_ev());
    is_untried.then(|| {
        Finding::warn(CHECK, "these bands allow magnetism, which was not tried")
            .with_fix("call `run_verified_workflow` with this `run_id`")
    })
}

fn of_trial(trial: &SpinTrial, has_spin: bool) -> Finding {
    let SpinTrial {
        lowest,
        gain_mev_per_atom,
        ..
    } = trial;
    if let Some(failure) = &trial.failure {
        let detail = format!("a magnetic state may be lower, and its trial failed: {failure}");
        return Finding::warn(CHECK, detail).with_fix(GIVE_MOMENTS);
    }
    let tried: Vec<_> = trial.tried.iter().map(Order::to_string).collect();
    let tried = match &tried[..] {
        [] => "no atom has an open shell".to_owned(),
        _ => format!("tried: {}; other orders were not", tried.join(", ")),
    };
    let found = format!(
        "the {lowest} state lies {gain_mev_per_atom:.0} meV/atom below the one without spin"
    );
    match lowest {
        Order::Unpolarized => Finding::pass(
            CHECK,
            format!("no magnetic state was found below the one without spin ({tried})"),
        ),
        _ if has_spin => Finding::info(CHECK, format!("{found}, so the run took it ({tried})")),
        _ => Finding::warn(
            CHECK,
            format!("{found}, yet this run has no spin ({tried})"),
        )
        .with_fix(GIVE_MOMENTS),
    }
}
