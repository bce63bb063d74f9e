//! The slanted and round sides at which the metal ends, and how narrow it is there.

use super::{Metal, OFF_SURFACE};
use crate::geometry::{Axis, Bounds, Point};
use crate::shape::{Shape, SlantedSide};

/// The ratio of successive distances at which a width is probed, and so its precision.
const PROBE_RATIO: f64 = 1.1;
/// The first such distance, as a fraction of the reach.
const FIRST_PROBE: f64 = 1.0 / 200.0;
/// A point is probed this far from a side. Metal that a cut leaves reaches `OFF_SURFACE` into the
/// cut along each axis, and so further along an oblique normal.
const OFF_SLANT: f64 = 3.0 * OFF_SURFACE;

/// A slanted side with metal behind it and none in front.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slant {
    pub(crate) extent: Bounds,
    /// A unit vector at right angles to the side.
    pub(crate) normal: Point,
    /// The middle of the side, which does not depend on the direction in which it was drawn.
    pub(crate) point: Point,
    /// The normal of the sheet whose rim this is, or `None` for the face of a solid.
    pub(crate) sheet_normal: Option<Axis>,
    /// The width of the metal behind the side or of the gap in front, whichever is less.
    pub(crate) width: f64,
    /// True if `width` is that of the gap.
    pub(crate) is_gap: bool,
}

impl Slant {
    /// The most that the true width can be, since `width` is the last probe within it.
    pub(crate) fn largest_width(&self) -> f64 {
        PROBE_RATIO * self.width
    }
}

impl Metal<'_> {
    /// The free slanted sides of polygons and of cuts. Widths are measured up to `reach`.
    pub(crate) fn slants(&self, reach: f64) -> Vec<Slant> {
        let mut slants = Vec::new();
        for &conductor in &self.conductors {
            let bounds = conductor.shape.bounds();
            let mut sides = match &conductor.shape {
                // The mesh resolves a metal cylinder by its radius.
                Shape::Cylinder(_) => Vec::new(),
                shape => shape.slanted_sides(),
            };
            sides.extend(
                (self.cuts_of(conductor, bounds)).flat_map(|cut| cut.shape.slanted_sides()),
            );
            let touching = sides.iter().filter(|side| side.extent.touches(&bounds));
            slants.extend(touching.filter_map(|side| self.slant(side, bounds, reach)));
        }
        slants
    }

    /// The part of `side` within a conductor's `bounds`, unless metal continues across it.
    fn slant(&self, side: &SlantedSide, bounds: Bounds, reach: f64) -> Option<Slant> {
        let extent = side.extent.shared_with(bounds);
        // A cut may be much taller than the sheet that it passes through.
        let on_conductor = |point: &Point| {
            Axis::ALL.map(|axis| {
                if side.normal[axis] == 0.0 {
                    extent.middle(axis)
                } else {
                    point[axis]
                }
            })
        };
        let width_at = |point: &Point| {
            let point = on_conductor(point);
            let is_metal_at = |distance: f64| {
                self.contains(Axis::ALL.map(|axis| point[axis] + distance * side.normal[axis]))
            };
            let (is_ahead, is_behind) = (is_metal_at(OFF_SLANT), is_metal_at(-OFF_SLANT));
            if is_ahead == is_behind {
                return None;
            }
            let mut width = FIRST_PROBE * reach;
            while width < reach
                && is_metal_at(width * PROBE_RATIO) == is_ahead
                && is_metal_at(-width * PROBE_RATIO) == is_behind
            {
                width *= PROBE_RATIO;
            }
            let ends_in_metal = |sign: f64| is_metal_at(sign * width * PROBE_RATIO);
            Some((width, ends_in_metal(1.0) && ends_in_metal(-1.0)))
        };
        let widths = side.points.iter().filter_map(width_at);
        let (width, is_gap) = widths.min_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(Slant {
            extent,
            normal: side.normal,
            point: on_conductor(side.points.get(side.points.len() / 2)?),
            sheet_normal: bounds.sheet_normal(),
            width,
            is_gap,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::block;
    use crate::scene::{Material, Primitive};
    use crate::shape::Cylinder;

    #[test]
    fn every_arc_of_a_round_hole_is_a_slant_in_a_block_and_in_a_sheet() {
        let air = Material::Dielectric {
            eps_r: 1.0,
            tan_d: 0.0,
            tan_d_freq_ghz: 1.0,
        };
        let hole = Primitive {
            priority: 100,
            shape: Shape::Cylinder(Cylinder {
                start: [0.0, 0.0, -1.0],
                stop: [0.0, 0.0, 3.0],
                radius: 19.0,
            }),
            ..block("hole", air, [0.0; 3], [0.0; 3])
        };
        for height in [2.0, 0.0] {
            let plate = block(
                "plate",
                Material::Metal,
                [-21.0, -21.0, 0.0],
                [21.0, 21.0, height],
            );
            let slants = Metal::of([&plate, &hole]).slants(1.0);
            assert_eq!(slants.len(), hole.shape.slanted_sides().len());
        }
    }
}
