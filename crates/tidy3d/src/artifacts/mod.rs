//! Results: from the solver's file to a judged, sealed artifact, and from there to pages,
//! pictures and convergence verdicts.
//!
//! An artifact is a run folder of `simgate_verifier`. It holds `metadata.json`, the bounded
//! table `observables.csv`, the simulation and the solver's log.

mod artifact;
mod claims;
mod columns;
mod comparison;
mod judge;
mod metadata;
mod mode_solve;
mod normalize;
mod outcomes;
mod outdated;
mod page;
mod picture;
mod quoting;
mod study_result;
mod subject;
mod table;
#[cfg(test)]
mod tests;
mod touchstone;
mod values;

pub use artifact::Artifact;
pub use claims::verify_claims;
pub use comparison::{Comparison, ComparisonRequest, compare};
pub use judge::recheck;
pub use mode_solve::{ModeReply, from_mode_solve};
pub use normalize::{Normalized, abandoned, from_download, from_file};
pub use page::{Page, PageRequest};
pub(crate) use picture::{Part, View, picture_of};
pub(crate) use study_result::{Drive, Member, PortSide, StudyResult, seal_study};

/// A `.hdf5.gz` file from the official client's mode solver: the fundamental TE mode of a
/// 500 × 220 nm silicon strip in silica, at 20 steps per wavelength and with symmetry.
pub const EXAMPLE: &[u8] = include_bytes!("strip_modes.hdf5.gz");
