//! One metric that is followed from mesh to mesh, and its error bar.

use std::f64::consts::SQRT_2;

use indexmap::IndexMap;
use simgate_antenna::quantities::{ConvergenceRule, Importance, Metric, Tolerance};
use simgate_antenna::scene::{Mesher, Port, Primitive, Scene};
use simgate_verifier::{Extrapolation, Finding, Gate, Status};

use crate::store::convergence::{Estimate, FINER_MESH, MeshResult};

/// The ratio of the cell sizes of two successive meshes.
pub(super) const REFINEMENT_RATIO: f64 = SQRT_2;
/// No error bar is under this fraction of the metric's tolerance. Three meshes can agree by chance,
/// and none of them shows the error of the early stop or of a PML.
const LEAST_UNCERTAINTY: f64 = 0.2;
/// An error of first order is as large as its change over a refinement of 2. Where the changes
/// grow, the error bar is this many times that.
const GROWING_CHANGES_FACTOR: f64 = 2.0;

pub(super) const REAL_RADIUS: &str = "give each wire its real radius, as a cylinder";
pub(super) const WIDER_PORT: &str = "with the `article` method a port of no width gains inductance on every finer mesh; use `fast`, or make the port a flat strip";
const RESOLVE_MODELS: &str = "resolve those that matter with `refine` of `oems_set_mesh`: cells no wider than a via's radius or a layer's thickness";
const OPEN_BOUNDARIES: &str =
    "MUR faces reflect this antenna's near field; set the boundaries to PML_8, and check again";

/// The value of each metric in one run, by the metric's name.
pub(super) type Values = IndexMap<String, Option<f64>>;

/// The values under changes whose effect the series of meshes does not show.
#[derive(Default)]
pub(super) struct Variations {
    /// On the first mesh with a PML for each MUR face, if it has any.
    pub(super) open_boundaries: Option<Values>,
    /// On the last mesh with the port's inductance raised by its uncertainty. That error falls
    /// slowly, and others of the opposite sign can hide it.
    pub(super) port_inductance: Option<Values>,
    /// On the first mesh with each via and film changed by the error of its model, if it has any.
    pub(super) sub_cell_errors: Option<Values>,
}

/// The parts of a model that get thinner with every finer mesh, so that it has no limit.
#[derive(Clone, Copy)]
pub(super) struct Drift {
    has_bare_wire: bool,
    has_drifting_port: bool,
}

impl Drift {
    pub(super) fn for_scene(scene: &Scene) -> Self {
        Self {
            has_bare_wire: scene.primitives.iter().any(Primitive::is_bare_wire),
            has_drifting_port: scene.method.parts().mesher == Mesher::Uniform
                && scene
                    .with_elements_as_ports()
                    .ports
                    .iter()
                    .any(Port::is_line),
        }
    }

    fn has_limit(self) -> bool {
        !self.has_bare_wire && !self.has_drifting_port
    }

    /// What to do about a metric that does not converge.
    fn advice_on(self, rule: &ConvergenceRule) -> &'static str {
        if self.has_bare_wire {
            REAL_RADIUS
        } else if self.has_drifting_port && rule.drifts_with_line_port {
            WIDER_PORT
        } else {
            FINER_MESH
        }
    }
}

pub(super) struct Series {
    pub(super) metric: Metric,
    rule: ConvergenceRule,
    drift: Drift,
    /// The metric's convergence check, plus each check of the metric's gate that a run did not
    /// pass. The study has no finding for those checks, so a value that was provisional in a run
    /// stays provisional in the study.
    pub(super) gate: Gate,
}

impl Series {
    /// `None` if the metric has no convergence rule.
    pub(super) fn of(metric: Metric, drift: Drift) -> Option<Self> {
        let rule = metric.convergence.clone()?;
        Some(Self {
            gate: Gate::of([&rule.check]),
            metric,
            rule,
            drift,
        })
    }

    /// True if the metric is a level in decibels that is converged as a linear magnitude.
    fn converges_as_magnitude(&self) -> bool {
        matches!(self.rule.tolerance, Tolerance::LinearMagnitude { .. })
    }

    pub(super) fn is_frequency(&self) -> bool {
        self.metric.unit == "GHz"
    }

    /// The check of a quantity that was asked for by name has that name.
    fn is_requested(&self) -> bool {
        self.rule.check == self.metric.name && !self.is_minor()
    }

    pub(super) fn is_minor(&self) -> bool {
        self.rule.importance == Importance::Minor
    }

    /// The name of the estimate.
    pub(super) fn key(&self) -> String {
        if self.converges_as_magnitude() {
            self.metric.stem_with("")
        } else {
            self.metric.name.clone()
        }
    }

