//! Optical constants, and passive dispersion models fitted to them.
//!
//! Wavelengths are in µm, in vacuum. The index is n + ik, so a positive k is loss.

mod constants;
mod fit;
mod library;
mod table;

pub use constants::{Band, Constants};
pub use fit::{Fit, Oscillator};
pub use library::{Entry, LIBRARY, Material};
