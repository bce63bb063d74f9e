//! How far a result is from that of an infinitely fine mesh.

use std::f64::consts::SQRT_2;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use simgate_verifier::{Extrapolation, Finding, Judgement, Quantity, Run, Status, Verdict};

use crate::mesh::is_bare_wire;
use crate::model::Model;
use crate::results::{Summary, write_page};
use crate::review::first_failure;
use crate::runs::{Request, Simulator, SolvedScene, digest_of};
use crate::scene::Scene;

/// Each mesh has cells this much narrower than the last. Roache asks for at least 1.3.
const RATIO: f64 = SQRT_2;
const REFINEMENTS: [f64; 3] = [1.0, RATIO, 2.0];
/// Where each run ends in the job's progress: the cost grows with about the cube of the refinement.
const PROGRESS: [f64; 4] = [0.0, 0.08, 0.32, 1.0];
const RESONANCE_TOLERANCE: f64 = 0.005;
/// In linear |S11|, since decibels exaggerate any change in a deep minimum.
const MATCH_TOLERANCE: f64 = 0.05;
const DIRECTIVITY_TOLERANCE_DB: f64 = 0.15;
const CHECK: &str = "mesh_convergence";
const FILE: &str = "convergence.json";
const FORMAT_VERSION: u32 = 1;

/// The outcome of solving one model on three meshes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Convergence {
    converged: bool,
    /// The folder under `runs/` that keeps this study, for `verify_claims`.
    run_id: Option<String>,
    verdict: Verdict,
    checks: Vec<Finding>,
    /// Each of these three is null unless it converges.
    f_res_ghz: Option<Estimate>,
    /// Linear |S11| at the resonance.
    s11_min: Option<Estimate>,
    #[serde(rename = "Dmax_dBi")]
    dmax_dbi: Option<Estimate>,
    /// From the model's own mesh to the finest.
    meshes: Vec<MeshResult>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
