//! What spin-orbit coupling does at the band edges.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use simgate_bands::{Gap, GapKind, Point, Zone};
use simgate_crystal::formula::atomic_number;

use super::filling::{BandFilling, too_few_bands};
use crate::cache::{CalculationCache, Conditions};

/// From gallium on, the coupling moves band edges by 0.1 eV or more.
const FIRST_HEAVY_NUMBER: usize = 31;
/// Without the coupling, levels within this of each other are one degenerate level.
const DEGENERATE_EV: f64 = 0.002;
/// The coupling moves a valence maximum off its high-symmetry point by less than this, in 1/Å.
const NEAR_PER_A: f64 = 0.05;
/// A smaller splitting is none: an inversion centre keeps the two spins of a single level together.
const LEAST_SPLITTING_EV: f64 = 0.002;

/// How far the coupling spreads the level at the top of the valence band.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct SplitOff {
    point: Point,
    /// The number of states that the level has, with both spins.
    states: usize,
    pub(super) energy_ev: f64,
}

impl SplitOff {
    /// `None` if the level is not split, or if its states mingle with those of the next one.
    pub(super) fn find(
        cache: &mut CalculationCache<'_>,
        conditions: &Conditions,
        zone: &Zone,
        gap: &Gap,
        special: &[Point],
    ) -> Result<Option<Self>> {
        let is_near = |point: &Point| zone.distance(*point, gap.valence.point) < NEAR_PER_A;
        let point = special
            .iter()
            .copied()
            .find(is_near)
            .unwrap_or(gap.valence.point);
        let uncoupled = valence_levels_ev(cache, &conditions.with_spin_orbit(false), point)?;
        let top_ev = uncoupled.first().copied().unwrap_or_default();
        let degeneracy = uncoupled.partition_point(|level_ev| top_ev - level_ev < DEGENERATE_EV);
        let mut split_off = Self {
            point,
            states: 2 * degeneracy,
            energy_ev: 0.0,
        };
        split_off.energy_ev = split_off.energy_under(cache, conditions)?;
        let is_apart = (uncoupled.get(degeneracy))
            .is_none_or(|next_ev| top_ev - next_ev > split_off.energy_ev);
        let exists = gap.kind != GapKind::Zero && split_off.energy_ev > LEAST_SPLITTING_EV;
        Ok((exists && is_apart).then_some(split_off))
    }

    pub(crate) fn energy_under(
        &self,
        cache: &mut CalculationCache<'_>,
        conditions: &Conditions,
    ) -> Result<f64> {
        match valence_levels_ev(cache, conditions, self.point)?.get(..self.states) {
            Some([highest_ev, .., lowest_ev]) => Ok(highest_ev - lowest_ev),
            _ => Err(too_few_bands()),
        }
    }
}

/// The occupied levels at one k-point, from the highest down.
fn valence_levels_ev(
    cache: &mut CalculationCache<'_>,
    conditions: &Conditions,
    point: Point,
) -> Result<Vec<f64>> {
    let filling = BandFilling::of(cache, conditions)?;
    let samples = cache.samples(conditions, &[point], filling.edge_bands())?;
    let levels_ev = samples
        .into_iter()
        .flat_map(|sample| sample.energies_ev)
        .flatten();
    let mut occupied: Vec<_> = levels_ev.take(filling.occupied_bands()).collect();
    occupied.reverse();
    Ok(occupied)
}

/// The change of the gap at its present edges if the coupling were on. `None` for light elements,
/// and where the engine would need another ground state to tell.
pub(super) fn gap_change_ev(
    cache: &mut CalculationCache<'_>,
    conditions: &Conditions,
    gap: &Gap,
) -> Result<Option<f64>> {
    let coupled = conditions.with_spin_orbit(true);
    let is_heavy = |element: &&str| atomic_number(element) >= Some(FIRST_HEAVY_NUMBER);
    let capabilities = conditions.engine.capabilities();
    let can_couple = capabilities.ensure_supports(&coupled.method).is_ok()
        && !capabilities.couples_ground_state(&coupled.method);
    if !can_couple || !conditions.structure.elements().iter().any(is_heavy) {
        return Ok(None);
    }
    let edges = [gap.valence.point, gap.conduction.point];
    let [valence_ev, conduction_ev] =
        BandFilling::of(cache, &coupled)?.edges_ev(cache, &coupled, edges)?;
    Ok(Some(conduction_ev - valence_ev - gap.gap_ev))
}
