//! Judges a series of runs: its findings, and the gate and error bar of each value.

use std::collections::HashMap;

use anyhow::Result;
use simgate_jail::JailedPath;
use simgate_verifier::{Finding, Gate, Judgement, Quantity, Status};

use super::assessment::{Assessment, Case};
use super::check::{self, Check, Outcomes, series_gate};
use super::refinement::Refinement;
use super::series::Series;
use super::watched::{Changes, Reader, Selection, Watched};
use crate::artifacts::quoting;
use crate::quantities::CONFINEMENT_FIX;

/// The maximum number of values that a comparison records. Only these can be claimed.
const MAX_RECORDED: usize = 5000;
/// The checks that judge each curve alone, with their status and fix if no curve passes.
const CURVE_CHECKS: [(Check, Status, &str); 4] = [
    (Check::GridConvergence, Status::Fail, "refine further"),
    (Check::RemainingError, Status::Warn, "add a finer grid"),
    (
        Check::RunTimeConvergence,
        Status::Fail,
        "raise `run_time` and lower `shutoff` on every grid",
    ),
    (Check::ModeConfinement, Status::Warn, CONFINEMENT_FIX),
];

pub(super) struct Study {
    pub(super) judgement: Judgement,
    /// True if every curve is final.
    pub(super) converged: bool,
    pub(super) watched: Vec<Changes>,
    /// The values that the finest run quotes come first, then the other watched ones.
    pub(super) values: Vec<Quantity>,
    pub(super) quoted_count: usize,
}

impl Study {
    pub(super) fn of(
        series: &Series,
        selection: &Selection<'_>,
        workspace: &JailedPath,
    ) -> Result<Self> {
        let refinement = Refinement::of(series);
        let reader = Reader {
            series,
            ladder: refinement.ladder.as_ref(),
            workspace,
        };
        let watched = reader.select(selection)?;
        let assess = |watched: &Watched| -> Vec<Assessment> {
            let case = |curve| Case {
                series,
                refinement: &refinement,
                watched,
                curve,
            };
            watched
                .curves
                .iter()
                .map(|curve| case(curve).assess())
                .collect()
        };
        let assessments: Vec<Vec<Assessment>> = watched.iter().map(assess).collect();
        let outcomes = CURVE_CHECKS.map(|(check, ..)| {
            Outcomes::of(
                check,
                assessments.iter().flatten().flat_map(|it| &it.outcomes),
            )
        });
        let gates_of = |(watched, assessments): (&Watched, &Vec<Assessment>)| -> Vec<Gate> {
            let gate = |assessment| watched.definition().gate(gate_of(assessment, &outcomes));
            assessments.iter().map(gate).collect()
        };
        let gates: Vec<Vec<Gate>> = watched.iter().zip(&assessments).map(gates_of).collect();
        let judgement = Judgement::new(
            findings(series, &refinement, &outcomes, &gates),
            check::rules(),
        );
        let (values, quoted_count) = recorded_values(series, &watched, &assessments, &gates)?;
        let summarize = |(watched, assessments): (Watched, &Vec<Assessment>)| {
            let mut changes = watched.changes;
            let errors = assessments.iter().map(|it| it.uncertainty);
            changes.uncertainty = errors.reduce(|one, other| Some(one?.max(other?))).flatten();
            changes
        };
        Ok(Self {
            converged: gates.iter().flatten().all(|gate| judgement.passes(gate)),
            judgement,
            watched: watched
                .into_iter()
                .zip(&assessments)
                .map(summarize)
                .collect(),
            values,
            quoted_count,
        })
    }
}

