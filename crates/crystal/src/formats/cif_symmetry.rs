//! The symmetry operations of a CIF, from its list or from the name of its space group.

use std::ops::RangeInclusive;

use anyhow::{Context, Result, bail, ensure};
use moyo::base::Operation;
use moyo::data::{HallSymbolEntry, Setting, hall_symbol_entry, operations_from_number};
use nalgebra::{Matrix3, Vector3};

use super::cif_syntax::Block;
use super::quoted;

/// A space group has at most 192 operations, but some programs list those of a supercell.
const MAX_OPERATIONS: usize = 2000;
/// The number of tabulated settings of the 230 space groups.
const HALL_SETTINGS: i32 = 530;
const LISTING_TAGS: [&str; 3] = [
    "_space_group_symop_operation_xyz",
    "_symmetry_equiv_pos_as_xyz",
    "_space_group_symop_xyz",
];
const MONOCLINIC_GROUPS: RangeInclusive<i32> = 3..=15;

/// An operation of a space group or of a magnetic one.
pub(super) struct Symmetry {
    pub(super) operation: Operation,
    /// −1 if the operation reverses time and +1 if not. `None` if it is not of a magnetic group.
    pub(super) time_sign: Option<f64>,
}

/// The block's operations, or `None` if it says nothing of its symmetry. `is_hexagonal` tells the
/// two settings of a rhombohedral group apart.
pub(super) fn operations(block: &Block, is_hexagonal: bool) -> Result<Option<Vec<Symmetry>>> {
    ensure!(
        (block.find_tag(|tag| tag.contains("_ssg_") || tag.contains("_fourier"))).is_none(),
        "it describes a modulated structure; give a commensurate supercell"
    );
    if let Some(operations) = listed(block, &["_space_group_symop_magn_operation_xyz"])? {
        return match listed(block, &["_space_group_symop_magn_centering_xyz"])? {
            Some(centerings) => products(&centerings, &operations).map(Some),
            None => Ok(Some(operations)),
        };
    }
    if let Some(operations) = listed(block, &LISTING_TAGS)? {
        return Ok(Some(operations));
    }
    let Some((name, settings)) = named_settings(block) else {
        let unread =
            block.find_tag(|tag| tag.contains("space_group") || tag.contains("_equiv_pos"));
        if let Some(tag) = unread {
            bail!("its symmetry cannot be read from `{tag}`; save it with its operations");
        }
        return Ok(None);
    };
    let of_space_group = |operation| Symmetry {
        operation,
        time_sign: None,
    };
    let operations = operations_of_setting(name, settings, is_hexagonal)?;
    Ok(Some(operations.into_iter().map(of_space_group).collect()))
}

fn listed(block: &Block, tags: &[&str]) -> Result<Option<Vec<Symmetry>>> {
    let Some(texts) = block.column(tags) else {
        return Ok(None);
    };
    ensure_within_limit(texts.len())?;
    let parse = |text: &&str| {
        parse_symmetry(text).with_context(|| {
            format!(
                "expected a symmetry operation such as '-y, x+1/2, z', but found {}",
                quoted(text)
            )
        })
    };
    texts.iter().map(parse).collect::<Result<_>>().map(Some)
}

/// Each of the `operations` followed by each of the `centerings`.
fn products(centerings: &[Symmetry], operations: &[Symmetry]) -> Result<Vec<Symmetry>> {
    ensure_within_limit(centerings.len() * operations.len())?;
    let mut all = Vec::new();
    for centering in centerings {
        all.extend(operations.iter().map(|first| Symmetry {
            operation: centering.operation.clone() * first.operation.clone(),
            time_sign: Some(centering.time_sign.unwrap_or(1.0) * first.time_sign.unwrap_or(1.0)),
        }));
    }
    Ok(all)
}

fn ensure_within_limit(count: usize) -> Result<()> {
    ensure!(
        count <= MAX_OPERATIONS,
        "it lists more symmetry operations than the limit of {MAX_OPERATIONS}"
    );
    Ok(())
}

fn operations_of_setting(
    name: &str,
    mut settings: Vec<HallSymbolEntry>,
    is_hexagonal: bool,
) -> Result<Vec<Operation>> {
    let excluded_setting = if is_hexagonal { "R" } else { "H" };
    settings.retain(|entry| entry.setting != excluded_setting);
    settings.dedup_by_key(|entry| entry.hall_symbol);
    match settings.as_slice() {
        [entry] => Ok(operations_from_number(
            entry.number,
            Setting::HallNumber(entry.hall_number),
            false,
        )?),
        [] => bail!(
            "it lists no symmetry operations, and the space group {} is unknown; save it with its operations",
            quoted(name)
        ),
        // Another origin or cell choice would make a different crystal of the same coordinates.
        _ => bail!(
            "it lists no symmetry operations, and the space group {} has several settings; save it with its operations, or name the setting in full, as in 'F d -3 m :2' or 'P 1 21/n 1'",
            quoted(name)
        ),
    }
}

