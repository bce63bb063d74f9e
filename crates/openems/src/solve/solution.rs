//! What a solve gives: port responses, resonances, far fields and the checks on them.

use num_complex::Complex64;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_sparams::Network;
use simgate_verifier::{Finding, Status};

use super::checks;
use crate::farfield::{self, FarField};
use crate::mesh::MeshInfo;
use crate::scene::Scene;

/// One solved scene. Every number is finite. After a failed check it may hold no response.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Solution {
    pub(crate) frequencies_ghz: Vec<f64>,
    /// One for each excited port in the scene's order or, with `all_ports`, one for each port.
    pub(crate) responses: Vec<Response>,
    /// The index of the response that stands for the antenna: that of the first excited port.
    pub(crate) main: usize,
    /// Empty if the far field is off.
    pub(crate) far_fields: Vec<FarField>,
    /// On the run and its result. The design review is not among them.
    pub(crate) checks: Vec<Finding>,
    pub(crate) mesh: MeshInfo,
    pub(crate) engine_version: String,
    /// The time steps that the result rests on, over all runs of the engine.
    pub(crate) timesteps: u64,
    /// Wall time during which the engine ran.
    pub(crate) engine_s: f64,
}

impl Solution {
    /// `None` if the engine gave no usable signal, which a failed check then explains.
    pub(crate) fn response(&self) -> Option<&Response> {
        self.responses.get(self.main)
    }

    /// Those of its checks that follow from the spectra and patterns alone, made anew.
    pub(crate) fn result_checks(&self, scene: &Scene) -> Vec<Finding> {
        let Some(response) = self.response() else {
            return Vec::new();
        };
        let passivity = checks::passivity(&self.frequencies_ghz, &self.responses);
        let mut all = vec![passivity, checks::resonance(scene, response)];
        all.extend(checks::reciprocity(&self.responses));
        all.extend(farfield::checks(&self.far_fields));
        // A check that did not apply to the run does not apply now.
        let is_skipped =
            |old: &Finding, new: &Finding| old.check == new.check && old.status == Status::Skip;
        all.retain(|new| !self.checks.iter().any(|old| is_skipped(old, new)));
        all
    }

    /// The whole S-matrix, if every port of the scene was driven.
    pub(crate) fn network(&self, scene: &Scene) -> Option<Network> {
        let resistances: Vec<f64> = scene.ports.iter().map(|port| port.resistance).collect();
        let frequencies_hz = self.frequencies_ghz.iter().map(|ghz| ghz * 1e9).collect();
        (self.responses.len() == resistances.len()).then(|| {
            Network::from_fn(frequencies_hz, &resistances, |point, to, from| {
                self.responses[from].s[to][point]
            })
        })
    }
}

/// What the ports see while one of them is driven.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Response {
    /// The index of the driven port in the scene.
    pub(crate) port: usize,
    /// `s[to][point]`, so `s[port]` is the reflection. Each port's resistance is its reference.
    pub(crate) s: Vec<Vec<Complex64>>,
    pub(crate) zin_ohm: Vec<Complex64>,
    /// The deepest minimum of the reflection.
    pub(crate) resonance: Resonance,
    /// The deepest minimum and every other distinct one, in rising frequency.
    pub(crate) resonances: Vec<Resonance>,
}

/// A minimum of the reflection.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Resonance {
    pub f_res_ghz: f64,
    pub s11_min_db: f64,
    /// Real and imaginary part.
    pub zin_at_fres_ohm: [f64; 2],
    /// `None` if the minimum is above −10 dB.
    pub bw_10db: Option<Bandwidth>,
}

/// The frequencies around a resonance at which the reflection is below −10 dB.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Bandwidth {
    pub f_low_ghz: f64,
    pub f_high_ghz: f64,
    pub bw_mhz: f64,
    pub fbw_pct: f64,
    pub touches_band_edge: bool,
}
