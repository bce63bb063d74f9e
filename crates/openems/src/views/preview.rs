//! The mesh and the geometry of a design before it is solved.

use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Serialize;
use simgate_antenna::mesh::MeshInfo;
use simgate_variables::openems::{DISPLAY, WAYLAND_DISPLAY};

use crate::engine::Engine;
use crate::store::mesh_files::{self, MODEL_XML_FILE};
use crate::store::{MeshedDesign, Project};

/// The estimate of the original Python server: 10 000 steps at 11 million cells a second.
const SECONDS_PER_CELL: f64 = 10_000.0 / 11e6;

/// The mesh that a run would use.
#[derive(Debug, Serialize, JsonSchema)]
pub struct MeshPreview {
    #[serde(flatten)]
    mesh: MeshInfo,
    /// Assumes 10 000 steps at 11 million cells a second. The `fast` method usually stops sooner.
    estimated_s: f64,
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
    let folder = project.results(tag)?;
    let _lock = project.lock()?;
    for (name, content) in mesh_files::contents(scene, mesh, parameters)? {
        project.write_in_place(&folder.child(name)?, content.as_bytes())?;
    }
    Ok(MeshPreview {
        mesh: mesh.info(),
        estimated_s: (mesh.cells() as f64 * SECONDS_PER_CELL).ceil(),
        model_xml: folder
            .child(MODEL_XML_FILE)?
            .absolute()
            .display()
            .to_string(),
    })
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
