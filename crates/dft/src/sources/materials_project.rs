//! The Materials Project's own API, which needs a key.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::{Value, json};
use simgate_crystal::Formula;
use simgate_crystal::validation::ensure_ordered;
use simgate_crystal::{Site, Structure};
use simgate_variables::matmcp::MP_API_ENDPOINT;

use super::web::{Database, MAX_ENTRIES};
use super::{MAX_SHOWN_CANDIDATES, Material, Reference};
use crate::settings::Settings;

const DEFAULT_ADDRESS: &str = "https://api.materialsproject.org";
const PAGE_SIZE: usize = 100;
const LIST_FIELDS: &str =
    "material_id,formula_pretty,nsites,symmetry,band_gap,is_stable,energy_above_hull";
/// Ids up to this value are written as numbers, and later ones as letters.
const LAST_NUMERIC_ID: u64 = 3_347_529;
/// An id in letters is padded with `a` to this length.
const MIN_ID_LETTERS: u32 = 8;
/// This limit keeps the value of an id within a `u64`.
const MAX_ID_CHARACTERS: usize = 12;
/// The limit on a run type, licence or version, whose text reaches the caller.
const MAX_TEXT_CHARACTERS: usize = 20;
/// The run type of a PBE calculation without a Hubbard U.
const PBE_RUN_TYPE: &str = "GGA";
/// In oxides and fluorides, the Materials Project gives these elements a Hubbard U.
const HUBBARD_ELEMENTS: [&str; 8] = ["Co", "Cr", "Fe", "Mn", "Mo", "Ni", "V", "W"];

/// A material or task id, stored as its number: `mp-149`, `mp-ft` and `mp-aaaaaaft` are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Id(u64);

pub(super) struct MaterialsProject {
    database: Database,
}

/// The run types, such as `GGA+U`, of the calculations that gave an entry's cell and gap.
struct RunTypes {
    cell: String,
    gap: String,
}

#[derive(Deserialize)]
struct Summary {
    material_id: Id,
    formula_pretty: Option<String>,
    nsites: Option<usize>,
    #[serde(default)]
    symmetry: Value,
    band_gap: Option<f64>,
    is_stable: Option<bool>,
    energy_above_hull: Option<f64>,
    is_magnetic: Option<bool>,
    origins: Option<Vec<Origin>>,
    structure: Option<StoredStructure>,
    #[serde(default)]
    builder_meta: Value,
}

/// The calculation that a property was taken from.
#[derive(Deserialize)]
struct Origin {
    name: String,
    task_id: String,
}

#[derive(Deserialize)]
struct StoredStructure {
    lattice: StoredLattice,
    sites: Vec<StoredSite>,
}

#[derive(Deserialize)]
struct StoredLattice {
    matrix: [[f64; 3]; 3],
}

#[derive(Deserialize)]
struct StoredSite {
    species: Vec<StoredSpecies>,
    abc: [f64; 3],
}

#[derive(Deserialize)]
struct StoredSpecies {
    element: String,
    occu: Option<f64>,
}

impl Id {
    /// Digits, or letters in base 26 with a = 0, with or without `mp-`.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let code = text.strip_prefix("mp-").unwrap_or(&text);
        if !(1..=MAX_ID_CHARACTERS).contains(&code.len()) {
            None
        } else if code.bytes().all(|byte| byte.is_ascii_lowercase()) {
            Some(Self(code.bytes().fold(0, |value, letter| {
                value * 26 + u64::from(letter - b'a')
            })))
        } else {
            code.parse().ok().map(Self)
        }
    }
}

impl TryFrom<String> for Id {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("an id has an unknown form")
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 <= LAST_NUMERIC_ID {
            return write!(formatter, "mp-{}", self.0);
        }
        let places = (0..=self.0.ilog(26).max(MIN_ID_LETTERS - 1)).rev();
        let letters: String = places
            .map(|place| char::from(b'a' + (self.0 / 26_u64.pow(place) % 26) as u8))
            .collect();
        write!(formatter, "mp-{letters}")
    }
}

impl MaterialsProject {
    pub(super) fn new(settings: &Settings, key: SecretString) -> Result<Self> {
        let address = settings
            .variable(MP_API_ENDPOINT)
            .unwrap_or_else(|| DEFAULT_ADDRESS.to_owned());
        let database = Database::new(
            "the Materials Project",
            MP_API_ENDPOINT,
            &address,
            Some(key),
        )?;
        Ok(Self { database })
    }