/// The block's name for its space group, and the settings that match it. A Hall symbol is preferred
/// to a Hermann-Mauguin symbol, and that to a number.
fn named_settings<'a>(block: &Block<'a>) -> Option<(&'a str, Vec<HallSymbolEntry>)> {
    let matching = |matches: &dyn Fn(&HallSymbolEntry) -> bool| -> Vec<_> {
        (1..=HALL_SETTINGS)
            .filter_map(hall_symbol_entry)
            .filter(matches)
            .collect()
    };
    if let Some(name) = block.value(&["_space_group_name_hall", "_symmetry_space_group_name_hall"])
    {
        let symbol = name
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .replace('"', "=");
        return Some((
            name,
            matching(&|entry| entry.hall_symbol.eq_ignore_ascii_case(&symbol)),
        ));
    }
    if let Some(name) = block.value(&[
        "_space_group_name_h_m_alt",
        "_symmetry_space_group_name_h_m",
        "_space_group_name_h_m",
        "_space_group_name_h_m_full",
        "_space_group_name_h_m_ref",
        "_symmetry_space_group_name_h_m_alt",
    ]) {
        let (symbol, choice) = name.split_once(':').unwrap_or((name, ""));
        let (symbol, choice) = (normalized(symbol), choice.trim().to_uppercase());
        return Some((
            name,
            matching(&|entry| {
                has_hermann_mauguin_symbol(entry, &symbol) && entry.setting.starts_with(&choice)
            }),
        ));
    }
    let name = block.value(&["_space_group_it_number", "_symmetry_int_tables_number"])?;
    Some((
        name,
        matching(&|entry| name.trim().parse() == Ok(entry.number)),
    ))
}

/// True if the normalized `symbol` is the full or the short symbol of `entry`.
fn has_hermann_mauguin_symbol(entry: &HallSymbolEntry, symbol: &str) -> bool {
    if normalized(entry.hm_full) == symbol {
        true
    } else if MONOCLINIC_GROUPS.contains(&entry.number) {
        // Monoclinic settings share a short symbol, which by convention means unique axis b.
        entry.setting.starts_with('b') && normalized(&entry.hm_full.replace(" 1", "")) == symbol
    } else {
        normalized(entry.hm_short) == symbol
    }
}

/// A Hermann-Mauguin symbol in lower case, without spaces or underscores.
fn normalized(symbol: &str) -> String {
    symbol.replace([' ', '_'], "").to_lowercase()
}

/// Parses an operation, which in a magnetic group ends in `+1` or `-1`.
fn parse_symmetry(text: &str) -> Option<Symmetry> {
    let (operation, time_sign) = match text.match_indices(',').nth(2) {
        Some((comma, _)) => {
            let sign = text[comma + 1..].trim().parse::<f64>().ok();
            (&text[..comma], Some(sign.filter(|sign| sign.abs() == 1.0)?))
        }
        None => (text, None),
    };
    Some(Symmetry {
        operation: parse_operation(operation)?,
        time_sign,
    })
}

/// Parses an operation such as `-y, x+1/2, z`.
fn parse_operation(text: &str) -> Option<Operation> {
    let text = text
        .to_lowercase()
        .replace(char::is_whitespace, "")
        .replace('-', "+-");
    let rows: [&str; 3] = text.split(',').collect::<Vec<_>>().try_into().ok()?;
    let (mut rotation, mut translation) = (Matrix3::<i32>::zeros(), Vector3::<f64>::zeros());
    for (row, terms) in rows.into_iter().enumerate() {
        for term in terms.split('+').filter(|term| !term.is_empty()) {
            let (sign, term) = term.strip_prefix('-').map_or((1, term), |term| (-1, term));
            if let Some(column) = ["x", "y", "z"].iter().position(|&axis| axis == term) {
                rotation[(row, column)] += sign;
            } else {
                let (numerator, denominator) = term.split_once('/').unwrap_or((term, "1"));
                translation[row] += f64::from(sign) * numerator.parse::<f64>().ok()?
                    / denominator.parse::<f64>().ok()?;
            }
        }
    }
    let keeps_volume = (rotation.cast::<f64>().determinant().abs() - 1.0).abs() < 1e-9;
    (keeps_volume && translation.iter().all(|shift| shift.is_finite()))
        .then(|| Operation::new(rotation, translation))
}
