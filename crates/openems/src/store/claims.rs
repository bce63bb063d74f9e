//! Checks an agent's claims against the record of one of a project's runs.

use anyhow::{Context, Result};
use simgate_verifier::{Claim, ClaimsReport, Run, Status};

use super::evidence;
use super::project::Project;
use super::results::ResultFolder;

/// Checks the claims against the run with `run_id`, or else against the run in `results/`.
pub fn verify_claims(
    project: &Project,
    run_id: Option<&str>,
    claims: &[Claim],
) -> Result<ClaimsReport> {
    let results = ResultFolder::of(project, "")?;
    let id = match run_id {
        Some(id) => id.to_owned(),
        None => (results.summary()?.run_id)
            .context("another program wrote these results; run the simulation here first")?,
    };
    let run = Run::open(&project.runs()?, &id)?;
    let mut later_warnings = results.findings_on(&run);
    later_warnings.retain(|finding| finding.status != Status::Pass);
    // Damaged evidence gives no later warning, and the report below names the damage.
    later_warnings.extend(evidence::later_warnings(&run).unwrap_or_default());
    run.verify_claims(claims, later_warnings)
}
