//! Where two pieces of a region all but touch.

use simgate_space::BoxIndex;

use super::{Point, Rectangle, Region, distance, sides};

/// A corner that is within `reach` of another piece, and its distance from that piece.
pub(crate) fn closest_approach(region: &Region, reach: f64) -> Option<(Point, f64)> {
    let numbered_sides = || {
        let pieces = region.pieces.iter().enumerate();
        pieces.flat_map(|(number, piece)| {
            let all = piece.rings().flat_map(|ring| sides(ring));
            all.map(move |side| (number, side))
        })
    };
    let index: BoxIndex<(usize, [Point; 2])> = numbered_sides()
        .map(|entry @ (_, [start, end])| (Rectangle::between(start, end).grown(reach), entry))
        .collect();
    numbered_sides().find_map(|(number, [corner, _])| {
        let near = index.intersecting(&Rectangle::between(corner, corner));
        let gap = near
            .filter(|(other, _)| *other != number)
            .map(|(_, side)| distance_from_side(corner, *side))
            .reduce(f64::min)?;
        (gap <= reach).then_some((corner, gap))
    })
}

fn distance_from_side(point: Point, [start, end]: [Point; 2]) -> f64 {
    let [dx, dy] = [end[0] - start[0], end[1] - start[1]];
    let along = ((point[0] - start[0]) * dx + (point[1] - start[1]) * dy) / (dx * dx + dy * dy);
    let along = along.clamp(0.0, 1.0);
    distance(point, [start[0] + along * dx, start[1] + along * dy])
}
