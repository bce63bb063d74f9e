//! A board's files, in and out.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use simgate_antenna::model::Expression;
use simgate_gate::Effect;
use simgate_harness::{Call, Picture, Tool};
use simgate_openems::layout::{self, BoardLayer, Exported, Import};

use super::{InProject, full_mode_only};
use crate::OpenEms;

pub(super) fn tools() -> Vec<Tool<OpenEms>> {
    vec![
        Tool::picture(
            "oems_import_layout",
            "Imports a Gerber or DXF layer, an STL solid, or a board's folder or zip of Gerber and \
             drill files, at the file's coordinates.",
            full_mode_only(Effect::Replaces),
            import,
        ),
        Tool::new(
            "oems_export_layout",
            "Writes the board as Gerber with drills, DXF and a KiCad footprint.",
            full_mode_only(Effect::Creates),
            export,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct ImportLayout {
    /// In the project's folder.
    file_name: String,
    /// Default: a perfect conductor.
    material: Option<String>,
    /// z in mm, of a board's lowest copper (default 0).
    elevation: Option<Expression>,
    /// Extrudes a layer, in mm.
    thickness: Option<Expression>,
    /// Such as mm or inch, if the file has none.
    unit: Option<String>,
    /// Of a DXF.
    layer: Option<String>,
    /// Crops to [x0, y0, x1, y1] in mm.
    window: Option<[f64; 4]>,
    /// Top down (default: the job file's). Copper has no thickness, and is optional.
    stack: Option<Vec<BoardLayer>>,
    /// Of the primitives.
    name: Option<String>,
    /// Default: active.
    project: Option<String>,
}

fn import(server: &OpenEms, _: &Call<'_>, arguments: ImportLayout) -> Result<Picture> {
    let project = server.find_project(arguments.project)?;
    let request = Import {
        file_name: arguments.file_name,
        name: arguments.name,
        material: arguments.material,
        elevation: arguments.elevation.unwrap_or(0.0.into()),
        thickness: arguments.thickness,
        unit: arguments.unit,
        dxf_layer: arguments.layer,
        window: arguments.window,
        stack: arguments.stack.unwrap_or_default(),
    };
    let (imported, picture) = layout::import(&server.workspace, &project, &request)?;
    Ok(Picture {
        png: picture.png,
        details: json!(imported),
    })
}

fn export(server: &OpenEms, _: &Call<'_>, InProject { project }: InProject) -> Result<Exported> {
    layout::export(&server.find_project(project)?)
}
