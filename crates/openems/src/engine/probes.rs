//! The files in which the engine records the voltage and the current of each port.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use simgate_antenna::mesh::{LineLayout, LineProbe, MeshedScene, PortLayout};
use simgate_antenna::signals::{LineRecord, PortExcess, PortRecord, PortSignals};
use simgate_jail::{JailedPath, is_not_found};
use simgate_sparams::Signal;

const MAX_PROBE_BYTES: u64 = 64 << 20;

/// The probes of one port.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Probes {
    /// The port's number.
    number: u32,
    /// The resistance of the port's source, in ohms.
    resistance: f64,
    #[serde(default)]
    excess: PortExcess,
    /// The distance from the reference plane of each voltage and each current on the port's line.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    line_voltages_mm: Vec<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    line_currents_mm: Vec<f64>,
}

impl Probes {
    /// The probes of every port, in the scene's order.
    pub(super) fn of(meshed: &MeshedScene) -> Vec<Self> {
        let distance = |probe: &LineProbe| probe.distance_mm;
        (meshed.scene.ports.iter().zip(&meshed.port_excesses))
            .zip(&meshed.port_layouts)
            .map(|((port, &excess), PortLayout { line, .. })| Self {
                number: port.number,
                resistance: (port.line).map_or(port.reference_ohm(), |it| {
                    it.source_ohm(port.reference_ohm())
                }),
                excess,
                line_voltages_mm: line
                    .iter()
                    .flat_map(|it| &it.voltages)
                    .map(distance)
                    .collect(),
                line_currents_mm: line
                    .iter()
                    .flat_map(|it| &it.currents)
                    .map(distance)
                    .collect(),
            })
            .collect()
    }

    pub(super) fn files(&self) -> Vec<String> {
        let sources = [voltage_file(self.number), current_file(self.number)];
        let counts = [self.line_voltages_mm.len(), self.line_currents_mm.len()];
        let on_line = (sources.iter().zip(counts))
            .flat_map(|(source, count)| (0..count).map(move |index| line_file(source, index)));
        on_line.chain(sources.clone()).collect()
    }
}

pub(super) fn voltage_file(port: u32) -> String {
    format!("port_ut_{port}")
}

pub(super) fn current_file(port: u32) -> String {
    format!("port_it_{port}")
}

/// Each probe of a port's line, after the name of its file and before whether it reads a current.
pub(crate) fn line_probe_files(
    port: u32,
    layout: &LineLayout,
) -> impl Iterator<Item = (String, LineProbe, bool)> {
    let kinds = [
        (voltage_file(port), &layout.voltages, false),
        (current_file(port), &layout.currents, true),
    ];
    kinds.into_iter().flat_map(|(file, probes, is_current)| {
        (probes.iter().enumerate())
            .map(move |(index, &probe)| (line_file(&file, index), probe, is_current))
    })
}

/// The file of a probe on a line, from the file of the same quantity at the port's source.
fn line_file(source_file: &str, index: usize) -> String {
    format!("{source_file}_{index}")
}

/// Reads the signals, cut to the length of the shortest, since the engine may still be writing.
pub(super) fn read_signals(folder: &JailedPath, probes: &[Probes]) -> Result<PortSignals> {
    let read = |name: String| match folder.child(&name)?.read_text(MAX_PROBE_BYTES) {
        Err(error) if is_not_found(&error) => Ok(Signal::default()),
        text => Signal::from_probe_text(&text?).with_context(|| format!("`{name}` is damaged")),
    };
    let mut ports = Vec::new();
    let read_along = |source_file: String, distances_mm: &[f64]| -> Result<Vec<_>> {
        (distances_mm.iter().enumerate())
            .map(|(index, &distance_mm)| Ok((distance_mm, read(line_file(&source_file, index))?)))
            .collect()
    };
    for port in probes {
        let &Probes {
            number,
            resistance,
            excess,
            ..
        } = port;
        let mut scaled_current = read(current_file(number))?;
        for value in &mut scaled_current.values {
            *value *= resistance;
        }
        ports.push(PortRecord {
            reference_ohm: resistance,
            excess,
            voltage: read(voltage_file(number))?,
            scaled_current,
            line: LineRecord {
                voltages: read_along(voltage_file(number), &port.line_voltages_mm)?,
                currents: read_along(current_file(number), &port.line_currents_mm)?,
            },
        });
    }
    let signals = PortSignals { ports };
    Ok(signals.first(signals.sample_count()))
}
