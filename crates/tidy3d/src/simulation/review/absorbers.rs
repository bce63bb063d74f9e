//! Whether the absorbing layers can do their work.
//!
//! A PML absorbs without reflection only where nothing changes along its normal, and it amplifies
//! evanescent fields and some waves in dispersive media.

use super::Review;
use crate::simulation::model::{AXES, Budget, Edge, Geometry, Solid, Structure, across};
use crate::simulation::notes::rounded;

const MIN_LAYERS: usize = 6;
/// With `extrude_structures`, what lies this many cells before a PML is continued through it.
const EXTRUSION_CELLS: usize = 2;
/// Lengths closer than this, in µm, are equal.
const TOUCHING: f64 = 1e-6;

/// Cross-sections are compared along this many lines in each direction, at this many points on each.
const LINES: usize = 5;
const POINTS_PER_LINE: usize = 512;

/// One absorbing side of the domain.
struct Side<'a> {
    axis: usize,
    /// 0 is the lower side.
    side: usize,
    name: String,
    edge: Edge<'a>,
    /// Where the layers start.
    face: f64,
    /// 1 if outwards is up the axis, else -1.
    outwards: f64,
    cell: f64,
}

impl Review<'_> {
    pub(super) fn absorbers(&mut self) {
        let model = self.model;
        let budget = Budget::default();
        for (axis, side) in (0..3).flat_map(|axis| [(axis, 0), (axis, 1)]) {
            let edge = model.edges(axis)[side];
            if !edge.has_layers() {
                continue;
            }
            let outermost = side * (self.grid.shape()[axis] - 1);
            let side = Side {
                axis,
                side,
                name: format!("the {}{} {}", ["-", "+"][side], AXES[axis], edge.kind),
                edge,
                face: model.domain.side(axis, side),
                outwards: 2.0 * side as f64 - 1.0,
                cell: self.grid.steps(axis, outermost..outermost + 1).sum(),
            };
            if edge.layers() < MIN_LAYERS {
                let detail = format!("{} has only {} layers", side.name, edge.layers());
                self.notes
                    .warn("thin_absorber", detail, "leave `num_layers` at its default");
            }
            if edge.kind == "PML" && model.media[0].is_dispersive() {
                self.dispersive("the background", &side);
            }
            for structure in &model.structures {
                if structure.geometry.bounds.meets(&model.domain) {
                    self.approach(structure, &side, &budget);
                }
            }
        }
    }

    fn approach(&mut self, structure: &Structure, side: &Side<'_>, budget: &Budget) {
        let model = self.model;
        let label = || model.label(structure);
        let beyond = |geometry: &Geometry| {
            side.outwards * (geometry.bounds.side(side.axis, side.side) - side.face)
        };
        let depth = beyond(&structure.geometry);
        let extrudes = side.edge.node["extrude_structures"].is_true();
        let margin = EXTRUSION_CELLS as f64 * side.cell;
        let is_pml = side.edge.kind != "Absorber";
        if depth < -TOUCHING {
            if is_pml && -depth < self.wavelength() / 2.0 {
                let harm = match extrudes && -depth <= margin {
                    true => "so near that the solver continues it through the layers",
                    false => "so its evanescent field may be absorbed or make the run diverge",
                };
                let detail = format!(
                    "{} ends {} µm before {}, {harm}",
                    label(),
                    rounded(-depth),
                    side.name
                );
                self.notes.warn(
                    "structure_near_pml",
                    detail,
                    "leave half a wavelength, or run it through the layers",
                );
            }
            return;
        }
        if !extrudes
            && depth < side.edge.layers() as f64 * side.cell
            && (is_pml || depth <= TOUCHING)
        {
            let detail = format!(
                "{} ends at or inside {}, and that end reflects",
                label(),
                side.name
            );
            self.notes.warn(
                "structure_ends_in_pml",
                detail,
                "extend it through the layers, or set `extrude_structures`",
            );
        }
        if side.edge.kind == "PML" && model.media[structure.medium].is_dispersive() {
            self.dispersive(&label(), side);
        }
        let mut parts = structure.geometry.parts();
        parts.retain(|part| {
            is_pml && !matches!(part.solid, Solid::Box) && beyond(part) >= -TOUCHING
        });
        for part in parts {
            if !budget.affords(part.cost * (4 * LINES * POINTS_PER_LINE) as f64) {
                let what =
                    "whether structures enter the PML at a slant, as the geometry is too intricate";
                return self.notes.unchecked("structures", what);
            }
            if self.changes_on_entry(part, side, margin) {
                let detail = format!(
                    "{} enters {} at a slant or while changing shape, which reflects and can diverge",
                    label(),
                    side.name
                );
                let fix = "let it run straight before the boundary, or use an `Absorber` there";
                return self.notes.warn("slanted_structure_in_pml", detail, fix);
            }
        }
    }

    fn dispersive(&mut self, label: &str, side: &Side<'_>) {
        let detail = format!(
            "{label} is dispersive and runs into {}, a known cause of divergence",
            side.name
        );
        let fix = "use an `Absorber` there, or a constant permittivity";
        self.notes.warn("dispersive_medium_in_pml", detail, fix);
    }

    /// Whether a solid's cross-section at the face differs from that `margin` before it.
    fn changes_on_entry(&self, part: &Geometry, side: &Side<'_>, margin: f64) -> bool {
        let Some(region) = part.bounds.overlap(&self.model.domain) else {
            return false;
        };
        let size = region.size();
        let margin = margin.min(size[side.axis] / 2.0);
        let depths = [TOUCHING, margin].map(|inwards| side.face - side.outwards * inwards);
        let [u, v] = across(side.axis);
        let share = |index: usize, count: usize| (index as f64 + 0.47) / count as f64;
        let mut changes = 0;
        for (along, between) in [(u, v), (v, u)] {
            for (line, step) in
                (0..LINES).flat_map(|line| (0..POINTS_PER_LINE).map(move |step| (line, step)))
            {
                let mut point = region.low;
                point[between] += size[between] * share(line, LINES);
                point[along] += size[along] * share(step, POINTS_PER_LINE);
                let [outer, inner] = depths.map(|depth| {
                    point[side.axis] = depth;
                    part.holds(point)
                });
                changes += usize::from(outer != inner);
            }
        }
        changes > 1
    }
}
