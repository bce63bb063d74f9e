//! A model's parameters and expressions as Python.

use std::collections::{HashMap, HashSet};

use simgate_antenna::model::Expression;

use super::source::PARTS;

/// Python's keywords, and the names that the script uses but does not define at its top level.
const RESERVED: &str = "False None True and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield \
    bool dict float int list str tuple ValueError CSX FDTD cuerpo perdidas f_hz j_omega Pasada LINEAS_DE_PUERTOS";
/// Numbers of this magnitude or more are written with an exponent.
const EXPONENT_THRESHOLD: f64 = 1e15;

/// The Python variable of each parameter. A parameter keeps its name unless that is invalid or
/// reserved.
pub(super) struct PythonNames<'a>(HashMap<&'a str, String>);

impl<'a> PythonNames<'a> {
    pub(super) fn new(parameters: impl Iterator<Item = &'a str> + Clone) -> Self {
        let reserved = reserved_names();
        let is_usable = |name: &str| identifier(name) == name && !reserved.contains(name);
        let mut taken: HashSet<_> = parameters
            .clone()
            .filter(|name| is_usable(name))
            .map(str::to_owned)
            .collect();
        let mut variables = HashMap::new();
        for parameter in parameters {
            let mut name = identifier(parameter);
            if !is_usable(parameter) {
                while reserved.contains(name.as_str()) || taken.contains(&name) {
                    name.push('_');
                }
                taken.insert(name.clone());
            }
            variables.insert(parameter, name);
        }
        Self(variables)
    }

    pub(super) fn variable<'b>(&'b self, parameter: &'b str) -> &'b str {
        self.0.get(parameter).map_or(parameter, String::as_str)
    }

    /// Translates an expression to Python. The model has already evaluated it, so it holds only
    /// numbers, names, operators and parentheses.
    pub(super) fn python(&self, expression: &Expression) -> String {
        let formula = match expression {
            Expression::Number(number) if number.abs() < EXPONENT_THRESHOLD => {
                return number.to_string();
            }
            Expression::Number(number) => return format!("{number:e}"),
            Expression::Formula(formula) => formula.trim(),
        };
        let mut python = String::new();
        let mut rest = formula;
        while let Some(first) = rest.chars().next() {
            let length = rest.find(ends_token).unwrap_or(rest.len());
            let (token, after) = rest.split_at(length.max(first.len_utf8()));
            let is_call = after.trim_start().starts_with('(');
            match token.parse::<u64>() {
                // Python refuses a whole number with a leading zero.
                Ok(number) => python += &number.to_string(),
                _ if first.is_whitespace() => python.push(' '),
                _ if is_call => python += token,
                _ => python += self.variable(token),
            }
            rest = after;
        }
        python
    }

    pub(super) fn list<'b>(&self, items: impl IntoIterator<Item = &'b Expression>) -> String {
        let items: Vec<_> = items.into_iter().map(|item| self.python(item)).collect();
        format!("[{}]", items.join(", "))
    }
}

/// Makes a valid Python identifier. Only letters that Python's Unicode normalisation leaves
/// unchanged are kept.
fn identifier(name: &str) -> String {
    let is_kept = |letter: char| {
        letter.is_ascii_alphanumeric()
            || (letter.is_alphabetic() && matches!(letter, 'À'..='ÿ' | 'Α'..='ω'))
    };
    let name: String = name
        .chars()
        .map(|letter| if is_kept(letter) { letter } else { '_' })
        .collect();
    if name.starts_with(char::is_alphabetic) {
        name
    } else {
        format!("p{name}")
    }
}

/// The names in `RESERVED`, and every name that the script's fixed parts import, define at their
/// top level, or call.
fn reserved_names() -> HashSet<&'static str> {
    let mut names: HashSet<_> = RESERVED.split_whitespace().collect();
    for line in PARTS.iter().flat_map(|part| part.lines()) {
        let words = |text: &'static str| text.split(|character| !is_word_character(character));
        if line.starts_with("import ") || line.starts_with("from ") {
            names.extend(words(line));
        } else if let Some((targets, _)) = line.split_once(" = ")
            && line.starts_with(char::is_uppercase)
        {
            names.extend(words(targets).filter(|name| name.len() > 1));
        }
        names.extend(called_names(line).filter(|name| name.len() > 1));
    }
    names
}

/// The dotted name before each opening parenthesis of a line.
fn called_names(line: &str) -> impl Iterator<Item = &str> {
    line.split_inclusive('(')
        .filter_map(|piece| piece.strip_suffix('('))
        .filter_map(|piece| piece.rsplit(ends_token).next())
}

/// True if the character cannot be part of a number or a dotted name.
fn ends_token(character: char) -> bool {
    !is_word_character(character) && character != '.'
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_that_would_break_the_script_changes() {
        let kept = [
            "L", "h", "f", "x", "gap", "radio", "año", "λ", "lambda_", "eps_r", "alto",
        ];
        let changed = [
            "lambda", "np", "min", "DIVISOR", "mallar", "Cuerpo", "Zona", "__name__", "µ",
        ];
        let names = PythonNames::new(kept.into_iter().chain(changed));
        assert_eq!(kept.map(|name| names.variable(name)), kept);
        assert_eq!(
            changed.map(|name| names.variable(name)),
            [
                "lambda__",
                "np_",
                "min_",
                "DIVISOR_",
                "mallar_",
                "Cuerpo_",
                "Zona_",
                "p__name__",
                "p_"
            ]
        );
        let python = |text: &str| names.python(&Expression::Formula(text.to_owned()));
        assert_eq!(python("-L/2"), "-L/2");
        assert_eq!(
            python("007*lambda\n+sqrt(min)*1.5e-03"),
            "7*lambda__ +sqrt(min_)*1.5e-3"
        );
    }
}
