//! A client for databases with version 1 of the OPTIMADE API. It sends no API key.

use anyhow::{Context, Result, bail, ensure};
use nalgebra::Vector3;
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Value, json};
use simgate_crystal::Formula;
use simgate_crystal::validation::{ensure_ordered, ensure_vacuum, to_fractions};
use simgate_crystal::{Site, Structure};
use simgate_variables::matmcp::OPTIMADE_URL;

use super::materials_project::Id;
use super::web::{Database, MAX_ENTRIES, Refusal};
use super::{MAX_SHOWN_CANDIDATES, Material, Reference};
use crate::settings::Settings;

const DEFAULT_ADDRESS: &str = "https://optimade.materialsproject.org";
const PAGE_SIZE: &str = "50";
/// A provider need not send any of these unless it is asked to.
const STANDARD_FIELDS: &str = "nsites,lattice_vectors,cartesian_site_positions,species,species_at_sites,structure_features,dimension_types";
/// Since version 1.3 this says what the sites cover. Earlier providers refuse to be asked for it.
const SPAN_FIELD: &str = "site_coordinate_span";
const MAX_WARNING_CHARACTERS: usize = 200;
/// The standard defines no energies, so these are the providers' own fields, in eV per atom.
const HULL_FIELDS: [&str; 5] = [
    "/_mp_stability/gga_gga+u_r2scan/energy_above_hull",
    "/_mp_stability/gga_gga+u/energy_above_hull",
    "/_mp_stability/r2scan/energy_above_hull",
    "/_alexandria_hull_distance",
    "/_oqmd_stability",
];
const GAP_FIELDS: [&str; 2] = ["/_alexandria_band_gap", "/_oqmd_band_gap"];
/// Rounding can leave a stable entry this far above the convex hull, in eV per atom.
const HULL_TOLERANCE_EV: f64 = 1e-6;
const MAX_ID_CHARACTERS: usize = 200;

pub(super) struct Optimade {
    database: Database,
}

/// The parts of a database entry that are used.
struct Entry {
    id: String,
    nsites: Option<u64>,
    energy_above_hull_ev: Option<f64>,
    gap_ev: Option<f64>,
    structure: Result<Structure>,
    /// What the provider warned of in the reply that held the entry.
    warning: Option<String>,
}

#[derive(Deserialize)]
struct Geometry {
    lattice_vectors: [[f64; 3]; 3],
    cartesian_site_positions: Vec<[f64; 3]>,
    species_at_sites: Vec<String>,
    species: Vec<Species>,
    structure_features: Option<Vec<String>>,
    site_coordinate_span: Option<String>,
    /// For each axis, 1 if it is periodic and 0 if not.
    dimension_types: Option<[u8; 3]>,
}

#[derive(Deserialize)]
struct Species {
    name: String,
    chemical_symbols: Vec<String>,
    concentration: Vec<f64>,
}

impl Optimade {
    pub(super) fn new(settings: &Settings) -> Result<Self> {
        let address = settings
            .variable(OPTIMADE_URL)
            .unwrap_or_else(|| DEFAULT_ADDRESS.to_owned());
        let address = address.trim().trim_end_matches('/').trim_end_matches("/v1");
        let database = Database::new("the OPTIMADE database", OPTIMADE_URL, address, None)?;
        Ok(Self { database })
    }

    /// The most stable entry if the database gives energies, else the smallest usable one.
    pub(super) fn by_formula(&self, formula: &Formula) -> Result<Material> {
        let mut entries = self.list("chemical_formula_reduced", &formula.alphabetical())?;
        let hull_energy = |entry: &Entry| entry.energy_above_hull_ev.unwrap_or(f64::MAX);
        let tie_break =
            |entry: &Entry| (entry.structure.is_err(), entry.nsites.unwrap_or(u64::MAX));
        entries.sort_by(|left, right| {
            hull_energy(left)
                .total_cmp(&hull_energy(right))
                .then(tie_break(left).cmp(&tie_break(right)))
        });
        let count = entries.len();
        let candidates = entries
            .iter()
            .take(MAX_SHOWN_CANDIDATES)
            .map(Entry::as_candidate)
            .collect();
        let best = entries.into_iter().next().with_context(|| {
            format!(
                "{} has no entry for {}; check the formula, or give a structure file",
                self.database.name(),
                formula.alphabetical()
            )
        })?;
        let rule = if best.energy_above_hull_ev.is_some() {
            "the most stable"
        } else {
            "not known to be stable, but the smallest"
        };
        let mut material = self.material(best)?;
        material.confirm_search_result(formula, count, rule)?;
        Ok(Material {
            candidates,
            ..material
        })
    }

