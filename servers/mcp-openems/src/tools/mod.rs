//! The tools, by subject, and the modes that offer them.

mod edits;
mod inspect;
mod layout;
mod pictures;
mod projects;
mod results;
mod running;
mod scripts;
mod studies;
mod templates;
mod waiting;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_gate::{Effect, Policy};
use simgate_harness::Tool;
use simgate_openems::store::Project;
use simgate_verifier::Finding;

use crate::OpenEms;

pub(crate) fn all() -> Vec<Tool<OpenEms>> {
    let subjects = [
        projects::tools(),
        templates::tools(),
        edits::tools(),
        layout::tools(),
        inspect::tools(),
        running::tools(),
        scripts::tools(),
        studies::tools(),
        results::tools(),
    ];
    subjects.into_iter().flatten().collect()
}

/// The policy of a tool that makes, changes or searches for a design. In tutor mode that work is
/// the student's.
const fn full_mode_only(effect: Effect) -> Policy {
    Policy::new(effect).only_in(&["full"])
}

/// The policy of a tool that leaves the design unchanged.
const fn both_modes(effect: Effect) -> Policy {
    Policy::new(effect).only_in(&["full", "tutor"])
}

#[derive(Deserialize, JsonSchema)]
struct InProject {
    /// Default: active.
    project: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Saved {
    project: String,
    message: String,
    /// A warning if `model.json` has unknown keys.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    checks: Vec<Finding>,
}

impl OpenEms {
    fn find_project(&self, project: Option<String>) -> Result<Project> {
        self.workspace.project(project.as_deref())
    }
}
