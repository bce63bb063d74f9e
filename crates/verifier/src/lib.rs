//! Findings, verdicts, convergence ladders and run records.
//!
//! Simulator crates turn what they observe into [`Finding`]s. A [`Judgement`] derives the verdict
//! from them, and is the only source of a [`Final`] value or of a final [`Quantity`] in a record.

mod digest;
mod extrapolation;
mod finding;
mod judgement;
mod ladder;
mod quantity;
mod run;

pub use digest::{sha256, sha256_of_file};
pub use extrapolation::Extrapolation;
pub use finding::{Finding, Status, Verdict};
pub use judgement::{Final, Judgement};
pub use ladder::{Ladder, Rung, Step};
pub use quantity::{Quantity, QuantityValue, Standing};
pub use run::{Engine, Record, Run};
