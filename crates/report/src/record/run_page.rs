//! The page of one run, which every server fills in.

use anyhow::{Context, Result};
use simgate_jail::JailedPath;
use simgate_verifier::{Finding, Quantity, QuantityValue, Run, Standing, Status};

use super::{INDEX_FILE, page_name};
use crate::page::{Cell, Page, Picture};
use crate::text::in_words;

/// The limit on the quantities listed under one heading. The run's own files have them all.
const MAX_QUANTITIES: usize = 40;
/// The figures of an error bar are quantities too, so that they can be claimed. They get no row.
const PARTS_OF_ERROR_BARS: [&str; 2] = ["_uncertainty", "_extrapolated"];
const VALUE_DIGITS: usize = 4;
const MAX_DIGITS: usize = 9;
const UNCERTAINTY_DIGITS: usize = 2;

/// What the page of a run shows, from the top down.
pub struct RunPage<'a> {
    pub title: &'a str,
    /// A verdict, or a word such as `running`.
    pub status: String,
    /// The engine's name and version.
    pub engine: Option<String>,
    pub subject: Subject,
    /// The reason why the run has no result. If given, it replaces all quantities and their plots.
    pub why_no_result: Option<String>,
    /// The sealed quantities.
    pub quantities: &'a [Quantity],
    pub pictures: Vec<Picture>,
    pub checks: &'a [Finding],
}

/// What a run solved, and how its server describes that to a reader.
#[derive(Default)]
pub struct Subject {
    pub pictures: Vec<Picture>,
    /// The parameters and settings, by name.
    pub facts: Vec<(String, Cell)>,
    /// Sentences on what no check of this run covers.
    pub not_checked: Vec<String>,
    pub labels: Labels,
    /// Words for raw labels that can stand anywhere in a sealed name or finding.
    pub spellings: Labels,
}

/// The words for the names of quantities, such as `Resonance` for `f_res_ghz`.
pub type Labels = &'static [(&'static str, &'static str)];

impl RunPage<'_> {
    /// Writes the page beside the run's folder, and returns its file. `add_sections` puts a
    /// server's own sections between the checks and the list of files.
    pub fn write(
        self,
        run: &Run,
        add_sections: impl FnOnce(Page) -> Result<Page>,
    ) -> Result<JailedPath> {
        let Subject {
            labels, spellings, ..
        } = self.subject;
        let in_own_words = |finding: &Finding| Finding {
            check: capitalised(&spelled(&finding.check, spellings)),
            detail: spelled(&finding.detail, spellings),
            ..finding.clone()
        };
        let checks = Vec::from_iter(self.checks.iter().map(in_own_words));
        let mut page = Page::new(self.title)
            .byline(Cell::status(self.status))
            .byline(run.id())
            .byline(Cell::link("All runs", INDEX_FILE));
        if let Some(engine) = self.engine {
            page = page.byline(engine);
        }
        page = match &self.why_no_result {
            Some(cause) => page.notice("No result", &spelled(cause, spellings)),
            None => add_quantities(page, self.quantities, labels, spellings),
        };
        let skipped = checks
            .iter()
            .filter(|finding| finding.status == Status::Skip);
        let skipped = skipped.map(|it| format!("{}: {}.", it.check, it.detail));
        page = page
            .list("Not checked", skipped.chain(self.subject.not_checked))
            .facts("What was solved", self.subject.facts)
            .pictures("Structure", self.subject.pictures);
        if self.why_no_result.is_none() {
            let is_verified = self.quantities.iter().any(is_final);
            let heading = if is_verified {
                "Plots"
            } else {
                "Provisional plots"
            };
            page = page.pictures(heading, self.pictures);
        }
        page = add_sections(add_checks(page, &checks))?;
        let runs = run.folder().parent().context("the run is in no folder")?;
        let file = runs.child(&page_name(run.id()))?;
        file.write(add_files(page, run.folder())?.html()?)?;
        Ok(file)
    }
}