struct Estimate {
    /// On the finest mesh.
    value: f64,
    /// How far the exact value may lie from `value`.
    uncertainty: f64,
    /// For cells of no size, if the three meshes approach a limit steadily.
    extrapolated: Option<f64>,
    /// How far the exact value may lie from that on the model's own mesh.
    own_mesh_uncertainty: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
struct MeshResult {
    refinement: f64,
    run_id: Option<String>,
    cells: Option<u64>,
    f_res_ghz: f64,
    s11_min_db: f64,
    #[serde(rename = "Dmax_dBi")]
    dmax_dbi: Option<f64>,
}

/// Solves the model on its own mesh and two finer ones. Later results of it cite the outcome.
pub(crate) fn check_convergence(simulator: &Simulator<'_>, model: &Model) -> Result<Convergence> {
    let scene = model.scene()?;
    let mut convergence = match bare_wires(&scene) {
        Some(finding) => Convergence::refused(finding, Vec::new()),
        None => refine(simulator, model)?,
    };
    convergence.seal(simulator)?;
    SolvedScene::update(simulator.project, &digest_of(&scene)?, |entry| {
        entry.convergence = Some(convergence.clone())
    })?;
    Ok(convergence)
}

/// No ladder could show a limit that does not exist, so none is run.
fn bare_wires(scene: &Scene) -> Option<Finding> {
    let wire = scene
        .primitives
        .iter()
        .find(|primitive| is_bare_wire(primitive))?;
    let detail = format!(
        "the results do not converge: `{}` is a wire of zero radius, which takes its radius from \
         the cells around it, so every finer mesh simulates a thinner wire",
        wire.name
    );
    Some(Finding::fail(CHECK, detail).with_fix("give the wire its real radius, as a cylinder"))
}

fn refine(simulator: &Simulator<'_>, model: &Model) -> Result<Convergence> {
    let mut meshes = Vec::new();
    for (index, refinement) in REFINEMENTS.into_iter().enumerate() {
        let (progress, label) = (
            PROGRESS[index]..PROGRESS[index + 1],
            format!("mesh {} of 3: ", index + 1),
        );
        // The model's own mesh gives its plain results.
        let step = Request::step(if index == 0 { "" } else { "convergence" }, progress, label);
        let request = Request {
            refinement,
            is_shown: index == 0,
            ..step
        };
        let summary = simulator.run(model, &request)?.summary;
        match MeshResult::of(refinement, &summary) {
            Some(result) => meshes.push(result),
            None => {
                let detail = format!(
                    "the run on mesh {} of 3 failed: {}",
                    index + 1,
                    summary.cause()
                );
                return Ok(Convergence::refused(Finding::fail(CHECK, detail), meshes));
            }
        }
    }
    Ok(Convergence::of(meshes))
}

impl MeshResult {
    fn of(refinement: f64, summary: &Summary) -> Option<Self> {
        let figures = summary.figures.as_ref()?;
        Some(Self {
            refinement,
            run_id: summary.run_id.clone(),
            cells: summary.cells,
            f_res_ghz: figures.resonance.f_res_ghz,
            s11_min_db: figures.resonance.s11_min_db,
            dmax_dbi: figures.farfield.first().map(|field| field.dmax_dbi),
        })
    }
}

impl Convergence {
    /// What a run's results say about their mesh.
    pub(crate) fn standing(study: Option<&Self>) -> Finding {
        let Some(study) = study else {
            return Finding::skip(CHECK, "the error of this mesh has not been measured")
                .with_fix("`oems_check_convergence` measures it");
        };
        match study.f_res_ghz.filter(|_| study.converged) {
            Some(it) => {
                let percent = 100.0 * it.own_mesh_uncertainty / it.value;
                let status = if percent <= 200.0 * RESONANCE_TOLERANCE {
                    Status::Pass
                } else {
                    Status::Warn
                };
                Finding::new(
                    CHECK,
                    status,
                    format!("this mesh's resonance is within {percent:.2} % of the converged one"),
                )
            }
            None => Finding::warn(
                CHECK,
                first_failure(&study.checks).map_or("", |it| &it.detail),
            ),
        }
    }

    /// The bound on the error of the model's own mesh, if the results converge.
    pub(crate) fn resonance_error_ghz(&self) -> Option<f64> {
        self.f_res_ghz
            .filter(|_| self.converged)
            .map(|it| it.own_mesh_uncertainty)
    }

    /// Keeps the study as a run, so that its error bars have a source too.
    fn seal(&mut self, simulator: &Simulator<'_>) -> Result<()> {
        let run = Run::create(&simulator.project.runs()?, "error-bars")?;
        self.run_id = Some(run.id().to_owned());
        let stored = json!({ "format_version": FORMAT_VERSION, "content": self });
        run.folder().child(FILE)?.write_json(&stored)?;
        let mut quantities = Vec::new();
        for (stem, key, unit, estimate) in [
            ("f_res", "f_res_ghz", "GHz", self.f_res_ghz),
            ("s11_min", "s11_min", "", self.s11_min),
            ("Dmax", "Dmax_dBi", "dBi", self.dmax_dbi),
        ] {
            let Some(estimate) = estimate else { continue };
            let number = |name: &str, field: &str, value| {
                Quantity::number(name, value, unit)
                    .found_in(FILE, format!("/content/{key}/{field}"))
            };
            let part = |field: &str, value| number(&format!("{stem}_{field}"), field, value);
            quantities.extend([
                number(key, "value", estimate.value).with_uncertainty(estimate.uncertainty),
                part("uncertainty", estimate.uncertainty),
                part("own_mesh_uncertainty", estimate.own_mesh_uncertainty),
            ]);
            quantities.extend(
                estimate
                    .extrapolated
                    .map(|limit| part("extrapolated", limit)),
            );
        }
        let judgement = Judgement::new(self.checks.clone(), &["resonance", "match"]);
        run.seal(simulator.engine(), judgement, quantities)?;
        write_page(&run, simulator.project.name(), Vec::new()).map(drop)
    }

