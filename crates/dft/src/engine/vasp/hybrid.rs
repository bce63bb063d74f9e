//! How far self-consistent HSE06 moves the band edges of PBE.

use anyhow::{Context, Result, ensure};
use simgate_bands::Sample;
use simgate_jail::JailedPath;

use super::input::Task;
use super::{LOG_FILE, Vasp};
use crate::engine::{Calculation, Engine, ShiftRequest, StatesRequest, lie_at};

/// The subfolder of the run that gives PBE's levels.
const PBE_FOLDER: &str = "pbe";

impl Vasp {
    /// For each k-point, the shifts of the highest occupied and of the lowest empty level, in eV.
    /// They share an offset between the two scales of energy, which cancels in a gap.
    pub(super) fn hybrid_shifts(
        &mut self,
        calculation: &Calculation,
        ground: &JailedPath,
        request: &ShiftRequest,
        folder: &JailedPath,
    ) -> Result<Vec<[f64; 2]>> {
        let solution = self.solve(calculation, Task::Hybrid(request), Some(ground), folder)?;
        let samples = solution.output.levels.unwrap_or_default().samples;
        let after_grid = samples
            .get(solution.vasprun.points.len()..)
            .unwrap_or_default();
        ensure!(
            solution.vasprun.is_set("LHFCALC") && lie_at(after_grid, &request.points),
            "VASP gave no HSE06 levels at the points of `KPOINTS_OPT`, which needs release 6.3 or later; see `{folder}/{LOG_FILE}`, or use `gpaw`"
        );
        let states = StatesRequest {
            points: request.points.clone(),
            bands: request.filled_bands + 1,
            with_projections: false,
            spin_orbit: false,
        };
        let pbe_folder = folder.child(PBE_FOLDER)?;
        pbe_folder.create_folder()?;
        let pbe = self.states(calculation, ground, &states, &pbe_folder)?;
        let shift = |(hybrid, pbe_ev): (&Sample, Vec<f64>)| {
            let [valence, conduction] = hybrid.frontier(2 * request.filled_bands)?;
            Some([
                valence.energy_ev - pbe_ev.get(valence.band)?,
                conduction.energy_ev - pbe_ev.get(conduction.band)?,
            ])
        };
        let pairs = after_grid.iter().zip(pbe.energies_ev.into_iter().flatten());
        let shifts: Option<_> = pairs.map(shift).collect();
        shifts.with_context(|| format!("VASP gave too few bands; see `{folder}/{LOG_FILE}`"))
    }
}