    pub(super) fn unit(&self) -> &'static str {
        if self.converges_as_magnitude() {
            ""
        } else {
            self.metric.unit
        }
    }

    fn value_in(&self, values: &Values) -> Option<f64> {
        let value = (*values.get(&self.metric.name)?)?;
        Some(if self.converges_as_magnitude() {
            10f64.powf(value / 20.0)
        } else {
            value
        })
    }

    /// The values on the three finest meshes, from coarse to fine, if each gives one.
    fn finest_values(&self, meshes: &[MeshResult]) -> Option<[f64; 3]> {
        let [first, second, third] = meshes
            .last_chunk()?
            .each_ref()
            .map(|mesh| self.value_in(&mesh.values));
        Some([first?, second?, third?])
    }

    /// The largest uncertainty of a converged `value`, and the unit as messages give it.
    fn tolerance(&self, value: f64) -> (f64, String) {
        match self.rule.tolerance {
            Tolerance::Absolute(within) => (within, self.metric.unit.to_owned()),
            Tolerance::Relative(share) => (share * value.abs(), self.metric.unit.to_owned()),
            Tolerance::LargerOf { absolute, relative } => (
                absolute.max(relative * value.abs()),
                self.metric.unit.to_owned(),
            ),
            Tolerance::LinearMagnitude { within, of } => (within, format!("in linear {of}")),
        }
    }

    /// The limit of the values, if they approach one, and the error that the finest mesh leaves.
    fn extrapolate(&self, values: [f64; 3]) -> (Option<f64>, f64) {
        let [coarsest, middle, finest] = values;
        let shrinking = (finest - middle) / (middle - coarsest);
        let Extrapolation {
            mut limit,
            mut uncertainty,
            ..
        } = Extrapolation::of(values, REFINEMENT_RATIO);
        // A model that has a limit approaches it at first order or faster. Changes that shrink more
        // slowly, or grow, come from cells that fit the geometry in whole numbers.
        if self.drift.has_limit() && shrinking >= 1.0 {
            uncertainty = GROWING_CHANGES_FACTOR * (finest - coarsest).abs();
        } else if self.drift.has_limit() && shrinking > REFINEMENT_RATIO.recip() {
            let first_order = [
                middle - (finest - middle) * REFINEMENT_RATIO,
                middle,
                finest,
            ];
            Extrapolation {
                limit,
                uncertainty,
                ..
            } = Extrapolation::of(first_order, REFINEMENT_RATIO);
        }
        let (tolerance, _) = self.tolerance(values[2]);
        (limit, uncertainty.max(LEAST_UNCERTAINTY * tolerance))
    }

    pub(super) fn needs_finer_mesh(&self, meshes: &[MeshResult]) -> bool {
        self.finest_values(meshes)
            .is_some_and(|values| self.extrapolate(values).1 > self.tolerance(values[2]).0)
    }

    /// The finding on this metric, and its estimate if it converges. `None` if no mesh gives it,
    /// and nobody asked for it.
    pub(super) fn estimate(
        &self,
        meshes: &[MeshResult],
        variations: &Variations,
    ) -> Option<(Finding, Option<Estimate>)> {
        let check = &self.rule.check;
        let name = if self.is_requested() {
            format!("quantity `{check}`")
        } else {
            check.replace('_', " ")
        };
        let Some(own) = meshes.iter().find_map(|mesh| self.value_in(&mesh.values)) else {
            let finding = Finding::warn(check, format!("no mesh gives the {name}"));
            return self.is_requested().then_some((finding, None));
        };
        let problem = |detail: String, fix: &str| {
            let status = match self.rule.importance {
                Importance::Essential => Status::Fail,
                Importance::Usual => Status::Warn,
                Importance::Minor => Status::Info,
            };
            Some((Finding::new(check, status, detail).with_fix(fix), None))
        };
        let Some(values @ [coarsest, middle, finest]) = self.finest_values(meshes) else {
            return problem(
                format!("not every mesh gives the {name}"),
                "widen the band, or raise the mesh divisor",
            );
        };
        let (tolerance, unit) = self.tolerance(finest);
        let (limit, mesh_error) = self.extrapolate(values);
        if mesh_error > tolerance {
            let detail = format!(
                "the {name} does not converge: {coarsest:.4}, {middle:.4} and {finest:.4} {unit} do not \
                 bound it within {tolerance:.4}"
            );
            return problem(detail, self.drift.advice_on(&self.rule));
        }
        let change = |varied: &Option<Values>, from: f64| {
            Some((self.value_in(varied.as_ref()?)? - from).abs())
        };
        let boundary_error = change(&variations.open_boundaries, own);
        if let Some(error) = boundary_error.filter(|&error| error > tolerance) {
            let detail = format!(
                "the {name} changes by {error:.4} {unit} with a PML in place of each MUR face"
            );
            return problem(detail, OPEN_BOUNDARIES);
        }
        let port_error = change(&variations.port_inductance, finest).unwrap_or_default();
        let model_error = change(&variations.sub_cell_errors, own);
        if variations.sub_cell_errors.is_some() && model_error.is_none_or(|error| error > tolerance)
        {
            let detail = format!(
                "the models of the vias and thin layers do not bound the {name} within {tolerance:.4} {unit}"
            );
            return problem(detail, RESOLVE_MODELS);
        }
        let uncertainty = mesh_error
            + port_error
            + model_error.unwrap_or_default()
            + boundary_error.unwrap_or_default();
        let estimate = Estimate {
            value: finest,
            uncertainty,
            extrapolated: limit,
            own_mesh_uncertainty: uncertainty + (finest - own).abs(),
            boundary_uncertainty: boundary_error,
        };
        let detail = format!("the {name} is {finest:.4} ± {uncertainty:.4} {unit}");
        Some((Finding::pass(check, detail), Some(estimate)))
    }
}
