//! The volume and the bulk modulus of a bulk crystal, from its energy and pressure by volume.

mod curve;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_report::{Chart, Series};
use simgate_verifier::{Finding, Gate, Rules, Status};
use strum::IntoEnumIterator;

use self::curve::Curve;
use super::{
    Computation, Gated, OutputFile, Plot, Property, QuantityField, Request, RunData, RunView,
    check_parameters, rounded,
};
use crate::cache::{Conditions, Parameters};
use crate::engine::{EngineKind, Functional, MethodChoice};

const VOLUME: &str = "volume_per_atom_a3";
const BULK_MODULUS: &str = "bulk_modulus_gpa";
const PLOT: Plot = Plot {
    file: "equation_of_state.png",
    caption: "Equation of state",
};
const TABLE: &str = "equation_of_state.csv";
/// The straight pieces in which the fitted curve is drawn.
const PLOT_SEGMENTS: u32 = 60;

#[derive(Clone, Copy, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "snake_case")]
enum Check {
    EosConvergence,
    EosFit,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EquationOfState {
    curve: Curve,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct EquationOfStateRequest {
    /// A run of a bulk crystal, which may only have been fetched.
    run_id: String,
    /// The cutoff to start from in eV, 100 to 2500. It is raised as needed.
    ecut: Option<f64>,
    /// The k-points to start from, as their number on an axis times its length in Å, 1 to 200.
    kpts_density: Option<f64>,
    /// `pbe`, `pbesol` or `lda` (default: the run's). Another one starts a new run.
    functional: Option<Functional>,
    /// Spin-orbit coupling, which enters energies only on `qe` and `vasp` (default: as the run).
    spin_orbit: Option<bool>,
    /// `gpaw`, `qe` or `vasp` (default: the run's last engine, else `gpaw`).
    engine: Option<EngineKind>,
    /// Seconds to wait before answering `running` (default 45). The work goes on.
    max_wait_s: Option<f64>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct EquationOfStateReply {
    method: String,
    engine: &'static str,
    /// The cutoff and k-grid that were reached.
    settings: String,
    #[serde(flatten)]
    values: Gated<Values>,
    checks: Vec<Finding>,
}

/// At zero temperature, without the motion of the nuclei.
#[derive(Debug, Serialize, JsonSchema)]
struct Values {
    volume_per_atom_a3: f64,
    volume_uncertainty_a3: Option<f64>,
    bulk_modulus_gpa: f64,
    bulk_modulus_uncertainty_gpa: Option<f64>,
    /// By the pressure. No check converges it.
    bulk_modulus_derivative: f64,
    equation_of_state_png: String,
    equation_of_state_csv: String,
}

impl Request for EquationOfStateRequest {
    fn run_id(&self) -> &str {
        &self.run_id
    }

    fn max_wait_s(&self) -> Option<f64> {
        self.max_wait_s
    }

    fn check(&self) -> Result<()> {
        check_parameters(self.ecut, self.kpts_density)
    }

    fn method(&self) -> MethodChoice {
        MethodChoice::new(self.functional, self.spin_orbit)
    }

    fn engine(&self, run: &RunData) -> Result<EngineKind> {
        let engine = self.engine.unwrap_or(run.engine);
        let method = self.method().applied_to(&run.method);
        ensure!(
            run.structure().is_bulk(),
            "a layer or wire has no volume of its own; `relax_structure` with `relax_cell` gives its lattice constants"
        );
        ensure!(
            !method.functional.corrects_gap(),
            "{} gives only gaps here, and no energies; give `functional` as `pbe`, `pbesol` or `lda`",
            method.functional
        );
        ensure!(
            !method.spin_orbit || engine.capabilities().couples_ground_state(&method),
            "on this engine spin-orbit coupling does not enter the energy; set `spin_orbit` to false, or use `qe`"
        );
        Ok(engine)
    }
}

fn gate() -> Gate {
    Gate::of(Check::iter())
}

impl EquationOfState {
    fn conditions(&self) -> &Conditions {
        &self.curve.ladders.conditions
    }

    fn table(&self) -> Result<Vec<u8>> {
        let mut table = csv::Writer::from_writer(Vec::new());
        table.write_record([VOLUME, "energy_mev_per_atom", "pressure_gpa"])?;
        for point in &self.curve.points {
            let energy_mev = 1e3 * (point.energy_ev - self.curve.lowest_energy_ev());
            table.serialize([point.volume_a3, energy_mev, point.pressure_gpa].map(rounded))?;
        }
        Ok(table.into_inner()?)
    }

    fn chart(&self, title: &str) -> Chart {
        let (curve, lowest_ev) = (&self.curve, self.curve.lowest_energy_ev());
        let volumes_a3 = curve.points.iter().map(|point| point.volume_a3);
        let smallest_a3 = volumes_a3.clone().fold(f64::MAX, f64::min);
        let step_a3 = (volumes_a3.fold(0.0, f64::max) - smallest_a3) / f64::from(PLOT_SEGMENTS);
        let fitted = (0..=PLOT_SEGMENTS)
            .map(|segment| smallest_a3 + f64::from(segment) * step_a3)
            .map(|volume_a3| (volume_a3, 1e3 * curve.fitted_energy_ev(volume_a3)));
        let computed =
            (curve.points.iter()).map(|it| (it.volume_a3, 1e3 * (it.energy_ev - lowest_ev)));
        Chart::new(title, "Volume (Å³/atom)", "Energy (meV/atom)")
            .series(Series::line("Birch-Murnaghan fit of the pressures", fitted))
            .series(Series::points("Computed", computed))
            .vertical_line(&format!("{:.2} Å³", curve.fit.volume), curve.fit.volume)
    }
}

impl Property for EquationOfState {
    const NAME: &'static str = "equation_of_state";
    const RESULT_FILE: &'static str = "equation_of_state.json";
    const PLOTS: &'static [Plot] = &[PLOT];

    type Request = EquationOfStateRequest;
    type Reply = EquationOfStateReply;

    fn gate() -> Option<Gate> {
        Some(gate())
    }

    fn add_rules(rules: Rules) -> Rules {
        rules.including(Check::iter())
    }

    fn parameters(job: &Computation<'_>, request: &Self::Request) -> Result<Parameters> {
        Ok(job
            .best_parameters()?
            .overridden(request.ecut, request.kpts_density))
    }

    fn compute(job: &mut Computation<'_>, _: &Self::Request, start: &Conditions) -> Result<()> {
        let curve = Curve::compute(&mut job.cache, start)?;
        job.run.store(Self { curve });
        Ok(())
    }

    fn findings(&self, _run: &RunData) -> Vec<Finding> {
        let fit = match self.curve.inconsistency() {
            Some(cause) => Finding::warn(Check::EosFit, cause).with_fix(
                "raise `ecut` and `kpts_density`, and give a magnet its `initial_moments`",
            ),
            None => Finding::pass(
                Check::EosFit,
                "the pressures and the energies lie on one curve; the crystal's symmetry was kept",
            ),
        };
        let ladders = &self.curve.ladders;
        vec![ladders.finding(Check::EosConvergence, Status::Warn), fit]
    }

    fn reply(&self, view: RunView<'_>) -> Result<EquationOfStateReply> {
        let (curve, conditions) = (&self.curve, self.conditions());
        let values = Values {
            volume_per_atom_a3: rounded(curve.fit.volume),
            volume_uncertainty_a3: curve.volume_uncertainty_a3().map(rounded),
            bulk_modulus_gpa: rounded(curve.fit.bulk_modulus),
            bulk_modulus_uncertainty_gpa: curve.modulus_uncertainty_gpa().map(rounded),
            bulk_modulus_derivative: rounded(curve.fit.derivative),
            equation_of_state_png: view.file_path::<Self>(PLOT.file)?,
            equation_of_state_csv: view.file_path::<Self>(TABLE)?,
        };
        Ok(EquationOfStateReply {
            method: conditions.method.label(),
            engine: conditions.engine.label(),
            settings: conditions.label(),
            values: view.gated(self, values)?,
            checks: self.findings(view.run),
        })
    }

    fn quantities(&self, _run: &RunData) -> Vec<QuantityField> {
        let covers = [self.curve.ladders.covers(), vec!["fit"]].concat();
        let checked = |name, unit, uncertainty: Option<f64>| {
            QuantityField::number(name, unit)
                .with_uncertainty(uncertainty.map(rounded), &covers)
                .resting_on(gate())
        };
        vec![
            checked(VOLUME, "Å³", self.curve.volume_uncertainty_a3()),
            checked(BULK_MODULUS, "GPa", self.curve.modulus_uncertainty_gpa()),
            QuantityField::number("bulk_modulus_derivative", ""),
        ]
    }

    fn files(&self, view: RunView<'_>) -> Result<Vec<OutputFile>> {
        let chart = self.chart(&view.plot_title::<Self>(self.conditions()));
        Ok(vec![
            OutputFile::new(PLOT.file, chart.png()?),
            OutputFile::new(TABLE, self.table()?),
        ])
    }
}
