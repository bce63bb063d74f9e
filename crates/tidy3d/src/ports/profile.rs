//! A plane through a simulation's solids, at right angles to a guide.

use nalgebra::{Rotation3, Vector3};
use simgate_modes::{Profile, Span, Trace};

use super::Port;
use crate::model::{Bounds, Line, Model, Point, Solids, transverse_axes};

/// The plane's coordinates are those of the simulation along its two axes. A tilted plane turns
/// about the port's centre.
pub(crate) struct PlaneProfile<'a> {
    pub(super) solids: Solids<'a>,
    /// The simulation's axes that the plane's two axes stand for.
    pub(crate) axes: [usize; 2],
    center: Point,
    /// The directions of the plane's two axes, and that of the guide.
    pub(super) directions: [Point; 3],
}

impl<'a> PlaneProfile<'a> {
    /// `region` holds every solid that the profile will be asked about.
    pub(super) fn of(model: &'a Model, port: &Port<'_>, region: &Bounds) -> Self {
        let axes = transverse_axes(port.normal);
        let (theta, phi) = port
            .spec
            .map_or((0.0, 0.0), |it| (it.theta_rad, it.phi_rad));
        let turn = Rotation3::new(theta * Vector3::new(-phi.sin(), phi.cos(), 0.0));
        let direction = |column: usize| {
            let mut direction = [0.0; 3];
            for (row, axis) in [axes[0], axes[1], port.normal].into_iter().enumerate() {
                direction[axis] = turn[(row, column)];
            }
            direction
        };
        let mut center = port.center;
        for axis in model.domain.flat_axes() {
            center[axis] = model.center[axis];
        }
        Self {
            solids: model.solids_in(region),
            axes,
            center,
            directions: [0, 1, 2].map(direction),
        }
    }

    /// The port's centre, in the plane's coordinates.
    pub(crate) fn center(&self) -> [f64; 2] {
        self.axes.map(|axis| self.center[axis])
    }

    /// The point of the plane, moved `ahead` along the guide.
    pub(crate) fn point(&self, coordinates: [f64; 2], ahead: f64) -> Point {
        let [first, second] = self.center();
        let steps = [coordinates[0] - first, coordinates[1] - second, ahead];
        [0, 1, 2].map(|axis| {
            self.center[axis]
                + (0..3)
                    .map(|it| steps[it] * self.directions[it][axis])
                    .sum::<f64>()
        })
    }

    /// Like [`Profile::trace`], in the parallel plane that lies `ahead` along the guide.
    pub(crate) fn trace_ahead(&self, axis: usize, position: f64, span: Span, ahead: f64) -> Trace {
        let mut start = [position; 2];
        start[axis] = 0.0;
        let line = Line {
            origin: self.point(start, ahead),
            direction: self.directions[axis],
        };
        self.solids.trace(&line, span)
    }
}

impl Profile for PlaneProfile<'_> {
    fn trace(&self, axis: usize, position: f64, span: Span) -> Trace {
        self.trace_ahead(axis, position, span, 0.0)
    }

    fn body_positions(&self, axis: usize) -> Vec<f64> {
        let position = |bounds: &Bounds| {
            let offsets =
                (0..3).map(|it| (bounds.middle(it) - self.center[it]) * self.directions[axis][it]);
            self.center()[axis] + offsets.sum::<f64>()
        };
        self.solids
            .0
            .iter()
            .map(|(solid, _)| position(&solid.bounds))
            .collect()
    }
}
