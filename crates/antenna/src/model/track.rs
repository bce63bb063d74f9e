//! The outline of a track of one width along a path.

use anyhow::{Result, ensure};
use nalgebra::Vector2;

use super::values::snap;

/// A sharper bend would give a corner that reaches nearly two widths from the path.
const MAX_BEND_DEG: f64 = 150.0;

/// The track has square ends and sharp corners.
pub(super) fn outline(mut path: Vec<[f64; 2]>, width: f64) -> Result<Vec<[f64; 2]>> {
    path.dedup();
    ensure!(path.len() >= 2, "a track needs two different points");
    ensure!(width > 0.0, "`width` must be positive: {width}");
    let path: Vec<_> = path.into_iter().map(Vector2::from).collect();
    let headings: Vec<_> = path
        .array_windows()
        .map(|[a, b]| (b - a).normalize())
        .collect();
    let mut offsets = Vec::new();
    for number in 0..path.len() {
        let before = headings[number.saturating_sub(1)];
        let after = headings[number.min(headings.len() - 1)];
        ensure!(
            before.dot(&after) >= MAX_BEND_DEG.to_radians().cos(),
            "the track bends by over {MAX_BEND_DEG}° at its point {}; make that bend in two steps",
            number + 1
        );
        let mitre = (before + after) * width / 2.0 / (1.0 + before.dot(&after));
        offsets.push(Vector2::new(-mitre.y, mitre.x));
    }
    let [left, mut right] = [1.0, -1.0].map(|sign| {
        Vec::from_iter(
            path.iter()
                .zip(&offsets)
                .map(|(point, offset)| point + sign * offset),
        )
    });
    for side in [&left, &right] {
        for (([start, end], heading), number) in side.array_windows().zip(&headings).zip(1..) {
            ensure!(
                (end - start).dot(heading) > -1e-9,
                "the track's segment {number} is too short for its bends and its width; lengthen it, \
                 or draw a polygon"
            );
        }
    }
    right.reverse();
    Ok(left
        .iter()
        .chain(&right)
        .map(|it| [snap(it.x), snap(it.y)])
        .collect())
}