    /// The most stable entry with this composition. A tie goes to the entry with the fewest sites.
    pub(super) fn by_formula(&self, formula: &Formula) -> Result<Material> {
        let mut entries = self.list(formula)?;
        let hull_energy = |entry: &Summary| match entry.is_stable {
            Some(true) => f64::MIN,
            _ => entry.energy_above_hull.unwrap_or(f64::MAX),
        };
        let tie_break = |entry: &Summary| (entry.nsites.unwrap_or(usize::MAX), entry.material_id);
        entries.sort_by(|left, right| {
            hull_energy(left)
                .total_cmp(&hull_energy(right))
                .then(tie_break(left).cmp(&tie_break(right)))
        });
        let best = entries.first().with_context(|| {
            format!(
                "{} has no entry for {}; check the formula, or give a structure file",
                self.database.name(),
                formula.alphabetical()
            )
        })?;
        let mut material = self.by_id(best.material_id)?;
        material.confirm_search_result(formula, entries.len(), "the most stable")?;
        material.candidates = entries
            .iter()
            .take(MAX_SHOWN_CANDIDATES)
            .map(Summary::as_candidate)
            .collect();
        Ok(material)
    }

    pub(super) fn by_id(&self, id: Id) -> Result<Material> {
        let fields = format!("{LIST_FIELDS},is_magnetic,origins,builder_meta,structure");
        let (entries, _) =
            self.summaries(&[("material_ids", &id.to_string()), ("_fields", &fields)])?;
        let entry = entries
            .into_iter()
            .find(|entry| entry.material_id == id)
            .with_context(|| {
                format!(
                    "{} has no entry {id}; it may be withdrawn or merged, so search by formula; or it may be from GNoME, whose entries stay hidden until you accept their non-commercial terms on the website",
                    self.database.name()
                )
            })?;
        let mut material = entry
            .structure()
            .and_then(|structure| {
                Material::from_external("materials-project", &structure, format!("entry {id}"))
            })
            .with_context(|| format!("cannot use {id}"))?;
        material.mp_id = Some(id.to_string());
        material.is_stable = entry.is_stable;
        material.database_version = self.version(&entry);
        material.license = short_text(&entry.builder_meta["license"]);
        if material
            .license
            .as_ref()
            .is_some_and(|license| license.contains("NC"))
        {
            material.add_note("its licence forbids commercial use");
        }
        material.candidates = vec![entry.as_candidate()];
        material.reference = entry.band_gap.map(|gap_ev| Reference {
            gap_ev,
            source: format!("Materials Project {id}"),
            caveat: self.caveat(&entry, &material.structure.composition()),
        });
        Ok(material)
    }

    /// The release of the database, or else that in which the entry was built.
    fn version(&self, entry: &Summary) -> Option<String> {
        let heartbeat = self.database.address("heartbeat", &[]).ok();
        let heartbeat = heartbeat.and_then(|address| self.database.get_optional(&address));
        (heartbeat.and_then(|reply| short_text(&reply["db_version"])))
            .or_else(|| short_text(&entry.builder_meta["database_version"]))
    }

    fn list(&self, formula: &Formula) -> Result<Vec<Summary>> {
        let (formula, limit) = (formula.alphabetical(), PAGE_SIZE.to_string());
        let mut entries = Vec::new();
        loop {
            let skip = entries.len().to_string();
            let (page, total) = self.summaries(&[
                ("formula", &formula),
                ("_fields", LIST_FIELDS),
                ("_limit", &limit),
                ("_skip", &skip),
            ])?;
            let is_last = page.is_empty()
                || total.map_or(page.len() < PAGE_SIZE, |total| {
                    (entries.len() + page.len()) as u64 >= total
                });
            entries.extend(page);
            if is_last {
                return Ok(entries);
            }
            ensure!(
                entries.len() < MAX_ENTRIES,
                "more than {MAX_ENTRIES} entries match {formula}; give an id"
            );
        }
    }

    /// One page of entries, and the total number that match.
    fn summaries(&self, parameters: &[(&str, &str)]) -> Result<(Vec<Summary>, Option<u64>)> {
        let reply = self
            .database
            .get(&self.database.address("materials/summary/", parameters)?)?;
        let entries = Vec::deserialize(&reply["data"]).with_context(|| {
            format!("{} sent an entry that cannot be read", self.database.name())
        })?;
        Ok((entries, reply["meta"]["total_doc"].as_u64()))
    }

