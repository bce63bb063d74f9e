//! A solve that records the fields all through the structure, for pictures and for export.

use anyhow::{Context, Result, bail, ensure};
use num_complex::Complex64;
use simgate_antenna::geometry::{Axis, Bounds};
use simgate_antenna::mesh::{Mesh, Part};
use simgate_antenna::nearfield::NearField;
use simgate_antenna::network;
use simgate_antenna::review::first_failure;
use simgate_antenna::scene::{PortWeight, Pulse, Scene};
use simgate_antenna::units::LIGHT_SPEED;
use simgate_jail::JailedPath;
use simgate_sparams::superposition;
use simgate_verifier::Finding;

use super::conclusion::excitations;
use super::pass::{Pass, PassRunner};
use super::{NO_SOURCE, frequencies_ghz};
use crate::engine::dump::Dump;
use crate::engine::{Engine, input};

/// The engine writes about 5 kB for each node and driven port, so this is some 3 GB.
const MAX_NODES: usize = 600_000;
/// The name and the engine's dump type of E, of H and of the curl of H.
const DUMPS: [(&str, u8); 3] = [(ELECTRIC, 0), ("near_H", 1), ("near_J", 3)];
const ELECTRIC: &str = "near_E";

/// The fields for 1 W of incident power, driven as the scene's far field is, and the findings on
/// the solve. `sim_folder` is emptied first.
pub(crate) fn solve_near_field(
    engine: &Engine,
    (scene, mesh): (&Scene, &Mesh),
    f_ghz: f64,
    sim_folder: &JailedPath,
    threads: usize,
    progress: &(dyn Fn(f64, &str) + Sync),
) -> Result<(NearField, Vec<Finding>)> {
    let (mut sources, mut waves) = unit_waves(scene)?;
    // An idle line is driven too, so that the wave which its source reflects can be cancelled.
    for port in (0..scene.ports.len()).filter(|&port| scene.ports[port].line.is_some()) {
        if !sources.contains(&port) {
            sources.push(port);
            waves.push(Complex64::ZERO);
        }
    }
    let driven = Vec::from_iter(sources.iter().copied().chain(scene.element_ports()));
    let mut part = Part::whole(mesh, &mesh.meshed(scene));
    if scene.loss_frequency_ghz().is_some() {
        part.meshed.scene = part.meshed.scene.with_loss_at(f_ghz);
    }
    let lines = NearField::lines_around(&part.meshed, mesh);
    let nodes = lines.iter().map(Vec::len).product::<usize>() * driven.len();
    ensure!(
        nodes <= MAX_NODES,
        "the fields would be recorded at {nodes} nodes, over the limit of {MAX_NODES}; lower the \
         mesh divisor or drive fewer ports, and run again"
    );
    let volume = NearField::bounds_of(&lines);
    sim_folder.remove()?;
    let runner = PassRunner {
        engine,
        scene: &scene.with_elements_as_ports(),
        part: &part,
        sim_folder,
        folder_prefix: "",
        frequencies_ghz: &frequencies_ghz(scene.band),
        threads,
        further_dumps: &DUMPS.map(|(name, kind)| input::volume_dump(name, kind, volume)),
        reusable_from: None,
    };
    let passes = runner.run_each(&driven, None, progress)?;
    let mut checks: Vec<Finding> = passes.iter().flat_map(|pass| pass.checks.clone()).collect();
    checks.dedup();
    if let Some(failure) = first_failure(&checks) {
        bail!("the fields could not be solved: {}", failure.detail);
    }

    let factors = pass_factors(scene, &passes, f_ghz, &sources, &waves)
        .context("a driven port got no incident wave; run the simulation again")?;
    let quiet_from_s = quiet_from_s(scene, volume);
    let mut fields = Vec::new();
    for (name, _) in DUMPS {
        let mut terms = Vec::new();
        for (pass, &factor) in passes.iter().zip(&factors) {
            terms.push(transform(
                sim_folder,
                pass,
                name,
                f_ghz,
                quiet_from_s,
                factor,
            )?);
        }
        let fits = |(dump, _): &(Dump, _)| {
            dump.lines
                .iter()
                .map(Vec::len)
                .eq(lines.iter().map(Vec::len))
        };
        ensure!(
            terms.iter().all(fits),
            "openEMS recorded the fields on other lines than it was given"
        );
        fields.push(terms);
    }
    let fields_at = |node: [usize; 3]| {
        std::array::from_fn(|field| {
            Axis::ALL.map(|axis| {
                let terms = fields[field].iter();
                terms
                    .map(|(dump, phasors)| phasors[dump.index(axis, node)])
                    .sum()
            })
        })
    };
    Ok((
        NearField::new(&part.meshed, f_ghz, lines, fields_at),
        checks,
    ))
}

