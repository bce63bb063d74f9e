//! The tools, by subject.

mod cloud;
mod design;
mod results;
mod studies;
mod validation;

use simgate_harness::Tool;

use crate::Tidy3d;

/// Every tool, in the order in which a researcher uses them.
pub(crate) fn all() -> Vec<Tool<Tidy3d>> {
    [
        design::tools(),
        validation::tools(),
        cloud::tools(),
        studies::tools(),
        results::tools(),
    ]
    .into_iter()
    .flatten()
    .collect()
}
