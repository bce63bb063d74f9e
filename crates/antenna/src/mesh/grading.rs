//! Fills the gaps between fixed lines with cells that grow with the distance from fine zones.

use anyhow::Result;

use super::limits::check_line_count;

/// The fraction of a cell by which a gap may exceed a whole number of cells without gaining one.
const CELL_COUNT_SLACK: f64 = 0.15;
/// The integration steps in one cell, for the integral of the line density 1/cell(x).
const STEPS_PER_CELL: f64 = 16.0;

/// An interval of an axis in which no cell should be wider than `cell`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Zone {
    pub(super) span: [f64; 2],
    pub(super) cell: f64,
}

impl Zone {
    fn cell_at(&self, position: f64, slope: f64) -> f64 {
        let [low, high] = self.span;
        let distance = (low - position).max(position - high);
        self.cell + slope * (distance - self.cell / 2.0).max(0.0)
    }
}

/// The target width of a cell at each position.
#[derive(Clone)]
pub(super) struct Grading {
    pub(super) zones: Vec<Zone>,
    pub(super) max_cell: f64,
    /// The largest ratio of the widths of neighbouring cells.
    pub(super) ratio: f64,
}

impl Grading {
    /// Removes each zone that a single other makes needless. Every row of an array adds a set of
    /// zones, and every arc dozens.
    pub(super) fn remove_needless_zones(&mut self) {
        let length = |zone: &Zone| zone.span[1] - zone.span[0];
        let mut zones = std::mem::take(&mut self.zones);
        zones.sort_by(|a, b| {
            a.cell
                .total_cmp(&b.cell)
                .then(length(b).total_cmp(&length(a)))
        });
        let slope = self.ratio.ln();
        for zone in zones {
            let ends = [
                zone.span[0] - zone.cell / 2.0,
                zone.span[1] + zone.cell / 2.0,
            ];
            let covers = |finer: &Zone| {
                (finer.span[0] <= zone.span[0] && zone.span[1] <= finer.span[1])
                    || ends
                        .iter()
                        .all(|&end| finer.cell_at(end, slope) <= zone.cell)
            };
            if !self.zones.iter().any(covers) {
                self.zones.push(zone);
            }
        }
    }

    /// The target cell width at `position`.
    ///
    /// Away from a zone, a width that rises with slope ln(ratio) makes successive cells grow by
    /// that ratio.
    pub(super) fn cell_at(&self, position: f64) -> f64 {
        let slope = self.ratio.ln();
        let allowed = self.zones.iter().map(|zone| zone.cell_at(position, slope));
        allowed.fold(self.max_cell, f64::min)
    }

    /// The lines strictly between two fixed ones, at equal steps of ∫dx/cell(x).
    pub(super) fn lines_between(&self, start: f64, stop: f64) -> Result<Vec<f64>> {
        // Successive marks are one integration step apart, and the last is at or beyond `stop`.
        let mut marks = vec![start];
        let mut position = start;
        while position < stop {
            let half_step = self.cell_at(position) / STEPS_PER_CELL / 2.0;
            position += self.cell_at(position + half_step) / STEPS_PER_CELL;
            marks.push(position);
            check_line_count(marks.len() as f64 / STEPS_PER_CELL)?;
        }
        let [.., before, beyond] = marks[..] else {
            return Ok(Vec::new());
        };
        let whole_steps = marks.len() - 2;
        let steps = whole_steps as f64 + (stop - before) / (beyond - before);
        let cells = (steps / STEPS_PER_CELL - CELL_COUNT_SLACK).ceil().max(1.0);
        let lines = (1..cells as usize).map(|line| {
            let step = steps * line as f64 / cells;
            let mark = step as usize;
            marks[mark] + step.fract() * (marks[mark + 1] - marks[mark])
        });
        Ok(lines.collect())
    }
}
