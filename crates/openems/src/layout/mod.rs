//! A project's model from the files of a board or a drawing, and back.

mod artwork;
mod board;
mod export;
mod import;
mod shapes;
mod solid;
mod stack;

use serde::Serialize;
use simgate_layout::Notes;
use simgate_verifier::Finding;

pub use self::export::{Exported, export};
pub use self::import::{Import, Imported, import};
pub use self::stack::BoardLayer;
use crate::check::ProjectCheck;

/// What an import or an export changed, left out or doubts.
#[derive(Debug, Serialize, schemars::JsonSchema)]
pub struct Changes {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    merged: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    simplified: Vec<String>,
    left_out: Vec<String>,
    checks: Vec<Finding>,
}

impl From<Notes> for Changes {
    fn from(notes: Notes) -> Self {
        let warning = |detail| Finding::warn(ProjectCheck::Layout, detail);
        Self {
            merged: notes.merged,
            simplified: notes.simplified,
            left_out: notes.left_out,
            checks: notes.warnings.into_iter().map(warning).collect(),
        }
    }
}
