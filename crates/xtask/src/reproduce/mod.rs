//! The published results in `simulaciones/`, computed again.

mod matmcp;

use anyhow::Result;
use clap::Subcommand;

use crate::Servers;

#[derive(Subcommand)]
pub(crate) enum Subject {
    /// Band gaps of crystals and layers
    Matmcp(matmcp::Arguments),
}

pub(crate) fn run(servers: &Servers, subject: &Subject) -> Result<()> {
    match subject {
        Subject::Matmcp(arguments) => matmcp::run(servers, arguments),
    }
}
