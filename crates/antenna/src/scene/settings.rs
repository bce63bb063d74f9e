//! The band, the boundaries and the numerical settings of a simulation.

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::geometry::{Bounds, Point};
use crate::units::LIGHT_SPEED;

/// The simulated frequencies, with 0 < `fmin_ghz` < `fmax_ghz`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Band {
    pub fmin_ghz: f64,
    pub fmax_ghz: f64,
}

impl Band {
    pub fn contains(&self, frequency_ghz: f64) -> bool {
        (self.fmin_ghz..=self.fmax_ghz).contains(&frequency_ghz)
    }

    pub fn centre_ghz(&self) -> f64 {
        self.fmin_ghz.midpoint(self.fmax_ghz)
    }

    /// The vacuum wavelength at the top of the band, in millimetres.
    pub fn shortest_wavelength(&self) -> f64 {
        LIGHT_SPEED / self.fmax_ghz
    }

    /// The vacuum wavelength at the bottom of the band, in millimetres.
    pub fn longest_wavelength(&self) -> f64 {
        LIGHT_SPEED / self.fmin_ghz
    }
}

/// The boundary condition of a face.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize, JsonSchema)]
pub enum Boundary {
    #[serde(rename = "MUR")]
    #[strum(serialize = "MUR")]
    Mur,
    #[serde(rename = "PML_8")]
    #[strum(serialize = "PML_8")]
    Pml8,
    #[serde(rename = "PEC")]
    #[strum(serialize = "PEC")]
    Pec,
    #[serde(rename = "PMC")]
    #[strum(serialize = "PMC")]
    Pmc,
}

impl Boundary {
    /// True if waves leave through this face. The others are mirrors and get no air margin.
    pub fn absorbs(self) -> bool {
        match self {
            Self::Mur | Self::Pml8 => true,
            Self::Pec | Self::Pmc => false,
        }
    }

    /// Reads one name for all faces, or six names, in either case. `auto` gives `None`.
    pub fn parse_faces(text: &str) -> Result<Option<[Self; 6]>> {
        let text = text.replace(',', " ").to_uppercase();
        let names: Vec<_> = text.split_whitespace().collect();
        Ok(match names[..] {
            ["AUTO"] => None,
            [name] => Some([serde_json::from_value(name.into())?; 6]),
            [_, _, _, _, _, _] => Some(serde_json::from_value(names.into())?),
            _ => bail!(
                "give one boundary for all faces or six, one for each, not: {}",
                names.len()
            ),
        })
    }
}

/// When the time stepping ends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FdtdSettings {
    pub max_timesteps: u32,
    /// The energy, relative to its peak, at which the signal counts as decayed.
    pub end_criteria_db: f64,
}

impl Default for FdtdSettings {
    fn default() -> Self {
        Self {
            max_timesteps: 30_000,
            end_criteria_db: -40.0,
        }
    }
}

/// How fine the mesh is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct MeshSettings {
    /// Cells in the shortest vacuum wavelength.
    pub divisor: f64,
    /// The largest ratio of neighbouring cells.
    pub smooth_ratio: f64,
    /// Cells across a dielectric that is thinner than one cell.
    pub thin_layer_cells: u32,
    /// False solves the whole model even if it has planes of symmetry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symmetry: Option<bool>,
}

impl Default for MeshSettings {
    fn default() -> Self {
        Self {
            divisor: 20.0,
            smooth_ratio: 1.4,
            thin_layer_cells: 4,
            symmetry: None,
        }
    }
}

// A box in which the graded mesh is finer. `cell_mm` is the largest cell along each axis.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RefinedRegion {
    pub start: Point,
    pub stop: Point,
    pub cell_mm: Point,
}

impl RefinedRegion {
    pub fn bounds(&self) -> Bounds {
        Bounds::between(self.start, self.stop)
    }
}