    /// Why the entry's gap is not that of plain PBE, without spin, in the entry's own cell.
    fn caveat(&self, entry: &Summary, formula: &Formula) -> Option<String> {
        let mut reasons = Vec::new();
        match self.run_types(entry) {
            Some(RunTypes { cell, gap }) if cell == PBE_RUN_TYPE && gap == PBE_RUN_TYPE => {}
            Some(RunTypes { cell, gap }) => reasons.push(format!(
                "its cell comes from a {cell} calculation and its gap from a {gap} one"
            )),
            None => {
                reasons.push(
                    "the functionals of its cell and gap could not be traced, and need not be PBE"
                        .to_owned(),
                );
                let has = |symbols: &[&str]| symbols.iter().any(|symbol| formula.contains(symbol));
                if has(&["O", "F"]) && has(&HUBBARD_ELEMENTS) {
                    reasons.push(
                        "the Materials Project gives such oxides and fluorides a Hubbard U"
                            .to_owned(),
                    );
                }
            }
        }
        if entry.is_magnetic == Some(true) {
            reasons.push("it was computed as a magnet".to_owned());
        }
        (!reasons.is_empty()).then(|| reasons.join("; "))
    }

    /// Looks up the entry's run types. A failed request gives `None`, which only adds a caveat.
    fn run_types(&self, entry: &Summary) -> Option<RunTypes> {
        let task = |name: &str| {
            entry
                .origins
                .iter()
                .flatten()
                .find(|origin| origin.name == name)
        };
        let structure = task("structure")?;
        let gap = task("electronic_structure").unwrap_or(structure);
        let parameters = [
            ("material_ids", &*entry.material_id.to_string()),
            ("_fields", "material_id,run_types"),
        ];
        let reply = self
            .database
            .get(&self.database.address("materials/core/", &parameters).ok()?)
            .ok()?;
        let run_type = |origin: &Origin| -> Option<String> {
            let wanted = Id::parse(&origin.task_id)?;
            let (_, run_type) = reply["data"][0]["run_types"]
                .as_object()?
                .iter()
                .find(|(task, _)| Id::parse(task) == Some(wanted))?;
            short_text(run_type)
        };
        Some(RunTypes {
            cell: run_type(structure)?,
            gap: run_type(gap)?,
        })
    }
}

impl Summary {
    fn structure(&self) -> Result<Structure> {
        let stored = self
            .structure
            .as_ref()
            .context("the entry has no structure")?;
        let mut sites = Vec::new();
        for (number, site) in (1..).zip(&stored.sites) {
            let occupancy = |species: &StoredSpecies| {
                (
                    format!("{} on site {number}", species.element),
                    species.occu.unwrap_or(1.0),
                )
            };
            ensure_ordered(site.species.iter().map(occupancy))?;
            let [species] = site.species.as_slice() else {
                bail!(
                    "site {number} must hold one element, but holds {}",
                    site.species.len()
                );
            };
            sites.push(Site::new(&species.element, site.abc));
        }
        Ok(Structure {
            cell: stored.lattice.matrix,
            sites,
        })
    }

    fn as_candidate(&self) -> Value {
        json!({
            "mp_id": self.material_id.to_string(),
            "formula": self.formula_pretty,
            "nsites": self.nsites,
            "space_group": self.symmetry["symbol"].as_str(),
            "band_gap_ref": self.band_gap,
            "is_stable": self.is_stable,
            "energy_above_hull_ev": self.energy_above_hull,
        })
    }
}

fn short_text(value: &Value) -> Option<String> {
    Some(value.as_str()?.chars().take(MAX_TEXT_CHARACTERS).collect())
}

#[cfg(test)]
mod tests {
    use super::Id;

    #[test]
    fn every_spelling_of_an_id_has_one_value() {
        for text in ["mp-149", "MP-149", "mp-ft", "mp-aaaaaaft", "aaaaaaft"] {
            assert_eq!(Id::parse(text).unwrap().to_string(), "mp-149");
        }
        // 26⁵ = 11 881 376 lies beyond the numeric range.
        assert_eq!(Id::parse("mp-11881377").unwrap().to_string(), "mp-aabaaaab");
        for text in ["mp-", "mp-1a", "mp-149,mp-1", "mp-zzzzzzzzzzzzzz", "mp--1"] {
            assert_eq!(Id::parse(text), None, "{text}");
        }
    }
}
