//! The mesh and the geometry of a design before it is solved.

use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Serialize;
use simgate_antenna::check::Check;
use simgate_antenna::mesh::MeshInfo;
use simgate_antenna::scene::Scene;
use simgate_antenna::units::to_significant_digits;
use simgate_variables::openems::{DISPLAY, WAYLAND_DISPLAY};

use crate::engine::{self, Engine};
use crate::store::latest_run::LatestRun;
use crate::store::mesh_files::{self, MODEL_XML_FILE};
use crate::store::{MeshedDesign, Project, ResultFolder, evidence};

/// The most by which the project's latest run may change an estimate, as a factor.
const MAX_CORRECTION: f64 = 10.0;

/// The mesh that a run would use.
#[derive(Debug, Serialize, JsonSchema)]
pub struct MeshPreview {
    #[serde(flatten)]
    mesh: MeshInfo,
    /// The engine's time for one run, on the cores that a job gets here.
    estimated_s: f64,
    /// What makes the run long.
    costliest: String,
    /// The geometry and grid, for AppCSXCAD.
    model_xml: String,
}

/// Writes the mesh's files to the results with this tag.
pub fn write_preview(project: &Project, tag: &str, design: &MeshedDesign) -> Result<MeshPreview> {
    let MeshedDesign {
        scene,
        mesh,
        parameters,
    } = design;
    let cores = simgate_jobs::cores()?;
    let estimated_s = engine::estimated_s(scene, mesh, false, cores)
        * correction(project, scene, cores).unwrap_or(1.0);
    let costliest = mesh.costliest_feature(scene);
    let folder = project.results(tag)?;
    let _lock = project.lock()?;
    for (name, content) in mesh_files::contents(scene, mesh, parameters)? {
        project.write_in_place(&folder.child(name)?, content.as_bytes())?;
    }
    Ok(MeshPreview {
        mesh: mesh.info(),
        estimated_s: to_significant_digits(estimated_s, 2),
        costliest,
        model_xml: folder
            .child(MODEL_XML_FILE)?
            .absolute()
            .display()
            .to_string(),
    })
}

/// The time of the project's latest run over its estimate, if it had the method of `scene`. That
/// allows for this machine's speed and for how long this design rings.
fn correction(project: &Project, scene: &Scene, cores: usize) -> Option<f64> {
    let latest = LatestRun::of(&ResultFolder::of(project, "").ok()?).ok()?;
    let mesh = evidence::MESH.read(&latest.run).ok()?;
    let LatestRun {
        scene: solved,
        solution,
        ..
    } = &latest;
    let has_reused_passes =
        (solution.checks.iter()).any(|finding| finding.is_of(Check::PassesReused));
    let all_ports = solution.responses.len() == solved.ports.len();
    let ratio = solution.engine_s / engine::estimated_s(solved, &mesh, all_ports, cores);
    (solved.method == scene.method && !has_reused_passes && ratio > 0.0)
        .then(|| ratio.clamp(MAX_CORRECTION.recip(), MAX_CORRECTION))
}

/// AppCSXCAD, on a machine that has a screen.
#[derive(Debug)]
pub struct Viewer {
    program: PathBuf,
}

impl Viewer {
    pub fn find() -> Result<Self> {
        const ALTERNATIVE: &str = "`oems_show` draws the geometry instead";
        let has_screen = !cfg!(target_os = "linux")
            || DISPLAY.text().is_some()
            || WAYLAND_DISPLAY.text().is_some();
        ensure!(
            has_screen,
            "the server has no screen, since `{DISPLAY}` is not set; {ALTERNATIVE}"
        );
        let beside_engine = Engine::locate()?.with_file_name("AppCSXCAD");
        let program = which::which(beside_engine).or_else(|_| which::which("AppCSXCAD"));
        let program =
            program.with_context(|| format!("AppCSXCAD is not installed; {ALTERNATIVE}"))?;
        Ok(Self { program })
    }

    /// Opens the previewed geometry in a window of its own.
    pub fn open(&self, preview: &MeshPreview) -> Result<()> {
        let mut command = simgate_jobs::command(&self.program);
        command
            .arg(&preview.model_xml)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let mut window = command.spawn().context("cannot start AppCSXCAD")?;
        // Waiting reaps the process, which would otherwise be a zombie once the window is closed.
        std::thread::spawn(move || window.wait());
        Ok(())
    }
}
