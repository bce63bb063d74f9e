//! How often the error bars hold, and the targets that they must meet.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::row::{FAR_OFF_BARS, Outcome, Row};
use crate::reproduce::cases::Group;
use crate::reproduce::table::rounded;

const MIN_COVERED_PCT: usize = 95;
const MAX_WITHHELD_PCT: usize = 10;
/// The limits on the median bars keep a server from covering the references with wide ones.
const MAX_RESONANCE_BAR_PCT: f64 = 0.5;
const MAX_GAP_BAR_MEV: f64 = 20.0;

/// A row of `counts.csv`.
#[derive(Debug, PartialEq, Deserialize, Serialize)]
pub(super) struct Counts {
    group: String,
    cases: usize,
    /// The cases whose main quantity is not final.
    cases_withheld: usize,
    quantities: usize,
    final_quantities: usize,
    covered: usize,
    /// The misses that the reference's own uncertainty could explain. They count as misses.
    doubtful_misses: usize,
    far_off: usize,
    median_resonance_bar_pct: Option<f64>,
    median_gap_bar_mev: Option<f64>,
}

impl Counts {
    pub(super) const HEADING: &str = "          cases  withheld  quantities  final  covered  \
        3 bars off  median resonance bar  median gap bar";

    /// Groups with no row are left out.
    pub(super) fn by_group_and_in_all(rows: &[Row]) -> Vec<Self> {
        let groups = Group::ALL.map(|group| {
            let rows: Vec<_> = rows.iter().filter(|row| row.group == group).collect();
            Self::of(group.name(), &rows)
        });
        (groups.into_iter().chain([Self::in_all(rows)]))
            .filter(|counts| counts.cases > 0)
            .collect()
    }

    pub(super) fn in_all(rows: &[Row]) -> Self {
        Self::of("all", &rows.iter().collect::<Vec<_>>())
    }

    fn of(group: &str, rows: &[&Row]) -> Self {
        let count = |counts: fn(&Row) -> bool| rows.iter().filter(|row| counts(row)).count();
        let median_bar = |quantity: &str, bar: fn(&Row) -> Option<f64>| {
            let rows = rows.iter().filter(|row| row.quantity == quantity);
            median(rows.filter_map(|row| bar(row)).collect())
        };
        Self {
            group: group.to_owned(),
            cases: count(|row| row.is_main),
            cases_withheld: count(|row| row.is_main && row.outcome == Outcome::Withheld),
            quantities: rows.len(),
            final_quantities: count(|row| row.outcome != Outcome::Withheld),
            covered: count(|row| row.outcome == Outcome::Covered),
            doubtful_misses: count(Row::is_doubtful_miss),
            far_off: count(|row| row.outcome == Outcome::FarOff),
            median_resonance_bar_pct: median_bar("f_res_ghz", |row| {
                Some(100.0 * row.uncertainty? / row.value?)
            }),
            median_gap_bar_mev: median_bar("band_gap_ev", |row| Some(1e3 * row.uncertainty?)),
        }
    }

    pub(super) fn missed_targets(&self) -> Vec<String> {
        let reaches = |bar: Option<f64>, limit: f64| bar.is_some_and(|bar| bar >= limit);
        let targets = [
            (
                100 * self.covered < MIN_COVERED_PCT * self.final_quantities,
                format!("under {MIN_COVERED_PCT} % of the final quantities are covered"),
            ),
            (
                self.far_off > 0,
                format!("a quantity is off by {FAR_OFF_BARS} times its bar or more"),
            ),
            (
                100 * self.cases_withheld > MAX_WITHHELD_PCT * self.cases,
                format!("over {MAX_WITHHELD_PCT} % of the cases are withheld"),
            ),
            (
                reaches(self.median_resonance_bar_pct, MAX_RESONANCE_BAR_PCT),
                format!("the median bar of a resonance is not under {MAX_RESONANCE_BAR_PCT} %"),
            ),
            (
                reaches(self.median_gap_bar_mev, MAX_GAP_BAR_MEV),
                format!("the median bar of a gap is not under {MAX_GAP_BAR_MEV} meV"),
            ),
        ];
        (targets.into_iter())
            .filter_map(|(is_missed, message)| is_missed.then_some(message))
            .collect()
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bar = |bar: Option<f64>, unit| bar.map_or(String::new(), |bar| format!("{bar} {unit}"));
        write!(
            out,
            "{:<10}{:>5}{:>10}{:>12}{:>7}{:>9}{:>12}{:>22}{:>16}",
            self.group,
            self.cases,
            self.cases_withheld,
            self.quantities,
            self.final_quantities,
            self.covered,
            self.far_off,
            bar(self.median_resonance_bar_pct, "%"),
            bar(self.median_gap_bar_mev, "meV"),
        )
    }
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    let lower = values.get((values.len() - 1) / 2)?;
    Some(rounded((lower + upper) / 2.0, 3))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A case whose one quantity has the reference 1.
    fn row(quantity: &str, value: Option<f64>, uncertainty: Option<f64>) -> Row {
        let mut row = Row {
            group: Group::Crystals,
            case: String::new(),
            quantity: quantity.to_owned(),
            is_main: true,
            value,
            uncertainty,
            reference: 1.0,
            reference_uncertainty: 0.5,
            bars_off: None,
            outcome: Outcome::Withheld,
            cause: String::new(),
        };
        row.outcome = row.judge();
        row
    }

    /// The missed targets of 20 cases, of which `count` are `odd` and the others are sound.
    fn missed(count: usize, odd: Row) -> String {
        let mut rows = vec![odd; count];
        rows.resize(20, row("band_gap_ev", Some(1.005), Some(0.01)));
        Counts::in_all(&rows).missed_targets().join("; ")
    }

    #[test]
    fn each_target_is_missed_just_past_its_limit() {
        let near_miss = || row("band_gap_ev", Some(1.02), Some(0.01));
        assert_eq!(missed(1, near_miss()), "");
        assert!(missed(2, near_miss()).contains("covered"));
        assert!(missed(1, row("band_gap_ev", Some(0.96), Some(0.01))).contains("3 times"));
        assert!(missed(1, row("band_gap_ev", Some(1.001), None)).contains("3 times"));
        assert_eq!(missed(2, row("band_gap_ev", None, None)), "");
        assert!(missed(3, row("band_gap_ev", None, None)).contains("withheld"));
        assert_eq!(missed(9, row("band_gap_ev", Some(1.0), Some(0.03))), "");
        assert!(missed(11, row("band_gap_ev", Some(1.0), Some(0.03))).contains("gap"));
        assert_eq!(missed(1, row("f_res_ghz", Some(1.0), Some(0.004))), "");
        assert!(missed(1, row("f_res_ghz", Some(1.0), Some(0.006))).contains("resonance"));
    }
}
