//! The true band edges, from a scan of the zone and a local search in each promising valley.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::valley::Valley;
use crate::zone::{Key, scale};
use crate::{Grid, Point, Sample, Zone};

/// Bands that come this close, from either side, touch.
const TOUCHING_EV: f64 = 0.005;
/// Edges this close in 1/Å lie at the same k-point.
const SAME_POINT: f64 = 0.02;
/// Equivalent points of one calculation agree to this.
const SAME_ENERGY_EV: f64 = 5e-4;
/// Between scanned points a band can dip by about this much.
const SCAN_WINDOW_EV: f64 = 0.5;
const MAX_VALLEYS: usize = 8;
const MAX_ROUNDS: usize = 60;

/// What is minimised: minus the valence band, the conduction band, and the distance between them.
const OBJECTIVES: [fn(&[Edge; 2]) -> f64; 3] = [
    |[valence, _]| -valence.energy_ev,
    |[_, conduction]| conduction.energy_ev,
    |[valence, conduction]| conduction.energy_ev - valence.energy_ev,
];

/// One state at a band's edge.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Edge {
    pub point: Point,
    pub spin: usize,
    /// Counted from 0.
    pub band: usize,
    pub energy_ev: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GapKind {
    Direct,
    Indirect,
    /// The bands touch and do not overlap, as in graphene.
    Zero,
}

/// The gap of a crystal that is no metal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Gap {
    pub kind: GapKind,
    pub gap_ev: f64,
    pub valence: Edge,
    pub conduction: Edge,
    /// The smallest gap at one k-point.
    pub direct_gap_ev: f64,
    pub direct_point: Point,
    /// The smallest gap between valleys at different k-points, if there are such.
    pub indirect_gap_ev: Option<f64>,
    /// How much smaller the gap may be because the search stopped.
    pub search_uncertainty_ev: f64,
}

/// Counts `electrons` into the bands and finds the gap above them; `None` for a metal.
///
/// `scan` holds the points of `grid` and any others, such as a band path. `evaluate` gives the
/// samples at further points, and is never asked for two that are equivalent. Every sample must
/// have a [`Sample::frontier`], or `too_few_bands` makes the error.
pub fn find_gap<E>(
    zone: &Zone,
    grid: &Grid,
    scan: &[Sample],
    electrons: usize,
    mut evaluate: impl FnMut(&[Point]) -> Result<Vec<Sample>, E>,
    too_few_bands: impl Fn() -> E,
) -> Result<Option<Gap>, E> {
    let frontiers = |samples: &[Sample]| -> Result<Vec<_>, E> {
        samples
            .iter()
            .map(|sample| sample.frontier(electrons).ok_or_else(&too_few_bands))
            .collect()
    };
    let scanned = frontiers(scan)?;
    if scanned.iter().any(is_half_filled) {
        return Ok(None);
    }
    let mut search = Search::new(zone, grid, &scanned);
    for _ in 0..MAX_ROUNDS {
        if search.bands_overlap() || search.valleys.iter().flatten().all(|valley| valley.settled) {
            break;
        }
        let wanted = search.unknown_trials();
        if !wanted.is_empty() {
            search.learn(&frontiers(&evaluate(&wanted)?)?);
        }
        search.advance();
    }
    if search.bands_overlap() {
        return Ok(None);
    }
    search.gap().map(Some).ok_or_else(too_few_bands)
}

/// The gap between the bands at the given points alone, which is at least the true one; `None` for
/// a metal. The errors are those of [`find_gap`].
pub fn gap_among<E>(
    samples: &[Sample],
    electrons: usize,
    too_few_bands: impl Fn() -> E,
) -> Result<Option<Gap>, E> {
    let frontiers: Option<Vec<_>> = samples
        .iter()
        .map(|sample| sample.frontier(electrons))
        .collect();
    let frontiers = frontiers.ok_or_else(&too_few_bands)?;
    let [Some(top), Some(bottom), Some(vertical)] = OBJECTIVES.map(|objective| {
        (frontiers.iter()).min_by(|first, second| objective(first).total_cmp(&objective(second)))
    }) else {
        return Err(too_few_bands());
    };
    let (valence, conduction) = (top[0], bottom[1]);
    let width = conduction.energy_ev - valence.energy_ev;
    // Where one spin holds more electrons at one point than at another, a band crosses in between.
    let filled = |sample: &Sample| {
        let first_spin = sample.energies_ev.iter().take(1).flatten();
        first_spin
            .filter(|&&energy| energy <= valence.energy_ev)
            .count()
    };
    let crosses = width >= TOUCHING_EV
        && (samples.windows(2)).any(|pair| filled(&pair[0]) != filled(&pair[1]));
    if width < -TOUCHING_EV || crosses || frontiers.iter().any(is_half_filled) {
        return Ok(None);
    }
    let direct_gap_ev = OBJECTIVES[2](vertical);
    let (kind, [valence, conduction]) = if width < TOUCHING_EV {
        (GapKind::Zero, [valence, conduction])
    } else if direct_gap_ev - width < SAME_ENERGY_EV {
        (GapKind::Direct, *vertical)
    } else {
        (GapKind::Indirect, [valence, conduction])
    };
    Ok(Some(Gap {
        kind,
        gap_ev: if kind == GapKind::Zero { 0.0 } else { width },
        valence,
        conduction,
        direct_gap_ev,
        direct_point: vertical[0].point,
        indirect_gap_ev: (kind == GapKind::Indirect).then_some(width),
        search_uncertainty_ev: 0.0,
    }))
}

