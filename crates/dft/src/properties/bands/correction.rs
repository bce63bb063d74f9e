//! The gap of HSE06 or GLLB-SC, from the band edges of the semilocal orbitals.
//!
//! The shift of the edges is costly, so it is computed only where an edge can lie. It is converged
//! on its own, in the grid of the occupied orbitals and in the cutoff.

use std::collections::HashSet;

use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, Serialize};
use simgate_bands::{EdgeShift, Gap, GapKind, Point, Sample, Zone, gap_at_samples};
use simgate_verifier::Finding;

use super::checks::Check;
use super::densities::grid_uncertainty;
use super::filling::{BandFilling, too_few_bands};
use crate::cache::{CalculationCache, Conditions};
use crate::converge::Axis;
use crate::engine::{EngineKind, Functional, grid_label};

/// The shift counts as converged with an error below this.
const TOLERANCE_EV: f64 = 0.05;
/// The first grid of occupied orbitals has this share of the ground state's density of k-points.
const FIRST_DENSITY_SHARE: f64 = 0.55;
/// The limit on that grid's points times the atoms, which bounds time and memory.
const MAX_POINTS_TIMES_ATOMS: usize = 3500;
/// A k-point this near to one whose shift is known, in 1/Å, belongs to the same valley.
const SAME_VALLEY_PER_A: f64 = 0.2;
/// An unknown shift may lie this far outside the range of the known ones.
const SHIFT_MARGIN_EV: f64 = 0.05;
/// The limit on the k-points that are added to be sure of the edges.
const MAX_FURTHER_POINTS: usize = 24;
/// An edge within this of the best one is followed to finer grids, which may put it first.
const RIVAL_WINDOW_EV: f64 = 0.25;
/// What the interpolation of the shift leaves open in the place of an edge.
const PLACE_UNCERTAINTY_EV: f64 = 0.005;
/// GLLB-SC's discontinuity is at most this times the root of the orbitals' gap in eV. It is the
/// functional's constant 8√2/3π², times the root of one hartree in eV.
const DISCONTINUITY_FACTOR: f64 = 1.993;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Correction {
    shifts: Vec<EdgeShift>,
    /// The grids on which the occupied orbitals were sampled, from coarse to fine.
    grids: Vec<[usize; 3]>,
    /// The errors of the shifts of the band gap and of the direct gap. `None` if the grids within
    /// the limit did not settle them.
    pub(super) uncertainties_ev: Option<[f64; 2]>,
    /// The gap of the orbitals themselves.
    pub(super) orbital_gap_ev: f64,
}

/// A crystal's semilocal bands, on which a correction is evaluated.
pub(super) struct Corrector<'a, 'engine> {
    pub(super) cache: &'a mut CalculationCache<'engine>,
    pub(super) conditions: &'a Conditions,
    pub(super) zone: &'a Zone,
    pub(super) filling: &'a BandFilling,
}

/// The error for a crystal whose semilocal bands have no gap.
pub(super) fn no_gap_to_correct(functional: Functional) -> anyhow::Error {
    let cause = match functional {
        Functional::Hse06 => {
            "HSE06 shifts the band edges of PBE, and PBE gives this crystal no gap: it is a metal, or its bands are inverted"
        }
        _ => {
            "GLLB-SC corrects a gap, and its bands give this crystal none: it is a metal, or its bands are inverted"
        }
    };
    anyhow!("{cause}; use `pbe` for a metal, and a self-consistent hybrid for inverted bands")
}

