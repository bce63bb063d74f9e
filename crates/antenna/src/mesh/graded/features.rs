//! The features that ask for small cells, and the kind of them that slows a run most.

use strum::{EnumIter, IntoEnumIterator};

use super::axis_plan::AxisPlan;
use crate::geometry::{Axis, Bounds, describe};
use crate::mesh::Mesh;
use crate::mesh::connections::bodies_in;
use crate::mesh::lines::lines_within;
use crate::scene::Scene;
use crate::units::to_significant_digits;

/// A kind of feature that slows a run by less than this factor is not named.
const NOTABLE_SLOWING: f64 = 1.2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter)]
pub(super) enum FeatureKind {
    StripOrGap,
    Slant,
    Rod,
    ViaWall,
    Layer,
    Port,
    Region,
    Repair,
}

/// A feature's request for cells along one axis.
#[derive(Clone, Copy, Debug)]
pub(super) struct Feature {
    pub(super) kind: FeatureKind,
    pub(super) place: Bounds,
    pub(super) cell: f64,
}

impl Feature {
    /// The cell that would be there without this feature. Metal has edges all the same.
    fn cell_without(&self, edge_cell: f64) -> f64 {
        match self.kind {
            FeatureKind::ViaWall | FeatureKind::Region => f64::MAX,
            _ => self.cell.max(edge_cell),
        }
    }

    fn describe(&self, scene: &Scene) -> String {
        let (bodies, near) = (bodies_in(scene, self.place), describe(self.place.centre()));
        match self.kind {
            FeatureKind::StripOrGap => {
                format!("narrow strips and gaps, as at {bodies} near {near}")
            }
            FeatureKind::Slant => format!("slanted or round edges, as at {bodies} near {near}"),
            FeatureKind::Rod => format!("thin rods, as at {bodies} near {near}"),
            FeatureKind::ViaWall => format!("walls of vias, as at {bodies} near {near}"),
            FeatureKind::Layer => {
                let layer = scene
                    .dielectrics()
                    .find(|body| body.shape.bounds() == self.place);
                let name = layer.map_or("", |body| &body.name);
                format!("thin or dense dielectrics, such as `{name}`")
            }
            FeatureKind::Port => format!("small ports, as near {near}"),
            FeatureKind::Region => format!("refined regions, as around {near}"),
            FeatureKind::Repair => {
                format!("necks and gaps that must stay as drawn, as at {bodies} near {near}")
            }
        }
    }
}

/// The kind of feature that slows a run most, with its finest example. The cost is set against that
/// with cells of `edge_cell` there.
pub(super) fn costliest(
    mesh: &Mesh,
    scene: &Scene,
    plans: &[AxisPlan<'_>; 3],
    edge_cell: f64,
) -> Option<String> {
    // Cells times time steps, up to a constant factor.
    let cost_without = |kind: Option<FeatureKind>| {
        let (mut cells, mut inverse_squares) = (1.0, 0.0);
        for (axis, plan) in Axis::ALL.into_iter().zip(plans) {
            let grading = plan.grading_with(|feature| {
                if Some(feature.kind) == kind {
                    feature.cell_without(edge_cell)
                } else {
                    feature.cell
                }
            });
            let span @ [low, high] = mesh.free_space().span(axis);
            let absorber_lines =
                mesh.lines[axis].len() - lines_within(&mesh.lines[axis], span).len();
            cells *= (grading.lines_between(low, high).ok()?.len() + 1 + absorber_lines) as f64;
            let smallest = grading
                .zones
                .iter()
                .map(|zone| zone.cell)
                .fold(grading.max_cell, f64::min);
            inverse_squares += smallest.powi(-2);
        }
        Some(cells * f64::sqrt(inverse_squares))
    };
    let whole = cost_without(None)?;
    let (slowing, kind) = FeatureKind::iter()
        .filter_map(|kind| Some((whole / cost_without(Some(kind))?, kind)))
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .filter(|&(slowing, _)| slowing >= NOTABLE_SLOWING)?;
    let features = plans.iter().flat_map(|plan| &plan.features);
    let finest = (features.filter(|feature| feature.kind == kind))
        .min_by(|a, b| a.cell.total_cmp(&b.cell))?;
    Some(format!(
        "{}, need cells of {} mm and make the run about {} times as long",
        finest.describe(scene),
        to_significant_digits(finest.cell, 2),
        to_significant_digits(slowing, 2),
    ))
}
