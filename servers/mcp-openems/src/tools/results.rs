//! Reading, comparing and reporting results.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_gate::Effect;
use simgate_harness::{Call, Tool};
use simgate_openems::store::{self, ResultFolder, SweepResults, TableExcerpt};
use simgate_openems::views::{self, MatchProposal, MatchRequest, MeasurementComparison};
use simgate_verifier::Claim;

use super::{both_modes, full_mode_only};
use crate::OpenEms;

const DEFAULT_MAX_ROWS: usize = 60;
/// Cautious values for chip inductors and ceramic capacitors at a few gigahertz.
const DEFAULT_INDUCTOR_Q: f64 = 50.0;
const DEFAULT_CAPACITOR_Q: f64 = 200.0;

pub(super) fn tools() -> Vec<Tool<OpenEms>> {
    let reads = both_modes(Effect::Reads);
    let writes = both_modes(Effect::Updates);
    vec![
        Tool::new(
            "oems_get_results",
            "Gives the latest run's verdict, figures and files, and says whether the model has \
             changed since and whether its mesh was checked.",
            reads,
            |server,
             _,
             GetResults {
                 quantities,
                 tag,
                 project,
             }| {
                ResultFolder::of(&server.find_project(project)?, &tag)?.results_with(&quantities)
            },
        ),
        Tool::new(
            "verify_claims",
            "Checks what you are about to say against a run's sealed evidence, and answers each claim \
             with `supported`, `contradicted` (with the true value) or `no_evidence`. Say only what is \
             supported. A run has `f_res_ghz`, `s11_min_db`, `zin_re_ohm`, `zin_im_ohm`, `bw_mhz`, \
             `fbw_pct`, `f_low_ghz`, `f_high_ghz`, `Dmax_dBi`, `rad_efficiency_pct`, `gain_dBi`, \
             `realized_gain_dBi`, the other far-field figures, `sense` and `verdict`; with several \
             far fields add one's frequency, as in `gain_dBi@2.45GHz`. Any name that \
             `oems_get_results` takes in `quantities` can be claimed too. A convergence check has error bars such as `f_res_uncertainty`.",
            reads,
            |server, _, arguments: Claims| {
                let project = server.find_project(arguments.project)?;
                store::verify_claims(&project, arguments.run_id.as_deref(), &arguments.claims)
            },
        ),
        Tool::new(
            "oems_read_result_csv",
            "Gives evenly spread rows of a table under `results/`.",
            reads,
            |server, _, arguments: ReadTable| {
                let project = server.find_project(arguments.project)?;
                TableExcerpt::read(
                    &project,
                    &arguments.file_name,
                    arguments.max_rows.unwrap_or(DEFAULT_MAX_ROWS),
                )
            },
        ),
        Tool::new(
            "oems_sweep_results",
            "Gives the table of a parameter's latest sweep, as far as it has come.",
            reads,
            |server, _, SweptParameter { name, project }| {
                SweepResults::read(&server.find_project(project)?, &name)
            },
        ),
        super::pictures::tool(),
        Tool::new(
            "oems_compare_measurement",
            "Compares a network analyser's file with the simulated reflection: resonance, \
             depth and bandwidth. `oems_show` then draws both curves as `measurement`.",
            writes,
            compare,
        ),
        Tool::new(
            "oems_match",
            "Proposes L and pi networks in E24 values for the latest run. `oems_show` draws the \
             first as `matching`.",
            full_mode_only(Effect::Updates),
            propose_match,
        ),
        Tool::new(
            "oems_generate_markdown_report",
            "Writes a run's parameters, figures, plots and checks to `reporte.md`, in Spanish. If \
             the user has written in that file, the report gets another name.",
            writes,
            write_report,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct GetResults {
    /// Further quantities by name: `S21_db@2.4GHz`, the worst over a band as `S11_db@2.4-2.48GHz`,
    /// `S21_max_db@3-4GHz` or `S21_min_db@1-2GHz`, or `axial_ratio_db@2.45GHz,theta=0,phi=0`.
    #[serde(default)]
    quantities: Vec<String>,
    /// The tag of a sweep's point, such as `sweep_L_27p5` (default: the plain run).
    #[serde(default)]
    tag: String,
    /// Default: active.
    project: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Claims {
    /// From 1 to 50 statements.
    claims: Vec<Claim>,
    /// A `run_id` that a tool returned (default: the latest plain run).
    run_id: Option<String>,
    /// Default: active.
    project: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct ReadTable {
    /// Such as `s11.csv`, or `<tag>/s11.csv`.
    file_name: String,
    /// The row limit, 1 to 2000 (default 60).
    max_rows: Option<usize>,
    /// Default: active.
    project: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct SweptParameter {
    /// The parameter that was swept.
    name: String,
    /// Default: active.
    project: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Compare {
    /// A Touchstone file (`.s1p`, `.s2p`, `.ts`) or a `.csv` with headings, in the project's folder or the workspace.
    file_name: String,
    /// The file's port at which the antenna was measured (default 1).
    port: Option<usize>,
    /// The tag of a sweep's point (default: the plain run).
    #[serde(default)]
    tag: String,
    /// Default: active.
    project: Option<String>,
}

fn compare(server: &OpenEms, _: &Call<'_>, arguments: Compare) -> Result<MeasurementComparison> {
    let project = server.find_project(arguments.project)?;
    let results = ResultFolder::of(&project, &arguments.tag)?;
    views::compare_measurement(
        &results,
        &server.workspace,
        &arguments.file_name,
        arguments.port.unwrap_or(1),
    )
}

#[derive(Deserialize, JsonSchema)]
struct AskMatch {
    /// [low, high].
    band_ghz: [f64; 2],
    /// A measured Touchstone file to match instead.
    file_name: Option<String>,
    /// Default 50.
    inductor_q: Option<f64>,
    /// Default 200.
    capacitor_q: Option<f64>,
    /// Default: active.
    project: Option<String>,
}

fn propose_match(server: &OpenEms, _: &Call<'_>, arguments: AskMatch) -> Result<MatchProposal> {
    let request = MatchRequest {
        band_ghz: arguments.band_ghz,
        file_name: arguments.file_name,
        inductor_q: arguments.inductor_q.unwrap_or(DEFAULT_INDUCTOR_Q),
        capacitor_q: arguments.capacitor_q.unwrap_or(DEFAULT_CAPACITOR_Q),
    };
    let project = server.find_project(arguments.project)?;
    views::propose_match(&project, &server.workspace, &request)
}

#[derive(Deserialize, JsonSchema)]
struct WriteReport {
    /// The report's heading (default: from the project's name).
    #[serde(default)]
    title: String,
    /// The tag of a sweep's point (default: the plain run).
    #[serde(default)]
    tag: String,
    /// Default: active.
    project: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Written {
    file: String,
}

fn write_report(server: &OpenEms, _: &Call<'_>, arguments: WriteReport) -> Result<Written> {
    let project = server.find_project(arguments.project)?;
    let file = views::write_report(
        &ResultFolder::of(&project, &arguments.tag)?,
        &arguments.title,
    )?;
    Ok(Written {
        file: file.absolute().display().to_string(),
    })
}
