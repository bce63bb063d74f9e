//! Which modes are guided and held by their plane, which of them matter, and how far the plane and
//! the grid can move their indices.

use std::f64::consts::TAU;

use anyhow::Result;
use simgate_text::listed;
use simgate_verifier::Finding;

use super::mode_field::{ModeField, StoredModes};
use super::mode_perturbation::{Interfaces, Perturbation, Variation};
use super::{Conditions, Definition, Evidence, Family, FamilyCheck, mode_amplitudes};
use crate::dataset::{
    CellSizes, DataKind, Dimension, Excitation, Label, MonitorData, Observable, StoredArray,
};
use crate::model::{LIGHT_UM_PER_S, Model, Monitor, transverse_axes};

pub(super) const FAMILY: Family = Family {
    definitions: &[EDGE_FIELD, PLANE_ERROR, STAIRCASE_ERROR],
    derive,
    checks: &[FamilyCheck {
        name: &ModeCheck::ModeConfinement,
        run: confinement,
    }],
};

pub(crate) const EDGE_FIELD: Definition = Definition::named("edge_field");
pub(crate) const PLANE_ERROR: Definition = Definition::named("plane_error");
pub(crate) const STAIRCASE_ERROR: Definition = Definition::named("staircase_error");

/// The official mode solver warns where the square of `edge_field` is above 0.01.
const MAX_EDGE_FIELD: f64 = 0.1;
/// The limit on `edge_field` where nothing else measures the effect of the walls.
const MAX_EDGE_FIELD_ALONE: f64 = 0.01;
/// The limits on `plane_error`: absolute, and as a share of what confinement takes from the index.
/// The second finds a weakly guiding fibre's cladding modes, whose indices all lie close together.
const MAX_PLANE_ERROR: f64 = 0.002;
const MAX_PLANE_ERROR_SHARE: f64 = 0.05;
/// A smaller `plane_error` above this is worth a warning, but an error bar can cover it.
const SLIGHT_PLANE_ERROR: f64 = 5e-4;
/// A wave in a uniform medium has that medium's index to within this.
const INDEX_ROUNDING: f64 = 1e-5;
/// A mode with less than this share of the power carries no light to speak of.
const MIN_POWER_SHARE: f64 = 0.01;
/// A record lists two modes, and up to six if more of them carry light.
const MIN_LEADING: usize = 2;
const MAX_LEADING: usize = 6;
const MAX_LISTED: usize = 4;

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum ModeCheck {
    ModeConfinement,
}

/// What one mode's field shows at one frequency.
struct Assessment {
    frequency_hz: f64,
    mode: u32,
    edge_field: f64,
    variation: Variation,
    /// `None` without H, and for a tilted mode.
    errors: Option<IndexErrors>,
}

struct IndexErrors {
    plane: f64,
    plane_limit: f64,
    interfaces: [Interfaces; 2],
}

fn derive(monitor: &mut MonitorData, conditions: &Conditions<'_>) -> Result<Vec<Observable>> {
    if monitor.header.kind != DataKind::Modes {
        return Ok(Vec::new());
    }
    let settings = monitor.header.settings.as_ref();
    if let (Some(settings), Some(model), Some(index)) = (
        settings,
        &conditions.setup.model,
        monitor.array(StoredArray::ComplexIndex),
    ) && let Some(unguided) = below_cladding(settings, model, index)?
    {
        // Without fields, nothing shows whether a mode solver's plane is large enough.
        monitor.modes.is_checked = conditions.is_time_domain;
        for (mode, cause) in unguided {
            monitor.modes.note_unconfined(mode, cause, false);
        }
    }
    let derived = assess_fields(monitor, conditions)?;
    rank_modes(monitor, conditions.excitation)?;
    Ok(derived)
}

