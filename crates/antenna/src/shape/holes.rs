//! The holes of an outline: whether they are sound, and how a format without holes can hold them.

use anyhow::{Result, ensure};
use simgate_space::BoxIndex;

use super::Outline;
use super::outline::{cross, sides_of, twice_signed_area};
use crate::geometry::Bounds;

type Vertex = [f64; 2];

/// Two sides cross only if each reaches this far to both hands of the other, in millimetres.
const LEAST_CROSSING: f64 = 1e-5;
/// A point this close to a side lies on its line, and one a hundred times further lies beside it.
const ON_LINE: f64 = 1e-9;
const MAX_COMPARED_PAIRS: usize = 20_000_000;

impl Outline {
    /// Refuses holes that leave the outline, overlap, or share a side with it or with each other.
    pub(crate) fn check_holes(&self) -> Result<()> {
        const RULE: &str = "each hole must lie inside the outline, and apart from the other holes";
        if self.holes().is_empty() {
            return Ok(());
        }
        let extent =
            |[[u0, v0], [u1, v1]]: [Vertex; 2]| Bounds::between([u0, v0, 0.0], [u1, v1, 0.0]);
        let rings = self.rings().enumerate();
        let sides = rings.flat_map(|(ring, points)| sides_of(points).map(move |side| (ring, side)));
        let sides: Vec<_> = sides.collect();
        let index: BoxIndex<_> = sides.iter().map(|entry| (extent(entry.1), entry)).collect();
        let mut compared = 0;
        for &(ring, side @ [[u, v], _]) in sides.iter().filter(|(ring, _)| *ring > 0) {
            for (other_ring, other) in index.intersecting(&extent(side)) {
                compared += 1;
                ensure!(
                    *other_ring == ring || !meet(side, *other),
                    "{RULE}, but hole {ring} meets a side near ({u}, {v})"
                );
            }
            ensure!(
                compared <= MAX_COMPARED_PAIRS,
                "its holes are too intricate; draw it in parts"
            );
        }
        for (hole, number) in self.holes().iter().zip(1..) {
            let is_empty = inner_point(hole).is_some_and(|point| self.winding(point) == 0);
            ensure!(is_empty, "{RULE}, but hole {number} does not");
        }
        Ok(())
    }
}

fn length([[u0, v0], [u1, v1]]: [Vertex; 2]) -> f64 {
    (u1 - u0).hypot(v1 - v0)
}

/// True if two sides cross, or run along each other.
fn meet(first: [Vertex; 2], second: [Vertex; 2]) -> bool {
    let offsets =
        |side: [Vertex; 2], other: [Vertex; 2]| other.map(|end| cross(side, end) / length(side));
    let straddles = |[a, b]: [f64; 2]| a.min(b) < -LEAST_CROSSING && a.max(b) > LEAST_CROSSING;
    let span = (first.into_iter())
        .flat_map(|own| second.map(|other| length([own, other])))
        .fold(length(first).max(length(second)), f64::max);
    let is_along = offsets(first, second).iter().all(|it| it.abs() < ON_LINE)
        && length(first) + length(second) - span > LEAST_CROSSING;
    is_along || (straddles(offsets(first, second)) && straddles(offsets(second, first)))
}

/// A point just inside a ring's longest side.
fn inner_point(ring: &[Vertex]) -> Option<Vertex> {
    let side @ [[u0, v0], [u1, v1]] =
        sides_of(ring).max_by(|&a, &b| length(a).total_cmp(&length(b)))?;
    let step = 100.0 * ON_LINE * twice_signed_area(ring).signum() / length(side);
    Some([
        u0.midpoint(u1) - step * (v1 - v0),
        v0.midpoint(v1) + step * (u1 - u0),
    ])
}

