//! The far field of an antenna, from the fields on a closed surface around it.

pub mod checks;
mod pattern;
mod sphere;
mod surface;
#[cfg(test)]
mod tests;

use std::f64::consts::{FRAC_PI_2, PI};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_sparams::PortState;

pub use self::pattern::{Beam, Direction, FieldPhasors, Pattern};
pub use self::surface::{FaceCurrents, TangentialFields, Wall};

/// The directivity that is reported for a null, and behind a wall.
const FLOOR_DBI: f64 = -100.0;
/// The limits on the number of angular steps in the full circle of a cut.
const MIN_CUT_STEPS: f64 = 4.0;
const MAX_CUT_STEPS: f64 = 3600.0;

/// The radiation at one frequency, with its cuts through the z axis.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FarField {
    pub figures: Radiation,
    /// The pattern's integrated power over the power through the recording box, ideally 0 dB.
    pattern_excess_db: f64,
    /// The angles of the cuts, from −180 to 180.
    pub theta_deg: Vec<f64>,
    /// The directivity in the planes φ = 0° and φ = 90°.
    pub phi0_dbi: Vec<f64>,
    pub phi90_dbi: Vec<f64>,
    /// The complex field in the same planes. Empty for a run that was stored without it.
    #[serde(default)]
    pub phi0_field: Vec<FieldPhasors>,
    #[serde(default)]
    pub phi90_field: Vec<FieldPhasors>,
}

/// How an antenna radiates at one frequency.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Radiation {
    pub f_ghz: f64,
    /// The largest directivity over the whole sphere.
    #[serde(rename = "Dmax_dBi")]
    pub dmax_dbi: f64,
    pub rad_efficiency_pct: f64,
    #[serde(rename = "gain_dBi")]
    pub gain_dbi: f64,
    #[serde(rename = "realized_gain_dBi")]
    pub realized_gain_dbi: f64,
    /// On the scale of the pulse's spectrum, so only ratios of powers have meaning.
    #[serde(rename = "Prad_W")]
    pub prad_w: f64,
    #[serde(rename = "Pacc_W")]
    pub pacc_w: f64,
    /// Where the directivity is largest. The original server does not record it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_theta_deg: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_phi_deg: Option<f64>,
}

impl Radiation {
    /// The share of the incident power that the driven ports accept.
    pub fn accepted_share(&self) -> f64 {
        10_f64.powf((self.realized_gain_dbi - self.gain_dbi) / 10.0)
    }
}

impl FarField {
    /// The far field of the same currents if the power that is not radiated is `factor` times as
    /// large. The realized gain stays, since it does not depend on that power.
    #[must_use]
    pub(crate) fn with_loss_scaled(mut self, factor: f64) -> Self {
        let figures = &mut self.figures;
        let lost_w = figures.pacc_w - figures.prad_w;
        figures.pacc_w += (factor - 1.0) * lost_w.max(0.0);
        let efficiency = figures.prad_w / figures.pacc_w;
        figures.rad_efficiency_pct = 100.0 * efficiency;
        figures.gain_dbi = figures.dmax_dbi + 10.0 * efficiency.log10();
        self
    }

    /// `driven` holds the states of the ports that were driven together, at the pattern's
    /// frequency.
    ///
    /// Returns `None` if those ports accept no power, or if no power leaves the surface.
    pub fn of(pattern: &Pattern, driven: &[PortState], theta_step_deg: f64) -> Option<Self> {
        let prad_w = pattern.surface_power_w();
        let pacc_w: f64 = driven.iter().map(|port| port.accepted_power()).sum();
        let incident_w: f64 = driven.iter().map(|port| port.incident().norm_sqr()).sum();
        if !(prad_w > 0.0 && prad_w.is_finite() && pacc_w > 0.0) {
            return None;
        }
        let dbi = |intensity: f64| (10.0 * (4.0 * PI * intensity / prad_w).log10()).max(FLOOR_DBI);
        let steps = (360.0 / theta_step_deg)
            .round()
            .clamp(MIN_CUT_STEPS, MAX_CUT_STEPS);
        let theta_deg: Vec<f64> = (0..=steps as u32)
            .map(|step| 360.0 * f64::from(step) / steps - 180.0)
            .collect();
        let cut = |phi: f64| -> (Vec<f64>, Vec<FieldPhasors>) {
            let directions = theta_deg.iter().map(|theta| Direction {
                theta: theta.to_radians(),
                phi,
            });
            let beams = directions.map(|direction| pattern.towards(direction));
            beams.map(|beam| (dbi(beam.intensity), beam.field)).unzip()
        };
        let (phi0_dbi, phi0_field) = cut(0.0);
        let (phi90_dbi, phi90_field) = cut(FRAC_PI_2);
        let sphere = sphere::scan(pattern)?;
        let peak = sphere.peak;
        let dmax_dbi = dbi(peak.intensity);
        let figures = Radiation {
            f_ghz: pattern.frequency_ghz(),
            dmax_dbi,
            rad_efficiency_pct: 100.0 * prad_w / pacc_w,
            gain_dbi: dmax_dbi + 10.0 * (prad_w / pacc_w).log10(),
            realized_gain_dbi: dmax_dbi + 10.0 * (prad_w / incident_w).log10(),
            prad_w,
            pacc_w,
            max_theta_deg: Some(peak.direction.theta.to_degrees().round()),
            max_phi_deg: Some(peak.direction.phi.to_degrees().round().rem_euclid(360.0)),
        };
        Some(Self {
            figures,
            pattern_excess_db: 10.0 * (sphere.power_w / prad_w).log10(),
            theta_deg,
            phi0_dbi,
            phi90_dbi,
            phi0_field,
            phi90_field,
        })
    }
}
