//! Tools that judge, read, compare and draw results.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use simgate_gate::{Effect, Policy};
use simgate_harness::{Call, Picture, Tool};
use simgate_tidy3d::artifacts::{
    self, Artifact, Comparison, ComparisonRequest, Normalized, Page, PageRequest,
};
use simgate_tidy3d::pictures::{self, ShowRequest, StoredPicture};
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
             metadata says. Narrow with `monitor`, `quantity` and `wavelength_um` rather than paging. \
             With `log` it reads the solver's log.",
            Policy::new(Effect::Reads),
            read,
        ),
        Tool::new(
            "compare_results",
            "Gives a convergence verdict across artifacts of one simulation run on finer grids or for \
             longer, such as the variants of `plan_convergence_study`. Each quantity and mode is judged \
             alone: final numbers are under `results`, with their error bars, and the others under \
             `provisional`. Quote a final number with its `uncertainty`.",
            Policy::new(Effect::Creates),
            compare,
        ),
        Tool::new(
            "verify_claims",
            "Checks what you are about to say against sealed evidence, and answers each claim with \
             `supported`, `contradicted` (with the true value) or `no_evidence`. Only the final \
             values of a comparison or a mode solve can be supported: one run's numbers are provisional, \
             and must be called so. Name a quantity with as much of its place as tells it apart, as in \
             `out: transmission at 1.55 um` or `n_eff at 1.55 um, mode 0`. `verdict` can always be claimed.",
            Policy::new(Effect::Reads),
            |server: &Tidy3d, _, Claims { run_id, claims }| {
                artifacts::verify_claims(&server.folders, &run_id, &claims)
            },
        ),
        Tool::picture(
            "show",
            "Draws a PNG. With `simulation_json` or `relative_path`: a cross-section of the simulation \
             with its sources, monitors and PML. With `artifact_id`: a spectrum, time signal, far field \
             or field of a result, or a mode solve's field or dispersion. Give exactly one of the three.",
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
    artifacts::from_file(
        &server.folders.private,
        &server.folders.workspace.join(&local.relative_path)?,
    )
}

fn read(server: &Tidy3d, _: &Call<'_>, request: PageRequest) -> Result<Page> {
    Artifact::open(&server.folders.private, &request.artifact_id)?.page(&request)
}

fn compare(server: &Tidy3d, _: &Call<'_>, request: ComparisonRequest) -> Result<Comparison> {
    artifacts::compare(&server.folders, &request)
}

#[derive(Deserialize, JsonSchema)]
struct Claims {
    /// A `comparison_id` or an `artifact_id`.
    run_id: String,
    /// From 1 to 50 statements.
    claims: Vec<Claim>,
}

fn show(server: &Tidy3d, _: &Call<'_>, request: ShowRequest) -> Result<Picture> {
    let StoredPicture { png, details } = pictures::show(&server.folders, request)?;
    Ok(Picture { png, details })
}
