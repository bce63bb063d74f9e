//! A DXF drawing in the form of release 12, which every program reads.

use super::{decimal, layer_name};
use crate::board::Board;
use crate::plane::{Point, Region};

/// One layer for each copper layer, the outline and the drills. A hole is an outline in another.
pub(super) fn drawing(board: &Board) -> String {
    let mut entities = String::new();
    for (position, (_, layer)) in board.copper.iter().enumerate() {
        entities += &polylines(
            &layer_name(position, board).replace('.', "_"),
            &layer.region,
        );
    }
    entities += &polylines("Edge_Cuts", &board.outline);
    for hole in board.vias.iter().map(|via| &via.hole) {
        let radius = decimal(hole.diameter / 2.0);
        for &centre in &hole.path {
            entities += &format!("0\nCIRCLE\n8\nDrill\n{}40\n{radius}\n", place(centre));
        }
    }
    format!(
        "0\nSECTION\n2\nHEADER\n9\n$ACADVER\n1\nAC1009\n9\n$INSUNITS\n70\n4\n0\nENDSEC\n\
         0\nSECTION\n2\nENTITIES\n{entities}0\nENDSEC\n0\nEOF\n"
    )
}

fn polylines(layer: &str, region: &Region) -> String {
    let polyline = |ring: &Vec<Point>| {
        let vertex = |&point: &Point| format!("0\nVERTEX\n8\n{layer}\n{}", place(point));
        let (origin, vertices) = (place([0.0; 2]), String::from_iter(ring.iter().map(vertex)));
        format!("0\nPOLYLINE\n8\n{layer}\n66\n1\n{origin}70\n1\n{vertices}0\nSEQEND\n8\n{layer}\n")
    };
    region.rings().map(polyline).collect()
}

fn place([x, y]: Point) -> String {
    format!("10\n{}\n20\n{}\n30\n0.0\n", decimal(x), decimal(y))
}
