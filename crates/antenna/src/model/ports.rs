//! The ports of a model.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Expression;
use super::values::{Parameters, within};
use crate::geometry::Axis;
use crate::scene::{LumpedPort, Port, PortKind};

/// A lumped port. `resistance` is in ohms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PortDefinition {
    pub number: u32,
    pub resistance: Expression,
    pub direction: Axis,
    pub start: [Expression; 3],
    pub stop: [Expression; 3],
    pub excite: bool,
}

impl PortDefinition {
    pub(super) fn evaluate(&self, parameters: Parameters<'_>) -> Result<Port> {
        within("number", self.number.into(), 1.0..=999.0)?;
        let direction = self.direction;
        let start = parameters.point(&self.start)?;
        let stop = parameters.point(&self.stop)?;
        ensure!(
            start[direction] != stop[direction],
            "`start` and `stop` must differ along its direction, {direction}, since a port spans a gap"
        );
        let resistance = parameters.number("resistance", &self.resistance, 1e-3..=1e9)?;
        Ok(Port {
            number: self.number,
            kind: PortKind::Lumped(LumpedPort {
                resistance,
                direction,
                start,
                stop,
            }),
            excite: self.excite,
            element: None,
        })
    }

    pub(super) fn expressions_mut(&mut self) -> Vec<&mut Expression> {
        let ends = self.start.iter_mut().chain(&mut self.stop);
        ends.chain([&mut self.resistance]).collect()
    }
}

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
            },
        }
    }
}
