//! VASP's POSCAR and CONTCAR files.

use anyhow::{Context, Result, bail, ensure};
use nalgebra::{Matrix3, Vector3};

use super::{Lines, element, ensure_whole_charge, logical, number, quoted, vector};
use crate::formula;
use crate::structure::{Site, Structure};
use crate::validation::{ensure_atom_count, to_fractions};

/// The words of a position line: three coordinates, then three flags with selective dynamics, and
/// then an optional label.
const COORDINATE_WORDS: usize = 3;
const COORDINATE_AND_FLAG_WORDS: usize = 6;

/// No atom moves this fast, in Å/fs. A CONTCAR has velocities after its positions.
const MAX_VELOCITY: f64 = 0.25;

/// A line between the lattice vectors and the mode.
enum SpeciesLine {
    Elements(Vec<&'static str>),
    /// VASP 4 writes no line of elements.
    Counts(Vec<usize>),
}

/// A line between the counts and the positions.
enum ModeLine {
    SelectiveDynamics,
    Direct,
    Cartesian,
}

/// How the lines of positions are written.
struct Mode {
    is_cartesian: bool,
    is_selective: bool,
}

pub(super) fn read(text: &str) -> Result<Structure> {
    let mut lines = Lines::new(text);
    let title = lines.raw_line();
    let factors = lines.read("the scale", |words| {
        vector(words).or_else(|_| Ok([number(words[0])?; 3]))
    })?;
    let mut cell = [[0.0; 3]; 3];
    for row in &mut cell {
        *row = lines.read("a lattice vector", vector)?;
    }
    let scale = scale(factors, cell)?;
    let cell = cell.map(|row| scale.component_mul(&Vector3::from(row)).into());
    let to_fractions = to_fractions(cell)?;

    let (names, counts) = read_species(&mut lines)?;
    let mode = read_mode(&mut lines)?;
    let (mut positions, mut labels, mut constraints) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..counts.iter().sum() {
        lines.read("an atom's position", |words| {
            let given = Vector3::from(vector(words)?);
            positions.push(if mode.is_cartesian {
                to_fractions * scale.component_mul(&given)
            } else {
                given
            });
            constraints.push(if mode.is_selective {
                fixed_axes(words)?
            } else {
                [false; 3]
            });
            // The flag `F` must not be read as fluorine.
            let label = if words.len() >= COORDINATE_AND_FLAG_WORDS {
                words.get(COORDINATE_AND_FLAG_WORDS)
            } else {
                words.get(COORDINATE_WORDS)
            };
            label.map_or(Ok(()), |label| ensure_whole_charge(label))?;
            labels.push(label.and_then(|label| element(label).ok()));
            Ok(())
        })?;
    }
    ensure_no_more_atoms(&mut lines, positions.len())?;
    let repeat_by_count = |names: Vec<&'static str>| -> Vec<_> {
        names
            .into_iter()
            .zip(&counts)
            .flat_map(|(name, &count)| std::iter::repeat_n(name, count))
            .collect()
    };
    let elements = names
        .map(repeat_by_count)
        .or_else(|| labels.iter().copied().collect())
        .or_else(|| names_in_title(title, &counts).map(repeat_by_count))
        .context(
            "it does not name its elements; add a line of chemical symbols above the counts",
        )?;
    for (number, (element, label)) in (1..).zip(elements.iter().zip(&labels)) {
        if let Some(label) = label.filter(|label| label != element) {
            bail!(
                "its names and counts make atom {number} {element}, but that atom's line says {label}; correct one of them"
            );
        }
    }
    let site = |((element, position), fixed): ((&str, Vector3<f64>), _)| Site {
        fixed,
        ..Site::new(element, position.into())
    };
    let sites = elements.into_iter().zip(positions).zip(constraints);
    Ok(Structure {
        cell,
        sites: sites.map(site).collect(),
    })
}

/// The scale factor for each Cartesian axis. A negative factor gives the cell's volume in Å³.
fn scale(factors: [f64; 3], cell: [[f64; 3]; 3]) -> Result<Vector3<f64>> {
    if factors.iter().all(|&factor| factor > 0.0) {
        return Ok(factors.into());
    }
    ensure!(
        factors[0] < 0.0 && factors == [factors[0]; 3],
        "the scale must be positive, or one negative volume"
    );
    Ok(Vector3::repeat(
        (-factors[0] / Matrix3::from(cell).determinant().abs()).cbrt(),
    ))
}

