//! From a scene to its S-parameters and far field, by one pass of the engine for each driven port.

mod conclusion;
mod near_field;
mod pass;
mod reuse;

use anyhow::{Context, Result, ensure};
use simgate_antenna::geometry::Bounds;
use simgate_antenna::loss::{self, Curve};
use simgate_antenna::mesh::{Mesh, Part};
use simgate_antenna::scene::{Band, Scene};
use simgate_antenna::solution::Solution;
use simgate_jail::JailedPath;

use self::conclusion::{Round, Rounds, conclude};
pub(crate) use self::near_field::solve_near_field;
use self::pass::{Pass, PassRunner};
use super::cores::JointProgress;
use super::probes::{Probes, read_signals};
use super::{Engine, log};

/// The engine's log, in the simulation's folder.
pub(crate) const LOG_FILE: &str = "engine.log";
const NO_SOURCE: &str = "no port is excited; add a lumped port with `excite` true";
const FREQUENCY_STEPS: u32 = 1000;
/// The share of the progress that the engine's passes take.
const ENGINE_SHARE: f64 = 0.95;

#[derive(Clone, Copy, Debug)]
pub(crate) struct SolveOptions {
    /// The most threads of all engines together. A small mesh gets fewer.
    pub(crate) threads: usize,
    /// True to drive every port, excited or not, for the full S-matrix.
    pub(crate) all_ports: bool,
    /// The revision of our method. Only passes that it has made are reused.
    pub(crate) method_revision: u32,
}

/// Solves a scene on its mesh in `sim_folder`, which is emptied first. A scene with elements reuses
/// the passes that are still in that folder or in one beside it.
///
/// An error means that the engine could not run. A wrong model or result is a failed check.
pub(crate) fn solve(
    engine: &Engine,
    scene: &Scene,
    mesh: &Mesh,
    sim_folder: &JailedPath,
    options: SolveOptions,
    progress: &(dyn Fn(f64, &str) + Sync),
) -> Result<Solution> {
    let driven = scene.driven_ports(options.all_ports);
    ensure!(driven.len() > scene.elements.len(), NO_SOURCE);
    let mut versions = None;
    if scene.elements.is_empty() {
        sim_folder.remove()?;
    } else {
        reuse::clear_all_but_passes(sim_folder)?;
        let (own, revision) = (env!("CARGO_PKG_VERSION"), options.method_revision);
        versions = Some(format!("{own} {revision} {}", engine.version()?));
    }
    let with_ports = &scene.with_elements_as_ports();
    sim_folder.child(LOG_FILE)?.append()?;

    let mut solution = empty_solution(scene, mesh, String::new());
    solution.main = driven
        .iter()
        .position(|&port| with_ports.ports[port].excite)
        .unwrap_or_default();
    let surface = mesh
        .recording_box(scene)
        .ok()
        .filter(|_| scene.far_field.enabled);
    let meshed = mesh.meshed(scene);
    // Progress never falls, though further rounds may follow the first.
    let progress_so_far = JointProgress::new(1);
    let report = |fraction: f64, message: &str| {
        progress_so_far.advance(0, ENGINE_SHARE * fraction, |done| progress(done, message));
    };
    let smallest = Part::smallest(mesh, &meshed, &driven);
    let run_round = |loss_ghz: Option<f64>, folder_prefix: &str, surface: Option<Bounds>| {
        let run_passes = |mut part: Part| {
            if let Some(loss_ghz) = loss_ghz {
                part.meshed.scene = part.meshed.scene.with_loss_at(loss_ghz);
            }
            let runner = PassRunner {
                engine,
                scene: with_ports,
                part: &part,
                sim_folder,
                folder_prefix,
                frequencies_ghz: &solution.frequencies_ghz,
                threads: options.threads,
                further_dumps: &[],
                reusable_from: versions.as_deref(),
            };
            runner.run_each(&driven, surface, &report)
        };
        let mut passes = run_passes(smallest.clone())?;
        // Only the whole scene shows whether a fault is the model's own, and names its bodies.
        if !smallest.planes.is_empty() && passes.iter().any(|pass| pass.result.is_none()) {
            passes = run_passes(Part::whole(mesh, &meshed))?;
        }
        anyhow::Ok(Round { loss_ghz, passes })
    };
    let wanted_ghz = |round: &Round, choose: fn(&Scene, f64, &Curve<'_>) -> Option<f64>| {
        let loss_ghz = round.loss_ghz?;
        let responses = round.responses(scene, &solution.frequencies_ghz)?;
        let curve = Curve {
            frequencies_ghz: &solution.frequencies_ghz,
            response: responses.get(solution.main)?,
        };
        choose(scene, loss_ghz, &curve)
    };

    let mut main = run_round(loss::first_frequency_ghz(scene), "", surface)?;
    let mut discarded = None;
    if let Some(loss_ghz) = wanted_ghz(&main, loss::better_frequency_ghz) {
        discarded = Some(std::mem::replace(
            &mut main,
            run_round(Some(loss_ghz), "", surface)?,
        ));
    }
    let second = wanted_ghz(&main, loss::second_frequency_ghz)
        .map(|loss_ghz| {
            // The values of elements decide on which side this round lies, so both sides are kept.
            let is_below = Some(loss_ghz) < main.loss_ghz;
            let prefix = if is_below { "below_" } else { "above_" };
            run_round(Some(loss_ghz), prefix, None)
        })
        .transpose()?;
    let discarded_passes = discarded.iter().flat_map(|round| &round.passes);
    solution.engine_s = discarded_passes.map(|pass| pass.engine_s).sum();
    engine.version()?.clone_into(&mut solution.engine_version);
    progress(ENGINE_SHARE, "computing the results");
    let rounds = Rounds { main, second };
    conclude(scene, mesh, &meshed, sim_folder, &rounds, solution)
}

