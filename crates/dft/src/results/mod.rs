//! What a run may say: its checks, the gated replies, and the files that mirror them.

mod checks;
mod dossier;
mod doubts;
mod figures;
mod publish;
mod replies;

pub(crate) use checks::{MAX_DRIFT_ANGSTROM, REFERENCE_TOLERANCE_EV};
pub(crate) use dossier::Standing;
pub use dossier::{Dossier, RunSummary};
pub(crate) use publish::{publish, publish_unlisted};
pub use replies::{Bands, Converged, Fetched, Projections, Relaxed, Reply, Verified, Workflow};
