//! What a caller asks a picture of a result to show.

use num_complex::Complex64;
use schemars::JsonSchema;
use serde::Deserialize;

/// What to draw. A field that is `None` gets a default, which the picture's details name.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct View {
    pub(crate) monitor: Option<String>,
    pub(crate) quantity: Option<String>,
    pub(crate) part: Option<Part>,
    pub(crate) wavelength_um: Option<f64>,
    pub(crate) time_s: Option<f64>,
    pub(crate) mode_index: Option<u32>,
    /// The normal of the cut through a volume, from 0 for x to 2 for z.
    pub(crate) axis: Option<usize>,
    pub(crate) position_um: Option<f64>,
}

/// How a complex value becomes a real one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    Magnitude,
    Real,
    Imaginary,
    Phase,
}

impl Part {
    /// The label of this part of a complex quantity.
    pub(in crate::artifacts) fn label(self, name: &str, unit: &str) -> String {
        match self {
            Self::Real => with_unit(&format!("Re {name}"), unit),
            Self::Imaginary => with_unit(&format!("Im {name}"), unit),
            Self::Magnitude => with_unit(&format!("|{name}|"), unit),
            Self::Phase => with_unit(&format!("phase of {name}"), "°"),
        }
    }

    pub(in crate::artifacts) fn of(self, value: Complex64) -> f64 {
        match self {
            Self::Magnitude => value.norm(),
            Self::Real => value.re,
            Self::Imaginary => value.im,
            Self::Phase => value.arg().to_degrees(),
        }
    }
}

/// An axis's label, with the unit in print.
pub(in crate::artifacts) fn with_unit(name: &str, unit: &str) -> String {
    match unit {
        "" => name.to_owned(),
        _ => format!("{name} ({})", unit.replace("um", "µm").replace("^2", "²")),
    }
}
