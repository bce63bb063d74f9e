//! Reviews the absorbing layers and the structures near them.
//!
//! A PML absorbs without reflection only where nothing changes along its normal, and it amplifies
//! evanescent fields and the backward waves that a metal can guide.

use super::Review;
use super::structures::samples;
use crate::model::{
    Face, Geometry, LayerKind, Layers, Point, Solid, Structure, WorkLimit, transverse_axes,
};
use crate::notes::{ReviewCheck, rounded};

const MIN_LAYERS: usize = 6;
/// With `extrude_structures`, what lies this many cells before a PML is continued through it.
const EXTRUSION_CELLS: usize = 2;
/// Positions closer than this are equal.
const TOUCHING_UM: f64 = 1e-6;

/// Cross-sections are compared along this many lines in each direction.
const LINES: usize = 5;
const POINTS_PER_LINE: usize = 512;
/// Sample points sit at this fraction of their spacing, off the symmetry lines of common shapes.
const SAMPLE_OFFSET: f64 = 0.47;
/// A pattern's members are sought within this many wavelengths of the layers.
const PERIODS_IN_WAVELENGTHS: f64 = 3.0;
const MAX_PROBED_PARTS: usize = 16;
/// A solid is continued if this share of its end meets the same medium.
const CONTINUED_SHARE: f64 = 0.9;

/// One side of the domain that has absorbing layers.
struct AbsorbingSide {
    face: Face,
    layers: Layers,
    /// The name of the side in messages, such as "the -x PML".
    name: String,
    /// The coordinate at which the layers start.
    start: f64,
    /// The thickness of each layer.
    step: f64,
}

impl AbsorbingSide {
    /// How far a solid reaches into the layers, or a negative distance if it ends before them.
    fn depth_of(&self, geometry: &Geometry) -> f64 {
        self.face.side.outwards().sign() * (geometry.bounds.position_of(self.face) - self.start)
    }

    /// The distance before the layers within which structures are continued through them.
    fn extrusion_margin(&self) -> f64 {
        EXTRUSION_CELLS as f64 * self.step
    }

    /// The coordinate that lies `distance` before the layers.
    fn before(&self, distance: f64) -> f64 {
        self.start - self.face.side.outwards().sign() * distance
    }
}

