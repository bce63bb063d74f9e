//! Holds the servers' error bars against references, for the cases of `simulaciones/error-bars`.

mod counts;
mod references;
mod row;

use anyhow::{Result, ensure};

use self::counts::Counts;
use self::row::Row;
use super::cases::{Case, folder, select};
use super::measure::{Measurer, kept_folder};
use super::table::{read_table_if_any, write_table};
use crate::servers::Servers;

const RESULTS_FILE: &str = "results.csv";
const COUNTS_FILE: &str = "counts.csv";

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Only these groups (`antennas`, `crystals`, `modes`) or cases
    #[arg(long, value_name = "GROUP_OR_CASE", num_args = 1..)]
    only: Vec<String>,
    /// Compute the references that `references.csv` lacks, and nothing else
    #[arg(long, conflicts_with = "write")]
    references: bool,
    /// Replace these cases' rows in the committed table, and count it again
    #[arg(long)]
    write: bool,
}

pub(super) fn run(servers: &Servers, arguments: &Arguments) -> Result<()> {
    let all_cases = Case::all()?;
    let cases = select(&all_cases, &arguments.only, |case| {
        vec![case.group.name().to_owned(), case.name.clone()]
    })?;
    let measurer = Measurer::new(servers)?;
    if arguments.references {
        return references::compute_missing(&measurer, &cases);
    }

    let mut rows = Vec::new();
    let mut without_reference = Vec::new();
    for case in cases {
        let measurement = measurer.measure(&case.problem()?)?;
        println!("{} ({:.0} s)", case.name, measurement.seconds);
        let Some(references) = references::of(case)? else {
            without_reference.push(case.name.as_str());
            continue;
        };
        let new_rows: Vec<_> = (references.iter())
            .map(|reference| Row::new(case, reference, &measurement))
            .collect();
        for row in &new_rows {
            println!("  {row}");
        }
        if arguments.write {
            replace_rows(&all_cases, case, &new_rows)?;
        }
        rows.extend(new_rows);
    }

    println!("\n{}", Counts::HEADING);
    for counts in Counts::by_group_and_in_all(&rows) {
        println!("{counts}");
    }
    println!("The runs are in {}", kept_folder().display());
    ensure!(
        without_reference.is_empty(),
        "these cases have no reference; run with `--references`: {}",
        without_reference.join(", ")
    );
    let missed = Counts::in_all(&rows).missed_targets();
    ensure!(missed.is_empty(), "{}", missed.join("; "));
    Ok(())
}

fn replace_rows(all_cases: &[Case], case: &Case, new_rows: &[Row]) -> Result<()> {
    let file = folder().join(RESULTS_FILE);
    let mut rows: Vec<Row> = read_table_if_any(&file)?;
    rows.retain(|row| row.case != case.name);
    rows.extend_from_slice(new_rows);
    rows.sort_by_key(|row| all_cases.iter().position(|case| case.name == row.case));
    write_table(&file, &rows)?;
    write_table(
        &folder().join(COUNTS_FILE),
        &Counts::by_group_and_in_all(&rows),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reproduce::cases::Group;

    #[test]
    fn each_group_has_its_share_of_readable_cases() {
        let cases = Case::all().unwrap();
        let count = |group| cases.iter().filter(|case| case.group == group).count();
        assert_eq!(Group::ALL.map(count), [40, 28, 10]);
        for case in &cases {
            case.problem().unwrap();
        }
    }

    /// The stored outcomes and counts must follow from the figures, so no edit can hide a miss.
    #[test]
    fn the_stored_counts_follow_from_the_stored_figures_and_references() {
        let cases = Case::all().unwrap();
        let rows: Vec<Row> = read_table_if_any(&folder().join(RESULTS_FILE)).unwrap();
        for row in &rows {
            let case = cases.iter().find(|case| case.name == row.case).unwrap();
            let references = references::of(case).unwrap().unwrap();
            let reference = references.iter().find(|it| it.quantity == row.quantity);
            assert_eq!(row.reference, reference.unwrap().value, "{}", row.case);
            assert_eq!(row.outcome, row.judge(), "{}", row.case);
        }
        let stored: Vec<Counts> = read_table_if_any(&folder().join(COUNTS_FILE)).unwrap();
        assert_eq!(stored, Counts::by_group_and_in_all(&rows));
    }
}
