//! How a source varies in time, and the band that it covers.

use std::f64::consts::TAU;

use super::LIGHT_UM_PER_S;
use crate::notes::rounded;

/// A source's band ends this many standard deviations from its peak.
const BAND_SIGMAS: f64 = 4.0;
/// A Gaussian pulse is over this many standard deviations after its peak.
const END_WIDTHS: f64 = 10.0;
/// Removing the static part prolongs a pulse by up to this many standard deviations.
const MAX_DC_REMOVAL_WIDTHS: f64 = 3.0;
/// This many halvings find a band's edge to the precision of an `f64`.
const BISECTIONS: usize = 60;

#[derive(Clone, Copy)]
pub(crate) enum Waveform {
    Pulse(Pulse),
    /// A signal whose spectrum is not modelled, such as a baseband step.
    NotModelled(Option<Amplitude>),
}

#[derive(Clone, Copy)]
pub(crate) struct Amplitude {
    pub(crate) magnitude: f64,
    pub(crate) phase_rad: f64,
}

/// A carrier under an envelope.
#[derive(Clone, Copy)]
pub(crate) struct Pulse {
    pub(crate) envelope: Envelope,
    pub(crate) amplitude: Amplitude,
    pub(crate) frequency_hz: f64,
    /// The standard deviation of the spectrum.
    pub(crate) bandwidth_hz: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Envelope {
    Gaussian {
        /// The time of the peak, in standard deviations of the envelope.
        offset: f64,
        /// True if the spectrum is multiplied by the frequency, so that it has no static part.
        removes_dc: bool,
    },
    /// The carrier is ramped up and never ends.
    Continuous,
    /// The envelope is an array that is not read.
    Sampled,
}

#[derive(Clone, Copy)]
pub(crate) struct Band {
    pub(crate) low_hz: f64,
    pub(crate) high_hz: f64,
}

impl Pulse {
    /// The standard deviation of the envelope.
    pub(crate) fn width_s(&self) -> f64 {
        1.0 / (TAU * self.bandwidth_hz)
    }

    /// The time at which a Gaussian pulse peaks.
    pub(crate) fn peak_s(&self) -> Option<f64> {
        match self.envelope {
            Envelope::Gaussian { offset, .. } => Some(offset * self.width_s()),
            Envelope::Continuous | Envelope::Sampled => None,
        }
    }

    /// The time at which the official client takes a Gaussian pulse to be over.
    pub(crate) fn end_s(&self) -> Option<f64> {
        let lag = if self.removes_dc() {
            let ratio = self.frequency_hz / self.bandwidth_hz;
            (1.0 - ratio.powi(2)).max(0.0).sqrt()
        } else {
            0.0
        };
        Some(self.peak_s()? + self.width_s() * (END_WIDTHS + MAX_DC_REMOVAL_WIDTHS * lag))
    }

    pub(crate) fn band(&self) -> Band {
        self.band_within(BAND_SIGMAS)
    }

    /// The band at whose edges the amplitude has fallen to exp(-sigmas²/2) of its peak.
    pub(crate) fn band_within(&self, sigmas: f64) -> Band {
        let center = self.frequency_hz;
        let width = self.bandwidth_hz;
        if !self.removes_dc() {
            return Band {
                low_hz: (center - sigmas * width).max(0.0),
                high_hz: center + sigmas * width,
            };
        }
        let log_amplitude = |f: f64| f.ln() - ((f - center) / width).powi(2) / 2.0;
        let peak = (center + center.hypot(2.0 * width)) / 2.0;
        let threshold = log_amplitude(peak) - sigmas * sigmas / 2.0;
        let edge_towards = |mut outside: f64| {
            let mut inside = peak;
            for _ in 0..BISECTIONS {
                let middle = (inside + outside) / 2.0;
                if log_amplitude(middle) > threshold {
                    inside = middle;
                } else {
                    outside = middle;
                }
            }
            inside
        };
        Band {
            low_hz: edge_towards(0.0),
            high_hz: edge_towards(peak + 2.0 * sigmas * width),
        }
    }

    fn removes_dc(&self) -> bool {
        matches!(self.envelope, Envelope::Gaussian { removes_dc, .. } if removes_dc)
    }
}

impl Band {
    pub(crate) fn contains(&self, frequency_hz: f64) -> bool {
        (self.low_hz..=self.high_hz).contains(&frequency_hz)
    }

    /// The band in words, by its wavelengths.
    pub(crate) fn in_micrometres(&self) -> String {
        let [shortest, longest] =
            [self.high_hz, self.low_hz].map(|hz| rounded(LIGHT_UM_PER_S / hz));
        format!("{shortest} to {longest} µm")
    }

    pub(super) fn intersection(self, other: Self) -> Self {
        Self {
            low_hz: self.low_hz.max(other.low_hz),
            high_hz: self.high_hz.min(other.high_hz),
        }
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self {
            low_hz: self.low_hz.min(other.low_hz),
            high_hz: self.high_hz.max(other.high_hz),
        }
    }
}
