//! The metal that is left once overlaps and cuts are resolved, independent of any mesh.
//!
//! A dielectric cuts a conductor of lower priority. The metal keeps the surface of the cut, so a
//! hollow has the walls that it was drawn with. A sheet has no inside, and is cut even by a
//! dielectric that only lies on it.

mod edges;
mod slants;
mod vias;

use simgate_space::BoxIndex;

pub(crate) use self::edges::{EdgeKind, FreeEdge};
pub(crate) use self::slants::Slant;
pub(crate) use self::vias::Via;
use crate::geometry::{Axis, Bounds, Point, TOLERANCE};
use crate::scene::Primitive;

/// The step from a surface to a point that is clearly on one side of it, in millimetres.
pub(crate) const OFF_SURFACE: f64 = 10.0 * TOLERANCE;

/// The conductors of a scene, and the dielectrics that may cut them.
pub(crate) struct Metal<'a> {
    /// The conductors in the scene's order.
    conductors: Vec<&'a Primitive>,
    by_place: BoxIndex<&'a Primitive>,
    cuts: BoxIndex<&'a Primitive>,
}

impl<'a> Metal<'a> {
    pub(crate) fn of(primitives: impl IntoIterator<Item = &'a Primitive>) -> Self {
        let (conductors, mut dielectrics): (Vec<_>, Vec<_>) = primitives
            .into_iter()
            .partition(|primitive| primitive.material.conducts());
        let lowest = conductors.iter().map(|conductor| conductor.priority).min();
        dielectrics.retain(|dielectric| Some(dielectric.priority) > lowest);
        let index = |primitives: &[&'a Primitive]| {
            let entry =
                |&primitive: &&'a Primitive| (primitive.shape.bounds().grown(TOLERANCE), primitive);
            primitives.iter().map(entry).collect()
        };
        Self {
            by_place: index(&conductors),
            cuts: index(&dielectrics),
            conductors,
        }
    }

    pub(crate) fn conductors(&self) -> &[&'a Primitive] {
        &self.conductors
    }

    /// The conductors whose bounds touch `region`.
    pub(crate) fn conductors_near(&self, region: Bounds) -> impl Iterator<Item = &'a Primitive> {
        self.by_place.intersecting(&region).copied()
    }

    /// The conductors, and the dielectrics that may cut them, whose bounds touch `region`.
    pub(crate) fn bodies_near(&self, region: Bounds) -> impl Iterator<Item = &'a Primitive> {
        let cuts = self.cuts.intersecting(&region).copied();
        self.conductors_near(region).chain(cuts)
    }

    /// The dielectrics that outrank `conductor` and whose bounds touch `region`.
    pub(crate) fn cuts_of(
        &self,
        conductor: &Primitive,
        region: Bounds,
    ) -> impl Iterator<Item = &'a Primitive> {
        let priority = conductor.priority;
        let near = self.cuts.intersecting(&region).copied();
        near.filter(move |cut| cut.priority > priority)
    }

    /// The conductor as a box, if it is one and nothing may cut it.
    pub(crate) fn whole_box(&self, conductor: &Primitive) -> Option<Bounds> {
        let is_uncut = |bounds: &Bounds| self.cuts_of(conductor, *bounds).next().is_none();
        conductor.shape.as_box().filter(is_uncut)
    }

    /// The conductor of highest priority that is left at `point`.
    pub(crate) fn conductor_at(&self, point: Point) -> Option<&'a Primitive> {
        self.conductors_near(Bounds::at(point))
            .filter(|conductor| self.is_left_at(conductor, point))
            .max_by_key(|conductor| (conductor.priority, &conductor.name))
    }

    pub(crate) fn contains(&self, point: Point) -> bool {
        self.conductors_near(Bounds::at(point))
            .any(|conductor| self.is_left_at(conductor, point))
    }

    /// True if `conductor` has metal at `point`: outside every cut, or on the surface of one.
    pub(crate) fn is_left_at(&self, conductor: &Primitive, point: Point) -> bool {
        if !conductor.shape.contains(point) {
            return false;
        }
        if !self.is_cut_at(conductor, point) {
            return true;
        }
        let size = conductor.shape.bounds().size();
        let steps = |axis: Axis| {
            let step = if size[axis] > 0.0 { OFF_SURFACE } else { 0.0 };
            [point[axis] - step, point[axis] + step]
        };
        let [xs, ys, zs] = Axis::ALL.map(steps);
        let mut neighbours =
            (xs.into_iter()).flat_map(|x| ys.into_iter().flat_map(move |y| zs.map(|z| [x, y, z])));
        neighbours.any(|neighbour| {
            conductor.shape.contains(neighbour) && !self.is_cut_at(conductor, neighbour)
        })
    }

    /// True if the engine finds `conductor` at `point`. It gives the surface of a cut to the cut.
    pub(crate) fn engine_finds(&self, conductor: &Primitive, point: Point) -> bool {
        conductor.shape.contains(point) && !self.is_cut_at(conductor, point)
    }

    fn is_cut_at(&self, conductor: &Primitive, point: Point) -> bool {
        self.cuts_of(conductor, Bounds::at(point))
            .any(|cut| cut.shape.contains(point))
    }

    /// The intervals into which the faces and corners of nearby bodies divide `region` along
    /// `axis`. Where there are more than `limit`, neighbouring intervals are joined.
    pub(crate) fn intervals(&self, region: Bounds, axis: Axis, limit: usize) -> Vec<[f64; 2]> {
        let [low, high] = region.span(axis);
        let mut borders = Vec::new();
        for body in self.bodies_near(region) {
            borders.extend(body.shape.bounds().span(axis));
            borders.extend(body.shape.corners(axis));
        }
        borders.retain(|&border| low < border && border < high);
        borders.sort_by(f64::total_cmp);
        borders.dedup();
        let kept = borders.iter().step_by(borders.len() / limit + 1);
        let borders: Vec<f64> = [low].iter().chain(kept).chain(&[high]).copied().collect();
        borders.array_windows().copied().collect()
    }
}
