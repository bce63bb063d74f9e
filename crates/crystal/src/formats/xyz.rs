//! Extended XYZ files: a count, a line of `key=value` pairs, and a line for each atom.

use anyhow::{Context, Result, bail, ensure};
use nalgebra::Vector3;

use super::{Lines, element, logical, moments, number, quoted, vector};
use crate::structure::{Site, Structure};
use crate::validation::{ensure_atom_count, ensure_ordered, ensure_vacuum, to_fractions};

const DEFAULT_PROPERTIES: &str = "species:S:1:pos:R:3";
/// ASE writes the moments that a calculation found as `magmoms`, and pymatgen as `magmom`.
const MOMENT_PROPERTIES: [&str; 4] = ["initial_magmoms", "magmoms", "magmom", "final_magmom"];

pub(super) fn read(text: &str) -> Result<Structure> {
    let mut lines = Lines::new(text);
    let count = lines.read("the number of atoms", |words| {
        let count = words[0]
            .parse()
            .ok()
            .with_context(|| format!("found {}", quoted(words[0])))?;
        ensure_atom_count(count).map(|()| count)
    })?;
    let header = lines.raw_line();
    let cell = cell(header)?;
    let to_fractions = to_fractions(cell)?;
    let properties = header_value(header, "properties").unwrap_or(DEFAULT_PROPERTIES);
    let (species, position) = column(properties, "species", 1)?
        .zip(column(properties, "pos", 3)?)
        .context("`Properties` must list `species` and `pos`")?;
    let moment = moment_columns(properties)?;
    let occupancy = column(properties, "occupancy", 1)?;
    // ASE writes one flag for a fixed atom, or three for fixed Cartesian directions.
    let mask_columns = match column(properties, "move_mask", 1) {
        Ok(start) => start.map(|start| [start; 3]),
        Err(_) => column(properties, "move_mask", 3)?.map(|start| [start, start + 1, start + 2]),
    };

    let (mut sites, mut occupancies, mut spins) = (Vec::new(), Vec::new(), Vec::new());
    for atom in 1..=count {
        lines.read("an atom", |words| {
            let word = |column: usize| words.get(column).copied().context("it has too few columns");
            let optional = |column: Option<usize>, default| {
                column.map_or(Ok(default), |column| number(word(column)?))
            };
            let element = element(word(species)?)?;
            let cartesian = Vector3::from(vector(words.get(position..).unwrap_or_default())?);
            let mut fixed = [false; 3];
            for (is_fixed, column) in fixed.iter_mut().zip(mask_columns.into_iter().flatten()) {
                *is_fixed = !logical(word(column)?)?;
            }
            sites.push(Site {
                fixed: fixed_axes(fixed, cell)?,
                ..Site::new(element, (to_fractions * cartesian).into())
            });
            let [x, y, z] = moment.map(|column| optional(column, 0.0));
            spins.push(Vector3::new(x?, y?, z?));
            occupancies.push((format!("atom {atom}, {element}"), optional(occupancy, 1.0)?));
            Ok(())
        })?;
    }
    ensure_ordered(occupancies)?;
    ensure!(
        lines.read("more", |_| Ok(())).is_err(),
        "line {} follows the last of its {count} atoms; correct the count, or keep only one frame",
        lines.number
    );
    moments::assign(&mut sites, &spins)?;
    let structure = Structure { cell, sites };
    let mut flags = header_value(header, "pbc")
        .unwrap_or_default()
        .split_whitespace();
    let is_periodic = [(); 3].map(|()| {
        flags
            .next()
            .is_none_or(|flag| !flag.starts_with(['F', 'f']))
    });
    ensure_vacuum(&structure, is_periodic, "pbc")?;
    Ok(structure)
}

/// The columns of a moment's x, y and z. A single number counts as z.
fn moment_columns(properties: &str) -> Result<[Option<usize>; 3]> {
    for name in MOMENT_PROPERTIES {
        match column(properties, name, 1) {
            Ok(None) => {}
            Ok(z) => return Ok([None, None, z]),
            Err(_) => {
                let x = column(properties, name, 3)?;
                return Ok([0, 1, 2].map(|offset| Some(x? + offset)));
            }
        }
    }
    Ok([None; 3])
}

/// The lattice vectors along which an atom is fixed, if it is `fixed` along these Cartesian axes.
fn fixed_axes(fixed: [bool; 3], cell: [[f64; 3]; 3]) -> Result<[bool; 3]> {
    let leaves_free_space =
        |vector: [f64; 3]| (0..3).any(|axis| fixed[axis] && vector[axis].abs() > 1e-6);
    let fixed_vectors = cell.map(leaves_free_space);
    let count = |flags: [bool; 3]| flags.into_iter().filter(|&flag| flag).count();
    ensure!(
        count(fixed_vectors) == count(fixed),
        "`move_mask` leaves free a direction that is not along the cell's axes; give a POSCAR with selective dynamics"
    );
    Ok(fixed_vectors)
}

fn cell(header: &str) -> Result<[[f64; 3]; 3]> {
    let lattice = header_value(header, "lattice").context(
        "it gives no cell; add `Lattice=\"ax ay az bx by bz cx cy cz\"` to its second line",
    )?;
    let words: Vec<_> = lattice
        .split([' ', '\t', ','])
        .filter(|word| !word.is_empty())
        .collect();
    ensure!(
        words.len() == 9,
        "`Lattice` must hold 9 numbers, but holds {}",
        words.len()
    );
    Ok([vector(&words)?, vector(&words[3..])?, vector(&words[6..])?])
}

/// The value of `key`, in any letter case, without its quotes.
fn header_value<'a>(header: &'a str, key: &str) -> Option<&'a str> {
    let mut rest = header;
    loop {
        let (before, after) = rest.split_once('=')?;
        let after = after.trim_start();
        let (value, after) = match after.chars().next()? {
            quote @ ('"' | '\'') => after[1..].split_once(quote)?,
            _ => after.split_once(char::is_whitespace).unwrap_or((after, "")),
        };
        if before
            .split_whitespace()
            .next_back()
            .is_some_and(|name| name.eq_ignore_ascii_case(key))
        {
            return Some(value);
        }
        rest = after;
    }
}

/// The first column of a property in a list of `name:type:width`.
fn column(properties: &str, name: &str, width: u16) -> Result<Option<usize>> {
    let fields: Vec<_> = properties.split(':').collect();
    let mut start = 0;
    for property in fields.chunks(3) {
        let Some(found) = property.get(2).and_then(|width| width.parse::<u16>().ok()) else {
            bail!(
                "`Properties` must be a list of `name:type:width`, but holds {}",
                quoted(&property.join(":"))
            );
        };
        if property[0].eq_ignore_ascii_case(name) {
            ensure!(
                found == width,
                "`{name}` must have a width of {width}, but has {found}"
            );
            return Ok(Some(start));
        }
        start += usize::from(found);
    }
    Ok(None)
}
