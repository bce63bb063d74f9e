//! The changes that a designer makes to a model.
//!
//! The methods here check names and references. [`Model::changed`] checks values, by the same rules
//! that apply to a file edited by hand.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::expression::BUILT_IN_NAMES;
use super::{Expression, MaterialDefinition, Model, PortDefinition, PrimitiveDefinition};
use crate::scene::{Band, Boundary, FarFieldSettings, FdtdSettings, MeshSettings, Method};

const MAX_NAME_LENGTH: usize = 64;

/// A parameter cannot have one of these names, since it becomes a variable of a Python script.
const PYTHON_KEYWORDS: &str = "False None True and as assert async await break class continue \
    def del elif else except finally for from global if import in is lambda nonlocal not or pass \
    raise return try while with yield";

impl Model {
    /// A changed copy, unless the change introduces an error.
    ///
    /// Errors that were there before are accepted, so that a model can be repaired step by step.
    pub fn changed(&self, change: impl FnOnce(&mut Self) -> Result<()>) -> Result<Self> {
        let old_errors: HashSet<_> = self.errors().iter().map(ToString::to_string).collect();
        let mut model = self.clone();
        change(&mut model)?;
        for error in model.errors() {
            let message = error.to_string();
            if !old_errors.contains(&message) {
                bail!(message);
            }
        }
        Ok(model)
    }

    /// A copy with other values for parameters that exist.
    pub fn with_values(&self, names: &[String], values: &[f64]) -> Result<Self> {
        self.changed(|model| {
            for (name, &value) in names.iter().zip(values) {
                model.parameter(name)?;
                model.set_parameter(name, value)?;
            }
            Ok(())
        })
    }

    /// The value of a parameter that something in the model depends on.
    pub fn effective_parameter(&self, name: &str) -> Result<f64> {
        let value = self.parameter(name)?;
        ensure!(
            !self.users_of(name).is_empty(),
            "nothing in the model depends on `{name}`, so changing it would have no effect"
        );
        Ok(value)
    }

    pub fn set_band(&mut self, band: Band) {
        self.frequency = Some(band);
    }

    /// `None` leaves the choice to the method. `walls_mm` gives the position of each PEC or PMC
    /// face that does not touch the structure.
    pub fn set_boundaries(
        &mut self,
        boundaries: Option<[Boundary; 6]>,
        walls_mm: IndexMap<String, Expression>,
    ) {
        self.boundaries = boundaries;
        self.walls_mm = walls_mm;
        self.walls_mm.values_mut().for_each(Expression::simplify);
    }

    /// Zero leaves the margin to the method.
    pub fn set_air_margin(&mut self, margin_mm: f64) {
        self.air_margin_mm = (margin_mm != 0.0).then_some(margin_mm);
    }

    pub fn set_method(&mut self, method: Method) {
        self.method = Some(method);
    }

    pub fn fdtd_mut(&mut self) -> &mut FdtdSettings {
        &mut self.fdtd
    }

    pub fn mesh_mut(&mut self) -> &mut MeshSettings {
        &mut self.mesh
    }

    pub fn far_field_mut(&mut self) -> &mut FarFieldSettings {
        &mut self.nf2ff
    }

    pub fn set_parameter(&mut self, name: &str, value: f64) -> Result<()> {
        check_name(name)?;
        ensure!(
            !BUILT_IN_NAMES.contains(&name)
                && !PYTHON_KEYWORDS.split(' ').any(|keyword| keyword == name),
            "this name is reserved in expressions or in Python, so choose another: `{name}`"
        );
        ensure!(
            value.is_finite(),
            "`{name}` must be a finite number: {value}"
        );
        self.parameters.insert(name.to_owned(), value);
        Ok(())
    }

    /// Sets parameters from a JSON object of numbers, or of numbers as text. Returns them as read.
    pub fn set_parameters(&mut self, values: &Map<String, Value>) -> Result<Vec<(String, f64)>> {
        let set = |(name, value): (&String, &Value)| {
            let number = value
                .as_f64()
                .or_else(|| value.as_str()?.trim().parse().ok());
            let number = number
                .with_context(|| format!("`{name:.80}` must be a plain number, not: {value}"))?;
            self.set_parameter(name, number)?;
            Ok((name.clone(), number))
        };
        values.iter().map(set).collect()
    }

    pub fn delete_parameter(&mut self, name: &str) -> Result<()> {
        self.parameter(name)?;
        check_unused(name, &self.users_of(name))?;
        self.parameters.shift_remove(name);
        Ok(())
    }

    /// Adds a material, or replaces the one of that name.
    pub fn set_material(&mut self, name: &str, mut material: MaterialDefinition) -> Result<()> {
        check_name(name)?;
        material
            .expressions_mut()
            .into_iter()
            .for_each(Expression::simplify);
        self.materials.insert(name.to_owned(), material);
        Ok(())
    }

    pub fn delete_material(&mut self, name: &str) -> Result<()> {
        if !self.materials.contains_key(name) {
            return Err(not_found("material", name, self.materials.keys()));
        }
        let users = self
            .primitives
            .iter()
            .filter(|primitive| primitive.material == name);
        check_unused(
            name,
            &users
                .map(|primitive| format!("primitive `{}`", primitive.name))
                .collect::<Vec<_>>(),
        )?;
        self.materials.shift_remove(name);
        Ok(())
    }

    /// Adds a primitive, or replaces the one of that name.
    pub fn set_primitive(&mut self, mut primitive: PrimitiveDefinition) -> Result<()> {
        check_name(&primitive.name)?;
        self.pads.retain(|pad| pad.primitive != primitive.name);
        primitive
            .shape
            .expressions_mut()
            .into_iter()
            .for_each(Expression::simplify);
        match self
            .primitives
            .iter_mut()
            .find(|old| old.name == primitive.name)
        {
            Some(old) => *old = primitive,
            None => self.primitives.push(primitive),
        }
        Ok(())
    }

