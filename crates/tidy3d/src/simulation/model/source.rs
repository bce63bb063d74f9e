//! Sources, and the time and band that their pulses take up.

use std::f64::consts::TAU;

use super::space::{Bounds, Point, across};
use crate::simulation::format::Node;

/// A source's band ends this many standard deviations from its peak.
const BAND_SIGMAS: f64 = 4.0;

pub(crate) struct Source {
    pub(crate) node: Node,
    /// Its place in the JSON.
    pub(crate) path: String,
    pub(crate) bounds: Bounds,
    /// `None` for a time dependence that is not modelled.
    pub(crate) pulse: Option<Pulse>,
}

impl Source {
    pub(super) fn new(index: usize, node: &Node) -> Self {
        Self {
            node: node.clone(),
            path: format!("sources[{index}]"),
            bounds: Bounds::of(node),
            pulse: Pulse::of(&node["source_time"]),
        }
    }

    pub(crate) fn kind(&self) -> &str {
        self.node.kind()
    }

    /// Whether it launches a wave that must start in one medium.
    pub(crate) fn is_free_wave(&self) -> bool {
        self.kind() == "PlaneWave" || self.kind().ends_with("Beam")
    }

    /// The axis that it injects along.
    pub(crate) fn axis(&self) -> usize {
        let flat = self.bounds.flat_axes().first().copied();
        flat.unwrap_or(self.node["injection_axis"].whole())
    }

    /// The plane that the wave starts from: for a TFSF box, one of its faces.
    pub(crate) fn injection_plane(&self) -> Bounds {
        let side = usize::from(self.node["direction"].text() == "-");
        self.bounds.face(self.axis(), side)
    }

    pub(crate) fn tilt(&self) -> f64 {
        self.node["angle_theta"].optional().unwrap_or(0.0)
    }

    /// Whether a tilted wave keeps its angle at all frequencies, rather than its wave vector.
    pub(crate) fn has_fixed_angle(&self) -> bool {
        self.node["angular_spec"].kind() == "FixedAngleSpec"
    }

    /// Whether it is a tilted plane wave of fixed angle, which needs a solver of its own.
    pub(crate) fn is_fixed_angle_wave(&self) -> bool {
        self.kind() == "PlaneWave" && self.has_fixed_angle() && self.tilt() != 0.0
    }

    /// The unit vector along which a wave travels.
    pub(crate) fn heading(&self) -> Point {
        let sign = if self.node["direction"].text() == "-" {
            -1.0
        } else {
            1.0
        };
        self.turned([0.0, 0.0, sign])
    }

    /// The unit vector of a wave's electric field.
    pub(crate) fn polarization(&self) -> Point {
        let (sine, cosine) = self.node["pol_angle"].number().sin_cos();
        self.turned([cosine, sine, 0.0])
    }

    /// Takes a vector from the frame of a wave that travels along z to the simulation's.
    fn turned(&self, [x, y, z]: Point) -> Point {
        let (sine, cosine) = self.tilt().sin_cos();
        let (x, z) = (x * cosine + z * sine, z * cosine - x * sine);
        let (sine, cosine) = self.node["angle_phi"].number().sin_cos();
        let [u, v] = across(self.axis());
        let mut vector = [z; 3];
        (vector[u], vector[v]) = (x * cosine - y * sine, x * sine + y * cosine);
        vector
    }
}

/// Times are in s and frequencies in Hz.
#[derive(Clone, Copy)]
pub(crate) struct Pulse {
    pub(crate) frequency: f64,
    bandwidth: f64,
    /// Whether the spectrum is multiplied by the frequency, so that it has no static part.
    without_dc: bool,
    /// The standard deviation of the envelope.
    pub(crate) width: f64,
    /// When a Gaussian pulse peaks; `None` for other shapes.
    pub(crate) peak: Option<f64>,
}

impl Pulse {
    fn of(node: &Node) -> Option<Self> {
        let bandwidth = node["fwidth"].optional()?;
        let width = 1.0 / (TAU * bandwidth);
        Some(Self {
            frequency: node["freq0"].number(),
            bandwidth,
            without_dc: node["remove_dc_component"].is_true(),
            width,
            peak: (node.kind() == "GaussianPulse").then(|| node["offset"].number() * width),
        })
    }

    /// When the official client takes a Gaussian pulse to be over.
    pub(crate) fn end(&self) -> Option<f64> {
        let lag = (1.0 - (self.frequency / self.bandwidth).powi(2))
            .max(0.0)
            .sqrt();
        Some(self.peak? + self.width * (10.0 + 3.0 * lag * f64::from(self.without_dc)))
    }

    pub(crate) fn band(&self) -> [f64; 2] {
        self.band_within(BAND_SIGMAS)
    }

    /// The frequencies at which the amplitude has fallen to exp(-sigmas²/2) of its peak.
    pub(crate) fn band_within(&self, sigmas: f64) -> [f64; 2] {
        let (center, width) = (self.frequency, self.bandwidth);
        if !self.without_dc {
            return [(center - sigmas * width).max(0.0), center + sigmas * width];
        }
        let level = |f: f64| f.ln() - ((f - center) / width).powi(2) / 2.0;
        let top = (center + center.hypot(2.0 * width)) / 2.0;
        let edge = level(top) - sigmas * sigmas / 2.0;
        [0.0, top + 2.0 * sigmas * width].map(|mut outside| {
            let mut inside = top;
            for _ in 0..60 {
                let middle = (inside + outside) / 2.0;
                *(if level(middle) > edge {
                    &mut inside
                } else {
                    &mut outside
                }) = middle;
            }
            inside
        })
    }
}
