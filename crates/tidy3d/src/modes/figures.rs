//! The numbers of a mode solve, as `modes.json` stores them.

use std::f64::consts::{LN_10, PI};

use serde::{Deserialize, Serialize};
use simgate_modes::{Estimate, Mode};

use crate::model::Polarization;

const UM_PER_CM: f64 = 1e4;

/// One width at one wavelength.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PointFigures {
    pub(crate) width_um: Option<f64>,
    pub(crate) wavelength_um: f64,
    pub(crate) cladding_index: f64,
    /// True if nothing varies along one axis, so that an effective area is a length.
    pub(crate) is_slab: bool,
    /// The guided modes, by falling index.
    pub(crate) modes: Vec<ModeFigures>,
    /// The index and TE fraction of each mode that was asked for and is not guided.
    pub(crate) unguided: Vec<[f64; 2]>,
    pub(crate) couplings: Vec<Coupling>,
    /// Sentences on the media that do not hold at this wavelength.
    pub(crate) doubtful_media: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ModeFigures {
    /// The same number marks the same mode all through a sweep.
    pub(crate) branch: usize,
    pub(crate) is_leaky: bool,
    pub(crate) n_eff: Value,
    pub(crate) n_group: Value,
    /// In dB/cm.
    pub(crate) loss: Value,
    pub(crate) te_fraction: Value,
    pub(crate) effective_area: Value,
    /// The part of the index's window error that comes from bodies beyond the plane.
    pub(crate) shift_by_surroundings: f64,
    pub(crate) mesh_count: usize,
    pub(crate) unknown_count: usize,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Value {
    pub(crate) value: f64,
    pub(crate) mesh_error: f64,
    pub(crate) window_error: f64,
}

/// Two modes that carry power from one of two guides to the other.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Coupling {
    pub(crate) polarization: Polarization,
    pub(crate) modes: [usize; 2],
    pub(crate) length_um: Value,
    /// The share of the power that crosses over that length. It is 1 for equal guides.
    pub(crate) max_transfer: f64,
}

/// The quantities that each mode has, by their names.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumIter, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Figure {
    NEff,
    NGroup,
    Loss,
    TeFraction,
    EffectiveArea,
}

impl Figure {
    pub(crate) fn unit(self, is_slab: bool) -> &'static str {
        match self {
            Self::NEff | Self::NGroup | Self::TeFraction => "",
            Self::Loss => "dB/cm",
            Self::EffectiveArea if is_slab => "um",
            Self::EffectiveArea => "um^2",
        }
    }

    pub(crate) fn meaning(self) -> &'static str {
        match self {
            Self::NEff => "the real part of the effective index",
            Self::NGroup => "the group index, with the dispersion of the media",
            Self::Loss => "power lost along the guide, by absorption and radiation",
            Self::TeFraction => "the share of the transverse |E|^2 along the plane's first axis",
            Self::EffectiveArea => {
                "the square of the integral of |E|^2, over the integral of |E|^4"
            }
        }
    }
}

impl ModeFigures {
    pub(super) fn of(
        mode: &Mode,
        wavelength_um: f64,
        shift_by_surroundings: f64,
        branch: usize,
    ) -> Self {
        let (mesh_count, unknown_count) = mode.effort();
        let mut n_eff = Value::scaled(mode.n_eff, 1.0);
        n_eff.window_error += shift_by_surroundings;
        Self {
            branch,
            is_leaky: mode.is_leaky,
            n_eff,
            n_group: Value::scaled(mode.group_index, 1.0),
            loss: Value::scaled(mode.k_eff, loss_db_per_cm(1.0, wavelength_um)),
            te_fraction: Value::scaled(mode.te_fraction, 1.0),
            effective_area: Value::scaled(mode.effective_area, 1.0),
            shift_by_surroundings,
            mesh_count,
            unknown_count,
        }
    }

    pub(crate) fn get(&self, figure: Figure) -> Value {
        match figure {
            Figure::NEff => self.n_eff,
            Figure::NGroup => self.n_group,
            Figure::Loss => self.loss,
            Figure::TeFraction => self.te_fraction,
            Figure::EffectiveArea => self.effective_area,
        }
    }
}

impl Value {
    pub(crate) fn uncertainty(&self) -> f64 {
        self.mesh_error + self.window_error
    }

    pub(super) fn scaled(estimate: Estimate, factor: f64) -> Self {
        Self {
            value: estimate.value * factor + 0.0,
            mesh_error: estimate.mesh_error * factor,
            window_error: estimate.window_error * factor,
        }
    }
}

/// Power falls as exp(-4πkz/λ), where k is the imaginary part of the index.
pub(crate) fn loss_db_per_cm(extinction: f64, wavelength_um: f64) -> f64 {
    10.0 / LN_10 * 4.0 * PI * extinction / wavelength_um * UM_PER_CM
}
