//! Checks of the placement and the frequencies of monitors.

use std::collections::BTreeSet;
use std::f64::consts::{FRAC_PI_2, PI};

use super::planes::{check_inside, check_mode_spec, check_mode_symmetry, media_on};
use crate::grid::sizing;
use crate::model::{
    BACKGROUND, Band, Bounds, Model, Monitor, MonitorKind, ObservationPoints, Projection,
    transverse_axes,
};
use crate::notes::{Notes, rounded};

/// A monitor's frequencies must lie between these multiples of the edges of the sources' band.
const LOW_BAND_FACTOR: f64 = 0.1;
const HIGH_BAND_FACTOR: f64 = 10.0;

pub(super) fn check(model: &Model, notes: &mut Notes) {
    let band = model.source_band();
    for monitor in &model.monitors {
        if check_inside(model, &monitor.bounds, &monitor.path, notes) {
            check_placement(model, monitor, notes);
            if let Some(band) = band {
                check_frequencies(monitor, band, notes);
            }
        }
    }
    let is_mode_monitor = |name: &String| {
        model
            .monitors
            .iter()
            .any(|monitor| monitor.name == *name && monitor.records_mode_spectra())
    };
    if !model.smoothed_monitors.iter().all(is_mode_monitor) {
        let message = "must name only mode monitors";
        notes.error("low_freq_smoothing.monitors", message);
    }
}

fn check_placement(model: &Model, monitor: &Monitor, notes: &mut Notes) {
    let Monitor { path, bounds, .. } = monitor;
    let is_inside = |face: &Bounds| face.intersects(&model.domain);
    if monitor.surfaces().is_some() && !monitor.regions().iter().any(is_inside) {
        notes.error(path, "has no face inside the domain; shrink it");
    }
    match &monitor.kind {
        MonitorKind::Mode { spec, .. } => {
            check_mode_symmetry(model, bounds, monitor.center, path, notes);
            check_mode_spec(model, bounds, spec, path, notes);
        }
        MonitorKind::ModeSolver(spec) => check_mode_spec(model, bounds, spec, path, notes),
        MonitorKind::Projection(settings) => {
            check_projection(model, settings, path, notes);
            check_uniform_medium(model, monitor, notes);
        }
        MonitorKind::Diffraction(_) => {
            check_uniform_medium(model, monitor, notes);
            let normal = bounds.flat_axes().first().copied().unwrap_or(0);
            if !transverse_axes(normal)
                .iter()
                .all(|&axis| model.is_periodic(axis))
            {
                notes.error(path, "needs periodic or Bloch boundaries on its four sides");
            }
        }
        MonitorKind::GaussianOverlap { .. } | MonitorKind::ThinLensOverlap => {
            check_uniform_medium(model, monitor, notes);
        }
        MonitorKind::Field(_)
        | MonitorKind::Permittivity
        | MonitorKind::Medium
        | MonitorKind::Flux(_)
        | MonitorKind::MicrowaveMode(_)
        | MonitorKind::MicrowaveModeSolver(_)
        | MonitorKind::ModeTime
        | MonitorKind::SurfaceField => {}
    }
}

fn check_frequencies(monitor: &Monitor, band: Band, notes: &mut Notes) {
    let allowed = LOW_BAND_FACTOR * band.low_hz..=HIGH_BAND_FACTOR * band.high_hz;
    let is_allowed = monitor
        .frequencies_hz()
        .iter()
        .all(|hz| allowed.contains(hz));
    if !is_allowed && !monitor.records_medium() {
        let low = rounded(band.low_hz);
        let high = rounded(band.high_hz);
        let message = format!("is over ten times outside the sources' band of {low} to {high} Hz");
        notes.error(format!("{}.freqs", monitor.path), message);
    }
}

