//! The S-matrix of mode 0, from one run for each port.
//!
//! As in the official client, each outgoing amplitude is divided by the incoming one at the driven
//! port's monitor. The reference planes are the monitors.

use anyhow::Result;
use num_complex::Complex64;
use simgate_jail::JailedPath;
use simgate_sparams::Network;
use simgate_text::listed;
use simgate_verifier::{Finding, Status};

use super::{Check, Drive, Outcome};
use crate::artifacts::artifact::Artifact;
use crate::artifacts::outcomes::MAX_LISTED;
use crate::artifacts::touchstone::{NOMINAL_OHM, REFERENCE_NOTE};
use crate::dataset::{Observable, StoredArray, nearest};

pub(super) const FILE_STEM: &str = "s_matrix";
/// The differences |S_ij − S_ji| at which a matrix warns and fails.
const RECIPROCITY_LIMITS: [f64; 2] = [0.02, 0.2];
/// The excess of the largest power gain over 1 at which a matrix warns and fails.
const PASSIVITY_LIMITS: [f64; 2] = [0.02, 0.1];
/// A monitor that sees less than this share of the strongest wave enter is not the driven one.
const LEAST_INCOMING_SHARE: f64 = 0.3;

/// The waves that leave each port, for a unit wave into one.
pub(super) struct Column {
    pub(super) frequencies_hz: Vec<f64>,
    /// By port, then by frequency.
    pub(super) entries: Vec<Vec<Complex64>>,
}

/// The matrix of each point of a sweep, or why it has none.
pub(super) struct Matrices(Vec<Matrix>);

struct Matrix {
    /// The values of the parameters, in words.
    label: String,
    port_names: Vec<String>,
    network: Result<Network, String>,
}

impl Column {
    /// The inner error says why the artifact gives no column.
    pub(super) fn of(drive: &Drive, artifact: &Artifact) -> Result<Result<Self, String>> {
        let names: Vec<_> = drive
            .ports
            .iter()
            .map(|it| (it.name.as_str(), StoredArray::Amplitudes.as_ref()))
            .collect();
        let is_whole = |&name| artifact.entry(name).is_some_and(|it| it.rows == it.values);
        let arrays: Vec<Observable> = artifact.tabulated(&names)?.into_iter().flatten().collect();
        let has_one_band = arrays
            .iter()
            .all(|it| it.axes.len() == 3 && it.axes[1] == arrays[0].axes[1]);
        if arrays.len() < names.len() || !names.iter().all(is_whole) || !has_one_band {
            return Ok(Err("its table lacks some amplitudes of a port".to_owned()));
        }
        let wave = |port: usize, sign: f64| {
            let [directions, frequencies, modes] = &arrays[port].axes[..] else {
                return Ok(Vec::new());
            };
            let direction = directions
                .points()
                .filter(|it| it.coordinate == sign * drive.ports[port].inwards.sign());
            arrays[port].sample(&[
                direction.collect(),
                frequencies.points().collect(),
                Vec::from_iter(nearest(modes.points(), 0.0)),
            ])
        };
        let incoming = wave(drive.driven, 1.0)?;
        let outgoing: Vec<Vec<Complex64>> = (0..names.len())
            .map(|port| wave(port, -1.0))
            .collect::<Result<_>>()?;
        let is_driven = |(point, wave): (usize, &Complex64)| {
            wave.norm().is_normal()
                && outgoing.iter().all(|it| {
                    it.get(point)
                        .is_some_and(|it| LEAST_INCOMING_SHARE * it.norm() < wave.norm())
                })
        };
        if incoming.is_empty() || !incoming.iter().enumerate().all(is_driven) {
            return Ok(Err("too little of mode 0 enters the driven port".to_owned()));
        }
        let divided = |waves: Vec<Complex64>| {
            waves
                .into_iter()
                .zip(&incoming)
                .map(|(out, incoming)| out / incoming)
                .collect()
        };
        Ok(Ok(Self {
            frequencies_hz: arrays[0].axes[1].stored.clone(),
            entries: outgoing.into_iter().map(divided).collect(),
        }))
    }
}

