//! The element of a CIF site that has only a label, such as `Fe1`, `MgM1`, `OW2` or `HO1`.

use anyhow::{Result, bail};

use super::quoted;
use crate::formula::{self, Formula};

/// The elements whose one-letter symbols begin labels that go on with other letters.
const LIGHT_ELEMENTS: [&str; 8] = ["H", "B", "C", "N", "O", "F", "P", "S"];

/// What a file says of its elements as a whole, which decides labels in capitals.
pub(super) struct Labels<'a> {
    /// The letters that each label begins with.
    names: Vec<&'a str>,
    formula: Option<Formula>,
}

impl<'a> Labels<'a> {
    pub(super) fn new(labels: &[&'a str], formula: Option<Formula>) -> Self {
        let mut names: Vec<_> = labels.iter().map(|label| letters(label)).collect();
        names.sort_unstable();
        names.dedup();
        Self { names, formula }
    }

    pub(super) fn element(&self, label: &str) -> Result<&'static str> {
        let name = letters(label);
        let prefix = |length| formula::element(name.get(..length)?);
        let one_letter = match name.get(..1) {
            Some("D") => Some("H"),
            _ => prefix(1).filter(|symbol| name.len() == 1 || LIGHT_ELEMENTS.contains(symbol)),
        };
        let is_in_capitals = name
            .get(1..2)
            .is_some_and(|second| second == second.to_uppercase());
        match (one_letter, prefix(2)) {
            (Some(one), Some(two)) if is_in_capitals => self.choose(label, one, two),
            (_, Some(symbol)) | (Some(symbol), None) => Ok(symbol),
            (None, None) => bail!("expected a chemical symbol, but found {}", quoted(label)),
        }
    }

    /// Decides a label such as `HO1`, which is holmium or the hydrogen on an oxygen.
    fn choose(&self, label: &str, one: &'static str, two: &'static str) -> Result<&'static str> {
        if let Some(formula) = &self.formula
            && formula.contains(one) != formula.contains(two)
        {
            return Ok(if formula.contains(one) { one } else { two });
        }
        let neighbour = two.get(1..).unwrap_or_default().to_uppercase();
        let has_neighbour = self.names.contains(&neighbour.as_str());
        let has_lower_case = self.names.iter().any(|name| *name != name.to_uppercase());
        match (has_neighbour, has_lower_case, one == "H") {
            (false, ..) | (true, false, false) => Ok(two),
            (true, true, true) => Ok(one),
            (true, ..) => bail!(
                "the label {} can mean {one} or {two}; add the column `_atom_site_type_symbol`",
                quoted(label)
            ),
        }
    }
}

fn letters(label: &str) -> &str {
    let end = label.find(|character: char| !character.is_ascii_alphabetic());
    &label[..end.unwrap_or(label.len())]
}
