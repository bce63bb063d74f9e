//! The runs of one model on ever finer meshes, and what follows from them.

use indexmap::IndexMap;
use simgate_antenna::check::Check;
use simgate_antenna::mesh::Mesh;
use simgate_antenna::quantities::{self, Metric, Solved};
use simgate_antenna::response::Response;
use simgate_antenna::scene::Scene;
use simgate_verifier::{Finding, Judgement, Quantity, Status, Verdict};

use super::series::{Drift, Series, Values, Variations};
use crate::check::ProjectCheck;
use crate::store::convergence::{Convergence, Estimate, MeshResult};
use crate::store::evidence;
use crate::store::summary::Summary;

pub(super) struct MeshLadder {
    series: Vec<Series>,
    pub(super) meshes: Vec<MeshResult>,
    pub(super) variations: Variations,
    /// The resonance on the first mesh, which later runs follow even if another gets deeper.
    followed_ghz: Option<f64>,
}

impl MeshLadder {
    /// A ladder for the metrics that have a convergence rule.
    pub(super) fn new(metrics: Vec<Metric>, scene: &Scene) -> Self {
        Self {
            series: metrics
                .into_iter()
                .filter_map(|metric| Series::of(metric, Drift::for_scene(scene)))
                .collect(),
            meshes: Vec::new(),
            variations: Variations::default(),
            followed_ghz: None,
        }
    }

    pub(super) fn add_mesh(&mut self, refinement: f64, summary: &Summary, solved: &Solved<'_>) {
        self.followed_ghz
            .get_or_insert(solved.response.resonance.f_res_ghz);
        let judgement = Judgement::new(summary.checks.clone(), quantities::rules());
        let mut values = self.values(solved);
        for series in &mut self.series {
            let metric = &series.metric;
            let gate = metric
                .main_reading(solved)
                .map(|reading| metric.gate_of(&reading));
            let gate = quantities::gate_in_run(gate.unwrap_or_default(), &summary.checks);
            for check in judgement.unmet(&gate) {
                // A minimum at the end of the band, or a ripple, is no resonance to follow.
                if check == Check::ResonanceInBand.to_string() {
                    values.insert(metric.name.clone(), None);
                }
                series.gate = series.gate.clone().and(check);
            }
        }
        self.variations.port_inductance = self.values_with_port_inductance(solved);
        self.meshes.push(MeshResult {
            refinement,
            run_id: summary.run_id.clone(),
            cells: summary.cells,
            values,
        });
    }

    pub(super) fn add_open_boundaries(&mut self, solved: &Solved<'_>) {
        self.variations.open_boundaries = Some(self.values(solved));
    }

    pub(super) fn add_sub_cell_errors(&mut self, solved: &Solved<'_>) {
        self.variations.sub_cell_errors = Some(self.values(solved));
    }

    fn values_with_port_inductance(&self, solved: &Solved<'_>) -> Option<Values> {
        let Solved {
            scene,
            solution,
            response,
        } = *solved;
        let mesh = Mesh::of(scene).ok()?;
        let inductance_h = mesh.port_inductance_uncertainty_h(&scene.ports[response.port]);
        let response =
            &response.with_series_inductance(scene, &solution.frequencies_ghz, inductance_h)?;
        Some(self.values(&Solved {
            response,
            ..*solved
        }))
    }

    fn values(&self, solved: &Solved<'_>) -> Values {
        let followed_ghz = self.followed_ghz.unwrap_or_default();
        let distance = |f_ghz: f64| (f_ghz - followed_ghz).abs();
        let minima = solved.response.resonances.iter().copied();
        let nearest = minima.min_by(|a, b| distance(a.f_res_ghz).total_cmp(&distance(b.f_res_ghz)));
        let response = Response {
            resonance: nearest.unwrap_or(solved.response.resonance),
            ..solved.response.clone()
        };
        let solved = Solved {
            response: &response,
            ..*solved
        };
        let value = |series: &Series| {
            let reading = series
                .metric
                .main_reading(&solved)
                .filter(|reading| !reading.is_only_a_bound);
            let value = reading.map(|reading| reading.value);
            (value.is_some() || !series.is_minor()).then(|| (series.metric.name.clone(), value))
        };
        self.series.iter().filter_map(value).collect()
    }

    /// True if a finer mesh could not change the verdict on a frequency.
    pub(super) fn is_settled(&self) -> bool {
        !self
            .series
            .iter()
            .any(|series| series.is_frequency() && series.needs_finer_mesh(&self.meshes))
    }

    pub(super) fn refused(&self, failure: Finding) -> Convergence {
        let estimates = self
            .series
            .iter()
            .filter(|series| !series.is_minor())
            .map(|series| (series.key(), None));
        self.outcome(vec![failure], estimates.collect())
    }

    pub(super) fn conclude(&self) -> Convergence {
        let mut checks = Vec::new();
        let mut estimates = IndexMap::new();
        for series in &self.series {
            let outcome = series.estimate(&self.meshes, &self.variations);
            let (finding, estimate) = outcome.unzip();
            if finding.is_some() || !series.is_minor() {
                estimates.insert(series.key(), estimate.flatten());
            }
            checks.extend(finding);
        }
        if checks.iter().all(|finding| finding.status == Status::Info) {
            let detail = "the model has no resonance in its band, and nothing else to follow";
            checks.push(
                Finding::fail(ProjectCheck::MeshConvergence, detail).with_fix("widen the band"),
            );
        }
        self.outcome(checks, estimates)
    }

    fn outcome(
        &self,
        checks: Vec<Finding>,
        estimates: IndexMap<String, Option<Estimate>>,
    ) -> Convergence {
        Convergence {
            converged: !checks.iter().any(Finding::is_problem),
            run_id: None,
            verdict: Verdict::of(&checks),
            checks,
            estimates,
            meshes: self.meshes.clone(),
        }
    }

    /// Each converged value with its uncertainty, and a further quantity for each part of its
    /// estimate.
    pub(super) fn quantities(&self, convergence: &Convergence) -> Vec<Quantity> {
        let mut quantities = Vec::new();
        for series in &self.series {
            let key = series.key();
            let Some(Some(estimate)) = convergence.estimates.get(&key) else {
                continue;
            };
            let number = |name: &str, field: &str, value| {
                Quantity::number(name, value, series.unit())
                    .found_in(
                        evidence::CONVERGENCE.name,
                        format!("/content/{key}/{field}"),
                    )
                    .resting_on(series.gate.clone())
            };
            let part = |field: &str, value| {
                let name = series.metric.stem_with(&format!("_{field}"));
                number(&name, field, value)
            };
            let mut covers = vec!["mesh"];
            covers.extend(estimate.boundary_uncertainty.map(|_| "boundaries"));
            if self.variations.sub_cell_errors.is_some() {
                covers.push("models of vias and thin layers");
            }
            quantities.extend([
                number(&key, "value", estimate.value)
                    .with_uncertainty(estimate.uncertainty, &covers),
                part("uncertainty", estimate.uncertainty),
                part("own_mesh_uncertainty", estimate.own_mesh_uncertainty),
            ]);
            quantities.extend(
                estimate
                    .extrapolated
                    .map(|limit| part("extrapolated", limit)),
            );
        }
        quantities
    }
}
