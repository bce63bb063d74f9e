//! DXF's polylines, ellipses and splines as chords.

use std::f64::consts::{FRAC_PI_2, TAU};

use anyhow::{Result, ensure};

use crate::budget::Budget;
use crate::plane::{
    ARC_TOLERANCE_MM, Point, Rectangle, Ring, Transform, anticlockwise, arc, arc_between,
    direction, distance, towards,
};

/// An arc that bulges less than this is a straight line.
const LEAST_BULGE: f64 = 1e-7;
/// A corner of a wide polyline reaches at most this many half-widths from its vertex.
const MITRE_LIMIT: f64 = 4.0;
const MAX_SPLINE_DEGREE: usize = 10;
/// Each span of a spline is halved at least and at most this many times.
const SPLINE_HALVINGS: [u32; 2] = [2, 10];

/// A polyline's vertex, with the values of the segment that starts there.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Vertex {
    pub(super) point: Point,
    /// The tangent of a quarter of the arc's angle, which is positive anticlockwise.
    pub(super) bulge: f64,
    /// The widths at the segment's start and end.
    pub(super) widths: [f64; 2],
}

pub(super) struct Polyline {
    pub(super) vertices: Vec<Vertex>,
    pub(super) is_closed: bool,
}

/// One segment of a polyline.
struct Leg {
    vertex: Vertex,
    end: Point,
}

impl Leg {
    fn sweep(&self) -> f64 {
        4.0 * self.vertex.bulge.atan()
    }

    fn centre(&self) -> Option<Point> {
        let (start, bulge) = (self.vertex.point, self.vertex.bulge);
        let middle = Rectangle::between(start, self.end).centre();
        let aside = distance(start, self.end) * (1.0 - bulge * bulge) / (4.0 * bulge);
        (bulge.abs() > LEAST_BULGE)
            .then(|| towards(middle, direction(start, self.end) + FRAC_PI_2, aside))
    }

    fn points(&self) -> Vec<Point> {
        match self.centre() {
            Some(centre) => arc_between(self.vertex.point, self.end, centre, self.sweep()),
            None => vec![self.vertex.point, self.end],
        }
    }

    /// The directions of travel at the start and at the end.
    fn headings(&self) -> [f64; 2] {
        let chord = direction(self.vertex.point, self.end);
        [chord - self.sweep() / 2.0, chord + self.sweep() / 2.0]
    }

    fn band(&self) -> Ring {
        let points = self.points();
        let [first, last] = self.vertex.widths;
        let centre = self.centre();
        let beside = |sign: f64| {
            points
                .iter()
                .enumerate()
                .map(move |(index, &point)| (sign, index, point))
        };
        let corner = |(sign, index, point): (f64, usize, Point)| {
            let width = first + (last - first) * index as f64 / (points.len() - 1) as f64;
            let across = match centre {
                Some(centre) => direction(centre, point),
                None => direction(self.vertex.point, self.end) + FRAC_PI_2,
            };
            let inner_limit = centre.map_or(f64::INFINITY, |centre| distance(centre, point));
            towards(point, across, (sign * width / 2.0).max(-inner_limit))
        };
        anticlockwise(beside(1.0).chain(beside(-1.0).rev()).map(corner).collect())
    }

    /// The outer corner between this segment and the next. It reaches back into both, so that
    /// rounding cannot part them.
    fn mitre(&self, next: &Self) -> Ring {
        let ([_, incoming], [outgoing, _]) = (self.headings(), next.headings());
        let turn = (outgoing - incoming + TAU / 2.0).rem_euclid(TAU) - TAU / 2.0;
        let outwards = -turn.signum() * FRAC_PI_2;
        let half = self.vertex.widths[1].min(next.vertex.widths[0]) / 2.0;
        let reach = Some(1.0 / (turn / 2.0).cos()).filter(|&reach| reach <= MITRE_LIMIT);
        let overlap = ARC_TOLERANCE_MM.min(half);
        anticlockwise(vec![
            towards(self.end, incoming, -overlap),
            towards(self.end, incoming + outwards, half),
            towards(
                self.end,
                incoming + outwards + turn / 2.0,
                half * reach.unwrap_or(1.0),
            ),
            towards(self.end, outgoing + outwards, half),
            towards(self.end, outgoing, overlap),
        ])
    }
}

impl Polyline {
    fn legs(&self) -> Vec<Leg> {
        let closing = self.vertices.first().filter(|_| self.is_closed);
        let ends = self.vertices.iter().skip(1).chain(closing);
        let pairs = self.vertices.iter().zip(ends);
        let legs = pairs.map(|(&vertex, end)| Leg {
            vertex,
            end: end.point,
        });
        legs.filter(|leg| leg.vertex.point != leg.end).collect()
    }

