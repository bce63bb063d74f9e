//! Runs an engine so that no ground state and no k-point is computed twice.
//!
//! Each calculation has a folder named by the digest of its inputs, and each answer is saved as soon
//! as it comes. That is also how an interrupted run resumes, and how runs share their work.

mod conditions;
mod derived;
mod key;
mod store;
#[cfg(test)]
mod tests;

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;
use simgate_bands::{Path, Point, Sample, Zone};
use simgate_crystal::Structure;
use simgate_jail::JailedPath;
use simgate_verifier::Run;

use self::conditions::MAX_POINTS_TIMES_ATOMS;
pub(crate) use self::conditions::{Conditions, Parameters};
use self::key::DataDigests;
pub(crate) use self::key::{METHOD_REVISION, first_revision};
pub(crate) use self::store::{CALCULATIONS_FOLDER, is_density, role_of};
use self::store::{GROUND_FOLDER, INPUT_FILE};
use crate::engine::bridge::Bridge;
use crate::engine::{DataKind, Engine, GroundState, Method, States, StatesRequest};

/// Requests are kept small, because engines hold the wave functions of a whole request in memory.
const POINTS_PER_REQUEST: usize = 64;

/// A key from [`Zone::key`], which is equal for equivalent k-points.
type PointKey = [i64; 3];

pub(crate) struct CalculationCache<'a> {
    /// Passed to the engine as [`Calculation::retry_level`](crate::engine::Calculation::retry_level).
    pub(crate) retry_level: u8,
    engine: Box<dyn Engine + 'a>,
    engine_version: String,
    bridge: &'a Bridge,
    runs: &'a JailedPath,
    run: &'a Run,
    /// The digests of the atomic data used so far, by element and kind.
    data_digests: HashMap<(String, DataKind), String>,
    /// The ground state that was computed last, from which the next one may start.
    previous: Option<PreviousGroundState>,
    progress: &'a dyn Fn(f64, &str),
    engine_calls: i32,
}

struct PreviousGroundState {
    conditions: Conditions,
    folder: JailedPath,
}

/// The states at one k-point, by spin and band.
#[derive(Clone)]
pub(crate) struct PointStates {
    pub(crate) energies_ev: Vec<Vec<f64>>,
    pub(crate) projections: BTreeMap<String, Vec<Vec<f64>>>,
}

/// An engine's answer to one request for states.
#[derive(Serialize, Deserialize)]
struct StatesAnswer {
    points: Vec<Point>,
    bands: usize,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    spin_orbit: bool,
    states: States,
}

impl<'a> CalculationCache<'a> {
    /// Keeps the calculations in `run`, and shares them with the other runs in `runs`.
    pub(crate) fn new(
        mut engine: Box<dyn Engine + 'a>,
        bridge: &'a Bridge,
        runs: &'a JailedPath,
        run: &'a Run,
        progress: &'a dyn Fn(f64, &str),
    ) -> Result<Self> {
        Ok(Self {
            retry_level: 0,
            engine_version: engine.version()?,
            engine,
            bridge,
            runs,
            run,
            data_digests: HashMap::new(),
            previous: None,
            progress,
            engine_calls: 0,
        })
    }

    pub(crate) fn engine_version(&self) -> &str {
        &self.engine_version
    }

    pub(crate) fn starting_parameters(&self, structure: &Structure) -> Result<Parameters> {
        Ok(Parameters {
            ecut_ev: self.engine.starting_cutoff_ev(structure)?,
            kpts_density: Parameters::starting_density(structure),
            extra_vacuum_a: 0.0,
        })
    }

    pub(crate) fn retry_change(&self) -> String {
        self.engine.retry_change()
    }

    /// The standard path of the structure's lattice.
    pub(crate) fn band_path(&self, structure: &Structure) -> Result<Path> {
        self.bridge.band_path(structure)
    }

    /// The ground state. Its stress refers to the cell of `conditions`, without any extra vacuum.
    /// For a functional that only corrects gaps, it is that of PBE.
    pub(crate) fn ground_state(&mut self, conditions: &Conditions) -> Result<GroundState> {
        let mut ground = self.engine_ground_state(&conditions.for_geometry())?;
        let dilution = conditions.computed_structure().volume() / conditions.structure.volume();
        for component in ground.stress_ev_per_a3.iter_mut().flatten() {
            *component *= dilution;
        }
        Ok(ground)
    }