/// The modes whose index is below the cladding's, with the cause. `None` if that index is not known.
pub(crate) fn below_cladding(
    monitor: &Monitor,
    model: &Model,
    index: &Observable,
) -> Result<Option<Vec<(u32, String)>>> {
    let (Some(media), Some(frequency_hz_at), Some(mode_at)) = (
        model.media_of_mode_plane(&monitor.bounds),
        index.coordinate_on(Dimension::Frequency),
        index.coordinate_on(Dimension::Mode),
    ) else {
        return Ok(None);
    };
    let mut unguided: Vec<(u32, String)> = Vec::new();
    for (point, index) in index.values()?.into_iter().enumerate() {
        let (frequency_hz, mode) = (frequency_hz_at(point), mode_at(point) as u32);
        let Some(cladding) = media.cladding_index(frequency_hz) else {
            return Ok(None);
        };
        if index.re < cladding - INDEX_ROUNDING && unguided.iter().all(|known| known.0 != mode) {
            let place = Dimension::Frequency.describe(frequency_hz);
            let cause = format!(
                "its index {:.4} is below the cladding's {cladding:.4} at {place}",
                index.re
            );
            unguided.push((mode, cause));
        }
    }
    Ok(Some(unguided))
}

fn assess_fields(
    monitor: &mut MonitorData,
    conditions: &Conditions<'_>,
) -> Result<Vec<Observable>> {
    let (Some(stored), Some(index)) = (
        StoredModes::of(monitor),
        monitor.array(StoredArray::ComplexIndex),
    ) else {
        return Ok(Vec::new());
    };
    let axes = stored.axes().map(Clone::clone).to_vec();
    let spec = monitor
        .header
        .settings
        .as_ref()
        .and_then(Monitor::mode_spec);
    let pml_layers = spec.map_or([0; 2], |spec| spec.pml_layers);
    let is_usable = index.axes == axes && spec.is_some_and(|spec| !spec.is_tilted());
    let mut indices = index.values()?.into_iter().filter(|_| is_usable);
    let mut assessments = Vec::new();
    stored.for_each(|frequency_hz, mode, field| {
        let index = indices.next();
        assessments.push(Assessment::of(
            &field,
            pml_layers,
            frequency_hz,
            mode,
            index,
        ));
    })?;
    let plane_axes = transverse_axes(stored.normal);

    monitor.modes.is_checked = true;
    for assessment in &assessments {
        if let Some((cause, is_slight)) = assessment.problem() {
            monitor
                .modes
                .note_unconfined(assessment.mode, cause, is_slight);
        }
    }
    let tabulated = |definition: Definition, meaning, value: fn(&Assessment) -> Option<f64>| {
        let values = assessments.iter().map(value).collect::<Option<_>>()?;
        let label = Label::derived("", meaning);
        Some(Observable::of_values(
            definition.name,
            label,
            axes.clone(),
            values,
        ))
    };
    let mut derived = vec![
        tabulated(
            EDGE_FIELD,
            "norm of E on the outermost points of the plane over its norm on all",
            |it| Some(it.edge_field),
        ),
        tabulated(
            PLANE_ERROR,
            "estimated shift of n_eff by the walls of the plane",
            |it| Some(it.errors.as_ref()?.plane),
        ),
    ];
    // In an FDTD run the service averages the permittivity over each cell.
    if !conditions.is_time_domain {
        derived.push(tabulated(
            STAIRCASE_ERROR,
            "change of n_eff if every interface moves by half a cell",
            |it| {
                Some(
                    it.errors
                        .as_ref()?
                        .interfaces
                        .iter()
                        .map(|it| it.staircase_error)
                        .sum(),
                )
            },
        ));
        let confined: Vec<&Assessment> = assessments
            .iter()
            .filter(|it| !monitor.modes.is_unconfined(it.mode))
            .collect();
        let mut cells = [None; 3];
        for (in_plane, axis) in plane_axes.into_iter().enumerate() {
            cells[axis] = cell_sizes(&confined, in_plane);
        }
        monitor.modes.cells = cells.iter().any(Option::is_some).then_some(cells);
    }
    Ok(derived.into_iter().flatten().collect())
}