    pub(super) fn by_id(&self, id: &str) -> Result<Material> {
        let entry = self
            .list("id", id)?
            .into_iter()
            .find(|entry| entry.id == id);
        self.material(entry.with_context(|| {
            format!(
                "{} has no entry {id:?}; search by formula",
                self.database.name()
            )
        })?)
    }

    fn list(&self, field: &str, value: &str) -> Result<Vec<Entry>> {
        let filter = format!(
            "{field}=\"{}\"",
            value.replace('\\', "\\\\").replace('"', "\\\"")
        );
        let (first_page, mut reply) = self.first_page(&filter)?;
        let (mut address, mut entries) = (first_page.clone(), Vec::new());
        loop {
            let page = reply["data"].as_array().map_or(&[][..], Vec::as_slice);
            let warning = warning(&reply);
            entries.extend(
                page.iter()
                    .map(|stored| Entry::new(stored, warning.clone())),
            );
            let link = &reply["links"]["next"];
            let Some(next) = link
                .as_str()
                .or(link["href"].as_str())
                .filter(|_| !page.is_empty())
            else {
                return Ok(entries);
            };
            ensure!(
                entries.len() < MAX_ENTRIES,
                "more than {MAX_ENTRIES} entries match {value}; give `optimade:<id>`"
            );
            // Only the link's query string is used, so that a reply cannot point to another host.
            let next: Url = first_page.join(next).with_context(|| {
                format!(
                    "{} sent a broken link to its next page",
                    self.database.name()
                )
            })?;
            address.set_query(next.query());
            reply = self.database.get(&address)?;
        }
    }

    /// The first page and its address, with as many of the wanted fields as the provider accepts.
    fn first_page(&self, filter: &str) -> Result<(Url, Value)> {
        let ask = |fields: &str| -> Result<(Url, Value)> {
            let parameters = [
                ("filter", filter),
                ("page_limit", PAGE_SIZE),
                ("response_fields", fields),
            ];
            let address = self.database.address("v1/structures", &parameters)?;
            Ok((address.clone(), self.database.get(&address)?))
        };
        let mut fields = format!("{STANDARD_FIELDS},{}", provider_fields().join(","));
        let mut page = ask(&fields);
        if page.as_ref().is_err_and(anyhow::Error::is::<Refusal>) {
            fields = STANDARD_FIELDS.to_owned();
            page = ask(&fields);
        }
        let (address, reply) = page?;
        let version = reply["meta"]["api_version"].as_str().unwrap_or_default();
        let minor = version
            .split('.')
            .nth(1)
            .and_then(|minor| minor.parse().ok());
        if minor >= Some(3_u32) {
            return ask(&format!("{fields},{SPAN_FIELD}"));
        }
        Ok((address, reply))
    }

    fn material(&self, entry: Entry) -> Result<Material> {
        let origin = format!("entry {} of {}", entry.id, self.database.name());
        let candidates = vec![entry.as_candidate()];
        let mut material = entry
            .structure
            .and_then(|structure| Material::from_external("optimade", &structure, origin.clone()))
            .with_context(|| format!("cannot use {origin}"))?;
        if let Some(warning) = &entry.warning {
            material.warn(format!("the database warns: {warning:?}"));
        }
        let caveat =
            "the database's gap may come from another functional, or include spin or a Hubbard U";
        Ok(Material {
            mp_id: Id::parse(&entry.id)
                .filter(|_| entry.id.starts_with("mp-"))
                .map(|id| id.to_string()),
            reference: entry.gap_ev.map(|gap_ev| Reference {
                gap_ev,
                source: origin,
                caveat: Some(caveat.to_owned()),
            }),
            is_stable: entry
                .energy_above_hull_ev
                .map(|energy| energy < HULL_TOLERANCE_EV),
            candidates,
            ..material
        })
    }
}

