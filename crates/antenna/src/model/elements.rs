//! The lumped elements of a model.

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_sparams::{Fixture, Network};

use super::edit::check_name;
use super::values::Parameters;
use super::{Expression, Model};
use crate::geometry::Axis;
use crate::scene::{Band, Component, ComponentValues, Element};
use crate::units::to_significant_digits;

/// Each element costs a pass of the engine.
pub const MAX_ELEMENTS: usize = 16;
/// A longer file is thinned to this many rows, which keeps the model's file small.
const MAX_TABLE_ROWS: usize = 2001;
const TABLE_DIGITS: usize = 7;
/// The noise of a measurement keeps a passive part's reflection below this.
const MAX_REFLECTION: f64 = 1.05;
/// The limits on a value in Ω, nH or pF. One in henries or farads by mistake is too small.
const SMALLEST_VALUE: f64 = 1e-4;
const LARGEST_VALUE: f64 = 1e9;

/// A resistor, an inductor, a capacitor, a circuit of those, or a measured part.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ElementDefinition {
    pub name: String,
    pub direction: Axis,
    pub start: [Expression; 3],
    pub stop: [Expression; 3],
    #[serde(default)]
    pub resistance_ohm: Option<Expression>,
    #[serde(default)]
    pub inductance_nh: Option<Expression>,
    #[serde(default)]
    pub capacitance_pf: Option<Expression>,
    /// False if the values are in series.
    #[serde(default)]
    pub parallel: bool,
    #[serde(default)]
    pub measured: Option<MeasuredPart>,
}

/// A part's impedance from a Touchstone file. The model holds the data, so the file may go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MeasuredPart {
    pub file_name: String,
    /// The frequency in GHz, the resistance and the reactance. `oems_query_setup` shows only the
    /// first row and the last.
    pub rows: Vec<[f64; 3]>,
}

impl MeasuredPart {
    /// The part in a Touchstone file of one or two ports, and how it was connected there.
    pub fn read(file_name: &str, bytes: &[u8]) -> Result<(Self, Fixture)> {
        let network = Network::from_touchstone(file_name, bytes)?;
        let (fixture, impedances) = network.two_terminal_impedance()?;
        let mut rows: Vec<_> = (network.frequencies_hz().iter().zip(impedances))
            // A capacitor has no finite impedance at 0 Hz.
            .filter(|(_, impedance)| impedance.is_finite())
            .map(|(hz, impedance)| [hz / 1e9, impedance.re, impedance.im])
            .map(|row| row.map(|value| to_significant_digits(value, TABLE_DIGITS)))
            .collect();
        rows.dedup_by_key(|&mut [f_ghz, ..]| f_ghz);
        let last = rows.pop().context("the file gives no finite impedance")?;
        let stride = rows.len().div_ceil(MAX_TABLE_ROWS - 1).max(1);
        let part = Self {
            file_name: file_name.to_owned(),
            rows: rows.into_iter().step_by(stride).chain([last]).collect(),
        };
        Ok((part, fixture))
    }

    fn evaluate(&self, band: Option<Band>) -> Result<Component> {
        let Self { file_name, rows } = self;
        let ascends = rows.is_sorted_by(|[low, ..], [high, ..]| low < high);
        ensure!(
            ascends && (2..=MAX_TABLE_ROWS).contains(&rows.len()),
            "`{file_name:.80}` must give 2 to {MAX_TABLE_ROWS} frequencies, in ascending order"
        );
        let ([first_ghz, ..], [last_ghz, ..]) = (rows[0], rows[rows.len() - 1]);
        if let Some(band @ Band { fmin_ghz, fmax_ghz }) = band {
            ensure!(
                first_ghz <= fmin_ghz && fmax_ghz <= last_ghz,
                "`{file_name:.80}` covers {first_ghz} to {last_ghz} GHz, and the band is {fmin_ghz} \
                 to {fmax_ghz} GHz; narrow the band, or give the part's values"
            );
            for &[f_ghz, resistance, reactance] in rows {
                let distance = |ohms: f64| (resistance - ohms).hypot(reactance);
                let reflection = distance(Element::PORT_OHM) / distance(-Element::PORT_OHM);
                ensure!(
                    reflection <= MAX_REFLECTION || !band.contains(f_ghz),
                    "`{file_name:.80}` has a resistance of {resistance} ohm at {f_ghz} GHz, so it is \
                     no passive part; check that its option line gives the format of its numbers"
                );
            }
        }
        Ok(Component::Table(rows.clone()))
    }
}