impl Corrector<'_, '_> {
    /// The correction and the corrected gap. `scanned` covers the zone, and `special` are its
    /// high-symmetry points.
    pub(super) fn correct(
        &mut self,
        gap: Option<&Gap>,
        scanned: &[Sample],
        special: &[Point],
    ) -> Result<(Correction, Gap)> {
        let functional = self.conditions.method.functional;
        let Some(gap) = gap.filter(|gap| gap.kind != GapKind::Zero) else {
            return Err(no_gap_to_correct(functional));
        };
        let mut sampling = self.conditions.clone();
        sampling.parameters.kpts_density *= FIRST_DENSITY_SHARE;
        // Γ alone is too poor a sample of the exchange, and GPAW gives it real orbitals.
        if sampling.kpts() == [1; 3] {
            sampling = Axis::KGrid.refine(&sampling);
        }
        let first_grid = sampling.kpts();
        let edges = [gap.valence.point, gap.conduction.point, gap.direct_point];
        let rivals = gap.indirect_points.into_iter().flatten();
        let mut shifts = if functional == Functional::Hse06 {
            let points = self.distinct(edges.into_iter().chain(rivals).chain(special.to_vec()));
            self.survey(&points, scanned, first_grid)?
        } else {
            // The discontinuity is one number for all the empty bands.
            let points = self.distinct(edges.into_iter().chain(rivals));
            self.cache
                .edge_shifts(self.conditions, &points, first_grid)?
        };

        let followed = self.contenders(&shifts)?;
        let mut corrected = self.gap_with(&shifts, gap)?;
        let mut grids = vec![first_grid];
        let mut series = vec![[corrected.gap_ev, corrected.direct_gap_ev]];
        let higher_cutoff = Axis::Cutoff.refine(self.conditions);
        let at_higher_cutoff = self
            .cache
            .edge_shifts(&higher_cutoff, &followed, first_grid)?;
        let at_higher_cutoff = self.gap_with(&self.updated(&shifts, &at_higher_cutoff), gap)?;
        // As on the cutoff's own ladder, all further steps are taken to add up to twice the first.
        let from_cutoff = [
            at_higher_cutoff.gap_ev - corrected.gap_ev,
            at_higher_cutoff.direct_gap_ev - corrected.direct_gap_ev,
        ]
        .map(|change| 2.0 * change.abs());

        let mut uncertainties_ev = None;
        while uncertainties_ev.is_none() {
            sampling = Axis::KGrid.refine(&sampling);
            let grid = sampling.kpts();
            if grid.iter().product::<usize>() * sampling.structure.sites.len()
                > MAX_POINTS_TIMES_ATOMS
            {
                break;
            }
            let finer = self.cache.edge_shifts(self.conditions, &followed, grid)?;
            shifts = self.updated(&shifts, &finer);
            corrected = self.gap_with(&shifts, gap)?;
            grids.push(grid);
            series.push([corrected.gap_ev, corrected.direct_gap_ev]);
            let error = |which: usize| {
                let values: Vec<_> = series.iter().map(|gaps| gaps[which]).collect();
                Some(grid_uncertainty(&values)? + from_cutoff[which] + PLACE_UNCERTAINTY_EV)
            };
            let errors = error(0).zip(error(1)).map(<[f64; 2]>::from);
            uncertainties_ev = errors.filter(|[of_gap, _]| *of_gap < TOLERANCE_EV);
        }
        let correction = Correction {
            shifts,
            grids,
            uncertainties_ev,
            orbital_gap_ev: gap.gap_ev,
        };
        Ok((correction, corrected))
    }

    /// The shifts at `points`, and at each other scanned point that could become an edge with the
    /// most favourable of the shifts so far.
    fn survey(
        &mut self,
        points: &[Point],
        scanned: &[Sample],
        grid: [usize; 3],
    ) -> Result<Vec<EdgeShift>> {
        let mut shifts = self.cache.edge_shifts(self.conditions, points, grid)?;
        for _ in 0..MAX_FURTHER_POINTS {
            let [top_ev, bottom_ev] = best_edges_ev(&self.shifted_edges_ev(&shifts)?);
            let most_up = shifts
                .iter()
                .map(|shift| shift.valence_ev)
                .fold(f64::MIN, f64::max);
            let least_up = shifts
                .iter()
                .map(|shift| shift.conduction_ev)
                .fold(f64::MAX, f64::min);
            let advantage_ev = |sample: &Sample| {
                let [valence, conduction] = sample.frontier(self.filling.electrons)?;
                let advantage_ev = (valence.energy_ev + most_up - top_ev)
                    .max(bottom_ev - conduction.energy_ev - least_up);
                let is_new = || {
                    (shifts.iter()).all(|known| {
                        self.zone.distance(known.point, sample.point) > SAME_VALLEY_PER_A
                    })
                };
                (advantage_ev > -SHIFT_MARGIN_EV && is_new())
                    .then_some((sample.point, advantage_ev))
            };
            let best = scanned
                .iter()
                .filter_map(advantage_ev)
                .max_by(|(_, a), (_, b)| a.total_cmp(b));
            let Some((point, _)) = best else {
                return Ok(shifts);
            };
            shifts.extend(self.cache.edge_shifts(self.conditions, &[point], grid)?);
        }
        bail!(
            "the bands are so flat that HSE06 could put an edge almost anywhere in the zone; use `gllbsc`, or a self-consistent hybrid"
        )
    }

