//! Crystallographic Information Files.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use nalgebra::{Matrix3, Vector3};
use simgate_text::listed;

use super::cif_labels::Labels;
use super::cif_symmetry::{self, Symmetry};
use super::cif_syntax::{self, Block, is_given};
use super::{FileContent, element, moments, number, quoted};
use crate::formula::Formula;
use crate::structure::{Site, Structure};
use crate::validation::{ensure_atom_count, ensure_ordered, to_fractions};

/// Symmetry images closer than this are one atom with rounded coordinates, such as 0.333 for 1/3.
const SAME_SITE_ANGSTROM: f64 = 0.05;
/// A cell has hexagonal axes if γ is this close to 120°.
const HEXAGONAL_TOLERANCE_DEGREES: f64 = 0.01;
/// The relative change of the metric tensor that a symmetry operation may cause.
const METRIC_TOLERANCE: f64 = 0.01;
const MAX_LABEL_CHARACTERS: usize = 20;

/// The Pauling File gives one crystal in several cells, of which this is the one to use.
const PREFERRED_BLOCK_ENDING: &str = "standardized_unitcell";
const MAX_LISTED_BLOCKS: usize = 10;
const NO_SYMMETRY: &str = "the file names no space group and lists no symmetry operations, so its atoms were taken as the whole cell";

/// An atom with its Cartesian magnetic moment.
#[derive(Clone, Copy)]
struct Atom {
    element: &'static str,
    position: Vector3<f64>,
    moment: Vector3<f64>,
}

/// Symmetry images of an atom that coincide.
struct MergedImages {
    mean: Atom,
    count: f64,
}

pub(super) fn read(text: &str, choice: Option<&str>) -> Result<FileContent> {
    let blocks = cif_syntax::blocks(text, "_atom_site_fract_x")?;
    let block = choose_block(&blocks, choice)?;
    let (cell, gamma) = cell(block)?;
    let is_hexagonal = (gamma - 120.0).abs() < HEXAGONAL_TOLERANCE_DEGREES;
    let operations = cif_symmetry::operations(block, is_hexagonal)?;
    Ok(FileContent {
        structure: expand(block, cell, operations.as_deref().unwrap_or_default())?,
        block: (blocks.len() > 1).then(|| quoted(block.name)),
        warning: operations.is_none().then(|| NO_SYMMETRY.to_owned()),
    })
}

/// The block that `choice` names, or has as its number from 1 on.
fn choose_block<'a>(blocks: &'a [Block<'a>], choice: Option<&str>) -> Result<&'a Block<'a>> {
    ensure!(
        !blocks.is_empty(),
        "it lists no atoms under `_atom_site_fract_x`"
    );
    let mut candidates: Vec<_> = blocks.iter().collect();
    if let Some(choice) = choice.map(str::trim) {
        let name = choice.strip_prefix("data_").unwrap_or(choice);
        candidates.retain(|block| block.name.eq_ignore_ascii_case(name));
        if candidates.is_empty() {
            let index = choice
                .parse::<usize>()
                .ok()
                .and_then(|number| number.checked_sub(1));
            candidates.extend(index.and_then(|index| blocks.get(index)));
        }
    } else if blocks.len() > 1 {
        candidates.retain(|block| block.name.ends_with(PREFERRED_BLOCK_ENDING));
    }
    let [block] = candidates[..] else {
        bail!(
            "it holds {} structures; choose one by its name or number after the path, as in `file.cif#1`: {}",
            blocks.len(),
            listed(
                blocks.iter().map(|block| quoted(block.name)),
                MAX_LISTED_BLOCKS
            )
        );
    };
    Ok(block)
}

/// The whole cell that the `operations` make of the block's atoms.
fn expand(block: &Block, cell: [[f64; 3]; 3], operations: &[Symmetry]) -> Result<Structure> {
    let lattice = Matrix3::from(cell);
    ensure_cell_has_symmetry(&lattice, operations)?;
    let mut atoms: Vec<Atom> = Vec::new();
    for listed in listed_atoms(block, &lattice)? {
        let is_same_atom = |atom: &Atom| {
            atom.element == listed.element
                && offset_if_same_site(&lattice, atom.position, listed.position).is_some()
        };
        // Some files list atoms that the operations also generate.
        if !atoms.iter().any(is_same_atom) {
            atoms.extend(orbit(&lattice, operations, listed));
            ensure_atom_count(atoms.len())?;
        }
    }
    let mut sites = Vec::from_iter(
        atoms
            .iter()
            .map(|it| Site::new(it.element, it.position.into())),
    );
    moments::assign(
        &mut sites,
        &Vec::from_iter(atoms.iter().map(|atom| atom.moment)),
    )?;
    let structure = Structure { cell, sites };
    if let Some(stated) = block.value(&["_chemical_formula_sum"]) {
        ensure!(
            Formula::parse(stated).is_none_or(|formula| formula == structure.composition()),
            "its atoms make {}, but `_chemical_formula_sum` says {}; add the missing atoms or symmetry operations, or correct that formula",
            structure.formula(),
            quoted(stated)
        );
    }
    Ok(structure)
}

