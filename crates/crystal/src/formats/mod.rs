//! Structure files: CIF, POSCAR and extended XYZ.

mod cif;
mod cif_labels;
mod cif_symmetry;
mod cif_syntax;
mod cif_writer;
mod moments;
mod poscar;
mod xyz;

use anyhow::{Context, Result, bail, ensure};

use crate::formula;
use crate::structure::Structure;

const MAX_QUOTED_CHARACTERS: usize = 40;

/// A format in which a structure can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileFormat {
    Cif,
    Poscar,
    ExtendedXyz,
}

/// What a structure file holds.
#[derive(Debug)]
pub struct FileContent {
    pub structure: Structure,
    /// The name of the block that was read, if a CIF has several structures.
    pub block: Option<String>,
    /// What the file leaves open, which the user should check.
    pub warning: Option<String>,
}

impl FileFormat {
    /// The format that a file's name implies, in any letter case.
    pub fn of_file_name(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        match name.rsplit_once('.').map(|(_, extension)| extension) {
            Some("cif" | "mcif") => Some(Self::Cif),
            Some("xyz" | "extxyz") => Some(Self::ExtendedXyz),
            Some("vasp") => Some(Self::Poscar),
            _ if name.contains("poscar") || name.contains("contcar") => Some(Self::Poscar),
            _ => None,
        }
    }

    /// Reads `text`, with any line endings. Check the result with
    /// [`ensure_usable`](crate::validation::ensure_usable).
    pub fn read(self, text: &str) -> Result<Structure> {
        Ok(self.read_block(text, None)?.structure)
    }

    /// Like [`Self::read`]. `block` chooses among the structures of a CIF, by name or by number.
    pub fn read_block(self, text: &str, block: Option<&str>) -> Result<FileContent> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let structure = match self {
            Self::Cif => return cif::read(&text, block),
            Self::Poscar => poscar::read(&text)?,
            Self::ExtendedXyz => xyz::read(&text)?,
        };
        Ok(FileContent {
            structure,
            block: None,
            warning: None,
        })
    }
}

/// A finite number, also with Fortran's `D` for the exponent.
fn number(text: &str) -> Result<f64> {
    let value = text.replace(['d', 'D'], "e").parse::<f64>().ok();
    value
        .filter(|value| value.is_finite())
        .with_context(|| format!("expected a number, but found {}", quoted(text)))
}

/// A logical value as Fortran reads it, such as `T` or `.false.`.
fn logical(text: &str) -> Result<bool> {
    match text.trim_start_matches('.').chars().next() {
        Some('T' | 't') => Ok(true),
        Some('F' | 'f') => Ok(false),
        _ => bail!("expected `T` or `F`, but found {}", quoted(text)),
    }
}

/// The first three words as numbers.
fn vector(words: &[&str]) -> Result<[f64; 3]> {
    let [x, y, z, ..] = words else {
        bail!(
            "expected three numbers, but found {}",
            quoted(&words.join(" "))
        );
    };
    Ok([number(x)?, number(y)?, number(z)?])
}

/// The element of a name such as `Fe`, `FE`, `Fe3+`, `Fe1` or `Fe_pv`. Deuterium is hydrogen.
fn element(name: &str) -> Result<&'static str> {
    ensure_whole_charge(name)?;
    match name
        .split(|character: char| !character.is_ascii_alphabetic())
        .next()
        .unwrap_or_default()
    {
        "D" => Ok("H"),
        letters => formula::element(letters)
            .with_context(|| format!("expected a chemical symbol, but found {}", quoted(name))),
    }
}

/// Refuses the names of VASP's pseudo-hydrogens, such as `H1.25` and `H.75`.
fn ensure_whole_charge(name: &str) -> Result<()> {
    let charge = name
        .strip_prefix('H')
        .unwrap_or_default()
        .trim_start_matches(['_', '0', '1']);
    ensure!(
        !charge.starts_with('.'),
        "{} is a pseudo-hydrogen with a fractional charge, which the engines here lack; passivate with real atoms",
        quoted(name)
    );
    Ok(())
}

/// Quotes text from a file for an error message, cut to a short length.
fn quoted(text: &str) -> String {
    format!(
        "{:?}",
        text.chars().take(MAX_QUOTED_CHARACTERS).collect::<String>()
    )
}

/// Reads a file line by line, and counts the lines for error messages.
struct Lines<'a> {
    rest: std::str::Lines<'a>,
    number: usize,
}

impl<'a> Lines<'a> {
    fn new(text: &'a str) -> Self {
        Self {
            rest: text.lines(),
            number: 0,
        }
    }

    /// The next line as it stands, even if it is blank.
    fn raw_line(&mut self) -> &'a str {
        self.number += 1;
        self.rest.next().unwrap_or_default()
    }

    /// Calls `parse` on the words of the next line, skipping blank lines and comments (`!` or `#`).
    /// `what` names the expected content in an error.
    fn read<T>(&mut self, what: &str, parse: impl FnOnce(&[&'a str]) -> Result<T>) -> Result<T> {
        for line in &mut self.rest {
            self.number += 1;
            let words: Vec<_> = line
                .split(['!', '#'])
                .next()
                .unwrap_or_default()
                .split_whitespace()
                .collect();
            if !words.is_empty() {
                return parse(&words)
                    .with_context(|| format!("line {} should hold {what}", self.number));
            }
        }
        bail!("the file ends before {what}; it may be cut off")
    }
}

#[cfg(test)]
mod tests {
    use super::FileFormat;
    use crate::builders::{Coordination, dichalcogenide_layer};
    use crate::validation::ensure_usable;

    #[test]
    fn fuzz_structure_files() {
        let layer = dichalcogenide_layer("Mo", "S", Coordination::TrigonalPrismatic, 3.18, 3.17);
        let samples = [
            (FileFormat::Cif, layer.to_cif()),
            (FileFormat::Poscar, "Ga As\n5.6\n0 .5 .5\n.5 0 .5\n.5 .5 0\n1 1\nCartesian\n0 0 0\n.25 .25 .25\n".into()),
            (FileFormat::ExtendedXyz, "2\nLattice=\" 3 0 0 0 3 0 0 0 3 \" Properties= species:S:1:pos:R:3\nCs 0 0 0\nCl 1.5 1.5 1.5\n".into()),
        ];
        for (format, sample) in samples {
            let reduce = |text: &str| {
                let structure = format.read(text)?;
                ensure_usable(&structure)?;
                structure.standard_cell()
            };
            let parse = |text: &str| {
                reduce(text)
                    .inspect(|cell| assert!(cell.structure.zone().is_ok()))
                    .is_ok()
            };
            simgate_testkit::fuzz(&[sample], parse).unwrap();
        }
    }
}