impl Assessment {
    fn of(
        field: &ModeField,
        pml_layers: [usize; 2],
        frequency_hz: f64,
        mode: u32,
        index: Option<num_complex::Complex64>,
    ) -> Self {
        // Ampère's law has another form in the absorbing layers.
        let interior = field.within([0, 1].map(|axis| {
            let count = field.lines[axis].len();
            let layers = pml_layers[axis].min(count.saturating_sub(2) / 2);
            layers..count - layers
        }));
        let variation = Variation::of(&interior);
        let axes = variation.axes();
        let wavenumber = TAU * frequency_hz / LIGHT_UM_PER_S;
        let errors = index.and_then(|index| {
            let perturbation = Perturbation::of(&interior, wavenumber, index)?;
            let transverse: f64 = variation.wavenumber_squared.iter().sum();
            let confinement = transverse / (2.0 * index.re.abs() * wavenumber.powi(2));
            Some(IndexErrors {
                plane: axes.iter().map(|&axis| perturbation.wall_error(axis)).sum(),
                plane_limit: MAX_PLANE_ERROR.min(MAX_PLANE_ERROR_SHARE * confinement),
                interfaces: [0, 1].map(|axis| perturbation.interfaces(axis)),
            })
        });
        Self {
            frequency_hz,
            mode,
            edge_field: field.edge_field(&axes),
            variation,
            errors,
        }
    }

    /// Why the plane does not hold the mode, if it does not, and whether the fault is slight.
    fn problem(&self) -> Option<(String, bool)> {
        let is_above = |value: f64, limit: f64| value.is_nan() || value > limit;
        let edge_limit = match self.errors {
            Some(_) => MAX_EDGE_FIELD,
            None => MAX_EDGE_FIELD_ALONE,
        };
        let mut is_slight = false;
        let cause = match &self.errors {
            _ if is_above(self.edge_field, edge_limit) => {
                format!(
                    "it reaches the edge of its plane, with `edge_field` {:.3}",
                    self.edge_field
                )
            }
            Some(errors) if is_above(errors.plane, errors.plane_limit.min(SLIGHT_PLANE_ERROR)) => {
                is_slight = errors.plane <= errors.plane_limit;
                format!(
                    "the walls of its plane move its index by about {:.1e}",
                    errors.plane
                )
            }
            _ => return None,
        };
        let place = Dimension::Frequency.describe(self.frequency_hz);
        Some((format!("{cause} at {place}"), is_slight))
    }
}

/// The cell sizes along an axis of the plane, as a mean over the modes that vary along it.
fn cell_sizes(modes: &[&Assessment], axis: usize) -> Option<CellSizes> {
    let varying = modes
        .iter()
        .filter(|it| it.variation.axes().contains(&axis));
    let sizes: Vec<CellSizes> = varying
        .map(|it| {
            let in_field = it.variation.cell_um[axis];
            let interfaces = it.errors.as_ref().map(|errors| errors.interfaces[axis]);
            let at_interfaces = interfaces
                .map(|it| 2.0 * it.staircase_error / it.sensitivity)
                .filter(|size| size.is_normal());
            CellSizes {
                at_interfaces: at_interfaces.unwrap_or(in_field),
                in_field,
            }
        })
        .collect();
    let mean =
        |size: fn(&CellSizes) -> f64| sizes.iter().map(size).sum::<f64>() / sizes.len() as f64;
    let mean = CellSizes {
        at_interfaces: mean(|it| it.at_interfaces),
        in_field: mean(|it| it.in_field),
    };
    (mean.at_interfaces.is_normal() && mean.in_field.is_normal()).then_some(mean)
}

