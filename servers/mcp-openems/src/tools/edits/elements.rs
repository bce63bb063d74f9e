//! Resistors, inductors and capacitors.

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use simgate_antenna::geometry::Axis;
use simgate_antenna::model::{ElementDefinition, Expression, Fixture, Gap, MeasuredPart, Model};

use super::geometry::gap;
use super::{EditTool, Files};

pub(super) fn tools() -> Vec<EditTool> {
    vec![EditTool::reading_files(
        "oems_add_element",
        "Adds or replaces an R, L and C in series, across a gap like a port. Values may be \
         expressions; changing one needs no new solve.",
        add_element,
    )]
}

#[derive(Deserialize, JsonSchema)]
struct AddElement {
    /// Its name.
    name: String,
    /// One end, in mm.
    start: Option<[Expression; 3]>,
    /// The other.
    stop: Option<[Expression; 3]>,
    /// Or as for a port.
    pads: Option<Vec<String>>,
    /// Across the gap (default z).
    direction: Option<Axis>,
    /// R.
    resistance_ohm: Option<Expression>,
    /// L.
    inductance_nh: Option<Expression>,
    /// C.
    capacitance_pf: Option<Expression>,
    /// True for in parallel.
    #[serde(default)]
    parallel: bool,
    /// Or the part's Touchstone file.
    file_name: Option<String>,
}

fn add_element(model: &mut Model, files: &Files<'_>, arguments: AddElement) -> Result<String> {
    let read = |name: &String| {
        MeasuredPart::read(name, &files.read(name)?)
            .with_context(|| format!("cannot read `{name:.200}` as a part's Touchstone file"))
    };
    let (measured, fixture) = arguments.file_name.as_ref().map(read).transpose()?.unzip();
    let source = match fixture {
        None => "",
        Some(Fixture::OnePort) => " from the file's one port",
        Some(Fixture::Series) => " from the file, which has the part in series",
        Some(Fixture::Shunt) => " from the file, which has the part to ground",
    };
    let ends = [arguments.start, arguments.stop];
    let Gap {
        start,
        stop,
        direction,
    } = gap(model, ends, arguments.direction, arguments.pads)?;
    let message = format!("saved element `{}`{source}", arguments.name);
    model.set_element(ElementDefinition {
        name: arguments.name,
        direction,
        start,
        stop,
        resistance_ohm: arguments.resistance_ohm,
        inductance_nh: arguments.inductance_nh,
        capacitance_pf: arguments.capacitance_pf,
        parallel: arguments.parallel,
        measured,
    })?;
    Ok(message)
}
