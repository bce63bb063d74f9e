//! The absorption of independent particles, and the efficiency limit of a solar cell made of a film.

mod spectrum;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_bands::{GapKind, Spectrum, bin_centre_ev};
use simgate_report::{Chart, Series};
use simgate_verifier::{Finding, Gate, Rules};

use super::bands::{self, Bands};
use super::convergence::Convergence;
use super::{
    Computation, Dependency, Gated, OutputFile, Plot, Property, QuantityField, Request, RunData,
    RunView, check_range, rounded,
};
use crate::cache::{Conditions, Parameters};
use crate::engine::EngineKind;
use crate::engine::grid_label;

const PLOT: Plot = Plot {
    file: "absorption.png",
    caption: "Absorption of independent particles",
};
const TABLE: &str = "absorption.csv";
const CHECK: &str = "absorption_convergence";
const DEFAULT_THICKNESS_UM: f64 = 0.5;
/// The range of the plot's absorption coefficients, in 1/cm.
const PLOTTED_PER_CM: [f64; 2] = [1e2, 3e6];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Absorption {
    spectrum: Spectrum,
    thickness_um: f64,
    /// From coarse to fine.
    grids: Vec<[usize; 3]>,
    allowed_ev: f64,
    allowed_uncertainty_ev: Option<f64>,
    /// As a fraction.
    efficiency: f64,
    /// `None` unless the run's settings and the grids have converged.
    efficiency_uncertainty: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AbsorptionRequest {
    /// A run of a bulk crystal that has bands with a gap.
    run_id: String,
    /// The film's thickness in µm, 0.001 to 10 (default 0.5).
    thickness_um: Option<f64>,
    /// Seconds to wait before answering `running` (default 45). The work goes on.
    max_wait_s: Option<f64>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct AbsorptionReply {
    method: String,
    #[serde(flatten)]
    values: Gated<AbsorptionValues>,
    checks: Vec<Finding>,
}

#[derive(Debug, Serialize, JsonSchema)]
struct AbsorptionValues {
    /// The lowest direct transition that light can drive.
    allowed_gap_ev: f64,
    /// The limit for one junction under AM1.5G sunlight at 25 °C.
    solar_efficiency_pct: f64,
    solar_efficiency_uncertainty_pct: Option<f64>,
    thickness_um: f64,
    absorption_png: String,
    absorption_csv: String,
}

impl Request for AbsorptionRequest {
    fn run_id(&self) -> &str {
        &self.run_id
    }

    fn max_wait_s(&self) -> Option<f64> {
        self.max_wait_s
    }

    fn check(&self) -> Result<()> {
        check_thickness(self.thickness_um)
    }

    fn engine(&self, run: &RunData) -> Result<EngineKind> {
        ensure_applies(run)?;
        Ok(Bands::of(run)?.conditions.engine)
    }
}

/// A thicker film absorbs with the help of phonons too, which are left out.
pub(crate) fn check_thickness(thickness_um: Option<f64>) -> Result<()> {
    check_range("thickness_um", thickness_um, 0.001..=10.0)
}

fn ensure_applies(run: &RunData) -> Result<()> {
    let bands = Bands::of(run)?;
    bands.conditions.engine.capabilities().ensure_optics()?;
    ensure!(
        (bands.gap.as_ref()).is_some_and(|gap| gap.kind != GapKind::Zero),
        "the crystal has no gap, and the absorption of free carriers is not modelled"
    );
    ensure!(
        run.structure().is_bulk() && !run.method.has_spin(),
        "absorption is offered for bulk crystals with no magnetic moment; in a layer or a magnet, independent particles describe it poorly"
    );
    Ok(())
}

/// Computes the absorption of the run's bands, and stores it.
pub(crate) fn compute(job: &mut Computation<'_>, thickness_um: Option<f64>) -> Result<()> {
    ensure_applies(&job.run)?;
    let thickness_um = thickness_um.unwrap_or(DEFAULT_THICKNESS_UM);
    let absorption = spectrum::compute(&mut job.cache, &job.run, thickness_um)?;
    job.run.store(absorption);
    Ok(())
}

impl Absorption {
    fn table(&self) -> Result<Vec<u8>> {
        let mut table = csv::Writer::from_writer(Vec::new());
        table.write_record([
            "energy_ev",
            "epsilon_real",
            "epsilon_imaginary",
            "absorption_per_cm",
        ])?;
        let Spectrum { real, imaginary } = &self.spectrum;
        for (bin, per_cm) in self.spectrum.absorption_per_cm().into_iter().enumerate() {
            table.serialize(
                [
                    bin_centre_ev(bin),
                    real[bin],
                    imaginary[bin],
                    per_cm.round(),
                ]
                .map(rounded),
            )?;
        }
        Ok(table.into_inner()?)
    }
}

impl Property for Absorption {
    const NAME: &'static str = "absorption";
    const RESULT_FILE: &'static str = "absorption.json";
    const PLOTS: &'static [Plot] = &[PLOT];
    const DEPENDS_ON: Dependency = Dependency::Property(Bands::NAME);

    type Request = AbsorptionRequest;
    type Reply = AbsorptionReply;

    fn gate() -> Option<Gate> {
        Some(bands::gap_gate())
    }

    fn add_rules(rules: Rules) -> Rules {
        rules.including([CHECK])
    }

    fn parameters(job: &Computation<'_>, _request: &Self::Request) -> Result<Parameters> {
        Ok(Bands::of(&job.run)?.conditions.parameters)
    }

    fn compute(
        job: &mut Computation<'_>,
        request: &Self::Request,
        conditions: &Conditions,
    ) -> Result<()> {
        bands::bring_up_to_date(job, conditions)?;
        compute(job, request.thickness_um)
    }

    fn findings(&self, _run: &RunData) -> Vec<Finding> {
        let sizes: Vec<_> = self.grids.iter().copied().map(grid_label).collect();
        let limit_pct = 100.0 * spectrum::GRID_TOLERANCE;
        vec![
            match (self.efficiency_uncertainty, self.allowed_uncertainty_ev) {
                (Some(_), _) => Finding::pass(
                    CHECK,
                    format!(
                        "the efficiency settles to {limit_pct} point on the grids {}; excitons and phonons are left out",
                        sizes.join(", ")
                    ),
                ),
                (None, Some(_)) => Finding::warn(
                    CHECK,
                    format!(
                        "the efficiency does not settle to {limit_pct} point on the grids {}",
                        sizes.join(", ")
                    ),
                ),
                (None, None) => {
                    Finding::skip(CHECK, "the convergence of the bands has not been checked")
                        .with_fix("call `calc_absorption` once the run has passed")
                }
            },
        ]
    }

    fn reply(&self, view: RunView<'_>) -> Result<AbsorptionReply> {
        let values = AbsorptionValues {
            allowed_gap_ev: rounded(self.allowed_ev),
            solar_efficiency_pct: rounded(100.0 * self.efficiency),
            solar_efficiency_uncertainty_pct: self
                .efficiency_uncertainty
                .map(|error| rounded(100.0 * error)),
            thickness_um: self.thickness_um,
            absorption_png: view.file_path::<Self>(PLOT.file)?,
            absorption_csv: view.file_path::<Self>(TABLE)?,
        };
        Ok(AbsorptionReply {
            method: view.run.method.label(),
            values: view.gated(self, values)?,
            checks: self.findings(view.run),
        })
    }

    fn quantities(&self, run: &RunData) -> Vec<QuantityField> {
        let covers = Convergence::covers(run);
        let efficiency_pct = self
            .efficiency_uncertainty
            .map(|error| rounded(100.0 * error));
        let mut allowed = QuantityField::number("allowed_gap_ev", "eV");
        if let Some(uncertainty_ev) = self.allowed_uncertainty_ev {
            allowed = (allowed.with_uncertainty(Some(rounded(uncertainty_ev)), &covers))
                .resting_on(bands::gap_gate());
        }
        let efficiency = QuantityField::number("solar_efficiency_pct", "%")
            .with_uncertainty(
                efficiency_pct,
                &[covers, vec!["grid of the transitions"]].concat(),
            )
            .resting_on(bands::gap_gate().and(CHECK));
        vec![allowed, efficiency]
    }

    fn files(&self, view: RunView<'_>) -> Result<Vec<OutputFile>> {
        let title = view.plot_title::<Self>(&Bands::of(view.run)?.conditions);
        let [least, most] = PLOTTED_PER_CM;
        let coefficients = self.spectrum.absorption_per_cm().into_iter().enumerate();
        let points =
            coefficients.map(|(bin, per_cm)| (bin_centre_ev(bin), per_cm.max(least / 2.0)));
        let chart = Chart::new(
            &title,
            "Photon energy (eV)",
            "Absorption coefficient (1/cm)",
        )
        .log_y()
        .y_range(least, most)
        .series(Series::line("", points))
        .vertical_line(
            &format!("Lowest allowed, {:.2} eV", self.allowed_ev),
            self.allowed_ev,
        );
        Ok(vec![
            OutputFile::new(PLOT.file, chart.png()?),
            OutputFile::new(TABLE, self.table()?),
        ])
    }
}
