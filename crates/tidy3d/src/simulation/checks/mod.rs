//! What the official client refuses in a simulation whose parts are each well formed.

mod limits;
mod monitors;
mod sources;
mod storage;

use std::collections::{BTreeSet, HashSet};

pub(crate) use limits::{Size, size};

use super::format::Node;
use super::model::{AXES, Bounds, Model, Solid, across};
use super::notes::Notes;

const MAX_SOURCES: usize = 1000;
const MAX_STRUCTURES_PER_MEDIUM: usize = 1000;

/// Every check that needs no grid.
pub(crate) fn setup(model: &Model, notes: &mut Notes) {
    let size = model.size();
    if !size.iter().all(|side| side.is_finite()) || size == [0.0; 3] {
        return notes.error(
            "size",
            "must be finite, and above 0 along at least one axis",
        );
    }
    if model.sources.len() > MAX_SOURCES {
        return notes.error("sources", format!("has more than {MAX_SOURCES} entries"));
    }
    version(model, notes);
    names(model, notes);
    structures(model, notes);
    for axis in 0..3 {
        boundary(model, axis, notes);
    }
    sources::check(model, notes);
    monitors::check(model, notes);
    if model.node["relax_courant"].is_true() {
        let message =
            "needs the licensed package `tidy3d-extras` to work out the time step; set it to false";
        notes.error("relax_courant", message);
    }
    if !model.node["lumped_elements"].items().is_empty() && size.contains(&0.0) {
        notes.error(
            "size",
            "must be above 0 along every axis with `lumped_elements`",
        );
    }
    let refinements = &model.node["grid_spec"]["layer_refinement_specs"];
    if !(refinements.items().is_empty() && model.node["lumped_elements"].items().is_empty()) {
        let what =
            "refinement for layers and lumped elements, so the true cell count may be higher";
        notes.unchecked("grid_spec", what);
    }
}

fn version(model: &Model, notes: &mut Notes) {
    let release = |version: &str| {
        let mut numbers = version
            .split('.')
            .map(|number| number.trim().parse::<u32>().ok());
        Some((numbers.next()??, numbers.next()??))
    };
    let known = super::CLIENT_VERSION;
    match release(model.node["version"].text()) {
        None => notes.error("version", format!("must be a version such as \"{known}\"")),
        written if written != release(known) => {
            notes.unchecked(
                "version",
                format!("what differs between this version and {known}"),
            );
        }
        Some(_) => {}
    }
}

fn names(model: &Model, notes: &mut Notes) {
    for list in ["structures", "sources", "monitors"] {
        let mut seen = HashSet::new();
        for (index, item) in model.node[list].items().iter().enumerate() {
            let name = item["name"].text();
            if !name.is_empty() && !seen.insert(name) {
                let message = format!("is already taken in `{list}`: {name:.60}");
                notes.error(format!("{list}[{index}].name"), message);
            }
        }
    }
}

fn structures(model: &Model, notes: &mut Notes) {
    let mut uses = vec![0; model.media.len()];
    for structure in &model.structures {
        let path = || format!("structures[{}]", structure.position);
        uses[structure.medium] += 1;
        if uses[structure.medium] == MAX_STRUCTURES_PER_MEDIUM + 1 {
            let message = format!(
                "more than {MAX_STRUCTURES_PER_MEDIUM} structures share this medium; join them in a `GeometryGroup`"
            );
            notes.error(path(), message);
        }
        let is_sheet = model.media[structure.medium].node.kind() == "Medium2D";
        let parts = structure.geometry.parts();
        if is_sheet
            && parts
                .iter()
                .any(|part| part.bounds.size().iter().all(|side| *side > 1e-9))
        {
            notes.error(path(), "a `Medium2D` needs a geometry of zero thickness");
        }
    }
}

