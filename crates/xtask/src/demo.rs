//! One real job through each server.

use anyhow::Result;

use crate::{Servers, setup};

pub(crate) fn run(servers: impl FnOnce() -> Result<Servers>) -> Result<()> {
    setup::announce(&[setup::OPENEMS], &[setup::DFT_PLAN]);
    setup::system_packages(&[setup::OPENEMS])?;
    setup::dft_engines(&servers()?.program("matmcp"))
}
