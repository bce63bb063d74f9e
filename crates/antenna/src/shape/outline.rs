//! A closed outline in a plane, indexed so that a test of a point reads only a few of its sides.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::geometry::{SegmentOffset, TOLERANCE};

const SIDES_PER_ROW: usize = 4;
/// A long side is listed in every row that it crosses, so this bounds the index's memory.
const MAX_ROWS: usize = 512;

/// The vertices `[u, v]` of a polygon, and those of its holes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Outline {
    points: Vec<[f64; 2]>,
    /// Each runs the other way round than `points`.
    holes: Vec<Vec<[f64; 2]>>,
    index: OnceLock<SideIndex>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Plain(Vec<[f64; 2]>),
    WithHoles {
        outline: Vec<[f64; 2]>,
        holes: Vec<Vec<[f64; 2]>>,
    },
}

/// The sides that reach into each of a number of equal rows along v.
#[derive(Clone, Debug)]
struct SideIndex {
    low: [f64; 2],
    high: [f64; 2],
    rows: Vec<Vec<[[f64; 2]; 2]>>,
}

impl Outline {
    /// The holes may run either way round.
    pub fn with_holes(points: Vec<[f64; 2]>, mut holes: Vec<Vec<[f64; 2]>>) -> Self {
        let sense = twice_signed_area(&points);
        for hole in holes
            .iter_mut()
            .filter(|hole| twice_signed_area(hole) * sense > 0.0)
        {
            hole.reverse();
        }
        Self {
            points,
            holes,
            index: OnceLock::new(),
        }
    }

    pub fn outer(&self) -> &[[f64; 2]] {
        &self.points
    }

    pub fn holes(&self) -> &[Vec<[f64; 2]>] {
        &self.holes
    }

    /// The outer vertices, and then those of each hole.
    pub fn rings(&self) -> impl Iterator<Item = &[[f64; 2]]> + Clone {
        [&self.points]
            .into_iter()
            .chain(&self.holes)
            .map(Vec::as_slice)
    }

    /// The same area with no holes, as the engine takes it.
    pub fn single_ring(&self) -> Vec<[f64; 2]> {
        super::single_ring(&self.points, &self.holes, |&point| point)
    }

    pub(super) fn points_mut(&mut self) -> impl Iterator<Item = &mut [f64; 2]> {
        self.index.take();
        self.points
            .iter_mut()
            .chain(self.holes.iter_mut().flatten())
    }

    /// The lowest and the highest corner of the smallest rectangle around the outline.
    pub(super) fn extent(&self) -> [[f64; 2]; 2] {
        [self.index().low, self.index().high]
    }

    /// True if `point` lies in the outline or on it, by CSXCAD's non-zero winding rule.
    pub(super) fn surrounds(&self, point: [f64; 2]) -> bool {
        let touches =
            |&[start, end]: &[[f64; 2]; 2]| SegmentOffset::of(point, start, end).is_within(0.0);
        self.winding(point) != 0 || self.sides_level_with(point).any(touches)
    }

    /// How many times the sides run anticlockwise around `point`.
    pub(super) fn winding(&self, point @ [_, v]: [f64; 2]) -> i32 {
        let turn =
            |&side @ [[_, start_v], [_, end_v]]: &[[f64; 2]; 2]| match (start_v <= v, end_v <= v) {
                (true, false) if cross(side, point) > 0.0 => 1,
                (false, true) if cross(side, point) < 0.0 => -1,
                _ => 0,
            };
        self.sides_level_with(point).map(turn).sum()
    }

    fn sides_level_with(&self, [_, v]: [f64; 2]) -> impl Iterator<Item = &[[f64; 2]; 2]> {
        let index = self.index();
        let (low, high) = (v - TOLERANCE, v + TOLERANCE);
        index.rows[index.row_at(v)]
            .iter()
            .filter(move |[[_, start_v], [_, end_v]]| {
                start_v.max(*end_v) >= low && start_v.min(*end_v) <= high
            })
    }

    fn index(&self) -> &SideIndex {
        self.index.get_or_init(|| SideIndex::of(self))
    }
}

impl SideIndex {
    fn of(outline: &Outline) -> Self {
        let sides: Vec<_> = outline.rings().flat_map(sides_of).collect();
        let mut index = Self {
            low: [f64::INFINITY; 2],
            high: [f64::NEG_INFINITY; 2],
            rows: vec![Vec::new(); (sides.len() / SIDES_PER_ROW).clamp(1, MAX_ROWS)],
        };
        for &[u, v] in &outline.points {
            index.low = [index.low[0].min(u), index.low[1].min(v)];
            index.high = [index.high[0].max(u), index.high[1].max(v)];
        }
        for [start, end] in sides {
            let first = index.row_at(start[1].min(end[1]) - TOLERANCE);
            let last = index.row_at(start[1].max(end[1]) + TOLERANCE);
            for row in first..=last {
                index.rows[row].push([start, end]);
            }
        }
        index
    }

    /// The row that holds `v`, or the nearest one.
    fn row_at(&self, v: f64) -> usize {
        let fraction = (v - self.low[1]) / (self.high[1] - self.low[1]);
        ((fraction * self.rows.len() as f64) as usize).min(self.rows.len() - 1)
    }
}

/// The start and the end of each side of a ring.
pub(super) fn sides_of(ring: &[[f64; 2]]) -> impl Iterator<Item = [[f64; 2]; 2]> {
    let ends = ring.iter().cycle().skip(1);
    ring.iter().zip(ends).map(|(&start, &end)| [start, end])
}

/// A cross product that is positive if `point` lies to the left of the side.
pub(super) fn cross([[start_u, start_v], [end_u, end_v]]: [[f64; 2]; 2], [u, v]: [f64; 2]) -> f64 {
    (end_u - start_u) * (v - start_v) - (end_v - start_v) * (u - start_u)
}

/// It is positive if the ring runs anticlockwise.
pub(super) fn twice_signed_area(ring: &[[f64; 2]]) -> f64 {
    sides_of(ring).map(|side| cross(side, ring[0])).sum()
}

impl PartialEq for Outline {
    fn eq(&self, other: &Self) -> bool {
        self.points == other.points && self.holes == other.holes
    }
}

impl From<Vec<[f64; 2]>> for Outline {
    fn from(points: Vec<[f64; 2]>) -> Self {
        Self::with_holes(points, Vec::new())
    }
}

impl From<Stored> for Outline {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Plain(points) => points.into(),
            Stored::WithHoles { outline, holes } => Self::with_holes(outline, holes),
        }
    }
}

impl From<Outline> for Stored {
    fn from(Outline { points, holes, .. }: Outline) -> Self {
        if holes.is_empty() {
            Self::Plain(points)
        } else {
            Self::WithHoles {
                outline: points,
                holes,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_disc_of_many_sides_holds_the_points_within_its_radius_also_after_a_move() {
        let vertex = |degrees: i32| <[f64; 2]>::from(f64::from(degrees).to_radians().sin_cos());
        let mut disc = Outline::from((0..360).map(vertex).collect::<Vec<_>>());
        for centre in [0.0, 0.5] {
            for [_, v] in disc.points_mut() {
                *v += centre;
            }
            for [u, v] in (0..360).map(vertex) {
                assert!(disc.surrounds([u, v + centre]));
                assert!(disc.surrounds([0.99 * u, 0.99 * v + centre]));
                assert!(!disc.surrounds([1.01 * u, 1.01 * v + centre]));
            }
        }
    }
}
