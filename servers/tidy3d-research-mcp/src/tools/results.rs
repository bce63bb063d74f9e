//! Tools that judge, read, compare and draw results.

use anyhow::{Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use simgate_gate::{Effect, Policy};
use simgate_harness::{Call, Picture, Tool};
use simgate_tidy3d::results::{
    self, Artifact, Comparison, ComparisonRequest, Normalized, Page, PageRequest, Part, View,
};
use simgate_tidy3d::simulation::Simulation;
use simgate_verifier::Claim;

use crate::Tidy3d;

pub(crate) fn tools() -> Vec<Tool<Tidy3d>> {
    vec![
        Tool::new(
            "normalize_local_result",
            "Judges a Tidy3D result file in the workspace (FDTD or mode solver) for divergence, field \
             decay, NaN and power above the input, and turns it into an artifact: a sealed folder with \
             `metadata.json` and `observables.csv`. Returns the `artifact_id`, the verdict with its \
             checks, and the main numbers. A `fail` verdict is an ordinary result: do not quote that \
             run's numbers.",
            Policy::new(Effect::Creates),
            normalize,
        ),
        Tool::new(
            "read_normalized_artifact",
            "Reads an artifact's verdict, its metadata and a page of its table, in which each row is one \
             value with its unit and coordinates. Spectra come first: transmission, mode power, \
             S-parameters, effective index, diffraction efficiency. Large fields are thinned, as the \
             metadata says. Narrow with `monitor`, `quantity` and `wavelength_um` rather than paging.",
            Policy::new(Effect::Reads),
            read,
        ),
        Tool::new(
            "compare_results",
            "Gives a convergence verdict across artifacts of one simulation run on finer grids or for \
             longer, such as the variants of `plan_convergence_study`. Only when `converged` is true are \
             the numbers final, under `results`; otherwise they are under `provisional`.",
            Policy::new(Effect::Creates),
            compare,
        ),
        Tool::new(
            "verify_claims",
            "Checks what you are about to say against sealed evidence, and answers each claim with \
             `supported`, `contradicted` (with the true value) or `no_evidence`. Only the watched \
             quantities of a converged comparison can be supported: one run's numbers are provisional, \
             and must be called so. Name a quantity with as much of its place as tells it apart, as in \
             `out: transmission at 1.55 um` or `n_eff at 1.55 um, mode 0`. `verdict` can always be claimed.",
            Policy::new(Effect::Reads),
            |server: &Tidy3d, _, Claims { run_id, claims }| {
                results::verify_claims(&server.private, &run_id, &claims)
            },
        ),
        Tool::picture(
            "show",
            "Draws a PNG. With `simulation_json` or `relative_path`: a cross-section of the simulation \
             with its sources, monitors and PML. With `artifact_id`: a spectrum, time signal, far field \
             or field of a result. Give exactly one of the three.",
            Policy::new(Effect::Updates),
            show,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct LocalResult {
    /// A `.hdf5` or `.hdf5.gz` file, relative to the workspace. No absolute path, `..` or symbolic link.
    relative_path: String,
}

fn normalize(server: &Tidy3d, _: &Call<'_>, local: LocalResult) -> Result<Normalized> {
    results::from_file(
        &server.private,
        &server.workspace.join(&local.relative_path)?,
    )
}

fn read(server: &Tidy3d, _: &Call<'_>, request: PageRequest) -> Result<Page> {
    Artifact::open(&server.private, &request.artifact_id)?.page(&request)
}

fn compare(server: &Tidy3d, _: &Call<'_>, request: ComparisonRequest) -> Result<Comparison> {
    results::compare(&server.private, &request)
}

#[derive(Deserialize, JsonSchema)]
struct Claims {
    /// A `comparison_id` or an `artifact_id`.
    run_id: String,
    /// From 1 to 50 statements.
    claims: Vec<Claim>,
}

#[derive(Deserialize, JsonSchema)]
struct Show {
    /// A simulation as JSON text.
    simulation_json: Option<String>,
    /// A simulation file in the workspace.
    relative_path: Option<String>,
    /// A result.
    artifact_id: Option<String>,
    /// The normal of the cut (default: every useful plane of a simulation; the thinnest side of a field's volume).
    axis: Option<Normal>,
    /// Where along `axis` to cut, in um (default: the middle).
    position_um: Option<f64>,
    /// Of a result (default: the first that has the quantity).
    monitor: Option<String>,
    /// Of a result: any that its artifact lists, or `E_squared` (default: the monitor's main one).
    quantity: Option<String>,
    /// Of a complex quantity (default: the magnitude; the real part of a permittivity or index).
    part: Option<Part>,
    /// Of a field: the nearest recorded wavelength is drawn (default: the middle one).
    wavelength_um: Option<f64>,
    /// Of a field in time, in s (default: the time of its peak).
    time_s: Option<f64>,
    /// The mode, from 0 (default: 0 for a field, all for a spectrum).
    mode_index: Option<u32>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Normal {
    X,
    Y,
    Z,
}

fn show(server: &Tidy3d, _: &Call<'_>, show: Show) -> Result<Picture> {
    let (axis, position_um) = (show.axis.map(|normal| normal as usize), show.position_um);
    let cut = View {
        axis,
        position_um,
        ..View::default()
    };
    let view = View {
        monitor: show.monitor,
        quantity: show.quantity,
        part: show.part,
        wavelength_um: show.wavelength_um,
        time_s: show.time_s,
        mode_index: show.mode_index,
        ..cut.clone()
    };
    let (png, mut details) = match (
        show.artifact_id,
        show.simulation_json.as_deref(),
        show.relative_path.as_deref(),
    ) {
        (Some(id), None, None) => {
            let plot = Artifact::open(&server.private, &id)?.picture(&server.workspace, &view)?;
            (plot.png, plot.details)
        }
        (None, json, path) if json.is_some() != path.is_some() => {
            ensure!(
                view == cut,
                "a simulation is drawn by `axis` and `position_um` alone; the other arguments need an `artifact_id`"
            );
            let section = Simulation::load(json, path, &server.workspace)?
                .cross_section(axis, position_um)?;
            (section.png, section.details)
        }
        _ => bail!("give exactly one of `simulation_json`, `relative_path` and `artifact_id`"),
    };
    let name = format!("{:.16}.png", simgate_verifier::sha256(&png));
    let file = server.private.child("_pictures")?.child(&name)?;
    file.write(&png)?;
    details["file"] = file.absolute().display().to_string().into();
    Ok(Picture { png, details })
}
