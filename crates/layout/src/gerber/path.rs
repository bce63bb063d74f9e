//! The way of one `D01`, and the area that an aperture covers along it.

use std::f64::consts::{FRAC_PI_2, TAU};

use anyhow::{Context, Result, ensure};

use crate::plane::{
    Point, Ring, anticlockwise, arc, arc_between, circle, direction, distance, sides, stroke,
};

/// The radii at the two ends of an arc may differ by this length plus this share, from rounding.
const RADIUS_TOLERANCE_MM: f64 = 0.05;
const RADIUS_TOLERANCE: f64 = 0.02;
/// Rounding may take an arc this far beyond its quadrant, in radians.
const QUADRANT_TOLERANCE: f64 = 0.2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Motion {
    Straight,
    Clockwise,
    Anticlockwise,
}

/// A straight line, or an arc.
pub(super) struct Segment {
    pub(super) start: Point,
    pub(super) end: Point,
    turn: Option<Turn>,
}

#[derive(Clone, Copy)]
struct Turn {
    centre: Point,
    /// Positive anticlockwise.
    sweep: f64,
}

impl Segment {
    /// `offset` leads from the start to an arc's centre. Within one quadrant it has no signs.
    pub(super) fn new(
        [start, end]: [Point; 2],
        motion: Motion,
        [i, j]: Point,
        is_single_quadrant: bool,
    ) -> Result<Self> {
        if motion == Motion::Straight || [i, j] == [0.0; 2] || (is_single_quadrant && start == end)
        {
            let turn = None;
            return Ok(Self { start, end, turn });
        }
        let sense = if motion == Motion::Clockwise {
            -1.0
        } else {
            1.0
        };
        let about = |[i, j]: Point| {
            let centre = [start[0] + i, start[1] + j];
            let angle = sense * (direction(centre, end) - direction(centre, start));
            let sweep = sense
                * if start == end {
                    TAU
                } else {
                    angle.rem_euclid(TAU)
                };
            Turn { centre, sweep }
        };
        let mismatch = |turn: &Turn| (distance(turn.centre, end) - i.hypot(j)).abs();
        let turn = if is_single_quadrant {
            let turns = [[i, j], [-i, j], [i, -j], [-i, -j]].map(about).into_iter();
            turns
                .filter(|turn| turn.sweep.abs() <= FRAC_PI_2 + QUADRANT_TOLERANCE)
                .min_by(|a, b| mismatch(a).total_cmp(&mismatch(b)))
                .context("the arc spans more than a quadrant, but `G74` is in force")?
        } else {
            about([i, j])
        };
        ensure!(
            mismatch(&turn) <= RADIUS_TOLERANCE_MM + RADIUS_TOLERANCE * i.hypot(j),
            "the arc's ends do not lie on one circle about its centre"
        );
        let turn = Some(turn);
        Ok(Self { start, end, turn })
    }

    pub(super) fn points(&self) -> Vec<Point> {
        match self.turn {
            None => vec![self.start, self.end],
            Some(Turn { centre, sweep }) => arc_between(self.start, self.end, centre, sweep),
        }
    }

    /// What a round aperture covers.
    pub(super) fn stroked(&self, diameter: f64) -> Vec<Ring> {
        if diameter == 0.0 {
            return Vec::new();
        }
        let Some(Turn { centre, sweep }) = self.turn else {
            return vec![stroke(self.start, self.end, diameter)];
        };
        let radius = distance(centre, self.start).midpoint(distance(centre, self.end));
        let (first, half) = (direction(centre, self.start), diameter / 2.0);
        let band = [
            arc(centre, radius + half, first, sweep),
            arc(centre, (radius - half).max(0.0), first + sweep, -sweep),
        ];
        vec![
            anticlockwise(band.concat()),
            circle(self.start, half),
            circle(self.end, half),
        ]
    }
}

/// What an aperture of any shape covers between two points: itself at both, and each side's trace.
pub(super) fn swept(aperture: &[Ring], ends: [Point; 2]) -> Vec<Ring> {
    let at = |[x, y]: Point, corner: Point| [x + corner[0], y + corner[1]];
    let [start, end] = ends;
    let mut rings = Vec::new();
    for ring in aperture {
        rings.extend(ends.map(|place| ring.iter().map(|&corner| at(place, corner)).collect()));
        let trace = |[a, b]: [Point; 2]| vec![at(start, a), at(start, b), at(end, b), at(end, a)];
        rings.extend(sides(ring).map(trace).map(anticlockwise));
    }
    rings
}
