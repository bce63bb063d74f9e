//! A fake of the Materials Project's API and of an OPTIMADE database, built from their
//! documentation. Neither has been compared with the real service.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use serde_json::{Map, Value, json};

use crate::launch::Launch;
use crate::loopback::{Loopback, Request, Response};

/// The query parameters that the fake Materials Project understands.
const SUMMARY_PARAMETERS: [&str; 5] = ["material_ids", "formula", "_fields", "_limit", "_skip"];
/// The fake gives the entries above this number a non-commercial licence.
const FIRST_GNOME_NUMBER: u64 = 3_000_000;

/// Both databases on one loopback port. They start empty.
pub struct StructureDatabases {
    server: Loopback,
    state: Arc<Mutex<State>>,
}

/// One material, which both databases serve.
#[derive(Clone, Debug)]
pub struct DatabaseEntry {
    /// The number in its id, such as 149 for `mp-149`.
    pub number: u64,
    /// The reduced formula, with the elements in alphabetical order.
    pub formula: String,
    /// The lattice vectors as rows, in Å.
    pub cell: [[f64; 3]; 3],
    /// Each site's element, occupancy and fractional position.
    pub sites: Vec<(String, f64, [f64; 3])>,
    pub band_gap_ev: f64,
    pub energy_above_hull_ev: f64,
    /// The functionals behind the structure and the gap, in that order, such as `r2SCAN` and `GGA+U`.
    pub run_types: [&'static str; 2],
}

#[derive(Default)]
struct State {
    entries: Vec<DatabaseEntry>,
    interruptions: VecDeque<Response>,
}

impl StructureDatabases {
    /// The only key that the fake Materials Project accepts.
    pub const KEY: &str = "fakeKeyOfThirtyTwoCharacters0000";

    pub fn start() -> Result<Self> {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let server = Loopback::start(move |request| lock(&shared).answer(request))?;
        Ok(Self { server, state })
    }

    /// Points a matmcp server at this fake. The caller adds the key, if any.
    pub fn attach(&self, launch: Launch) -> Launch {
        let address = self.server.url();
        launch
            .env("MP_API_ENDPOINT", format!("{address}/mp/"))
            .env("MATMCP_OPTIMADE_URL", format!("{address}/optimade"))
    }

    pub fn add(&self, entry: DatabaseEntry) {
        lock(&self.state).entries.push(entry);
    }

    /// Answers the next requests with `responses`, one each, in place of the databases.
    pub fn interrupt(&self, responses: impl IntoIterator<Item = Response>) {
        lock(&self.state).interruptions.extend(responses);
    }

    /// Keeps every request unanswered until the returned value is dropped.
    pub fn hold(&self) -> impl Drop + '_ {
        lock(&self.state)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.server.requests()
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

impl State {
    fn answer(&mut self, request: &Request) -> Response {
        if let Some(response) = self.interruptions.pop_front() {
            return response;
        }
        match request.path() {
            "/optimade/v1/structures" => self.optimade(request),
            "/mp/materials/summary/" | "/mp/materials/core/" => self.materials_project(request),
            "/mp/heartbeat" => Response::json(200, &json!({ "db_version": "2026.04.13" })),
            _ => Response::json(404, &json!({ "detail": "Not Found" })),
        }
    }

    fn materials_project(&self, request: &Request) -> Response {
        if request.header("x-api-key") != Some(StructureDatabases::KEY) {
            return Response::json(
                401,
                &json!({ "message": "Invalid authentication credentials" }),
            );
        }
        let query = request
            .target
            .split_once('?')
            .map_or("", |(_, query)| query);
        let is_known =
            |pair: &str| SUMMARY_PARAMETERS.contains(&pair.split('=').next().unwrap_or_default());
        let limit = query_number(request, "_limit", 100);
        if limit > 1000 || !query.split('&').all(is_known) {
            return Response::json(
                400,
                &json!({ "detail": "unknown parameter, or too large a limit" }),
            );
        }
        let (id, formula) = (request.query("material_ids"), request.query("formula"));
        let matches = |entry: &&DatabaseEntry| {
            id.as_ref().is_none_or(|id| {
                [
                    format!("mp-{}", entry.number),
                    format!("mp-{}", alphabetic_id(entry.number)),
                ]
                .contains(id)
            }) && formula
                .as_ref()
                .is_none_or(|formula| *formula == entry.formula)
        };
        let found: Vec<_> = self.entries.iter().filter(matches).collect();
        let fields = request
            .query("_fields")
            .unwrap_or_else(|| "material_id".to_owned());
        let select = |entry: &&DatabaseEntry| -> Map<String, Value> {
            let document = entry.document();
            fields
                .split(',')
                .map(|field| (field.to_owned(), document[field].clone()))
                .collect()
        };
        let data: Vec<_> = found
            .iter()
            .skip(query_number(request, "_skip", 0))
            .take(limit)
            .map(select)
            .collect();
        Response::json(
            200,
            &json!({ "data": data, "meta": { "total_doc": found.len() } }),
        )
    }