/// A number without its standard uncertainty, as in `5.431(2)`.
fn measured_value(text: &str) -> Result<f64> {
    number(
        text.strip_suffix(')')
            .and_then(|text| text.split_once('('))
            .map_or(text, |(value, _)| value),
    )
}

/// The lattice vectors, with a along x and b in the xy plane, and γ in degrees.
fn cell(block: &Block) -> Result<([[f64; 3]; 3], f64)> {
    let value = |name: &str| {
        let tag = format!("_cell_{name}");
        let text = block
            .value(&[&tag])
            .with_context(|| format!("`{tag}` is missing"))?;
        let value = measured_value(text).with_context(|| format!("cannot read `{tag}`"))?;
        ensure!(value > 0.0, "`{tag}` must be positive, but is {value}");
        Ok(value)
    };
    let [a, b, c] = [value("length_a")?, value("length_b")?, value("length_c")?];
    let [alpha, beta, gamma] = [
        value("angle_alpha")?,
        value("angle_beta")?,
        value("angle_gamma")?,
    ];
    let (sin_gamma, cos_gamma) = gamma.to_radians().sin_cos();
    let x = beta.to_radians().cos();
    let y = (alpha.to_radians().cos() - x * cos_gamma) / sin_gamma;
    let cell = [
        [a, 0.0, 0.0],
        [b * cos_gamma, b * sin_gamma, 0.0],
        [c * x, c * y, c * (1.0 - x * x - y * y).sqrt()],
    ];
    to_fractions(cell)?;
    Ok((cell, gamma))
}

/// An operation that distorts the cell belongs to another setting, and would make a wrong crystal.
fn ensure_cell_has_symmetry(lattice: &Matrix3<f64>, operations: &[Symmetry]) -> Result<()> {
    let metric = lattice.transpose() * lattice;
    let keeps_metric = |symmetry: &Symmetry| {
        let rotation = symmetry.operation.rotation.cast::<f64>();
        (rotation.transpose() * metric * rotation - metric).norm()
            < METRIC_TOLERANCE * metric.norm()
    };
    ensure!(
        operations.iter().all(keeps_metric),
        "its cell does not have the symmetry of its space group; correct one of them"
    );
    Ok(())
}

/// The atoms as the file lists them, before the symmetry operations are applied.
fn listed_atoms(block: &Block, lattice: &Matrix3<f64>) -> Result<Vec<Atom>> {
    let count = block.column(&["_atom_site_fract_x"]).map_or(0, <[_]>::len);
    ensure_atom_count(count)?;
    let all_labels = block.column(&["_atom_site_label"]).unwrap_or_default();
    let formula = block
        .value(&["_chemical_formula_sum"])
        .and_then(Formula::parse);
    let labels = Labels::new(all_labels, formula);
    let moments = listed_moments(block, lattice, all_labels)?;
    let (mut sites, mut occupancies) = (Vec::new(), Vec::new());
    for row in 0..count {
        let field = |name: &str| {
            let column = block.column(&[&format!("_atom_site_{name}")])?;
            column.get(row).copied().filter(|value| is_given(value))
        };
        let symbol = field("type_symbol").or_else(|| field("label"));
        let symbol = symbol.with_context(|| {
            format!(
                "atom {} has no `_atom_site_type_symbol` and no label",
                row + 1
            )
        })?;
        let label: String = field("label")
            .unwrap_or(symbol)
            .chars()
            .take(MAX_LABEL_CHARACTERS)
            .collect();
        let coordinate = |name: &str| {
            measured_value(field(name).with_context(|| format!("`_atom_site_{name}` is missing"))?)
        };
        let site = || -> Result<_> {
            let position = [
                coordinate("fract_x")?,
                coordinate("fract_y")?,
                coordinate("fract_z")?,
            ];
            let atom = Atom {
                element: field("type_symbol").map_or_else(|| labels.element(symbol), element)?,
                position: position.into(),
                moment: field("label")
                    .and_then(|label| moments.get(label).copied())
                    .unwrap_or_default(),
            };
            Ok((atom, field("occupancy").map_or(Ok(1.0), measured_value)?))
        };
        let (site, occupancy) = site().with_context(|| format!("cannot read the site {label}"))?;
        sites.push(site);
        occupancies.push((label, occupancy));
    }
    ensure_ordered(occupancies)?;
    Ok(sites)
}

