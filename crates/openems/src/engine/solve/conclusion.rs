//! Fills a solution from the passes of the engine: responses, far fields and their checks.

use anyhow::Result;
use simgate_antenna::check::Check;
use simgate_antenna::farfield::Wall;
use simgate_antenna::loss;
use simgate_antenna::mesh::{Mesh, MeshedScene};
use simgate_antenna::network::{self, Excitation};
use simgate_antenna::quantities::{self, Solved};
use simgate_antenna::response::{Response, checks};
use simgate_antenna::scene::Scene;
use simgate_antenna::solution::Solution;
use simgate_jail::JailedPath;
use simgate_verifier::Finding;

use super::pass::{Pass, PassResult};
use crate::engine::far_field::{RecordedFields, no_power_message};
use crate::engine::recording::Recording;

/// One pass for each driven port, with the loss tangents right at `loss_ghz`.
pub(super) struct Round {
    pub(super) loss_ghz: Option<f64>,
    pub(super) passes: Vec<Pass>,
}

/// The round that gives the far field, and one with the loss set for a second frequency.
pub(super) struct Rounds {
    pub(super) main: Round,
    pub(super) second: Option<Round>,
}

impl Round {
    /// `None` if a pass failed, or an S-parameter is not finite.
    pub(super) fn responses(
        &self,
        scene: &Scene,
        frequencies_ghz: &[f64],
    ) -> Option<Vec<Response>> {
        network::responses(scene, &excitations(&self.passes)?, frequencies_ghz)
    }

    /// Checks that the passes were long enough for the scene's elements, if it has any.
    fn check_record_length(&self, scene: &Scene, frequencies_ghz: &[f64]) -> Option<Finding> {
        if scene.elements.is_empty() {
            return None;
        }
        let results = self.passes.iter().filter_map(|pass| pass.result.as_ref());
        let shorter: Vec<_> = results
            .map(|PassResult { cut, spectra }| spectra.signals.spectra(cut.earlier()))
            .collect();
        let shortened: Vec<_> = (excitations(&self.passes)?.into_iter().zip(&shorter))
            .map(|(pass, spectra)| Excitation { spectra, ..pass })
            .collect();
        Some(network::check_record_length(
            &self.responses(scene, frequencies_ghz)?,
            &network::responses(scene, &shortened, frequencies_ghz)?,
        ))
    }
}

/// `None` if a pass failed.
pub(super) fn excitations(passes: &[Pass]) -> Option<Vec<Excitation<'_>>> {
    let excitations = passes.iter().map(|pass| {
        Some(Excitation {
            port: pass.driven[0],
            spectra: &pass.result.as_ref()?.spectra,
        })
    });
    excitations.collect()
}

impl Rounds {
    fn passes(&self) -> impl Iterator<Item = &Pass> {
        let rounds = [&self.main].into_iter().chain(&self.second);
        rounds.flat_map(|round| &round.passes)
    }

    fn responses(&self, scene: &Scene, frequencies_ghz: &[f64]) -> Option<Vec<Response>> {
        let first = self.main.responses(scene, frequencies_ghz)?;
        let Some(second) = &self.second else {
            return Some(first);
        };
        loss::interpolate(
            scene,
            frequencies_ghz,
            (self.main.loss_ghz?, &first),
            (second.loss_ghz?, &second.responses(scene, frequencies_ghz)?),
        )
    }
}

