//! Joins the parts of a band path that was computed in several folders.

use anyhow::{Context, Result, ensure};
use simgate_bands::Sample;

use crate::engine::parsed::{Levels, ParsedOutput, ensure_within_number_limit};

/// The parts of a hybrid run each converge the same grid. Their energies on it must agree this well.
const SAME_LEVELS_EV: f64 = 0.01;

/// The whole of `first` and `next`. If a part is unusable, the result is that part.
pub(super) fn join(mut first: ParsedOutput, next: ParsedOutput) -> Result<ParsedOutput> {
    let is_unusable = |part: &ParsedOutput| {
        let has_failed = (part.electronic.as_ref()).is_none_or(|end| end.converged == Some(false));
        has_failed || part.levels.is_none()
    };
    if is_unusable(&first) {
        return Ok(first);
    }
    if is_unusable(&next) {
        return Ok(next);
    }
    ensure!(
        (&first.structure, &first.functional, first.ecut_ev)
            == (&next.structure, &next.functional, next.ecut_ev),
        "their structures, functionals or cutoffs differ; import each folder alone"
    );
    let levels = first.levels.as_mut().zip(next.levels);
    let (levels, next_levels) = levels.context("a part has no eigenvalues")?;
    append_path(levels, next_levels)?;
    first.overflow = first.overflow.max(next.overflow);
    if next
        .electronic
        .as_ref()
        .is_some_and(|end| end.converged.is_none())
    {
        first.electronic = next.electronic;
    }
    Ok(first)
}

fn append_path(levels: &mut Levels, next: Levels) -> Result<()> {
    let has_grid = next.weights.contains(&0.0);
    if has_grid {
        let (own, other) = (filled_on_grid(levels), filled_on_grid(&next));
        let agree = |(own, other): (&f64, &f64)| (own - other).abs() < SAME_LEVELS_EV;
        ensure!(
            own.len() == other.len() && own.iter().zip(&other).all(agree),
            "their energies on the k-grid differ by over {SAME_LEVELS_EV} eV, so they did not reach one ground state; import each folder alone"
        );
    }
    // Without a grid every point has the same weight, which is only a share of its own part.
    let path_weight = if has_grid {
        0.0
    } else {
        levels.weights.first().copied().unwrap_or(1.0)
    };
    for (sample, weight) in next.samples.into_iter().zip(next.weights) {
        if !has_grid || weight == 0.0 {
            levels.samples.push(sample);
            levels.weights.push(path_weight);
        }
    }
    // VASP rounds the number of bands up to a multiple of its ranks, which may differ by part.
    let band_lists = levels.samples.iter().flat_map(|sample| &sample.energies_ev);
    let (lists, bands) = (
        band_lists.clone().count(),
        band_lists.map(Vec::len).min().unwrap_or(0),
    );
    for energies in levels
        .samples
        .iter_mut()
        .flat_map(|sample| &mut sample.energies_ev)
    {
        energies.truncate(bands);
    }
    ensure_within_number_limit(lists * bands)
}

/// The energies of the filled bands at the k-points of non-zero weight.
fn filled_on_grid(levels: &Levels) -> Vec<f64> {
    let on_grid = levels
        .samples
        .iter()
        .zip(&levels.weights)
        .filter(|(_, weight)| **weight > 0.0);
    let filled = |(sample, _): (&Sample, &f64)| -> Vec<f64> {
        let bands = sample
            .energies_ev
            .iter()
            .flat_map(|spin| spin.iter().take(levels.electrons as usize / 2));
        bands.copied().collect()
    };
    on_grid.flat_map(filled).collect()
}
