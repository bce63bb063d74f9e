//! Touchstone files of the S-parameters of mode 0, and of the mode that carries the light.
//!
//! One run excites one port, so it gives one column of the matrix. Each element is a one-port
//! file of its own: a larger file would need values that were never computed.

use anyhow::Result;
use simgate_jail::JailedPath;
use simgate_sparams::Network;

use super::metadata::MonitorEntry;
use crate::dataset::{MonitorData, Observable};
use crate::quantities::S_PARAMETER;

const MAX_MONITORS: usize = 16;
/// The reference resistance that the format requires. Mode amplitudes are power waves and have none.
pub(super) const NOMINAL_OHM: f64 = 50.0;
pub(super) const REFERENCE_NOTE: &str =
    "! The reference resistance is nominal: do not renormalize.\n";

/// Writes `monitor_<position>_<plus or minus>[_mode_<number>].s1p`, and names the files in the monitor's entry.
pub(super) fn write(
    monitors: &[MonitorData],
    entries: &mut [MonitorEntry],
    folder: &JailedPath,
) -> Result<()> {
    let ports = monitors
        .iter()
        .enumerate()
        .filter_map(|(position, monitor)| Some((position, monitor.observable(S_PARAMETER.name)?)));
    for (position, s_parameter) in ports.take(MAX_MONITORS) {
        let leading = monitors[position]
            .modes
            .leading
            .first()
            .filter(|&&mode| mode != 0);
        for &mode in [&0].into_iter().chain(leading) {
            let names = write_mode(position, mode, s_parameter, folder)?;
            entries[position].touchstone_files.extend(names);
        }
    }
    Ok(())
}

/// Writes one file for each direction whose values are all finite, and returns the files' names.
fn write_mode(
    position: usize,
    mode: u32,
    s_parameter: &Observable,
    folder: &JailedPath,
) -> Result<Vec<String>> {
    let [directions, frequency, modes] = s_parameter.axes.as_slice() else {
        return Ok(Vec::new());
    };
    let Some(chosen) = modes.points().find(|it| it.coordinate == f64::from(mode)) else {
        return Ok(Vec::new());
    };
    let mut frequencies: Vec<_> = frequency.points().collect();
    frequencies.sort_by(|left, right| left.coordinate.total_cmp(&right.coordinate));
    frequencies.dedup_by_key(|point| point.coordinate);
    let frequencies_hz: Vec<f64> = frequencies.iter().map(|point| point.coordinate).collect();

    let mut names = Vec::new();
    for direction in directions.points() {
        let values = s_parameter.sample(&[vec![direction], frequencies.clone(), vec![chosen]])?;
        if values.is_empty() || !values.iter().all(|value| value.is_finite()) {
            continue;
        }
        let network = Network::from_fn(frequencies_hz.clone(), &[NOMINAL_OHM], |point, _, _| {
            values[point].conj()
        });
        let sign = if direction.coordinate > 0.0 {
            "plus"
        } else {
            "minus"
        };
        let name = match mode {
            0 => format!("monitor_{position}_{sign}.s1p"),
            _ => format!("monitor_{position}_{sign}_mode_{mode}.s1p"),
        };
        let text = format!(
            "! Mode {mode} at a monitor over the incident mode, conjugated to exp(+jwt).\n{REFERENCE_NOTE}{}",
            network.to_touchstone()?
        );
        folder.child(&name)?.write(text)?;
        names.push(name);
    }
    Ok(names)
}
