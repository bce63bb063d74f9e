//! The resistor, the source and the probes that make up a port in the engine.

use super::LineLayout;
use crate::geometry::{Axis, Bounds};
use crate::scene::{Port, PortKind};

/// Where the elements of one port lie, and how its probes are weighted.
#[derive(Clone, Debug)]
pub struct PortLayout {
    pub number: u32,
    pub direction: Axis,
    /// The box of the resistor and the source.
    pub gap: Bounds,
    /// False for a port behind a plane of symmetry, which has only probes, on its mirror image.
    pub is_solved: bool,
    /// The resistance of `gap` in ohms.
    pub resistance: f64,
    /// The sign of the source's electric field along `direction`.
    pub source_sign: i32,
    pub voltage_line: Bounds,
    /// The factor from the field's integral along `voltage_line` to the port's voltage.
    pub voltage_weight: f64,
    pub current_section: Bounds,
    /// The factor from the current through `current_section` to the port's current.
    pub current_weight: f64,
    /// The further probes of a port on a line.
    pub line: Option<LineLayout>,
}

impl PortLayout {
    pub(super) fn of(port: &Port) -> Self {
        let PortKind::Lumped(lumped) = &port.kind;
        let (direction, gap) = (lumped.direction, lumped.gap());
        let polarity = if lumped.stop[direction] > lumped.start[direction] {
            1
        } else {
            -1
        };
        let centred = |bounds: Bounds, axis: Axis| bounds.flattened(axis, gap.middle(axis));
        Self {
            number: port.number,
            direction,
            gap,
            is_solved: true,
            resistance: lumped.resistance,
            source_sign: -polarity,
            voltage_line: direction.across().into_iter().fold(gap, centred),
            voltage_weight: f64::from(-polarity),
            current_section: centred(gap, direction),
            current_weight: f64::from(polarity),
            line: None,
        }
    }
}
