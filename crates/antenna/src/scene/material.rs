//! Materials. Every property is an exhaustive match, so a new kind of material must define each.

use serde::{Deserialize, Serialize};

const CONDUCTOR_PRIORITY: i32 = 10;
const DIELECTRIC_PRIORITY: i32 = 0;

/// What a primitive is made of.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Material {
    /// A perfect conductor.
    Metal,
    /// A lossy conductor, for flat primitives. `sigma` is in S/m.
    ConductingSheet { sigma: f64, thickness_um: f64 },
    /// A dielectric. The engine's loss is a constant conductivity, which gives the loss tangent
    /// `tan_d` only at `tan_d_freq_ghz`.
    Dielectric {
        eps_r: f64,
        tan_d: f64,
        tan_d_freq_ghz: f64,
    },
}

impl Material {
    /// True for a conductor, which can carry a port's current and has edges that the mesh resolves.
    pub fn conducts(self) -> bool {
        match self {
            Self::Metal | Self::ConductingSheet { .. } => true,
            Self::Dielectric { .. } => false,
        }
    }

    /// The relative permittivity, or `None` if no wave travels inside the material.
    pub fn eps_r(self) -> Option<f64> {
        match self {
            Self::Metal | Self::ConductingSheet { .. } => None,
            Self::Dielectric { eps_r, .. } => Some(eps_r),
        }
    }

    /// √εr, and 1 for a conductor.
    pub fn refractive_index(self) -> f64 {
        self.eps_r().map_or(1.0, |eps_r| eps_r.max(1.0).sqrt())
    }

    /// True for a dielectric with no loss and a permittivity of 1, as is used to cut metal.
    pub fn is_vacuum(self) -> bool {
        matches!(
            self,
            Self::Dielectric {
                eps_r: 1.0,
                tan_d: 0.0,
                ..
            }
        )
    }

    /// The priority of a primitive that specifies none.
    pub fn default_priority(self) -> i32 {
        if self.conducts() {
            CONDUCTOR_PRIORITY
        } else {
            DIELECTRIC_PRIORITY
        }
    }
}
