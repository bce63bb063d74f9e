//! The search for the band edges: a scan of the zone, and a local search in each promising valley.

use std::collections::HashMap;

use crate::gap::{Gap, GapKind, TOUCHING_EV, frontiers_of};
use crate::grid::Grid;
use crate::sample::{Frontier, Sample};
use crate::valley::{Probe, Valley};
use crate::zone::{Key, Point, Vector, Zone};

/// Band edges closer than this, in 1/Å, count as lying at the same k-point.
const SAME_POINT_DISTANCE: f64 = 0.02;
/// A band can dip by about this much between scanned points, so a valley that starts higher above
/// the lowest one is not searched.
const SCAN_WINDOW_EV: f64 = 0.5;
/// Scanned points within this many grid spacings of each other are neighbours.
const NEIGHBOUR_SPACINGS: f64 = 1.2;
/// The second valley is always searched, since it decides between a direct and an indirect gap.
const MIN_VALLEYS: usize = 2;
const MAX_VALLEYS: usize = 8;
const MAX_ROUNDS: usize = 60;
/// A plane-wave basis changes in steps from one k-point to the next, and its energies step with it.
/// At a cutoff that is near convergence, no step is larger than this.
const MAX_BASIS_NOISE_EV: f64 = 0.08;

/// A function of the k-point to minimize, in eV.
type Objective = fn(&Frontier) -> f64;

/// The basis in which [`find_gap`] asks for energies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// The basis of the scan.
    Given,
    /// A much larger one, which tells a band's dispersion from the noise of the given basis.
    Larger,
}

/// Fills the bands with `electrons` and finds the gap above them. Returns `None` for a metal.
///
/// `scan` holds the points of `grid`, the `high_symmetry` points and any others, such as a band
/// path. `evaluate` computes samples at further points. If a sample has too few bands for a
/// [`Sample::frontier`], the error is made by `too_few_bands`.
pub fn find_gap<E>(
    zone: &Zone,
    grid: &Grid,
    scan: &[Sample],
    high_symmetry: &[Point],
    electrons: usize,
    mut evaluate: impl FnMut(&[Point], Basis) -> Result<Vec<Sample>, E>,
    too_few_bands: impl Fn() -> E,
) -> Result<Option<Gap>, E> {
    let frontiers =
        |samples: &[Sample]| frontiers_of(samples, electrons).ok_or_else(&too_few_bands);
    let scanned = frontiers(scan)?;
    if scanned.iter().any(Frontier::is_half_filled_band) {
        return Ok(None);
    }
    let mut search = Search::new(zone, grid, &scanned);
    for _ in 0..MAX_ROUNDS {
        if search.bands_overlap() || search.unconverged_valleys().next().is_none() {
            break;
        }
        let points = search.points_to_evaluate();
        if !points.is_empty() {
            search.record(&frontiers(&evaluate(&points, Basis::Given)?)?);
        }
        search.advance();
    }
    if search.bands_overlap() {
        return Ok(None);
    }
    search.undo_basis_noise(high_symmetry, grid.spacing(zone), |points| {
        frontiers(&evaluate(points, Basis::Larger)?)
    })?;
    search.gap().map(Some).ok_or_else(too_few_bands)
}

/// Three minimizations that run in step and share their evaluated k-points.
struct Search<'a> {
    zone: &'a Zone,
    /// Unit vectors along which a valley is probed, one of each opposite pair.
    directions: Vec<Vector>,
    evaluated: HashMap<Key, Frontier>,
    valence: Minimization,
    conduction: Minimization,
    direct: Minimization,
}

/// The search for the minimum of one objective.
struct Minimization {
    objective: Objective,
    /// The valleys being searched, lowest first.
    valleys: Vec<Valley>,
}

impl<'a> Search<'a> {
    fn new(zone: &'a Zone, grid: &Grid, scanned: &[Frontier]) -> Self {
        let mut steps = zone.neighbour_steps(grid.size());
        // Arrays compare lexicographically, so this keeps one step of each opposite pair.
        steps.retain(|&step| Point::from(step) > [0.0; 3]);
        let minimization =
            |objective| Minimization::new(objective, zone, scanned, grid.spacing(zone));
        let mut search = Self {
            zone,
            directions: steps
                .iter()
                .map(|&step| step * zone.length(step).recip())
                .collect(),
            evaluated: HashMap::new(),
            valence: minimization(Frontier::negated_valence_ev),
            conduction: minimization(Frontier::conduction_ev),
            direct: minimization(Frontier::direct_gap_ev),
        };
        search.record(scanned);
        search
    }