/// The names of the providers' own fields.
fn provider_fields() -> Vec<&'static str> {
    let pointers = HULL_FIELDS.iter().chain(&GAP_FIELDS);
    let mut names: Vec<_> = pointers
        .filter_map(|pointer| pointer.split('/').nth(1))
        .collect();
    names.dedup();
    names
}

/// The first warning of a reply that is not about our asking for another provider's fields.
fn warning(reply: &Value) -> Option<String> {
    let warnings = reply["meta"]["warnings"].as_array()?.iter();
    let mut details = warnings.filter_map(|it| it["detail"].as_str().or(it["title"].as_str()));
    let fields = provider_fields();
    let detail = details.find(|detail| !fields.iter().any(|field| detail.contains(field)))?;
    Some(detail.chars().take(MAX_WARNING_CHARACTERS).collect())
}

impl Entry {
    fn new(stored: &Value, warning: Option<String>) -> Self {
        let attributes = &stored["attributes"];
        let first_number = |fields: &[&str]| {
            fields
                .iter()
                .find_map(|field| attributes.pointer(field)?.as_f64())
        };
        // Some providers give their ids as numbers.
        let id = stored["id"]
            .as_str()
            .map_or_else(|| stored["id"].to_string(), str::to_owned);
        Self {
            id: id.chars().take(MAX_ID_CHARACTERS).collect(),
            nsites: attributes["nsites"].as_u64(),
            energy_above_hull_ev: first_number(&HULL_FIELDS),
            gap_ev: first_number(&GAP_FIELDS),
            structure: Geometry::deserialize(attributes)
                .context("it lacks a cell or atomic positions; download its CIF and give that file")
                .and_then(|geometry| geometry.structure()),
            warning,
        }
    }

    fn as_candidate(&self) -> Value {
        json!({
            "query": format!("optimade:{}", self.id),
            "nsites": self.nsites,
            "band_gap_ref": self.gap_ev,
            "energy_above_hull_ev": self.energy_above_hull_ev,
        })
    }
}

impl Geometry {
    fn structure(&self) -> Result<Structure> {
        let occupancies = self.species.iter().flat_map(|species| {
            let named = |(symbol, &occupancy): (&String, &f64)| {
                (format!("{symbol} in species {}", species.name), occupancy)
            };
            species
                .chemical_symbols
                .iter()
                .zip(&species.concentration)
                .map(named)
        });
        ensure_ordered(occupancies)?;
        if let Some(feature) = self.structure_features.iter().flatten().next() {
            bail!(
                "it does not give every atom one fixed place, since it has the feature {feature:?}"
            );
        }
        let span = self.site_coordinate_span.as_deref().unwrap_or("unit_cell");
        ensure!(
            matches!(span, "unit_cell" | "molecular_unit_cell"),
            "its sites are not a whole cell, since its `{SPAN_FIELD}` is {span:?}; download its CIF and give that file"
        );
        ensure!(
            self.species_at_sites.len() == self.cartesian_site_positions.len(),
            "its numbers of species and positions differ"
        );
        let to_fractions = to_fractions(self.lattice_vectors)?;
        let site = |(name, &position): (&String, &[f64; 3])| {
            let species = self.species.iter().find(|species| species.name == *name);
            let symbol = species.and_then(|species| species.chemical_symbols.first());
            let symbol =
                symbol.with_context(|| format!("it does not define the species {name:?}"))?;
            Ok(Site::new(
                symbol,
                (to_fractions * Vector3::from(position)).into(),
            ))
        };
        let sites = self
            .species_at_sites
            .iter()
            .zip(&self.cartesian_site_positions)
            .map(site)
            .collect::<Result<_>>()?;
        let structure = Structure {
            cell: self.lattice_vectors,
            sites,
        };
        let is_periodic = self.dimension_types.unwrap_or([1; 3]).map(|kind| kind != 0);
        ensure_vacuum(&structure, is_periodic, "dimension_types")?;
        Ok(structure)
    }
}
