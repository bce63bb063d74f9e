//! The stdio MCP client that tests, the demo and the benchmarks use, and where their oracles are.
//!
//! The client writes JSON-RPC by hand, so that it shares no code with the servers that it tests.

mod bad_arguments;
mod browser;
mod client;
#[cfg(unix)]
mod cluster;
mod definitions;
#[cfg(unix)]
mod disk;
mod fuzz;
mod helpers;
mod kills;
mod launch;
mod loopback;
mod manual;
mod official;
mod places;
mod structure_databases;
mod usage;

pub use browser::{browse, chromium};
pub use client::{Client, Era};
#[cfg(unix)]
pub use cluster::Cluster;
pub use definitions::check_tool_definitions;
#[cfg(unix)]
pub use disk::Disk;
pub use fuzz::{FUZZ_VARIABLE, fuzz};
#[cfg(unix)]
pub use helpers::write_program;
pub use helpers::{as_editors_save, copy_folder, eventually, output_of, unpack};
pub use kills::{Victim, job_processes};
pub use launch::Launch;
pub use loopback::{Loopback, Request, Response};
pub use manual::check_tool_reference;
pub use places::{MCP_ORACLE, ORACLES, corpus, oracle, repository, target_folder};
pub use structure_databases::{DatabaseEntry, StructureDatabases};
pub use usage::{Usage, is_running, measure, memory_kib};
