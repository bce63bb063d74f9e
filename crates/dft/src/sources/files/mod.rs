//! Structure files that a caller names: CIF, POSCAR and extended XYZ.

mod cif;
mod cif_symmetry;
mod cif_syntax;
mod poscar;
mod xyz;

use anyhow::{Context, Result, bail};
use simgate_jail::JailedPath;

use super::{Material, formula};
use crate::structure::Structure;

/// CIFs from a diffraction experiment carry their reflections along.
pub(super) const MAX_FILE_BYTES: u64 = 16 << 20;

type Reader = fn(&str) -> Result<Structure>;

/// Whether `query` can only be meant as a path.
pub(super) fn is_path(query: &str) -> bool {
    query.contains(['/', '\\']) || reader(query).is_some()
}

pub(super) fn load(file: &JailedPath) -> Result<Material> {
    let Some(reader) = reader(file.name()) else {
        bail!(
            "`{file}` is of no known format; its name must end in .cif, .xyz, .extxyz or .vasp, or hold POSCAR or CONTCAR"
        );
    };
    let text = file
        .read_text(MAX_FILE_BYTES)?
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    reader(&text)
        .and_then(|structure| Material::prepared("file", &structure, format!("read from {file}")))
        .with_context(|| format!("cannot use `{file}`"))
}

fn reader(name: &str) -> Option<Reader> {
    let name = name.to_lowercase();
    match name.rsplit_once('.').map(|(_, extension)| extension) {
        Some("cif") => Some(cif::read),
        Some("xyz" | "extxyz") => Some(xyz::read),
        Some("vasp") => Some(poscar::read),
        _ if name.contains("poscar") || name.contains("contcar") => Some(poscar::read),
        _ => None,
    }
}

/// A finite number, also with Fortran's `D` for the exponent.
fn number(text: &str) -> Result<f64> {
    let value = text.replace(['d', 'D'], "e").parse::<f64>().ok();
    value
        .filter(|value| value.is_finite())
        .with_context(|| format!("expected a number, but found {}", quoted(text)))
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

/// The start of a file's text, for a message.
fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(40).collect::<String>())
}

/// The lines of a format in which each has its place.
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

    /// The next line, which may be blank.
    fn title(&mut self) -> &'a str {
        self.number += 1;
        self.rest.next().unwrap_or_default()
    }

    /// Gives `parse` the words of the next line that has any before a `!` or `#`.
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
    use super::{Material, Reader, cif, poscar, xyz};
    use crate::sources::builtin;

    #[test]
    fn fuzz_structure_files() {
        let samples: [(Reader, String); 3] = [
            (cif::read, builtin::find("MoS2").unwrap().structure.to_cif()),
            (poscar::read, "Ga As\n5.6\n0 .5 .5\n.5 0 .5\n.5 .5 0\n1 1\nCartesian\n0 0 0\n.25 .25 .25\n".into()),
            (xyz::read, "2\nLattice=\" 3 0 0 0 3 0 0 0 3 \" Properties= species:S:1:pos:R:3\nCs 0 0 0\nCl 1.5 1.5 1.5\n".into()),
        ];
        for (read, sample) in samples {
            let parse = |text: &str| {
                let material = read(text).and_then(|it| Material::prepared("", &it, String::new()));
                material
                    .inspect(|it| assert!(it.structure.zone().is_ok()))
                    .is_ok()
            };
            simgate_testkit::fuzz(&[sample], parse).unwrap();
        }
    }
}
