//! The quantities that a comparison watches, and their values in each run.

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Serialize;
use simgate_jail::JailedPath;
use simgate_text::listed;

use super::assessment::Limits;
use super::curve::Curve;
use super::refinement::Ladder;
use super::series::Series;
use crate::artifacts::metadata::{MonitorEntry, QuantityEntry};
use crate::artifacts::quoting;
use crate::dataset::{Dimension, Observable, UnconfinedMode};
use crate::quantities::{
    self, Definition, EDGE_FIELD, EFFECTIVE_INDEX, PLANE_ERROR, STAIRCASE_ERROR,
};

const MAX_WATCHED: usize = 32;
const MAX_LISTED_MONITORS: usize = 8;

/// A quantity of the finest run that the others must reproduce.
pub(super) struct Watched {
    pub(super) monitor: String,
    pub(super) quantity: String,
    pub(super) entry: QuantityEntry,
    pub(super) limits: Limits,
    /// Each direction, mode or order, except the unguided modes that carry no light.
    pub(super) curves: Vec<Curve>,
    pub(super) unconfined: Vec<UnconfinedMode>,
    pub(super) has_mode_fields: bool,
    /// Why a run's values could not all be read.
    pub(super) why_not_read: Option<String>,
    pub(super) changes: Changes,
    mode_data: Option<ModeData>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(super) struct Changes {
    pub(super) name: String,
    pub(super) unit: String,
    /// The finest run's peak. A tolerated change may still be large beside it.
    largest_magnitude: f64,
    tolerance: f64,
    /// The largest change from each grid to the next; null where the points differ.
    grid_changes: Vec<Option<f64>>,
    /// The widest error bar of any mode, direction or order.
    pub(super) uncertainty: Option<f64>,
}

/// Which quantities to watch. A field that is `None` takes its default from the definitions.
pub(super) struct Selection<'a> {
    pub(super) monitor: Option<&'a str>,
    pub(super) quantity: Option<&'a str>,
    pub(super) tolerance: Option<f64>,
}

/// What a mode solver's fields say about its indices.
struct ModeData {
    indices: Vec<Curve>,
    /// For each run.
    staircase_errors: Vec<Observable>,
    plane_error: Observable,
}

/// The errors of one mode's index, each the largest over the frequencies.
pub(super) struct ModeErrors<'a> {
    pub(super) index: &'a Curve,
    /// For each run.
    pub(super) staircase: Vec<f64>,
    pub(super) plane: f64,
}

/// Reads the runs of a series. A quantity that a table has thinned comes from the solver's file.
pub(super) struct Reader<'a> {
    pub(super) series: &'a Series,
    pub(super) ladder: Option<&'a Ladder>,
    pub(super) workspace: &'a JailedPath,
}

