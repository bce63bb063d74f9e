//! From the lines of a drawing to the areas that they enclose.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use simgate_space::BoxIndex;

use super::{Point, Rectangle, Region, Ring, describe, distance};
use crate::budget::Budget;

/// An outline lies inside another if no more than this share of its area is outside.
const OUTSIDE_SHARE: f64 = 1e-6;
/// The comparison of two outlines costs about as much as drawing this share of their corners.
const CORNERS_PER_SPENT: usize = 4;

/// Lines that have been joined at their ends.
#[derive(Debug, Default)]
pub(crate) struct Chains {
    pub(crate) closed: Vec<Ring>,
    /// One loose end of each chain that does not close.
    pub(crate) loose_ends: Vec<Point>,
    /// The widest gap between two ends that were joined.
    pub(crate) widest_gap: f64,
}

/// Joins the paths whose ends are within `tolerance` of each other. A repeated path counts once.
pub(crate) fn chain(paths: Vec<Vec<Point>>, tolerance: f64, budget: &mut Budget) -> Result<Chains> {
    let mut chains = Chains::default();
    let mut open = Vec::new();
    let mut seen = HashSet::new();
    for mut path in paths {
        path.dedup();
        match path[..] {
            [first, _, _, .., last] if distance(first, last) <= tolerance => {
                chains.closed.push(path);
            }
            [_, _, ..] if seen.insert(fingerprint(&path)) => open.push(path),
            _ => {}
        }
    }
    let mut loose = LoosePaths::new(open, tolerance);
    while let Some(mut points) = loose.take_any() {
        let mut is_closed = loose.extend(&mut points, &mut chains.widest_gap, budget)?;
        if !is_closed {
            points.reverse();
            is_closed = loose.extend(&mut points, &mut chains.widest_gap, budget)?;
        }
        if is_closed {
            chains.closed.push(points);
        } else {
            chains.loose_ends.push(points[0]);
        }
    }
    Ok(chains)
}

/// The same value for paths that have the same corners, in either direction.
fn fingerprint(path: &[Point]) -> Vec<[i64; 2]> {
    let in_nanometres = |point: &Point| point.map(|length| (length * 1e6).round() as i64);
    let mut corners: Vec<_> = path.iter().map(in_nanometres).collect();
    corners.sort_unstable();
    corners
}

/// The paths that are in no chain yet, with their ends sorted into squares as wide as the tolerance.
struct LoosePaths {
    paths: Vec<Option<Vec<Point>>>,
    ends: HashMap<[i64; 2], Vec<End>>,
    tolerance: f64,
}

#[derive(Clone, Copy)]
struct End {
    path: usize,
    point: Point,
}

impl LoosePaths {
    fn new(paths: Vec<Vec<Point>>, tolerance: f64) -> Self {
        let mut loose = Self {
            paths: Vec::new(),
            ends: HashMap::new(),
            tolerance,
        };
        for (path, points) in paths.into_iter().enumerate() {
            for &point in points.first().into_iter().chain(points.last()) {
                let square = loose.square_of(point);
                let ends = loose.ends.entry(square).or_default();
                ends.push(End { path, point });
            }
            loose.paths.push(Some(points));
        }
        loose
    }

    fn square_of(&self, point: Point) -> [i64; 2] {
        point.map(|length| (length / self.tolerance).floor() as i64)
    }

    fn take_any(&mut self) -> Option<Vec<Point>> {
        std::iter::from_fn(|| self.paths.pop()).flatten().next()
    }

