//! `summary.json`: the original's keys, with the verdict and its evidence beside them.

use anyhow::Result;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_jail::JailedPath;
use simgate_verifier::{Finding, Quantity, Verdict};

use super::{MAX_FILE_BYTES, decibels};
use crate::farfield::Radiation;
use crate::scene::{Method, Scene};
use crate::script::ScriptOrigin;
use crate::solve::{Resonance, Solution};

pub(super) const SUMMARY_FILE: &str = "summary.json";
pub(super) const FORMAT_VERSION: u32 = 1;

/// One run. A file of the original server has only the figures, `params`, `cells` and `elapsed_s`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Summary {
    #[serde(default)]
    pub(super) format_version: u32,
    pub(super) project: Option<String>,
    pub(super) tag: Option<String>,
    /// The folder under `runs/` that keeps this run.
    pub(crate) run_id: Option<String>,
    #[serde(default = "unchecked")]
    pub(crate) verdict: Verdict,
    /// Absent if the verdict is `fail`.
    #[serde(flatten)]
    pub(crate) figures: Option<Figures>,
    /// The figures of a run that failed a check. They are for finding the fault, not for quoting.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) provisional: Option<Figures>,
    #[serde(default)]
    pub(crate) checks: Vec<Finding>,
    #[serde(default)]
    pub(crate) params: IndexMap<String, f64>,
    pub(super) method: Option<Method>,
    pub(crate) cells: Option<u64>,
    pub(super) timesteps: Option<u64>,
    /// The wall time of the run, and the part of it in which the engine ran.
    pub(super) elapsed_s: Option<f64>,
    pub(crate) engine_s: Option<f64>,
    /// Whether the model was unchanged, so that an earlier run answered.
    #[serde(default)]
    pub(crate) cached: bool,
    pub(crate) scene_sha256: Option<String>,
    /// The script that made the run, if no model did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) script: Option<ScriptOrigin>,
}

/// What was found at the first excited port.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Figures {
    /// The deepest minimum of the reflection.
    #[serde(flatten)]
    pub(crate) resonance: Resonance,
    /// Every distinct minimum, where there are several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    resonances: Vec<Resonance>,
    /// With several ports, each S-parameter at the resonance, such as `S21`.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    s_at_fres_db: IndexMap<String, f64>,
    #[serde(default)]
    pub(crate) farfield: Vec<Radiation>,
}

impl Summary {
    pub(crate) fn read(folder: &JailedPath) -> Result<Self> {
        folder
            .child(SUMMARY_FILE)?
            .read_stored(MAX_FILE_BYTES, FORMAT_VERSION)
    }

    /// Lets the run answer for a request that has the same scene.
    pub(crate) fn reuse_as(&mut self, tag: &str, parameters: &IndexMap<String, f64>) {
        self.tag = Some(tag.to_owned());
        self.params = parameters.clone();
        self.cached = true;
    }

    /// Why the verdict is `fail`.
    pub(crate) fn cause(&self) -> String {
        let failure = crate::review::first_failure(&self.checks);
        failure
            .map_or("the run gave no result", |finding| &finding.detail)
            .to_owned()
    }
}

impl Figures {
    pub(super) fn of(scene: &Scene, solution: &Solution) -> Option<Self> {
        let response = solution.response()?;
        let resonance = response.resonance;
        let distance =
            |point: &usize| (solution.frequencies_ghz[*point] - resonance.f_res_ghz).abs();
        let points = 0..solution.frequencies_ghz.len();
        let nearest = points.min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
        let traces = super::tables::traces(scene, solution).filter(|_| scene.ports.len() > 1);
        let others = Some(response.resonances.clone()).filter(|all| all.len() > 1);
        Some(Self {
            resonance,
            resonances: others.unwrap_or_default(),
            s_at_fres_db: traces
                .map(|(name, s)| (name, decibels(s[nearest].norm())))
                .collect(),
            farfield: solution.far_fields.iter().map(|it| it.figures).collect(),
        })
    }

    /// The main resonance and every other one.
    pub(crate) fn minima(&self) -> &[Resonance] {
        if self.resonances.is_empty() {
            std::slice::from_ref(&self.resonance)
        } else {
            &self.resonances
        }
    }

    /// For the run's record. `at` is the JSON pointer of these figures in the summary.
    pub(super) fn quantities(&self, at: &str) -> Vec<Quantity> {
        let quantity = |name: &str, value, unit, field: &str| {
            Quantity::number(name, value, unit).found_in(SUMMARY_FILE, format!("{at}/{field}"))
        };
        let Resonance {
            f_res_ghz,
            s11_min_db,
            zin_at_fres_ohm,
            bw_10db,
        } = self.resonance;
        let mut all = vec![
            quantity("f_res_ghz", f_res_ghz, "GHz", "f_res_ghz"),
            quantity("s11_min_db", s11_min_db, "dB", "s11_min_db"),
            quantity("zin_re_ohm", zin_at_fres_ohm[0], "ohm", "zin_at_fres_ohm/0"),
            quantity("zin_im_ohm", zin_at_fres_ohm[1], "ohm", "zin_at_fres_ohm/1"),
        ];
        for band in bw_10db.iter() {
            let widths = [
                ("bw_mhz", band.bw_mhz, "MHz"),
                ("fbw_pct", band.fbw_pct, "%"),
                ("f_low_ghz", band.f_low_ghz, "GHz"),
                ("f_high_ghz", band.f_high_ghz, "GHz"),
            ];
            all.extend(
                widths.map(|(key, value, unit)| {
                    quantity(key, value, unit, &format!("bw_10db/{key}"))
                }),
            );
        }
        for (index, other) in self.resonances.iter().enumerate() {
            for (stem, key, value, unit) in [
                ("f_res", "f_res_ghz", other.f_res_ghz, "GHz"),
                ("s11_min", "s11_min_db", other.s11_min_db, "dB"),
            ] {
                let name = format!("{stem}_{}_{}", index + 1, unit.to_lowercase());
                all.push(quantity(
                    &name,
                    value,
                    unit,
                    &format!("resonances/{index}/{key}"),
                ));
            }
        }
        for (trace, &value) in &self.s_at_fres_db {
            let name = format!("{trace}_at_fres_db");
            all.push(quantity(
                &name,
                value,
                "dB",
                &format!("s_at_fres_db/{trace}"),
            ));
        }
        for (index, radiation) in self.farfield.iter().enumerate() {
            for (key, value, unit) in [
                ("Dmax_dBi", radiation.dmax_dbi, "dBi"),
                ("rad_efficiency_pct", radiation.rad_efficiency_pct, "%"),
                ("gain_dBi", radiation.gain_dbi, "dBi"),
                ("realized_gain_dBi", radiation.realized_gain_dbi, "dBi"),
            ] {
                let name = format!("{key}@{}GHz", super::frequency_label(radiation.f_ghz));
                all.push(quantity(
                    &name,
                    value,
                    unit,
                    &format!("farfield/{index}/{key}"),
                ));
            }
        }
        all
    }
}

/// What [`Verdict::of`] says when nothing was checked.
fn unchecked() -> Verdict {
    Verdict::of(&[])
}
