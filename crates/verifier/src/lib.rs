//! Findings, verdicts, convergence ladders, run records and claims.
//!
//! Simulator crates turn what they observe into [`Finding`]s. Each [`Quantity`] names the checks
//! that it rests on, its [`Gate`]. A [`Judgement`] holds the findings against each gate, and is the
//! only source of a [`Final`] value or of a final quantity in a [`Record`].

mod audit;
mod canonical;
mod claims;
mod digest;
mod extrapolation;
mod finding;
mod gate;
mod judgement;
mod ladder;
mod quantity;
mod record;
mod rules;
mod run;
mod source;

pub use audit::Audit;
pub use canonical::CanonicalForm;
pub use claims::{Claim, ClaimsReport};
pub use digest::{sha256, sha256_of_file};
pub use extrapolation::Extrapolation;
pub use finding::{Finding, Status, Verdict};
pub use gate::Gate;
pub use judgement::{Final, Judgement};
pub use ladder::{Ladder, Rung, Step};
pub use quantity::{Quantity, QuantityValue, Standing};
pub use record::{Engine, Record};
pub use rules::Rules;
pub use run::{FileRole, Run};
