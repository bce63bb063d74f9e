//! The two ladders of the gate. Each starts at the settings in question and stops at the first step
//! that changes nothing, so good settings cost two further ground states.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_verifier::{Finding, Ladder, Rung, Status, Step};

use super::relaxation::stress_gpa;
use super::spectrum::first_look;
use super::watch::{GAP, LEVELS, Watch};
use super::{
    Conditions, Laboratory, MAX_CUTOFF_EV, MAX_DENSITY, Spectrum, max_force, max_stress_gpa,
};

pub(crate) const ENERGY_TOLERANCE_MEV: f64 = 5.0;
pub(crate) const GAP_TOLERANCE_EV: f64 = 0.02;
const STRESS_TOLERANCE_GPA: f64 = 0.5;
const ENERGY: &str = "energy_mev_per_atom";
const STRESS: &str = "stress_gpa";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Convergence {
    /// Where both ladders start.
    pub(crate) conditions: Conditions,
    /// Whether the true band edges were watched, and not only the path's named points.
    pub(crate) at_true_edges: bool,
    pub(crate) energy_tolerance_mev: f64,
    pub(crate) cutoff: Sweep,
    /// At the cutoff that the other ladder recommends.
    pub(crate) kpts: Sweep,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sweep {
    pub(crate) rows: Vec<SweepRow>,
    /// One for each step.
    pub(crate) findings: Vec<Finding>,
    pub(crate) metallic: bool,
    /// The rung below the step that converged, or else the last one.
    recommended: Conditions,
}

/// A rung, and the change from it to the next.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct SweepRow {
    pub(crate) ecut_ev: f64,
    pub(crate) kpts_density: f64,
    pub(crate) kpts: [usize; 3],
    pub(crate) energy_ev: f64,
    pub(crate) max_force_ev_per_a: f64,
    pub(crate) max_stress_gpa: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) gap_ev: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) delta_mev_per_atom: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) delta_gap_ev: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) delta_levels_ev: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) delta_stress_gpa: Option<f64>,
}

impl Convergence {
    pub(crate) fn recommended(&self) -> &Conditions {
        &self.kpts.recommended
    }

    /// Whether both ladders found converged settings.
    pub(crate) fn converged(&self) -> bool {
        self.cutoff.converged() && self.kpts.converged()
    }

    /// Why the starting settings are not converged; `None` if they are.
    pub(crate) fn fault(&self) -> Option<String> {
        let faults: Vec<_> = self
            .first_steps()
            .filter(|(_, step)| step.status != Status::Pass)
            .map(|(axis, step)| format!("the {axis} is not converged {}", step.detail))
            .collect();
        (!faults.is_empty()).then(|| faults.join("; "))
    }

    pub(crate) fn first_steps(&self) -> impl Iterator<Item = (&str, &Finding)> {
        let sweeps = [("cutoff", &self.cutoff), ("k-grid", &self.kpts)];
        sweeps
            .into_iter()
            .filter_map(|(axis, sweep)| Some((axis, sweep.findings.first()?)))
    }

    /// How far the gap moves on the first step of both ladders together.
    pub(crate) fn gap_change_ev(&self) -> f64 {
        [&self.cutoff, &self.kpts]
            .iter()
            .filter_map(|sweep| sweep.rows.first()?.delta_gap_ev)
            .sum()
    }
}

impl Sweep {
    pub(crate) fn converged(&self) -> bool {
        self.findings
            .last()
            .is_some_and(|finding| finding.status == Status::Pass)
    }
}

/// With a `spectrum` of these conditions, its true band edges are watched.
pub(crate) fn converge(
    laboratory: &mut Laboratory<'_>,
    conditions: &Conditions,
    spectrum: Option<&Spectrum>,
    energy_tolerance_mev: f64,
    with_stress: bool,
) -> Result<Convergence> {
    let watch = spectrum.map(|spectrum| &spectrum.watch);
    let mut limits = Vec::from_iter(with_stress.then_some((STRESS, STRESS_TOLERANCE_GPA)));
    // Total energies converge far more slowly with the cutoff than their differences and the bands.
    let cutoff = climb(
        laboratory,
        conditions,
        Conditions::with_higher_cutoff,
        watch,
        &limits,
    )?;
    limits.push((ENERGY, energy_tolerance_mev));
    let kpts = climb(
        laboratory,
        &cutoff.recommended,
        Conditions::with_denser_grid,
        watch,
        &limits,
    )?;
    Ok(Convergence {
        conditions: conditions.clone(),
        at_true_edges: watch.is_some(),
        energy_tolerance_mev,
        cutoff,
        kpts,
    })
}