    /// Deletes the primitive of that name, or all that a name with a final `*` matches.
    pub fn delete_primitive(&mut self, name: &str) -> Result<()> {
        if self.remove_primitives(|other| is_meant(name, other)) == 0 {
            let names = self.primitives.iter().map(|primitive| &primitive.name);
            return Err(not_found("primitive", name, names));
        }
        Ok(())
    }

    /// Removes the primitives whose names are chosen, with their pads, and returns their number.
    pub fn remove_primitives(&mut self, is_chosen: impl Fn(&str) -> bool) -> usize {
        let before = self.primitives.len();
        self.primitives
            .retain(|primitive| !is_chosen(&primitive.name));
        self.pads.retain(|pad| !is_chosen(&pad.primitive));
        before - self.primitives.len()
    }

    /// Adds a port, or replaces the one of that number.
    pub fn set_port(&mut self, mut port: PortDefinition) {
        port.expressions_mut()
            .into_iter()
            .for_each(Expression::simplify);
        self.ports.retain(|old| old.number != port.number);
        self.ports.push(port);
        self.ports.sort_by_key(|port| port.number);
    }

    pub fn delete_port(&mut self, number: u32) -> Result<()> {
        let Some(index) = self.ports.iter().position(|port| port.number == number) else {
            let numbers = self.ports.iter().map(|port| port.number);
            return Err(not_found("port", &number.to_string(), numbers));
        };
        self.ports.remove(index);
        Ok(())
    }

    fn parameter(&self, name: &str) -> Result<f64> {
        let value = self.parameters.get(name).copied();
        value.ok_or_else(|| not_found("parameter", name, self.parameters.keys()))
    }

    /// True if some coordinate depends on this parameter and on no other. Parameters have no units,
    /// so that is the only evidence that one is a length.
    pub fn is_length(&mut self, parameter: &str) -> bool {
        let other_names: Vec<_> = self
            .parameters
            .keys()
            .filter(|name| *name != parameter)
            .collect();
        let shape_expressions = self
            .primitives
            .iter_mut()
            .flat_map(|primitive| primitive.shape.expressions_mut());
        let port_expressions = self
            .ports
            .iter_mut()
            .flat_map(|port| port.expressions_mut());
        let mut coordinates = shape_expressions
            .chain(port_expressions)
            .chain(self.elements.iter_mut().flat_map(|it| it.coordinates_mut()))
            .chain(self.walls_mm.values_mut());
        coordinates.any(|expression| {
            expression.mentions(parameter)
                && !other_names.iter().any(|name| expression.mentions(name))
        })
    }

    /// The materials, primitives, ports, elements and walls whose expressions mention `parameter`.
    fn users_of(&self, parameter: &str) -> Vec<String> {
        let uses =
            |all: Vec<&mut Expression>| all.iter().any(|expression| expression.mentions(parameter));
        let Self {
            materials,
            primitives,
            ports,
            elements,
            ..
        } = self.clone();
        let materials = materials.into_iter().filter_map(|(name, mut material)| {
            uses(material.expressions_mut()).then(|| format!("material `{name}`"))
        });
        let primitives = primitives.into_iter().filter_map(|mut primitive| {
            uses(primitive.shape.expressions_mut())
                .then(|| format!("primitive `{}`", primitive.name))
        });
        let ports = ports.into_iter().filter_map(|mut port| {
            uses(port.expressions_mut()).then(|| format!("port {}", port.number))
        });
        let elements = elements.into_iter().filter_map(|mut element| {
            uses(element.expressions_mut()).then(|| format!("element `{}`", element.name))
        });
        let walls = (self.walls_mm.iter())
            .filter(|(_, position)| position.mentions(parameter))
            .map(|(face, _)| format!("the wall at {face}"));
        materials
            .chain(primitives)
            .chain(ports)
            .chain(elements)
            .chain(walls)
            .collect()
    }
}

pub(super) fn check_name(name: &str) -> Result<()> {
    let is_letter = |c: char| c.is_alphabetic() || c == '_';
    ensure!(
        name.starts_with(is_letter)
            && name.chars().all(|c| is_letter(c) || c.is_ascii_digit())
            && name.chars().count() <= MAX_NAME_LENGTH,
        "a name has 1 to {MAX_NAME_LENGTH} letters, digits and underscores, and does not begin \
         with a digit: `{name:.80}`"
    );
    Ok(())
}

/// True if `name` is `base`, or `base` with an underscore and a number.
pub fn is_piece_of(base: &str, name: &str) -> bool {
    let is_number = |text: &str| text.parse::<u32>().is_ok();
    (name.strip_prefix(base))
        .is_some_and(|rest| rest.is_empty() || rest.strip_prefix('_').is_some_and(is_number))
}

/// True if `pattern` is `name`, or its beginning with a `*`.
pub(super) fn is_meant(pattern: &str, name: &str) -> bool {
    (pattern.strip_suffix('*')).map_or(pattern == name, |start| name.starts_with(start))
}

fn check_unused(name: &str, users: &[String]) -> Result<()> {
    ensure!(
        users.is_empty(),
        "`{name}` is in use by {:.400}; change or delete that first",
        users.join(", ")
    );
    Ok(())
}

pub(super) fn not_found(
    kind: &str,
    name: &str,
    known: impl Iterator<Item: ToString>,
) -> anyhow::Error {
    let known = known
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(", ");
    let known = if known.is_empty() { "none" } else { &known };
    anyhow::anyhow!("there is no {kind} `{name:.80}`; the model has: {known:.400}")
}
