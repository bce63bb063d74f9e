use std::f64::consts::PI;

use simgate_layout::layer::{self, Options};
use simgate_testkit::assert_contains;

use crate::{as_users_save, assert_area, covers, read, refusal};

const SQUARE: &str = "0 LWPOLYLINE 90 4 70 1 10 0 20 0 10 10 20 0 10 10 20 10 10 0 20 10";
const BLOCK: &str =
    "0 BLOCK 2 Pad 10 1 20 0 0 SOLID 10 1 20 0 11 3 21 0 12 1 22 1 13 3 23 1 0 ENDBLK";

/// Entities and their areas.
const SHAPES: [(&str, f64); 12] = [
    (SQUARE, 100.0),
    ("0 CIRCLE 10 1 20 2 40 3", 9.0 * PI),
    (
        "0 LWPOLYLINE 70 1 10 0 20 0 10 4 20 0 42 1 10 4 20 4 10 0 20 4",
        16.0 + 2.0 * PI,
    ),
    (
        "0 POLYLINE 70 1 0 VERTEX 10 0 20 0 0 VERTEX 10 4 20 0 42 -1 0 VERTEX 10 4 20 4 \
         0 VERTEX 10 0 20 4 0 SEQEND",
        16.0 - 2.0 * PI,
    ),
    (
        "0 LINE 10 0 20 0 11 3 21 0 0 ARC 10 0 20 0 40 3 50 90 51 0 0 LINE 10 0 20 0 11 0 21 3.001",
        6.75 * PI,
    ),
    (
        "0 ELLIPSE 10 0 20 0 11 3 21 4 40 0.4 41 0 42 6.283185307179586",
        10.0 * PI,
    ),
    (
        "0 LWPOLYLINE 43 1 10 0 20 0 10 5 20 0 10 5 20 4 42 1 10 1 20 4",
        9.0 + 2.0 * PI,
    ),
    ("0 LWPOLYLINE 10 0 20 0 40 1 41 3 10 5 20 0", 10.0),
    // A quarter of a circle as a rational spline, and its two radii.
    (
        "0 SPLINE 71 2 40 0 40 0 40 0 40 1 40 1 40 1 41 1 41 0.7071067811865476 41 1 10 4 20 0 \
         10 4 20 4 10 0 20 4 0 LWPOLYLINE 10 0 20 4 10 0 20 0 10 4 20 0",
        4.0 * PI,
    ),
    (
        "0 HATCH 10 0 20 0 2 SOLID 91 2 92 2 72 1 73 1 93 2 10 -5 20 0 42 1 10 5 20 0 42 1 97 0 \
         92 0 93 2 72 2 10 0 20 0 40 2 50 0 51 90 73 0 72 1 10 0 20 -2 11 2 21 0 97 0",
        25.0 * PI - (PI - 2.0),
    ),
    ("0 INSERT 2 PAD 10 0 20 0 41 2 42 -3 50 30", 12.0),
    ("0 INSERT 2 Pad 10 0 20 0 70 3 71 2 44 5 45 5", 12.0),
];

/// A drawing from its groups, which are given with spaces between them.
fn drawing(unit_code: u8, blocks: &str, entities: &str) -> String {
    let groups = format!(
        "0 SECTION 2 HEADER 9 $INSUNITS 70 {unit_code} 0 ENDSEC 0 SECTION 2 BLOCKS {blocks} 0 ENDSEC \
         0 SECTION 2 ENTITIES {entities} 0 ENDSEC 0 EOF"
    );
    Vec::from_iter(groups.split_whitespace()).join("\n") + "\n"
}

pub(crate) fn samples() -> Vec<String> {
    SHAPES
        .iter()
        .map(|(entities, _)| drawing(4, BLOCK, entities))
        .collect()
}

#[test]
fn each_entity_covers_its_closed_form_area_however_the_file_is_saved() {
    for (text, (entities, area)) in samples().iter().zip(SHAPES) {
        let layer = read(text);
        assert_area(&layer, area, entities);
        for bytes in as_users_save(text) {
            assert_eq!(
                layer::read(&bytes, Options::default()).unwrap().0.region,
                layer.region
            );
        }
    }
}

