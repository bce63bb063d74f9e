//! The search for the bottom of one valley of a function on the zone.
//!
//! It is a pattern search (Kolda, Lewis and Torczon, SIAM Review 45, 385, 2003). It needs no
//! derivative, so it also works at the kinks where bands cross.

use crate::Point;
use crate::zone::add;

/// A smaller gain is the eigensolver's noise, and would only lead away from a point of symmetry.
const NOISE_EV: f64 = 2e-4;
const TOLERANCE_EV: f64 = 0.002;
/// A valley this far above the lowest cannot become the edge, and needs less care.
const RIVAL_MARGIN_EV: f64 = 0.1;
const RIVAL_TOLERANCE_EV: f64 = 0.02;
/// Only a step this short shows a shallow minimum beside a point of symmetry, as near X in AlSb.
const RESOLVING_STEP: f64 = 0.04;
const SHORTEST_STEP: f64 = 1e-4;

pub(crate) struct Valley {
    pub(crate) point: Point,
    pub(crate) value: f64,
    /// How much lower the true bottom may lie.
    pub(crate) slack: f64,
    pub(crate) settled: bool,
    step: f64,
}

impl Valley {
    pub(crate) fn new(point: Point, value: f64, step: f64) -> Self {
        Self {
            point,
            value,
            slack: 0.0,
            settled: false,
            step,
        }
    }

    /// The points to try next, in opposite pairs. `directions` have unit length.
    pub(crate) fn trials(&self, directions: &[Point]) -> Vec<Point> {
        directions
            .iter()
            .flat_map(|&direction| {
                [self.step, -self.step].map(|step| add(self.point, direction, step))
            })
            .collect()
    }

    /// Moves to the best trial, or looks closer. `lowest` is the best value of all valleys.
    pub(crate) fn advance(&mut self, trials: &[Point], values: &[f64], lowest: f64) {
        // Exact for a V-shaped valley, and at least four times the true gain for a parabola.
        self.slack = values
            .chunks(2)
            .map(|pair| (pair[0] - pair[1]).abs() / 2.0)
            .fold(0.0, f64::max);
        let best = trials
            .iter()
            .zip(values)
            .min_by(|first, second| first.1.total_cmp(second.1));
        if let Some((&point, &value)) = best.filter(|&(_, &value)| value < self.value - NOISE_EV) {
            (self.point, self.value) = (point, value);
            return;
        }
        self.settled = if self.value - self.slack > lowest + RIVAL_MARGIN_EV {
            self.slack < RIVAL_TOLERANCE_EV
        } else {
            self.slack < TOLERANCE_EV && self.step < RESOLVING_STEP
        } || self.step < SHORTEST_STEP;
        self.step /= 3.0;
    }
}