impl Review<'_> {
    pub(super) fn absorbers(&mut self) {
        let model = self.model;
        let work = WorkLimit::default();
        for face in Face::all() {
            let Some(layers) = model.boundary(face).layers() else {
                continue;
            };
            let side = AbsorbingSide {
                face,
                layers,
                name: format!("the {face} {}", layers.kind),
                start: model.domain.position_of(face),
                step: self.grid.outermost_step(face),
            };
            if layers.count < MIN_LAYERS {
                let detail = format!("{} has only {} layers", side.name, layers.count);
                self.notes.warn(
                    ReviewCheck::ThinAbsorber,
                    detail,
                    "leave `num_layers` at its default",
                );
            }
            for structure in &model.structures {
                if structure.geometry.bounds.intersects(&model.domain) {
                    self.structure_at_side(structure, &side, &work);
                }
            }
        }
    }

    fn structure_at_side(&mut self, structure: &Structure, side: &AbsorbingSide, work: &WorkLimit) {
        let depth = side.depth_of(&structure.geometry);
        let extrudes = side.layers.extrudes_structures;
        let is_pml = side.layers.kind != LayerKind::Absorber;
        if depth < -TOUCHING_UM {
            if is_pml {
                self.gap_to_pml(&structure.label(), &structure.geometry, side);
            }
            return;
        }
        if !extrudes
            && depth < side.layers.count as f64 * side.step
            && (is_pml || depth <= TOUCHING_UM)
        {
            let detail = format!(
                "{} ends at or inside {}, and that end reflects",
                structure.label(),
                side.name
            );
            self.notes.warn(
                ReviewCheck::StructureEndsInPml,
                detail,
                "extend it through the layers, or set `extrude_structures`",
            );
        }
        if side.layers.kind == LayerKind::Pml && self.guides_plasmons(structure, side) {
            let detail = format!(
                "{} is a dispersive metal whose surface runs into {}, a known cause of divergence",
                structure.label(),
                side.name
            );
            self.notes.warn(
                ReviewCheck::DispersiveMediumInPml,
                detail,
                "use an `Absorber` there",
            );
        }
        if is_pml {
            self.parts_at_side(structure, side);
            self.slanted_entry(structure, side, work);
        }
    }

    /// A metal that fills the whole side only ends the domain, and guides nothing into the layers.
    fn guides_plasmons(&self, structure: &Structure, side: &AbsorbingSide) -> bool {
        let (medium, bounds) = (self.model.medium_of(structure), &structure.geometry.bounds);
        let face = self.model.domain.face(side.face);
        medium.is_dispersive()
            && medium.is_metal(self.frequency_hz)
            && !(bounds.contains(face.low) && bounds.contains(face.high))
    }

    /// Reviews the members of a group that reaches into the layers as a whole.
    fn parts_at_side(&mut self, structure: &Structure, side: &AbsorbingSide) {
        let parts = structure.geometry.parts();
        let near: Vec<&Geometry> = parts
            .into_iter()
            .filter(|it| side.depth_of(it).abs() < PERIODS_IN_WAVELENGTHS * self.wavelength_um())
            .collect();
        let ends_within = |part: &&&Geometry| side.depth_of(part) > TOUCHING_UM;
        let is_repeated = |part: &&Geometry| {
            let is_like = |other: &&&Geometry| {
                (0..3).all(|it| {
                    other.bounds.size()[it] == part.bounds.size()[it]
                        || (other.bounds.size()[it] - part.bounds.size()[it]).abs() < TOUCHING_UM
                })
            };
            let before = near.iter().filter(|it| !ends_within(it)).filter(is_like);
            before.count() >= 2
        };
        if near
            .iter()
            .filter(ends_within)
            .take(MAX_PROBED_PARTS)
            .any(is_repeated)
        {
            let detail = format!(
                "the periodic pattern of {} runs into {}, which reflects and can diverge",
                structure.label(),
                side.name
            );
            let fix =
                "end the pattern half a wavelength before the boundary, or use an `Absorber` there";
            return self
                .notes
                .warn(ReviewCheck::PeriodicStructureInPml, detail, fix);
        }
        let before = near.into_iter().filter(|it| {
            side.depth_of(it) < -TOUCHING_UM && it.bounds.intersects(&self.model.domain)
        });
        let nearest =
            before.max_by(|left, right| side.depth_of(left).total_cmp(&side.depth_of(right)));
        if let Some(part) = nearest {
            self.gap_to_pml(&format!("a member of {}", structure.label()), part, side);
        }
    }

    /// True if another solid takes over where this one ends, as a guide does at the end of a taper.
    fn is_continued(&self, solid: &Geometry, side: &AbsorbingSide) -> bool {
        let axis = side.face.axis;
        let end = solid.bounds.position_of(side.face);
        let outwards = side.face.side.outwards().sign();
        let depth = side.step.min(solid.bounds.size()[axis]) / 10.0;
        let tip = solid
            .bounds
            .slice(axis, end)
            .union(solid.bounds.slice(axis, end - outwards * depth));
        let Some(tip) = tip.intersection(&self.model.domain) else {
            return false;
        };
        let solids = self
            .model
            .solids_in(&tip.union(tip.slice(axis, side.start)));
        let is_same_beyond = |point: &Point| {
            let mut beyond = *point;
            beyond[axis] = end + outwards * depth;
            solids.medium_at(*point) == solids.medium_at(beyond)
        };
        let points = samples(solid, &tip);
        !points.is_empty()
            && points.iter().filter(|it| is_same_beyond(it)).count() as f64
                > CONTINUED_SHARE * points.len() as f64
    }

    fn gap_to_pml(&mut self, label: &str, solid: &Geometry, side: &AbsorbingSide) {
        let gap_um = -side.depth_of(solid);
        if gap_um < self.wavelength_um() / 2.0 && !self.is_continued(solid, side) {
            let consequence =
                if side.layers.extrudes_structures && gap_um <= side.extrusion_margin() {
                    "so near that the solver continues it through the layers"
                } else {
                    "so its evanescent field may be absorbed or make the run diverge"
                };
            let detail = format!(
                "{label} ends {} µm before {}, {consequence}",
                rounded(gap_um),
                side.name
            );
            let fix = "leave half a wavelength, or run it through the layers";
            self.notes.warn(ReviewCheck::StructureNearPml, detail, fix);
        }
    }

    fn slanted_entry(&mut self, structure: &Structure, side: &AbsorbingSide, work: &WorkLimit) {
        let mut parts = structure.geometry.parts();
        parts.retain(|part| {
            !matches!(part.solid, Solid::Box) && side.depth_of(part) >= -TOUCHING_UM
        });
        for part in parts {
            // Points are tested at two depths, along lines in two directions.
            if !work.try_take(part.cost * (2 * 2 * LINES * POINTS_PER_LINE) as f64) {
                let what =
                    "whether structures enter the PML at a slant, as the geometry is too intricate";
                return self.notes.unchecked("structures", what);
            }
            if self.changes_on_entry(part, side) {
                let detail = format!(
                    "{} enters {} at a slant or while changing shape, which reflects and can diverge",
                    structure.label(),
                    side.name
                );
                let fix = "let it run straight before the boundary, or use an `Absorber` there";
                return self
                    .notes
                    .warn(ReviewCheck::SlantedStructureInPml, detail, fix);
            }
        }
    }

    /// True if a solid's cross-section changes over the extrusion margin before the layers.
    fn changes_on_entry(&self, part: &Geometry, side: &AbsorbingSide) -> bool {
        let Some(region) = part.bounds.intersection(&self.model.domain) else {
            return false;
        };
        let size = region.size();
        let margin = side.extrusion_margin().min(size[side.face.axis] / 2.0);
        let depths = [TOUCHING_UM, margin].map(|inwards| side.before(inwards));
        let [u, v] = transverse_axes(side.face.axis);
        let fraction = |index: usize, count: usize| (index as f64 + SAMPLE_OFFSET) / count as f64;
        let mut changes = 0;
        for (along, between) in [(u, v), (v, u)] {
            for line in 0..LINES {
                for step in 0..POINTS_PER_LINE {
                    let mut point = region.low;
                    point[between] += size[between] * fraction(line, LINES);
                    point[along] += size[along] * fraction(step, POINTS_PER_LINE);
                    let [outer, inner] = depths.map(|depth| {
                        point[side.face.axis] = depth;
                        part.contains(point)
                    });
                    if outer != inner {
                        changes += 1;
                    }
                }
            }
        }
        changes > 1
    }
}
