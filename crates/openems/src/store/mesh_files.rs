//! The files that describe a mesh, which exist with or without a run.

use anyhow::Result;
use indexmap::IndexMap;
use serde::Serialize;
use simgate_antenna::mesh::{Mesh, MeshInfo};
use simgate_antenna::scene::Scene;

use crate::engine;

pub(crate) const MODEL_XML_FILE: &str = "model.xml";
pub(super) const MESH_INFO_FILE: &str = "mesh_info.json";
const FORMAT_VERSION: u32 = 1;

/// A design's scene and mesh, with the parameter values that produced them.
#[derive(Debug)]
pub struct MeshedDesign {
    pub(crate) scene: Scene,
    pub(crate) mesh: Mesh,
    pub(crate) parameters: IndexMap<String, f64>,
}

#[derive(Serialize)]
struct MeshInfoFile<'a> {
    format_version: u32,
    #[serde(flatten)]
    mesh: MeshInfo,
    params: &'a IndexMap<String, f64>,
}

/// The name and the content of each file.
pub(crate) fn contents(
    scene: &Scene,
    mesh: &Mesh,
    params: &IndexMap<String, f64>,
) -> Result<[(&'static str, String); 2]> {
    let info = MeshInfoFile {
        format_version: FORMAT_VERSION,
        mesh: mesh.info(),
        params,
    };
    Ok([
        (MODEL_XML_FILE, engine::model_xml(scene, mesh)),
        (MESH_INFO_FILE, serde_json::to_string_pretty(&info)? + "\n"),
    ])
}