    fn record(&mut self, frontiers: &[Frontier]) {
        for frontier in frontiers {
            let key = self.zone.key(frontier.point());
            self.evaluated.entry(key).or_insert(*frontier);
        }
    }

    fn frontier_at(&self, point: Point) -> Option<&Frontier> {
        self.evaluated.get(&self.zone.key(point))
    }

    fn bands_overlap(&self) -> bool {
        self.valence.lowest_ev() + self.conduction.lowest_ev() < -TOUCHING_EV
    }

    fn unconverged_valleys(&self) -> impl Iterator<Item = &Valley> {
        [&self.valence, &self.conduction, &self.direct]
            .into_iter()
            .flat_map(|minimization| &minimization.valleys)
            .filter(|valley| !valley.is_converged)
    }

    /// The trial points of the next step that have not been evaluated, without equivalent ones.
    fn points_to_evaluate(&self) -> Vec<Point> {
        let mut points: Vec<_> = self
            .unconverged_valleys()
            .flat_map(|valley| valley.trial_points(&self.directions))
            .collect();
        points.retain(|&point| self.frontier_at(point).is_none());
        points.sort_by_cached_key(|&point| self.zone.key(point));
        points.dedup_by_key(|point| self.zone.key(*point));
        points
    }

    /// Takes one step in every valley that has not converged.
    fn advance(&mut self) {
        for minimization in [&mut self.valence, &mut self.conduction, &mut self.direct] {
            let (objective, lowest_ev) = (minimization.objective, minimization.lowest_ev());
            let value_at = |point| {
                self.evaluated
                    .get(&self.zone.key(point))
                    .map_or(f64::INFINITY, objective)
            };
            let valleys = &mut minimization.valleys;
            for valley in valleys.iter_mut().filter(|valley| !valley.is_converged) {
                valley.advance(&self.directions, value_at, lowest_ev);
            }
            valleys.sort_by(|first, second| first.best.by_value(&second.best));
        }
    }

    /// Moves each valley that ends beside a high-symmetry point onto that point, if most of its
    /// advantage vanishes in a larger basis. `reach` is the distance in 1/Å that counts as beside.
    fn undo_basis_noise<E>(
        &mut self,
        high_symmetry: &[Point],
        reach: f64,
        mut in_larger_basis: impl FnMut(&[Point]) -> Result<Vec<Frontier>, E>,
    ) -> Result<(), E> {
        let zone = self.zone;
        for minimization in [&mut self.valence, &mut self.conduction, &mut self.direct] {
            let objective = minimization.objective;
            for valley in &mut minimization.valleys {
                let distance = |point: &Point| zone.distance(valley.best.point, *point);
                let nearest = (high_symmetry.iter())
                    .min_by(|first, second| distance(first).total_cmp(&distance(second)))
                    .filter(|point| distance(point) < reach)
                    .and_then(|&point| self.evaluated.get(&zone.key(point)));
                let Some(nearest) = nearest else { continue };
                let advantage_ev = objective(nearest) - valley.best.value_ev;
                if advantage_ev <= 0.0 || advantage_ev > MAX_BASIS_NOISE_EV {
                    continue;
                }
                if let [at_point, beside] =
                    &in_larger_basis(&[nearest.point(), valley.best.point])?[..]
                {
                    let remaining_ev = objective(at_point) - objective(beside);
                    if remaining_ev < advantage_ev / 2.0 {
                        valley.best = Probe {
                            point: nearest.point(),
                            value_ev: objective(nearest),
                        };
                        valley.uncertainty_ev = remaining_ev.max(0.0);
                    }
                }
            }
            (minimization.valleys).sort_by(|first, second| first.best.by_value(&second.best));
        }
        Ok(())
    }

