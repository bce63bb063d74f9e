//! When a `fast` run has gone on for long enough.
//!
//! The rule looks at the signals only at sample counts that are fixed beforehand, and in order.
//! So the cut is the same however far the engine has got by the time that anyone looks.

use num_complex::Complex64;

use crate::engine::{Cut, PortSignals, Pulse, Spectra};
use crate::mesh::largest_index;
use crate::scene::{LIGHT_SPEED, Scene, Shape};

/// Successive predictions agree if no S-parameter differs by more than this anywhere in the band.
const AGREEMENT: f64 = 0.002;
/// The newest prediction must agree with this many before it.
const WITNESSES: usize = 2;
/// The share of the fitted signal that the poles may leave unexplained.
const MAX_MISFIT: f64 = 0.01;
/// The samples in a fit: enough for a few modes, and few enough to cost little.
const WINDOW: [usize; 2] = [16, 160];
/// Looks are this many samples apart, or this share of the record if that is more.
const LOOK_SAMPLES: usize = 4;
const LOOK_SHARE: f64 = 0.06;
/// Without a prediction, the signals must fall this far below the end criterion, since a cut at
/// −40 dB still moves a reflection by 0.01.
const DECAY_MARGIN_DB: f64 = 20.0;

/// Why a run ended where it did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Ending {
    /// With the largest difference between the last predictions.
    Predicted(f64),
    Decayed,
    /// By the engine's own criterion.
    Energy,
    StepLimit,
}

pub(super) struct StopRule<'a> {
    frequencies_ghz: &'a [f64],
    driven: usize,
    fit_from_s: f64,
    earliest_s: f64,
    longest_period_s: f64,
    decayed_db: f64,
    /// The sample count of the last look.
    looked: usize,
    /// The S-parameters of each of the last looks, as long as each gave a sound fit.
    predictions: Vec<Vec<Complex64>>,
}

impl<'a> StopRule<'a> {
    pub(super) fn new(scene: &Scene, driven: usize, frequencies_ghz: &'a [f64]) -> Self {
        let pulse_s = Pulse::of(scene).duration_s();
        Self {
            frequencies_ghz,
            driven,
            fit_from_s: Pulse::of(scene).faded_s(),
            earliest_s: pulse_s + longest_echo_s(scene),
            longest_period_s: 1e-9 / scene.band.fmin_ghz,
            decayed_db: scene.fdtd.end_criteria_db - DECAY_MARGIN_DB,
            looked: 0,
            predictions: Vec::new(),
        }
    }

    /// Takes every look that the signals now allow, until one ends the run.
    pub(super) fn look(&mut self, signals: &PortSignals) -> Option<(Cut, Ending)> {
        let step_s = Some(signals.step_s()).filter(|&step| step > 0.0)?;
        let count = |seconds: f64| (seconds / step_s).ceil() as usize;
        let start = count(self.fit_from_s);
        loop {
            let stride = LOOK_SAMPLES.max((self.looked as f64 * LOOK_SHARE) as usize);
            let samples = (self.looked + stride).max(start.saturating_add(WINDOW[0]));
            if samples > signals.len() {
                return None;
            }
            self.looked = samples;
            let fit_from = Some(start.max(samples.saturating_sub(WINDOW[1])));
            let spectra = signals.spectra(Cut { samples, fit_from });
            let spread = self.spread(&spectra);
            if samples < count(self.earliest_s) {
                continue;
            }
            if let Some(spread) = spread.filter(|&spread| spread <= AGREEMENT) {
                return Some((Cut { samples, fit_from }, Ending::Predicted(spread)));
            }
            // Two modes beat, so a short lull is no decay.
            let lull = count(2.0 * self.longest_period_s).max(samples / 5);
            if spectra.signals.final_level_db(lull) <= self.decayed_db {
                return Some((
                    Cut {
                        samples,
                        fit_from: None,
                    },
                    Ending::Decayed,
                ));
            }
        }
    }

    /// How far this prediction is from those before it, once there are enough.
    fn spread(&mut self, spectra: &Spectra) -> Option<f64> {
        let is_sound = (spectra.ringdown.as_ref()).is_some_and(|it| it.misfit() <= MAX_MISFIT);
        let states = spectra.states(if is_sound { self.frequencies_ghz } else { &[] });
        let ratios = states
            .iter()
            .flat_map(|port| port.iter().zip(&states[self.driven]));
        let newest: Vec<_> = ratios
            .map(|(to, from)| to.outgoing() / from.incident())
            .collect();
        if !is_sound || !newest.iter().all(|it| it.is_finite()) {
            self.predictions.clear();
            return None;
        }
        let pairs = self
            .predictions
            .iter()
            .flat_map(|earlier| earlier.iter().zip(&newest));
        let spread = pairs
            .map(|(a, b)| (a - b).norm_sqr())
            .fold(0.0, f64::max)
            .sqrt();
        self.predictions.push(newest);
        (self.predictions.len() > WITNESSES).then(|| {
            self.predictions.remove(0);
            spread
        })
    }
}

