//! The published results in `simulaciones/`, computed again.

use anyhow::Result;
use clap::Subcommand;

use crate::Servers;

#[derive(Subcommand)]
pub(crate) enum Subject {}

pub(crate) fn run(_servers: &Servers, subject: &Subject) -> Result<()> {
    match *subject {}
}
