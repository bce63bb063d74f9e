//! How much finer each grid is than another, axis by axis, and which three grids show a trend.

use simgate_text::listed;
use simgate_verifier::Finding;

use super::check::{Check, MAX_LISTED};
use super::series::{Series, StudyRun};
use crate::dataset::CellSizes;
use crate::grid::Grid;
use crate::model::{
    AXES, Bounds, Face, LIGHT_UM_PER_S, Model, OverrideKind, SourceKind, WaveShape,
};
use crate::notes::Notes;

/// The least ratio of cell sizes between two grids that count as different. More similar grids
/// agree whether or not they have converged.
const MIN_STEP: f64 = 1.1;
/// The least ratio between the coarsest and the finest of the three grids.
const MIN_SPAN: f64 = 1.3;
/// A cell that shrinks by less than this has not been refined.
const MIN_LOCAL_RATIO: f64 = 1.05;
/// This many unrefined cells in a row are more than rounding to whole cells explains: over both
/// steps, and over the last one.
const UNREFINED_CELLS: [usize; 2] = [4, 12];
/// An unrefined stretch with no structure matters if it is this share of the domain.
const UNREFINED_SHARE: f64 = 0.25;
/// The grid that is rebuilt from the settings is taken for the solver's if their cell counts agree
/// to this share.
const REBUILT_TOLERANCE: f64 = 0.05;
const FIX: &str = "add runs that are finer along every axis, mesh overrides included, such as those of `plan_convergence_study`";

/// Three grids, each finer than the last along every axis that matters.
pub(super) struct Ladder {
    /// Positions in the series, from coarse to fine.
    pub(super) runs: [usize; 3],
    /// For each step, the ratio of cell sizes along the axis that is refined least.
    pub(super) ratios: [f64; 2],
}

pub(super) struct Refinement {
    pub(super) ladder: Option<Ladder>,
    pub(super) finding: Finding,
    /// For each run, the largest ratio of its cells to those of the finest run.
    pub(super) coarseness: Vec<f64>,
}

/// The cell sizes of each run, in a measure that all of them share.
struct Resolutions {
    /// The axes along which the result can depend on the grid.
    axes: Vec<usize>,
    cells: Vec<[Option<CellSizes>; 3]>,
    /// The grids of an FDTD series, if those that are rebuilt are the ones that the solver used.
    grids: Option<Vec<Grid>>,
}

impl Refinement {
    pub(super) fn of(series: &Series) -> Self {
        const CHECK: Check = Check::Refinement;
        if let Some(run) = series.runs.iter().find(|run| run.shape().is_none()) {
            let detail = format!("the grid of `{}` is not known", run.artifact.id());
            let fix = "use the file as the service wrote it, with its log";
            return Self {
                ladder: None,
                finding: Finding::fail(CHECK, detail).with_fix(fix),
                coarseness: Vec::new(),
            };
        }
        let resolutions = Resolutions::of(series);
        let grids = series.by_grid();
        let finest = series.runs.len() - 1;
        let ladder = resolutions.ladder(&grids);
        let finding = match &ladder {
            Some(ladder) => resolutions.judge_ladder(series, ladder),
            None => resolutions.why_no_ladder(&grids),
        };
        let coarseness = |run: usize| resolutions.ratios(run, finest).fold(1.0, f64::max);
        Self {
            ladder,
            finding,
            coarseness: (0..=finest).map(coarseness).collect(),
        }
    }
}

