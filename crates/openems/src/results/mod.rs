//! What a run leaves on disk, and what users read from it.
//!
//! Readers take the files in `results/`, so they work alike on those of the original server.

mod measurement;
mod outcome;
mod preview;
mod record;
mod report;
mod shown;
mod summary;
mod tables;

use num_complex::Complex64;

pub use self::measurement::Comparison;
pub(crate) use self::measurement::Measurement;
pub(crate) use self::outcome::Outcome;
pub use self::outcome::judge_again;
pub use self::preview::MeshPreview;
pub(crate) use self::record::write_page;
pub(crate) use self::shown::is_result_file;
pub use self::shown::{Results, Shown};
pub(crate) use self::summary::{Figures, Summary};
pub use self::tables::Excerpt;
pub(crate) use self::tables::{Curve, Pattern, Table, frequency_label};

/// Far above any table or summary that a run writes.
const MAX_FILE_BYTES: u64 = 64 << 20;

pub(crate) fn decibels(amplitude: f64) -> f64 {
    // The floor keeps an exact zero finite, which JSON and spreadsheets need.
    20.0 * amplitude.max(1e-15).log10()
}

/// Linear between the simulated points, which lie close and are at least two.
pub(crate) fn magnitude_at(frequencies: &[f64], values: &[Complex64], frequency: f64) -> f64 {
    let above = frequencies
        .partition_point(|it| *it < frequency)
        .clamp(1, frequencies.len() - 1);
    let weight =
        (frequency - frequencies[above - 1]) / (frequencies[above] - frequencies[above - 1]);
    (values[above - 1] * (1.0 - weight) + values[above] * weight).norm()
}