    fn gap(&self) -> Option<Gap> {
        let (maxima, minima) = (&self.valence.valleys, &self.conduction.valleys);
        let (maximum, minimum) = (maxima.first()?, minima.first()?);
        let narrowest = self.direct.valleys.first()?;
        let smallest = |objective: Objective| {
            [maximum, minimum, narrowest]
                .into_iter()
                .filter_map(|valley| self.frontier_at(valley.best.point))
                .min_by(|first, second| objective(first).total_cmp(&objective(second)))
        };
        let direct = smallest(Frontier::direct_gap_ev)?;
        let vertical = smallest(Frontier::vertical_gap_ev)?;
        // The valence objective is the negated energy, so the sum is the difference of the edges.
        let gap_between =
            |[maximum, minimum]: &[&Valley; 2]| maximum.best.value_ev + minimum.best.value_ev;
        let are_apart = |[maximum, minimum]: &[&Valley; 2]| {
            self.zone.distance(maximum.best.point, minimum.best.point) > SAME_POINT_DISTANCE
        };
        let uncertainty_of =
            |[maximum, minimum]: [&Valley; 2]| maximum.uncertainty_ev + minimum.uncertainty_ev;
        let indirect = maxima
            .iter()
            .flat_map(|maximum| minima.iter().map(move |minimum| [maximum, minimum]))
            .filter(are_apart)
            .min_by(|first, second| gap_between(first).total_cmp(&gap_between(second)));
        let edges = [maximum, minimum];
        let width = gap_between(&edges).min(vertical.vertical_gap_ev());
        let (kind, gap_ev) = if width < TOUCHING_EV {
            (GapKind::Zero, 0.0)
        } else if are_apart(&edges) {
            (GapKind::Indirect, width)
        } else {
            (GapKind::Direct, width)
        };
        // Where the bands touch, there is no gap that another could rival.
        let indirect = indirect.filter(|_| kind != GapKind::Zero);
        Some(Gap {
            kind,
            gap_ev,
            valence: self.frontier_at(maximum.best.point)?.valence,
            conduction: self.frontier_at(minimum.best.point)?.conduction,
            direct_gap_ev: direct.direct_gap_ev(),
            direct_point: direct.point(),
            indirect_gap_ev: indirect.map(|pair| gap_between(&pair).max(0.0)),
            search_uncertainty_ev: uncertainty_of(edges),
            vertical_edges: Some([vertical.valence, vertical.conduction]),
            indirect_points: indirect.map(|pair| pair.map(|valley| valley.best.point)),
            direct_search_uncertainty_ev: narrowest.uncertainty_ev,
            indirect_search_uncertainty_ev: indirect.map_or(0.0, uncertainty_of),
        })
    }
}

impl Minimization {
    /// Starts a valley at each scanned point that has no lower neighbour and is low enough to lead
    /// to the minimum. `spacing` is the step of the scan in 1/Å.
    fn new(objective: Objective, zone: &Zone, scanned: &[Frontier], spacing: f64) -> Self {
        let probe = |frontier: &Frontier| Probe {
            point: frontier.point(),
            value_ev: objective(frontier),
        };
        let mut ranked: Vec<_> = scanned.iter().map(probe).collect();
        ranked.sort_by(Probe::by_value);
        let mut minimization = Self {
            objective,
            valleys: Vec::new(),
        };
        for (rank, probe) in ranked.iter().enumerate() {
            let count = minimization.valleys.len();
            let is_too_high = probe.value_ev > minimization.lowest_ev() + SCAN_WINDOW_EV;
            if count == MAX_VALLEYS || (count >= MIN_VALLEYS && is_too_high) {
                break;
            }
            let is_neighbour = |lower: &Probe| {
                zone.distance(probe.point, lower.point) < NEIGHBOUR_SPACINGS * spacing
            };
            if !ranked[..rank].iter().rev().any(is_neighbour) {
                minimization
                    .valleys
                    .push(Valley::new(*probe, spacing / 2.0));
            }
        }
        minimization
    }

    fn lowest_ev(&self) -> f64 {
        self.valleys
            .first()
            .map_or(f64::INFINITY, |valley| valley.best.value_ev)
    }
}
