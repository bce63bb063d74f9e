//! A footprint for KiCad 6 and later, whose y axis points down.

use super::{decimal, layer_name};
use crate::board::Board;
use crate::plane::{Piece, Point, Ring, sides};

/// A plated hole of a footprint is a pad, which needs a ring of copper. This is its width.
const VIA_RING_MM: f64 = 0.1;

pub(super) fn footprint(name: &str, board: &Board, single_ring: fn(&Piece) -> Ring) -> String {
    let mut items = Vec::new();
    for (kind, text, layer) in [("reference", "REF**", "F.SilkS"), ("value", name, "F.Fab")] {
        items.push(format!(
            "(fp_text {kind} \"{text}\" (at 0 0) (layer \"{layer}\") hide \
             (effects (font (size 1 1) (thickness 0.15))))"
        ));
    }
    for (position, (_, layer)) in board.copper.iter().enumerate() {
        let layer_name = layer_name(position, board);
        for ring in layer.region.pieces.iter().map(single_ring) {
            let points: String = ring
                .iter()
                .map(|&it| format!("\n    (xy {})", place(it)))
                .collect();
            items.push(format!(
                "(fp_poly (pts{points}) (layer \"{layer_name}\") (width 0) (fill solid))"
            ));
        }
        for pad in &layer.pads {
            let number: String = pad
                .name
                .chars()
                .filter(char::is_ascii_alphanumeric)
                .collect();
            let [width, height] = pad.bounds.size().map(decimal);
            items.push(format!(
                "(pad \"{number}\" smd circle (at {}) (size {width} {height}) (layers \"{layer_name}\"))",
                place(pad.bounds.centre())
            ));
        }
    }
    for hole in board.vias.iter().map(|via| &via.hole) {
        let (drill, size) = (
            decimal(hole.diameter),
            decimal(hole.diameter + 2.0 * VIA_RING_MM),
        );
        items.extend(hole.path.iter().map(|&centre| {
            format!(
                "(pad \"\" thru_hole circle (at {}) (size {size} {size}) (drill {drill}) (layers *.Cu))",
                place(centre)
            )
        }));
    }
    for [start, end] in board.outline.rings().flat_map(|ring| sides(ring)) {
        let [start, end] = [start, end].map(place);
        items.push(format!(
            "(fp_line (start {start}) (end {end}) (layer \"Dwgs.User\") (width 0.1))"
        ));
    }
    format!(
        "(footprint \"{name}\" (version 20211014) (generator simgate) (layer \"F.Cu\")\n  \
         (attr exclude_from_pos_files exclude_from_bom)\n  {}\n)\n",
        items.join("\n  ")
    )
}

fn place([x, y]: Point) -> String {
    format!("{} {}", decimal(x), decimal(-y))
}
