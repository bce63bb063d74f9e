//! Where structures come from.

pub(crate) mod builtin;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::bridge::Bridge;
use crate::settings::Settings;
use crate::structure::Structure;

/// A checked structure, with what its source says about it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Material {
    /// Such as `builtin` or `materials-project`.
    pub(crate) source: String,
    pub(crate) structure: Structure,
    pub(crate) mp_id: Option<String>,
    pub(crate) reference: Option<Reference>,
    /// Whether the phase is on the convex hull, if the source says.
    pub(crate) is_stable: Option<bool>,
    /// The first few entries that matched the query, each a small object.
    pub(crate) candidates: Vec<Value>,
    pub(crate) note: Option<String>,
}

/// A computed gap to compare with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Reference {
    pub(crate) gap_ev: f64,
    pub(crate) source: String,
    /// Why this is not plain PBE in this very cell. With one, a mismatch warns and does not fail.
    pub(crate) caveat: Option<String>,
}

/// The material that `query` names, and never another in its place.
pub(crate) fn find(
    query: &str,
    _use_builtin: bool,
    _settings: &Settings,
    _bridge: &Bridge,
) -> Result<Material> {
    builtin::find(query)
}
