//! How far each metric is from its value on an infinitely fine mesh, in unbounded space.

mod ladder;
mod series;
#[cfg(test)]
mod tests;

use std::ops::Range;

use anyhow::Result;
use simgate_antenna::mesh;
use simgate_antenna::model::Model;
use simgate_antenna::quantities::{self, Solved};
use simgate_antenna::scene::{Boundary, Primitive, Scene};
use simgate_verifier::{Finding, Judgement, Run};

use self::ladder::MeshLadder;
use self::series::REFINEMENT_RATIO;
use crate::check::ProjectCheck;
use crate::engine;
use crate::simulate::{RunRequest, SealedRun, Simulator};
use crate::store::convergence::Convergence;
use crate::store::evidence;
use crate::store::revision::METHOD_REVISION;
use crate::store::solved_index::IndexEntry;
use crate::views;

/// The refinement of each mesh, and the range of the job's progress that its run covers. The last
/// is solved only if the first three do not converge.
const MESHES: [(f64, Range<f64>); 4] = [
    (1.0, 0.0..0.05),
    (REFINEMENT_RATIO, 0.15..0.3),
    (2.0, 0.3..0.8),
    (2.0 * REFINEMENT_RATIO, 0.8..1.0),
];
const BOUNDARY_PROGRESS: Range<f64> = 0.05..0.15;
/// A fourth mesh costs four times the third, so it is left out if the third took more than this
/// many updates of a cell, which is about two minutes on one core.
const MAX_COST_BEFORE_FOURTH_MESH: u64 = 15_000_000_000;
/// A wire of zero radius that is longer than this many wavelengths decides the result.
const SHORT_WIRE_WAVELENGTHS: f64 = 1.0 / 20.0;

/// Solves the model on its own mesh and on finer ones. Later results of the same scene cite the
/// outcome.
pub(crate) fn check_convergence(simulator: &Simulator<'_>, model: &Model) -> Result<Convergence> {
    let scene = model.scene()?;
    let mut ladder = MeshLadder::new(quantities::metrics(), &scene);
    let refusal = match refuse_bare_wires(&scene) {
        Some(refusal) => Some(refusal),
        None => climb(&mut ladder, simulator, model)?,
    };
    let mut convergence = match refusal {
        Some(refusal) => ladder.refused(refusal),
        None => ladder.conclude(),
    };

    // The study is sealed as a run, so that claims about its error bars can be verified.
    let run = Run::create(&simulator.project.runs()?, "error-bars")?;
    convergence.run_id = Some(run.id().to_owned());
    evidence::REVISION.write(&run, &METHOD_REVISION)?;
    evidence::CONVERGENCE.write(&run, &convergence)?;
    let judgement = Judgement::new(convergence.checks.clone(), quantities::rules());
    run.seal(
        simulator.engine(),
        judgement,
        ladder.quantities(&convergence),
    )?;
    views::write_page(simulator.project, &run, Vec::new())?;
    IndexEntry::update(simulator.project, &scene.digest(), |entry| {
        entry.convergence = Some(convergence.clone())
    })?;
    Ok(convergence)
}

/// Solves on every mesh that is needed, or returns the failure of the first run that fails.
fn climb(
    ladder: &mut MeshLadder,
    simulator: &Simulator<'_>,
    model: &Model,
) -> Result<Option<Finding>> {
    let mut loss_ghz = None;
    for (index, (refinement, progress)) in MESHES.into_iter().enumerate() {
        let name = format!("mesh {}", index + 1);
        let finer = |scene: Scene| mesh::refined(&with_loss_at(scene, loss_ghz), refinement);
        // The run on the model's own mesh is published as the untagged results.
        let request = if index == 0 {
            RunRequest {
                progress,
                label: format!("{name}: "),
                ..RunRequest::shown("")
            }
        } else {
            RunRequest {
                adapt: &finer,
                ..RunRequest::step("convergence", progress, format!("{name}: "))
            }
        };
        let run = simulator.run(model, &request)?;
        let Some(solved) = run.solved() else {
            return Ok(Some(failure_of(&run, &name)));
        };
        ladder.add_mesh(refinement, &run.summary, &solved);
        if index == 0 {
            loss_ghz = solved.solution.loss_ghz;
            measure_boundaries(ladder, simulator, model, &solved)?;
        }
        let cost = engine::step_cost(&solved.solution.mesh) * solved.solution.timesteps;
        if index >= 2 && (ladder.is_settled() || cost > MAX_COST_BEFORE_FOURTH_MESH) {
            break;
        }
    }
    Ok(None)
}

/// Solves the model's own mesh again with a PML for each MUR face, since those reflect and no finer
/// mesh shows it.
fn measure_boundaries(
    ladder: &mut MeshLadder,
    simulator: &Simulator<'_>,
    model: &Model,
    own: &Solved<'_>,
) -> Result<()> {
    let faces = own.solution.mesh.boundaries;
    if !faces.contains(&Boundary::Mur) {
        return Ok(());
    }
    let with_pml = |scene: Scene| Scene {
        boundaries: Some(faces.map(|face| if face.absorbs() { Boundary::Pml8 } else { face })),
        ..with_loss_at(scene, own.solution.loss_ghz)
    };
    let request = RunRequest {
        adapt: &with_pml,
        ..RunRequest::step("convergence", BOUNDARY_PROGRESS, "PML faces: ".to_owned())
    };
    // Without this run, the error bars cover the mesh alone and say so.
    if let Some(solved) = simulator.run(model, &request)?.solved() {
        ladder.add_open_boundaries(&solved);
    }
    Ok(())
}

/// Starts a run at the loss that the first run has found, which saves finding it again.
fn with_loss_at(scene: Scene, loss_ghz: Option<f64>) -> Scene {
    loss_ghz
        .map(|f_ghz| scene.with_loss_at(f_ghz))
        .unwrap_or(scene)
}

fn failure_of(run: &SealedRun, name: &str) -> Finding {
    let detail = format!("the run on {name} failed: {}", run.summary.failure_cause());
    Finding::fail(ProjectCheck::MeshConvergence, detail)
}

/// A failure if the scene has a long wire of zero radius. Its results have no limit, so no mesh is
/// solved. Whether a short one matters, such as a via, shows on the meshes.
fn refuse_bare_wires(scene: &Scene) -> Option<Finding> {
    let longest_via = SHORT_WIRE_WAVELENGTHS * scene.band.shortest_wavelength();
    let is_long_wire =
        |body: &&Primitive| body.is_bare_wire() && body.shape.longest_current_path() > longest_via;
    let detail = format!(
        "the results do not converge: `{}` is a wire of zero radius, which takes its radius from \
         the cells around it, so every finer mesh simulates a thinner wire",
        scene.primitives.iter().find(is_long_wire)?.name
    );
    Some(Finding::fail(ProjectCheck::MeshConvergence, detail).with_fix(series::REAL_RADIUS))
}