pub(super) fn conclude(
    scene: &Scene,
    mesh: &Mesh,
    meshed: &MeshedScene,
    sim_folder: &JailedPath,
    rounds: &Rounds,
    mut solution: Solution,
) -> Result<Solution> {
    add_costs_and_checks(&mut solution, rounds);
    solution.loss_ghz = rounds.main.loss_ghz;
    if rounds.passes().any(|pass| pass.result.is_none()) {
        return Ok(solution);
    }
    if !solution
        .checks
        .iter()
        .any(|finding| finding.is_of(Check::PrimitivesUsed))
    {
        let detail = "the engine used every primitive, port and boundary";
        solution
            .checks
            .insert(0, Finding::pass(Check::PrimitivesUsed, detail));
    }

    add_responses(&mut solution, scene, rounds);
    let Some(f_res_ghz) = solution
        .response()
        .map(|response| response.resonance.f_res_ghz)
    else {
        return Ok(solution);
    };

    let mut walls = Vec::new();
    if scene.far_field.enabled {
        match mesh.recording_box(scene) {
            Ok(surface) => {
                let dielectric_loss_ghz = solution
                    .loss_ghz
                    .filter(|_| loss::is_only_in_dielectrics(scene));
                let record = |pass: &Pass| {
                    let PassResult { cut, spectra } = pass.result.as_ref()?;
                    let folder = pass.folder.clone();
                    let mut recording =
                        Recording::new(meshed, mesh, surface, &pass.driven, folder, *cut);
                    recording.dielectric_loss_ghz = dielectric_loss_ghz;
                    recording.planes.clone_from(&pass.planes);
                    Some((recording, spectra.clone()))
                };
                let mut passes: Vec<_> = rounds.main.passes.iter().filter_map(record).collect();
                passes.swap(0, solution.main);
                walls.clone_from(&passes[0].0.walls);
                let fields = RecordedFields::save(sim_folder, passes)?;
                add_far_fields(&mut solution, scene, &fields, f_res_ghz)?;
            }
            Err(reason) => solution
                .checks
                .push(Finding::skip(Check::Efficiency, reason)),
        }
    }
    let quantity_checks = Solved::new(scene, &solution).map(|solved| quantities::checks(&solved));
    solution.checks.extend(quantity_checks.unwrap_or_default());
    solution.checks.extend(walls.iter().map(wall_note));
    Ok(solution)
}

/// Sums the time that the passes took, and adds each distinct finding once.
fn add_costs_and_checks(solution: &mut Solution, rounds: &Rounds) {
    for pass in rounds.passes() {
        solution.timesteps += pass.timesteps;
        solution.engine_s += pass.engine_s;
        for finding in &pass.checks {
            if !solution.checks.contains(finding) {
                solution.checks.push(finding.clone());
            }
        }
    }
    if rounds.passes().all(|pass| pass.is_reused) {
        let detail = "the engine did not run, since an earlier run has solved the same structure";
        (solution.checks).push(Finding::info(Check::PassesReused, detail));
    }
}

/// Adds the far field at each frequency that the scene lists, or at the resonance if it lists none.
fn add_far_fields(
    solution: &mut Solution,
    scene: &Scene,
    fields: &RecordedFields,
    f_res_ghz: f64,
) -> Result<()> {
    let mut frequencies_ghz = scene.far_field.freqs_ghz.clone();
    if frequencies_ghz.is_empty() {
        frequencies_ghz.push(f_res_ghz);
    }
    for f_ghz in frequencies_ghz {
        if !scene.band.contains(f_ghz) {
            let cause = format!("{f_ghz} GHz is outside the simulated band");
            solution.checks.push(no_far_field(cause));
        } else if let Some((far_field, _)) = fields.at(scene, f_ghz)? {
            solution.add_far_field(far_field);
        } else {
            solution.checks.push(no_far_field(no_power_message(f_ghz)));
        }
    }
    Ok(())
}

/// Adds the responses and the checks on them, or else a failure that says why there are none.
fn add_responses(solution: &mut Solution, scene: &Scene, rounds: &Rounds) {
    let frequencies_ghz = &solution.frequencies_ghz;
    let lines = excitations(&rounds.main.passes)
        .and_then(|passes| network::solved_lines(scene, &passes, frequencies_ghz));
    let Some((responses, lines)) = rounds.responses(scene, frequencies_ghz).zip(lines) else {
        let detail = "the S-parameters are NaN or infinite, since a port got no incident wave";
        let fix = "check that each port spans a gap between two conductors";
        solution
            .checks
            .push(Finding::fail(Check::PortSignals, detail).with_fix(fix));
        return;
    };
    let passivity = if rounds.main.passes[solution.main].driven.len() == 1 {
        checks::passivity(frequencies_ghz, &responses)
    } else {
        Finding::skip(
            Check::Passivity,
            "ports driven together give active reflections, which may exceed 1",
        )
    };
    solution.checks.push(passivity);
    solution.checks.extend(checks::reciprocity(&responses));
    (solution.checks).extend(rounds.main.check_record_length(scene, frequencies_ghz));
    solution.responses = responses;
    solution.lines = lines;
}

fn no_far_field(cause: String) -> Finding {
    Finding::warn(Check::FarField, cause).with_fix("choose a frequency near a resonance")
}

fn wall_note(wall: &Wall) -> Finding {
    let detail = format!(
        "{} is an infinite wall with nothing behind it; if it stands for a plane of symmetry, \
         the whole antenna has 3.01 dB less directivity and gain",
        wall.face
    );
    Finding::info(Check::FarFieldWall, detail)
}
