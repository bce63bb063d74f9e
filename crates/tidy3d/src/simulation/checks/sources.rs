//! Where each kind of source may stand, and between which boundaries.

use super::{check_inside, media_on, mode_plane};
use crate::simulation::grid::Grid;
use crate::simulation::model::{AXES, Bounds, Edge, Medium, Model, Source, across};
use crate::simulation::notes::Notes;

pub(super) fn check(model: &Model, notes: &mut Notes) {
    if model.sources.is_empty() {
        return notes.error("sources", "is empty; add a source");
    }
    if let Some(index) = model.node["normalize_index"].optional() {
        match model.sources.get(index as usize) {
            None => notes.error(
                "normalize_index",
                "must be the position of a source, from 0",
            ),
            Some(source) if source.node["source_time"]["amplitude"].number() == 0.0 => {
                notes.error("normalize_index", "names a source of zero amplitude");
            }
            Some(_) => {}
        }
    }
    for source in &model.sources {
        if !check_inside(model, &source.bounds, &source.path, notes) {
            continue;
        }
        match source.kind() {
            "ModeSource" => mode_plane(model, &source.node, &source.path, notes),
            "PlaneWave" => plane_wave(model, source, notes),
            "TFSF" => total_field_box(model, source, notes),
            "CustomFieldSource" | "CustomCurrentSource" => {
                notes.unchecked(&source.path, "the values and the frequency of its arrays");
            }
            _ => {}
        }
        if !source.node["frame"].is_null() {
            notes.unchecked(&source.path, "whether its `frame` keeps clear of the PML");
        }
        if source.is_free_wave() || source.kind() == "TFSF" {
            launch_medium(model, source, notes);
        }
    }
}

fn launch_medium(model: &Model, source: &Source, notes: &mut Notes) {
    let path = &source.path;
    let mut media = media_on(model, &source.injection_plane(), path, notes);
    // In a flat domain the official client overlooks the background wherever it finds a structure.
    let is_line = across(source.axis())
        .iter()
        .any(|&axis| model.size()[axis] == 0.0);
    if is_line && media.len() > 1 && media.remove(&0) {
        let detail = format!("{path} starts partly in a structure and partly in the background");
        notes.warn("inhomogeneous_plane", detail, "move it into one medium");
    }
    if media.len() > 1 && source.is_free_wave() {
        let count = media.len();
        return notes.error(
            path,
            format!("its plane crosses {count} media; move it into one"),
        );
    }
    for medium in media.into_iter().map(|medium| &model.media[medium]) {
        let is_clear =
            medium.node.kind() == "Medium" && medium.node["conductivity"].number() == 0.0;
        if medium.is_anisotropic() {
            notes.error(
                path,
                "starts in an anisotropic medium; move it into an isotropic one",
            );
        } else if source.is_fixed_angle_wave() && !is_clear {
            notes.error(
                path,
                "a wave of fixed angle must start in a lossless `Medium`",
            );
        }
    }
}

fn plane_wave(model: &Model, source: &Source, notes: &mut Notes) {
    let path = &source.path;
    let sides = across(source.axis()).map(|axis| model.edges(axis));
    let sides = sides.as_flattened();
    if source.tilt() != 0.0 && sides.iter().any(Edge::has_layers) {
        let message =
            "a tilted plane wave cannot have absorbing sides; use Bloch boundaries, a beam or TFSF";
        notes.error(path, message);
    }
    if source.has_fixed_angle() && sides.iter().any(|edge| edge.kind == "BlochBoundary") {
        notes.error(
            path,
            "`FixedAngleSpec` needs `Periodic` sides, not Bloch ones",
        );
    }
    if !source.is_fixed_angle_wave() {
        return propagating_band(source, notes);
    }
    let is_special = |medium: &Medium| {
        let node = &medium.node;
        node.kind() == "FullyAnisotropicMedium"
            || node["allow_gain"].is_true()
            || !(node["nonlinear_spec"].is_null() && node["modulation_spec"].is_null())
    };
    let conflicts = [
        (model.sources.len() > 1, "other sources"),
        (
            model.used_media().iter().any(is_special),
            "fully anisotropic, nonlinear, modulated or gain media",
        ),
        (
            model
                .monitors
                .iter()
                .any(|monitor| monitor.kind().contains("Time")),
            "time monitors",
        ),
        (
            !model.node["internal_absorbers"].items().is_empty(),
            "internal absorbers",
        ),
    ];
    for (_, what) in conflicts.into_iter().filter(|conflict| conflict.0) {
        notes.error(
            path,
            format!("a wave of fixed angle cannot be combined with {what}"),
        );
    }
}

