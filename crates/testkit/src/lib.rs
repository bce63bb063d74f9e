//! What the tests, the demo and the benchmarks share: a stdio MCP client, assertions, fakes of
//! remote services, and the paths of the oracles.
//!
//! The client writes JSON-RPC by hand, so that it shares no code with the servers that it tests.

mod assertions;
mod bad_arguments;
mod browser;
mod client;
#[cfg(unix)]
mod cluster;
mod definitions;
#[cfg(unix)]
mod disk;
mod files;
mod fuzz;
mod job_processes;
mod launch;
mod loopback;
mod manual;
mod official_client;
mod picture;
mod places;
mod process;
mod real_clients;
mod recorded_replies;
mod structure_databases;

pub use assertions::{AsNumber, assert_contains, assert_near, eventually};
pub use browser::{browse, chromium};
pub use client::Client;
#[cfg(unix)]
pub use cluster::Cluster;
pub use definitions::check_tool_definitions;
#[cfg(unix)]
pub use disk::Disk;
#[cfg(unix)]
pub use files::write_program;
pub use files::{FolderSnapshot, as_editors_save, copy_folder, files_under, unpack};
pub use fuzz::{FUZZ_VARIABLE, fuzz};
pub use job_processes::{ProcessKind, job_processes};
pub use launch::{Launch, Protocol};
pub use loopback::{Loopback, Request, Response};
pub use manual::check_tool_reference;
pub use picture::title_darkness;
pub use places::{
    MCP_ORACLE, MEEP, ORACLES, corpus, meep_python, oracle, repository, target_folder,
};
pub use process::{Usage, is_running, measure, memory_kib, output_of};
pub use recorded_replies::ReplayedCall;
pub use structure_databases::{DatabaseEntry, StructureDatabases};
