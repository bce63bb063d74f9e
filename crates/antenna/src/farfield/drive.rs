//! The field of one way to drive the ports, and the sum of several under complex weights.

use std::f64::consts::PI;

use anyhow::{Context, Result, ensure};
use num_complex::Complex64;
use simgate_sparams::{PortState, superposition};

use super::direction::Direction;
use super::pattern::{Beam, Pattern};
use super::radiation::{ActivePort, Radiation, Towards};
use crate::network::Driven;
use crate::scene::Scene;
use crate::units::decibels;

const DIFFERENT_GRIDS: &str = "the ports' fields were recorded on different grids; run again";

/// The field around an antenna and the states of its ports, at one frequency.
#[derive(Clone)]
pub struct Drive {
    pub pattern: Pattern,
    /// The indices of the ports that have a source. The others end in their resistances.
    pub driven: Vec<usize>,
    /// The state of every port, in the scene's order.
    pub ports: Vec<PortState>,
}

impl Drive {
    /// The field of the drawn circuit in one `state`, which drives the ports in `driven`.
    pub fn of_circuit(state: &Driven, driven: &[usize], passes: &[Self]) -> Result<Self> {
        let terms = (state.factors.iter().zip(passes))
            .filter(|(factor, _)| **factor != Complex64::ZERO)
            .map(|(&factor, pass)| (factor, &pass.pattern));
        Ok(Self {
            pattern: Pattern::sum(terms).context(DIFFERENT_GRIDS)?,
            driven: driven.to_vec(),
            ports: state.ports.clone(),
        })
    }

    /// The drive that the scene's weights ask for, from the engine's passes. Without weights it is
    /// that of the first pass.
    pub fn weighted(scene: &Scene, passes: &[Self]) -> Result<Self> {
        let first = passes.first().context("the run recorded no field")?;
        let weights = scene.far_field.driving_weights();
        if weights.is_empty() && passes.len() == 1 {
            return Ok(first.clone());
        }
        ensure!(
            first.driven.len() == 1,
            "the script drove its ports together, so their fields cannot be weighted; give the \
             script's sources the amplitudes and delays"
        );
        let driven: Vec<_> = passes.iter().map(|pass| pass.driven[0]).collect();
        // The waves keep the scale of the pulse's spectrum.
        let scale = first.ports[driven[0]].incident();
        let mut waves = vec![Complex64::ZERO; passes.len()];
        if weights.is_empty() {
            waves[0] = scale;
        }
        for weight in weights {
            let is_its_pass = |&port: &usize| scene.ports[port].number == weight.port;
            let pass = driven.iter().position(is_its_pass).with_context(|| {
                format!(
                    "port {} was not driven in this run, so its field is not known; run with \
                     `all_ports`, or set its `excite`",
                    weight.port
                )
            })?;
            waves[pass] = scale * weight.wave();
        }

        let states: Vec<_> = passes.iter().map(|pass| pass.ports.as_slice()).collect();
        let factors = superposition(&states, &driven, &waves)
            .context("a driven port got no incident wave; run the simulation again")?;
        let parts = || factors.iter().copied().zip(passes);
        let state = |port: usize| PortState {
            voltage: parts()
                .map(|(factor, pass)| factor * pass.ports[port].voltage)
                .sum(),
            current: parts()
                .map(|(factor, pass)| factor * pass.ports[port].current)
                .sum(),
            ..first.ports[port]
        };
        let with_source = driven.iter().zip(&waves);
        Ok(Self {
            pattern: Pattern::sum(parts().map(|(factor, pass)| (factor, &pass.pattern)))
                .context(DIFFERENT_GRIDS)?,
            driven: with_source
                .filter(|(_, wave)| **wave != Complex64::ZERO)
                .map(|(&port, _)| port)
                .collect(),
            ports: (0..first.ports.len()).map(state).collect(),
        })
    }

    pub(super) fn accepted_w(&self) -> f64 {
        self.driven_states().map(PortState::accepted_power).sum()
    }

    pub(super) fn incident_w(&self) -> f64 {
        self.driven_states()
            .map(|state| state.incident().norm_sqr())
            .sum()
    }

    /// The factor that gives the fields for 1 W of incident power, with their phases relative to
    /// the wave into the first driven port.
    pub fn to_one_watt(&self) -> Complex64 {
        let first = self.driven_states().next();
        let phase = first.map_or(0.0, |state| state.incident().arg());
        Complex64::from_polar(self.incident_w().sqrt().recip(), -phase)
    }

    /// The directivity that goes with a radiation intensity in watts per steradian, as a ratio.
    pub(super) fn directivity(&self, intensity: f64) -> f64 {
        4.0 * PI * intensity / self.pattern.surface_power_w()
    }

    /// The figures at [θ, φ] in degrees, for an `antenna` whose efficiency and match are known.
    pub(super) fn towards(
        &self,
        angles_deg: [f64; 2],
        antenna: &Radiation,
        co_polar_deg: f64,
    ) -> (Towards, Beam) {
        let beam = self.pattern.towards(Direction::from_degrees(angles_deg));
        let directivity = self.directivity(beam.intensity);
        (
            Towards::of(angles_deg, &beam, directivity, antenna, co_polar_deg),
            beam,
        )
    }

    /// Each port that the scene's weights drive.
    pub(super) fn active_ports(&self, scene: &Scene) -> Vec<ActivePort> {
        let active = |&port: &usize| {
            let mut weights = scene.far_field.weights.iter();
            let state = self.ports[port];
            let impedance = state.voltage.fdiv(state.current);
            Some(ActivePort {
                weight: *weights.find(|weight| weight.port == scene.ports[port].number)?,
                active_reflection_db: decibels(state.outgoing().norm() / state.incident().norm()),
                active_impedance_ohm: [impedance.re, impedance.im],
            })
        };
        let mut ports: Vec<_> = self.driven.iter().filter_map(active).collect();
        ports.sort_by_key(|port| port.weight.port);
        ports
    }

    fn driven_states(&self) -> impl Iterator<Item = &PortState> {
        self.driven.iter().filter_map(|&port| self.ports.get(port))
    }
}
