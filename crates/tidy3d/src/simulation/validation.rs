//! The verdict on a simulation, and the order of the checks that lead to it.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use simgate_verifier::{Finding, Verdict};

use crate::checks::{self, Size};
use crate::format::{self, CLIENT_VERSION, Path};
use crate::grid::Grid;
use crate::hdf5::Container;
use crate::model::{Model, read};
use crate::notes::{Notes, Problem};
use crate::review::{self, PortSummary};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Validation {
    /// True if no error was found. See also `review_flags` and `not_checked`.
    pub valid: bool,
    /// The worst of `errors` and `review_flags`.
    pub verdict: Verdict,
    /// SHA-256 of the simulation, whatever the spacing and the order of its keys.
    pub digest: String,
    /// Null if an error keeps the grid from being built.
    pub summary: Option<Summary>,
    /// The errors, which block an upload.
    pub errors: Vec<Problem>,
    /// Set-ups that would run, but give a doubtful (`warn`) or useless (`fail`) result.
    pub review_flags: Vec<Finding>,
    /// The mode that each mode source launches, or each mode monitor lists first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<PortSummary>,
    /// What was accepted without being checked.
    pub not_checked: Vec<String>,
    pub validated_by: Vec<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Summary {
    /// Includes absorbing layers and both halves of each symmetry.
    pub num_cells: u64,
    pub num_time_steps: u64,
    /// Cells along x, y and z.
    pub grid_shape: [usize; 3],
    pub min_step_um: [f64; 3],
    pub size_um: [f64; 3],
    pub time_step_s: f64,
    pub run_time_s: f64,
    /// Steps times the cells that symmetry leaves to compute. The cost grows with it.
    pub cell_steps: f64,
    /// The monitors' data size.
    pub data_size_bytes: u64,
    /// The band where the source amplitude exceeds exp(-8) of peak.
    pub source_band_hz: Option<[f64; 2]>,
    pub num_structures: usize,
    pub num_sources: usize,
    pub num_monitors: usize,
}

/// The parts of a simulation that could be built before an error stopped validation.
#[derive(Default)]
pub(super) struct Examined {
    pub(super) model: Option<Model>,
    pub(super) grid: Option<Grid>,
    pub(super) summary: Option<Summary>,
    pub(super) ports: Vec<PortSummary>,
}

/// How far a simulation is examined.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Depth {
    /// Only the model is built, as the mode solver needs no more.
    Model,
    Review,
}

/// Runs the stages of validation in order. A stage is skipped if an error left it without input.
pub(super) fn examine(
    json: &Value,
    arrays: Option<&Container>,
    depth: Depth,
    notes: &mut Notes,
) -> Examined {
    format::find_arrays(json, &Path::Root, &mut |path| {
        if !arrays.is_some_and(|arrays| arrays.has_array(&path.pointer())) {
            let message = "its array data was dropped, as JSON cannot hold it; save the simulation with `to_file(\"name.hdf5\")` and give that as `relative_path`";
            notes.error(path, message);
        }
    });
    let mut examined = Examined {
        model: format::simulation(json, notes).and_then(|tree| read::model(&tree, arrays, notes)),
        ..Examined::default()
    };
    let Some(model) = examined.model.as_ref().filter(|_| depth == Depth::Review) else {
        return examined;
    };
    checks::setup(model, notes);
    if notes.error_count() == 0 {
        examined.grid = Grid::of(model, notes);
    }
    if let Some(grid) = &examined.grid
        && let Some(size) = checks::size(model, grid, notes)
    {
        examined.ports = review::review(model, grid, &size, notes);
        examined.summary = Some(Summary::of(model, grid, &size));
    }
    examined
}

impl Validation {
    pub(super) fn new(digest: String, examined: &Examined, notes: &Notes) -> Self {
        let errors = notes.errors();
        let review_flags = notes.review_flags();
        let version = env!("CARGO_PKG_VERSION");
        Self {
            valid: errors.is_empty(),
            verdict: verdict(&errors, &review_flags),
            digest,
            summary: examined.summary.clone(),
            ports: examined.ports.clone(),
            errors,
            review_flags,
            not_checked: notes.not_checked(),
            validated_by: vec![format!(
                "SimGate {version}, by the rules of tidy3d {CLIENT_VERSION}"
            )],
        }
    }

    pub(super) fn add_flag(&mut self, flag: Finding) {
        self.review_flags.push(flag);
        self.verdict = verdict(&self.errors, &self.review_flags);
    }

    pub(super) fn add_error(&mut self, error: Problem) {
        self.errors.push(error);
        self.valid = false;
        self.verdict = verdict(&self.errors, &self.review_flags);
    }
}

/// The errors count as one more check beside those of the review.
fn verdict(errors: &[Problem], review_flags: &[Finding]) -> Verdict {
    const CHECK: &str = "valid";
    let validity = match errors.first() {
        Some(error) => Finding::fail(CHECK, &error.message),
        None => Finding::pass(CHECK, "no error was found"),
    };
    Verdict::of(&[review_flags, &[validity]].concat())
}

impl Summary {
    fn of(model: &Model, grid: &Grid, size: &Size) -> Self {
        Self {
            num_cells: grid.cell_count() as u64,
            num_time_steps: size.steps as u64,
            grid_shape: grid.shape(),
            min_step_um: [0, 1, 2].map(|axis| grid.min_step(axis)),
            size_um: model.size,
            time_step_s: size.time_step_s,
            run_time_s: size.run_time_s.min(f64::MAX),
            cell_steps: (size.computed_cells * size.steps).min(f64::MAX),
            data_size_bytes: size.data_bytes as u64,
            source_band_hz: model.source_band().map(|band| [band.low_hz, band.high_hz]),
            num_structures: model.structures.len(),
            num_sources: model.sources.len(),
            num_monitors: model.monitor_count(),
        }
    }
}
