//! The result of `check_convergence`.

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Convergence, ENERGY, ENERGY_PER_ATOM, GAP, LEVELS, MAX_FORCE, MAX_STRESS, STRESS};
use crate::converge::{Ladder, Rung};

#[derive(Debug, Serialize, JsonSchema)]
pub struct ConvergenceReply {
    engine: &'static str,
    /// True if every ladder converged. The recommended settings are then converged.
    converged: bool,
    ecut_converged: bool,
    kpts_converged: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    metallic_detected: Option<bool>,
    recommended_ecut_ev: f64,
    recommended_kpts_density: f64,
    tol_mev_per_atom: f64,
    ecut_sweep: Vec<LadderRow>,
    kpts_sweep: Vec<LadderRow>,
    /// For a layer or wire. Later steps take the vacuum that it finds.
    #[serde(skip_serializing_if = "Option::is_none")]
    vacuum_sweep: Option<Vec<LadderRow>>,
}

/// A rung, and the change from it to the next.
#[derive(Debug, Serialize, JsonSchema)]
struct LadderRow {
    ecut_ev: f64,
    kpts_density: f64,
    kpts: [usize; 3],
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_vacuum_a: Option<f64>,
    energy_ev: f64,
    max_force_ev_per_a: f64,
    max_stress_gpa: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    gap_ev: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    delta_mev_per_atom: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    delta_gap_ev: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    delta_levels_ev: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    delta_stress_gpa: Option<f64>,
}

impl ConvergenceReply {
    /// The gap of each rung is included only if `shows_gaps`, since it would reveal a withheld gap.
    pub(super) fn new(convergence: &Convergence, shows_gaps: bool) -> Result<Self> {
        let ladders = &convergence.ladders;
        let rows = |ladder: &Ladder| {
            let rows = ladder
                .rungs
                .iter()
                .map(|rung| LadderRow::new(rung, shows_gaps));
            rows.collect::<Option<_>>().context(
                "a rung has no finite energy, force or stress; call `check_convergence` again",
            )
        };
        let recommended = ladders.recommended().parameters;
        Ok(Self {
            engine: ladders.conditions.engine.label(),
            converged: ladders.found_converged_settings(),
            ecut_converged: ladders.cutoff.has_converged(),
            kpts_converged: ladders.k_grid.has_converged(),
            metallic_detected: ladders
                .k_grid
                .has_converged()
                .then_some(convergence.is_metallic),
            recommended_ecut_ev: recommended.ecut_ev,
            recommended_kpts_density: recommended.kpts_density,
            tol_mev_per_atom: convergence.energy_tolerance_mev,
            ecut_sweep: rows(&ladders.cutoff)?,
            kpts_sweep: rows(&ladders.k_grid)?,
            vacuum_sweep: ladders.vacuum.as_ref().map(rows).transpose()?,
        })
    }
}

impl LadderRow {
    fn new(rung: &Rung, shows_gap: bool) -> Option<Self> {
        Some(Self {
            ecut_ev: rung.parameters.ecut_ev,
            kpts_density: rung.parameters.kpts_density,
            kpts: rung.kpts,
            extra_vacuum_a: Some(rung.parameters.extra_vacuum_a).filter(|&extra| extra != 0.0),
            energy_ev: rung.value(ENERGY)?,
            max_force_ev_per_a: rung.value(MAX_FORCE)?,
            max_stress_gpa: rung.value(MAX_STRESS)?,
            gap_ev: rung.value(GAP).filter(|_| shows_gap),
            delta_mev_per_atom: rung.change(ENERGY_PER_ATOM),
            delta_gap_ev: rung.change(GAP),
            delta_levels_ev: rung.change(LEVELS),
            delta_stress_gpa: rung.change(STRESS),
        })
    }
}
