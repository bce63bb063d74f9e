//! Arcs as chords, and the outline of a stroke.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use super::{Point, Ring, direction, distance, towards};

/// The furthest that a chord lies from its arc.
pub(crate) const ARC_TOLERANCE_MM: f64 = 0.001;
/// The most chords of a full circle keep that tolerance up to a radius of 3.4 m.
const CHORDS_OF_A_CIRCLE: [f64; 2] = [16.0, 4096.0];
/// A corner closer than this fraction of a step to an end of its arc is left out.
const LEAST_STEP: f64 = 0.01;

/// The angle of one chord. Corners lie at its multiples, and so on the axes and the diagonals,
/// where they meet those of neighbouring pads and tracks.
fn step(radius: f64) -> f64 {
    let [least, most] = CHORDS_OF_A_CIRCLE;
    let chords = PI * (radius.abs() / (2.0 * ARC_TOLERANCE_MM)).sqrt();
    TAU / ((chords / 8.0).ceil() * 8.0).max(least).min(most)
}

/// The angles of an arc's corners, both ends included. `sweep` is at most a full turn.
fn angles(radius: f64, start: f64, sweep: f64) -> Vec<f64> {
    let (start, sweep, step) = (start % TAU, sweep.clamp(-TAU, TAU), step(radius));
    let end = start + sweep;
    let first = (start.min(end) / step + LEAST_STEP).ceil() as i32;
    let last = (start.max(end) / step - LEAST_STEP).floor() as i32;
    let mut inner: Vec<_> = (first..=last)
        .map(|index| f64::from(index) * step)
        .collect();
    if sweep < 0.0 {
        inner.reverse();
    }
    [vec![start], inner, vec![end]].concat()
}

/// An arc from the angle `start` through `sweep`, which is positive anticlockwise.
pub(crate) fn arc(centre: Point, radius: f64, start: f64, sweep: f64) -> Vec<Point> {
    let angles = angles(radius, start, sweep).into_iter();
    angles.map(|angle| towards(centre, angle, radius)).collect()
}

/// An arc that ends exactly at two points, whose distances from `centre` may differ by rounding.
pub(crate) fn arc_between(start: Point, end: Point, centre: Point, sweep: f64) -> Vec<Point> {
    let [first_radius, last_radius] = [start, end].map(|point| distance(centre, point));
    let first_angle = direction(centre, start);
    let angles = angles(first_radius, first_angle, sweep);
    let inner = angles[1..angles.len() - 1].iter().map(|&angle| {
        let fraction = (angle - first_angle) / sweep;
        let radius = first_radius + fraction * (last_radius - first_radius);
        towards(centre, angle, radius)
    });
    [start].into_iter().chain(inner).chain([end]).collect()
}

pub fn circle(centre: Point, radius: f64) -> Ring {
    let mut ring = arc(centre, radius, 0.0, TAU);
    ring.pop();
    ring
}

/// A polygon with its corners on a circle, the first of them at `first_angle`.
pub(crate) fn regular_polygon(centre: Point, radius: f64, corners: u32, first_angle: f64) -> Ring {
    let angle = |index: u32| first_angle + TAU * f64::from(index) / f64::from(corners);
    (0..corners)
        .map(|index| towards(centre, angle(index), radius))
        .collect()
}

/// What a round pen covers on its way from `start` to `end`.
pub(crate) fn stroke(start: Point, end: Point, diameter: f64) -> Ring {
    let (heading, radius) = (direction(start, end), diameter / 2.0);
    [
        arc(end, radius, heading - FRAC_PI_2, PI),
        arc(start, radius, heading + FRAC_PI_2, PI),
    ]
    .concat()
}
