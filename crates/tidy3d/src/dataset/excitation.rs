//! The power that the source injected, which decides whether a flux may be read as a transmission.

use num_complex::Complex64;

use crate::model::read::{SolvedSetup, SolvedSources};
use crate::model::{Direction, Model, Source, SourceKind, WaveShape};

/// The source of a run. The solver divides frequency data by the spectrum of one source, but not by
/// that source's amplitude or phase.
pub(crate) enum Excitation {
    /// One mode, plane wave or beam, which at amplitude 1 carries 1 W.
    Wave(IncidentWave),
    /// One total-field/scattered-field source at normal incidence, with this intensity in W/µm².
    Intensity(f64),
    /// The input power is not known, for this reason.
    Unknown(&'static str),
}

#[derive(Clone, Copy)]
pub(crate) struct IncidentWave {
    /// The complex amplitude in √W.
    pub(crate) amplitude: Complex64,
    /// True for a mode source, which S-parameters need.
    pub(crate) is_mode: bool,
    /// The normal of the source's plane.
    pub(crate) axis: Option<usize>,
    pub(crate) direction: Direction,
}

impl IncidentWave {
    pub(crate) fn power_w(&self) -> f64 {
        self.amplitude.norm_sqr()
    }
}

impl Excitation {
    pub(crate) fn of(setup: &SolvedSetup) -> Self {
        const UNREADABLE: &str = "the source's settings cannot be read";
        const NO_FIXED_POWER: &str = "this kind of source injects no fixed power";
        let source = match &setup.sources {
            SolvedSources::One(source) => source,
            SolvedSources::None => return Self::Unknown("there is no source"),
            SolvedSources::Several => return Self::Unknown("there are several sources"),
            SolvedSources::Unreadable => return Self::Unknown(UNREADABLE),
        };
        let is_mirrored = |model: &Model| has_mirror_image(source, model);
        if setup.model.as_ref().is_some_and(is_mirrored) {
            return Self::Unknown("`symmetry` mirrors the source, so there are several");
        }
        if !setup.is_normalized {
            return Self::Unknown("`normalize_index` is null, so spectra still hold the source's");
        }
        let Some(amplitude) = source.amplitude() else {
            return Self::Unknown(UNREADABLE);
        };
        let amplitude = Complex64::from_polar(amplitude.magnitude, amplitude.phase_rad);
        if !amplitude.norm_sqr().is_normal() {
            return Self::Unknown("the source has no amplitude");
        }
        let incident = |direction| {
            Self::Wave(IncidentWave {
                amplitude,
                is_mode: matches!(source.kind, SourceKind::Mode(_)),
                axis: source.bounds.normal_axis(),
                direction,
            })
        };
        match &source.kind {
            SourceKind::Mode(mode) => incident(mode.direction),
            SourceKind::Wave(wave) => match wave.shape {
                WaveShape::Plane | WaveShape::GaussianBeam => incident(wave.direction),
                WaveShape::TotalField if !wave.is_tilted() => Self::Intensity(amplitude.norm_sqr()),
                WaveShape::TotalField | WaveShape::ThinLensBeam => Self::Unknown(NO_FIXED_POWER),
            },
            SourceKind::Current(_) | SourceKind::Sampled | SourceKind::NotModelled => {
                Self::Unknown(NO_FIXED_POWER)
            }
        }
    }

    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Wave(wave) => {
                format!(
                    "the source injects {:.4} W at each frequency",
                    wave.power_w()
                )
            }
            Self::Intensity(intensity) => {
                format!("the source injects {intensity:.4} W/um^2 at each frequency")
            }
            Self::Unknown(reason) => format!("the input power is not known: {reason}"),
        }
    }
}

/// True if the source lies wholly on one side of a symmetry plane.
fn has_mirror_image(source: &Source, model: &Model) -> bool {
    model.symmetric_axes().any(|axis| {
        let plane = model.center[axis];
        source.bounds.low[axis] >= plane && source.bounds.high[axis] > plane
    })
}
