//! Finds the boxes in a region without looking at each, which a metasurface has thousands of.

use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{RTree, RTreeObject};

use super::{Bounds, Point};

/// Stands for infinity in the tree, which multiplies and compares sizes.
const FAR_UM: f64 = 1e30;

#[derive(Default)]
pub(crate) struct BoxIndex(RTree<GeomWithData<Rectangle<Point>, usize>>);

impl BoxIndex {
    /// Each box is known by its place in `boxes`.
    pub(crate) fn of(boxes: impl Iterator<Item = Bounds>) -> Self {
        let entry = |(place, bounds)| GeomWithData::new(finite(&bounds), place);
        Self(RTree::bulk_load(boxes.enumerate().map(entry).collect()))
    }

    /// The new box's place is after all the others.
    pub(crate) fn push(&mut self, bounds: &Bounds) {
        let place = self.0.size();
        self.0.insert(GeomWithData::new(finite(bounds), place));
    }

    /// The places of the boxes that touch `region`, in no order.
    pub(crate) fn meeting(&self, region: &Bounds) -> impl Iterator<Item = usize> + use<'_> {
        let found = (self.0).locate_in_envelope_intersecting(&finite(region).envelope());
        found.map(|entry| entry.data)
    }
}

fn finite(bounds: &Bounds) -> Rectangle<Point> {
    let limited = |at: f64| {
        if at.is_nan() {
            0.0
        } else {
            at.clamp(-FAR_UM, FAR_UM)
        }
    };
    Rectangle::from_corners(bounds.low.map(limited), bounds.high.map(limited))
}
