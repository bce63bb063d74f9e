//! The settings of the mode solver at a source or a monitor.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug)]
pub(crate) struct ModeSpec {
    pub(crate) mode_count: usize,
    /// The absorbing layers at both ends of the plane's first and second axis.
    pub(crate) pml_layers: [usize; 2],
    pub(crate) has_double_precision: bool,
    /// The polar angle between the guide and the plane's normal.
    pub(crate) theta_rad: f64,
    /// The azimuth of the guide about the plane's normal.
    pub(crate) phi_rad: f64,
    /// True if a tilted guide is solved by rotating the structures.
    pub(crate) rotates_structures: bool,
    pub(crate) bend: Option<Bend>,
    /// The solver keeps the modes that are nearest to this index, or else the highest.
    pub(crate) target_index: Option<f64>,
    /// The modes of this polarization are listed first.
    pub(crate) polarization: Option<Polarization>,
    /// True if the modes are filtered or sorted in any other way.
    pub(crate) has_other_order: bool,
}

/// A TE mode has most of its transverse electric field along the plane's first axis.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[schemars(description = "")]
pub(crate) enum Polarization {
    Te,
    Tm,
}

impl Polarization {
    pub(crate) fn of(te_fraction: f64) -> Self {
        if te_fraction >= 0.5 {
            Self::Te
        } else {
            Self::Tm
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bend {
    pub(crate) radius_um: f64,
    /// The in-plane axis that the bend turns about.
    pub(crate) axis: PlaneAxis,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum PlaneAxis {
    First,
    Second,
}

impl ModeSpec {
    pub(crate) fn is_tilted(&self) -> bool {
        self.theta_rad != 0.0 || self.phi_rad != 0.0
    }
}

impl Bend {
    /// The axis that points to the bend's centre, in a plane with the normal `normal`.
    pub(crate) fn radial_axis(&self, normal: usize) -> usize {
        let [first, second] = super::transverse_axes(normal);
        match self.axis {
            PlaneAxis::First => second,
            PlaneAxis::Second => first,
        }
    }
}
