//! The effective masses of electrons and holes at the true band edges.

mod carrier;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_bands::GapKind;
use simgate_verifier::{Finding, Gate, Rules};

use self::carrier::{Carrier, Kind, TOLERANCE};
use super::bands::{self, Bands};
use super::convergence::Convergence;
use super::{
    Computation, Dependency, Gated, Property, QuantityField, Request, RunData, RunView, rounded,
};
use crate::cache::{Conditions, Parameters};
use crate::engine::{EngineKind, Functional};

const ELECTRON_CHECK: &str = "electron_mass_convergence";
const HOLE_CHECK: &str = "hole_mass_convergence";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct EffectiveMasses {
    electron: Carrier,
    hole: Carrier,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct EffectiveMassesRequest {
    /// A run that has bands with a gap.
    run_id: String,
    /// Seconds to wait before answering `running` (default 45). The work goes on.
    max_wait_s: Option<f64>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct EffectiveMassesReply {
    method: String,
    #[serde(flatten)]
    values: Gated<EffectiveMasses>,
    /// Whether each carrier's masses have converged.
    checks: Vec<Finding>,
}

impl Request for EffectiveMassesRequest {
    fn run_id(&self) -> &str {
        &self.run_id
    }

    fn max_wait_s(&self) -> Option<f64> {
        self.max_wait_s
    }

    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn engine(&self, run: &RunData) -> Result<EngineKind> {
        ensure_applies(run)?;
        Ok(Bands::of(run)?.conditions.engine)
    }
}

fn ensure_applies(run: &RunData) -> Result<()> {
    ensure!(
        run.method.functional != Functional::Hse06,
        "HSE06 is evaluated at the band edges only, so the curvature of its bands is not known; \
         take the masses from a `gllbsc` or `pbe` run"
    );
    ensure!(
        (Bands::of(run)?.gap.as_ref()).is_some_and(|gap| gap.kind != GapKind::Zero),
        "the crystal has no gap, so it has no band edges to take masses at"
    );
    Ok(())
}

/// Computes the masses of the run's bands, and stores them.
pub(crate) fn compute(job: &mut Computation<'_>) -> Result<()> {
    ensure_applies(&job.run)?;
    let bands = Bands::of(&job.run)?;
    let gap = bands
        .described_gap(&job.run)
        .context("the crystal has no gap")?;
    let masses = EffectiveMasses {
        electron: Carrier::compute(&mut job.cache, bands, Kind::Electron, gap.conduction)?,
        hole: Carrier::compute(&mut job.cache, bands, Kind::Hole, gap.valence)?,
    };
    job.run.store(masses);
    Ok(())
}

impl EffectiveMasses {
    /// Each carrier with its name and its check.
    fn carriers(&self) -> [(&'static str, &'static str, &Carrier); 2] {
        [
            ("electron", ELECTRON_CHECK, &self.electron),
            ("hole", HOLE_CHECK, &self.hole),
        ]
    }
}

impl Property for EffectiveMasses {
    const NAME: &'static str = "effective_masses";
    const RESULT_FILE: &'static str = "effective_masses.json";
    const DEPENDS_ON: Dependency = Dependency::Property(Bands::NAME);

    type Request = EffectiveMassesRequest;
    type Reply = EffectiveMassesReply;

    fn gate() -> Option<Gate> {
        Some(bands::gap_gate())
    }

    fn add_rules(rules: Rules) -> Rules {
        rules.including([ELECTRON_CHECK, HOLE_CHECK])
    }

    fn parameters(job: &Computation<'_>, _request: &Self::Request) -> Result<Parameters> {
        Ok(Bands::of(&job.run)?.conditions.parameters)
    }

    fn compute(
        job: &mut Computation<'_>,
        _request: &Self::Request,
        conditions: &Conditions,
    ) -> Result<()> {
        bands::bring_up_to_date(job, conditions)?;
        compute(job)
    }

    fn findings(&self, _run: &RunData) -> Vec<Finding> {
        let finding = |(name, check, carrier): (&str, &str, &Carrier)| {
            let Some(error) = carrier.relative_uncertainty else {
                let detail = format!(
                    "the {name}'s band is flat or has no extremum at its edge, so it has no mass"
                );
                return Finding::warn(check, detail);
            };
            let detail = format!(
                "the {name} masses are uncertain by {:.0} % (limit {:.0})",
                100.0 * error,
                100.0 * TOLERANCE
            );
            if error < TOLERANCE {
                Finding::pass(check, detail)
            } else {
                Finding::warn(check, detail)
                    .with_fix("raise `ecut` in `calc_band_dos`, and take the masses again")
            }
        };
        self.carriers().map(finding).into()
    }

    fn reply(&self, view: RunView<'_>) -> Result<EffectiveMassesReply> {
        Ok(EffectiveMassesReply {
            method: view.run.method.label(),
            values: view.gated(self, self.clone())?,
            checks: self.findings(view.run),
        })
    }

    fn quantities(&self, run: &RunData) -> Vec<QuantityField> {
        let mut covers = Convergence::covers(run);
        covers.retain(|source| ["cutoff", "k-points"].contains(source));
        covers.push("step in k");
        let mut quantities = Vec::new();
        for (name, check, carrier) in self.carriers() {
            let mut add = |ending: String, pointer: String, mass: f64| {
                let uncertainty = carrier
                    .relative_uncertainty
                    .map(|share| rounded(share * mass));
                quantities.push(
                    QuantityField::number(format!("{name}_{ending}"), "")
                        .at(&format!("/{name}/{pointer}"))
                        .with_uncertainty(uncertainty, &covers)
                        .resting_on(bands::gap_gate().and(check)),
                );
            };
            for (index, &mass) in carrier.principal_masses.iter().flatten().enumerate() {
                add(
                    format!("mass_{}", index + 1),
                    format!("principal_masses/{index}"),
                    mass,
                );
            }
            for (field, mass) in [
                ("conductivity_mass", carrier.conductivity_mass),
                ("dos_mass", carrier.dos_mass),
            ] {
                if let Some(mass) = mass {
                    add(field.to_owned(), field.to_owned(), mass);
                }
            }
            for (direction, directed) in carrier.by_direction.iter().enumerate() {
                for (band, &mass) in directed.masses.iter().enumerate() {
                    let ending = format!("direction_{}_mass_{}", direction + 1, band + 1);
                    add(
                        ending,
                        format!("by_direction/{direction}/masses/{band}"),
                        mass,
                    );
                }
            }
        }
        quantities
    }
}
