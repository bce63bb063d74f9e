//! The outcome of a convergence check, which later results of the same scene cite.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_antenna::quantities::RESONANCE_TOLERANCE;
use simgate_verifier::{Finding, Verdict};

use crate::check::ProjectCheck;

pub(crate) const FINER_MESH: &str = "raise the mesh divisor and check again";
/// The error allowed on the model's own mesh. That mesh is the coarsest of the study, so it gets
/// twice the tolerance of the finest.
const OWN_MESH_TOLERANCE_PCT: f64 = 2.0 * 100.0 * RESONANCE_TOLERANCE;

/// The outcome of solving one model on ever finer meshes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Convergence {
    /// True if every quantity converged.
    pub(crate) converged: bool,
    /// This study's folder under `runs/`, for `verify_claims`.
    pub(crate) run_id: Option<String>,
    pub(crate) verdict: Verdict,
    pub(crate) checks: Vec<Finding>,
    // There is an estimate for each metric that has a convergence rule.
    #[serde(flatten)]
    #[schemars(with = "DocumentedEstimates")]
    pub(crate) estimates: IndexMap<String, Option<Estimate>>,
    /// From the model's own mesh to the finest.
    pub(crate) meshes: Vec<MeshResult>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Estimate {
    /// The value on the finest mesh.
    pub(crate) value: f64,
    /// The error bound of `value`.
    pub(crate) uncertainty: f64,
    /// The limit at zero cell size, if the meshes approach it steadily.
    pub(crate) extrapolated: Option<f64>,
    /// The error bound of the value on the model's own mesh.
    pub(crate) own_mesh_uncertainty: f64,
    /// The part of both bounds that is due to MUR faces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) boundary_uncertainty: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct MeshResult {
    pub(crate) refinement: f64,
    pub(crate) run_id: Option<String>,
    pub(crate) cells: Option<u64>,
    // The value of each metric on this mesh, by name.
    #[serde(flatten)]
    #[schemars(with = "DocumentedValues")]
    pub(crate) values: IndexMap<String, Option<f64>>,
}

// The keys that the schema documents. A further metric appears beside them under its own name.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct DocumentedEstimates {
    /// Each estimate is null unless it converges.
    f_res_ghz: Option<Estimate>,
    /// Linear |S11| at the resonance.
    s11_min: Option<Estimate>,
    bw_mhz: Option<Estimate>,
    #[serde(rename = "Dmax_dBi")]
    dmax_dbi: Option<Estimate>,
    #[serde(rename = "gain_dBi")]
    gain_dbi: Option<Estimate>,
    /// Linear |S21| at the centre of the band.
    transmission_at_centre: Option<Estimate>,
    f_notch_ghz: Option<Estimate>,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct DocumentedValues {
    f_res_ghz: Option<f64>,
    s11_min_db: Option<f64>,
    /// Null unless both −10 dB edges lie in the band.
    bw_mhz: Option<f64>,
    #[serde(rename = "Dmax_dBi")]
    dmax_dbi: Option<f64>,
    #[serde(rename = "gain_dBi")]
    gain_dbi: Option<f64>,
}

impl Convergence {
    /// The finding on a run's mesh error, given the study of its scene if there is one.
    pub(crate) fn finding(study: Option<&Self>) -> Finding {
        const CHECK: ProjectCheck = ProjectCheck::MeshConvergence;
        let Some(study) = study else {
            return Finding::skip(CHECK, "the error of this mesh has not been measured")
                .with_fix("`oems_check_convergence` measures it");
        };
        let problem = study.checks.iter().find(|check| check.is_problem());
        let notch = study.estimates.get("f_notch_ghz").copied().flatten();
        let subject = if study.resonance().is_some() {
            "resonance"
        } else {
            "notch"
        };
        let error_pct = (study.resonance().or(notch))
            .map(|estimate| 100.0 * estimate.own_mesh_uncertainty / estimate.value);
        let parts = [
            error_pct.map(|error_pct| {
                format!("this mesh's {subject} is within {error_pct:.2} % of the converged one")
            }),
            problem.map(|finding| finding.detail.clone()),
            study.run_id.as_ref().map(|id| format!("see run `{id}`")),
        ];
        let detail = parts.into_iter().flatten().collect::<Vec<_>>().join("; ");
        if problem.is_none()
            && error_pct.is_none_or(|error_pct| error_pct <= OWN_MESH_TOLERANCE_PCT)
        {
            return Finding::pass(CHECK, detail);
        }
        Finding::warn(CHECK, detail).with_fix(
            problem
                .and_then(|finding| finding.fix.as_deref())
                .unwrap_or(FINER_MESH),
        )
    }

    /// The estimate of the resonant frequency in GHz, if it converges.
    pub(crate) fn resonance(&self) -> Option<Estimate> {
        *self.estimates.get("f_res_ghz")?
    }
}