    fn engine_ground_state(&mut self, conditions: &Conditions) -> Result<GroundState> {
        ensure!(
            !conditions.grid_is_too_large(),
            "k-points times atoms may be at most {MAX_POINTS_TIMES_ATOMS}; lower `kpts_density`: {}",
            conditions.label()
        );
        ensure!(
            conditions.method.has_spin() || !conditions.structure.has_moments(),
            "the structure has magnetic moments, so its method needs spin"
        );
        let folder = self.folder(conditions)?;
        if !folder.is_folder() {
            store::copy_from_another_run(self.runs, self.run, &folder)?;
        }
        let ground = folder.child(GROUND_FOLDER)?;
        if let Some(known) = store::load_answer(&ground) {
            return Ok(known);
        }
        if folder.is_folder() {
            // The files of a failed or interrupted attempt are kept as evidence.
            folder.rename_to(&store::unused_folder(
                &self.calculations_folder()?,
                &format!("{}-unfinished", folder.name()),
            )?)?;
        }
        self.compute_ground_state(conditions, &folder)
    }

    /// The lowest `bands` energies at each of `points`.
    pub(crate) fn samples(
        &mut self,
        conditions: &Conditions,
        points: &[Point],
        bands: usize,
    ) -> Result<Vec<Sample>> {
        let states = self.states(conditions, points, bands, false)?;
        let sample = |(&point, states): (&Point, PointStates)| Sample {
            point,
            energies_ev: states.energies_ev,
        };
        Ok(points.iter().zip(states).map(sample).collect())
    }

    /// The states at each of `points`. A k-point is computed only if no equivalent one is saved.
    pub(crate) fn states(
        &mut self,
        conditions: &Conditions,
        points: &[Point],
        bands: usize,
        with_projections: bool,
    ) -> Result<Vec<PointStates>> {
        conditions
            .engine
            .capabilities()
            .ensure_supports(&conditions.method)?;
        let spin_orbit = conditions.method.spin_orbit;
        let conditions = &conditions.for_orbitals();
        self.engine_ground_state(conditions)?;
        let (folder, zone) = (self.folder(conditions)?, conditions.structure.zone()?);
        let mut known = saved_states(&folder, &zone, bands, with_projections, spin_orbit)?;
        let mut seen = HashSet::new();
        let mut missing = points.to_vec();
        missing
            .retain(|&point| !known.contains_key(&zone.key(point)) && seen.insert(zone.key(point)));
        for points in missing.chunks(POINTS_PER_REQUEST) {
            let request = StatesRequest {
                points: points.to_vec(),
                bands,
                with_projections,
                spin_orbit,
            };
            let target = store::unused_folder(&folder, "states")?;
            let answer = self.compute_states(conditions, request, &folder, &target)?;
            known.extend(answer.by_point(&zone, bands)?);
            store::save_answer(&target, &answer)?;
            store::add_to_index(self.runs, self.run, &folder)?;
        }
        let look_up = |&point: &Point| {
            known
                .get(&zone.key(point))
                .cloned()
                .context("a k-point was lost")
        };
        points.iter().map(look_up).collect()
    }

    /// Runs the engine in the calculation's `folder`, and saves its answer.
    fn compute_ground_state(
        &mut self,
        conditions: &Conditions,
        folder: &JailedPath,
    ) -> Result<GroundState> {
        let calculation = conditions.calculation(self.retry_level);
        let mut input = json!(calculation);
        input["data_sha256"] = json!(self.data_digests(&conditions.structure, &conditions.method)?);
        folder.child(INPUT_FILE)?.write_json(&input)?;
        let ground = folder.child(GROUND_FOLDER)?;
        ground.create_folder()?;
        let label = conditions.label();
        self.report_progress(&format!("ground state at {label}"));
        let previous = self.previous.take();
        let warm_start = previous
            .filter(|previous| previous.can_warm_start(conditions))
            .map(|previous| previous.folder);
        let state = self
            .engine
            .ground_state(&calculation, &ground, warm_start.as_ref())
            .with_context(|| format!("the ground state at {label} failed in `{ground}`"))?;
        ensure!(
            state.forces_ev_per_a.len() == conditions.structure.sites.len(),
            "the engine gave no force for some atom; see `{ground}`"
        );
        store::save_answer(&ground, &state)?;
        store::add_to_index(self.runs, self.run, folder)?;
        self.previous = Some(PreviousGroundState {
            conditions: conditions.clone(),
            folder: ground,
        });
        Ok(state)
    }

    /// Runs the engine in `target`, with the density of the calculation in `folder`.
    fn compute_states(
        &mut self,
        conditions: &Conditions,
        request: StatesRequest,
        folder: &JailedPath,
        target: &JailedPath,
    ) -> Result<StatesAnswer> {
        let ground = self.density_folder(conditions, folder)?;
        target.create_folder()?;
        let label = conditions.label();
        self.report_progress(&format!(
            "bands at {label} (k-points: {})",
            request.points.len()
        ));
        let calculation = conditions.calculation(self.retry_level);
        let states = self
            .engine
            .states(&calculation, &ground, &request, target)
            .with_context(|| format!("the bands at {label} failed in `{target}`"))?;
        Ok(StatesAnswer {
            points: request.points,
            bands: request.bands,
            spin_orbit: request.spin_orbit,
            states,
        })
    }

