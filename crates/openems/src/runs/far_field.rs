//! The far field of a finished run at further frequencies, from its raw data.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_jail::JailedPath;
use simgate_verifier::{Finding, Run, Status, Verdict};

use super::solved::find_raw_data;
use crate::farfield::{self, Radiation};
use crate::model::MAX_FAR_FIELD_FREQUENCIES;
use crate::results::{Outcome, Summary, frequency_label};
use crate::scene::Scene;
use crate::workspace::{MODEL_FILE, Project};

/// Which results get which frequencies.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FarFieldRequest {
    pub tag: String,
    pub freqs_ghz: Vec<f64>,
}

/// The far field at the frequencies that were asked for.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct FarFieldResults {
    verdict: Verdict,
    checks: Vec<Finding>,
    /// Empty if the verdict is `fail`.
    farfield: Vec<Radiation>,
    /// The run that holds these figures together with the earlier ones.
    run_id: Option<String>,
    files: Vec<String>,
}

/// A shown run that can give more far fields.
struct Source {
    summary: Summary,
    run: Run,
    scene: Scene,
    raw: JailedPath,
}

impl FarFieldRequest {
    pub(super) fn check(&self, project: &Project) -> Result<()> {
        self.source(project).map(drop)
    }

    /// A sealed run never changes, so the new figures and the old ones become a new run.
    pub(super) fn run(&self, project: &Project) -> Result<FarFieldResults> {
        let started = Instant::now();
        let Source {
            summary,
            run: earlier,
            scene,
            raw,
        } = self.source(project)?;
        let added = farfield::evaluate(&raw, &self.freqs_ghz)?;
        let checks = farfield::checks(&added);
        let verdict = Verdict::of(&checks);
        if verdict == Verdict::Fail {
            return Ok(FarFieldResults {
                verdict,
                checks,
                farfield: Vec::new(),
                run_id: None,
                files: Vec::new(),
            });
        }

        let farfield: Vec<_> = added.iter().map(|field| field.figures).collect();
        let labels: Vec<_> = farfield
            .iter()
            .map(|it| frequency_label(it.f_ghz))
            .collect();
        let mut solution = Outcome::stored_solution(&earlier)?;
        let mut all_checks = Outcome::review_of(&summary, &solution);
        solution
            .far_fields
            .retain(|old| !labels.contains(&frequency_label(old.figures.f_ghz)));
        solution.far_fields.extend(added);
        solution.checks.extend(
            checks
                .iter()
                .filter(|it| it.status != Status::Pass)
                .cloned(),
        );

        let run = Run::create(&project.runs()?, "far-field")?;
        for (name, file) in earlier.folder().list_files()? {
            if name == MODEL_FILE || name.starts_with("script/") {
                file.path.copy_to(&run.folder().join(&name)?)?;
            }
        }
        all_checks.retain(|finding| finding.check != "origin");
        all_checks.push(Finding::info(
            "origin",
            format!("the fields are those of run {}", earlier.id()),
        ));
        let outcome = Outcome {
            project: project.name(),
            tag: &self.tag,
            parameters: &summary.params,
            scene: Some(&scene),
            mesh: Some(&Outcome::stored_mesh(&earlier)?),
            script: summary.script.clone(),
            checks: all_checks,
            solution: Some(&solution),
            engine_version: &solution.engine_version,
            started,
        };
        let shown = project.shown(&self.tag)?;
        shown.mirror(&run, &outcome.seal(&run)?)?;
        let mut files = shown.files()?;
        files.retain(|name| {
            labels
                .iter()
                .any(|label| name.contains(&format!("_{label}GHz.")))
        });
        Ok(FarFieldResults {
            verdict,
            checks,
            farfield,
            run_id: Some(run.id().to_owned()),
            files,
        })
    }

    fn source(&self, project: &Project) -> Result<Source> {
        ensure!(
            (1..=MAX_FAR_FIELD_FREQUENCIES).contains(&self.freqs_ghz.len()),
            "`freqs_ghz` must list 1 to {MAX_FAR_FIELD_FREQUENCIES} frequencies"
        );
        let summary = project.shown(&self.tag)?.sound_summary()?;
        let (id, digest) = summary
            .run_id
            .as_ref()
            .zip(summary.scene_sha256.as_ref())
            .context("another program wrote these results; run the simulation here first")?;
        let run = Run::open(&project.runs()?, id)?;
        let scene = Outcome::stored_scene(&run)?;
        ensure!(
            scene.far_field.enabled,
            "that run recorded no far field; turn the far field on and run again"
        );
        let band = scene.band.fmin_ghz..=scene.band.fmax_ghz;
        ensure!(
            self.freqs_ghz
                .iter()
                .all(|frequency| band.contains(frequency)),
            "the pulse has energy only from {} to {} GHz, so choose frequencies there: {:?}",
            band.start(),
            band.end(),
            self.freqs_ghz
        );
        let raw = find_raw_data(project, digest)?
            .context("the raw data of that run is no longer in `sim/`; run the simulation again")?;
        Ok(Source {
            summary,
            run,
            scene,
            raw,
        })
    }
}