/// The factor of each pass in the field of the drawn circuit, with these `waves` into `sources`.
fn pass_factors(
    scene: &Scene,
    passes: &[Pass],
    f_ghz: f64,
    sources: &[usize],
    waves: &[Complex64],
) -> Option<Vec<Complex64>> {
    let circuits = network::states(scene, &excitations(passes)?, &[f_ghz])?.concat();
    let states: Vec<_> = circuits.iter().map(|it| it.ports.as_slice()).collect();
    let shares = superposition(&states, sources, waves)?;
    let factor = |pass: usize| {
        let terms = shares.iter().zip(&circuits);
        terms.map(|(share, it)| share * it.factors[pass]).sum()
    };
    Some((0..passes.len()).map(factor).collect())
}

/// The indices of the ports to drive, and their incident waves for 1 W in all.
fn unit_waves(scene: &Scene) -> Result<(Vec<usize>, Vec<Complex64>)> {
    let weights = scene.far_field.driving_weights();
    if weights.is_empty() {
        let first = scene.ports.iter().position(|port| port.excite);
        return Ok((vec![first.context(NO_SOURCE)?], vec![Complex64::ONE]));
    }
    let power_w: f64 = weights.iter().map(|weight| weight.amplitude.powi(2)).sum();
    let wave = |weight: &PortWeight| {
        let port = scene
            .ports
            .iter()
            .position(|port| port.number == weight.port)?;
        Some((port, weight.wave() / power_w.sqrt()))
    };
    Ok(weights.iter().filter_map(wave).unzip())
}

/// The time by which the pulse has crossed the volume, leaving only the ring-down.
fn quiet_from_s(scene: &Scene, volume: Bounds) -> f64 {
    let [x, y, z] = volume.size();
    // The speed of light is in millimetres per nanosecond.
    Pulse::of(scene).faded_s() + x.hypot(y).hypot(z) / LIGHT_SPEED * 1e-9
}

/// One dump of a pass, and its phasors times `factor`.
fn transform(
    sim_folder: &JailedPath,
    pass: &Pass,
    name: &str,
    f_ghz: f64,
    quiet_from_s: f64,
    factor: Complex64,
) -> Result<(Dump, Vec<Complex64>)> {
    let (folder, result) = (pass.folder.as_ref().zip(pass.result.as_ref()))
        .context("a pass of the engine gave no result")?;
    let port = result
        .spectra
        .signals
        .ports
        .first()
        .context("the run has no port")?;
    // H and its curl are known half a time step after E, like a port's current.
    let clock = if name == ELECTRIC {
        &port.voltage
    } else {
        &port.scaled_current
    };
    let mut weights = result
        .spectra
        .sample_weights(clock, f_ghz * 1e9, quiet_from_s);
    for weight in &mut weights {
        *weight *= factor;
    }
    let dump = Dump::open_file(&sim_folder.child(folder)?.child(&format!("{name}.h5"))?)?;
    let phasors = dump.weighted_sum(&weights)?;
    Ok((dump, phasors))
}
