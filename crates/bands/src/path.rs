//! The lines through the zone along which bands are drawn, and names for the points on them.

use serde::{Deserialize, Serialize};

use crate::zone::{add, dot};
use crate::{Point, Zone};

/// A point this close, in 1/Å, lies on a line.
const ON_LINE: f64 = 2e-3;

/// A named point of the zone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landmark {
    pub label: String,
    pub point: Point,
    /// How far along the path it lies, in 1/Å.
    pub distance: f64,
}

/// Unbroken runs of straight lines between named points.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Path {
    runs: Vec<Vec<Landmark>>,
}

impl Path {
    pub fn new(zone: &Zone, runs: &[Vec<(String, Point)>]) -> Self {
        let mut distance = 0.0;
        let mut measure = |run: &Vec<(String, Point)>| {
            let mut previous = None;
            let mark = |(label, point): &(String, Point)| {
                let from = previous.replace(*point).unwrap_or(*point);
                distance += zone.length(add(*point, from, -1.0));
                Landmark {
                    label: label.clone(),
                    point: *point,
                    distance,
                }
            };
            run.iter().map(mark).collect()
        };
        Self {
            runs: runs.iter().map(&mut measure).collect(),
        }
    }

    pub fn runs(&self) -> &[Vec<Landmark>] {
        &self.runs
    }

    /// For each run, its points with their distances: about `count` in all, evenly spaced, and
    /// every landmark among them.
    pub fn sampled(&self, count: usize) -> Vec<Vec<(f64, Point)>> {
        let total = self
            .runs
            .iter()
            .flatten()
            .last()
            .map_or(0.0, |end| end.distance);
        let sample = |run: &Vec<Landmark>| {
            let mut points: Vec<_> = run
                .iter()
                .take(1)
                .map(|start| (start.distance, start.point))
                .collect();
            for line in run.windows(2) {
                let length = line[1].distance - line[0].distance;
                let steps = ((count as f64 * length / total).round() as usize).max(1);
                points.extend((1..=steps).map(|step| along(line, step as f64 / steps as f64)));
            }
            points
        };
        self.runs.iter().map(sample).collect()
    }

    /// Where an equivalent of `point` first lies on the path, with a name such as `K` or
    /// `0.84 of Γ-X`.
    pub fn locate(&self, zone: &Zone, point: Point) -> Option<Landmark> {
        let mut landmarks = self.runs.iter().flatten();
        if let Some(landmark) = landmarks.find(|mark| zone.distance(point, mark.point) < ON_LINE) {
            return Some(landmark.clone());
        }
        self.runs
            .iter()
            .flat_map(|run| run.windows(2))
            .find_map(|line| {
                let middle = along(line, 0.5).1;
                let direction = zone.cartesian(add(line[1].point, line[0].point, -1.0));
                zone.star(point).find_map(|image| {
                    let offset = zone.fold(add(image, middle, -1.0));
                    let fraction =
                        0.5 + dot(zone.cartesian(offset), direction) / dot(direction, direction);
                    let (distance, nearest) = along(line, fraction.clamp(0.0, 1.0));
                    (zone.length(add(add(middle, offset, 1.0), nearest, -1.0)) < ON_LINE).then(
                        || Landmark {
                            label: format!("{fraction:.2} of {}-{}", line[0].label, line[1].label),
                            point: nearest,
                            distance,
                        },
                    )
                })
            })
    }
}

fn along(line: &[Landmark], fraction: f64) -> (f64, Point) {
    let (start, end) = (&line[0], &line[1]);
    let distance = start.distance + fraction * (end.distance - start.distance);
    (
        distance,
        add(start.point, add(end.point, start.point, -1.0), fraction),
    )
}
