//! Resistors, inductors and capacitors.
//!
//! openEMS 0.0.35 ignores an inductor and has no series circuit. So the engine solves each element
//! as a port, and the element's impedance is put on that port afterwards.

use std::f64::consts::TAU;

use num_complex::Complex64;
use serde::{Deserialize, Serialize};

use super::{LumpedPort, Port, PortKind, Scene};
use crate::geometry::{Axis, Bounds, Point};

/// A part with two terminals, across a gap between two conductors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Element {
    pub name: String,
    pub direction: Axis,
    /// The ends differ along `direction`.
    pub start: Point,
    pub stop: Point,
    pub component: Component,
}

/// What gives an element its impedance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Component {
    Series(ComponentValues),
    Parallel(ComponentValues),
    /// At least two rows of a frequency in GHz, a resistance and a reactance, in ascending order.
    Table(Vec<[f64; 3]>),
}

/// The parts of a circuit. One that is `None` is not there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ComponentValues {
    pub resistance_ohm: Option<f64>,
    pub inductance_nh: Option<f64>,
    pub capacitance_pf: Option<f64>,
}

impl Element {
    /// The number of the first element's port, which no port of a model can have.
    pub const FIRST_PORT: u32 = 1001;
    /// The resistance of each element's port. The results do not depend on it.
    pub const PORT_OHM: f64 = 50.0;

    pub fn bounds(&self) -> Bounds {
        Bounds::between(self.start, self.stop)
    }

    /// The reflection with which the element ends its port.
    pub fn reflection(&self, f_ghz: f64) -> Complex64 {
        let impedance = self.component.impedance_ohm(f_ghz);
        if impedance.is_finite() {
            (impedance - Self::PORT_OHM) / (impedance + Self::PORT_OHM)
        } else {
            Complex64::ONE
        }
    }
}

impl Component {
    /// The impedance, which is not finite for an open circuit.
    pub fn impedance_ohm(&self, f_ghz: f64) -> Complex64 {
        match self {
            Self::Series(values) => values.impedances_ohm(f_ghz).sum(),
            Self::Parallel(values) => {
                let admittances = values.impedances_ohm(f_ghz).map(|z| z.inv());
                admittances.sum::<Complex64>().inv()
            }
            Self::Table(rows) => interpolate(rows, f_ghz),
        }
    }

    pub fn is_lossless(&self) -> bool {
        match self {
            Self::Series(values) | Self::Parallel(values) => {
                values.resistance_ohm.is_none_or(|ohms| ohms == 0.0)
            }
            Self::Table(rows) => rows.iter().all(|&[_, resistance, _]| resistance == 0.0),
        }
    }
}

impl ComponentValues {
    fn impedances_ohm(&self, f_ghz: f64) -> impl Iterator<Item = Complex64> {
        let j_omega = Complex64::I * TAU * f_ghz * 1e9;
        let impedances = [
            self.resistance_ohm.map(Complex64::from),
            self.inductance_nh.map(|value| j_omega * value * 1e-9),
            self.capacitance_pf
                .map(|value| (j_omega * value * 1e-12).inv()),
        ];
        impedances.into_iter().flatten()
    }
}

/// An inductor's impedance is linear in the frequency, and so is a capacitor's admittance. Of the
/// two, the one that better predicts a third row is interpolated.
fn interpolate(rows: &[[f64; 3]], f_ghz: f64) -> Complex64 {
    let above = (rows.partition_point(|&[f, ..]| f < f_ghz)).clamp(1, rows.len() - 1);
    let point = |&[f, resistance, reactance]: &[f64; 3]| (f, Complex64::new(resistance, reactance));
    let ((low_ghz, low), (high_ghz, high)) = (point(&rows[above - 1]), point(&rows[above]));
    let share = |f: f64| (f - low_ghz) / (high_ghz - low_ghz);
    let by_impedance = |f: f64| low + (high - low) * share(f);
    let by_admittance = |f: f64| (low.inv() + (high.inv() - low.inv()) * share(f)).inv();
    let third = rows.get(above + 1).or(rows[..above - 1].last());
    let follows_admittance = third.map(point).map_or(high.im < 0.0, |(f, impedance)| {
        (by_admittance(f) - impedance).norm() < (by_impedance(f) - impedance).norm()
    });
    if follows_admittance {
        by_admittance(f_ghz)
    } else {
        by_impedance(f_ghz)
    }
}

impl Scene {
    /// The scene with a port in place of each element. Those ports follow the scene's own.
    pub fn with_elements_as_ports(&self) -> Self {
        let mut scene = self.clone();
        let elements = std::mem::take(&mut scene.elements).into_iter();
        let port = |(element, number): (Element, u32)| Port {
            number,
            kind: PortKind::Lumped(LumpedPort {
                resistance: Element::PORT_OHM,
                direction: element.direction,
                start: element.start,
                stop: element.stop,
            }),
            excite: false,
            element: Some(element.name),
            line: None,
        };
        (scene.ports).extend(elements.zip(Element::FIRST_PORT..).map(port));
        scene
    }

    /// The indices of the elements' ports in [`Self::with_elements_as_ports`].
    pub fn element_ports(&self) -> std::ops::Range<usize> {
        self.ports.len()..self.ports.len() + self.elements.len()
    }

    /// True if the scene's ports can lose no power to one another or to an element.
    pub fn has_no_load(&self) -> bool {
        self.ports.len() == 1 && self.elements.iter().all(|it| it.component.is_lossless())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sparse_table_of_an_inductor_or_a_capacitor_is_exact_between_its_rows() {
        let inductor = |f_ghz: f64| TAU * f_ghz * 10.0;
        let capacitor = |f_ghz: f64| -1e3 / (TAU * f_ghz * 2.0);
        for reactance in [inductor, capacitor] {
            let rows = [0.5, 2.0, 6.0].map(|f_ghz| [f_ghz, 0.0, reactance(f_ghz)]);
            for count in [2, 3] {
                let found = Component::Table(rows[..count].to_vec()).impedance_ohm(1.1);
                assert!(
                    (found - Complex64::I * reactance(1.1)).norm() < 1e-9,
                    "{found}"
                );
            }
        }
    }

    #[test]
    fn at_resonance_only_the_resistor_is_left_in_series_and_in_parallel() {
        let values = ComponentValues {
            resistance_ohm: Some(30.0),
            inductance_nh: Some(10.0),
            capacitance_pf: Some(1.0),
        };
        let resonance_ghz = 10.0 / TAU;
        // An octave higher, the inductor has 200 Ω and the capacitor −50 Ω.
        let series = Complex64::new(30.0, 150.0);
        let parallel = Complex64::new(1.0 / 30.0, 0.015).inv();
        for (component, above) in [
            (Component::Series(values), series),
            (Component::Parallel(values), parallel),
        ] {
            assert!((component.impedance_ohm(resonance_ghz) - 30.0).norm() < 1e-9);
            assert!((component.impedance_ohm(2.0 * resonance_ghz) - above).norm() < 1e-9);
        }
    }
}