pub(super) fn of_drives(outcomes: &[Outcome<'_>]) -> Result<Matrices> {
    let mut matrices = Vec::new();
    for drives in outcomes.chunk_by(|left, right| left.0.values == right.0.values) {
        let Some(ports) = drives[0].0.drive.map(|it| &it.ports) else {
            continue;
        };
        let mut columns = Vec::new();
        for (member, artifact) in drives {
            let column = match member.drive.zip(artifact.as_ref()) {
                Some((drive, artifact)) => Column::of(drive, artifact)?,
                None => Err("it has no sound result".to_owned()),
            };
            columns.push(column.map_err(|cause| format!("[{}] {cause}", member.label)));
        }
        matrices.push(Matrix {
            label: drives[0]
                .0
                .label
                .rsplit_once(", from ")
                .map_or("the device", |it| it.0)
                .to_owned(),
            port_names: ports.iter().map(|it| it.name.clone()).collect(),
            network: columns
                .into_iter()
                .collect::<Result<Vec<_>, _>>()
                .and_then(|it| network(&it)),
        });
    }
    Ok(Matrices(matrices))
}

/// The network by ascending frequency, conjugated to the time dependence of Touchstone files.
fn network(columns: &[Column]) -> Result<Network, String> {
    let frequencies_hz = &columns[0].frequencies_hz;
    if columns
        .iter()
        .any(|it| it.frequencies_hz != *frequencies_hz)
    {
        return Err("the drives recorded different frequencies".to_owned());
    }
    let mut order: Vec<usize> = (0..frequencies_hz.len()).collect();
    order.sort_by(|&left, &right| frequencies_hz[left].total_cmp(&frequencies_hz[right]));
    order.dedup_by_key(|point| frequencies_hz[*point]);
    let ascending = order.iter().map(|&point| frequencies_hz[point]).collect();
    Ok(Network::from_fn(
        ascending,
        &vec![NOMINAL_OHM; columns.len()],
        |point, to, from| columns[from].entries[to][order[point]].conj(),
    ))
}

impl Matrices {
    pub(super) fn findings(&self) -> Vec<Finding> {
        let causes: Vec<&String> = self
            .0
            .iter()
            .filter_map(|it| it.network.as_ref().err())
            .collect();
        let missing = (!causes.is_empty()).then(|| {
            Finding::warn(
                Check::SMatrix,
                format!(
                    "no matrix is given where a drive is unusable: {}",
                    listed(causes, MAX_LISTED)
                ),
            )
            .with_fix("mend those tasks, and run them again")
        });
        let reciprocity = self.worst(
            Check::Reciprocity,
            Network::reciprocity_error,
            RECIPROCITY_LIMITS,
            "S and its transpose differ",
        );
        let passivity = self.worst(
            Check::Passivity,
            |it| (it.largest_power_gain() - 1.0).max(0.0),
            PASSIVITY_LIMITS,
            "the power that leaves exceeds the power that enters",
        );
        [missing, reciprocity, passivity]
            .into_iter()
            .flatten()
            .collect()
    }

    fn worst(
        &self,
        check: Check,
        measure: fn(&Network) -> f64,
        [warning, failing]: [f64; 2],
        what: &str,
    ) -> Option<Finding> {
        let measured = self
            .0
            .iter()
            .filter_map(|it| Some((measure(it.network.as_ref().ok()?), &it.label)));
        let (error, label) = measured.max_by(|left, right| left.0.total_cmp(&right.0))?;
        let detail = format!("{what} by at most {error:.2e}, for {label}; the limit is {warning}");
        if error <= warning {
            return Some(Finding::pass(check, detail));
        }
        let status = if error <= failing {
            Status::Warn
        } else {
            Status::Fail
        };
        Some(Finding::new(check, status, detail).with_fix("raise `run_time`, refine the grid, and check that each port's plane holds one guide; a device with gain or magnetic bias is not judged rightly here"))
    }

    /// Writes `s_matrix[_<point>].s<ports>p`, with the points counted from 1.
    pub(super) fn write(&self, folder: &JailedPath) -> Result<()> {
        for (matrix, number) in self.0.iter().zip(1..) {
            let Ok(network) = &matrix.network else {
                continue;
            };
            let point = if self.0.len() > 1 {
                format!("_{number}")
            } else {
                String::new()
            };
            let ports = matrix
                .port_names
                .iter()
                .zip(1..)
                .map(|(name, number)| format!("! Port {number}: {name:?}\n"));
            let text = format!(
                "! Mode 0 of {:?} at its monitors, conjugated to exp(+jwt). From one grid, so provisional.\n{}{REFERENCE_NOTE}{}",
                matrix.label,
                ports.collect::<String>(),
                network.to_touchstone()?
            );
            folder
                .child(&format!("{FILE_STEM}{point}.s{}p", network.ports()))?
                .write(text)?;
        }
        Ok(())
    }
}