    pub(super) fn has_width(&self) -> bool {
        self.legs().iter().any(|leg| leg.vertex.widths != [0.0; 2])
    }

    pub(super) fn centre_line(&self, budget: &mut Budget) -> Result<Vec<Point>> {
        let mut points = Vec::new();
        for leg in self.legs() {
            let own = leg.points();
            budget.spend(own.len())?;
            points.pop();
            points.extend(own);
        }
        Ok(points)
    }

    /// What a polyline with a width covers. Its ends are square, and its corners mitred.
    pub(super) fn bands(&self, budget: &mut Budget) -> Result<Vec<Ring>> {
        let legs = self.legs();
        let mut rings = Vec::new();
        for leg in &legs {
            let band = leg.band();
            budget.spend(band.len())?;
            rings.push(band);
        }
        let following = legs
            .iter()
            .skip(1)
            .chain(legs.first().filter(|_| self.is_closed));
        rings.extend(
            legs.iter()
                .zip(following)
                .map(|(leg, next)| leg.mitre(next)),
        );
        Ok(rings)
    }
}

/// The anticlockwise angle from `start` to `end`, which is a full turn if they are the same.
pub(super) fn sweep_between(start: f64, end: f64) -> f64 {
    let sweep = (end - start).rem_euclid(TAU);
    if sweep < 1e-6 { TAU } else { sweep }
}

/// `major` leads from the centre to an end of the major axis, and `ratio` is minor over major.
pub(super) fn ellipse(
    centre: Point,
    major: Point,
    ratio: f64,
    start: f64,
    sweep: f64,
) -> Vec<Point> {
    let place = Transform::scaling(1.0, ratio)
        .then(Transform::rotation(direction([0.0; 2], major).to_degrees()))
        .then(Transform::translation(centre));
    let round = arc([0.0; 2], distance([0.0; 2], major), start, sweep);
    round.into_iter().map(|point| place.point(point)).collect()
}

/// A rational B-spline.
pub(super) struct Spline {
    pub(super) degree: usize,
    pub(super) knots: Vec<f64>,
    pub(super) control_points: Vec<Point>,
    /// Empty if all are 1.
    pub(super) weights: Vec<f64>,
}

impl Spline {
    pub(super) fn points(&self, budget: &mut Budget) -> Result<Vec<Point>> {
        let count = self.control_points.len();
        ensure!(
            (1..=MAX_SPLINE_DEGREE).contains(&self.degree)
                && count > self.degree
                && self.knots.len() == count + self.degree + 1
                && self.knots.is_sorted(),
            "the spline lacks control points or knots that suit its degree; convert it to a polyline"
        );
        let mut points = Vec::new();
        for span in (self.degree..count).filter(|&span| self.knots[span] < self.knots[span + 1]) {
            points.pop();
            let before = points.len();
            points.push(self.at(span, self.knots[span]));
            self.divide(
                span,
                [self.knots[span], self.knots[span + 1]],
                0,
                &mut points,
            );
            budget.spend(points.len() - before)?;
        }
        Ok(points)
    }

    /// Adds the chords' ends over an interval of the parameter.
    fn divide(&self, span: usize, [low, high]: [f64; 2], depth: u32, points: &mut Vec<Point>) {
        let middle = low.midpoint(high);
        let [start, halfway, end] = [low, middle, high].map(|parameter| self.at(span, parameter));
        let departure = distance(halfway, Rectangle::between(start, end).centre());
        let [least, most] = SPLINE_HALVINGS;
        if depth < least || (depth < most && departure > ARC_TOLERANCE_MM) {
            self.divide(span, [low, middle], depth + 1, points);
            self.divide(span, [middle, high], depth + 1, points);
        } else {
            points.push(end);
        }
    }

    /// De Boor's algorithm, on points that are multiplied by their weights.
    fn at(&self, span: usize, parameter: f64) -> Point {
        let first = span - self.degree;
        let weighted = |index: usize| {
            let weight = self.weights.get(index).copied().unwrap_or(1.0);
            let [x, y] = self.control_points[index];
            [x * weight, y * weight, weight]
        };
        let mut points: Vec<_> = (first..=span).map(weighted).collect();
        for level in 1..=self.degree {
            for index in (level..=self.degree).rev() {
                let [low, high] = [
                    self.knots[first + index],
                    self.knots[span + 1 + index - level],
                ];
                let share = (parameter - low) / (high - low);
                let [before, own] = [points[index - 1], points[index]];
                points[index] =
                    [0, 1, 2].map(|part| before[part] + share * (own[part] - before[part]));
            }
        }
        let [x, y, weight] = points[self.degree];
        [x / weight, y / weight]
    }
}
