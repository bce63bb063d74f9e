//! The result of a solve: port responses, far fields and the checks on them.

use num_complex::Complex64;
use serde::{Deserialize, Serialize};
use simgate_sparams::Network;
use simgate_verifier::Finding;

use crate::farfield::FarField;
use crate::lines::SolvedLine;
use crate::mesh::MeshInfo;
use crate::response::{Response, magnitude_at};
use crate::scene::Scene;
use crate::units::{decibels, frequency_label};

/// One solved scene. Every number is finite. After a failed check there may be no response.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Solution {
    pub frequencies_ghz: Vec<f64>,
    /// The response of each excited port in the scene's order, or of every port with `all_ports`.
    pub responses: Vec<Response>,
    /// The index of the first excited port's response, which the summary describes.
    pub main: usize,
    /// The line of each port that has one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<SolvedLine>,
    /// Empty if the far field is off.
    pub far_fields: Vec<FarField>,
    /// The checks on the run and its result, without those of the design review.
    pub checks: Vec<Finding>,
    /// The frequency at which the solve that gave the far fields had each loss tangent right.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loss_ghz: Option<f64>,
    pub mesh: MeshInfo,
    pub engine_version: String,
    /// The time steps used for the result, summed over all runs of the engine.
    pub timesteps: u64,
    /// Wall time during which the engine ran.
    pub engine_s: f64,
}

impl Solution {
    /// The main response. `None` if the engine gave no usable signal; a failed check says why.
    pub fn response(&self) -> Option<&Response> {
        self.responses.get(self.main)
    }

    /// Adds a far field with the ports' isolation at its frequency. It replaces any with the same
    /// frequency label.
    pub fn add_far_field(&mut self, mut far_field: FarField) {
        let f_ghz = far_field.figures.f_ghz;
        let transmissions = self.responses.iter().flat_map(Response::transmissions);
        far_field.figures.isolation_db = transmissions
            .map(|(_, trace)| -decibels(magnitude_at(&self.frequencies_ghz, trace, f_ghz)))
            .reduce(f64::min);
        let has_its_label =
            |old: &&mut FarField| frequency_label(old.figures.f_ghz) == frequency_label(f_ghz);
        match self.far_fields.iter_mut().find(has_its_label) {
            Some(old) => *old = far_field,
            None => self.far_fields.push(far_field),
        }
    }

    /// The whole S-matrix, if every port of the scene was driven.
    pub fn network(&self, scene: &Scene) -> Option<Network> {
        let resistances: Vec<f64> = scene
            .ports
            .iter()
            .map(|port| port.reference_ohm())
            .collect();
        let frequencies_hz = self.frequencies_ghz.iter().map(|ghz| ghz * 1e9).collect();
        (self.responses.len() == resistances.len()).then(|| {
            Network::from_fn(frequencies_hz, &resistances, |point, to, from| {
                self.responses[from].s[to][point]
            })
        })
    }

    /// Each S-parameter that was computed, named by the ports' numbers, as in `S21`.
    pub fn traces<'a>(
        &'a self,
        scene: &'a Scene,
    ) -> impl Iterator<Item = (String, &'a [Complex64])> {
        // Two-digit port numbers need a separator, since `S111` could be S1,11 or S11,1.
        let separator = if scene.ports.iter().any(|port| port.number > 9) {
            "_"
        } else {
            ""
        };
        self.responses.iter().flat_map(move |response| {
            let from = scene.ports[response.port].number;
            let received = scene.ports.iter().zip(&response.s);
            received.map(move |(to, s)| (format!("S{}{separator}{from}", to.number), s.as_slice()))
        })
    }
}
