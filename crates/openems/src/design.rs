//! A project's design, whether its model or its script describes it.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;
use simgate_antenna::mesh::Mesh;
use simgate_antenna::model::Model;
use simgate_antenna::review::Review;
use simgate_verifier::Finding;

use crate::script;
use crate::store::{MeshedDesign, Project, SCRIPT_FILE, script_file};
use crate::views::{self, MeshPreview, Viewer};

/// A model as `oems_query_setup` shows it.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Setup {
    #[serde(flatten)]
    model: Model,
    /// The script that this describes, if the project has no model in effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    built_by: Option<&'static str>,
    /// What the script builds and a model cannot express.
    #[serde(skip_serializing_if = "Option::is_none")]
    left_out: Option<Vec<String>>,
    /// A warning if `model.json` has unknown keys.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    checks: Vec<Finding>,
}

/// The project's model or, for a scripted project, a model that describes what the script builds.
pub fn setup(project: &Project) -> Result<Setup> {
    if !project.is_scripted() {
        return Ok(Setup {
            model: project.model()?.with_short_tables(),
            built_by: None,
            left_out: None,
            checks: Vec::from_iter(project.check_keys()),
        });
    }
    let mut design = script::inspect(project)??;
    design.scene.boundaries = Some(design.mesh.boundaries);
    Ok(Setup {
        model: Model::describing(project.name(), &design.scene, design.parameters)
            .with_short_tables(),
        built_by: Some(SCRIPT_FILE),
        left_out: Some(design.omitted),
        checks: Vec::new(),
    })
}

/// The design review of the project as it is now.
pub fn review(project: &Project) -> Result<Review> {
    if project.is_scripted() {
        return Ok(match script::inspect(project)? {
            Ok(design) => design.review(),
            Err(error) => Review::new(vec![script::failure(format_args!("{error:#}"))], None),
        });
    }
    let Review {
        mut checks, mesh, ..
    } = Review::of_model(&project.model()?);
    checks.extend(script_file::check_unused(project));
    checks.extend(project.check_keys());
    Ok(Review::new(checks, mesh))
}

/// The design's geometry on its mesh.
pub fn meshed(project: &Project) -> Result<MeshedDesign> {
    if project.is_scripted() {
        return Ok(script::inspect(project)??.into());
    }
    let model = project.model()?;
    let scene = model.scene()?;
    Ok(MeshedDesign {
        mesh: Mesh::of(&scene)?,
        scene,
        parameters: model.parameters().clone(),
    })
}

/// Meshes the design without solving it, and writes the mesh's files to `results/`.
pub fn preview_mesh(project: &Project) -> Result<MeshPreview> {
    views::write_preview(project, "", &meshed(project)?)
}

/// Opens the geometry in AppCSXCAD, on the machine where the server runs.
pub fn open_viewer(project: &Project) -> Result<MeshPreview> {
    let viewer = Viewer::find()?;
    let preview = preview_mesh(project)?;
    viewer.open(&preview)?;
    Ok(preview)
}