    /// The folder with the density of the calculation in `folder`. If `clean` has removed the
    /// density, it is computed again.
    fn density_folder(
        &mut self,
        conditions: &Conditions,
        folder: &JailedPath,
    ) -> Result<JailedPath> {
        if let Some(found) = store::density_folder(folder)? {
            return Ok(found);
        }
        let ground = store::unused_folder(folder, GROUND_FOLDER)?;
        ground.create_folder()?;
        let label = conditions.label();
        self.report_progress(&format!("density at {label}"));
        let state = (self.engine)
            .ground_state(&conditions.calculation(self.retry_level), &ground, None)
            .with_context(|| format!("the ground state at {label} failed in `{ground}`"))?;
        store::save_answer(&ground, &state)?;
        Ok(ground)
    }

    /// The length of a run is not known in advance, so the fraction only approaches 1.
    fn report_progress(&mut self, message: &str) {
        (self.progress)(1.0 - 0.9_f64.powi(self.engine_calls), message);
        self.engine_calls += 1;
    }

    fn calculations_folder(&self) -> Result<JailedPath> {
        self.run.folder().child(CALCULATIONS_FOLDER)
    }

    fn folder(&mut self, conditions: &Conditions) -> Result<JailedPath> {
        let data = self.data_digests(&conditions.structure, &conditions.method)?;
        self.calculations_folder()?
            .child(&key::folder_name(conditions, &data))
    }

    /// The digests of the installed atomic data for the elements of `structure`.
    pub(crate) fn data_digests(
        &mut self,
        structure: &Structure,
        method: &Method,
    ) -> Result<DataDigests> {
        let kind = method.data_kind();
        let mut digests = DataDigests::new();
        for element in structure.elements() {
            let digest = match self.data_digests.entry((element.to_owned(), kind)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(self.engine.data_digest(element, kind)?),
            };
            digests.insert(element.to_owned(), digest.clone());
        }
        Ok(digests)
    }
}

impl PreviousGroundState {
    /// True if this density can start a calculation under `conditions`.
    fn can_warm_start(&self, conditions: &Conditions) -> bool {
        let species = |conditions: &Conditions| -> Vec<_> {
            let sites = conditions.structure.sites.iter();
            sites
                .map(|site| (site.element.clone(), site.moment))
                .collect()
        };
        self.conditions.method == conditions.method
            && self.conditions.parameters.extra_vacuum_a == conditions.parameters.extra_vacuum_a
            && species(&self.conditions) == species(conditions)
    }
}

impl StatesAnswer {
    /// The lowest `bands` states at each k-point.
    fn by_point(&self, zone: &Zone, bands: usize) -> Result<Vec<(PointKey, PointStates)>> {
        let entry = |(index, &point): (usize, &Point)| {
            Some((zone.key(point), self.at_point(index, bands)?))
        };
        let entries: Option<_> = self.points.iter().enumerate().map(entry).collect();
        entries.context("the engine gave fewer k-points or bands than it was asked for")
    }

    /// Returns `None` if the answer lacks the k-point or some of its bands.
    fn at_point(&self, index: usize, bands: usize) -> Option<PointStates> {
        let select = |table: &[Vec<Vec<f64>>]| -> Option<Vec<Vec<f64>>> {
            table
                .iter()
                .map(|spin| Some(spin.get(index)?.get(..bands)?.to_vec()))
                .collect()
        };
        let projections = self.states.projections.iter();
        Some(PointStates {
            energies_ev: select(&self.states.energies_ev).filter(|spins| !spins.is_empty())?,
            projections: projections
                .map(|(name, table)| Some((name.clone(), select(table)?)))
                .collect::<Option<_>>()?,
        })
    }
}

/// The states saved in a calculation's `folder` that have enough bands, and projections if needed.
fn saved_states(
    folder: &JailedPath,
    zone: &Zone,
    bands: usize,
    with_projections: bool,
    spin_orbit: bool,
) -> Result<HashMap<PointKey, PointStates>> {
    let mut states = HashMap::new();
    for entry in folder.list()?.iter().filter(|entry| entry.is_folder) {
        if let Some(answer) = store::load_answer::<StatesAnswer>(&entry.path)
            && answer.bands >= bands
            && answer.spin_orbit == spin_orbit
            && !(with_projections && answer.states.projections.is_empty())
        {
            states.extend(answer.by_point(zone, bands)?);
        }
    }
    Ok(states)
}
