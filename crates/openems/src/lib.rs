//! Antenna models, meshes, openEMS runs and their checks.

mod scene;