impl ElementDefinition {
    pub(super) fn evaluate(
        &self,
        parameters: Parameters<'_>,
        band: Option<Band>,
    ) -> Result<Element> {
        let direction = self.direction;
        let start = parameters.point(&self.start)?;
        let stop = parameters.point(&self.stop)?;
        ensure!(
            start[direction] != stop[direction],
            "`start` and `stop` must differ along its `direction`, {direction}, since it spans a gap"
        );
        Ok(Element {
            name: self.name.clone(),
            direction,
            start,
            stop,
            component: self.component(parameters, band)?,
        })
    }

    fn component(&self, parameters: Parameters<'_>, band: Option<Band>) -> Result<Component> {
        // A zero that would short or open the whole circuit is taken for a part that is not there.
        let value = |name: &str, expression: &Option<Expression>, may_be_zero: bool| {
            let Some(expression) = expression else {
                return Ok(None);
            };
            let value = expression.evaluate(parameters.0)?;
            ensure!(
                (SMALLEST_VALUE..=LARGEST_VALUE).contains(&value) || (value == 0.0 && may_be_zero),
                "`{name}` must be from {SMALLEST_VALUE} to {LARGEST_VALUE:e}, in the unit of its \
                 name; leave it out if the element has none: {value:?}"
            );
            Ok(Some(value))
        };
        let values = ComponentValues {
            resistance_ohm: value("resistance_ohm", &self.resistance_ohm, !self.parallel)?,
            inductance_nh: value("inductance_nh", &self.inductance_nh, !self.parallel)?,
            capacitance_pf: value("capacitance_pf", &self.capacitance_pf, self.parallel)?,
        };
        ensure!(
            self.measured.is_some() == (values == ComponentValues::default()),
            "give any of `resistance_ohm`, `inductance_nh` and `capacitance_pf`, or else `file_name`"
        );
        match &self.measured {
            Some(part) => part.evaluate(band),
            None if self.parallel => Ok(Component::Parallel(values)),
            None => Ok(Component::Series(values)),
        }
    }

    pub(super) fn coordinates_mut(&mut self) -> impl Iterator<Item = &mut Expression> {
        self.start.iter_mut().chain(&mut self.stop)
    }

    pub(super) fn expressions_mut(&mut self) -> Vec<&mut Expression> {
        let values = [
            &mut self.resistance_ohm,
            &mut self.inductance_nh,
            &mut self.capacitance_pf,
        ];
        let ends = self.start.iter_mut().chain(&mut self.stop);
        ends.chain(values.into_iter().flatten()).collect()
    }
}

impl From<&Element> for ElementDefinition {
    fn from(element: &Element) -> Self {
        let (values, measured) = match &element.component {
            Component::Series(values) | Component::Parallel(values) => (*values, None),
            Component::Table(rows) => {
                let part = MeasuredPart {
                    file_name: String::new(),
                    rows: rows.clone(),
                };
                (ComponentValues::default(), Some(part))
            }
        };
        Self {
            name: element.name.clone(),
            direction: element.direction,
            start: element.start.map(Expression::from),
            stop: element.stop.map(Expression::from),
            resistance_ohm: values.resistance_ohm.map(Expression::from),
            inductance_nh: values.inductance_nh.map(Expression::from),
            capacitance_pf: values.capacitance_pf.map(Expression::from),
            parallel: matches!(element.component, Component::Parallel(_)),
            measured,
        }
    }
}

impl Model {
    /// Adds an element, or replaces the one of that name.
    pub fn set_element(&mut self, mut element: ElementDefinition) -> Result<()> {
        check_name(&element.name)?;
        (element.expressions_mut().into_iter()).for_each(Expression::simplify);
        match (self.elements.iter_mut()).find(|old| old.name == element.name) {
            Some(old) => *old = element,
            None => self.elements.push(element),
        }
        Ok(())
    }

    /// Deletes the element of this name, and returns false if there is none.
    pub fn delete_element(&mut self, name: &str) -> bool {
        let count = self.elements.len();
        self.elements.retain(|element| element.name != name);
        self.elements.len() < count
    }

    /// True if the parameter enters only the values of elements, so that a change needs no solve.
    pub fn sets_only_element_values(&self, parameter: &str) -> bool {
        let mut structure = self.clone();
        for element in &mut structure.elements {
            element.resistance_ohm = None;
            element.inductance_nh = None;
            element.capacitance_pf = None;
        }
        structure.effective_parameter(parameter).is_err()
    }

    /// The model with only the first and the last row of each measured part, for showing.
    #[must_use]
    pub fn with_short_tables(mut self) -> Self {
        for part in self.elements.iter_mut().flat_map(|it| &mut it.measured) {
            if let [first, .., last] = part.rows[..] {
                part.rows = vec![first, last];
            }
        }
        self
    }
}
