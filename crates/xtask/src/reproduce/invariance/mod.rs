//! Solves one object written in two ways, for the pairs of `simulaciones/invariance`.
//!
//! Each pair is derived from a case of `simulaciones/error-bars`, whose kept result it reuses.

mod antenna;
mod crystal;
mod model;
mod row;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use serde::Deserialize;
use serde::de::value::{Error as NameError, StrDeserializer};
use simgate_testkit::repository;

use self::row::{Outcome, Row};
use super::cases::{Case, Group, Problem, select};
use super::measure::{Measurer, kept_folder};
use super::table::{read_table, read_table_if_any, write_table};
use crate::servers::Servers;

const RESULTS_FILE: &str = "results.csv";

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Only these groups (`antennas`, `crystals`), cases, changes or pairs (`CASE_CHANGE`)
    #[arg(long, value_name = "NAME", num_args = 1..)]
    only: Vec<String>,
    /// Another seed draws other shifts, axes, cuts and cells than the committed table has
    #[arg(long, default_value_t = 0, conflicts_with = "write")]
    seed: u64,
    /// Replace these pairs' rows in the committed table
    #[arg(long)]
    write: bool,
}

/// A row of `pairs.csv`.
#[derive(Deserialize)]
struct Recipe {
    case: String,
    change: String,
}

/// Two ways to write one object.
struct Pair {
    case: Case,
    change: String,
    first: Problem,
    second: Problem,
    /// The lengths of the second over those of the first.
    scale: f64,
}

pub(super) fn run(servers: &Servers, arguments: &Arguments) -> Result<()> {
    let all_pairs = Pair::all(arguments.seed)?;
    let pairs = select(&all_pairs, &arguments.only, |pair| {
        let names = [&pair.case.name, &pair.change, &pair.second.name];
        let group = pair.case.group.name().to_owned();
        names.into_iter().cloned().chain([group]).collect()
    })?;
    let measurer = Measurer::new(servers)?;
    let mut failed = Vec::new();
    for pair in &pairs {
        let first = measurer.measure(&pair.first)?;
        let second = measurer.measure(&pair.second)?;
        println!("{} ({:.0} s)", pair.second.name, second.seconds);
        let rows: Vec<_> = (pair.case.quantities())
            .map(|quantity| Row::new(pair, quantity, &first, &second))
            .collect();
        for row in &rows {
            println!("  {row}");
        }
        if !holds(&rows) {
            failed.push(pair.second.name.as_str());
        }
        if arguments.write {
            replace_rows(&all_pairs, pair, rows)?;
        }
    }
    println!(
        "\n{} of {} pairs agree\nThe runs are in {}",
        pairs.len() - failed.len(),
        pairs.len(),
        kept_folder().display()
    );
    ensure!(
        failed.is_empty(),
        "not shown to agree: {}",
        failed.join(", ")
    );
    Ok(())
}

/// True if some quantity agrees, and each other one agrees or is withheld for both.
fn holds(rows: &[Row]) -> bool {
    let agrees = |row: &Row| row.outcome == Outcome::Agree;
    rows.iter().any(agrees)
        && (rows.iter()).all(|row| agrees(row) || row.outcome == Outcome::BothWithheld)
}

fn replace_rows(all_pairs: &[Pair], pair: &Pair, new_rows: Vec<Row>) -> Result<()> {
    let file = folder().join(RESULTS_FILE);
    let mut rows: Vec<Row> = read_table_if_any(&file)?;
    rows.retain(|row| !row.is_of(pair));
    rows.extend(new_rows);
    rows.sort_by_key(|row| all_pairs.iter().position(|pair| row.is_of(pair)));
    write_table(&file, &rows)
}

impl Pair {
    fn all(seed: u64) -> Result<Vec<Self>> {
        let cases = Case::all()?;
        let recipes: Vec<Recipe> = read_table(&folder().join("pairs.csv"))?;
        // Each pair has a generator of its own, so a row added at the end changes no other.
        let mut seeds = Rng::with_seed(seed);
        let derive = |recipe: Recipe| {
            let case = cases.iter().find(|case| case.name == recipe.case);
            let case = case.with_context(|| format!("there is no case `{}`", recipe.case))?;
            Self::derive(case, &recipe.change, &mut Rng::with_seed(seeds.u64(..)))
                .with_context(|| format!("cannot apply `{}` to `{}`", recipe.change, recipe.case))
        };
        recipes.into_iter().map(derive).collect()
    }

    fn derive(case: &Case, change: &str, random: &mut Rng) -> Result<Self> {
        let (mut first, mut second) = (case.problem()?, case.problem()?);
        second.name = format!("{}_{change}", case.name);
        let name = StrDeserializer::<NameError>::new(change);
        let mut scale = 1.0;
        match case.group {
            Group::Antennas => {
                let twins = antenna::twins(&first.text, Deserialize::deserialize(name)?, random)?;
                (first.text, second.text, scale) = (twins.first, twins.second, twins.scale);
            }
            Group::Crystals => {
                second.text = crystal::twin(&first.text, Deserialize::deserialize(name)?, random)?;
            }
            Group::Modes => bail!("a mode series has no twin"),
        }
        Ok(Self {
            case: case.clone(),
            change: change.to_owned(),
            first,
            second,
            scale,
        })
    }
}

fn folder() -> PathBuf {
    repository().join("simulaciones/invariance")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_twin_differs_from_its_first_and_follows_from_the_seed() {
        let texts = |seed| -> Vec<_> {
            let pairs = Pair::all(seed).unwrap().into_iter();
            pairs.map(|it| (it.first.text, it.second.text)).collect()
        };
        assert!(texts(0).iter().all(|(first, second)| first != second));
        assert_eq!(texts(0), texts(0));
        assert_ne!(texts(0), texts(1));
    }

    /// The stored outcomes must follow from the figures, so no edit can hide a disagreement.
    #[test]
    fn the_stored_outcomes_follow_from_the_stored_figures() {
        for row in read_table_if_any::<Row>(&folder().join(RESULTS_FILE)).unwrap() {
            assert_eq!(row.outcome, row.judge(), "{row}");
        }
    }
}
