//! The tests that need the Python oracles, Chromium or user namespaces.

mod cloud;
mod design;
#[cfg(target_os = "linux")]
mod disk;
mod mcp_client;
mod modes;
mod official_client;
mod results;
mod study;
mod tls;
mod validation;
