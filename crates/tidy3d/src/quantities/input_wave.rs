//! The wave that enters the device, as the monitor in front of a mode source measures it.
//!
//! A source launches its nominal amplitude only at its central frequency and in its own plane. The
//! official client's S-matrix therefore divides by the amplitude at the input port's monitor.

use std::collections::HashMap;

use anyhow::Result;
use num_complex::Complex64;

use crate::dataset::{Dimension, Excitation, Point, ResultFile, StoredArray};
use crate::model::read::{SolvedSetup, SolvedSources};
use crate::model::{Face, LIGHT_UM_PER_S, Monitor, SourceKind};

/// A monitor with less than this share of the source's power in one mode does not see its mode.
const MIN_POWER_SHARE: f64 = 0.5;

pub(crate) struct InputWave {
    pub(crate) monitor: String,
    /// The amplitude in √W, by [`frequency_key`].
    amplitudes: HashMap<u32, Complex64>,
}

/// A key that is equal for frequencies that agree to single precision.
pub(super) fn frequency_key(frequency_hz: f64) -> u32 {
    (frequency_hz as f32).to_bits()
}

impl InputWave {
    pub(crate) fn of(file: &ResultFile) -> Result<Option<Self>> {
        let monitors = file.monitors.iter();
        let settings: Vec<&Monitor> = monitors.flat_map(|it| &it.header.settings).collect();
        let (Excitation::Wave(wave), Some(input)) =
            (&file.excitation, input_monitor(&file.setup, &settings))
        else {
            return Ok(None);
        };
        let data = file.monitors.iter().find(|it| it.name == input.name);
        let Some(amplitudes) = data.and_then(|it| it.array(StoredArray::Amplitudes)) else {
            return Ok(None);
        };
        let [directions, frequencies, modes] = amplitudes.axes.as_slice() else {
            return Ok(None);
        };
        if frequencies.dimension != Dimension::Frequency {
            return Ok(None);
        }
        let is_forward = |it: &Point| it.coordinate == wave.direction.sign();
        let forward: Vec<_> = directions.points().filter(is_forward).collect();
        // The monitor may number its modes otherwise than the source, so the strongest one is taken.
        let mut strongest = (MIN_POWER_SHARE * wave.power_w(), None);
        for mode in modes.points() {
            let chosen = [forward.clone(), frequencies.points().collect(), vec![mode]];
            let values = amplitudes.sample(&chosen)?;
            let power_w = values.iter().map(Complex64::norm_sqr).fold(0.0, f64::max);
            if power_w > strongest.0 {
                strongest = (power_w, Some(values));
            }
        }
        let keys = frequencies.stored.iter().copied().map(frequency_key);
        Ok(strongest.1.map(|values| Self {
            monitor: input.name.clone(),
            amplitudes: keys.zip(values).collect(),
        }))
    }

    /// The amplitude in √W, if the monitor recorded this frequency.
    pub(super) fn at(&self, frequency_hz: f64) -> Option<Complex64> {
        self.amplitudes.get(&frequency_key(frequency_hz)).copied()
    }
}

/// The first mode monitor in front of the only mode source, if the guide runs straight up to it and
/// it is not the output itself.
pub(crate) fn input_monitor<'a>(
    setup: &SolvedSetup,
    monitors: &[&'a Monitor],
) -> Option<&'a Monitor> {
    let SolvedSources::One(source) = &setup.sources else {
        return None;
    };
    let SourceKind::Mode(mode) = &source.kind else {
        return None;
    };
    let axis = source.bounds.normal_axis()?;
    let distance_um =
        |it: &Monitor| (it.center[axis] - source.center[axis]) * mode.direction.sign();
    let ports = || {
        let monitors = monitors.iter().copied();
        monitors.filter(|it| it.records_mode_spectra() && !it.is_apodized)
    };
    let faces_source = |it: &&Monitor| {
        let plane = it.center[axis];
        let (mut centre, mut own_centre) = (source.center, it.center);
        centre[axis] = plane;
        own_centre[axis] = source.center[axis];
        it.bounds.normal_axis() == Some(axis)
            && distance_um(it) > 0.0
            && it.bounds.contains(centre)
            && source.bounds.contains(own_centre)
    };
    let offset_um = |it: &Monitor| {
        let squares = (0..3).map(|axis| (it.center[axis] - source.center[axis]).powi(2));
        squares.sum::<f64>().sqrt()
    };
    let first = ports()
        .filter(faces_source)
        .min_by(|left, right| offset_um(left).total_cmp(&offset_um(right)))?;
    let has_later_port = ports().any(|it| offset_um(it) >= 2.0 * offset_um(first));
    let highest_hz = first.frequencies_hz().iter().copied().reduce(f64::max)?;
    let is_near = distance_um(first) <= LIGHT_UM_PER_S / highest_hz;
    let Some(model) = &setup.model else {
        return (is_near && has_later_port).then_some(first);
    };
    let side = mode.direction.side();
    // Over a longer distance, a solid outside the two planes can take light from the guide.
    let mut between = source.bounds.union(first.bounds);
    if !is_near {
        let across = model.domain.slice(axis, source.center[axis]);
        between = between.union(across);
    }
    let has_device_behind = || !model.is_open_beyond(&first.bounds, Face { axis, side });
    (model.is_uniform_along(&between, axis, &first.bounds)
        && (has_later_port || has_device_behind()))
    .then_some(first)
}
