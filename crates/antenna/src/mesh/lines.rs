//! Placing single mesh lines, for both meshers.

use std::ops::Range;

use crate::geometry::TOLERANCE;
use crate::shape::Edge;

/// Lines closer than this are one line.
pub(super) const SAME_LINE_MM: f64 = 5e-7;

/// The mesh lines of one axis, in ascending order.
#[derive(Clone, Default)]
pub(super) struct Lines(Vec<f64>);

impl Lines {
    /// True if a line lies within `distance` of `position`.
    pub(super) fn has_near(&self, position: f64, distance: f64) -> bool {
        let next = self.0.partition_point(|&line| line < position - distance);
        self.0
            .get(next)
            .is_some_and(|&line| line <= position + distance)
    }

    /// Adds a line, unless another lies within `clearance` of it.
    pub(super) fn add(&mut self, position: f64, clearance: f64) {
        if !self.has_near(position, clearance) {
            let index = self.0.partition_point(|&line| line < position);
            self.0.insert(index, position);
        }
    }

    pub(super) fn remove(&mut self, position: f64) {
        self.0.retain(|&line| line != position);
    }

    pub(super) fn into_vec(self) -> Vec<f64> {
        self.0
    }
}

/// The two lines of the thirds rule: a third of a cell inside the metal, then two thirds outside.
/// They centre the grid's singular field on the true edge.
pub(super) fn thirds_rule(edge: &Edge, cell: f64) -> [f64; 2] {
    [-1.0, 2.0].map(|thirds| edge.position + edge.side.outward() * thirds * cell / 3.0)
}

/// Where the rim of a sheet acts: at some depth beyond the last mesh line in its metal.
///
/// On an even grid the depth is a quarter of the diagonal of the cell at the rim, by the
/// Wiener-Hopf solution for a half plane. For square cells that is close to the thirds rule. Cells
/// that grow away from the rim add to it, by a term fitted to the capacitance of microstrips.
#[derive(Clone, Copy, Debug)]
pub(super) struct RimRule {
    /// The width of the cells at right angles to the sheet.
    across: f64,
    /// The depth over the diagonal.
    factor: f64,
}

impl RimRule {
    /// `ratio` is that of neighbouring cells.
    pub(super) fn new(across: f64, ratio: f64) -> Self {
        Self {
            across,
            factor: (1.0 + ratio.ln() / 2.0) / 4.0,
        }
    }

    /// The depth in a cell of this width.
    pub(super) fn depth(self, cell: f64) -> f64 {
        self.factor * cell.hypot(self.across)
    }

    /// The width of the cell in which the rim lies at `depth`, if there is one.
    pub(super) fn cell_with_depth(self, depth: f64) -> Option<f64> {
        let squared = (depth / self.factor).powi(2) - self.across.powi(2);
        (squared > 0.0).then(|| squared.sqrt())
    }

    /// The width of the cell whose outer line lies `clearance` beyond the rim.
    pub(super) fn cell_with_clearance(self, clearance: f64) -> f64 {
        // This is the larger root of (cell − clearance)² = depth(cell)².
        let leading = 1.0 - self.factor.powi(2);
        let root = self.factor * (clearance.powi(2) + leading * self.across.powi(2)).sqrt();
        (clearance + root) / leading
    }
}

/// The indices of the ascending `lines` that lie within `span`.
pub(super) fn lines_within(lines: &[f64], [low, high]: [f64; 2]) -> Range<usize> {
    let first = lines.partition_point(|&line| line < low - TOLERANCE);
    first..lines.partition_point(|&line| line <= high + TOLERANCE)
}

/// The indices of the lines within `span`, and of the next line on each side.
pub(super) fn reaching(lines: &[f64], span: [f64; 2]) -> Range<usize> {
    let within = lines_within(lines, span);
    within.start.saturating_sub(1)..lines.len().min(within.end + 1)
}

/// The index of the line nearest to `position`.
pub(super) fn nearest_line(lines: &[f64], position: f64) -> usize {
    let above = (lines.partition_point(|&line| line < position)).clamp(1, lines.len() - 1);
    if position - lines[above - 1] <= lines[above] - position {
        above - 1
    } else {
        above
    }
}

/// The mean width of the two cells beside the line nearest to `position`.
pub(super) fn cell_around(lines: &[f64], position: f64) -> f64 {
    let line = nearest_line(lines, position);
    let (below, above) = (line.saturating_sub(1), (line + 1).min(lines.len() - 1));
    (lines[above] - lines[below]) / (above - below) as f64
}

/// The width of each cell between ascending `lines`.
pub(super) fn cell_widths(lines: &[f64]) -> impl Iterator<Item = f64> {
    lines.array_windows().map(|[low, high]| high - low)
}
