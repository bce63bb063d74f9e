//! What a caller is told of a mode solve.

use std::fmt::Write;

use schemars::JsonSchema;
use serde::Serialize;
use simgate_jail::JailedPath;
use simgate_verifier::{Finding, Record, Standing, Verdict};
use strum::IntoEnumIterator;

use super::Stored;
use super::judge::{Judged, coupling_pointer, figure_pointer};
use crate::model::Polarization;
use crate::modes::{Figure, ModeFigures};
use crate::notes::rounded;

/// A longer sweep is read from the artifact.
const MAX_SWEEP_ROWS: usize = 160;

/// A mode solve, or its progress.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ModeReply {
    /// `done`, or `running`: repeat the call to keep waiting.
    status: &'static str,
    #[serde(flatten)]
    result: Option<Done>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
struct Done {
    /// The id for `show`, `read_normalized_artifact` and `verify_claims`.
    artifact_id: String,
    verdict: Verdict,
    checks: Vec<Finding>,
    /// The point that `modes` describes. In a sweep it is the first.
    wavelength_um: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    width_um: Option<f64>,
    cladding_index: f64,
    /// By falling index.
    modes: Vec<ListedMode>,
    /// That of the first of `couplings`, if it is final.
    #[serde(skip_serializing_if = "Option::is_none")]
    coupling_length_um: Option<f64>,
    /// For two guides, the coupling of each polarization.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    couplings: Vec<ListedCoupling>,
    /// One row for each guided mode of each point. `branch` follows a mode through crossings.
    #[serde(skip_serializing_if = "Option::is_none")]
    sweep_csv: Option<String>,
    /// The sources of error that the error bars leave out.
    not_covered: [&'static str; 2],
    folder: String,
    /// The artifact's page, for a browser.
    record_html: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
struct ListedMode {
    /// False for a wave of the plane's walls, whose index means nothing, or one that radiates at once.
    guided: bool,
    n_eff: f64,
    n_eff_uncertainty: Option<f64>,
    n_group: Option<f64>,
    n_group_uncertainty: Option<f64>,
    loss_db_per_cm: Option<f64>,
    loss_uncertainty_db_per_cm: Option<f64>,
    te_fraction: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    effective_area_um2: Option<f64>,
    /// A slab has this in place of an area.
    #[serde(skip_serializing_if = "Option::is_none")]
    effective_thickness_um: Option<f64>,
    /// True if the loss includes light that escapes into a substrate or slab, or out of a bend.
    leaky: bool,
    /// The figures of a guided mode that are not final.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    provisional: Vec<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
struct ListedCoupling {
    polarization: Polarization,
    modes: [usize; 2],
    coupling_length_um: f64,
    uncertainty_um: f64,
    /// The share of the power that crosses over that length.
    max_transfer: f64,
    standing: Standing,
}

impl ModeReply {
    /// The answer while the solver works.
    pub fn running() -> Self {
        Self {
            status: "running",
            result: None,
        }
    }

    pub(super) fn of(
        stored: &Stored,
        judged: &Judged,
        record: &Record,
        folder: &JailedPath,
        page: Option<JailedPath>,
    ) -> Self {
        let point = &stored.points[0];
        let guided = point
            .modes
            .iter()
            .enumerate()
            .map(|(index, mode)| listed(mode, point.is_slab, provisional(judged, 0, index)));
        let unguided = point
            .unguided
            .iter()
            .map(|&[n_eff, te_fraction]| ListedMode {
                n_eff: digits(n_eff, 4),
                te_fraction: digits(te_fraction, 3),
                ..ListedMode::default()
            });
        let couplings = point
            .couplings
            .iter()
            .enumerate()
            .map(|(index, it)| ListedCoupling {
                polarization: it.polarization,
                modes: it.modes,
                coupling_length_um: digits(it.length_um.value, 6),
                uncertainty_um: error_bar(it.length_um.uncertainty()),
                max_transfer: digits(it.max_transfer, 3),
                standing: judged.standing(&coupling_pointer(0, index)),
            });
        let couplings: Vec<ListedCoupling> = couplings.collect();
        let done = Done {
            artifact_id: record.run_id.clone(),
            verdict: record.verdict,
            checks: record.judgement.checks().to_vec(),
            wavelength_um: point.wavelength_um,
            width_um: point.width_um,
            cladding_index: digits(point.cladding_index, 7),
            modes: guided.chain(unguided).collect(),
            coupling_length_um: couplings
                .first()
                .filter(|it| it.standing == Standing::Final)
                .map(|it| it.coupling_length_um),
            couplings,
            sweep_csv: (stored.points.len() > 1).then(|| sweep(stored, judged)),
            not_covered: ["material data", "fabrication and roughness"],
            folder: folder.absolute().display().to_string(),
            record_html: page.map(|it| it.absolute().display().to_string()),
        };
        Self {
            status: "done",
            result: Some(done),
        }
    }
}

fn provisional(judged: &Judged, point: usize, mode: usize) -> Vec<String> {
    let figures = Figure::iter()
        .filter(|&it| judged.standing(&figure_pointer(point, mode, it)) != Standing::Final);
    figures.map(|it| it.to_string()).collect()
}

fn listed(mode: &ModeFigures, is_slab: bool, provisional: Vec<String>) -> ListedMode {
    let area = digits(mode.effective_area.value, 5);
    ListedMode {
        guided: true,
        n_eff: digits(mode.n_eff.value, 8),
        n_eff_uncertainty: Some(error_bar(mode.n_eff.uncertainty())),
        n_group: Some(digits(mode.n_group.value, 7)),
        n_group_uncertainty: Some(error_bar(mode.n_group.uncertainty())),
        loss_db_per_cm: Some(digits(mode.loss.value, 7)),
        loss_uncertainty_db_per_cm: Some(error_bar(mode.loss.uncertainty())),
        te_fraction: (mode.te_fraction.value * 1e4).round() / 1e4,
        effective_area_um2: (!is_slab).then_some(area),
        effective_thickness_um: is_slab.then_some(area),
        leaky: mode.is_leaky,
        provisional,
    }
}

fn sweep(stored: &Stored, judged: &Judged) -> String {
    let mut text = "width_um,wavelength_um,mode,branch,n_eff,n_eff_uncertainty,n_group,loss_db_per_cm,te_fraction,effective_area,coupling_length_um,provisional\n".to_owned();
    let points = stored.points.iter().enumerate();
    let rows: Vec<_> = points
        .flat_map(|(position, point)| {
            (0..point.modes.len()).map(move |index| (position, point, index))
        })
        .collect();
    for &(position, point, index) in rows.iter().take(MAX_SWEEP_ROWS) {
        let mode = &point.modes[index];
        let mut provisional = provisional(judged, position, index);
        let coupling = point.couplings.iter().position(|it| it.modes[0] == index);
        if coupling
            .is_some_and(|it| judged.standing(&coupling_pointer(position, it)) != Standing::Final)
        {
            provisional.push("coupling_length".to_owned());
        }
        let optional =
            |value: Option<f64>| value.map_or(String::new(), |it| digits(it, 6).to_string());
        let _ = writeln!(
            text,
            "{},{},{index},{},{:.6},{:.1e},{:.4},{},{:.3},{},{},{}",
            optional(point.width_um),
            digits(point.wavelength_um, 8),
            mode.branch,
            mode.n_eff.value,
            error_bar(mode.n_eff.uncertainty()),
            mode.n_group.value,
            rounded(mode.loss.value),
            mode.te_fraction.value,
            digits(mode.effective_area.value, 4),
            optional(coupling.map(|it| point.couplings[it].length_um.value)),
            provisional.join(" ")
        );
    }
    if rows.len() > MAX_SWEEP_ROWS {
        let _ = writeln!(
            text,
            "# {} more rows are in the artifact; use `read_normalized_artifact`",
            rows.len() - MAX_SWEEP_ROWS
        );
    }
    text
}

/// The value to this many significant digits.
fn digits(value: f64, count: usize) -> f64 {
    format!("{value:.*e}", count - 1).parse().unwrap_or(value)
}

/// An error bar to two digits, never rounded down.
fn error_bar(value: f64) -> f64 {
    let unit = 10_f64.powf(value.log10().floor() - 1.0);
    if unit.is_normal() {
        digits((value / unit).ceil() * unit, 2)
    } else {
        value
    }
}
