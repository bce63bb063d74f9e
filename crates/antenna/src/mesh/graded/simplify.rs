//! Removes the tiny lengths that would set the time step and change nothing else: the thickness of
//! a foil, and the distance between two coordinates that were meant to be one.

use std::collections::{BTreeMap, HashMap};

use simgate_space::BoxIndex;
use simgate_verifier::{Finding, Status};

use super::CellSizes;
use crate::check::Check;
use crate::geometry::{Axis, Bounds, Side};
use crate::scene::{Primitive, Scene};
use crate::shape::Shape;

/// A conductor thinner than this fraction of the unrefined edge cell is solved as a sheet.
const FOIL_FRACTION: f64 = 1.0 / 8.0;
/// Coordinates are merged if they are closer than this many millimetres, and than the following
/// fraction of both the wavelength and the structure.
const MAX_MERGED_MM: f64 = 0.005;
const MAX_MERGED_FRACTION: f64 = 1e-4;
const MAX_MERGE_FINDINGS: usize = 3;

/// A scene without its tiny lengths, and a finding on each of the first pairs that were merged.
pub(crate) struct Simplified {
    pub(crate) scene: Scene,
    pub(crate) findings: Vec<Finding>,
}

/// One coordinate of a body or a port.
struct Coordinate {
    position: f64,
    owner: String,
    /// The owner's bounds, if it is a conductor.
    metal: Option<Bounds>,
    /// False for a vertex within the owner's bounds, which is close to another only by chance.
    is_face: bool,
}

pub(crate) fn simplify(scene: &Scene) -> Simplified {
    let mut scene = scene.rounded();
    let mut findings = Vec::new();
    let thickest_foil = foil_thickness(&scene);
    for axis in Axis::ALL {
        flatten_foils(&mut scene, axis, thickest_foil);
        findings.extend(merge_close_coordinates(&mut scene, axis));
    }
    findings.sort_by_key(|finding| finding.status.severity_rank());
    findings.truncate(MAX_MERGE_FINDINGS);
    Simplified { scene, findings }
}

/// The thickness below which a layer gets no cells of its own.
pub(crate) fn foil_thickness(scene: &Scene) -> f64 {
    FOIL_FRACTION * CellSizes::of(scene).unrefined_edge()
}

/// The distance within which two coordinates are taken to be one.
pub(crate) fn merging_distance(scene: &Scene) -> f64 {
    let size = scene.bounds().map_or(0.0, |bounds| bounds.longest_side());
    MAX_MERGED_MM.min(MAX_MERGED_FRACTION * size.min(scene.band.shortest_wavelength()))
}

/// Makes each foil a sheet, and moves what ends within its thickness onto that sheet.
fn flatten_foils(scene: &mut Scene, axis: Axis, thickest: f64) {
    let is_foil = |primitive: &Primitive| {
        let size = primitive.shape.bounds().size();
        primitive.material.conducts()
            && (f64::MIN_POSITIVE..thickest).contains(&size[axis])
            && axis
                .across()
                .iter()
                .all(|&across| size[across] > 2.0 * size[axis])
    };
    // The foils of one layer have the same faces, and get the same plane.
    let mut layers: BTreeMap<[u64; 2], Vec<Bounds>> = BTreeMap::new();
    for foil in scene
        .primitives
        .iter()
        .filter(|primitive| is_foil(primitive))
    {
        let bounds = foil.shape.bounds();
        let faces = bounds.span(axis).map(|face| (face + 0.0).to_bits());
        layers.entry(faces).or_default().push(bounds);
    }
    for (faces, foils) in layers {
        let span @ [low, high] = faces.map(f64::from_bits);
        let foils: BoxIndex<()> = foils.into_iter().map(|bounds| (bounds, ())).collect();
        let touches_layer = |bounds: Bounds| foils.intersecting(&bounds).next().is_some();
        let plane = span[working_face(scene, axis, span, thickest, &touches_layer)];
        let onto_plane = &mut |position| {
            if (low..=high).contains(&position) {
                plane
            } else {
                position
            }
        };
        for primitive in &mut scene.primitives {
            let bounds = primitive.shape.bounds();
            let [start, stop] = bounds.span(axis).map(&mut *onto_plane);
            let would_vanish = start == stop && bounds.size()[axis] > 0.0 && !is_foil(primitive);
            if would_vanish || !touches_layer(bounds) {
                continue;
            }
            match &mut primitive.shape {
                Shape::Cylinder(disc) if start == stop => {
                    primitive.shape = Shape::Polygon(disc.section(axis, plane));
                }
                shape => shape.remap(axis, onto_plane),
            }
        }
        for port in scene
            .ports
            .iter_mut()
            .filter(|port| touches_layer(port.bounds()))
        {
            let [start, stop] = port.bounds().span(axis).map(&mut *onto_plane);
            if start != stop || port.voltage_axis() != axis {
                port.remap(axis, onto_plane);
            }
        }
    }
}

