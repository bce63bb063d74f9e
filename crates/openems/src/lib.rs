//! Antenna models, meshes, openEMS runs and their checks.

mod engine;
mod farfield;
mod mesh;
mod scene;
mod solve;