    fn optimade(&self, request: &Request) -> Response {
        let filter = request.query("filter").unwrap_or_default();
        let matches = |entry: &&DatabaseEntry| {
            filter == format!("id=\"mp-{}\"", entry.number)
                || filter == format!("chemical_formula_reduced=\"{}\"", entry.formula)
        };
        let found: Vec<_> = self.entries.iter().filter(matches).collect();
        let (offset, limit) = (
            query_number(request, "page_offset", 0),
            query_number(request, "page_limit", 20),
        );
        let data: Vec<_> = found
            .iter()
            .skip(offset)
            .take(limit)
            .map(|entry| entry.resource(&request.query("response_fields").unwrap_or_default()))
            .collect();
        let next = (offset + limit < found.len()).then(|| {
            let first_page = request
                .target
                .split("&page_offset=")
                .next()
                .unwrap_or_default();
            format!(
                "http://{}{first_page}&page_offset={}",
                request.header("host").unwrap_or_default(),
                offset + limit
            )
        });
        Response::json(
            200,
            &json!({ "data": data, "links": { "next": next }, "meta": { "data_returned": found.len() } }),
        )
    }
}

/// A query parameter that is a whole number.
fn query_number(request: &Request, name: &str, default: usize) -> usize {
    request
        .query(name)
        .and_then(|text| text.parse().ok())
        .unwrap_or(default)
}

/// The newer form of an id: eight letters in base 26.
fn alphabetic_id(number: u64) -> String {
    (0..8)
        .rev()
        .map(|place| char::from(b'a' + (number / 26_u64.pow(place) % 26) as u8))
        .collect()
}

impl DatabaseEntry {
    /// The fields of the Materials Project's summary and core documents.
    fn document(&self) -> Value {
        let site = |(element, occupancy, position): &(String, f64, [f64; 3])| {
            let species = json!([{ "element": element, "occu": occupancy }]);
            json!({ "species": species, "abc": position, "label": element })
        };
        let [structure_run_type, gap_run_type] = self.run_types;
        json!({
            "material_id": format!("mp-{}", alphabetic_id(self.number)),
            "formula_pretty": self.formula,
            "nsites": self.sites.len(),
            "band_gap": self.band_gap_ev,
            "energy_above_hull": self.energy_above_hull_ev,
            "is_stable": self.energy_above_hull_ev == 0.0,
            "is_magnetic": false,
            "builder_meta": { "license": if self.number > FIRST_GNOME_NUMBER { "BY-NC" } else { "BY-C" } },
            "structure": { "lattice": { "matrix": self.cell }, "sites": self.sites.iter().map(site).collect::<Vec<_>>() },
            "origins": [{ "name": "structure", "task_id": "mp-27" }, { "name": "electronic_structure", "task_id": "mp-28" }],
            "run_types": { alphabetic_id(27): structure_run_type, alphabetic_id(28): gap_run_type },
        })
    }

    /// The entry as an OPTIMADE structure, with only the `fields` that were asked for.
    fn resource(&self, fields: &str) -> Value {
        let cartesian = |position: &[f64; 3]| {
            [0, 1, 2].map(|axis| {
                (0..3)
                    .map(|row| position[row] * self.cell[row][axis])
                    .sum::<f64>()
            })
        };
        let (mut positions, mut names, mut species) = (Vec::new(), Vec::new(), Vec::new());
        for (element, occupancy, position) in &self.sites {
            let name = format!("{element}{}", names.len() + 1);
            species.push(json!({ "name": name, "chemical_symbols": [element], "concentration": [occupancy] }));
            positions.push(cartesian(position));
            names.push(name);
        }
        let mut attributes = json!({
            "chemical_formula_reduced": self.formula,
            "nsites": self.sites.len(),
            "lattice_vectors": self.cell,
            "cartesian_site_positions": positions,
            "species_at_sites": names,
            "species": species,
            "structure_features": [],
            "_mp_stability": { "gga_gga+u": { "energy_above_hull": self.energy_above_hull_ev } },
        });
        if let Value::Object(all) = &mut attributes {
            all.retain(|name, _| fields.split(',').any(|field| field == name));
        }
        json!({ "id": format!("mp-{}", self.number), "type": "structures", "attributes": attributes })
    }
}
