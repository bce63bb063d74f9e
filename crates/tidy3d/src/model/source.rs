//! Sources, and the fields that they launch.

use super::mode_spec::ModeSpec;
use super::sides::{Direction, Face, Parity, Side};
use super::space::{Bounds, Point, transverse_axes};
use super::waveform::{Amplitude, Pulse, Waveform};

pub(crate) struct Source {
    /// The source's place in the JSON, such as `sources[0]`.
    pub(crate) path: String,
    pub(crate) name: Option<String>,
    pub(crate) center: Point,
    pub(crate) bounds: Bounds,
    pub(crate) waveform: Waveform,
    pub(crate) kind: SourceKind,
}

pub(crate) enum SourceKind {
    /// A point dipole or a uniform current.
    Current(FieldComponent),
    Mode(ModeSource),
    Wave(Wave),
    /// Fields or currents in arrays that are not read.
    Sampled,
    NotModelled,
}

pub(crate) struct ModeSource {
    pub(crate) direction: Direction,
    /// `None` for the settings of a microwave mode, which are not modelled.
    pub(crate) spec: Option<ModeSpec>,
    pub(crate) mode_index: usize,
    pub(crate) has_pec_frame: bool,
    /// The number of frequencies at which the mode is solved.
    pub(crate) frequency_samples: usize,
}

/// A wave in a uniform medium.
pub(crate) struct Wave {
    pub(crate) shape: WaveShape,
    /// The axis that the wave is injected along.
    pub(crate) axis: usize,
    pub(crate) direction: Direction,
    /// The polar angle from the injection axis.
    pub(crate) theta_rad: f64,
    /// The azimuth about the injection axis.
    pub(crate) phi_rad: f64,
    /// The angle of the electric field from the plane of incidence.
    pub(crate) polarization_rad: f64,
    /// True if a tilted wave keeps its angle at all frequencies, rather than its wave vector.
    pub(crate) has_fixed_angle: bool,
    /// The number of frequencies at which the wave's profile is computed.
    pub(crate) frequency_samples: usize,
    /// The waist of a Gaussian beam along each of the plane's two axes.
    pub(crate) waists: Option<[Waist; 2]>,
}

#[derive(Clone, Copy)]
pub(crate) struct Waist {
    /// The radius at which the field is 1/e of its peak.
    pub(crate) radius_um: f64,
    /// The distance from the source's plane.
    pub(crate) distance_um: f64,
}

impl Waist {
    /// The beam's radius in the source's plane, for the wavelength in its medium.
    pub(crate) fn beam_radius_um(&self, wavelength_um: f64) -> f64 {
        let rayleigh_range = std::f64::consts::PI * self.radius_um.powi(2) / wavelength_um;
        self.radius_um * (self.distance_um / rayleigh_range).hypot(1.0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WaveShape {
    Plane,
    /// A plane wave inside a total-field/scattered-field (TFSF) box.
    TotalField,
    GaussianBeam,
    ThinLensBeam,
}

#[derive(Clone, Copy)]
pub(crate) struct FieldComponent {
    pub(crate) field: Field,
    pub(crate) axis: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
pub(crate) enum Field {
    #[strum(serialize = "E")]
    Electric,
    #[strum(serialize = "H")]
    Magnetic,
    /// The free-carrier density of a nonlinear medium.
    #[strum(serialize = "Nf")]
    Carriers,
}

impl Field {
    /// The factor by which a component changes across a symmetry plane: E mirrors as a vector and
    /// H as a pseudovector. `is_normal` is true for the component normal to the plane.
    pub(crate) fn mirror_sign(self, is_normal: bool, parity: Parity) -> f64 {
        match (self, is_normal) {
            (Self::Electric, false) | (Self::Magnetic, true) => parity.sign(),
            (Self::Electric, true) | (Self::Magnetic, false) => -parity.sign(),
            (Self::Carriers, _) => 1.0,
        }
    }
}

impl Source {
    /// The source's pulse, or `None` if its spectrum is not modelled.
    pub(crate) fn pulse(&self) -> Option<Pulse> {
        match self.waveform {
            Waveform::Pulse(pulse) => Some(pulse),
            Waveform::NotModelled(_) => None,
        }
    }

    pub(crate) fn amplitude(&self) -> Option<Amplitude> {
        match self.waveform {
            Waveform::Pulse(pulse) => Some(pulse.amplitude),
            Waveform::NotModelled(amplitude) => amplitude,
        }
    }

    /// The normal of the plane from which a mode or a wave starts, and its direction along it.
    pub(crate) fn heading(&self) -> Option<(usize, Direction)> {
        match &self.kind {
            SourceKind::Mode(mode) => Some((self.bounds.normal_axis()?, mode.direction)),
            SourceKind::Wave(wave) => Some((wave.axis, wave.direction)),
            _ => None,
        }
    }

    pub(crate) fn wave(&self) -> Option<&Wave> {
        match &self.kind {
            SourceKind::Wave(wave) => Some(wave),
            _ => None,
        }
    }
}

impl Wave {
    /// The plane that the wave starts from, in a source with these bounds.
    pub(crate) fn injection_plane(&self, bounds: &Bounds) -> Bounds {
        let side = match self.direction {
            Direction::Forward => Side::Lower,
            Direction::Backward => Side::Upper,
        };
        let axis = self.axis;
        bounds.face(Face { axis, side })
    }

    pub(crate) fn is_tilted(&self) -> bool {
        self.theta_rad != 0.0
    }

    /// True for a tilted plane wave of fixed angle, which Tidy3D runs with a separate solver.
    pub(crate) fn needs_fixed_angle_solver(&self) -> bool {
        self.shape == WaveShape::Plane && self.has_fixed_angle && self.is_tilted()
    }

    /// The unit vector along which the wave travels.
    pub(crate) fn propagation(&self) -> Point {
        self.to_simulation_frame([0.0, 0.0, self.direction.sign()])
    }

    /// The unit vector of the electric field.
    pub(crate) fn polarization(&self) -> Point {
        let (sine, cosine) = self.polarization_rad.sin_cos();
        self.to_simulation_frame([cosine, sine, 0.0])
    }

    /// Rotates a vector out of the frame in which the wave travels along z.
    fn to_simulation_frame(&self, [x, y, z]: Point) -> Point {
        let (sine, cosine) = self.theta_rad.sin_cos();
        let (x, z) = (x * cosine + z * sine, z * cosine - x * sine);
        let (sine, cosine) = self.phi_rad.sin_cos();
        let [u, v] = transverse_axes(self.axis);
        let mut vector = [0.0; 3];
        vector[u] = x * cosine - y * sine;
        vector[v] = x * sine + y * cosine;
        vector[self.axis] = z;
        vector
    }
}
