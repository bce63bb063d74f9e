//! `validate_simulation` and `plan_convergence_study`.

mod agreement;
mod input;
pub(crate) mod mistakes;
mod picture;
mod review;
mod skill;
mod study;
