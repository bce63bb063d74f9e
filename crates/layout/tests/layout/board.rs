use std::f64::consts::PI;
use std::io::{Cursor, Write};

use simgate_layout::archive::{self, File};
use simgate_layout::board::{self, Board, Ply};
use simgate_layout::layer::{self, Options};
use simgate_layout::plane::Rectangle;
use simgate_layout::{Notes, excellon, write};
use simgate_testkit::assert_contains;
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::as_users_save;
use crate::gerber::{FEATURES, file};

pub(crate) const DRILLS: &str = "M48\n;TYPE=PLATED\nMETRIC\nT1C0.4\n;TYPE=NON_PLATED\nT2C2.0\n%\nG90\nG05\n\
    T1\nX2.0Y2.0\nX11.0Y19.0\nX2.0Y15.0G85X4.0Y15.0\nT2\nX22.0Y12.0\nM30\n";
const JOB: &str = r#"{"MaterialStackup": [{"Type": "Legend"}, {"Type": "Copper"},
    {"Type": "Dielectric", "Thickness": 0.8, "DielectricConstant": "3.55", "LossTangent": 0.003},
    {"Type": "Copper"}]}"#;

/// A board of 25 mm square with a whole ground, in files that only their names describe.
pub(crate) fn sample() -> Vec<File> {
    let outline = "%ADD10C,0.1*%D10*X0Y0D02*X25000D01*X0Y25000D02*X25000D01*Y0D01*X0D02*Y25000D01*";
    [
        (
            "out/top_antenna.GTL",
            FEATURES.replace("%TF.FileFunction,Copper,L1,Top*%", ""),
        ),
        (
            "out/top_wedge-B_Cu.gbr",
            file("%ADD10R,25X25*%D10*X12500Y12500D03*"),
        ),
        (
            "out/top_antenna-F_Mask.gbr",
            file("%ADD10R,2X1*%D10*X2000Y2000D03*"),
        ),
        ("out/top_antenna-F_SilkS.gbr", file("")),
        ("out/top_antenna-Edge_Cuts.gbr", file(outline)),
        ("out/top_antenna.txt", DRILLS.to_owned()),
        ("out/top_antenna.gbrjob", JOB.to_owned()),
        ("__MACOSX/._top_antenna.GTL", String::new()),
    ]
    .map(|(name, text)| File {
        name: name.to_owned(),
        bytes: text.into_bytes(),
    })
    .to_vec()
}

