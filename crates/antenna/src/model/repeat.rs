//! Copies of an element and its ports at equal steps, as for an array.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::edit::not_found;
use super::values::Parameters;
use super::{
    Expression, MAX_ELEMENTS, MAX_PORTS, MAX_PRIMITIVES, Model, PortDefinition,
    PrimitiveDefinition, ShapeDefinition,
};
use crate::geometry::Axis;

/// The most corners of polygons that one repetition may add, which keeps the model's file small.
const MAX_ADDED_CORNERS: usize = 20_000;

/// An element, and where its copies go.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Repetition {
    /// The names of the element's primitives.
    pub primitives: Vec<String>,
    /// The numbers of its ports (default: none).
    #[serde(default)]
    pub ports: Vec<u32>,
    /// The number of elements, the first included.
    pub count: u32,
    /// From one element to the next, [x, y, z] in mm.
    pub step: [Expression; 3],
}

impl Model {
    /// Adds the copies, and returns the numbers of the new ports, which are not excited. The copy
    /// of `name` in element k is `name_k`.
    pub fn repeat(&mut self, repetition: &Repetition) -> Result<Vec<u32>> {
        self.check_repetition(repetition)?;
        let mut elements = self.elements.clone();
        elements.retain(|element| repetition.primitives.contains(&element.name));
        let primitives: Vec<_> = (repetition.primitives.iter())
            .filter(|&name| elements.iter().all(|element| element.name != *name))
            .map(|name| self.primitive_named(name))
            .collect::<Result<_>>()?;
        let ports: Vec<_> = (repetition.ports.iter())
            .map(|&number| self.port_numbered(number))
            .collect::<Result<_>>()?;
        let corners: usize = primitives.iter().map(|it| it.shape.corner_count()).sum();
        ensure!(
            corners * (repetition.count as usize - 1) <= MAX_ADDED_CORNERS,
            "the copies of polygons may have {MAX_ADDED_CORNERS} corners in all; lower `count`"
        );

        let mut step = repetition.step.clone();
        step.iter_mut().for_each(Expression::simplify);
        let mut names: HashSet<_> = self.primitives.iter().map(|it| it.name.clone()).collect();
        names.extend(self.elements.iter().map(|it| it.name.clone()));
        let mut new_ports = Vec::new();
        for steps in 1..repetition.count {
            for original in &primitives {
                let name = format!("{}_{}", original.name, steps + 1);
                ensure!(
                    names.insert(name.clone()),
                    "a copy would replace the primitive `{name}`; delete that first"
                );
                let mut copy = PrimitiveDefinition {
                    name,
                    ..original.clone()
                };
                copy.shape.translate(steps, &step);
                self.set_primitive(copy)?;
            }
            for original in &elements {
                let mut copy = original.clone();
                copy.name = format!("{}_{}", original.name, steps + 1);
                ensure!(
                    names.insert(copy.name.clone()),
                    "a copy would replace `{}`; delete that first",
                    copy.name
                );
                ensure!(
                    self.elements.len() < MAX_ELEMENTS,
                    "a model may have {MAX_ELEMENTS} lumped elements at most; lower `count`"
                );
                translate_ends([&mut copy.start, &mut copy.stop], steps, &step);
                self.set_element(copy)?;
            }
            for original in &ports {
                let highest = self.ports.iter().map(|port| port.number).max();
                let number = highest.unwrap_or_default().saturating_add(1);
                let mut copy = PortDefinition {
                    number,
                    excite: false,
                    ..original.clone()
                };
                translate_ends([&mut copy.start, &mut copy.stop], steps, &step);
                self.set_port(copy);
                new_ports.push(number);
            }
        }
        Ok(new_ports)
    }

    fn check_repetition(&self, repetition: &Repetition) -> Result<()> {
        let Repetition {
            primitives,
            ports,
            count,
            step,
        } = repetition;
        ensure!(
            !primitives.is_empty() || !ports.is_empty(),
            "name the element's `primitives`, and its `ports` if it has any"
        );
        ensure!(
            *count >= 2,
            "`count` includes the first element, so it must be 2 or more: {count}"
        );
        for (kind, present, each, limit) in [
            (
                "primitives",
                self.primitives.len(),
                primitives.len(),
                MAX_PRIMITIVES,
            ),
            ("ports", self.ports.len(), ports.len(), MAX_PORTS),
        ] {
            let total = each
                .saturating_mul(*count as usize - 1)
                .saturating_add(present);
            ensure!(
                total <= limit,
                "a model may have {limit} {kind} at most, and this would make {total}; lower `count`"
            );
        }
        ensure!(
            HashSet::<&String>::from_iter(primitives).len() == primitives.len()
                && HashSet::<&u32>::from_iter(ports).len() == ports.len(),
            "name each primitive and each port only once"
        );
        let step = Parameters(&self.parameters).point(step).context("`step`")?;
        ensure!(
            step != [0.0; 3],
            "`step` is zero, so the copies would lie on one another"
        );
        Ok(())
    }

    fn primitive_named(&self, name: &str) -> Result<PrimitiveDefinition> {
        let found = self.primitives.iter().find(|it| it.name == name).cloned();
        found.ok_or_else(|| not_found("primitive", name, self.primitives.iter().map(|it| &it.name)))
    }

    fn port_numbered(&self, number: u32) -> Result<PortDefinition> {
        let found = self.ports.iter().find(|it| it.number == number).cloned();
        let numbers = self.ports.iter().map(|it| it.number);
        found.ok_or_else(|| not_found("port", &number.to_string(), numbers))
    }
}

impl ShapeDefinition {
    fn translate(&mut self, steps: u32, step: &[Expression; 3]) {
        let in_plane =
            |normal: Axis, elevation: &mut Expression, rings: Vec<&mut Vec<[Expression; 2]>>| {
                *elevation = elevation.plus(steps, &step[normal]);
                for point in rings.into_iter().flatten() {
                    for (coordinate, axis) in point.iter_mut().zip(normal.across()) {
                        *coordinate = coordinate.plus(steps, &step[axis]);
                    }
                }
            };
        match self {
            Self::Box { start, stop } | Self::Cylinder { start, stop, .. } => {
                translate_ends([start, stop], steps, step);
            }
            Self::Polygon {
                normal,
                points,
                holes,
                elevation,
                ..
            } => {
                in_plane(
                    *normal,
                    elevation,
                    holes.iter_mut().chain([points]).collect(),
                );
            }
            Self::Track {
                normal,
                points,
                elevation,
                ..
            } => in_plane(*normal, elevation, vec![points]),
            Self::Sphere { centre, .. } => translate_ends([centre], steps, step),
            Self::Polyhedron { vertices, .. } => translate_ends(vertices, steps, step),
        }
    }

    fn corner_count(&self) -> usize {
        match self {
            Self::Box { .. } | Self::Cylinder { .. } | Self::Sphere { .. } => 0,
            Self::Polygon { points, holes, .. } => holes.iter().chain([points]).map(Vec::len).sum(),
            Self::Track { points, .. } => points.len(),
            Self::Polyhedron { vertices, .. } => vertices.len(),
        }
    }
}

fn translate_ends<'a>(
    ends: impl IntoIterator<Item = &'a mut [Expression; 3]>,
    steps: u32,
    step: &[Expression; 3],
) {
    for end in ends {
        for axis in Axis::ALL {
            end[axis] = end[axis].plus(steps, &step[axis]);
        }
    }
}
