//! The content of an engine's output file, whether or not the run succeeded, in eV and Å.

use anyhow::{Result, ensure};
use simgate_bands::Sample;
use simgate_crystal::Structure;
use simgate_crystal::formula;

/// The limit on the numbers kept from one file, which bounds the memory of every reader.
pub(super) const MAX_NUMBERS: usize = 4_000_000;

/// The last ionic step of a run. What the file does not hold is `None`.
#[derive(Debug, Default)]
pub(crate) struct ParsedOutput {
    pub(crate) release: Option<String>,
    /// The functional's name, such as `PBE+U`.
    pub(crate) functional: Option<String>,
    pub(crate) ecut_ev: Option<f64>,
    pub(crate) structure: Option<Structure>,
    /// Why the run did not finish, if it did not.
    pub(crate) interruption: Option<String>,
    pub(crate) overflow: Option<Overflow>,
    pub(crate) electronic: Option<LoopOutcome>,
    /// True if the bands were computed in the density of an earlier run.
    pub(crate) is_fixed_density: bool,
    pub(crate) motion: Motion,
    /// The total energy, extrapolated to zero smearing.
    pub(crate) energy_ev: Option<f64>,
    /// Cartesian forces, with zero for the components that the run held fixed.
    pub(crate) forces_ev_per_a: Option<Vec<[f64; 3]>>,
    /// The moment of the whole cell, in Bohr magnetons; only with collinear spin.
    pub(crate) magnetic_moment: Option<f64>,
    pub(crate) levels: Option<Levels>,
}

/// Where Fortran printed asterisks or `NaN` in place of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Overflow {
    /// Only in the energy of an iteration that later ones replaced.
    Transient,
    /// In a number that the run went on from, or ended with.
    Persistent,
}

/// How the electronic or the ionic loop ended.
#[derive(Debug)]
pub(crate) struct LoopOutcome {
    /// `None` if the file cannot tell.
    pub(crate) converged: Option<bool>,
    pub(crate) detail: String,
}

/// What the run did with the atoms.
#[derive(Debug, Default)]
pub(crate) enum Motion {
    #[default]
    None,
    Relaxation(LoopOutcome),
    /// Molecular dynamics or finite displacements, whose last structure is not a minimum.
    Snapshots,
}

/// The Kohn-Sham energies, and what is needed to fill them.
#[derive(Debug, Default)]
pub(crate) struct Levels {
    pub(crate) samples: Vec<Sample>,
    /// The k-point weight of each sample, not normalised.
    pub(crate) weights: Vec<f64>,
    /// True if the engine generated the points of non-zero weight as a grid.
    pub(crate) is_grid: bool,
    pub(crate) electrons: f64,
    /// True for non-collinear spin, which has one list of bands with one electron in each.
    pub(crate) has_spinors: bool,
    /// Spin-up minus spin-down electrons, if the run constrained that difference.
    pub(crate) fixed_moment: Option<f64>,
    pub(crate) fermi_ev: Option<f64>,
}

impl ParsedOutput {
    pub(crate) fn interrupted(cause: impl Into<String>) -> Self {
        Self {
            interruption: Some(cause.into()),
            ..Self::default()
        }
    }
}

impl LoopOutcome {
    pub(super) fn new(converged: bool, detail: impl Into<String>) -> Self {
        Self {
            converged: Some(converged),
            detail: detail.into(),
        }
    }
}

/// The element of a species such as `Fe`, `FE2`, `Fe_up` or `O1`; `X` if it names none.
pub(super) fn element(label: &str) -> &'static str {
    let from_prefix = |letters| formula::element(label.trim().get(..letters)?);
    from_prefix(2).or_else(|| from_prefix(1)).unwrap_or("X")
}

pub(crate) fn ensure_within_number_limit(count: usize) -> Result<()> {
    ensure!(
        count <= MAX_NUMBERS,
        "it holds over {MAX_NUMBERS} eigenvalues and coordinates, which is the limit; use a run with fewer bands or k-points"
    );
    Ok(())
}
