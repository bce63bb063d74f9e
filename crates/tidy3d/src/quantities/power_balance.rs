//! The power that leaves a device, against the power that enters it.
//!
//! A port is a monitor behind which the light meets nothing but an absorbing boundary. Ports are
//! added unless the same light can cross both. Any other monitor is judged alone, or not at all if
//! light can circulate through it.

use std::collections::BTreeMap;

use anyhow::Result;
use simgate_text::listed;
use simgate_verifier::Finding;

use super::input_wave::{InputWave, frequency_key};
use super::{RunCheck, diffraction, flux, mode_amplitudes};
use crate::dataset::{Dimension, Excitation, Observable, ResultFile};
use crate::model::read::{SolvedSetup, SolvedSources};
use crate::model::{Bounds, Face, Model, Monitor, Side, Sides, transverse_axes};

/// The limits on a power over the input power. They exceed 1 because a source injects exactly its
/// nominal power only at its central frequency.
const WARNING_RATIO: f64 = 1.01;
const FAILING_RATIO: f64 = 1.05;
/// The relative error that is allowed between two opposite waves at one monitor.
const WAVE_ACCURACY: f64 = 0.02;
/// A port with less than this share of the input is left out of the sums.
const NEGLIGIBLE_SHARE: f64 = 1e-4;
/// The search for the largest sum starts from each of this many strongest ports.
const SEARCH_STARTS: usize = 8;
/// Planes that overlap by less than this only touch.
const TOUCHING_UM: f64 = 1e-6;
const MAX_LISTED: usize = 6;

/// The quantities that give a monitor's power over the input power.
pub(crate) const POWER_SHARES: [&str; 3] = [
    flux::TRANSMISSION.name,
    mode_amplitudes::TOTAL_TRANSMISSION.name,
    diffraction::TOTAL_EFFICIENCY.name,
];

/// One of [`POWER_SHARES`], with the settings of its monitor.
pub(crate) struct PowerShare<'a> {
    pub(crate) monitor: &'a Monitor,
    pub(crate) spectrum: &'a Observable,
}

pub(crate) struct PowerBalance {
    pub(crate) finding: Finding,
    /// The share by which a passive device gives out too much, if that draws a warning.
    pub(crate) excess: Option<f64>,
}

/// A share of the input power that cannot rightly exceed 1.
struct Reading {
    share: f64,
    frequency_hz: f64,
    /// The monitors whose powers were added.
    monitors: Vec<String>,
}

/// A monitor through which light leaves for one face of the domain.
#[derive(Clone, Copy)]
struct Port<'a> {
    monitor: &'a Monitor,
    face: Face,
}

/// The power that crosses a monitor towards each side, at one frequency.
struct Crossing {
    frequency_hz: f64,
    towards: Sides<f64>,
}

impl PowerBalance {
    pub(crate) fn of_file(file: &ResultFile, input: Option<&InputWave>) -> Result<Self> {
        let shares = file.monitors.iter().filter_map(|data| {
            Some(PowerShare {
                monitor: data.header.settings.as_ref()?,
                spectrum: POWER_SHARES.iter().find_map(|name| data.observable(name))?,
            })
        });
        Self::of(
            &file.setup,
            &file.excitation,
            input,
            &shares.collect::<Vec<_>>(),
        )
    }

