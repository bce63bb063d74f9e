//! Tools that check a simulation before it costs anything.

use simgate_harness::Tool;

use crate::Tidy3d;

pub(crate) fn tools() -> Vec<Tool<Tidy3d>> {
    Vec::new()
}
