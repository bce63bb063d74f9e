//! Crystal structures, their symmetry and their file formats. Lengths are in Å.
//!
//! The crate computes on values: it opens no file and starts no process.

mod birch_murnaghan;
pub mod builders;
mod formats;
pub mod formula;
mod standard_cell;
mod structure;
mod supercell;
mod symmetry;
#[cfg(test)]
mod tests;
mod vacuum;
pub mod validation;

pub use birch_murnaghan::BirchMurnaghan;
pub use formats::{FileContent, FileFormat};
pub use formula::Formula;
pub use standard_cell::StandardCell;
pub use structure::{Site, Structure};
pub use symmetry::{Operation, SpaceGroup};