    /// Adds paths to the end of `points` for as long as one fits. True if the chain has closed.
    fn extend(
        &mut self,
        points: &mut Vec<Point>,
        widest_gap: &mut f64,
        budget: &mut Budget,
    ) -> Result<bool> {
        while let [first, .., last] = points[..] {
            let near = self.ends_near(last, budget)?;
            let gap_to = |end: &End| distance(last, end.point);
            let nearest = near.iter().min_by(|a, b| gap_to(a).total_cmp(&gap_to(b)));
            let closing_gap = distance(first, last);
            let closes = points.len() > 2
                && closing_gap <= self.tolerance
                && nearest.is_none_or(|end| closing_gap <= gap_to(end));
            let Some(end) = nearest.filter(|_| !closes) else {
                *widest_gap = widest_gap.max(if closes { closing_gap } else { 0.0 });
                return Ok(closes);
            };
            let is_branch = |other: &End| other.path != end.path && other.point == end.point;
            ensure!(
                !near.iter().any(is_branch),
                "three or more lines meet at {}, so it is not clear which areas they enclose; draw \
                 each area as a closed polyline",
                describe(last)
            );
            *widest_gap = widest_gap.max(gap_to(end));
            let mut next = self.paths[end.path].take().unwrap_or_default();
            if next.first() != Some(&end.point) {
                next.reverse();
            }
            points.extend(next.into_iter().skip(1));
        }
        Ok(false)
    }

    fn ends_near(&self, point: Point, budget: &mut Budget) -> Result<Vec<End>> {
        let [columns, rows] = (self.square_of(point))
            .map(|square| square.saturating_sub(1)..=square.saturating_add(1));
        let squares = columns.flat_map(|column| rows.clone().map(move |row| [column, row]));
        let mut near: Vec<End> = (squares.filter_map(|square| self.ends.get(&square)))
            .flatten()
            .copied()
            .collect();
        budget.spend(near.len())?;
        near.retain(|end| {
            self.paths.get(end.path).is_some_and(Option::is_some)
                && distance(point, end.point) <= self.tolerance
        });
        Ok(near)
    }
}

/// The area that closed outlines stand for, and how many of them are holes.
///
/// An outline that lies wholly in another is a hole, and one within a hole is an island. Outlines
/// that only overlap are united, and one that repeats another is passed over.
pub(crate) fn fill(outlines: Vec<Ring>, budget: &mut Budget) -> Result<(Region, usize)> {
    struct Nested {
        area: Region,
        bounds: Rectangle,
        is_hole: bool,
        holes: Vec<Ring>,
    }
    let mut areas = Vec::new();
    for outline in outlines {
        let area = Region::within_alternate(&[outline])?;
        areas.extend(area.bounds().map(|bounds| (area.area(), bounds, area)));
    }
    areas.sort_by(|a, b| b.0.total_cmp(&a.0));
    let index: BoxIndex<usize> = (areas.iter().map(|(_, bounds, _)| *bounds).zip(0..)).collect();

    let mut nested: Vec<Nested> = Vec::new();
    for (size, bounds, area) in areas {
        let mut containers = Vec::new();
        for &number in index.intersecting(&bounds) {
            budget.spend(1)?;
            let encloses = |other: &&Nested| {
                let room = other.bounds.grown(super::ARC_TOLERANCE_MM);
                room.contains(bounds.min) && room.contains(bounds.max)
            };
            if let Some(other) = nested.get(number).filter(encloses) {
                budget
                    .spend((area.corner_count() + other.area.corner_count()) / CORNERS_PER_SPENT)?;
                if area.without(&other.area)?.area() <= OUTSIDE_SHARE * size {
                    containers.push(number);
                }
            }
        }
        let smallest = containers.iter().max().map(|&number| &nested[number]);
        let is_repeat = smallest.is_some_and(|it| it.area.area() <= size * (1.0 + OUTSIDE_SHARE));
        let is_hole = !is_repeat && smallest.is_some_and(|it| !it.is_hole);
        for &number in containers.iter().filter(|_| is_hole) {
            nested[number].holes.extend(area.rings().cloned());
        }
        nested.push(Nested {
            area: if is_repeat { Region::default() } else { area },
            bounds,
            is_hole,
            holes: Vec::new(),
        });
    }
    let mut rings = Vec::new();
    for solid in nested.iter().filter(|it| !it.is_hole) {
        let holes = Region::within(&solid.holes)?;
        rings.extend(solid.area.without(&holes)?.into_rings());
    }
    let hole_count = nested.iter().filter(|it| it.is_hole).count();
    Ok((Region::within(&rings)?, hole_count))
}
