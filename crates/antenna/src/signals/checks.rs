//! Checks on the port signals of a run.

use simgate_sparams::Signal;
use simgate_verifier::{Finding, Status};

use super::{PortSignals, StopReason};
use crate::check::Check;
use crate::scene::{Pulse, Scene};

/// A run that ends by the energy criterion with its ports above this level ended too soon.
const RINGING_DB: f64 = -30.0;
/// Below this level, the remainder of a signal has a negligible effect on the results.
const FAINT_DB: f64 = -60.0;
/// The smallest step limit that is suggested after a run reached its limit, in pulse lengths.
const SUGGESTED_RUN_PULSES: f64 = 4.0;

/// A failure if the signals are unusable: not finite, too short, or zero at the driven port.
pub fn check_usable(scene: &Scene, signals: &PortSignals, driven: usize) -> Option<Finding> {
    let port = scene.ports[driven].label();
    let record = &signals.ports[driven];
    let is_silent = |signal: &Signal| signal.values.iter().all(|&value| value == 0.0);
    let (detail, fix) = if !signals.is_finite() {
        (
            "the port signals became NaN or infinite, so the run was unstable".to_owned(),
            "check the materials, and keep the structure clear of the absorbing faces",
        )
    } else if signals.sample_count() < 2 {
        (
            "the run ended before the ports gave a signal".to_owned(),
            "raise `max_timesteps`, or remove the tiny feature that sets the time step",
        )
    } else if is_silent(&record.voltage) {
        (
            format!("{port} shows no voltage, so it is shorted"),
            "leave a gap in the metal for the port, and keep it off PEC faces",
        )
    } else if is_silent(&record.scaled_current) {
        (
            format!("{port} carries no current"),
            "keep the port off the faces of the domain",
        )
    } else {
        return None;
    };
    Some(Finding::fail(Check::PortSignals, detail).with_fix(fix))
}

/// Checks that the run went on until its signals had decayed, or could be predicted.
pub fn decay(
    scene: &Scene,
    signals: &PortSignals,
    driven: usize,
    stop_reason: StopReason,
    timestep_s: f64,
) -> Finding {
    let period_samples = (1e-9 / scene.band.fmin_ghz / signals.step_s()).ceil() as usize;
    let level_db = signals.final_level_db(period_samples);
    let summary = format!(
        "driving {}, the signals ended at {level_db:.0} dB",
        scene.ports[driven].label()
    );
    let pulse_steps = (Pulse::of(scene).duration_s() / timestep_s).ceil();
    let limit = scene.fdtd.max_timesteps;
    match stop_reason {
        StopReason::Predicted(spread) => Finding::pass(
            Check::SignalDecay,
            format!(
                "{summary}, and successive predictions of the rest agree within {spread:.4} in S"
            ),
        ),
        StopReason::Decayed => Finding::pass(Check::SignalDecay, summary),
        StopReason::Energy if level_db <= RINGING_DB => Finding::pass(Check::SignalDecay, summary),
        StopReason::Energy => Finding::warn(
            Check::SignalDecay,
            format!("{summary}, still ringing when the energy criterion was met"),
        )
        .with_fix("lower `end_criteria_db`"),
        StopReason::StepLimit => {
            let is_faint = level_db <= scene.fdtd.end_criteria_db.clamp(FAINT_DB, RINGING_DB)
                && pulse_steps < f64::from(limit);
            let status = if is_faint { Status::Warn } else { Status::Fail };
            let detail = format!(
                "{summary}, not decayed at the limit of {limit} steps, of which the pulse takes {pulse_steps}"
            );
            let suggested_limit = (SUGGESTED_RUN_PULSES * pulse_steps).max(2.0 * f64::from(limit));
            Finding::new(Check::SignalDecay, status, detail).with_fix(format!(
                "raise `max_timesteps` to {suggested_limit} or more"
            ))
        }
    }
}
