//! Solves on the real engine, against publications, closed forms and nec2c.

mod faults;
mod printed;
mod wires;

use simgate_jail::JailedPath;
use simgate_verifier::{Finding, Status, Verdict};

use super::{Options, Resonance, Solution, solve};
use crate::engine::Engine;
use crate::scene::Scene;

/// A solution with its raw data.
struct Solved {
    solution: Solution,
    folder: JailedPath,
    _guard: tempfile::TempDir,
}

impl Solved {
    fn new(scene: &Scene) -> Self {
        Self::with(
            scene,
            Options {
                threads: 1,
                all_ports: false,
            },
        )
    }

    fn with(scene: &Scene, options: Options) -> Self {
        let guard = tempfile::tempdir().unwrap();
        let folder = JailedPath::root(guard.path())
            .unwrap()
            .child("sim")
            .unwrap();
        let solution = solve(
            &Engine::find().unwrap(),
            scene,
            &folder,
            options,
            &|_, _| {},
        )
        .unwrap();
        Self {
            solution,
            folder,
            _guard: guard,
        }
    }

    #[track_caller]
    fn passing(self) -> Self {
        let checks = &self.solution.checks;
        assert_eq!(Verdict::of(checks), Verdict::Pass, "{checks:#?}");
        self
    }

    fn resonance(&self) -> Resonance {
        self.solution.response().unwrap().resonance
    }

    #[track_caller]
    fn finding(&self, check: &str, status: Status) -> &Finding {
        let checks = &self.solution.checks;
        let found = checks
            .iter()
            .find(|it| it.check == check && it.status == status);
        found.unwrap_or_else(|| panic!("no {status} for {check} in {checks:#?}"))
    }
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not {expected} ± {tolerance}"
    );
}
