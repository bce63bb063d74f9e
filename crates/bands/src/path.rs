//! The k-path of a band structure, and names for the points on it.

use serde::{Deserialize, Serialize};

use crate::zone::{Point, Vector, Zone};

/// A point within this distance of the path, in 1/Å, lies on it.
const ON_PATH_DISTANCE: f64 = 2e-3;

/// A labelled k-point on the path, such as a high-symmetry point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LabelledPoint {
    pub label: String,
    pub point: Point,
    /// The distance from the start of the path, in 1/Å.
    pub distance: f64,
}

/// A k-path. A branch is a connected chain of straight segments; the path jumps between branches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Path {
    // Stored runs call this field `runs`.
    #[serde(rename = "runs")]
    branches: Vec<Vec<LabelledPoint>>,
}

/// The straight line between two successive labelled points.
struct Segment<'a> {
    start: &'a LabelledPoint,
    end: &'a LabelledPoint,
}

impl Path {
    /// Builds the path from each branch's labels and points. A jump between branches adds no distance.
    pub fn new(zone: &Zone, branches: &[Vec<(String, Point)>]) -> Self {
        let mut path = Self {
            branches: Vec::new(),
        };
        let mut distance = 0.0;
        for branch in branches {
            let mut labelled_points: Vec<LabelledPoint> = Vec::new();
            for (label, point) in branch {
                if let Some(previous) = labelled_points.last() {
                    distance += zone.length(Vector::from(*point) - Vector::from(previous.point));
                }
                labelled_points.push(LabelledPoint {
                    label: label.clone(),
                    point: *point,
                    distance,
                });
            }
            path.branches.push(labelled_points);
        }
        path
    }

    pub fn branches(&self) -> &[Vec<LabelledPoint>] {
        &self.branches
    }

    /// The labelled points, in the order of the path.
    pub fn high_symmetry_points(&self) -> Vec<Point> {
        let labelled_points = self.branches.iter().flatten();
        labelled_points.map(|labelled| labelled.point).collect()
    }

    /// Evenly spaced k-points of each branch, each after its distance along the path. There are about
    /// `count` in all, and they include every labelled point.
    pub fn sampled(&self, count: usize) -> Vec<Vec<(f64, Point)>> {
        let total = self
            .branches
            .iter()
            .flatten()
            .last()
            .map_or(0.0, |end| end.distance);
        let sample = |branch: &Vec<LabelledPoint>| {
            let mut points: Vec<_> = branch
                .iter()
                .take(1)
                .map(|start| (start.distance, start.point))
                .collect();
            for segment in segments(branch) {
                let length = segment.end.distance - segment.start.distance;
                let steps = ((count as f64 * length / total).round() as usize).max(1);
                for step in 1..=steps {
                    let fraction = step as f64 / steps as f64;
                    points.push((
                        segment.distance_at(fraction),
                        segment.point_at(fraction).into(),
                    ));
                }
            }
            points
        };
        self.branches.iter().map(sample).collect()
    }

    /// The first place on the path that is equivalent to `point`, with a label such as `K` or
    /// `0.84 of Γ-X`.
    pub fn locate(&self, zone: &Zone, point: Point) -> Option<LabelledPoint> {
        let mut labelled_points = self.branches.iter().flatten();
        if let Some(labelled) =
            labelled_points.find(|mark| zone.distance(point, mark.point) < ON_PATH_DISTANCE)
        {
            return Some(labelled.clone());
        }
        let mut all_segments = self.branches.iter().flat_map(|branch| segments(branch));
        all_segments.find_map(|segment| segment.locate(zone, point))
    }
}

impl Segment<'_> {
    fn direction(&self) -> Vector {
        Vector::from(self.end.point) - Vector::from(self.start.point)
    }

    fn point_at(&self, fraction: f64) -> Vector {
        Vector::from(self.start.point) + fraction * self.direction()
    }

    fn distance_at(&self, fraction: f64) -> f64 {
        self.start.distance + fraction * (self.end.distance - self.start.distance)
    }

    /// Projects each symmetry image of `point` onto the segment, until one lies on it.
    fn locate(&self, zone: &Zone, point: Point) -> Option<LabelledPoint> {
        let middle = self.point_at(0.5);
        let direction = zone.cartesian(self.direction());
        for image in zone.star(point.into()) {
            let offset = zone.fold(image - middle);
            let fraction = 0.5 + zone.cartesian(offset).dot(&direction) / direction.norm_squared();
            let clamped = fraction.clamp(0.0, 1.0);
            let nearest = self.point_at(clamped);
            if zone.length(middle + offset - nearest) < ON_PATH_DISTANCE {
                return Some(LabelledPoint {
                    label: format!("{fraction:.2} of {}-{}", self.start.label, self.end.label),
                    point: nearest.into(),
                    distance: self.distance_at(clamped),
                });
            }
        }
        None
    }
}

fn segments(branch: &[LabelledPoint]) -> impl Iterator<Item = Segment<'_>> {
    let ends = branch.iter().skip(1);
    branch
        .iter()
        .zip(ends)
        .map(|(start, end)| Segment { start, end })
}
