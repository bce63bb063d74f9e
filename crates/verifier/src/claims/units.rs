//! The units in which a claim may restate a number.

/// Each spelling, the unit that it is a multiple of, and that multiple. Logarithmic units have no
/// multiples, and dB is not dBi.
const UNITS: [(&str, &str, f64); 30] = [
    ("", "", 1.0),
    ("1", "", 1.0),
    ("%", "", 1e-2),
    ("percent", "", 1e-2),
    ("eV", "eV", 1.0),
    ("meV", "eV", 1e-3),
    ("1/eV", "1/eV", 1.0),
    ("states/eV", "1/eV", 1.0),
    ("µB", "µB", 1.0),
    ("muB", "µB", 1.0),
    ("Hz", "Hz", 1.0),
    ("kHz", "Hz", 1e3),
    ("MHz", "Hz", 1e6),
    ("GHz", "Hz", 1e9),
    ("THz", "Hz", 1e12),
    ("ohm", "ohm", 1.0),
    ("ohms", "ohm", 1.0),
    ("\u{3a9}", "ohm", 1.0),
    ("\u{2126}", "ohm", 1.0),
    ("W", "W", 1.0),
    ("mW", "W", 1e-3),
    ("µW", "W", 1e-6),
    ("mm", "m", 1e-3),
    ("cm", "m", 1e-2),
    ("µm", "m", 1e-6),
    ("nm", "m", 1e-9),
    ("µm^2", "m^2", 1e-12),
    ("nm^2", "m^2", 1e-18),
    ("dB", "dB", 1.0),
    ("dBi", "dBi", 1.0),
];

/// What turns a number in `from` into one in `to`; `None` if they measure different things.
pub(super) fn factor(from: &str, to: &str) -> Option<f64> {
    if plain(from) == plain(to) {
        return Some(1.0);
    }
    let ((from_base, from_size), (to_base, to_size)) = (look_up(from)?, look_up(to)?);
    (from_base == to_base).then(|| from_size / to_size)
}

/// A unit typed all in lower case is understood too, but `MeV` is never `meV`.
fn look_up(unit: &str) -> Option<(&'static str, f64)> {
    let unit = plain(unit);
    let is_it = |spelling: String| spelling == unit || spelling.to_lowercase() == unit;
    let known = UNITS.iter().find(|known| is_it(plain(known.0)))?;
    Some((known.1, known.2))
}

fn plain(unit: &str) -> String {
    unit.trim().replace(['µ', 'μ'], "u").replace('²', "^2")
}