impl Resolutions {
    fn of(series: &Series) -> Self {
        let runs = &series.runs;
        let of_modes = runs.iter().map(|run| run.artifact.metadata.mode_cells_um);
        if let Some(cells) = of_modes.collect::<Option<Vec<_>>>() {
            let varies = |&axis: &usize| cells.last().is_some_and(|last| last[axis].is_some());
            return Self {
                axes: (0..3).filter(varies).collect(),
                cells,
                grids: None,
            };
        }
        let grids: Option<Vec<Grid>> = runs.iter().map(rebuilt_grid).collect();
        let cell_count = |run: usize, axis: usize| match (&grids, &runs[run].setup.model) {
            (Some(grids), Some(model)) => {
                let lines = grids[run].lines[axis].array_windows();
                let inside = model.domain.low[axis]..=model.domain.high[axis];
                let is_inside = |[start, end]: &&[f64; 2]| inside.contains(&start.midpoint(*end));
                lines.filter(is_inside).count() as f64
            }
            // These counts include the absorbing layers, so they understate the refinement.
            _ => runs[run].shape().map_or(1.0, |shape| shape[axis] as f64),
        };
        let cells_of = |run: usize| {
            [0, 1, 2].map(|axis| {
                let size = cell_count(run, axis).max(1.0).recip();
                Some(CellSizes {
                    at_interfaces: size,
                    in_field: size,
                })
            })
        };
        let finest = series.finest();
        let matters = |&axis: &usize| {
            let model = finest
                .setup
                .model
                .as_ref()
                .filter(|_| series.is_time_domain());
            match model {
                Some(model) => !is_uniform_axis(model, axis),
                None => finest.shape().is_some_and(|shape| shape[axis] > 1),
            }
        };
        Self {
            axes: (0..3).filter(matters).collect(),
            cells: (0..runs.len()).map(cells_of).collect(),
            grids,
        }
    }

    /// How many times smaller the cells of `fine` are than those of `coarse` along one axis.
    fn ratio(&self, coarse: usize, fine: usize, axis: usize) -> f64 {
        let sizes = self.cells[coarse][axis].zip(self.cells[fine][axis]);
        sizes.map_or(1.0, |(coarse, fine)| {
            (coarse.at_interfaces / fine.at_interfaces).min(coarse.in_field / fine.in_field)
        })
    }

    fn ratios(&self, coarse: usize, fine: usize) -> impl Iterator<Item = f64> {
        self.axes
            .iter()
            .map(move |&axis| self.ratio(coarse, fine, axis))
    }

    fn least_ratio(&self, coarse: usize, fine: usize) -> f64 {
        self.ratios(coarse, fine).reduce(f64::min).unwrap_or(1.0)
    }

    /// The size of one step. A thin layer can keep its number of cells for a step, so it is enough
    /// that the cells shrink either at the interfaces or in the field.
    fn step(&self, coarse: usize, fine: usize) -> f64 {
        let along = |&axis: &usize| {
            let sizes = self.cells[coarse][axis].zip(self.cells[fine][axis]);
            sizes.map_or(1.0, |(coarse, fine)| {
                (coarse.at_interfaces / fine.at_interfaces).max(coarse.in_field / fine.in_field)
            })
        };
        self.axes.iter().map(along).reduce(f64::min).unwrap_or(1.0)
    }

    /// The finest grid, and the next two below it that differ enough.
    fn ladder(&self, grids: &[usize]) -> Option<Ladder> {
        let (&fine, coarser) = grids.split_last()?;
        let is_step = |coarse: usize, fine: usize| self.step(coarse, fine) >= MIN_STEP;
        let mut middles = coarser
            .iter()
            .rev()
            .filter(|&&middle| is_step(middle, fine));
        middles.find_map(|&middle| {
            let &coarse = coarser.iter().rfind(|&&coarse| {
                is_step(coarse, middle) && self.least_ratio(coarse, fine) >= MIN_SPAN
            })?;
            Some(Ladder {
                runs: [coarse, middle, fine],
                ratios: [self.step(coarse, middle), self.step(middle, fine)],
            })
        })
    }

    fn describe(&self, coarse: usize, fine: usize) -> String {
        let along = |&axis: &usize| {
            format!(
                "{:.2} times along {}",
                self.ratio(coarse, fine, axis),
                AXES[axis]
            )
        };
        listed(self.axes.iter().map(along), AXES.len())
    }

