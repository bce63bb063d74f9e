//! Ports. Most code uses the methods of [`Port`], and does not depend on the port's kind.

use serde::{Deserialize, Serialize};

use super::Line;
use crate::geometry::{Axis, Bounds, Point};

/// A place where a wave is measured, and is also fed in if `excite` is true.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Port {
    pub number: u32,
    #[serde(flatten)]
    pub kind: PortKind,
    pub excite: bool,
    /// The name of the element that this port stands for in the engine, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub element: Option<String>,
    /// The line on which the waves are measured, if any. `kind` is then only its source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<Line>,
}

/// How a port couples to the structure. Stored scenes tell the kinds apart by their fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum PortKind {
    Lumped(LumpedPort),
}

/// A resistor across a gap between two conductors.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LumpedPort {
    /// The resistance in ohms, which is positive.
    pub resistance: f64,
    pub direction: Axis,
    /// The ends differ along `direction`, and their order is the polarity.
    pub start: Point,
    pub stop: Point,
}

impl LumpedPort {
    /// The port's priority, between the default priorities of dielectrics and of conductors.
    pub const PRIORITY: i32 = 5;

    pub fn gap(&self) -> Bounds {
        Bounds::between(self.start, self.stop)
    }
}

impl Port {
    /// What messages call it.
    pub fn label(&self) -> String {
        match &self.element {
            Some(name) => format!("element `{name}`"),
            None => format!("port {}", self.number),
        }
    }

    pub fn bounds(&self) -> Bounds {
        match &self.kind {
            PortKind::Lumped(port) => port.gap(),
        }
    }

    /// The impedance to which the port's S-parameters refer, in ohms.
    pub fn reference_ohm(&self) -> f64 {
        match &self.kind {
            PortKind::Lumped(port) => port.resistance,
        }
    }

    /// The axis along which the port's voltage is measured.
    pub fn voltage_axis(&self) -> Axis {
        match &self.kind {
            PortKind::Lumped(port) => port.direction,
        }
    }

    /// A point of the source, from which the pulse's travel time is counted.
    pub fn source_point(&self) -> Point {
        match &self.kind {
            PortKind::Lumped(port) => port.start,
        }
    }

    /// The coordinates along `axis` at which the mesh must have lines.
    pub fn required_lines(&self, axis: Axis) -> Vec<f64> {
        match &self.kind {
            PortKind::Lumped(port) => vec![port.start[axis], port.stop[axis]],
        }
    }

    /// True if the port is a line, with no width across its voltage axis.
    pub fn is_line(&self) -> bool {
        let size = self.bounds().size();
        self.voltage_axis()
            .across()
            .iter()
            .all(|&axis| size[axis] == 0.0)
    }

    /// Replaces each coordinate along `axis` that defines the port.
    pub(crate) fn remap(&mut self, axis: Axis, map: &mut dyn FnMut(f64) -> f64) {
        match &mut self.kind {
            PortKind::Lumped(port) => {
                port.start[axis] = map(port.start[axis]);
                port.stop[axis] = map(port.stop[axis]);
            }
        }
        if let Some(line) = &mut self.line {
            line.start[axis] = map(line.start[axis]);
            line.stop[axis] = map(line.stop[axis]);
        }
    }

    pub(super) fn lengths_mut(&mut self) -> Vec<&mut f64> {
        let PortKind::Lumped(gap) = &mut self.kind;
        let lines = (self.line.iter_mut()).flat_map(|line| [&mut line.start, &mut line.stop]);
        let corners = [&mut gap.start, &mut gap.stop].into_iter().chain(lines);
        corners.flatten().collect()
    }
}