/// The elements, if the file names them, and the number of atoms of each.
fn read_species(lines: &mut Lines) -> Result<(Option<Vec<&'static str>>, Vec<usize>)> {
    let mut names = Vec::new();
    // VASP wraps a long list of names, and then that of the counts.
    let mut counts = loop {
        match lines.read("the elements or their counts", parse_species_line)? {
            SpeciesLine::Elements(more) => names.extend(more),
            SpeciesLine::Counts(counts) => break counts,
        }
    };
    while counts.len() < names.len()
        && let Ok(SpeciesLine::Counts(more)) = lines.read("the counts", parse_species_line)
    {
        counts.extend(more);
    }
    ensure!(
        names.is_empty() || names.len() == counts.len(),
        "it names {} elements but gives {} counts",
        names.len(),
        counts.len()
    );
    ensure_atom_count(counts.iter().copied().fold(0, usize::saturating_add))?;
    Ok(((!names.is_empty()).then_some(names), counts))
}

fn parse_species_line(words: &[&str]) -> Result<SpeciesLine> {
    if words[0].starts_with(|character: char| character.is_ascii_digit()) {
        Ok(SpeciesLine::Counts(
            words.iter().map_while(|word| word.parse().ok()).collect(),
        ))
    } else {
        let names: Result<Vec<_>> = words.iter().map(|word| element(word)).collect();
        names.map(SpeciesLine::Elements)
    }
}

/// Refuses positions after the last atom that the counts allow for.
fn ensure_no_more_atoms(lines: &mut Lines, count: usize) -> Result<()> {
    let read = || lines.read("more", vector).ok();
    let rows: Vec<_> = std::iter::from_fn(read).take(count).collect();
    let are_velocities =
        rows.len() == count && rows.iter().flatten().all(|it| it.abs() < MAX_VELOCITY);
    ensure!(
        rows.is_empty() || are_velocities,
        "it has more positions than the {count} atoms of its counts; correct the counts"
    );
    Ok(())
}

/// Reads up to the first position.
fn read_mode(lines: &mut Lines) -> Result<Mode> {
    let mut is_selective = false;
    loop {
        let is_cartesian = match lines.read("`Direct` or `Cartesian`", parse_mode)? {
            ModeLine::SelectiveDynamics => {
                is_selective = true;
                continue;
            }
            ModeLine::Direct => false,
            ModeLine::Cartesian => true,
        };
        return Ok(Mode {
            is_cartesian,
            is_selective,
        });
    }
}

/// The flags of selective dynamics. They refer to the lattice vectors, even after Cartesian positions.
fn fixed_axes(words: &[&str]) -> Result<[bool; 3]> {
    let Some(&[a, b, c]) = words.get(COORDINATE_WORDS..COORDINATE_AND_FLAG_WORDS) else {
        bail!("selective dynamics needs three flags, `T` or `F`, after the coordinates");
    };
    Ok([!logical(a)?, !logical(b)?, !logical(c)?])
}

/// Only the first letter of the line counts.
fn parse_mode(words: &[&str]) -> Result<ModeLine> {
    let first_letter = words[0].chars().next();
    match first_letter.map(|letter| letter.to_ascii_lowercase()) {
        Some('s') => Ok(ModeLine::SelectiveDynamics),
        Some('d' | 'f') => Ok(ModeLine::Direct),
        Some('c' | 'k') => Ok(ModeLine::Cartesian),
        _ => bail!("found {}", quoted(words[0])),
    }
}

/// The elements in the title, if it is a list of symbols or a formula in the ratio of `counts`.
fn names_in_title(title: &str, counts: &[usize]) -> Option<Vec<&'static str>> {
    let terms = formula::terms(title).filter(|terms| terms.len() == counts.len())?;
    let is_list = title.split_whitespace().count() == terms.len()
        && terms.iter().all(|&(_, count)| count == 1);
    let (_, first_term) = *terms.first()?;
    let in_ratio = terms
        .iter()
        .zip(counts)
        .all(|(&(_, term), count)| term * counts[0] == count * first_term);
    (is_list || in_ratio).then(|| terms.into_iter().map(|(name, _)| name).collect())
}