/// One anticlockwise ring that runs from the outline into each hole and back along the same cut.
/// With no holes, it is the outline as it was given.
///
/// The holes are taken from right to left, so that a cut to the right meets only what the ring has
/// already, and can stay within the filled area.
pub fn single_ring<T: Clone>(
    outline: &[T],
    holes: &[Vec<T>],
    position: impl Fn(&T) -> Vertex,
) -> Vec<T> {
    if holes.is_empty() {
        return outline.to_vec();
    }
    let directed = |ring: &[T], is_anticlockwise: bool| {
        let mut ring: Vec<_> = ring.iter().map(|it| (position(it), it.clone())).collect();
        let points: Vec<_> = ring.iter().map(|(point, _)| *point).collect();
        if (twice_signed_area(&points) > 0.0) != is_anticlockwise {
            ring.reverse();
        }
        let rightmost = (0..ring.len()).max_by(|&a, &b| ring[a].0[0].total_cmp(&ring[b].0[0]));
        ring.rotate_left(rightmost.unwrap_or(0));
        ring
    };
    let mut ring = directed(outline, true);
    let holes = holes.iter().filter(|hole| !hole.is_empty());
    let mut holes: Vec<_> = holes.map(|hole| directed(hole, false)).collect();
    holes.sort_by(|a, b| b[0].0[0].total_cmp(&a[0].0[0]));
    for mut hole in holes {
        let points: Vec<_> = ring.iter().map(|(point, _)| *point).collect();
        let Some(joint) = visible_vertex(&points, hole[0].0) else {
            continue;
        };
        hole.extend([hole[0].clone(), ring[joint].clone()]);
        ring.splice(joint + 1..joint + 1, hole);
    }
    ring.into_iter().map(|(_, item)| item).collect()
}

/// The nearest vertex of `ring` to the right of `from` that no side hides.
fn visible_vertex(ring: &[Vertex], from: Vertex) -> Option<usize> {
    let mut candidates: Vec<_> = (0..ring.len())
        .filter(|&index| ring[index][0] >= from[0])
        .map(|index| (length([from, ring[index]]), index))
        .collect();
    candidates.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let separates = |side, [a, b]: [Vertex; 2]| cross(side, a) * cross(side, b) < 0.0;
    let is_visible = |&&(_, index): &&(f64, usize)| {
        let cut = [from, ring[index]];
        !sides_of(ring).any(|side| separates(side, cut) && separates(cut, side))
    };
    let found = candidates.iter().find(is_visible).or(candidates.first());
    found.map(|&(_, index)| index)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn square([u, v]: Vertex, side: f64) -> Vec<Vertex> {
        vec![[u, v], [u + side, v], [u + side, v + side], [u, v + side]]
    }

    #[test]
    fn the_single_ring_covers_what_the_outline_with_holes_does() {
        let places = [[1.0, 1.0], [4.0, 1.0], [7.0, 1.0], [4.0, 4.0], [4.0, 7.0]];
        let mut outer = square([0.0; 2], 10.0);
        outer.reverse();
        let holes = places.map(|place| square(place, 2.0)).to_vec();
        let plate = Outline::with_holes(outer, holes);
        plate.check_holes().unwrap();
        let joined = Outline::from(plate.single_ring());
        for step in 0..25 * 25 {
            let point @ [u, v] = [step / 25, step % 25].map(|index| f64::from(index) / 2.0 - 1.0);
            let is_in_hole = |[a, b]: &Vertex| (u - a - 1.0).abs().max((v - b - 1.0).abs()) < 1.0;
            let is_metal =
                (u - 5.0).abs().max((v - 5.0).abs()) <= 5.0 && !places.iter().any(is_in_hole);
            assert_eq!(plate.surrounds(point), is_metal, "{point:?}");
            assert_eq!(joined.surrounds(point), is_metal, "{point:?}");
        }
    }

    #[test]
    fn a_hole_must_lie_inside_and_apart() {
        for places in [
            &[[12.0, 1.0]][..],
            &[[9.0, 1.0]],
            &[[8.0, 1.0]],
            &[[1.0, 1.0], [2.0, 1.0]],
            &[[1.0, 1.0], [3.0, 2.5]],
            &[[1.0, 1.0], [1.0, 1.0]],
        ] {
            let holes = places.iter().map(|&place| square(place, 2.0)).collect();
            let plate = Outline::with_holes(square([0.0; 2], 10.0), holes);
            assert!(plate.check_holes().is_err(), "{places:?}");
        }
    }
}
