//! The pages of artifacts and comparisons, and the claims that their records bear out.

use anyhow::Result;
use simgate_jail::JailedPath;
use simgate_report::{Picture, record};
use simgate_verifier::{Claim, ClaimsReport, Finding, Run};

use super::compare::FOLDER as COMPARISONS;

/// The page's full path. `pictures` go into the page itself.
pub(super) fn write_page(run: &Run, titles: [&str; 2], pictures: Vec<Picture>) -> Result<String> {
    let page = record::publish(run, titles, pictures)?;
    Ok(page.absolute().display().to_string())
}

/// `id` is that of an artifact or of a comparison under `artifacts`.
pub fn verify_claims(artifacts: &JailedPath, id: &str, claims: &[Claim]) -> Result<ClaimsReport> {
    if let Ok(comparison) = Run::open(&artifacts.child(COMPARISONS)?, id) {
        return comparison.verify_claims(claims, Vec::new());
    }
    let alone = Finding::skip(
        "convergence",
        "one run cannot show that its grid is fine enough",
    )
    .with_fix("give finer runs to `compare_results`, and its `comparison_id` to this tool");
    Run::open(artifacts, id)?.verify_claims(claims, vec![alone])
}
