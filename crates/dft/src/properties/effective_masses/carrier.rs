//! The masses of the electrons or of the holes, and their errors.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_bands::{Curvature, Curvatures, Edge, EdgeBands, Point, Sample};

use crate::cache::{CalculationCache, Conditions};
use crate::converge::Axis;
use crate::properties::bands::{BandFilling, Bands};
use crate::properties::rounded;

/// Levels within this of the edge are degenerate with it.
const DEGENERATE_EV: f64 = 0.005;
/// An edge this near to a high-symmetry point, in 1/Å, is taken to lie on it.
const NEAR_PER_A: f64 = 0.03;
/// The bands beyond the lowest empty one that a degenerate edge can have, with both spins.
const SPARE_BANDS: usize = 6;
/// What the noise of the energies and the place of the edge leave open, as a share of a mass.
const LEAST_ERROR: f64 = 0.02;
/// A carrier's masses are final if their error is under this share.
pub(super) const TOLERANCE: f64 = 0.1;
/// With a larger error than this, the masses say nothing and are left out.
const MAX_SHOWN_ERROR: f64 = 0.5;
const MAX_CUTOFF_RAISES: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Electron,
    Hole,
}

/// The masses at one band edge, in electron masses.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Carrier {
    /// The edge, in fractions of the reciprocal lattice vectors.
    k: Point,
    /// The number of equivalent edges in the zone.
    valleys: usize,
    /// Ascending. Null for degenerate or warped bands, which have no tensor.
    pub(super) principal_masses: Option<Vec<f64>>,
    /// Their Cartesian unit vectors.
    principal_axes: Option<Vec<[f64; 3]>>,
    /// The harmonic mean of the principal masses.
    pub(super) conductivity_mass: Option<f64>,
    /// Their geometric mean, for one valley.
    pub(super) dos_mass: Option<f64>,
    /// In place of a tensor.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) by_direction: Vec<DirectedMass>,
    /// The error of each mass as a share of it, from the step, the cutoff and the k-grid. Null if a
    /// band is flat, or curves the wrong way.
    pub(super) relative_uncertainty: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct DirectedMass {
    /// A Cartesian unit vector.
    direction: [f64; 3],
    /// From the heaviest band to the lightest.
    pub(super) masses: Vec<f64>,
}

/// The states of a band edge, by their places in a sample.
struct EdgeStates {
    kind: Kind,
    edge: Edge,
    /// Two with spin-orbit coupling where the spins lie together, whose mean is then taken.
    states_per_band: usize,
    bands: usize,
}

impl Carrier {
    /// The basis changes in steps around an edge, which can spoil a curvature at a cutoff that is
    /// enough for the gap. The cutoff is raised while it is the cause of too large an error.
    pub(super) fn compute(
        cache: &mut CalculationCache<'_>,
        bands: &Bands,
        kind: Kind,
        edge: Edge,
    ) -> Result<Self> {
        let (mut conditions, mut raises) = (bands.conditions.clone(), 0);
        loop {
            let (carrier, cutoff_error) = Self::under(cache, bands, &conditions, kind, edge)?;
            let is_final = (carrier.relative_uncertainty).is_some_and(|error| error < TOLERANCE);
            conditions = Axis::Cutoff.refine(&conditions);
            if is_final
                || cutoff_error < TOLERANCE / 2.0
                || raises == MAX_CUTOFF_RAISES
                || !Axis::Cutoff.allows(&conditions)
            {
                return Ok(carrier);
            }
            raises += 1;
        }
    }

