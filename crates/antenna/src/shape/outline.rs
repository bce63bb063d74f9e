//! A closed outline in a plane, indexed so that a test of a point reads only a few of its sides.

use std::ops::Deref;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::geometry::{SegmentOffset, TOLERANCE};

const SIDES_PER_ROW: usize = 4;
/// A long side is listed in every row that it crosses, so this bounds the index's memory.
const MAX_ROWS: usize = 512;

/// The vertices `[u, v]` of a polygon. It dereferences to them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Outline {
    points: Vec<[f64; 2]>,
    #[serde(skip)]
    index: OnceLock<SideIndex>,
}

/// The sides that reach into each of a number of equal rows along v.
#[derive(Clone, Debug)]
struct SideIndex {
    low: [f64; 2],
    high: [f64; 2],
    rows: Vec<Vec<[[f64; 2]; 2]>>,
}

impl Outline {
    pub(super) fn points_mut(&mut self) -> &mut [[f64; 2]] {
        self.index.take();
        &mut self.points
    }

    /// The lowest and the highest corner of the smallest rectangle around the outline.
    pub(super) fn extent(&self) -> [[f64; 2]; 2] {
        [self.index().low, self.index().high]
    }

    /// True if `point` lies in the outline or on it, by CSXCAD's non-zero winding rule.
    pub(super) fn surrounds(&self, point @ [u, v]: [f64; 2]) -> bool {
        let index = self.index();
        let mut winding = 0;
        for &[start @ [start_u, start_v], end @ [end_u, end_v]] in &index.rows[index.row_at(v)] {
            let (low, high) = (v - TOLERANCE, v + TOLERANCE);
            if (start_v < low && end_v < low) || (start_v > high && end_v > high) {
                continue;
            }
            if SegmentOffset::of(point, start, end).is_within(0.0) {
                return true;
            }
            // This cross product is positive if the point lies to the left of the side.
            let cross = (end_u - start_u) * (v - start_v) - (end_v - start_v) * (u - start_u);
            let (starts_below, ends_below) = (start_v <= v, end_v <= v);
            if starts_below && !ends_below && cross > 0.0 {
                winding += 1;
            } else if ends_below && !starts_below && cross < 0.0 {
                winding -= 1;
            }
        }
        winding != 0
    }

    fn index(&self) -> &SideIndex {
        self.index.get_or_init(|| SideIndex::of(&self.points))
    }
}

impl SideIndex {
    fn of(points: &[[f64; 2]]) -> Self {
        let mut index = Self {
            low: [f64::INFINITY; 2],
            high: [f64::NEG_INFINITY; 2],
            rows: vec![Vec::new(); (points.len() / SIDES_PER_ROW).clamp(1, MAX_ROWS)],
        };
        for &[u, v] in points {
            index.low = [index.low[0].min(u), index.low[1].min(v)];
            index.high = [index.high[0].max(u), index.high[1].max(v)];
        }
        for (&start, &end) in points.iter().zip(points.iter().cycle().skip(1)) {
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

impl Deref for Outline {
    type Target = [[f64; 2]];

    fn deref(&self) -> &Self::Target {
        &self.points
    }
}

impl PartialEq for Outline {
    fn eq(&self, other: &Self) -> bool {
        self.points == other.points
    }
}

impl From<Vec<[f64; 2]>> for Outline {
    fn from(points: Vec<[f64; 2]>) -> Self {
        Self {
            points,
            index: OnceLock::new(),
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
