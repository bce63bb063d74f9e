//! Writes a network as Touchstone text.

use anyhow::{Result, ensure};

use crate::network::Network;

/// The most pairs that version 1 allows on a line.
const PAIRS_PER_LINE: usize = 4;

impl Network {
    /// The text of an `.sNp` file, in gigahertz with real and imaginary parts.
    ///
    /// The text is version 1, which every program reads. If the ports differ in their reference
    /// resistance it is version 2, since only that can express it.
    pub fn to_touchstone(&self) -> Result<String> {
        let ports = self.ports();
        ensure!(ports > 0, "the network has no data");
        let reference = &self.reference_ohm[..self.ports];
        ensure!(
            self.references().all(|row| row == reference) && reference.iter().all(|z| z.im == 0.0),
            "Touchstone needs reference resistances that are real and the same at every frequency"
        );
        let is_uniform = reference.iter().all(|z| *z == reference[0]);

        let mut lines = vec![format!("# GHz S RI R {:?}", reference[0].re)];
        if !is_uniform {
            let resistances: Vec<_> = reference.iter().map(|z| z.re.to_string()).collect();
            lines.insert(0, "[Version] 2.0".to_owned());
            lines.push(format!("[Number of Ports] {ports}"));
            if ports == 2 {
                lines.push("[Two-Port Data Order] 21_12".to_owned());
            }
            lines.push(format!(
                "[Number of Frequencies] {}",
                self.frequencies_hz.len()
            ));
            lines.push(format!("[Reference] {}", resistances.join(" ")));
            lines.push("[Network Data]".to_owned());
        }
        for (frequency_hz, s) in self.frequencies_hz.iter().zip(self.matrices()) {
            // A two-port is listed column by column on one line, and any other network row by row.
            let rows: Vec<Vec<_>> = if ports == 2 {
                vec![s.iter().copied().collect()]
            } else {
                s.row_iter()
                    .map(|row| row.iter().copied().collect())
                    .collect()
            };
            // Only the first line of a point starts with the frequency.
            let mut frequency = format!("{:.12}", frequency_hz / 1e9);
            for chunk in rows.iter().flat_map(|row| row.chunks(PAIRS_PER_LINE)) {
                let pairs: Vec<_> = chunk
                    .iter()
                    .map(|s| format!("{:.9e} {:.9e}", s.re, s.im))
                    .collect();
                lines.push(format!("{frequency} {}", pairs.join(" ")));
                frequency.clear();
            }
        }
        if !is_uniform {
            lines.push("[End]".to_owned());
        }
        Ok(lines.join("\n") + "\n")
    }
}
