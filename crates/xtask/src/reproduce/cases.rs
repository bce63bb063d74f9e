//! The cases of `simulaciones/error-bars`, from which the invariance pairs are derived too.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use simgate_testkit::repository;

use super::table::read_table;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Group {
    Antennas,
    Crystals,
    Modes,
}

/// A row of `cases.csv`.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Case {
    #[serde(rename = "case")]
    pub(super) name: String,
    pub(super) group: Group,
    /// A model, a structure, or the script that solves a mode series.
    pub(super) file: String,
    /// The arguments of a crystal's workflow that state the problem, as JSON. May be empty.
    arguments: String,
    /// Names in the run's record, separated by `;`. The first is the case's main quantity.
    quantities: String,
    pub(super) reference_script: String,
}

/// All that a server is given to solve.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Problem {
    pub(super) name: String,
    pub(super) group: Group,
    /// The input's path under [`folder`].
    pub(super) file: String,
    /// The content of the input.
    pub(super) text: String,
    pub(super) arguments: String,
}

pub(super) fn folder() -> PathBuf {
    repository().join("simulaciones/error-bars")
}

impl Group {
    pub(super) const ALL: [Self; 3] = [Self::Antennas, Self::Crystals, Self::Modes];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Antennas => "antennas",
            Self::Crystals => "crystals",
            Self::Modes => "modes",
        }
    }

    pub(super) fn server(self) -> &'static str {
        match self {
            Self::Antennas => "mcp-openems",
            Self::Crystals => "matmcp",
            Self::Modes => "tidy3d-research-mcp",
        }
    }
}

impl Case {
    pub(super) fn all() -> Result<Vec<Self>> {
        read_table(&folder().join("cases.csv"))
    }

    pub(super) fn quantities(&self) -> impl Iterator<Item = &str> {
        self.quantities.split(';')
    }

    pub(super) fn problem(&self) -> Result<Problem> {
        let file = folder().join(&self.file);
        Ok(Problem {
            name: self.name.clone(),
            group: self.group,
            file: self.file.clone(),
            text: fs::read_to_string(&file)
                .with_context(|| format!("cannot read `{}`", file.display()))?,
            arguments: self.arguments.clone(),
        })
    }
}

/// The items that go by one of the `wanted` names, or all of them if none is wanted.
pub(super) fn select<'a, T>(
    items: &'a [T],
    wanted: &[String],
    names_of: impl Fn(&T) -> Vec<String>,
) -> Result<Vec<&'a T>> {
    let mut known: Vec<_> = items.iter().flat_map(&names_of).collect();
    known.sort();
    known.dedup();
    for name in wanted {
        ensure!(
            known.contains(name),
            "`{name}` is no group or case; choose from {}",
            known.join(", ")
        );
    }
    let is_wanted = |item: &&T| names_of(item).iter().any(|name| wanted.contains(name));
    Ok(items
        .iter()
        .filter(|item| wanted.is_empty() || is_wanted(item))
        .collect())
}
