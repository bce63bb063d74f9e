//! Tools that reach the Tidy3D service.

use simgate_harness::Tool;
use simgate_verifier::Finding;

use crate::Tidy3d;

pub(crate) fn tools() -> Vec<Tool<Tidy3d>> {
    Vec::new()
}

pub(crate) fn doctor(_server: &Tidy3d) -> Vec<Finding> {
    Vec::new()
}

pub(crate) fn secrets(_server: &Tidy3d) -> Vec<String> {
    Vec::new()
}

pub(crate) fn variables(_server: &Tidy3d) -> Vec<(&'static str, String)> {
    Vec::new()
}