/// Chooses the leading modes, and marks the unconfined ones that do not matter.
fn rank_modes(monitor: &mut MonitorData, excitation: &Excitation) -> Result<()> {
    let powers = monitor.observable(mode_amplitudes::POWER.name);
    let has_amplitudes = powers.is_some();
    let listing = powers.or(monitor.array(StoredArray::ComplexIndex));
    let Some(axis) = listing.and_then(|array| array.axis(Dimension::Mode)) else {
        return Ok(());
    };
    let mean_powers_w = match powers {
        Some(powers) => {
            let frequencies = powers.axis(Dimension::Frequency).map_or(1, |it| it.len());
            let (_, sums) = powers.sum_keeping(&[Dimension::Mode])?;
            sums.iter().map(|sum| sum / frequencies as f64).collect()
        }
        None => vec![0.0; axis.len()],
    };
    let total_w: f64 = mean_powers_w.iter().sum();
    let numbers = axis.stored.iter().map(|&mode| mode as u32);
    let mut modes: Vec<(u32, f64)> = numbers.zip(mean_powers_w).collect();
    modes.sort_by(|left, right| right.1.total_cmp(&left.1));

    let facts = &mut monitor.modes;
    let input_w = match excitation {
        Excitation::Wave(wave) => wave.power_w(),
        Excitation::Intensity(_) | Excitation::Unknown(_) => total_w,
    };
    let carrier = modes.first().filter(|it| it.1 >= MIN_POWER_SHARE * input_w);
    let has_confined_mode = modes.iter().any(|&(mode, _)| !facts.is_unconfined(mode));
    for unconfined in &mut facts.unconfined {
        let carries_the_light = carrier.is_some_and(|it| it.0 == unconfined.mode);
        unconfined.is_incidental =
            has_amplitudes && has_confined_mode && !carries_the_light && !unconfined.is_slight;
    }
    modes.sort_by_key(|&(mode, _)| facts.is_unconfined(mode));
    let is_leading = |(rank, (_, power_w)): &(usize, (u32, f64))| {
        *rank < MIN_LEADING || *power_w > MIN_POWER_SHARE * total_w
    };
    let leading = modes.into_iter().enumerate().filter(is_leading);
    facts.leading = leading.map(|(_, it)| it.0).take(MAX_LEADING).collect();
    Ok(())
}

fn confinement(evidence: &Evidence<'_>) -> Option<Finding> {
    const CHECK: ModeCheck = ModeCheck::ModeConfinement;
    let monitors = &evidence.file.monitors;
    let described = |is_incidental: bool| -> Vec<String> {
        let of_monitors = monitors.iter().flat_map(|monitor| {
            let modes = monitor.modes.unconfined.iter();
            modes
                .filter(move |it| it.is_incidental == is_incidental)
                .map(|it| format!("mode {} of {:?} ({})", it.mode, monitor.name, it.cause))
        });
        of_monitors.collect()
    };
    let (problems, incidental) = (described(false), described(true));
    if !problems.is_empty() {
        let detail = format!(
            "these modes are not confined: {}",
            listed(problems, MAX_LISTED)
        );
        return Some(Finding::warn(CHECK, detail).with_fix(CONFINEMENT_FIX));
    }
    if !monitors.iter().any(|monitor| monitor.modes.is_checked) {
        let reason = "it needs all three components of E; keep them in `fields`";
        return (!evidence.file.is_time_domain()).then(|| Finding::skip(CHECK, reason));
    }
    let mut detail = match evidence.highest(|name| name == EDGE_FIELD.name) {
        _ if !incidental.is_empty() => format!(
            "confined modes carry the light; these are not confined: {}",
            listed(incidental, MAX_LISTED)
        ),
        Some(highest) => format!(
            "every mode decays inside its plane: {}",
            highest.describe_peak()
        ),
        None => "every mode's index is above the cladding's".to_owned(),
    };
    if let Some(highest) = evidence.highest(|name| name == PLANE_ERROR.name) {
        detail += &format!("; the walls move an index by up to {:.1e}", highest.peak());
    }
    Some(Finding::pass(CHECK, detail))
}

pub(crate) const CONFINEMENT_FIX: &str = "enlarge the plane; a mode that stays at the edge or below the cladding's index is not guided, unless the edge is a real wall";