    pub(crate) fn of(
        setup: &SolvedSetup,
        excitation: &Excitation,
        input: Option<&InputWave>,
        shares: &[PowerShare<'_>],
    ) -> Result<Self> {
        const CHECK: RunCheck = RunCheck::PowerBalance;
        let without_excess = |finding| {
            Ok(Self {
                finding,
                excess: None,
            })
        };
        let Excitation::Wave(wave) = excitation else {
            return without_excess(Finding::skip(CHECK, excitation.describe()));
        };
        let model = setup.model.as_ref();
        let mut readings = Vec::new();
        let mut circulating = Vec::new();
        // Without a model, a monitor that alone sees too much may lie in a resonator.
        let mut may_resonate = false;
        let mut leaving: BTreeMap<u32, (f64, Vec<(Port<'_>, f64)>)> = BTreeMap::new();
        for share in shares {
            let crossings = crossings(share, setup, excitation)?;
            let monitor = share.monitor;
            let ports = ports_of(monitor, model);
            if ports.is_empty() && model.is_some_and(|model| may_circulate(monitor, model)) {
                circulating.push(format!("{:?}", monitor.name));
                continue;
            }
            for Crossing {
                frequency_hz,
                towards,
            } in crossings
            {
                may_resonate |= model.is_none() && towards.max() > WARNING_RATIO;
                // Between two mirrors each wave can exceed the input, but their difference cannot.
                let net = towards.max() - (1.0 + WAVE_ACCURACY) * towards.min();
                readings.push(Reading {
                    share: if ports.is_empty() { net } else { towards.max() },
                    frequency_hz,
                    monitors: vec![format!("{:?}", monitor.name)],
                });
                let powers = ports.iter().map(|&port| (port, towards[port.face.side]));
                let entry = leaving.entry(frequency_key(frequency_hz));
                let (_, known) = entry.or_insert((frequency_hz, Vec::new()));
                known.extend(powers.filter(|&(_, power)| power > NEGLIGIBLE_SHARE));
            }
        }
        for (frequency_hz, ports) in leaving.into_values() {
            let measured = input.and_then(|input| input.at(frequency_hz));
            let arrived = measured.map_or(1.0, |it| (it.norm_sqr() / wave.power_w()).min(1.0));
            let mut sum = largest_sum(ports, frequency_hz, model.is_some());
            sum.share /= arrived;
            readings.push(sum);
        }
        readings.retain(|reading| reading.share.is_finite());
        let unjudged = format!(
            "light can circulate through {}, whose power has no limit",
            listed(&circulating, MAX_LISTED)
        );
        let highest = readings
            .iter()
            .max_by(|left, right| left.share.total_cmp(&right.share));
        let Some(highest) = highest else {
            return without_excess(if circulating.is_empty() {
                Finding::skip(CHECK, "no monitor records a power spectrum")
            } else {
                Finding::skip(CHECK, unjudged)
            });
        };
        if highest.share <= WARNING_RATIO {
            let mut detail = format!(
                "no more power leaves than enters: at most {}",
                highest.describe()
            );
            if !circulating.is_empty() {
                detail += &format!("; {unjudged}");
            }
            return without_excess(Finding::pass(CHECK, detail));
        }
        Ok(Self::of_excess(highest, may_resonate, setup))
    }

    fn of_excess(highest: &Reading, may_resonate: bool, setup: &SolvedSetup) -> Self {
        const CHECK: RunCheck = RunCheck::PowerBalance;
        let detail = format!("more power than the source put in: {}", highest.describe());
        let may_amplify = setup.model.as_ref().map_or(setup.allows_gain, |model| {
            let mut media = model.used_media().iter();
            media.any(|medium| medium.may_amplify(highest.frequency_hz))
        });
        if may_amplify {
            let fix =
                "a medium has gain, or is nonlinear or modulated; check that it explains this";
            return Self {
                finding: Finding::warn(CHECK, detail).with_fix(fix),
                excess: None,
            };
        }
        let fix = "check the field decay, the grid, that the source's band covers this wavelength, and that each port's plane holds one guide";
        let finding = if may_resonate {
            let doubt = "the structures cannot be read, so a resonator may explain this";
            Finding::warn(CHECK, format!("{detail}; {doubt}"))
        } else if highest.share <= FAILING_RATIO {
            Finding::warn(CHECK, detail)
        } else {
            Finding::fail(CHECK, detail)
        };
        Self {
            finding: finding.with_fix(fix),
            excess: Some(highest.share - 1.0),
        }
    }
}

impl Reading {
    fn describe(&self) -> String {
        let together = if self.monitors.len() > 1 {
            " together"
        } else {
            ""
        };
        format!(
            "{:.4} of the input through {}{together}, at {}",
            self.share,
            listed(&self.monitors, MAX_LISTED),
            Dimension::Frequency.describe(self.frequency_hz)
        )
    }
}

fn crossings(
    share: &PowerShare<'_>,
    setup: &SolvedSetup,
    excitation: &Excitation,
) -> Result<Vec<Crossing>> {
    let PowerShare { monitor, spectrum } = *share;
    let Some(frequencies) = spectrum.axis(Dimension::Frequency) else {
        return Ok(Vec::new());
    };
    // The sign that makes a value positive along the monitor's axis.
    let axis = monitor.bounds.normal_axis();
    let sign = match (monitor.surfaces(), excitation, &setup.sources, axis) {
        (Some(_), Excitation::Wave(wave), _, Some(_)) if wave.axis == axis => wave.direction.sign(),
        (Some(surfaces), ..) => surfaces.normal.sign(),
        // Diffraction orders are recorded on their way from the source's plane.
        (None, _, SolvedSources::One(source), Some(axis)) => {
            (monitor.center[axis] - source.center[axis]).signum()
        }
        (None, ..) => 1.0,
    };
    let direction_at = spectrum.coordinate_on(Dimension::Direction);
    let at = |&frequency_hz: &f64| Crossing {
        frequency_hz,
        towards: Sides::default(),
    };
    let mut crossings: Vec<Crossing> = frequencies.stored.iter().map(at).collect();
    for (point, value) in spectrum.values()?.into_iter().enumerate() {
        let along_axis = value.re * direction_at.as_ref().map_or(sign, |at| at(point));
        let side = if along_axis > 0.0 {
            Side::Upper
        } else {
            Side::Lower
        };
        // Frequency is the last axis of every power share.
        crossings[point % frequencies.len()].towards[side] += along_axis.abs();
    }
    Ok(crossings)
}

/// Without a model, a monitor counts as a port towards both sides.
fn ports_of<'a>(monitor: &'a Monitor, model: Option<&Model>) -> Vec<Port<'a>> {
    let faces = monitor
        .bounds
        .normal_axis()
        .into_iter()
        .flat_map(Face::of_axis);
    faces
        .filter(|&face| model.is_none_or(|model| model.is_open_beyond(&monitor.bounds, face)))
        .map(|face| Port { monitor, face })
        .collect()
}

fn may_circulate(monitor: &Monitor, model: &Model) -> bool {
    let Some(normal) = monitor.bounds.normal_axis() else {
        // What enters a closed box and does not leave it is absorbed, however often it passes.
        let is_open = monitor.surfaces().is_some_and(|it| !it.excluded.is_empty());
        let has_return_path = |face: &Bounds| {
            face.normal_axis()
                .is_some_and(|axis| model.has_return_path(face, axis))
        };
        return is_open && monitor.regions().iter().any(has_return_path);
    };
    // In a cavity a flux is the small difference of two large waves, which it does not give.
    let is_in_cavity =
        !monitor.records_mode_spectra() && model.has_mirrors_around(&monitor.bounds, normal);
    is_in_cavity || model.has_return_path(&monitor.bounds, normal)
}

/// The largest total of ports that share no light.
fn largest_sum(mut ports: Vec<(Port<'_>, f64)>, frequency_hz: f64, has_model: bool) -> Reading {
    ports.sort_by(|left, right| right.1.total_cmp(&left.1));
    let starting_from = |start: usize| {
        let mut chosen = vec![ports[start]];
        for &(port, power) in &ports {
            if chosen
                .iter()
                .all(|(other, _)| port.is_apart_from(other, has_model))
            {
                chosen.push((port, power));
            }
        }
        chosen
    };
    let total = |chosen: &[(Port<'_>, f64)]| chosen.iter().map(|it| it.1).sum::<f64>();
    let candidates = (0..ports.len().min(SEARCH_STARTS)).map(starting_from);
    let largest = candidates.max_by(|left, right| total(left).total_cmp(&total(right)));
    let largest = largest.unwrap_or_default();
    let names = largest
        .iter()
        .map(|(port, _)| format!("{:?}", port.monitor.name));
    Reading {
        share: if largest.is_empty() {
            f64::NAN
        } else {
            total(&largest)
        },
        frequency_hz,
        monitors: names.collect(),
    }
}

impl Port<'_> {
    /// True if no light crosses both ports.
    fn is_apart_from(&self, other: &Self, has_model: bool) -> bool {
        if self.monitor.name == other.monitor.name {
            return false;
        }
        if self.face != other.face {
            return has_model && !self.leads_to(other) && !other.leads_to(self);
        }
        let across = transverse_axes(self.face.axis);
        let offset_um =
            |axis: usize| (self.monitor.center[axis] - other.monitor.center[axis]).abs();
        let are_disjoint = !across.iter().all(|&axis| self.overlaps(other, axis));
        let are_modes = self.monitor.records_mode_spectra() && other.monitor.records_mode_spectra();
        // Planes that are not level still lie side by side if they are further apart sideways.
        let are_level =
            offset_um(self.face.axis) <= offset_um(across[0]).hypot(offset_um(across[1]));
        let holds_centre = |port: &Self, of: &Self| {
            let Bounds { low, high } = port.monitor.bounds;
            across
                .iter()
                .all(|&axis| (low[axis]..=high[axis]).contains(&of.monitor.center[axis]))
        };
        // The planes of two guides may overlap in the cladding between them.
        let hold_own_guides = are_modes && !holds_centre(self, other) && !holds_centre(other, self);
        (are_disjoint || hold_own_guides) && (are_level || (are_modes && are_disjoint && has_model))
    }

    /// True if light that has left through this port can still cross `other`. A mode stays in its
    /// guide, while other light can spread over all that lies beyond.
    fn leads_to(&self, other: &Self) -> bool {
        let Face { axis, side } = self.face;
        let position = self.monitor.center[axis];
        let reaches_beyond = match side {
            Side::Lower => other.monitor.bounds.low[axis] < position - TOUCHING_UM,
            Side::Upper => other.monitor.bounds.high[axis] > position + TOUCHING_UM,
        };
        let is_in_line = transverse_axes(axis)
            .iter()
            .all(|&axis| self.overlaps(other, axis));
        reaches_beyond && (is_in_line || !self.monitor.records_mode_spectra())
    }

    fn overlaps(&self, other: &Self, axis: usize) -> bool {
        let (own, other) = (&self.monitor.bounds, &other.monitor.bounds);
        let shared_um = own.high[axis].min(other.high[axis]) - own.low[axis].max(other.low[axis]);
        let is_flat = own.size()[axis] == 0.0 || other.size()[axis] == 0.0;
        shared_um > if is_flat { -TOUCHING_UM } else { TOUCHING_UM }
    }
}
