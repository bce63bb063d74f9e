//! One pass of the engine, which drives one port: starts the engine, watches its signals and ends
//! it.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use simgate_antenna::geometry::Bounds;
use simgate_antenna::mesh::{Part, Plane};
use simgate_antenna::review::first_failure;
use simgate_antenna::scene::{FarFieldSettings, Port, Pulse, Scene, StopCriterion};
use simgate_antenna::signals::{PortSignals, SignalCut, Spectra, StopReason, StopRule, checks};
use simgate_jail::JailedPath;
use simgate_verifier::{Finding, sha256};

use super::LOG_FILE;
use super::reuse::{self, FinishedPass};
use crate::engine::cores::{JointProgress, held_cores, side_by_side, useful_threads};
use crate::engine::probes::{Probes, read_signals};
use crate::engine::process::{Process, read_log};
use crate::engine::{Engine, input, log};

/// The signals are polled at this fraction of the elapsed time, within the two limits below.
const POLL_SHARE: f64 = 0.01;
const SHORTEST_POLL: Duration = Duration::from_millis(10);
const LONGEST_POLL: Duration = Duration::from_millis(500);
/// Progress approaches 1 exponentially with this time constant, in pulse durations. The end is not
/// known in advance, but most runs last two to three pulses.
const PROGRESS_TIME_CONSTANT: f64 = 1.5;

/// The settings that all passes of a solve share.
pub(super) struct PassRunner<'a> {
    pub(super) engine: &'a Engine,
    /// The scene with a port in place of each element.
    pub(super) scene: &'a Scene,
    /// What the engine gets of the scene.
    pub(super) part: &'a Part,
    pub(super) sim_folder: &'a JailedPath,
    /// The start of the name of each pass's subfolder.
    pub(super) folder_prefix: &'a str,
    pub(super) frequencies_ghz: &'a [f64],
    /// The most threads of all passes together.
    pub(super) threads: usize,
    /// The XML of what each pass records beside the far field's box.
    pub(super) further_dumps: &'a [String],
    /// The versions of the engine and of our method, if a pass that they have made may be reused.
    pub(super) reusable_from: Option<&'a str>,
}

/// The judged signals of one pass of the engine.
pub(super) struct Pass {
    /// The indices of the driven ports. The response is taken at the first.
    pub(super) driven: Vec<usize>,
    /// The subfolder of the simulation's folder that holds this pass's output, if there is one.
    pub(super) folder: Option<String>,
    /// The planes of symmetry, of which the engine solved only one side.
    pub(super) planes: Vec<Plane>,
    pub(super) checks: Vec<Finding>,
    /// `None` after a failure that makes the signals meaningless.
    pub(super) result: Option<PassResult>,
    pub(super) timesteps: u64,
    pub(super) engine_s: f64,
    pub(super) is_reused: bool,
}

/// The spectra of a pass, and the part of the signals that they come from.
pub(super) struct PassResult {
    pub(super) cut: SignalCut,
    pub(super) spectra: Spectra,
}

impl Pass {
    /// Checks the log and the signals of a meshed scene. Without a `stop`, the engine ended by itself and every
    /// sample is used.
    pub(super) fn judge(
        scene: &Scene,
        driven: usize,
        log: &str,
        signals: &PortSignals,
        stop: Option<(SignalCut, StopReason)>,
    ) -> Result<Self> {
        let checks = log::model_problems(log, scene);
        let mut pass = Self {
            driven: vec![driven],
            folder: None,
            planes: Vec::new(),
            checks,
            result: None,
            timesteps: 0,
            engine_s: 0.0,
            is_reused: false,
        };
        if first_failure(&pass.checks).is_some() {
            return Ok(pass);
        }
        let stop_reason = if log::reached_step_limit(log) {
            StopReason::StepLimit
        } else {
            StopReason::Energy
        };
        let (cut, stop_reason) =
            stop.unwrap_or((SignalCut::without_tail(signals.sample_count()), stop_reason));
        let spectra = signals.spectra(cut);
        if let Some(failure) = checks::check_usable(scene, &spectra.signals, driven) {
            pass.checks.push(failure);
            return Ok(pass);
        }
        let timestep_s = log::timestep_s(log).context("openEMS did not report its time step")?;
        let timesteps_per_sample = (signals.step_s() / timestep_s).round() as u64;
        pass.timesteps = timesteps_per_sample * (cut.samples as u64 - 1);
        pass.checks.push(checks::decay(
            scene,
            &spectra.signals,
            driven,
            stop_reason,
            timestep_s,
        ));
        pass.result = Some(PassResult { cut, spectra });
        Ok(pass)
    }
}

