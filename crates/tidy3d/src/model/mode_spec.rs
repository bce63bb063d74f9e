//! The settings of the mode solver at a source or a monitor.

#[derive(Clone, Copy)]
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
}

#[derive(Clone, Copy)]
pub(crate) struct Bend {
    pub(crate) radius_um: f64,
    /// The in-plane axis that the bend turns about.
    pub(crate) axis: PlaneAxis,
}

#[derive(Clone, Copy)]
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
