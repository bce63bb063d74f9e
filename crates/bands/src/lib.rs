//! Band edges, gap character and densities of states.
//!
//! The crate computes on values and knows no engine: [`find_gap`] asks a closure for the energies
//! that it needs. Energies are in eV. Wave vectors are in 1/Å and include the factor 2π.

mod gap;
mod grid;
mod path;
mod sample;
mod search;
mod valley;
mod zone;

pub use gap::{Gap, GapKind, gap_at_samples};
pub use grid::Grid;
pub use path::{LabelledPoint, Path};
pub use sample::{Edge, Sample};
pub use search::{Basis, find_gap};
pub use zone::{Point, Zone};
