//! Several runs with one purpose: a sweep, a search for a target, or a test of the mesh.

mod convergence;
mod search;
mod sweep;
mod tuning;

pub use self::convergence::Convergence;
pub(crate) use self::convergence::check_convergence;
pub use self::sweep::{Sweep, SweepResults};
pub use self::tuning::{Tuned, Tuning};
