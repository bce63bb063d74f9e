//! Wire antennas in nec2c, a method-of-moments solver that shares nothing with this project.

use std::process::Command;

use num_complex::Complex64;

/// What nec2c gives at one frequency.
pub(crate) struct Solution {
    /// At each source, in the order of the cards. It includes any load on that segment.
    pub(crate) impedances_ohm: Vec<Complex64>,
    pub(crate) pattern: Vec<Point>,
    pub(crate) efficiency_pct: f64,
}

pub(crate) struct Point {
    pub(crate) directivity_dbi: f64,
    pub(crate) axial_ratio_db: f64,
    /// `LINEAR`, `RIGHT` or `LEFT`.
    pub(crate) sense: String,
}

impl Solution {
    /// Solves the wires, which are `GW` cards, with the loads and sources of `drive`. A direction
    /// is [θ, φ] in degrees, and must not lie in a null.
    pub(crate) fn of(wires: &str, drive: &str, f_mhz: f64, directions: &[[f64; 2]]) -> Self {
        // The option 1010 asks for directivity in place of gain.
        let request = |[theta, phi]: &[f64; 2]| format!("RP 0 1 1 1010 {theta} {phi} 0 0\n");
        let requests: Vec<_> = directions.iter().map(request).collect();
        let cards = format!(
            "CE\n{wires}\nGE 0\nEK\n{drive}\nFR 0 1 0 0 {f_mhz} 0\n{}EN\n",
            requests.concat()
        );
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("in"), cards).unwrap();
        let status = Command::new("nec2c")
            .args(["-iin", "-oout"])
            .current_dir(&folder)
            .status();
        assert!(status.unwrap().success());
        let output = std::fs::read_to_string(folder.path().join("out")).unwrap();

        let (_, sources) = output.split_once("ANTENNA INPUT PARAMETERS").unwrap();
        let sources = sources
            .lines()
            .skip(3)
            .take_while(|row| !row.trim().is_empty());
        let impedance = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
            [_tag, _segment, _, _, _, _, re, im, ..] => {
                Complex64::new(re.parse().unwrap(), im.parse().unwrap())
            }
            _ => panic!("not a source: {row}"),
        };
        let point = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
            [
                _theta,
                _phi,
                _,
                _,
                total,
                minor_over_major,
                _,
                sense @ ("LINEAR" | "RIGHT" | "LEFT"),
                ..,
            ] => Some(Point {
                directivity_dbi: total.parse().unwrap(),
                axial_ratio_db: -20.0 * minor_over_major.parse::<f64>().unwrap().abs().log10(),
                sense: sense.to_owned(),
            }),
            _ => None,
        };
        let (_, budget) = output.split_once("EFFICIENCY    =").unwrap();
        Self {
            efficiency_pct: budget.split_whitespace().next().unwrap().parse().unwrap(),
            impedances_ohm: sources.map(impedance).collect(),
            pattern: output.lines().filter_map(point).collect(),
        }
    }
}
