//! A bound on geometric work, so that no simulation keeps a check busy for long.

use std::sync::atomic::{AtomicU64, Ordering};

/// A second or two of work, in the steps that `Geometry::cost` counts.
const STEPS: u64 = 100_000_000;

pub(crate) struct Budget(AtomicU64);

impl Default for Budget {
    fn default() -> Self {
        Self(AtomicU64::new(STEPS))
    }
}

impl Budget {
    /// Takes the steps if that many are left.
    pub(crate) fn affords(&self, steps: f64) -> bool {
        let left = self.0.load(Ordering::Relaxed).checked_sub(steps as u64);
        left.inspect(|left| self.0.store(*left, Ordering::Relaxed))
            .is_some()
    }
}
