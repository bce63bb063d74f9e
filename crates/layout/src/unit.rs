//! Units of length, and numbers as files write them.

use std::str::FromStr;

use anyhow::{Context, Result, bail};

/// A unit of length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit {
    pub millimetres: f64,
}

impl Unit {
    pub const MILLIMETRE: Self = Self { millimetres: 1.0 };
    pub const INCH: Self = Self { millimetres: 25.4 };

    /// The unit of a file that may not state one.
    pub(crate) fn known(unit: Option<Self>) -> Result<Self> {
        unit.context(
            "the file does not state its unit of length; ask its author, and pass `unit`: mm, cm, \
             m, um, inch or mil",
        )
    }
}

impl FromStr for Unit {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        let millimetres = match name.trim().to_lowercase().as_str() {
            "mm" => 1.0,
            "cm" => 10.0,
            "m" => 1e3,
            "um" | "µm" => 1e-3,
            "inch" | "in" => 25.4,
            "mil" => 0.0254,
            _ => bail!("`unit` must be mm, cm, m, um, inch or mil: {name:.40?}"),
        };
        Ok(Self { millimetres })
    }
}

/// A finite decimal number.
pub(crate) fn number(text: &str) -> Result<f64> {
    let value = text.trim().parse().ok();
    (value.filter(|value: &f64| value.is_finite()))
        .with_context(|| format!("expected a number: `{text:.40}`"))
}

/// The letters of a command such as `X10Y-5D01`, each with the text that follows it.
pub(crate) fn fields(command: &str) -> Result<Vec<(char, &str)>> {
    let mut fields = Vec::new();
    let mut rest = command;
    while let Some(letter) = rest.chars().next() {
        anyhow::ensure!(letter.is_ascii_uppercase(), "it is no known command");
        let after = &rest[1..];
        let length = after.find(|c: char| c.is_ascii_uppercase());
        let value;
        (value, rest) = after.split_at(length.unwrap_or(after.len()));
        fields.push((letter, value));
    }
    Ok(fields)
}

/// How a plotter's or a drill's file writes a number with no decimal point.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FixedPoint {
    pub(crate) whole_digits: u8,
    pub(crate) decimals: u8,
    pub(crate) omits_trailing_zeros: bool,
}

impl FixedPoint {
    pub(crate) fn read(self, text: &str) -> Result<f64> {
        let value = number(text)?;
        if text.contains('.') {
            return Ok(value);
        }
        let decimals = if self.omits_trailing_zeros {
            digit_count(text).min(usize::from(u8::MAX)) as i32 - i32::from(self.whole_digits)
        } else {
            self.decimals.into()
        };
        Ok(value / 10_f64.powi(decimals))
    }
}

pub(crate) fn digit_count(text: &str) -> usize {
    text.bytes().filter(u8::is_ascii_digit).count()
}
