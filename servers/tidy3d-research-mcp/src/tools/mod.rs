//! The tools, by subject.

pub(crate) mod cloud;
mod results;
mod validation;

use simgate_harness::Tool;

use crate::Tidy3d;

/// In the order of the work.
pub(crate) fn all() -> Vec<Tool<Tidy3d>> {
    [validation::tools(), cloud::tools(), results::tools()]
        .into_iter()
        .flatten()
        .collect()
}