    /// The points whose shifted edges or direct gaps are near the best ones.
    fn contenders(&mut self, shifts: &[EdgeShift]) -> Result<Vec<Point>> {
        let edges_ev = self.shifted_edges_ev(shifts)?;
        let [top_ev, bottom_ev] = best_edges_ev(&edges_ev);
        let widths_ev = edges_ev
            .iter()
            .map(|[valence, conduction]| conduction - valence);
        let direct_ev = widths_ev.fold(f64::MAX, f64::min);
        let is_near = |[valence, conduction]: &[f64; 2]| {
            (top_ev - valence).min(conduction - bottom_ev) < RIVAL_WINDOW_EV
                || conduction - valence <= direct_ev
        };
        let near = shifts
            .iter()
            .zip(&edges_ev)
            .filter(|(_, edges)| is_near(edges));
        Ok(near.map(|(shift, _)| shift.point).collect())
    }

    /// The `shifts` with those of `newer` in their places. The others change as those near them.
    fn updated(&self, shifts: &[EdgeShift], newer: &[EdgeShift]) -> Vec<EdgeShift> {
        let change = |new: &EdgeShift| {
            let old = EdgeShift::interpolated(self.zone, shifts, new.point);
            EdgeShift {
                valence_ev: new.valence_ev - old.valence_ev,
                conduction_ev: new.conduction_ev - old.conduction_ev,
                ..*new
            }
        };
        let changes: Vec<_> = newer.iter().map(change).collect();
        let update = |old: &EdgeShift| {
            let change = EdgeShift::interpolated(self.zone, &changes, old.point);
            EdgeShift {
                valence_ev: old.valence_ev + change.valence_ev,
                conduction_ev: old.conduction_ev + change.conduction_ev,
                ..*old
            }
        };
        shifts.iter().map(update).collect()
    }

    /// The gap between the shifted edges, with what the search for the `semilocal` ones left open.
    fn gap_with(&mut self, shifts: &[EdgeShift], semilocal: &Gap) -> Result<Gap> {
        let samples = self.shifted_samples(shifts)?;
        let gap = gap_at_samples(&samples, self.filling.electrons, too_few_bands)?;
        let mut gap =
            gap.context("the correction closes the gap, so it does not hold for this crystal")?;
        gap.search_uncertainty_ev = semilocal.search_uncertainty_ev;
        gap.direct_search_uncertainty_ev = semilocal.direct_search_uncertainty_ev;
        gap.indirect_search_uncertainty_ev = semilocal.indirect_search_uncertainty_ev;
        if let (None, Some(points)) = (gap.indirect_points, semilocal.indirect_points) {
            let ends = points.map(|point| EdgeShift::interpolated(self.zone, shifts, point));
            if let [[valence_ev, _], [_, conduction_ev]] = self.shifted_edges_ev(&ends)?[..] {
                gap.indirect_gap_ev = Some(conduction_ev - valence_ev);
                gap.indirect_points = Some(points);
            }
        }
        Ok(gap)
    }

    fn shifted_samples(&mut self, shifts: &[EdgeShift]) -> Result<Vec<Sample>> {
        let points: Vec<_> = shifts.iter().map(|shift| shift.point).collect();
        let samples = self
            .cache
            .samples(self.conditions, &points, self.filling.edge_bands())?;
        let shifted = |(shift, sample): (&EdgeShift, &Sample)| {
            shift.apply(sample, self.filling.occupied_bands())
        };
        Ok(shifts.iter().zip(&samples).map(shifted).collect())
    }

