//! Whether the structures that are written down are the ones that the solver will see.

use super::Review;
use crate::simulation::model::{AXES, Bounds, BoxIndex, Budget, Geometry, Point, Structure};

const SAMPLES_PER_PART: usize = 256;
/// Of a large group, parts are taken evenly up to this many.
const MAX_PARTS: usize = 64;
/// Below this share of unlike points, a shape is a polygon's rendering of a symmetric one.
const ASYMMETRY: f64 = 0.02;

impl Review<'_> {
    pub(super) fn structures(&mut self) {
        let model = self.model;
        let order = model.painting_order();
        let budget = Budget::default();
        let index = BoxIndex::of(order.iter().map(|structure| structure.geometry.bounds));
        let near = |first: usize, region: &Bounds| {
            let mut ranks: Vec<_> = index.meeting(region).filter(|it| *it >= first).collect();
            ranks.sort_unstable();
            Vec::from_iter(ranks.into_iter().map(|rank| order[rank]))
        };
        for (rank, structure) in order.iter().enumerate() {
            let label = model.label(structure);
            let Some(inside) = structure.geometry.bounds.overlap(&model.domain) else {
                let detail = format!("{label} lies outside the domain");
                self.notes.warn(
                    "structure_outside_domain",
                    detail,
                    "move it, or enlarge `size`",
                );
                continue;
            };
            let mirror_axes = (0..3).filter(|&axis| model.symmetry[axis] != 0.0);
            let above = near(rank + 1, &inside);
            let mirrors: Vec<_> = mirror_axes
                .map(|axis| {
                    let image =
                        Bounds::around([inside.low, inside.high].map(|at| self.mirrored(at, axis)));
                    (axis, near(0, &image))
                })
                .collect();
            let neighbours = mirrors.iter().flat_map(|mirror| &mirror.1).chain(&above);
            let per_point: f64 = neighbours.map(|other| other.geometry.cost).sum();
            if per_point == 0.0 && mirrors.is_empty() {
                continue;
            }
            let parts = structure.geometry.parts().len();
            let cost = (per_point + structure.geometry.cost / parts as f64)
                * (SAMPLES_PER_PART + 8 * parts.min(MAX_PARTS)) as f64;
            if !budget.affords(cost) {
                let what =
                    "whether structures are hidden or asymmetric, as the geometry is too intricate";
                return self.notes.unchecked("structures", what);
            }
            let points = samples(&structure.geometry, &model.domain);
            let is_seen = |point: &&Point| {
                top(&above, **point).is_none_or(|other| other.medium == structure.medium)
            };
            let seen: Vec<Point> = points.iter().filter(is_seen).copied().collect();
            if let Some(cover) = points
                .first()
                .and_then(|point| top(&above, *point))
                .filter(|_| seen.is_empty())
            {
                let detail = format!(
                    "{label} is wholly overwritten by later structures, such as {}",
                    model.label(cover)
                );
                self.notes.fail(
                    "structure_hidden",
                    detail,
                    "list it after the structures around it",
                );
            }
            for (axis, across) in mirrors {
                let differs = |point: &&Point| {
                    let image = top(&across, self.mirrored(**point, axis));
                    let [own, other] = [structure.medium, image.map_or(0, |image| image.medium)];
                    !model.media[own].node.is_like(&model.media[other].node)
                };
                if seen.iter().filter(differs).count() as f64 > ASYMMETRY * seen.len() as f64 {
                    let detail = format!(
                        "{label} is not its own mirror image in the {} symmetry plane; the solver mirrors the upper half",
                        AXES[axis]
                    );
                    self.notes.warn(
                        "asymmetric_structure",
                        detail,
                        "drop that symmetry, unless the mirrored device is what you mean",
                    );
                }
            }
        }
    }

    fn mirrored(&self, mut point: Point, axis: usize) -> Point {
        point[axis] = 2.0 * self.model.center()[axis] - point[axis];
        point
    }
}

fn top<'a>(structures: &[&'a Structure], point: Point) -> Option<&'a Structure> {
    structures
        .iter()
        .rfind(|structure| structure.geometry.holds(point))
        .copied()
}

/// Points inside a solid and the domain. Irrational strides keep them off every face.
fn samples(geometry: &Geometry, domain: &Bounds) -> Vec<Point> {
    const STRIDES: Point = [0.819_172_513_396, 0.671_043_606_704, 0.549_700_477_902];
    let mut parts = geometry.parts();
    parts.retain(|part| part.bounds.meets(domain));
    let stride = parts.len().div_ceil(MAX_PARTS).max(1);
    let count = 8 + SAMPLES_PER_PART * stride / parts.len().max(1);
    let mut points = Vec::new();
    for part in parts.into_iter().step_by(stride) {
        let Some(region) = part.bounds.overlap(domain) else {
            continue;
        };
        let size = region.size();
        let point = |n: usize| {
            [0, 1, 2].map(|axis| region.low[axis] + size[axis] * (n as f64 * STRIDES[axis]).fract())
        };
        points.extend((1..=count).map(point).filter(|point| part.holds(*point)));
    }
    points
}
