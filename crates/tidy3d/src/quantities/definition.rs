//! What a family of quantities declares.

use std::fmt::Display;

use anyhow::Result;
use simgate_verifier::{Finding, Gate};

use super::evidence::Evidence;
use super::input_wave::InputWave;
use crate::dataset::{Excitation, MonitorData, Observable};
use crate::model::read::SolvedSetup;

const DEFAULT_TOLERANCE: f64 = 0.01;

/// A variant of an enum of checks, which is displayed as the check's name.
pub(crate) type CheckName = &'static dyn Display;

/// Quantities that are derived together.
pub(crate) struct Family {
    pub(crate) definitions: &'static [Definition],
    /// Derives what one monitor's data allows, which is often nothing. Anything that a user would
    /// expect and does not get is noted in the monitor's `left_out`.
    pub(crate) derive: fn(&mut MonitorData, &Conditions<'_>) -> Result<Vec<Observable>>,
    pub(crate) checks: &'static [FamilyCheck],
}

/// What a derivation may need to know about the whole run.
pub(crate) struct Conditions<'a> {
    pub(crate) setup: &'a SolvedSetup,
    pub(crate) excitation: &'a Excitation,
    pub(crate) input: Option<&'a InputWave>,
    pub(crate) is_time_domain: bool,
}

impl Conditions<'_> {
    /// The source that `monitor`'s spectrum is relative to.
    pub(super) fn excitation_at(&self, monitor: &MonitorData) -> &Excitation {
        if monitor.is_apodized() {
            &Excitation::Unknown("the monitor is apodized")
        } else {
            self.excitation
        }
    }
}

/// A check that concerns only one family. It warns or skips, since a `fail` withholds a whole run.
pub(crate) struct FamilyCheck {
    pub(crate) name: CheckName,
    /// Gives `None` if the run has nothing that the check applies to.
    pub(crate) run: fn(&Evidence<'_>) -> Option<Finding>,
}

/// How one quantity is quoted and compared. Its unit and meaning come with its [`Observable`].
pub(crate) struct Definition {
    pub(crate) name: &'static str,
    pub(crate) quoted: Quoted,
    /// True if a comparison that names no quantity may watch this one. It watches the first such
    /// quantity of each monitor.
    pub(crate) is_main: bool,
    /// The default limit on the change between grids: absolute for a pure number or dB, and
    /// otherwise a share of the largest value.
    pub(crate) tolerance: f64,
    /// True if the quantity is relative to the input, so that a faulty power balance affects it.
    pub(crate) is_relative_to_input: bool,
    /// True if the monitor chooses the points in space, so that they are the same on every grid.
    pub(crate) has_fixed_points: bool,
    /// The checks of the finest run that must pass, besides convergence, before a value is final.
    pub(crate) rests_on: &'static [CheckName],
}

/// When a run's record lists the quantity, at the middle frequency and for the leading modes.
pub(crate) enum Quoted {
    Never,
    Always,
    /// The quantity is listed only if the monitor has none of these other quantities.
    Without(&'static [Definition]),
}

impl Definition {
    /// A quantity that is tabulated and drawn, and is compared when a caller names it.
    pub(crate) const fn named(name: &'static str) -> Self {
        Self {
            name,
            quoted: Quoted::Never,
            is_main: false,
            tolerance: DEFAULT_TOLERANCE,
            is_relative_to_input: false,
            has_fixed_points: false,
            rests_on: &[],
        }
    }

    pub(crate) fn is_quoted_for(&self, monitor: &MonitorData) -> bool {
        match self.quoted {
            Quoted::Never => false,
            Quoted::Always => true,
            Quoted::Without(others) => others
                .iter()
                .all(|other| monitor.observable(other.name).is_none()),
        }
    }

    /// The quantity's gate, given the checks that establish convergence.
    pub(crate) fn gate(&self, convergence: Gate) -> Gate {
        self.rests_on.iter().fold(convergence, Gate::and)
    }
}