/// An odd count without spin leaves one band half full.
fn is_half_filled([full, empty]: &[Edge; 2]) -> bool {
    (full.spin, full.band) == (empty.spin, empty.band)
}

struct Search<'a> {
    zone: &'a Zone,
    directions: Vec<Point>,
    known: HashMap<Key, [Edge; 2]>,
    /// For each of the [`OBJECTIVES`].
    valleys: [Vec<Valley>; 3],
}

impl<'a> Search<'a> {
    fn new(zone: &'a Zone, grid: &Grid, scanned: &[[Edge; 2]]) -> Self {
        let mut steps = zone.neighbour_steps(grid.size());
        steps.retain(|step| *step > [0.0; 3]);
        let spacing = grid.spacing(zone);
        let mut search = Self {
            zone,
            directions: steps
                .iter()
                .map(|&step| scale(step, 1.0 / zone.length(step)))
                .collect(),
            known: HashMap::new(),
            valleys: OBJECTIVES.map(|objective| local_minima(zone, scanned, objective, spacing)),
        };
        search.learn(scanned);
        search
    }

    fn learn(&mut self, frontiers: &[[Edge; 2]]) {
        for frontier in frontiers {
            self.known
                .entry(self.zone.key(frontier[0].point))
                .or_insert(*frontier);
        }
    }

    fn at(&self, point: Point) -> Option<&[Edge; 2]> {
        self.known.get(&self.zone.key(point))
    }

    fn bands_overlap(&self) -> bool {
        lowest(&self.valleys[0]) + lowest(&self.valleys[1]) < -TOUCHING_EV
    }

    fn unknown_trials(&self) -> Vec<Point> {
        let open = self
            .valleys
            .iter()
            .flatten()
            .filter(|valley| !valley.settled);
        let mut points: Vec<_> = open
            .flat_map(|valley| valley.trials(&self.directions))
            .collect();
        points.retain(|&point| self.at(point).is_none());
        points.sort_by_cached_key(|&point| self.zone.key(point));
        points.dedup_by_key(|point| self.zone.key(*point));
        points
    }

    fn advance(&mut self) {
        let mut all = std::mem::take(&mut self.valleys);
        for (valleys, objective) in all.iter_mut().zip(OBJECTIVES) {
            let lowest = lowest(valleys);
            for valley in valleys.iter_mut().filter(|valley| !valley.settled) {
                let trials = valley.trials(&self.directions);
                let value = |&point: &Point| self.at(point).map_or(f64::INFINITY, objective);
                valley.advance(
                    &trials,
                    &trials.iter().map(value).collect::<Vec<_>>(),
                    lowest,
                );
            }
            valleys.sort_by(|first, second| first.value.total_cmp(&second.value));
        }
        self.valleys = all;
    }

    fn gap(&self) -> Option<Gap> {
        let [tops, bottoms, verticals] = &self.valleys;
        let (top, bottom) = (tops.first()?, bottoms.first()?);
        let (valence, conduction) = (self.at(top.point)?[0], self.at(bottom.point)?[1]);
        let (direct_point, direct_gap_ev) = [top.point, bottom.point, verticals.first()?.point]
            .into_iter()
            .filter_map(|point| Some((point, OBJECTIVES[2](self.at(point)?))))
            .min_by(|first, second| first.1.total_cmp(&second.1))?;
        let apart = |top: &Valley, bottom: &Valley| {
            self.zone.distance(top.point, bottom.point) > SAME_POINT
        };
        let indirect_gap_ev = tops
            .iter()
            .flat_map(|top| bottoms.iter().map(move |bottom| (top, bottom)))
            .filter(|(top, bottom)| apart(top, bottom))
            .map(|(top, bottom)| (top.value + bottom.value).max(0.0))
            .reduce(f64::min);
        let width = (top.value + bottom.value).min(direct_gap_ev);
        let (kind, gap_ev) = match (width < TOUCHING_EV, apart(top, bottom)) {
            (true, _) => (GapKind::Zero, 0.0),
            (false, true) => (GapKind::Indirect, width),
            (false, false) => (GapKind::Direct, width),
        };
        Some(Gap {
            kind,
            gap_ev,
            valence,
            conduction,
            direct_gap_ev,
            direct_point,
            indirect_gap_ev,
            search_uncertainty_ev: top.slack + bottom.slack,
        })
    }
}

fn lowest(valleys: &[Valley]) -> f64 {
    valleys.first().map_or(f64::INFINITY, |valley| valley.value)
}

/// The scanned points with no lower neighbour, lowest first: those that may hide the minimum, and
/// in any case the runner-up, which decides between direct and indirect.
fn local_minima(
    zone: &Zone,
    scanned: &[[Edge; 2]],
    objective: fn(&[Edge; 2]) -> f64,
    spacing: f64,
) -> Vec<Valley> {
    let mut ranked: Vec<_> = scanned
        .iter()
        .map(|frontier| (frontier[0].point, objective(frontier)))
        .collect();
    ranked.sort_by(|first, second| first.1.total_cmp(&second.1));
    let mut valleys = Vec::new();
    for (rank, &(point, value)) in ranked.iter().enumerate() {
        if valleys.len() == MAX_VALLEYS
            || (valleys.len() >= 2 && value > lowest(&valleys) + SCAN_WINDOW_EV)
        {
            break;
        }
        let is_near = |&(lower, _): &(Point, f64)| zone.distance(point, lower) < 1.2 * spacing;
        if !ranked[..rank].iter().rev().any(is_near) {
            valleys.push(Valley::new(point, value, spacing / 2.0));
        }
    }
    valleys
}
