//! The files in which the engine records the voltage and the current of each port.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use simgate_antenna::mesh::MeshedScene;
use simgate_antenna::signals::{PortExcess, PortRecord, PortSignals};
use simgate_jail::{JailedPath, is_not_found};
use simgate_sparams::Signal;

const MAX_PROBE_BYTES: u64 = 64 << 20;

/// The pair of probes of one port.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Probes {
    /// The port's number.
    number: u32,
    /// The port's reference impedance, in ohms.
    resistance: f64,
    #[serde(default)]
    excess: PortExcess,
}

impl Probes {
    /// The probes of every port, in the scene's order.
    pub(super) fn of(meshed: &MeshedScene) -> Vec<Self> {
        (meshed.scene.ports.iter().zip(&meshed.port_excesses))
            .map(|(port, &excess)| Self {
                number: port.number,
                resistance: port.reference_ohm(),
                excess,
            })
            .collect()
    }

    pub(super) fn files(&self) -> Vec<String> {
        vec![voltage_file(self.number), current_file(self.number)]
    }
}

pub(super) fn voltage_file(port: u32) -> String {
    format!("port_ut_{port}")
}

pub(super) fn current_file(port: u32) -> String {
    format!("port_it_{port}")
}

/// Reads the signals, cut to the length of the shortest, since the engine may still be writing.
pub(super) fn read_signals(folder: &JailedPath, probes: &[Probes]) -> Result<PortSignals> {
    let read = |name: String| match folder.child(&name)?.read_text(MAX_PROBE_BYTES) {
        Err(error) if is_not_found(&error) => Ok(Signal::default()),
        text => Signal::from_probe_text(&text?).with_context(|| format!("`{name}` is damaged")),
    };
    let mut ports = Vec::new();
    for &Probes {
        number,
        resistance,
        excess,
    } in probes
    {
        let mut scaled_current = read(current_file(number))?;
        for value in &mut scaled_current.values {
            *value *= resistance;
        }
        ports.push(PortRecord {
            reference_ohm: resistance,
            excess,
            voltage: read(voltage_file(number))?,
            scaled_current,
        });
    }
    let signals = PortSignals { ports };
    Ok(signals.first(signals.sample_count()))
}
