//! Arithmetic on parameters, with Python's precedence so that a script gets the same values.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

const MAX_LENGTH: usize = 1000;
const MAX_DEPTH: usize = 50;

/// The constant and the functions that every expression can use.
pub(super) const BUILT_IN_NAMES: [&str; 5] = ["pi", "sqrt", "sin", "cos", "tan"];

/// A number, or a formula such as `-L/2`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "expected a number, or an expression such as \"-L/2\""
)]
pub enum Expression {
    Number(f64),
    Formula(String),
}

impl Expression {
    pub(super) fn zero() -> Self {
        Self::Number(0.0)
    }

    /// The value, which is finite.
    pub(crate) fn evaluate(&self, parameters: &IndexMap<String, f64>) -> Result<f64> {
        let text = match self {
            Self::Number(number) => return finite(*number),
            Self::Formula(text) => text,
        };
        ensure!(
            text.len() <= MAX_LENGTH,
            "an expression may have {MAX_LENGTH} characters at most"
        );
        let mut parser = Parser {
            rest: text,
            parameters,
            depth: 0,
        };
        let whole = parser.sum().and_then(|value| match parser.rest.trim() {
            "" => Ok(value),
            rest => Err(unexpected(rest)),
        });
        whole.with_context(|| format!("cannot evaluate `{text}`"))
    }

    /// True if the value depends on this parameter.
    pub(super) fn mentions(&self, parameter: &str) -> bool {
        let Self::Formula(text) = self else {
            return false;
        };
        let mut rest = text.as_str();
        while let Some(first) = rest.chars().next() {
            let length = if first.is_ascii_digit() || first == '.' {
                number_length(rest)
            } else {
                name_length(rest).max(first.len_utf8())
            };
            if &rest[..length] == parameter {
                return true;
            }
            rest = &rest[length..];
        }
        false
    }

    /// This expression plus `times` the other. It stays a formula if either is one.
    pub(super) fn plus(&self, times: u32, other: &Self) -> Self {
        match (self, other) {
            (_, Self::Number(0.0)) => self.clone(),
            (Self::Number(own), Self::Number(step)) => Self::Number(own + f64::from(times) * step),
            // A sum binds loosest, so the first term needs no brackets.
            _ => Self::Formula(format!("{self}+{times}*({other})")),
        }
    }

    /// The sum of each expression times its factor. It is a number if they all are.
    pub fn weighted_sum<'a>(terms: impl IntoIterator<Item = (f64, &'a Self)>) -> Self {
        let (mut formula, mut constant) = (String::new(), 0.0);
        for (factor, term) in terms {
            let mut term = term.clone();
            term.simplify();
            match (factor, term) {
                (0.0, _) => {}
                (_, Self::Number(number)) => constant += factor * number,
                (1.0, Self::Formula(text)) => formula += &format!("+{text}"),
                (-1.0, Self::Formula(text)) => formula += &format!("-({text})"),
                (_, Self::Formula(text)) => formula += &format!("{factor:+}*({text})"),
            }
        }
        let constant = super::values::snap(constant);
        match (formula.trim_start_matches('+'), constant) {
            ("", _) => Self::Number(constant),
            (formula, 0.0) => Self::Formula(formula.to_owned()),
            (formula, _) => Self::Formula(format!("{formula}{constant:+}")),
        }
    }

    /// Stores `"1.6"` as a number, since some clients send every value as text.
    pub(super) fn simplify(&mut self) {
        if let Self::Formula(text) = self
            && let Ok(number) = serde_json::from_str(text)
        {
            *self = Self::Number(number);
        }
    }
}

impl From<f64> for Expression {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Expression {
    fn from(text: &str) -> Self {
        let mut expression = Self::Formula(text.to_owned());
        expression.simplify();
        expression
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(formatter),
            Self::Formula(text) => text.fmt(formatter),
        }
    }
}

impl JsonSchema for Expression {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Expression".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "number"}, {"type": "string"}]})
    }
}

/// A recursive-descent evaluator. From loosest to tightest: sum, product, sign, power and atom.
struct Parser<'a> {
    rest: &'a str,
    parameters: &'a IndexMap<String, f64>,
    depth: usize,
}

