//! Collects what validation finds, and keeps it short enough to send to a language model.

use std::collections::HashMap;
use std::fmt::Display;

use schemars::JsonSchema;
use serde::Serialize;
use simgate_verifier::{Finding, Status};

const MAX_ERRORS: usize = 15;
/// The most findings that are shown for one review check.
const MAX_FINDINGS_PER_CHECK: usize = 2;

/// The checks for set-ups that the service would run although the result would mislead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum ReviewCheck {
    AngleInDegrees,
    ApodizationAfterRun,
    AsymmetricStructure,
    BeamClipped,
    BeamMissesDevice,
    BendRadiusReversed,
    BlochVectorMismatch,
    CoarseGrid,
    ContinuousWaveNormalization,
    CustomMediumLost,
    DispersiveMediumInPml,
    GapUnresolved,
    GeometryInWrongUnits,
    GuideCrossesPlaneAtAngle,
    GuideEndsBehindPort,
    HigherOrderMode,
    IndexAsPermittivity,
    InhomogeneousPlane,
    InsideMetal,
    LargeData,
    LongRun,
    MediumOutsideItsRange,
    MediumUnlikeItsName,
    ModeInSubstrate,
    ModeIndexOutOfRange,
    ModePlaneHoldsOtherGuide,
    ModePlaneTooSmall,
    MonitorFacesAway,
    MonitorNotReached,
    MonitorOnSource,
    MonitorOutsideSourceBand,
    MonitorSmallerThanCell,
    MonitorStartsLate,
    NoAbsorber,
    NoGuidedMode,
    NoMonitors,
    OfficialClientWarning,
    PeriodicAlongSource,
    PeriodicStructureInPml,
    PlaneWaveSmallerThanCell,
    RunTimeShorterThanPulse,
    RunTimeShorterThanRingDown,
    RunTimeShorterThanTransit,
    ShutoffTooLoose,
    SlantedStructureInPml,
    SourceBreaksSymmetry,
    SourceIsMirrored,
    SourcePointsAway,
    StructureEndsInPml,
    StructureHidden,
    StructureNearPml,
    StructureOutsideDomain,
    TfsfCutsMonitor,
    TfsfCutsStructure,
    TfsfMissesStructure,
    ThinAbsorber,
    ThinStructure,
    TooFewSourceFrequencies,
    WrongPolarization,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Problem {
    /// The place in the JSON, such as `structures[0].medium`; `$` is the root.
    pub path: String,
    pub message: String,
}

#[derive(Default)]
pub(crate) struct Notes {
    errors: Vec<Problem>,
    error_count: usize,
    flags: Vec<(ReviewCheck, Finding)>,
    flag_counts: HashMap<ReviewCheck, usize>,
    unchecked: Vec<Unchecked>,
    /// True if a field that the format lacks is no error, as in a result of another release.
    pub(crate) allows_unknown_fields: bool,
}

/// Something that was accepted without a check.
struct Unchecked {
    what: String,
    first_path: String,
    count: usize,
}

impl Notes {
    /// Notes something that keeps the simulation from being uploaded.
    pub(crate) fn error(&mut self, path: impl Display, message: impl Into<String>) {
        self.error_count += 1;
        if self.errors.len() < MAX_ERRORS {
            self.errors.push(Problem {
                path: path.to_string(),
                message: message.into(),
            });
        }
    }

    /// Notes that the server's own reader failed, which no simulation should be able to cause.
    pub(crate) fn internal_error(&mut self, path: impl Display, cause: impl Display) {
        let message = format!("the server cannot read this ({cause}); please report it as a bug");
        self.error(path, message);
    }

    pub(crate) fn error_count(&self) -> usize {
        self.error_count
    }

    /// Flags something that often spoils a result.
    pub(crate) fn warn(&mut self, check: ReviewCheck, detail: String, fix: &str) {
        self.flag(check, Status::Warn, detail, fix);
    }

    /// Flags something that makes the result useless.
    pub(crate) fn fail(&mut self, check: ReviewCheck, detail: String, fix: &str) {
        self.flag(check, Status::Fail, detail, fix);
    }

    /// Flags something that makes the result useless if `is_grave`, and else doubtful.
    pub(crate) fn flag_as(
        &mut self,
        is_grave: bool,
        check: ReviewCheck,
        detail: String,
        fix: &str,
    ) {
        self.flag(
            check,
            if is_grave { Status::Fail } else { Status::Warn },
            detail,
            fix,
        );
    }

    fn flag(&mut self, check: ReviewCheck, status: Status, detail: String, fix: &str) {
        let count = self.flag_counts.entry(check).or_default();
        *count += 1;
        let is_same_kind =
            |(other, flag): &(ReviewCheck, Finding)| *other == check && flag.status == status;
        let is_first_failure = status == Status::Fail && !self.flags.iter().any(is_same_kind);
        if *count <= MAX_FINDINGS_PER_CHECK || is_first_failure {
            let finding = Finding::new(check, status, detail).with_fix(fix);
            self.flags.push((check, finding));
        }
    }

    pub(crate) fn unchecked(&mut self, path: impl Display, what: impl Into<String>) {
        let what = what.into();
        match self.unchecked.iter_mut().find(|entry| entry.what == what) {
            Some(entry) => entry.count += 1,
            None => self.unchecked.push(Unchecked {
                what,
                first_path: path.to_string(),
                count: 1,
            }),
        }
    }

    /// The first errors, and a last entry that counts the rest.
    pub(crate) fn errors(&self) -> Vec<Problem> {
        let mut errors = self.errors.clone();
        if self.error_count > errors.len() {
            errors.push(Problem {
                path: "$".to_owned(),
                message: format!("has {} more errors", self.error_count - MAX_ERRORS),
            });
        }
        errors
    }

    /// The review's findings, failures first. The last finding of each check counts the omitted ones.
    pub(crate) fn review_flags(&self) -> Vec<Finding> {
        let mut flags = self.flags.clone();
        for (check, count) in &self.flag_counts {
            let mut listed: Vec<_> = flags
                .iter_mut()
                .filter(|(other, _)| other == check)
                .collect();
            let omitted = count - listed.len();
            if let Some((_, last)) = listed.last_mut() {
                last.detail += &and_more(omitted);
            }
        }
        let mut flags: Vec<_> = flags.into_iter().map(|(_, flag)| flag).collect();
        flags.sort_by_key(|flag| flag.status.severity_rank());
        flags
    }

    pub(crate) fn not_checked(&self) -> Vec<String> {
        let line = |entry: &Unchecked| {
            let more = and_more(entry.count - 1);
            format!("{}: {}{more}", entry.first_path, entry.what)
        };
        self.unchecked.iter().map(line).collect()
    }
}

fn and_more(count: usize) -> String {
    match count {
        0 => String::new(),
        _ => format!(" (and {count} more like it)"),
    }
}

/// Formats a number to three significant digits.
pub(crate) fn rounded(value: f64) -> String {
    let scientific = format!("{value:.2e}");
    match scientific.parse::<f64>() {
        Ok(short) if short == 0.0 || (1e-3..1e5).contains(&short.abs()) => short.to_string(),
        Ok(short) => format!("{short:e}"),
        Err(_) => scientific,
    }
}