fn add_quantities(
    mut page: Page,
    quantities: &[Quantity],
    labels: Labels,
    spellings: Labels,
) -> Page {
    if !quantities.iter().any(is_final) {
        page = page.notice(
            "No verified result",
            "The run has passed no gate, so its numbers are provisional.",
        );
    }
    let with_standing = |standing: Standing| {
        let quantities = quantities.iter().filter(move |it| it.standing == standing);
        let values = quantities.filter(|it| {
            !PARTS_OF_ERROR_BARS
                .iter()
                .any(|part| it.name.contains(part))
        });
        values.take(MAX_QUANTITIES)
    };
    let row = |quantity: &Quantity| {
        vec![
            label(quantity, labels, spellings).into(),
            value_cell(quantity),
            Cell::status(quantity.standing.to_string()),
            match (&quantity.value, quantity.uncertainty) {
                (QuantityValue::Label(_), _) => String::new(),
                (_, None) => "none".to_owned(),
                (_, Some(_)) => format!(
                    "covers {}",
                    in_words(&quantity.uncertainty_covers.join(", "))
                ),
            }
            .into(),
        ]
    };
    let shown = with_standing(Standing::Final).chain(with_standing(Standing::Provisional));
    let columns = ["Quantity", "Value", "Standing", "Error bar"];
    page.table("Result", &columns, shown.map(row))
}

fn is_final(quantity: &Quantity) -> bool {
    quantity.standing == Standing::Final
}

/// A name may end in the place where the quantity holds, as in `gain_dBi@2.45GHz`.
pub(super) fn label(quantity: &Quantity, labels: Labels, spellings: Labels) -> String {
    let (name, place) = (quantity.name.split_once('@')).unwrap_or((&quantity.name, ""));
    let words = labels.iter().find(|(known, _)| *known == name);
    let words = words.map_or_else(
        || capitalised(&spelled(name, spellings)),
        |(_, words)| (*words).to_owned(),
    );
    match place {
        "" => words,
        place => format!("{words} at {}", place.replace("GHz", " GHz")),
    }
}

pub(super) fn spelled(text: &str, spellings: Labels) -> String {
    (spellings.iter()).fold(text.to_owned(), |text, (raw, words)| {
        text.replace(raw, words)
    })
}

fn capitalised(name: &str) -> String {
    let mut words = in_words(name);
    if let Some(first) = words.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    words
}

fn add_checks(page: Page, checks: &[Finding]) -> Page {
    let row = |finding: &Finding| {
        vec![
            finding.check.as_str().into(),
            Cell::status(finding.status.to_string()),
            finding.detail.as_str().into(),
            finding.fix.clone().unwrap_or_default().into(),
        ]
    };
    let columns = ["Check", "Status", "Detail", "What to do"];
    page.table("Checks", &columns, checks.iter().map(row))
}

/// Adds links to the files of a run. Files in subfolders go in a collapsed table.
fn add_files(page: Page, run_folder: &JailedPath) -> Result<Page> {
    let (mut top_level, mut in_subfolders) = (Vec::new(), Vec::new());
    for (name, file) in run_folder.list_files()? {
        let rows = if name.contains('/') {
            &mut in_subfolders
        } else {
            &mut top_level
        };
        rows.push(vec![
            Cell::link(&name, &format!("{}/{name}", run_folder.name())),
            Cell::number(format!("{:.1} kB", file.bytes as f64 / 1e3)),
        ]);
    }
    let columns = ["File", "Size"];
    let heading = "Engine inputs, logs and other intermediate files";
    Ok(page
        .table("Files", &columns, top_level)
        .collapsed_table(heading, &columns, in_subfolders))
}

/// A quantity's value with its uncertainty and unit.
pub(super) fn value_cell(quantity: &Quantity) -> Cell {
    let QuantityValue::Number(value) = quantity.value else {
        return match quantity.value.to_string().as_str() {
            "true" => "yes".into(),
            "false" => "no".into(),
            other => in_words(other).into(),
        };
    };
    let text = match quantity.uncertainty.filter(|size| *size > 0.0) {
        Some(size) => {
            // The value keeps every digit that its error bar shows.
            let orders = value.abs().log10().floor() - size.log10().floor();
            let digits = (orders as usize + UNCERTAINTY_DIGITS).clamp(VALUE_DIGITS, MAX_DIGITS);
            let value = with_significant_digits(value, digits);
            format!(
                "{value} ± {}",
                with_significant_digits(size, UNCERTAINTY_DIGITS)
            )
        }
        None => with_significant_digits(value, VALUE_DIGITS),
    };
    Cell::number(format!("{text} {}", quantity.unit).trim_end())
}

/// Rounds through scientific notation. The `Debug` format then uses an exponent only for very large
/// and very small numbers.
fn with_significant_digits(value: f64, digits: usize) -> String {
    let scientific = format!("{value:.*e}", digits - 1);
    scientific
        .parse::<f64>()
        .map_or(scientific, |value| format!("{value:?}"))
}
