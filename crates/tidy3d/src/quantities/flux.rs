//! Flux relative to the source's input: a transmission or a cross-section.

use anyhow::Result;

use super::{Conditions, Definition, Family, Quoted, RunCheck};
use crate::dataset::{DataKind, Excitation, Label, MonitorData, Observable, StoredArray};

pub(super) const FAMILY: Family = Family {
    definitions: &[TRANSMISSION, CROSS_SECTION, FLUX],
    derive,
    checks: &[],
};

pub(super) const TRANSMISSION: Definition = Definition {
    quoted: Quoted::Always,
    is_main: true,
    is_relative_to_input: true,
    rests_on: &[&RunCheck::FieldDecay],
    ..Definition::named("transmission")
};
pub(super) const CROSS_SECTION: Definition = Definition {
    quoted: Quoted::Always,
    is_main: true,
    is_relative_to_input: true,
    rests_on: &[&RunCheck::FieldDecay],
    ..Definition::named("cross_section")
};
/// The flux as the solver stored it, in W.
pub(super) const FLUX: Definition = Definition {
    quoted: Quoted::Without(&[TRANSMISSION, CROSS_SECTION]),
    is_main: true,
    ..Definition::named("flux")
};

fn derive(monitor: &mut MonitorData, conditions: &Conditions<'_>) -> Result<Vec<Observable>> {
    let (DataKind::Flux, Some(flux)) = (monitor.header.kind, monitor.array(StoredArray::Flux))
    else {
        return Ok(Vec::new());
    };
    let scaled = |definition: Definition, label, scale: f64| {
        Ok(vec![
            flux.map(definition.name, label, move |flux| flux.re * scale),
        ])
    };
    let wave = match *conditions.excitation_at(monitor) {
        Excitation::Wave(wave) => wave,
        Excitation::Intensity(intensity) => {
            let meaning = "flux over the input intensity: scattering for a box around the source, minus absorption for a box inside it";
            return scaled(
                CROSS_SECTION,
                Label::derived("um^2", meaning),
                1.0 / intensity,
            );
        }
        Excitation::Unknown(_) => return Ok(Vec::new()),
    };
    let settings = monitor.header.settings.as_ref();
    let surfaces = settings.and_then(|settings| settings.surfaces());
    let (Some(settings), Some(surfaces)) = (settings, surfaces) else {
        let note = "the transmission, as the monitor's settings cannot be read";
        monitor.left_out.push(note.to_owned());
        return Ok(Vec::new());
    };
    if wave.axis.is_some() && settings.bounds.normal_axis() == wave.axis {
        let meaning = "flux over the input power; positive with the source, negative against it";
        let sign = wave.direction.sign() * surfaces.normal.sign();
        scaled(
            TRANSMISSION,
            Label::derived("", meaning),
            sign / wave.power_w(),
        )
    } else {
        let meaning = "flux over the input power; positive along `normal_dir`, or out of a box";
        scaled(
            TRANSMISSION,
            Label::derived("", meaning),
            1.0 / wave.power_w(),
        )
    }
}
