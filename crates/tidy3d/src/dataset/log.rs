//! What the log of a time-domain run says.

/// The last `field decay:` of a log, whose lines may be wrapped at any space.
pub(crate) fn final_decay(log: &str) -> Option<f64> {
    let mut labels = log.rmatch_indices("decay:");
    let (offset, label) =
        labels.find(|&(offset, _)| log[..offset].trim_end().ends_with("field"))?;
    log[offset + label.len()..]
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

/// The number of cells along x, y and z, which the log gives as `Nx, Ny, Nz: [1, 2, 3]`.
pub(super) fn grid_shape(log: &str) -> Option<[u64; 3]> {
    let (_, rest) = log.split_once("Nx, Ny, Nz:")?;
    serde_json::from_str(rest.split_inclusive(']').next()?).ok()
}

/// The solver wraps its log at this column.
const WIDTH: usize = 80;
/// The words that start a message.
const LEVELS: [&str; 7] = [
    "DEBUG", "SUPPORT", "USER", "INFO", "WARNING", "ERROR", "CRITICAL",
];

/// Each warning or error, with its wrapped lines joined and without its time.
pub(crate) fn warnings(log: &str) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut lines = log.lines().peekable();
    while let Some(mut line) = lines.next() {
        let levels = ["WARNING", "ERROR", "CRITICAL"].into_iter();
        let Some(start) = levels.filter_map(|level| line.find(level)).min() else {
            continue;
        };
        let mut words: Vec<&str> = line[start..].split_whitespace().collect();
        while let Some(next) = lines.next_if(|next| continues(line, next)) {
            words.extend(next.split_whitespace());
            line = next;
        }
        warnings.push(words.join(" "));
    }
    warnings
}

/// True if `next` goes on with the message of `line`.
fn continues(line: &str, next: &str) -> bool {
    let Some(word) = next.split_whitespace().next() else {
        return false;
    };
    let starts_with_time = next.starts_with(word) && word.matches(':').count() == 2;
    let starts_message = starts_with_time
        || LEVELS.contains(&word.trim_end_matches(':'))
        || next.contains("- Time step");
    let line = line.trim_end();
    let had_room = line.chars().count() + 1 + word.chars().count() < WIDTH;
    let is_indented = next.starts_with(' ');
    let has_ended = line.ends_with('.') && had_room && !is_indented;
    !starts_message && !has_ended
}

#[cfg(test)]
mod tests {
    use super::{final_decay, warnings};

    #[test]
    fn wrapped_warnings_are_joined() {
        let log = "\
[10:00:01] USER: Simulation domain Nx, Ny, Nz: [1, 2, 3]
           WARNING: Mode field at frequency index 0, mode index 1 does not decay
           at the plane boundaries.
           WARNING: One sentence.
           And another.
[10:00:02] Running the solver
ERROR: Short.
Field projection took 2 s
";
        let expected = [
            "WARNING: Mode field at frequency index 0, mode index 1 does not decay at the plane boundaries.",
            "WARNING: One sentence. And another.",
            "ERROR: Short.",
        ];
        assert_eq!(warnings(log), expected);
    }

    #[test]
    fn the_last_decay_is_found_in_wrapped_and_padded_logs() {
        for (log, expected) in [
            (
                "field decay: 1.00e+00\nfield decay: 7.05e-06   \nField decay smaller",
                Some(7.05e-6),
            ),
            (
                "field decay: 1.0\r\n(90 % done), field decay:   \r\n  2e-3\r\n",
                Some(2e-3),
            ),
            (
                "field decay: 1e-9\nfield   \ndecay: 0.5\nmode decay: 3",
                Some(0.5),
            ),
            ("field decay: 1e-9\nfield decay: inf", Some(f64::INFINITY)),
            ("field decay: 1e-9\nfield decay:", None),
            ("", None),
        ] {
            assert_eq!(final_decay(log), expected, "{log:?}");
        }
    }
}
