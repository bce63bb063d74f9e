//! The differences between runs, over every value of a quantity.
//!
//! A curve is the part of a quantity for one direction, mode or order, over all its frequencies.

use std::collections::BTreeMap;

use anyhow::Result;
use num_complex::Complex64;

use super::refinement::Ladder;
use crate::dataset::{Dimension, Observable};

/// A curve's direction, mode or orders, in the order of the quantity's axes.
pub(super) type CurveKey = Vec<(Dimension, f64)>;

pub(super) struct Curve {
    pub(super) key: CurveKey,
    /// The largest magnitude in the finest run.
    pub(super) peak: f64,
    /// The largest change at a point where the ladder's two steps go in opposite directions.
    pub(super) oscillation: f64,
    /// The largest difference between two runs, by their positions with the higher one first. It is
    /// infinite if the runs cannot be compared.
    differences: Vec<Vec<f64>>,
}

impl Curve {
    /// Reads every value of `runs`, the last of which is the finest. A run that lacks the quantity
    /// at the points of `finest` is `None`.
    pub(super) fn all_of(
        finest: &Observable,
        runs: &[Option<&Observable>],
        ladder: Option<&Ladder>,
    ) -> Result<Vec<Self>> {
        let dimensions: Vec<Dimension> = finest.axes.iter().map(|axis| axis.dimension).collect();
        let discrete = dimensions.into_iter().filter(|it| it.is_discrete());
        let look_ups: Vec<_> = discrete
            .filter_map(|dimension| Some((dimension, finest.coordinate_on(dimension)?)))
            .collect();
        let mut curves: Vec<Self> = Vec::new();
        let mut positions: BTreeMap<Vec<i64>, usize> = BTreeMap::new();
        let mut outcome = Ok(());
        finest.for_each_chunk(|start, chunk| {
            let mut chunks = vec![vec![Complex64::ZERO; chunk.len()]; runs.len()];
            for (run, values) in runs.iter().zip(&mut chunks) {
                if let Some(Err(error)) = run.map(|run| run.read(start, values)) {
                    outcome = Err(error);
                }
            }
            for (offset, point) in (start..start + chunk.len()).enumerate() {
                let key = || look_ups.iter().map(|(it, at)| (*it, at(point)));
                let numbers = key().map(|(_, coordinate)| coordinate as i64).collect();
                let position = *positions.entry(numbers).or_insert_with(|| {
                    curves.push(Self::new(key().collect(), runs));
                    curves.len() - 1
                });
                curves[position].add_point(|run| chunks[run][offset], ladder);
            }
        })?;
        outcome.map(|()| curves)
    }

    fn new(key: CurveKey, runs: &[Option<&Observable>]) -> Self {
        let row = |later: usize| {
            let start = |earlier: usize| match runs[later].and(runs[earlier]) {
                Some(_) => 0.0,
                None => f64::INFINITY,
            };
            (0..later).map(start).collect()
        };
        Self {
            key,
            peak: 0.0,
            oscillation: 0.0,
            differences: (0..runs.len()).map(row).collect(),
        }
    }

    fn add_point(&mut self, value: impl Fn(usize) -> Complex64, ladder: Option<&Ladder>) {
        for (later, row) in self.differences.iter_mut().enumerate() {
            for (earlier, largest) in row.iter_mut().enumerate() {
                *largest = largest.max(difference(value(earlier), value(later)));
            }
        }
        let finest = value(self.differences.len() - 1);
        if finest.is_finite() {
            self.peak = self.peak.max(finest.norm());
        }
        if let Some(ladder) = ladder {
            let [coarse, middle, fine] = ladder.runs.map(value);
            let (first, second) = (middle - coarse, fine - middle);
            if (first * second.conj()).re < 0.0 {
                self.oscillation = self.oscillation.max(first.norm()).max(second.norm());
            }
        }
    }

    pub(super) fn difference(&self, one: usize, other: usize) -> f64 {
        let row = &self.differences[one.max(other)];
        row.get(one.min(other)).copied().unwrap_or(0.0)
    }

    pub(super) fn mode(&self) -> Option<u32> {
        let mode = self.key.iter().find(|(it, _)| *it == Dimension::Mode);
        mode.map(|&(_, number)| number as u32)
    }

    /// The name of the curve within the series `name`.
    pub(super) fn describe(&self, name: &str) -> String {
        let parts: Vec<String> = self.key.iter().map(|&(it, at)| it.describe(at)).collect();
        if parts.is_empty() {
            name.to_owned()
        } else {
            format!("{name} at {}", parts.join(", "))
        }
    }
}

/// Two runs agree at a point where neither has a value, such as an evanescent order.
fn difference(one: Complex64, other: Complex64) -> f64 {
    match (one.is_finite(), other.is_finite()) {
        (true, true) => (one - other).norm(),
        (false, false) => 0.0,
        _ => f64::INFINITY,
    }
}
