//! Where structures come from: built-in crystals, files and databases.

pub(crate) mod builtin;
mod files;
mod materials_project;
mod optimade;
mod web;

use anyhow::{Context, Result, ensure};
use materials_project::{Id, MaterialsProject};
use optimade::Optimade;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use simgate_crystal::{Formula, StandardCell, Structure, validation};
use simgate_variables::matmcp;
use simgate_verifier::sha256;

use crate::settings::Settings;

pub(crate) const MAX_QUERY_BYTES: usize = 1024;
const MAX_SHOWN_CANDIDATES: usize = 5;

/// A checked structure, with what its source says about it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Material {
    /// The kind of source, such as `builtin` or `materials-project`.
    pub(crate) source: String,
    pub(crate) structure: Structure,
    pub(crate) mp_id: Option<String>,
    pub(crate) reference: Option<Reference>,
    /// True if the phase is on the convex hull; `None` if the source does not say.
    pub(crate) is_stable: Option<bool>,
    /// The first few entries that matched the query, each summarised as a JSON object.
    pub(crate) candidates: Vec<Value>,
    pub(crate) note: Option<String>,
}

/// A computed gap to compare with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Reference {
    pub(crate) gap_ev: f64,
    pub(crate) source: String,
    /// Why the gap may differ from plain PBE in this cell. With a caveat, a mismatch only warns.
    pub(crate) caveat: Option<String>,
}

/// Finds the material that `query` names. If it is not found, no other material is substituted.
pub(crate) fn find(query: &str, use_builtin: bool, settings: &Settings) -> Result<Material> {
    ensure!(
        query.len() <= MAX_QUERY_BYTES,
        "a query may have at most {MAX_QUERY_BYTES} bytes; name a file instead of pasting it"
    );
    let query = query.trim();
    let lower_case = query.to_ascii_lowercase();
    if use_builtin {
        builtin::find(query)
    } else if lower_case.starts_with("optimade:") {
        Optimade::new(settings)?.by_id(query["optimade:".len()..].trim())
    } else if files::is_path(query) {
        files::load(&settings.repository().join(query)?)
    } else if lower_case.starts_with("mp-") {
        let id = Id::parse(query).with_context(|| {
            format!("a Materials Project id looks like `mp-149` or `mp-aaaaaaft`: {query:?}")
        })?;
        match api_key(settings) {
            Some(key) => MaterialsProject::new(settings, key)?.by_id(id),
            None => Optimade::new(settings)?.by_id(&id.to_string()),
        }
    } else {
        by_name(query, settings)
    }
}

/// The SHA-256 of the file that `query` names, if it names one that can be read.
pub(crate) fn file_digest(query: &str, settings: &Settings) -> Option<String> {
    let file = settings.repository().join(query).ok();
    let file = file.filter(|_| files::is_path(query))?;
    file.read(files::MAX_FILE_BYTES).ok().map(sha256)
}

fn by_name(query: &str, settings: &Settings) -> Result<Material> {
    let bulk_name = strip_bulk(query);
    let name = bulk_name.unwrap_or(query);
    let Some(formula) = Formula::parse(name) else {
        return builtin::find(query).context("the query is no formula with its capitals (`GaN`), no id (`mp-149`) and no CIF, POSCAR or XYZ file");
    };
    // Built-in names ignore letter case, but the formula `SI` is sulfur and iodine, not silicon.
    let builtin = builtin::find(name)
        .ok()
        .filter(|material| material.structure.composition() == formula);
    match (builtin, api_key(settings)) {
        // Plain `MoS2` means the layer, which no database query would give.
        (Some(layer), _) if layer.is_layer() && bulk_name.is_none() => Ok(layer),
        (_, Some(key)) => MaterialsProject::new(settings, key)?.by_formula(&formula),
        (Some(crystal), None) if !crystal.is_layer() => Ok(crystal),
        (_, None) => Optimade::new(settings)?.by_formula(&formula),
    }
}

fn api_key(settings: &Settings) -> Option<SecretString> {
    settings
        .variable(matmcp::MP_API_KEY)
        .map(SecretString::from)
}

/// The formula in `MoS2-bulk` or `bulk MoS2`.
fn strip_bulk(query: &str) -> Option<&str> {
    let (first, second) = query.split_once([' ', '-', '_'])?;
    let is_bulk = |word: &str| word.eq_ignore_ascii_case("bulk");
    is_bulk(first)
        .then_some(second)
        .or(is_bulk(second).then_some(first))
}

impl Material {
    /// Validates a structure from a file or database, and reduces it to its primitive cell. The
    /// note begins with `origin`.
    fn from_external(source: &str, given: &Structure, origin: String) -> Result<Self> {
        validation::ensure_usable(given)?;
        let StandardCell {
            structure,
            rounding_tolerance,
            thin_vacuum,
        } = given.standard_cell()?;
        let (before, after) = (given.sites.len(), structure.sites.len());
        let mut note = if after < before {
            format!("{origin}, reduced from {before} atoms to the primitive cell of {after}")
        } else {
            origin
        };
        if let Some(tolerance) = rounding_tolerance {
            note += &format!(
                "; its numbers are rounded, so symmetry within {tolerance:.3} Å was made exact"
            );
        }
        if let Some((given, widened)) = thin_vacuum.zip(structure.vacuum()) {
            note += &format!("; its vacuum was widened from {given:.1} to {widened:.1} Å");
        }
        if structure.has_constraints() {
            note += "; a relaxation keeps its fixed coordinates";
        }
        Ok(Self {
            source: source.to_owned(),
            structure,
            mp_id: None,
            reference: None,
            is_stable: None,
            candidates: Vec::new(),
            note: Some(note),
        })
    }

    /// Checks that the structure has the `formula` that was searched for. If `count` is above 1,
    /// adds to the note the `rule` that chose among the entries.
    fn confirm_search_result(&mut self, formula: &Formula, count: usize, rule: &str) -> Result<()> {
        ensure!(
            self.structure.composition() == *formula,
            "the database answered a search for {} with {}; give an id or a structure file",
            formula.alphabetical(),
            self.structure.formula()
        );
        if let Some(note) = self.note.as_mut().filter(|_| count > 1) {
            note.push_str(&format!("; {rule} of {count} entries with this formula"));
        }
        Ok(())
    }

    pub(crate) fn add_note(&mut self, remark: &str) {
        let earlier = self.note.take().map(|note| note + "; ");
        self.note = Some(earlier.unwrap_or_default() + remark);
    }

    fn is_layer(&self) -> bool {
        !self.structure.is_bulk()
    }
}
