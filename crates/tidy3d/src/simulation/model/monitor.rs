//! Monitors, and the surfaces that they record on.

use super::space::{AXES, Bounds};
use crate::simulation::format::Node;

pub(crate) struct Monitor {
    pub(crate) node: Node,
    /// Its place in the JSON.
    pub(crate) path: String,
    pub(crate) bounds: Bounds,
    /// In Hz. A time monitor has none.
    pub(crate) frequencies: Vec<f64>,
}

impl Monitor {
    /// `None` for a cloud of points, which has no box.
    pub(super) fn new(index: usize, node: &Node) -> Option<Self> {
        (!node["size"].is_null()).then(|| Self {
            node: node.clone(),
            path: format!("monitors[{index}]"),
            bounds: Bounds::of(node),
            frequencies: node["freqs"].numbers(),
        })
    }

    pub(crate) fn kind(&self) -> &str {
        self.node.kind()
    }

    pub(crate) fn is_projection(&self) -> bool {
        self.kind().starts_with("FieldProjection") || self.kind() == "DirectivityMonitor"
    }

    /// Whether a box stands for its faces rather than its inside.
    pub(crate) fn integrates(&self) -> bool {
        self.is_projection() || self.kind().starts_with("Flux")
    }

    /// Whether it records the medium, and so needs no light.
    pub(crate) fn records_medium(&self) -> bool {
        ["PermittivityMonitor", "MediumMonitor"].contains(&self.kind())
    }

    /// The faces that an integrating box uses, or else the monitor's own region.
    pub(crate) fn regions(&self) -> Vec<Bounds> {
        if !self.integrates() || !self.bounds.flat_axes().is_empty() {
            return vec![self.bounds];
        }
        let excluded = self.node["exclude_surfaces"].items();
        let faces = (0..3).flat_map(|axis| [(axis, 0), (axis, 1)]);
        let used = |&(axis, side): &(usize, usize)| {
            let name = format!("{}{}", AXES[axis], ["-", "+"][side]);
            self.bounds.side(axis, side).is_finite()
                && excluded.iter().all(|face| face.text() != name)
        };
        let faces = faces.filter(used);
        faces
            .map(|(axis, side)| self.bounds.face(axis, side))
            .collect()
    }
}
