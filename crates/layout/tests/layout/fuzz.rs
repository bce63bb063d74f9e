//! Damaged files are read or refused, and never cause a panic or a shape that is not finite.

use fastrand::Rng;
use simgate_layout::layer::{self, Options};
use simgate_layout::{archive, excellon};

use crate::{board, dxf, gerber, stl};

const INSERTED: [&str; 16] = [
    "0", "-", ".", "99999999", "1e308", "1e-308", "nan", "*", "%", "\n", ",", "é", "$9", "(", "X",
    "G85",
];

/// Gives `read` each of some damaged copies. It must accept some, so that the damage reaches deep.
fn fuzz(samples: &[Vec<u8>], rounds: u64, read: impl Fn(&[u8]) -> bool) {
    let is_accepted = |&seed: &u64| {
        let mut random = Rng::with_seed(seed);
        let mut bytes = samples[random.usize(..samples.len())].clone();
        for _ in 0..random.usize(1..=3) {
            let start = random.usize(..bytes.len());
            let end = (start + random.usize(..12)).min(bytes.len());
            let (range, replacement) = match random.u8(..5) {
                0 => (start..end, Vec::new()),
                1 => (start..start, bytes[start..end].to_vec()),
                2 => (start..start + 1, vec![random.u8(..)]),
                3 => (start..start + 1, vec![random.u8(b'0'..=b'9')]),
                _ => (
                    start..start + 1,
                    INSERTED[random.usize(..INSERTED.len())].into(),
                ),
            };
            bytes.splice(range, replacement);
        }
        read(&bytes)
    };
    let accepted = (0..rounds).filter(is_accepted).count() as u64;
    assert!(0 < accepted && accepted < rounds, "{accepted} of {rounds}");
}

fn reads_layer(bytes: &[u8]) -> bool {
    let Ok((layer, _)) = layer::read(bytes, Options::default()) else {
        return false;
    };
    assert!(
        layer
            .region
            .rings()
            .flatten()
            .flatten()
            .all(|it| it.is_finite())
    );
    assert!(layer.region.pieces.iter().all(|piece| piece.area() > 0.0));
    true
}

#[test]
fn gerber() {
    fuzz(
        &[gerber::FEATURES.into(), gerber::OLDER.into()],
        1500,
        reads_layer,
    );
}

#[test]
fn dxf() {
    fuzz(
        &Vec::from_iter(dxf::samples().into_iter().map(String::into_bytes)),
        4000,
        reads_layer,
    );
}

#[test]
fn excellon() {
    let read = |bytes: &[u8]| excellon::read(&simgate_text::decode(bytes), None).is_ok();
    fuzz(&[board::DRILLS.into()], 4000, read);
}

#[test]
fn stl() {
    let read = |bytes: &[u8]| {
        stl::read(bytes)
            .and_then(|solids| solids[0].as_prism(2))
            .is_ok()
    };
    fuzz(&stl::samples(), 2000, read);
}

#[test]
fn zip() {
    fuzz(&[board::zipped(&board::sample())], 2000, |bytes| {
        archive::unzip(bytes).is_ok()
    });
}

#[test]
fn each_file_of_a_board() {
    let is_read = |name: &str| !name.contains("Silk") && !name.contains("MACOSX");
    let files = board::sample().into_iter().enumerate();
    for (position, file) in files.filter(|(_, file)| is_read(&file.name)) {
        fuzz(&[file.bytes], 80, |bytes| {
            let mut files = board::sample();
            files[position].bytes = bytes.to_vec();
            let outcome = simgate_layout::board::read(&files, &[], Options::default());
            outcome.is_ok_and(|(_, notes)| notes.warnings.is_empty())
        });
    }
}
