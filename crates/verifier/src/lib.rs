//! Findings, verdicts, convergence ladders, run records and claims.
//!
//! Simulator crates turn what they observe into [`Finding`]s. A [`Judgement`] derives the verdict
//! from them, and is the only source of a [`Final`] value or of a final [`Quantity`] in a record.

mod audit;
mod claims;
mod digest;
mod extrapolation;
mod finding;
mod judgement;
mod ladder;
mod quantity;
mod run;
mod source;

pub use audit::Audit;
pub use claims::{Claim, ClaimsReport};
pub use digest::{sha256, sha256_of_file};
pub use extrapolation::Extrapolation;
pub use finding::{Finding, Status, Verdict};
pub use judgement::{Final, Judgement};
pub use ladder::{Ladder, Rung, Step};
pub use quantity::{Quantity, QuantityValue, Standing};
pub use run::{Engine, Record, Run};