    /// The masses under `conditions`, and the largest share of one that the cutoff leaves open.
    fn under(
        cache: &mut CalculationCache<'_>,
        bands: &Bands,
        conditions: &Conditions,
        kind: Kind,
        mut edge: Edge,
    ) -> Result<(Self, f64)> {
        let zone = conditions.structure.zone()?;
        let mut special = bands.path.high_symmetry_points().into_iter();
        edge.point = (special.find(|&point| zone.distance(point, edge.point) < NEAR_PER_A))
            .unwrap_or(edge.point);
        let states = EdgeStates::at(cache, conditions, kind, edge)?;
        let mut around = |conditions: &Conditions, earlier: Option<&Curvatures>| {
            let mut edge_bands = EdgeBands {
                zone: &zone,
                point: edge.point,
                bands: states.bands,
                evaluate: |points: &[Point]| {
                    let samples = samples(cache, conditions, points)?;
                    anyhow::Ok(samples.iter().map(|sample| states.rises(sample)).collect())
                },
            };
            match earlier {
                None => edge_bands.curvatures(),
                Some(earlier) => Ok(Curvatures {
                    along: edge_bands.measure_again(&earlier.along)?,
                    ..*earlier
                }),
            }
        };
        let curvatures = around(conditions, None)?;
        let mut errors: Vec<_> = curvatures.along.iter().map(|it| it.step_error).collect();
        let mut cutoff_error = 0.0_f64;
        for axis in [Axis::Cutoff, Axis::KGrid] {
            let finer = around(&axis.refine(conditions), Some(&curvatures))?;
            for ((error, own), finer) in errors.iter_mut().zip(&curvatures.along).zip(finer.along) {
                // As on the ladders, all further steps are taken to add up to twice the first.
                let from_axis = 2.0 * (finer.inverse_mass / own.inverse_mass - 1.0).abs();
                *error += from_axis;
                if axis == Axis::Cutoff {
                    cutoff_error = cutoff_error.max(from_axis);
                }
            }
        }
        let is_extremum = curvatures.along.iter().all(|it| it.inverse_mass > 0.0);
        let largest_error = errors.into_iter().fold(LEAST_ERROR, f64::max);
        let mut carrier = Self {
            k: edge.point.map(rounded),
            valleys: zone.count_with_images(&[edge.point]),
            principal_masses: None,
            principal_axes: None,
            conductivity_mass: None,
            dos_mass: None,
            by_direction: Vec::new(),
            relative_uncertainty: Some(rounded(largest_error))
                .filter(|error| is_extremum && error.is_finite()),
        };
        if (carrier.relative_uncertainty).is_some_and(|error| error < MAX_SHOWN_ERROR) {
            carrier.describe(&curvatures);
        }
        Ok((carrier, cutoff_error))
    }

    fn describe(&mut self, Curvatures { is_tensor, along }: &Curvatures) {
        let masses = |along: &[Curvature]| {
            Vec::from_iter(along.iter().map(|it| rounded(it.inverse_mass.recip())))
        };
        if !is_tensor {
            let directed = |along: &[Curvature]| DirectedMass {
                direction: along[0].direction.map(rounded),
                masses: masses(along),
            };
            self.by_direction = along
                .chunk_by(|a, b| a.direction == b.direction)
                .map(directed)
                .collect();
            return;
        }
        let (inverse_masses, count) = (along.iter().map(|it| it.inverse_mass), along.len() as f64);
        self.conductivity_mass = Some(rounded(count / inverse_masses.clone().sum::<f64>()));
        self.dos_mass = Some(rounded(inverse_masses.product::<f64>().powf(-1.0 / count)));
        self.principal_masses = Some(masses(along));
        self.principal_axes = Some(along.iter().map(|it| it.direction.map(rounded)).collect());
    }
}

impl EdgeStates {
    fn at(
        cache: &mut CalculationCache<'_>,
        conditions: &Conditions,
        kind: Kind,
        edge: Edge,
    ) -> Result<Self> {
        let mut states = Self {
            kind,
            edge,
            states_per_band: 1,
            bands: 0,
        };
        let at_edge = samples(cache, conditions, &[edge.point])?;
        let levels_ev: Vec<_> = at_edge
            .iter()
            .flat_map(|sample| states.levels_ev(sample))
            .collect();
        let degenerate =
            levels_ev.partition_point(|level_ev| level_ev - levels_ev[0] < DEGENERATE_EV);
        if conditions.method.spin_orbit && degenerate % 2 == 0 {
            states.states_per_band = 2;
        }
        states.bands = degenerate / states.states_per_band;
        Ok(states)
    }

    /// The levels from the edge outwards, with those of holes negated so that they ascend too.
    fn levels_ev(&self, sample: &Sample) -> Vec<f64> {
        let energies_ev = &sample.energies_ev[self.edge.spin];
        match self.kind {
            Kind::Electron => energies_ev[self.edge.band..].to_vec(),
            Kind::Hole => energies_ev[..=self.edge.band]
                .iter()
                .rev()
                .map(|level_ev| -level_ev)
                .collect(),
        }
    }

    fn rises(&self, sample: &Sample) -> Vec<f64> {
        let levels_ev = self.levels_ev(sample);
        let bands = levels_ev.chunks(self.states_per_band).take(self.bands);
        bands
            .map(|states| states.iter().sum::<f64>() / states.len() as f64)
            .collect()
    }
}

fn samples(
    cache: &mut CalculationCache<'_>,
    conditions: &Conditions,
    points: &[Point],
) -> Result<Vec<Sample>> {
    let spare = if conditions.method.spin_orbit {
        SPARE_BANDS
    } else {
        SPARE_BANDS / 2
    };
    let bands = BandFilling::of(cache, conditions)?.edge_bands() + spare;
    cache.samples(conditions, points, bands)
}
