//! Whether the signals of a run, and the S-parameters from them, can be believed.

use simgate_verifier::Finding;

use super::Response;
use super::stop::Ending;
use crate::engine::{PortSignals, Pulse};
use crate::scene::Scene;

/// A run that ends by the energy criterion with its ports above this level ended too soon.
const RINGING_DB: f64 = -30.0;
/// Below this level, what is left of a signal no longer moves the results.
const FAINT_DB: f64 = -60.0;
/// The largest √Σ|S|² that is rounding and truncation, and the least that is plainly wrong.
const PASSIVITY_LIMITS: [f64; 2] = [1.01, 1.05];
/// A minimum within this share of the band from one of its ends may lie beyond it.
const BAND_EDGE: f64 = 0.01;
/// A port that reflects more than this everywhere feeds nothing.
const NO_MATCH_DB: f64 = -0.5;
const RECIPROCITY_LIMIT: f64 = 0.02;

/// A fault after which the signals mean nothing.
pub(super) fn signal_fault(scene: &Scene, signals: &PortSignals, driven: usize) -> Option<Finding> {
    let number = scene.ports[driven].number;
    let is_silent = |kind: usize| {
        signals.ports[driven].1[kind]
            .values
            .iter()
            .all(|&it| it == 0.0)
    };
    let (detail, fix) = if !signals.is_finite() {
        (
            "the port signals became NaN or infinite, so the run was unstable".to_owned(),
            "check the materials, and keep the structure clear of the absorbing faces",
        )
    } else if signals.len() < 2 {
        (
            "the run ended before the ports gave a signal".to_owned(),
            "raise `max_timesteps`, or remove the tiny feature that sets the time step",
        )
    } else if is_silent(0) {
        (
            format!("port {number} shows no voltage, so it is shorted"),
            "leave a gap in the metal for the port, and keep it off PEC faces",
        )
    } else if is_silent(1) {
        (
            format!("port {number} carries no current"),
            "keep the port off the faces of the domain",
        )
    } else {
        return None;
    };
    Some(Finding::fail("port_signals", detail).with_fix(fix))
}

pub(super) fn decay(
    scene: &Scene,
    signals: &PortSignals,
    driven: usize,
    ending: Ending,
    timestep_s: f64,
) -> Finding {
    const CHECK: &str = "signal_decay";
    let period = (1e-9 / scene.band.fmin_ghz / signals.step_s()).ceil() as usize;
    let level = signals.final_level_db(period);
    let state = format!(
        "driving port {}, the signals ended at {level:.0} dB",
        scene.ports[driven].number
    );
    let pulse_steps = (Pulse::of(scene).duration_s() / timestep_s).ceil();
    let limit = scene.fdtd.max_timesteps;
    match ending {
        Ending::Predicted(spread) => Finding::pass(
            CHECK,
            format!(
                "{state}, and successive predictions of the rest agree within {spread:.4} in S"
            ),
        ),
        Ending::Decayed => Finding::pass(CHECK, state),
        Ending::Energy if level <= RINGING_DB => Finding::pass(CHECK, state),
        Ending::Energy => Finding::warn(
            CHECK,
            format!("{state}, still ringing when the energy criterion was met"),
        )
        .with_fix("lower `end_criteria_db`"),
        Ending::StepLimit => {
            let is_faint = level <= scene.fdtd.end_criteria_db.clamp(FAINT_DB, RINGING_DB)
                && pulse_steps < f64::from(limit);
            let judge = if is_faint {
                Finding::warn
            } else {
                Finding::fail
            };
            judge(CHECK, format!("{state}, not decayed at the limit of {limit} steps, of which the pulse takes {pulse_steps}"))
                .with_fix(format!("raise `max_timesteps` to {} or more", (4.0 * pulse_steps).max(2.0 * f64::from(limit))))
        }
    }
}

/// `None` unless two ports were driven in turn.
pub(super) fn reciprocity(all: &[Response]) -> Option<Finding> {
    let pairs = all
        .iter()
        .flat_map(|a| all.iter().filter(|b| a.port < b.port).map(move |b| (a, b)));
    let differences = pairs.flat_map(|(a, b)| {
        a.s[b.port]
            .iter()
            .zip(&b.s[a.port])
            .map(|(x, y)| (x - y).norm())
    });
    let worst = differences.reduce(f64::max)?;
    let detail = format!("transmissions in opposite directions differ by at most {worst:.4}");
    Some(if worst <= RECIPROCITY_LIMIT {
        Finding::pass("reciprocity", detail)
    } else {
        Finding::warn("reciprocity", detail).with_fix("make the ports smaller, or refine the mesh")
    })
}

pub(super) fn passivity(frequencies_ghz: &[f64], responses: &[Response]) -> Finding {
    let (mut largest, mut at_ghz) = (0.0, 0.0);
    for response in responses {
        for (point, &f_ghz) in frequencies_ghz.iter().enumerate() {
            let returned = response
                .s
                .iter()
                .map(|trace| trace[point].norm_sqr())
                .sum::<f64>()
                .sqrt();
            if returned > largest {
                (largest, at_ghz) = (returned, f_ghz);
            }
        }
    }
    let is_one_port = responses.iter().all(|it| it.s.len() == 1);
    let what = if is_one_port {
        "|S11|"
    } else {
        "the wave out of all ports together"
    };
    let detail = format!("{what} reaches {largest:.3} at {at_ghz:.4} GHz");
    let [doubtful, wrong] = PASSIVITY_LIMITS;
    if largest <= doubtful {
        return Finding::pass("passivity", detail);
    }
    let judge = if largest <= wrong {
        Finding::warn
    } else {
        Finding::fail
    };
    judge("passivity", detail + ", and no passive structure exceeds 1")
        .with_fix("let the run go on for longer, or use PML_8 faces with more air")
}

pub(super) fn resonance(scene: &Scene, response: &Response) -> Finding {
    const CHECK: &str = "resonance_in_band";
    let (f_ghz, db) = (response.resonance.f_res_ghz, response.resonance.s11_min_db);
    let place = (f_ghz - scene.band.fmin_ghz) / (scene.band.fmax_ghz - scene.band.fmin_ghz);
    let least = format!("the reflection is least at {f_ghz:.4} GHz, with {db:.1} dB");
    if db > NO_MATCH_DB {
        Finding::warn(
            CHECK,
            format!("{least}: the port is as good as open or shorted in the whole band"),
        )
        .with_fix(
            "check that the port joins two conductors, and that the band suits the antenna's size",
        )
    } else if !(BAND_EDGE..=1.0 - BAND_EDGE).contains(&place) {
        let side = if place < 0.5 {
            "lower `fmin_ghz`"
        } else {
            "raise `fmax_ghz`"
        };
        Finding::warn(
            CHECK,
            format!("{least}, at the band's edge, so that is no resonance"),
        )
        .with_fix(format!("{side} to find it"))
    } else {
        Finding::pass(CHECK, least)
    }
}
