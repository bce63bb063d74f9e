//! Writes a board as Gerber with drills and a job file, as DXF, and as a KiCad footprint.

mod dxf;
mod gerber;
mod kicad;

use anyhow::{Result, ensure};

use crate::archive::File;
use crate::board::Board;
use crate::plane::{Piece, Ring};

/// Gerber's coordinates are written with four digits before the point.
const MAX_COORDINATE_MM: f64 = 9999.0;
const MAX_NAME_CHARACTERS: usize = 60;

/// Every file of the board. `single_ring` gives a piece as one outline, with a cut to each hole.
pub fn files(name: &str, board: &Board, single_ring: fn(&Piece) -> Ring) -> Result<Vec<File>> {
    let regions = board.copper.iter().map(|(_, layer)| &layer.region);
    let corners = regions
        .chain([&board.outline])
        .flat_map(|it| it.rings().flatten());
    ensure!(
        corners.flatten().all(|it| it.abs() <= MAX_COORDINATE_MM),
        "a board's files reach only 10 m from the origin; move the design there"
    );
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-';
    let plain = name.chars().map(|c| if is_plain(c) { c } else { '_' });
    let name: String = plain.take(MAX_NAME_CHARACTERS).collect();
    let mut texts = gerber::files(&name, board)?;
    texts.push((format!("{name}.dxf"), dxf::drawing(board)));
    texts.push((
        format!("{name}.kicad_mod"),
        kicad::footprint(&name, board, single_ring),
    ));
    let file = |(name, text): (String, String)| File {
        name,
        bytes: text.into_bytes(),
    };
    Ok(texts.into_iter().map(file).collect())
}

/// KiCad's name of a copper layer, such as `F.Cu`.
fn layer_name(position: usize, board: &Board) -> String {
    match position {
        0 => "F.Cu".to_owned(),
        _ if position + 1 == board.copper.len() => "B.Cu".to_owned(),
        _ => format!("In{position}.Cu"),
    }
}

/// A length to the nanometre, always with a decimal point.
fn decimal(length: f64) -> String {
    format!("{:.6}", (length * 1e6).round() / 1e6 + 0.0)
}
