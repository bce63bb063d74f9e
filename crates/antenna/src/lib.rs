//! Antenna physics as computations on values. Nothing here starts a process or writes a file.
//!
//! A parametric [`model::Model`] evaluates to a [`scene::Scene`] of plain numbers, which is meshed
//! and reviewed. An engine turns the scene into port [`signals`] and surface fields. The
//! [`response`] and the [`farfield`] are computed from them, and give the [`quantities`] of a run.
//!
//! Lengths are in millimetres and frequencies in gigahertz, unless a name gives another unit.
//! Phasors have the time dependence e^(jωt).

pub mod check;
pub mod farfield;
pub mod geometry;
pub mod goals;
pub mod lines;
pub mod loss;
pub mod mesh;
mod metal;
pub mod model;
pub mod nearfield;
pub mod network;
pub mod quantities;
pub mod response;
pub mod review;
pub mod samples;
pub mod scene;
pub mod shape;
pub mod signals;
pub mod solution;
pub mod units;
