//! A run's page, and the claims that its record bears out.

use anyhow::{Context, Result};
use simgate_jail::JailedPath;
use simgate_report::{Picture, record};
use simgate_verifier::{Claim, ClaimsReport, Run, Status};

use crate::workspace::Project;

/// The pictures go into the page, since `results/` keeps only those of the latest run.
pub(crate) fn write_page(run: &Run, project: &str, pictures: Vec<Picture>) -> Result<JailedPath> {
    record::publish(run, [project, &format!("Runs of {project}")], pictures)
}

impl Project {
    /// Without a `run_id`, it is the run that `results/` shows.
    pub fn verify_claims(&self, run_id: Option<&str>, claims: &[Claim]) -> Result<ClaimsReport> {
        let latest = self.shown("")?.results().map(|results| results.summary);
        let (id, mut doubts) = match (run_id, latest) {
            (Some(id), Ok(latest)) if latest.run_id.as_deref() == Some(id) => {
                (id.to_owned(), latest.checks)
            }
            (Some(id), _) => (id.to_owned(), Vec::new()),
            (None, latest) => {
                let latest = latest?;
                let id = latest.run_id.context(
                    "another program wrote these results; run the simulation here first",
                )?;
                (id, latest.checks)
            }
        };
        doubts.retain(|finding| {
            finding.status != Status::Pass
                && ["up_to_date", "mesh_convergence"].contains(&finding.check.as_str())
        });
        Run::open(&self.runs()?, &id)?.verify_claims(claims, doubts)
    }
}