    fn refused(finding: Finding, meshes: Vec<MeshResult>) -> Self {
        let (verdict, checks) = (Verdict::Fail, vec![finding]);
        Self {
            converged: false,
            run_id: None,
            verdict,
            checks,
            f_res_ghz: None,
            s11_min: None,
            dmax_dbi: None,
            meshes,
        }
    }

    fn of(meshes: Vec<MeshResult>) -> Self {
        let mut checks = Vec::new();
        let mut estimate = |name: &str,
                            unit: &str,
                            tolerance: f64,
                            pick: fn(&MeshResult) -> Option<f64>| {
            let values = meshes.iter().map(pick).collect::<Option<Vec<_>>>();
            let Some(values) = values.and_then(|it| <[f64; 3]>::try_from(it).ok()) else {
                checks.push(Finding::skip(name, "the far field is off"));
                return None;
            };
            let Extrapolation {
                limit, uncertainty, ..
            } = Extrapolation::of(values, RATIO);
            let [own, middle, value] = values;
            if uncertainty > tolerance {
                let detail = format!(
                    "the {name} does not converge: {own:.4}, {middle:.4} and {value:.4}{unit} leave \
                     it uncertain by {uncertainty:.4}, over the {tolerance:.4} allowed"
                );
                checks.push(
                    Finding::fail(name, detail).with_fix("raise the mesh divisor and check again"),
                );
                return None;
            }
            checks.push(Finding::pass(
                name,
                format!("the {name} is {value:.4} ± {uncertainty:.4}{unit}"),
            ));
            let own_mesh_uncertainty = uncertainty + (value - own).abs();
            Some(Estimate {
                value,
                uncertainty,
                extrapolated: limit,
                own_mesh_uncertainty,
            })
        };
        let scale_ghz = meshes.last().map_or(0.0, |it| it.f_res_ghz);
        let f_res_ghz = estimate("resonance", " GHz", RESONANCE_TOLERANCE * scale_ghz, |it| {
            Some(it.f_res_ghz)
        });
        let s11_min = estimate("match", "", MATCH_TOLERANCE, |it| {
            Some(10f64.powf(it.s11_min_db / 20.0))
        });
        let dmax_dbi = estimate("directivity", " dBi", DIRECTIVITY_TOLERANCE_DB, |it| {
            it.dmax_dbi
        });
        let verdict = Verdict::of(&checks);
        Self {
            converged: verdict != Verdict::Fail,
            run_id: None,
            verdict,
            checks,
            f_res_ghz,
            s11_min,
            dmax_dbi,
            meshes,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn study(f_res_mhz: [f64; 3]) -> Convergence {
        let result = |(refinement, mhz): (f64, f64)| MeshResult {
            refinement,
            run_id: None,
            cells: None,
            f_res_ghz: mhz / 1e3,
            s11_min_db: -15.0,
            dmax_dbi: None,
        };
        Convergence::of(REFINEMENTS.into_iter().zip(f_res_mhz).map(result).collect())
    }

    /// The article's control study, whose divisors rise by about √2 in both cases.
    #[test]
    fn the_articles_patch_converges_on_its_published_limit_and_its_dipole_does_not() {
        let patch = study([2461.76, 2469.60, 2471.56]);
        let resonance = patch.f_res_ghz.unwrap();
        assert!(patch.converged);
        assert!((resonance.value - 2.4730).abs() < resonance.uncertainty);
        assert!((2.46176f64 - 2.4730).abs() < resonance.own_mesh_uncertainty);

        let dipole = study([915.73, 926.68, 932.52]);
        assert!(!dipole.converged && dipole.f_res_ghz.is_none());
        assert_eq!(Convergence::standing(Some(&dipole)).status, Status::Warn);
    }
}
