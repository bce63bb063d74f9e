//! What a column's heading says, in English or Spanish.

/// The units of frequency, and their sizes in hertz.
pub(super) const UNITS_HZ: [(&str, f64); 4] =
    [("hz", 1.0), ("khz", 1e3), ("mhz", 1e6), ("ghz", 1e9)];

/// The words that tell a column's kind. The first kind that has a word of the heading is taken.
const WORDS: [(Kind, &str); 8] = [
    (
        Kind::Frequency,
        "f freq frequency frec frecuencia stimulus hz khz mhz ghz",
    ),
    (
        Kind::Other,
        "deg degrees ang angle phase fase rad z zin ohm ohms impedance impedancia gain",
    ),
    (Kind::StandingWaveRatio, "vswr swr roe"),
    (Kind::ReturnLoss, "return returnloss rl retorno"),
    (Kind::Decibels, "db log logmag mlog"),
    (Kind::Real, "re real"),
    (Kind::Imaginary, "im imag imaginary imaginaria"),
    (
        Kind::Linear,
        "lin linear lineal linmag mlin mag magnitude magnitud abs",
    ),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Frequency,
    Real,
    Imaginary,
    Decibels,
    ReturnLoss,
    Linear,
    StandingWaveRatio,
    Other,
}

pub(super) struct Heading {
    pub(super) kind: Kind,
    pub(super) unit_hz: Option<f64>,
    /// The two ports of the S-parameter that the heading names, as in `21`.
    ports: Option<String>,
    text: String,
}

impl Heading {
    pub(super) fn new(text: &str) -> Self {
        // Some programs write `S(1,1)`, `S1,1` or `S_{11}`.
        let lower = text.to_lowercase().replace("s(", "s ").replace(',', "");
        let words = Vec::from_iter(lower.split(|character: char| !character.is_alphanumeric()));
        let has = |word: &str| words.contains(&word);
        let kind = WORDS.iter().find(|(_, known)| known.split(' ').any(has));
        let letters: String = words.concat();
        let ports = letters.split('s').skip(1).find_map(|rest| {
            let digits = rest.get(..2)?;
            digits
                .bytes()
                .all(|byte| byte.is_ascii_digit())
                .then(|| digits.to_owned())
        });
        Self {
            kind: kind.map_or(Kind::Other, |(kind, _)| *kind),
            unit_hz: UNITS_HZ
                .iter()
                .find(|(name, _)| has(name))
                .map(|(_, size)| *size),
            ports,
            text: text.to_owned(),
        }
    }

    /// Adds a further word to the heading.
    pub(super) fn extend(&mut self, word: &str) {
        *self = Self::new(&format!("{} {word}", self.text));
    }

    /// A heading that names no S-parameter is taken for port 1.
    pub(super) fn is_reflection_at(&self, port: usize) -> bool {
        self.ports.as_deref().unwrap_or("11") == format!("{port}{port}")
    }
}