    /// The highest occupied and the lowest empty level at the point of each shift.
    fn shifted_edges_ev(&mut self, shifts: &[EdgeShift]) -> Result<Vec<[f64; 2]>> {
        let samples = self.shifted_samples(shifts)?;
        let edges = |sample: &Sample| {
            Some(
                sample
                    .frontier(self.filling.electrons)?
                    .map(|edge| edge.energy_ev),
            )
        };
        samples
            .iter()
            .map(edges)
            .collect::<Option<_>>()
            .ok_or_else(too_few_bands)
    }

    fn distinct(&self, points: impl Iterator<Item = Point>) -> Vec<Point> {
        let mut seen = HashSet::new();
        points
            .filter(|&point| seen.insert(self.zone.key(point)))
            .collect()
    }
}

/// The highest of the valence levels, and the lowest of the conduction levels.
fn best_edges_ev(edges_ev: &[[f64; 2]]) -> [f64; 2] {
    edges_ev.iter().fold(
        [f64::MIN, f64::MAX],
        |[top, bottom], [valence, conduction]| [top.max(*valence), bottom.min(*conduction)],
    )
}

impl Correction {
    pub(super) fn shift_at(&self, zone: &Zone, point: Point) -> EdgeShift {
        EdgeShift::interpolated(zone, &self.shifts, point)
    }

    /// The sample with the shifts that are interpolated for its k-point.
    pub(super) fn apply(&self, zone: &Zone, sample: &Sample, filling: &BandFilling) -> Sample {
        self.shift_at(zone, sample.point)
            .apply(sample, filling.occupied_bands())
    }

    pub(super) fn finding(&self, conditions: &Conditions) -> Finding {
        let functional = conditions.method.functional;
        let possible_ev = 0.0..=DISCONTINUITY_FACTOR * self.orbital_gap_ev.sqrt();
        let is_possible = |shift: &EdgeShift| possible_ev.contains(&shift.conduction_ev);
        if functional == Functional::Gllbsc && !self.shifts.iter().all(is_possible) {
            let detail = "the discontinuity of GLLB-SC is not one that the orbitals' gap allows";
            return Finding::fail(Check::GapCorrection, detail)
                .with_fix("run it again, as a new run");
        }
        let sizes: Vec<_> = self.grids.iter().copied().map(grid_label).collect();
        let how = match functional {
            Functional::Hse06 => format!(
                "HSE06 was evaluated {} at {} k-points, and is interpolated elsewhere",
                match conditions.engine {
                    EngineKind::Vasp => "self-consistently",
                    _ => "on PBE's orbitals",
                },
                self.shifts.len()
            ),
            _ => "the gap includes the discontinuity of GLLB-SC".to_owned(),
        };
        let grids = format!("the occupied orbitals were sampled on {}", sizes.join(", "));
        match self.uncertainties_ev {
            Some(_) => Finding::pass(Check::GapCorrection, format!("{how}; {grids}")),
            None => Finding::fail(
                Check::GapCorrection,
                format!("{functional} does not converge to {TOLERANCE_EV} eV; {grids}, and a finer grid is over the limit"),
            )
            .with_fix("raise `ecut`, or use another functional"),
        }
    }
}

#[cfg(test)]
mod tests {
    use simgate_verifier::Status;

    use super::*;

    #[test]
    fn a_discontinuity_that_belongs_to_another_band_fails() {
        let mut conditions = Conditions::of_silicon();
        conditions.method.functional = Functional::Gllbsc;
        for (conduction_ev, status) in [
            (0.02, Status::Pass),
            (4.0, Status::Fail),
            (-0.04, Status::Fail),
        ] {
            let correction = Correction {
                shifts: vec![EdgeShift {
                    point: [0.0; 3],
                    valence_ev: 0.0,
                    conduction_ev,
                }],
                grids: Vec::new(),
                uncertainties_ev: Some([0.01; 2]),
                orbital_gap_ev: 0.06,
            };
            assert_eq!(correction.finding(&conditions).status, status);
        }
    }
}
