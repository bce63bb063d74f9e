//! Our reading and writing of Gerber, against the pictures that gerbv draws.
//!
//! gerbv 2.9.6 knows no block aperture and no aperture transform, and misreads brackets in a macro.
//! Those are held against closed forms in `gerber.rs`.

use std::io::Cursor;
use std::process::Command;

use simgate_layout::layer::Options;
use simgate_layout::plane::Region;
use simgate_layout::write;
use simgate_testkit::output_of;

use crate::{board, gerber, read};

/// The picture shows one square inch from the origin. gerbv rounds the widths of strokes to pixels,
/// so a coarser picture differs by that alone.
const PIXELS: usize = 4000;
const PIXEL_MM: f64 = 25.4 / PIXELS as f64;

/// Whether each pixel is copper, row by row from the top.
fn drawn_by_gerbv(text: &[u8]) -> Vec<bool> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("layer.gbr"), text).unwrap();
    let arguments = format!(
        "-x png -D {PIXELS} -B 0 -O 0x0 -W 1x1 -b #000000 -f #FFFFFFFF -o layer.png layer.gbr"
    );
    output_of(
        Command::new("gerbv")
            .args(arguments.split(' '))
            .current_dir(&folder),
    )
    .unwrap();
    let png = std::fs::read(folder.path().join("layer.png")).unwrap();
    let mut reader = png::Decoder::new(Cursor::new(png)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let samples = reader.next_frame(&mut pixels).unwrap().color_type.samples();
    pixels
        .into_iter()
        .step_by(samples)
        .map(|red| red > 127)
        .collect()
}

fn rasterised(region: &Region) -> Vec<bool> {
    let mut pixels = vec![false; PIXELS * PIXELS];
    for (row, pixels) in pixels.chunks_mut(PIXELS).rev().enumerate() {
        let y = (row as f64 + 0.5) * PIXEL_MM;
        let sides = region
            .rings()
            .flat_map(|ring| ring.iter().zip(ring.iter().cycle().skip(1)));
        let mut columns: Vec<_> = sides
            .filter(|([_, y0], [_, y1])| (*y0 <= y) != (*y1 <= y))
            .map(|([x0, y0], [x1, y1])| {
                ((x0 + (y - y0) * (x1 - x0) / (y1 - y0)) / PIXEL_MM).round() as usize
            })
            .collect();
        columns.sort_unstable();
        for &[start, end] in columns.as_chunks().0 {
            pixels[start..end].fill(true);
        }
    }
    pixels
}

#[test]
fn gerbv_draws_what_we_read_and_what_we_write_to_half_a_per_cent() {
    let (board, _) =
        simgate_layout::board::read(&board::sample(), &[], Options::default()).unwrap();
    let written = write::files("board", &board, |piece| piece.outline.clone()).unwrap();
    for (name, text, region) in [
        (
            "features",
            gerber::FEATURES.as_bytes(),
            &read(gerber::FEATURES).region,
        ),
        (
            "older",
            gerber::OLDER.as_bytes(),
            &read(gerber::OLDER).region,
        ),
        ("written", &written[0].bytes, &board.copper[0].1.region),
    ] {
        let (theirs, ours) = (drawn_by_gerbv(text), rasterised(region));
        assert_eq!(theirs.len(), ours.len());
        let differing = theirs.iter().zip(&ours).filter(|(a, b)| a != b).count();
        let share = differing as f64 / theirs.iter().filter(|&&it| it).count() as f64;
        println!("{name}: {:.3} % of the copper differs", 100.0 * share);
        assert!(share < 0.005, "{name}: {share}");
    }
}
