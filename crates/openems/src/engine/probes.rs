//! The voltages and currents that the engine writes for the ports, and their spectra.

use anyhow::{Context, Result};
use num_complex::Complex64;
use serde::{Deserialize, Serialize};
use simgate_jail::{JailedPath, is_not_found};
use simgate_sparams::{PortState, Ringdown, Signal};

use super::input::{current_file, voltage_file};

const MAX_PROBE_BYTES: u64 = 64 << 20;

/// What reading a port's probes takes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Terminal {
    pub(crate) number: u32,
    pub(crate) resistance: f64,
}

/// The part of a run that counts. The engine may have gone a little further.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cut {
    pub(crate) samples: usize,
    /// The poles fitted from this sample on predict the rest. `None` takes the rest as zero.
    pub(crate) fit_from: Option<usize>,
}

/// For each port, U and R·I in volts, all of one length. A current is half a step later.
#[derive(Clone, Debug)]
pub(crate) struct PortSignals {
    pub(crate) ports: Vec<(Terminal, [Signal; 2])>,
}

impl PortSignals {
    /// The rows that all probes have so far.
    pub(crate) fn read(folder: &JailedPath, terminals: &[Terminal]) -> Result<Self> {
        let read = |name: String| match folder.child(&name)?.read_text(MAX_PROBE_BYTES) {
            Err(error) if is_not_found(&error) => Ok(Signal::default()),
            text => Signal::from_probe_text(&text?).with_context(|| format!("`{name}` is damaged")),
        };
        let mut ports = Vec::new();
        for &terminal in terminals {
            let mut current = read(current_file(terminal.number))?;
            current
                .values
                .iter_mut()
                .for_each(|value| *value *= terminal.resistance);
            ports.push((terminal, [read(voltage_file(terminal.number))?, current]));
        }
        let signals = Self { ports };
        Ok(signals.first(signals.len()))
    }

    pub(crate) fn len(&self) -> usize {
        self.all()
            .map(|signal| signal.values.len())
            .min()
            .unwrap_or(0)
    }

    /// Zero until there are two samples.
    pub(crate) fn step_s(&self) -> f64 {
        self.all()
            .next()
            .filter(|it| it.values.len() > 1)
            .map_or(0.0, |it| it.step_s)
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.all()
            .flat_map(|signal| &signal.values)
            .all(|value| value.is_finite())
    }

    /// The largest magnitude in the last `samples`, in decibels from the largest of all.
    pub(crate) fn final_level_db(&self, samples: usize) -> f64 {
        let peak = |from: usize| {
            let values = self.all().flat_map(|signal| &signal.values[from..]);
            values.fold(f64::MIN_POSITIVE, |peak, value| peak.max(value.abs()))
        };
        20.0 * (peak(self.len().saturating_sub(samples)) / peak(0)).log10()
    }

    pub(crate) fn first(&self, samples: usize) -> Self {
        let mut first = self.clone();
        for signal in first.ports.iter_mut().flat_map(|(_, pair)| pair) {
            signal.values.truncate(samples);
        }
        first
    }

    pub(crate) fn spectra(&self, cut: Cut) -> Spectra {
        let signals = self.first(cut.samples);
        let ringdown = cut.fit_from.and_then(|from| {
            let windows: Option<Vec<_>> = signals.all().map(|it| it.values.get(from..)).collect();
            Ringdown::fit(&windows?)
        });
        Spectra { signals, ringdown }
    }

    fn all(&self) -> impl Iterator<Item = &Signal> {
        self.ports.iter().flat_map(|(_, pair)| pair)
    }
}

/// Signals up to a cut, with what continues them.
#[derive(Clone, Debug)]
pub(crate) struct Spectra {
    pub(crate) signals: PortSignals,
    pub(crate) ringdown: Option<Ringdown>,
}

impl Spectra {
    /// The state of each port at each frequency, as `[port][point]`.
    pub(crate) fn states(&self, frequencies_ghz: &[f64]) -> Vec<Vec<PortState>> {
        let spectrum = |signal: &Signal| -> Vec<Complex64> {
            let tail = self.ringdown.as_ref().map(|it| it.tail(&signal.values));
            let at = |hz: f64| {
                let rest = tail
                    .as_ref()
                    .map_or(Complex64::ZERO, |it| it(hz * signal.step_s));
                signal.transform(hz, rest)
            };
            frequencies_ghz.iter().map(|ghz| at(ghz * 1e9)).collect()
        };
        let of_port = |(terminal, [voltage, drop]): &(Terminal, [Signal; 2])| {
            let reference_ohm = terminal.resistance;
            let pairs = spectrum(voltage).into_iter().zip(spectrum(drop));
            pairs
                .map(|(voltage, drop)| PortState {
                    voltage,
                    current: drop / reference_ohm,
                    reference_ohm,
                })
                .collect()
        };
        self.signals.ports.iter().map(of_port).collect()
    }
}
