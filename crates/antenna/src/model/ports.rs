//! The ports of a model.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Expression;
use super::values::{Parameters, within};
use crate::geometry::{Axis, Bounds, Point, TOLERANCE};
use crate::scene::{Line, LineKind, LumpedPort, Port, PortKind};

/// The least length of a port on a line, in the port's own widths or heights.
const MIN_LENGTH_WIDTHS: f64 = 3.0;
const MIN_MICROSTRIP_HEIGHTS: f64 = 8.0;
const MIN_COPLANAR_WIDTHS: f64 = 4.5;
const MIN_WAVEGUIDE_WIDTHS: f64 = 1.5;
/// The error of the line's phase grows with the distance of the reference plane, so that is limited
/// to this many lengths of the port.
const MAX_REFERENCE_DISTANCE: f64 = 2.0;

/// A lumped port, or one on a line. `resistance` is in ohms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PortDefinition {
    pub number: u32,
    pub resistance: Expression,
    pub direction: Axis,
    pub start: [Expression; 3],
    pub stop: [Expression; 3],
    pub excite: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<LineKind>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference_mm: Option<Expression>,
}

impl PortDefinition {
    pub(super) fn evaluate(&self, parameters: Parameters<'_>) -> Result<Port> {
        within("number", self.number.into(), 1.0..=999.0)?;
        let start = parameters.point(&self.start)?;
        let stop = parameters.point(&self.stop)?;
        let resistance = parameters.number("resistance", &self.resistance, 1e-3..=1e9)?;
        let line = (self
            .line
            .map(|kind| self.line(kind, [start, stop], parameters)))
        .transpose()?;
        ensure!(
            line.is_some() || self.reference_mm.is_none(),
            "only a port on a `line` has `reference_mm`"
        );
        let drawn = LumpedPort {
            resistance,
            direction: self.direction,
            start,
            stop,
        };
        let gap = line.map_or(drawn, |line| line.feed(resistance));
        ensure!(
            gap.start[gap.direction] != gap.stop[gap.direction],
            "`start` and `stop` must differ along its direction, {}, since a port spans a gap",
            gap.direction
        );
        Ok(Port {
            number: self.number,
            kind: PortKind::Lumped(gap),
            excite: self.excite,
            element: None,
            line,
        })
    }

    /// The line runs along the longest side of the box. The other two sides give the axis of its
    /// voltage, except on a microstrip, whose strip may be wider or narrower than its height.
    fn line(
        &self,
        kind: LineKind,
        [start, stop]: [Point; 2],
        parameters: Parameters<'_>,
    ) -> Result<Line> {
        let size = Bounds::between(start, stop).size();
        let mut axes = Axis::ALL;
        axes.sort_by(|&a, &b| size[a].total_cmp(&size[b]));
        let [narrow, wide, axis] = axes;
        let (field, has_its_shape, shape) = match kind {
            LineKind::Microstrip => (
                self.direction,
                self.direction != axis && size[narrow] > 0.0,
                "as wide as the strip, and reach from the ground to the strip along `direction`",
            ),
            LineKind::Coplanar => (
                wide,
                size[narrow] == 0.0 && size[wide] > 0.0,
                "flat in the plane of the metal, and as wide as the strip and both slots",
            ),
            LineKind::Coaxial => (
                wide,
                size[narrow] > 0.0 && size[wide] - size[narrow] < TOLERANCE,
                "as wide and as high as the diameter of the dielectric",
            ),
            LineKind::Waveguide => {
                let is_square = size[narrow] == size[wide] && self.direction != axis;
                let field = if is_square { self.direction } else { narrow };
                (
                    field,
                    size[narrow] > 0.0,
                    "as wide and as high as the inside of the guide",
                )
            }
        };
        ensure!(
            has_its_shape,
            "the box of a {kind} port must be longest along the line, {shape}"
        );
        let shortest = match kind {
            LineKind::Microstrip => {
                (MIN_LENGTH_WIDTHS * size[wide]).max(MIN_MICROSTRIP_HEIGHTS * size[field])
            }
            LineKind::Coplanar => MIN_COPLANAR_WIDTHS * size[wide],
            LineKind::Coaxial => MIN_LENGTH_WIDTHS * size[wide],
            LineKind::Waveguide => MIN_WAVEGUIDE_WIDTHS * size[wide],
        };
        ensure!(
            size[axis] >= shortest - TOLERANCE,
            "the fields of its source need room to fade, so make this {kind} port {shortest:.3} mm long or more"
        );
        let reference = self.reference_mm.clone().unwrap_or(0.0.into());
        let farthest = MAX_REFERENCE_DISTANCE * size[axis];
        Ok(Line {
            kind,
            axis,
            field,
            start,
            stop,
            reference_mm: parameters.number("reference_mm", &reference, 0.0..=farthest)?,
        })
    }

    pub(super) fn expressions_mut(&mut self) -> Vec<&mut Expression> {
        let ends = self.start.iter_mut().chain(&mut self.stop);
        ends.chain([&mut self.resistance])
            .chain(&mut self.reference_mm)
            .collect()
    }
}

/// A port on a line is described by its source.
impl From<&Port> for PortDefinition {
    fn from(port: &Port) -> Self {
        match port.kind {
            PortKind::Lumped(lumped) => Self {
                number: port.number,
                resistance: lumped.resistance.into(),
                direction: lumped.direction,
                start: lumped.start.map(Expression::from),
                stop: lumped.stop.map(Expression::from),
                excite: port.excite,
                line: None,
                reference_mm: None,
            },
        }
    }
}
