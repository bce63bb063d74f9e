//! Reviews how well the grid resolves the wavelength and the structures.

use super::Review;
use crate::grid::sizing;
use crate::model::{AXES, Bounds, Line, Medium, Point, Solids, Structure, WorkLimit};
use crate::notes::{ReviewCheck, rounded};

/// The minimum that `AutoGrid` allows, less a margin for rounding.
const MIN_STEPS_PER_WAVELENGTH: f64 = 5.99;
/// A solid below this fraction of the wavelength on every finite side was probably given in metres.
const MIN_SIZE_IN_WAVELENGTHS: f64 = 1e-5;
/// A solid is too thin below this fraction of a cell. The margin allows for rounding.
const MIN_THICKNESS_IN_CELLS: f64 = 0.99;
/// A narrower gap is a rounding error, which subpixel averaging does not see.
const MIN_GAP_UM: f64 = 1e-4;
const MAX_PROBED_SOLIDS: usize = 16;
/// A line costs about as much as testing this many points.
const TESTS_PER_LINE: f64 = 40.0;
/// Above this extinction, a metal is a good conductor whose skin nobody resolves.
const MAX_RESOLVED_EXTINCTION: f64 = 20.0;

impl Review<'_> {
    pub(super) fn resolution(&mut self) {
        let model = self.model;
        self.wavelength_steps("the background", model.background(), &model.domain);
        for structure in &model.structures {
            let Some(inside) = structure.geometry.bounds.intersection(&model.domain) else {
                continue;
            };
            let medium = model.medium_of(structure);
            self.wavelength_steps(&structure.label(), medium, &inside);
            self.thickness(structure, medium);
        }
        self.gaps();
    }

    /// Flags a gap of even width that is narrower than its cell. Lines through the middle of each
    /// solid find such gaps.
    fn gaps(&mut self) {
        let model = self.model;
        let solids = model.solids_in(&model.domain);
        let work = WorkLimit::default();
        let stride = solids.0.len().div_ceil(MAX_PROBED_SOLIDS).max(1);
        for (solid, _) in solids.0.iter().step_by(stride) {
            let Some(inside) = solid.bounds.intersection(&model.domain) else {
                continue;
            };
            for axis in self.extended_axes() {
                if !work.try_take(TESTS_PER_LINE * solids.cost()) {
                    return self.notes.unchecked(
                        "structures",
                        "whether the grid resolves every gap, as the geometry is too intricate",
                    );
                }
                if let Some(detail) =
                    self.narrow_gap(&solids, [0, 1, 2].map(|it| inside.middle(it)), axis)
                {
                    let fix = "add a `MeshOverrideStructure` with four or more cells across it, or close the gap if it is not meant";
                    return self.notes.warn(ReviewCheck::GapUnresolved, detail, fix);
                }
            }
        }
    }

    fn narrow_gap(&self, solids: &Solids<'_>, through: Point, axis: usize) -> Option<String> {
        let model = self.model;
        let line = Line::along(axis, through);
        let trace = solids.trace(&line, [model.domain.low[axis], model.domain.high[axis]]);
        let density = |medium: usize| match &model.media[medium] {
            it if it.is_metal(self.frequency_hz) => f64::INFINITY,
            it => sizing::largest_index(it, self.frequency_hz),
        };
        let runs = trace
            .interfaces
            .array_windows()
            .zip(trace.media.array_windows());
        let mut gaps = runs.filter(|(_, [before, own, after])| {
            density(*own) < density(*before).min(density(*after))
        });
        gaps.find_map(|(&[start, end], &[_, own, _])| {
            let (middle, width) = (line.at(start.midpoint(end)), end - start);
            let step = self.grid.step_at(middle, axis);
            // A gap that opens or closes within a few cells, as at a fork, cannot be resolved anyway.
            let keeps_width = |(other, sign): (usize, f64)| {
                let mut point = middle;
                point[other] += sign * self.grid.step_at(middle, other);
                let beside = solids.trace(
                    &Line::along(axis, point),
                    [start - width / 2.0, end + width / 2.0],
                );
                beside.media.len() == 3 && beside.media[1] == own
            };
            let mut sides = self
                .extended_axes()
                .filter(|&it| it != axis)
                .flat_map(|it| [(it, -1.0), (it, 1.0)]);
            (width > MIN_GAP_UM && width < MIN_THICKNESS_IN_CELLS * step && sides.all(keeps_width))
                .then(|| {
                    format!(
                        "a gap of {} µm along {} at {:?} µm lies in a cell of {} µm",
                        rounded(width),
                        AXES[axis],
                        middle.map(|it| (it * 1e3).round() / 1e3 + 0.0),
                        rounded(step)
                    )
                })
        })
    }

    /// The largest step within a region, leaving out cells that it merely touches.
    fn coarsest_step(&self, region: &Bounds, axis: usize) -> f64 {
        let mut cells = self.grid.cells(region, axis);
        if cells.len() > 2 {
            cells = cells.start + 1..cells.end - 1;
        }
        let steps = self.grid.steps(axis, cells);
        steps.fold(0.0, f64::max)
    }

    fn wavelength_steps(&mut self, label: &str, medium: &Medium, region: &Bounds) {
        // In a metal, the field changes over the skin depth.
        let extinctions = sizing::indices(medium, self.frequency_hz)
            .into_iter()
            .map(|it| it.im);
        let index = extinctions
            .filter(|&it| it < MAX_RESOLVED_EXTINCTION)
            .fold(sizing::largest_index(medium, self.frequency_hz), f64::max);
        let wavelength = self.wavelength_um() / index;
        let axes = (0..3)
            .filter(|&axis| self.model.size[axis] > 0.0 && self.grid.cells(region, axis).len() > 2);
        let step = axes
            .map(|axis| self.coarsest_step(region, axis))
            .fold(0.0, f64::max);
        if wavelength / step < MIN_STEPS_PER_WAVELENGTH {
            let detail = format!(
                "{label} has {} steps per wavelength (cells of {} µm)",
                rounded(wavelength / step),
                rounded(step)
            );
            self.notes.warn(
                ReviewCheck::CoarseGrid,
                detail,
                "use `AutoGrid` with `min_steps_per_wvl` of 10 or more",
            );
        }
    }

    fn thickness(&mut self, structure: &Structure, medium: &Medium) {
        let model = self.model;
        let label = structure.label();
        let may_be_thin = medium.is_sheet() || medium.is_conductor();
        for part in structure.geometry.parts() {
            let Some(inside) = part.bounds.intersection(&model.domain) else {
                continue;
            };
            let size = part.bounds.size();
            let widest = size
                .into_iter()
                .filter(|side| side.is_finite())
                .fold(0.0, f64::max);
            if widest > 0.0 && widest < MIN_SIZE_IN_WAVELENGTHS * self.wavelength_um() {
                let detail = format!(
                    "{label} is at most {} µm across, so the light does not see it",
                    rounded(widest)
                );
                return self.notes.fail(
                    ReviewCheck::GeometryInWrongUnits,
                    detail,
                    "give lengths in µm, not metres",
                );
            }
            for axis in model
                .domain
                .flat_axes()
                .into_iter()
                .filter(|_| !may_be_thin)
            {
                let step = self.grid.min_step(axis);
                if size[axis] < MIN_THICKNESS_IN_CELLS * step {
                    let detail = format!(
                        "{label} is {} µm thick along the flat {} axis, whose one cell is {} µm, so the solver sees mostly the background",
                        rounded(size[axis]),
                        AXES[axis],
                        rounded(step)
                    );
                    return self.notes.fail(
                        ReviewCheck::ThinStructure,
                        detail,
                        "make its size \"Infinity\" along that axis",
                    );
                }
            }
            let mut middle = inside;
            for axis in (0..3).filter(|&axis| model.size[axis] > 0.0 && !may_be_thin) {
                middle = middle.slice(axis, inside.middle(axis));
                let step = self.coarsest_step(&middle, axis);
                if size[axis] < MIN_THICKNESS_IN_CELLS * step {
                    let detail = format!(
                        "{label} is {} µm thick along {}, in a cell of {} µm",
                        rounded(size[axis]),
                        AXES[axis],
                        rounded(step)
                    );
                    let fix = "add a `MeshOverrideStructure` with two or more cells across it, or use a `Medium2D`";
                    return self.notes.warn(ReviewCheck::ThinStructure, detail, fix);
                }
            }
        }
    }
}