pub(crate) fn zipped(files: &[File]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for file in files {
        zip.start_file(&file.name, SimpleFileOptions::default())
            .unwrap();
        zip.write_all(&file.bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn read(files: &[File]) -> anyhow::Result<(Board, Notes)> {
    board::read(files, &[], Options::default())
}

#[test]
fn a_zip_becomes_layers_outline_vias_and_stack() {
    let (board, notes) = read(&archive::unzip(&zipped(&sample())).unwrap()).unwrap();
    let [(_, top), (_, bottom)] = &board.copper[..] else {
        panic!()
    };
    assert_eq!(top.pads[0].name, "J1.1");
    let mask = board.top_mask.unwrap();
    for (region, area) in [
        (&board.outline, 625.0),
        (&bottom.region, 625.0),
        (&mask, 623.0),
    ] {
        assert!(
            (region.area() - (area - PI)).abs() < 0.01,
            "{}",
            region.area()
        );
    }
    let paths = Vec::from_iter(board.vias.iter().map(|via| via.hole.path.clone()));
    assert_eq!(
        paths,
        [
            vec![[2.0, 2.0]],
            vec![[11.0, 19.0]],
            vec![[2.0, 15.0], [4.0, 15.0]]
        ]
    );
    assert!(
        matches!(&board.stack[..], [Ply::Copper, Ply::Dielectric(it), Ply::Copper] if it.eps_r == Some(3.55))
    );
    assert_contains(notes.left_out.concat(), "F_SilkS");
    assert!(notes.warnings.is_empty(), "{notes:?}");
}

#[test]
fn a_window_crops_every_part() {
    let options = Options {
        window: Some(Rectangle::between([-5.0, -5.0], [10.0, 4.0])),
        ..Options::default()
    };
    let (board, notes) = board::read(&sample(), &[], options).unwrap();
    assert_eq!(
        (board.outline.area(), board.copper[1].1.region.area()),
        (40.0, 40.0)
    );
    assert_eq!(board.vias.len(), 1);
    assert_contains(notes.left_out.concat(), "3 holes outside");
}

#[test]
fn a_board_that_cannot_be_trusted_is_refused() {
    for (name, replacement, cause) in [
        ("Edge_Cuts", None, "pass `window`"),
        (".GTL", None, "missing or occurs twice"),
        (".GTL", Some("\0\0".to_owned()), "cut short"),
        (
            "Edge_Cuts",
            Some(file("%ADD10C,0.1*%D10*X0Y0D02*X9000D01*Y9000D01*")),
            "open at",
        ),
        (".txt", Some(DRILLS.replace('Y', "Y-")), "miss the copper"),
        (
            ".txt",
            Some(DRILLS.replace("X2.0Y2.0", "X2Y2")),
            "decimal point",
        ),
        (
            ".txt",
            Some(DRILLS.replace("T2\n", "R999999999X1.0\n")),
            "corners",
        ),
        (".gbrjob", Some("{".to_owned()), "job file is damaged"),
    ] {
        let mut files = sample();
        let position = files
            .iter()
            .position(|file| file.name.contains(name))
            .unwrap();
        match replacement {
            Some(text) => files[position].bytes = text.into_bytes(),
            None => drop(files.remove(position)),
        }
        assert_contains(format!("{:#}", read(&files).unwrap_err()), cause);
    }
}

#[test]
fn drill_coordinates_follow_their_format() {
    for (header, place) in [
        ("INCH,LZ", "X01Y-005"),
        ("INCH,TZ", "X10000Y-5000"),
        ("INCH", "X010000Y-005000"),
        ("METRIC,LZ,000.000", "X0254Y-0127"),
        (";FILE_FORMAT=4:4\nMETRIC,LZ", "X00254Y-00127"),
        ("METRIC", "G91\nX25.4Y-12.7"),
    ] {
        for bytes in as_users_save(&format!(
            "M48\n{header}\nT01F00S00C0.5\n%\nT01\n{place}\nM30\n"
        )) {
            let holes = excellon::read(&simgate_text::decode(&bytes), None).unwrap();
            assert_eq!(holes[0].path, [[25.4, -12.7]], "{header}");
        }
    }
}

#[test]
fn a_zip_with_outside_paths_or_a_huge_file_is_refused() {
    let huge = archive::MAX_FILE_BYTES as usize + 1;
    for (name, size, cause) in [
        ("../top.gbr", 1, "outside"),
        ("a\\..\\..\\top.gbr", 1, "outside"),
        ("/tmp/top.gbr", 1, "outside"),
        ("C:top.gbr", 1, "outside"),
        ("top.gbr", huge, "32 MiB"),
    ] {
        let (name, bytes) = (name.to_owned(), vec![0; size]);
        assert_contains(
            archive::unzip(&zipped(&[File { name, bytes }])).unwrap_err(),
            cause,
        );
    }
}

#[test]
fn a_written_board_reads_back_the_same() {
    let (board, _) = read(&sample()).unwrap();
    let files = write::files("a \"b\"*%", &board, |piece| piece.outline.clone()).unwrap();
    let (again, notes) = read(&files).unwrap();
    assert!(notes.warnings.is_empty(), "{notes:?}");
    assert_eq!((&again.vias, &again.stack), (&board.vias, &board.stack));
    let options = Options {
        dxf_layer: Some("F_Cu"),
        ..Options::default()
    };
    let dxf = files
        .iter()
        .find(|file| file.name == "a__b___.dxf")
        .unwrap();
    let top = &board.copper[0].1.region;
    for (written, original) in [
        (&again.copper[0].1.region, top),
        (&layer::read(&dxf.bytes, options).unwrap().0.region, top),
        (&again.copper[1].1.region, &board.copper[1].1.region),
        (&again.outline, &board.outline),
        (&again.top_mask.unwrap(), &board.top_mask.unwrap()),
    ] {
        assert!(written.without(original).unwrap().is_empty());
        assert!(original.without(written).unwrap().is_empty());
    }
}