impl Parser<'_> {
    /// Skips white space, and consumes `symbol` if it comes next. True if it did.
    fn take(&mut self, symbol: &str) -> bool {
        self.rest = self.rest.trim_start();
        let Some(rest) = self.rest.strip_prefix(symbol) else {
            return false;
        };
        self.rest = rest;
        true
    }

    fn sum(&mut self) -> Result<f64> {
        let mut value = self.product()?;
        loop {
            if self.take("+") {
                value = finite(value + self.product()?)?;
            } else if self.take("-") {
                value = finite(value - self.product()?)?;
            } else {
                return Ok(value);
            }
        }
    }

    fn product(&mut self) -> Result<f64> {
        let mut value = self.signed()?;
        loop {
            if self.take("*") {
                value = finite(value * self.signed()?)?;
            } else if self.take("/") {
                let divisor = self.signed()?;
                ensure!(divisor != 0.0, "it divides by zero");
                value = finite(value / divisor)?;
            } else {
                return Ok(value);
            }
        }
    }

    /// Every recursion passes through here, so this is where the depth is bounded.
    fn signed(&mut self) -> Result<f64> {
        self.depth += 1;
        ensure!(
            self.depth <= MAX_DEPTH,
            "it is nested more than {MAX_DEPTH} deep"
        );
        let value = if self.take("-") {
            -self.signed()?
        } else if self.take("+") {
            self.signed()?
        } else {
            // A power binds tighter than a sign on its left, and looser than one on its right.
            let base = self.atom()?;
            if self.take("**") {
                finite(base.powf(self.signed()?))?
            } else {
                base
            }
        };
        self.depth -= 1;
        Ok(value)
    }

    fn atom(&mut self) -> Result<f64> {
        if self.take("(") {
            return self.parenthesized();
        }
        if self
            .rest
            .starts_with(|first: char| first.is_ascii_digit() || first == '.')
        {
            let (number, rest) = self.rest.split_at(number_length(self.rest));
            self.rest = rest;
            return finite(
                number
                    .parse()
                    .ok()
                    .with_context(|| format!("bad number: `{number}`"))?,
            );
        }
        let (name, rest) = self.rest.split_at(name_length(self.rest));
        if name.is_empty() {
            return Err(unexpected(rest));
        }
        self.rest = rest;
        if self.take("(") {
            let function = match name {
                "sqrt" => f64::sqrt,
                "sin" => f64::sin,
                "cos" => f64::cos,
                "tan" => f64::tan,
                _ => bail!("the functions are `sqrt`, `sin`, `cos` and `tan`, not: `{name}`"),
            };
            return finite(function(self.parenthesized()?));
        }
        match self.parameters.get(name) {
            Some(value) => finite(*value),
            None if name == "pi" => Ok(std::f64::consts::PI),
            None => bail!("there is no parameter `{name}`; define it first, or check its spelling"),
        }
    }

    fn parenthesized(&mut self) -> Result<f64> {
        let value = self.sum()?;
        if self.take(")") {
            Ok(value)
        } else {
            Err(unexpected(self.rest))
        }
    }
}

/// The length in bytes of the name with which `text` begins.
fn name_length(text: &str) -> usize {
    text.find(|c: char| !c.is_alphanumeric() && c != '_')
        .unwrap_or(text.len())
}

/// The length in bytes of the number with which `text` begins, with its exponent.
fn number_length(text: &str) -> usize {
    let digits = |text: &str| {
        text.bytes()
            .take_while(|byte| matches!(byte, b'0'..=b'9' | b'.'))
            .count()
    };
    let mantissa = digits(text);
    let Some(exponent) = text[mantissa..].strip_prefix(['e', 'E']) else {
        return mantissa;
    };
    let exponent = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
    match digits(exponent) {
        0 => mantissa,
        count => text.len() - exponent.len() + count,
    }
}

fn finite(value: f64) -> Result<f64> {
    ensure!(value.is_finite(), "the value is not a finite real number");
    Ok(value)
}

fn unexpected(rest: &str) -> anyhow::Error {
    match rest.chars().next() {
        None => anyhow::anyhow!("it ends too soon"),
        Some('^') => anyhow::anyhow!("write a power with `**`, not `^`"),
        Some(',') => anyhow::anyhow!("write decimals with a point, not a comma"),
        Some(_) => anyhow::anyhow!(
            "use numbers without units, parameters, `+ - * / **` and parentheses, not: `{rest}`"
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evaluate(text: &str) -> Result<f64> {
        let parameters = IndexMap::from([("L".to_owned(), 28.0), ("año".to_owned(), 2.0)]);
        Expression::Formula(text.to_owned()).evaluate(&parameters)
    }

    #[test]
    fn precedence_matches_python() {
        for (text, expected) in [
            ("-2**2", -4.0),
            ("2**-1", 0.5),
            ("2**3**2", 512.0),
            ("-2**-2*4", -1.0),
            ("(-2)**2", 4.0),
            ("8/4/2", 1.0),
            ("1-2-3", -4.0),
            ("1--+2", 3.0),
            (" -L / 2 + año*3 ", -8.0),
            ("1.5e-3*2E3+.5+1.", 4.5),
            ("sqrt(16)*cos(pi)+sin(0)+tan (0)", -4.0),
        ] {
            assert_eq!(evaluate(text).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn a_bad_expression_gives_the_cause() {
        for (text, cause) in [
            ("", "ends too soon"),
            ("(L", "ends too soon"),
            ("L)", "not: `)`"),
            ("l/2", "no parameter `l`"),
            ("L^2", "`**`"),
            ("1,6", "not a comma"),
            ("3mm", "without units"),
            ("L//2", "not: `/2`"),
            ("1.2.3", "bad number"),
            ("1/(L-28)", "divides by zero"),
            ("sqrt(-1)", "not a finite real"),
            ("(-8)**0.5", "not a finite real"),
            ("1/9**9**9", "not a finite real"),
            ("open(1)", "not: `open`"),
            (&"(".repeat(900), "nested"),
            (&"-".repeat(900), "nested"),
            (&"1+".repeat(900), "characters at most"),
        ] {
            let message = format!("{:#}", evaluate(text).unwrap_err());
            assert!(message.contains(cause), "{text}: {message}");
        }
    }

    #[test]
    fn only_a_whole_name_counts_as_a_mention() {
        let expression = Expression::from("gnd_x/2+1e3*L2");
        assert!(expression.mentions("gnd_x") && expression.mentions("L2"));
        assert!(
            !["x", "L", "e3", "e"]
                .iter()
                .any(|name| expression.mentions(name))
        );
    }

    #[test]
    fn fuzz_expressions() {
        let samples = [
            "- L / 2 + 3e-1 * año",
            "sqrt(L ** 2 + (2 * pi) ** -0.5) / tan( 1 )",
            "((1))",
        ];
        let parse = |text: &str| {
            evaluate(text)
                .inspect(|value| assert!(value.is_finite()))
                .is_ok()
        };
        simgate_testkit::fuzz(&samples, parse).unwrap();
    }
}