/// The face of a layer of foil that carries the field: the one against a board, or else against
/// any dielectric, or else the one that a port ends on.
fn working_face(
    scene: &Scene,
    axis: Axis,
    span: [f64; 2],
    thickest: f64,
    touches_layer: &impl Fn(Bounds) -> bool,
) -> Side {
    let adjoins = |bounds: Bounds, side: Side| {
        bounds.span(axis)[side.opposite()] == span[side] && touches_layer(bounds)
    };
    // A foil may be drawn inside its board, and a coating counts for nothing beside a board.
    let lies_beyond = |bounds: Bounds, side: Side| {
        let depth = |end: Side| (bounds.span(axis)[end] - span[side]) * side.outward();
        depth(side.opposite()) <= 0.0 && depth(side) >= thickest && touches_layer(bounds)
    };
    let evidence = |side: Side| {
        let mut dielectrics = scene
            .dielectrics()
            .filter(|body| !body.material.is_vacuum());
        (
            dielectrics.any(|body| lies_beyond(body.shape.bounds(), side)),
            scene
                .dielectrics()
                .any(|body| !body.material.is_vacuum() && adjoins(body.shape.bounds(), side)),
            scene.ports.iter().any(|port| adjoins(port.bounds(), side)),
        )
    };
    if evidence(Side::High) > evidence(Side::Low) {
        Side::High
    } else {
        Side::Low
    }
}

/// Moves each group of nearly equal coordinates to the one that is used most.
fn merge_close_coordinates(scene: &mut Scene, axis: Axis) -> Vec<Finding> {
    let distance = merging_distance(scene);
    let mut moves: HashMap<u64, f64> = HashMap::new();
    let mut findings = Vec::new();
    let all = movable_coordinates(scene, axis, distance);
    let mut rest = all.as_slice();
    while let [first, ..] = rest {
        let count = rest.partition_point(|next| next.position - first.position < distance);
        let group;
        (group, rest) = rest.split_at(count.max(1));
        let equal = || group.chunk_by(|a, b| a.position == b.position);
        let Some(kept) = equal().max_by_key(|same| same.len()) else {
            continue;
        };
        for moved in equal().filter(|same| same[0].position != kept[0].position) {
            moves.insert(moved[0].position.to_bits(), kept[0].position);
            findings.extend(merge_finding(moved, kept, axis, distance));
        }
    }
    let merged = &mut |position: f64| *moves.get(&(position + 0.0).to_bits()).unwrap_or(&position);
    for primitive in &mut scene.primitives {
        primitive.shape.remap(axis, merged);
    }
    for port in &mut scene.ports {
        port.remap(axis, merged);
    }
    findings
}

/// The coordinates along `axis` in ascending order, without the faces of a film or a gap that is
/// itself thinner than `distance`.
fn movable_coordinates(scene: &mut Scene, axis: Axis, distance: f64) -> Vec<Coordinate> {
    let mut coordinates = Vec::new();
    let mut thin_faces = Vec::new();
    let mut add = |owner: &str, bounds: Bounds, conducts: bool, position: f64| {
        if (f64::MIN_POSITIVE..distance).contains(&bounds.size()[axis]) {
            thin_faces.push(position);
        }
        coordinates.push(Coordinate {
            position: position + 0.0,
            owner: owner.to_owned(),
            metal: conducts.then_some(bounds),
            is_face: bounds.span(axis).contains(&position),
        });
        position
    };
    for Primitive {
        name,
        material,
        shape,
        ..
    } in &mut scene.primitives
    {
        let (owner, bounds) = (format!("`{name}`"), shape.bounds());
        shape.remap(axis, &mut |position| {
            add(&owner, bounds, material.conducts(), position)
        });
    }
    for port in &mut scene.ports {
        let (owner, bounds) = (port.label(), port.bounds());
        port.remap(axis, &mut |position| add(&owner, bounds, false, position));
    }
    coordinates.retain(|coordinate| !thin_faces.contains(&coordinate.position));
    coordinates.sort_by(|a, b| a.position.total_cmp(&b.position));
    coordinates
}

/// Says whose coordinates were merged. It is a warning if that closed a gap between conductors.
fn merge_finding(
    moved: &[Coordinate],
    kept: &[Coordinate],
    axis: Axis,
    distance: f64,
) -> Option<Finding> {
    let pairs = || {
        let all = moved
            .iter()
            .flat_map(|first| kept.iter().map(move |second| (first, second)));
        all.filter(|(first, second)| first.owner != second.owner)
    };
    let closes_gap = |(first, second): &(&Coordinate, &Coordinate)| {
        (first.metal.zip(second.metal))
            .is_some_and(|(a, b)| !a.touches(&b) && a.grown(distance).touches(&b))
    };
    let joined = pairs().find(closes_gap);
    let (first, second) =
        joined.or_else(|| pairs().find(|(first, second)| first.is_face && second.is_face))?;
    let (status, outcome) = match joined {
        Some(_) => (Status::Warn, "were joined"),
        None => (Status::Info, "were given the same coordinate"),
    };
    let detail = format!(
        "{} and {} are only {:.2} µm apart at {axis} = {} mm, and {outcome}",
        first.owner,
        second.owner,
        1e3 * (first.position - second.position).abs(),
        second.position
    );
    let fix = "give both the same coordinate, or widen the gap if it is meant";
    Some(Finding::new(Check::NearlyCoincident, status, detail).with_fix(fix))
}
