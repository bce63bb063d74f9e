//! Lumped elements in a script: the Python that gives their impedances, and how it is read back.

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use serde_json::json;
use simgate_antenna::model::{ElementDefinition, Model, PortDefinition};
use simgate_antenna::scene::{Band, Component, Element, PortKind, Scene};

use super::names::PythonNames;

/// The steps across the band at which a script holds a measured part's impedance.
const TABLE_STEPS: u32 = 200;

/// The ports that stand for a model's elements.
pub(super) fn as_ports(model: &Model) -> impl Iterator<Item = PortDefinition> {
    let numbered = model.elements.iter().zip(Element::FIRST_PORT..);
    numbered.map(|(element, number)| PortDefinition {
        number,
        resistance: Element::PORT_OHM.into(),
        direction: element.direction,
        start: element.start.clone(),
        stop: element.stop.clone(),
        excite: false,
        line: None,
        reference_mm: None,
    })
}

/// The Python definitions that follow the ports, if the model needs further passes.
pub(super) fn code(model: &Model, scene: &Scene, names: &PythonNames<'_>) -> Option<String> {
    let elements = model.elements.iter().zip(&scene.elements);
    let item = |((definition, element), number): ((&ElementDefinition, &Element), u32)| {
        let impedance = match &element.component {
            Component::Table(_) => table_code(element, scene.band),
            Component::Series(_) | Component::Parallel(_) => circuit_code(definition, names),
        };
        // A name that is written as a JSON string cannot end its comment.
        format!(
            "        {number}: {impedance},  # {}\n",
            json!(element.name)
        )
    };
    let items: String = elements.zip(Element::FIRST_PORT..).map(item).collect();
    (!items.is_empty() || scene.has_line_port()).then(|| {
        format!(
            r#"

class Pasada:
    puerto = 0  # el puerto que se excita ahora en lugar de la fuente, o 0


def impedancias(f_hz: Any) -> dict[int, Any]:
    """La impedancia en Ω del elemento que va en cada puerto, del 1001 en adelante."""
    j_omega = 2j * pi * f_hz
    return {{
{items}    }}
"#
        )
    })
}

fn circuit_code(element: &ElementDefinition, names: &PythonNames<'_>) -> String {
    let [resistor, inductor, capacitor] = [
        (&element.resistance_ohm, "", ""),
        (&element.inductance_nh, "j_omega * ", " * 1e-9"),
        (&element.capacitance_pf, "j_omega * ", " * 1e-12"),
    ]
    .map(|(value, before, after)| {
        (value.as_ref()).map(|value| format!("{before}({}){after}", names.python(value)))
    });
    let inverse = |term: String| format!("1 / ({term})");
    let sum = |terms: [Option<String>; 3]| Vec::from_iter(terms.into_iter().flatten()).join(" + ");
    if element.parallel {
        inverse(sum([
            resistor.map(inverse),
            inductor.map(inverse),
            capacitor,
        ]))
    } else {
        sum([resistor, inductor, capacitor.map(inverse)])
    }
}

/// An interpolation that gives no number outside the band.
fn table_code(element: &Element, Band { fmin_ghz, fmax_ghz }: Band) -> String {
    let impedance = |step: u32| {
        let f_ghz = fmin_ghz + (fmax_ghz - fmin_ghz) * f64::from(step) / f64::from(TABLE_STEPS);
        let ohms = element.component.impedance_ohm(f_ghz);
        format!("{:.6e}{:+.6e}j", ohms.re, ohms.im)
    };
    let values = Vec::from_iter((0..=TABLE_STEPS).map(impedance)).join(", ");
    // The ends reach a hertz further, so that rounding cannot put the band's own ends outside.
    let (low_hz, high_hz) = (fmin_ghz * 1e9 - 1.0, fmax_ghz * 1e9 + 1.0);
    let count = TABLE_STEPS + 1;
    format!(
        "np.interp(f_hz, np.linspace({low_hz:?}, {high_hz:?}, {count}), [{values}], np.nan, np.nan)"
    )
}

/// Turns ports of a script's scene into the elements whose impedances the script gave, by the
/// ports' numbers and as the rows of a [`Component::Table`].
pub(super) fn put_on_ports(scene: &mut Scene, tables: IndexMap<u32, Vec<[f64; 3]>>) -> Result<()> {
    for ((number, rows), expected) in tables.into_iter().zip(Element::FIRST_PORT..) {
        ensure!(
            number == expected && rows.len() > 1,
            "`impedancias` must number its ports from {} on, in order: {number}",
            Element::FIRST_PORT
        );
        let index = (scene.ports.iter().position(|port| port.number == number))
            .with_context(|| format!("`impedancias` names port {number}, which is not there"))?;
        let PortKind::Lumped(gap) = scene.ports.remove(index).kind;
        ensure!(
            gap.resistance == Element::PORT_OHM,
            "port {number} stands for an element, so it must have {} ohm",
            Element::PORT_OHM
        );
        scene.elements.push(Element {
            name: number.to_string(),
            direction: gap.direction,
            start: gap.start,
            stop: gap.stop,
            component: Component::Table(rows),
        });
    }
    Ok(())
}