impl PassRunner<'_> {
    /// Drives each port in a pass of its own, side by side, and records the fields on `surface`.
    /// The passes end with the first that fails.
    pub(super) fn run_each(
        &self,
        driven: &[usize],
        surface: Option<Bounds>,
        progress: &(dyn Fn(f64, &str) + Sync),
    ) -> Result<Vec<Pass>> {
        let size = self.part.mesh.info();
        let at_once = (self.threads / held_cores(&size)).min(driven.len()).max(1);
        let threads = useful_threads(&size, self.threads / at_once);
        let (joint, has_failed) = (JointProgress::new(driven.len()), AtomicBool::new(false));
        let started = Instant::now();
        let outcomes = side_by_side(driven, at_once, |&port, turn| {
            if has_failed.load(Ordering::Relaxed) {
                return None;
            }
            let report = |fraction: f64, message: &str| {
                let share = fraction / driven.len() as f64;
                joint.advance(turn.index, share, |done| progress(done, message));
            };
            let outcome = self.run(port, surface, threads, &report);
            if !outcome.as_ref().is_ok_and(|pass| pass.result.is_some()) {
                has_failed.store(true, Ordering::Relaxed);
            }
            report(1.0, "the engine has ended");
            Some(outcome)
        });
        let mut passes: Vec<Pass> = outcomes.into_iter().flatten().collect::<Result<_>>()?;
        if let Some(failed) = passes.iter().position(|pass| pass.result.is_none()) {
            passes.truncate(failed + 1);
        }
        // Time during which several engines ran counts once.
        let summed_s: f64 = passes.iter().map(|pass| pass.engine_s).sum();
        let scale = (started.elapsed().as_secs_f64() / summed_s).min(1.0);
        for pass in &mut passes {
            pass.engine_s *= scale;
        }
        Ok(passes)
    }

    fn run(
        &self,
        driven: usize,
        surface: Option<Bounds>,
        threads: usize,
        progress: &dyn Fn(f64, &str),
    ) -> Result<Pass> {
        let name = format!(
            "{}port_{}",
            self.folder_prefix, self.scene.ports[driven].number
        );
        let folder = self.sim_folder.child(&name)?;
        let Part {
            planes,
            mesh,
            meshed,
        } = self.part;
        let surface = surface.map(|whole| self.part.recorded_part_of(whole));
        let xml = input::run_xml(meshed, mesh, driven, surface, self.further_dumps);
        let probes = Probes::of(meshed);
        let key = (self.reusable_from).map(|versions| self.key(versions, &xml));
        if let Some(finished) =
            (key.as_ref()).and_then(|key| FinishedPass::find(&folder, key, &probes))
        {
            self.append_to_log(&read_log(&folder)?)?;
            let (cut, signals) = (finished.cut, read_signals(&folder, &probes)?);
            return Ok(Pass {
                driven: vec![driven],
                folder: Some(name),
                planes: planes.clone(),
                checks: finished.checks,
                result: Some(PassResult {
                    cut,
                    spectra: signals.spectra(cut),
                }),
                timesteps: finished.timesteps,
                engine_s: 0.0,
                is_reused: true,
            });
        }

        folder.remove()?;
        progress(0.0, &format!("setting up {} cells", mesh.cells()));
        let started = Instant::now();
        let mut process = Process::start(self.engine, &folder, &xml, threads)?;
        let (signals, stop) = self.watch(&mut process, &folder, driven, progress)?;
        let finished = process.finish();
        let engine_s = started.elapsed().as_secs_f64();
        let log = process.log()?;
        self.engine.note_version(&log);
        self.append_to_log(&log)?;
        finished?;
        let mut pass = Pass::judge(&meshed.scene, driven, &log, &signals, stop)?;
        pass.checks.extend(self.part.note());
        if let Some((key, result)) = key.zip(pass.result.as_ref()) {
            let finished = FinishedPass {
                key,
                signals: reuse::signals_digest(&folder, &probes)?,
                cut: result.cut,
                checks: pass.checks.clone(),
                timesteps: pass.timesteps,
                sizes: reuse::file_sizes(&folder)?,
            };
            finished.save(&folder)?;
        }
        Ok(Pass {
            folder: Some(name),
            planes: planes.clone(),
            engine_s,
            ..pass
        })
    }

    /// The digest of what decides a pass: the engine's input, and the scene that its stop rule and
    /// its findings come from. The far field's frequencies and weights decide nothing.
    fn key(&self, versions: &str, xml: &str) -> String {
        let mut scene = self.scene.clone();
        scene.far_field = FarFieldSettings::default();
        let labels = Vec::from_iter(scene.ports.iter().map(Port::label));
        sha256(format!("{versions}\n{}\n{labels:?}\n{xml}", scene.digest()))
    }

    fn append_to_log(&self, log: &str) -> Result<()> {
        let mut file = self.sim_folder.child(LOG_FILE)?.append()?;
        Ok(file.write_all(log.as_bytes())?)
    }

    /// Polls until the engine ends, the stop rule is met, or the model or signals prove wrong.
    fn watch(
        &self,
        process: &mut Process,
        folder: &JailedPath,
        driven: usize,
        progress: &dyn Fn(f64, &str),
    ) -> Result<(PortSignals, Option<(SignalCut, StopReason)>)> {
        let started = Instant::now();
        let probes = Probes::of(&self.part.meshed);
        let pulse_s = Pulse::of(self.scene).duration_s();
        let mut rule = (self.scene.method.parts().stop == StopCriterion::Prediction)
            .then(|| StopRule::new(self.scene, driven, self.frequencies_ghz));
        let mut samples_seen = 0;
        loop {
            let has_ended = process.has_ended()?;
            let signals = read_signals(folder, &probes)?;
            let stop = rule.as_mut().and_then(|rule| rule.test(&signals));
            let time_s = signals.sample_count() as f64 * signals.step_s();
            // The engine has printed its warnings by the time of the first sample.
            let is_wrong_model = samples_seen == 0
                && signals.sample_count() > 0
                && first_failure(&log::model_problems(
                    &process.log()?,
                    &self.part.meshed.scene,
                ))
                .is_some();
            let has_bad_signals = (time_s > pulse_s || !signals.is_finite())
                && checks::check_usable(self.scene, &signals, driven).is_some();
            if has_ended || stop.is_some() || is_wrong_model || has_bad_signals {
                return Ok((signals, stop));
            }
            if signals.sample_count() > samples_seen {
                samples_seen = signals.sample_count();
                let message = format!(
                    "{}: {:.2} ns simulated",
                    self.scene.ports[driven].label(),
                    time_s * 1e9
                );
                progress(
                    1.0 - (-time_s / pulse_s / PROGRESS_TIME_CONSTANT).exp(),
                    &message,
                );
            }
            let interval = started.elapsed().mul_f64(POLL_SHARE);
            std::thread::sleep(interval.clamp(SHORTEST_POLL, LONGEST_POLL));
        }
    }
}
