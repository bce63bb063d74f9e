//! The tests that need openEMS, its Python binding, an oracle, Chromium or Slurm.

mod class;
#[cfg(target_os = "linux")]
mod faults;
mod invariance;
mod jobs;
mod losses;
mod mcp_client;
mod meshing;
mod record;
mod results;
mod script_faults;
mod script_mistakes;
mod scripts;
#[cfg(target_os = "linux")]
mod slurm;
mod standing;
mod studies;
