//! Divides a cell into triangles, along the interfaces that cross it.

use crate::section::Section;
use crate::triangle::Triangle;
use crate::waveguide::{Point, across};

/// A chord that lies farther from an interface than this share of its length does not follow it.
const MAX_BULGE: f64 = 0.3;

/// A point on the rim of a cell.
#[derive(Clone, Copy)]
pub(crate) struct RimPoint {
    pub(crate) vertex: usize,
    pub(crate) position: Point,
    /// The medium inside the rim from this point to the next.
    pub(crate) medium: usize,
}

/// A triangle whose corners are in the order of their vertices.
pub(crate) struct Piece {
    pub(crate) vertices: [usize; 3],
    pub(crate) outline: Triangle,
    pub(crate) medium: usize,
}

/// A straight cut that stands for an interface.
#[derive(Clone, Copy)]
struct Chord {
    vertices: [usize; 2],
    /// From the chord's middle to the interface.
    bulge: Point,
}

/// Cuts off one run of a medium after another, until a single medium is left. `rim` runs
/// anticlockwise.
pub(crate) fn divide(section: &Section<'_>, mut rim: Vec<RimPoint>) -> Vec<Piece> {
    let mut polygons = Vec::new();
    let mut chords = Vec::new();
    while let Some(cut) = best_cut(section, &rim) {
        rim.rotate_left(cut.start);
        polygons.push(rim[..=cut.length].to_vec());
        chords.extend(cut.chord);
        rim.drain(1..cut.length);
        rim[0].medium = cut.medium_beyond;
    }
    polygons.push(rim);
    let mut pieces: Vec<Piece> = polygons
        .iter()
        .flat_map(|it| triangles(it, &chords).1)
        .collect();
    // A side that bulges through its triangle would turn it inside out.
    if !pieces.iter().all(|piece| piece.outline.is_valid()) {
        for piece in &mut pieces {
            piece.outline.bulges = Default::default();
        }
    }
    pieces
}

struct Cut {
    /// The first point of the run, and the number of the rim's segments in it.
    start: usize,
    length: usize,
    chord: Option<Chord>,
    medium_beyond: usize,
    /// The distance from the chord to the interface, over the chord's length.
    misfit: f64,
}

fn best_cut(section: &Section<'_>, rim: &[RimPoint]) -> Option<Cut> {
    let at = |index: usize| rim[index % rim.len()];
    let before = |index: usize| at(index + rim.len() - 1);
    let starts = (0..rim.len()).filter(|&index| before(index).medium != at(index).medium);
    let cut = |start: usize| {
        let first = at(start);
        let length = (1..rim.len()).find(|it| at(start + it).medium != first.medium)?;
        let last = at(start + length);
        let ends = [first.position, last.position];
        let mut cut = Cut {
            start,
            length,
            chord: None,
            medium_beyond: last.medium,
            misfit: MAX_BULGE,
        };
        let is_along_rim = (0..2).any(|axis| {
            (0..=length).all(|it| at(start + it).position[axis] == first.position[axis])
        });
        if !is_along_rim && let Some((bulge, beyond)) = interface_near(section, ends, first.medium)
        {
            cut.misfit = bulge[0].hypot(bulge[1]) / distance(ends);
            if [before(start).medium, last.medium].contains(&beyond) {
                cut.medium_beyond = beyond;
            }
            // The neighbouring cell shares a chord that lies on the rim, so that one stays straight.
            let is_on_rim = (0..2).any(|axis| {
                (length..=rim.len()).all(|it| at(start + it).position[axis] == first.position[axis])
            });
            cut.chord = (!is_on_rim).then_some(Chord {
                vertices: [first.vertex.min(last.vertex), first.vertex.max(last.vertex)],
                bulge,
            });
        }
        Some(cut)
    };
    starts
        .filter_map(cut)
        .min_by(|left, right| left.misfit.total_cmp(&right.misfit))
}

/// The way from a chord's middle to the nearest surface of `medium`, and the medium beyond it.
fn interface_near(
    section: &Section<'_>,
    ends: [Point; 2],
    medium: usize,
) -> Option<(Point, usize)> {
    let [start, end] = ends;
    let middle = [0, 1].map(|axis| start[axis].midpoint(end[axis]));
    let along = [0, 1].map(|axis| (end[axis] - start[axis]) / distance(ends));
    let axis = usize::from(along[0].abs() > along[1].abs());
    let trace = section.trace(axis, middle[across(axis)]);
    let sides = trace.media.array_windows().zip(&trace.interfaces);
    let surfaces = sides.filter_map(|(&[below, above], at)| {
        let beyond = if below == medium { above } else { below };
        (below == medium || above == medium).then_some((at - middle[axis], beyond))
    });
    let (offset, beyond) = surfaces.min_by(|left, right| left.0.abs().total_cmp(&right.0.abs()))?;
    let mut bulge = [0.0; 2];
    bulge[axis] = offset;
    (offset.abs() < MAX_BULGE * distance(ends)).then_some((bulge, beyond))
}

fn distance([start, end]: [Point; 2]) -> f64 {
    (end[0] - start[0]).hypot(end[1] - start[1])
}

/// The triangles of a convex polygon whose worst one is best, and that one's quality.
fn triangles(polygon: &[RimPoint], chords: &[Chord]) -> (f64, Vec<Piece>) {
    /// The search is exponential, so in a polygon with more corners only a few apexes are tried.
    const MAX_SEARCHED_CORNERS: usize = 8;
    let [first, .., last] = polygon else {
        return (f64::INFINITY, Vec::new());
    };
    let stride = if polygon.len() > MAX_SEARCHED_CORNERS {
        polygon.len() / 3
    } else {
        1
    };
    let with_apex = |apex: usize| {
        let piece = piece([*first, polygon[apex], *last], chords);
        let (before, mut pieces) = triangles(&polygon[..=apex], chords);
        let (after, others) = triangles(&polygon[apex..], chords);
        let quality = piece.outline.quality();
        pieces.extend(others);
        pieces.extend((quality > 0.0).then_some(piece));
        (quality.min(before).min(after), pieces)
    };
    let choices = (stride..polygon.len() - 1).step_by(stride).map(with_apex);
    let best = choices.max_by(|left, right| left.0.total_cmp(&right.0));
    best.unwrap_or((f64::INFINITY, Vec::new()))
}

fn piece(mut corners: [RimPoint; 3], chords: &[Chord]) -> Piece {
    let medium = corners[0].medium;
    corners.sort_by_key(|corner| corner.vertex);
    let vertices = corners.map(|corner| corner.vertex);
    let bulge = |side: [usize; 2]| {
        let chord = chords
            .iter()
            .find(|chord| chord.vertices == side.map(|it| vertices[it]));
        chord.map_or([0.0; 2], |chord| chord.bulge)
    };
    Piece {
        vertices,
        outline: Triangle {
            corners: corners.map(|corner| corner.position),
            bulges: Triangle::SIDES.map(bulge),
        },
        medium,
    }
}
