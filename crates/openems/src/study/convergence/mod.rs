//! How far each metric is from its value on an infinitely fine mesh, in unbounded space.

mod ladder;
mod series;
#[cfg(test)]
mod tests;

use std::ops::Range;

use anyhow::{Result, bail, ensure};
use indexmap::IndexMap;
use simgate_antenna::mesh;
use simgate_antenna::model::Model;
use simgate_antenna::quantities::{self, Metric, Requested, Solved};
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

/// The range of the job's progress that the runs on the model's own mesh cover.
const OWN_MESH_PROGRESS: Range<f64> = 0.0..0.05;
const BOUNDARY_PROGRESS: Range<f64> = 0.05..0.15;
/// The refinement of each finer mesh, and the range of the job's progress that its run covers. The
/// fourth is solved only if the first three do not converge.
const SECOND_MESH: (f64, Range<f64>) = (REFINEMENT_RATIO, 0.15..0.3);
const THIRD_MESH: (f64, Range<f64>) = (2.0, 0.3..0.8);
const FOURTH_MESH: (f64, Range<f64>) = (2.0 * REFINEMENT_RATIO, 0.8..1.0);
/// A fourth mesh costs four times the third, so it is left out if the third took more than this
/// many updates of a cell, which is about two minutes on one core.
const MAX_COST_BEFORE_FOURTH_MESH: u64 = 15_000_000_000;
/// A wire of zero radius that is longer than this many wavelengths decides the result.
const SHORT_WIRE_WAVELENGTHS: f64 = 1.0 / 20.0;

/// Solves the model on its own mesh and on finer ones. Later results of the same scene cite the
/// outcome.
pub(crate) fn check_convergence(
    simulator: &Simulator<'_>,
    model: &Model,
    names: &[String],
) -> Result<Convergence> {
    let scene = model.scene()?;
    let mut ladder = MeshLadder::new(followed_metrics(&scene, names)?, &scene);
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

/// The metrics of every study, and the quantities of these names.
///
/// A study belongs to the model as it is saved, so that must already ask for their far fields.
pub(crate) fn followed_metrics(scene: &Scene, names: &[String]) -> Result<Vec<Metric>> {
    let requested = Requested::all(names)?;
    let needed = Requested::far_field_for(&requested, scene)?;
    ensure!(
        needed == scene.far_field,
        "the model does not compute the far field that `quantities` needs; first call \
         `oems_set_farfield` with `freqs_ghz` {:?} and `directions` {:?}",
        needed.freqs_ghz,
        needed.directions
    );
    let all = (quantities::metrics().into_iter()).chain(requested.into_iter().map(|it| it.metric));
    let by_name: IndexMap<_, _> = all.map(|metric| (metric.name.clone(), metric)).collect();
    Ok(by_name.into_values().collect())
}

/// Solves on every mesh that is needed, or returns the failure of the first run that fails.
fn climb(
    ladder: &mut MeshLadder,
    simulator: &Simulator<'_>,
    model: &Model,
) -> Result<Option<Finding>> {
    // The run on the model's own mesh is published as the untagged results.
    let own_request = RunRequest {
        progress: OWN_MESH_PROGRESS,
        label: "mesh 1: ".to_owned(),
        ..RunRequest::shown("")
    };
    let own_run = simulator.run(model, &own_request)?;
    let Some(own) = own_run.solved() else {
        return Ok(Some(failure_of(&own_run, "mesh 1")));
    };
    ladder.add_mesh(1.0, &own_run.summary, &own);

    let loss_ghz = own.solution.loss_ghz;
    let [second, third, fourth] = [SECOND_MESH, THIRD_MESH, FOURTH_MESH].map(|(refinement, _)| {
        move |scene: Scene| mesh::refined(&with_loss_at(scene, loss_ghz), refinement)
    });
    // MUR faces reflect and no finer mesh shows it, so the own mesh is solved again with a PML.
    let faces = own.solution.mesh.boundaries;
    let with_pml = |scene: Scene| Scene {
        boundaries: Some(faces.map(|face| if face.absorbs() { Boundary::Pml8 } else { face })),
        ..with_loss_at(scene, loss_ghz)
    };
    let has_models = mesh::with_sub_cell_errors(own.scene).is_some();
    let with_model_errors = |scene: Scene| {
        with_loss_at(
            mesh::with_sub_cell_errors(&scene).unwrap_or(scene),
            loss_ghz,
        )
    };
    // The longest run starts first, so that the others fit beside it.
    let mut steps = vec![
        step(model, "mesh 3", THIRD_MESH.1, &third),
        step(model, "mesh 2", SECOND_MESH.1, &second),
    ];
    if has_models {
        steps.push(step(
            model,
            "vias and thin layers",
            BOUNDARY_PROGRESS,
            &with_model_errors,
        ));
    }
    if faces.contains(&Boundary::Mur) {
        steps.push(step(model, "PML faces", BOUNDARY_PROGRESS, &with_pml));
    }
    let runs: Vec<SealedRun> = simulator
        .run_each(&steps)
        .into_iter()
        .collect::<Result<_>>()?;
    let [third_run, second_run, variants @ ..] = &runs[..] else {
        bail!("the finer meshes were not solved; run the study again");
    };
    let (model_runs, pml_runs) = variants.split_at(usize::from(has_models).min(variants.len()));
    for run in model_runs {
        match run.solved() {
            Some(solved) => ladder.add_sub_cell_errors(&solved),
            None => {
                return Ok(Some(failure_of(
                    run,
                    "mesh 1 with thinner vias and denser layers",
                )));
            }
        }
    }
    // Without the run with a PML, the error bars cover the mesh alone and say so.
    for solved in pml_runs.iter().filter_map(SealedRun::solved) {
        ladder.add_open_boundaries(&solved);
    }
    let failure = add_mesh(ladder, "mesh 2", SECOND_MESH.0, second_run)
        .or_else(|| add_mesh(ladder, "mesh 3", THIRD_MESH.0, third_run));
    let is_too_costly = third_run.solved().is_some_and(|Solved { solution, .. }| {
        engine::step_cost(&solution.mesh) * solution.timesteps > MAX_COST_BEFORE_FOURTH_MESH
    });
    if failure.is_some() || ladder.is_settled() || is_too_costly {
        return Ok(failure);
    }
    let (_, request) = step(model, "mesh 4", FOURTH_MESH.1, &fourth);
    let fourth_run = simulator.run(model, &request)?;
    Ok(add_mesh(ladder, "mesh 4", FOURTH_MESH.0, &fourth_run))
}

/// One unpublished run of the study, on the scene that `adapt` gives.
fn step<'a>(
    model: &Model,
    name: &str,
    progress: Range<f64>,
    adapt: &'a (dyn Fn(Scene) -> Scene + Sync),
) -> (Model, RunRequest<'a>) {
    let request = RunRequest {
        adapt,
        ..RunRequest::step("convergence", progress, format!("{name}: "))
    };
    (model.clone(), request)
}

/// Adds a run to the ladder, or returns its failure.
fn add_mesh(
    ladder: &mut MeshLadder,
    name: &str,
    refinement: f64,
    run: &SealedRun,
) -> Option<Finding> {
    let Some(solved) = run.solved() else {
        return Some(failure_of(run, name));
    };
    ladder.add_mesh(refinement, &run.summary, &solved);
    None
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