#[test]
fn a_text_may_be_blank() {
    let blanks =
        "0\nSECTION\n2\nOBJECTS\n0\nVISUALSTYLE\n1\n\n9\n\n300\n\n70\n1\n0\nENDSEC\n0\nEOF";
    assert_area(
        &read(&drawing(4, "", SQUARE).replace("0\nEOF", blanks)),
        100.0,
        blanks,
    );
}

#[test]
fn an_outline_inside_another_is_a_hole_and_one_that_overlaps_is_united() {
    let [hole, island] = [3, 1].map(|radius| format!("0 CIRCLE 10 5 20 5 40 {radius}"));
    let feed = "0 LWPOLYLINE 70 1 10 9 20 4 10 15 20 4 10 15 20 6 10 9 20 6";
    let layer = read(&drawing(
        4,
        "",
        &format!("{island} {SQUARE} {feed} {hole} {SQUARE} {hole}"),
    ));
    assert_area(
        &layer,
        110.0 - 8.0 * PI,
        "a slot with an island, and a feed",
    );
    assert_eq!(layer.region.pieces.len(), 2);
}

#[test]
fn blocks_and_entities_seen_from_below_land_where_they_belong() {
    let turned = read(&drawing(4, BLOCK, "0 INSERT 2 Pad 10 10 20 0 50 90"));
    assert!(covers(&turned, [9.5, 1.9]));
    let mirrored = read(&drawing(
        4,
        "",
        "0 CIRCLE 10 5 20 2 40 1 210 0 220 0 230 -1",
    ));
    assert!(covers(&mirrored, [-5.0, 2.0]));
}

#[test]
fn units_and_layers_that_cannot_be_known_are_asked_for() {
    assert_area(&read(&drawing(1, "", SQUARE)), 254.0 * 254.0, "inches");
    assert_contains(refusal(&drawing(0, "", SQUARE)), "pass `unit`");
    let text = drawing(
        4,
        "",
        &format!("{SQUARE} 8 Board 0 CIRCLE 8 Top 10 5 20 5 40 2 0 TEXT 8 Notes"),
    );
    assert_contains(refusal(&text), "`BOARD`, `TOP`");
    let options = Options {
        dxf_layer: Some("top"),
        ..Options::default()
    };
    let (layer, notes) = layer::read(text.as_bytes(), options).unwrap();
    assert_area(&layer, 4.0 * PI, "one layer");
    assert_eq!(notes.left_out, ["1 × TEXT", "the layers `BOARD`"]);
}

#[test]
fn damaged_and_endless_drawings_are_refused() {
    let doubling = (1..16).map(|level| {
        let inserts = format!("0 INSERT 2 B{} ", level - 1).repeat(9);
        format!("0 BLOCK 2 B{level} {inserts} 0 ENDBLK ")
    });
    let doubling = format!("0 BLOCK 2 B0 0 ENDBLK {}", String::from_iter(doubling));
    for (blocks, entities, cause) in [
        (
            "0 BLOCK 2 A 0 INSERT 2 A 0 ENDBLK",
            "0 INSERT 2 A",
            "holds itself",
        ),
        (&doubling, "0 INSERT 2 B15", "corners"),
        (BLOCK, "0 INSERT 2 Pad 70 30000 71 30000", "corners"),
        ("", "0 INSERT 2 Pad", "not defined"),
        (
            "",
            "0 LWPOLYLINE 10 0 20 0 10 5 20 0 10 5 20 5",
            "no outline is closed",
        ),
        (
            "",
            "0 LWPOLYLINE 90 4 70 1 10 0 20 0 10 5 20 0 10 5 20 5",
            "lacks some",
        ),
        ("", "0 CIRCLE 10 0 20 0 40 nan", "expected a number"),
        ("", "0 CIRCLE 10 0 20 0 40 1 210 1 230 0", "flat shape"),
        ("", "0 REGION 1 data", "REGION"),
    ] {
        assert_contains(refusal(&drawing(4, blocks, entities)), cause);
    }
    assert_contains(
        refusal(drawing(4, "", SQUARE).trim_end_matches("0\nEOF\n")),
        "cut short",
    );
}
