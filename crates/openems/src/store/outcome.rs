//! Judges the outcome of a run, writes its files and seals it.

use std::time::Instant;

use anyhow::Result;
use indexmap::IndexMap;
use simgate_antenna::check::Check;
use simgate_antenna::mesh::Mesh;
use simgate_antenna::quantities::{self, Figures, Solved};
use simgate_antenna::review::sort_by_severity;
use simgate_antenna::scene::Scene;
use simgate_antenna::solution::Solution;
use simgate_verifier::{Engine, Final, Finding, Gate, Judgement, Quantity, Run};

use super::script_file::ScriptOrigin;
use super::summary::{FORMAT_VERSION, SUMMARY_FILE, Summary};
use super::{evidence, mesh_files, tables};
use crate::engine;

/// All that is known about a run at its end. A run that failed early has less.
pub(crate) struct Outcome<'a> {
    pub(crate) project: &'a str,
    pub(crate) tag: &'a str,
    pub(crate) parameters: &'a IndexMap<String, f64>,
    pub(crate) scene: Option<&'a Scene>,
    pub(crate) mesh: Option<&'a Mesh>,
    /// The script that made the run, or `None` if a model did.
    pub(crate) script: Option<ScriptOrigin>,
    /// The findings from before the solve, such as those of the model review.
    pub(crate) checks: Vec<Finding>,
    pub(crate) solution: Option<&'a Solution>,
    pub(crate) engine_version: &'a str,
    pub(crate) started: Instant,
}

impl Outcome<'_> {
    /// Writes the run's files and its record, and returns its summary as it was sealed.
    pub(crate) fn seal(self, run: &Run) -> Result<Summary> {
        let solved = self
            .scene
            .zip(self.solution)
            .and_then(|(scene, solution)| Solved::new(scene, solution));
        let judgement = self.judge(solved.as_ref());
        self.write_evidence(run)?;

        let metrics = quantities::metrics();
        let (figures, quantities) = solved
            .map(|solved| Figures::measure(&solved, &metrics, SUMMARY_FILE))
            .unzip();
        let mut quantities = quantities.unwrap_or_default();
        for quantity in &mut quantities {
            quantity.gate = quantities::gate_in_run(quantity.gate.clone(), judgement.checks());
        }
        let summary = self.summarise(run, &judgement, figures, &quantities);
        if summary.provisional.is_some() {
            for quantity in &mut quantities {
                quantity.field.insert_str(0, "/provisional");
            }
        }
        run.folder().child(SUMMARY_FILE)?.write_json(&summary)?;

        let engine = Engine {
            name: engine::NAME.to_owned(),
            version: self.engine_version.to_owned(),
        };
        run.seal(engine, judgement, quantities)?;
        Summary::read(run.folder())
    }

    fn judge(&self, solved: Option<&Solved<'_>>) -> Judgement {
        let mut checks = self.checks.clone();
        checks.extend(
            self.solution
                .iter()
                .flat_map(|solution| solution.checks.iter().cloned()),
        );
        checks.push(match solved.map(|solved| solved.solution) {
            Some(Solution {
                engine_version,
                timesteps,
                ..
            }) => Finding::pass(
                Check::Solved,
                format!("openEMS {engine_version} ran {timesteps} time steps"),
            ),
            None => Finding::skip(Check::Solved, "there is no solution"),
        });
        sort_by_severity(&mut checks);
        Judgement::new(checks, quantities::rules())
    }

    fn write_evidence(&self, run: &Run) -> Result<()> {
        let Some(scene) = self.scene else {
            return Ok(());
        };
        evidence::SCENE.write(run, scene)?;
        if let Some(mesh) = self.mesh {
            evidence::MESH.write(run, mesh)?;
            let loss_ghz = self.solution.and_then(|solution| solution.loss_ghz);
            let solved = loss_ghz.map(|f_ghz| scene.with_loss_at(f_ghz));
            let solved = solved.as_ref().unwrap_or(scene);
            for (name, content) in mesh_files::contents(solved, mesh, self.parameters)? {
                run.folder().child(name)?.write(content)?;
            }
        }
        if let Some(solution) = self.solution {
            evidence::SOLUTION.write(run, solution)?;
            tables::write_all(run.folder(), scene, solution)?;
        }
        Ok(())
    }

    /// The figures are released if the run was solved and failed no check, and those whose gate is
    /// not met are listed in `not_final`. Otherwise all figures are provisional.
    fn summarise(
        &self,
        run: &Run,
        judgement: &Judgement,
        figures: Option<Figures>,
        quantities: &[Quantity],
    ) -> Summary<Final<Figures>> {
        let released = figures
            .clone()
            .and_then(|figures| judgement.release(&Gate::of([Check::Solved]), figures));
        let mut not_final = IndexMap::new();
        if released.is_some() {
            for quantity in quantities
                .iter()
                .filter(|quantity| !judgement.passes(&quantity.gate))
            {
                let unmet = judgement
                    .unmet(&quantity.gate)
                    .into_iter()
                    .map(str::to_owned);
                not_final.insert(quantity.name.clone(), unmet.collect());
            }
        }
        // A script chooses its own method, and the engine's time cannot be separated from Python's.
        let is_model = self.script.is_none();
        Summary {
            format_version: FORMAT_VERSION,
            project: Some(self.project.to_owned()),
            tag: Some(self.tag.to_owned()),
            run_id: Some(run.id().to_owned()),
            verdict: judgement.verdict(),
            provisional: figures.filter(|_| released.is_none()),
            figures: released,
            not_final,
            checks: judgement.checks().to_vec(),
            params: self.parameters.clone(),
            method: self.scene.filter(|_| is_model).map(|scene| scene.method),
            cells: self.mesh.map(Mesh::cells),
            timesteps: self.solution.map(|solution| solution.timesteps),
            elapsed_s: Some(round_to_millisecond(self.started.elapsed().as_secs_f64())),
            engine_s: self
                .solution
                .filter(|_| is_model)
                .map(|solution| round_to_millisecond(solution.engine_s)),
            cached: false,
            scene_sha256: if is_model {
                self.scene.map(Scene::digest)
            } else {
                self.scene
                    .zip(self.mesh)
                    .map(|(scene, mesh)| mesh.digest_with(scene))
            },
            script: self.script.clone(),
        }
    }
}

fn round_to_millisecond(seconds: f64) -> f64 {
    (seconds * 1e3).round() / 1e3
}