/// The Cartesian moment of each label that has one.
fn listed_moments<'a>(
    block: &Block<'a>,
    lattice: &Matrix3<f64>,
    site_labels: &[&str],
) -> Result<HashMap<&'a str, Vector3<f64>>> {
    let Some(labels) = block.column(&["_atom_site_moment_label"]) else {
        return Ok(HashMap::new());
    };
    ensure_atom_count(labels.len())?;
    let column = |name: &str| block.column(&[&format!("_atom_site_moment_{name}")]);
    let has = |kind: &str| {
        ["x", "y", "z"]
            .iter()
            .any(|axis| column(&format!("{kind}_{axis}")).is_some())
    };
    // Components along the crystal's axes refer to vectors of unit length.
    let unit_axes = Vec::from_iter(lattice.column_iter().map(|axis| axis.normalize()));
    let (kind, axes) = match (has("crystalaxis"), has("cartn")) {
        (true, _) => ("crystalaxis", Matrix3::from_columns(&unit_axes)),
        (false, true) => ("cartn", Matrix3::identity()),
        (false, false) => {
            bail!("its moments have no `_atom_site_moment.crystalaxis_x`, `_y` and `_z`; add them")
        }
    };
    let mut moments = HashMap::new();
    for (row, &label) in labels.iter().enumerate() {
        ensure!(
            site_labels.contains(&label),
            "it gives a moment to {}, which is no atom's label",
            quoted(label)
        );
        let [x, y, z] = ["x", "y", "z"].map(|axis| {
            let text =
                column(&format!("{kind}_{axis}")).and_then(|column| column.get(row).copied());
            text.filter(|text| is_given(text))
                .map_or(Ok(0.0), measured_value)
        });
        moments.insert(label, axes * Vector3::new(x?, y?, z?));
    }
    Ok(moments)
}

/// The fractional offset from `from` to the nearest periodic image of `to`, if both are one site.
fn offset_if_same_site(
    lattice: &Matrix3<f64>,
    from: Vector3<f64>,
    to: Vector3<f64>,
) -> Option<Vector3<f64>> {
    let offset = (to - from).map(|fraction| fraction - fraction.round());
    ((lattice * offset).norm() < SAME_SITE_ANGSTROM).then_some(offset)
}

/// The distinct symmetry images of an atom. Images that coincide are averaged, which puts an atom
/// exactly on its mirror plane or rotation axis.
fn orbit(lattice: &Matrix3<f64>, operations: &[Symmetry], atom: Atom) -> Vec<Atom> {
    let to_fractions = lattice.try_inverse().unwrap_or_default();
    // The atom is kept even if the file's operations omit the identity. It has no weight in the mean.
    let mut images = vec![MergedImages {
        mean: atom,
        count: 0.0,
    }];
    for Symmetry {
        operation,
        time_sign,
    } in operations
    {
        let rotation = operation.rotation.cast::<f64>();
        let position = rotation * atom.position + operation.translation;
        let coinciding = images.iter_mut().find_map(|merged| {
            Some((
                offset_if_same_site(lattice, merged.mean.position, position)?,
                merged,
            ))
        });
        if let Some((offset, merged)) = coinciding {
            merged.count += 1.0;
            merged.mean.position += offset / merged.count;
            continue;
        }
        // A moment is an axial vector. Without a magnetic group, all images share it.
        let moment = time_sign.map_or(atom.moment, |sign| {
            sign * rotation.determinant() * (lattice * rotation * to_fractions * atom.moment)
        });
        let mean = Atom {
            position,
            moment,
            ..atom
        };
        images.push(MergedImages { mean, count: 1.0 });
    }
    let inside_cell = |MergedImages { mean, .. }| Atom {
        position: mean.position.map(|fraction| fraction.rem_euclid(1.0)),
        ..mean
    };
    images.into_iter().map(inside_cell).collect()
}
