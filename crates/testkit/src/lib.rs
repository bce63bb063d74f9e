//! The stdio MCP client that tests, the demo and the benchmarks use, and where their oracles are.
//!
//! The client writes JSON-RPC by hand, so that it shares no code with the servers that it tests.

mod client;
#[cfg(unix)]
mod cluster;
mod definitions;
mod helpers;
mod launch;
mod loopback;
mod official;
mod places;
mod structure_databases;
mod usage;

pub use client::{Client, Era};
#[cfg(unix)]
pub use cluster::Cluster;
pub use definitions::check_tool_definitions;
#[cfg(unix)]
pub use helpers::write_program;
pub use helpers::{copy_folder, eventually};
pub use launch::Launch;
pub use loopback::{Loopback, Request, Response};
pub use places::{MCP_ORACLE, ORACLES, corpus, oracle, repository, target_folder};
pub use structure_databases::{DatabaseEntry, StructureDatabases};
pub use usage::{Usage, is_running, measure, memory_kib};
