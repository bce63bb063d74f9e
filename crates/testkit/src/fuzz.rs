//! Feeds a parser with damaged copies of sound texts.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use fastrand::Rng;

use crate::target_folder;

/// Holds the seconds to spend on each parser, with a new seed. `cargo xtask fuzz` sets it.
pub const FUZZ_VARIABLE: &str = "SIMGATE_FUZZ_S";
const USUAL_CASES: usize = 300;
const MAX_KEPT: usize = 200;
const MAX_TEXT_BYTES: usize = 1 << 20;
/// Only a long run on an idle machine judges time.
const HANG: Duration = Duration::from_secs(20);
const NUMBERS: &str = "0 -0 -1 1 2 3 0.5 499 179.99 1e-9 1e-320 1e9 1e308 -1e308 1e999 65536 4294967296 \
    18446744073709551615 nan NaN inf ******** 1,5 1.2.3 1d3";
const MARKS: [&str; 28] = [
    "", " ", "\n", "\r", "\0", "\"", "'", "(", ")", "[", "]", "{", "}", "<", ">", "/", "&", "=",
    "#", "!", "-", "**", ",", "é", "\u{feff}", "𝛤", "null", "\n;",
];

/// `parse` says whether it accepted the text, and must not panic. Accepted texts are damaged
/// further. A text that fails is saved in the target folder.
pub fn fuzz(samples: &[impl AsRef<str>], mut parse: impl FnMut(&str) -> bool) -> Result<()> {
    let seconds = std::env::var(FUZZ_VARIABLE)
        .ok()
        .map(|text| text.parse())
        .transpose()?;
    let seed = seconds.map_or(1, |_| fastrand::u64(..));
    let (mut random, began) = (Rng::with_seed(seed), Instant::now());
    let mut kept: Vec<_> = samples
        .iter()
        .map(|sample| sample.as_ref().to_owned())
        .collect();
    let (mut cases, mut accepted) = (0, 0);
    while seconds.map_or(cases < USUAL_CASES, |seconds| {
        began.elapsed().as_secs() < seconds
    }) {
        let choices = if random.bool() {
            samples.len()
        } else {
            kept.len()
        };
        let text = damage(&kept[random.usize(..choices)], &mut random);
        let started = Instant::now();
        let outcome = catch_unwind(AssertUnwindSafe(|| parse(&text))).ok();
        let Some(is_accepted) = outcome.filter(|_| seconds.is_none() || started.elapsed() < HANG)
        else {
            let file = target_folder().join(format!("fuzz-{seed}.txt"));
            std::fs::write(&file, text)?;
            bail!("the parser panicked or hung on `{}`", file.display());
        };
        cases += 1;
        if is_accepted {
            accepted += 1;
            kept.push(text);
            if kept.len() > samples.len() + MAX_KEPT {
                kept.swap_remove(random.usize(samples.len()..kept.len()));
            }
        }
    }
    eprintln!("seed {seed}: {cases} texts, {accepted} accepted");
    ensure!(
        (1..cases).contains(&accepted),
        "the texts test only one side of the parser"
    );
    Ok(())
}

fn damage(text: &str, random: &mut Rng) -> String {
    let mut pieces = pieces(text);
    for _ in 0..random.usize(1..4) {
        pieces.resize(pieces.len().max(1), "");
        let at = random.usize(..pieces.len());
        let end = pieces.len().min(at + random.usize(1..40));
        match random.u8(..16) {
            0..7 => {
                let is_number = |piece: &&mut &str| piece.parse::<f64>().is_ok();
                if let Some(number) = pieces[at..].iter_mut().find(is_number) {
                    *number = random
                        .choice(Vec::from_iter(NUMBERS.split(' ')))
                        .unwrap_or_default();
                }
            }
            7..9 => pieces[at] = MARKS[random.usize(..MARKS.len())],
            9 => pieces.insert(at, MARKS[random.usize(..MARKS.len())]),
            10..12 => pieces[at] = pieces[random.usize(..pieces.len())],
            12 => drop(pieces.drain(at..end)),
            13 => pieces.truncate(at),
            _ => {
                let copies = pieces[at..end].repeat([1, 1, 3, 1000][random.usize(..4)]);
                pieces.splice(at..at, copies);
            }
        }
    }
    let mut text = pieces.concat();
    text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
    text
}

/// Words and numbers, and each character between them.
fn pieces(text: &str) -> Vec<&str> {
    let is_between = |character: char| !character.is_alphanumeric() && !"._+-".contains(character);
    let parts = text
        .split_inclusive(is_between)
        .flat_map(|part| <[&str; 2]>::from(part.split_at(part.trim_end_matches(is_between).len())));
    parts.filter(|part| !part.is_empty()).collect()
}