    fn why_no_ladder(&self, grids: &[usize]) -> Finding {
        const CHECK: Check = Check::Refinement;
        let [ref coarser @ .., middle, fine] = *grids else {
            let detail = "all runs have the same grid, so they say nothing about it";
            return Finding::warn(CHECK, detail).with_fix(FIX);
        };
        let coarsest = coarser.first().copied().unwrap_or(middle);
        let is_unrefined = |&&axis: &&usize| self.ratio(coarsest, fine, axis) < MIN_STEP;
        let unrefined: Vec<&str> = self
            .axes
            .iter()
            .filter(is_unrefined)
            .map(|&axis| AXES[axis])
            .collect();
        let overall = self.describe(coarsest, fine);
        let last = format!(
            "the last step shrinks the cells {}",
            self.describe(middle, fine)
        );
        let finding = if !unrefined.is_empty() {
            let axes = unrefined.join(" and ");
            let detail = format!(
                "the grid is not refined along {axes}: over all runs the cells shrink {overall}"
            );
            Finding::fail(CHECK, detail)
        } else if self.step(middle, fine) < MIN_STEP {
            Finding::fail(
                CHECK,
                format!("{last}, and {MIN_STEP} is the least that shows anything"),
            )
        } else if coarser.is_empty() {
            Finding::warn(CHECK, format!("{last}, but two grids can agree by chance"))
        } else {
            let need =
                format!("a trend needs two steps of {MIN_STEP} that make {MIN_SPAN} together");
            Finding::warn(CHECK, format!("{last}, and all steps {overall}; {need}"))
        };
        finding.with_fix(FIX)
    }

    fn judge_ladder(&self, series: &Series, ladder: &Ladder) -> Finding {
        const CHECK: Check = Check::Refinement;
        let [coarse, middle, fine] = ladder.runs;
        let mut problems = Vec::new();
        if let Some(model) = &series.finest().setup.model {
            for &axis in &self.axes {
                let problem = match (&self.grids, series.finest().artifact.metadata.mode_cells_um) {
                    (Some(grids), _) => [coarse, middle].into_iter().zip(UNREFINED_CELLS).find_map(
                        |(run, cells)| {
                            unrefined_stretch(model, [&grids[run], &grids[fine]], axis, cells)
                        },
                    ),
                    (None, Some(cells)) => cells[axis].and_then(|it| missed_layer(model, axis, it)),
                    (None, None) => fixed_override(series, middle, axis),
                };
                problems.extend(problem);
            }
        }
        if !problems.is_empty() {
            return Finding::warn(CHECK, listed(problems, MAX_LISTED)).with_fix(FIX);
        }
        let (first, last) = (self.describe(coarse, middle), self.describe(middle, fine));
        Finding::pass(
            CHECK,
            format!("over three grids the cells shrink {first}; then {last}"),
        )
    }
}

/// The grid that an FDTD run's settings give, unless its log shows that the solver used another.
fn rebuilt_grid(run: &StudyRun) -> Option<Grid> {
    run.artifact.metadata.shutoff?;
    let model = run.setup.model.as_ref()?;
    let grid = Grid::of(model, &mut Notes::default())?;
    let agrees = |(rebuilt, used): (usize, u64)| {
        (rebuilt as f64 - used as f64).abs() <= REBUILT_TOLERANCE * used as f64
    };
    let is_used = grid.shape().into_iter().zip(run.shape()?).all(agrees);
    is_used.then_some(grid)
}

/// True if the fields cannot vary along `axis`: it is flat, or a plane wave falls squarely on
/// structures that repeat unchanged along it.
fn is_uniform_axis(model: &Model, axis: usize) -> bool {
    let has_uniform_sources = model.sources.iter().all(|source| {
        let spans_domain = source.bounds.size()[axis] >= model.size[axis];
        matches!(&source.kind, SourceKind::Wave(wave) if wave.shape == WaveShape::Plane
            && wave.propagation()[axis].abs() < 1e-9
            && spans_domain)
    });
    let is_closed = Face::of_axis(axis)
        .iter()
        .all(|&face| !model.boundary(face).absorbs());
    let has_uniform_media = model
        .used_media()
        .iter()
        .all(|it| !it.medium_type.is_custom());
    model.size[axis] == 0.0
        || (has_uniform_sources
            && is_closed
            && has_uniform_media
            && model.is_uniform_along(&model.domain, axis, &model.domain))
}