fn climb(
    laboratory: &mut Laboratory<'_>,
    start: &Conditions,
    next: fn(&Conditions) -> Conditions,
    true_edges: Option<&Watch>,
    limits: &[(&str, f64)],
) -> Result<Sweep> {
    let (mut rows, mut findings, mut coarse) = (Vec::new(), Vec::new(), start.clone());
    loop {
        // A coarse rung may mistake an insulator for a metal, so each step looks afresh.
        let watch = match true_edges {
            Some(watch) => watch.clone(),
            None => first_look(laboratory, &coarse)?,
        };
        let fine = next(&coarse);
        let (mut row, coarse_rung) = measure(laboratory, &coarse, &watch)?;
        let (fine_row, fine_rung) = measure(laboratory, &fine, &watch)?;
        let watched = if row.gap_ev.is_some() { GAP } else { LEVELS };
        let rungs = [coarse_rung, fine_rung];
        let change =
            |name| step(&rungs, &[(name, 0.0)]).and_then(|step| *step.changes.get(name)?);
        (row.delta_mev_per_atom, row.delta_stress_gpa) = (change(ENERGY), change(STRESS));
        (row.delta_gap_ev, row.delta_levels_ev) = (change(GAP), change(LEVELS));
        rows.push(row);

        let limits = [&[(watched, GAP_TOLERANCE_EV)], limits].concat();
        let converged = step(&rungs, &limits).is_some_and(|step| step.converged);
        let describe = |&(name, limit)| {
            format!(
                "{name} changes by {:.4} (limit {limit})",
                change(name).unwrap_or(f64::NAN)
            )
        };
        let changes: Vec<_> = limits.iter().map(describe).collect();
        let detail = format!(
            "from {} to {}: {}",
            coarse.label(),
            fine.label(),
            changes.join(", ")
        );
        let finding = Finding::new(
            "step",
            if converged {
                Status::Pass
            } else {
                Status::Fail
            },
            detail,
        );
        findings.push(finding);
        let exhausted = fine.parameters.ecut_ev > MAX_CUTOFF_EV
            || fine.parameters.kpts_density > MAX_DENSITY
            || next(&fine).grid_is_too_large();
        if converged || exhausted {
            rows.push(fine_row);
            let recommended = if converged { coarse } else { fine };
            return Ok(Sweep {
                rows,
                findings,
                metallic: watch.is_metallic(),
                recommended,
            });
        }
        coarse = fine;
    }
}

fn step(rungs: &[Rung; 2], limits: &[(&str, f64)]) -> Option<Step> {
    let mut ladder = Ladder::new(limits);
    for rung in rungs {
        ladder.push(rung.clone());
    }
    ladder.steps().pop()
}

fn measure(
    laboratory: &mut Laboratory<'_>,
    conditions: &Conditions,
    watch: &Watch,
) -> Result<(SweepRow, Rung)> {
    let (ground, structure) = (laboratory.ground_state(conditions)?, &conditions.structure);
    let (watched, values) = watch.read(laboratory, conditions)?;
    let row = SweepRow {
        ecut_ev: conditions.parameters.ecut_ev,
        kpts_density: conditions.parameters.kpts_density,
        kpts: conditions.kpts(),
        energy_ev: ground.energy_ev,
        max_force_ev_per_a: max_force(&ground),
        max_stress_gpa: max_stress_gpa(structure, &ground),
        gap_ev: values.first().copied().filter(|_| watched == GAP),
        delta_mev_per_atom: None,
        delta_gap_ev: None,
        delta_levels_ev: None,
        delta_stress_gpa: None,
    };
    let rung = Rung::new(conditions.label())
        .with(
            ENERGY,
            [1e3 * ground.energy_ev / structure.sites.len() as f64],
        )
        .with(STRESS, stress_gpa(structure, &ground).iter().copied())
        .with(watched, values);
    Ok((row, rung))
}
