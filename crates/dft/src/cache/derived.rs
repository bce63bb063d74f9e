//! What an engine derives from the orbitals of a density. Each request is computed once.

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use simgate_bands::{EdgeShift, Point};

use super::{CalculationCache, Conditions, first_revision, store};
use crate::engine::{Derivation, ShiftRequest};

/// Raise this when a change in a derivation can change its answers, so that none is reused.
const REVISION: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Derived {
    #[serde(default = "first_revision")]
    revision: u32,
    request: Value,
    answer: Value,
}

impl CalculationCache<'_> {
    /// The shifts at `points`, with the occupied orbitals sampled on the grid `occupied_kpts`.
    pub(crate) fn edge_shifts(
        &mut self,
        conditions: &Conditions,
        points: &[Point],
        occupied_kpts: [usize; 3],
    ) -> Result<Vec<EdgeShift>> {
        // Spin-orbit coupling splits the levels, and hardly changes their shifts.
        let conditions = &conditions.with_spin_orbit(false);
        let request = ShiftRequest {
            functional: conditions.method.functional,
            points: points.to_vec(),
            occupied_kpts,
            filled_bands: self.filled_orbitals(conditions)?,
        };
        let shifts_ev: Vec<[f64; 2]> = self.derive(conditions, &Derivation::Shifts(request))?;
        ensure!(
            shifts_ev.len() == points.len(),
            "the engine gave no shift for some k-point"
        );
        let shift = |(&point, [valence_ev, conduction_ev]): (&Point, [f64; 2])| EdgeShift {
            point,
            valence_ev,
            conduction_ev,
        };
        Ok(points.iter().zip(shifts_ev).map(shift).collect())
    }

    /// The orbitals that hold two electrons each, in a crystal with a gap and no moment.
    pub(crate) fn filled_orbitals(&mut self, conditions: &Conditions) -> Result<usize> {
        Ok((self.ground_state(conditions)?.electrons / 2.0).round() as usize)
    }

    /// The engine's answer to `derivation`, whose type that describes.
    pub(crate) fn derive<T: DeserializeOwned>(
        &mut self,
        conditions: &Conditions,
        derivation: &Derivation,
    ) -> Result<T> {
        let orbitals = conditions.for_orbitals();
        self.engine_ground_state(&orbitals)?;
        let (folder, request) = (self.folder(&orbitals)?, json!(derivation));
        let saved = (folder.list()?.iter())
            .filter_map(|entry| store::load_answer::<Derived>(&entry.path))
            .find(|derived| derived.revision == REVISION && derived.request == request);
        if let Some(derived) = saved {
            return Ok(serde_json::from_value(derived.answer)?);
        }
        let ground = self.density_folder(&orbitals, &folder)?;
        let target = store::unused_folder(&folder, "derived")?;
        target.create_folder()?;
        self.report_progress(&derivation.to_string());
        let calculation = orbitals.calculation(self.retry_level);
        let answer = (self
            .engine
            .derive(&calculation, &ground, derivation, &target))
        .with_context(|| format!("{derivation} failed in `{target}`"))?;
        let derived = Derived {
            revision: REVISION,
            request,
            answer,
        };
        store::save_answer(&target, &derived)?;
        store::add_to_index(self.runs, self.run, &folder)?;
        Ok(serde_json::from_value(derived.answer)?)
    }
}
