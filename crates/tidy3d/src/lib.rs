//! Tidy3D simulations, cloud tasks, results and their checks.
//!
//! Units are Tidy3D's: µm, s, Hz and rad, with the time dependence exp(-iωt).
//!
//! Each module uses only those above it:
//!
//! | Module | Its job |
//! |---|---|
//! | `hdf5`, `notes`, `tensor`, [`folders`] | The file container, the findings of a validation, eigenvalues, the server's folders |
//! | `format` | From JSON text to a tree that is checked against `types.txt` |
//! | `model` | The simulation as types, and the one reader that builds them |
//! | `grid` | The grid and the time step that the official client would choose |
//! | `ports` | The cross-section at a mode source or monitor |
//! | `checks` | What the official client refuses |
//! | `review` | What the service would run although the result would mislead |
//! | [`simulation`] | Validation, cross-sections and convergence studies of one simulation |
//! | [`materials`], [`devices`] | Media, guides and whole devices from names and dimensions |
//! | [`modes`] | Mode solves and sweeps, and their judgement |
//! | `dataset` | The arrays of a result file |
//! | `quantities` | What is derived from those arrays, one module for each family |
//! | [`artifacts`] | Judging, sealing, reading and comparing results |
//! | [`pictures`], [`cloud`] | Stored pictures, and tasks on the service |
//! | [`studies`] | Many tasks under one cap, and their joint result |

pub mod artifacts;
mod checks;
pub mod cloud;
mod dataset;
pub mod devices;
pub mod folders;
mod format;
mod grid;
mod hdf5;
pub mod materials;
mod model;
pub mod modes;
mod notes;
pub mod pictures;
mod ports;
mod quantities;
mod review;
pub mod simulation;
pub mod studies;
mod tensor;
