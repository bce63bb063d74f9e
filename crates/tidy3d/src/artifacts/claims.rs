//! Checks claims against the record of an artifact or of a comparison.

use anyhow::Result;
use simgate_verifier::{Claim, ClaimsReport, Run};

use super::artifact::Artifact;
use super::judge::convergence_not_shown;
use super::{comparison, study_result};
use crate::folders::Folders;

/// Checks `claims` against the artifact or comparison with this `id`.
pub fn verify_claims(folders: &Folders, id: &str, claims: &[Claim]) -> Result<ClaimsReport> {
    let artifacts = &folders.private;
    if let Ok(comparison) = Run::open(&artifacts.child(comparison::FOLDER)?, id) {
        let warning = comparison::method_warning(folders, &comparison);
        return comparison.verify_claims(claims, warning.into_iter().collect());
    }
    if let Some(study) = study_result::find(artifacts, id) {
        return study.verify_claims(claims, Vec::new());
    }
    // An artifact that does not open is reported by the verifier, as evidence that has changed.
    let artifact = Artifact::open(artifacts, id);
    let needs_no_study = artifact
        .as_ref()
        .is_ok_and(|it| it.metadata.has_diverged() || it.metadata.is_mode_solve());
    let mut warnings = artifact.map_or(Vec::new(), |artifact| artifact.later_warnings());
    let fix = "give finer runs to `compare_results`, and its `comparison_id` to this tool";
    warnings.extend((!needs_no_study).then(|| convergence_not_shown().with_fix(fix)));
    Run::open(artifacts, id)?.verify_claims(claims, warnings)
}
