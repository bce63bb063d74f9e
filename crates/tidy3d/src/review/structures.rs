//! Reviews structures that the solver will not see as written: outside, hidden or asymmetric.

use simgate_space::BoxIndex;

use super::Review;
use crate::model::{AXES, BACKGROUND, Bounds, Geometry, Material, Point, Structure, WorkLimit};
use crate::notes::ReviewCheck;

/// The sample points of one structure, which are divided among its parts.
const SAMPLES_PER_STRUCTURE: usize = 256;
/// The sample points that each part gets in addition.
const EXTRA_SAMPLES_PER_PART: usize = 8;
/// At most this many parts of a group are sampled, at even steps.
const MAX_PARTS: usize = 64;
/// The fraction of points at which a structure may differ from its mirror image. This allows for
/// polygons that approximate a symmetric shape.
const MAX_ASYMMETRIC_FRACTION: f64 = 0.02;

impl Review<'_> {
    pub(super) fn structures(&mut self) {
        let model = self.model;
        let order = model.painting_order();
        let work = WorkLimit::default();
        let boxes = order.iter().map(|structure| structure.geometry.bounds);
        let index: BoxIndex<usize> = boxes.zip(0..).collect();
        // The structures from rank `first` on whose boxes intersect the region, in painting order.
        let near = |first: usize, region: &Bounds| -> Vec<&Structure> {
            let mut ranks: Vec<_> = index
                .intersecting(region)
                .copied()
                .filter(|rank| *rank >= first)
                .collect();
            ranks.sort_unstable();
            ranks.into_iter().map(|rank| order[rank]).collect()
        };
        for (rank, structure) in order.iter().enumerate() {
            let label = structure.label();
            let Some(inside) = structure.geometry.bounds.intersection(&model.domain) else {
                let detail = format!("{label} lies outside the domain");
                self.notes.warn(
                    ReviewCheck::StructureOutsideDomain,
                    detail,
                    "move it, or enlarge `size`",
                );
                continue;
            };
            let above = near(rank + 1, &inside);
            let mirrors: Vec<_> = model
                .symmetric_axes()
                .map(|axis| {
                    let image = Bounds::around(
                        [inside.low, inside.high].map(|corner| self.mirrored(corner, axis)),
                    );
                    (axis, near(0, &image))
                })
                .collect();
            let neighbours = mirrors.iter().flat_map(|(_, images)| images).chain(&above);
            let per_point: f64 = neighbours.map(|other| other.geometry.cost).sum();
            if per_point == 0.0 && mirrors.is_empty() {
                continue;
            }
            let parts = structure.geometry.parts().len();
            let cost = (per_point + structure.geometry.cost / parts as f64)
                * (SAMPLES_PER_STRUCTURE + EXTRA_SAMPLES_PER_PART * parts.min(MAX_PARTS)) as f64;
            if !work.try_take(cost) {
                let what =
                    "whether structures are hidden or asymmetric, as the geometry is too intricate";
                return self.notes.unchecked("structures", what);
            }
            let visible = self.visible_points(structure, &above);
            for (axis, images) in mirrors {
                self.mirror_symmetry(structure, &visible, axis, &images);
            }
        }
    }

    /// The sample points that no other medium overwrites. Flags the structure if all are overwritten.
    fn visible_points(&mut self, structure: &Structure, above: &[&Structure]) -> Vec<Point> {
        let points = samples(&structure.geometry, &self.model.domain);
        let is_visible = |point: &&Point| {
            topmost(above, **point).is_none_or(|other| other.medium == structure.medium)
        };
        let visible: Vec<Point> = points.iter().filter(is_visible).copied().collect();
        if visible.is_empty()
            && let Some(cover) = points.first().and_then(|point| topmost(above, *point))
        {
            let detail = format!(
                "{} is wholly overwritten by later structures, such as {}",
                structure.label(),
                cover.label()
            );
            let fix = "list it after the structures around it";
            self.notes.fail(ReviewCheck::StructureHidden, detail, fix);
        }
        visible
    }

    /// Compares the medium at each point with the medium at its mirror image, among `images`.
    fn mirror_symmetry(
        &mut self,
        structure: &Structure,
        points: &[Point],
        axis: usize,
        images: &[&Structure],
    ) {
        let model = self.model;
        let differs = |point: &&Point| {
            let image = topmost(images, self.mirrored(**point, axis));
            let other = image.map_or(BACKGROUND, |image| image.medium);
            !model.medium_of(structure).is_like(&model.media[other])
        };
        let asymmetric_count = points.iter().filter(differs).count();
        if asymmetric_count as f64 > MAX_ASYMMETRIC_FRACTION * points.len() as f64 {
            let detail = format!(
                "{} is not its own mirror image in the {} symmetry plane; the solver mirrors the upper half",
                structure.label(),
                AXES[axis]
            );
            let fix = "drop that symmetry, unless the mirrored device is what you mean";
            self.notes
                .warn(ReviewCheck::AsymmetricStructure, detail, fix);
        }
    }

    /// True if the media are symmetric about this plane, as far as samples show.
    pub(super) fn is_mirror_symmetric(&self, axis: usize, position: f64) -> bool {
        let model = self.model;
        let solids = model.solids_in(&model.domain);
        let is_diagonal = model
            .used_media()
            .iter()
            .all(|it| !matches!(it.material, Material::Tensor { .. }));
        if model.size[axis] == 0.0 {
            return is_diagonal && model.boundaries[axis].sides.lower.bloch_vector() == 0.0;
        }
        let work = WorkLimit::default();
        let is_symmetric = |point: Point| {
            let mut image = point;
            image[axis] = 2.0 * position - point[axis];
            work.try_take(2.0 * solids.cost()) && solids.medium_at(point) == solids.medium_at(image)
        };
        let mut points = solids
            .0
            .iter()
            .flat_map(|(solid, _)| samples(solid, &model.domain));
        is_diagonal
            && !model
                .used_media()
                .iter()
                .any(|it| it.medium_type.is_custom())
            && points.all(is_symmetric)
    }

    fn mirrored(&self, mut point: Point, axis: usize) -> Point {
        point[axis] = 2.0 * self.model.center[axis] - point[axis];
        point
    }
}

fn topmost<'a>(structures: &[&'a Structure], point: Point) -> Option<&'a Structure> {
    structures
        .iter()
        .rfind(|structure| structure.geometry.contains(point))
        .copied()
}

/// Sample points inside both a solid and the domain. Irrational strides keep them off every face.
pub(super) fn samples(geometry: &Geometry, domain: &Bounds) -> Vec<Point> {
    const STRIDES: Point = [0.819_172_513_396, 0.671_043_606_704, 0.549_700_477_902];
    let mut parts = geometry.parts();
    parts.retain(|part| part.bounds.intersects(domain));
    let stride = parts.len().div_ceil(MAX_PARTS).max(1);
    let count = EXTRA_SAMPLES_PER_PART + SAMPLES_PER_STRUCTURE * stride / parts.len().max(1);
    let mut points = Vec::new();
    for part in parts.into_iter().step_by(stride) {
        let Some(region) = part.bounds.intersection(domain) else {
            continue;
        };
        let size = region.size();
        let point = |n: usize| {
            [0, 1, 2].map(|axis| region.low[axis] + size[axis] * (n as f64 * STRIDES[axis]).fract())
        };
        points.extend((1..=count).map(point).filter(|point| part.contains(*point)));
    }
    points
}
