//! What the source put in, which decides whether a flux may be read as a transmission.

use num_complex::Complex64;
use serde_json::Value;

use super::file::{normal_axis, number};

/// Frequency data is stored divided by the spectrum of one source, but not by its amplitude or
/// phase.
pub(super) enum Excitation {
    /// One mode, plane wave or beam, which at amplitude 1 carries 1 W.
    Wave(Wave),
    /// One total-field/scattered-field source at normal incidence, with this intensity in W/µm².
    Intensity(f64),
    /// Why the input power is not known.
    Unknown(&'static str),
}

#[derive(Clone, Copy)]
pub(super) struct Wave {
    /// In √W.
    pub(super) amplitude: Complex64,
    pub(super) is_mode: bool,
    pub(super) axis: Option<usize>,
    /// 1 or -1 along the axis.
    pub(super) direction: f64,
}

impl Excitation {
    pub(super) fn of(simulation: &Value) -> Self {
        let source = match simulation["sources"].as_array().map(Vec::as_slice) {
            Some([source]) => source,
            Some([_, _, ..]) => return Self::Unknown("there are several sources"),
            _ => return Self::Unknown("there is no source"),
        };
        if simulation
            .get("normalize_index")
            .is_some_and(Value::is_null)
        {
            return Self::Unknown("`normalize_index` is null, so spectra still hold the source's");
        }
        let pulse = &source["source_time"];
        let amplitude = Complex64::from_polar(
            number(&pulse["amplitude"]).unwrap_or(1.0),
            number(&pulse["phase"]).unwrap_or(0.0),
        );
        if !amplitude.norm_sqr().is_normal() {
            return Self::Unknown("the source has no amplitude");
        }
        let is_tilted = number(&source["angle_theta"]).is_some_and(|angle| angle != 0.0);
        match source["type"].as_str().unwrap_or_default() {
            kind @ ("ModeSource" | "PlaneWave" | "GaussianBeam" | "AstigmaticGaussianBeam") => {
                Self::Wave(Wave {
                    amplitude,
                    is_mode: kind == "ModeSource",
                    axis: normal_axis(source),
                    direction: sign(&source["direction"]),
                })
            }
            "TFSF" if !is_tilted => Self::Intensity(amplitude.norm_sqr()),
            _ => Self::Unknown("this kind of source injects no fixed power"),
        }
    }

    pub(super) fn describe(&self) -> String {
        match self {
            Self::Wave(wave) => format!(
                "the source injects {:.4} W at each frequency",
                wave.amplitude.norm_sqr()
            ),
            Self::Intensity(intensity) => {
                format!("the source injects {intensity:.4} W/um^2 at each frequency")
            }
            Self::Unknown(reason) => format!("the input power is not known: {reason}"),
        }
    }
}

/// -1 for the direction `-`, else 1.
pub(super) fn sign(direction: &Value) -> f64 {
    if direction == "-" { -1.0 } else { 1.0 }
}
