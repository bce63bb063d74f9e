//! Fills a solution from the runs of the engine: responses, far fields and their checks.

use anyhow::Result;
use simgate_jail::JailedPath;
use simgate_verifier::Finding;

use super::run::{Run, terminals};
use super::{Solution, checks, response};
use crate::engine::{Cut, Pulse};
use crate::farfield::{self, Recording, Wall};
use crate::mesh::{FACE_NAMES, Mesh};
use crate::scene::{Boundary, Bounds, LIGHT_SPEED, Scene};

pub(super) fn conclude(
    scene: &Scene,
    mesh: &Mesh,
    sim_folder: &JailedPath,
    runs: &[Run],
    mut solution: Solution,
) -> Result<Solution> {
    for run in runs {
        solution.timesteps += run.timesteps;
        solution.engine_s += run.engine_s;
        for finding in &run.checks {
            if !solution.checks.contains(finding) {
                solution.checks.push(finding.clone());
            }
        }
    }
    let Some(results) = runs
        .iter()
        .map(|run| run.result.as_ref())
        .collect::<Option<Vec<_>>>()
    else {
        return Ok(solution);
    };
    if solution
        .checks
        .iter()
        .all(|it| it.check != "primitives_used")
    {
        let detail = "the engine used every primitive, port and boundary";
        solution
            .checks
            .insert(0, Finding::pass("primitives_used", detail));
    }

    let frequencies_ghz = &solution.frequencies_ghz;
    let states: Vec<_> = results
        .iter()
        .map(|(_, it)| it.states(frequencies_ghz))
        .collect();
    let driven: Vec<_> = runs.iter().map(|run| run.driven[0]).collect();
    let Some(responses) = response::responses(scene, frequencies_ghz, &driven, &states) else {
        let detail = "the S-parameters are NaN or infinite, since a port got no incident wave";
        let fix = "check that each port spans a gap between two conductors";
        solution
            .checks
            .push(Finding::fail("port_signals", detail).with_fix(fix));
        return Ok(solution);
    };
    let (run, (cut, spectra)) = (&runs[solution.main], results[solution.main]);
    solution.checks.push(match run.driven.len() {
        1 => checks::passivity(frequencies_ghz, &responses),
        _ => Finding::skip(
            "passivity",
            "ports driven together give active reflections, which may exceed 1",
        ),
    });
    solution.checks.extend(checks::reciprocity(&responses));
    solution
        .checks
        .push(checks::resonance(scene, &responses[solution.main]));
    let f_res_ghz = responses[solution.main].resonance.f_res_ghz;
    solution.responses = responses;
    if !scene.far_field.enabled {
        return Ok(solution);
    }

    let recording = match mesh.recording_box(scene) {
        Ok(surface) => recording(scene, mesh, surface, run, *cut),
        Err(reason) => {
            solution.checks.push(Finding::skip("efficiency", reason));
            return Ok(solution);
        }
    };
    recording.save(sim_folder)?;
    let listed = &scene.far_field.freqs_ghz;
    for f_ghz in (listed.iter().copied()).chain(listed.is_empty().then_some(f_res_ghz)) {
        let missing = |detail| {
            Finding::warn("far_field", detail).with_fix("choose a frequency near a resonance")
        };
        if !(scene.band.fmin_ghz..=scene.band.fmax_ghz).contains(&f_ghz) {
            solution.checks.push(missing(format!(
                "{f_ghz} GHz is outside the simulated band"
            )));
        } else if let Some(far_field) = recording.far_field(sim_folder, spectra, f_ghz)? {
            solution.far_fields.push(far_field);
        } else {
            solution.checks.push(missing(farfield::no_power(f_ghz)));
        }
    }
    solution
        .checks
        .extend(farfield::checks(&solution.far_fields));
    for wall in &recording.walls {
        let detail = format!(
            "{} is an infinite wall with nothing behind it; if it stands for a plane of symmetry, \
             the whole antenna has 3.01 dB less directivity and gain",
            FACE_NAMES[wall.face]
        );
        solution
            .checks
            .push(Finding::info("far_field_wall", detail));
    }
    Ok(solution)
}

fn recording(scene: &Scene, mesh: &Mesh, surface: Bounds, run: &Run, cut: Cut) -> Recording {
    let walls = (0..6)
        .filter(|&face| !mesh.boundaries[face].absorbs())
        .map(|face| Wall {
            face,
            position_mm: mesh.wall_position(face),
            is_electric: mesh.boundaries[face] == Boundary::Pec,
        });
    let port = scene.ports[run.driven[0]].start;
    let [x, y, z] = [0, 1, 2].map(|i| (port[i] - surface.min[i]).max(surface.max[i] - port[i]));
    let to_farthest_corner_s = x.hypot(y).hypot(z) / LIGHT_SPEED * 1e-9;
    Recording {
        format_version: farfield::FORMAT_VERSION,
        run: run.folder.clone(),
        band: scene.band,
        theta_step_deg: scene.far_field.theta_step_deg,
        terminals: terminals(scene),
        driven: run.driven.clone(),
        cut,
        quiet_from_s: Pulse::of(scene).faded_s() + to_farthest_corner_s,
        walls: walls.collect(),
    }
}
