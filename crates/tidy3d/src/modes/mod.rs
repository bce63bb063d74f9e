//! Mode solves at a port or of a simple guide, over wavelengths and widths.
//!
//! [`Plan::solve`] gives a [`Solved`], which `artifacts` judges and seals.

mod figures;
mod pair;
mod plan;
mod sampling;
mod sweep;

pub(crate) use figures::{Figure, ModeFigures, PointFigures, Value, loss_db_per_cm};
pub use plan::{ModeRequest, Plan};
pub(crate) use sampling::{COMPONENTS, SampledField};
pub use sweep::Solved;
