//! How replies give a gap's character and its edges.

use schemars::JsonSchema;
use serde::Serialize;
use simgate_bands::{Edge, Gap, GapKind, Point};

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum GapType {
    Direct,
    Indirect,
    ZeroGap,
    Metallic,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(super) struct BandEdge {
    /// In fractions of the reciprocal lattice vectors.
    k: Point,
    /// `null` away from the band path.
    label: Option<String>,
    /// Counted from 0.
    band: usize,
    spin: usize,
    energy_ev: f64,
}

/// To 0.1 meV, which is finer than any of the numbers is known.
pub(super) fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4 + 0.0
}

impl GapType {
    pub(super) fn of(gap: Option<&Gap>) -> Self {
        match gap.map(|gap| gap.kind) {
            Some(GapKind::Direct) => Self::Direct,
            Some(GapKind::Indirect) => Self::Indirect,
            Some(GapKind::Zero) => Self::ZeroGap,
            None => Self::Metallic,
        }
    }
}

impl BandEdge {
    /// `point` is the edge's own, or an equivalent.
    pub(super) fn new(edge: Edge, point: Point, label: Option<String>) -> Self {
        Self {
            k: point.map(rounded),
            label,
            band: edge.band,
            spin: edge.spin,
            energy_ev: rounded(edge.energy_ev),
        }
    }
}