/// A monitor that expands the field in free waves must lie in one suitable medium.
fn check_uniform_medium(model: &Model, monitor: &Monitor, notes: &mut Notes) {
    let path = &monitor.path;
    let faces: Vec<_> = monitor
        .regions()
        .iter()
        .filter_map(|face| face.intersection(&model.domain))
        .collect();
    let is_surface = |face: &&Bounds| match face.flat_axes().len() {
        1 => true,
        2 => model.domain.normal_axis().is_some(),
        _ => false,
    };
    let surfaces: Vec<_> = faces.iter().filter(is_surface).collect();
    if surfaces.is_empty() && !faces.is_empty() {
        return notes.error(path, "has no area inside the domain");
    }
    let mut media = BTreeSet::new();
    for surface in surfaces {
        media.extend(media_on(model, surface, path, notes));
    }
    let is_diffraction = matches!(monitor.kind, MonitorKind::Diffraction(_));
    if is_diffraction {
        // The plane is infinite, and the official client counts structures beyond the domain too.
        let beyond = media_on(model, &monitor.bounds, path, notes);
        if beyond
            .iter()
            .filter(|&&medium| medium != BACKGROUND)
            .count()
            > 1
        {
            media = beyond;
        }
    }
    if media.len() > 1 {
        let message = format!("crosses {} media; move it into one", media.len());
        return notes.error(path, message);
    }
    let needs_lossless = is_diffraction
        || matches!(&monitor.kind, MonitorKind::Projection(settings) if settings.is_directivity);
    for medium in media.into_iter().map(|medium| &model.media[medium]) {
        let absorbs = |hz: &f64| {
            medium.is_pec()
                || sizing::indices(medium, *hz)
                    .iter()
                    .any(|index| index.im != 0.0)
        };
        if needs_lossless && monitor.frequencies_hz().iter().any(absorbs) {
            notes.error(path, "lies in a lossy medium; move it into a lossless one");
        } else if monitor.is_beam_overlap() && medium.is_anisotropic() {
            let message = "lies in an anisotropic medium; move it into an isotropic one";
            notes.error(path, message);
        }
    }
}

fn check_projection(model: &Model, settings: &Projection, path: &str, notes: &mut Notes) {
    match model.domain.flat_axes()[..] {
        [] if (0..3).any(|axis| model.is_periodic(axis)) => {
            let message = "cannot project from a periodic domain; use a `DiffractionMonitor`";
            notes.error(path, message);
        }
        [] => {}
        [flat_axis] => check_projection_in_2d(settings, flat_axis, path, notes),
        _ => notes.error(path, "cannot project from a one-dimensional domain"),
    }
}

/// In two dimensions, every point of observation must lie in the plane of the domain.
fn check_projection_in_2d(settings: &Projection, flat_axis: usize, path: &str, notes: &mut Notes) {
    if !settings.uses_far_field_approximation {
        let message = "must be true in two dimensions";
        notes.error(format!("{path}.far_field_approx"), message);
    }
    let is_local_x_flat =
        |axis: &usize| matches!(transverse_axes(*axis), [first, _] if first == flat_axis);
    let (field, values, allowed): (_, _, &[f64]) = match &settings.points {
        ObservationPoints::Angles { theta_rad, phi_rad } => match flat_axis {
            0 => ("phi", phi_rad, &[FRAC_PI_2, 3.0 * FRAC_PI_2]),
            1 => ("phi", phi_rad, &[0.0, PI]),
            _ => ("theta", theta_rad, &[FRAC_PI_2]),
        },
        ObservationPoints::Cartesian { axis, .. } | ObservationPoints::KSpace { axis, .. }
            if *axis == flat_axis =>
        {
            let message = "must lie in the plane of the domain";
            return notes.error(format!("{path}.proj_axis"), message);
        }
        ObservationPoints::Cartesian { axis, x_um, .. } if is_local_x_flat(axis) => {
            ("x", x_um, &[0.0])
        }
        ObservationPoints::Cartesian { y_um, .. } => ("y", y_um, &[0.0]),
        ObservationPoints::KSpace { axis, u_x, .. } if is_local_x_flat(axis) => ("ux", u_x, &[0.0]),
        ObservationPoints::KSpace { u_y, .. } => ("uy", u_y, &[0.0]),
    };
    if !values.iter().all(|value| allowed.contains(value)) {
        let message = format!("must hold only {allowed:?}, to stay in the plane of the domain");
        notes.error(format!("{path}.{field}"), message);
    }
}