/// Judges one run that a script made in `sim_folder`, with all excited ports driven together.
///
/// `log` is what the engine printed. The further passes that elements and lines need are in folders
/// named after their ports.
pub(crate) fn analyse(
    scene: &Scene,
    mesh: &Mesh,
    sim_folder: &JailedPath,
    log: &str,
) -> Result<Solution> {
    let driven: Vec<usize> = (0..scene.ports.len())
        .filter(|&port| scene.ports[port].excite)
        .collect();
    let meshed = mesh.meshed(scene);
    let signals = read_signals(sim_folder, &Probes::of(&meshed))?;
    let first = *driven.first().context(NO_SOURCE)?;
    let pass = Pass::judge(&meshed.scene, first, log, &signals, None)?;
    let mut further = Vec::from_iter(scene.element_ports());
    if scene.has_line_port() {
        further = scene.driven_ports(true);
        further.retain(|&port| port != first);
    }
    let mut passes = vec![Pass { driven, ..pass }];
    for port in further {
        let name = format!("port_{}", meshed.scene.ports[port].number);
        let signals = read_signals(&sim_folder.child(&name)?, &Probes::of(&meshed))?;
        passes.push(Pass {
            folder: Some(name),
            ..Pass::judge(&meshed.scene, port, log, &signals, None)?
        });
    }
    passes.sort_by_key(|pass| pass.driven[0]);
    let mut solution = empty_solution(scene, mesh, log::version(log).unwrap_or_default());
    solution.main = passes.partition_point(|pass| pass.driven[0] < first);
    // A script gives each dielectric a conductivity, which is taken as meant.
    let main = Round {
        loss_ghz: None,
        passes,
    };
    let rounds = Rounds { main, second: None };
    conclude(scene, mesh, &meshed, sim_folder, &rounds, solution)
}

/// The frequencies at which the S-parameters are computed.
fn frequencies_ghz(Band { fmin_ghz, fmax_ghz }: Band) -> Vec<f64> {
    let frequency_ghz = |step: u32| {
        (fmin_ghz + (fmax_ghz - fmin_ghz) * f64::from(step) / f64::from(FREQUENCY_STEPS))
            .min(fmax_ghz)
    };
    (0..=FREQUENCY_STEPS).map(frequency_ghz).collect()
}

fn empty_solution(scene: &Scene, mesh: &Mesh, engine_version: String) -> Solution {
    Solution {
        frequencies_ghz: frequencies_ghz(scene.band),
        responses: Vec::new(),
        main: 0,
        lines: Vec::new(),
        far_fields: Vec::new(),
        checks: Vec::new(),
        loss_ghz: None,
        mesh: mesh.info(),
        engine_version,
        timesteps: 0,
        engine_s: 0.0,
    }
}
