//! Ports on a stretch of uniform line.
//!
//! A lumped source feeds the line at its end, and probes further along read the line's own waves.
//! Those do not depend on how well the source is matched, so the feed drops out of the results.

use std::f64::consts::PI;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::{LumpedPort, Material, Primitive};
use crate::geometry::{Axis, Bounds, Point, Side, shifted};
use crate::shape::{Cylinder, Shape};

/// The part of a port's length that holds the probes. The rest lets other fields than the line's
/// mode fade.
const PROBED_SHARE: [f64; 2] = [0.4, 0.9];
/// A waveguide's source lies this many widths from its short. That is a quarter of the guide's
/// wavelength at 1.55 times the cut-off, where a resistive sheet absorbs best.
const SOURCE_DISTANCE: f64 = 0.42;
/// The wave impedance of an empty waveguide at that frequency, in ohms.
const SHEET_OHM: f64 = 493.0;
/// The gap behind the end of a coplanar strip and of a coaxial pin, in widths of the port.
const COPLANAR_GAP: f64 = 0.25;
const COAXIAL_GAP: f64 = 0.375;
/// The radius of the cap on a coaxial line, over that of its dielectric.
const CAP_RADIUS: f64 = 1.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum LineKind {
    Microstrip,
    Coplanar,
    Coaxial,
    Waveguide,
}

/// The stretch of line that a port lies on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub kind: LineKind,
    /// The axis along the line.
    pub axis: Axis,
    /// The axis across it along which the voltage is read.
    pub field: Axis,
    /// Opposite corners. `start` lies at the line's end, and `stop` towards the structure.
    pub start: Point,
    pub stop: Point,
    /// The distance of the reference plane from `start`.
    pub reference_mm: f64,
}

impl Line {
    pub fn bounds(&self) -> Bounds {
        Bounds::between(self.start, self.stop)
    }

    pub fn length(&self) -> f64 {
        self.bounds().size()[self.axis]
    }

    /// The axis at right angles to the line and to its voltage.
    pub fn lateral(&self) -> Axis {
        self.axis.normal_with(self.field)
    }

    /// 1 if the structure lies at higher coordinates than the line's end, and else −1.
    pub fn heading(&self) -> f64 {
        (self.stop[self.axis] - self.start[self.axis]).signum()
    }

    /// The coordinate along the line at a distance from its end.
    pub fn position(&self, distance: f64) -> f64 {
        self.start[self.axis] + self.heading() * distance
    }

    /// The part of the port that holds the probes.
    pub fn probed(&self) -> Bounds {
        let [near, far] = PROBED_SHARE.map(|share| self.section(share * self.length()));
        near.union(far)
    }

    /// The port's cross-section at a distance from the line's end.
    pub fn section(&self, distance: f64) -> Bounds {
        self.bounds().flattened(self.axis, self.position(distance))
    }

    /// The resistance that the engine puts at the source of a port with this reference resistance.
    pub fn source_ohm(&self, reference_ohm: f64) -> f64 {
        let size = self.bounds().size();
        match self.kind {
            LineKind::Waveguide => SHEET_OHM * size[self.field] / size[self.lateral()],
            LineKind::Microstrip | LineKind::Coplanar | LineKind::Coaxial => reference_ohm,
        }
    }

    /// The strength of the source as a formula of x, y and z in millimetres, unless it is even.
    pub fn source_profile(&self) -> Option<String> {
        let (lateral, bounds) = (self.lateral(), self.bounds());
        let (wall, per_mm) = (bounds.min[lateral], PI / bounds.size()[lateral]);
        (self.kind == LineKind::Waveguide).then(|| format!("sin({per_mm}*({lateral}-({wall})))"))
    }

    /// The gap of the source.
    pub fn feed(&self, resistance: f64) -> LumpedPort {
        let across_section = |distance: f64| {
            let [mut start, mut stop] = [self.start, self.stop];
            start[self.axis] = self.position(distance);
            stop[self.axis] = start[self.axis];
            (self.field, start, stop)
        };
        let (direction, start, stop) = match self.kind {
            LineKind::Microstrip => across_section(0.0),
            LineKind::Waveguide => {
                across_section(SOURCE_DISTANCE * self.bounds().size()[self.lateral()])
            }
            LineKind::Coplanar | LineKind::Coaxial => {
                (self.axis, self.on_axis(-self.gap()), self.on_axis(0.0))
            }
        };
        LumpedPort {
            resistance,
            direction,
            start,
            stop,
        }
    }

    /// The bodies that close the line behind its source, with priorities from `priority` on.
    pub fn termination(&self, number: u32, priority: i32) -> Vec<Primitive> {
        let body = |part: &str, material, rank: i32, shape| Primitive {
            name: format!("{part} of port {number}"),
            material,
            priority: priority.saturating_add(rank),
            shape,
        };
        let metal = |part: &str, bounds| body(part, Material::Metal, 0, Shape::Box(bounds));
        let gap = self.gap();
        let behind = |from: f64, to: f64| self.section(-from).union(self.section(-to));
        match self.kind {
            LineKind::Microstrip => Vec::new(),
            LineKind::Waveguide => vec![metal("short", self.section(0.0))],
            LineKind::Coplanar => {
                let [left, right] = Side::BOTH.map(|side| {
                    let edge = self.bounds().span(self.field)[side];
                    let arm = |position| behind(0.0, 2.0 * gap).flattened(self.field, position);
                    arm(edge).union(arm(edge + side.outward() * gap))
                });
                vec![
                    metal("bridge", behind(gap, 2.0 * gap)),
                    metal("first arm", left),
                    metal("second arm", right),
                ]
            }
            LineKind::Coaxial => {
                let radius = self.bounds().size()[self.field] / 2.0;
                let rod = |depth: f64, radius: f64| {
                    Shape::Cylinder(Cylinder {
                        start: self.on_axis(-depth),
                        stop: self.on_axis(0.0),
                        radius,
                    })
                };
                let air = Material::Dielectric {
                    eps_r: 1.0,
                    tan_d: 0.0,
                    tan_d_freq_ghz: 1.0,
                };
                vec![
                    body(
                        "cap",
                        Material::Metal,
                        0,
                        rod(2.0 * gap, CAP_RADIUS * radius),
                    ),
                    body("hollow", air, 1, rod(gap, radius)),
                ]
            }
        }
    }

    fn on_axis(&self, distance: f64) -> Point {
        shifted(
            self.section(0.0).centre(),
            self.axis,
            self.heading() * distance,
        )
    }

    fn gap(&self) -> f64 {
        let share = if self.kind == LineKind::Coaxial {
            COAXIAL_GAP
        } else {
            COPLANAR_GAP
        };
        share * self.bounds().size()[self.field]
    }
}