/// Every curve rests on its change and its error bar, and on the other checks that judged it.
fn gate_of(assessment: &Assessment, outcomes: &[Outcomes<'_>]) -> Gate {
    let mut gate = series_gate();
    for ((check, ..), outcomes) in CURVE_CHECKS.into_iter().zip(outcomes) {
        match assessment.outcomes.iter().find(|it| it.check == check) {
            Some(outcome) => gate = gate.and(outcomes.name_for(outcome.has_passed)),
            None if matches!(check, Check::GridConvergence | Check::RemainingError) => {
                gate = gate.and(check);
            }
            None => {}
        }
    }
    gate
}

fn findings(
    series: &Series,
    refinement: &Refinement,
    outcomes: &[Outcomes<'_>],
    gates: &[Vec<Gate>],
) -> Vec<Finding> {
    let mut checks = vec![series.runs_valid(refinement.ladder.as_ref())];
    checks.extend(series.same_simulation());
    checks.push(refinement.finding.clone());
    for ((check, status, fix), outcomes) in CURVE_CHECKS.into_iter().zip(outcomes) {
        let findings = outcomes.findings(status, fix);
        let why_skipped = match check {
            Check::GridConvergence => Some("convergence needs at least two grids"),
            Check::RemainingError => Some("an estimate needs the same quantities on three grids"),
            Check::RunTimeConvergence if series.is_time_domain() => {
                Some("no two runs on one grid ended at different field decays")
            }
            _ => None,
        };
        checks.extend(
            why_skipped
                .filter(|_| findings.is_empty())
                .map(|it| Finding::skip(check, it)),
        );
        checks.extend(findings);
    }
    // The finest run's numbers are quoted, so its warnings and the checks they rest on go with them.
    let is_relevant = |finding: &Finding| {
        let mut gates = gates.iter().flatten();
        let is_judged_here = checks.iter().any(|own| own.check == finding.check);
        !is_judged_here
            && (finding.is_problem() || gates.any(|gate| gate.checks().contains(&finding.check)))
    };
    let of_finest: Vec<Finding> = series
        .finest()
        .artifact
        .checks()
        .into_iter()
        .filter(is_relevant)
        .collect();
    checks.extend(of_finest);
    // A finer or longer run would diverge too.
    if series
        .runs
        .iter()
        .any(|run| run.artifact.metadata.has_diverged())
    {
        for finding in checks.iter_mut().filter(|it| !it.is_of(Check::RunsValid)) {
            finding.fix = None;
        }
    }
    checks
}

/// The values to record, each with the gate and the error bar of its own curve, and how many of the
/// first ones the finest run quotes.
fn recorded_values(
    series: &Series,
    watched: &[Watched],
    assessments: &[Vec<Assessment>],
    gates: &[Vec<Gate>],
) -> Result<(Vec<Quantity>, usize)> {
    let finest = &series.finest().artifact;
    let quoted = finest.record.quantities.iter().enumerate();
    let ranks: HashMap<&str, usize> = quoted.map(|(rank, it)| (it.field.as_str(), rank)).collect();
    let (mut quoted, mut others) = (Vec::new(), Vec::new());
    let entries: Vec<_> = watched.iter().map(|it| &it.entry).collect();
    finest.for_each_quantity(&entries, |position, rows| {
        let Watched {
            monitor,
            entry,
            curves,
            ..
        } = &watched[position];
        for (mut place, value) in quoting::of_rows(monitor, entry, &rows) {
            let rank = ranks.get(value.field.as_str());
            if rank.is_none() && others.len() >= MAX_RECORDED {
                continue;
            }
            place.retain(|(dimension, _)| dimension.is_discrete());
            let Some(curve) = curves.iter().position(|curve| curve.key == place) else {
                continue;
            };
            let Assessment {
                uncertainty,
                covers,
                ..
            } = &assessments[position][curve];
            let mut value = value.resting_on(gates[position][curve].clone());
            if let Some(uncertainty) = uncertainty.filter(|it| it.is_finite()) {
                value = value.with_uncertainty(uncertainty, covers);
            }
            match rank {
                Some(&rank) => quoted.push((rank, value)),
                None => others.push(value),
            }
        }
    })?;
    quoted.sort_by_key(|&(rank, _)| rank);
    let quoted_count = quoted.len();
    let values = quoted.into_iter().map(|(_, value)| value).chain(others);
    Ok((values.collect(), quoted_count))
}
