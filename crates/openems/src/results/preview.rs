//! The mesh and the geometry as files, with or without a run.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;
use simgate_jail::JailedPath;

use super::summary::FORMAT_VERSION;
use crate::engine::{self, Engine};
use crate::mesh::{Mesh, MeshInfo};
use crate::scene::Scene;
use crate::workspace::Project;

pub(super) const MODEL_XML_FILE: &str = "model.xml";
pub(super) const MESH_INFO_FILE: &str = "mesh_info.json";
/// The original's assumptions: 10 000 steps at 11 million cells a second.
const SECONDS_PER_CELL: f64 = 10_000.0 / 11e6;

/// The mesh that a run would use.
#[derive(Debug, Serialize, JsonSchema)]
pub struct MeshPreview {
    #[serde(flatten)]
    mesh: MeshInfo,
    /// For 10 000 steps at 11 million cells a second. The `fast` method usually stops well before.
    estimated_s: f64,
    /// The geometry and grid, for AppCSXCAD.
    model_xml: String,
}

#[derive(Serialize)]
struct MeshFile<'a> {
    format_version: u32,
    #[serde(flatten)]
    mesh: MeshInfo,
    params: &'a IndexMap<String, f64>,
}

impl Project {
    /// Meshes the design without solving it, and writes the mesh's files to `results/`.
    pub fn preview_mesh(&self) -> Result<MeshPreview> {
        let (scene, mesh, parameters) = self.meshed_scene()?;
        self.write_preview("", &scene, &mesh, &parameters)
    }

    pub(crate) fn write_preview(
        &self,
        tag: &str,
        scene: &Scene,
        mesh: &Mesh,
        parameters: &IndexMap<String, f64>,
    ) -> Result<MeshPreview> {
        let folder = self.results(tag)?;
        let _lock = self.lock()?;
        write(&folder, scene, mesh, parameters)?;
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

    /// Opens the geometry in AppCSXCAD, on the machine where the server runs.
    pub fn open_viewer(&self) -> Result<MeshPreview> {
        const INSTEAD: &str = "`oems_show` draws the geometry instead";
        let has_screen = !cfg!(target_os = "linux")
            || ["DISPLAY", "WAYLAND_DISPLAY"]
                .iter()
                .any(|name| std::env::var_os(name).is_some());
        ensure!(
            has_screen,
            "the server has no screen, since `DISPLAY` is not set; {INSTEAD}"
        );
        let beside_engine = Engine::locate()?.with_file_name("AppCSXCAD");
        let viewer = which::which(beside_engine).or_else(|_| which::which("AppCSXCAD"));
        let viewer = viewer.with_context(|| format!("AppCSXCAD is not installed; {INSTEAD}"))?;
        let preview = self.preview_mesh()?;
        let mut command = simgate_jobs::command(viewer);
        command
            .arg(&preview.model_xml)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let mut window = command.spawn().context("cannot start AppCSXCAD")?;
        // Waiting keeps a closed viewer from staying a zombie.
        std::thread::spawn(move || window.wait());
        Ok(preview)
    }
}

pub(super) fn write(
    folder: &JailedPath,
    scene: &Scene,
    mesh: &Mesh,
    params: &IndexMap<String, f64>,
) -> Result<()> {
    folder
        .child(MODEL_XML_FILE)?
        .write(engine::model_xml(scene, mesh))?;
    let file = MeshFile {
        format_version: FORMAT_VERSION,
        mesh: mesh.info(),
        params,
    };
    folder.child(MESH_INFO_FILE)?.write_json(&file)
}
