//! Where each kind of monitor may stand, and which frequencies it may ask for.

use std::collections::BTreeSet;
use std::f64::consts::{FRAC_PI_2, PI};

use super::{check_inside, media_on, mode_plane};
use crate::simulation::model::{Model, Monitor, across};
use crate::simulation::notes::{Notes, rounded};

pub(super) fn check(model: &Model, notes: &mut Notes) {
    let band = model.band();
    for monitor in &model.monitors {
        let path = &monitor.path;
        if !check_inside(model, &monitor.bounds, path, notes) {
            continue;
        }
        if monitor.integrates()
            && !monitor
                .regions()
                .iter()
                .any(|face| face.meets(&model.domain))
        {
            notes.error(path, "has no face inside the domain; shrink it");
        }
        if !monitor.node["mode_spec"].is_null() {
            mode_plane(model, &monitor.node, path, notes);
        }
        if monitor.is_projection() {
            projection(model, monitor, notes);
        }
        let is_diffraction = monitor.kind() == "DiffractionMonitor";
        if is_diffraction || monitor.is_projection() || monitor.kind().contains("Overlap") {
            one_medium(model, monitor, notes);
        }
        let normal = monitor.bounds.flat_axes().first().copied().unwrap_or(0);
        if is_diffraction && !across(normal).iter().all(|&axis| model.is_periodic(axis)) {
            notes.error(path, "needs periodic or Bloch boundaries on its four sides");
        }
        if let Some([low, high]) = band.filter(|_| !monitor.records_medium())
            && (monitor.frequencies.iter()).any(|hz| !(0.1 * low..=10.0 * high).contains(hz))
        {
            let (low, high) = (rounded(low), rounded(high));
            let message =
                format!("is over ten times outside the sources' band of {low} to {high} Hz");
            notes.error(format!("{path}.freqs"), message);
        }
    }
    let smoothed = model.node["low_freq_smoothing"]["monitors"].items();
    let is_mode_monitor = |name| {
        let mut named = model
            .monitors
            .iter()
            .filter(|monitor| monitor.node["name"] == name);
        named.any(|monitor| monitor.kind().ends_with("ModeMonitor"))
    };
    if !smoothed.iter().cloned().all(is_mode_monitor) {
        notes.error(
            "low_freq_smoothing.monitors",
            "must name only mode monitors",
        );
    }
}

fn one_medium(model: &Model, monitor: &Monitor, notes: &mut Notes) {
    let path = &monitor.path;
    let faces: Vec<_> = (monitor.regions().iter())
        .filter_map(|face| face.overlap(&model.domain))
        .collect();
    let is_surface = |flat_axes: usize| {
        flat_axes == 1 || (flat_axes == 2 && model.domain.flat_axes().len() == 1)
    };
    let surfaces: Vec<_> = faces
        .iter()
        .filter(|face| is_surface(face.flat_axes().len()))
        .collect();
    if surfaces.is_empty() && !faces.is_empty() {
        return notes.error(path, "has no area inside the domain");
    }
    let mut media = BTreeSet::new();
    for surface in surfaces {
        media.extend(media_on(model, surface, path, notes));
    }
    if monitor.kind() == "DiffractionMonitor" {
        // Its plane is endless, and the official client counts structures beyond the domain too.
        let beyond = media_on(model, &monitor.bounds, path, notes);
        if beyond.iter().filter(|medium| **medium != 0).count() > 1 {
            media = beyond;
        }
    }
    if media.len() > 1 {
        return notes.error(
            path,
            format!("crosses {} media; move it into one", media.len()),
        );
    }
    for medium in media.into_iter().map(|medium| &model.media[medium]) {
        let absorbs =
            |hz: &f64| medium.is_pec() || medium.indices(*hz).iter().any(|index| index.im != 0.0);
        if ["DiffractionMonitor", "DirectivityMonitor"].contains(&monitor.kind())
            && monitor.frequencies.iter().any(absorbs)
        {
            notes.error(path, "lies in a lossy medium; move it into a lossless one");
        } else if monitor.kind().contains("Overlap") && medium.is_anisotropic() {
            notes.error(
                path,
                "lies in an anisotropic medium; move it into an isotropic one",
            );
        }
    }
}

fn projection(model: &Model, monitor: &Monitor, notes: &mut Notes) {
    let (node, path) = (&monitor.node, &monitor.path);
    let flat = match model.domain.flat_axes()[..] {
        [] if (0..3).any(|axis| model.is_periodic(axis)) => {
            let message = "cannot project from a periodic domain; use a `DiffractionMonitor`";
            return notes.error(path, message);
        }
        [] => return,
        [flat] => flat,
        _ => return notes.error(path, "cannot project from a one-dimensional domain"),
    };
    if !node["far_field_approx"].is_true() {
        notes.error(
            format!("{path}.far_field_approx"),
            "must be true in two dimensions",
        );
    }
    // Every point of observation must lie in the plane of the domain.
    let (field, allowed) = if node["proj_axis"].is_null() {
        [
            ("phi", vec![FRAC_PI_2, 3.0 * FRAC_PI_2]),
            ("phi", vec![0.0, PI]),
            ("theta", vec![FRAC_PI_2]),
        ][flat]
            .clone()
    } else {
        let Some(side) = across(node["proj_axis"].whole())
            .iter()
            .position(|axis| *axis == flat)
        else {
            return notes.error(
                format!("{path}.proj_axis"),
                "must lie in the plane of the domain",
            );
        };
        let fields = if node["ux"].is_null() {
            ["x", "y"]
        } else {
            ["ux", "uy"]
        };
        (fields[side], vec![0.0])
    };
    if !node[field]
        .numbers()
        .iter()
        .all(|value| allowed.contains(value))
    {
        let message = format!("must hold only {allowed:?}, to stay in the plane of the domain");
        notes.error(format!("{path}.{field}"), message);
    }
}
