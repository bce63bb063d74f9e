//! Band edges, gap character and densities of states.
//!
//! It computes on values and knows no engine: [`find_gap`] asks a closure for the energies that
//! it needs. Energies are in eV and wave vectors in 1/Å, with the factor 2π.

mod gap;
mod grid;
mod path;
mod sample;
mod valley;
mod zone;

pub use gap::{Edge, Gap, GapKind, find_gap, gap_among};
pub use grid::Grid;
pub use path::{Landmark, Path};
pub use sample::Sample;
pub use zone::Zone;

/// A k-point in fractions of the reciprocal lattice vectors.
pub type Point = [f64; 3];
