//! Tidy3D simulations, cloud tasks, results and their checks.
//!
//! Units are Tidy3D's: µm, s, Hz and rad, with the time dependence exp(-iωt).

pub mod cloud;
mod hdf5;
pub mod results;
pub mod simulation;