/// The time to run along every conductor in turn and back, in the slowest medium. Before that, a
/// quiet port may only mean that the pulse is still on its way down a long line.
fn longest_echo_s(scene: &Scene) -> f64 {
    let diagonal = |[x, y, z]: [f64; 3]| x.hypot(y).hypot(z);
    let conductors = scene.primitives.iter().filter(|it| it.material.conducts());
    let lengths = conductors.map(|conductor| match &conductor.shape {
        Shape::Polygon { points, length, .. } => {
            let sides = points.iter().zip(points.iter().cycle().skip(1));
            sides
                .map(|(a, b)| (a[0] - b[0]).hypot(a[1] - b[1]))
                .sum::<f64>()
                / 2.0
                + length
        }
        shape => shape.bounds().size().into_iter().fold(0.0, f64::max),
    });
    let across = scene.bounds().map_or(0.0, |bounds| diagonal(bounds.size()));
    2.0 * lengths.sum::<f64>().max(across) * largest_index(scene) / LIGHT_SPEED * 1e-9
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use simgate_sparams::Signal;

    use super::*;
    use crate::mesh::samples::{block, tuned_patch};
    use crate::scene::Material;
    use crate::solve::run::terminals;

    const STEP_S: f64 = 6e-11;
    const FREQUENCIES_GHZ: [f64; 3] = [2.0, 2.45, 3.0];

    /// A port that takes the scene's pulse and gives back `outgoing`, a function of nanoseconds.
    fn signals(scene: &Scene, mut outgoing: impl FnMut(f64) -> f64) -> PortSignals {
        let times = (0..2000).map(|sample| f64::from(sample) * STEP_S * 1e9);
        let waves: Vec<_> = times.map(|ns| (burst(ns), outgoing(ns))).collect();
        let signal = |sign: f64| Signal {
            start_s: 0.0,
            step_s: STEP_S,
            values: waves.iter().map(|(a, b)| a + sign * b).collect(),
        };
        PortSignals {
            ports: vec![(terminals(scene)[0], [signal(1.0), signal(-1.0)])],
        }
    }

    fn burst(ns: f64) -> f64 {
        (TAU * 2.45 * (ns - 0.835)).cos() * (-(3.6 * (ns - 0.835)).powi(2)).exp()
    }

    fn ringing(ns: f64) -> f64 {
        0.1 * (TAU * 2.45 * ns).sin() * (-ns / 8.0).exp()
    }

    fn stop(scene: &Scene, signals: &PortSignals, rows_at_a_time: usize) -> (Cut, Ending) {
        let mut rule = StopRule::new(scene, 0, &FREQUENCIES_GHZ);
        let mut lengths = (0..=signals.len()).step_by(rows_at_a_time);
        lengths
            .find_map(|rows| rule.look(&signals.first(rows)))
            .unwrap()
    }

    #[test]
    fn the_cut_does_not_depend_on_when_the_signals_are_read() {
        let scene = tuned_patch();
        let signals = signals(&scene, ringing);
        let first = stop(&scene, &signals, 1);
        assert!(
            matches!(first, (Cut { samples: ..70, .. }, Ending::Predicted(_))),
            "{first:?}"
        );
        assert_eq!(
            [7, 2000].map(|rows| stop(&scene, &signals, rows)),
            [first; 2]
        );
    }

    #[test]
    fn a_signal_that_no_poles_explain_runs_until_it_has_decayed() {
        let (scene, mut random) = (tuned_patch(), fastrand::Rng::with_seed(3));
        let signals = signals(&scene, |ns| ringing(ns) * random.f64());
        let (cut, _) = stop(&scene, &signals, 50);
        assert!(
            signals.first(cut.samples).final_level_db(12) < -50.0,
            "{cut:?}"
        );
    }

    #[test]
    fn a_quiet_port_waits_for_the_echo_of_a_long_line() {
        // Twenty strips of 30 mm on FR-4 could be a meander whose echo takes 8 ns.
        let mut scene = tuned_patch();
        let strip = block("strip", Material::Metal, [0.0; 3], [30.0, 1.0, 0.0]);
        scene.primitives.extend(vec![strip; 20]);
        let signals = signals(&scene, |ns| burst(ns - 8.0));
        let (cut, _) = stop(&scene, &signals, 50);
        let state = signals.spectra(cut).states(&FREQUENCIES_GHZ)[0][1];
        assert!(((state.outgoing() / state.incident()).norm() - 1.0).abs() < 0.01);
    }
}
