//! Benchmarks. Each prints its figures with their method; none is a test.

mod growth;
mod matmcp;
mod modes;
mod openems;
mod results;
#[cfg(unix)]
mod scale;
mod startup;
mod target;
mod tuning;
mod validation;

use anyhow::Result;
use clap::ValueEnum;

use crate::servers::Servers;

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Name {
    Startup,
    Matmcp,
    Validation,
    Modes,
    Results,
    Openems,
    Tuning,
    Growth,
    #[cfg(unix)]
    Scale,
}

pub(crate) fn run(servers: &Servers, only: Option<Name>, arguments: &[String]) -> Result<()> {
    for name in only
        .as_ref()
        .map_or(Name::value_variants(), std::slice::from_ref)
    {
        match name {
            Name::Startup => startup::run(servers, arguments)?,
            Name::Matmcp => matmcp::run(servers, arguments)?,
            Name::Validation => validation::run(servers, arguments)?,
            Name::Modes => modes::run(servers, arguments)?,
            Name::Results => results::run(servers, arguments)?,
            Name::Openems => openems::run(servers, arguments)?,
            Name::Tuning => tuning::run(servers, arguments)?,
            Name::Growth => growth::run(servers, arguments)?,
            #[cfg(unix)]
            Name::Scale => scale::run(servers, arguments)?,
        }
        println!();
    }
    Ok(())
}
