//! What can be asked of the orbitals of a density, beyond their energies.

use std::fmt;

use serde::Serialize;
use simgate_bands::Point;

use super::{Functional, grid_label};

/// The variant's name is that of the function in `bridge.py`.
#[derive(Debug, Serialize)]
#[serde(tag = "operation", rename_all = "snake_case")]
pub(crate) enum Derivation {
    /// For each k-point, how far its highest occupied and its lowest empty level move, in eV.
    Shifts(ShiftRequest),
    /// For each bin of energy, the sum that [`simgate_bands::Spectrum::of`] takes.
    TransitionSums(TransitionRequest),
    /// The oscillator strengths by k-point, filled band and empty band.
    OscillatorStrengths(StrengthRequest),
}

#[derive(Debug, Serialize)]
pub(crate) struct ShiftRequest {
    pub(crate) functional: Functional,
    pub(crate) points: Vec<Point>,
    /// The Γ-centred grid on which the occupied orbitals are summed.
    pub(crate) occupied_kpts: [usize; 3],
    pub(crate) filled_bands: usize,
}

/// The orbitals between which transitions are taken.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct OpticalBands {
    pub(crate) filled_bands: usize,
    pub(crate) bands: usize,
    /// True to couple them, which gives twice as many states.
    pub(crate) spin_orbit: bool,
}

#[derive(Debug, Serialize)]
pub(crate) struct TransitionRequest {
    #[serde(flatten)]
    pub(crate) bands: OpticalBands,
    pub(crate) grid: [usize; 3],
    pub(crate) cells: Vec<GridCell>,
    pub(crate) bin_ev: f64,
    pub(crate) bins: usize,
    /// The smallest direct gap.
    pub(crate) onset_ev: f64,
}

/// The part of the zone that is nearest to one irreducible point of a grid.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct GridCell {
    pub(crate) point: Point,
    /// The share of the zone that it and its images fill.
    pub(crate) weight: f64,
    /// The number of k-points at which it is sampled.
    pub(crate) samples: usize,
    /// What the functional adds to the energy of each transition there.
    pub(crate) shift_ev: f64,
}

#[derive(Debug, Serialize)]
pub(crate) struct StrengthRequest {
    #[serde(flatten)]
    pub(crate) bands: OpticalBands,
    pub(crate) points: Vec<Point>,
}

/// The subject of a progress message or an error.
impl fmt::Display for Derivation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shifts(request) => write!(
                formatter,
                "{} at the band edges, on {}",
                request.functional,
                grid_label(request.occupied_kpts)
            ),
            Self::TransitionSums(request) => {
                write!(formatter, "the absorption on {}", grid_label(request.grid))
            }
            Self::OscillatorStrengths(_) => formatter.write_str("the strengths of the transitions"),
        }
    }
}
