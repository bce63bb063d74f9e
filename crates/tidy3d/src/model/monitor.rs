//! Monitors, and the surfaces that they record on.

use super::mode_spec::ModeSpec;
use super::sides::{Direction, Face};
use super::source::FieldComponent;
use super::space::{Bounds, Point};

pub(crate) struct Monitor {
    /// The monitor's place in the JSON, such as `monitors[0]`.
    pub(crate) path: String,
    pub(crate) name: String,
    pub(crate) center: Point,
    pub(crate) bounds: Bounds,
    /// True if all components are interpolated to the same points.
    pub(crate) colocates: bool,
    /// The number of grid points from one recorded point to the next, along each axis.
    pub(crate) point_strides: [usize; 3],
    pub(crate) sampling: Sampling,
    /// True if a part of the signal is cut off before its spectrum is taken.
    pub(crate) is_apodized: bool,
    /// The time before which the signal is cut off.
    pub(crate) apodization_start_s: Option<f64>,
    pub(crate) kind: MonitorKind,
}

pub(crate) enum Sampling {
    Frequencies(Vec<f64>),
    Times {
        start_s: f64,
        /// `None` if the monitor records until the run ends.
        stop_s: Option<f64>,
        /// The number of time steps from one sample to the next.
        stride: f64,
    },
}

pub(crate) enum MonitorKind {
    Field(Vec<FieldComponent>),
    Permittivity,
    /// The permittivity and the permeability.
    Medium,
    Flux(Surfaces),
    Mode {
        spec: ModeSpec,
        stores_fields: bool,
    },
    ModeSolver(ModeSpec),
    GaussianOverlap {
        stores_fields: bool,
    },
    /// The orders are those that travel in this direction.
    Diffraction(Direction),
    Projection(Projection),
    // The settings specific to the kinds below are not checked, and their data size is not known.
    MicrowaveMode(Option<ModeSpec>),
    MicrowaveModeSolver(Option<ModeSpec>),
    ModeTime,
    ThinLensOverlap,
    SurfaceField,
}

/// The surfaces that a monitor integrates over.
pub(crate) struct Surfaces {
    /// The direction in which flux through a plane counts as positive.
    pub(crate) normal: Direction,
    /// The faces of a box that are left out.
    pub(crate) excluded: Vec<Face>,
}

/// A projection of the near field to distant points.
pub(crate) struct Projection {
    pub(crate) surfaces: Surfaces,
    pub(crate) points: ObservationPoints,
    pub(crate) uses_far_field_approximation: bool,
    pub(crate) is_directivity: bool,
}

/// The points of a projection. Each variant is the Cartesian product of its two lists.
pub(crate) enum ObservationPoints {
    Angles {
        theta_rad: Vec<f64>,
        phi_rad: Vec<f64>,
    },
    /// Points on a plane normal to `axis`, in the plane's local coordinates.
    Cartesian {
        axis: usize,
        x_um: Vec<f64>,
        y_um: Vec<f64>,
    },
    /// Direction cosines along the two axes transverse to `axis`.
    KSpace {
        axis: usize,
        u_x: Vec<f64>,
        u_y: Vec<f64>,
    },
}

impl Monitor {
    /// The recorded frequencies. The list is empty for a time monitor.
    pub(crate) fn frequencies_hz(&self) -> &[f64] {
        match &self.sampling {
            Sampling::Frequencies(frequencies) => frequencies,
            Sampling::Times { .. } => &[],
        }
    }

    pub(crate) fn records_in_time(&self) -> bool {
        matches!(self.sampling, Sampling::Times { .. })
    }

    /// True if the monitor records the medium rather than a field.
    pub(crate) fn records_medium(&self) -> bool {
        matches!(self.kind, MonitorKind::Permittivity | MonitorKind::Medium)
    }

    /// True if the monitor decomposes a spectrum into mode amplitudes.
    pub(crate) fn records_mode_spectra(&self) -> bool {
        matches!(
            self.kind,
            MonitorKind::Mode { .. } | MonitorKind::MicrowaveMode(_)
        )
    }

    /// True if the monitor measures the light that crosses its surfaces.
    pub(crate) fn measures_power(&self) -> bool {
        self.records_mode_spectra()
            || self.is_beam_overlap()
            || self.surfaces().is_some()
            || matches!(self.kind, MonitorKind::Diffraction(_))
    }

    /// The monitor's path and name, for messages.
    pub(crate) fn label(&self) -> String {
        format!("{} ({:.40})", self.path, self.name)
    }

    pub(crate) fn is_beam_overlap(&self) -> bool {
        matches!(
            self.kind,
            MonitorKind::GaussianOverlap { .. } | MonitorKind::ThinLensOverlap
        )
    }

    pub(crate) fn mode_spec(&self) -> Option<ModeSpec> {
        match self.kind {
            MonitorKind::Mode { spec, .. } | MonitorKind::ModeSolver(spec) => Some(spec),
            MonitorKind::MicrowaveMode(spec) | MonitorKind::MicrowaveModeSolver(spec) => spec,
            _ => None,
        }
    }

    /// The surfaces of a monitor that integrates over the faces of its box.
    pub(crate) fn surfaces(&self) -> Option<&Surfaces> {
        match &self.kind {
            MonitorKind::Flux(surfaces) => Some(surfaces),
            MonitorKind::Projection(projection) => Some(&projection.surfaces),
            _ => None,
        }
    }

    /// The faces that an integrating box uses, or else the monitor's own region.
    pub(crate) fn regions(&self) -> Vec<Bounds> {
        let is_volume = self.bounds.flat_axes().is_empty();
        let Some(surfaces) = self.surfaces().filter(|_| is_volume) else {
            return vec![self.bounds];
        };
        Face::all()
            .filter(|face| self.bounds.position_of(*face).is_finite())
            .filter(|face| !surfaces.excluded.contains(face))
            .map(|face| self.bounds.face(face))
            .collect()
    }
}

impl ObservationPoints {
    pub(crate) fn count(&self) -> usize {
        match self {
            Self::Angles { theta_rad, phi_rad } => theta_rad.len() * phi_rad.len(),
            Self::Cartesian { x_um, y_um, .. } => x_um.len() * y_um.len(),
            Self::KSpace { u_x, u_y, .. } => u_x.len() * u_y.len(),
        }
    }
}
