//! The power in each mode, and the S-parameters.

use anyhow::Result;
use num_complex::Complex64;

use super::{Conditions, Definition, Family, InputWave, Quoted, RunCheck};
use crate::dataset::{
    Axis, DataKind, Dimension, Excitation, Label, MonitorData, Observable, StoredArray,
};

pub(super) const FAMILY: Family = Family {
    definitions: &[
        TRANSMISSION,
        TOTAL_TRANSMISSION,
        POWER,
        S_PARAMETER,
        S_PARAMETER_DB,
    ],
    derive,
    checks: &[],
};

pub(super) const TRANSMISSION: Definition = Definition {
    quoted: Quoted::Always,
    is_main: true,
    is_relative_to_input: true,
    rests_on: &[&RunCheck::FieldDecay],
    ..Definition::named("mode_transmission")
};
pub(super) const TOTAL_TRANSMISSION: Definition = Definition {
    is_relative_to_input: true,
    rests_on: &[&RunCheck::FieldDecay],
    ..Definition::named("total_mode_transmission")
};
pub(super) const POWER: Definition = Definition {
    quoted: Quoted::Without(&[TRANSMISSION]),
    is_main: true,
    ..Definition::named("mode_power")
};
pub(crate) const S_PARAMETER: Definition = Definition {
    is_relative_to_input: true,
    rests_on: &[&RunCheck::FieldDecay],
    ..Definition::named("s_parameter")
};
pub(super) const S_PARAMETER_DB: Definition = Definition {
    is_relative_to_input: true,
    rests_on: &[&RunCheck::FieldDecay],
    ..Definition::named("s_parameter_db")
};

/// The magnitude that gives -300 dB, which stands in for minus infinity.
const MIN_MAGNITUDE: f64 = 1e-15;

fn derive(monitor: &mut MonitorData, conditions: &Conditions<'_>) -> Result<Vec<Observable>> {
    let (DataKind::Modes, Some(amplitudes)) =
        (monitor.header.kind, monitor.array(StoredArray::Amplitudes))
    else {
        return Ok(Vec::new());
    };
    let label = Label::derived("W", "|amps|^2");
    let power = amplitudes.map(POWER.name, label, |amplitude| amplitude.norm_sqr());
    let Excitation::Wave(wave) = *conditions.excitation_at(monitor) else {
        return Ok(vec![power]);
    };
    let label = Label::derived("", "mode power over the input power");
    let transmission = power.map(TRANSMISSION.name, label, move |power| {
        power.re / wave.power_w()
    });
    let (axes, sums) = transmission.sum_keeping(&[Dimension::Direction, Dimension::Frequency])?;
    let label = Label::derived("", "mode_transmission summed over the modes");
    let total = Observable::of_values(TOTAL_TRANSMISSION.name, label, axes, sums);
    let mut derived = vec![transmission, total, power];
    if wave.is_mode {
        let s_parameter = s_parameter(amplitudes, wave.amplitude, conditions.input);
        let label = Label::derived("dB", "20 log10 |s_parameter|, at least -300");
        // Unlike `max`, `clamp` keeps a NaN.
        let decibels = s_parameter.map(S_PARAMETER_DB.name, label, |s_parameter| {
            20.0 * s_parameter
                .norm()
                .clamp(MIN_MAGNITUDE, f64::INFINITY)
                .log10()
        });
        derived.extend([s_parameter, decibels]);
    }
    Ok(derived)
}

/// Divides by the measured `input` if that has every frequency, and else by the `nominal` amplitude.
fn s_parameter(
    amplitudes: &Observable,
    nominal: Complex64,
    input: Option<&InputWave>,
) -> Observable {
    let frequencies = amplitudes.axis(Dimension::Frequency);
    let measured = input.zip(frequencies).and_then(|(input, frequencies)| {
        let at = |&frequency_hz: &f64| input.at(frequency_hz);
        frequencies
            .stored
            .iter()
            .map(at)
            .collect::<Option<Vec<_>>>()
    });
    let Some(measured) = measured else {
        let meaning = "amps over the source's amplitude, from the source's plane to the monitor's, for exp(-iwt); read the direction that leaves the device";
        let label = Label::derived("", meaning);
        return amplitudes.map_complex(S_PARAMETER.name, label, move |it| it / nominal);
    };
    let meaning = "amps over the incident amplitude at the input monitor, from that monitor's plane to this one's, for exp(-iwt); read the direction that leaves the device";
    let mode_count = amplitudes.axis(Dimension::Mode).map_or(1, Axis::len);
    // The values are in row-major order over direction, frequency and mode.
    let divided = move |point: usize, it| it / measured[point / mode_count % measured.len()];
    amplitudes.map_indexed(S_PARAMETER.name, Label::derived("", meaning), divided)
}
