//! What a run may say: its checks, the gated replies, and the files that mirror them.

mod checks;
mod dossier;
mod doubts;
mod edges;
mod figures;
mod imported;
mod publish;
mod replies;

pub use checks::judge_again;
pub(crate) use checks::{BAND_EDGES, CONVERGENCE_GATE, MAX_DRIFT_ANGSTROM, REFERENCE_TOLERANCE_EV};
pub(crate) use dossier::Standing;
pub use dossier::{Dossier, RunSummary};
pub(crate) use imported::IMPORT_FILE;
pub use imported::Imported;
pub(crate) use publish::{publish, publish_unlisted};
pub use replies::{Bands, Converged, Fetched, Projections, Relaxed, Reply, Verified, Workflow};
