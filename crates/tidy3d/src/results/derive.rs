//! The quantities that people quote, from the arrays that a monitor stored.

use std::f64::consts::{LN_10, PI};

use anyhow::Result;
use serde_json::Value;

use super::axis::{Dimension, SPEED_OF_LIGHT};
use super::excitation::{Excitation, sign};
use super::file::{MonitorData, normal_axis};
use super::observable::{Label, Observable};
use super::{diffraction, mode_profile};

/// Shares of the input power, which a passive device keeps at or below 1.
pub(super) const POWER_SHARES: [&str; 3] = [
    "transmission",
    "total_mode_transmission",
    "total_diffraction_efficiency",
];

/// What a monitor's arrays yield. What they should yield and do not is noted in `left_out`.
pub(super) fn quantities(
    monitor: &mut MonitorData,
    data: &Value,
    excitation: &Excitation,
) -> Result<Vec<Observable>> {
    match monitor.kind.as_str() {
        "FluxData" => Ok(of_flux(monitor, &data["monitor"], excitation)
            .into_iter()
            .collect()),
        "ModeData"
        | "ModeSolverData"
        | "MicrowaveModeData"
        | "MicrowaveModeSolverData"
        | "FieldOverlapData" => {
            let mut derived = of_amplitudes(monitor, excitation)?;
            derived.extend(of_index(monitor)?);
            derived.extend(mode_profile::quantities(monitor, data)?);
            Ok(derived)
        }
        "DiffractionData" => diffraction::quantities(monitor, data, excitation),
        _ => Ok(of_far_field(monitor)?.into_iter().collect()),
    }
}

fn of_flux(monitor: &MonitorData, settings: &Value, excitation: &Excitation) -> Option<Observable> {
    let flux = monitor.observable("flux")?;
    let (name, label, scale) = match *excitation {
        Excitation::Wave(wave) if wave.axis.is_some() && normal_axis(settings) == wave.axis => {
            let meaning =
                "flux over the input power; positive with the source, negative against it";
            let along = wave.direction * sign(&settings["normal_dir"]);
            (
                "transmission",
                Label::derived("", meaning),
                along / wave.amplitude.norm_sqr(),
            )
        }
        Excitation::Wave(wave) => {
            let meaning = "flux over the input power; positive along `normal_dir`, or out of a box";
            (
                "transmission",
                Label::derived("", meaning),
                1.0 / wave.amplitude.norm_sqr(),
            )
        }
        Excitation::Intensity(intensity) => {
            let meaning = "flux over the input intensity: scattering for a box around the source, minus absorption for a box inside it";
            (
                "cross_section",
                Label::derived("um^2", meaning),
                1.0 / intensity,
            )
        }
        Excitation::Unknown(_) => return None,
    };
    Some(flux.map(name, label, move |flux| flux.re * scale))
}

fn of_amplitudes(monitor: &MonitorData, excitation: &Excitation) -> Result<Vec<Observable>> {
    let Some(amplitudes) = monitor.observable("amps") else {
        return Ok(Vec::new());
    };
    let power = amplitudes.map("mode_power", Label::derived("W", "|amps|^2"), |amplitude| {
        amplitude.norm_sqr()
    });
    let Excitation::Wave(wave) = *excitation else {
        return Ok(vec![power]);
    };
    let label = Label::derived("", "mode power over the input power");
    let share = power.map("mode_transmission", label, move |power| {
        power.re / wave.amplitude.norm_sqr()
    });
    let (axes, sums) = share.sum_keeping(&[Dimension::Direction, Dimension::Frequency])?;
    let label = Label::derived("", "mode_transmission summed over the modes");
    let mut derived = vec![
        share,
        Observable::of_values("total_mode_transmission", label, axes, sums),
        power,
    ];
    if wave.is_mode {
        let meaning = "amps over the source's amplitude, from the source's plane to the monitor's, for exp(-iwt); read the direction that leaves the device";
        let ratio = amplitudes.map_complex(
            "s_parameter",
            Label::derived("", meaning),
            move |outgoing| outgoing / wave.amplitude,
        );
        let label = Label::derived("dB", "20 log10 |s_parameter|, at least -300");
        let decibels = ratio.map("s_parameter_db", label, |ratio| {
            20.0 * ratio.norm().clamp(1e-15, f64::INFINITY).log10()
        });
        derived.extend([ratio, decibels]);
    }
    Ok(derived)
}

fn of_index(monitor: &MonitorData) -> Result<Vec<Observable>> {
    let Some(index) = monitor.observable("n_complex") else {
        return Ok(Vec::new());
    };
    let effective = index.map("n_eff", Label::derived("", "Re n_complex"), |index| {
        index.re
    });
    let mut derived = vec![effective];
    if let Some(group) = monitor.observable("n_group_raw") {
        derived.push(
            group.map("n_group", Label::derived("", "the group index"), |index| {
                index.re
            }),
        );
    }
    if let [frequency, mode] = index.axes.as_slice()
        && frequency.dimension == Dimension::Frequency
    {
        let (frequencies, modes) = (frequency.stored.clone(), mode.stored.len());
        let label = Label::derived("dB/cm", "power lost along the guide, from Im n_complex");
        // Power falls as exp(-4π k z / λ), and a centimetre is 1e4 µm.
        derived.push(Observable::combine(
            "loss",
            label,
            [index],
            move |at, [index]| {
                let wavelength = SPEED_OF_LIGHT / frequencies[at / modes];
                10.0 / LN_10 * 4.0 * PI * index.im / wavelength * 1e4
            },
        )?);
    }
    Ok(derived)
}

/// The radial part of the time-averaged Poynting vector.
fn of_far_field(monitor: &MonitorData) -> Result<Option<Observable>> {
    let components = ["Etheta", "Ephi", "Htheta", "Hphi"].map(|name| monitor.observable(name));
    let [Some(e_theta), Some(e_phi), Some(h_theta), Some(h_phi)] = components else {
        return Ok(None);
    };
    Observable::combine(
        "far_field_power",
        Label::derived("W/um^2", "Re(Etheta Hphi* - Ephi Htheta*) / 2"),
        [e_theta, e_phi, h_theta, h_phi],
        |_, [e_theta, e_phi, h_theta, h_phi]| {
            (e_theta * h_phi.conj() - e_phi * h_theta.conj()).re / 2.0
        },
    )
    .map(Some)
}