/// The boxes of the solids inside the domain, each with whether it is a metal.
fn solids(model: &Model) -> impl Iterator<Item = (Bounds, bool)> {
    let pulse_hz = model.pulses().map(|pulses| pulses[0].frequency_hz);
    let frequency_hz = pulse_hz.or(model.grid_spec.wavelength.map(|it| LIGHT_UM_PER_S / it));
    model.structures.iter().flat_map(move |structure| {
        let is_metal = frequency_hz.is_some_and(|it| model.medium_of(structure).is_metal(it));
        let parts = structure.geometry.parts().into_iter();
        parts.filter_map(move |part| Some((part.bounds.intersection(&model.domain)?, is_metal)))
    })
}

/// Describes a stretch of `axis` that matters and in which `fine` has the cells of `coarse`.
fn unrefined_stretch(
    model: &Model,
    [coarse, fine]: [&Grid; 2],
    axis: usize,
    min_cells: usize,
) -> Option<String> {
    let coarse = &coarse.lines[axis];
    let is_unrefined = |&[start, end]: &[f64; 2]| {
        let above = coarse.partition_point(|&line| line < start.midpoint(end));
        let above = above.clamp(1, coarse.len() - 1);
        coarse[above] - coarse[above - 1] < MIN_LOCAL_RATIO * (end - start)
    };
    let inside = model.domain.low[axis]..=model.domain.high[axis];
    let cells = fine.lines[axis].array_windows().copied();
    let cells: Vec<[f64; 2]> = cells
        .filter(|&[start, end]| inside.contains(&start.midpoint(end)))
        .collect();
    let stretches = cells.chunk_by(|left, right| is_unrefined(left) == is_unrefined(right));
    stretches
        .filter(|cells| is_unrefined(&cells[0]))
        .find_map(|cells| {
            let (start, end) = (cells[0][0], cells[cells.len() - 1][1]);
            let is_long = cells.len() >= min_cells;
            let matters_for = |(bounds, is_metal): (Bounds, bool)| {
                let (low, high) = (bounds.low[axis], bounds.high[axis]);
                let margin = (MIN_LOCAL_RATIO - 1.0) * (end - start);
                let is_covered = start - margin <= low && high <= end + margin;
                (is_long && low <= end && start <= high) || (is_metal && low < high && is_covered)
            };
            let is_wide = is_long && end - start >= UNREFINED_SHARE * model.size[axis];
            (is_wide || solids(model).any(matters_for)).then(|| {
                let axis = AXES[axis];
                format!("the grid is not refined along {axis} from {start:.4} to {end:.4} um")
            })
        })
}

/// Describes a layer that is thinner than a mode solver's cells, and so can fall between them.
fn missed_layer(model: &Model, axis: usize, cells: CellSizes) -> Option<String> {
    let thicknesses = solids(model).map(|(bounds, _)| bounds.size()[axis]);
    let thinnest_um = thicknesses.filter(|&size| size > 1e-6).reduce(f64::min)?;
    (thinnest_um < cells.at_interfaces).then(|| {
        let (axis, cell_um) = (AXES[axis], cells.at_interfaces);
        format!("a solid is {thinnest_um:.4} um thick along {axis}, and the finest grid's cells of {cell_um:.4} um can miss it")
    })
}

/// Where the grid cannot be rebuilt, describes a setting that keeps its cells from the run at
/// `middle` to the finest.
fn fixed_override(series: &Series, middle: usize, axis: usize) -> Option<String> {
    let [coarse, fine] = [&series.runs[middle], series.finest()];
    let steps = |run: &StudyRun| -> Vec<Option<f64>> {
        let overrides = run
            .setup
            .model
            .iter()
            .flat_map(|model| &model.grid_spec.overrides);
        let step = |kind: &OverrideKind| match kind {
            OverrideKind::Mesh(mesh) => mesh.steps[axis],
            OverrideKind::Medium(_) => None,
        };
        overrides.map(|region| step(&region.kind)).collect()
    };
    let mut pairs = steps(coarse).into_iter().zip(steps(fine));
    let position = pairs.position(|(coarse, fine)| coarse.is_some() && coarse == fine)?;
    let axis = AXES[axis];
    Some(format!(
        "`override_structures[{position}]` keeps its `dl` along {axis}"
    ))
}
