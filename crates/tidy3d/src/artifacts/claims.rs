//! Checks claims against the record of an artifact or of a comparison.

use anyhow::Result;
use simgate_verifier::{Claim, ClaimsReport, Run};

use super::artifact::Artifact;
use super::comparison;
use super::judge::convergence_not_shown;
use crate::folders::Folders;

/// Checks `claims` against the artifact or comparison with this `id`.
pub fn verify_claims(folders: &Folders, id: &str, claims: &[Claim]) -> Result<ClaimsReport> {
    let artifacts = &folders.private;
    if let Ok(comparison) = Run::open(&artifacts.child(comparison::FOLDER)?, id) {
        let warning = comparison::method_warning(folders, &comparison);
        return comparison.verify_claims(claims, warning.into_iter().collect());
    }
    // An artifact that does not open is reported by the verifier, as evidence that has changed.
    let artifact = Artifact::open(artifacts, id);
    let has_diverged = artifact.as_ref().is_ok_and(|it| it.metadata.has_diverged());
    let mut warnings = artifact.map_or(Vec::new(), |artifact| artifact.later_warnings());
    let fix = "give finer runs to `compare_results`, and its `comparison_id` to this tool";
    warnings.extend((!has_diverged).then(|| convergence_not_shown().with_fix(fix)));
    Run::open(artifacts, id)?.verify_claims(claims, warnings)
}
