//! What the gate watches in the bands, at the same k-points on every rung of a ladder.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use simgate_bands::{Edge, Gap, GapKind, Point, Sample};

use super::spectrum::{Filling, too_few_bands};
use super::{Conditions, Laboratory};

pub(super) const GAP: &str = "gap_ev";
pub(super) const LEVELS: &str = "levels_ev";
/// Bands closer than this at the named points are taken to touch.
const TOUCHING_EV: f64 = 0.005;
const WATCHED_METAL_POINTS: usize = 3;
/// Where bands touch, the levels this near decide whether they still do.
const NEARBY_EV: f64 = 1.5;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Watch {
    /// The gap between the bands at these points.
    Gap(Vec<Point>),
    /// Bands that touch here have no gap to watch, so the nearby levels are measured from them.
    Contact(Point, Vec<Level>),
    /// A metal's levels, measured from the Fermi level.
    Fermi(Vec<Level>),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Level {
    point: Point,
    spin: usize,
    band: usize,
}

impl Watch {
    /// A first guess from a few `samples`, before the true edges are known.
    pub(super) fn guess(samples: &[Sample], filling: &Filling) -> Result<Self> {
        let [valence, conduction] = extremes(samples, filling)?;
        let gap_ev = conduction.energy_ev - valence.energy_ev;
        Ok(if gap_ev < -TOUCHING_EV || filling.is_half_filled() {
            Self::metal(samples, filling)
        } else if gap_ev < TOUCHING_EV {
            Self::contact(samples, valence)
        } else {
            Self::Gap(vec![valence.point, conduction.point])
        })
    }

    /// `samples` must include the valence edge.
    pub(super) fn at_edges(gap: Option<&Gap>, samples: &[Sample], filling: &Filling) -> Self {
        match gap {
            None => Self::metal(samples, filling),
            Some(gap) if gap.kind == GapKind::Zero => Self::contact(samples, gap.valence),
            Some(gap) => Self::Gap(vec![
                gap.valence.point,
                gap.conduction.point,
                gap.direct_point,
            ]),
        }
    }

    fn metal(samples: &[Sample], filling: &Filling) -> Self {
        let mut levels: Vec<_> = samples.iter().flat_map(levels).collect();
        let distance = |energy_ev: f64| (energy_ev - filling.fermi_ev).abs();
        levels.sort_by(|first, second| distance(first.1).total_cmp(&distance(second.1)));
        levels.dedup_by(|later, earlier| (later.1 - earlier.1).abs() < 1e-3);
        Self::Fermi(
            levels
                .iter()
                .take(WATCHED_METAL_POINTS)
                .map(|level| level.0)
                .collect(),
        )
    }

    fn contact(samples: &[Sample], edge: Edge) -> Self {
        let here = samples
            .iter()
            .filter(|sample| sample.point == edge.point)
            .take(1);
        let nearby = here
            .flat_map(levels)
            .filter(|level| (level.1 - edge.energy_ev).abs() < NEARBY_EV);
        Self::Contact(edge.point, nearby.map(|level| level.0).collect())
    }

    pub(super) fn is_metallic(&self) -> bool {
        matches!(self, Self::Fermi(_))
    }

    /// The name of what is watched, and its values under these conditions.
    pub(super) fn read(
        &self,
        laboratory: &mut Laboratory<'_>,
        conditions: &Conditions,
    ) -> Result<(&'static str, Vec<f64>)> {
        let filling = Filling::of(laboratory, conditions)?;
        let (levels, contact) = match self {
            Self::Gap(points) => {
                let samples = laboratory.samples(conditions, points, filling.edge_bands())?;
                let [valence, conduction] = extremes(&samples, &filling)?;
                return Ok((GAP, vec![conduction.energy_ev - valence.energy_ev]));
            }
            Self::Contact(point, levels) => (levels, Some(*point)),
            Self::Fermi(levels) => (levels, None),
        };
        let points: Vec<_> = levels
            .iter()
            .map(|level| level.point)
            .chain(contact)
            .collect();
        let bands = levels
            .iter()
            .map(|level| level.band + 1)
            .fold(filling.edge_bands(), usize::max);
        let samples = laboratory.samples(conditions, &points, bands)?;
        let zero_ev = match contact {
            Some(_) => extremes(&samples, &filling)?[0].energy_ev,
            None => filling.fermi_ev,
        };
        let value = |(level, sample): (&Level, &Sample)| {
            sample.energies_ev[level.spin][level.band] - zero_ev
        };
        Ok((LEVELS, levels.iter().zip(&samples).map(value).collect()))
    }
}

fn levels(sample: &Sample) -> impl Iterator<Item = (Level, f64)> {
    sample
        .energies_ev
        .iter()
        .enumerate()
        .flat_map(move |(spin, energies)| {
            let level = move |(band, &energy_ev)| {
                (
                    Level {
                        point: sample.point,
                        spin,
                        band,
                    },
                    energy_ev,
                )
            };
            energies.iter().enumerate().map(level)
        })
}

/// The highest filled and the lowest empty state among `samples`.
fn extremes(samples: &[Sample], filling: &Filling) -> Result<[Edge; 2]> {
    let frontiers: Option<Vec<_>> = samples
        .iter()
        .map(|sample| sample.frontier(filling.electrons))
        .collect();
    let outermost = |[top, bottom]: [Edge; 2], [full, empty]: [Edge; 2]| {
        [
            if full.energy_ev > top.energy_ev {
                full
            } else {
                top
            },
            if empty.energy_ev < bottom.energy_ev {
                empty
            } else {
                bottom
            },
        ]
    };
    frontiers
        .and_then(|all| all.into_iter().reduce(outermost))
        .ok_or_else(too_few_bands)
}