impl Reader<'_> {
    /// The selected quantities: at most one for each monitor.
    pub(super) fn select(&self, selection: &Selection<'_>) -> Result<Vec<Watched>> {
        let mut metadata = self.series.finest().artifact.metadata.clone();
        metadata.narrow(selection.monitor, selection.quantity)?;
        let is_wanted = |entry: &&QuantityEntry| {
            (selection.quantity.is_some() || quantities::definition(&entry.name).is_main)
                && is_comparable(entry)
        };
        let wanted: Vec<(&MonitorEntry, &QuantityEntry)> = metadata
            .monitors
            .iter()
            .filter_map(|monitor| Some((monitor, monitor.quantities.iter().find(is_wanted)?)))
            .collect();
        ensure!(
            !wanted.is_empty(),
            "there is nothing to compare: time signals and near fields move with the grid; name a `quantity` of a flux, mode, diffraction, projection or point monitor"
        );
        ensure!(
            wanted.len() <= MAX_WATCHED,
            "at most {MAX_WATCHED} monitors are compared at once; name a `monitor`: {}",
            listed(
                wanted.iter().map(|(monitor, _)| &monitor.name),
                MAX_LISTED_MONITORS
            )
        );
        let names: Vec<_> = wanted
            .iter()
            .map(|(it, entry)| (it.name.as_str(), entry.name.as_str()))
            .collect();
        let mut by_run = Vec::new();
        let mut why_not_read = None;
        for run in &self.series.runs {
            let (values, cause) = run.artifact.whole_quantities(&names, self.workspace)?;
            by_run.push(values);
            why_not_read = why_not_read.or(cause);
        }
        let watch = |(position, (monitor, entry)): (usize, (&MonitorEntry, &QuantityEntry))| {
            let runs: Vec<_> = by_run
                .iter()
                .map(|values| values[position].as_ref())
                .collect();
            let mut watched = self.watch(monitor, entry, &runs, selection.tolerance)?;
            watched.why_not_read.clone_from(&why_not_read);
            Ok(watched)
        };
        wanted.into_iter().enumerate().map(watch).collect()
    }

    fn watch(
        &self,
        monitor: &MonitorEntry,
        entry: &QuantityEntry,
        runs: &[Option<&Observable>],
        tolerance: Option<f64>,
    ) -> Result<Watched> {
        let mut curves = self.curves(&monitor.name, &entry.name, runs)?;
        let mut unconfined = monitor.unconfined_modes.clone();
        unconfined.retain(|it| !it.is_slight);
        curves.retain(|curve| {
            let mut incidental = unconfined.iter().filter(|it| it.is_incidental);
            incidental.all(|it| Some(it.mode) != curve.mode())
        });
        let peak = curves.iter().map(|curve| curve.peak).fold(0.0, f64::max);
        let scale = if matches!(entry.unit.as_str(), "" | "dB") {
            1.0
        } else {
            peak
        };
        let given = tolerance.map(|tolerance| tolerance * scale);
        let is_time_domain = self.series.is_time_domain();
        let limits = if is_time_domain {
            Limits::new(quantities::definition(&entry.name).tolerance * scale, given)
        } else {
            Limits::for_modes(peak, given)
        };
        let change = |&[coarse, fine]: &[usize; 2]| {
            let changes = curves.iter().map(|curve| curve.difference(coarse, fine));
            Some(changes.fold(0.0, f64::max)).filter(|change| change.is_finite())
        };
        Ok(Watched {
            monitor: monitor.name.clone(),
            quantity: entry.name.clone(),
            entry: entry.clone(),
            limits,
            unconfined,
            has_mode_fields: (self.series.finest().artifact)
                .entry((&monitor.name, EDGE_FIELD.name))
                .is_some(),
            why_not_read: None,
            changes: Changes {
                name: quoting::series_name(&monitor.name, &entry.name),
                unit: entry.unit.clone(),
                largest_magnitude: peak,
                tolerance: limits.change(),
                grid_changes: self.series.by_grid().array_windows().map(change).collect(),
                uncertainty: None,
            },
            curves,
            mode_data: if is_time_domain {
                None
            } else {
                self.mode_data(&monitor.name)?
            },
        })
    }

    /// A run has no differences for a quantity that it recorded at other points than the finest.
    fn curves(
        &self,
        monitor: &str,
        quantity: &str,
        runs: &[Option<&Observable>],
    ) -> Result<Vec<Curve>> {
        let Some(&Some(finest)) = runs.last() else {
            // The table still names the curves, which then cannot be compared.
            let artifact = &self.series.finest().artifact;
            let tabulated = artifact.tabulated(&[(monitor, quantity)])?.pop().flatten();
            let tabulated = tabulated.with_context(|| format!("`{quantity}` has no values"))?;
            return Curve::all_of(&tabulated, &vec![None; runs.len()], None);
        };
        let comparable = runs
            .iter()
            .map(|run| run.filter(|run| run.has_same_points(finest)));
        Curve::all_of(finest, &comparable.collect::<Vec<_>>(), self.ladder)
    }

    fn mode_data(&self, monitor: &str) -> Result<Option<ModeData>> {
        let names = [EFFECTIVE_INDEX.name, STAIRCASE_ERROR.name, PLANE_ERROR.name];
        let (mut indices, mut staircase_errors, mut plane_errors) = (vec![], vec![], vec![]);
        for run in &self.series.runs {
            let wanted = names.map(|name| (monitor, name));
            let (values, _) = run.artifact.whole_quantities(&wanted, self.workspace)?;
            let Ok([Some(index), Some(staircase), Some(plane)]) = <[_; 3]>::try_from(values) else {
                return Ok(None);
            };
            indices.push(index);
            staircase_errors.push(staircase);
            plane_errors.push(plane);
        }
        let runs: Vec<_> = indices.iter().map(Some).collect();
        let indices = self.curves(monitor, EFFECTIVE_INDEX.name, &runs)?;
        Ok(plane_errors.pop().map(|plane_error| ModeData {
            indices,
            staircase_errors,
            plane_error,
        }))
    }
}

/// True if the quantity has values, at points that are the same on every grid.
fn is_comparable(entry: &QuantityEntry) -> bool {
    use Dimension::{Time, X, Y, Z};
    let mut axes = entry.details.iter().flat_map(|details| &details.axes);
    let has_fixed_points = quantities::definition(&entry.name).has_fixed_points
        || axes.all(|axis| axis.points == 1 || !matches!(axis.dimension(), Some(X | Y | Z | Time)));
    has_fixed_points && entry.rows > 0
}

impl Watched {
    pub(super) fn definition(&self) -> &'static Definition {
        quantities::definition(&self.quantity)
    }

    /// Gives `None` unless every run is a mode solver's, with all six fields.
    pub(super) fn mode_errors(&self, mode: u32) -> Option<ModeErrors<'_>> {
        let data = self.mode_data.as_ref()?;
        let largest = |errors: &Observable| {
            let mode_at = errors.coordinate_on(Dimension::Mode)?;
            let values = errors.values().ok()?.into_iter().enumerate();
            let of_mode = values.filter(|&(point, _)| mode_at(point) as u32 == mode);
            of_mode.map(|(_, error)| error.re).reduce(f64::max)
        };
        Some(ModeErrors {
            index: data
                .indices
                .iter()
                .find(|curve| curve.mode() == Some(mode))?,
            staircase: data
                .staircase_errors
                .iter()
                .map(largest)
                .collect::<Option<_>>()?,
            plane: largest(&data.plane_error)?,
        })
    }
}