fn boundary(model: &Model, axis: usize, notes: &mut Notes) {
    let path = format!("boundary_spec.{}", AXES[axis]);
    let edges = model.edges(axis);
    let is_bloch = edges[0].kind == "BlochBoundary";
    let is_symmetric = model.symmetry[axis] != 0.0;
    if model.size()[axis] == 0.0 {
        let written = &model.node["boundary_spec"][AXES[axis]];
        let was_replaced = edges[0].node.is_null();
        if is_symmetric {
            notes.error(
                format!("symmetry[{axis}]"),
                "must be 0 along an axis of zero size",
            );
        } else if is_bloch
            || edges[0].node != edges[1].node
            || (was_replaced && written["plus"] != written["minus"])
        {
            notes.error(
                &path,
                "an axis of zero size needs equal sides that are not Bloch; use `Periodic`",
            );
        }
    } else if is_symmetric && is_bloch {
        notes.error(
            &path,
            "Bloch boundaries cannot be combined with symmetry along their axis",
        );
    } else if is_symmetric && !edges[0].node.is_like(edges[1].node) {
        notes.error(
            &path,
            "symmetry needs the same boundary on both sides of its axis",
        );
    }
    for (side, edge) in edges.iter().enumerate() {
        if edge.kind == "ABCBoundary" && edge.node["permittivity"].is_null() {
            let path = format!("{path}.{}", ["minus", "plus"][side]);
            let media = media_on(model, &model.domain.face(axis, side), &path, notes);
            if (media.len() > 1 && !model.size().contains(&0.0))
                || media
                    .iter()
                    .any(|&medium| model.media[medium].is_anisotropic())
            {
                notes.error(
                    path,
                    "needs one isotropic medium on its side, or a `permittivity`",
                );
            }
        }
    }
}

/// Touching the domain's side from outside is not enough, except along an axis of zero size.
fn check_inside(model: &Model, region: &Bounds, path: &str, notes: &mut Notes) -> bool {
    let domain = &model.domain;
    let enters =
        |axis: usize| region.low[axis] < domain.high[axis] && domain.low[axis] < region.high[axis];
    let is_inside =
        domain.meets(region) && (0..3).all(|axis| model.size()[axis] == 0.0 || enters(axis));
    if !is_inside {
        let message = format!(
            "lies outside the domain, which spans {:?} to {:?} µm; move it or enlarge `size`",
            domain.low, domain.high
        );
        notes.error(path, message);
    }
    is_inside
}

/// The media on a plane; none if the geometry is too intricate to tell, which is noted.
fn media_on(model: &Model, plane: &Bounds, path: &str, notes: &mut Notes) -> BTreeSet<usize> {
    let axis = plane
        .flat_axes()
        .into_iter()
        .find(|&axis| model.size()[axis] > 0.0);
    let axis = axis.or(plane.flat_axes().first().copied()).unwrap_or(0);
    let Some(mut media) = model.media_on(plane, axis) else {
        notes.unchecked(
            path,
            "which media lie on this plane, as the geometry is too intricate",
        );
        return BTreeSet::new();
    };
    // A sheet that stands on the plane covers no area, but the official client counts it.
    for (rank, structure) in model.structures.iter().enumerate() {
        let sheet = &structure.geometry;
        if sheet.bounds.flat_axes().len() == 1
            && matches!(sheet.solid, Solid::Box)
            && let Some(line) = sheet.bounds.overlap(plane)
            && !(model.structures[rank + 1..].iter())
                .any(|later| later.geometry.bounds.meets(&line))
        {
            media.insert(structure.medium);
        }
    }
    media
}

/// Checks a plane on which modes are solved.
fn mode_plane(model: &Model, node: &Node, path: &str, notes: &mut Notes) {
    let (plane, center) = (Bounds::of(node), model.center());
    let straddles = |axis: usize| {
        model.symmetry[axis] != 0.0
            && plane.low[axis] < center[axis]
            && node["center"][axis].number() != center[axis]
    };
    if ["ModeSource", "ModeMonitor", "ModeTimeMonitor"].contains(&node.kind())
        && let Some(axis) = (0..3).find(|&axis| straddles(axis))
    {
        let message = format!(
            "must be centred on the {} symmetry plane or lie wholly above it",
            AXES[axis]
        );
        notes.error(path, message);
    }
    let spec = &node["mode_spec"];
    if let (Some(radius), Some(inside)) =
        (spec["bend_radius"].optional(), plane.overlap(&model.domain))
    {
        let normal = inside.flat_axes().first().copied().unwrap_or(0);
        let radial = across(normal)[1 - spec["bend_axis"].whole().min(1)];
        if radius.abs() <= inside.size()[radial] / 2.0 + f64::from(f32::EPSILON) {
            let message =
                "must exceed half the plane's width, or the plane holds the bend's centre";
            notes.error(format!("{path}.mode_spec.bend_radius"), message);
        }
    }
    if spec["angle_rotation"].is_true() && spec["angle_theta"].number() != 0.0 {
        notes.unchecked(
            path,
            "whether the media on this plane allow `angle_rotation`",
        );
    }
}
