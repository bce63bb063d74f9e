//! Constants and conversions in this crate's units.

/// The speed of light in millimetres times gigahertz, so that λ = `LIGHT_SPEED` / f.
pub const LIGHT_SPEED: f64 = simgate_sparams::SPEED_OF_LIGHT / 1e6;

/// ε₀, in F/m.
pub const VACUUM_PERMITTIVITY: f64 = 8.854_187_812_8e-12;

/// μ₀, in H/m.
pub const VACUUM_PERMEABILITY: f64 = 1.256_637_062_12e-6;

/// η₀, in ohms.
pub const VACUUM_IMPEDANCE: f64 = 376.730_313_7;

/// 20·log₁₀ of an amplitude. Zero gives −300 dB, since JSON and spreadsheets have no infinity.
pub fn decibels(amplitude: f64) -> f64 {
    20.0 * amplitude.max(1e-15).log10()
}

/// A frequency to four significant digits, for the names of files and quantities.
pub fn frequency_label(frequency_ghz: f64) -> String {
    to_significant_digits(frequency_ghz, 4).to_string()
}

/// `value` rounded to `digits` significant digits.
pub fn to_significant_digits(value: f64, digits: usize) -> f64 {
    let decimals = digits.saturating_sub(1);
    format!("{value:.decimals$e}").parse().unwrap_or(value)
}