/// A tilted wave of fixed wave vector is evanescent below a cut-off frequency.
fn propagating_band(source: &Source, notes: &mut Notes) {
    if let Some(pulse) = source
        .pulse
        .filter(|_| source.node["num_freqs"].whole() > 1)
        && 1.15 * pulse.frequency * source.tilt().sin() > pulse.band_within(1.5)[1]
    {
        let message = "the wave is too near grazing incidence for a broadband source; use 1";
        notes.error(format!("{}.num_freqs", source.path), message);
    }
}

fn total_field_box(model: &Model, source: &Source, notes: &mut Notes) {
    let (path, along) = (&source.path, source.axis());
    if model.symmetry != [0.0; 3] {
        notes.error(
            path,
            "TFSF cannot be combined with symmetry; set `symmetry` to [0, 0, 0]",
        );
    }
    propagating_band(source, notes);
    for (axis, name) in AXES.iter().enumerate() {
        let touches = source.bounds.low[axis] <= model.domain.low[axis]
            || source.bounds.high[axis] >= model.domain.high[axis];
        let wraps = model.is_periodic(axis);
        let must_absorb = axis == along || (source.has_fixed_angle() && model.size()[axis] > 0.0);
        if wraps && must_absorb {
            notes.error(
                path,
                format!("this TFSF box cannot have periodic boundaries along {name}"),
            );
        } else if touches && !wraps {
            notes.error(
                path,
                format!("the TFSF box reaches the domain's side along {name}; shrink it"),
            );
        }
    }
    if source.has_fixed_angle() {
        notes.unchecked(path, "the further rules for TFSF with `FixedAngleSpec`");
    }
}

/// The checks of a TFSF box that need the grid.
pub(super) fn total_field_cells(model: &Model, grid: &Grid, source: &Source, notes: &mut Notes) {
    let (path, along, region) = (&source.path, source.axis(), &source.bounds);
    let middles = |axis: usize| {
        let cells = grid.lines[axis].windows(2);
        cells.map(|cell| (cell[0] + cell[1]) / 2.0)
    };
    let inside = |axis: usize| {
        middles(axis).filter(move |at| (region.low[axis]..=region.high[axis]).contains(at))
    };
    if (0..3).any(|axis| inside(axis).next().is_none()) {
        return notes.error(path, "the TFSF box is thinner than a cell");
    }
    // The wave is launched two cells upstream of the box.
    let steps: Vec<f64> = grid.steps(along, grid.cells(region, along)).collect();
    let launch = match source.node["direction"].text() {
        "+" => region.low[along] - steps.iter().take(2).sum::<f64>(),
        _ => region.high[along] + steps.iter().rev().take(2).sum::<f64>(),
    };
    if !(model.domain.low[along]..=model.domain.high[along]).contains(&launch) {
        notes.error(
            path,
            "the TFSF box needs two cells between its first face and the domain's side",
        );
    }
    let matching = walls_match(model, source, inside(along).collect());
    if matching.is_none() {
        notes.unchecked(
            path,
            "the media on its side walls, as the geometry is too intricate",
        );
    } else if matching == Some(false) {
        let message = "the side walls of the TFSF box must all cross the same layers; enlarge it to hold the scatterer";
        notes.error(path, message);
    }
}

/// Whether, at each height, all side walls lie in media of one permittivity; `None` if not known.
fn walls_match(model: &Model, source: &Source, heights: Vec<f64>) -> Option<bool> {
    const MAX_HEIGHTS: usize = 200;
    let along = source.axis();
    let frequency = source.pulse.map_or(f64::NAN, |pulse| pulse.frequency);
    let mut walls: Vec<(usize, Bounds)> = Vec::new();
    for axis in across(along) {
        let faces = [0, 1].map(|side| source.bounds.face(axis, side).overlap(&model.domain));
        walls.extend(faces.into_iter().flatten().map(|wall| (axis, wall)));
    }
    // The official client looks closer only if the walls' whole planes cut different structures.
    let cut = |(axis, wall): &(usize, Bounds)| -> Vec<bool> {
        let bounds = model
            .structures
            .iter()
            .map(|structure| structure.geometry.bounds);
        bounds
            .map(|bounds| (bounds.low[*axis]..=bounds.high[*axis]).contains(&wall.low[*axis]))
            .collect()
    };
    if walls.windows(2).all(|pair| cut(&pair[0]) == cut(&pair[1])) {
        return Some(true);
    }
    let stride = heights.len().div_ceil(MAX_HEIGHTS).max(1);
    for height in heights.into_iter().step_by(stride) {
        let mut indices = Vec::new();
        for (axis, wall) in &walls {
            let media = model.media_on(&wall.slice(along, height), *axis)?;
            indices.extend(
                media
                    .iter()
                    .map(|&medium| model.media[medium].indices(frequency)),
            );
        }
        indices.dedup();
        if indices.len() > 1 {
            return Some(false);
        }
    }
    Some(true)
}
