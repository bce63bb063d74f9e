//! The band gap and its character.

use serde::{Deserialize, Serialize};

use crate::sample::{Edge, Frontier, Sample};
use crate::zone::Point;

/// Bands touch if their gap or their overlap is smaller than this.
pub(crate) const TOUCHING_EV: f64 = 0.005;
/// The energies at equivalent k-points of one calculation agree within this.
const SAME_ENERGY_EV: f64 = 5e-4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GapKind {
    Direct,
    Indirect,
    /// The bands touch and do not overlap, as in graphene.
    Zero,
}

/// The band gap of a crystal that is not a metal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Gap {
    pub kind: GapKind,
    pub gap_ev: f64,
    /// The valence band maximum.
    pub valence: Edge,
    /// The conduction band minimum.
    pub conduction: Edge,
    /// The smallest gap at one k-point and within one spin.
    pub direct_gap_ev: f64,
    pub direct_point: Point,
    /// The smallest gap between extrema at different k-points, if any such pair was found.
    pub indirect_gap_ev: Option<f64>,
    /// How much smaller the true gap may be, because the search stops at a finite step.
    pub search_uncertainty_ev: f64,
    /// The valence and conduction states of the smallest gap at one k-point, whatever their spins.
    #[serde(default)]
    pub vertical_edges: Option<[Edge; 2]>,
    /// The k-points of the valence and conduction states of `indirect_gap_ev`.
    #[serde(default)]
    pub indirect_points: Option<[Point; 2]>,
    /// As `search_uncertainty_ev`, for `direct_gap_ev`.
    #[serde(default)]
    pub direct_search_uncertainty_ev: f64,
    /// As `search_uncertainty_ev`, for `indirect_gap_ev`.
    #[serde(default)]
    pub indirect_search_uncertainty_ev: f64,
}

impl Gap {
    /// The gap as its `uncertainty_ev` allows it to be described: direct, unless an indirect gap is
    /// smaller by more than that. The edges that such a rival would have are returned with it.
    /// `gap_ev` stays the smallest gap that was found.
    pub fn resolved_to(&self, uncertainty_ev: f64) -> (Self, Option<[Edge; 2]>) {
        match self.vertical_edges {
            Some([valence, conduction])
                if self.kind == GapKind::Indirect
                    && conduction.energy_ev - valence.energy_ev - self.gap_ev <= uncertainty_ev =>
            {
                let direct = Self {
                    kind: GapKind::Direct,
                    valence,
                    conduction,
                    ..self.clone()
                };
                (direct, Some([self.valence, self.conduction]))
            }
            _ => (self.clone(), None),
        }
    }

    /// The smallest gap at one k-point, whatever the spins of its edges.
    pub fn vertical_gap_ev(&self) -> f64 {
        self.vertical_edges
            .map_or(self.direct_gap_ev, |[valence, conduction]| {
                conduction.energy_ev - valence.energy_ev
            })
    }
}

/// The gap at the given k-points only, which is an upper bound of the true gap. Returns `None` for
/// a metal. The errors are those of [`find_gap`](crate::find_gap).
pub fn gap_at_samples<E>(
    samples: &[Sample],
    electrons: usize,
    too_few_bands: impl Fn() -> E,
) -> Result<Option<Gap>, E> {
    let frontiers = frontiers_of(samples, electrons).ok_or_else(&too_few_bands)?;
    let minimize = |objective: fn(&Frontier) -> f64| {
        let by_objective =
            |first: &&Frontier, second: &&Frontier| objective(first).total_cmp(&objective(second));
        frontiers
            .iter()
            .min_by(by_objective)
            .ok_or_else(&too_few_bands)
    };
    let valence = minimize(Frontier::negated_valence_ev)?.valence;
    let conduction = minimize(Frontier::conduction_ev)?.conduction;
    let direct = minimize(Frontier::direct_gap_ev)?;
    let vertical = minimize(Frontier::vertical_gap_ev)?;
    let width = conduction.energy_ev - valence.energy_ev;
    // If one spin holds more electrons at one k-point than at another, a band crosses the Fermi
    // level between them.
    let first_spin_filling = |sample: &Sample| {
        let first_spin = sample.energies_ev.iter().take(1).flatten();
        first_spin
            .filter(|&&energy| energy <= valence.energy_ev)
            .count()
    };
    let band_crosses = width >= TOUCHING_EV
        && (samples.windows(2))
            .any(|pair| first_spin_filling(&pair[0]) != first_spin_filling(&pair[1]));
    if width < -TOUCHING_EV || band_crosses || frontiers.iter().any(Frontier::is_half_filled_band) {
        return Ok(None);
    }
    let (kind, valence, conduction) = if width < TOUCHING_EV {
        (GapKind::Zero, valence, conduction)
    } else if vertical.vertical_gap_ev() - width < SAME_ENERGY_EV {
        (GapKind::Direct, vertical.valence, vertical.conduction)
    } else {
        (GapKind::Indirect, valence, conduction)
    };
    Ok(Some(Gap {
        kind,
        gap_ev: if kind == GapKind::Zero { 0.0 } else { width },
        valence,
        conduction,
        direct_gap_ev: direct.direct_gap_ev(),
        direct_point: direct.point(),
        indirect_gap_ev: (kind == GapKind::Indirect).then_some(width),
        search_uncertainty_ev: 0.0,
        vertical_edges: Some([vertical.valence, vertical.conduction]),
        indirect_points: (kind == GapKind::Indirect).then_some([valence.point, conduction.point]),
        direct_search_uncertainty_ev: 0.0,
        indirect_search_uncertainty_ev: 0.0,
    }))
}

/// Returns `None` if any sample has too few bands.
pub(crate) fn frontiers_of(samples: &[Sample], electrons: usize) -> Option<Vec<Frontier>> {
    samples
        .iter()
        .map(|sample| Frontier::of(sample, electrons))
        .collect()
}
